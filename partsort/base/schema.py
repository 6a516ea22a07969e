"""What a column means: its name, its aliases in files and hosts, its type and its scale.

Readers rename only what `standard_names` renames. Any other alias keeps its name in the table, and
is understood by `colors`, `diameters`, `velocities` and `sigmas`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from . import arguments
from .arrays import Array
from .table import Table

AXES = ("x", "y", "z")
VELOCITY = ("vx", "vy", "vz")
RGB = ("red", "green", "blue")
RGBA = (*RGB, "alpha")
#: Whole numbers, however a file writes them.
IDENTITIES = ("id", "emitter_id", "emission_order")
#: Real numbers that an order depends on.
COORDINATES = (*AXES, "view_depth")
#: In a table with a row for each draw of a cross-fade, the draw's start and end.
FADE = ("fade_start", "fade_end")
#: People type the header of a text file, so there these lose their capitals too.
TYPED_BY_HAND = (*RGBA, "size", *VELOCITY, "age_us", "lifetime_us")

#: A Gaussian splat as .splat holds it. Each byte of the rotation is 128 + 128 * its part.
SPLAT_SCALES = ("scale_x", "scale_y", "scale_z")
SPLAT_ROTATION = ("rot_w", "rot_x", "rot_y", "rot_z")
#: And as trainers write it: colour as spherical harmonics, scale as a log, `opacity` as a logit.
HARMONICS = ("f_dc_0", "f_dc_1", "f_dc_2")
LOG_SCALES = ("scale_0", "scale_1", "scale_2")
QUATERNION = ("rot_0", "rot_1", "rot_2", "rot_3")
FIRST_HARMONIC = 0.28209479177387814  # 1 / (2 sqrt(pi))

#: A sprite's diameter in standard deviations of its Gaussian, so that sprites and splats match.
SIGMAS_ACROSS = 6

#: One column of three or four channels, as Blender names them, in any letter case.
COLOR_VECTORS = ("color", "displaycolor", "col")
_ANY_COLOR_VECTORS = (*COLOR_VECTORS, "colors", "colour", "colours", "rgba", "rgb")
_RGB_ALIASES = (RGB, ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
#: CloudCompare's floats, and a vector as formats with one number a column split it. A fourth
#: name is alpha only beside its own three, and a fifth shows that they are no colour.
_CHANNEL_SETS = (
    ("rf", "gf", "bf", "af", None),
    *(tuple(f"{vector}_{index}" for index in range(5)) for vector in _ANY_COLOR_VECTORS),
    *((*(f"{vector}.{part}" for part in "xyzw"), None) for vector in _ANY_COLOR_VECTORS),
)
_ALPHA_ALIASES = ("alpha", "diffuse_alpha")
#: These stand for alpha in a table that has no other, and is not a trainer's.
_OPACITY_ALIASES = ("opacity", "displayopacity")
#: Whole floats that reach this are bytes. Below it they may be light that is brighter than white.
_LEAST_FLOAT_BYTE = 32

#: Blender's attributes, and the columns that each gives. A radius is half a size.
BLENDER_NAMES = {"id": ("id",), "position": AXES, "velocity": VELOCITY, "radius": ("size",)}

#: Unity's names for partsort's columns.
UNITY_NAMES = {
    column: f"{vector}.{part}"
    for vector, parts, columns in (
        ("position", "xyz", AXES),
        ("velocity", "xyz", VELOCITY),
        ("color", "rgba", RGBA),
    )
    for part, column in zip(parts, columns, strict=True)
}
#: And for these, which it has in seconds.
UNITY_TIMES = {"age_us": "age", "lifetime_us": "lifetime"}

# P, pos, Position, Points, and shader names such as in_POSITION0, SV_Position and aPos.
_PLAIN = r"p|pos|position|points?"
_VECTOR = re.compile(rf"{_PLAIN}|(?:\w*[._]|in|a)pos(?:ition)?\d?|position\d")
_COMPONENT = re.compile(rf"({_VECTOR.pattern})(?:[._ :\[(]*([xyz])|[._ :\[(]+([012]))[\])]?")
_IDENTITY = re.compile(r"ids|(?:particle|point)[ _.-]?id")


# ---- Names ----


def _only(what: str, found: Sequence[str]) -> str | None:
    if len(found) > 1:
        raise ValueError(f"{' and '.join(map(repr, found))} could each be the {what}; rename one")
    return found[0] if found else None


def names_a_whole_position(name: str) -> bool:
    return bool(_VECTOR.fullmatch(name.lower()))


def _position(names: Sequence[str]) -> dict[str, str]:
    groups: dict[str, dict[str, list[str]]] = {}
    for name in names:
        folded = name.lower()
        if folded in AXES:
            stem, part = "", folded
        elif match := _COMPONENT.fullmatch(folded):
            stem, part = match[1], match[2] or AXES[int(match[3])]
        elif names_a_whole_position(name):
            stem, part = folded, "position"
        else:
            continue
        groups.setdefault(stem, {}).setdefault(part, []).append(name)
    whole = [stem for stem, parts in groups.items() if "position" in parts or len(parts) == 3]
    plain = [stem for stem in whole if re.fullmatch(_PLAIN, stem)]
    chosen = "" if "" in whole else _only("position", plain or whole)
    if chosen is None:
        return {}
    targets = AXES if set(AXES) <= set(groups[chosen]) else ("position",)
    return {_only(target, groups[chosen][target]) or "": target for target in targets}


def standard_names(names: Sequence[str], any_case: Iterable[str] = ()) -> list[str]:
    """`names`, with those of the position, the identity and the depth replaced by partsort's own.

    A position in one column becomes ``position``. Names in `any_case` lose their capitals too.
    """
    renames = {} if set(AXES) <= set(names) else _position(names)
    folded = [name.lower().replace(" ", "_").replace("-", "_") for name in names]
    for known in (*IDENTITIES, "view_depth", *any_case):
        if known not in names:
            found = [name for name, own in zip(names, folded, strict=True) if own == known]
            if known == "id" and not found:
                found = [name for name in names if _IDENTITY.fullmatch(name.lower())]
            if name := _only(known, found):
                renames[name] = known
    return unique([renames.get(name, name) for name in names])


def unique(names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"more than one column is called {name!r}")
    return names


# ---- Colour ----


def color_columns(names: Iterable[str]) -> dict[str, str]:
    """For each of red, green, blue and alpha that a table has, the column that holds it."""
    names = list(names)
    spelt = {name.lower(): name for name in names} | {name: name for name in names}
    found = {channel: channel for channel in RGB if channel in names}
    for aliases in _RGB_ALIASES:
        if not found and all(alias in spelt for alias in aliases):
            found = {channel: spelt[alias] for channel, alias in zip(RGB, aliases, strict=True)}
    for *parts, fifth in _CHANNEL_SETS:
        is_color = all(alias in spelt for alias in parts[:3]) and fifth not in spelt
        if is_color and not found and HARMONICS[0] not in names:
            found = {c: spelt[a] for c, a in zip(RGBA, parts, strict=True) if a in spelt}
    alphas = [spelt[alias] for alias in _ALPHA_ALIASES if alias in spelt]
    return found | ({"alpha": alphas[0]} if alphas else {})


def color_groups(names: Iterable[str]) -> list[list[str]]:
    """The columns that share one scale: red, green and blue, and alpha by itself."""
    found = color_columns(names)
    groups = [[found[c] for c in channels if c in found] for channels in (RGB, ["alpha"])]
    return [group for group in groups if group]


def full_scale(dtype: np.dtype[np.generic]) -> int:
    """The value of a channel at its full: 1 in floats, 65535 in uint16, else 255."""
    return 1 if dtype.kind == "f" else 65535 if dtype.str[1:] == "u2" else 255


def unit_color(column: Array, floats_are_bytes: bool = False) -> Array:
    if column.dtype.kind == "f":
        return np.asarray(column / np.float32(255)) if floats_are_bytes else column
    return np.asarray(column / np.float32(full_scale(column.dtype)))


def untyped_color(channels: Sequence[Array]) -> np.dtype[np.generic]:
    """The type that channels of one colour stand for, in a file that declares no types.

    A spreadsheet shortens 1.0 to 1, so whole numbers are integers only if one is above 1.
    """
    if any(channel.dtype.kind == "f" for channel in channels):
        return np.dtype(np.float64)
    least = min(int(channel.min(initial=0)) for channel in channels)
    most = max(int(channel.max(initial=0)) for channel in channels)
    if most <= 1:
        return np.dtype(np.float64)
    return np.dtype(np.uint16 if least == 0 and 255 < most <= 65535 else np.int64)


def _doubt_whole_numbers(channels: dict[str, Array]) -> None:
    is_plain_integer = all(channel.dtype.kind == "i" for channel in channels.values())
    if is_plain_integer and max(channel.max(initial=0) for channel in channels.values()) == 1:
        arguments.warn(
            f"whole numbers in {', '.join(map(repr, channels))} run from 0 to 255, so 1 is almost "
            "nothing; for 0 to 1 use floats, such as 1.0"
        )


def doubt_whole_colors(columns: dict[str, Array]) -> None:
    """``alpha=1`` is almost nothing. Bytes and uint16 are taken to be meant."""
    for group in color_groups(columns):
        _doubt_whole_numbers({name: columns[name] for name in group})


def _vector(table: Table, names: Iterable[str], widths: Sequence[int]) -> str | None:
    """The first column of such a name and width."""
    spelt = {name.lower(): name for name in table.names}
    for name in filter(None, map(spelt.get, names)):
        column = table.cargo(name)
        if column.ndim == 2 and column.shape[1] in widths and column.dtype.kind in "fiu":
            return name
    return None


def color_vector(table: Table) -> str | None:
    """The one column that holds the colour, if no others do."""
    if "red" in color_columns(table.names):
        return None
    return _vector(table, COLOR_VECTORS if HARMONICS[0] in table else _ANY_COLOR_VECTORS, (3, 4))


def has_numeric_colors(table: Table) -> bool:
    """False where a column has a colour's name but holds text or vectors, so `colors` raises."""
    trained = [n for n in (*HARMONICS, "opacity") if n in table and _is_trained(table)]
    columns = map(table.cargo, [*color_columns(table.names).values(), *trained])
    return all(column.ndim == 1 and column.dtype.kind in "fiu" for column in columns)


def _given_channels(table: Table) -> dict[str, Array]:
    """By channel, the numbers of the colour's columns or vector, on their own scale."""
    vector = color_vector(table)
    channels = dict(zip(RGBA, table.raw(vector).T, strict=False)) if vector else {}
    for channel, name in color_columns(table.names).items():
        channels[channel] = table.numbers(name)
    return channels


def _are_bytes_in_floats(channels: dict[str, Array]) -> bool:
    """Some scanners write 0 to 255 as floats. An alpha from 0 to 1 shows that these are not so."""
    if not all(name in channels and channels[name].dtype.kind == "f" for name in RGB):
        return False
    alpha = channels.get("alpha")
    if alpha is not None and alpha.dtype.kind == "f" and not alpha.max(initial=0) > 1:
        return False
    rgb = [channels[name] for name in RGB]
    return max(channel.max(initial=0) for channel in rgb) >= _LEAST_FLOAT_BYTE and all(
        np.array_equal(channel, np.rint(channel).clip(0, 255)) for channel in rgb
    )


def has_bytes_in_floats(table: Table) -> bool:
    """Whether the colour is in floats that run to 255."""
    return has_numeric_colors(table) and _are_bytes_in_floats(_given_channels(table))


def is_srgb(table: Table) -> bool:
    """Scanners' bytes and splats' harmonics are encoded for a screen. Floats to 1 are linear."""
    channels = _given_channels(table)
    if "red" not in channels:
        return HARMONICS[0] in table
    return channels["red"].dtype.kind != "f" or _are_bytes_in_floats(channels)


def opacity_column(table: Table) -> str | None:
    """The column that stands for alpha in plain points that have none."""
    vector = color_vector(table)
    if "alpha" in color_columns(table.names) or (vector and table.raw(vector).shape[1] == 4):
        return None
    spelt = {name.lower(): name for name in table.names}
    for name in filter(None, map(spelt.get, _OPACITY_ALIASES)):
        column = table.cargo(name)
        if column.ndim == 1 and column.dtype.kind in "fiu" and not _is_trained(table):
            return name
    return None


def unit_opacity(column: Array) -> Array:
    """``opacity=1`` is opaque, though an integer. Bytes and uint16 are taken to be meant."""
    is_share = column.dtype.kind == "i" and column.max(initial=0) <= 1
    return column.astype(np.float32) if is_share else unit_color(column)


def unit_channels(table: Table) -> dict[str, Array]:
    """Those of red, green, blue and alpha that a table has under any name, with 1 as full."""
    given, found = _given_channels(table), color_columns(table.names)
    doubt_whole_colors({name: given[channel] for channel, name in found.items()})
    if vector := color_vector(table):
        _doubt_whole_numbers({vector: table.raw(vector)[:, :3]})
    are_bytes = _are_bytes_in_floats(given)
    channels = {channel: unit_color(values, are_bytes) for channel, values in given.items()}
    with np.errstate(over="ignore"):
        for channel, harmonic in zip(RGB, HARMONICS, strict=True):
            if channel not in found and harmonic in table:
                channels[channel] = 0.5 + FIRST_HARMONIC * table.numbers(harmonic)
        if "alpha" not in found and "opacity" in table and _is_trained(table):
            channels["alpha"] = 0.5 + 0.5 * np.tanh(table.numbers("opacity") / 2)
        elif opacity := opacity_column(table):
            channels["alpha"] = unit_opacity(table.numbers(opacity))
    return channels


def colors(table: Table) -> Array:
    """(n, 4) float32 red, green, blue and alpha. White and opaque where the table does not say."""
    rgba = np.ones((table.count, 4), np.float32)
    with np.errstate(over="ignore"):
        for channel, values in unit_channels(table).items():
            rgba[:, RGBA.index(channel)] = values
    return rgba


def color_sources(table: Table) -> set[str]:
    """The columns that `colors` reads, apart from a trainer's."""
    names = (*color_columns(table.names).values(), color_vector(table), opacity_column(table))
    return {name for name in names if name}


# ---- Motion and shape ----


def velocities(table: Table) -> tuple[Array, ...] | None:
    """A column for each axis, or None."""
    if all(name in table for name in VELOCITY):
        return tuple(map(table.numbers, VELOCITY))
    vector = _vector(table, ["velocity"], [3])
    return tuple(table.raw(vector).T) if vector else None


def diameters(table: Table) -> Array | None:
    """Of round sprites. None for splats, and for a table with no size."""
    if "size" in table:
        return table.numbers("size")
    is_splat = SPLAT_SCALES[0] in table or _is_trained(table)
    radii = table.cargo("radius") if "radius" in table and not is_splat else None
    return None if radii is None or radii.ndim > 1 or radii.dtype.kind not in "fiu" else 2.0 * radii


def ids_in_32_bits(ids: Array) -> Array:
    """For Blender, whose ids are int32. Those that fit stay as they are, and others are hashed."""
    if np.can_cast(ids.dtype, np.int32):
        return ids.astype(np.int32, copy=False)
    if not len(ids) or -(2**31) <= ids.min() <= ids.max() < 2**31:
        return ids.astype(np.int32)
    bits = ids.astype(np.uint64)
    high = (bits + np.uint64(2**31)) >> np.uint64(32)
    return np.asarray(bits + (high * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))).astype(
        np.int32
    )


def _is_trained(table: Table) -> bool:
    """Some trainers write plain colours, and then the other three columns tell."""
    return HARMONICS[0] in table or all(n in table for n in ("opacity", "scale_0", "rot_0"))


def sigmas(table: Table) -> Array | None:
    """(n, 3) standard deviations along each point's own axes, or None if the table has no size."""
    if (across := diameters(table)) is not None:
        return np.repeat(across[:, None] / SIGMAS_ACROSS, 3, axis=1)
    if all(name in table for name in SPLAT_SCALES):
        return np.stack([table.numbers(name) for name in SPLAT_SCALES], axis=1)
    if "f_anchor_feat_0" in table:
        raise ValueError(
            "these are the anchors of Scaffold-GS, whose splats only its own network can decode"
        )
    if not (_is_trained(table) and LOG_SCALES[0] in table):
        return None
    with np.errstate(over="ignore"):
        scales = [np.exp(table.numbers(name)) for name in LOG_SCALES if name in table]
    if len(scales) == 2:  # the flat splats of 2DGS
        scales.append(np.zeros_like(scales[0]))
    return np.stack(scales if len(scales) == 3 else scales * 3, axis=1)


def rotations(table: Table) -> Array:
    """(n, 4) float32 quaternions x, y, z, w of any length. Zeros where the table has none."""
    for names, zero in ((SPLAT_ROTATION, 128), (QUATERNION, 0)):
        if all(name in table for name in names):
            w, *xyz = (table.numbers(name).astype(np.float32) - zero for name in names)
            return np.stack([*xyz, w], axis=1)
    return np.zeros((table.count, 4), np.float32)
