"""Pictures as a looping GIF, with one palette and a dither that stays still."""

from __future__ import annotations

import io
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from PIL import Image

from ..base.arrays import Array

_COLORS = 255  # one is left for the pixels that a frame does not change
_COMMON_COLORS = 64
_PIXELS_SAMPLED = 100_000
_BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]], np.uint8)


def _codes(pixels: Array) -> Array:
    """Each colour as one number, 0xBBGGRR."""
    red, green, blue = np.moveaxis(pixels, -1, 0).astype(np.uint32)
    return np.asarray(red | green << 8 | blue << 16)


def _colors(codes: Array) -> Array:
    return codes.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]


def _reduced(colors: Array, count: int, method: Image.Quantize) -> Array:
    reduced = Image.fromarray(colors[None]).quantize(count, method).convert("RGB")
    return np.unique(_codes(np.asarray(reduced)))


def _palette(frames: list[Array], used: Array) -> Array:
    """Codes that cover every used colour, however rare, and lie closer among the common ones."""
    if len(used) <= _COLORS:
        return used
    step = len(frames) * frames[0][..., 0].size // _PIXELS_SAMPLED | 1
    sample = np.concatenate([_codes(frame.reshape(-1, 3)[::step]) for frame in frames])
    codes, counts = np.unique(sample, return_counts=True)
    background = codes[[counts.argmax()]]
    common = _reduced(_colors(sample), _COMMON_COLORS, Image.Quantize.MEDIANCUT)
    rare = _reduced(_colors(used), _COLORS - len(common) - 1, Image.Quantize.MAXCOVERAGE)
    return np.unique(np.concatenate([background, common, rare]))


def _mixes(used: Array, palette: Array) -> Array:
    """For each used colour, 16 entries of the palette whose mean is that colour.

    This is Knoll's pattern dither: each entry is the nearest to what those before it left over.
    """
    colors, entries = _colors(used).astype(np.int16), _colors(palette)
    holder = Image.new("P", (1, 1))
    holder.putpalette(entries.tobytes())
    mixes, owed = np.empty((len(used), _BAYER.size), np.uint8), np.zeros_like(colors)
    for column in mixes.T:
        wanted = Image.fromarray((colors + owed).clip(0, 255).astype(np.uint8)[None])
        nearest = np.asarray(wanted.quantize(palette=holder, dither=Image.Dither.NONE))[0]
        column[:] = nearest.clip(max=len(palette) - 1)  # Pillow may pad a palette
        owed += colors - entries[column]
    _, exact, entry = np.intersect1d(used, palette, return_indices=True)
    mixes[exact] = entry[:, None]  # Pillow's nearest is only close
    mixes.sort(axis=1)
    return mixes


def _dithered(frames: list[Array]) -> Iterator[Image.Image]:
    """A pixel depends only on its colour and its place, so the GIF adds no flicker of its own."""
    rows = np.zeros(2**24, np.uint32)
    for frame in frames:
        rows[_codes(frame)] = 1
    used = np.flatnonzero(rows)
    rows[used] = np.arange(len(used))
    palette = _palette(frames, used)
    palette = palette[np.argsort(_colors(palette) @ (3, 6, 1), kind="stable")]  # dark to light
    mixes = _mixes(used, palette)
    y, x = np.indices(frames[0].shape[:2]) % len(_BAYER)
    pattern = _BAYER[y, x]
    for frame in frames:
        picture = Image.fromarray(mixes[rows[_codes(frame)], pattern])
        picture.putpalette(_colors(palette).tobytes())
        yield picture


def gif_of(frames: list[Array], rate: Fraction) -> bytes:
    """The frames are (height, width, 3) uint8."""
    first, *rest = _dithered(frames)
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
    return file.getvalue()
