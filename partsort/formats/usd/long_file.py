"""Reading many frames of one file in no more memory than a few."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...base.arrays import Array
from ..record import Header, StageInfo
from .reader import UsdPoints

_BYTES_BETWEEN_OPENINGS = 16 << 20
_MOST_TEXT_BYTES = 1 << 20  # text is parsed whole at each opening


def _versions(paths: Sequence[Path]) -> list[tuple[int, int, int]]:
    statuses = [path.stat() for path in paths if path.exists()]
    return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses]


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(5) == b"#usda"


class ReopenedPoints:
    """A file's points, opened again from time to time to free memory.

    USD maps a binary file into memory, and what has been read counts against the process until
    the file is closed.
    """

    def __init__(self, path: Path, prim: str | None) -> None:
        self._path, self._prim = path.absolute(), prim
        self._points = UsdPoints(path, prim)
        self._bytes_read = 0
        self._first_versions = _versions(self.paths)

    @property
    def frames(self) -> Sequence[float]:
        return self._points.frames

    @property
    def paths(self) -> Sequence[Path]:
        return self._points.paths

    def info(self) -> StageInfo:
        return self._points.info()

    def _reopen(self) -> None:
        """Reopens the file, unless it was replaced or removed, so no two versions are mixed."""
        with contextlib.suppress(OSError, ValueError):
            text_bytes = sum(path.stat().st_size for path in self.paths if _is_text(path))
            if text_bytes <= _MOST_TEXT_BYTES:
                reopened = UsdPoints(self._path, self._prim)
                if _versions(reopened.paths) == self._first_versions:
                    self._points = reopened

    def at(self, frame: Any) -> tuple[Array, Header]:
        if self._bytes_read > _BYTES_BETWEEN_OPENINGS:
            self._reopen()
            self._bytes_read = 0
        table, header = self._points.at(frame)
        self._bytes_read += table.nbytes
        return table, header
