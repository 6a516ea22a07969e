"""Tables to UsdGeom.Points, written so that a host follows each particle between the frames."""

from __future__ import annotations

import errno
import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ....base import arrays, schema
from ....base.arguments import INT64_MAX, INT64_MIN
from ....base.arrays import Array
from ....base.schema import AXES, FADE, RGB, RGBA
from ....base.table import Table
from ...files import log
from ..columns import Columns, check_readable, narrowed, note_odd_colors, with_legal_names
from ..record import FrameTables, Header, StageInfo
from .attributes import (
    BRIDGE_SHARE,
    BRIDGES,
    COLUMNS,
    DERIVED,
    OWN_IDS,
    SIXTEEN_BITS,
    VECTORS,
    Declared,
    needs_float64,
)
from .stage import pxr, usd_errors

#: The values of one time, by the name of the attribute that holds them.
Sample: TypeAlias = dict[str, Array]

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
_HOST_IDS = "primvars:id"
_COLOR, _OPACITY = "primvars:displayColor", "primvars:displayOpacity"
_DRAW_SHIFT = 62
_EMITTER_SHIFT = 40  # bits; a million births a second take twelve days to get there


# ---- Columns to attributes ----


def _position(columns: Columns) -> Array:
    if not all(axis in columns for axis in AXES):
        raise ValueError("USD points need a position: columns 'x', 'y', 'z'")
    return np.stack(Table("the table", columns).position(), axis=1)


def _origin(frames: FrameTables) -> Array | None:
    """Points are float32, so ones that are far away go under a translation, which is float64."""
    for points in map(_position, frames.values()):
        if points.dtype != np.float32 and needs_float64(points.astype(np.float64)):
            return np.asarray(np.rint(np.median(points[np.isfinite(points).all(axis=1)], axis=0)))
    return None


def _legal_name(name: str) -> str:
    legal = ":".join(map(pxr("Tf").MakeValidIdentifier, name.split(":")))
    taken = f"primvars:{legal}" in (*COLUMNS, OWN_IDS) or legal in ("widths", *VECTORS)
    return f"{legal}_" if taken or legal.rpartition(":")[2] == "indices" else legal


def _as_primvar(name: str, column: Array) -> Array:
    if column.dtype.kind == "f" and column.itemsize > 8:
        return narrowed(name, column, np.float64, "USD")
    if column.dtype.kind not in "fiubUSO":
        raise ValueError(f"USD has no type for column {name!r} of {column.dtype}")
    if column.dtype.kind in "SU":  # text is held as objects, so that no long cell widens all
        column = column.astype(str, copy=False).astype(object)
    if column.dtype.hasobject and any("\0" in text for text in column.ravel().tolist()):
        raise ValueError(f"column {name!r} has a NUL character, which USD cannot hold")
    return column


def _sample(columns: Columns, origin: Array | None) -> Sample:
    table, rest = Table("the table", columns), dict(columns)
    note_odd_colors(columns, "is written as it is")
    are_bytes = schema.has_bytes_in_floats(table)
    sample: Sample = {}
    for attribute, names in COLUMNS.items():
        if not all(name in rest and rest[name].ndim == 1 for name in names):
            continue
        for name in names:
            del rest[name]
        if attribute == "ids":
            ids = arrays.checked_integers("column 'id'", columns["id"], INT64_MIN, INT64_MAX)
            sample[attribute] = ids.astype(np.int64)
            continue
        parts = [table.numbers(name) for name in names]
        is_color = attribute in (_COLOR, _OPACITY)
        if is_color and (are_bytes or any(part.dtype.kind != "f" for part in parts)):
            schema.doubt_whole_colors(dict(zip(names, parts, strict=True)))
            log.warning("USD holds %s from 0 to 1, so they are scaled", ", ".join(names))
            parts = [schema.unit_color(part, are_bytes) for part in parts]
        exact = np.stack(parts, axis=1) if len(parts) > 1 else parts[0]
        if attribute == "points" and origin is not None:
            exact = exact - origin
        sample[attribute] = narrowed(", ".join(names), exact, np.float32, "USD")
    for name in VECTORS:
        if name in rest and rest[name].shape[1:] == (3,) and rest[name].dtype == np.float32:
            sample[name] = rest.pop(name)
    rest = with_legal_names(rest, _legal_name, "USD")
    check_readable({name: columns[name] for name in (*AXES, "id") if name in columns} | rest)
    return sample | {f"primvars:{name}": _as_primvar(name, column) for name, column in rest.items()}


# ---- What hosts need beside the table ----


def _are_unique(ids: Array) -> bool:
    ordered = np.sort(ids)
    return bool((ordered[1:] != ordered[:-1]).all())


def _second_draws(sample: Sample) -> Array:
    """The bit that is flipped in the id of a cross-fade's second draw, and 0 for other rows."""
    start = sample.get(f"primvars:{FADE[0]}", np.zeros(1))
    is_second = start != 0 if start.ndim == 1 else np.zeros(1, bool)
    return np.asarray(is_second.astype(np.int64) << _DRAW_SHIFT)


def _unique_ids(sample: Sample) -> Array | None:
    """Hosts match particles by `ids` alone, so those must tell emitters and draws apart."""
    order, emitter = (sample.get(f"primvars:{name}") for name in ("emission_order", "emitter_id"))
    for number, group in itertools.product(
        (sample["ids"], order), (emitter, np.zeros(1, np.int64))
    ):
        if all(
            part is not None and part.dtype.kind in "iu" and part.ndim == 1
            for part in (number, group)
        ):
            ids = np.asarray(number, np.int64) + (np.asarray(group, np.int64) << _EMITTER_SHIFT)
            ids ^= _second_draws(sample)
            if _are_unique(ids):
                return ids
    log.warning("nothing tells apart the points that share an id, so hosts are given row numbers")
    return None


def _under_other_names(columns: Columns) -> dict[str, Any]:
    """The attributes that a table has under an alias, such as Blender's radius."""
    table, attributes = Table("the table", columns), {}
    if not set(RGBA) <= set(columns) and schema.has_numeric_colors(table):
        channels = schema.unit_channels(table)
        if set(RGB) <= set(channels):
            attributes[_COLOR] = np.stack([channels[name] for name in RGB], 1)
        if "alpha" in channels:
            attributes[_OPACITY] = channels["alpha"]
    if "size" not in columns and (diameters := schema.diameters(table)) is not None:
        attributes["widths"] = diameters
    if "vx" not in columns and (velocities := schema.velocities(table)):
        attributes["velocities"] = np.stack(velocities, 1)
    return attributes


def _travel(sample: Sample, other: Sample) -> Array:
    """From each point to its particle's place in `other`. NaN where it is not there."""
    ids, other_ids = (
        own["ids"] ^ _second_draws(own) if OWN_IDS in own else own["ids"] for own in (sample, other)
    )
    travel = np.full((len(ids), 3), np.nan)
    if len(other_ids):
        order = np.argsort(other_ids, kind="stable")
        rows = order[np.searchsorted(other_ids[order], ids).clip(max=len(order) - 1)]
        found = other_ids[rows] == ids
        travel[found] = other["points"][rows[found]].astype(np.float64) - sample["points"][found]
    return travel


def _needs_velocities(samples: list[Sample]) -> bool:
    """Without them, Blender's motion blur joins each row to that row of the frame before."""
    if not all("ids" in sample and "velocities" not in sample for sample in samples):
        return False
    return any(not np.array_equal(a["ids"], b["ids"]) for a, b in itertools.pairwise(samples))


def _add_velocities(samples: Mapping[float, Sample], fps: float) -> None:
    """Each leads to the particle's next place. In its last frame, it comes from the one before."""
    codes = list(samples)
    for index, (code, sample) in enumerate(samples.items()):
        velocities = np.zeros_like(sample["points"])
        for neighbour in codes[max(index - 1, 0) : index] + codes[index + 1 : index + 2]:
            seconds = (neighbour - code) / fps
            with np.errstate(all="ignore"):
                mean = _travel(sample, samples[neighbour]) / seconds
                at_start = (mean - sample.get("accelerations", 0) * seconds / 2).astype(np.float32)
            known = np.isfinite(at_start).all(axis=1)
            velocities[known] = at_start[known]
        sample["velocities"] = velocities


def _add_derived(samples: Mapping[Any, Sample], frames: FrameTables, fps: float) -> list[str]:
    """Adds ids and velocities that hosts can use, and what the table has under other names.

    Returns the names.
    """
    derived, own = [], {name for sample in samples.values() for name in sample}
    with_ids = [sample for sample in samples.values() if "ids" in sample]
    ids_tell_apart = True
    if not all(_are_unique(sample["ids"]) for sample in with_ids):
        log.info(
            "some ids repeat, so hosts are given unique ones; read_points gives the table's own"
        )
        for sample in with_ids:
            if (ids := _unique_ids(sample)) is None:
                ids, ids_tell_apart = np.arange(len(sample["ids"]), dtype=np.int64), False
            sample[OWN_IDS], sample["ids"] = sample["ids"], ids
        derived.append("ids")
    for sample, columns in zip(samples.values(), frames.values(), strict=True):
        with np.errstate(over="ignore"):
            added = {name: v.astype(np.float32) for name, v in _under_other_names(columns).items()}
        if "ids" in sample:
            added[_HOST_IDS] = schema.ids_in_32_bits(sample["ids"])
        for name in (name for name in added if name not in own):
            sample[name] = added[name]
            derived.append(name)
    # An empty frame may have no columns but the position.
    told = {code: s for code, s in samples.items() if "ids" in s or len(s["points"])}
    if ids_tell_apart and _needs_velocities(list(told.values())):
        _add_velocities(told, fps)
        derived.append("velocities")
    return list(dict.fromkeys(derived))


def _bridge(before: Sample, after: Sample, seconds: float) -> Sample | None:
    """A sample to stand just before `after`, if one is needed.

    Hosts blend two arrays of one length row by row, whatever their ids. In a sorted cache that
    would mix unrelated particles. Between arrays of two lengths, Blender holds the points still.
    So this repeats the rows of `before`, moved on to where they go.
    """
    points, has_ids = before["points"], "ids" in before and "ids" in after
    can_move = has_ids or "velocities" in before
    if not len(points) or (len(points) != len(after["points"]) and not can_move):
        return None
    telling = ["ids"] if has_ids else before
    if all(np.array_equal(before[name], after.get(name, ())) for name in telling):
        return None
    with np.errstate(all="ignore"):
        goal = points + before.get("velocities", np.zeros(3)) * np.float64(seconds)
        if has_ids:
            _, rows, next_rows = np.intersect1d(before["ids"], after["ids"], True, True)
            goal[rows] = after["points"][next_rows]
        moved = (points + (goal - points) * BRIDGE_SHARE).astype(np.float32)
    return before | {"points": np.where(np.isfinite(moved), moved, points)}


def _extent(sample: Sample) -> Array:
    points = sample["points"][np.isfinite(sample["points"]).all(axis=1)]
    if not len(points):
        return np.zeros((2, 3), np.float32)
    radius = np.nanmax(sample.get("widths", np.zeros(1)), initial=0) / 2
    with np.errstate(over="ignore"):
        return np.array([points.min(axis=0) - radius, points.max(axis=0) + radius], np.float32)


# ---- The stage ----


def _value_type(
    name: str, dtype: np.dtype[Any], shape: tuple[int, ...], was: Declared | None
) -> Any:
    types = pxr("Sdf").ValueTypeNames
    if name == _COLOR:
        return types.Color3fArray
    # An asset's path is read as plain text.
    fits = was and was.shape == shape and not was.type_name.startswith("asset")
    if was and fits and (was.dtype == dtype):
        return types.Find(was.type_name).arrayType
    kind = "String" if dtype.hasobject else _TYPES[dtype.str[1:]]
    return getattr(types, f"{kind}{math.prod(shape)}Array", None) or getattr(types, f"{kind}Array")


def _set(attribute: Any, values: Array, code: Any) -> int:
    """Returns the length of USD's array."""
    array_type = attribute.GetTypeName().type.pythonClass
    if values.dtype.hasobject or not values.size:
        array = array_type(values.ravel().tolist())
    else:
        array = array_type.FromNumpy(np.ascontiguousarray(values))
    attribute.Set(array, code)
    return len(array)


def _write_attribute(
    points: Any, name: str, samples: Mapping[Any, Sample], was: Declared | None
) -> None:
    # Empty frames have no say in the type.
    found = [sample[name] for sample in samples.values() if name in sample]
    found = [values for values in found if len(values)] or found
    shape, dtype = found[0].shape[1:], np.result_type(*{v.dtype for v in found}).newbyteorder("=")
    if any(v.shape[1:] != shape or v.dtype.hasobject != dtype.hasobject for v in found):
        raise ValueError(f"{name} changes its shape, or from numbers to text, between the frames")
    if dtype.kind in "iu" and dtype.str[1:] not in _TYPES:
        dtype = np.dtype(np.int32)
    interpolation = was.interpolation if was and was.interpolation == "varying" else "vertex"
    if was and was.interpolation == "constant" and all((v == v[:1]).all() for v in found):
        interpolation = "constant"

    if name.startswith("primvars:"):
        value_type = _value_type(name, dtype, shape, was)
        primvars = pxr("UsdGeom").PrimvarsAPI(points)
        attribute = primvars.CreatePrimvar(name, value_type, interpolation).GetAttr()
    else:
        attribute = points.GetPrim().GetAttribute(name)
        if name not in ("widths", "normals"):
            interpolation = "vertex"
        elif interpolation != "vertex":
            attribute.SetMetadata("interpolation", interpolation)
    for code, sample in samples.items():
        values = sample.get(name, found[0][:0])[: 1 if interpolation == "constant" else None]
        stored = values.astype(dtype).reshape(len(values), *shape)
        if dtype.kind == "f" and values.dtype.kind in "iu":
            stored = narrowed(name, values, dtype, "USD")
        if (length := _set(attribute, stored, code)) > len(values):
            attribute.SetMetadata("elementSize", length // len(values))
    before, now = was[:2] if was else None, (str(attribute.GetTypeName()), interpolation)
    if before and before != now:
        log.info("%s was %s %s, and is written as %s %s", name, *before[::-1], *now[::-1])
    if not was and len(shape) != (math.prod(shape) > 1):
        log.warning("USD holds each row of %s flat, not in the shape %s", name, shape)


def _put_blenders_first(points: Any, samples: Mapping[Any, Sample]) -> None:
    def is_known(primvar: Any) -> bool:
        kinds = {
            s[primvar.GetName()].dtype.name for s in samples.values() if primvar.GetName() in s
        }
        return kinds <= _IN_BLENDER

    primvars = pxr("UsdGeom").PrimvarsAPI(points).GetAuthoredPrimvars()
    if not all(map(is_known, primvars)):
        points.GetPrim().SetPropertyOrder([p.GetName() for p in primvars if is_known(p)])


def _new_stage(info: StageInfo, frames: FrameTables) -> Any:
    geom, stage = pxr("UsdGeom"), pxr("Usd").Stage.CreateInMemory()
    geom.SetStageUpAxis(stage, info.up_axis)
    geom.SetStageMetersPerUnit(stage, info.meters_per_unit)
    stage.SetTimeCodesPerSecond(info.fps)
    stage.SetFramesPerSecond(info.playback_fps or info.fps)
    if None not in frames:
        stage.SetStartTimeCode(min(frames))
        stage.SetEndTimeCode(max(frames))
    return stage


def _export(stage: Any, path: Path) -> None:
    try:
        with usd_errors("USD could not write it"):
            if not stage.GetRootLayer().Export(str(path)):
                raise ValueError("USD could not write it")
    except ValueError as error:
        raise OSError(errno.EIO, str(error).replace(str(path), path.name)) from None


@usd_errors("USD cannot hold it")
def write(path: Path, frames: FrameTables, header: Header) -> None:
    """Writes tables by frame as time samples, or the one under None as plain values."""
    if path.suffix == ".usdz":
        raise ValueError("writing .usdz is not supported; write .usd, .usdc or .usda")
    info, origin = header.stage or StageInfo(), _origin(frames)
    stage = _new_stage(info, frames)
    points = pxr("UsdGeom").Points.Define(stage, "/particles")
    stage.SetDefaultPrim(points.GetPrim())
    if origin is not None:
        points.AddTranslateOp().Set(tuple(origin.tolist()))

    samples = {
        pxr("Usd").TimeCode.Default() if frame is None else float(frame): _sample(columns, origin)
        for frame, columns in frames.items()
    }
    if derived := _add_derived(samples, frames, info.fps):
        points.GetPrim().SetCustomDataByKey(DERIVED, pxr("Vt").StringArray(derived))
    bridges = {
        a + (b - a) * BRIDGE_SHARE: bridge
        for a, b in itertools.pairwise(samples)
        if (bridge := _bridge(samples[a], samples[b], (b - a) / info.fps))
    }
    if bridges:
        points.GetPrim().SetCustomDataByKey(BRIDGES, pxr("Vt").DoubleArray(list(bridges)))
    samples |= bridges

    for code, sample in samples.items():
        _set(points.GetExtentAttr(), _extent(sample), code)
    # Empty frames have no say in the columns.
    telling = [s for s in samples.values() if len(s["points"])] or list(samples.values())
    for name in dict.fromkeys(name for sample in telling for name in sample):
        _write_attribute(points, name, samples, header.declared.get(name))
    for columns in frames.values():
        for name in schema.color_sources(Table("the table", columns)):
            primvar = points.GetPrim().GetAttribute(f"primvars:{name}")
            if primvar and columns[name].dtype.str[1:] == "u2":
                primvar.SetCustomDataByKey(SIXTEEN_BITS, True)
    _put_blenders_first(points, samples)
    _export(stage, path)
