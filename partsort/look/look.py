"""`Look`, and the checks of its arguments."""

from __future__ import annotations

import functools
import hashlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, wording
from ..base.arguments import Integer, Vector
from ..base.arrays import Array
from ..base.field_types import (
    DIRECTION,
    FLAG,
    NOT_NEGATIVE,
    PATH,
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
from . import built_in, sheets
from .images import Picture, checked_pixels, picture_of, picture_of_list

_ImageLike: TypeAlias = "str | os.PathLike[str] | ArrayLike"
#: What `Look` takes first.
TextureLike: TypeAlias = "_ImageLike | Sequence[_ImageLike]"
_Source: TypeAlias = "str | Path | tuple[Path, ...] | Array"


class _Texture:
    """A texture as given, with its picture. A built-in's pixels are made when first drawn."""

    def __init__(
        self, source: _Source, picture: Picture | None, paths: Sequence[Path] = ()
    ) -> None:
        self.source, self.picture, self.paths = source, picture, paths
        #: The last result of `drawn_sheet`, by the look's sheet and cells.
        self.drawn: dict[object, Array] = {}

    @functools.cached_property
    def identity(self) -> object:
        if self.picture is None:
            return self.source
        key = self.picture.pixels.shape, hashlib.sha256(self.picture.pixels.data).digest()
        return built_in.NAME_OF_PIXELS.get(key, key)

    def __repr__(self) -> str:
        if isinstance(self.source, tuple):
            return repr(list(map(str, self.source)))
        if isinstance(self.source, str | Path):
            return repr(str(self.source))
        return f"<{self.source.shape[1]} by {self.source.shape[0]} pixels>"


def _texture(name: str, given: Any) -> Any:
    if isinstance(given, _Texture):  # from a pickle
        return given
    if isinstance(given, str) and given in built_in.NAMES:
        return _Texture(given, None)
    # A list of (w, 4) arrays is the lines of one image.
    is_list = isinstance(given, list | tuple) and not (given and getattr(given[0], "ndim", 0) == 2)
    picture = picture_of_list(given) if is_list else picture_of(given)
    images = given if is_list else [given]
    paths = [Path(image).absolute() for image in images if isinstance(image, str | os.PathLike)]
    if len(paths) < len(images):
        return _Texture(picture.pixels, picture, paths)
    return _Texture(tuple(paths) if is_list else paths[0], picture, paths)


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


_FACINGS = ("stretch_us", "normal", "ribbon", "axis")
_NAME: Type[str] = Type(
    "name or path", TEXT.schema | {"examples": list(built_in.NAMES)}, words=built_in.NAMES
)


class Look(Value):
    """How particles are drawn: a texture, additive light, and the shape of each quad.

    A look reads each row's ``age_us``, ``lifetime_us``, velocity, ``rotation_deg``, ``variant``
    and orientation as it needs them, so it suits any table. Beside a name or a path, a texture may
    be an image of Pillow's, or an (h, w, 4) uint8 array with straight alpha, or a list of any of
    those but names.

    Examples
    --------
    >>> Look("flame", play=24, additive=[(0.3, 1), (0.8, 0)]).sheet
    (4, 4)
    """

    texture: Field[_Source | None] = Field(
        optional(either(_NAME, list_of("list of paths", PATH, 1)).checked_by(_texture)),
        f"An image file, or one of {', '.join(built_in.NAMES)}, each of which is a sheet of 16 "
        "cells that loop. The images of a list, or the frames of an animated image, become the "
        "cells. A texel multiplies the particle's colour and alpha. With no texture, a particle is "
        "a soft dot.",
        attribute=lambda self: self._texture and self._texture.source,
    )
    sheet = Field(
        list_of("`[columns, rows]`", whole(1, _core.PS_MAX_CELLS), 2, 2).checked_by(_sheet),
        "Cuts the texture into cells, which run across from the top left.",
        attribute=lambda self: self._sheet,
    )
    cells: Field[int | None] = Field(
        optional(whole(1, _core.PS_MAX_CELLS)),
        "Uses only this many cells, from the first. Without it, all are used.",
        attribute=lambda self: self._cells,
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
        TIME,
        "Draws a streak back along the velocity, for this time or for the age if that is less.",
    )
    normal = Field(
        optional(DIRECTION),
        "Lays the quad across this vector, as a ripple lies on the ground. The quad turns with "
        "its instance and with local space. Without a normal, the quad faces the camera.",
    )
    soft = Field(
        NOT_NEGATIVE,
        "Fades a sprite within this distance of the host's depth buffer, so that no line shows "
        "where it cuts a floor or a wall.",
    )
    ribbon = Field(
        FLAG,
        "Joins the particles, in order of birth, into a strip that faces the camera. The texture's "
        "top is at the emitter, and its bottom at the end of a lifetime.",
    )
    axis = Field(
        optional(DIRECTION),
        "Keeps the quad's top along this vector, about which the quad swings to face the camera, "
        "as a flame should. The axis turns with its instance and with local space.",
    )

    def __init__(
        self,
        texture: TextureLike | None = None,
        *,
        sheet: tuple[int, int] = (1, 1),
        cells: Integer | None = None,
        play: Literal["life", "random"] | float = "life",
        additive: float | list[tuple[float, float]] = 0.0,
        aspect: float = 1.0,
        stretch_us: Integer = 0,
        normal: ArrayLike | None = None,
        soft: float = 0.0,
        ribbon: bool = False,
        axis: ArrayLike | None = None,
    ) -> None:
        self._take(locals())

    def _settle(self) -> None:
        self._texture: _Texture | None = self._kept["texture"]
        self._sheet: tuple[int, int] = self._kept["sheet"]
        held = self._settle_sheet()
        count = self._kept["cells"] or held
        if self._kept["cells"] and self._texture is None:
            raise ValueError("cells needs a texture to take them from")
        if count > held:
            raise ValueError(f"cells is {count:,}, but {self._texture_name} has only {held:,}")
        self._cells: int | None = None if count == math.prod(self._sheet) else count
        self._grid = self._drawn_grid(count)
        facings = [wording.name(name) for name in _FACINGS if getattr(self, name)]
        if len(facings) > 1:
            raise ValueError(
                f"each sets how a quad faces, so give {facings[0]} or {facings[1]}, not both"
            )
        if self.play != "life" and held == 1:
            raise ValueError(
                f"play={self.play!r} needs cells to play, so give a texture and its sheet"
            )

    @property
    def _texture_name(self) -> str:
        is_named = isinstance(self.texture, str | Path)
        return f"the texture {self.texture}" if is_named else "the texture"

    def _settle_sheet(self) -> int:
        """Takes the texture's own sheet, if it has one. Returns how many cells hold an image."""
        texture = self._texture
        if texture is None:
            if self._sheet != (1, 1):
                raise ValueError("sheet needs a texture to cut into cells")
            return 1
        picture = texture.picture
        if picture and picture.frame_count == 1:
            return math.prod(self._sheet)
        own = picture.sheet if picture else built_in.SHEET
        if self._sheet in ((1, 1), own):
            self._sheet = own
            return picture.frame_count if picture else math.prod(own)
        if not (picture and isinstance(texture.source, Path)):
            raise ValueError(f"{self._texture_name} has its own sheet, so leave sheet out")
        arguments.warn(
            f"{self._texture_name} is animated, and sheet cuts up only its first frame; leave "
            "sheet out to play the frames"
        )
        height, width = picture.pixels.shape[:2]
        first = checked_pixels(picture.pixels[: height // own[1], : width // own[0]])
        self._texture = _Texture(texture.source, Picture(first), texture.paths)
        return math.prod(self._sheet)

    def _drawn_grid(self, count: int) -> sheets.Grid | None:
        """The grid into which the cells are laid again, or None if the sheet will do as it is."""
        if self._texture is None or not (self._texture.picture or self._cells):
            return None
        pixels, (columns, rows) = pixels_of(self), self._sheet
        assert pixels is not None
        height, width = pixels.shape[:2]
        if not (self._cells or width % columns or height % rows):
            return None
        if not (sheets.can_cut(width, columns) and sheets.can_cut(height, rows)):
            raise ValueError(
                f"{self._texture_name} is {width} by {height} pixels, which is too few for a sheet "
                f"of {columns} columns and {rows} rows"
            )
        grid = sheets.grid_for(count, -(-width // columns), -(-height // rows), is_full=True)
        if not (grid.width and grid.height):
            raise ValueError(f"{count:,} cells fill no grid that fits a texture; use fewer")
        if grid.width < width // columns or grid.height < height // rows:
            arguments.warn(
                f"the {count:,} cells of {self._texture_name} are scaled down to {grid.width} by "
                f"{grid.height} pixels, since they must fill a grid of at most "
                f"{_core.PS_MAX_TEXTURE_SIDE:,} pixels a side; use a count with more factors"
            )
        return grid

    def _contents(self) -> dict[str, Any]:
        return super()._contents() | {"texture": self._texture and self._texture.identity}

    def _save(self) -> SavedState:
        """Saves a file's pixels too, since the file may change, or be on another machine."""
        state = super()._save() | {"texture": self.texture}
        if self._texture and (picture := self._texture.picture):
            state["texture"] = picture.pixels
            if picture.frame_count > 1:
                state["texture_frames"] = picture.sheet, picture.frame_count
            if path := texture_path(self):
                state["texture_path"] = str(path)
            elif self._texture.paths:
                state["texture_paths"] = list(map(str, self._texture.paths))
        return state

    def _load(self, state: SavedState) -> None:
        if state.keys() & {"texture_frames", "texture_path", "texture_paths"}:
            picture = Picture(checked_pixels(state["texture"]), *state.pop("texture_frames", ()))
            paths = tuple(map(Path, state.pop("texture_paths", ())))
            source: _Source = paths if len(paths) == picture.frame_count else picture.pixels
            if path := state.pop("texture_path", None):
                source, paths = Path(path), (Path(path),)
            state["texture"] = _Texture(source, picture, paths)
        super()._load(state)


def pixels_of(look: Look) -> Array | None:
    """The look's texture as (h, w, 4) uint8 with straight alpha, or None for the soft dot."""
    if isinstance(look.texture, str):
        return built_in.pixels(look.texture)
    return look._texture.picture.pixels if look._texture and look._texture.picture else None


def drawn_sheet(look: Look) -> tuple[Array | None, tuple[int, int]]:
    """The pixels and the sheet as renderers take them: cells of whole pixels, and all in use."""
    pixels, texture, grid = pixels_of(look), look._texture, look._grid
    if pixels is None or texture is None or grid is None:
        return pixels, look.sheet
    drawn = texture.drawn.get((look.sheet, look.cells))
    if drawn is None:
        cells = (sheets.cell_of(pixels, look.sheet, i, grid) for i in range(cell_count(look)))
        drawn = sheets.laid_out(cells, grid)
        texture.drawn = {(look.sheet, look.cells): drawn}
    return drawn, grid.sheet


def sheet_identity(look: Look) -> object:
    """A key that is equal for looks that can share their cells."""
    key = look._texture and look._texture.identity, look.sheet
    return (*key, look.cells) if look.cells else key


def texture_path(look: Look | None) -> Path | None:
    """The file that the look's texture was read from, if it is one file."""
    return look.texture if look and isinstance(look.texture, Path) else None


def texture_paths(look: Look | None) -> Sequence[Path]:
    """Every file that the look's texture was read from."""
    return look._texture.paths if look and look._texture else ()


def cell_count(look: Look) -> int:
    return look.cells or math.prod(look.sheet)


def has_cells(look: Look) -> bool:
    return cell_count(look) > 1


def needs_variant(look: Look | None) -> bool:
    """Whether each particle has a random cell, to hold or to start from."""
    return look is not None and has_cells(look) and look.play != "life"


def is_oriented(look: Look | None) -> bool:
    """Whether the quads turn with their particles' orientations."""
    return look is not None and bool(look.normal or look.axis)


def with_same_columns(look: Look) -> Look | None:
    """A look that adds the same columns to an effect, and whose pickle holds no pixels."""
    return _look_that_needs(needs_variant(look), look.normal, look.axis, ribbon=look.ribbon)


@functools.lru_cache
def _look_that_needs(
    variant: object, normal: Vector | None, axis: Vector | None, *, ribbon: bool
) -> Look | None:
    if not (variant or normal or axis or ribbon):
        return None
    play: Literal["life", "random"] = "random" if variant else "life"
    return Look("spark", play=play, normal=normal, axis=axis, ribbon=ribbon)
