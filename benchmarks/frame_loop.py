"""The README's loop, whole, against the first release."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

import partsort

from .released import released
from .sorts import Rows
from .timing import Call, print_table, race, ratio, size


def _frames(package: Any, alive: int, **options: Any) -> Call:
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
        t = race(loops)
        yield (
            size(alive),
            *(s * 1e3 for s in t.values()),
            ratio(t["released"] / t["now"]),
            ratio(t["released"] / t["bare"]),
        )


def loop() -> None:
    header = ["alive", "first release", "now", "`snapshot=False`", "gain", "with `snapshot=False`"]
    print_table("The README's loop, ms a frame", header, _rows())
