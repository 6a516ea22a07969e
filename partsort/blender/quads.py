"""The group of nodes that gives each point a quad. It follows csrc/core/draw/quad.c.

All is in the object's own space, which is the source's, so a look's normal needs no turning.
"""

from __future__ import annotations

import math

from ..base.schema import ORIENTATION
from ..look.shader_columns import AGE
from .host import NodeTree, bpy
from .made import made_once
from .nodes import Nodes, Socket
from .sprite_materials import UV
from .view import View, lifted, towards_eye, view_of

#: The group's inputs, after its geometry. Right and top are those of a quad with a normal, and are
#: 0 for a quad that faces the camera. A quad with an axis has that as its top, and no right.
ASPECT, STRETCH, RIGHT, TOP = "Aspect", "Stretch (s)", "Right", "Top"
#: Of surfaces that lie in one plane, Cycles sees only one. So each quad is moved towards the eye by
#: a share of its depth, up to this share, and shrunk so that its picture stays the same.
_MOST_LIFT = 1e-3
#: The lift grows along the draw order, and starts again after this many quads, since float32 would
#: lose finer steps. The number is not whole, so that no two rounds share a lift.
_LIFT_STEPS = 1000.382
LIFT = "sprite_lift"
_RADIUS = "sprite_radius"  # since an instance does not inherit the attribute "radius"


def _unit_square(nodes: Nodes, is_cut: bool) -> Socket:
    sizes = {"Size X": 1, "Size Y": 1, "Vertices X": 2, "Vertices Y": 2}
    grid = nodes.add("GeometryNodeMeshGrid", sizes).outputs
    square = nodes.store(grid["Mesh"], UV, grid["UV Map"], "FLOAT2", "CORNER")
    return nodes.get("GeometryNodeTriangulate", {0: square}) if is_cut else square


def _turned_axes(nodes: Nodes, view: View, ray: Socket, right: Socket, top: Socket) -> list[Socket]:
    """The unit right and top of a quad that is no streak."""
    # Missing attributes give a quaternion of zeros, which turns nothing.
    parts = dict(zip("XYZW", map(nodes.attribute, ORIENTATION), strict=True))
    orientation = nodes.get("FunctionNodeQuaternionToRotation", parts)
    has_normal, has_top = nodes.vector("LENGTH", right), nodes.vector("LENGTH", top)
    right, top = (
        nodes.get("FunctionNodeRotateVector", {"Vector": own, "Rotation": orientation})
        for own in (right, top)
    )
    level = [
        nodes.choose("VECTOR", has_normal, lying, facing)
        for lying, facing in ((right, view.right), (top, view.up))
    ]
    turn = {
        "Axis": nodes.vector("CROSS_PRODUCT", *level),
        "Angle": nodes.math("MULTIPLY", nodes.attribute("rotation_deg"), math.pi / 180),
    }
    turned = [nodes.get("ShaderNodeVectorRotate", {"Vector": axis} | turn) for axis in level]
    has_axis = nodes.math("GREATER_THAN", has_top, nodes.math("ADD", has_normal, 0.5))
    upright = nodes.vector("NORMALIZE", nodes.vector("CROSS_PRODUCT", top, ray)), top
    return [nodes.choose("VECTOR", has_axis, *pair) for pair in zip(upright, turned, strict=True)]


def _heading(nodes: Nodes, view: View, ray: Socket, velocity: Socket) -> tuple[Socket, Socket]:
    """The unit direction of a velocity on the screen, and whether it has one."""
    # The square of a velocity that drag has all but stopped would round to 0.
    size = nodes.vector("DOT_PRODUCT", nodes.vector("ABSOLUTE", velocity), (1, 1, 1))
    course = nodes.vector("DIVIDE", velocity, size)
    nearer = nodes.vector("DOT_PRODUCT", course, view.backward)
    on_screen = nodes.vector("SUBTRACT", course, nodes.vector("SCALE", ray, nearer))
    # Rounding leaves a little of a velocity that is along the ray.
    is_across = nodes.math("GREATER_THAN", nodes.vector("LENGTH", on_screen), 1e-5)
    return nodes.vector("NORMALIZE", on_screen), is_across


def _matrix(nodes: Nodes, across: Socket, upward: Socket, centre: Socket) -> Socket:
    """From the unit square to a parallelogram."""
    columns = across, upward, nodes.vector("CROSS_PRODUCT", across, upward), centre
    cells = {
        4 * column + row: part
        for column, vector in enumerate(columns)
        for row, part in enumerate(nodes.add("ShaderNodeSeparateXYZ", {0: vector}).outputs)
    }
    return nodes.get("FunctionNodeCombineMatrix", cells)


def _new_group(is_cut: bool) -> NodeTree:
    nodes = Nodes.for_geometry("partsort quads")
    for name, kind in ((ASPECT, "Float"), (STRETCH, "Float"), (RIGHT, "Vector"), (TOP, "Vector")):
        nodes.tree.interface.new_socket(name, socket_type=f"NodeSocket{kind}")
    given, view = nodes.add("NodeGroupInput").outputs, view_of(nodes)
    position = nodes.get("GeometryNodeInputPosition")
    velocity = nodes.attribute("velocity", "FLOAT_VECTOR")
    ray, depth = towards_eye(nodes, view, position)

    is_finite = nodes.math("LESS_THAN", nodes.math("ABSOLUTE", depth), math.inf)
    points = nodes.get("GeometryNodeSeparateGeometry", {0: given["Geometry"], 1: is_finite})
    # EEVEE blends a mesh's faces in the order in which they are stored.
    back_to_front = {0: points, "Sort Weight": nodes.math("MULTIPLY", depth, -1)}
    points = nodes.get("GeometryNodeSortElements", back_to_front, domain="POINT")
    # Without a velocity, Cycles' motion blur would join each face to that face of another order.
    points = nodes.store(points, "velocity", velocity, "FLOAT_VECTOR")
    points = nodes.store(points, _RADIUS, nodes.attribute("radius"))

    age = nodes.math("MAXIMUM", nodes.attribute(AGE, otherwise=given[STRETCH]), 0)
    streak = nodes.vector("SCALE", velocity, nodes.math("MINIMUM", given[STRETCH], age))
    heading, has_heading = _heading(nodes, view, ray, velocity)
    is_streak = nodes.math("MULTIPLY", given[STRETCH], has_heading)
    right, top = (
        nodes.choose("VECTOR", is_streak, of_streak, turned)
        for of_streak, turned in zip(
            (nodes.vector("CROSS_PRODUCT", heading, view.backward), heading),
            _turned_axes(nodes, view, ray, given[RIGHT], given[TOP]),
            strict=True,
        )
    )
    width = nodes.math("MAXIMUM", nodes.math("MULTIPLY", nodes.attribute(_RADIUS), 2), 0)
    across = nodes.vector("SCALE", right, width)
    upward = nodes.vector("MULTIPLY_ADD", top, nodes.math("MULTIPLY", width, given[ASPECT]), streak)
    centre = nodes.vector("MULTIPLY_ADD", streak, (-0.5, -0.5, -0.5), position)

    count = nodes.get("GeometryNodeAttributeDomainSize", {0: points}, component="POINTCLOUD")
    steps = nodes.math("MINIMUM", count, _LIFT_STEPS)
    rank = nodes.math("FRACT", nodes.math("DIVIDE", nodes.get("GeometryNodeInputIndex"), steps))
    points = nodes.store(points, LIFT, nodes.math("MULTIPLY", rank, _MOST_LIFT))
    lift = nodes.attribute(LIFT)
    centre = lifted(nodes, view, centre, lift)
    shrink = nodes.choose("FLOAT", view.is_ortho, 1, nodes.math("SUBTRACT", 1, lift))
    across, upward = (nodes.vector("SCALE", side, shrink) for side in (across, upward))

    square = _unit_square(nodes, is_cut)
    quads = nodes.get("GeometryNodeInstanceOnPoints", {0: points, "Instance": square})
    placed = {0: quads, "Transform": _matrix(nodes, across, upward, centre)}
    quads = nodes.get("GeometryNodeSetInstanceTransform", placed)
    nodes.finish("NodeGroupOutput", nodes.get("GeometryNodeRealizeInstances", {0: quads}))
    return nodes.tree


def quads_group(*, is_cut: bool) -> NodeTree:
    """`is_cut` gives triangles, since Blender would cut a twisted strip along either diagonal."""
    return made_once(bpy().data.node_groups, ("quads", is_cut), lambda: _new_group(is_cut))
