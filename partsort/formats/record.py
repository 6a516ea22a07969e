"""What a format is, to the jobs that read and write it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Array
from ..base.frames import exact_fps
from ..order.camera import Camera
from .columns import Columns, standardized

#: What a format may hold: columns of any name, several frames, and the parts of a `Header`.
#: In a format with the trainers' up, splats are read as having Y down.
Extra: TypeAlias = Literal["any column", "frames", "comments", "stage", "trainers' up"]
#: Tables by frame. A table with no frame is under None. Many may be on disk, and read
#: at each look-up, so a writer keeps only a few at a time.
FrameTables: TypeAlias = Mapping[Any, Columns]
#: The direction that is up, along one axis.
Up: TypeAlias = tuple[int, int, int]


class StageInfo(NamedTuple):
    fps: float = 24  #: time codes a second; a frame is a time code
    up_axis: str = "Y"
    meters_per_unit: float = 1
    playback_fps: float | None = None  #: where the playback rate is not `fps`


def stated_stage(
    fps: Number | str | None, up_axis: str | None, meters_per_unit: float | None
) -> dict[str, Any]:
    """The fields of a `StageInfo` that a caller has given."""
    stated: dict[str, Any] = {}
    if fps is not None:
        stated |= {"fps": float(exact_fps(fps)), "playback_fps": None}
    if up_axis is not None:
        stated["up_axis"] = arguments.choice("up_axis", str(up_axis).upper(), ("Y", "Z"))
    if meters_per_unit is not None:
        stated["meters_per_unit"] = arguments.float32(
            "meters_per_unit", meters_per_unit, positive=True
        )
    return stated


@dataclass(frozen=True)
class Header:
    """What a file says beside its points. Readers pass a header on to writers."""

    comments: tuple[bytes, ...] = ()
    stage: StageInfo | None = None
    declared: Mapping[str, Any] = field(default_factory=dict)  #: USD's types, by attribute
    encoding: str = "binary_little_endian"  #: for writing a PLY or a .pcache
    up: Up | None = None  #: the up of splats, by their format's custom; only for pictures
    cameras: Mapping[Any, Camera] = field(default_factory=dict)  #: by frame; for writing USD


class Contents(Protocol):
    """An open file."""

    @property
    def frames(self) -> Sequence[float]:
        """The file's frames. Empty if the file has no time."""

    @property
    def paths(self) -> Sequence[Path]:
        """The file, and every other file that it draws on."""

    def info(self) -> StageInfo | None:
        """The file's rate, up axis and unit, if its format has them."""

    def at(self, frame: Any) -> tuple[Array, Header]: ...


class Playback(NamedTuple):
    """How a scene plays a mesh that moves."""

    fps: Fraction
    start_frame: Number
    carrier_path: str | None  #: the prim in the same file that is the effect's origin


class Creases(NamedTuple):
    """Where a subdivision surface is sharp. A sharpness is the number of levels that it lasts."""

    edges: Array  #: (n, 2) rows of the vertices
    edge_sharpness: Array
    vertex_sharpness: Array  #: for every vertex
    pins_corners: bool  #: a vertex that has only one face stays where it is


class Polygons(NamedTuple):
    vertices: Array  #: a table, or (n, 3); or with `times_us`, (samples, n, 3)
    sizes: Array  #: how many corners each face has
    corners: Array  #: rows of the vertices, counter-clockwise from outside
    paths: Sequence[Path]
    times_us: Sequence[int] | None = None
    holes: Sequence[int] = ()  #: faces that give the surface its shape, but are no part of it
    creases: Creases | None = None  #: None unless the faces are the cage of a smooth surface


class Format(NamedTuple):
    name: str
    extensions: tuple[str, ...]  #: or whole names of files
    open: Callable[[Path, str | None], Contents]  #: from the path and the prim
    write: Callable[[Path, FrameTables, Header], None] | None  #: None if it is only read
    keeps: Collection[Extra] = ()
    #: Reads a mesh's faces. The function takes the path and the prim, as `open` does.
    read_polygons: Callable[[Path, str | None, Playback], Polygons] | None = None


class _Still(NamedTuple):
    points: Array
    header: Header
    paths: Sequence[Path]
    frames: Sequence[float] = ()

    def info(self) -> None:
        return None

    def at(self, frame: Any) -> tuple[Array, Header]:
        return self.points, self.header


def read_only(
    name: str,
    extensions: tuple[str, ...],
    read: Callable[[Path], tuple[Array, Header, Sequence[Path]]],
) -> Format:
    """As `one_table`, for a format that is not written. `read` also gives the files it drew on."""

    def open_file(path: Path, prim: str | None) -> Contents:
        if prim is not None:
            raise ValueError("prim applies only to USD")
        records, header, paths = read(path)
        return _Still(standardized(records), header, paths)

    return Format(name, extensions, open_file, None)


def one_table(
    name: str,
    extensions: tuple[str, ...],
    read: Callable[[Path], tuple[Array, Header]],
    write: Callable[[Path, Columns, Header], None],
    keeps: Collection[Extra] = (),
) -> Format:
    """The record of a format that has no frames and no prims."""

    def write_only_frame(path: Path, frames: FrameTables, header: Header) -> None:
        (columns,) = frames.values()
        write(path, columns, header)

    readable = read_only(name, extensions, lambda path: (*read(path), [path]))
    return readable._replace(write=write_only_frame, keeps=keeps)
