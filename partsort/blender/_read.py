"""Evaluated objects as tables, cameras and trajectories, in world space."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from ..base import arguments, schema
from ..base.arguments import Number, naming
from ..base.arrays import Array, copy_columns
from ..base.frames import frame_time_us
from ..base.matrices import to_world
from ..base.schema import AXES, RGBA, VELOCITY
from ..emit.trajectory import Trajectory
from ..io.files import listed, log
from ..io.sequence import frame_list
from ..order.camera import Camera
from ._host import (
    KINDS,
    Kind,
    bpy,
    evaluated,
    fetch,
    find_object,
    fps_of,
    go_to,
    keeping_frame,
)

#: Arrays by the columns that they give: one name for each of their own, or one for all.
_Groups = dict[tuple[str, ...], Array]


def _records(groups: _Groups) -> Array:
    columns = {
        name: column
        for names, values in groups.items()
        for name, column in zip(names, values.T if names[1:] else [values], strict=True)
    }
    fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    records = _core.empty(len(columns["x"]), fields)
    copy_columns([(records[name], column) for name, column in columns.items()])
    return records


def _particles(system: Any) -> _Groups:
    """The living ones. Blender has them in world space already."""
    scene, particles = bpy().context.scene, system.particles

    def get(field: str, *shape: int) -> Array:
        return fetch(particles, Kind(field, "f4", shape))

    now, born, dies = scene.frame_current_final, get("birth_time"), get("die_time")
    alive = np.flatnonzero((born <= now) & (now < dies) & fetch(particles, Kind("is_exist", "?")))
    period_us = float(10**6 / fps_of(scene))
    return {
        ("id",): alive,
        AXES: get("location", 3)[alive],
        VELOCITY: get("velocity", 3)[alive],
        ("size",): 2 * get("size")[alive],
        ("age_us",): (now - born[alive].astype(np.float64)) * period_us,
        ("lifetime_us",): get("lifetime")[alive].astype(np.float64) * period_us,
    }


def _color_name(geometry: Any, arrays: dict[str, Array]) -> str | None:
    colors = [a.name for a in geometry.color_attributes if a.name in arrays]
    active = getattr(geometry.color_attributes, "active_color_name", None)  # only meshes have one
    known = (n for n in arrays if n.lower() in schema.COLOR_VECTORS and arrays[n].shape[1:] == (4,))
    return str(active) if active in colors else next(known, next(iter(colors), None))


def _attributes(geometry: Any, matrix: Array) -> _Groups:
    shown = [a for a in geometry.attributes if not a.name.startswith(".")]
    arrays = {
        a.name: fetch(a.data, KINDS[a.data_type])
        for a in shown
        if a.domain == "POINT" and a.data_type in KINDS
    }
    if unread := [a.name for a in shown if a.name not in arrays and not a.is_required]:
        log.info(
            "these attributes are not numbers on the points, and are not read: %s", listed(unread)
        )

    groups: _Groups = {}
    for name, columns in schema.BLENDER_NAMES.items():
        fits = name in arrays and arrays[name].shape[1:] == (len(columns),)[: len(columns) - 1]
        if fits and (name == "position" or not set(columns) & (set(arrays) - {name})):
            values = arrays.pop(name)
            if name == "radius":
                values = to_world("widths", np.multiply(values, 2, out=values), matrix)
            elif name != "id":
                values = to_world("points" if name == "position" else name, values, matrix)
            groups[columns] = values if name == "id" else values.astype(np.float32, copy=False)
    if not set(RGBA) & set(arrays) and (name := _color_name(geometry, arrays) or ""):
        groups[RGBA] = arrays.pop(name)
    if RGBA in groups and "displayOpacity" in arrays and arrays["displayOpacity"].ndim == 1:
        groups[RGBA][:, 3] = arrays.pop("displayOpacity")
    return groups | {(f"{name}_" if name in AXES else name,): own for name, own in arrays.items()}


def _groups(original: Any, system: str | None) -> _Groups:
    own = evaluated(original)
    emitters = [s for s in own.particle_systems if s.settings.type == "EMITTER"]
    if system is not None:
        emitters = [s for s in emitters if s.name == system]
        if not emitters:
            raise ValueError(f"{system!r} is hair, not particles")
    if len(emitters) > 1:
        raise ValueError(
            f"it has several particle systems, so pass one of its particle_systems: "
            f"{listed(s.name for s in emitters)}"
        )
    if emitters and len(emitters[0].particles):
        return _particles(emitters[0])
    if emitters:
        raise ValueError(f"its particle system {emitters[0].name!r} has no particles")
    if original.type not in ("MESH", "POINTCLOUD", "CURVE", "CURVES"):
        raise ValueError(
            f"it is of the type {original.type}, not a point cloud, a mesh or a particle system"
        )
    matrix = np.array(own.matrix_world).T
    if own.type == "POINTCLOUD" and len(own.data.points):
        return _attributes(own.data, matrix)  # Blender would copy the parts below before a read
    parts = own.evaluated_geometry()  # which owns the data that is read below
    for geometry in (parts.pointcloud, parts.mesh):
        if geometry and len(getattr(geometry.attributes.get("position"), "data", ())):
            return _attributes(geometry, matrix)
    advice = "; realize its instances" if parts.instance_references() else ""
    raise ValueError(
        f"it has no points at frame {bpy().context.scene.frame_current_final:g}{advice}"
    )


def read_points(object: Any, *, frame: Number | None = None) -> Array:
    """The points of an object, after its modifiers and in world space, as a structured array.

    They are its living particles if it has a particle system; or else its point cloud, which
    geometry nodes may have made; or else its vertices. ``radius`` arrives as ``size``, a diameter;
    ``velocity`` as ``vx``, ``vy``, ``vz``; and the colour attribute as ``red``, ``green``,
    ``blue``, ``alpha``. Other attributes of the points keep their names.

    Parameters
    ----------
    object
        An object, its name, or one of its ``particle_systems``.
    frame
        A frame or subframe. The default is the current one, which is left as it was.
    """
    is_system = isinstance(object, bpy().types.ParticleSystem)
    original = object.id_data.original if is_system else find_object(object)
    with keeping_frame(), naming(f"the object {original.name!r}"):
        go_to(frame)
        return _records(_groups(original, object.name if is_system else None))


def read_camera(object: Any = None, *, frame: Number | None = None) -> Camera:
    """A camera, or the scene's, as it frames a render of the scene's resolution."""
    scene = bpy().context.scene
    with keeping_frame():
        go_to(frame)  # first, since a marker may change the scene's camera
        if object is None and scene.camera is None:
            raise ValueError(f"the scene {scene.name!r} has no camera")
        own = evaluated(scene.camera if object is None else find_object(object))
        kind = own.data.type if own.type == "CAMERA" else own.type
        if kind not in ("PERSP", "ORTHO"):
            raise ValueError(
                f"the object {own.name!r} is of the type {kind}, not a perspective or orthographic "
                "camera"
            )
        projection = own.calc_matrix_camera(
            bpy().context.evaluated_depsgraph_get(),
            x=scene.render.resolution_x,
            y=scene.render.resolution_y,
            scale_x=scene.render.pixel_aspect_x,
            scale_y=scene.render.pixel_aspect_y,
        )
        zoom_x, zoom_y = projection[0][0], projection[1][1]
        lens: dict[str, Any]
        if kind == "ORTHO":
            lens, right, up = {"ortho_height": 2 / zoom_y}, -projection[0][3], -projection[1][3]
        else:
            lens = {"fov_y_deg": math.degrees(2 * math.atan(1 / zoom_y))}
            right, up = projection[0][2], projection[1][2]
        lens["shift"] = right * zoom_y / zoom_x / 2 + 0.0, up / 2 + 0.0
        matrix = np.array(own.matrix_world)
        return Camera.from_transform(matrix, forward_axis="-z", vectors="column", **lens)


def read_trajectory(object: Any, *, frames: str | Iterable[Number] | None = None) -> Trajectory:
    """The motion of an object, with that of its parents. Time 0 is the scene's first frame.

    `frames` are those to sample, such as ``"1-48"``; the default is the scene's range. Motion
    between them is straight, so give subframes for a path that bends quickly.
    """
    scene, original = bpy().context.scene, find_object(object)
    given = range(scene.frame_start, scene.frame_end + 1) if frames is None else frames
    numbers = (
        frame_list(given)
        if isinstance(given, str | int)
        else sorted({arguments.real("a frame", frame) for frame in given})
    )
    if not numbers:
        raise ValueError("frames is empty")
    matrices = []
    with keeping_frame():
        for frame in numbers:
            go_to(frame)
            matrices.append(np.array(evaluated(original).matrix_world))
    times = frame_time_us(np.array(numbers), fps_of(scene), start_frame=scene.frame_start)
    with naming(f"the object {original.name!r}"):
        return Trajectory.from_transforms(times, matrices, vectors="column")
