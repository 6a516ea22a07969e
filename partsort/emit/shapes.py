"""The shapes from which an effect emits. All are immutable, and are filled evenly."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base import arguments, arrays, wording
from ..base.arguments import Vector
from ..base.arrays import read_only
from ..base.field_types import NOT_NEGATIVE, POINTS, either, list_of, optional, whole
from ..base.value import Field, Value
from .trajectory import SAMPLE_TIMES

#: The limits on an animated mesh: its samples, and the vertices of all its samples together.
MAX_MESH_SAMPLES, MAX_SAMPLED_VERTICES = 20_000, 20_000_000


def check_sampling(sample_count: int, vertex_count: int) -> None:
    """Refuses an animated mesh with too many samples, before a reader takes the memory."""
    if sample_count > MAX_MESH_SAMPLES or sample_count * vertex_count > MAX_SAMPLED_VERTICES:
        raise ValueError(
            f"its motion needs at least {sample_count:,} samples of {vertex_count:,} vertices, and "
            f"the most is {MAX_MESH_SAMPLES:,} samples, or {MAX_SAMPLED_VERTICES:,} vertices in "
            "all; use fewer frames or a coarser mesh"
        )


def _edges(name: str, given: object) -> Vector:
    x, y, z = (NOT_NEGATIVE.check(name, edge) for edge in arguments.vector(name, given))
    return x, y, z


def _vertices(name: str, given: object) -> NDArray[np.float64]:
    points = arrays.numbers(name, given).astype(np.float64)
    arrays.refuse_rows(name, points, ~(np.abs(points) < 1e38), "does not fit float32")
    return read_only(points)


def _triangles(name: str, given: object) -> NDArray[np.uint32]:
    corners = arrays.integers(name, given, 0, arguments.UINT32_MAX)
    if not corners.size:
        raise ValueError(f"{name} is empty, so the mesh has no area")
    if corners.ndim != 2 or corners.shape[1] != 3:
        raise ValueError(f"{name} must have shape (n, 3), not {corners.shape}")
    arrays.check_range(name, corners, 0, arguments.UINT32_MAX)
    return read_only(corners.astype(np.uint32))


class _Shape(Value):
    #: The word for this kind of shape in a scene file and a stamp. Some kinds have the same fields.
    _word: ClassVar[str]

    def _settle(self) -> None:
        inner, radius = self._kept.get("inner") or 0, self._kept.get("radius", 0)
        if inner > radius:
            raise ValueError(f"inner must be at most the radius, {radius:g}, not {inner:g}")

    def _contents(self) -> dict[str, Any]:
        return {"shape": self._word} | super()._contents()


class Box(_Shape):
    """A box around the origin."""

    _word = "box"
    size = Field(
        list_of("`[x, y, z]`", NOT_NEGATIVE, 3, 3).checked_by(_edges),
        "The box's edges along x, y and z.",
    )

    def __init__(self, size: ArrayLike) -> None:
        self._take(locals())


class Disc(_Shape):
    """A disc across the effect's `direction`."""

    _word = "disc"
    radius = Field(NOT_NEGATIVE, "The radius of the disc, which lies across `direction`.")
    inner = Field(NOT_NEGATIVE, "The radius of a hole in the middle.")

    def __init__(self, radius: float, *, inner: float = 0.0) -> None:
        self._take(locals())


class Cylinder(_Shape):
    """A cylinder along the effect's `direction`, with the origin at its centre."""

    _word = "cylinder"
    radius = Field(NOT_NEGATIVE, "The cylinder's radius.")
    height = Field(NOT_NEGATIVE, "The cylinder's length along `direction`.")
    inner = Field(NOT_NEGATIVE, "The radius of a hole along the axis.")

    def __init__(self, radius: float, height: float, *, inner: float = 0.0) -> None:
        self._take(locals())


class Sphere(_Shape):
    """A sphere around the origin. Births are aimed outward."""

    _word = "sphere"
    radius = Field(NOT_NEGATIVE, "The radius of the sphere, on whose surface particles are born.")
    inner = Field(optional(NOT_NEGATIVE), "Fills the sphere from this radius out.")

    def __init__(self, radius: float, *, inner: float | None = None) -> None:
        self._take(locals())


class Mesh(_Shape):
    """Triangles, filled by area. Births are aimed along each triangle's normal."""

    _word = "mesh"
    vertices = Field(
        either(POINTS, list_of("a list of those", POINTS)).checked_by(_vertices),
        "The vertices, about the effect's origin. A mesh that deforms has a list for each time.",
    )
    triangles = Field(
        list_of("list of `[a, b, c]`", list_of("triangle", whole(), 3, 3)).checked_by(_triangles),
        "The indices of each triangle's vertices, anticlockwise as seen from outside.",
    )
    times_us = Field(
        optional(SAMPLE_TIMES),
        "The rising times of a mesh that deforms. The mesh is linear between them, holds beyond "
        "them, and is read at each birth. Triangles are picked by their areas at the first time.",
    )

    def __init__(
        self, vertices: ArrayLike, triangles: ArrayLike, *, times_us: ArrayLike | None = None
    ) -> None:
        self._take(locals())

    def _settle(self) -> None:
        points, times, times_name = self.vertices, self.times_us, wording.name("times_us")
        vertex_count = points.shape[-2] if points.ndim > 1 else 0
        if times is None and points.shape != (vertex_count, 3):
            raise ValueError(
                f"vertices must have shape (n, 3), or (samples, n, 3) with {times_name}, not "
                f"{points.shape}"
            )
        if times is not None and points.shape != (len(times), vertex_count, 3):
            raise ValueError(
                f"vertices must have shape ({len(times)}, n, 3), a sample for each of "
                f"{times_name}, not {points.shape}"
            )
        arrays.check_range("triangles", self.triangles, 0, vertex_count - 1)
        a, b, c = (points if times is None else points[0])[self.triangles.T]
        if not np.square(np.cross(b - a, c - a)).any():
            where = "" if times is None else " in its first sample"
            raise ValueError(f"the triangles of the mesh have no area{where}")

    def __repr__(self) -> str:
        samples = "" if self.times_us is None else f", in {len(self.times_us):,} samples"
        counts = f"{len(self.triangles):,} triangles on {self.vertices.shape[-2]:,} vertices"
        return f"<Mesh of {counts}{samples}>"


Shape = Box | Disc | Cylinder | Sphere | Mesh


def word_of(shape: Shape) -> str:
    return shape._word
