"""The nodes that make vertices look as a preview's sprites do."""

from __future__ import annotations

from ._host import BlenderObject, Material, Node, NodeTree, bpy

COLOR = "Color"  # Cycles keeps the name "color" for volumes


def _add(tree: NodeTree, kind: str, place: tuple[int, int], **settings: object) -> Node:
    """Adds a node, at a column and a row of the node editor."""
    node = tree.nodes.new(kind)
    node.location = place[0] * 200, place[1] * -200
    for name, value in settings.items():
        setattr(node, name, value)
    return node


def make_material(name: str) -> Material:
    """Each point glows in its colour, and fades to its edge. So it needs no lamp."""
    material = bpy().data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    tree.nodes.clear()
    color = _add(tree, "ShaderNodeAttribute", (0, 0), attribute_name=COLOR)
    surface = _add(tree, "ShaderNodeNewGeometry", (-1, 1))
    facing = _add(tree, "ShaderNodeVectorMath", (0, 1), operation="DOT_PRODUCT")
    # On a ball, the sixth power of that cosine is (1 - r**2) ** 3.
    falloff = _add(tree, "ShaderNodeMath", (1, 1), operation="POWER")
    falloff.inputs[1].default_value = 6
    alpha = _add(tree, "ShaderNodeMath", (2, 1), operation="MULTIPLY", use_clamp=True)
    clear = _add(tree, "ShaderNodeBsdfTransparent", (2, -1))
    glow = _add(tree, "ShaderNodeEmission", (2, 0))
    mix = _add(tree, "ShaderNodeMixShader", (3, 0))
    output = _add(tree, "ShaderNodeOutputMaterial", (4, 0))
    for source, target in (
        (surface.outputs["Normal"], facing.inputs[0]),
        (surface.outputs["Incoming"], facing.inputs[1]),
        (facing.outputs["Value"], falloff.inputs[0]),
        (falloff.outputs[0], alpha.inputs[0]),
        (color.outputs["Alpha"], alpha.inputs[1]),
        (color.outputs["Color"], glow.inputs["Color"]),
        (alpha.outputs[0], mix.inputs[0]),
        (clear.outputs[0], mix.inputs[1]),
        (glow.outputs[0], mix.inputs[2]),
        (mix.outputs[0], output.inputs["Surface"]),
    ):
        tree.links.new(source, target)
    return material


def make_nodes(name: str, holder: BlenderObject, material: Material) -> NodeTree:
    """The vertices of `holder` as points, with their radii and the material."""
    tree = bpy().data.node_groups.new(name, "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    vertices = _add(tree, "GeometryNodeObjectInfo", (0, -1))
    vertices.inputs["Object"].default_value = holder
    radius = _add(tree, "GeometryNodeInputNamedAttribute", (0, 1))
    radius.inputs["Name"].default_value = "radius"
    points = _add(tree, "GeometryNodeMeshToPoints", (1, 0))
    paint = _add(tree, "GeometryNodeSetMaterial", (2, 0))
    paint.inputs["Material"].default_value = material
    output = _add(tree, "NodeGroupOutput", (3, 0))
    for source, target in (
        (vertices.outputs["Geometry"], points.inputs["Mesh"]),
        (radius.outputs[0], points.inputs["Radius"]),
        (points.outputs[0], paint.inputs["Geometry"]),
        (paint.outputs[0], output.inputs[0]),
    ):
        tree.links.new(source, target)
    return tree
