"""The modifier that draws an object's points in their looks, for `show` and for a bake alike.

The cells and the cover follow csrc/core/draw/sprites.c.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..base.schema import FADE
from ..draw.quads import listed_looks, times_read_by
from ..draw.ribbons import TO_NEWER, TO_OLDER
from ..draw.style import SOFT
from ..emit.effect import Effect
from ..formats.files import PathLike, listed
from ..jobs.source import Source
from ..look.look import Look, cell_count, sheet_identity
from ..look.shader_columns import AGE, EFFECT, LIFE, TIMES, effect_numbers
from ..scene.scene import Scene
from .host import (
    COLOR,
    BlenderObject,
    Material,
    NodeTree,
    bpy,
    evaluated,
    find_object,
    is_local,
    scenes_that_show,
)
from .made import is_made, made_once, remove_unused
from .nodes import Input, Nodes, Socket
from .quads import ASPECT, RIGHT, STRETCH, TOP, quads_group
from .sprite_materials import (
    CELL,
    COVER,
    SHEET,
    SHEETS_IN_A_MATERIAL,
    material_of,
    unseen_material,
)
from .strips import bent_into_strips, with_ribs

#: One look for all points, or a look for each emitter_id.
Looks = Look | Mapping[int, Look]

#: The most transparent surfaces that Cycles allows a ray. Past its limit it draws black.
_MOST_BOUNCES = 1024


def _share_of_life(nodes: Nodes) -> Socket:
    return nodes.math("DIVIDE", nodes.attribute(AGE), nodes.attribute(LIFE), clamp=True)


def _cell(nodes: Nodes, look: Look) -> Input:
    count = cell_count(look)
    if count == 1:
        return 0
    if look.play == "life":
        return nodes.math("MULTIPLY", _share_of_life(nodes), count - 1)
    # A bake has no variants if it was made before its effect was given cells.
    by_id = nodes.get("FunctionNodeRandomValue", data_type="FLOAT")
    drawn = nodes.math("MULTIPLY", nodes.attribute("variant", otherwise=by_id), count)
    drawn = nodes.get("ShaderNodeClamp", {0: nodes.math("FLOOR", drawn), "Max": count - 1})
    if look.play == "random":
        return drawn
    age = nodes.math("MAXIMUM", nodes.attribute(AGE), 0)
    return nodes.math("MODULO", nodes.math("MULTIPLY_ADD", age, look.play, drawn), count)


def _cover(nodes: Nodes, look: Look) -> Input:
    if not isinstance(look.additive, list):
        return 1 - look.additive
    life = _share_of_life(nodes)
    cover: Input = 1 - look.additive[0][1]
    for (start, before), (end, after) in itertools.pairwise(look.additive):
        progress = nodes.get("ShaderNodeMapRange", {0: life, "From Min": start, "From Max": end})
        cover = nodes.math("MULTIPLY_ADD", progress, before - after, cover)
    return cover


def _unit(vector: ArrayLike) -> tuple[float, ...]:
    scaled = np.divide(vector, np.abs(vector).max())  # so that its square is within range
    return tuple(scaled / np.linalg.norm(scaled))


def _own_axes(look: Look) -> list[tuple[float, ...]]:
    """The unit right and top that a look gives its quads, with zeros where the camera decides."""
    if not look.normal:
        return [(0, 0, 0), _unit(look.axis) if look.axis else (0, 0, 0)]
    normal = _unit(look.normal)
    right = _unit(np.cross((0, 1, 0) if normal[0] or normal[2] else (0, 0, -1), normal))
    return [right, _unit(np.cross(normal, right))]


def _by_look(nodes: Nodes, looks: Looks) -> Callable[[str, Callable[[Look], Input]], Input]:
    """A function that gives each point the value of its own look, in the named type."""
    default, own = (looks, {}) if isinstance(looks, Look) else (SOFT, looks)
    effect = nodes.attribute(EFFECT, "INT")
    are_own = [
        nodes.get("FunctionNodeCompare", {"A": effect, "B": n}, data_type="INT", operation="EQUAL")
        for n in effect_numbers(np.array(list(own))).tolist()
    ]

    def field(kind: str, value_of: Callable[[Look], Input]) -> Input:
        values = usual = value_of(default)
        for is_own, value in zip(are_own, map(value_of, own.values()), strict=True):
            values = values if value == usual else nodes.choose(kind, is_own, value, values)
        return values

    return field


def _sheets(looks: Looks) -> dict[object, Look]:
    """A look for each texture and way of cutting it, by `sheet_identity`."""
    return {sheet_identity(look): look for look in reversed(listed_looks(looks))}


def _materials(looks: Looks) -> list[Material]:
    sheets, most = list(_sheets(looks).values()), SHEETS_IN_A_MATERIAL
    return [material_of(sheets[first : first + most]) for first in range(0, len(sheets), most)]


def has_ribbons(looks: Looks) -> bool:
    return any(look.ribbon for look in listed_looks(looks))


def _ribbon_v(nodes: Nodes, look: Look) -> Input:
    """A rib's place up its texture. With no texture, that is the line through the soft dot."""
    is_textured = look.ribbon and look.texture is not None
    return nodes.math("SUBTRACT", 1, _share_of_life(nodes)) if is_textured else 0.5


def _quads(nodes: Nodes, points: Socket, looks: Looks, is_bake: bool) -> Socket:
    by_look, sheets = _by_look(nodes, looks), list(_sheets(looks))
    sheet = by_look("FLOAT", lambda look: sheets.index(sheet_identity(look)))
    points = nodes.store(points, SHEET, nodes.math("MODULO", sheet, SHEETS_IN_A_MATERIAL))
    points = nodes.store(points, COVER, by_look("FLOAT", lambda look: _cover(nodes, look)))
    points = nodes.store(points, CELL, by_look("FLOAT", lambda look: _cell(nodes, look)))
    if has_ribbons(looks):
        is_ribbon = by_look("BOOLEAN", lambda look: look.ribbon)
        v = by_look("FLOAT", lambda look: _ribbon_v(nodes, look))
        points = with_ribs(nodes, points, is_ribbon, v)
    if is_bake:  # `show` has one point for a particle, even in a cross-fade
        is_second_draw = nodes.math("GREATER_THAN", nodes.attribute(FADE[0]), 0)
        points = nodes.get("GeometryNodeDeleteGeometry", {0: points, "Selection": is_second_draw})
    shape = {
        0: points,
        ASPECT: by_look("FLOAT", lambda look: look.aspect),
        STRETCH: by_look("FLOAT", lambda look: look.stretch_us / 1e6),
        RIGHT: by_look("VECTOR", lambda look: _own_axes(look)[0]),
        TOP: by_look("VECTOR", lambda look: _own_axes(look)[1]),
    }
    quads = nodes.get("GeometryNodeGroup", shape, node_tree=quads_group(is_cut=has_ribbons(looks)))
    if has_ribbons(looks):
        quads = bent_into_strips(nodes, quads)
    for index, material in enumerate(_materials(looks)):
        is_reached = nodes.math("GREATER_THAN", sheet, index * SHEETS_IN_A_MATERIAL - 0.5)
        painted = {0: quads, "Selection": is_reached, "Material": material}
        quads = nodes.get("GeometryNodeSetMaterial", painted)
    return quads


def _colored(nodes: Nodes, points: Socket) -> Socket:
    """A bake's points with their colour where `show` has it."""
    rgb = nodes.attribute("displayColor", "FLOAT_COLOR")
    channels = dict(enumerate(nodes.add("FunctionNodeSeparateColor", {0: rgb}).outputs))
    color = nodes.get("FunctionNodeCombineColor", channels | {3: nodes.attribute("displayOpacity")})
    return nodes.store(points, COLOR, nodes.attribute(COLOR, "FLOAT_COLOR", color), "FLOAT_COLOR")


def _new_group(looks: Looks, is_bake: bool) -> NodeTree:
    nodes = Nodes.for_geometry("partsort looks")
    given = nodes.get("NodeGroupInput")
    quads = _quads(nodes, _colored(nodes, given) if is_bake else given, looks, is_bake)
    # The points stay for `read_points` and the spreadsheet. In a render they would use up bounces.
    unseen = nodes.get("GeometryNodeSetMaterial", {0: given, "Material": unseen_material()})
    in_viewport = {"Switch": nodes.get("GeometryNodeIsViewport"), "True": unseen}
    parts = [quads, nodes.get("GeometryNodeSwitch", in_viewport, input_type="GEOMETRY")]
    nodes.finish("NodeGroupOutput", nodes.get("GeometryNodeJoinGeometry", {0: parts}))
    return nodes.tree


def set_looks(cloud: BlenderObject, looks: Looks, *, is_bake: bool = False) -> None:
    """Adds or changes an object's modifier of looks."""
    modifier = next((m for m in cloud.modifiers if is_made(getattr(m, "node_group", None))), None)
    purpose = (looks, list(map(sheet_identity, listed_looks(looks))), is_bake, "in draw order")
    group = made_once(bpy().data.node_groups, purpose, lambda: _new_group(looks, is_bake))
    (modifier or cloud.modifiers.new("Looks", "NODES")).node_group = group
    # The slots only offer the materials for editing, since the nodes name them.
    slots = cloud.data.materials
    for index in reversed([index for index, material in enumerate(slots) if is_made(material)]):
        slots.pop(index=index)
    for material in _materials(looks):
        slots.append(material)
    remove_unused()
    for scene in scenes_that_show(cloud):
        if is_local(scene) and (cycles := getattr(scene, "cycles", None)):
            cycles.transparent_max_bounces = _MOST_BOUNCES


def _check_attributes(cloud: BlenderObject, looks: Looks) -> None:
    """Refuses points that lack an attribute that the looks need, which Blender would take for 0."""
    geometry = evaluated(cloud).evaluated_geometry()  # which owns the points
    points = geometry.pointcloud
    if points is None or not len(points.points):
        return
    needed = [
        name for name, column in TIMES.items() if column in times_read_by(listed_looks(looks))
    ]
    needed += [] if isinstance(looks, Look) else [EFFECT]
    needed += [TO_NEWER, TO_OLDER] if has_ribbons(looks) else []
    if missing := [name for name in needed if name not in points.attributes]:
        raise ValueError(
            f"the object {cloud.name!r} lacks attributes that the looks need: {listed(missing)}; "
            "bake the scene again as USD, and import that"
        )


def _cache_of(cloud: BlenderObject) -> str:
    """The path of the cache that an imported point cloud plays."""
    for modifier in cloud.modifiers:
        if cache := getattr(modifier, "cache_file", None):
            return str(bpy().path.abspath(cache.filepath, library=cache.library))
    raise ValueError(
        f"the object {cloud.name!r} does not name its cache, as with a bake of one frame; give the "
        "cache's path too"
    )


def apply_looks(
    object: BlenderObject | str, scene: Scene | Effect | PathLike | None = None
) -> None:
    """Draws an imported USD bake in its scene's looks, as `show` would draw the scene.

    A modifier is added and the textures are packed, so the .blend file needs no partsort to play.
    A second call replaces the looks, and keeps your changes to their materials.

    Parameters
    ----------
    object
        The point cloud that Blender made of the bake, or its name.
    scene
        A `Scene`, an `Effect`, a scene's file or a cache, whose looks to use. The default is the
        cache that the object plays. An effect with no look is drawn as the soft sprite.
    """
    cloud = find_object(object)
    if cloud.type != "POINTCLOUD":
        raise ValueError(
            f"the object {cloud.name!r} is of the type {cloud.type}, not a point cloud"
        )
    if not is_local(cloud):
        raise ValueError(f"the object {cloud.name!r} is linked from another file; make it local")
    source = Source(_cache_of(cloud) if scene is None else scene)
    if not source.has_picture:
        raise ValueError(f"{source.name} has no looks; give the scene that was baked, or its file")
    looks = source.style().look or SOFT
    _check_attributes(cloud, looks)
    set_looks(cloud, looks, is_bake=True)
