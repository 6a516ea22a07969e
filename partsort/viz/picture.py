"""Sprites to an image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..base import arguments
from ..base.arguments import Vector
from ..base.arrays import Array
from ..base.table import TableLike, point_table
from ..draw.raster import BACKGROUND, Canvas, Sprites, picture_size, sprites_and_draws
from ..draw.style import Display, LookLike, Style, levels_of
from ..order.camera import Camera
from ..order.order import Order


def _make_straight(canvas: Canvas, is_srgb: bool) -> Array:
    """Divides colour that was drawn over black by its alpha, and returns that alpha.

    A pixel that is brighter than its cover raises its alpha, to keep its colour over black.
    """
    light = np.minimum(canvas.planes, 1, out=canvas.planes)
    alpha = light.max(axis=0)
    if is_srgb:  # a level of alpha spans many levels of a dark colour, so round the alpha first
        alpha = np.ceil(255 * alpha) / 255
    if canvas.coverage is not None:
        np.maximum(
            alpha, np.rint(255 * canvas.coverage) / 255 if is_srgb else canvas.coverage, out=alpha
        )
    np.divide(light, alpha, out=light, where=alpha > 0)
    return np.asarray(alpha)


class Finish(NamedTuple):
    """What a picture is drawn over, and how its light and alpha are stored."""

    #: None gives the picture alpha.
    background: Vector | None
    premultiplied: bool
    is_srgb: bool


def checked_finish(background: Sequence[float] | None, premultiplied: bool, style: Style) -> Finish:
    if background is None:
        return Finish(None, premultiplied, style.is_srgb)
    if premultiplied:
        raise ValueError("premultiplied is for a picture with alpha, so give background=None too")
    behind = arguments.vector("background", background)
    if not all(0 <= part <= 1 for part in behind):
        raise ValueError(f"background must be red, green and blue from 0 to 1, not {background!r}")
    return Finish(behind, premultiplied, style.is_srgb)


def picture_of(
    sprites: Sprites,
    draws: Array,
    camera: Camera,
    size: tuple[int, int],
    finish: Finish,
    *,
    additive: bool = False,
) -> Image.Image:
    covers, behind = finish.background is None and not additive, finish.background or (0, 0, 0)
    canvas = Canvas(camera, size, behind, covers=covers, is_srgb=finish.is_srgb)
    canvas.draw(sprites, draws, additive=additive)
    if finish.background is not None:
        alphas = []
    elif not finish.premultiplied:
        alphas = [_make_straight(canvas, finish.is_srgb)]
    else:
        alphas = [np.zeros_like(canvas.planes[0]) if canvas.coverage is None else canvas.coverage]
    levels = [levels_of(plane, finish.is_srgb) for plane in canvas.planes]
    levels += [levels_of(alpha, is_srgb=False) for alpha in alphas]
    return Image.merge("RGBA"[: len(levels)], list(map(Image.fromarray, levels)))


def render(
    points: TableLike | ArrayLike,
    camera: Camera,
    *,
    size: tuple[int, int] = (640, 480),
    background: Sequence[float] | None = BACKGROUND,
    order: ArrayLike | None = None,
    blend: Literal["over", "add"] = "over",
    look: LookLike | None = None,
    display: Display | None = None,
    premultiplied: bool = False,
) -> Image.Image:
    """A picture of sprites, blended in exactly the order given. It does not sort.

    A notebook shows the result, ``np.asarray`` reads it as (height, width, 3) uint8, and its
    ``save`` writes a file.

    Parameters
    ----------
    points
        An (n, 3) array, or a table with a position. It may have ``size`` and ``red``, ``green``,
        ``blue``, ``alpha``, or the columns of a Gaussian splat; and ``fade_start`` and ``fade_end``
        if its rows are draws. Rows that are behind the camera or not finite are left out,
        and in perspective so are splats at a depth of 0.2 or less. A splat has the colour that
        its spherical harmonics give it for the camera.
    size
        The width and height in pixels, each up to 8192.
    background
        Red, green and blue from 0 to 1. None gives a fourth channel, with straight alpha. A
        pixel that is brighter than its cover raises its alpha, to keep its colour over black.
    order
        Row numbers, or the DRAW rows of `crossfade`. A row that is not named is not drawn. The
        default is the order of the rows.
    blend
        ``"over"`` is alpha blending. ``"add"`` adds each colour times its alpha, and with no
        background its alpha is the brightest channel. It does not go with a look.
    look
        A `Look` or a texture, or a dict from ``emitter_id`` to one. The default is the soft sprite.
    display
        ``"srgb"`` blends as engines do: floats are linear light; integer colours, splats and
        textures are decoded; and the result is encoded. ``"raw"`` blends colours as they are
        stored. The default is ``"srgb"``, or for Gaussian splats ``"raw"``.
        `background` is always as it is displayed.
    premultiplied
        With no background, gives colour and cover apart, so that ``colour + behind * (1 - alpha)``
        is the picture over anything, additive light included. Under ``"srgb"``, that sum is in
        linear light.
    """
    arguments.instance("camera", camera, Camera)
    if isinstance(order, str | Order) or callable(order):
        raise TypeError(
            "render does not sort, so order must be row numbers or DRAW rows, such as "
            "sort_particles(points, camera=camera); render_frames takes an Order or its name"
        )
    additive = arguments.choice("blend", blend, ("over", "add")) == "add"
    style = Style(look, display).suited_to(point_table("points", points, ()))
    finish = checked_finish(background, premultiplied, style)
    if additive and style.look is not None:
        raise ValueError('blend="add" does not go with a look; give the Look additive=1 instead')
    sides = picture_size(size)
    sprites, draws = sprites_and_draws(points, camera, order, style)
    return picture_of(sprites, draws, camera, sides, finish, additive=additive)
