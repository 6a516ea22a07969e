"""The nodes that make vertices into points, and draw those as a preview's soft sprites."""

from __future__ import annotations

from ._host import COLOR, BlenderObject, Material, NodeTree, bpy
from ._nodes import Nodes


def make_material(name: str) -> Material:
    """Each point glows in its colour, and fades to its edge. So it needs no lamp."""
    material = bpy().data.materials.new(name)
    nodes = Nodes.of_material(material)
    color = nodes.add("ShaderNodeAttribute", attribute_name=COLOR).outputs
    surface = nodes.add("ShaderNodeNewGeometry").outputs
    facing = nodes.vector("DOT_PRODUCT", surface["Normal"], surface["Incoming"])
    # On a ball, the sixth power of that cosine is (1 - r**2) ** 3.
    alpha = nodes.math("MULTIPLY", nodes.math("POWER", facing, 6), color["Alpha"], clamp=True)
    clear = nodes.get("ShaderNodeBsdfTransparent")
    glow = nodes.get("ShaderNodeEmission", {"Color": color["Color"]})
    mixed = nodes.get("ShaderNodeMixShader", {0: alpha, 1: clear, 2: glow})
    nodes.finish("ShaderNodeOutputMaterial", mixed)
    return material


def make_nodes(name: str, holder: BlenderObject, material: Material) -> NodeTree:
    """The vertices of `holder` as points, with their radii and the material."""
    nodes = Nodes.for_geometry(name)
    vertices = nodes.add("GeometryNodeObjectInfo", {"Object": holder}).outputs["Geometry"]
    radius = nodes.attribute("radius")
    points = nodes.get("GeometryNodeMeshToPoints", {"Mesh": vertices, "Radius": radius})
    painted = nodes.get("GeometryNodeSetMaterial", {"Geometry": points, "Material": material})
    nodes.finish("NodeGroupOutput", painted)
    return nodes.tree
