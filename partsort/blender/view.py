"""The scene's camera as nodes, in an object's own space."""

from __future__ import annotations

from typing import NamedTuple

from .nodes import Nodes, Socket


class View(NamedTuple):
    eye: Socket
    right: Socket
    up: Socket
    backward: Socket
    is_ortho: Socket


def view_of(nodes: Nodes) -> View:
    camera = nodes.get("GeometryNodeInputActiveCamera")
    place = nodes.add("GeometryNodeObjectInfo", {0: camera}, transform_space="RELATIVE").outputs
    right, up, backward = (
        nodes.get("FunctionNodeRotateVector", {"Vector": axis, "Rotation": place["Rotation"]})
        for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    )
    lens = nodes.add("GeometryNodeCameraInfo", {0: camera}).outputs
    return View(place["Location"], right, up, backward, lens["Is Orthographic"])


def towards_eye(nodes: Nodes, view: View, point: Socket) -> tuple[Socket, Socket]:
    """The ray from a point to the eye, for each unit of depth; and the point's depth."""
    offset = nodes.vector("SUBTRACT", view.eye, point)
    depth = nodes.vector("DOT_PRODUCT", offset, view.backward)
    slanted = nodes.vector("DIVIDE", offset, depth)
    return nodes.choose("VECTOR", view.is_ortho, view.backward, slanted), depth


def lifted(nodes: Nodes, view: View, point: Socket, lift: Socket) -> Socket:
    """A point that is nearer by a share of its depth, and at the same place in the picture."""
    ray, depth = towards_eye(nodes, view, point)
    return nodes.vector("MULTIPLY_ADD", ray, nodes.math("MULTIPLY", depth, lift), point)
