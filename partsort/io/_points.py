"""One table to or from one file, by the file's extension."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from .. import _arguments
from .._arguments import Number
from .._arrays import Array
from .._table import POSITION_NAMES, Table, TableLike
from . import _columns, _usd
from ._files import PathLike, atomic, in_file
from ._formats import csv as _csv
from ._formats import npy as _npy
from ._formats import ply as _ply
from ._formats import splat as _splat
from ._formats.usd import points as _usd_points
from ._sequence import Pattern
from ._usd import StageInfo

_FORMATS: dict[str, Any] = {
    ".ply": _ply,
    ".splat": _splat,
    ".npy": _npy,
    ".csv": _csv,
    ".tsv": _csv,
}
_FORMATS |= dict.fromkeys(_usd.EXTENSIONS, _usd_points)


def format_of(path: Path) -> Any:
    if path.is_dir():
        raise ValueError(
            f"{path} is a folder; name a file, or a sequence such as {path / 'name.####.ply'}"
        )
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(
            f"{path}: the extension {path.suffix!r} is not supported; use {', '.join(_FORMATS)}"
        )
    return _FORMATS[path.suffix.lower()]


def is_usd(path: Path) -> bool:
    return format_of(path) is _usd_points


def read_points(path: PathLike, *, frame: Number | None = None, prim: str | None = None) -> Array:
    """The points in a PLY, .splat, .npy, CSV or USD file, as a structured array.

    Position arrives as ``x``, ``y``, ``z`` and identity as ``id``, whatever the file calls them.
    No id is invented. Other columns keep their names, types and values.

    Parameters
    ----------
    path
        A file, or a sequence such as ``smoke.####.ply``.
    frame
        The frame of a sequence, or the time code in a USD file that has several.
    prim
        The path or name of the USD ``Points`` prim, where the file has several.

    Raises
    ------
    ValueError
        If the file is truncated, ambiguous or not supported. The message names it and the cause.
    """
    file = Pattern(path).at(frame)
    if is_usd(file):
        return _usd_points.UsdPoints(file, prim).at(frame)
    with in_file(file):
        if prim is not None:
            raise ValueError("prim applies only to USD")
        return _columns.standardized(format_of(file).read(file))


def write_points(
    path: PathLike,
    table: TableLike,
    *,
    encoding: Literal[
        "binary_little_endian", "binary_big_endian", "ascii"
    ] = "binary_little_endian",
) -> None:
    """Writes a table as PLY, .splat, .npy, CSV or USD, with its rows in their order.

    The write is atomic, and makes any missing folders. `encoding` applies to PLY.
    """
    if Pattern(path).is_sequence:
        raise ValueError(f"{path} is a sequence; write_points takes the name of one file")
    _arguments.choice("encoding", encoding, _ply.ENCODINGS)
    write_frames(Path(path), {None: table}, StageInfo(), encoding)


def write_frames(
    path: Path,
    tables: dict[Any, TableLike],
    info: StageInfo,
    encoding: str = "binary_little_endian",
) -> None:
    """Writes tables by frame to one file. Only USD takes more than one."""
    form = format_of(path)
    frames = {
        frame: _columns.split_position(Table("table", t, (*POSITION_NAMES, "id")))
        for frame, t in tables.items()
    }
    with in_file(path):
        if not all(frames.values()):
            raise ValueError("the table has no columns")
        with atomic(path) as partial:
            if form is _usd_points:
                form.write(partial, frames, info)
            else:
                (columns,) = frames.values()
                form.write(partial, columns, *[encoding] * (form is _ply))
