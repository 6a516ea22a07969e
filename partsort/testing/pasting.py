"""Inputs as code that a user can paste into a test, and as plain values for JSON."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.value import Value, stated_fields
from ..emit.schedule import RATE_SCALE
from ..order.particles import PARTICLE
from ..sort.items import RENDER_ITEM

_NAMED_TYPES = {PARTICLE: "partsort.PARTICLE", RENDER_ITEM: "partsort.RENDER_ITEM"}


def _array_code(array: Array) -> str:
    dtype = array.dtype
    type_code = _NAMED_TYPES.get(dtype) or f"np.{repr(dtype) if dtype.names else dtype.name}"
    shape = f".reshape{array.shape}" if array.ndim > 1 and not array.size else ""
    return f"np.array({as_code(array.tolist())}, {type_code}){shape}"


def _arguments_of(value: Value) -> dict[str, object]:
    """A scene with no frames holds an empty tuple, which is no argument."""
    shown = {name: getattr(value, name) for name in stated_fields(value)}
    return {name: item for name, item in shown.items() if not isinstance(item, tuple) or item}


def as_code(value: object) -> str:
    """Python that makes an equal value, given ``partsort``, ``np`` and ``fractions``."""
    match value:
        case Value():
            fields = (f"{name}={as_code(kept)}" for name, kept in _arguments_of(value).items())
            return f"partsort.{type(value).__name__}({', '.join(fields)})"
        case np.ndarray():
            return _array_code(value)
        case dict():
            return f"{{{', '.join(f'{name!r}: {as_code(item)}' for name, item in value.items())}}}"
        case list():
            return f"[{', '.join(map(as_code, value))}]"
        case tuple():
            return f"({', '.join(map(as_code, value))}{',' * (len(value) == 1)})"
        case Fraction() if value.denominator == 1:
            return str(value)
        case Fraction() if round(Fraction(float(value)) * RATE_SCALE) == value * RATE_SCALE:
            return repr(float(value))  # a schedule rounds this to the same rate
        case Fraction():
            return f"fractions.{value!r}"
        case float() if not math.isfinite(value):
            return str(value).replace("inf", "np.inf").replace("nan", "np.nan")
    return repr(value)


def as_plain(value: object) -> Any:
    """The value in JSON's types. A number that JSON lacks, such as NaN, becomes a string."""
    match value:
        case Value():
            return as_plain(_arguments_of(value))
        case np.ndarray() if value.dtype.names:
            return {name: as_plain(value[name].tolist()) for name in value.dtype.names}
        case np.ndarray():
            return {"dtype": value.dtype.name, "keys": as_plain(value.tolist())}
        case Mapping():
            return {name: as_plain(item) for name, item in value.items()}
        case list() | tuple():
            return list(map(as_plain, value))
        case Fraction():
            return value.numerator if value.denominator == 1 else str(value)
        case float() if not math.isfinite(value):
            return str(value)
    return value


def rows_of(example: Any, dtype: np.dtype[np.void]) -> list[Any]:
    """The rows of an array, of a list of rows, or of columns as `as_plain` gives them."""
    if isinstance(example, Mapping):
        example = zip(*(example[name] for name in dtype.names or ()), strict=True)
    rows: list[Any] = np.array(list(map(tuple, example)), dtype).tolist()
    return rows
