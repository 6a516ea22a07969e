"""USD: `stage` opens a file and finds a prim, and `reader` and `writer` deal in its points."""

import contextlib
from pathlib import Path

from ..record import Contents, Format
from .copies import UsdCopies
from .long_file import ReopenedPoints
from .mesh import read_polygons
from .stage import EXTENSIONS
from .writer import write


def _open(path: Path, prim: str | None) -> Contents:
    try:
        return ReopenedPoints(path, prim)
    except ValueError:
        with contextlib.suppress(ValueError):
            return UsdCopies(path, prim)
        raise


FORMAT = Format(
    "USD",
    EXTENSIONS,
    _open,
    write,
    keeps=["any column", "frames", "stage"],
    read_polygons=read_polygons,
)
