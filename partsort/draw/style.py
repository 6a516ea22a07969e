"""What a picture is told beside its particles: their looks, and the light in which they blend."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from numbers import Number
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from ..base import arguments, schema
from ..base.arguments import UINT32_MAX
from ..base.arrays import Array
from ..base.table import Table
from ..look.look import Look, TextureLike, texture_paths

Display: TypeAlias = Literal["raw", "srgb"]
DISPLAYS: tuple[Display, ...] = ("raw", "srgb")
DEFAULT_DISPLAY: Display = "srgb"
#: One look for all particles, or one for each emitter_id. Any other emitter has the soft sprite.
#: A texture stands for a look that has only that texture.
LookLike: TypeAlias = "Look | TextureLike | Mapping[int, Look | TextureLike | None]"
SOFT = Look()
_DROPPED_BITS = 11  # of a float32; they change its sRGB by at most a fiftieth of a level
_BRIGHTEST_SRGB = 20  # decodes to more than the brightest light that is drawn


def linear_of(srgb: Array) -> Array:
    """Decodes sRGB. x^2.4 is x^2 times the fifth root of x^2, found alike on every CPU."""
    base = (np.clip(srgb, 0, _BRIGHTEST_SRGB) + 0.055) / 1.055
    square, root = base * base, np.sqrt(base)
    for _ in range(5):
        root = (4 * root + square / np.square(root * root)) / 5
    return np.where(srgb <= 0.04045, srgb / 12.92, square * root)


def srgb_of(linear: Array) -> Array:
    """Encodes light from 0 to 1. x^(1 / 2.4) is x^(1 / 4) times the cube root of x^(1 / 2)."""
    square_root = np.sqrt(linear)
    fourth_root = np.sqrt(square_root)
    cube_root = 0.22 + 0.8 * fourth_root
    for _ in range(3):
        cube_root = (2 * cube_root + square_root / (cube_root * cube_root)) / 3
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * fourth_root * cube_root - 0.055)


@functools.cache
def _srgb_levels_by_bits() -> Array:
    """The level of each float32 from 0 to 1, by all but its last bits."""
    count = (int(np.float32(1).view(np.uint32)) >> _DROPPED_BITS) + 1
    bits = np.arange(count, dtype=np.uint32) << _DROPPED_BITS | 1 << (_DROPPED_BITS - 1)
    linear = np.clip(bits.view(np.float32), 1e-6, 1)  # any less is black, and slow to work on
    return np.asarray(np.rint(255 * srgb_of(linear)), np.uint8)


def levels_of(plane: Array, is_srgb: bool) -> Array:
    """Light as bytes, clipped at 1. With `is_srgb`, they are encoded for a screen."""
    if is_srgb:
        indices = np.right_shift(plane.view(np.int32), _DROPPED_BITS, dtype=np.intp)
        return _srgb_levels_by_bits().take(indices, mode="clip")
    scaled = np.minimum(plane, 1)
    scaled *= 255
    return np.asarray(np.rint(scaled, out=scaled), np.uint8)


def make_linear(colors: Array, table: Table) -> None:
    """Changes a table's `colors` to linear light, if they are encoded for a screen."""
    if schema.is_srgb(table):
        colors[:, :3] = linear_of(colors[:, :3])


def linear_colors(table: Table) -> Array:
    """As `schema.colors`, in linear light."""
    colors = schema.colors(table)
    make_linear(colors, table)
    return colors


def _as_look(name: str, given: Any) -> Look:
    if isinstance(given, Look):
        return given
    if isinstance(given, Number) or (
        isinstance(given, list | tuple) and any(isinstance(item, Look) for item in given)
    ):
        raise TypeError(
            f"{name} must be a Look or a texture, or a dict from emitter_id to one, not "
            f"{type(given).__name__}"
        )
    with arguments.naming(name):
        return Look(given)


def _checked_looks(look: object) -> Look | dict[int, Look] | None:
    if not isinstance(look, Mapping):
        return None if look is None else _as_look("look", look)
    looks = {}
    for key, value in look.items():
        emitter_id = arguments.whole("each emitter_id in look", key, 0, UINT32_MAX)
        if value is not None:
            looks[emitter_id] = _as_look(f"look[{emitter_id}]", value)
    return looks or None


def _holds_splats(table: Table) -> bool:
    if schema.HARMONICS[0] in table:
        return True
    has_scales = schema.SPLAT_SCALES[0] in table or schema.LOG_SCALES[0] in table
    return has_scales and schema.diameters(table) is None and schema.sigmas(table) is not None


class Style:
    """The arguments `look` and `display`, checked, and what the viewer changes of a picture."""

    def __init__(
        self,
        look: LookLike | None = None,
        display: Display | None = None,
        *,
        colors_of: Callable[[Table], Array] | None = None,
        is_for_viewer: bool = False,
    ) -> None:
        #: Gives each row's red, green and blue, as displayed, in place of the row's own colour.
        self.colors_of = colors_of
        #: The viewer draws splats in their base colours, and takes each row for a particle.
        self.is_for_viewer = is_for_viewer
        #: None if every particle is the soft sprite.
        self.look = _checked_looks(look)
        self.states_display = display is not None
        shown = DEFAULT_DISPLAY if display is None else display
        self.display = arguments.choice("display", shown, DISPLAYS)
        self.is_srgb = self.display == "srgb"

    def suited_to(self, table: Table) -> Style:
        """Unless a display is stated, Gaussian splats blend as stored, as they were trained."""
        if self.states_display or not _holds_splats(table):
            return self
        return Style(self.look, "raw", colors_of=self.colors_of, is_for_viewer=self.is_for_viewer)

    def look_of(self, emitter_id: int) -> Look:
        return self.look.get(emitter_id, SOFT) if isinstance(self.look, dict) else self.look or SOFT

    def texture_paths(self) -> list[Path]:
        looks = self.look.values() if isinstance(self.look, dict) else [self.look]
        return [path for look in looks for path in texture_paths(look)]


#: Soft sprites, blended as their colours are stored.
PLAIN = Style(display="raw")
