"""A mesh from a file, for a scene's shapes."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..base import arrays
from ..base.table import positions
from ..emit.shapes import Mesh
from ._formats import format_of
from ._triangles import triangles_of
from .files import in_file


def read_mesh(path: Path, prim: str | None, carrier: str | None) -> tuple[Mesh, list[Path]]:
    """The mesh, and the files that it came from.

    `carrier` is the path of a prim in the same file that is the effect's origin.
    """
    form = format_of(path)
    with in_file(path):
        if not form.read_polygons:
            raise ValueError(f"{form.name} has no faces; a mesh comes from PLY or USD")
        table, sizes, corners, paths = form.read_polygons(path, prim, carrier)
        if (sizes < 0).any() or sizes.sum() != len(corners):
            raise ValueError(
                f"its faces have {sizes.sum():,} corners, but it lists {len(corners):,}"
            )
        vertices = positions(table).astype(np.float64)
        corners = arrays.checked_integers("the corners of faces", corners, 0, len(vertices) - 1)
        with np.errstate(all="ignore"):  # Mesh refuses vertices that are not finite
            triangles = triangles_of(vertices, sizes, corners.astype(np.int64))
        return Mesh(vertices, triangles), list(paths)
