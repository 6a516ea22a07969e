"""The settings of an effect, in one table that drives its checks, its C struct and scene keys.

`Effect` keeps the checked values by these names, which are also its ``repr`` and its pickle.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from . import _arguments
from ._arguments import UINT32_MAX, UINT64_MAX
from ._arrays import MAX_ROWS
from .schedule import as_schedule
from .trajectory import Trajectory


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
    times = [_arguments.microseconds(name, time, 1) for time in given]
    if len(times) != 2 or times[0] > times[1]:
        raise ValueError(f"{name} must be a number or (least, most), not {value!r}")
    return times[0], times[1]


def _origin(name: str, value: Any) -> Any:
    return value if isinstance(value, Trajectory) else _arguments.vector(name, value)


def _curve(name: str, keys: Any, check: Callable[[str, Any], Any]) -> list[tuple[float, Any]]:
    curve: list[tuple[float, Any]] = []
    for i, (given, value) in enumerate(_arguments.pairs(name, keys, "(fraction of life, value)")):
        fraction = _arguments.real(f"the fraction of {name}[{i}]", given)
        if not 0 <= fraction <= 1 or (curve and fraction <= curve[-1][0]):
            raise ValueError(
                f"{name}[{i}] is at {given}, but fractions of life must rise from 0 to 1"
            )
        curve.append((fraction, check(f"{name}[{i}]", value)))
    if not curve:
        raise ValueError(f"{name} must have at least one key")
    return curve


def _sizes(name: str, value: Any) -> Any:
    one = partial(_arguments.float32, positive=False)
    return one(name, value) if _is_number(value) else _curve(name, value, one)


def _color(name: str, value: Any) -> tuple[float, ...]:
    parts = value if _is_number(value) else [*value]
    rgba = _arguments.reals(
        name, [*parts, 1] if isinstance(parts, list) and len(parts) == 3 else parts, 4
    )
    if not all(0 <= part <= 1 for part in rgba):
        raise ValueError(f"{name} must be red, green, blue and alpha from 0 to 1, not {value!r}")
    return rgba


def _colors(name: str, value: Any) -> Any:
    is_constant = _is_number(value) or all(map(_is_number, value))
    return _color(name, value) if is_constant else _curve(name, value, _color)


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


_RADIUS = Setting(partial(_arguments.real, least=0), _plain("f8"))
_VECTOR = Setting(_arguments.vector, _plain("f8"))

SETTINGS = {
    "rate": Setting(
        lambda _, rate: as_schedule(rate), lambda _, rate: {"schedule": rate._compiled}, False
    ),
    "lifetime_us": Setting(_lifetimes, _lifetime_fields, False),
    "origin": Setting(_origin, _origin_field, False),
    "origin_radius": _RADIUS,
    "velocity": _VECTOR,
    "velocity_spread": _RADIUS,
    "inherit_velocity": Setting(_arguments.real, _plain("f8")),
    "acceleration": _VECTOR,
    "size": Setting(_sizes, _curve_field),
    "color": Setting(_colors, _curve_field),
    "seed": Setting(partial(_arguments.whole, most=UINT64_MAX), _plain("u8")),
    "emitter_id": Setting(partial(_arguments.whole, most=UINT32_MAX), _plain("u4")),
    "max_particles": Setting(partial(_arguments.whole, least=1, most=MAX_ROWS), lambda *_: {}),
}
