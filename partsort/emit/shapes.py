"""The shapes from which an effect emits. All are immutable, and are filled evenly."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base import arguments, arrays
from ..base.arguments import Vector
from ..base.arrays import read_only
from ..base.value import Value
from .trajectory import rising_times

#: What is read of an animated mesh: its samples, and the vertices of them all.
MAX_MESH_SAMPLES, MAX_SAMPLED_VERTICES = 20_000, 20_000_000


def check_sampling(sample_count: int, vertex_count: int) -> None:
    """For the readers of animated meshes, before they take the memory."""
    if sample_count > MAX_MESH_SAMPLES or sample_count * vertex_count > MAX_SAMPLED_VERTICES:
        raise ValueError(
            f"its motion needs at least {sample_count:,} samples of {vertex_count:,} vertices, and "
            f"the most is {MAX_MESH_SAMPLES:,} samples, or {MAX_SAMPLED_VERTICES:,} vertices in "
            "all; use fewer frames or a coarser mesh"
        )


def _inner_radius(inner: object, radius: float) -> float:
    checked = arguments.real("inner", inner, 0)
    if checked > radius:
        raise ValueError(f"inner must be at most the radius, {radius:g}, not {inner}")
    return checked


class Box(Value):
    """A box around the origin, with these edge lengths along x, y and z."""

    size: Vector

    def __init__(self, size: ArrayLike) -> None:
        edges = arguments.vector("size", size)
        self._arguments = {"size": tuple(arguments.real("size", edge, 0) for edge in edges)}


class Disc(Value):
    """A disc across the effect's `direction`, filled from `inner` to `radius`."""

    radius: float
    inner: float

    def __init__(self, radius: float, *, inner: float = 0.0) -> None:
        radius = arguments.real("radius", radius, 0)
        self._arguments = {"radius": radius, "inner": _inner_radius(inner, radius)}


class Cylinder(Value):
    """A cylinder along the effect's `direction`, centred, and filled from `inner` to `radius`."""

    radius: float
    height: float
    inner: float

    def __init__(self, radius: float, height: float, *, inner: float = 0.0) -> None:
        radius = arguments.real("radius", radius, 0)
        self._arguments = {
            "radius": radius,
            "height": arguments.real("height", height, 0),
            "inner": _inner_radius(inner, radius),
        }


class Sphere(Value):
    """A sphere's surface, or with `inner`, all from that radius out. Births are aimed outward."""

    radius: float
    inner: float | None

    def __init__(self, radius: float, *, inner: float | None = None) -> None:
        radius = arguments.real("radius", radius, 0)
        checked_inner = None if inner is None else _inner_radius(inner, radius)
        self._arguments = {"radius": radius, "inner": checked_inner}


class Mesh(Value):
    """Triangles, filled by area. Births are aimed along each one's normal.

    Parameters
    ----------
    vertices
        (n, 3), about the effect's origin; or with `times_us`, (samples, n, 3).
    triangles
        (m, 3) indices of vertices, counter-clockwise as seen from outside.
    times_us
        The rising times of the samples of a mesh that deforms. It is linear between them and held
        beyond them, and is read at each birth. Triangles are drawn by their areas in the first.
    """

    vertices: NDArray[np.float64]
    triangles: NDArray[np.uint32]
    times_us: NDArray[np.int64] | None

    def __init__(
        self, vertices: ArrayLike, triangles: ArrayLike, *, times_us: ArrayLike | None = None
    ) -> None:
        times = None if times_us is None else read_only(rising_times(times_us))
        points = arrays.numbers("vertices", vertices).astype(np.float64)
        vertex_count = points.shape[-2] if points.ndim > 1 else 0
        corners = arrays.integers("triangles", triangles, 0, vertex_count - 1)
        if not corners.size:
            raise ValueError("triangles is empty, so the mesh has no area")
        if times is None and points.shape != (vertex_count, 3):
            raise ValueError(
                f"vertices must have shape (n, 3), or (samples, n, 3) with times_us, not "
                f"{points.shape}"
            )
        if times is not None and points.shape != (len(times), vertex_count, 3):
            raise ValueError(
                f"vertices must have shape ({len(times)}, n, 3), a sample for each of times_us, "
                f"not {points.shape}"
            )
        if corners.ndim != 2 or corners.shape[1] != 3:
            raise ValueError(f"triangles must have shape (n, 3), not {corners.shape}")
        arrays.refuse_rows("vertices", points, ~(np.abs(points) < 1e38), "does not fit float32")
        arrays.check_range("triangles", corners, 0, vertex_count - 1)
        corners = corners.astype(np.uint32)
        a, b, c = (points if times is None else points[0])[corners.T]
        if not np.square(np.cross(b - a, c - a)).any():
            where = "" if times is None else " in its first sample"
            raise ValueError(f"the triangles of the mesh have no area{where}")
        self._arguments = {
            "vertices": read_only(points),
            "triangles": read_only(corners),
            "times_us": times,
        }

    def __repr__(self) -> str:
        samples = "" if self.times_us is None else f", in {len(self.times_us):,} samples"
        counts = f"{len(self.triangles):,} triangles on {self.vertices.shape[-2]:,} vertices"
        return f"<Mesh of {counts}{samples}>"


Shape = Box | Disc | Cylinder | Sphere | Mesh
