"""One table to or from one file, by the file's extension."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Array
from ..base.atomic import atomic
from ..base.table import POSITION_NAMES, Table, TableLike
from . import format_of, format_to_write
from .columns import Columns, writable
from .files import PathLike, in_file, log
from .packed.ply import check_output_name
from .ply import ENCODINGS
from .record import Contents, FrameTables, Header, StageInfo, stated_stage
from .sequence import Pattern


def open_file(path: Path, prim: str | None) -> Contents:
    form = format_of(path)
    with in_file(path):
        return form.open(path, prim)


def read_points(path: PathLike, *, frame: Number | None = None, prim: str | None = None) -> Array:
    """The points in a PLY, .splat, .sog, .spz, .npy, CSV, .xyz, .pts, .pcache or USD file.

    Position arrives as ``x``, ``y``, ``z`` and identity as ``id``, whatever the file calls them.
    No id is invented. Other columns keep their names, types and values. Compressed splats
    arrive in the columns of a plain splat PLY.

    Parameters
    ----------
    path
        A file, or a sequence such as ``smoke.####.ply``.
    frame
        The frame of a sequence, or the time code in a USD file that has several.
    prim
        The path or name of a USD prim. The default is the ``Points`` that holds any, or else a
        ``PointInstancer``, or else a ``Mesh``.

    Raises
    ------
    ValueError
        If the file is truncated, ambiguous or not supported. The message gives the path and cause.
    """
    file = Pattern(path).at(frame)
    contents = open_file(file, prim)
    with in_file(file):
        return contents.at(frame)[0]


def write_points(
    path: PathLike,
    table: TableLike,
    *,
    encoding: Literal[
        "binary_little_endian", "binary_big_endian", "ascii"
    ] = "binary_little_endian",
    fps: Number | str | None = None,
    up_axis: str | None = None,
    meters_per_unit: float | None = None,
) -> None:
    """Writes a table, with its rows in their order.

    Every format that `read_points` reads can be written, except .usdz and compressed splats.
    The write is atomic, and makes any missing folders. `encoding` applies to PLY and .pcache.
    `fps`, `up_axis` and `meters_per_unit` mark a USD file, and convert nothing; the defaults are
    24, ``"Y"`` and 1.
    """
    if Pattern(path).is_sequence:
        raise ValueError(f"{path} is a sequence; write_points takes the name of one file")
    arguments.choice("encoding", encoding, ENCODINGS)
    stated, form = stated_stage(fps, up_axis, meters_per_unit), format_to_write(Path(path))
    if stated and "stage" not in form.keeps:
        log.warning("%s has no place for a frame rate, an up axis or units", form.name)
    write_frames(Path(path), {None: table}, Header(stage=StageInfo(**stated), encoding=encoding))


def columns_to_write(path: Path, table: TableLike) -> Columns:
    opened = Table("table", table, (*POSITION_NAMES, "id"))
    with in_file(path):
        return writable(opened)


def write_frames(path: Path, tables: Mapping[Any, TableLike], header: Header) -> None:
    """Writes tables by frame to one file: only one, unless the format keeps frames."""
    format_to_write(path)  # a wrong extension is named before a wrong table
    frames = {frame: columns_to_write(path, table) for frame, table in tables.items()}
    write_columns(path, frames, header)


def write_columns(path: Path, frames: FrameTables, header: Header) -> None:
    """As `write_frames`, for the results of `columns_to_write`."""
    form = format_to_write(path)
    assert form.write
    with in_file(path):
        check_output_name(path, frames.values())
    if header.comments and "comments" not in form.keeps:
        log.info("%s has no place for the input's comments", form.name)
    with in_file(path), atomic(path) as partial:
        form.write(partial, frames, header)
