"""The checks of the numbers, ranges, curves, colours and directions that effects are made of."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Number
from typing import Any, TypeAlias, TypeVar

from . import arguments
from .arguments import Vector

#: A number, or ``(least, most)``, from which each particle draws its own.
Range: TypeAlias = float | tuple[float, float]
#: A number, or ``[(fraction of life, value), ...]``.
Curve: TypeAlias = float | list[tuple[float, float]]
Rgba: TypeAlias = tuple[float, float, float, float]

_Checked = TypeVar("_Checked")
_BRIGHTEST = 3e38  # the end of float32


def is_number(value: object) -> bool:
    """As against a list. Whether it is a good one is for its check to say."""
    is_scalar_array = getattr(value, "ndim", 1) == 0
    return isinstance(value, Number | str) or not isinstance(value, Iterable) or is_scalar_array


def number_or_range(name: str, value: Any, least: float = -math.inf) -> Range:
    if is_number(value):
        return arguments.real(name, value, least)
    ends = [arguments.real(name, end, least) for end in value]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(f"{name} must be a number or (least, most), not {arguments.brief(value)}")
    return ends[0], ends[1]


def curve_keys(
    name: str, keys: object, check: Callable[[str, Any], _Checked]
) -> list[tuple[float, _Checked]]:
    curve: list[tuple[float, _Checked]] = []
    for index, (given, value) in enumerate(
        arguments.pairs(name, keys, "(fraction of life, value)")
    ):
        fraction = arguments.real(f"the fraction of {name}[{index}]", given)
        if not 0 <= fraction <= 1 or (curve and fraction <= curve[-1][0]):
            raise ValueError(
                f"{name}[{index}] is at {given}, but fractions of life must rise from 0 to 1"
            )
        curve.append((fraction, check(f"{name}[{index}]", value)))
    if not curve:
        raise ValueError(f"{name} must have at least one key")
    return curve


def number_or_curve(name: str, value: Any, check: Callable[[str, Any], float]) -> Curve:
    return check(name, value) if is_number(value) else curve_keys(name, value, check)


def length(name: str, value: object) -> float:
    """A number of at least 0 that fits float32."""
    return arguments.float32(name, value, positive=False)


def share(name: str, value: object) -> float:
    number = arguments.real(name, value)
    if not 0 <= number <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value}")
    return number


def direction(name: str, value: object) -> Vector:
    vector = arguments.vector(name, value)
    if not any(vector):
        raise ValueError(f"{name} must have a direction, not {vector}")
    return vector


def color(name: str, value: Any) -> Rgba:
    parts = value if is_number(value) else list(value)
    if isinstance(parts, list) and len(parts) == 3:
        parts.append(1)
    red, green, blue, alpha = arguments.reals(name, parts, 4)
    if not (all(0 <= part < _BRIGHTEST for part in (red, green, blue)) and 0 <= alpha <= 1):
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
    return red, green, blue, alpha
