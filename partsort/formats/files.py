"""What the jobs and the formats share: paths in errors, and notes to the user."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from ..base.arguments import naming

PathLike: TypeAlias = "str | os.PathLike[str]"

log = logging.getLogger("partsort")


@contextlib.contextmanager
def noting_once() -> Iterator[None]:
    """Drops repeated notes, which a job would otherwise give for every frame."""
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        count = len(seen)
        seen.add(record.getMessage())
        return len(seen) > count

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def listed(names: Iterable[object], most: int = 20) -> str:
    """The first few names, and how many more there are, for a message."""
    words = list(map(str, names))
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


@contextlib.contextmanager
def in_file(place: object) -> Iterator[None]:
    """Names a file, or a place in it, in errors. A wrong type in a file is a ValueError too."""
    with naming(place):
        try:
            yield
        except UnicodeDecodeError as error:
            raise not_utf8(error.object.count(b"\n", 0, error.start) + 1) from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        except TypeError as error:
            raise ValueError(error) from None


def not_utf8(line: int) -> ValueError:
    return ValueError(f"line {line} is not UTF-8 text; save the file as UTF-8")


def _device_and_inode(path: Path) -> tuple[int, int] | None:
    """What a file has in common with its other names, or None if there is no file."""
    # Resolved, since a write makes the missing folders in a path such as new/../in.ply.
    try:
        status = os.stat(os.path.realpath(path) if ".." in path.parts else path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


def protect_inputs(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuses an output that is an input, under any name or link.

    `inputs` is read only if some output exists, as listing the inputs can mean opening files.
    """
    existing = {}
    for path in outputs:
        if output_file := _device_and_inode(path):
            existing[output_file] = path
    if not existing:
        return
    for path in inputs:
        input_file = _device_and_inode(path)
        if input_file and input_file in existing:
            raise ValueError(
                f"{existing[input_file]} is an input, and inputs are never overwritten; choose "
                "another output"
            )
