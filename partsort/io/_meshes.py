"""A mesh from a file, for a scene's shapes."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .._table import positions
from ..shapes import Mesh
from ._files import in_file
from ._formats import format_of


def read_mesh(path: Path, prim: str | None) -> tuple[Mesh, list[Path]]:
    """The mesh, with each polygon as a fan of triangles; and the files that it came from."""
    form = format_of(path)
    with in_file(path):
        if not form.read_polygons:
            raise ValueError(f"{form.name} has no faces; a mesh comes from PLY or USD")
        vertices, sizes, corners, paths = form.read_polygons(path, prim)
        if (sizes < 0).any() or sizes.sum() != len(corners):
            raise ValueError(
                f"its faces have {sizes.sum():,} corners, but it lists {len(corners):,}"
            )
        fans = np.maximum(sizes - 2, 0)
        first = np.repeat(np.cumsum(sizes) - sizes, fans)
        second = first + 1 + np.arange(fans.sum()) - np.repeat(np.cumsum(fans) - fans, fans)
        return Mesh(positions(vertices), corners[np.c_[first, second, second + 1]]), list(paths)
