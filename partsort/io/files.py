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


def listed(names: Iterable[object], most: int = 20) -> str:
    """For a message: the first few, and how many more."""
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


def _identity(path: Path) -> tuple[int, int] | None:
    # Resolved, since a write makes the missing folders in a path such as new/../in.ply.
    try:
        status = os.stat(os.path.realpath(path) if ".." in path.parts else path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


def protect_inputs(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuses an output that is an input, under any name or link.

    `inputs` is read only if some output exists, as listing them can mean opening files.
    """
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for identity in map(_identity, inputs) if existing else ():
        if identity and identity in existing:
            raise ValueError(
                f"{existing[identity]} is an input, and inputs are never overwritten; choose "
                "another output"
            )
