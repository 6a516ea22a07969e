"""The cases where engines usually go wrong, simplest first. Every run tries them all."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..emit.schedule import Schedule
from ..sort.layout import Slot
from .reference import float32

#: The rows of a PARTICLE array: (id, view_depth, emission_order).
Rows = list[tuple[int, float, int]]


def emitter_steps() -> Iterator[tuple[int, list[int]]]:
    """Each case is a rate, and the ends of its steps."""
    yield 10, [250_000]
    yield 10, [99_999, 100_000, 100_000, 100_001]
    yield 10, [50_000, 100_000, 150_000, 200_000]
    yield 3, [0, 333_333, 333_334, 2_000_000]
    yield 1, [1_000_000, 2_000_000]
    # Even frames, whose rounding errors add up in a float.
    for frames, rate in itertools.product((10, 3, 6, 7, 30, 60, 144), (1, 10, 7, 60, 997)):
        yield rate, [frame * 10**6 // frames for frame in range(1, 2 * frames + 1)]
    yield 66, list(range(15_000, 3_000_001, 15_000))
    # Times past 2**31 and 2**32 microseconds, and past 2**24, where float32 loses microseconds.
    yield 1, [16_777_217, 17_000_000, 2**31 - 1, 2**31 + 10**6, 2**32 + 10**6]


def old_clocks(top_rate: int, last_us: int) -> Iterator[tuple[int, int, list[int]]]:
    """Each case is a rate, a skip and the ends of steps, where some width of number runs out."""
    rates = {
        top_rate,
        top_rate * 7 // 9 or 1,
        *(rate for rate in (7, 1_000_003) if rate < top_rate),
    }
    for rate in sorted(rates):
        period_us = max(10**6 // rate, 1)
        # A time, a time times the rate, or a count passes each power of two.
        passes_us = {
            2**bits * times // over
            for bits in (24, 31, 32, 53, 63, 64)
            for times, over in ((1, 1), (1, rate), (10**6, rate))
        }
        for time_us in sorted({last_us - 2 * period_us, *passes_us}):
            if period_us < time_us <= last_us - 2 * period_us:
                yield rate, time_us - period_us, [time_us + 1, time_us + 2 * period_us]


def fresh_steps(top_rate: int, clamp_us: int | None) -> Iterator[tuple[int, list[int]]]:
    """Rates and ends that are in no other case, to test a habit that those cases suggest."""
    yield min(top_rate, 13), [41_000, 143_000, 290_000, 317_000, 581_000, 973_000]
    yield min(top_rate, 20), [50_000, 150_000, 187_000, 400_000, 450_000]
    yield 1, [430_000, 1_000_000, 1_370_000, 3_610_000, 5_000_000]
    if clamp_us:
        rate = max(min(top_rate, 500 * 10**6 // clamp_us), min(top_rate, 2))
        yield rate, [clamp_us, 2 * clamp_us]
        yield rate, [3 * clamp_us]


def few_steps(most: int) -> Iterator[tuple[int, list[int]]]:
    """Every case of one or two steps, with at most `most` steps, on a grid of tenths of a birth."""
    for count in range(1, min(most, 2) + 1):
        for ends in itertools.combinations(range(10_000, 400_001, 10_000), count):
            yield 10, list(ends)


def schedule_steps() -> Iterator[tuple[Schedule, list[int]]]:
    """Each case is a schedule, and the ends of its steps."""
    ramp = [(0, 0), (500_000, 40), (1_000_000, 0)]
    for schedule in (
        Schedule(10),
        Schedule(2.5),
        Schedule([(0, 10), (250_000, 20)]),
        Schedule([(200_000, 10), (450_000, 0), (800_000, 10)]),
        Schedule(ramp, interpolation="linear"),
        Schedule([], bursts=[(0, 2), (250_000, 3)]),
        Schedule(10, bursts=[(250_000, 3)]),
        Schedule([(0, 10), (250_000, 0)], loop_us=400_000),
        Schedule([], bursts=[(0, 1), (100_000, 2)], loop_us=400_000),
        Schedule(ramp, interpolation="linear", bursts=[(250_000, 5)], loop_us=1_100_000),
    ):
        yield schedule, [1_250_000]
        yield schedule, [0, 249_999, 250_000, 250_001, 400_000, 400_000, 3_000_000]
        yield schedule, [frame * 10**6 // 30 for frame in range(1, 75)]


def rate_changes() -> Iterator[tuple[int, tuple[tuple[int, int], ...], list[int]]]:
    """Each case is a first rate, its changes as (time_us, rate), and the ends of the steps."""
    yield 10, ((250_000, 20),), [250_000, 280_000, 500_000]
    yield 10, ((150_000, 0), (400_000, 10)), [300_000, 460_000, 700_000]


def _edge_depths(step: np.float32, depth_range: tuple[float, float]) -> list[float]:
    """Depths on a bucket's edge, and depths that a reciprocal or a float64 division misplaces."""
    first = max(math.ceil(depth_range[0] / float(step)), 0)
    buckets = np.r_[first : first + 20_000, -1:-2000:-1]
    with np.errstate(all="ignore"):
        edges = ((buckets + 0.5) * float(step)).astype(np.float32)
        below = np.nextafter(edges, np.float32(-np.inf))
        above = np.nextafter(edges, np.float32(np.inf))
        depths = np.stack([edges, below, above], axis=1).ravel()
        depths = depths[np.isfinite(depths + step * 2) & np.isfinite(depths - step * 2)]
        quotients, wide = depths / step, depths.astype(np.float64)
        right = np.rint(quotients)
        mistakes = (
            np.floor(quotients + 0.5),
            np.trunc(quotients + np.copysign(0.5, quotients)),
            np.ceil(quotients - 0.5),
            np.rint(depths * (np.float32(1) / step)),
            np.rint(depths * np.float32(1 / float(str(step)))),
            np.rint(wide / float(step)),
            np.rint(wide / float(str(step))),
        )
    return [
        depth
        for wrong in mistakes
        for sign in (1, -1)
        for depth in depths[(wrong != right) & (depths * sign > 0)][:3].tolist()
    ]


def scrambled(count: int) -> list[int]:
    """The numbers below `count`, each once, in an order that is the same on every run."""
    stride = next(stride for stride in itertools.count(7) if math.gcd(stride, count) == 1)
    return [row * stride % count for row in range(count)]


def float32_range(least: float, most: float) -> tuple[float, float]:
    """The least and the greatest float32 within a range."""
    return -_below(-least), _below(most)


def _three_depths(depth_step: float | None, depth_range: tuple[float, float]) -> list[float]:
    """Depths that are a step apart, or closer if the range is narrow, and near to 0."""
    least, most = depth_range
    unit = float32(depth_step or 1)
    start = max(least, 0.0)
    spacing = min(max(unit, start * 2**-20), (most - start) / 4)
    return [float32(start + index * spacing) for index in range(3)]


def particle_rows(
    depth_step: float | None, max_rows: int, depth_range: tuple[float, float]
) -> Iterator[Rows]:
    """Batches for a sorter: ties, signs, large numbers, and depths on the edges of buckets."""
    unit = min(float32(depth_step or 1), 2.0**126)
    near, middle, _ = depths = _three_depths(depth_step, depth_range)
    yield [(0, near, 0), (1, middle, 1)]
    yield [(0, near, 1), (1, near, 0)]
    yield [(1, near, 0), (0, near, 1)]
    yield [(0, -unit, 0), (1, 0.0, 1), (2, -2 * unit, 2)]
    yield [(0, 0.0, 2), (1, -0.0, 1), (2, 0.0, 0)]
    yield [(0, middle, 0)]
    # Each bit of an identity tells ties apart, and none outweighs a depth.
    identities = [2**32 - 1, *(2**bit for bit in range(31, -1, -1)), 0]
    yield [(row, near, identities[place]) for row, place in enumerate((0, 1, 15, 32, 33))][
        :max_rows
    ]
    yield [(row, near, identity) for row, identity in enumerate(identities[:max_rows])]
    yield [(0, near, 0), (1, middle, 2**32 - 1)]
    # Each bit of a depth counts, on both sides of zero and to the ends of the range.
    powers = [
        float32(unit * 2.0**bit) for bit in (range(31) if depth_step else range(-149, 127, 3))
    ]
    ladder = sorted({*depth_range, 0.0, *powers, *(-depth for depth in powers)})
    ladder = [depth for depth in ladder if depth_range[0] <= depth <= depth_range[1]]
    for start in range(0, len(ladder) - 1, max_rows - 1):
        yield [(row, depth, row) for row, depth in enumerate(ladder[start : start + max_rows])]
    for depth in ladder[:: len(ladder) // 12 + 1]:
        beside = max(
            float32(depth + unit * bool(depth_step)),
            float(np.nextafter(np.float32(depth), np.float32(np.inf))),
        )
        yield [(0, depth, 0), (1, beside, 1)]
    # Libraries change their algorithm as the input grows, and a radix sort may mind the sign.
    yield [(row, depths[row % 3], identity) for row, identity in enumerate(scrambled(max_rows))]
    yield [(row, float32(depths[row % 3] - middle), max_rows - row) for row in range(max_rows)]
    yield [
        (row, ladder[row * 7 % len(ladder)], row * 2_654_435_761 % 2**32) for row in range(max_rows)
    ]
    yield [(row, near, max_rows - row) for row in range(max_rows)]
    yield [(row, float32(near + row * (middle - near)), row) for row in range(max_rows)]
    yield [(row, near, identities[row] if row < 34 else 2**31 + row) for row in range(max_rows)]
    if not depth_step:
        return
    for depth in _edge_depths(np.float32(depth_step), depth_range):
        # With a neighbour in the middle of both buckets, the order shows where the depth fell.
        below = math.floor(depth / unit)
        yield [(0, float32(below * unit), 0), (1, depth, 1), (2, float32((below + 1) * unit), 2)]


def rows_to_spoil(
    depth_step: float | None, max_rows: int, depth_range: tuple[float, float]
) -> Iterator[tuple[Rows, int, int]]:
    """Each case is a valid batch, a row to spoil, and a row whose identity that row may repeat."""
    depths = _three_depths(depth_step, depth_range)
    for count in sorted({1, 2, min(5, max_rows), max_rows}):
        for first_identity in (0, 2**32 - count):
            rows = [(row, depths[row % 3], first_identity + row) for row in range(count)]
            places = sorted({0, 1 % count, count // 2, count - 1})
            for row, other_row in itertools.product(places, repeat=2):
                if row == 0 or other_row == 0 or (count < 6 and not first_identity):
                    yield rows, row, other_row


def depth_ladders(
    tolerance: float, max_rows: int, max_depth: float | None, least: float
) -> Iterator[Rows]:
    """Batches of evenly spaced depths, which show how coarsely a sorter tells them apart.

    Some batches also have a particle at each end of the range of depths, since a counting sort
    fits its levels to a batch's range.
    """
    unit = min(tolerance or 2.0**-20, 2.0**100)
    far = _below(max_depth or max(least, 0) + unit * 2**20)
    count = min(max_rows, 300)
    for spacing, centre, ends in itertools.product(
        (1.01, 1.3, 1 / 7, 1 / 61), (0, 0.37, 0.99, -0.99), ([], [far, -far])
    ):
        rungs = count - len(ends)
        ladder = centre * far + (np.arange(rungs) - rungs // 2) * spacing * unit
        depths = np.r_[ladder, ends].clip(max(least, -far), far).astype(np.float32).tolist()
        # Both ways round, since a tie may go to either the earlier or the later row.
        for in_order in (depths, depths[::-1]):
            yield [(row, depth, row) for row, depth in enumerate(in_order)]


def _below(limit: float) -> float:
    """The greatest float32 that is not above `limit`."""
    nearest = np.float32(limit)
    return float(nearest if float(nearest) <= limit else np.nextafter(nearest, np.float32(0)))


def steady_frames(tolerance: float) -> Iterator[list[Rows]]:
    """Sequences of frames in which particles cross by about the tolerance, die or are born."""

    def frame(*depths: float | None) -> Rows:
        """A frame with depths in units of the tolerance. None marks an absent particle."""
        unit = min(tolerance or 1, 2.0**120)
        return [
            (row, float32(depth * unit), row)
            for row, depth in enumerate(depths)
            if depth is not None
        ]

    yield [frame(0, 1.5)]
    yield [frame(0, 0.75, 1.5)]
    for start in (frame(3, 0), frame(0, 3)):
        yield [start, frame(0, 0), frame(0, 0)[::-1]]
        yield [start, frame(0, 0.25), frame(0.25, 0), frame(0, 0.9), frame(0.9, 0)]
        yield [start, frame(0, 1.1), frame(1.1, 0)]
    # Each step is within the tolerance, and their sum is not.
    yield [frame(6, 3, 0), frame(0, 0.75, 1.5)]
    yield [frame(0, 3, 6), frame(None, 0.5, 0), frame(9, 0.5, 0), frame(9, 0.5, 0, 0.25)]
    yield [frame(0, 3, 6), frame(5, 0, 0), frame(0, 0.25, 0.5), frame(5, 0, 0.5)]
    scattered = [row * 7 % 40 * 2 for row in range(40)]
    level = [0] * 40
    yield [frame(*scattered), frame(*level), frame(*level[:-1], 5)]


def faded_rows(depth_step: float) -> Iterator[Rows]:
    """Batches for a cross-fade, with depths on, within and between slices."""
    unit = min(depth_step, 2.0**120)
    for depths in ([1], [1.25], [1.5], [1.625], [-1.5], [1.25, 1, 1.75, 3], [1.75, 1.25], [2, 2]):
        rows = [(row, float32(depth * unit), row) for row, depth in enumerate(depths)]
        yield from (rows, rows[::-1], [(row, depth, 9 - row) for row, depth, _ in rows])
    yield [(row, float32(row % 7 / 3 * unit), row * 7 % 60) for row in range(60)]


def key_lists(dtype: np.dtype[Any]) -> Iterator[list[int] | list[float]]:
    """Keys for a sort: ties, the extremes of `dtype`, and long lists."""
    yield from ([1, 0], [0, 1], [0, 0], [1, 1, 0], [0, 1, 0, 1])
    if dtype.kind == "f":
        yield from ([0.0, -0.0, 0.0], [math.nan, 1.0, -math.nan, math.inf, -1.0, -2.0, -math.inf])
    else:
        limits = np.iinfo(dtype)
        yield [limits.max, limits.max - 1, limits.min + 1, limits.min, 0]
        yield [1 << bit for bit in range(limits.max.bit_length())][::-1]
    # Libraries change their algorithm, and lose stability, as the input grows.
    rng = np.random.default_rng(0)
    for count in (17, 40, 300, 5000, 70_000):
        yield rng.integers(0, 4, count).astype(dtype).tolist()
    yield np.frombuffer(rng.bytes(5000 * dtype.itemsize), dtype).tolist()


def field_values(slot: Slot) -> list[float]:
    """Values at the ends of a slot's range, and on and beside the edges of its levels."""
    if slot.encoding == "integer":
        return [*(1 << bit for bit in range(slot.bits)), slot.mask, slot.mask - 1]
    if slot.encoding == "float":
        return [1.0, -0.0, -0.25, 1.5, 0.1, -0.1, 1e30, 1e-40, math.nextafter(1, 0)]
    levels = {0, 1, 2, 3, slot.mask // 2 - 1, slot.mask // 2, slot.mask - 1}
    halves = [(level + 0.5) / slot.mask for level in sorted(levels)]
    beside = [math.nextafter(half, way) for half in halves for way in (0, 1)]
    return [1.0, -0.0, -0.25, 1.5, 1e30, *halves, *beside]
