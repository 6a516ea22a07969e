"""The material of quads, which follows csrc/core/draw/render_sprites.c.

EEVEE keeps the order of faces only within a material, so one material holds several textures.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..look.look import Look, drawn_sheet, has_cells, sheet_identity, texture_path
from .host import COLOR, Material, bpy
from .made import made_once
from .nodes import Nodes, Socket

#: What a quad tells its material, beside its colour. A cell's fraction is the next cell's share.
UV, SHEET, CELL, COVER = "UVMap", "sprite_sheet", "sprite_cell", "sprite_cover"
#: A GPU's shader has as few as 16 textures, and EEVEE needs some of those.
SHEETS_IN_A_MATERIAL = 8


def _name_of(look: Look) -> str:
    if path := texture_path(look):
        return f"partsort {path.stem}"
    return f"partsort {look.texture if isinstance(look.texture, str) else 'texture'}"


def _packed_image(name: str, pixels: Array) -> Any:
    height, width = pixels.shape[:2]
    image = bpy().data.images.new(name, width, height, alpha=True)
    image.pixels.foreach_set(np.divide(pixels[::-1], 255, dtype=np.float32).reshape(-1))
    image.pack()
    return image


def _read(nodes: Nodes, name: str) -> Any:
    return nodes.add("ShaderNodeAttribute", attribute_name=name).outputs


def _soft_alpha(nodes: Nodes) -> Socket:
    offset = nodes.vector("MULTIPLY_ADD", _read(nodes, UV)["Vector"], (2, 2, 0), (-1, -1, 0))
    inside = nodes.math("SUBTRACT", 1, nodes.vector("DOT_PRODUCT", offset, offset), clamp=True)
    return nodes.math("POWER", inside, 3)


def _texel(
    nodes: Nodes, look: Look, pixels: Array, sheet: tuple[int, int]
) -> tuple[Socket, Socket]:
    """The premultiplied colour and the alpha of the texel that a quad shows."""
    name = _name_of(look)
    image = made_once(bpy().data.images, sheet_identity(look), lambda: _packed_image(name, pixels))
    columns, rows = sheet
    # Within the centres of a cell's outer texels, nothing of its neighbours is filtered in.
    margin = np.array([columns / pixels.shape[1] / 2, rows / pixels.shape[0] / 2, 0])
    in_cell = nodes.vector("MAXIMUM", _read(nodes, UV)["Vector"], tuple(margin))
    in_cell = nodes.vector("MINIMUM", in_cell, tuple(1 - margin))

    def texel_at(place: Socket) -> tuple[Socket, Socket]:
        texel = nodes.add("ShaderNodeTexImage", {0: place}, image=image, extension="EXTEND").outputs
        return nodes.vector("SCALE", texel["Color"], texel["Alpha"]), texel["Alpha"]

    def texel_of(cell: Socket) -> tuple[Socket, Socket]:
        column = nodes.math("FLOORED_MODULO", cell, columns)
        # The half keeps a rounded quotient off the edge between two rows.
        row = nodes.math("FLOOR", nodes.math("DIVIDE", nodes.math("ADD", cell, 0.5), columns))
        from_bottom = nodes.math("SUBTRACT", rows - 1, nodes.math("FLOORED_MODULO", row, rows))
        in_cells = nodes.vector("ADD", in_cell, nodes.xyz(column, from_bottom))
        return texel_at(nodes.vector("DIVIDE", in_cells, (columns, rows, 1)))

    if not has_cells(look):
        return texel_at(in_cell)
    place = _read(nodes, CELL)[2]  # its name differs between Blender's versions
    # Across a quad that leans, a whole number is rounded up in some pixels and down in others.
    # EEVEE would take the jump between cells for a tiny quad, and use its smallest mipmap.
    cell = nodes.math("FLOOR", nodes.math("ADD", place, 1 / 512))
    share = nodes.math("SUBTRACT", place, cell, clamp=True)
    color, alpha = (
        nodes.get("ShaderNodeMix", {0: share, 1: this, 2: following}, data_type=kind)
        for kind, this, following in zip(
            ("VECTOR", "FLOAT"), texel_of(cell), texel_of(nodes.math("ADD", cell, 1)), strict=True
        )
    )
    return color, alpha


def _shader(nodes: Nodes, look: Look) -> Socket:
    pixels, sheet = drawn_sheet(look)
    if pixels is None:
        texel = texel_alpha = _soft_alpha(nodes)
    else:
        texel, texel_alpha = _texel(nodes, look, pixels, sheet)
    color = _read(nodes, COLOR)
    alpha = nodes.math("MAXIMUM", color["Alpha"], 0, clamp=True)
    light = nodes.vector("MULTIPLY", nodes.vector("MAXIMUM", color["Color"], (0, 0, 0)), texel)
    cover = nodes.math("MULTIPLY", _read(nodes, COVER)[2], alpha)
    kept = nodes.math("SUBTRACT", 1, nodes.math("MULTIPLY", cover, texel_alpha), clamp=True)
    glow = nodes.get("ShaderNodeEmission", {"Color": light, "Strength": alpha})
    behind = nodes.get("ShaderNodeBsdfTransparent", {"Color": kept})
    return nodes.get("ShaderNodeAddShader", {0: glow, 1: behind})


def _new_material(looks: Sequence[Look]) -> Material:
    material = bpy().data.materials.new("partsort")
    nodes = Nodes.of_material(material)
    shader = _shader(nodes, looks[0])
    for sheet, look in enumerate(looks[1:], 1):
        is_own = nodes.math("COMPARE", _read(nodes, SHEET)[2], sheet, 0.5)
        shader = nodes.get("ShaderNodeMixShader", {0: is_own, 1: shader, 2: _shader(nodes, look)})
    nodes.finish("ShaderNodeOutputMaterial", shader)
    material.surface_render_method = "BLENDED"  # EEVEE's default drops light that covers nothing
    if cycles := getattr(material, "cycles", None):
        cycles.emission_sampling = "NONE"  # or each triangle is a lamp, which slows every render
    return material


def material_of(looks: Sequence[Look]) -> Material:
    """The material that draws a quad with the cells of the look that its SHEET numbers."""
    purpose = list(map(sheet_identity, looks))
    return made_once(bpy().data.materials, purpose, lambda: _new_material(looks))


def _new_unseen_material() -> Material:
    material = bpy().data.materials.new("partsort unseen")
    nodes = Nodes.of_material(material)
    nodes.finish("ShaderNodeOutputMaterial", nodes.get("ShaderNodeBsdfTransparent"))
    return material


def unseen_material() -> Material:
    return made_once(bpy().data.materials, "unseen", _new_unseen_material)
