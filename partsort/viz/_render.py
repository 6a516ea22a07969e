"""Sprites to an image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..base import arguments
from ..base.arrays import Array
from ..base.schema import FADE, RGBA
from ..base.table import Table, TableLike, point_table
from ..draw.raster import BACKGROUND, Canvas, Sprites, picture_size
from ..order.camera import Camera
from ..order.draws import as_draws, has_fades


def _draws(table: Table, order: ArrayLike | None) -> tuple[Array, Array | slice]:
    """The draws in `order`, and an index that picks one row of the table for each particle."""
    if has_fades(table):
        try:
            table_draws = as_draws(table, None)
        except (ValueError, TypeError) as error:
            # They may be columns of the user's own, with another meaning.
            arguments.warn(f"{error}; so each row is drawn whole")
        else:
            draws = table_draws if order is None else as_draws(table, order)
            return draws, table_draws["start"] == 0
    return as_draws(table, order, use_fades=False), slice(None)


def _straight(planes: Array, coverage: Array | None) -> Array:
    """Red, green, blue and straight alpha, from colour that was drawn over black.

    A pixel that is brighter than its cover raises its alpha, to keep its colour over black.
    """
    alpha = planes.max(axis=0)
    if coverage is not None:
        np.maximum(alpha, coverage, out=alpha)
    np.divide(planes, alpha, out=planes, where=alpha > 0)
    return np.concatenate([planes, alpha[None]])


def render(
    points: TableLike | ArrayLike,
    camera: Camera,
    *,
    size: tuple[int, int] = (640, 480),
    background: Sequence[float] | None = BACKGROUND,
    order: ArrayLike | None = None,
    blend: Literal["over", "add"] = "over",
) -> Image.Image:
    """A preview: soft sprites, blended in exactly the order given. It does not sort.

    A notebook shows the result, ``np.asarray`` reads it as (height, width, 3) uint8, and its
    ``save`` writes a file.

    Parameters
    ----------
    points
        An (n, 3) array, or a table with a position. It may have ``size`` and ``red``, ``green``,
        ``blue``, ``alpha``, or the columns of a Gaussian splat; and ``fade_start`` and ``fade_end``
        if its rows are draws. Rows that are behind the camera or not finite are left out,
        and in perspective so are splats at a depth of 0.2 or less.
    size
        The width and height in pixels, each up to 8192.
    background
        Red, green and blue from 0 to 1. None gives a fourth channel, with straight alpha. A
        pixel that is brighter than its cover raises its alpha, to keep its colour over black.
    order
        Row numbers, or the DRAW rows of `crossfade`. The default is the order of the rows.
    blend
        ``"over"`` is alpha blending. ``"add"`` adds each colour times its alpha, and with no
        background its alpha is the brightest channel.
    """
    arguments.instance("camera", camera, Camera)
    additive = arguments.choice("blend", blend, ("over", "add")) == "add"
    behind = (0, 0, 0) if background is None else arguments.vector("background", background)
    if not all(0 <= part <= 1 for part in behind):
        raise ValueError(f"background must be red, green and blue from 0 to 1, not {background!r}")
    sides, table = picture_size(size), point_table("points", points, ("size", *RGBA, *FADE))
    draws, distinct = _draws(table, order)
    canvas = Canvas(camera, sides, behind, covers=background is None and not additive)
    canvas.draw(Sprites.of(table, camera, distinct), draws, additive=additive)
    planes = canvas.shown()
    if background is None:
        planes = _straight(planes, canvas.coverage)
    planes *= 255
    levels = np.rint(planes, out=planes).astype(np.uint8)
    return Image.merge("RGBA"[: len(levels)], list(map(Image.fromarray, levels)))
