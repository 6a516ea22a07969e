"""Checks on single arguments. Each names the argument in its error."""

from __future__ import annotations

import contextlib
import contextvars
import math
import reprlib
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from . import wording

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
UINT32_MAX = 2**32 - 1
UINT64_MAX = 2**64 - 1
MILLISECOND_US = 1000

Number: TypeAlias = "float | Fraction | np.integer[Any] | np.floating[Any]"
Integer: TypeAlias = "int | np.integer[Any]"
Vector: TypeAlias = tuple[float, float, float]
_Value = TypeVar("_Value")
_warning_place = contextvars.ContextVar("warning_place", default="")
_SHORT = reprlib.Repr()
_SHORT.maxlevel, _SHORT.maxstring, _SHORT.maxother = 3, 60, 80


def brief(value: object) -> str:
    """A value for a message, cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"a number of about {round(value.bit_length() * math.log10(2)):,} digits"
    if isinstance(value, Real):
        return str(value)
    return " ".join(_SHORT.repr(value).split())


def _number(name: str, value: object) -> float | Fraction | Decimal:
    """A real number of any type, which may come as an array of no dimensions."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise TypeError(f"{name} must be a number, not {brief(value)}")
    return cast("float | Fraction | Decimal", value)


def exact(name: str, value: object) -> Fraction:
    """A finite number, with no rounding."""
    number = _number(name, value)
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {brief(number)}")
    return Fraction(*number.as_integer_ratio())


def as_meant(name: str, value: object) -> Fraction:
    """A float as the simple fraction that it stands for, so that 1001.1 is not a hair late."""
    number = exact(name, value)
    if number.denominator == 1 or not isinstance(value, float | np.floating):
        return number
    written = Fraction(str(value))
    simple = written.limit_denominator(10_000)
    return simple if abs(simple - written) <= 4 * math.ulp(value) else written


def real(name: str, value: object, least: float = -math.inf) -> float:
    """A finite float of at least `least`."""
    try:
        number = float(_number(name, value))
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {brief(value)}")
    if number < least:
        raise ValueError(f"{name} must be at least {least:g}, not {brief(value)}")
    return number


def whole(name: str, value: object, least: float = 0, most: float = math.inf) -> int:
    """A whole number in a range, which may come as a float."""
    number = exact(name, value)
    if number.denominator != 1 or not least <= number <= most:
        bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        wanted = "a whole number" if least == -math.inf else f"a whole number {bounds}"
        raise ValueError(f"{name} must be {wanted}, not {brief(value)}")
    return int(number)


def microseconds(name: str, value: object, least: int | None = None) -> int:
    """A time in whole microseconds that fits int64. A float may be off by its own rounding."""
    time = value if type(value) is int else exact(name, value)
    if type(value) is not int and isinstance(number := _number(name, value), float | np.floating):
        refuse_seconds(name, number)
        time = round(time) if is_nearly_whole(number) else time
    if time.denominator != 1:
        raise ValueError(
            f"{name} must be whole microseconds, not {brief(value)}; "
            "use round(seconds * 1e6), or frame_time_us(frame, fps) for a frame"
        )
    if least is not None and time < least and wording.is_in_seconds():
        wanted = "a positive number of seconds" if least else "at least 0 seconds"
        raise ValueError(f"{name} must be {wanted}, not {wording.as_seconds(int(time))}")
    if least is not None and time < least:
        raise ValueError(f"{name} must be at least {least}, not {brief(value)}")
    if not INT64_MIN <= time <= INT64_MAX:
        raise OverflowError(f"{name} is {brief(value)}, which does not fit int64")
    return int(time)


def is_nearly_whole(floats: Any) -> Any:
    """Whether a float, or each float of an array, is whole but for a little rounding."""
    with np.errstate(all="ignore"):
        # The difference of two times keeps the rounding of the larger.
        rounding = np.maximum(4 * np.spacing(np.abs(floats)), 1e-5)
        return np.abs(floats - np.rint(floats)) <= rounding


def refuse_seconds(name: str, time: float | np.floating[Any]) -> None:
    """Refuses a float time under a millisecond, which was probably meant as seconds."""
    if 0 < abs(float(time)) < MILLISECOND_US:
        raise ValueError(
            f"{name} is in microseconds, so {time} is under a millisecond; for seconds "
            "multiply by 1_000_000, or pass an int to say that microseconds are meant; "
            "frame_time_us(frame, fps) gives a frame's time in whole microseconds"
        )


def doubt_unit(name: str, longest_us: int) -> None:
    """Warns if integer times are all too short to see, unless they come from a scene file."""
    if 0 < longest_us < MILLISECOND_US and not wording.is_in_seconds():
        warn(
            f"{name} is in microseconds, so {longest_us} is under a millisecond; for seconds "
            "multiply by 1_000_000"
        )


def warn(message: str) -> None:
    """Warns at the user's own line, and names the place that `naming_warnings` was given."""
    message = _warning_place.get() + message
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "partsort":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


@contextlib.contextmanager
def naming_warnings(place: str) -> Iterator[None]:
    """Puts `place` in front of warnings, for values that come from a file."""
    token = _warning_place.set(f"{place}: ")
    try:
        yield
    finally:
        _warning_place.reset(token)


def float32(name: str, value: object, *, positive: bool) -> float:
    """A number that is finite and not negative, or positive, once rounded to float32."""
    number = real(name, value)
    with np.errstate(all="ignore"):
        rounded = float(np.float32(number))
    if not math.isfinite(rounded) or number < 0 or (positive and rounded == 0):
        wanted = "positive" if positive else "at least 0"
        raise ValueError(f"{name} must be finite and {wanted} in float32, not {brief(value)}")
    return number


def reals(name: str, value: object, count: int) -> tuple[float, ...]:
    """Exactly `count` finite floats."""
    try:
        items = list(cast("Iterable[object]", value))
    except TypeError:
        items = []
    if len(items) != count or isinstance(value, str):
        raise ValueError(f"{name} must be {count} numbers, not {brief(value)}")
    return tuple(real(f"{name}[{index}]", item) for index, item in enumerate(items))


def vector(name: str, value: object) -> Vector:
    """Three finite floats."""
    x, y, z = reals(name, value, 3)
    return x, y, z


def pairs(name: str, value: object, form: str) -> list[tuple[object, object]]:
    """A list of pairs; `form` says what each pair holds."""
    try:
        return [(first, second) for first, second in cast("Iterable[tuple[object, object]]", value)]
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a list of {form} pairs, not {brief(value)}") from None


def choice(name: str, value: _Value, options: Collection[_Value]) -> _Value:
    """`value`, which must be one of `options`."""
    if value not in list(options):
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, options))}, not {brief(value)}"
        )
    return value


def instance(name: str, value: object, kind: type[_Value]) -> _Value:
    """`value`, which must be of the class `kind`."""
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOUaeiou" else "a"
        raise TypeError(f"{name} must be {article} {kind.__name__}, not {type(value).__name__}")
    return value


@contextlib.contextmanager
def naming(place: object) -> Iterator[None]:
    """Puts the place of a bad value in front of the error about it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
    except TypeError as error:
        raise TypeError(f"{place}: {error}") from None
    except OverflowError as error:
        raise OverflowError(f"{place}: {error}") from None
