"""A cache of frames on disk: one file, a numbered sequence, or a time-sampled USD file."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..base import arguments
from ..base.arrays import Array
from ..base.frames import exact_fps
from ..order.camera import Camera
from ._formats import format_of
from ._formats.record import Header, StageInfo
from ._points import open_file
from ._usd import UsdCamera
from .files import PathLike, in_file, log
from .sequence import Frames, Pattern, frame_list, show_frames


class Source:
    """The frames to read. A file that has no frame number has the one frame None."""

    def __init__(self, path: PathLike, frames: Frames | None, prim: str | None) -> None:
        self._pattern, self._prim = Pattern(path), prim
        self.format = format_of(self._pattern.path)
        chosen = None if frames is None else frame_list(frames)
        self._file = None if self._pattern.is_sequence else open_file(self._pattern.path, prim)
        self.frames: list[Any] = chosen or self._own_frames()
        for file in [] if self._file else map(self._pattern.at, self.frames):
            if not file.exists():
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(file))

    @property
    def is_still(self) -> bool:
        return self._file is not None and not self._file.frames

    def _own_frames(self) -> list[Any]:
        if self._file:
            with in_file(self._pattern.path):
                return [int(f) if f.is_integer() else f for f in self._file.frames] or [None]
        frames = self._pattern.on_disk()
        if frames[-1] - frames[0] >= len(frames):
            log.info("the sequence has gaps: its frames are %s", show_frames(frames))
        return frames

    def paths(self) -> Iterator[Path]:
        """Every file of the cache, chosen or not, and those that the chosen ones draw on."""
        if self._file:
            yield from self._file.paths
            return
        yield from map(self._pattern.at, self._pattern.on_disk())
        for frame in self.frames if "stage" in self.format.keeps else ():
            yield from open_file(self._pattern.at(frame), self._prim).paths

    def name(self, frame: Any) -> str:
        """A frame, for messages."""
        numbered = self._pattern.is_sequence or len(self.frames) == 1
        return f"{self._pattern.at(frame)}" + ("" if numbered else f", frame {frame}")

    def read(self, frame: Any) -> tuple[Array, Header]:
        path = self._pattern.at(frame)
        contents = self._file or open_file(path, self._prim)
        with in_file(path):
            return contents.at(frame)


class View:
    """The camera of each frame: none, a fixed one, or one from a USD file."""

    def __init__(self, camera: Camera | PathLike | None, prim: str | None) -> None:
        self._fixed, self._usd = None, None
        if camera is not None and not isinstance(camera, Camera):
            self._usd = UsdCamera(camera, prim)
        elif prim is not None:
            raise ValueError("camera_prim needs a USD file as the camera")
        else:
            self._fixed = camera
        self.paths = self._usd.paths if self._usd else []

    def stated_stage(self) -> dict[str, Any]:
        return self._usd.stated() if self._usd else {}

    def at(self, frame: Any, cache: StageInfo | None) -> Camera | None:
        """At the same time in seconds as `frame`, where the cache has a rate."""
        if not self._usd:
            return self._fixed
        if cache and frame is not None:
            frame = arguments.exact("frame", frame) * self._usd.codes_per_frame(
                exact_fps(cache.fps)
            )
        return self._usd.at(frame)
