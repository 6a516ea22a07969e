"""Where a job's frames are written."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..base.arrays import Array
from ..base.atomic import errors_naming, partial_folder, remove_partials
from ..formats import format_to_write
from ..formats.columns import Columns
from ..formats.files import PathLike, in_file, protect_inputs
from ..formats.points import columns_to_write, write_columns, write_frames
from ..formats.record import Header
from ..formats.sequence import Pattern
from ..formats.spool import Spool, spool_in
from ..order.camera import Camera


class Target:
    """Where frames go: a file each, or all into one USD file.

    Write them inside a `with` block. Entering it removes what killed writers of these files left
    behind. Leaving it finishes the one file, or after an error leaves the old one as it was.
    """

    def __init__(self, path: PathLike, frames: list[Any], inputs: Iterable[Path]) -> None:
        pattern = Pattern(path)
        self.format = format_to_write(pattern.path)
        self.is_one_file = not pattern.is_sequence and len(frames) > 1
        if self.is_one_file and "frames" not in self.format.keeps:
            example = pattern.path.with_suffix(f".####{pattern.path.suffix}")
            raise ValueError(
                f"{path} can hold one frame, not {len(frames)}; write a sequence such as "
                f"{example}, or a .usd file"
            )
        self.paths = {frame: pattern.at(frame) for frame in frames}
        protect_inputs(inputs, set(self.paths.values()))
        self._path = pattern.path
        # The frames of one file wait on disk until all have come.
        self._spool: Spool[Columns] | None = None
        self._spool_files = contextlib.ExitStack()
        # The latest frame decides, in whatever order they come.
        self._last_header: tuple[float, Header] = (-math.inf, Header())
        self._cameras: dict[Any, Camera] = {}
        self._last_declared: dict[str, tuple[float, Any]] = {}

    def write(self, frame: Any, table: Array, header: Header) -> None:
        """Frames may come in any order."""
        if not self.is_one_file:
            write_frames(self.paths[frame], {frame: table}, header)
            return
        columns = columns_to_write(self._path, table)
        with in_file(self._path), errors_naming(self._path):
            if self._spool is None:
                folder = self._spool_files.enter_context(partial_folder(self._path))
                self._spool = self._spool_files.enter_context(spool_in(folder))
            self._spool[frame] = columns
        self._cameras |= header.cameras
        if frame >= self._last_header[0]:
            self._last_header = frame, header
        for name, declared in header.declared.items() if len(table) else ():
            if name not in self._last_declared or frame >= self._last_declared[name][0]:
                self._last_declared[name] = frame, declared

    def __enter__(self) -> Target:
        # Of finished frames too: a writer can be killed between its rename and its tidying up.
        remove_partials(self.paths.values())
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._spool_files:
            if self._spool is not None and error_type is None:
                declared = {name: latest for name, (_, latest) in self._last_declared.items()}
                header = dataclasses.replace(
                    self._last_header[1], declared=declared, cameras=self._cameras
                )
                write_columns(self._path, self._spool, header)
