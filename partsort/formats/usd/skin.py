"""The points of a mesh that a UsdSkel skeleton deforms, by joints and by blend shapes."""

from __future__ import annotations

from typing import Any

import numpy as np

from .stage import Prim, VtArray, keys_of, pxr


class Skin:
    def __init__(self, mesh: Prim, cache: Any, skeleton: Any) -> None:
        self._cache = cache  # which owns what the queries read
        self._skinning, self._pose = cache.GetSkinningQuery(mesh), cache.GetSkelQuery(skeleton)
        self._animation = self._pose.GetAnimQuery()
        self._blend_shapes = None
        if self._animation and self._skinning.HasBlendShapes():
            skel = pxr("UsdSkel")
            self._blend_shapes = skel.BlendShapeQuery(skel.BindingAPI(mesh))
            self._shape_rows = self._blend_shapes.ComputeBlendShapePointIndices()
            self._shape_offsets = self._blend_shapes.ComputeSubShapePointOffsets()
        #: The prim in whose space the deformed points are.
        self.space: Prim = skeleton.GetPrim() if self._skinning.HasJointInfluences() else mesh

    @classmethod
    def of(cls, mesh: Prim) -> Skin | None:
        """The mesh's skin, or None unless a skeleton deforms the mesh under a SkelRoot."""
        skel = pxr("UsdSkel")
        root, skeleton = skel.Root.Find(mesh), skel.BindingAPI(mesh).GetInheritedSkeleton()
        if not root or not skeleton:
            return None
        cache = skel.Cache()
        cache.Populate(root, pxr("Usd").TraverseInstanceProxies())
        skinning = cache.GetSkinningQuery(mesh)
        if not (skinning.HasJointInfluences() or skinning.HasBlendShapes()):
            return None
        if not cache.GetSkelQuery(skeleton):
            raise ValueError(f"its skeleton {skeleton.GetPath()} is not valid")
        return cls(mesh, cache, skeleton)

    def key_codes(self) -> list[float]:
        # Not the query's own GetTimeSamples, which throws if there is no geomBindTransform.
        binding = self._skinning.GetPrim().GetAttributes()
        attributes = [each for each in binding if each.GetName().startswith("primvars:skel:")]
        if self._animation:
            attributes += self._animation.GetPrim().GetAttributes()
        return [code for attribute in attributes for code in keys_of(attribute)]

    def has_unweighted_points(self) -> bool:
        """Whether a point has no joint weight. USD moves such points, and Blender does not."""
        influences = self._skinning.HasJointInfluences() and self._skinning.ComputeJointInfluences()
        if not influences:
            return False
        weights = np.asarray(influences[1])
        by_point = weights.reshape(-1, self._skinning.GetNumInfluencesPerComponent())
        return not by_point.any(axis=1).all()

    def _blend(self, blend_shapes: Any, points: VtArray, code: Any) -> None:
        weights = self._animation.ComputeBlendShapeWeights(code)
        by_name = dict(zip(self._animation.GetBlendShapeOrder(), weights or (), strict=False))
        own = [by_name.get(name, 0.0) for name in self._skinning.GetBlendShapeOrder()]
        parts = blend_shapes.ComputeSubShapeWeights(pxr("Vt").FloatArray(own))
        if not blend_shapes.ComputeDeformedPoints(
            *parts, self._shape_rows, self._shape_offsets, points
        ):
            raise ValueError("its blend shapes do not fit its points")

    def deform(self, points: VtArray, code: Any) -> None:
        """Moves the points in place."""
        if self._blend_shapes is not None:
            self._blend(self._blend_shapes, points, code)
        if self._skinning.HasJointInfluences():
            joints = self._pose.ComputeSkinningTransforms(code)
            if not joints or not self._skinning.ComputeSkinnedPoints(joints, points, code):
                raise ValueError("its joint weights do not fit its points or its skeleton")
