"""Writing a file whole or not at all.

A writer works in a hidden partial folder beside its output, and holds a lock on a file in it. The
system releases that lock when the writer dies, which tells an abandoned folder from one in use.
"""

from __future__ import annotations

import contextlib
import contextvars
import hashlib
import os
import random
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

_PARTIAL = ".partial"
_LOCK = "lock"
_ABANDONED_AFTER_SECONDS = 3600  # only where the file system has no locks
_LONGEST_PAUSE_SECONDS = 0.2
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


def replace(partial: Path, target: Path) -> None:
    # Windows cannot replace a file that is open, and its scanners open each new one for a moment.
    for pause in (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            return os.replace(partial, target)
        time.sleep(pause)
    try:
        os.replace(partial, target)
    except PermissionError as error:
        raise OSError(error.errno, f"{error.strerror}; is it read-only, or open?") from None


#: Puts a finished file in its place. A command's worker leaves that step to the command.
replacer = contextvars.ContextVar[Callable[[Path, Path], None]]("replacer", default=replace)


def _remove_folder(folder: Path) -> None:
    """Removes a folder. Ctrl-C does not cut the removal short, and is raised afterwards."""
    try:
        shutil.rmtree(folder, ignore_errors=True)
    except (KeyboardInterrupt, OSError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        # An interrupted rmtree may close a descriptor twice, and raise that error instead.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise


def _take_lock(file: BinaryIO) -> None:
    """Raises BlockingIOError if the lock is held, and another OSError if there are no locks.

    Windows needs no lock, since it removes no file that is open.
    """
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _claim(folder: Path, while_in_use: contextlib.ExitStack) -> bool:
    """Locks a new folder. False if another process has just taken the folder as abandoned."""
    try:
        lock = while_in_use.enter_context((folder / _LOCK).open("xb"))
    except FileNotFoundError:
        return False
    try:
        _take_lock(lock)
    except BlockingIOError:
        return False
    except OSError:
        return True  # a file system without locks can still be written to
    return (folder / _LOCK).exists()


@contextlib.contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """The system's errors name the output, and not a partial file that the user never saw."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextlib.contextmanager
def partial_folder(path: Path) -> Iterator[Path]:
    """A folder for the unfinished files of the output `path`. The folder is removed afterwards."""
    target = _followed(path)
    replaces_a_file = _mode_to_keep(path) is not None
    while True:
        # Not tempfile's folder, which on Windows gives its files an access list for the owner
        # alone, and they take that with them.
        folder = target.with_name(f".{_label(target)}.{uuid.uuid4().hex[:8]}{_PARTIAL}")
        try:
            with contextlib.ExitStack() as while_in_use:
                folder.mkdir(parents=True)
                if _claim(folder, while_in_use):
                    if replaces_a_file and sys.platform != "win32":
                        folder.chmod(folder.stat().st_mode & ~0o077)  # the file may be private
                    yield folder
                    return
        finally:
            _remove_folder(folder)


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A path for a file that takes the place of `path` when the block ends with no error."""
    with contextlib.ExitStack() as tidying:
        with errors_naming(path):
            # A folder, so that it also catches a library's own temporary files.
            folder = tidying.enter_context(partial_folder(path))
            target, mode = _followed(path), _mode_to_keep(path)
        partial = folder / f"file{path.suffix.lower()}"
        yield partial
        with errors_naming(path):
            if mode is not None and sys.platform != "win32":
                partial.chmod(mode)
            replacer.get()(partial, target)


@contextlib.contextmanager
def atomic(path: Path, together: contextlib.ExitStack | None = None) -> Iterator[Path]:
    """A path to write to. The file takes the place of `path` only once it is whole and on disk.

    A link is followed, and a file that is replaced passes on its mode. Errors name `path`.
    Files that share a stack `together` wait until the stack ends, so an error in one changes none.
    """
    with contextlib.ExitStack() as alone:
        partial = (together or alone).enter_context(_replacing(path))
        with errors_naming(path):
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file.fileno())


def _remove_if_abandoned(folder: Path) -> None:
    """Removes a partial folder. Raises OSError, or does nothing, if a writer is using it."""
    files = list(folder.iterdir())
    if not files:
        folder.rmdir()  # a writer that has only just made the folder will make another
        return
    lock_path = folder / _LOCK
    if lock_path in files and sys.platform == "win32":
        lock_path.unlink()
    elif lock_path in files:
        with lock_path.open("r+b") as lock:
            try:
                _take_lock(lock)
            except BlockingIOError:
                return
            except OSError:
                last_written = max(file.stat().st_mtime for file in files)
                if time.time() - last_written < _ABANDONED_AFTER_SECONDS:
                    return
            lock_path.unlink()  # while locked, so that the next writer to lock the file can tell
    _remove_folder(folder)


@contextlib.contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """Only one process or thread at a time is inside this block for `path`.

    Each makes a partial folder and then looks for another's, so of any two, one steps back.
    """
    turn = path.with_name(f"{path.name}.turn")
    while True:
        with contextlib.ExitStack() as waiting:
            with errors_naming(path):
                own = waiting.enter_context(partial_folder(turn))
            remove_partials([turn])
            label = own.name.rsplit(".", 2)[0]
            folders = own.parent.glob(f".*{_PARTIAL}")
            if all(folder == own or folder.name.rsplit(".", 2)[0] != label for folder in folders):
                yield
                return
        time.sleep(random.SystemRandom().uniform(0, _LONGEST_PAUSE_SECONDS))


def remove_partials(paths: Iterable[Path]) -> None:
    """Removes what killed writers of `paths` left behind, and nothing of a live writer's."""
    targets = (_followed(path) if path.is_symlink() else path for path in set(paths))
    labels = {(target.parent, _label(target)) for target in targets}
    for folder in {parent for parent, _ in labels}:
        for partial in folder.glob(f".*{_PARTIAL}"):
            if (folder, partial.name[1:].rsplit(".", 2)[0]) in labels and not partial.is_symlink():
                with contextlib.suppress(OSError):
                    _remove_if_abandoned(partial)
