"""CSV, as Houdini, RenderDoc and spreadsheets write it."""

from __future__ import annotations

from pathlib import Path

from ..base.arrays import Array
from .columns import Columns
from .record import Header, one_table
from .text.layout import find_header, refusal
from .text.reader import read_table
from .text.writer import TextFormat, header_line, with_plain_colors, write_table


def _read(path: Path) -> tuple[Array, Header]:
    if not (layout := find_header(path, any_names=True)):
        raise refusal(
            path, "is a header that names a position (x, y, z or P.x, P.y, P.z or P) or an id"
        )
    return read_table(path, layout), Header()


def _write(path: Path, columns: Columns, header: Header) -> None:
    separator = "\t" if path.suffix == ".tsv" else ","
    form = TextFormat(separator, lambda count: header_line(columns, separator), _read)
    write_table(path, with_plain_colors(columns), form)


FORMAT = one_table("CSV", (".csv", ".tsv"), _read, _write, keeps=["any column"])
