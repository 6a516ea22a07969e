"""Points, a PointInstancer's instances or a Mesh's vertices, as a table in world space."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....base.arguments import Number, naming
from ....base.arrays import Array
from ....base.matrices import to_world
from ....base.schema import SPLAT_SCALES, VELOCITY
from ...files import listed, log
from ...sequence import MAX_FRAMES
from ..columns import Columns, compact_text, join, standardized
from ..record import Header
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
from .stage import DAMAGED, UsdPrim, code_for, keys_of, pxr, usd_errors

#: The kinds of prim, best first, and the attributes that each has beside its position.
_ATTRIBUTES = {
    "Points": ("ids", "velocities", "widths", *VECTORS),
    "PointInstancer": (
        *("ids", "velocities", "accelerations", "protoIndices"),
        *("orientations", "orientationsf", "scales", "angularVelocities"),
    ),
    "Mesh": ("velocities", *VECTORS),
}
_IN_WORLD = ("points", "velocities", "widths", *VECTORS)
#: Plain numbers by their type, which pictures and writers take for lengths or velocities.
_SPATIAL_NAMES = {"scales", "size", "radius", "velocity", "velocities", *VELOCITY, *SPLAT_SCALES}
_LONGEST_CONSTANT = 16  # numbers; it is copied to every row
_SHARE_TOLERANCE = 1e-7


def _kind(prim: Any) -> str:
    return next(kind for kind in _ATTRIBUTES if prim.IsA(getattr(pxr("UsdGeom"), kind)))


def _position(prim: Any) -> Any:
    return prim.GetAttribute("positions" if _kind(prim) == "PointInstancer" else "points")


def _array_at(attribute: Any, code: float) -> Any:
    """The value of one of the schema's arrays, which a file may have given another type."""
    value = attribute.Get(code)
    if value is not None and not type(value).__name__.endswith("Array"):
        raise ValueError(
            f"{attribute.GetName()} must be {attribute.GetTypeName()}, not {type(value).__name__}"
        )
    return value


def _holds_any(prim: Any) -> bool:
    position = _position(prim)
    return any(_array_at(position, code) for code in position.GetTimeSamples() or [0])


def _prefer(prims: list[Any]) -> list[Any]:
    instancers = [prim for prim in prims if _kind(prim) == "PointInstancer"]
    prototypes = {
        p for i in instancers for p in i.GetRelationship("prototypes").GetForwardedTargets()
    }
    # Whatever stands under an instancer is drawn only through it.
    prototypes |= {child.GetPath() for prim in instancers for child in prim.GetChildren()}
    drawn = [prim for prim in prims if prototypes.isdisjoint(prim.GetPath().GetPrefixes())]
    kinds = [[prim for prim in drawn if _kind(prim) == kind] for kind in _ATTRIBUTES]
    holding = (list(filter(_holds_any, group)) for group in kinds)
    return next(filter(None, holding), None) or next(filter(None, kinds), [])


def _as_array(value: Any) -> Array:
    """Text comes as objects, so that no long value widens all."""
    if len(value) and isinstance(value[0], str):
        return np.array(list(value), object)
    array = np.array(value)
    return array.astype(str).astype(object) if array.dtype.hasobject else array


def _bridges(prim: Any, samples: list[float]) -> set[float]:
    """The samples that are no frames. USD retimes them, and not the list of their times."""
    listed_times = prim.GetCustomDataByKey(BRIDGES)
    if not listed_times:
        return set()
    # Their place between two frames outlasts any retiming, also one that was flattened.
    times = np.array(samples)
    shares = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    placed = times[1:-1][np.abs(shares - BRIDGE_SHARE) < _SHARE_TOLERANCE]
    if len(placed) == len(listed_times):
        return set(placed.tolist())
    # A frame stands at such a place too, or some samples were taken out.
    group, key = BRIDGES.split(":")
    stack = prim.GetPrimStackWithLayerOffsets()
    offset = next(offset for spec, offset in stack if key in spec.customData.get(group, ()))
    retimed = {round(offset * time, 6) for time in listed_times}
    return {sample for sample in samples if round(sample, 6) in retimed}


class _Source(NamedTuple):
    """An attribute that may give columns."""

    name: str
    attribute: Any
    interpolation: str | None  # None where the file does not say
    primvar: Any = None

    def elements(self, code: float) -> Array | None:
        """A row for each element, through the indices if there are any."""
        is_array = self.attribute.GetTypeName().isArray
        value = _array_at(self.attribute, code) if is_array else self.attribute.Get(code)
        if value is None:
            return None
        values = _as_array(value if is_array else [value])
        if self.attribute.GetCustomDataByKey(SIXTEEN_BITS):
            values = values.astype(np.uint16)
        size = self.primvar.GetElementSize() if self.primvar else 1
        if size > 1 and not len(values) % size:
            values = values.reshape(len(values) // size, size * math.prod(values.shape[1:]))
        if (
            self.primvar
            and (given := self.primvar.GetIndicesAttr())
            and given.Get(code) is not None
        ):
            indices = np.array(given.Get(code), np.int64)
            if len(astray := indices[(indices < 0) | (indices >= len(values))]):
                raise ValueError(
                    f"{self.name} has the index {astray[0]}, but {len(values):,} values"
                )
            values = values[indices]
        return values


class UsdPoints(UsdPrim):
    def __init__(self, path: Path, prim: str | None) -> None:
        super().__init__(path, prim, tuple(_ATTRIBUTES), _prefer)
        self._kind, self._position = _kind(self.prim), _position(self.prim)
        with usd_errors(DAMAGED):
            self._samples: list[float] = self._position.GetTimeSamples()
            self._bridges = _bridges(self.prim, self._samples)
            self._sources = list(self._find_sources())
        self._report_unread()

    def _find_sources(self) -> Iterator[_Source]:
        derived = set(self.prim.GetCustomDataByKey(DERIVED) or ())
        for name in _ATTRIBUTES[self._kind]:
            attribute = self.prim.GetAttribute(name)
            if attribute and name not in derived:
                said = attribute.HasAuthoredMetadata("interpolation")
                yield _Source(
                    name, attribute, attribute.GetMetadata("interpolation") if said else "vertex"
                )
        primvars = pxr("UsdGeom").PrimvarsAPI(self.prim)
        own = [primvar for primvar in primvars.GetPrimvars() if primvar.HasValue()]
        names = {primvar.GetName() for primvar in own}
        inherited = [p for p in primvars.FindPrimvarsWithInheritance() if p.GetName() not in names]
        for primvar in (*own, *inherited):
            name = primvar.GetName()
            if name not in derived:
                said = primvar.HasAuthoredInterpolation() or name not in names
                # In USD a primvar overrides the attribute of its name.
                short = "ids" if name == OWN_IDS else primvar.GetPrimvarName()
                name = short if name == OWN_IDS or short in ("widths", *VECTORS) else name
                yield _Source(
                    name, primvar.GetAttr(), primvar.GetInterpolation() if said else None, primvar
                )

    def _report_unread(self) -> None:
        if self._kind != "Points":
            parts = "vertices" if self._kind == "Mesh" else "instances"
            log.info("only the %s of the %s %s are read", parts, self._kind, self.prim.GetPath())
        custom = [
            attribute.GetName()
            for attribute in self.prim.GetAuthoredAttributes()
            if not attribute.GetNamespace().startswith(("primvars", "xformOp"))
            and attribute.GetName() not in self.prim.GetPrimDefinition().GetPropertyNames()
        ]
        if custom:
            log.info("these attributes are not primvars, and are not read: %s", listed(custom))

    # ---- Time ----

    @functools.cached_property
    def frames(self) -> list[float]:
        """The samples of the position; if that is still, every frame in which anything changes."""
        samples = [code for code in self._samples if code not in self._bridges]
        if len(samples) > 1:
            return samples
        attributes = [source.attribute for source in self._sources]
        attributes += [s.primvar.GetIndicesAttr() for s in self._sources if s.primvar]
        attributes.append(self.prim.GetAttribute("invisibleIds"))
        with usd_errors(DAMAGED):
            varying = (keys for keys in map(keys_of, filter(None, attributes)) if len(keys) > 1)
            motion = self.motion_codes()
            keys = sorted(
                {key for keys in varying for key in keys} | set(motion if len(motion) > 1 else ())
            )
        if not keys:
            return samples or motion
        if not keys[-1] - keys[0] < MAX_FRAMES:
            return keys
        whole = range(math.ceil(keys[0]), math.floor(keys[-1]) + 1)
        return list(map(float, whole)) if len(whole) > 1 else keys

    def _count(self, code: float) -> int:
        return len(_array_at(self._position, code) or ())

    def _has_velocities(self, sample: float) -> bool:
        """Whether USD would move the points of `sample` along their velocities."""
        velocities = self.prim.GetAttribute("velocities")
        return (
            sample in velocities.GetTimeSamples()
            and len(velocities.Get(sample) or ()) == self._count(sample) > 0
        )

    def _hold_the_same_particles(self, a: float, b: float) -> bool:
        ids = [s for s in self._sources if s.name in ("ids", "primvars:id", "primvars:emitter_id")]
        return self._count(a) == self._count(b) and all(
            np.array_equal(s.attribute.Get(a) or (), s.attribute.Get(b) or ()) for s in ids
        )

    def _times(self, code: float) -> tuple[float, float]:
        """When to read the position, and when the rest. Rows of two samples are blended only if
        they are the same particles."""
        samples = self._samples
        if not samples or code in samples:
            return code, code
        if len(samples) == 1:
            # A lone sample is still, but for the subframes of motion blur.
            return code if abs(code - samples[0]) < 1 else samples[0], code
        if not samples[0] < code < samples[-1]:
            raise ValueError(
                f"it has no frame {code:g}: its points run from {samples[0]:g} to {samples[-1]:g}"
            )
        before, after = samples[bisect.bisect(samples, code) - 1 :][:2]
        if self._hold_the_same_particles(before, after):
            return code, code
        if before in self._bridges:
            return before, before
        velocities = self.prim.GetAttribute("velocities")
        blends = self._count(before) == self._count(after) and (
            tuple(velocities.GetBracketingTimeSamples(code)) != (before, after)
        )
        if blends or not self._has_velocities(before):
            raise ValueError(
                f"frame {code:g} lies between {before:g} and {after:g}, which hold different "
                "particles or another order, and no velocities lead from one to the other"
            )
        return code, before

    # ---- Values ----

    def _local_points(self, code: float) -> Array:
        geom, count = pxr("UsdGeom"), self._count(code)
        if not count:
            return np.empty((0, 3), np.float32)
        if self._kind == "PointInstancer":
            instancer = geom.PointInstancer(self.prim)
            matrices = instancer.ComputeInstanceTransformsAtTime(
                code, code, instancer.IncludeProtoXform, instancer.IgnoreMask
            )
            if len(matrices) != count:
                raise ValueError(
                    f"its prototypes or other arrays do not fit its {count:,} positions"
                )
            return np.array(matrices)[:, 3, :3]
        between = self._samples and code not in self._samples
        moved = geom.PointBased(self.prim).ComputePointsAtTime(code, code) if between else None
        return _as_array(moved or self._position.Get(code))

    def _per_point(self, source: _Source, values: Array, count: int) -> Array | None:
        """A row for each point, or None if the values are not one for each or one for all."""
        name, interpolation = source.name, source.interpolation
        if self._kind == "Mesh" and interpolation in ("uniform", "faceVarying"):
            log.warning("%s belongs to the faces, and is not read", name)
            return None
        is_identity = name in ("ids", "primvars:id")
        if len(values) == 1 and not (is_identity and count):
            return np.repeat(values, count, axis=0)
        # USD's default is constant, but some writers leave it unsaid on a value for each point.
        if len(values) == count and (interpolation != "constant" or count < 2):
            return values
        if not len(values):
            return None
        if interpolation in ("constant", None) and not (is_identity and interpolation is None):
            if name in COLUMNS or name in VECTORS:
                log.warning("%s is constant, so only the first of its values is read", name)
                return np.repeat(values[:1], count, axis=0)
            if is_identity or values.size > _LONGEST_CONSTANT:
                log.warning("the constant %s, of %s values, is not read", name, f"{len(values):,}")
                return None
            return np.repeat(values.reshape(1, -1), count, axis=0)
        if count and not len(values) % count and name not in COLUMNS:
            return values.reshape(count, -1)  # an elementSize that was left unsaid
        raise ValueError(f"{name} has {len(values):,} values for {count:,} points")

    def _arrays(self, moved_to: float, code: float) -> tuple[dict[str, Array], dict[str, Declared]]:
        arrays, declared = {"points": self._local_points(moved_to)}, {}
        count = len(arrays["points"])
        for source in self._sources:
            name = source.name
            if name == "primvars:id" and not len(arrays.get("ids", ())):
                name = "ids"
            values = source.elements(code)
            if values is not None and (rows := self._per_point(source, values, count)) is not None:
                arrays[name] = rows
                interpolation = source.interpolation or (
                    "vertex" if len(values) == count else "constant"
                )
                type_name = str(source.attribute.GetTypeName())
                declared[name] = Declared(type_name, interpolation, rows.dtype, rows.shape[1:])
        for name, values in arrays.items():
            width = 3 if name in VECTORS else len(COLUMNS.get(name, ()))
            if width and (
                values.shape[1:] != (width,)[: width - 1] or values.dtype.kind not in "fiu"
            ):
                raise ValueError(f"{name} must hold {width} number(s) for each point")
        if self._kind == "PointInstancer":
            instancer = pxr("UsdGeom").PointInstancer(self.prim)
            if instancer.GetInvisibleIdsAttr().HasAuthoredValue() or self.prim.HasAuthoredMetadata(
                "inactiveIds"
            ):
                arrays.setdefault("ids", np.arange(count))  # the schema's rule
            if mask := instancer.ComputeMaskAtTime(code):
                arrays = {name: values[np.array(mask, bool)] for name, values in arrays.items()}
        return arrays, declared

    def _in_world(
        self, arrays: dict[str, Array], declared: dict[str, Declared], code: float
    ) -> None:
        matrix = self.world_matrix(code)
        with np.errstate(all="ignore"):
            for name in filter(arrays.__contains__, _IN_WORLD):
                world = to_world(name, arrays[name], matrix)
                dtype = np.dtype(np.float32) if name == "points" else arrays[name].dtype
                if name != "points" or (world.dtype != dtype and not needs_float64(world)):
                    world = world.astype(dtype, copy=False)
                arrays[name] = world
        self._report_local(declared, matrix)

    def _report_local(self, declared: dict[str, Declared], matrix: Array) -> None:
        roles = ("point", "vector", "normal", "quat")
        is_turned_or_scaled = not np.array_equal(matrix[:3, :3], np.eye(3))
        local = [
            name
            for name, own in declared.items()
            if name not in _IN_WORLD
            and (
                own.type_name.startswith(roles)
                or (is_turned_or_scaled and name.removeprefix("primvars:") in _SPATIAL_NAMES)
            )
        ]
        if local and not np.array_equal(matrix, np.eye(4)):
            log.warning("the points are in world space, but these stay local: %s", listed(local))
        if "velocities" in declared and self._is_carried:
            log.warning("the prim's transform is animated, and the velocities leave out its motion")
        if "primvars:skel:jointIndices" in declared:
            log.warning("the points are bound to a skeleton, and are read without its pose")

    @functools.cached_property
    def _is_carried(self) -> bool:
        matrices = map(self.world_matrix, self.motion_codes())
        return any(not np.array_equal(a, b) for a, b in itertools.pairwise(matrices))

    def at(self, frame: Number | None) -> tuple[Array, Header]:
        code = code_for(frame, self.frames if frame is None else [], "cache")
        with usd_errors(DAMAGED):
            times = self._times(code)
            with naming(f"at frame {code:g}"):
                arrays, declared = self._arrays(*times)
            self._in_world(arrays, declared, code)
        columns: Columns = {}
        for name in dict.fromkeys([*filter(arrays.__contains__, COLUMNS), *arrays]):
            own = COLUMNS.get(name, (name.removeprefix("primvars:"),))
            for column, values in zip(
                own, arrays[name].T if len(own) > 1 else [arrays[name]], strict=True
            ):
                columns[name if column in columns else column] = values
        points = standardized(join(compact_text(columns)))
        return points, Header(stage=self.info(), declared=declared)
