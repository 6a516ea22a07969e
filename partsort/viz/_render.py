"""Sprites to an image."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .. import _arguments, _core, _schema
from .._arrays import Array
from .._schema import RGB, SIGMAS_ACROSS
from .._table import Table, TableLike, point_table
from ..camera import Camera, depth_of

_PIXELS_AT_ONCE = 100_000_000


def _screen_axes(camera: Camera) -> tuple[Array, Array]:
    """Right and up."""
    right = np.cross(camera.forward, np.divide(camera.up, max(map(abs, camera.up))))
    if np.linalg.norm(right) < 1e-9:
        right = np.cross(camera.forward, np.eye(3)[np.abs(camera.forward).argmin()])
    right /= np.linalg.norm(right)
    return right, np.cross(right, camera.forward)


def _covering_diameter(position: tuple[Array, ...], camera: Camera) -> float:
    """A size at which points that sample a surface just close up."""
    sample = np.stack([axis[:: len(axis) // 2000 + 1] for axis in position], axis=1).astype(
        np.float64
    )
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not len(sample):
        return 0
    low, high = np.percentile(sample, (2, 98), axis=0)
    extent = math.dist(low, high) or math.dist(low, camera.eye)
    return extent * min(4.5 / math.sqrt(len(position[0])), 0.08)


def _diameters(table: Table, camera: Camera) -> Array:
    sigmas = _schema.sigmas(table)
    if sigmas is None:
        return np.full(table.count, _covering_diameter(table.position(), camera), np.float32)
    # A flat splat shows its two longer axes, so the round one has their area.
    x, y, z = np.maximum(sigmas, 0).T
    with np.errstate(all="ignore"):
        return np.asarray(
            SIGMAS_ACROSS * np.sqrt(np.maximum(np.maximum(x * y, y * z), z * x)), np.float32
        )


def _short_runs(across: Array, pixels: int) -> Iterator[slice]:
    """Runs of sprites that each take a moment to draw, so that Ctrl-C is heard between them."""
    with np.errstate(over="ignore"):
        work = np.cumsum(np.fmin(across * across, pixels), dtype=np.float64)
    cuts = np.searchsorted(work, np.arange(0, work[-1], _PIXELS_AT_ONCE)[1:]).tolist()
    return (slice(*ends) for ends in itertools.pairwise([0, *cuts, len(across)]))


def render(
    points: TableLike | ArrayLike,
    camera: Camera,
    *,
    size: tuple[int, int] = (640, 480),
    background: Sequence[float] = (0.05, 0.06, 0.09),
) -> Image.Image:
    """A preview: soft round sprites, blended in exactly the order of the rows. It does not sort.

    A notebook shows the result, ``np.asarray`` reads it as (height, width, 3) uint8, and its
    ``save`` writes a file.

    Parameters
    ----------
    points
        An (n, 3) array, or a table with a position. It may have ``size`` and ``red``, ``green``,
        ``blue``, ``alpha``, or the columns of a Gaussian splat. Rows that are behind the camera
        or not finite are left out.
    size
        The width and height in pixels, each up to 8192.
    background
        Red, green and blue from 0 to 1.
    """
    _arguments.instance("camera", camera, Camera)
    width, height = (
        _arguments.whole("size", side, 1, _core.PS_MAX_PIXELS)
        for side in _arguments.reals("size", size, 2)
    )
    behind = _arguments.vector("background", background)
    if not all(0 <= part <= 1 for part in behind):
        raise ValueError(f"background must be red, green and blue from 0 to 1, not {background!r}")
    table = point_table("points", points, ("size", *RGB, "alpha"))
    planes = np.empty((3, height, width), np.float32)
    planes.T[...] = behind
    if table.count:
        colors = np.fmin(np.fmax(_schema.colors(table), 0), 1)
        focal_pixels = height / 2 / math.tan(math.radians(camera.fov_y_deg) / 2)
        view = (camera.eye, camera.forward, *_screen_axes(camera), focal_pixels)
        position, diameters = table.position(), _diameters(table, camera)
        with np.errstate(all="ignore"):
            across = focal_pixels * diameters / depth_of(camera, position, "view")
        for rows in _short_runs(across, width * height):
            axes = tuple(axis[rows] for axis in position)
            _core.render(axes, diameters[rows], colors[rows], *view, (width, height), planes)
    planes *= 255
    return Image.merge(
        "RGB", [Image.fromarray(plane) for plane in np.rint(planes, out=planes).astype(np.uint8)]
    )
