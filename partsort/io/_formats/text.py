"""Columns of numbers from text, exactly, with errors that name the line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from ..._arrays import Array


def whole_number(cell: str) -> int:
    """An integer, which may be written as 10.000 or 1e3."""
    try:
        return int(cell)
    except ValueError:
        pass
    try:
        number = Decimal(cell)
    except InvalidOperation:
        raise ValueError(cell) from None
    if not number.is_finite() or number != number.to_integral_value():
        raise ValueError(cell)
    # Spreadsheets shorten a long id to the likes of 1.23457E+11, and its last digits are lost.
    if number and number.adjusted() >= max(11, len(number.as_tuple().digits)):
        raise ValueError(cell)
    return int(number)


def parse_column(name: str, cells: Sequence[str], lines: Sequence[int], dtype: Any) -> Array:
    """Each cell as `dtype`. `lines` holds the line number of each."""
    dtype = np.dtype(dtype)
    parse: Callable[[str], Any] = float if dtype.kind == "f" else whole_number
    least, most = (0, 0) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    values: list[Any] = []
    try:
        for cell in cells:
            value = parse(cell)
            # Python takes 1_000 as a number, and no file does.
            if "_" in cell or (most and not least <= value <= most):
                raise ValueError(cell)
            values.append(value)
    except ValueError:
        wanted = (
            "a number" if dtype.kind == "f" else f"a whole number, with all its digits, in {dtype}"
        )
        raise ValueError(
            f"line {lines[len(values)]}: {name} is {cell[:60]!r}, which is not {wanted}"
        ) from None
    with np.errstate(over="ignore"):
        return np.array(values, dtype)
