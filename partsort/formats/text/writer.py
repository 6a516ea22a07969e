"""Writing a delimited file. Text has no types, so the file is read back to see what it kept."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base import schema
from ...base.arguments import naming
from ...base.arrays import Array
from ...base.table import Table
from ..columns import Columns, standardized
from ..files import listed, log
from ..record import Header
from .cells import EXACT_BELOW
from .numbers import blocks_of, is_numbers, number_lines
from .rows import escaped, quoted

_FEW_ROWS = 100


def _cell(text: str, separator: str) -> str:
    """The text, in quotes if a reader would otherwise split or trim it."""
    special = r'^$|[\s"]' if separator == " " else rf'^\s|\s$|["\r\n{separator}]'
    return quoted(text) if re.search(special, text) else text


def _cells(column: Array, separator: str) -> list[str]:
    """A column as cells. Floats keep every digit of their float64, so they come back exact."""
    if column.dtype.kind == "b":
        column = column.view(np.uint8)
    if column.ndim > 1:
        vectors = (f"({', '.join(map(str, row.ravel().tolist()))})" for row in column)
        return [_cell(vector, separator) for vector in vectors]
    if column.dtype.kind in "fiu":
        return list(map(str, column.tolist()))
    texts = column.astype(str) if column.dtype.kind == "S" else column
    return [_cell(escaped(str(text)), separator) for text in texts]


def header_line(columns: Columns, separator: str) -> str:
    return separator.join(_cell(escaped(name), separator) for name in columns)


def _misread_colors(table: Table) -> Columns:
    """A colour vector or an opacity, from 0 to 1, if its integers would be misread."""
    misread = {}
    name = schema.color_vector(table)
    if name and table.raw(name).dtype.kind in "iu":
        column = table.raw(name)
        as_read = Table("the table", {name: column.astype(np.float64)})
        scale = 255 if schema.has_bytes_in_floats(as_read) else 1
        if column.any() and scale != schema.full_scale(column.dtype):
            misread[name] = schema.unit_color(column)
    name = schema.opacity_column(table)
    if name and table.raw(name).dtype.kind == "u":
        unit = schema.unit_opacity(table.raw(name))
        if not np.array_equal(unit, schema.unit_opacity(table.raw(name).astype(np.int64))):
            misread[name] = unit
    return misread


def with_plain_colors(columns: Columns) -> Columns:
    """Scales colours to 0 to 1 where a reader would take their integers on another scale."""
    columns = dict(columns)
    numeric = {
        name: column
        for name, column in columns.items()
        if column.dtype.kind in "iuf" and column.ndim == 1
    }
    for group in schema.color_groups(numeric):
        scale = schema.full_scale(schema.untyped_color([columns[name] for name in group]))
        for name in group:
            column = columns[name]
            if schema.full_scale(column.dtype) == scale or not column.any():
                continue
            if column.dtype.str[1:] in ("u1", "u2"):
                columns |= {channel: schema.unit_color(columns[channel]) for channel in group}
                log.warning("text has no types, so %s are written from 0 to 1", listed(group))
                break
            log.warning("text has no types, so %r will be read as 0 to %d", name, scale)
    for name, unit in _misread_colors(Table("the table", columns)).items():
        columns[name] = unit
        log.warning("text has no types, so %r is written from 0 to 1", name)
    return columns


def _is_kept(written: Array, read: Array) -> bool:
    """Whether a column was read back with the values that were written."""
    if written.shape != read.shape or (written.dtype.kind in "fiub") != (read.dtype.kind in "fiu"):
        return False
    if written.dtype.kind not in "fiub":
        return bool(written.tolist() == read.tolist())
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(written, read.astype(written.dtype), equal_nan=True)


def _lines(columns: list[Array], separator: str) -> Iterator[bytes]:
    if all(map(is_numbers, columns)):
        yield from number_lines(columns, separator, "\r\n")
        return
    for block in blocks_of(columns):
        rows = zip(*(_cells(column, separator) for column in block), strict=True)
        yield ("\r\n".join(map(separator.join, rows)) + "\r\n").encode()


def _telling_rows(columns: Columns) -> list[int] | None:
    """A few rows that a reader takes as it would take the whole table, or None if none are sure to.

    A reader types a column of numbers by its range, and by whether all are whole and finite.
    """
    rows = {0}
    for column in columns.values():
        if not is_numbers(column):
            return None
        with np.errstate(invalid="ignore"):
            values = column.astype(np.float64)
        is_finite = np.isfinite(values)
        rows.add(int(is_finite.argmin()))
        values[~is_finite] = 0
        least, most = int(values.argmin()), int(values.argmax())
        if max(-values[least], values[most]) >= EXACT_BELOW:
            return None
        rows |= {least, most, int((values == np.rint(values)).argmin())}
    return sorted(rows)


class TextFormat(NamedTuple):
    """How a table is written as text, and read again."""

    separator: str
    #: From the number of rows to the line above them, or to None.
    first_line: Callable[[int], str | None]
    read: Callable[[Path], tuple[Array, Header]]


def _write_rows(path: Path, columns: Columns, count: int, form: TextFormat) -> None:
    with path.open("wb") as file:
        if (first_line := form.first_line(count)) is not None:
            file.write(f"{first_line}\r\n".encode())
        file.writelines(_lines(list(columns.values()), form.separator))


def _warn_of_changes(path: Path, columns: Columns, count: int, form: TextFormat) -> None:
    with naming("the table could not be read back"):
        back = form.read(path)[0]
        standardized(back)
        if len(back) != count or len(back.dtype.names or ()) != len(columns):
            raise ValueError("some of its rows or columns would be taken for titles, or as empty")
    pairs = zip(columns, back.dtype.names or (), strict=True)
    if not count:
        return
    changed = [name for name, read_as in pairs if not _is_kept(columns[name], back[read_as])]
    if changed:
        log.warning("text has no types, so these will be read as other values: %s", listed(changed))


def write_table(path: Path, columns: Columns, form: TextFormat) -> None:
    """Writes the rows, and warns of the columns that would be read back changed."""
    count = len(next(iter(columns.values())))
    rows = _telling_rows(columns) if count > _FEW_ROWS else None
    if rows:
        # Reading takes longer than writing, so a few rows stand in for the rest.
        sample = {name: column[rows] for name, column in columns.items()}
        _write_rows(path, sample, len(rows), form)
        try:
            _warn_of_changes(path, sample, len(rows), form)
        except ValueError:
            rows = None  # the whole file gives the same error, with the right line
    _write_rows(path, columns, count, form)
    if not rows:
        _warn_of_changes(path, columns, count, form)
