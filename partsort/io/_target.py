"""Where a job's frames are written."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..base.arrays import Array
from ..base.atomic import remove_partials
from ._formats import format_of
from ._formats.record import Header
from ._points import write_frames
from .files import PathLike, protect_inputs
from .sequence import Pattern


class Target:
    """Where frames go: a file each, or all into one USD file.

    Write them inside a `with` block. Entering it removes what killed writers of these files left
    behind. Leaving it finishes the one file, or after an error leaves the old one as it was.
    """

    def __init__(self, path: PathLike, frames: list[Any], inputs: Iterable[Path]) -> None:
        pattern = Pattern(path)
        self.format = format_of(pattern.path)
        self.is_one_file = not pattern.is_sequence and len(frames) > 1
        if self.is_one_file and "frames" not in self.format.keeps:
            example = pattern.path.with_suffix(f".####{pattern.path.suffix}")
            raise ValueError(
                f"{path} can hold one frame, not {len(frames)}; write a sequence such as "
                f"{example}, or a .usd file"
            )
        self.paths = {frame: pattern.at(frame) for frame in frames}
        protect_inputs(inputs, set(self.paths.values()))
        self._held: dict[Any, Array] = {}
        self._header = Header()

    def write(self, frame: Any, table: Array, header: Header) -> None:
        if not self.is_one_file:
            write_frames(self.paths[frame], {frame: table}, header)
            return
        self._held[frame] = table
        declared = {**self._header.declared, **(header.declared if len(table) else {})}
        self._header = dataclasses.replace(header, declared=declared)

    def __enter__(self) -> Target:
        # Of finished frames too: a writer can be killed between its rename and its tidying up.
        remove_partials(self.paths.values())
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._held and error_type is None:
            path = next(iter(self.paths.values()))
            write_frames(path, dict(sorted(self._held.items())), self._header)
