"""`Look`, and the checks of its arguments."""

from __future__ import annotations

import functools
import hashlib
import os
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, quantities
from ..base.arguments import Integer, Vector
from ..base.arrays import Array
from ..base.pickling import SavedState
from ..base.quantities import Curve
from ..base.value import Value
from . import built_in
from .images import checked_pixels, read_image


def _play(value: object) -> str | float:
    if not isinstance(value, str):
        return arguments.real("play", value, 0)
    if value not in ("life", "random"):
        raise ValueError(
            f"play must be 'life', 'random' or a number of cells a second, not {value!r}"
        )
    return value


def _sheet(value: object, texture: str | Path | Array | None) -> tuple[int, int]:
    columns, rows = (arguments.whole("sheet", n, 1) for n in arguments.reals("sheet", value, 2))
    if texture is None and (columns, rows) != (1, 1):
        raise ValueError("sheet needs a texture to cut into cells")
    if isinstance(texture, str):
        if (columns, rows) not in ((1, 1), built_in.SHEET):
            raise ValueError(f"the texture {texture!r} has its own sheet, so leave sheet out")
        return built_in.SHEET
    if columns * rows > _core.PS_MAX_CELLS:
        raise ValueError(
            f"a sheet has at most {_core.PS_MAX_CELLS:,} cells, not {columns * rows:,}"
        )
    return columns, rows


class Look(Value):
    """How particles are drawn: a texture, additive light, and the shape of each quad. Immutable.

    A look reads each row's ``age_us``, ``lifetime_us``, velocity, ``rotation_deg`` and ``variant``
    as it needs them, so it suits any table.

    Parameters
    ----------
    texture
        The path of an image; an image of Pillow's; an (h, w, 4) uint8 array with straight alpha;
        or ``"smoke"``, ``"flame"``, ``"spark"`` or ``"ring"``, each of which is a sheet of 16 cells
        that loop. A texel multiplies the particle's colour and alpha. None is the soft sprite.
    sheet
        (columns, rows) cuts the texture into cells, across from the top left.
    play
        ``"life"`` runs from the first cell to the last over the lifetime. A number is cells a
        second, looping from a random one. ``"random"`` holds one.
    additive
        From 0, which covers what is behind, to 1, which only adds light. It is a number or a curve
        ``[(fraction of life, value), ...]``.
    aspect
        A quad is ``size`` wide, and this many times as high.
    stretch_us
        Draws a streak along the velocity, which trails by the travel in this time.
    normal
        The quad lies across this vector, as a ripple does on the ground. None faces the camera.

    Every argument is also a read-only attribute.

    Examples
    --------
    >>> Look("flame", play=24, additive=[(0.3, 1), (0.8, 0)]).sheet
    (4, 4)
    """

    texture: str | Path | Array | None
    sheet: tuple[int, int]
    play: Literal["life", "random"] | float
    additive: Curve
    aspect: float
    stretch_us: int
    normal: Vector | None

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
        kept: str | Path | Array | None
        self._pixels: Array | None = None  # those of a built-in are made when they are first drawn
        if texture is None or (isinstance(texture, str) and texture in built_in.NAMES):
            kept = texture
        elif isinstance(texture, str | os.PathLike):
            self._pixels, kept = read_image(Path(texture)), Path(texture).absolute()
        else:
            self._pixels = kept = checked_pixels(texture)
        self._arguments = {
            "texture": kept,
            "sheet": _sheet(sheet, kept),
            "play": _play(play),
            "additive": quantities.number_or_curve("additive", additive, quantities.share),
            "aspect": arguments.float32("aspect", aspect, positive=True),
            "stretch_us": arguments.microseconds("stretch_us", stretch_us, 0),
            "normal": None if normal is None else quantities.direction("normal", normal),
        }
        if self.stretch_us and self.normal:
            raise ValueError("a streak faces the camera, so give stretch_us or normal, not both")
        if self.play != "life" and not has_cells(self):
            raise ValueError(f"play={play!r} needs cells to play, so give a texture and its sheet")
        if self._pixels is not None:
            self._check_cells(*self._pixels.shape[:2])

    def _check_cells(self, height: int, width: int) -> None:
        columns, rows = self.sheet
        if width % columns or height % rows:
            name = f"the texture {self.texture}" if texture_path(self) else "the texture"
            raise ValueError(
                f"{name} is {width} by {height} pixels, which does not divide into a sheet of "
                f"{columns} columns and {rows} rows"
            )

    @functools.cached_property
    def _texture_identity(self) -> object:
        if self._pixels is None:
            return self.texture
        return self._pixels.shape, hashlib.sha256(self._pixels.data).digest()

    def _identity(self) -> tuple[object, ...]:
        additive = tuple(self.additive) if isinstance(self.additive, list) else self.additive
        shape = (self.aspect, self.stretch_us, self.normal)
        return (Look, self._texture_identity, self.sheet, self.play, additive, shape)

    def _save(self) -> SavedState:
        """With a file's pixels, since the file may change, or be on another machine."""
        state = super()._save()
        if path := texture_path(self):
            state |= {"texture": self._pixels, "texture_path": str(path)}
        return state

    def _load(self, state: SavedState) -> None:
        path = state.pop("texture_path", None)
        super()._load(state)
        if path is not None:
            self._arguments["texture"] = Path(path)

    def __repr__(self) -> str:
        shown: dict[str, Any] = {name: repr(value) for name, value in super()._save().items()}
        if path := texture_path(self):
            shown["texture"] = repr(str(path))
        elif self._pixels is not None:
            shown["texture"] = f"<{self._pixels.shape[1]} by {self._pixels.shape[0]} pixels>"
        else:
            shown.pop("sheet", None)
        return f"Look({', '.join(f'{name}={value}' for name, value in shown.items())})"


def pixels_of(look: Look) -> Array | None:
    """Its texture as (h, w, 4) uint8 with straight alpha, or None for the soft sprite."""
    return built_in.pixels(look.texture) if isinstance(look.texture, str) else look._pixels


def sheet_identity(look: Look) -> object:
    """Equal for looks that can share their cells."""
    return look._texture_identity, look.sheet


def texture_path(look: Look | None) -> Path | None:
    """The file that its texture was read from, if any."""
    return look.texture if look and isinstance(look.texture, Path) else None


def has_cells(look: Look) -> bool:
    return look.sheet != (1, 1)


def needs_variant(look: Look | None) -> bool:
    """Whether each particle has a random cell, to hold or to start from."""
    return look is not None and has_cells(look) and look.play != "life"
