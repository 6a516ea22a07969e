"""Sprites to planes of floats, for pictures and for the audit of pixels."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..base import arguments, schema
from ..base.arguments import Vector
from ..base.arrays import Array
from ..base.schema import SIGMAS_ACROSS
from ..base.table import Table
from ..order.camera import Camera, depth_of

BACKGROUND = (0.05, 0.06, 0.09)
NEAREST_SPLAT = 0.2  # the depth up to which the kernel leaves splats out
_BRIGHTEST = np.array([1e3, 1e3, 1e3, 1], np.float32)  # blending loses its digits far past this
_PIXELS_AT_ONCE = 100_000_000  # a tenth of a second's blending, or less
_COVERING_SHARE, _LARGEST_COVER = 4.5, 0.08  # see covering_diameter


def picture_size(size: Any) -> tuple[int, int]:
    sides = arguments.reals("size", size, 2)
    width, height = (arguments.whole("size", side, 1, _core.PS_MAX_PIXELS) for side in sides)
    return width, height


def covering_diameter(position: tuple[Array, ...], eye: Vector) -> float:
    """A size at which points that sample a surface just close up. No order of them changes it."""
    finite = np.logical_and.reduce([np.isfinite(axis) for axis in position])
    if not finite.any():
        return 0
    low, high = np.transpose(
        [np.percentile(axis[finite].astype(np.float64), (2, 98)) for axis in position]
    )
    extent = math.dist(low, high) or math.dist(low, eye) or 1
    return extent * min(_COVERING_SHARE / math.sqrt(len(finite)), _LARGEST_COVER)


def _rotations(table: Table, camera: Camera) -> Array:
    """A splat's own, and then `rotation_deg` anticlockwise on the screen."""
    own = schema.rotations(table)
    if "rotation_deg" not in table:
        return own
    own[~own.any(axis=1), 3] = 1
    half = np.radians(table.numbers("rotation_deg"))[:, None] / 2
    axis, w = -np.sin(half) * camera.forward, np.cos(half)
    turned = w * own[:, :3] + own[:, 3:] * axis + np.cross(axis, own[:, :3])
    return np.ascontiguousarray(
        np.c_[turned, w[:, 0] * own[:, 3] - (axis * own[:, :3]).sum(axis=1)], np.float32
    )


class Sprites(NamedTuple):
    """A row for each sprite, as the kernel takes them."""

    position: tuple[Array, ...]
    colors: Array
    diameters: Array  # of a ball around it, if it has radii
    radii: Array | None
    rotations: Array | None

    @classmethod
    def of(cls, table: Table, camera: Camera, distinct: Any = slice(None)) -> Sprites:
        """`distinct` picks one row for each particle, where some have two."""
        if not table.count:
            nothing = np.empty(0, np.float32)
            return cls((nothing,) * 3, nothing.reshape(0, 4), nothing, None, None)
        position, colors = table.position(), schema.colors(table)
        np.fmin(np.fmax(colors, 0, out=colors), _BRIGHTEST, out=colors)
        with np.errstate(all="ignore"):
            if (diameters := schema.diameters(table)) is not None:
                return cls(position, colors, diameters.astype(np.float32), None, None)
            sigmas = schema.sigmas(table)
            if sigmas is None:
                diameter = covering_diameter(tuple(axis[distinct] for axis in position), camera.eye)
                return cls(position, colors, np.full(table.count, diameter, np.float32), None, None)
            radii = np.asarray(np.maximum(sigmas, 0) * (SIGMAS_ACROSS / 2), np.float32, order="C")
            return cls(position, colors, 2 * radii.max(axis=1), radii, _rotations(table, camera))

    def take(self, rows: Array | slice) -> Sprites:
        def pick(array: Any) -> Any:
            return (
                array
                if array is None
                else array[rows]
                if isinstance(rows, slice)
                else array.take(rows, axis=0)
            )

        return Sprites(tuple(map(pick, self.position)), *map(pick, self[1:]))


def _screen_axes(camera: Camera) -> tuple[Array, Array]:
    """Right and up."""
    right = np.cross(camera.forward, np.divide(camera.up, max(map(abs, camera.up))))
    if np.linalg.norm(right) < 1e-9:
        right = np.cross(camera.forward, np.eye(3)[np.abs(camera.forward).argmin()])
    right /= np.linalg.norm(right)
    return right, np.cross(right, camera.forward)


class Canvas:
    """Red, green and blue as (3, height, width). With `covers`, also each pixel's alpha."""

    def __init__(
        self,
        camera: Camera,
        size: tuple[int, int],
        background: Any = BACKGROUND,
        *,
        covers: bool = False,
    ) -> None:
        width, height = size
        self.planes = np.empty((3, height, width), np.float32)
        self.planes[...] = np.reshape(background, (3, 1, 1))
        self.coverage = np.zeros((height, width), np.float32) if covers else None
        self._camera = camera
        self._focal = height / 2 / math.tan(math.radians(camera.fov_y_deg) / 2)
        self._ortho = height / camera.ortho_height if camera.ortho_height else 0
        shift = [part * height for part in camera.shift]
        self._view = (
            camera.eye,
            camera.forward,
            *_screen_axes(camera),
            self._focal,
            self._ortho,
            shift,
            size,
        )

    def _short_runs(self, sprites: Sprites, rows: Array) -> Iterator[slice]:
        """Runs of draws that each take a moment, so that Ctrl-C is heard between them."""
        pixels, cuts = self.planes[0].size, []
        if len(rows) * pixels > _PIXELS_AT_ONCE:
            with np.errstate(all="ignore"):
                scale = self._ortho or self._focal / depth_of(
                    self._camera, sprites.position, "view"
                )
                work = (
                    np.fmin(np.square(sprites.diameters * scale), pixels)
                    .take(rows)
                    .cumsum(dtype=np.float64)
                )
            cuts = np.searchsorted(work, np.arange(0, work[-1], _PIXELS_AT_ONCE)[1:]).tolist()
        return itertools.starmap(slice, itertools.pairwise([0, *cuts, len(rows)]))

    def shown(self) -> Array:
        """The planes, as a screen clips them."""
        return np.minimum(self.planes, 1, out=self.planes)

    def draw(self, sprites: Sprites, draws: Array, *, additive: bool = False) -> Canvas:
        rows = draws["row"].astype(np.intp)
        is_whole = not draws["start"].any() and bool((draws["end"] == 1).all())
        fades = None if is_whole else np.stack([draws["start"], draws["end"]], axis=1)
        in_order = np.array_equal(rows, np.arange(len(sprites.diameters)))
        for run in self._short_runs(sprites, rows):
            own = (
                *sprites.take(run if in_order else rows[run]),
                None if fades is None else fades[run],
            )
            _core.render(own, self._view, additive, self.planes, self.coverage)
        return self
