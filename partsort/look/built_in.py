"""The built-in textures. Each is a loop of 16 cells, in white and grey for a particle to colour.

A painter takes x and y from -1 to 1 with y up, and gives the grey and the alpha of every cell.
"""

from __future__ import annotations

import functools

import numpy as np

from ..base.arrays import Array
from .noise import CELLS, COSINE, SINE, layers, noise, smooth_step, weighted

SHEET = (4, 4)
_CELL_PIXELS = 128


def _length(x: Array, y: Array) -> Array:
    return np.asarray(np.sqrt(x * x + y * y))


def _glow(distance: Array) -> Array:
    """1 at 0, a quarter at 1, and a long tail."""
    return np.asarray(1 / np.square(1 + distance * distance))


def _smoke(x: Array, y: Array) -> tuple[Array, Array]:
    """A billowing puff, shaded by its own bulk, with ragged edges."""
    x, y = (
        x + 0.04 * weighted(layers(10, 2.3 * x, 2.3 * y, 3), 0.3),
        y + 0.04 * weighted(layers(20, 2.3 * x, 2.3 * y, 3), 0.3),
    )
    noises = layers(30, 1.45 * x + 0.3, 1.45 * y + 0.55, 5)
    # Folding a noise at 0 makes round lumps with creases between them.
    billows = weighted([np.sqrt(layer * layer + 0.004) for layer in noises], 0.52) - 0.68
    radius = _length(x, y)
    bulk = 1 - 1.8 * radius * radius + 0.72 * billows
    alpha = smooth_step(-0.3, 1.05, bulk) * (0.86 + 0.16 * billows)
    above = np.roll(bulk, 3, axis=1) + np.roll(bulk, 6, axis=1)
    lit = np.clip(2 * bulk - above, -0.8, 0.8)
    return 0.8 + 0.2 * lit + 0.24 * billows, alpha * smooth_step(1, 0.8, radius)


def _flame(x: Array, y: Array) -> tuple[Array, Array]:
    """A drop of fire, whose top is torn into tongues that travel upwards."""
    height = (y + 0.8) / 1.7
    travel = np.arange(CELLS).reshape(CELLS, 1, 1) / CELLS

    def rising(seed: int, across: Array, period: int, fineness: float) -> Array:
        return noise(seed, across, fineness * y - period * travel, period_y=period)

    sway = 0.2 * rising(40, 1.2 * x + 0.4, 2, 1.3) + 0.075 * rising(41, 3.1 * x, 4, 3)
    x = x + (sway + 0.025 * rising(42, 6.3 * x, 8, 6.5)) * (0.35 + height)
    tongues = weighted(
        [rising(43, 3.2 * x + 0.2, 2, 1.15), rising(44, 7 * x, 4, 2.4), rising(45, 14 * x, 8, 5)],
        0.45,
    )
    drop = _length(x * (1.55 + 0.75 * height), (y + 0.3) * np.where(y < -0.3, 1.65, 0.9))
    heat = 1 - drop + tongues * (0.05 + 0.42 * height)
    body = smooth_step(0, 0.2, heat) * (0.42 + 0.58 * smooth_step(0.08, 0.75, heat))
    halo = 0.13 * smooth_step(-0.45, 0.1, heat)
    alpha = (body + halo * (1 - body)) * smooth_step(1, 0.72, np.abs(y))
    return 0.8 + 0.2 * smooth_step(0.05, 0.6, heat), alpha * smooth_step(1, 0.7, np.abs(x))


def _spark(x: Array, y: Array) -> tuple[Array, Array]:
    """A hot core in a halo, with rays that twinkle. Stretched, it is a streak."""
    radius = _length(x, y)
    diagonal, other_diagonal = 0.7 * (x + y), 0.7 * (x - y)

    def ray(along: Array, across: Array, reach: Array) -> Array:
        taper = np.maximum(1 - np.abs(along) / reach, 0)
        return np.asarray(taper * _glow(across / (0.02 + 0.075 * taper)))

    upright = ray(y, x, 0.92 + 0.06 * COSINE) + 0.8 * ray(x, y, 0.72 - 0.2 * COSINE)
    slanted = ray(diagonal, other_diagonal, 0.5 + 0.14 * SINE)
    slanted = slanted + ray(other_diagonal, diagonal, 0.5 - 0.14 * SINE)
    # In linear light even a faint rim would show as a disc, so the halo dies away early.
    halo = (2.6 * _glow(radius / 0.24) + 0.3) * np.square(smooth_step(1.1, 0, radius))
    light = halo + 0.8 * upright + 0.3 * slanted
    alpha = 1.1 * light / np.sqrt(1 + light * light) * smooth_step(1, 0.6, radius)
    return np.ones_like(alpha), alpha


def _ring(x: Array, y: Array) -> tuple[Array, Array]:
    """A crest with a sharp front and a wake inside it: a ripple, or a shock wave."""
    radius = _length(x, y)
    around = weighted(layers(50, 1.7 * x / radius + 0.2, 1.7 * y / radius + 0.4, 4), 0.6)
    grain = weighted(layers(60, 4 * x, 4 * y, 3), 0.6)
    crest = radius + 0.008 * around - 0.84
    front = _glow(crest / np.where(crest > 0, 0.035, 0.07)) * (0.86 + 0.2 * around)
    wake = np.square(smooth_step(-0.62, 0.05, crest)) * smooth_step(0.03, -0.02, crest)
    echo = _glow((crest + 0.24) / 0.04) * (0.2 - 0.12 * around)
    alpha = front + (1 - front) * wake * (0.26 + 0.1 * around + 0.09 * grain) + echo
    return np.ones_like(alpha), alpha * smooth_step(1, 0.9, radius)


_PAINTERS = {"smoke": _smoke, "flame": _flame, "spark": _spark, "ring": _ring}
NAMES = tuple(_PAINTERS)
_HASHES = {
    "smoke": "816a330a51a8e4f135fe4e610268ffaa6ab64f7dab0a60e0ccd0435b49f73664",
    "flame": "f389a6780fe3b7ead7f45829d7d273270ba0bafe232fcfd5cc9e6c8b20440f9f",
    "spark": "9ad693bdfd4a43801446363d32ccd1be63257ff2024bc871ddf53f70defbe29a",
    "ring": "bd105576fd002fefc41cd74a75960d72a6ba592eb6130cf8e7863d76f0dcca1e",
}
#: By shape and SHA-256, so that a copy of a built-in texture is known without making any.
NAME_OF_PIXELS: dict[object, str] = {
    ((512, 512, 4), bytes.fromhex(text)): name for name, text in _HASHES.items()
}


@functools.cache
def pixels(name: str) -> Array:
    """A whole sheet, as read-only (512, 512, 4) uint8 with straight alpha."""
    centres = (2 * np.arange(_CELL_PIXELS) + 1) / _CELL_PIXELS - 1
    x, y = np.meshgrid(centres, -centres)
    grey, alpha = _PAINTERS[name](x[None], y[None])
    # No cell reaches its outer pixels, so none has a hard edge or bleeds into the next.
    alpha = alpha * smooth_step(0.99, 0.93, np.maximum(np.abs(x), np.abs(y)))
    cells = np.rint(255 * np.clip(np.stack([grey, grey, grey, alpha], axis=-1), 0, 1))
    columns, rows = SHEET
    lines = cells.astype(np.uint8).reshape(rows, columns, _CELL_PIXELS, _CELL_PIXELS, 4)
    sheet: Array = lines.swapaxes(1, 2).reshape(rows * _CELL_PIXELS, columns * _CELL_PIXELS, 4)
    sheet.flags.writeable = False
    return sheet
