"""Any source as a point cloud.

Python cannot resize a point cloud in Blender. So the particles are the loose vertices of an
object that is in no scene, and the point cloud's modifier takes them from there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import arguments, schema
from ..base.arguments import INT64_MAX, INT64_MIN
from ..base.arrays import Array, copy_columns
from ..base.schema import AXES, RGBA, VELOCITY
from ..base.table import Table, TableLike
from ..draw.quads import variants_for
from ..draw.raster import covering_diameter
from ..draw.ribbons import link_columns
from ..draw.style import SOFT, LookLike, linear_colors
from ..formats.files import listed, log
from ..jobs.particles import with_velocities
from ..jobs.source import Source, SourceLike
from ..look.shader_columns import shader_columns
from .host import (
    COLOR,
    KINDS,
    bpy,
    fps_of,
    is_local,
    recycled,
    scenes_that_show,
)
from .looks import Looks, has_ribbons, set_looks
from .nodes import Nodes

#: The custom property that marks what `show` made, and the attribute that marks its handler.
_MARK = "partsort"
_HOLDER = "partsort_vertices"


def _kind_of(values: Array) -> str | None:
    if values.dtype.kind in "iu" and values.ndim == 1:
        fits = not len(values) or -(2**31) <= int(values.min()) <= int(values.max()) < 2**31
        return "INT" if fits else None
    kinds = {(np.dtype(kind.dtype), kind.shape): name for name, kind in reversed(KINDS.items())}
    return kinds.get((values.dtype, values.shape[1:]))


def _colors(table: Table) -> Sequence[Array]:
    are_floats = all(name in table and table.raw(name).dtype.kind == "f" for name in RGBA)
    if are_floats and not schema.has_bytes_in_floats(table):
        return list(map(table.numbers, RGBA))
    return list(linear_colors(table).T)


def _diameters(table: Table) -> Array:
    if (diameters := schema.diameters(table)) is not None:
        return diameters
    if (sigmas := schema.sigmas(table)) is not None:
        return np.asarray(sigmas.mean(axis=1) * schema.SIGMAS_ACROSS)
    return np.full(table.count, covering_diameter(table.position(), (0, 0, 0)))


def _for_looks(table: Table, looks: Looks) -> dict[str, Array]:
    """The columns that the looks' nodes read, beside the table's own columns."""
    variants = variants_for(table, looks)
    columns = shader_columns(table) | (link_columns(table) if has_ribbons(looks) else {})
    if taken := [name for name in columns if name in table]:
        log.warning("the looks' attributes take the place of these columns: %s", listed(taken))
    if variants is not None:
        columns["variant"] = variants
    return columns


def _attributes(points: TableLike, looks: Looks | None = None) -> dict[str, tuple[str, Array]]:
    """The type and the values of each of Blender's attributes, by its name."""
    table = Table("the source", points)
    vectors = {"position": table.position(), COLOR: _colors(table)}
    used = {
        *AXES,
        "size",
        schema.color_vector(table),
        *schema.color_columns(table.names).values(),
    }
    if velocities := schema.velocities(table):
        vectors["velocity"], used = velocities, used | set(VELOCITY)
    columns = {name: table.cargo(name) for name in table.names if name not in (*used, *vectors)}
    columns["radius"] = np.asarray(_diameters(table), np.float32)
    if "id" in table:
        columns["id"] = table.integers("id", INT64_MIN, INT64_MAX)
    if looks is not None and table.count:
        columns |= _for_looks(table, looks)

    arrays = {n: recycled((table.count, len(parts)), "f4") for n, parts in vectors.items()}
    pairs = [pair for n, parts in vectors.items() for pair in zip(arrays[n].T, parts, strict=True)]
    for name, column in columns.items():
        if column.dtype.kind in "fiub":
            arrays[name] = recycled(
                column.shape, "f4" if column.dtype.kind == "f" else column.dtype
            )
            pairs.append((arrays[name], column))
    copy_columns(pairs)
    arrays["radius"] /= 2
    if "id" in arrays:
        arrays["id"] = schema.ids_in_32_bits(arrays["id"])
    found = {n: (kind, values) for n, values in arrays.items() if (kind := _kind_of(values))}
    if lost := [name for name in columns if name not in found]:
        log.warning("Blender has no attribute of the type of these columns: %s", listed(lost))
    return found


def _fill(mesh: Any, attributes: dict[str, tuple[str, Array]]) -> None:
    mesh.clear_geometry()
    mesh.vertices.add(len(attributes["position"][1]))
    for name, (kind, values) in attributes.items():
        attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
        flat = np.ascontiguousarray(values, KINDS[kind].dtype).reshape(-1)
        attribute.data.foreach_set(KINDS[kind].field, flat)
    mesh.update()


def _timeline(source: Source) -> Callable[[Any], TableLike]:
    """A function that gives the particles at the current frame of one of Blender's scenes."""

    def particles(scene: Any) -> TableLike:
        frame, fps = scene.frame_current_final, fps_of(scene)
        points = source.on_timeline(frame, fps, scene.frame_start)
        if not scene.render.use_motion_blur:
            return points

        def following() -> TableLike:
            # A function may step a simulation, so it is not asked for a frame ahead.
            return (
                points
                if source.is_function
                else source.on_timeline(frame + 1, fps, scene.frame_start)
            )

        # Without velocities, Cycles joins each row to that row of another frame.
        return with_velocities(points, following, float(fps))

    return particles


def _can_refill(cloud: Any) -> bool:
    """Whether the cloud and its vertices are local. A linked cloud's copy has linked vertices."""
    holder = cloud.get(_HOLDER)
    return is_local(cloud) and is_local(holder) and is_local(holder.data)


def _shown(name: str) -> Any:
    """The object that `show` made, even if it has been renamed. Its copies have the mark too."""
    clouds = [
        cloud
        for cloud in bpy().data.objects
        if cloud.get(_MARK) == name
        and _can_refill(cloud)
        and (cloud.users_collection or cloud.name == name)
    ]
    # A cloud that is in a collection comes first, and then the cloud that still has the name.
    return max(clouds, key=lambda c: (bool(c.users_collection), c.name == name), default=None)


def _points_group(name: str, holder: Any) -> Any:
    """The nodes that give the vertices of `holder` as points."""
    nodes = Nodes.for_geometry(name)
    vertices = nodes.add("GeometryNodeObjectInfo", {"Object": holder}).outputs["Geometry"]
    points = {"Mesh": vertices, "Radius": nodes.attribute("radius")}
    nodes.finish("NodeGroupOutput", nodes.get("GeometryNodeMeshToPoints", points))
    return nodes.tree


def _new_object(name: str) -> Any:
    data = bpy().data
    namesake = data.objects.get((name, None))  # None leaves out the objects of other files
    if namesake and namesake.get(_MARK) != name:
        raise ValueError(f"there is already an object {name!r} of your own; pass another name")
    shown = data.objects.new(name, data.pointclouds.new(name))
    shown[_MARK] = name
    shown[_HOLDER] = data.objects.new(f"{name} vertices", data.meshes.new(name))
    shown.modifiers.new("Points", "NODES").node_group = _points_group(name, shown[_HOLDER])
    return shown


def _follow(name: str, particles: Callable[[Any], TableLike] | None, looks: Looks | None) -> None:
    handlers = bpy().app.handlers.frame_change_pre
    handlers[:] = [other for other in handlers if getattr(other, _MARK, None) != name]
    if particles is None:
        return

    def update(scene: Any, *_: Any) -> None:
        # Found anew each time, since an undo makes every reference stale.
        shown = _shown(name)
        if shown and (not shown.users_scene or scene in scenes_that_show(shown)):
            _fill(shown[_HOLDER].data, _attributes(particles(scene), looks))

    setattr(update, _MARK, name)
    handlers.append(update)


def show(source: SourceLike, *, name: str = "partsort", look: LookLike | None = None) -> Any:
    """Makes a point cloud with a material in the current scene, and returns its object.

    A second call with that name replaces the points, and keeps your changes to the material.
    Whatever is linked from another file is left alone.

    Parameters
    ----------
    source
        Any source. A table stays still. An `Effect`, or a scene or its file, follows the timeline
        at Blender's rate, an effect from the first frame and a scene from its `start_frame`. A
        cache, a list of tables or a function shows its frame of the timeline's number. A scene or
        a USD cache is turned and scaled from its up axis and units, and the rest are in Blender's.
        A cross-faded cache gives one point for each particle.
    look
        A `Look` or a texture, or a dict from ``emitter_id`` to one. None means the source's own
        looks. Particles are drawn on quads that face the scene's camera.
    """
    scene, name = bpy().context.scene, arguments.instance("name", name, str)
    if not is_local(scene):
        raise ValueError(
            f"the scene {scene.name!r} is linked from another file; switch to a scene of this one"
        )
    opened = Source(source)
    particles, stage = _timeline(opened), opened.own_stage
    looks = opened.style(look).look
    attributes = _attributes(particles(scene), looks)
    shown = _shown(name) or _new_object(name)
    if scene not in scenes_that_show(shown):
        scene.collection.objects.link(shown)
    _fill(shown[_HOLDER].data, attributes)
    set_looks(shown, looks or SOFT)
    shown.rotation_euler = np.pi / 2 if stage and stage.up_axis == "Y" else 0, 0, 0
    shown.scale = [stage.meters_per_unit / scene.unit_settings.scale_length if stage else 1] * 3
    _follow(name, None if opened.is_still else particles, looks)
    if not opened.is_still:
        scene.render.use_lock_interface = True  # or the viewport reads what a render is changing
    return shown
