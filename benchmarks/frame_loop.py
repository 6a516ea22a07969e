"""The README's loop, whole, against the first release."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from types import ModuleType

import numpy as np

import partsort
from partsort.base.arrays import RowNumbers

from .released import released
from .timing import Rows, print_table, race, ratio, size


def _frames(package: ModuleType, alive: int, **options: bool) -> Callable[[], RowNumbers]:
    """A call that makes and sorts the next frame. `options` go to the package's sorter."""
    smoke = package.Effect(
        alive // 2, lifetime_us=2_000_000, velocity=(0, 1, 0), velocity_spread=0.3
    )
    camera = package.Camera.look_at((0, 1, 5), (0, 1, 0))
    sorter, frames = package.SteadySorter(tolerance=0.01, **options), itertools.count(48)
    return lambda: sorter.sort(smoke.at(package.frame_time_us(next(frames), 24)), camera=camera)


def _rows() -> Rows:
    for alive in (200_000, 10**6):
        loops = {
            "released": _frames(released(), alive),
            "now": _frames(partsort, alive),
            "bare": _frames(partsort, alive, snapshot=False),
        }
        for _ in range(5):
            first, *others = (loop() for loop in loops.values())
            assert all(np.array_equal(first, order) for order in others)
        times = race(loops)
        yield (
            size(alive),
            *(seconds * 1e3 for seconds in times.values()),
            ratio(times["released"] / times["now"]),
            ratio(times["released"] / times["bare"]),
        )


def loop() -> None:
    header = ["alive", "first release", "now", "`snapshot=False`", "gain", "with `snapshot=False`"]
    print_table("The README's loop, ms a frame", header, _rows())
