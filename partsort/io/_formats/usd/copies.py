"""A particle system as Blender exports it: under the emitter, a copy of an object for each."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from ....base.arguments import Number
from ....base.arrays import Array
from ....base.schema import AXES
from ...files import log
from ..columns import join
from ..record import Header
from .attributes import needs_float64
from .stage import DAMAGED, UsdPrim, code_for, keys_of, pxr, usd_errors

#: The object, the emitter's particle system, and the particle.
_NAME = re.compile(r".+_([0-9]{1,9})_([0-9]{1,9})")


def _copies(prim: Any) -> list[tuple[Any, int, int]]:
    return [
        (child, int(match[1]), int(match[2]))
        for child in prim.GetChildren()
        if (match := _NAME.fullmatch(child.GetName()))
        and child.HasAttribute("userProperties:blender:object_name")
    ]


def _emitters(prims: list[Any]) -> list[Any]:
    has_points = any(prim.GetTypeName() in ("Points", "PointInstancer") for prim in prims)
    return [] if has_points else list(filter(_copies, prims))


class UsdCopies(UsdPrim):
    def __init__(self, path: Path, prim: str | None) -> None:
        super().__init__(path, prim, ("Xform", "Points", "PointInstancer"), _emitters)
        with usd_errors(DAMAGED):
            self._copies = _copies(self.prim)
            # Blender writes no visibility. It keys a copy only while its particle lives.
            self._keys = [keys_of(c.GetAttribute("xformOp:translate")) for c, _, _ in self._copies]
        if not self._copies:
            raise ValueError(f"{self.prim.GetPath()} has no particles under it")
        self.frames = sorted({key for keys in self._keys for key in keys})
        log.info("the places of the copies under %s are read as particles", self.prim.GetPath())

    def at(self, frame: Number | None) -> tuple[Array, Header]:
        code = code_for(frame, self.frames if frame is None else [], "cache")
        alive = [
            copy
            for copy, keys in zip(self._copies, self._keys, strict=True)
            if not keys or keys[0] <= code <= keys[-1]
        ]
        with usd_errors(DAMAGED):
            transforms = pxr("UsdGeom").XformCache(code)
            places = [
                transforms.GetLocalToWorldTransform(c).ExtractTranslation() for c, _, _ in alive
            ]
        systems, ids = np.array([numbers for _, *numbers in alive], np.int64).reshape(-1, 2).T
        points = np.array(places, np.float64).reshape(-1, 3)
        if not needs_float64(points):
            points = points.astype(np.float32)
        position = dict(zip(AXES, points.T, strict=True))
        return join(position | {"id": ids, "emitter_id": systems}), Header(stage=self.info())
