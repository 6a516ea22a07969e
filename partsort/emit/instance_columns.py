"""Which columns of a table hold what an instance has, whatever a user or a host calls them."""

from __future__ import annotations

import difflib
import functools
import re
from typing import NamedTuple

from ..base import schema
from ..base.schema import AXES

#: The ways in which a file that has no vectors splits a vector, in the order x, y, z, w.
_ENDINGS = (("_0", "_1", "_2", "_3"), ("_x", "_y", "_z", "_w"), (".x", ".y", ".z", ".w"))
#: The names of each field, the best first. The later names are USD's and Houdini's.
_NAMES = {
    "id": ("id",),
    "start_us": ("start_us",),
    "stop_us": ("stop_us",),
    "position": ("position",),
    **{axis: (axis,) for axis in AXES},
    "rotation": ("rotation", "orientationsf", "orientations", "orient"),
    "scale": ("scale", "scales", "pscale"),
    "seed": ("seed",),
    "tint": ("tint",),
    "density": ("density",),
}
_WIDTHS = {"rotation": (4,), "scale": (3,), "tint": (4, 3)}
#: The columns to ask for from a source that cannot list its columns.
LIKELY_COLUMNS = tuple(_NAMES)

_TIME_ENDING = r"([\W_]?(us|ms|s|sec|secs|seconds|time|frame|at|offset|delay))*"
_PART_ENDING = r"([\W_].*|[xyzw\d])?"
#: A name that matches the pattern was meant for the field. The words say how to give the field.
_NEAR_MISSES = {
    "start_us": (f"(start|begin|time|delay){_TIME_ENDING}|t", "in microseconds"),
    "stop_us": (f"(stop|end|duration){_TIME_ENDING}", "in microseconds"),
    "position": (
        f"(pos|position|loc|location|translat(e|ion)){_PART_ENDING}|[tp][xyz]",
        "or give x, y and z",
    ),
    "rotation": (
        f"(rot|rotat(e|ions?)|orient(ations?)?|quat(ernion)?|euler|angle|yaw){_PART_ENDING}"
        "|q[xyzw]|r[xyz]",
        "as a quaternion x, y, z, w, or give its parts as rotation_x to rotation_w",
    ),
    "scale": (f"scal(es?|ing){_PART_ENDING}|s[xyz]", "as one number"),
    "tint": (f"tint{_PART_ENDING}|tints", "as RGB or RGBA, or give its parts as tint_0 to tint_3"),
    "density": ("densities", "as a share from 0 to 1"),
    "seed": (f"seed{_PART_ENDING}", "as a whole number"),
}


class InstanceColumns(NamedTuple):
    #: For each field that the table has, its column, or a column for each of its parts.
    of_field: dict[str, list[str]]
    unused: list[str]
    #: A sentence for each unused column that was probably meant for a field.
    near_misses: dict[str, str]


def _spellings(field: str) -> list[list[str]]:
    names = _NAMES[field]
    splits = [endings[:width] for width in _WIDTHS.get(field, ()) for endings in _ENDINGS]
    return [[name + end for end in endings] for name in names for endings in [("",), *splits]]


def _near_miss(name: str, missing: list[str]) -> str | None:
    folded = name.lower()
    for field in missing:
        pattern, form = _NEAR_MISSES[field]
        is_alike = (
            field not in ("seed", "tint")
            and folded[:1] == field[0]
            and abs(len(folded) - len(field)) < 2
        )
        is_misspelt = is_alike and difflib.get_close_matches(folded, [field], cutoff=0.8)
        if is_misspelt or re.fullmatch(pattern, folded):
            return f"instances has a column {name!r}, which is not read; call it {field!r}, {form}"
    return None


@functools.lru_cache(maxsize=64)  # a game asks in every frame
def instance_columns(names: tuple[str, ...]) -> InstanceColumns:
    spellings = {field: _spellings(field) for field in _NAMES}
    known = [name for field in spellings.values() for spelling in field for name in spelling]
    any_case = [name for name in known if name != "id"]
    given_name = dict(zip(schema.standard_names(names, any_case), names, strict=True))
    of_field = {}
    for field, options in spellings.items():
        if complete := [parts for parts in options if all(part in given_name for part in parts)]:
            of_field[field] = [given_name[part] for part in complete[0]]
    used = {name for columns in of_field.values() for name in columns}
    unused = [name for name in names if name not in used]
    present = {*of_field, "position"} if of_field.keys() >= set(AXES) else set(of_field)
    missing = [field for field in _NEAR_MISSES if field not in present]
    near_misses = {name: sentence for name in unused if (sentence := _near_miss(name, missing))}
    return InstanceColumns(of_field, unused, near_misses)
