"""Points, a PointInstancer's instances or a Mesh's vertices, as a table in world space."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.arguments import Number, naming
from ...base.arrays import Array
from ..columns import Columns, compact_text, join, standardized
from ..files import listed, log
from ..record import Header
from ..sequence import MAX_FRAMES
from .attributes import (
    BRIDGE_SHARE,
    BRIDGES,
    COLUMNS,
    DERIVED,
    MIXED,
    OWN_IDS,
    SIXTEEN_BITS,
    VECTORS,
    Declared,
)
from .mixing import mixed
from .skin import Skin
from .stage import (
    DAMAGED,
    Attribute,
    Prim,
    Primvar,
    UsdPrim,
    VtArray,
    code_for,
    keys_of,
    motion_codes_of,
    pxr,
    usd_errors,
)
from .world import moved_to_world

#: The kinds of prim, best first, and the attributes that each has beside its position.
_ATTRIBUTES = {
    "Points": ("ids", "velocities", "widths", *VECTORS),
    "PointInstancer": (
        "ids",
        "velocities",
        "accelerations",
        "protoIndices",
        "orientations",
        "orientationsf",
        "scales",
        "angularVelocities",
    ),
    "Mesh": ("velocities", *VECTORS),
}
_LONGEST_CONSTANT = 16  # numbers; a constant is copied to every row
_SHARE_TOLERANCE = 1e-7


def _kind(prim: Prim) -> str:
    return next(kind for kind in _ATTRIBUTES if prim.IsA(getattr(pxr("UsdGeom"), kind)))


def _position(prim: Prim) -> Attribute:
    return prim.GetAttribute("positions" if _kind(prim) == "PointInstancer" else "points")


def _array_at(attribute: Attribute, code: float) -> VtArray | None:
    """The value of one of the schema's arrays, which a file may have given another type."""
    value = attribute.Get(code)
    if value is not None and not type(value).__name__.endswith("Array"):
        raise ValueError(
            f"{attribute.GetName()} must be {attribute.GetTypeName()}, not {type(value).__name__}"
        )
    return value


def _ever_has_points(prim: Prim) -> bool:
    position = _position(prim)
    codes = position.GetTimeSamples()
    if not codes:
        codes = [0]
    return any(_array_at(position, code) for code in codes)


def _prefer(prims: list[Prim]) -> list[Prim]:
    """The drawn prims of the best kind that has points; if all are empty, of the best kind."""
    prototypes = set()
    for prim in prims:
        if _kind(prim) == "PointInstancer":
            prototypes.update(prim.GetRelationship("prototypes").GetForwardedTargets())
            # Whatever stands under an instancer is drawn only through it.
            prototypes.update(child.GetPath() for child in prim.GetChildren())
    drawn = [prim for prim in prims if prototypes.isdisjoint(prim.GetPath().GetPrefixes())]
    by_kind = [[prim for prim in drawn if _kind(prim) == kind] for kind in _ATTRIBUTES]
    for group in by_kind:
        with_points = [prim for prim in group if _ever_has_points(prim)]
        if with_points:
            return with_points
    return next((group for group in by_kind if group), [])


def _as_array(value: VtArray) -> Array:
    """A USD array as NumPy's. Text comes as objects, so that no long value widens all."""
    if len(value) and isinstance(value[0], str):
        return np.array(list(value), object)
    array = np.array(value)
    return array.astype(str).astype(object) if array.dtype.hasobject else array


def _bridges(prim: Prim, samples: list[float]) -> set[float]:
    """The samples that are no frames. USD retimes them, and not the list of their times."""
    listed_times = prim.GetCustomDataByKey(BRIDGES)
    if not listed_times:
        return set()
    # A bridge's place between two frames outlasts any retiming, even a flattened retiming.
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


class _Field(NamedTuple):
    """An attribute that may give columns."""

    name: str
    attribute: Attribute
    interpolation: str | None  # None where the file does not say
    primvar: Primvar = None

    def elements(self, code: float) -> Array | None:
        """A row for each element, through the indices if there are any."""
        is_array = self.attribute.GetTypeName().isArray
        value = _array_at(self.attribute, code) if is_array else self.attribute.Get(code)
        if value is None:
            return None
        values = _as_array(value if is_array else [value])
        if self.attribute.GetCustomDataByKey(SIXTEEN_BITS):
            values = values.astype(np.uint16)
        if self.attribute.GetCustomDataByKey(MIXED) and values.dtype.kind in "iu":
            values = mixed(values)
        size = self.primvar.GetElementSize() if self.primvar else 1
        if size > 1 and not len(values) % size:
            values = values.reshape(len(values) // size, size * math.prod(values.shape[1:]))
        return self._through_indices(values, code) if self.primvar else values

    def _through_indices(self, values: Array, code: float) -> Array:
        """The values that the primvar's indices pick, or all of them if it has none."""
        attribute = self.primvar.GetIndicesAttr()
        given = attribute.Get(code) if attribute else None
        if given is None:
            return values
        indices = np.array(given, np.int64)
        astray = indices[(indices < 0) | (indices >= len(values))]
        if len(astray):
            raise ValueError(f"{self.name} has the index {astray[0]}, but {len(values):,} values")
        return values[indices]


def _field_name(primvar: Primvar) -> str:
    """The name that a primvar is read under. In USD it overrides the attribute of its name."""
    if primvar.GetName() == OWN_IDS:
        return "ids"
    if primvar.GetPrimvarName() in ("widths", *VECTORS):
        return str(primvar.GetPrimvarName())
    return str(primvar.GetName())


def _check_widths(arrays: dict[str, Array]) -> None:
    """Refuses an attribute that partsort knows, if it has the wrong kind of value."""
    for name, values in arrays.items():
        if name in VECTORS:
            width = 3
        elif name in COLUMNS:
            width = len(COLUMNS[name])
        else:
            continue
        row_shape = (width,) if width > 1 else ()
        if values.shape[1:] != row_shape or values.dtype.kind not in "fiu":
            raise ValueError(f"{name} must hold {width} number(s) for each point")


def _as_columns(arrays: dict[str, Array]) -> Columns:
    """Attributes under the names of their columns, with partsort's own columns first."""
    known = [name for name in COLUMNS if name in arrays]
    others = [name for name in arrays if name not in COLUMNS]
    columns: Columns = {}
    for name in known + others:
        column_names = COLUMNS.get(name, (name.removeprefix("primvars:"),))
        parts = arrays[name].T if len(column_names) > 1 else [arrays[name]]
        for column_name, values in zip(column_names, parts, strict=True):
            is_taken = column_name in columns
            columns[name if is_taken else column_name] = values
    return columns


class UsdPoints(UsdPrim):
    """A prim that has points, read at any time code."""

    def __init__(self, path: Path, prim: str | None) -> None:
        super().__init__(path, prim, tuple(_ATTRIBUTES), _prefer)
        self._kind, self._position = _kind(self.prim), _position(self.prim)
        with usd_errors(DAMAGED):
            self._samples: list[float] = self._position.GetTimeSamples()
            self._bridges = _bridges(self.prim, self._samples)
            self._fields = list(self._find_fields())
            self._skin = Skin.of(self.prim)
        #: The prim in whose space the points are.
        self._space = self._skin.space if self._skin else self.prim
        self._report_unread()

    def _find_fields(self) -> Iterator[_Field]:
        derived = set(self.prim.GetCustomDataByKey(DERIVED) or ())
        for name in _ATTRIBUTES[self._kind]:
            attribute = self.prim.GetAttribute(name)
            if attribute and name not in derived:
                interpolation = "vertex"
                if attribute.HasAuthoredMetadata("interpolation"):
                    interpolation = attribute.GetMetadata("interpolation")
                yield _Field(name, attribute, interpolation)
        primvars = pxr("UsdGeom").PrimvarsAPI(self.prim)
        local = [primvar for primvar in primvars.GetPrimvars() if primvar.HasValue()]
        local_names = {primvar.GetName() for primvar in local}
        inherited = [
            primvar
            for primvar in primvars.FindPrimvarsWithInheritance()
            if primvar.GetName() not in local_names
        ]
        for primvar in local + inherited:
            if primvar.GetName() in derived:
                continue
            is_stated = primvar.HasAuthoredInterpolation() or primvar.GetName() not in local_names
            stated = primvar.GetInterpolation() if is_stated else None
            yield _Field(_field_name(primvar), primvar.GetAttr(), stated, primvar)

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
        attributes = [field.attribute for field in self._fields]
        attributes += [field.primvar.GetIndicesAttr() for field in self._fields if field.primvar]
        attributes.append(self.prim.GetAttribute("invisibleIds"))
        with usd_errors(DAMAGED):
            key_lists = [keys_of(attribute) for attribute in attributes if attribute]
            key_lists += [sorted(set(self._skin.key_codes()))] if self._skin else []
            motion = motion_codes_of(self._space)
        varying = [key_list for key_list in (*key_lists, motion) if len(key_list) > 1]
        keys = sorted({key for key_list in varying for key in key_list})
        if not keys:
            return samples if samples else motion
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

    def _hold_the_same_particles(self, before: float, after: float) -> bool:
        """Whether two samples have the same count, and the same identities in the same order."""
        if self._count(before) != self._count(after):
            return False
        return all(
            np.array_equal(field.attribute.Get(before) or (), field.attribute.Get(after) or ())
            for field in self._fields
            if field.name in ("ids", "primvars:id", "primvars:emitter_id")
        )

    def _times(self, code: float) -> tuple[float, float]:
        """When to read the position, and when the rest. Rows of two samples are blended only if
        they are the same particles."""
        samples = self._samples
        if not samples or code in samples:
            return code, code
        if len(samples) == 1:
            # A lone sample is still, but for the subframes of motion blur.
            is_subframe = abs(code - samples[0]) < 1
            return (code, code) if is_subframe else (samples[0], code)
        if not samples[0] < code < samples[-1]:
            raise ValueError(
                f"it has no frame {code:g}: its points run from {samples[0]:g} to {samples[-1]:g}"
            )
        index = bisect.bisect(samples, code)
        before, after = samples[index - 1], samples[index]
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
        """The positions in the prim's space, moved along their velocities between samples."""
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
        points = None
        if self._samples and code not in self._samples:
            points = geom.PointBased(self.prim).ComputePointsAtTime(code, code)
        points = points or self._position.Get(code)
        if self._skin:
            self._skin.deform(points, code)
        return _as_array(points)

    def _per_point(self, field: _Field, values: Array, count: int) -> Array | None:
        """A row for each point, or None if the values are not one for each or one for all."""
        name, interpolation = field.name, field.interpolation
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
        """Each attribute with a row for each visible point, and how the file declared it.

        The positions are those at `moved_to`, and the rest is read at `code`.
        """
        arrays = {"points": self._local_points(moved_to)}
        declared = {}
        count = len(arrays["points"])
        for field in self._fields:
            name = field.name
            if name == "primvars:id" and not len(arrays.get("ids", ())):
                name = "ids"
            values = field.elements(code)
            if values is None:
                continue
            rows = self._per_point(field, values, count)
            if rows is None:
                continue
            arrays[name] = rows
            interpolation = field.interpolation
            if not interpolation:
                interpolation = "vertex" if len(values) == count else "constant"
            type_name = str(field.attribute.GetTypeName())
            declared[name] = Declared(type_name, interpolation, rows.dtype, rows.shape[1:])
        _check_widths(arrays)
        if self._kind == "PointInstancer":
            instancer = pxr("UsdGeom").PointInstancer(self.prim)
            has_invisible = instancer.GetInvisibleIdsAttr().HasAuthoredValue()
            if has_invisible or self.prim.HasAuthoredMetadata("inactiveIds"):
                arrays.setdefault("ids", np.arange(count))  # the schema's rule
            if mask := instancer.ComputeMaskAtTime(code):
                arrays = {name: values[np.array(mask, bool)] for name, values in arrays.items()}
        return arrays, declared

    def at(self, frame: Number | None) -> tuple[Array, Header]:
        codes = self.frames if frame is None else []
        # Points that only a skeleton moves can be read with no frame, in their first pose.
        code = code_for(frame, codes[:1] if self._skin and not self._samples else codes, "cache")
        with usd_errors(DAMAGED):
            times = self._times(code)
            with naming(f"at frame {code:g}"):
                arrays, declared = self._arrays(*times)
            arrays = moved_to_world(arrays, declared, self._space, code)
        points = standardized(join(compact_text(_as_columns(arrays))))
        return points, Header(stage=self.info(), declared=declared)
