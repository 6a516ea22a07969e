"""Images that play in a notebook."""

from __future__ import annotations

import base64
import functools
import io
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..base.arguments import Number
from ..base.arrays import Array
from ..base.atomic import atomic
from ..base.frames import exact_fps
from ..base.pickling import SavedState, Versioned
from .gif import gif_of
from .movies import MOVIES, check_movie, webp_of, write_movie

#: One of Pillow's, or (height, width, 3) uint8.
ImageLike: TypeAlias = "Image.Image | ArrayLike"

_SLOWEST_FPS = Fraction(1, 3600)  # a frame of a WebP lasts a few hours at most


def pixels_of(images: Iterable[ImageLike]) -> Iterator[Array]:
    """Each image as (height, width, 3) uint8, all of one size."""
    shape = None
    for index, image in enumerate(images):
        pixels = np.asarray(image.convert("RGB") if isinstance(image, Image.Image) else image)
        if shape is None:
            shape = (*pixels.shape[:2], 3)
        if pixels.shape != shape or pixels.dtype != np.uint8:
            raise ValueError(
                f"images[{index}] must be uint8 of shape {shape}, not {pixels.dtype} of shape "
                f"{pixels.shape}"
            )
        yield pixels


@dataclass(frozen=True, repr=False)
class Animation(Versioned):
    """Pictures that play in a notebook, in a loop. `animate` and `render_frames` make one."""

    _pngs: tuple[bytes, ...]
    _rate: Fraction

    @property
    def frames(self) -> int:
        """The number of pictures."""
        return len(self._pngs)

    @functools.cached_property
    def gif(self) -> bytes:
        """The animation as a GIF, which has no alpha and plays at up to 50 fps."""
        self._check(".gif")
        return gif_of(list(map(np.asarray, self._pictures())), self._rate)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a ``.gif``, a ``.webp`` or an ``.mp4``, as `render_frames` does."""
        suffix = Path(path).suffix.lower()
        if suffix not in MOVIES:
            raise ValueError(
                f"an animation is saved as .gif, .webp or .mp4, not as {os.fspath(path)!r}"
            )
        self._check(suffix)
        if suffix == ".gif":
            with atomic(Path(path)) as partial:
                partial.write_bytes(self.gif)
        else:
            write_movie(Path(path), self._pictures(), self.frames, self._rate)

    def _check(self, suffix: str) -> None:
        check_movie(suffix, self._rate, next(self._pictures()).mode == "RGBA")

    def _pictures(self, step: int = 1) -> Iterator[Image.Image]:
        return (Image.open(io.BytesIO(png)) for png in self._pngs[::step])

    def _repr_html_(self) -> str:
        step = math.ceil(self._rate / MOVIES[".webp"].max_fps)  # skips frames to keep the speed
        rate = max(self._rate / step, _SLOWEST_FPS)
        webp = webp_of(self._pictures(step), math.ceil(self.frames / step), rate)
        data = base64.b64encode(webp).decode()
        return f'<img alt="animation" src="data:image/webp;base64,{data}">'

    def __repr__(self) -> str:
        return f"Animation(frames={self.frames})"

    def _save(self) -> SavedState:
        return {"pngs": self._pngs, "rate": self._rate}

    def _load(self, state: SavedState) -> None:
        vars(self).update(_pngs=state.pop("pngs"), _rate=state.pop("rate"), **state)


def _png_of(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def animation_of(pictures: Iterable[Image.Image], rate: Fraction) -> Animation:
    return Animation(tuple(map(_png_of, pictures)), rate)


def animate(images: Iterable[ImageLike], *, fps: Number | str = 24) -> Animation:
    """Images of one size, such as `render` gives, as an animation."""
    animation = animation_of(map(Image.fromarray, pixels_of(images)), exact_fps(fps))
    if not animation.frames:
        raise ValueError("images is empty")
    return animation
