"""A cache of frames on disk: one file, a numbered sequence, or a time-sampled USD file."""

from __future__ import annotations

import errno
import os
from pathlib import Path
from typing import Any

from .._arrays import Array
from ..camera import Camera
from ._files import PathLike, log, protect_inputs
from ._formats.usd.points import UsdPoints
from ._points import format_of, is_usd, read_points, write_frames
from ._sequence import Frames, Pattern, frame_list, show_frames
from ._usd import StageInfo, UsdCamera


class Source:
    """The frames to read. A file that has no frame number has the one frame None."""

    def __init__(self, path: PathLike, frames: Frames | None, prim: str | None) -> None:
        self._pattern, self._prim = Pattern(path), prim
        usd = is_usd(self._pattern.path)
        self._stage = UsdPoints(path, prim) if usd and not self._pattern.is_sequence else None
        self.frames: list[Any] = self._own_frames() if frames is None else frame_list(frames)
        self.paths = list(dict.fromkeys(map(self._pattern.at, self.frames)))
        for file in self.paths:
            if not file.exists():
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(file))
        self.info = (self._stage or UsdPoints(self.paths[0], prim)).info() if usd else StageInfo()
        self._still: Array | None = None

    def _own_frames(self) -> list[Any]:
        if self._pattern.is_sequence:
            frames = self._pattern.on_disk()
            if frames[-1] - frames[0] >= len(frames):
                log.info("the sequence has gaps: its frames are %s", show_frames(frames))
            return frames
        codes = self._stage.codes if self._stage else []
        return [int(code) if code.is_integer() else code for code in codes] or [None]

    def all_paths(self) -> list[Path]:
        """With the files of the sequence that are outside the chosen frames."""
        return (
            [self._pattern.at(f) for f in self._pattern.on_disk()]
            if self._pattern.is_sequence
            else self.paths
        )

    def name(self, frame: Any) -> str:
        """A frame, for messages."""
        numbered = self._pattern.is_sequence or len(self.frames) == 1
        return f"{self._pattern.at(frame)}" + ("" if numbered else f", frame {frame}")

    def read(self, frame: Any) -> Array:
        if self._stage:
            return self._stage.at(frame)
        if self._pattern.is_sequence:
            return read_points(self._pattern.at(frame), frame=frame, prim=self._prim)
        if self._still is None:
            self._still = read_points(self._pattern.path, prim=self._prim)
        return self._still


class Target:
    """Where frames go: a file each, or all into one USD file when `finish` is called."""

    def __init__(
        self, path: PathLike, frames: list[Any], info: StageInfo, inputs: list[Path]
    ) -> None:
        pattern = Pattern(path)
        format_of(pattern.path)
        self.info = info
        self.is_one_file = not pattern.is_sequence and len(frames) > 1
        if self.is_one_file and not is_usd(pattern.path):
            example = pattern.path.with_suffix(f".####{pattern.path.suffix}")
            raise ValueError(
                f"{path} can hold one frame, not {len(frames)}; write a sequence such as "
                f"{example}, or a .usd file"
            )
        self.paths = {frame: pattern.at(frame) for frame in frames}
        protect_inputs(inputs, set(self.paths.values()))
        self._held: dict[Any, Array] = {}

    def write(self, frame: Any, table: Array) -> None:
        if self.is_one_file:
            self._held[frame] = table
        else:
            write_frames(self.paths[frame], {frame: table}, self.info)

    def finish(self) -> None:
        if self._held:
            write_frames(
                next(iter(self.paths.values())), dict(sorted(self._held.items())), self.info
            )


class View:
    """The camera of each frame: none, a fixed one, or one from a USD file."""

    def __init__(self, camera: Camera | PathLike | None, prim: str | None) -> None:
        fixed = camera is None or isinstance(camera, Camera)
        if fixed and prim is not None:
            raise ValueError("camera_prim needs a USD file as the camera")
        self._camera = (
            camera if camera is None or isinstance(camera, Camera) else UsdCamera(camera, prim)
        )
        self.paths = [self._camera.path] if isinstance(self._camera, UsdCamera) else []

    def at(self, frame: Any) -> Camera | None:
        return self._camera.at(frame) if isinstance(self._camera, UsdCamera) else self._camera
