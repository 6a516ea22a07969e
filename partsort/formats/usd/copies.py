"""A particle system as Blender exports it: under the emitter, a copy of an object per particle."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.arguments import Number
from ...base.arrays import Array
from ...base.schema import AXES
from ..columns import join
from ..files import log
from ..record import Header
from .attributes import needs_float64
from .stage import DAMAGED, Prim, UsdPrim, code_for, keys_of, pxr, usd_errors

#: The object, the emitter's particle system, and the particle.
_NAME = re.compile(r".+_([0-9]{1,9})_([0-9]{1,9})")


class _Copy(NamedTuple):
    prim: Prim
    system: int
    particle: int


def _copies(emitter: Prim) -> list[_Copy]:
    """The children of a prim that are named and marked as Blender's particles are."""
    copies = []
    for child in emitter.GetChildren():
        match = _NAME.fullmatch(child.GetName())
        if match and child.HasAttribute("userProperties:blender:object_name"):
            copies.append(_Copy(child, int(match[1]), int(match[2])))
    return copies


def _emitters(prims: list[Prim]) -> list[Prim]:
    """The prims that have copies under them, unless the file has real points."""
    if any(prim.GetTypeName() in ("Points", "PointInstancer") for prim in prims):
        return []
    return [prim for prim in prims if _copies(prim)]


class UsdCopies(UsdPrim):
    """The places of an emitter's copies, as particles."""

    def __init__(self, path: Path, prim: str | None) -> None:
        super().__init__(path, prim, ("Xform", "Points", "PointInstancer"), _emitters)
        with usd_errors(DAMAGED):
            self._copies = _copies(self.prim)
            # Blender writes no visibility. It keys a copy only while its particle lives.
            self._keys = [
                keys_of(copy.prim.GetAttribute("xformOp:translate")) for copy in self._copies
            ]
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
                transforms.GetLocalToWorldTransform(copy.prim).ExtractTranslation()
                for copy in alive
            ]
        systems = np.array([copy.system for copy in alive], np.int64)
        ids = np.array([copy.particle for copy in alive], np.int64)
        points = np.array(places, np.float64).reshape(-1, 3)
        if not needs_float64(points):
            points = points.astype(np.float32)
        position = dict(zip(AXES, points.T, strict=True))
        return join(position | {"id": ids, "emitter_id": systems}), Header(stage=self.info())
