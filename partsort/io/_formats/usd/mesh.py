"""A UsdGeom.Mesh's polygons, as its first frame has them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ....base.arrays import Array
from ....base.matrices import rotated_axes, to_world
from ...files import log
from ..record import Polygons
from .stage import DAMAGED, UsdPrim, lineage, pxr, usd_errors


def _placement(source: UsdPrim, carrier: Any, code: Any) -> Array:
    """The mesh's matrix, for row vectors.

    The `carrier` prim, if there is one, is the effect's origin. That applies its translation and
    rotation at each birth, so they are left out here. Its scale is kept.
    """
    world = source.world_matrix(code)
    if carrier is None:
        return world
    carried = np.array(pxr("UsdGeom").Xformable(carrier).ComputeLocalToWorldTransform(code))
    unturn = np.eye(4)
    unturn[:3, :3] = np.concatenate(rotated_axes("the origin's transform", carried.T[None])).T
    world[3, :3] -= carried[3, :3]
    world[:, :3] = to_world("vectors", world[:, :3], unturn)
    return world


def read_polygons(path: Path, prim: str | None, carrier_path: str | None) -> Polygons:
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
        is_left_handed = mesh.GetOrientationAttr().Get() == "leftHanded"
        carrier = next((p for p in lineage(source.prim) if str(p.GetPath()) == carrier_path), None)
        matrix = _placement(source, carrier, first)
        if mesh.GetPointsAttr().ValueMightBeTimeVarying() or not all(
            np.allclose(_placement(source, carrier, code), matrix, atol=1e-6)
            for code in source.motion_codes()
        ):
            log.warning(
                "%s: the mesh deforms, or moves in a way that the effect's origin does not, and "
                "only its first sample is used",
                path,
            )
    if len(holes) and sizes.sum() == len(corners):
        solid = ~np.isin(np.arange(len(sizes)), holes)
        sizes, corners = sizes[solid], corners[np.repeat(solid, sizes)]
    if is_left_handed != (np.linalg.det(matrix[:3, :3]) < 0):
        sizes, corners = sizes[::-1], corners[::-1]
    return Polygons(to_world("points", points, matrix), sizes, corners, source.paths)
