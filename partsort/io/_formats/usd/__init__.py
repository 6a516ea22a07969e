"""USD: `stage` opens a file and finds a prim, and `reader` and `writer` deal in its points."""

from ..record import Format
from .mesh import read_polygons
from .reader import UsdPoints
from .stage import EXTENSIONS
from .writer import write

FORMAT = Format(
    "USD",
    EXTENSIONS,
    UsdPoints,
    write,
    keeps=["any column", "frames", "stage"],
    read_polygons=read_polygons,
)
