"""`Look`, and the checks of its arguments."""

from __future__ import annotations

import functools
import hashlib
import os
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, wording
from ..base.arguments import Integer
from ..base.arrays import Array
from ..base.field_types import (
    DIRECTION,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    TEXT,
    TIME,
    Curve,
    Type,
    choice,
    curve_of,
    either,
    list_of,
    optional,
    whole,
)
from ..base.pickling import SavedState
from ..base.value import Field, Value
from . import built_in
from .images import checked_pixels, read_image


class _Texture:
    """A texture as given, with its pixels. A built-in's pixels are made when first drawn."""

    def __init__(self, source: str | Path | Array, pixels: Array | None) -> None:
        self.source, self.pixels = source, pixels

    @functools.cached_property
    def identity(self) -> object:
        if self.pixels is None:
            return self.source
        return self.pixels.shape, hashlib.sha256(self.pixels.data).digest()

    def __repr__(self) -> str:
        if self.pixels is None or isinstance(self.source, Path):
            return repr(str(self.source))
        return f"<{self.pixels.shape[1]} by {self.pixels.shape[0]} pixels>"


def _texture(name: str, given: object) -> Any:
    if isinstance(given, _Texture):  # from a pickle
        return given
    if isinstance(given, str) and given in built_in.NAMES:
        return _Texture(given, None)
    if isinstance(given, str | os.PathLike):
        return _Texture(Path(given).absolute(), read_image(Path(given)))
    pixels = checked_pixels(given)
    return _Texture(pixels, pixels)


def _play(name: str, given: object) -> Any:
    if not isinstance(given, str):
        return NOT_NEGATIVE.check(name, given)
    if given not in ("life", "random"):
        raise ValueError(
            f"{name} must be 'life', 'random' or a number of cells a second, not {given!r}"
        )
    return given


def _sheet(name: str, given: object) -> tuple[int, int]:
    columns, rows = (arguments.whole(name, side, 1) for side in arguments.reals(name, given, 2))
    if columns * rows > _core.PS_MAX_CELLS:
        raise ValueError(
            f"a sheet has at most {_core.PS_MAX_CELLS:,} cells, not {columns * rows:,}"
        )
    return columns, rows


_TEXTURE_FORM = TEXT.schema | {"examples": list(built_in.NAMES)}


class Look(Value):
    """How particles are drawn: a texture, additive light, and the shape of each quad.

    A look reads each row's ``age_us``, ``lifetime_us``, velocity, ``rotation_deg`` and ``variant``
    as it needs them, so it suits any table. Beside a name or a path, a texture may be an image of
    Pillow's, or an (h, w, 4) uint8 array with straight alpha.

    Examples
    --------
    >>> Look("flame", play=24, additive=[(0.3, 1), (0.8, 0)]).sheet
    (4, 4)
    """

    texture: Field[str | Path | Array | None] = Field(
        optional(Type("name or path", _TEXTURE_FORM, _texture, built_in.NAMES)),
        f"An image file, or one of {', '.join(built_in.NAMES)}, each of which is a sheet of 16 "
        "cells that loop. A texel multiplies the particle's colour and alpha. With no texture, a "
        "particle is a soft dot.",
        attribute=lambda self: self._texture and self._texture.source,
    )
    sheet = Field(
        list_of("`[columns, rows]`", whole(1, _core.PS_MAX_CELLS), 2, 2).checked_by(_sheet),
        "Cuts the texture into cells, which run across from the top left.",
        attribute=lambda self: self._sheet,
    )
    play: Field[Literal["life", "random"] | float] = Field(
        either(choice("life", "random"), NOT_NEGATIVE).checked_by(_play),
        "Runs through the cells over the lifetime, or holds a random cell. A number is cells a "
        "second, looping from a random cell.",
    )
    additive: Field[Curve] = Field(
        curve_of(SHARE), "At 0 a particle covers what is behind, and at 1 it only adds light."
    )
    aspect = Field(POSITIVE, "A quad is `size` wide, and this many times as high.")
    stretch_us = Field(
        TIME, "Draws a streak along the velocity, which trails by the travel in this time."
    )
    normal = Field(
        optional(DIRECTION),
        "Lays the quad across this vector, as a ripple lies on the ground. Without a normal, the "
        "quad faces the camera.",
    )

    def __init__(
        self,
        texture: str | os.PathLike[str] | ArrayLike | None = None,
        *,
        sheet: tuple[int, int] = (1, 1),
        play: Literal["life", "random"] | float = "life",
        additive: float | list[tuple[float, float]] = 0.0,
        aspect: float = 1.0,
        stretch_us: Integer = 0,
        normal: ArrayLike | None = None,
    ) -> None:
        self._take(locals())

    def _settle(self) -> None:
        self._texture: _Texture | None = self._kept["texture"]
        self._sheet: tuple[int, int] = self._kept["sheet"]
        if self._texture is None:
            if has_cells(self):
                raise ValueError("sheet needs a texture to cut into cells")
        elif self._texture.pixels is not None:
            self._check_cells(*self._texture.pixels.shape[:2])
        elif self._sheet in ((1, 1), built_in.SHEET):
            self._sheet = built_in.SHEET
        else:
            raise ValueError(f"the texture {self.texture!r} has its own sheet, so leave sheet out")
        if self.stretch_us and self.normal:
            stretch = wording.name("stretch_us")
            raise ValueError(f"a streak faces the camera, so give {stretch} or normal, not both")
        if self.play != "life" and not has_cells(self):
            raise ValueError(
                f"play={self.play!r} needs cells to play, so give a texture and its sheet"
            )

    def _check_cells(self, height: int, width: int) -> None:
        columns, rows = self.sheet
        if width % columns or height % rows:
            name = f"the texture {self.texture}" if texture_path(self) else "the texture"
            raise ValueError(
                f"{name} is {width} by {height} pixels, which does not divide into a sheet of "
                f"{columns} columns and {rows} rows"
            )

    def _contents(self) -> dict[str, Any]:
        return super()._contents() | {"texture": self._texture and self._texture.identity}

    def _save(self) -> SavedState:
        """Saves a file's pixels too, since the file may change, or be on another machine."""
        state = super()._save() | {"texture": self.texture}
        if path := texture_path(self):
            state |= {"texture": pixels_of(self), "texture_path": str(path)}
        return state

    def _load(self, state: SavedState) -> None:
        if path := state.pop("texture_path", None):
            state["texture"] = _Texture(Path(path), checked_pixels(state["texture"]))
        super()._load(state)


def pixels_of(look: Look) -> Array | None:
    """The look's texture as (h, w, 4) uint8 with straight alpha, or None for the soft dot."""
    if isinstance(look.texture, str):
        return built_in.pixels(look.texture)
    return look._texture.pixels if look._texture else None


def sheet_identity(look: Look) -> object:
    """A key that is equal for looks that can share their cells."""
    return look._texture and look._texture.identity, look.sheet


def texture_path(look: Look | None) -> Path | None:
    """The file that the look's texture was read from, if any."""
    return look.texture if look and isinstance(look.texture, Path) else None


def has_cells(look: Look) -> bool:
    return look.sheet != (1, 1)


def needs_variant(look: Look | None) -> bool:
    """Whether each particle has a random cell, to hold or to start from."""
    return look is not None and has_cells(look) and look.play != "life"
