"""Seeded keys of many shapes, for timing the sort and for testing it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import partsort
from partsort.base.arrays import Array


@dataclass
class Dice:
    """Draws `count` unsigned keys of `bits` bits, which are held as uint64."""

    count: int
    bits: int
    rng: np.random.Generator

    def below(self, limit: int, count: int | None = None) -> Array:
        return self.rng.integers(0, limit - 1, count or self.count, np.uint64, endpoint=True)

    def any(self, count: int | None = None) -> Array:
        return self.below(2**self.bits, count)

    def among(self, values: int) -> Array:
        return self.rng.choice(self.any(max(values, 1)), self.count)

    def rows(self) -> Array:
        return np.arange(self.count, dtype=np.uint64)

    def replace(self, keys: Array, share: float) -> Array:
        return np.where(self.rng.random(self.count) < share, self.any(), keys)


def _packed(dice: Dice) -> Array:
    layout = partsort.KEY_LAYOUT if dice.bits == 32 else partsort.BLEND_SAFE_LAYOUT
    return np.asarray(partsort.pack_key(partsort.make_items(dice.count, 11), layout=layout))


def _fields(dice: Dice) -> Array:
    high = dice.below(5) << (dice.bits - 4) | dice.below(40) << (dice.bits // 2)
    return np.asarray(high | dice.below(2000))


def _puffs(dice: Dice) -> Array:
    """The depths of sixty effects, near and far, each a ball of particles."""
    centres = dice.rng.choice(dice.rng.lognormal(3, 1, 60), dice.count)
    return np.asarray(centres + dice.rng.normal(0, 0.2, dice.count))


def _walls(dice: Dice) -> Array:
    """The depths of a scan: two walls that face the camera, and a floor."""
    walls = dice.rng.choice([4.0, 9.5], dice.count) + dice.rng.normal(0, 1e-3, dice.count)
    return np.where(dice.below(3) > 0, walls, dice.rng.uniform(0.5, 9.5, dice.count))


def _runs(dice: Dice, runs: int) -> Array:
    return np.concatenate([np.sort(run) for run in np.array_split(dice.any(), runs)])


SHAPES: dict[str, Callable[[Dice], Array]] = {
    "random": lambda dice: dice.any(),
    "sparse bits": lambda dice: dice.any() & dice.any() & dice.any() & dice.any(),
    "every scale": lambda dice: dice.any() >> dice.below(dice.bits),
    "Zipf": lambda dice: dice.rng.zipf(1.3, dice.count).astype(np.uint64),
    "tight clusters of 20": lambda dice: dice.among(dice.count // 20) ^ dice.below(64),
    "two far clusters": lambda dice: dice.below(2) << (dice.bits - 1) | dice.below(2**20),
    "each value five times": lambda dice: dice.among(dice.count // 5),
    "16 values": lambda dice: dice.among(16),
    "two values": lambda dice: dice.among(2),
    "one value, and 10% others": lambda dice: dice.replace(dice.among(1), 0.1),
    "shuffled rows": lambda dice: dice.rng.permutation(dice.rows()),
    "saw": lambda dice: dice.rows() % 1024 * 4096,
    "sorted, with noise": lambda dice: dice.rows() * 16 + dice.below(8000),
    "sorted, with 1% changed": lambda dice: dice.replace(np.sort(dice.any()), 0.01),
    "two sorted runs": lambda dice: _runs(dice, 2),
    "packed render keys": _packed,
    "three fields": _fields,
    "even depths": lambda dice: dice.rng.uniform(1, 100, dice.count),
    "normal floats": lambda dice: dice.rng.normal(size=dice.count),
    "depths of sixty puffs": _puffs,
    # The sort was not tuned on the shapes from here on.
    "dense bits": lambda dice: dice.any() | dice.any() | dice.any(),
    "every third bit": lambda dice: dice.any() & np.uint64(0x9249249249249249),
    "clusters of clusters": lambda dice: dice.among(30) ^ dice.among(30) >> 11 ^ dice.below(200),
    "1,000 values": lambda dice: dice.among(1000),
    "Zipf of random values": lambda dice: dice.any()[dice.rng.zipf(1.1, dice.count) % dice.count],
    "organ pipe": lambda dice: np.minimum(dice.rows(), dice.rows()[::-1]),
    "bursts of equal keys": lambda dice: dice.any()[dice.rows() // 50],
    "falling, with ties": lambda dice: dice.rows()[::-1] // 3,
    "a random walk": lambda dice: dice.rng.normal(size=dice.count).cumsum(),
    "Cauchy floats": lambda dice: dice.rng.standard_cauchy(dice.count),
    "depths of a room": _walls,
}


def make_keys(shape: str, count: int, bits: int, seed: int = 0) -> Array:
    """Keys of `bits` bits: floats if the shape is one of floats, and otherwise unsigned."""
    keys = SHAPES[shape](Dice(count, bits, np.random.default_rng(seed)))
    return keys.astype(f"{keys.dtype.kind}{bits // 8}")
