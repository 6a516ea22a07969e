"""Lines of text to numbers and back, exactly, with errors that name the line."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from ... import _core
from ...base import arrays
from ...base.arrays import Array

#: Small enough to stay in cache, and large enough to hide the cost of a call.
BLOCK_CHARACTERS = 1 << 18
_CELLS_AT_ONCE = 1 << 17
_WIDEST_TYPES = {"f": np.float64, "i": np.int64, "u": np.uint64, "b": np.uint64}
_warning_filters = threading.Lock()


def parse_plain(
    lines: list[str] | Path, dtype: np.dtype[np.generic], separator: str, skip: int = 0
) -> Array | None:
    """Records by NumPy's parser, or None if any line needs a closer look."""
    source = str(lines.absolute()) if isinstance(lines, Path) else lines  # never taken for a URL
    delimiter = None if separator == " " else separator
    # Before 2.3, NumPy cuts 10.5 to the integer 10 with only a warning.
    with _warning_filters, warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return np.loadtxt(
                source,
                dtype,
                comments=None,
                delimiter=delimiter,
                skiprows=skip,
                ndmin=1,
                encoding="utf-8-sig",
            )
        except (ValueError, Warning):
            return None


def all_below(records: Array, limit: float) -> bool:
    """Whether every float is NaN or less than `limit` in size."""
    names = [name for name in records.dtype.names or () if records.dtype[name].kind == "f"]
    step = max(BLOCK_CHARACTERS // records.itemsize, 256)  # rows; each column costs a call
    blocks = (records[start : start + step] for start in range(0, len(records), step))
    return not any((np.abs(block[name]) >= limit).any() for block in blocks for name in names)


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


def _parse(cells: Sequence[str], dtype: np.dtype[np.generic]) -> Array:
    """The cells as `dtype`, with a bare error if any is no such number."""
    if "_" in "".join(cells):  # Python takes 1_000 as a number, and no file does
        raise ValueError
    if dtype.kind != "f":
        if not cells:
            return np.empty(0, dtype)
        whole = arrays.as_array("cells", list(map(whole_number, cells)))
        limits = np.iinfo(dtype.str)
        if arrays.out_of_range(whole, limits.min, limits.max).any():
            raise ValueError
        return whole.astype(dtype)
    with np.errstate(over="ignore"):
        values = np.array(list(map(float, cells)), dtype)
    infinite_rows = np.flatnonzero(np.isinf(values)).tolist()
    if any("inf" not in cells[row].lower() for row in infinite_rows):  # so it overflowed
        raise ValueError
    return values


def parse_column(name: str, cells: Sequence[str], lines: Sequence[int], dtype: DTypeLike) -> Array:
    """Each cell as `dtype`. `lines` holds the line number of each."""
    dtype = np.dtype(dtype)
    try:
        return _parse(cells, dtype)
    except (ValueError, OverflowError):
        pass
    wanted = "a number" if dtype.kind == "f" else "a whole number, with all its digits,"
    for line, cell in zip(lines, cells, strict=True):
        try:
            _parse([cell], dtype)
        except (ValueError, OverflowError):
            problem = f"line {line}: {name} is {cell[:60]!r}, which is not {wanted} in {dtype}"
            raise ValueError(problem) from None
    raise ValueError(f"{name} holds numbers that do not fit {dtype}")


def is_numbers(column: Array) -> bool:
    """Whether `number_lines` can write a column."""
    return column.ndim == 1 and column.dtype.kind in _WIDEST_TYPES and column.itemsize <= 8


def blocks_of(columns: Sequence[Array]) -> Iterator[list[Array]]:
    """The columns, a few rows at a time, so that their text takes little memory."""
    step = max(_CELLS_AT_ONCE // len(columns), 16)
    for start in range(0, len(columns[0]), step):
        yield [column[start : start + step] for column in columns]


def number_lines(
    columns: Sequence[Array],
    separator: str,
    line_end: Literal["\n", "\r\n"],
    *,
    is_typed: bool = False,
) -> Iterator[bytes]:
    """Blocks of lines. A float has the fewest digits that give its float64 again.

    If the file `is_typed`, a float has the digits that any value of its own type needs.
    """
    precisions = [(9 if column.itemsize < 8 else 17) if is_typed else 0 for column in columns]
    for block in blocks_of(columns):
        with np.errstate(invalid="ignore"):  # a signalling NaN
            widened = [column.astype(_WIDEST_TYPES[column.dtype.kind]) for column in block]
        pairs = tuple(zip(widened, precisions, strict=True))
        yield _core.number_lines(len(block[0]), pairs, separator.encode(), line_end != "\n")


class Pile:
    """Records that arrive a block at a time. They grow in place, so they are never held twice."""

    def __init__(self, dtype: np.dtype[np.generic]) -> None:
        self._records, self.count = np.empty(0, dtype), 0

    def add(self, block: Array) -> None:
        """Appends records. The earlier records are converted to the new records' type."""
        if block.dtype != self._records.dtype:
            self._records = self._records[: self.count].astype(block.dtype)
        end = self.count + len(block)
        if end > len(self._records):
            self._records.resize(end + end // 8, refcheck=False)
        # As bytes where it can be, since NumPy copies records a field at a time.
        plain = block.dtype if block.dtype.hasobject else np.dtype((np.void, block.itemsize))
        self._records[self.count : end].view(plain)[...] = block.view(plain)
        self.count = end

    def finish(self) -> Array:
        """All the records, with no room to spare."""
        self._records.resize(self.count, refcheck=False)
        return self._records
