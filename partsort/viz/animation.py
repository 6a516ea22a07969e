"""Images as a looping GIF."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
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

#: One of Pillow's, or (height, width, 3) uint8.
ImageLike: TypeAlias = "Image.Image | ArrayLike"

_MAX_FPS = 50  # browsers slow a GIF down if its frames are any shorter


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


@dataclass(frozen=True)
class Animation:
    """A looping GIF, which plays in a notebook. `animate` makes one."""

    gif: bytes = field(repr=False)
    frames: int

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the GIF."""
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"an animation is saved as .gif, not as {os.fspath(path)!r}")
        with atomic(Path(path)) as partial:
            partial.write_bytes(self.gif)

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.gif).decode()
        return f'<img alt="animation" src="data:image/gif;base64,{data}">'


def _palette(frames: list[Array]) -> Image.Image:
    """It covers every colour of every frame, however rare."""
    used = np.zeros((256, 256, 256), bool)
    for frame in frames:
        used[frame[..., 0], frame[..., 1], frame[..., 2]] = True
    colors = np.argwhere(used).astype(np.uint8)
    return Image.fromarray(colors[None]).quantize(255, Image.Quantize.MAXCOVERAGE)


def gif_rate(fps: Number | str) -> Fraction:
    """`fps` as a fraction, if a GIF can play at it."""
    rate = exact_fps(fps)
    if not 0.01 <= rate <= _MAX_FPS:
        raise ValueError(f"a GIF plays at an fps from 0.01 to {_MAX_FPS}, not {fps}")
    return rate


def animate(images: Iterable[ImageLike], *, fps: Number | str = 24) -> Animation:
    """Images of one size, such as `render` gives, as an animation of up to 50 `fps`."""
    rate = gif_rate(fps)
    frames = list(pixels_of(images))
    if not frames:
        raise ValueError("images is empty")
    # One palette and no dither, or the GIF would add a flicker of its own.
    palette = _palette(frames)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    # A GIF counts in hundredths of a second. Rounding the times, not the gaps, keeps the speed.
    times_ms = [10 * round(100 * index / rate) for index in range(len(frames) + 1)]
    durations = np.diff(times_ms).tolist()
    file = io.BytesIO()
    first.save(
        file,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=durations if rest else durations[0],
        loop=0,
    )
    return Animation(file.getvalue(), len(frames))
