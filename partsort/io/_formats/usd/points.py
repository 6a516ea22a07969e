"""UsdGeom.Points, to and from tables."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .... import _appearance, _arrays
from ...._appearance import RGB
from ...._arguments import INT64_MAX, Number
from ...._arrays import Array
from ... import _columns
from ..._columns import AXES
from ..._files import PathLike, in_file, log
from ..._usd import StageInfo, UsdPrim, code_for, pxr

#: The attributes that have columns of partsort's own. Other primvars keep their names.
_COLUMNS = {
    "points": AXES,
    "ids": ("id",),
    "velocities": ("vx", "vy", "vz"),
    "widths": ("size",),
    "primvars:displayColor": RGB,
    "primvars:displayOpacity": ("alpha",),
}
_VECTORS = ("normals", "accelerations")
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


def _to_world(name: str, values: Array, matrix: Array) -> Array:
    linear = matrix[:3, :3]
    if np.array_equal(matrix, np.eye(4)) or name not in (
        "points",
        "velocities",
        "widths",
        *_VECTORS,
    ):
        return values
    cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]])
    determinant = (linear[0] * cofactors[0]).sum()
    with np.errstate(all="ignore"):
        if name == "widths":
            return np.asarray(values * np.cbrt(abs(determinant)), values.dtype)
        if name == "normals":
            linear = cofactors / determinant * np.cbrt(abs(determinant))
        # Summed by hand, since a matrix product's last bits depend on the BLAS.
        world = sum(values[:, axis, None] * linear[axis] for axis in range(3))
        return np.asarray(world + matrix[3, :3] if name == "points" else world, values.dtype)


class UsdPoints(UsdPrim):
    def __init__(self, path: PathLike, prim: str | None) -> None:
        super().__init__(path, prim, "Points")
        self._samples: list[float] = self.prim.GetAttribute("points").GetTimeSamples()
        #: Points that do not move can still ride on a transform that does.
        self.codes = self._samples or self.motion_codes()

    def _values(self, code: float) -> Iterator[tuple[str, Any]]:
        for name in ("points", "ids", "velocities", "widths", *_VECTORS):
            yield name, self.prim.GetAttribute(name).Get(code)
        for primvar in pxr("UsdGeom").PrimvarsAPI(self.prim).GetPrimvars():
            value = primvar.ComputeFlattened(code)
            # In USD a primvar overrides the attribute of its name.
            name = primvar.GetPrimvarName()
            if name == "id" and not self.prim.GetAttribute("ids").Get(code):
                name = "ids"
            elif name not in ("widths", *_VECTORS):
                name = primvar.GetName()
            yield name, value if value is None or primvar.GetTypeName().isArray else [value]

    def _check_frame(self, code: float) -> None:
        if len(self._samples) < 2 or code in self._samples:
            return
        if not self._samples[0] < code < self._samples[-1]:
            raise ValueError(
                f"it has no frame {code:g}: its points run from {self._samples[0]:g} to "
                f"{self._samples[-1]:g}"
            )
        before, after = self.prim.GetAttribute("points").GetBracketingTimeSamples(code)
        a, b = (
            {name: value for name, value in self._values(c) if value is not None}
            for c in (before, after)
        )
        if len(a.get("points", ())) != len(b.get("points", ())) or a.get("ids") != b.get("ids"):
            raise ValueError(
                f"frame {code:g} lies between {before:g} and {after:g}, which hold different "
                "particles or another order"
            )

    def at(self, frame: Number | None) -> Array:
        with in_file(self.path):
            code = code_for(frame, self.codes, "cache")
            self._check_frame(code)
            arrays = {
                name: _as_array(value) for name, value in self._values(code) if value is not None
            }
            count = len(arrays.setdefault("points", np.empty((0, 3), np.float32)))
            matrix, columns = self.world_matrix(code), {}
            for name in dict.fromkeys([*filter(arrays.__contains__, _COLUMNS), *arrays]):
                values = arrays[name]
                if len(values) == 1 and name != "ids":
                    values = np.repeat(values, count, axis=0)
                if len(values) > count > 0 and len(values) % count == 0 and name not in _COLUMNS:
                    values = values.reshape(count, -1)  # an elementSize above 1
                if len(values) == count:
                    values = _to_world(name, values, matrix)
                    own = _COLUMNS.get(name, (name.removeprefix("primvars:"),))
                    for column_name, column in zip(
                        own, values.T if len(own) > 1 else [values], strict=True
                    ):
                        columns[name if column_name in columns else column_name] = column
                elif len(values):
                    raise ValueError(
                        f"at frame {code:g}, {name} has {len(values):,} values for {count:,} points"
                    )
            return _columns.standardized(_columns.join(columns))


def _as_array(value: Any) -> Array:
    array = np.array(value)
    return array.astype(str) if array.dtype.hasobject else array


def _attributes(columns: dict[str, Array]) -> dict[str, Array]:
    """A frame's columns, by the name of the attribute that holds them."""
    rest, attributes = dict(columns), {}
    _columns.note_odd_colors(columns, "is written as it is")
    for attribute, names in _COLUMNS.items():
        if not all(name in rest for name in names):
            if attribute == "points":
                raise ValueError("USD points need a position: columns 'x', 'y', 'z'")
            continue
        if attribute == "ids":
            attributes["ids"] = _arrays.checked_integers(
                "column 'id'", rest.pop("id"), -INT64_MAX - 1, INT64_MAX
            ).astype(np.int64)
            continue
        parts = [_arrays.numbers(f"column {name!r}", rest.pop(name)) for name in names]
        if attribute.startswith("primvars:"):
            parts = list(map(_appearance.unit_color, parts))
        exact = np.stack(parts, axis=1) if len(parts) > 1 else parts[0]
        with np.errstate(over="ignore"):
            attributes[attribute] = exact.astype(np.float32)
        if not np.array_equal(attributes[attribute], exact, equal_nan=True):
            log.warning("USD holds %s as float32, so they are rounded", ", ".join(names))
    for name in _VECTORS:
        if name in rest and rest[name].shape[1:] == (3,) and rest[name].dtype == np.float32:
            attributes[name] = rest.pop(name)
    for name, column in _columns.with_legal_names(rest, _legal_name, "USD").items():
        attributes[f"primvars:{name}"] = column
    return attributes


def _legal_name(name: str) -> str:
    legal = ":".join(map(pxr("Tf").MakeValidIdentifier, name.split(":")))
    return legal + "_" * (
        f"primvars:{legal}" in _COLUMNS
        or legal.endswith(":indices")
        or legal in ("indices", "widths", *_VECTORS)
    )


def _create(
    points: Any, name: str, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> tuple[Any, np.dtype[Any]]:
    """The attribute, and the dtype that it takes."""
    if not name.startswith("primvars:"):
        return points.GetPrim().GetAttribute(name), dtype
    if dtype.kind in "iu" and dtype.str[1:] not in _TYPES:
        dtype = np.dtype(np.int32)
    kind, width = _TYPES.get(dtype.str[1:], "String"), int(np.prod(shape))
    if kind == "String" and dtype.kind not in "USO":
        raise ValueError(
            f"USD has no type for column {name.removeprefix('primvars:')!r} of {dtype}"
        )
    types = pxr("Sdf").ValueTypeNames
    vector = (
        types.Color3fArray
        if name == "primvars:displayColor"
        else getattr(types, f"{kind}{width}Array", None)
    )
    primvar = (
        pxr("UsdGeom")
        .PrimvarsAPI(points)
        .CreatePrimvar(name, vector or getattr(types, f"{kind}Array"), "vertex")
    )
    if width > 1 and not vector:
        primvar.SetElementSize(width)
    return primvar.GetAttr(), np.dtype(str) if kind == "String" else dtype.newbyteorder("=")


def _set(attribute: Any, values: Array, code: Any) -> None:
    array_type = attribute.GetTypeName().type.pythonClass
    if values.dtype.kind == "U" or not values.size:
        attribute.Set(array_type(values.ravel().tolist()), code)
    else:
        attribute.Set(array_type.FromNumpy(np.ascontiguousarray(values)), code)


def _extent(frame: dict[str, Array]) -> Array:
    points = frame["points"][np.isfinite(frame["points"]).all(axis=1)]
    if not len(points):
        return np.zeros((2, 3), np.float32)
    radius = np.nanmax(frame.get("widths", np.zeros(1)), initial=0) / 2
    return np.array([points.min(axis=0) - radius, points.max(axis=0) + radius], np.float32)


def write(path: Path, frames: dict[Any, dict[str, Array]], info: StageInfo) -> None:
    """Writes columns by frame as time samples, or under the frame None as plain values."""
    if path.suffix.lower() == ".usdz":
        raise ValueError("writing .usdz is not supported; write .usd, .usdc or .usda")
    geom, stage = pxr("UsdGeom"), pxr("Usd").Stage.CreateInMemory()
    geom.SetStageUpAxis(stage, info.up_axis)
    geom.SetStageMetersPerUnit(stage, info.meters_per_unit)
    stage.SetTimeCodesPerSecond(info.fps)
    stage.SetFramesPerSecond(info.fps)
    if None not in frames:
        stage.SetStartTimeCode(min(frames))
        stage.SetEndTimeCode(max(frames))
    points = geom.Points.Define(stage, "/particles")
    stage.SetDefaultPrim(points.GetPrim())

    samples = {
        pxr("Usd").TimeCode.Default() if frame is None else float(frame): _attributes(c)
        for frame, c in frames.items()
    }
    for code, sample in samples.items():
        _set(points.GetExtentAttr(), _extent(sample), code)
    # Empty frames have no say in the columns or their types.
    telling = [sample for sample in samples.values() if len(sample["points"])] or list(
        samples.values()
    )
    for name in dict.fromkeys(name for sample in telling for name in sample):
        found = [sample[name] for sample in telling if name in sample]
        attribute, dtype = _create(
            points, name, np.result_type(*{c.dtype for c in found}), found[0].shape[1:]
        )
        for code, sample in samples.items():
            _set(attribute, sample.get(name, found[0][:0]).astype(dtype), code)
    stage.GetRootLayer().Export(str(path))
