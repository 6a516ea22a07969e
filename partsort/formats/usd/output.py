"""The stage that is being written, and its way to disk."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..record import StageInfo
from .stage import pxr, usd_errors

# Each save also writes the list of all samples again, so saving more often wastes space.
_MOST_UNSAVED_BYTES = 16 << 20
_UNWRITTEN = "USD could not write it"


class OutputStage:
    """A stage that is being written.

    A large binary file is saved as it grows, since USD then lets go of the saved values.

    Text has no such form, so it is built in memory and exported, as a small file is.
    """

    def __init__(self, path: Path, expected_bytes: int) -> None:
        self._path = path
        self._saves_as_it_grows = path.suffix != ".usda" and expected_bytes > _MOST_UNSAVED_BYTES
        self._unsaved_bytes = 0
        stages = pxr("Usd").Stage
        with self._write_errors():
            self.stage = (
                stages.CreateNew(str(path)) if self._saves_as_it_grows else stages.CreateInMemory()
            )

    @contextlib.contextmanager
    def _write_errors(self) -> Iterator[None]:
        try:
            with usd_errors(_UNWRITTEN):
                yield
        except ValueError as error:
            raise OSError(errno.EIO, str(error).replace(str(self._path), self._path.name)) from None

    def describe(self, info: StageInfo, frames: Collection[Any]) -> None:
        geom = pxr("UsdGeom")
        geom.SetStageUpAxis(self.stage, info.up_axis)
        geom.SetStageMetersPerUnit(self.stage, info.meters_per_unit)
        self.stage.SetTimeCodesPerSecond(info.fps)
        self.stage.SetFramesPerSecond(info.playback_fps or info.fps)
        if None not in frames:
            self.stage.SetStartTimeCode(min(frames))
            self.stage.SetEndTimeCode(max(frames))

    def has_grown(self, by_bytes: int) -> None:
        self._unsaved_bytes += by_bytes
        if self._saves_as_it_grows and self._unsaved_bytes > _MOST_UNSAVED_BYTES:
            self.save()

    def save(self) -> None:
        layer = self.stage.GetRootLayer()
        with self._write_errors():
            is_saved = layer.Save() if self._saves_as_it_grows else layer.Export(str(self._path))
            if not is_saved:
                raise ValueError(_UNWRITTEN)
        self._unsaved_bytes = 0

    def close(self) -> None:
        """Lets go of the file, which Windows could not otherwise move or remove."""
        del self.stage
