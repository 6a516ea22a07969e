"""The types of fields. Each holds its bounds once, for its check and for its JSON Schema."""

from __future__ import annotations

import dataclasses
import decimal
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from numbers import Integral, Number
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from . import arguments, wording
from .arguments import Vector

#: A number, or ``(least, most)``, from which each particle draws its own.
Range: TypeAlias = float | tuple[float, float]
#: A number, or ``[(fraction of life, value), ...]``.
Curve: TypeAlias = float | list[tuple[float, float]]
Rgba: TypeAlias = tuple[float, float, float, float]
Schema: TypeAlias = dict[str, Any]

_Kept = TypeVar("_Kept")
_Other = TypeVar("_Other")
_Word = TypeVar("_Word", bound=str)
_HEX_COLOR = "#([0-9a-fA-F]{2}){3,4}"
_BRIGHTEST = 3e38  # the end of float32


@dataclasses.dataclass(frozen=True)
class Type(Generic[_Kept]):
    #: The type for a reader of the manual.
    in_words: str
    #: What a scene file may hold. Times are in seconds there.
    schema: Schema
    #: From a name for errors and what a user gave, to the value as it is kept.
    check: Callable[[str, Any], _Kept] = lambda name, given: given
    #: The words that the type takes, which a scene file may write in any letter case.
    words: tuple[str, ...] = ()
    #: The class of the field's value. A scene file gives that class's own fields, as a table.
    held_class: type | None = None

    def checked_by(self, check: Callable[[str, Any], _Other]) -> Type[_Other]:
        return Type(self.in_words, self.schema, check, self.words, self.held_class)


def is_number(value: object) -> bool:
    """Whether `value` is one value and not a list. Its field's check says if it is valid."""
    is_scalar_array = getattr(value, "ndim", 1) == 0
    return isinstance(value, Number | str) or not isinstance(value, Iterable) or is_scalar_array


# ---- Single things ----


def number(
    *,
    least: float = -math.inf,
    most: float = math.inf,
    above: float = -math.inf,
    below: float = math.inf,
    is_float32: bool = False,
) -> Type[float]:
    """A number in bounds. With `is_float32`, it must also fit the core's float32."""
    limits = [
        ("minimum", "at least", least),
        ("exclusiveMinimum", "above", above),
        ("maximum", "at most", most),
        ("exclusiveMaximum", "below", below),
    ]
    limits = [limit for limit in limits if math.isfinite(limit[2])]
    bounds = " and ".join(f"{words} {limit:g}" for _, words, limit in limits)
    if math.isfinite(most - least):
        bounds = f"from {least:g} to {most:g}"

    def check(name: str, given: object) -> float:
        value = arguments.real(name, given)
        if is_float32:
            arguments.float32(name, given, positive=above == 0)
        if not (least <= value <= most and above < value < below):
            raise ValueError(f"{name} must be {bounds}, not {arguments.brief(given)}")
        return value

    schema = {"type": "number", **{keyword: limit for keyword, _, limit in limits}}
    in_words = f"number {bounds}".replace("at least", "of at least").strip()
    return Type(in_words, schema, check)


def whole(least: int = 0, most: float = math.inf) -> Type[int]:
    schema = {"type": "integer", "minimum": least} | ({"maximum": most} if most < math.inf else {})
    in_words = f"whole number from {least} to {most}" if most < 2**31 else "whole number"
    return Type(in_words, schema, lambda name, given: arguments.whole(name, given, least, most))


def _time(bound: str, least_us: int) -> Type[int]:
    schema = {"type": "number", bound: 0}
    return Type("time", schema, lambda name, given: arguments.microseconds(name, given, least_us))


def choice(*words: _Word) -> Type[_Word]:
    """One of some words. An editor offers them as listed, and takes them in any letter case."""
    any_case = re.sub("[a-z]", lambda m: f"[{m[0]}{m[0].upper()}]", "|".join(words).lower())
    schema = {"anyOf": [{"enum": list(words)}, {"type": "string", "pattern": f"^({any_case})$"}]}
    in_words = " or ".join(f'`"{word}"`' for word in words)

    def check(name: str, given: _Word) -> _Word:
        return words[words.index(arguments.choice(name, given, words))]  # and not NumPy's str

    return Type(in_words, schema, check, words)


def instance_of(kind: type[_Kept]) -> Type[_Kept]:
    def check(name: str, given: object) -> _Kept:
        return arguments.instance(name, given, kind)

    return Type(f"`{kind.__name__}`", {}, check, held_class=kind)


# ---- Types that are made of others ----


def optional(kind: Type[_Kept]) -> Type[_Kept | None]:
    return kind.checked_by(lambda name, given: None if given is None else kind.check(name, given))


def list_of(in_words: str, item: Type[Any], least: int = 0, most: int | None = None) -> Type[Any]:
    """The form of a list, with no check. A field adds its check by `checked_by`."""
    length = {"minItems": least} | ({} if most is None else {"maxItems": most})
    return Type(in_words, {"type": "array", "items": item.schema, **length}, words=item.words)


def pairs_of(in_words: str, first: Type[Any], second: Type[Any]) -> Type[Any]:
    pair = {"type": "array", "items": [first.schema, second.schema], "minItems": 2, "maxItems": 2}
    return list_of(in_words, Type("pair", pair))


def either(*kinds: Type[Any]) -> Type[Any]:
    """The form of any one of `kinds`, with no check. A field adds its check by `checked_by`."""
    in_words = " or ".join(kind.in_words for kind in kinds)
    words = tuple(word for kind in kinds for word in kind.words)
    return Type(in_words, {"anyOf": [kind.schema for kind in kinds]}, words=words)


def range_of(end: Type[Any]) -> Type[Any]:
    def check(name: str, given: Any) -> object:
        if is_number(given):
            return end.check(name, given)
        ends = tuple(end.check(name, item) for item in given)
        if len(ends) != 2 or ends[0] > ends[1]:
            shown = arguments.brief(given)
            if end is DURATION:
                shown = f"({', '.join(map(wording.time, ends[:3]))})"
            raise ValueError(f"{name} must be a number or (least, most), not {shown}")
        return ends

    return either(end, list_of("range", end, 2, 2)).checked_by(check)


def curve_of(value: Type[Any], is_one: Callable[[Any], bool] = is_number) -> Type[Any]:
    """One value, or a curve of values. `is_one` tells a single value from a list of keys."""

    def check(name: str, given: Any) -> object:
        if is_one(given):
            return value.check(name, given)
        curve: list[tuple[float, object]] = []
        for index, (at, item) in enumerate(
            arguments.pairs(name, given, "(fraction of life, value)")
        ):
            fraction = arguments.real(f"the fraction of {name}[{index}]", at)
            if not 0 <= fraction <= 1 or (curve and fraction <= curve[-1][0]):
                raise ValueError(
                    f"{name}[{index}] is at {at}, but fractions of life must rise from 0 to 1"
                )
            curve.append((fraction, value.check(f"{name}[{index}]", item)))
        if not curve:
            raise ValueError(f"{name} must have at least one key")
        return curve

    return either(value, pairs_of("curve", SHARE, value)).checked_by(check)


# ---- Directions and colours ----


def _direction(name: str, given: object) -> Vector:
    vector = arguments.vector(name, given)
    if not any(vector):
        raise ValueError(f"{name} must have a direction, not {vector}")
    return vector


def is_one_color(given: Any) -> bool:
    return is_number(given) or all(is_number(part) and not isinstance(part, str) for part in given)


def _from_hex(name: str, text: str) -> Rgba:
    """From sRGB to linear light. Decimal's power is the same on every machine, unlike libm's."""
    if not re.fullmatch(_HEX_COLOR, text):
        raise ValueError(f'{name} must be numbers, "#rrggbb" or "#rrggbbaa", not {text[:60]!r}')
    *levels, alpha = bytes.fromhex(f"{text[1:]}ff"[:8])
    with decimal.localcontext(decimal.Context(prec=20)):
        red, green, blue = (
            float(Decimal(level * 100) / (255 * 1292))
            if level <= 10
            else float((Decimal(level * 1000 + 55 * 255) / (255 * 1055)) ** Decimal("2.4"))
            for level in levels
        )
    return red, green, blue, alpha / 255


def as_hex(color: Sequence[float]) -> str | None:
    """The hex colour that gives exactly this RGBA, if there is one."""
    levels = (
        12.92 * light if light <= 0.0031308 else 1.055 * light ** (1 / 2.4) - 0.055
        for light in color[:3]
    )
    text = "#" + bytes(min(round(255 * level), 255) for level in (*levels, color[3])).hex()
    return text.removesuffix("ff") if _from_hex("", text) == tuple(color) else None


def _color(name: str, given: Any) -> Rgba:
    if isinstance(given, str):
        return _from_hex(name, given)
    parts = given if is_number(given) else list(given)
    if isinstance(parts, list) and len(parts) == 3:
        parts.append(1)
    red, green, blue, alpha = arguments.reals(name, parts, 4)
    if not (all(0 <= part < _BRIGHTEST for part in (red, green, blue)) and 0 <= alpha <= 1):
        raise ValueError(
            f"{name} must be red, green and blue from 0 up, and alpha from 0 to 1, not "
            f"{arguments.brief(given)}"
        )
    # Light may be brighter than 1, but not often by as much as this.
    brightest = max(parts[:3])
    if brightest == 255 or (isinstance(brightest, Integral) and 32 <= int(brightest) < 255):
        arguments.warn(
            f"{name} runs from 0 to 1, so {arguments.brief(given)} is far brighter than white; "
            "if it is from 0 to 255, divide it by 255"
        )
    return red, green, blue, alpha


def _gradient(name: str, given: Any) -> list[Rgba]:
    if not is_number(given) and not len(given):
        raise ValueError(f"{name} must have at least one colour")
    if is_one_color(given):
        return [_color(name, given)]
    return [_color(f"{name}[{index}]", color) for index, color in enumerate(given)]


def some_of(words: Sequence[str]) -> Type[tuple[str, ...]]:
    """One of the words, or a list of them. The words are kept in the order of `words`."""
    one = choice(*words)

    def check(name: str, given: Any) -> tuple[str, ...]:
        listed = [given] if is_number(given) else list(given)
        chosen = [one.check(f"each name in {name}", word) for word in listed]
        return tuple(word for word in words if word in chosen)

    return either(one, list_of("a list of those", one)).checked_by(check)


def _flag(name: str, given: object) -> bool:
    if not isinstance(given, bool | np.bool_):
        raise TypeError(f"{name} must be true or false, not {arguments.brief(given)}")
    return bool(given)


NUMBER = number()
NOT_NEGATIVE = number(least=0)
SHARE = number(least=0, most=1)
LENGTH = number(least=0, is_float32=True)
POSITIVE = number(above=0, is_float32=True)
TIME = _time("minimum", 0)
DURATION = _time("exclusiveMinimum", 1)
FLAG = Type("true or false", {"type": "boolean"}, _flag)
TEXT: Type[str] = Type("text", {"type": "string"})
PATH: Type[str] = Type("path", TEXT.schema)
VECTOR = list_of("`[x, y, z]`", NUMBER, 3, 3).checked_by(arguments.vector)
DIRECTION = Type(VECTOR.in_words, VECTOR.schema | {"not": {"items": {"const": 0}}}, _direction)
POINTS = list_of("list of `[x, y, z]`", VECTOR)
QUATERNION = list_of("`[x, y, z, w]`", NUMBER, 4, 4)
_COLOR_FORMS = [list_of("", NOT_NEGATIVE, 3, 4).schema, {"type": "string", "pattern": _HEX_COLOR}]
COLOR = Type("colour", {"anyOf": _COLOR_FORMS}, _color)
GRADIENT = either(COLOR, list_of("list of colours", COLOR, 1)).checked_by(_gradient)
RANGE: Type[Range] = range_of(NUMBER)
