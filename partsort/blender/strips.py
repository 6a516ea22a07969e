"""The nodes that bend a ribbon's quads into strips. They follow csrc/core/draw/strip.c.

A point's quad reaches from its own rib to its newer neighbour's. Each rib is worked out once, so
two strips that meet leave no gap and do not overlap.
"""

from __future__ import annotations

import math

from ..draw.ribbons import TO_NEWER, TO_OLDER
from .host import COLOR
from .nodes import Input, Nodes, Socket
from .quads import LIFT
from .sprite_materials import COVER, UV
from .view import lifted, view_of

_LEAST_SIDEWAYS, _MOST_MITRE_SQUARED = 0.15, 2

_IS_STRIP, _CENTRE, _HALF_ACROSS, _V = "rib_is_used", "rib_centre", "rib_half_across", "rib_v"
#: The attributes that go from one rib to the next, with their types.
_ALONG = {
    _CENTRE: "FLOAT_VECTOR",
    _HALF_ACROSS: "FLOAT_VECTOR",
    _V: "FLOAT",
    "velocity": "FLOAT_VECTOR",
    COLOR: "FLOAT_COLOR",
    COVER: "FLOAT",
}


def _of_newer(name: str) -> str:
    return f"rib_newer_{name}"


def _of_neighbour(nodes: Nodes, link: str, value: Socket, kind: str = "FLOAT_VECTOR") -> Socket:
    """A neighbour's value, or a point's own if it has no such neighbour."""
    own = nodes.get("GeometryNodeInputIndex")
    row = nodes.get("FunctionNodeIntegerMath", {0: own, 1: nodes.attribute(link, "INT")})
    return nodes.get("GeometryNodeFieldAtIndex", {"Index": row, "Value": value}, data_type=kind)


def _is_joined(nodes: Nodes, link: str) -> Socket:
    return nodes.math("ABSOLUTE", nodes.attribute(link))


def _steps(nodes: Nodes, position: Socket) -> list[Socket]:
    """The steps into a point and out of it. An end with a short step borrows from the next."""
    inward = nodes.vector("SUBTRACT", position, _of_neighbour(nodes, TO_OLDER, position))
    outward = nodes.vector("SUBTRACT", _of_neighbour(nodes, TO_NEWER, position), position)

    def borrowed(own: Socket, link: str) -> Socket:
        beyond = _of_neighbour(nodes, link, own)
        ratio = nodes.math("DIVIDE", nodes.vector("LENGTH", own), nodes.vector("LENGTH", beyond))
        return nodes.vector("SCALE", beyond, nodes.math("SUBTRACT", 1, ratio, clamp=True))

    return [
        nodes.choose("VECTOR", _is_joined(nodes, TO_OLDER), inward, borrowed(outward, TO_NEWER)),
        nodes.choose("VECTOR", _is_joined(nodes, TO_NEWER), outward, borrowed(inward, TO_OLDER)),
    ]


def _half_across(nodes: Nodes, position: Socket) -> Socket:
    view = view_of(nodes)
    to_eye = nodes.vector("NORMALIZE", nodes.vector("SUBTRACT", view.eye, position))
    to_eye = nodes.choose("VECTOR", view.is_ortho, view.backward, to_eye)

    def on_screen(step: Socket) -> Socket:
        return nodes.vector(
            "CROSS_PRODUCT", view.backward, nodes.vector("CROSS_PRODUCT", step, to_eye)
        )

    def length_of(pair: list[Socket]) -> Socket:
        return nodes.math("ADD", *(nodes.vector("LENGTH", step) for step in pair))

    steps = _steps(nodes, position)
    seen_steps = list(map(on_screen, steps))
    along, seen = nodes.vector("ADD", *seen_steps), length_of(seen_steps)
    mitre = nodes.math("POWER", nodes.math("DIVIDE", seen, nodes.vector("LENGTH", along)), 2)
    mitre = nodes.math("MINIMUM", mitre, _MOST_MITRE_SQUARED)
    least = nodes.math("MULTIPLY", length_of(steps), _LEAST_SIDEWAYS)
    scale = nodes.math("DIVIDE", mitre, nodes.math("MAXIMUM", seen, least))
    scale = nodes.math("MULTIPLY", scale, nodes.math("MAXIMUM", nodes.attribute("radius"), 0))
    return nodes.vector("SCALE", nodes.vector("CROSS_PRODUCT", along, view.backward), scale)


def with_ribs(nodes: Nodes, points: Socket, is_ribbon: Input, v: Input) -> Socket:
    """The points, each with its own rib and the next, less those of a ribbon that start no strip.

    The points must still be in their rows, which the links count. `v` is a rib's place in the
    texture.
    """
    position = nodes.get("GeometryNodeInputPosition")
    own = {_CENTRE: position, _HALF_ACROSS: _half_across(nodes, position), _V: v}
    for name, value in own.items():
        points = nodes.store(points, name, value, _ALONG[name])
    for name, kind in _ALONG.items():
        newer = _of_neighbour(nodes, TO_NEWER, nodes.attribute(name, kind), kind)
        points = nodes.store(points, _of_newer(name), newer, kind)
    points = nodes.store(points, _IS_STRIP, is_ribbon, "BOOLEAN")

    ribs = [
        nodes.attribute(name, "FLOAT_VECTOR") for name in (_HALF_ACROSS, _of_newer(_HALF_ACROSS))
    ]
    is_finite = nodes.math("LESS_THAN", nodes.vector("DISTANCE", *ribs), math.inf)
    starts_strip = nodes.math("MULTIPLY", is_finite, _is_joined(nodes, TO_NEWER))
    is_kept = nodes.choose("BOOLEAN", is_ribbon, starts_strip, if_false=True)
    return nodes.get("GeometryNodeSeparateGeometry", {0: points, 1: is_kept})


def bent_into_strips(nodes: Nodes, quads: Socket) -> Socket:
    """Moves the corners of a ribbon's quads to the ends of their ribs."""
    is_strip = nodes.attribute(_IS_STRIP, "BOOLEAN")
    square = nodes.attribute(UV, "FLOAT_VECTOR")
    u, is_newer, _ = nodes.add("ShaderNodeSeparateXYZ", {0: square}).outputs
    is_far_end = nodes.math("MULTIPLY", is_strip, is_newer)
    for name, kind in _ALONG.items():
        newer = nodes.attribute(_of_newer(name), kind)
        quads = nodes.store(quads, name, newer, kind, where=is_far_end)

    centre, half_across = (nodes.attribute(name, _ALONG[name]) for name in (_CENTRE, _HALF_ACROSS))
    corner = nodes.vector("MULTIPLY_ADD", half_across, nodes.math("MULTIPLY_ADD", u, 2, -1), centre)
    corner = lifted(nodes, view_of(nodes), corner, nodes.attribute(LIFT))
    quads = nodes.get("GeometryNodeSetPosition", {0: quads, 1: is_strip, "Position": corner})
    in_texture = nodes.xyz(u, nodes.attribute(_V))
    return nodes.store(quads, UV, in_texture, "FLOAT2", "CORNER", where=is_strip)
