"""A .pscene as a source of pictures."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from .. import _core
from ..base.frames import frame_time_us
from ..base.table import TableLike
from ..draw.style import Display
from ..formats.files import in_file
from ..formats.record import Header
from ..formats.sequence import MAX_FRAMES
from ..scene.player import Player, table_of
from ..scene.pscene import order_of
from .readers import FrameNumber, Reader


class PackedReader(Reader):
    """The file has no camera, rate or frames. Its looks stay within the core's player."""

    def __init__(self, path: Path, fps: Fraction) -> None:
        self._path, self.name, self._fps = path, path.name, fps
        self.packed = path.read_bytes()
        with in_file(path):
            loaded = _core.load_scene(self.packed)
            self.order, self._player = order_of(loaded), Player(self.packed, "rows")
        is_srgb, self._shown_us = _core.preview_of_scene(loaded)
        self.display: Display = "srgb" if is_srgb else "raw"

    def time_us(self, frame: FrameNumber) -> int:
        return frame_time_us(frame, self._fps)

    def own_frames(self) -> Sequence[FrameNumber]:
        """Empty if the scene is too long to show whole."""
        count = max(math.ceil(self._shown_us * self._fps / 10**6), 1)
        return range(1, count + 1) if count <= MAX_FRAMES else ()

    def read(self, frame: FrameNumber) -> tuple[TableLike, Header]:
        with in_file(self.place(frame)):
            return table_of(self._player, self.time_us(frame)), Header()

    def ingredients(self) -> object:
        return [self._path, self._fps]

    def paths(self, frames: Sequence[FrameNumber]) -> Iterator[Path]:
        return iter([self._path])
