"""Catmull and Clark's subdivision, from a cage to faces that lie close to its smooth surface."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..emit.shapes import MAX_SAMPLED_VERTICES
from .record import Creases

_LEVELS = 2
_MOST_VERTICES = 1_000_000  # a cage that would pass this count is close to its surface already


class Faces(NamedTuple):
    sizes: Array
    corners: Array
    is_solid: Array  #: False for a hole

    def of_corner(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def only(self, is_kept: Array) -> Faces:
        corners = self.corners[np.repeat(is_kept, self.sizes)]
        return Faces(self.sizes[is_kept], corners, self.is_solid[is_kept])


class _Edges(NamedTuple):
    ends: Array  #: (n, 2) rows of the vertices
    after_corner: Array  #: for each corner of a face, the edge that leaves it
    before_corner: Array
    sharpness: Array


def _sums(rows: Array, values: Array, count: int) -> Array:
    """For each of `count` rows, the sum of the values that `rows` assigns to it."""
    sums = np.zeros((count, *values.shape[1:]))
    np.add.at(sums, rows, values)
    return sums


def _centres(points: Array, faces: Faces) -> Array:
    sums = _sums(faces.of_corner(), points[faces.corners], len(faces.sizes))
    return np.asarray(sums / faces.sizes[:, None])


def _edges_of(faces: Faces, creases: Creases) -> _Edges:
    vertex_count = len(creases.vertex_sharpness)

    def keys_of(starts: Array, ends: Array) -> Array:
        return np.asarray(np.minimum(starts, ends) * vertex_count + np.maximum(starts, ends))

    next_corners, face_ends = np.arange(1, len(faces.corners) + 1), np.cumsum(faces.sizes)
    next_corners[face_ends - 1] = face_ends - faces.sizes
    keys, after_corner, face_counts = np.unique(
        keys_of(faces.corners, faces.corners[next_corners]), return_inverse=True, return_counts=True
    )
    before_corner = np.empty_like(after_corner)
    before_corner[next_corners] = after_corner

    sharpness, crease_keys = np.zeros(len(keys)), keys_of(*creases.edges.T)
    is_an_edge = np.isin(crease_keys, keys)
    sharpness[np.searchsorted(keys, crease_keys[is_an_edge])] = creases.edge_sharpness[is_an_edge]
    sharpness[face_counts != 2] = _LEVELS  # a border is sharp at every level
    return _Edges(
        np.stack(np.divmod(keys, vertex_count), 1), after_corner, before_corner, sharpness
    )


def _towards(smooth: Array, sharp: Array, sharpness: Array) -> Array:
    return np.asarray(smooth + (sharp - smooth) * sharpness.clip(0, 1)[:, None])


def _moved_vertices(
    points: Array, faces: Faces, edges: _Edges, centres: Array, creases: Creases
) -> Array:
    count = len(points)
    own_ends, far_ends = edges.ends.ravel(), edges.ends[:, ::-1].ravel()
    valences = np.bincount(own_ends, minlength=count).clip(1)[:, None]
    around = _sums(own_ends, points[far_ends], count)
    around += _sums(faces.corners, centres[faces.of_corner()], count)
    smooth = points * (1 - 2 / valences) + around / valences**2

    # Two sharp edges make a crease through a vertex, and more make a corner.
    sharpness = np.repeat(edges.sharpness, 2)
    is_sharp = sharpness > 0
    sharp_counts = np.bincount(own_ends[is_sharp], minlength=count)
    on_crease = 0.75 * points + _sums(own_ends[is_sharp], points[far_ends[is_sharp]], count) / 8
    is_pinned = creases.pins_corners & (np.bincount(faces.corners, minlength=count) == 1)
    sharp = np.where(((sharp_counts > 2) | is_pinned)[:, None], points, on_crease)
    mean_sharpness = _sums(own_ends, sharpness, count) / sharp_counts.clip(1)
    moved = _towards(smooth, sharp, mean_sharpness * (sharp_counts > 1))
    return _towards(moved, points, creases.vertex_sharpness)


def _one_level(points: Array, faces: Faces, creases: Creases) -> tuple[Array, Faces, Creases]:
    """The new vertices are the old ones moved, then one for each edge, then one for each face."""
    edges = _edges_of(faces, creases)
    face_of_corner, centres = faces.of_corner(), _centres(points, faces)
    middles = (points[edges.ends[:, 0]] + points[edges.ends[:, 1]]) / 2
    beside = _sums(edges.after_corner, centres[face_of_corner], len(middles))
    on_edges = _towards(middles / 2 + beside / 4, middles, edges.sharpness)
    moved = _moved_vertices(points, faces, edges, centres, creases)

    first_on_edge, first_centre = len(points), len(points) + len(on_edges)
    quads = [
        faces.corners,
        first_on_edge + edges.after_corner,
        first_centre + face_of_corner,
        first_on_edge + edges.before_corner,
    ]
    finer_faces = Faces(
        np.full(len(faces.corners), 4), np.stack(quads, 1).ravel(), faces.is_solid[face_of_corner]
    )
    halves = [edges.ends.ravel(), np.repeat(first_on_edge + np.arange(len(on_edges)), 2)]
    finer_creases = creases._replace(
        edges=np.stack(halves, 1),
        edge_sharpness=np.repeat(edges.sharpness - 1, 2).clip(0),
        vertex_sharpness=np.pad(creases.vertex_sharpness - 1, (0, len(on_edges) + len(centres))),
    )
    return np.concatenate([moved, on_edges, centres]), finer_faces, finer_creases


def subdivided(vertices: Array, faces: Faces, creases: Creases) -> tuple[Array, Faces]:
    """Subdivides (n, 3) or (samples, n, 3) vertices. A level that is too large is left out."""
    samples = vertices.reshape(-1, *vertices.shape[-2:])
    points = np.hstack(list(samples))  # a row for each vertex, since every sample mixes alike
    faces = faces.only(faces.sizes >= 3)
    most_vertices = min(_MOST_VERTICES, MAX_SAMPLED_VERTICES // len(samples))
    for _ in range(_LEVELS):
        if len(faces.sizes) and len(points) + len(faces.corners) <= most_vertices:
            points, faces, creases = _one_level(points, faces, creases)
    # One more level's move of these vertices takes them most of the way, and adds no faces.
    if len(faces.sizes) and len(points) <= most_vertices:
        edges = _edges_of(faces, creases)
        points = _moved_vertices(points, faces, edges, _centres(points, faces), creases)
    by_sample = points.reshape(len(points), len(samples), 3).swapaxes(0, 1)
    return by_sample.reshape(*vertices.shape[:-2], len(points), 3), faces
