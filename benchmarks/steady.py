"""What steady order and its audit cost."""

from __future__ import annotations

import itertools
from functools import partial

import numpy as np

import partsort
from partsort import SteadySorter, TransparentParticleSorter
from partsort.base.arrays import Array

from .kernels import shuffled_particles
from .timing import Call, Rows, print_table, race, race_threads, size


def _quiet_frames(count: int, kind: str) -> list[Array]:
    """One particle in a hundred dies at random, as many are born, and depths tremble or wander."""
    rng, turnover = np.random.default_rng(2), count // 100
    everyone = shuffled_particles(count + 4 * turnover)
    everyone["emission_order"] = np.arange(len(everyone))
    if kind == "63-bit ids":
        everyone = everyone.astype([("id", "i4"), ("view_depth", "f4"), ("emission_order", "i8")])
        everyone["emission_order"] += rng.integers(0, 2**42, len(everyone)) << 21
    alive, frames = np.arange(count), []
    for born in range(count, len(everyone), turnover):
        survivors = np.delete(alive, rng.choice(count, turnover, replace=False))
        alive = np.concatenate([survivors, np.arange(born, born + turnover)])
        if kind == "all wandering":
            everyone["view_depth"] += rng.normal(0, 0.003, len(everyone))
        frame = everyone[rng.permutation(alive) if kind == "shuffled" else alive]
        frame["view_depth"] += rng.uniform(-0.002, 0.002, count)
        frames.append(frame)
    return frames + frames[-2:0:-1]  # there and back, so that the cycle has no jump


def _playing(sorter: SteadySorter | TransparentParticleSorter, frames: list[Array]) -> Call:
    cycle = itertools.cycle(frames)
    return lambda: sorter.sort(next(cycle))


def steady() -> None:
    def rows() -> Rows:
        for count, kind in itertools.product(
            (200_000, 10**6), ("rising ids", "shuffled", "63-bit ids", "all wandering")
        ):
            frames = _quiet_frames(count, kind)
            sorters = (TransparentParticleSorter(0.01), SteadySorter(0.01))
            calls = {repr(sorter): _playing(sorter, frames) for sorter in sorters}
            plain, held = race(calls, agree=None).values()
            report = partsort.audit_order(sorter.active for sorter in sorters)
            if report["worst_inversion"].max() > 0.0101:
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
    times = race_threads(partial(partsort.audit_order, frames), {}, rounds=3)
    print_table(
        "`audit_order`, ms a frame",
        ["frames", "partsort", "1 thread"],
        [
            (
                "1M, each a fresh shuffle",
                *(seconds / len(frames) * 1e3 for seconds in times.values()),
            )
        ],
    )
