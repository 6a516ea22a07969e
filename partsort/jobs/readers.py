"""Each kind of thing that has frames, behind the one interface that `Source` stands on."""

from __future__ import annotations

import abc
import errno
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..base import schema
from ..base.table import TableLike, point_table
from ..formats import format_of
from ..formats.files import PathLike, in_file, log
from ..formats.points import open_file
from ..formats.record import Contents, Header, StageInfo, Up
from ..formats.sequence import Pattern, show_frames
from ..scene.scene import Scene, file_details, input_paths
from ..scene.toml.cache import CacheRecord
from .cache_record import RecordFile

#: A frame's number. It is None for a table or a file that belongs to no frame.
FrameNumber: TypeAlias = Any

#: The columns to ask for from a table that cannot list its own columns.
_LIKELY_COLUMNS = (*schema.IDENTITIES, "view_depth", "size", *schema.VELOCITY, *schema.RGBA)


class Reader(abc.ABC):
    #: The source's name, for messages and titles.
    name: str
    #: Whether every frame is the same table.
    is_still = False
    #: A cache's record, and the record's file.
    record: CacheRecord | None = None
    record_path: Path | None = None

    @abc.abstractmethod
    def own_frames(self) -> Sequence[FrameNumber]:
        """All the source's frames. Empty if the source can give any frame that is asked for."""

    @abc.abstractmethod
    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]: ...

    @abc.abstractmethod
    def ingredients(self) -> object:
        """All that decides the frames, for a stamp. None if that cannot be known."""

    def check_frames(self, frames: Sequence[int]) -> None:  # noqa: B027
        """Refuses frames that the source does not have."""

    def lost_frames(self) -> Sequence[FrameNumber]:
        """The frames that a record lists, and that have no file."""
        return ()

    def stage(self, frames: Sequence[FrameNumber]) -> StageInfo | None:
        """The rate, up axis and unit, if the source states them."""
        return None

    def up(self, frames: Sequence[FrameNumber]) -> Up | None:
        """For splats, the format's up direction. Only a source with no stage is asked."""
        return None

    def paths(self, frames: Sequence[FrameNumber]) -> Iterator[Path]:
        """The files that a job on these frames must not overwrite."""
        return iter(())

    def place(self, frame: FrameNumber) -> str:
        """The name of a frame, for messages."""
        return self.name if frame is None else f"{self.name}, frame {frame}"


class SceneReader(Reader):
    def __init__(self, scene: Scene, name: str = "the scene") -> None:
        paths = file_details(scene).paths
        self.scene, self.name = scene, paths[0].name if paths else name

    def own_frames(self) -> Sequence[FrameNumber]:
        return self.scene.frames

    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]:
        with in_file(self.place(frame)):
            return self.scene.at(frame), Header()

    def ingredients(self) -> object:
        return [self.scene.effects, self.scene.fps, self.scene.start_frame, self.scene.instances]

    def stage(self, frames: Sequence[FrameNumber]) -> StageInfo:
        return StageInfo(float(self.scene.fps), self.scene.up_axis, self.scene.meters_per_unit)

    def paths(self, frames: Sequence[FrameNumber]) -> Iterator[Path]:
        return iter(input_paths(self.scene))


class FileReader(Reader):
    """One file, which holds one table or, as USD can, many frames."""

    def __init__(self, path: PathLike, prim: str | None) -> None:
        self._path, self._prim, self.name = Path(path), prim, Path(path).name
        self._contents: Contents = open_file(self._path, prim)
        with in_file(self._path):
            self._frames = [int(f) if f.is_integer() else f for f in self._contents.frames]
        self.is_still = not self._frames
        self.record, self.record_path = RecordFile(Pattern(path)).find() or (None, None)

    def own_frames(self) -> Sequence[FrameNumber]:
        return self._frames or [None]

    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]:
        with in_file(self._path):
            return self._contents.at(frame)

    def ingredients(self) -> object:
        return [self._contents.paths, self._prim]

    def stage(self, frames: Sequence[FrameNumber]) -> StageInfo | None:
        return self._contents.info()

    def up(self, frames: Sequence[FrameNumber]) -> Up | None:
        return self.read(None)[1].up

    def paths(self, frames: Sequence[FrameNumber]) -> Iterator[Path]:
        return iter(self._contents.paths)

    def place(self, frame: FrameNumber) -> str:
        return f"{self._path}, frame {frame}" if len(self._frames) > 1 else str(self._path)


class SequenceReader(Reader):
    """Numbered files, with a frame in each."""

    def __init__(self, pattern: Pattern, prim: str | None) -> None:
        self._pattern, self._prim, self.name = pattern, prim, pattern.path.name
        self._has_stages = "stage" in format_of(pattern.path).keeps
        self.record, self.record_path = RecordFile(pattern).find() or (None, None)

    def _is_foreign(self, frame: FrameNumber) -> bool:
        """Whether a file under the name of a scene's cache is none of that scene's frames."""
        return bool(self.record and self.record.picture and frame not in self.record.cameras)

    def _foreign_frames(self, frames: Sequence[FrameNumber]) -> str:
        return (
            f"frames {show_frames(frames)} of {self.name} are left from another bake, and not the "
            f"scene's own that {self.record_path} lists"
        )

    def own_frames(self) -> Sequence[FrameNumber]:
        return self._own_frames

    @functools.cached_property
    def _own_frames(self) -> Sequence[FrameNumber]:
        on_disk = self._pattern.on_disk()
        frames = [frame for frame in on_disk if not self._is_foreign(frame)]
        if not frames:
            self.check_frames(on_disk)
        if foreign := list(filter(self._is_foreign, on_disk)):
            log.warning("%s, so they are left out", self._foreign_frames(foreign))
        if frames[-1] - frames[0] >= len(frames):
            log.info("the sequence has gaps: its frames are %s", show_frames(frames))
        return frames

    def check_frames(self, frames: Sequence[int]) -> None:
        for path in map(self._pattern.at, frames):
            if not path.exists():
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        if foreign := list(filter(self._is_foreign, frames)):
            raise ValueError(
                f"{self._foreign_frames(foreign)}; bake them again, or delete that record to open "
                "all the frames as plain points"
            )

    def lost_frames(self) -> Sequence[FrameNumber]:
        return sorted(set(self.record.cameras) - set(self._own_frames)) if self.record else ()

    def _open(self, frame: FrameNumber) -> Contents:
        return open_file(self._pattern.at(frame), self._prim)

    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]:
        contents = self._open(frame)
        with in_file(self.place(frame)):
            return contents.at(frame)

    def ingredients(self) -> object:
        frames = self._pattern.on_disk()
        return [frames, list(self.paths(frames)), self._prim]

    def stage(self, frames: Sequence[FrameNumber]) -> StageInfo | None:
        return self._open(frames[0]).info() if self._has_stages else None

    def up(self, frames: Sequence[FrameNumber]) -> Up | None:
        return self.read(frames[0])[1].up

    def paths(self, frames: Sequence[FrameNumber]) -> Iterator[Path]:
        """Every file of the sequence, chosen or not, and the files that chosen frames draw on."""
        yield from map(self._pattern.at, self._pattern.on_disk())
        if self._has_stages:
            for frame in frames:
                yield from self._open(frame).paths

    def place(self, frame: FrameNumber) -> str:
        return str(self._pattern.at(frame))


def _as_table(what: str, points: object) -> TableLike:
    """A structured array or a dict of columns, from any table or (n, 3) array. Copies nothing."""
    table = point_table(what, points, _LIKELY_COLUMNS)
    if isinstance(points, np.ndarray) and points.dtype.names:
        return table.records()
    if not table.names:
        return _as_table(what, np.empty((0, 3)))
    return {name: table.cargo(name) for name in table.names}


class TableReader(Reader):
    name, is_still = "the table", True

    def __init__(self, points: object) -> None:
        self._table = _as_table("the source", points)

    def own_frames(self) -> Sequence[FrameNumber]:
        return [None]

    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]:
        return self._table, Header()

    def ingredients(self) -> object:
        return [self._table]


class FunctionReader(Reader):
    name = "the function"

    def __init__(self, function: Callable[[Any], object]) -> None:
        self._function = function

    def own_frames(self) -> Sequence[FrameNumber]:
        return ()

    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]:
        points = self._function(frame)  # outside `in_file`, so that its errors keep their trace
        with in_file(self.place(frame)):
            return _as_table("its result", points), Header()

    def ingredients(self) -> object:
        return None


class ListReader(Reader):
    """A list of tables, or a (frames, n, 3) array. Its frames are numbered from 0."""

    name = "the list"

    def __init__(self, tables: Sequence[object]) -> None:
        self._tables = list(tables)

    def own_frames(self) -> Sequence[FrameNumber]:
        return range(len(self._tables))

    def check_frames(self, frames: Sequence[int]) -> None:
        if frames[0] < 0 or frames[-1] >= len(self._tables):
            raise ValueError(
                f"the frames of this list are 0 to {len(self._tables) - 1}, not "
                f"{frames[0]} to {frames[-1]}"
            )

    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]:
        with in_file(self.place(frame)):
            return _as_table("the frame", self._tables[frame]), Header()

    def ingredients(self) -> object:
        return [self.read(frame)[0] for frame in self.own_frames()]


def holds_frames(source: object) -> bool:
    """Whether the source is a list or an array of tables, and not one table or list of points."""
    if not isinstance(source, list | tuple):
        has_names = bool(getattr(getattr(source, "dtype", None), "names", None))
        return getattr(source, "ndim", 0) == (2 if has_names else 3)
    if not source:
        return False
    first = source[0]
    if not isinstance(first, list | tuple | np.ndarray) or len(first) != 3:
        return not np.isscalar(first)
    return not (np.ndim(first) == 1 and np.asarray(first).dtype.kind in "fiu")
