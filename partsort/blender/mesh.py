"""An evaluated object's surface as a `Mesh`, in world space."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..base.arguments import Number, naming
from ..base.arrays import Array
from ..base.matrices import to_world
from ..emit.shapes import Mesh, check_sampling
from ..formats.files import log
from .host import (
    BlenderObject,
    Kind,
    evaluated,
    fetch,
    find_object,
    frames_to_sample,
    go_to,
    keeping_frame,
)

_TYPES_WITH_FACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")


class _Surface(NamedTuple):
    vertices: Array
    triangles: Array
    #: Each face's first corner, and each corner's vertex. Unlike the triangles, which Blender
    #: cuts anew as a face bends, these arrays change only with the topology.
    face_starts: Array
    corners: Array
    is_mirrored: bool

    def has_topology_of(self, other: _Surface) -> bool:
        return (
            len(self.vertices) == len(other.vertices)
            and np.array_equal(self.face_starts, other.face_starts)
            and np.array_equal(self.corners, other.corners)
        )


def _surface_at(original: BlenderObject, frame: float) -> _Surface:
    go_to(frame)
    current = evaluated(original)
    matrix = np.array(current.matrix_world).T
    mesh = current.to_mesh()
    try:
        if mesh is None or not len(mesh.polygons):
            raise ValueError(f"it has no faces at frame {frame:g}; realize any instances")
        points = fetch(mesh.vertices, Kind("co", "f4", (3,))).astype(np.float64)
        return _Surface(
            to_world("points", points, matrix),
            fetch(mesh.loop_triangles, Kind("vertices", "i4", (3,))),
            fetch(mesh.polygons, Kind("loop_start", "i4")),
            fetch(mesh.loops, Kind("vertex_index", "i4")),
            bool(np.linalg.det(matrix[:3, :3]) < 0),
        )
    finally:
        current.to_mesh_clear()


def read_mesh(object: BlenderObject | str, *, frames: str | Iterable[Number] | None = None) -> Mesh:
    """The faces of an object, after its modifiers and in world space, as a shape to emit from.

    `frames` lists what to sample, such as ``"1-48"``; the default is the scene's range. Time 0 is
    the scene's first frame. An object that is the same in every sampled frame gives a still mesh.

    Raises
    ------
    ValueError
        If the object's vertices or faces come and go, or its samples are too many.
    """
    original = find_object(object)
    numbers, times_us = frames_to_sample(frames)
    with keeping_frame(), naming(f"the object {original.name!r}"):
        if original.type not in _TYPES_WITH_FACES:
            raise ValueError(f"it is of the type {original.type}, which has no faces")
        first = _surface_at(original, numbers[0])
        samples, turns_inside_out = None, False
        for index, frame in enumerate(numbers[1:], 1):
            surface = _surface_at(original, frame)
            if not surface.has_topology_of(first):
                raise ValueError(
                    f"its vertices or faces at frame {frame:g} are not those of frame "
                    f"{numbers[0]:g}; a mesh is followed only if it keeps them"
                )
            turns_inside_out |= surface.is_mirrored != first.is_mirrored
            if samples is None and not np.array_equal(surface.vertices, first.vertices):
                check_sampling(len(numbers), len(first.vertices))
                samples = np.repeat(first.vertices[None], len(numbers), axis=0)
            if samples is not None:
                samples[index] = surface.vertices
        if turns_inside_out:
            log.warning(
                "%s: its scale changes its sign, and its normals turn inward", original.name
            )
        triangles = first.triangles[:, ::-1] if first.is_mirrored else first.triangles
        if samples is None:
            return Mesh(first.vertices, triangles)
        return Mesh(samples, triangles, times_us=times_us)
