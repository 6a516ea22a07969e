"""Slow, obvious twins of partsort's pieces, in pure Python: the oracle for tests.

A table is a structured array or a list of dicts, and results are plain lists. The twins share no
code with the real pieces. Where a piece refuses its input, its twin raises the same type of error.
"""

from __future__ import annotations

import functools
import itertools
import math
import struct
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from ._effect_twin import live_particles

__all__ = [
    "Emitter",
    "Schedule",
    "SteadySorter",
    "argsort",
    "audit_order",
    "bucket",
    "compare_items",
    "crossfade",
    "depth",
    "effect_at",
    "hash_unit",
    "id_random",
    "lexsort",
    "make_items",
    "pack_key",
    "rows",
    "sort_items",
    "sort_particles",
    "unpack_key",
]

Item: TypeAlias = Mapping[str, Any]
Birth: TypeAlias = tuple[int, float, float]

_TRANSPARENT = 2
_INT64_MAX = 2**63 - 1


def float32(value: float) -> float:
    """The nearest float32. Applied after one operation, it gives float32 arithmetic exactly."""
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


# ---- Sort keys ----


def hash_unit(i: int, seed: int) -> float:
    """The twin of `partsort.hash_unit`, for one value."""
    h = (i ^ seed) * 374761393 % 2**32
    h = (h ^ h >> 13) * 1274126177 % 2**32
    return (h ^ h >> 16) / 2**32


def make_items(count: int, seed: int) -> list[Item]:
    """The twin of `partsort.make_items`, as a dict a row."""
    return [
        {
            "pipeline_id": math.floor(256 * hash_unit(row, seed + 1)),
            "material_id": math.floor(256 * hash_unit(row, seed + 2)),
            "mesh_id": math.floor(256 * hash_unit(row, seed + 3)),
            "mode": _TRANSPARENT if hash_unit(row, seed) < 0.05 else 0,
            "depth": hash_unit(row, seed + 4),
        }
        for row in range(count)
    ]


def _depth_level(depth: float) -> int:
    if math.isnan(depth):
        raise ValueError("depth is NaN")
    return math.floor(Fraction(min(max(float(depth) * 16383, 0), 16383)) + Fraction(1, 2))


def pack_key(item: Any, *, overflow: str = "raise") -> Any:
    """The twin of `partsort.pack_key` with KEY_LAYOUT, for one item or for many."""
    if not isinstance(item, Mapping):
        return [pack_key(row, overflow=overflow) for row in rows(item)]
    mode, pipeline, material = (int(item[name]) for name in ("mode", "pipeline_id", "material_id"))
    if overflow == "wrap":
        mode, pipeline, material = mode % 4, pipeline % 256, material % 256
    elif not (0 <= mode <= 2 and 0 <= pipeline <= 255 and 0 <= material <= 255):
        raise ValueError("a field is out of range")
    level = _depth_level(item["depth"])
    return (
        mode << 30
        | pipeline << 22
        | material << 14
        | (16383 - level if mode == _TRANSPARENT else level)
    )


def unpack_key(key: int) -> Item:
    """The twin of `partsort.unpack_key` with KEY_LAYOUT, for one key."""
    mode, level = key >> 30, key % 2**14
    return {
        "mode": mode,
        "pipeline_id": (key >> 22) % 256,
        "material_id": (key >> 14) % 256,
        "depth": (16383 - level if mode == _TRANSPARENT else level) / 16383,
    }


def compare_items(a: Item, b: Item) -> int:
    """Negative if `a` is drawn first, positive if `b` is: KEY_LAYOUT's order, field by field."""
    for name in ("mode", "pipeline_id", "material_id"):
        if a[name] != b[name]:
            return -1 if a[name] < b[name] else 1
    farther = _depth_level(a["depth"]) - _depth_level(b["depth"])
    return -farther if a["mode"] == _TRANSPARENT else farther


def sort_items(items: Sequence[Item]) -> list[int]:
    """The stable order of items under `compare_items`, with no keys."""
    keys = list(map(functools.cmp_to_key(compare_items), rows(items)))
    return sorted(range(len(keys)), key=keys.__getitem__)


# ---- Sorting ----


def argsort(keys: Sequence[float], *, descending: bool = False) -> list[int]:
    """The twin of `partsort.radix_argsort`."""
    numbers = [row for row, key in enumerate(keys) if key == key]
    nans = [row for row, key in enumerate(keys) if key != key]
    return sorted(numbers, key=keys.__getitem__, reverse=descending) + nans


def lexsort(
    keys: Sequence[Sequence[float]], *, descending: bool | Sequence[bool] = False
) -> list[int]:
    """See `partsort.radix_lexsort`."""
    order = list(range(len(keys[0])))
    flags = [descending] * len(keys) if isinstance(descending, bool) else descending
    for key, flag in zip(keys, flags, strict=True):
        order = [order[i] for i in argsort([key[row] for row in order], descending=flag)]
    return order


def depth(
    point: Sequence[float], eye: Sequence[float], forward: Sequence[float], *, metric: str = "view"
) -> float:
    """The twin of `Camera.depth`, for one point."""
    x, y, z = (float(p) - e for p, e in zip(point, eye, strict=True))
    if metric == "radial":
        return float32(math.sqrt(x * x + y * y + z * z))
    fx, fy, fz = forward
    length = math.sqrt(fx * fx + fy * fy + fz * fz)
    return float32(x * (fx / length) + y * (fy / length) + z * (fz / length))


def bucket(view_depth: float, depth_step: float) -> int:
    """A float32 division, rounded half to even."""
    quotient = float32(float32(view_depth) / float32(depth_step))
    if math.isinf(quotient) or not -(2**31) <= round(quotient) < 2**31:
        raise OverflowError("the bucket does not fit int32")
    return round(quotient)


def _depths_and_identities(particles: Sequence[Item]) -> tuple[list[float], list[tuple[int, int]]]:
    particles = rows(particles)
    depths = [float32(p["view_depth"]) for p in particles]
    identities = [
        (
            int(p.get("emitter_id", 0)),
            int(p["emission_order"] if "emission_order" in p else p["id"]),
        )
        for p in particles
    ]
    if not all(map(math.isfinite, depths)):
        raise ValueError("a depth is not finite")
    if len(set(identities)) < len(identities):
        raise ValueError("an identity repeats")
    return depths, identities


def sort_particles(particles: Sequence[Item], depth_step: float | None = None) -> list[int]:
    """The twin of `partsort.sort_particles` and `TransparentParticleSorter`."""
    depths, identities = _depths_and_identities(particles)
    levels = [d if depth_step is None else bucket(d, depth_step) for d in depths]
    return sorted(range(len(levels)), key=lambda row: (-levels[row], identities[row]))


def crossfade(
    particles: Sequence[Item], depth_step: float, *, pivot_depth: float = 0.0, band: float = 1.0
) -> list[tuple[int, float, float]]:
    """The twin of `partsort.crossfade`, which takes the pivot as its depth."""
    depths, identities = _depths_and_identities(particles)
    draws = []
    for row, own in enumerate(depths):
        u = (own - float32(pivot_depth)) / float32(depth_step)
        k = math.floor(u)
        if not -(2**31) <= k < 2**31 - 1:
            raise OverflowError("the slice does not fit int32")
        w = float32(min(max((0.5 - (u - k)) / float32(band) + 0.5, 0), 1))
        draws += [(-k, identities[row], row, 0.0, w), (-k - 1, identities[row], row, w, 1.0)]
    return [(row, start, end) for _, _, row, start, end in sorted(draws) if start != end]


class SteadySorter:
    """The twin of `partsort.SteadySorter`."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance = float32(tolerance)
        self._last: list[tuple[int, int]] = []

    def sort(self, particles: Sequence[Item]) -> list[int]:
        """The draw order of this frame."""
        depths, identities = _depths_and_identities(particles)
        row_of = {who: row for row, who in enumerate(identities)}
        keys, least = {}, math.inf
        for row in (row_of[who] for who in self._last if who in row_of):
            least = min(least, depths[row])
            keys[row] = max(depths[row], float32(least + self.tolerance))
        for who in sorted(set(identities) - set(self._last)):
            keys[row_of[who]] = float32(depths[row_of[who]] + self.tolerance)
        order = sorted(keys, key=keys.__getitem__, reverse=True)
        self._last = [identities[row] for row in order]
        return order


def audit_order(frames: Sequence[Sequence[Item]]) -> list[tuple[int, int, int, float]]:
    """The twin of `partsort.audit_order`, which looks at every pair."""
    report = []
    pairs: set[Any] = set()
    swapped: set[Any] = set()
    for frame in frames:
        depths, identities = _depths_and_identities(frame)
        last_pairs, last_swapped = pairs, swapped
        pairs = set(itertools.combinations(identities, 2))
        swapped = {(a, b) for a, b in pairs if (b, a) in last_pairs}
        flickers = sum((b, a) in last_swapped for a, b in swapped)
        worst = max([0.0, *(later - first for first, later in itertools.combinations(depths, 2))])
        report.append((len(frame), len(swapped), flickers, worst))
    return report


def rows(table: Any) -> list[Item]:
    """A structured array as a dict a row. A list of dicts stays as it is."""
    if not hasattr(table, "dtype"):
        return list(table)
    return [dict(zip(table.dtype.names, row, strict=True)) for row in table.tolist()]


# ---- Emission ----


class Schedule:
    """The twin of `partsort.Schedule`, in fractions. `rates` is a list of (time_us, rate)."""

    def __init__(
        self,
        rates: Sequence[tuple[int, Any]],
        *,
        interpolation: str = "step",
        bursts: Sequence[tuple[int, int]] = (),
        loop_us: int | None = None,
    ) -> None:
        self.keys = [
            (time, Fraction(round(Fraction(rate) * 900_900_000), 900_900_000))
            for time, rate in rates
        ]
        self.linear, self.bursts, self.loop_us = interpolation == "linear", bursts, loop_us

    def _in_one_pass(self, time_us: Fraction) -> Fraction:
        total = Fraction(sum(count for time, count in self.bursts if time <= time_us))
        for (start, rate), following in itertools.zip_longest(self.keys, self.keys[1:]):
            length = max((min(time_us, following[0]) if following else time_us) - start, 0)
            slope = (
                (following[1] - rate) / (following[0] - start) if following and self.linear else 0
            )
            total += (rate + slope * Fraction(length) / 2) * length / 10**6
        return total

    def emitted(self, time_us: Fraction | int) -> Fraction:
        """Cumulative emission, with its fraction."""
        if time_us < 0:
            return Fraction(0)
        if not self.loop_us:
            return self._in_one_pass(Fraction(time_us))
        loops, rest = divmod(Fraction(time_us), self.loop_us)
        return loops * self._in_one_pass(Fraction(self.loop_us)) + self._in_one_pass(rest)

    def count_at(self, time_us: int) -> int:
        """The births up to and at `time_us`."""
        return math.floor(self.emitted(time_us))

    def time_of(self, k: int, start_us: int = -1, end_us: int = _INT64_MAX) -> Fraction:
        """When birth `k` happens, which is in (start_us, end_us], rounded up to 2**-24 us."""
        low, high = start_us * 2**24, end_us * 2**24
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (
                (low, middle) if self.emitted(Fraction(middle, 2**24)) >= k else (middle, high)
            )
        return Fraction(high, 2**24)


def id_random(particle_id: int, *, seed: int = 0, channel: int = 0) -> float:
    """The twin of `partsort.id_random`, for one id."""

    def mix(x: int) -> int:
        x = (x + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    return (mix(mix(particle_id) ^ mix(mix(seed) + channel)) >> 11) / 2**53


class Emitter:
    """The twin of `partsort.Emitter` at a whole rate. A step gives (id, time_us, age_us) tuples."""

    def __init__(self, rate: int) -> None:
        if rate != int(rate) or not 1 <= rate < 2**31:
            raise ValueError("the rate must be a whole number from 1 to 2**31 - 1")
        self.rate = int(rate)
        self.clock_us = 0

    def _advance(self, end_us: int) -> range:
        if end_us < self.clock_us:
            raise ValueError("time cannot go backwards")
        before, last = (time * self.rate // 10**6 for time in (self.clock_us, end_us))
        if max(end_us, last) > _INT64_MAX:
            raise OverflowError("the time or an id does not fit int64")
        self.clock_us = end_us
        return range(before + 1, last + 1)

    def step(self, end_us: int) -> list[Birth]:
        """The births since the last step, with their ages at `end_us`."""
        return [
            (k, float(k) * 1e6 / self.rate, float(end_us * self.rate - k * 10**6) / self.rate)
            for k in self._advance(end_us)
        ]

    def skip_to(self, end_us: int) -> int:
        """Moves the clock with no births, and counts them."""
        ids = self._advance(end_us)
        return ids.stop - ids.start


def effect_at(effect: Any, time_us: int) -> list[Item]:
    """The twin of `Effect.at`, as a dict a row, to about one part in a million.

    It takes times of birth and the origin from the effect's own `Schedule` and `Trajectory`.
    """
    return list(live_particles(effect, id_random, time_us))
