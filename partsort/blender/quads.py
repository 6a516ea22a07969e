"""The group of nodes that gives each point a quad. It follows csrc/core/draw/quad.c.

All is in the object's own space, which is the source's, so a look's normal needs no turning.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from .host import NodeTree, bpy
from .made import made_once
from .nodes import Input, Nodes, Socket
from .sprite_materials import UV

#: The group's inputs, after its geometry. A normal of 0 faces the camera.
ASPECT, STRETCH, NORMAL, TOP = "Aspect", "Stretch (s)", "Normal", "Top"
#: Of surfaces that lie in one plane, Cycles sees only one. So each quad is moved towards the eye by
#: a random share of its depth, up to this share, and shrunk so that its picture stays the same.
_MOST_LIFT = 1e-3


class _View(NamedTuple):
    eye: Socket
    up: Socket
    backward: Socket
    is_ortho: Socket


def _view(nodes: Nodes) -> _View:
    camera = nodes.get("GeometryNodeInputActiveCamera")
    place = nodes.add("GeometryNodeObjectInfo", {0: camera}, transform_space="RELATIVE").outputs
    up, backward = (
        nodes.get("FunctionNodeRotateVector", {"Vector": axis, "Rotation": place["Rotation"]})
        for axis in ((0, 1, 0), (0, 0, 1))
    )
    lens = nodes.add("GeometryNodeCameraInfo", {0: camera}).outputs
    return _View(place["Location"], up, backward, lens["Is Orthographic"])


def _unit_square(nodes: Nodes) -> Socket:
    sizes = {"Size X": 1, "Size Y": 1, "Vertices X": 2, "Vertices Y": 2}
    grid = nodes.add("GeometryNodeMeshGrid", sizes).outputs
    return nodes.store(grid["Mesh"], UV, grid["UV Map"], "FLOAT2", "CORNER")


def _rotation(nodes: Nodes, facing: Input, top: Input, turn: Input) -> Socket:
    """The rotation of a quad, from a square that faces Z with its top along Y."""
    level = nodes.get(
        "FunctionNodeAxesToRotation", {0: facing, 1: top}, primary_axis="Z", secondary_axis="Y"
    )
    spin = nodes.get("FunctionNodeAxisAngleToRotation", {"Axis": (0, 0, 1), "Angle": turn})
    return nodes.get("FunctionNodeRotateRotation", {0: level, 1: spin}, rotation_space="LOCAL")


def _new_group() -> NodeTree:
    nodes = Nodes.for_geometry("partsort quads")
    for name, kind in ((ASPECT, "Float"), (STRETCH, "Float"), (NORMAL, "Vector"), (TOP, "Vector")):
        nodes.tree.interface.new_socket(name, socket_type=f"NodeSocket{kind}")
    given, view = nodes.add("NodeGroupInput").outputs, _view(nodes)

    def towards_eye(point: Socket) -> tuple[Socket, Socket]:
        """The ray from a point to the eye, for each unit of depth; and the point's depth."""
        offset = nodes.vector("SUBTRACT", view.eye, point)
        depth = nodes.vector("DOT_PRODUCT", offset, view.backward)
        slanted = nodes.vector("DIVIDE", offset, depth)
        return nodes.choose("VECTOR", view.is_ortho, view.backward, slanted), depth

    position = nodes.get("GeometryNodeInputPosition")
    travel = nodes.vector("SCALE", nodes.attribute("velocity", "FLOAT_VECTOR"), given[STRETCH])
    nearer = nodes.vector("DOT_PRODUCT", travel, view.backward)
    streak = nodes.vector(
        "SUBTRACT", travel, nodes.vector("SCALE", towards_eye(position)[0], nearer)
    )
    length = nodes.vector("LENGTH", streak)
    # Rounding leaves a little of a velocity that is along the ray.
    is_streak = nodes.math(
        "GREATER_THAN", length, nodes.math("MULTIPLY", nodes.vector("LENGTH", travel), 1e-5)
    )

    has_normal = nodes.vector("LENGTH", given[NORMAL])
    facing = nodes.choose("VECTOR", has_normal, given[NORMAL], view.backward)
    top = nodes.choose("VECTOR", has_normal, given[TOP], view.up)
    turn = nodes.math("MULTIPLY", nodes.attribute("rotation_deg"), math.pi / 180)
    rotation = _rotation(
        nodes,
        facing,
        nodes.choose("VECTOR", is_streak, nodes.vector("NORMALIZE", streak), top),
        nodes.choose("FLOAT", is_streak, 0, turn),
    )

    centre = nodes.vector("MULTIPLY_ADD", streak, (-0.5, -0.5, -0.5), position)
    ray, depth = towards_eye(centre)
    lift = nodes.get("FunctionNodeRandomValue", {"Max": _MOST_LIFT, "Seed": 1}, data_type="FLOAT")
    lifted = nodes.vector("MULTIPLY_ADD", ray, nodes.math("MULTIPLY", depth, lift), centre)
    shrink = nodes.choose("FLOAT", view.is_ortho, 1, nodes.math("SUBTRACT", 1, lift))
    width = nodes.math("MAXIMUM", nodes.math("MULTIPLY", nodes.attribute("radius"), 2), 0)
    height = nodes.math("MULTIPLY_ADD", width, given[ASPECT], length)
    scale = nodes.vector("SCALE", nodes.xyz(width, height, 1), shrink)

    shapes = {"Instance": _unit_square(nodes), "Rotation": rotation, "Scale": scale}
    quads = nodes.get("GeometryNodeInstanceOnPoints", {"Points": given["Geometry"], **shapes})
    quads = nodes.get("GeometryNodeSetPosition", {"Geometry": quads, "Position": lifted})
    # As one mesh, whose attribute "velocity" gives Cycles its motion blur.
    nodes.finish("NodeGroupOutput", nodes.get("GeometryNodeRealizeInstances", {0: quads}))
    return nodes.tree


def quads_group() -> NodeTree:
    return made_once(bpy().data.node_groups, "quads", _new_group)
