"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

_PARTIAL = ".partial"
_LONGEST_LABEL = 64  # bytes; the partial's name must fit where the output's only just does


def _label(target: Path) -> str:
    name = os.fsencode(target.name)
    return target.name if len(name) <= _LONGEST_LABEL else hashlib.sha256(name).hexdigest()[:16]


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _mode_to_keep(path: Path) -> int | None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise ValueError("it is not a regular file, so it cannot be replaced")
    return stat.S_IMODE(mode)


def _replace(partial: Path, target: Path) -> None:
    # Windows cannot replace a file that is open, and its scanners open each new one for a moment.
    for pause in (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            return os.replace(partial, target)
        time.sleep(pause)
    try:
        os.replace(partial, target)
    except PermissionError as error:
        raise OSError(error.errno, f"{error.strerror}; is it read-only, or open?") from None


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of `path` only once it is whole and on disk.

    A link is followed, and a file that is replaced passes on its mode. Errors name `path`.
    """
    target = _followed(path)
    # A folder, so that it also catches a library's own temporary files. Not tempfile's, which on
    # Windows gives its files an access list for the owner alone, and they take that with them.
    folder = target.with_name(f".{_label(target)}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
    try:
        mode = _mode_to_keep(path)
        folder.mkdir(parents=True)
        partial = folder / f"file{path.suffix.lower()}"
        if mode is not None and sys.platform != "win32":
            folder.chmod(folder.stat().st_mode & ~0o077)  # the old file may have been private
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if mode is not None and sys.platform != "win32":
            partial.chmod(mode)
        _replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_partials(paths: Iterable[Path]) -> None:
    """Removes what killed writers of `paths` left behind."""
    targets = (_followed(path) if path.is_symlink() else path for path in set(paths))
    labels = {(target.parent, _label(target)) for target in targets}
    for folder in {parent for parent, _ in labels}:
        for partial in folder.glob(f".*{_PARTIAL}"):
            if (folder, partial.name[1:].rsplit(".", 2)[0]) in labels:
                shutil.rmtree(partial, ignore_errors=True)
