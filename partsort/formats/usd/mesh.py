"""A UsdGeom.Mesh's polygons, followed through time if they move."""

from __future__ import annotations

import itertools
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base import arguments
from ...base.arrays import Array
from ...base.frames import frame_time_us
from ...base.matrices import rotated_axes, to_world
from ...emit.shapes import check_sampling
from ..files import log
from ..record import Creases, Playback, Polygons
from .skin import Skin
from .stage import (
    DAMAGED,
    Attribute,
    UsdPrim,
    keys_of,
    lineage,
    motion_codes_of,
    pxr,
    usd_errors,
    world_matrix_of,
)

#: How far a path may stray from the line between two samples, as a share of the mesh's diagonal.
_TOLERANCE = 5e-4
#: A share of the time between two samples. A look at the middle alone would miss two whole turns.
_OFF_CENTRE = 0.381966
_VERTICES_PROBED = 256
_SAME_FACES = "a mesh is followed only if it keeps its vertices and faces"


class _MovingMesh:
    """A mesh's vertices at any time code.

    The carrier prim, if any, is the effect's origin. The origin applies its translation and
    rotation at each birth, so they are left out here. The carrier's scale is kept.
    """

    def __init__(self, source: UsdPrim, carrier_path: str | None) -> None:
        self._points = pxr("UsdGeom").Mesh(source.prim).GetPointsAttr()
        self._skin = Skin.of(source.prim)
        if self._skin and self._skin.has_unweighted_points():
            log.warning(
                "%s: some points have no joint weights, so USD puts them at the skeleton's origin",
                source.path,
            )
        self._space = self._skin.space if self._skin else source.prim
        self._carrier = next(
            (prim for prim in lineage(source.prim) if str(prim.GetPath()) == carrier_path), None
        )
        self._point_codes = keys_of(self._points) + (self._skin.key_codes() if self._skin else [])
        carrier_codes = motion_codes_of(self._carrier) if self._carrier else []
        self._motion_codes = sorted({*motion_codes_of(self._space), *carrier_codes})
        earliest = pxr("Usd").TimeCode.EarliestTime()
        self.vertex_count = len(self._points.Get(earliest) or ())
        self.first_points, self.first_matrix = self.points(earliest), self.matrix(earliest)

    def points(self, code: Any) -> Array:
        """The points in the mesh's own space, or in its skeleton's space."""
        points = self._points.Get(code) or ()
        if len(points) != self.vertex_count:
            raise ValueError(
                f"its points go from {self.vertex_count:,} to {len(points):,} at time code "
                f"{code:g}; {_SAME_FACES}"
            )
        if self._skin and len(points):
            self._skin.deform(points, code)
        return np.asarray(points).reshape(-1, 3)

    def matrix(self, code: Any) -> Array:
        """The matrix from the points' space to the world's or the carrier's, for row vectors."""
        world = world_matrix_of(self._space, code)
        if self._carrier is None:
            return world
        carried = world_matrix_of(self._carrier, code)
        unturn = np.eye(4)
        unturn[:3, :3] = np.concatenate(rotated_axes("the origin's transform", carried.T[None])).T
        world[3, :3] -= carried[3, :3]
        world[:, :3] = to_world("vectors", world[:, :3], unturn)
        return world

    def vertices(self, code: Any, rows: Array | slice = slice(None)) -> Array:
        return to_world("points", self.points(code)[rows].astype(np.float64), self.matrix(code))

    def key_codes(self) -> list[float]:
        """The keys of whatever changes. There are none if the mesh is still."""
        between_keys = (
            start + (end - start) * _OFF_CENTRE
            for start, end in itertools.pairwise(self._motion_codes)
        )
        moves = not all(
            np.allclose(self.matrix(code), self.first_matrix, atol=1e-6)
            for code in itertools.chain(self._motion_codes, between_keys)
        )
        deforms = not all(
            np.array_equal(self.points(code), self.first_points) for code in self._point_codes
        )
        codes = (self._motion_codes if moves else []) + (self._point_codes if deforms else [])
        return sorted(set(codes))


def _probed_rows(points: Array) -> Array:
    """The outermost vertices, which a turn moves most, and some of the rest."""
    spread = np.arange(0, len(points), len(points) // _VERTICES_PROBED + 1)
    return np.concatenate([points.argmin(axis=0), points.argmax(axis=0), spread])


class _Probe(NamedTuple):
    time_us: int
    code: float
    vertices: Array  #: only the probed vertices


def _strays(start: _Probe, between: _Probe, end: _Probe) -> bool:
    """Whether some vertex is too far from the line between its two ends."""
    share = (between.time_us - start.time_us) / (end.time_us - start.time_us)
    off_line = between.vertices - start.vertices - (end.vertices - start.vertices) * share
    diagonal = np.linalg.norm(np.ptp(between.vertices, axis=0))
    rounding = 1e-6 * np.abs(between.vertices).max()  # of float32, which is no bend
    return bool(np.linalg.norm(off_line, axis=1).max() > _TOLERANCE * diagonal + rounding)


def _with_bends(mesh: _MovingMesh, keys: dict[int, float]) -> dict[int, float]:
    """From each sample's time to its code: the keys, and more wherever a path bends between two."""
    codes, rows = dict(keys), _probed_rows(mesh.first_points)

    def probe_between(start: _Probe, end: _Probe, share: float) -> _Probe:
        span_us = end.time_us - start.time_us
        offset_us = round(span_us * share)
        code = start.code + (end.code - start.code) * offset_us / span_us
        return _Probe(start.time_us + offset_us, code, mesh.vertices(code, rows))

    at_keys = (_Probe(time_us, code, mesh.vertices(code, rows)) for time_us, code in keys.items())
    for key_gap in itertools.pairwise(at_keys):
        gaps = [key_gap]
        while gaps:
            start, end = gaps.pop()
            if end.time_us - start.time_us < 2:
                continue
            middle = probe_between(start, end, 0.5)
            if _strays(start, middle, end) or _strays(
                start, probe_between(start, end, _OFF_CENTRE), end
            ):
                codes[middle.time_us] = middle.code
                check_sampling(len(codes), mesh.vertex_count)
                gaps += [(middle, end), (start, middle)]
    return dict(sorted(codes.items()))


def _sample_codes(
    mesh: _MovingMesh, codes_per_frame: Fraction, playback: Playback
) -> dict[int, float]:
    """From each sample's time in the scene to its code. Empty if the mesh is still."""
    codes = mesh.key_codes() if mesh.vertex_count else []
    check_sampling(len(codes), mesh.vertex_count)
    keys = {}
    for code in codes:
        frame = arguments.as_meant("a time code", code) / codes_per_frame
        keys[frame_time_us(frame, playback.fps, start_frame=playback.start_frame)] = code
    with np.errstate(all="ignore"):  # Mesh refuses vertices that are not finite
        return _with_bends(mesh, keys) if keys else {}


def _unchanging(attribute: Attribute) -> Array:
    first = np.array(attribute.Get(pxr("Usd").TimeCode.EarliestTime()) or (), np.int64)
    for code in keys_of(attribute):
        if not np.array_equal(attribute.Get(code) or (), first):
            raise ValueError(
                f"its {attribute.GetName()} change at time code {code:g}; {_SAME_FACES}"
            )
    return first


def _is_mirror(matrix: Array) -> bool:
    return bool(np.linalg.det(matrix[:3, :3]) < 0)


def _creases(schema: Any, vertex_count: int) -> Creases | None:
    """The creases of a smooth mesh, or None. A mesh that states no scheme is plain polygons."""
    scheme = schema.GetSubdivisionSchemeAttr()
    if not scheme.HasAuthoredValue() or scheme.Get() not in ("catmullClark", "loop"):
        return None

    def first(name: str, dtype: type) -> Array:
        values = schema.GetPrim().GetAttribute(name).Get(pxr("Usd").TimeCode.EarliestTime())
        return np.array(values or (), dtype)

    chains, lengths = first("creaseIndices", np.int64), first("creaseLengths", np.int64)
    sharpness = first("creaseSharpnesses", np.float64)
    edges, edge_sharpness = np.empty((0, 2), np.int64), np.empty(0)
    if len(lengths) and lengths.min() > 0 and lengths.sum() == len(chains):
        starts = np.delete(np.arange(len(chains)), np.cumsum(lengths) - 1)
        by_edge = np.repeat(sharpness, lengths - 1) if len(sharpness) == len(lengths) else sharpness
        if len(by_edge) == len(starts):
            edges, edge_sharpness = np.stack([chains[starts], chains[starts + 1]], 1), by_edge
    vertex_sharpness = np.zeros(vertex_count)
    for row, value in zip(
        first("cornerIndices", np.int64), first("cornerSharpnesses", np.float64), strict=False
    ):
        if 0 <= row < vertex_count:
            vertex_sharpness[row] = value
    pins_corners = schema.GetInterpolateBoundaryAttr().Get() == "edgeAndCorner"
    return Creases(edges, edge_sharpness, vertex_sharpness, pins_corners)


def read_polygons(path: Path, prim: str | None, playback: Playback) -> Polygons:
    source = UsdPrim(path, prim, ("Mesh",))
    with usd_errors(DAMAGED):
        schema = pxr("UsdGeom").Mesh(source.prim)
        sizes = _unchanging(schema.GetFaceVertexCountsAttr())
        corners = _unchanging(schema.GetFaceVertexIndicesAttr())
        holes = _unchanging(schema.GetHoleIndicesAttr())
        is_left_handed = schema.GetOrientationAttr().Get() == "leftHanded"
        mesh = _MovingMesh(source, playback.carrier_path)
        creases = _creases(schema, mesh.vertex_count)
        is_mirrored = _is_mirror(mesh.first_matrix)
        codes = _sample_codes(mesh, source.codes_per_frame(playback.fps), playback)
        if codes:
            vertices = np.empty((len(codes), mesh.vertex_count, 3))
            for sample, code in zip(vertices, codes.values(), strict=True):
                sample[:] = mesh.vertices(code)
        else:
            vertices = mesh.vertices(pxr("Usd").TimeCode.EarliestTime())
        if any(_is_mirror(mesh.matrix(code)) != is_mirrored for code in codes.values()):
            log.warning("%s: the mesh's scale changes its sign, and its normals turn inward", path)
    if is_left_handed != is_mirrored:
        sizes, corners, holes = sizes[::-1], corners[::-1], len(sizes) - 1 - holes
    return Polygons(
        vertices, sizes, corners, source.paths, list(codes) or None, holes.tolist(), creases
    )
