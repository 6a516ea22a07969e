"""Scanners' text, which mostly has no header: .xyz and .txt, and .pts with its count of rows."""

from __future__ import annotations

import itertools
from functools import partial
from pathlib import Path

import numpy as np

from ..base import schema
from ..base.arrays import Array
from ..base.schema import AXES, RGB
from ..base.table import Table
from .columns import Columns, note_clamped_colors, one_number_each
from .files import listed, log
from .record import Header, one_table
from .text.layout import find_bare_rows, find_header
from .text.reader import read_table
from .text.writer import TextFormat, header_line, with_plain_colors, write_table

#: What follows the position in .pts, by the width of a row. No other bare column has a meaning.
_PTS_COLUMNS: dict[int, tuple[str, ...]] = {4: ("intensity",), 7: ("intensity", *RGB)}


def _read(names_by_width: dict[int, tuple[str, ...]], path: Path) -> tuple[Array, Header]:
    if path.stat().st_size <= len("0\r\n") and path.read_bytes().strip() == b"0":  # a count alone
        return np.empty(0, [(axis, "f8") for axis in AXES]), Header()
    layout = find_header(path, any_names=False)
    if not layout or len(layout.names) == 1:  # a lone word such as "points" is a title
        layout = find_bare_rows(path, names_by_width)
    return read_table(path, layout._replace(counted=True)), Header()


def _position(columns: Columns) -> Columns:
    return dict(zip(AXES, Table("the table", columns).position(), strict=True))


def _write_xyz(path: Path, columns: Columns, header: Header) -> None:
    columns = with_plain_colors(one_number_each(_position(columns) | columns))
    # Other programs take the first three numbers, and pass over the header as a comment.
    is_plain = len(columns) == len(AXES) and len(columns["x"]) > 0
    names = None if is_plain else "//" + header_line(columns, " ")
    write_table(path, columns, TextFormat(" ", lambda count: names, partial(_read, {})))


def _unnamed(columns: Columns) -> Columns:
    """The columns of a file with no header, if .pts would read them back under the same names."""
    unnamed = {}
    for number in itertools.count(len(AXES) + 1):
        name = f"column_{number}"
        if name not in columns:
            break
        unnamed[name] = columns[name]
    are_numbers = all(
        column.ndim == 1 and column.dtype.kind in "fiu" for column in unnamed.values()
    )
    return unnamed if are_numbers and len(AXES) + len(unnamed) not in _PTS_COLUMNS else {}


def _write_pts(path: Path, columns: Columns, header: Header) -> None:
    table, kept = Table("the table", columns), _position(columns)
    sources = schema.color_columns(columns)
    has_color = (
        all(channel in sources for channel in RGB)
        or schema.color_vector(table) is not None
        or all(name in table for name in schema.HARMONICS)
    )
    if "intensity" in table:
        kept["intensity"] = table.numbers("intensity")
    elif has_color:
        kept["intensity"] = np.zeros(table.count, np.uint8)
    else:
        kept |= _unnamed(columns)
    if has_color:
        note_clamped_colors(
            {name: column for name, column in columns.items() if name != sources.get("alpha")}
        )
        levels = np.rint(255 * np.nan_to_num(schema.colors(table)).clip(0, 1)).astype(np.uint8)
        kept |= dict(zip(RGB, levels.T, strict=False))
    lost = [
        name
        for name, column in columns.items()
        if name not in kept or (name in RGB and (kept[name] != column).any())
    ]
    if lost:
        log.warning(
            ".pts holds a position, an intensity and colour bytes, so it drops or converts: %s",
            listed(lost),
        )
    write_table(path, kept, TextFormat(" ", str, partial(_read, _PTS_COLUMNS)))


FORMATS = (
    one_table(".xyz", (".xyz", ".txt"), partial(_read, {}), _write_xyz, keeps=["any column"]),
    one_table(".pts", (".pts",), partial(_read, _PTS_COLUMNS), _write_pts),
)
