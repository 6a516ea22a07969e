"""What steady order and its audit cost."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import partsort
from partsort import SteadySorter, TransparentParticleSorter
from partsort.base.arrays import Array

from .kernels import shuffled_particles
from .timing import Call, print_table, race, race_threads, size


def _quiet_frames(count: int, rows: str) -> list[Array]:
    """One particle in a hundred dies at random, as many are born, and depths tremble or wander."""
    rng, turnover = np.random.default_rng(2), count // 100
    everyone = shuffled_particles(count + 4 * turnover)
    everyone["emission_order"] = np.arange(len(everyone))
    if rows == "63-bit ids":
        everyone = everyone.astype([("id", "i4"), ("view_depth", "f4"), ("emission_order", "i8")])
        everyone["emission_order"] += rng.integers(0, 2**42, len(everyone)) << 21
    alive, frames = np.arange(count), []
    for born in range(count, len(everyone), turnover):
        alive = np.r_[
            np.delete(alive, rng.choice(count, turnover, replace=False)), born : born + turnover
        ]
        if rows == "all wandering":
            everyone["view_depth"] += rng.normal(0, 0.003, len(everyone))
        frame = everyone[rng.permutation(alive) if rows == "shuffled" else alive]
        frame["view_depth"] += rng.uniform(-0.002, 0.002, count)
        frames.append(frame)
    return frames + frames[-2:0:-1]


def _playing(sorter: SteadySorter | TransparentParticleSorter, frames: list[Array]) -> Call:
    cycle = itertools.cycle(frames)
    return lambda: sorter.sort(next(cycle))


def steady() -> None:
    def rows() -> Iterator[Sequence[Any]]:
        for count, kind in itertools.product(
            (200_000, 10**6), ("rising ids", "shuffled", "63-bit ids", "all wandering")
        ):
            frames = _quiet_frames(count, kind)
            sorters = (TransparentParticleSorter(0.01), SteadySorter(0.01))
            plain, held = race({repr(s): _playing(s, frames) for s in sorters}, agree=None).values()
            if partsort.audit_order(s.active for s in sorters)["worst_inversion"].max() > 0.0101:
                raise AssertionError("an order is out by more than 0.01")
            yield (
                f"{size(count)}, {kind}",
                plain * 1e3,
                held * 1e3,
                f"{held / plain:.2f}",
            )

    print_table(
        "A frame in which little moves, ms",
        ["particles", "`TransparentParticleSorter`", "`SteadySorter`", "ratio"],
        rows(),
    )
    frames = [shuffled_particles(10**6) for _ in range(6)]
    t = race_threads(partial(partsort.audit_order, frames), {}, rounds=3)
    print_table(
        "`audit_order`, ms a frame",
        ["frames", "partsort", "1 thread"],
        [("1M, each a fresh shuffle", *(s / 6 * 1e3 for s in t.values()))],
    )
