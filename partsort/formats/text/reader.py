"""The rows of a delimited file as records, each column in the narrowest type that loses nothing."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...base import schema
from ...base.arrays import Array
from ...base.schema import COORDINATES
from ..columns import compact_text, join
from .cells import EXACT_BELOW, Column
from .layout import Layout, is_count
from .numbers import BLOCK_CHARACTERS, Pile, all_below, parse_plain
from .rows import Block, Lines, Row

_MAX_FIXED_TEXT = 256  # longer text stays str objects, or one long cell would widen every row
_MAX_SPARE_COLUMNS = 16  # with no name, at the end; more are first searched for a value
_MAX_WIDENINGS = 4  # of the rows read so far; after that, reading twice is quicker
_COMMA_NUMBER = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d*,\d+(?:[eE][+-]?\d+)?")


def _has_decimal_commas(path: Path, layout: Layout) -> bool:
    """Whether a coordinate has a decimal comma: 1,5 does, 1.5 does not, and 1,500 is unclear."""
    places = [i for i, name in enumerate(layout.names) if name in COORDINATES]
    if not places:
        return False
    # What a block must hold to have a decimal comma, which is quoted if commas part the cells.
    telltale = '"' if layout.separator == "," else ","
    with Lines(path, layout.skip) as lines, contextlib.suppress(ValueError):
        for index, block in enumerate(lines.blocks()):
            if index > 0 and telltale not in block.text:
                continue
            for row in lines.rows(block, layout.separator):
                cells = [row.cells[i] for i in places if i < len(row.cells)]
                if any(map(_COMMA_NUMBER.fullmatch, cells)):
                    return True
                if row.cells != layout.header and any(re.search(r"\.\d", cell) for cell in cells):
                    return False
    return False


def _has_leading_zero(raw: bytes, separator: str) -> bool:
    """Whether some number may start as 007 does. A regular expression is slower than the parse."""
    codes = np.frombuffer(b"  " + raw + b" ", np.uint8)
    two_before, before, here, after = codes[:-3], codes[1:-2], codes[2:-1], codes[3:]
    # Signs, commas and white space all come before the point in ASCII, and digits after it.
    is_leading = before < ord(".")
    if separator > ".":
        is_leading |= before == ord(separator)
    is_leading &= here == ord("0")
    is_leading &= after - np.uint8(ord("0")) < 10  # a digit, since lower codes wrap around
    if not is_leading.any():
        return False
    lower_case = two_before[is_leading] | 0x20
    return bool((lower_case != ord("e")).any())  # 1e-05 has no leading zero


def _without_spare_columns(path: Path, layout: Layout) -> Layout:
    """Drops a header's spare empty columns, of which thousands would pad every short row."""
    width = layout.least_width
    if len(layout.names) - width <= _MAX_SPARE_COLUMNS:
        return layout
    with Lines(path, layout.skip) as lines:
        for block in lines.blocks():
            for row in lines.rows(block, layout.separator):
                if any(row.cells[width:]):
                    width = max(i for i, cell in enumerate(row.cells) if cell) + 1
    return layout._replace(names=layout.names[:width])


class _Reader:
    """Reads one file, as many times as it takes to learn the types of its columns."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.decimal_commas = _has_decimal_commas(path, layout)
        self.columns = [Column(name, layout.names, self.decimal_commas) for name in layout.names]
        self.claimed: int | None = None  # the rows, if the file counts them

    def dtype(self) -> np.dtype[np.void]:
        return np.dtype([(column.name, column.dtype) for column in self.columns])

    def _records(self, values: list[Array]) -> Array:
        records = np.empty(len(values[0]), self.dtype())
        for column, column_values in zip(self.columns, values, strict=True):
            records[column.name] = column_values
        return records

    def _quickly(self, block: Block) -> Array | None:
        """The block by NumPy's parser, if that is sure to give what `_carefully` would."""
        plain = [column for column in self.columns if column.is_plain]
        text, separator = block.text, self.layout.separator
        if not plain or '"' in text:
            return None
        if self.decimal_commas:
            if "." in text or len(plain) < len(self.columns):
                return None
            text = text.replace(",", ".")
        raw = text.encode() if self.decimal_commas else block.raw
        if any(column.may_be_label for column in plain) and _has_leading_zero(raw, separator):
            return None
        dtype = np.dtype(
            [(column.name, column.dtype if column.is_plain else object) for column in self.columns]
        )
        records = parse_plain(text.split("\n"), dtype, separator)
        if records is None or not all_below(records, EXACT_BELOW):
            return None
        for column in plain:
            column.note(records[column.name])
        if not dtype.hasobject:
            return records
        unknown_lines = [0] * len(records)
        try:
            values = []
            for column in self.columns:
                cells = records[column.name]
                if cells.dtype.hasobject:
                    cells = column.parse(list(map(str.strip, cells)), unknown_lines)
                values.append(cells)
            return self._records(values)
        except ValueError:
            return None  # `_carefully` meets the error again, and knows the line

    def _data(self, rows: Iterator[Row]) -> Iterator[tuple[int, list[str]]]:
        """The line and cells of each row that is no repeated header, comment or count."""
        header, least, width = self.layout.header, self.layout.least_width, len(self.columns)
        for line, _, cells in rows:
            if cells[: len(header)] == header:
                continue
            if len(cells) != len(header) and re.match("#( |$)", cells[0]):
                continue
            if self.layout.counted and is_count(cells):
                self.claimed = (self.claimed or 0) + int(cells[0])
            elif len(cells) < least or any(cells[len(header) :]):
                cause = (
                    "the file is truncated, or cells are missing"
                    if len(cells) < least
                    else "is a cell with a separator in it not quoted?"
                )
                raise ValueError(f"line {line} has {len(cells)} cells, not {least}: {cause}")
            else:
                yield line, (cells + [""] * (width - len(cells)))[:width]

    def _carefully(self, rows: Iterator[Row]) -> Array:
        """The rows as records, parsed cell by cell."""
        data = list(self._data(rows))
        if not data:
            return np.empty(0, self.dtype())
        lines, body = zip(*data, strict=True)
        cells_by_column: Iterator[Sequence[str]] = zip(*body, strict=True)
        pairs = zip(self.columns, cells_by_column, strict=True)
        return self._records([column.parse(cells, lines) for column, cells in pairs])

    def read_at_once(self) -> Array | None:
        """Reads a file of only plain numbers, which NumPy reads fastest by itself; or None."""
        separator = self.layout.separator
        with Lines(self.path, self.layout.skip) as lines:
            first = None if self.decimal_commas else next(lines.blocks(), None)
            if first is None:
                return None
            self._carefully(lines.rows(first, separator))
        if not all(column.is_plain for column in self.columns):
            return None
        if any(column.may_be_label for column in self.columns):
            with self.path.open("rb") as file:
                file.seek(first.start)  # past a title, where a date may have a leading zero
                while raw := file.read(BLOCK_CHARACTERS):
                    if _has_leading_zero(raw + file.readline(), separator):
                        return None
        skip = self.layout.skip
        if self.claimed is not None:
            skip += 1  # the line with the count
        records = parse_plain(self.path, self.dtype(), separator, skip)
        return records if records is not None and all_below(records, EXACT_BELOW) else None

    def read(self) -> Array | None:
        """The file, a block at a time; or None if it must be read again.

        None comes if a column turned out to be text after some was kept as numbers, or the
        other way round, or if types kept changing. The columns remember, so the next reading gets
        the types right.
        """
        pile: Pile | None = Pile(self.dtype())
        self.claimed, widenings = None, 0
        with Lines(self.path, self.layout.skip) as lines:
            for block in lines.blocks(len(self.columns)):
                before = self.dtype()
                were_text = [column.dtype.hasobject for column in self.columns]
                records = self._quickly(block)
                if records is None:
                    records = self._carefully(lines.rows(block, self.layout.separator))
                if records.dtype != before:
                    widenings += 1
                are_text = [column.dtype.hasobject for column in self.columns]
                if pile and not pile.count:
                    pile = Pile(records.dtype)
                elif widenings > _MAX_WIDENINGS or are_text != were_text:
                    pile = None
                if pile:
                    pile.add(records)
        return pile.finish() if pile else None


def _settled(records: Array, layout: Layout) -> Array:
    """The records without empty unnamed columns, and with the final types of text and colours."""
    columns, short_text = {}, {}
    for name, given in zip(layout.names, layout.header, strict=False):
        column = records[name]
        is_text = column.dtype.hasobject
        longest = max(map(len, column), default=0) if is_text else 0
        if given or longest or (len(column) and not is_text):
            columns[name] = column
            if is_text and longest <= _MAX_FIXED_TEXT:
                short_text[name] = column
    columns |= compact_text(short_text)
    numeric = {
        name: column
        for name, column in columns.items()
        if column.dtype.kind in "if" and column.ndim == 1
    }
    for group in schema.color_groups(numeric):
        channels = [columns[name] for name in group]
        dtype = schema.untyped_color(channels)
        if layout.colors_are_bytes:
            if not all(np.isin(channel, (0, 1)).all() for channel in channels):
                continue
            dtype = np.dtype(np.uint8)  # or such a dark colour would be taken to run from 0 to 1
        columns.update({name: columns[name].astype(dtype, copy=False) for name in group})
    types_read = [(name, records.dtype[name].base) for name in layout.names]
    final_types = [(name, column.dtype) for name, column in columns.items()]
    return records if final_types == types_read else join(columns)


def read_table(path: Path, layout: Layout) -> Array:
    """The rows of a file as records."""
    layout = _without_spare_columns(path, layout)
    reader = _Reader(path, layout)
    records = reader.read_at_once()
    while records is None:
        records = reader.read()
    if reader.claimed not in (None, len(records)):
        raise ValueError(
            f"it claims {reader.claimed:,} rows and holds {len(records):,}: the file is truncated, "
            "or its count is wrong"
        )
    return _settled(records, layout)
