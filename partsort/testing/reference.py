"""The slow twins of partsort's pieces: obvious versions in pure Python, as oracles for tests.

A table is a structured array or a list of dicts, and results are plain lists. The slow twins share
no code with the real pieces. Where a piece refuses its input, its slow twin raises the same type of
error.
"""

from __future__ import annotations

import functools
import itertools
import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias, cast, overload

from .effect_twin import live_particles

if TYPE_CHECKING:
    from ..base.arrays import Array
    from ..emit.effect import Effect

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
Rows: TypeAlias = "Array | Sequence[Item]"
Birth: TypeAlias = tuple[int, float, float]
_Identity: TypeAlias = tuple[int, int]

_TRANSPARENT = 2
_INT64_MAX = 2**63 - 1


def float32(value: float) -> float:
    """The nearest float32. Rounding after each operation gives float32 arithmetic exactly."""
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


# ---- Sort keys ----


def hash_unit(i: int, seed: int) -> float:
    """The slow twin of `partsort.hash_unit`, for one value."""
    h = (i ^ seed) * 374761393 % 2**32
    h = (h ^ h >> 13) * 1274126177 % 2**32
    return (h ^ h >> 16) / 2**32


def make_items(count: int, seed: int) -> list[Item]:
    """The slow twin of `partsort.make_items`, as a dict a row."""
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


@overload
def pack_key(item: Item, *, overflow: str = "raise") -> int: ...
@overload
def pack_key(item: Rows, *, overflow: str = "raise") -> list[int]: ...
def pack_key(item: Item | Rows, *, overflow: str = "raise") -> int | list[int]:
    """The slow twin of `partsort.pack_key` with KEY_LAYOUT, for one item or for many."""
    if not isinstance(item, Mapping):
        return [pack_key(row, overflow=overflow) for row in rows(item)]
    mode, pipeline, material = (int(item[name]) for name in ("mode", "pipeline_id", "material_id"))
    if overflow == "wrap":
        mode, pipeline, material = mode % 4, pipeline % 256, material % 256
    elif not (0 <= mode <= 2 and 0 <= pipeline <= 255 and 0 <= material <= 255):
        raise ValueError("a field is out of range")
    elif item["depth"] < -1 or item["depth"] > 2:
        raise ValueError("the depth is far outside 0 to 1")
    level = _depth_level(item["depth"])
    if mode == _TRANSPARENT:
        level = 16383 - level
    return mode << 30 | pipeline << 22 | material << 14 | level


def unpack_key(key: int) -> Item:
    """The slow twin of `partsort.unpack_key` with KEY_LAYOUT, for one key."""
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


def sort_items(items: Rows) -> list[int]:
    """The stable order of items under `compare_items`, with no keys."""
    keys = list(map(functools.cmp_to_key(compare_items), rows(items)))
    return sorted(range(len(keys)), key=keys.__getitem__)


# ---- Sorting ----


def argsort(keys: Sequence[float], *, descending: bool = False) -> list[int]:
    """The slow twin of `partsort.radix_argsort`."""
    numbers = [row for row, key in enumerate(keys) if key == key]
    nans = [row for row, key in enumerate(keys) if key != key]
    return sorted(numbers, key=keys.__getitem__, reverse=descending) + nans


def lexsort(
    keys: Sequence[Sequence[float]], *, descending: bool | Sequence[bool] = False
) -> list[int]:
    """The slow twin of `partsort.radix_lexsort`."""
    order = list(range(len(keys[0])))
    flags = [descending] * len(keys) if isinstance(descending, bool) else descending
    for key, flag in zip(keys, flags, strict=True):
        order = [order[i] for i in argsort([key[row] for row in order], descending=flag)]
    return order


def depth(
    point: Sequence[float], eye: Sequence[float], forward: Sequence[float], *, metric: str = "view"
) -> float:
    """The slow twin of `Camera.depth`, for one point."""
    x, y, z = (float(at) - origin for at, origin in zip(point, eye, strict=True))
    if metric == "radial":
        return float32(math.sqrt(x * x + y * y + z * z))
    fx, fy, fz = forward
    length = math.sqrt(fx * fx + fy * fy + fz * fz)
    return float32(x * (fx / length) + y * (fy / length) + z * (fz / length))


def bucket(view_depth: float, depth_step: float) -> int:
    """The bucket of a depth: a float32 division by the step, rounded half to even."""
    quotient = float32(float32(view_depth) / float32(depth_step))
    if math.isinf(quotient) or not -(2**31) <= round(quotient) < 2**31:
        raise OverflowError("the bucket does not fit int32")
    return round(quotient)


def _depths_and_identities(particles: Rows) -> tuple[list[float], list[_Identity]]:
    depths = []
    identities = []
    for particle in rows(particles):
        depths.append(float32(particle["view_depth"]))
        number = particle["emission_order"] if "emission_order" in particle else particle["id"]
        identities.append((int(particle.get("emitter_id", 0)), int(number)))
    if not all(map(math.isfinite, depths)):
        raise ValueError("a depth is not finite")
    if len(set(identities)) < len(identities):
        raise ValueError("an identity repeats")
    return depths, identities


def sort_particles(particles: Rows, depth_step: float | None = None) -> list[int]:
    """The slow twin of `partsort.sort_particles` and `TransparentParticleSorter`."""
    depths, identities = _depths_and_identities(particles)
    levels = depths if depth_step is None else [bucket(each, depth_step) for each in depths]
    return sorted(range(len(levels)), key=lambda row: (-levels[row], identities[row]))


def crossfade(
    particles: Rows, depth_step: float, *, pivot_depth: float = 0.0, band: float = 1.0
) -> list[tuple[int, float, float]]:
    """The slow twin of `partsort.crossfade`, which takes the pivot as its depth."""
    depths, identities = _depths_and_identities(particles)
    draws = []
    for row, view_depth in enumerate(depths):
        u = (view_depth - float32(pivot_depth)) / float32(depth_step)
        k = math.floor(u)
        if not -(2**31) <= k < 2**31 - 1:
            raise OverflowError("the slice does not fit int32")
        w = float32(min(max((0.5 - (u - k)) / float32(band) + 0.5, 0), 1))
        draws += [(-k, identities[row], row, 0.0, w), (-k - 1, identities[row], row, w, 1.0)]
    return [(row, start, end) for _, _, row, start, end in sorted(draws) if start != end]


class SteadySorter:
    """The slow twin of `partsort.SteadySorter`."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance = float32(tolerance)
        self._last: list[_Identity] = []

    def sort(self, particles: Rows) -> list[int]:
        """The draw order of this frame."""
        depths, identities = _depths_and_identities(particles)
        row_of = {identity: row for row, identity in enumerate(identities)}
        keys, least = {}, math.inf
        for row in (row_of[identity] for identity in self._last if identity in row_of):
            least = min(least, depths[row])
            keys[row] = max(depths[row], float32(least + self.tolerance))
        for identity in sorted(set(identities) - set(self._last)):
            keys[row_of[identity]] = float32(depths[row_of[identity]] + self.tolerance)
        order = sorted(keys, key=keys.__getitem__, reverse=True)
        self._last = [identities[row] for row in order]
        return order


def audit_order(frames: Iterable[Rows]) -> list[tuple[int, int, int, float]]:
    """The slow twin of `partsort.audit_order`, which looks at every pair."""
    report = []
    pairs: set[tuple[_Identity, _Identity]] = set()
    swapped: set[tuple[_Identity, _Identity]] = set()
    for frame in frames:
        depths, identities = _depths_and_identities(frame)
        last_pairs, last_swapped = pairs, swapped
        pairs = set(itertools.combinations(identities, 2))
        swapped = {(a, b) for a, b in pairs if (b, a) in last_pairs}
        flickers = sum((b, a) in last_swapped for a, b in swapped)
        worst = max([0.0, *(later - first for first, later in itertools.combinations(depths, 2))])
        report.append((len(frame), len(swapped), flickers, worst))
    return report


def rows(table: Array | Iterable[Item]) -> list[Item]:
    """A structured array as a dict a row. A list of dicts stays as it is."""
    if not hasattr(table, "dtype"):
        return list(table)
    array = cast("Array", table)
    names = cast("tuple[str, ...]", array.dtype.names)
    return [dict(zip(names, row, strict=True)) for row in array.tolist()]


# ---- Emission ----


class Schedule:
    """The slow twin of `partsort.Schedule`, in fractions. `rates` is a list of (time_us, rate)."""

    def __init__(
        self,
        rates: Sequence[tuple[int, float | Fraction]],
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
        for (start, rate), next_key in itertools.zip_longest(self.keys, self.keys[1:]):
            end, slope = time_us, Fraction(0)
            if next_key is not None:
                next_start, next_rate = next_key
                end = min(time_us, Fraction(next_start))
                if self.linear:
                    slope = (next_rate - rate) / (next_start - start)
            length = max(end - start, Fraction(0))
            total += (rate + slope * length / 2) * length / 10**6
        return total

    def emitted(self, time_us: Fraction | int) -> Fraction:
        """The births up to `time_us`, with the fraction of the next birth."""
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
            if self.emitted(Fraction(middle, 2**24)) >= k:
                high = middle
            else:
                low = middle
        return Fraction(high, 2**24)


def id_random(particle_id: int, *, seed: int = 0, channel: int = 0) -> float:
    """The slow twin of `partsort.id_random`, for one id."""

    def mix(x: int) -> int:
        x = (x + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    return (mix(mix(particle_id) ^ mix(mix(seed) + channel)) >> 11) / 2**53


class Emitter:
    """The slow twin of `partsort.Emitter` at a whole rate. A birth is (id, time_us, age_us)."""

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
        """Moves the clock with no births, and returns how many births were skipped."""
        ids = self._advance(end_us)
        return ids.stop - ids.start


def effect_at(effect: Effect, time_us: int) -> list[Item]:
    """The slow twin of `Effect.at`, as a dict a row, to about one part in a million.

    Times of birth and the origin come from the effect's own `Schedule` and `Trajectory`.
    """
    return list(live_particles(effect, id_random, time_us))
