"""Evaluated objects as tables, cameras and trajectories, in world space."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from .. import _core
from ..base import schema
from ..base.arguments import Number, naming
from ..base.arrays import Array, copy_columns
from ..base.matrices import to_world
from ..base.schema import AXES, RGBA, VELOCITY
from ..emit.trajectory import Trajectory
from ..formats.files import listed, log
from ..order.camera import Camera
from .host import (
    KINDS,
    BlenderObject,
    Geometry,
    Kind,
    ParticleSystem,
    bpy,
    evaluated,
    fetch,
    find_object,
    fps_of,
    frames_to_sample,
    go_to,
    keeping_frame,
)

#: Arrays by the names of the columns that they give. An array with one name stays whole.
_Groups = dict[tuple[str, ...], Array]


def _records(groups: _Groups) -> Array:
    columns: dict[str, Array] = {}
    for names, values in groups.items():
        parts = values.T if len(names) > 1 else [values]
        columns.update(zip(names, parts, strict=True))
    fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    records = _core.empty(len(columns["x"]), fields)
    copy_columns([(records[name], column) for name, column in columns.items()])
    return records


def _particles(system: ParticleSystem) -> _Groups:
    """A system's living particles. Blender has them in world space already."""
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


def _color_name(geometry: Geometry, arrays: dict[str, Array]) -> str | None:
    """The active colour attribute; or else one named as a colour; or else the first colour."""
    colors: list[str] = [color.name for color in geometry.color_attributes if color.name in arrays]
    active = getattr(geometry.color_attributes, "active_color_name", None)  # only meshes have it
    if active in colors:
        return str(active)
    for name, values in arrays.items():
        if name.lower() in schema.COLOR_VECTORS and values.shape[1:] == (4,):
            return name
    return colors[0] if colors else None


def _point_arrays(geometry: Geometry) -> dict[str, Array]:
    """The attributes that hold numbers on the points, by name."""
    arrays = {}
    unread = []
    for attribute in geometry.attributes:
        if attribute.name.startswith("."):  # for Blender's internal use
            continue
        if attribute.domain == "POINT" and attribute.data_type in KINDS:
            arrays[attribute.name] = fetch(attribute.data, KINDS[attribute.data_type])
        elif not attribute.is_required:
            unread.append(attribute.name)
    if unread:
        log.info(
            "these attributes are not numbers on the points, and are not read: %s", listed(unread)
        )
    return arrays


def _in_world(name: str, values: Array, matrix: Array) -> Array:
    """One of Blender's usual attributes in world space, with a radius as a diameter."""
    if name == "id":
        return values
    if name == "radius":
        values = to_world("widths", np.multiply(values, 2, out=values), matrix)
    else:
        values = to_world("points" if name == "position" else name, values, matrix)
    return values.astype(np.float32, copy=False)


def _attributes(geometry: Geometry, matrix: Array) -> _Groups:
    """The points of a mesh or a point cloud, with Blender's usual attributes as partsort's."""
    arrays = _point_arrays(geometry)
    groups: _Groups = {}
    for name, columns in schema.BLENDER_NAMES.items():
        row_shape = (len(columns),) if len(columns) > 1 else ()
        if name not in arrays or arrays[name].shape[1:] != row_shape:
            continue
        is_taken = any(column in arrays and column != name for column in columns)
        if name == "position" or not is_taken:
            groups[columns] = _in_world(name, arrays.pop(name), matrix)
    if not any(channel in arrays for channel in RGBA):
        color_name = _color_name(geometry, arrays)
        if color_name:
            groups[RGBA] = arrays.pop(color_name)
    if RGBA in groups and "displayOpacity" in arrays and arrays["displayOpacity"].ndim == 1:
        groups[RGBA][:, 3] = arrays.pop("displayOpacity")
    for name, values in arrays.items():
        column = f"{name}_" if name in AXES else name
        groups[(column,)] = values
    return groups


def _groups(original: BlenderObject, system_name: str | None) -> _Groups:
    """An object's particles, or else its point cloud, or else its vertices."""
    current = evaluated(original)
    emitters = [system for system in current.particle_systems if system.settings.type == "EMITTER"]
    if system_name is not None:
        emitters = [system for system in emitters if system.name == system_name]
        if not emitters:
            raise ValueError(f"{system_name!r} is hair, not particles")
    if len(emitters) > 1:
        raise ValueError(
            f"it has several particle systems, so pass one of its particle_systems: "
            f"{listed(system.name for system in emitters)}"
        )
    if emitters and len(emitters[0].particles):
        return _particles(emitters[0])
    if emitters:
        raise ValueError(f"its particle system {emitters[0].name!r} has no particles")
    if original.type not in ("MESH", "POINTCLOUD", "CURVE", "CURVES"):
        raise ValueError(
            f"it is of the type {original.type}, not a point cloud, a mesh or a particle system"
        )
    matrix = np.array(current.matrix_world).T
    if current.type == "POINTCLOUD" and len(current.data.points):
        # Asking for the parts, as below, would make Blender copy the points before they are read.
        return _attributes(current.data, matrix)
    parts = current.evaluated_geometry()  # which owns the data that is read below
    for geometry in (parts.pointcloud, parts.mesh):
        if geometry and len(getattr(geometry.attributes.get("position"), "data", ())):
            return _attributes(geometry, matrix)
    advice = "; realize its instances" if parts.instance_references() else ""
    raise ValueError(
        f"it has no points at frame {bpy().context.scene.frame_current_final:g}{advice}"
    )


def read_points(
    object: BlenderObject | ParticleSystem | str, *, frame: Number | None = None
) -> Array:
    """The points of an object, after its modifiers and in world space, as a structured array.

    The points are the object's living particles if it has a system; or else its point cloud, which
    geometry nodes may have made; or else its vertices. ``radius`` arrives as ``size``, a diameter;
    ``velocity`` as ``vx``, ``vy``, ``vz``; and the colour attribute as ``red``, ``green``,
    ``blue``, ``alpha``. Other attributes of the points keep their names.

    Parameters
    ----------
    object
        An object, its name, or one of its ``particle_systems``.
    frame
        A frame or subframe. The default is the current frame, which is left as it was.
    """
    system_name = None
    if isinstance(object, bpy().types.ParticleSystem):
        original, system_name = object.id_data.original, object.name
    else:
        original = find_object(object)
    with keeping_frame(), naming(f"the object {original.name!r}"):
        go_to(frame)
        return _records(_groups(original, system_name))


def read_camera(
    object: BlenderObject | str | None = None, *, frame: Number | None = None
) -> Camera:
    """A camera, or the scene's, as it frames a render of the scene's resolution."""
    scene = bpy().context.scene
    with keeping_frame():
        go_to(frame)  # first, since a marker may change the scene's camera
        if object is None and scene.camera is None:
            raise ValueError(f"the scene {scene.name!r} has no camera")
        current = evaluated(scene.camera if object is None else find_object(object))
        kind = current.data.type if current.type == "CAMERA" else current.type
        if kind not in ("PERSP", "ORTHO"):
            raise ValueError(
                f"the object {current.name!r} is of the type {kind}, not a perspective or "
                "orthographic camera"
            )
        projection = current.calc_matrix_camera(
            bpy().context.evaluated_depsgraph_get(),
            x=scene.render.resolution_x,
            y=scene.render.resolution_y,
            scale_x=scene.render.pixel_aspect_x,
            scale_y=scene.render.pixel_aspect_y,
        )
        zoom_x, zoom_y = projection[0][0], projection[1][1]
        if kind == "ORTHO":
            right, up = -projection[0][3], -projection[1][3]
        else:
            right, up = projection[0][2], projection[1][2]
        shift = right * zoom_y / zoom_x / 2 + 0.0, up / 2 + 0.0  # adding 0 turns -0 into 0
        from_transform = partial(
            Camera.from_transform,
            np.array(current.matrix_world),
            forward_axis="-z",
            vectors="column",
            shift=shift,
        )
        if kind == "ORTHO":
            return from_transform(ortho_height=2 / zoom_y)
        return from_transform(fov_y_deg=math.degrees(2 * math.atan(1 / zoom_y)))


def read_trajectory(
    object: BlenderObject | str, *, frames: str | Iterable[Number] | None = None
) -> Trajectory:
    """The motion of an object, with its parents' motion. Time 0 is the scene's first frame.

    `frames` are the frames to sample, such as ``"1-48"``; the default is the scene's range. Motion
    between samples is straight, so give subframes for a path that bends quickly.
    """
    original = find_object(object)
    numbers, times = frames_to_sample(frames)
    matrices = []
    with keeping_frame():
        for frame in numbers:
            go_to(frame)
            matrices.append(np.array(evaluated(original).matrix_world))
    with naming(f"the object {original.name!r}"):
        return Trajectory.from_transforms(times, matrices, vectors="column")
