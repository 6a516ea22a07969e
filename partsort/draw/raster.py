"""Sprites to planes of floats, for pictures and for the audit of pixels."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, schema
from ..base.arguments import Vector
from ..base.arrays import Array
from ..base.schema import FADE, RGBA, SIGMAS_ACROSS
from ..base.table import Table, TableLike, point_table
from ..order.camera import Camera, depth_of
from ..order.draws import as_draws, has_fades
from .harmonics import add_harmonics
from .quads import LOOK_COLUMNS, Quads, make_quads
from .style import PLAIN, Style, linear_of, make_linear, srgb_of

BACKGROUND = (0.05, 0.06, 0.09)
NEAREST_SPLAT = 0.2  # the depth up to which the kernel leaves splats out
_BRIGHTEST = np.array([1e3, 1e3, 1e3, 1], np.float32)  # blending loses its digits far past these
_PIXELS_AT_ONCE = 100_000_000  # a tenth of a second's blending, or less
_COVERING_SHARE, _LARGEST_COVER = 4.5, 0.08  # see covering_diameter


def picture_size(size: object) -> tuple[int, int]:
    """The width and the height of a picture, checked."""
    sides = arguments.reals("size", size, 2)
    width, height = (arguments.whole("size", side, 1, _core.PS_MAX_PIXELS) for side in sides)
    return width, height


def covering_diameter(position: tuple[Array, ...], eye: Vector) -> float:
    """The diameter at which points on a surface just close up, in any order of the rows."""
    finite = np.logical_and.reduce([np.isfinite(axis) for axis in position])
    if not finite.any():
        return 0
    low, high = np.transpose(
        [np.percentile(axis[finite].astype(np.float64), (2, 98)) for axis in position]
    )
    extent = math.dist(low, high)
    if extent == 0:  # the points are in one place
        extent = math.dist(low, eye)
    if extent == 0:  # and so is the camera
        extent = 1
    return extent * min(_COVERING_SHARE / math.sqrt(len(finite)), _LARGEST_COVER)


def _rotations(table: Table, camera: Camera) -> Array:
    """Quaternions that turn each splat as its table says, and then by ``rotation_deg``.

    That second turn is anticlockwise on the screen.
    """
    quaternions = schema.rotations(table)
    if "rotation_deg" not in table:
        return quaternions
    has_no_rotation = ~quaternions.any(axis=1)
    quaternions[has_no_rotation, 3] = 1
    splat_xyz, splat_w = quaternions[:, :3], quaternions[:, 3:]
    half_angle = np.radians(table.numbers("rotation_deg"))[:, None] / 2
    turn_xyz, turn_w = -np.sin(half_angle) * camera.forward, np.cos(half_angle)
    # The product of the two quaternions.
    xyz = turn_w * splat_xyz + splat_w * turn_xyz + np.cross(turn_xyz, splat_xyz)
    w = turn_w[:, 0] * splat_w[:, 0] - (turn_xyz * splat_xyz).sum(axis=1)
    return np.ascontiguousarray(np.column_stack([xyz, w]), np.float32)


def _take(array: Array, rows: Array | slice) -> Array:
    """``array[rows]``, by `take` where that is quicker."""
    return array[rows] if isinstance(rows, slice) else array.take(rows, axis=0)


class Sprites(NamedTuple):
    """A row for each sprite, as the kernel takes them."""

    position: tuple[Array, ...]
    colors: Array
    diameters: Array  # for a splat, the diameter of a ball around the splat
    radii: Array | None
    rotations: Array | None
    quads: Quads | None = None  # if there are looks, the quads are drawn instead
    #: Splats, and points with no size of their own, are not made fainter when they are widened.
    keeps_opacity: bool = False

    @classmethod
    def of(
        cls,
        table: Table,
        camera: Camera,
        distinct: Array | slice = slice(None),
        style: Style = PLAIN,
        *,
        with_harmonics: bool = False,
    ) -> Sprites:
        """A table's sprites. `distinct` picks one row for each particle, where some have two.

        Splats have their base colours, or `with_harmonics` the colours that the camera sees.
        """
        if not table.count:
            nothing = np.empty(0, np.float32)
            return cls((nothing,) * 3, nothing.reshape(0, 4), nothing, None, None)
        colors = schema.colors(table)
        if with_harmonics:
            add_harmonics(colors, table, camera)
        if style.is_srgb:
            make_linear(colors, table)
        soft = cls._soft(table, camera, distinct, colors)
        if style.colors_of:
            shown = style.colors_of(table)
            soft.colors[:, :3] = linear_of(shown) if style.is_srgb else shown
        if style.look is None:
            return soft
        return soft._replace(
            quads=make_quads(table, soft.diameters, soft.colors, style, camera.eye)
        )

    @classmethod
    def of_quads(cls, quads: Quads) -> Sprites:
        """Sprites that a player has made."""
        rows = quads.rows
        position, no_colors = (rows["x"], rows["y"], rows["z"]), np.empty((len(rows), 0))
        return cls(position, no_colors, rows["size"], None, None, quads)

    @classmethod
    def _soft(cls, table: Table, camera: Camera, distinct: Array | slice, colors: Array) -> Sprites:
        position = table.position()
        np.fmax(colors, 0, out=colors)  # which also makes 0 of NaN
        np.fmin(colors, _BRIGHTEST, out=colors)
        with np.errstate(all="ignore"):
            diameters = schema.diameters(table)
            if diameters is not None:
                return cls(position, colors, diameters.astype(np.float32), None, None)
            sigmas = schema.sigmas(table)
            if sigmas is None:
                diameter = covering_diameter(tuple(axis[distinct] for axis in position), camera.eye)
                diameters = np.full(table.count, diameter, np.float32)
                return cls(position, colors, diameters, None, None, keeps_opacity=True)
            radii = np.asarray(np.maximum(sigmas, 0) * (SIGMAS_ACROSS / 2), np.float32, order="C")
            shapes = 2 * radii.max(axis=1), radii, _rotations(table, camera)
            return cls(position, colors, *shapes, keeps_opacity=True)

    def take(self, rows: Array | slice) -> Sprites:
        """The sprites that `rows` names, in that order."""
        return self._replace(
            position=tuple(_take(axis, rows) for axis in self.position),
            colors=_take(self.colors, rows),
            diameters=_take(self.diameters, rows),
            radii=None if self.radii is None else _take(self.radii, rows),
            rotations=None if self.rotations is None else _take(self.rotations, rows),
            quads=self.quads and self.quads.take(rows),
        )


def screen_axes(camera: Camera) -> tuple[Array, Array]:
    """The directions in the world that are right and up on the screen."""
    right = np.cross(camera.forward, np.divide(camera.up, max(map(abs, camera.up))))
    if np.linalg.norm(right) < 1e-9:
        # The camera looks along its up, so the axis that it looks least along stands in.
        right = np.cross(camera.forward, np.eye(3)[np.abs(camera.forward).argmin()])
    right /= np.linalg.norm(right)
    return right, np.cross(right, camera.forward)


def _draws(table: Table, order: ArrayLike | None) -> tuple[Array, Array | slice]:
    """The draws in `order`, and an index that picks one row of the table for each particle."""
    if has_fades(table):
        try:
            table_draws = as_draws(table, None)
        except (ValueError, TypeError) as error:
            # The fade columns may be the user's own, with another meaning.
            arguments.warn(f"{error}; so each row is drawn whole")
        else:
            draws = table_draws if order is None else as_draws(table, order)
            return draws, table_draws["start"] == 0
    return as_draws(table, order, use_fades=False), slice(None)


def sprites_and_draws(
    points: TableLike | ArrayLike, camera: Camera, order: ArrayLike | None, style: Style
) -> tuple[Sprites, Array]:
    """A table's sprites, and its order as DRAW rows. None stands for the order of the rows."""
    table = point_table(
        "points", points, ("size", *RGBA, *FADE, *(LOOK_COLUMNS if style.look else ()))
    )
    if style.is_for_viewer:
        return Sprites.of(table, camera, style=style), as_draws(table, order)
    draws, distinct = _draws(table, order)
    return Sprites.of(table, camera, distinct, style, with_harmonics=True), draws


class Canvas:
    """Red, green and blue as (3, height, width). With `covers`, also each pixel's alpha.

    With `is_srgb` the planes hold linear light, though `background` is as it is displayed.
    """

    def __init__(
        self,
        camera: Camera,
        size: tuple[int, int],
        background: ArrayLike = BACKGROUND,
        *,
        covers: bool = False,
        is_srgb: bool = False,
    ) -> None:
        width, height = size
        self.planes = _core.empty(3 * height * width, np.float32).reshape(3, height, width)
        behind = np.reshape(background, (3, 1, 1))
        self.planes[...] = np.asarray(linear_of(behind) if is_srgb else behind, np.float32)
        self._is_srgb = is_srgb
        self.coverage = np.zeros((height, width), np.float32) if covers else None
        self._camera = camera
        self._focal_pixels = height / 2 / math.tan(math.radians(camera.fov_y_deg) / 2)
        self._ortho_pixels_per_unit = height / camera.ortho_height if camera.ortho_height else 0
        shift = [part * height for part in camera.shift]
        right, up = screen_axes(camera)
        self._view_but_eye = (
            camera.forward,
            right,
            up,
            self._focal_pixels,
            self._ortho_pixels_per_unit,
            shift,
            size,
        )

    def _pixels_per_unit(self, sprites: Sprites) -> float | Array:
        """How many pixels one unit of the world spans, at each sprite's depth."""
        if self._ortho_pixels_per_unit:
            return self._ortho_pixels_per_unit
        return self._focal_pixels / depth_of(self._camera, sprites.position, "view")

    def _short_stretches(self, sprites: Sprites, rows: Array) -> list[slice]:
        """Stretches of draws that each take a moment, so that Ctrl-C is heard between them."""
        picture_pixels = self.planes[0].size
        if len(rows) * picture_pixels <= _PIXELS_AT_ONCE:
            return [slice(0, len(rows))]
        with np.errstate(all="ignore"):
            widths = sprites.diameters * self._pixels_per_unit(sprites)
            sprite_pixels = np.fmin(np.square(widths), picture_pixels)
            if sprites.quads:  # a texel takes longer, and a streak may cross the whole picture
                sprite_pixels = 8 * (
                    sprite_pixels + np.fmin(abs(widths), 1e3) * len(self.planes[0])
                )
            pixels_so_far = sprite_pixels.take(rows).cumsum(dtype=np.float64)
        limits = np.arange(0, pixels_so_far[-1], _PIXELS_AT_ONCE)[1:]
        cuts = np.searchsorted(pixels_so_far, limits).tolist()
        return [slice(start, end) for start, end in itertools.pairwise([0, *cuts, len(rows)])]

    def shown(self) -> Array:
        """The planes, as a screen clips and shows them."""
        clipped = np.minimum(self.planes, 1, out=self.planes)
        return srgb_of(clipped) if self._is_srgb else clipped

    def _blend(self, sprites: Sprites, fades: Array | None, additive: bool) -> None:
        quads = sprites.quads
        if quads is None:
            view = (self._camera.eye, *self._view_but_eye, sprites.keeps_opacity)
            _core.render((*sprites[:5], fades), view, additive, self.planes, self.coverage)
        else:
            eye = np.subtract(self._camera.eye, quads.origin).tolist()
            view = (eye, *self._view_but_eye, sprites.keeps_opacity)
            drawn = quads.rows, quads.drawn_rows(), fades
            _core.render_sprites(*drawn, quads.atlas, view, self.planes, self.coverage)

    def draw(self, sprites: Sprites, draws: Array, *, additive: bool = False) -> Canvas:
        """Blends the sprites in as the DRAW rows `draws` say, and returns the canvas."""
        rows = draws["row"].astype(np.intp)
        is_whole = not draws["start"].any() and bool((draws["end"] == 1).all())
        fades = None if is_whole else np.stack([draws["start"], draws["end"]], axis=1)
        in_order = np.array_equal(rows, np.arange(len(sprites.diameters)))
        for stretch in self._short_stretches(sprites, rows):
            drawn = sprites.take(stretch if in_order else rows[stretch])
            self._blend(drawn, None if fades is None else fades[stretch], additive)
        return self
