"""The settings of an effect, in one table that drives its checks, its C struct and scene keys.

`Effect` keeps the checked values by these names, which are also its ``repr`` and its pickle.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral, Number
from typing import Any, NamedTuple

import numpy as np

from ..base import arguments
from ..base.arguments import UINT32_MAX, UINT64_MAX
from ..base.arrays import MAX_ROWS
from .schedule import as_schedule
from .shapes import Box, Disc, Mesh, Sphere, Turbulence
from .trajectory import Trajectory

_BRIGHTEST = 3e38  # the end of float32
_SHAPES: tuple[type, ...] = (
    type(None),
    Box,
    Disc,
    Sphere,
    Mesh,
)  # in the order of PS_POINT and the rest
_TRIGGERS = ("life", "death")  # and of PS_ALONG_LIFE


class Setting(NamedTuple):
    #: From the name and what a user gave, to a value that it would take again.
    check: Callable[[str, Any], Any]
    #: From the name and that value, to fields of ps_effect as `_core.make_effect` takes them.
    fields: Callable[[str, Any], dict[str, object]]
    #: A scene has the same key, with the same values.
    is_scene_key: bool = True


# ---- Checks ----


def _is_number(value: Any) -> bool:
    return (
        isinstance(value, Number | str)
        or not isinstance(value, Iterable)
        or getattr(value, "ndim", 1) == 0
    )


def _lifetimes(name: str, value: Any) -> tuple[int, int]:
    given = [value] * 2 if _is_number(value) else list(value)
    times = [arguments.microseconds(name, time, 1) for time in given]
    if len(times) != 2 or times[0] > times[1]:
        raise ValueError(f"{name} must be a number or (least, most), not {arguments.brief(value)}")
    return times[0], times[1]


def _origin(name: str, value: Any) -> Any:
    return value if isinstance(value, Trajectory) else arguments.vector(name, value)


def _curve(name: str, keys: Any, check: Callable[[str, Any], Any]) -> list[tuple[float, Any]]:
    curve: list[tuple[float, Any]] = []
    for i, (given, value) in enumerate(arguments.pairs(name, keys, "(fraction of life, value)")):
        fraction = arguments.real(f"the fraction of {name}[{i}]", given)
        if not 0 <= fraction <= 1 or (curve and fraction <= curve[-1][0]):
            raise ValueError(
                f"{name}[{i}] is at {given}, but fractions of life must rise from 0 to 1"
            )
        curve.append((fraction, check(f"{name}[{i}]", value)))
    if not curve:
        raise ValueError(f"{name} must have at least one key")
    return curve


def _sizes(name: str, value: Any) -> Any:
    one = partial(arguments.float32, positive=False)
    if _is_number(value):
        return one(name, value)
    keys = list(value)
    if len(keys) == 2 and all(map(_is_number, keys)):
        raise ValueError(
            f"{name} is one number or a curve of (fraction of life, {name}) pairs; for a range, "
            f"give {name} = 1 and size_scale = {arguments.brief(value)}"
        )
    return _curve(name, keys, one)


def _color(name: str, value: Any) -> tuple[float, ...]:
    parts = value if _is_number(value) else [*value]
    rgba = arguments.reals(
        name, [*parts, 1] if isinstance(parts, list) and len(parts) == 3 else parts, 4
    )
    if not (all(0 <= part < _BRIGHTEST for part in rgba) and rgba[3] <= 1):
        raise ValueError(
            f"{name} must be red, green and blue from 0 up, and alpha from 0 to 1, not "
            f"{arguments.brief(value)}"
        )
    # Light may be brighter than 1, but not often by as much as this.
    brightest = max(parts[:3])
    if brightest == 255 or (isinstance(brightest, Integral) and 32 <= int(brightest) < 255):
        arguments.warn(
            f"{name} runs from 0 to 1, so {arguments.brief(value)} is far brighter than white; "
            "if it is from 0 to 255, divide it by 255"
        )
    return rgba


def _colors(name: str, value: Any) -> Any:
    is_constant = _is_number(value) or all(map(_is_number, value))
    return _color(name, value) if is_constant else _curve(name, value, _color)


def _range(name: str, value: Any, least: float = -math.inf) -> Any:
    if _is_number(value):
        return arguments.real(name, value, least)
    ends = tuple(arguments.real(name, end, least) for end in value)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(f"{name} must be a number or (least, most), not {arguments.brief(value)}")
    return ends


def _optional(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: None if value is None else check(name, value)


def _direction(name: str, value: Any) -> Any:
    if not any(vector := arguments.vector(name, value)):
        raise ValueError(f"{name} must have a direction, not {vector}")
    return vector


def _cone(name: str, value: Any) -> float:
    if (degrees := arguments.real(name, value, 0)) > 180:
        raise ValueError(f"{name} is a half-angle, from 0 to 180, not {arguments.brief(value)}")
    return degrees


def _shape(name: str, value: Any) -> Any:
    if not isinstance(value, _SHAPES):
        raise TypeError(f"{name} must be a Box, Disc, Sphere or Mesh, not {type(value).__name__}")
    return value


def _plane(name: str, value: Any) -> Any:
    if _is_number(value) or len(parts := list(value)) != 2:
        raise ValueError(f"{name} must be (point, normal), not {arguments.brief(value)}")
    return arguments.vector(f"the point of {name}", parts[0]), _direction(
        f"the normal of {name}", parts[1]
    )


# ---- Fields ----


def _plain(dtype: str) -> Callable[[str, Any], dict[str, object]]:
    return lambda name, value: {name: np.array(value, dtype).tobytes()}


def _lifetime_fields(name: str, value: tuple[int, int]) -> dict[str, object]:
    return _plain("i8")(f"least_{name}", value[0]) | _plain("i8")(f"most_{name}", value[1])


def _origin_field(name: str, value: Any) -> dict[str, object]:
    return {name: (value if isinstance(value, Trajectory) else Trajectory([0], [value]))._compiled}


def _curve_field(name: str, value: Any) -> dict[str, object]:
    keys_and_values = zip(*(value if isinstance(value, list) else [(0, value)]), strict=True)
    return {name: tuple(np.array(part, np.float64).tobytes() for part in keys_and_values)}


def _range_field(name: str, value: Any) -> dict[str, object]:
    return _plain("f8")(name, value if isinstance(value, tuple) else [value or 0] * 2)


def _shape_fields(name: str, shape: Any) -> dict[str, object]:
    kind = _plain("i4")(
        "shape.kind", next(i for i, own in enumerate(_SHAPES) if isinstance(shape, own))
    )
    if isinstance(shape, Mesh):
        return kind | {"shape.mesh": shape._compiled}
    size = shape.size if isinstance(shape, Box) else (getattr(shape, "radius", 0), 0, 0)
    return kind | _plain("f8")("shape.size", size)


def _turbulence_field(name: str, own: Turbulence | None) -> dict[str, object]:
    parts = (own.amplitude, own.wavelength, own.period_us or 0, own.ramp_us) if own else (0,) * 4
    return _plain("f8,f8,i8,i8")(name, parts)


_NOT_NEGATIVE = Setting(partial(arguments.real, least=0), _plain("f8"))
_VECTOR = Setting(arguments.vector, _plain("f8"))

SETTINGS = {
    "rate": Setting(
        lambda _, rate: as_schedule(rate), lambda _, rate: {"schedule": rate._compiled}, False
    ),
    "lifetime_us": Setting(_lifetimes, _lifetime_fields, False),
    "origin": Setting(_origin, _origin_field, False),
    "origin_radius": _NOT_NEGATIVE,
    "velocity": _VECTOR,
    "velocity_spread": _NOT_NEGATIVE,
    "inherit_velocity": Setting(arguments.real, _plain("f8")),
    "acceleration": _VECTOR,
    "size": Setting(_sizes, _curve_field),
    "color": Setting(_colors, _curve_field),
    "seed": Setting(partial(arguments.whole, most=UINT64_MAX), _plain("u8")),
    "emitter_id": Setting(partial(arguments.whole, most=UINT32_MAX), _plain("u4")),
    "max_particles": Setting(partial(arguments.whole, least=1, most=MAX_ROWS), lambda *_: {}),
    "shape": Setting(_shape, _shape_fields, False),
    "direction": Setting(_direction, _plain("f8")),
    "speed": Setting(_range, _range_field),
    "cone_deg": Setting(_cone, _plain("f8")),
    "drag": _NOT_NEGATIVE,
    "wind": _VECTOR,
    "turbulence": Setting(
        _optional(partial(arguments.instance, kind=Turbulence)), _turbulence_field, False
    ),
    "kill_plane": Setting(
        _optional(_plane), lambda name, plane: _plain("f8")(name, plane or [0] * 6), False
    ),
    "space": Setting(
        partial(arguments.choice, options=("world", "local")),
        lambda _, space: _plain("?")("is_local", space == "local"),
    ),
    "size_scale": Setting(
        partial(_range, least=0),
        lambda name, scale: _range_field(name, scale) | _plain("?")("scales_size", scale != 1),
    ),
    "rotation_deg": Setting(_optional(_range), _range_field),
    "spin_deg": Setting(_optional(_range), _range_field),
    "parent": Setting(
        lambda _, parent: parent,
        lambda name, parent: {name: parent._compiled} if parent else {},
        False,
    ),
    "trigger": Setting(
        partial(arguments.choice, options=_TRIGGERS),
        lambda name, trigger: _plain("i4")(name, _TRIGGERS.index(trigger)),
    ),
}
