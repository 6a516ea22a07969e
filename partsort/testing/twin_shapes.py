"""Where on its shape a particle is born, for the slow twin of `Effect.at`."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..emit.shapes import Box, Cylinder, Disc, Mesh, Sphere

if TYPE_CHECKING:
    from ..emit.shapes import Shape

Vector: TypeAlias = NDArray[np.float64]
#: From a channel to one particle's random number on it, which is in [0, 1).
Draw: TypeAlias = Callable[[int], float]

ZERO: Vector = np.zeros(3)
Z_AXIS: Vector = np.array([0.0, 0.0, 1.0])
_FOR_SHAPE = 0x300


class Birthplace(NamedTuple):
    """In the origin's frame."""

    place: Vector
    aim: Vector
    velocity: Vector = ZERO  # of the shape itself, at that place


def as_vector(parts: ArrayLike) -> Vector:
    return np.array(parts, np.float64)


def unit(parts: ArrayLike) -> Vector:
    """The vector with a length of 1. Zero stays zero."""
    vector = as_vector(parts)
    return vector / (math.hypot(*vector) or 1)


def rotated(quaternion: Vector, vector: Vector) -> Vector:
    axis, w = quaternion[:3], quaternion[3]
    return as_vector(vector + 2 * np.cross(axis, np.cross(axis, vector) + w * vector))


def combined(second: Vector, first: Vector) -> Vector:
    """The quaternion of one turn and then another."""
    axis = second[3] * first[:3] + first[3] * second[:3] + np.cross(second[:3], first[:3])
    return as_vector([*axis, second[3] * first[3] - second[:3] @ first[:3]])


def turned_between(start: Vector, end: Vector, vector: Vector) -> Vector:
    """By the shortest turn from one unit vector to another. Opposites have a fixed half turn."""
    if math.hypot(*(start + end)) < 1e-6:
        return rotated(as_vector([*np.cross(start, around(start, 1, 0, 0)), 0]), vector)
    return rotated(unit([*np.cross(start, end), 1 + start @ end]), vector)


def around(axis: Vector, radius: float, turns: float, height: float) -> Vector:
    """Cylindrical coordinates about a unit axis, onto which the z axis is mirrored."""
    mirror = unit(axis - Z_AXIS if axis[2] < 0 else axis + Z_AXIS)
    flat = radius * as_vector([math.cos(math.tau * turns), math.sin(math.tau * turns), 0])
    return flat - 2 * mirror * float(mirror @ flat) + height * axis


def on_cap(axis: Vector, half_angle_deg: float, down: float, turns: float) -> Vector:
    """A unit vector within that angle of the axis. Even shares fill the cap evenly."""
    cosine = 1 - down * (1 - math.cos(math.radians(half_angle_deg)))
    return around(axis, math.sqrt(1 - cosine**2), turns, cosine)


def in_ball(draw: Draw, first_channel: int) -> Vector:
    tries = (
        as_vector([2 * draw(channel + axis) - 1 for axis in range(3)])
        for channel in itertools.count(first_channel, 3)
    )
    return next(point for point in tries if point @ point <= 1)


def _radius_holding(share: float, inner: float, outer: float, dimensions: int) -> float:
    """The radius within which lies that share of a ring's area, or of a shell's volume."""
    least, most = inner**dimensions, outer**dimensions
    return math.pow(least + (most - least) * share, 1 / dimensions)


def _vertices_at(mesh: Mesh, time_us: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Their positions and velocities. At the last sample, they have those that they came with."""
    if mesh.times_us is None:
        return mesh.vertices, np.zeros_like(mesh.vertices)
    times_us = mesh.times_us.tolist()
    after = bisect.bisect(times_us, time_us)
    if time_us == times_us[-1]:
        after -= 1
    if after in (0, len(times_us)):
        held = mesh.vertices[max(after - 1, 0)]
        return held, np.zeros_like(held)
    start, end = mesh.vertices[after - 1], mesh.vertices[after]
    per_us = (end - start) / (times_us[after] - times_us[after - 1])
    return start + per_us * (time_us - times_us[after - 1]), per_us * 1e6


def _on_mesh(
    mesh: Mesh, aim: Vector, time_us: float, u: float, v: float, area_share: float
) -> Birthplace:
    first_sample = mesh.vertices if mesh.times_us is None else mesh.vertices[0]
    a, b, c = first_sample[mesh.triangles.T]
    running_areas = np.linalg.norm(np.cross(b - a, c - a), axis=1).cumsum().tolist()
    triangle = mesh.triangles[bisect.bisect(running_areas, area_share * running_areas[-1])]
    if u + v > 1:
        u, v = 1 - u, 1 - v
    positions, velocities = _vertices_at(mesh, time_us)
    a, b, c = positions[triangle]
    velocity = as_vector([1 - u - v, u, v]) @ velocities[triangle]
    normal = unit(np.cross(b - a, c - a))  # a triangle that has collapsed has none
    return Birthplace(a + u * (b - a) + v * (c - a), normal if normal.any() else aim, velocity)


def on_shape(shape: Shape | None, aim: Vector, time_us: float, draw: Draw) -> Birthplace:
    """`aim` is the effect's direction, as a unit vector, and `time_us` is that of the birth."""
    u, v, w = (draw(_FOR_SHAPE + index) for index in range(3))
    match shape:
        case Box():
            return Birthplace((as_vector([u, v, w]) - 0.5) * as_vector(shape.size), aim)
        case Disc() | Cylinder():
            radius = _radius_holding(u, shape.inner, shape.radius, 2)
            height = shape.height if isinstance(shape, Cylinder) else 0
            return Birthplace(around(aim, radius, v, (w - 0.5) * height), aim)
        case Sphere():
            inner = shape.radius if shape.inner is None else shape.inner
            normal = on_cap(Z_AXIS, 180, u, v)
            return Birthplace(_radius_holding(w, inner, shape.radius, 3) * normal, normal)
        case Mesh():
            return _on_mesh(shape, aim, time_us, u, v, w)
    return Birthplace(ZERO, aim)
