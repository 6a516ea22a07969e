"""Polygons as triangles that cover them exactly.

This is partsort's own work and not a library's, since which triangles there are decides where each
particle is born, and that must be the same on every machine.
"""

from __future__ import annotations

from collections import deque

import numpy as np
from numpy.typing import NDArray

from .files import log

MAX_CONCAVE_CORNERS = 10_000  # the work grows with the square of the corners
#: The share of a face that its fan may cover backwards, as float32 corners in a line do.
_ROUNDING = 1e-6
_NO_AREA = 1e-13  # in a face of size 1, what rounding leaves of three corners in a line

_Points = NDArray[np.float64]
_Indices = NDArray[np.int64]


def _twice_area(a: _Points, b: _Points, c: _Points) -> _Points:
    """Twice the area of triangles in the plane, positive for a triangle that runs anticlockwise."""
    ab, ac = b - a, c - a
    return ab[..., 0] * ac[..., 1] - ab[..., 1] * ac[..., 0]


def _flattened(points: _Points, normal: _Points) -> _Points:
    """A face as seen along the axis nearest to its normal: anticlockwise, and of size 1."""
    axis = int(np.abs(normal).argmax())
    across = [(axis + 1) % 3, (axis + 2) % 3]
    flat: _Points = (points - points[0])[:, across if normal[axis] > 0 else across[::-1]]
    return flat / float(np.abs(flat).max())


def _is_ear(a: _Points, b: _Points, c: _Points, others: _Points) -> bool:
    """Whether the corner `b` can be cut off: it is convex, and holds none of the `others`."""
    area = _twice_area(a, b, c)
    if area <= _NO_AREA:
        return bool(area >= -_NO_AREA)
    is_inside = _twice_area(a, b, others) >= -_NO_AREA
    is_inside &= _twice_area(b, c, others) >= -_NO_AREA
    is_inside &= _twice_area(c, a, others) >= -_NO_AREA
    # A face with a hole passes twice through the ends of the cut that leads to it.
    inside = others[is_inside]
    return bool((inside[:, None] == np.stack([a, b, c])).all(axis=2).any(axis=1).all())


def _clip_ears(points: _Points) -> list[tuple[int, int, int]] | None:
    """The triangles of an anticlockwise polygon, or None if it crosses itself."""
    count = len(points)
    before, after = np.roll(np.arange(count), 1), np.roll(np.arange(count), -1)
    # An ear that holds any corner holds one that is not convex, so only those are tested.
    can_block = _twice_area(points[before], points, points[after]) <= _NO_AREA
    triangles: list[tuple[int, int, int]] = []
    # A corner can become an ear only when a neighbour is cut off, and is then tried again.
    to_try, is_cut = deque(range(count)), np.zeros(count, bool)
    while to_try and len(triangles) < count - 2:
        b = to_try.popleft()
        a, c = before[b], after[b]
        if not is_cut[b] and _is_ear(points[a], points[b], points[c], points[can_block]):
            triangles.append((a, b, c))
            after[a], before[c], can_block[b], is_cut[b] = c, a, False, True
            to_try += (a, c)
    return triangles if len(triangles) == count - 2 else None


def triangles_of(vertices: _Points, sizes: _Indices, corners: _Indices) -> _Indices:
    """(m, 3) rows of `vertices`, for faces of `sizes` corners each, which `corners` lists in turn.

    A face is a fan from its first corner wherever that covers it, as it does any convex face.
    """
    face_starts, triangle_counts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    first_triangles = np.cumsum(triangle_counts) - triangle_counts
    faces = np.repeat(np.arange(len(sizes)), triangle_counts)
    seconds = face_starts[faces] + 1 + np.arange(len(faces)) - first_triangles[faces]
    triangles = corners[np.stack([face_starts[faces], seconds, seconds + 1], axis=1)]

    def sum_by_face(values: _Points) -> _Points:
        return np.bincount(faces, values, len(sizes)).astype(np.float64)

    # A fan covers its face unless some of its triangles face the other way.
    a, b, c = vertices[triangles.T]
    normals = np.cross(b - a, c - a)
    face_normals = np.stack([sum_by_face(part) for part in normals.T], axis=1)
    facing = (normals * face_normals[faces]).sum(axis=1)
    is_concave = sum_by_face(np.maximum(-facing, 0)) > _ROUNDING * sum_by_face(facing)

    if (most := sizes[is_concave].max(initial=0)) > MAX_CONCAVE_CORNERS:
        raise ValueError(
            f"a concave face has {most:,} corners, and the most is {MAX_CONCAVE_CORNERS:,}; "
            "triangulate the mesh in the program that made it"
        )
    crossed = []
    for face in np.flatnonzero(is_concave):
        outline = corners[face_starts[face] :][: sizes[face]]
        if ears := _clip_ears(_flattened(vertices[outline], face_normals[face])):
            triangles[first_triangles[face] :][: len(ears)] = outline[np.array(ears)]
        else:
            crossed.append(face)
    if crossed:
        log.warning("face %d of the mesh crosses itself, so it may emit outside itself", crossed[0])
    return triangles
