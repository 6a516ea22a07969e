"""The modifier that draws an object's points in their looks, for `show` and for a bake alike.

The cells and the cover follow csrc/core/draw/sprites.c.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from ..base.schema import FADE
from ..draw.quads import times_read_by
from ..draw.style import SOFT
from ..emit.effect import Effect
from ..formats.files import PathLike, listed
from ..jobs.source import Source
from ..look.look import Look, cell_count, has_cells, sheet_identity
from ..look.shader_columns import AGE, EFFECT, LIFE, TIMES, effect_numbers
from ..scene.scene import Scene
from .host import (
    COLOR,
    BlenderObject,
    NodeTree,
    allow_transparency,
    bpy,
    evaluated,
    find_object,
    is_local,
    scenes_that_show,
)
from .made import is_made, made_once, remove_unused
from .nodes import Input, Nodes, Socket
from .quads import ASPECT, NORMAL, STRETCH, TOP, quads_group
from .sprite_materials import CELL, COVER, material_of, unseen_material

#: One look for all points, or a look for each emitter_id.
Looks = Look | Mapping[int, Look]

_MOST_BOUNCES = 1024  # the most that Cycles allows


def _share_of_life(nodes: Nodes) -> Socket:
    return nodes.math("DIVIDE", nodes.attribute(AGE), nodes.attribute(LIFE), clamp=True)


def _cell(nodes: Nodes, look: Look) -> Socket:
    count = cell_count(look)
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


def _quads(nodes: Nodes, points: Socket, look: Look) -> Socket:
    points = nodes.store(points, COVER, _cover(nodes, look))
    if has_cells(look):
        points = nodes.store(points, CELL, _cell(nodes, look))
    shape = {0: points, ASPECT: look.aspect, STRETCH: look.stretch_us / 1e6}
    if look.normal:
        normal = np.divide(look.normal, np.abs(look.normal).max())
        across = np.cross((0, 1, 0), normal) if normal[[0, 2]].any() else (normal[1], 0, 0)
        top = np.cross(normal, across / np.abs(across).max())
        shape |= {NORMAL: tuple(normal), TOP: tuple(top)}
    quads = nodes.get("GeometryNodeGroup", shape, node_tree=quads_group())
    return nodes.get("GeometryNodeSetMaterial", {0: quads, "Material": material_of(look)})


def _as_show_has_them(nodes: Nodes, baked: Socket) -> Socket:
    """A bake's points as `show` has them: coloured, and one a particle even in a cross-fade."""
    is_second_draw = nodes.math("GREATER_THAN", nodes.attribute(FADE[0]), 0)
    points = nodes.get("GeometryNodeDeleteGeometry", {0: baked, "Selection": is_second_draw})
    rgb = nodes.attribute("displayColor", "FLOAT_COLOR")
    channels = dict(enumerate(nodes.add("FunctionNodeSeparateColor", {0: rgb}).outputs))
    color = nodes.get("FunctionNodeCombineColor", channels | {3: nodes.attribute("displayOpacity")})
    return nodes.store(points, COLOR, nodes.attribute(COLOR, "FLOAT_COLOR", color), "FLOAT_COLOR")


def _new_group(looks: Looks, is_bake: bool) -> NodeTree:
    nodes = Nodes.for_geometry("partsort looks")
    given = nodes.get("NodeGroupInput")
    points = _as_show_has_them(nodes, given) if is_bake else given
    parts = []
    if not isinstance(looks, Look):
        effect = nodes.attribute(EFFECT, "INT")
        numbers = effect_numbers(np.array(list(looks))).tolist()
        for number, look in zip(numbers, looks.values(), strict=True):
            is_own = nodes.get(
                "FunctionNodeCompare",
                {"A": effect, "B": number},
                data_type="INT",
                operation="EQUAL",
            )
            own, points = nodes.add("GeometryNodeSeparateGeometry", {0: points, 1: is_own}).outputs
            parts.append(_quads(nodes, own, look))
    parts.append(_quads(nodes, points, looks if isinstance(looks, Look) else SOFT))
    # The points stay for `read_points` and the spreadsheet. In a render they would use up bounces.
    unseen = nodes.get("GeometryNodeSetMaterial", {0: given, "Material": unseen_material()})
    in_viewport = {"Switch": nodes.get("GeometryNodeIsViewport"), "True": unseen}
    parts.append(nodes.get("GeometryNodeSwitch", in_viewport, input_type="GEOMETRY"))
    nodes.finish("NodeGroupOutput", nodes.get("GeometryNodeJoinGeometry", {0: parts}))
    return nodes.tree


def set_looks(cloud: BlenderObject, looks: Looks | None, *, is_bake: bool = False) -> None:
    """Adds or changes an object's modifier of looks. None takes the modifier away."""
    modifier = next((m for m in cloud.modifiers if is_made(getattr(m, "node_group", None))), None)
    if looks is not None:
        each = [looks] if isinstance(looks, Look) else looks.values()
        purpose = (looks, [sheet_identity(look) for look in each], is_bake)
        group = made_once(bpy().data.node_groups, purpose, lambda: _new_group(looks, is_bake))
        (modifier or cloud.modifiers.new("Looks", "NODES")).node_group = group
        for scene in scenes_that_show(cloud):
            allow_transparency(scene, _MOST_BOUNCES)
    elif modifier:
        cloud.modifiers.remove(modifier)
    remove_unused()


def _check_attributes(cloud: BlenderObject, looks: Looks) -> None:
    """Refuses points that lack an attribute that the looks need, which Blender would take for 0."""
    geometry = evaluated(cloud).evaluated_geometry()  # which owns the points
    points = geometry.pointcloud
    if points is None or not len(points.points):
        return
    each = [looks] if isinstance(looks, Look) else list(looks.values())
    needed = [name for name, column in TIMES.items() if column in times_read_by(each)]
    needed += [] if isinstance(looks, Look) else [EFFECT]
    if missing := [name for name in needed if name not in points.attributes]:
        raise ValueError(
            f"the object {cloud.name!r} lacks attributes that the looks need: {listed(missing)}; "
            "bake the scene again as USD, and import that"
        )


def apply_looks(object: BlenderObject | str, scene: Scene | Effect | PathLike) -> None:
    """Draws an imported USD bake in its scene's looks, as `show` would draw the scene.

    A modifier is added and the textures are packed, so the .blend file needs no partsort to play.
    A second call replaces the looks, and keeps your changes to their materials.

    Parameters
    ----------
    object
        The point cloud that Blender made of the bake, or its name.
    scene
        The `Scene` or `Effect` that was baked, or the scene's file. An effect with no look is
        drawn as the soft sprite.
    """
    cloud = find_object(object)
    if cloud.type != "POINTCLOUD":
        raise ValueError(
            f"the object {cloud.name!r} is of the type {cloud.type}, not a point cloud"
        )
    if not is_local(cloud):
        raise ValueError(f"the object {cloud.name!r} is linked from another file; make it local")
    source = Source(scene)
    if source.scene is None:
        raise ValueError(f"{source.name} has no looks; give the scene that was baked, or its file")
    looks = source.style().look or SOFT
    _check_attributes(cloud, looks)
    set_looks(cloud, looks, is_bake=True)
