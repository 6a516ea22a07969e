"""The nodes that make vertices into points, and draw the points as a preview's soft sprites."""

from __future__ import annotations

from .host import COLOR, BlenderObject, Material, NodeTree, bpy
from .nodes import Nodes


def make_material(name: str) -> Material:
    """A material in which each point glows in its colour and fades to its edge, with no lamp."""
    material = bpy().data.materials.new(name)
    nodes = Nodes.of_material(material)
    color = nodes.add("ShaderNodeAttribute", attribute_name=COLOR).outputs
    surface = nodes.add("ShaderNodeNewGeometry").outputs
    point = nodes.add("ShaderNodePointInfo").outputs
    # The fade goes by how far the ray passes from the centre, since EEVEE's points are not round.
    arm = nodes.vector("SUBTRACT", surface["Position"], point["Position"])
    miss = nodes.vector("LENGTH", nodes.vector("CROSS_PRODUCT", arm, surface["Incoming"]))
    share = nodes.math("DIVIDE", miss, point["Radius"])
    inside = nodes.math("SUBTRACT", 1, nodes.math("MULTIPLY", share, share), clamp=True)
    alpha = nodes.math("MULTIPLY", nodes.math("POWER", inside, 3), color["Alpha"], clamp=True)
    clear = nodes.get("ShaderNodeBsdfTransparent")
    glow = nodes.get("ShaderNodeEmission", {"Color": color["Color"]})
    mixed = nodes.get("ShaderNodeMixShader", {0: alpha, 1: clear, 2: glow})
    nodes.finish("ShaderNodeOutputMaterial", mixed)
    material.surface_render_method = "BLENDED"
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
