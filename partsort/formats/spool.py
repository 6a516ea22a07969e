"""Frames that wait on disk, so that a long shot needs no more memory than a short one."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Iterator, Mapping
from os import SEEK_END
from pathlib import Path
from typing import IO, Any, TypeVar

Value = TypeVar("Value")


class Spool(Mapping[float, Value]):
    """Values by frame, in the order of their frames. Each look-up reads one from `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: dict[float, int] = {}

    def __setitem__(self, frame: float, value: Value) -> None:
        self._offsets[frame] = self._file.seek(0, SEEK_END)
        pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
        self._file.flush()

    def __getitem__(self, frame: float) -> Value:
        self._file.seek(self._offsets[frame])
        value: Value = pickle.load(self._file)
        return value

    def __contains__(self, frame: object) -> bool:
        return frame in self._offsets

    def __iter__(self) -> Iterator[float]:
        return iter(sorted(self._offsets))

    def __len__(self) -> int:
        return len(self._offsets)


@contextlib.contextmanager
def spool_in(folder: Path) -> Iterator[Spool[Any]]:
    """An empty spool in a partial folder, whose removal also removes its file."""
    file = (folder / "spool").open("x+b")
    try:
        yield Spool(file)
    finally:
        # On a full disk, closing repeats the error that a write has already raised.
        with contextlib.suppress(OSError):
            file.close()
