"""Choosing one type for each attribute over all frames, and setting its values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...base.arrays import Array
from ..columns import narrowed
from ..files import log
from .attributes import MIXED, OWN_IDS, Declared
from .mixing import is_wide, mixed, would_collide
from .samples import COLOR, Sample
from .stage import pxr

_TYPES = {
    "f2": "Half",
    "f4": "Float",
    "f8": "Double",
    "u1": "UChar",
    "i4": "Int",
    "u4": "UInt",
    "i8": "Int64",
    "u8": "UInt64",
    "b1": "Bool",
}
#: Blender's importer reads no primvar after the first whose type it lacks.
_IN_BLENDER = {"float32", "int32", "bool"}


class Survey:
    """What the frames hold in one attribute. Empty frames have a say only if all are empty."""

    def __init__(self, name: str, declared: Declared | None) -> None:
        self.name = name
        self.declared = declared  #: how the input declared the attribute
        self.is_constant = declared is not None and declared.interpolation == "constant"
        self.is_read_by_blender = True
        self.needs_mixing = False
        self._layouts: set[tuple[np.dtype[Any], tuple[int, ...]]] = set()
        self._empty_layouts: set[tuple[np.dtype[Any], tuple[int, ...]]] = set()

    def add(self, values: Array) -> None:
        layouts = self._layouts if len(values) else self._empty_layouts
        layouts.add((values.dtype, values.shape[1:]))
        self.is_constant = self.is_constant and bool((values == values[:1]).all())
        self.is_read_by_blender &= values.dtype.name in _IN_BLENDER
        # A particle must have one id in every file of a sequence, so ids go by their size alone.
        self.needs_mixing |= (is_wide if self.name == "ids" else would_collide)(values)

    def layout(self) -> tuple[np.dtype[Any], tuple[int, ...]]:
        """The type that holds every frame's values, and the shape of a row."""
        layouts = self._layouts or self._empty_layouts
        if len({(dtype.hasobject, shape) for dtype, shape in layouts}) > 1:
            raise ValueError(
                f"{self.name} changes its shape, or from numbers to text, between the frames"
            )
        dtypes, shapes = zip(*layouts, strict=True)
        dtype = np.result_type(*dtypes).newbyteorder("=")
        if dtype.kind in "iu" and dtype.str[1:] not in _TYPES:
            dtype = np.dtype(np.int32)
        return dtype, shapes[0]

    def interpolation(self) -> str:
        if not self.name.startswith("primvars:") and self.name not in ("widths", "normals"):
            return "vertex"
        if self.declared and self.declared.interpolation == "varying":
            return "varying"
        return "constant" if self.is_constant else "vertex"


def _value_type(
    name: str, dtype: np.dtype[Any], shape: tuple[int, ...], declared: Declared | None
) -> Any:
    types = pxr("Sdf").ValueTypeNames
    if name == COLOR:
        return types.Color3fArray
    # An asset's path is read as plain text.
    fits = declared and declared.shape == shape and not declared.type_name.startswith("asset")
    if declared and fits and (declared.dtype == dtype):
        return types.Find(declared.type_name).arrayType
    kind = "String" if dtype.hasobject else _TYPES[dtype.str[1:]]
    return getattr(types, f"{kind}{math.prod(shape)}Array", None) or getattr(types, f"{kind}Array")


def set_array(attribute: Any, values: Array, code: Any) -> int:
    """Sets an attribute's values at a time code, and returns the length of USD's array."""
    array_type = attribute.GetTypeName().type.pythonClass
    if values.dtype.hasobject or not values.size:
        array = array_type(values.ravel().tolist())
    else:
        array = array_type.FromNumpy(np.ascontiguousarray(values))
    attribute.Set(array, code)
    return len(array)


class PointsAttribute:
    """An attribute of the prim `points`, declared as its survey asks."""

    def __init__(self, points: Any, survey: Survey) -> None:
        self._name, self._interpolation = survey.name, survey.interpolation()
        self._dtype, self._shape = survey.layout()
        if self._name.startswith("primvars:"):
            value_type = _value_type(self._name, self._dtype, self._shape, survey.declared)
            primvars = pxr("UsdGeom").PrimvarsAPI(points)
            primvar = primvars.CreatePrimvar(self._name, value_type, self._interpolation)
            self._attribute = primvar.GetAttr()
        else:
            prim = points.GetPrim()
            value_type = prim.GetAttribute(self._name).GetTypeName()
            self._attribute = prim.CreateAttribute(self._name, value_type, custom=False)
            if self._interpolation != "vertex":
                self._attribute.SetMetadata("interpolation", self._interpolation)
        self._is_mixed = survey.needs_mixing and self._dtype.kind in "iu"
        if self._is_mixed:
            self._attribute.SetCustomDataByKey(MIXED, True)
        self._report_changes(survey.declared)

    def _report_changes(self, declared: Declared | None) -> None:
        if self._is_mixed and self._name not in ("ids", OWN_IDS):
            log.warning(
                "USD cannot compress %s, so its bits are mixed; read_points undoes that", self._name
            )
        if declared:
            before = f"{declared.interpolation} {declared.type_name}"
            written = f"{self._interpolation} {self._attribute.GetTypeName()}"
            if before != written:
                log.info("%s was %s, and is written as %s", self._name, before, written)
        elif len(self._shape) != (math.prod(self._shape) > 1):
            log.warning(
                "USD holds each row of %s flat, not in the shape %s", self._name, self._shape
            )

    def set(self, sample: Sample, code: Any) -> None:
        """Writes the attribute at a time code. A sample that lacks it gets an empty array."""
        values = sample.get(self._name, np.empty(0, self._dtype))
        if self._interpolation == "constant":
            values = values[:1]
        if self._dtype.kind == "f" and values.dtype.kind in "iu":
            values = narrowed(self._name, values, self._dtype, "USD")
        stored = values.astype(self._dtype).reshape(len(values), *self._shape)
        length = set_array(self._attribute, mixed(stored) if self._is_mixed else stored, code)
        if length > len(values):
            self._attribute.SetMetadata("elementSize", length // len(values))


def put_blenders_first(points: Any, surveys: Mapping[str, Survey]) -> None:
    names = [p.GetName() for p in pxr("UsdGeom").PrimvarsAPI(points).GetAuthoredPrimvars()]
    read_by_blender = [name for name in names if surveys[name].is_read_by_blender]
    if read_by_blender != names:
        points.GetPrim().SetPropertyOrder(read_by_blender)
