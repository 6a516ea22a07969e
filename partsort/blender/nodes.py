"""Writing a tree of nodes as a formula, where each call adds a node and gives its result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

from .host import Material, Node, NodeTree, bpy

Socket: TypeAlias = Any  # bpy.types.NodeSocket
#: A node's output, or a constant.
Input: TypeAlias = Any

_COLUMN_WIDTH, _ROW_HEIGHT = 220, 240


def _socket(sockets: Any, key: str | int) -> Socket:
    """A visible socket, by name or place. Some nodes hide a namesake for each type of data."""
    shown = [socket for socket in sockets if socket.enabled]
    return shown[key] if isinstance(key, int) else next(s for s in shown if s.name == key)


class Nodes:
    """A tree that is being built."""

    def __init__(self, tree: NodeTree) -> None:
        self.tree = tree

    @classmethod
    def of_material(cls, material: Material) -> Nodes:
        if material.node_tree is None:
            material.use_nodes = True
        material.node_tree.nodes.clear()
        return cls(material.node_tree)

    @classmethod
    def for_geometry(cls, name: str) -> Nodes:
        """A new group, from one geometry to another."""
        tree = bpy().data.node_groups.new(name, "GeometryNodeTree")
        for way in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
        return cls(tree)

    def add(self, kind: str, inputs: Mapping[Any, Input] | None = None, **settings: object) -> Node:
        """Adds a node. `inputs` go by name or by place. A list gives one input several links."""
        node = self.tree.nodes.new(kind)
        for name, setting in settings.items():
            setattr(node, name, setting)
        for key, given in (inputs or {}).items():
            self.feed(_socket(node.inputs, key), given)
        return node

    def feed(self, socket: Socket, given: Input) -> None:
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, bpy().types.NodeSocket):
                self.tree.links.new(value, socket)
            else:
                socket.default_value = value

    def get(self, kind: str, inputs: Mapping[Any, Input] | None = None, **more: object) -> Socket:
        """The first output of a new node."""
        return _socket(self.add(kind, inputs, **more).outputs, 0)

    def math(self, operation: str, *operands: Input, clamp: bool = False) -> Socket:
        """A math node's result, from 0 to 1 with `clamp`. A division by 0 gives 0."""
        inputs = dict(enumerate(operands))
        return self.get("ShaderNodeMath", inputs, operation=operation, use_clamp=clamp)

    def vector(self, operation: str, *operands: Input) -> Socket:
        return self.get("ShaderNodeVectorMath", dict(enumerate(operands)), operation=operation)

    def xyz(self, *parts: Input) -> Socket:
        return self.get("ShaderNodeCombineXYZ", dict(enumerate(parts)))

    def choose(self, kind: str, condition: Input, if_true: Input, if_false: Input) -> Socket:
        inputs = {"Switch": condition, "True": if_true, "False": if_false}
        return self.get("GeometryNodeSwitch", inputs, input_type=kind)

    def attribute(self, name: str, kind: str = "FLOAT", otherwise: Input = None) -> Socket:
        """A geometry's attribute. A missing attribute is `otherwise`, or else 0."""
        node = self.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind)
        value = _socket(node.outputs, "Attribute")
        if otherwise is None:
            return value
        switch_kind = {"FLOAT_COLOR": "RGBA"}.get(kind, kind)
        return self.choose(switch_kind, node.outputs["Exists"], value, otherwise)

    def store(
        self,
        geometry: Socket,
        name: str,
        value: Input,
        kind: str = "FLOAT",
        domain: str = "POINT",
        where: Input = True,
    ) -> Socket:
        inputs = {"Geometry": geometry, "Selection": where, "Name": name, "Value": value}
        return self.get("GeometryNodeStoreNamedAttribute", inputs, data_type=kind, domain=domain)

    def finish(self, kind: str, result: Socket) -> None:
        """Adds the output, and lays each node out to the left of the nodes that it feeds."""
        self.add(kind, {0: result})
        columns = dict.fromkeys((node.name for node in self.tree.nodes), 0)
        places = {name: place for place, name in enumerate(columns)}
        links = [(link.from_node.name, link.to_node.name) for link in self.tree.links]
        # A node is always made after the nodes that feed it.
        for source, target in sorted(links, key=lambda link: -places[link[1]]):
            columns[source] = max(columns[source], columns[target] + 1)
        rows: Counter[int] = Counter()
        for node in self.tree.nodes:
            column = columns[node.name]
            node.location = -column * _COLUMN_WIDTH, -rows[column] * _ROW_HEIGHT
            rows[column] += 1
