"""A mesh from a file, for a scene's shapes."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..base import arrays
from ..base.table import positions
from ..emit.shapes import Mesh
from . import format_of
from .files import in_file
from .record import Playback
from .subdivision import Faces, subdivided
from .triangles import triangles_of


def read_mesh(path: Path, prim: str | None, playback: Playback) -> tuple[Mesh, list[Path]]:
    """The mesh, and the files that it came from."""
    form = format_of(path)
    with in_file(path):
        if not form.read_polygons:
            raise ValueError(f"{form.name} has no faces; a mesh comes from PLY or USD")
        polygons = form.read_polygons(path, prim, playback)
        points, sizes, corners, paths, times_us, holes, creases = polygons
        if (sizes < 0).any() or sizes.sum() != len(corners):
            raise ValueError(
                f"its faces have {sizes.sum():,} corners, but it lists {len(corners):,}"
            )
        vertices = positions(points).astype(np.float64) if times_us is None else points
        first = vertices if times_us is None else vertices[0]
        corners = arrays.checked_integers("the corners of faces", corners, 0, len(first) - 1)
        faces = Faces(sizes, corners.astype(np.int64), ~np.isin(np.arange(len(sizes)), holes))
        with np.errstate(all="ignore"):  # Mesh refuses vertices that are not finite
            if creases:
                vertices, faces = subdivided(vertices, faces, creases)
                first = vertices if times_us is None else vertices[0]
            solid = faces.only(faces.is_solid)
            triangles = triangles_of(first, solid.sizes, solid.corners)
        return Mesh(vertices, triangles, times_us=times_us), list(paths)
