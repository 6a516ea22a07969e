"""Noise that changes over the cells of a sheet, and is back where it began after the last.

Only + - * / and square roots are used. IEEE 754 fixes their results, so every machine agrees.
"""

from __future__ import annotations

import math

import numpy as np

from .. import _core
from ..base.arrays import Array

CELLS = 16
_LATTICE = 32  # points on a side, after which the noise repeats


def _cosines() -> Array:
    """The cosine of each sixteenth of a turn."""
    root = math.sqrt(2)
    quarter = [1, math.sqrt(2 + root) / 2, root / 2, math.sqrt(2 - root) / 2]
    half = [*quarter, 0, *(-cosine for cosine in quarter[:0:-1])]
    return np.array([*half, *(-cosine for cosine in half)])


#: The cosine of each cell's share of a turn, shaped to multiply (cells, height, width).
COSINE = _cosines().reshape(CELLS, 1, 1)
SINE = np.roll(COSINE, CELLS // 4, axis=0)


def random_shares(seed: int, count: int) -> Array:
    shares = np.empty(count)
    _core.id_random(np.arange(count, dtype=np.int64), seed, 0, shares)
    return shares


def smooth_step(start: float | Array, end: float | Array, value: Array) -> Array:
    """0 up to `start` and 1 from `end` on. `end` may be less than `start`."""
    share = np.clip((value - start) / (end - start), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def _gradients(seed: int) -> tuple[Array, Array]:
    """Each lattice point's gradient, x and y, in each cell. A gradient turns once, either way."""
    x, y, way = 2 * random_shares(seed, 3 * _LATTICE**2).reshape(3, 1, _LATTICE, _LATTICE) - 1
    length, sine = np.sqrt(x * x + y * y), SINE * np.sign(way)
    return ((x * COSINE - y * sine) / length).ravel(), ((x * sine + y * COSINE) / length).ravel()


def noise(seed: int, x: Array, y: Array, *, period_y: int = _LATTICE) -> Array:
    """Noise from about -1 to 1, with bumps about 1 apart. The result's first axis is the cell."""
    gradient_x, gradient_y = _gradients(seed)
    left, bottom = np.floor(x), np.floor(y)
    across, up = x - left, y - bottom
    first_points = np.arange(CELLS).reshape(CELLS, 1, 1) * _LATTICE**2
    columns = [(left.astype(np.intp) + step) % _LATTICE for step in (0, 1)]
    rows = [(bottom.astype(np.intp) + step) % period_y * _LATTICE + first_points for step in (0, 1)]

    def slope(right: int, top: int) -> Array:
        points = rows[top] + columns[right]
        along_x = gradient_x.take(points) * (across - right)
        return np.asarray(along_x + gradient_y.take(points) * (up - top))

    def mix(first: Array, second: Array, share: Array) -> Array:
        return np.asarray(first + (second - first) * share)

    eased = smooth_step(0, 1, across)
    lower, upper = mix(slope(0, 0), slope(1, 0), eased), mix(slope(0, 1), slope(1, 1), eased)
    return 1.6 * mix(lower, upper, smooth_step(0, 1, up))


def layers(seed: int, x: Array, y: Array, count: int) -> list[Array]:
    """Noises that are each twice as fine as the last, and turned from it to hide the lattice."""
    made = []
    for layer in range(count):
        made.append(noise(seed + layer, x, y))
        x, y = 1.6 * x - 1.2 * y + 0.37, 1.2 * x + 1.6 * y + 0.61
    return made


def weighted(noises: list[Array], gain: float = 0.5) -> Array:
    """The sum of the noises, in which each counts `gain` times as much as the one before."""
    total = noises[-1]
    for coarser in noises[-2::-1]:
        total = coarser + gain * total
    return total
