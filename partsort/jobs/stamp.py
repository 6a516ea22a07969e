"""What a cache was baked from, as a hash in a hidden file beside it, so that `resume` can tell.

The file is JSON. `stamp` is the hash, and `stale` lists any frames that are left from a bake with
another, or with none. The hash is of values, so that it is the same on every machine. `results`
tells which corrections the frames have had.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..base.atomic import atomic
from ..base.value import Value, fields_that_count
from ..formats.files import PathLike
from ..formats.sequence import Pattern

#: It rises whenever a release changes what a bake gives, so that older frames are baked again.
_RESULTS = 2
_DECIDE_NO_FRAME = ("max_particles", "name")
_LONGEST_NAME = 200  # bytes; most file systems allow 255
_CHUNK = 1 << 20


def _pieces(value: object) -> Iterator[bytes]:
    """Bytes that differ for values that differ. A path stands for its file's contents."""
    if isinstance(value, Value):
        fields = fields_that_count(value)
        yield from _pieces({name: fields[name] for name in fields if name not in _DECIDE_NO_FRAME})
    elif isinstance(value, np.ndarray) and value.dtype.names:
        yield from _pieces({name: value[name] for name in value.dtype.names})
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}".encode()
        yield repr(value.tolist()).encode() if value.dtype.hasobject else value.tobytes()
    elif isinstance(value, Path):
        with value.open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")
    elif isinstance(value, Mapping):
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        yield b"["
        for item in value:
            yield from _pieces(item)
            yield b","
        yield b"]"
    elif isinstance(value, int | float | Fraction | np.number):  # so that 1 and 1.0 are alike
        yield str(Fraction(value.item() if isinstance(value, np.number) else value)).encode()
    else:
        yield repr(value).encode()


def stamp_of(ingredients: object) -> str:
    hashed = hashlib.sha256()
    for piece in _pieces(ingredients):
        hashed.update(piece)
    return hashed.hexdigest()


def _version_of(path: Path) -> tuple[int, int] | None:
    """Something that changes when the file is replaced."""
    status = path.stat() if path.is_file() else None
    return status and (status.st_ino, status.st_mtime_ns)


class StampFile:
    """The stamp of one output, which several bakes may share."""

    def __init__(self, output: PathLike) -> None:
        self._pattern = Pattern(output)
        # Frame 0's name, so that ####, %04d and $F4 all find the same file.
        name = self._pattern.at(0).name
        if len(name.encode(errors="replace")) > _LONGEST_NAME:
            name = stamp_of(name)[:16]
        self._path = self._pattern.path.with_name(f".{name}.stamp")

    def _read(self) -> tuple[str | None, set[int | None]]:
        """The stamp, or None if there is none that still holds, and the frames listed as stale."""
        try:
            stored = json.loads(self._path.read_bytes())
            stamp, stale = str(stored["stamp"]), set(stored["stale"])
            return (stamp, stale) if stored.get("results") == _RESULTS else (None, set())
        except (FileNotFoundError, NotADirectoryError):
            return None, set()
        except (ValueError, LookupError, TypeError):
            return "damaged", set()

    def _write(self, stamp: str | None, stale: Iterable[int | None]) -> None:
        if stamp is None:
            self._path.unlink(missing_ok=True)
            return
        listed = sorted(stale, key=lambda frame: frame or 0)
        with atomic(self._path) as partial:
            record = {"stamp": stamp, "stale": listed, "results": _RESULTS}
            partial.write_bytes(json.dumps(record).encode())

    def _on_disk(self) -> list[int | None]:
        """The frames that have files. None stands for one file that is the whole output."""
        if not self._pattern.is_sequence:
            return [None] if self._pattern.path.exists() else []
        try:
            return list(self._pattern.on_disk())
        except (ValueError, FileNotFoundError, NotADirectoryError):
            return []

    def check_resume(self, stamp: str | None) -> None:
        if self._read()[0] not in (None, stamp) and self._on_disk():
            raise ValueError(
                f"{self._pattern.path} was baked from another scene, order or input, so resuming "
                "would mix two versions; bake without --resume, or to another name"
            )

    def stale_paths(self) -> set[Path]:
        """The files that no stamp vouches for."""
        stamp, stale = self._read()
        return set(map(self._pattern.at, self._on_disk() if stamp is None else stale))

    @contextlib.contextmanager
    def writing(self, stamp: str | None, paths: Sequence[Path]) -> Iterator[None]:
        """Around a bake of these files. The stamp comes first, so that a killed bake resumes."""
        stored, stale = self._read()
        files_before = list(map(_version_of, paths))
        if stored != stamp:
            self._write(stamp, self._on_disk())
        try:
            yield
        except Exception:
            if stored != stamp and list(map(_version_of, paths)) == files_before:
                self._write(stored, stale)  # a call that fails changes nothing
            raise
        # If two bakes end at once, a frame may stay listed. It is then only baked again.
        stored, stale = self._read()
        if stored is not None and stale:
            fresh = set(paths)
            self._write(stored, [frame for frame in stale if self._pattern.at(frame) not in fresh])
