"""A UsdGeom.Mesh's polygons in world space, as its first frame has them."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ...._matrices import to_world
from ..record import Polygons
from .stage import DAMAGED, UsdPrim, pxr, usd_errors


def read_polygons(path: Path, prim: str | None) -> Polygons:
    source = UsdPrim(path, prim, ("Mesh",))
    with usd_errors(DAMAGED):
        mesh, first = pxr("UsdGeom").Mesh(source.prim), pxr("Usd").TimeCode.EarliestTime()
        sizes, corners, holes = (
            np.array(attribute.Get(first) or (), np.int64)
            for attribute in (
                mesh.GetFaceVertexCountsAttr(),
                mesh.GetFaceVertexIndicesAttr(),
                mesh.GetHoleIndicesAttr(),
            )
        )
        points = np.array(mesh.GetPointsAttr().Get(first) or (), np.float64).reshape(-1, 3)
        matrix, is_left_handed = (
            source.world_matrix(first),
            mesh.GetOrientationAttr().Get() == "leftHanded",
        )
    if len(holes) and sizes.sum() == len(corners):
        solid = ~np.isin(np.arange(len(sizes)), holes)
        sizes, corners = sizes[solid], corners[np.repeat(solid, sizes)]
    if is_left_handed != (np.linalg.det(matrix[:3, :3]) < 0):
        sizes, corners = sizes[::-1], corners[::-1]
    return Polygons(to_world("points", points, matrix), sizes, corners, source.paths)
