"""Hypothesis strategies for partsort's inputs. They cover what is valid, and aim at its edges."""

from __future__ import annotations

import functools
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from ..base import arguments
from ..base.arguments import INT64_MAX, MILLISECOND_US, UINT32_MAX, Number
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..emit.effect import Effect
from ..emit.schedule import MAX_RATE, Schedule, as_schedule, last_event_us
from ..order.particles import PARTICLE, kernel_step
from ..scene.scene import Scene
from ..sort.items import RENDER_ITEM
from ..sort.keys import PLAIN_DEPTHS
from .host_run import printed_as_code
from .options import TEN_YEARS_US

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st

    from .effect_strategies import EMITTER_IDS, families, instance_tables

__all__ = [
    "effects",
    "particle_batches",
    "particle_frames",
    "partitions",
    "render_items",
    "scenes",
    "schedules",
]

_MOST_GENERATIONS = 8
_MOST_FIRST_BIRTHS = 4096  # an Emitter's default budget
_FLOAT32_MAX = float(np.finfo(np.float32).max)


def _sizes(min_size: int, max_size: int) -> tuple[int, int]:
    """Checks the least and the greatest size, and returns both."""
    least = arguments.whole("min_size", min_size)
    return least, arguments.whole("max_size", max_size, least)


def with_neighbours(
    values: st.SearchStrategy[float], kind: type[np.float32 | np.float64]
) -> st.SearchStrategy[float]:
    """The values in the float type `kind`, and their neighbours on both sides."""

    def nudged(value: float, direction: int) -> float:
        if direction == 0:
            return float(kind(value))
        return float(np.nextafter(kind(value), kind(direction * np.inf)))

    return st.builds(nudged, values, st.sampled_from([0, -1, 1]))


def render_items(*, min_size: int = 0, max_size: int = 30) -> st.SearchStrategy[Array]:
    """RENDER_ITEM arrays that KEY_LAYOUT takes, with shared state and depths at rounding edges."""
    ids = st.integers(0, 1) | st.just(255) | st.integers(0, 255)
    halves = with_neighbours(
        st.integers(0, 16382).map(lambda level: (level + 0.5) / 16383), np.float64
    )
    depths = st.floats(0, 1) | halves | st.sampled_from([0.0, -0.0, 1.0]) | st.floats(*PLAIN_DEPTHS)
    least, most = _sizes(min_size, max_size)
    rows = st.lists(
        st.tuples(ids, ids, ids, st.integers(0, 2), depths), min_size=least, max_size=most
    )
    return printed_as_code(rows.map(lambda items: np.array(items, RENDER_ITEM)))


def _depths(depth_step: float | None, max_depth: float | None) -> st.SearchStrategy[float]:
    """Depths whose buckets fit int32, with many on and beside the edges of nearby buckets."""
    step = float(np.float32(kernel_step(depth_step)))
    limit = _FLOAT32_MAX / 2
    if step:
        limit = min(limit, step * 2**30)
    if max_depth is not None:
        limit = min(limit, arguments.float32("max_depth", max_depth, positive=True))
    limit = float(np.float32(limit))
    unit = step if step else 1.0

    def clamped(depth: float) -> float:
        return min(max(depth, -limit), limit)

    @functools.lru_cache
    def near(centre: int) -> st.SearchStrategy[float]:
        halves = st.integers(-3, 3).map(lambda count: clamped((centre + count / 2) * unit))
        return with_neighbours(halves, np.float32).map(clamped)

    # Shared, so that a batch's edge depths are neighbours and their buckets matter.
    centres = st.shared(st.integers(0, 3) | st.integers(-(10**5), 10**5), key="partsort bucket")
    return centres.flatmap(near) | st.sampled_from([0.0, -0.0]) | st.floats(-limit, limit, width=32)


def particle_batches(
    *,
    depth_step: float | None = 0.01,
    max_depth: float | None = None,
    min_size: int = 0,
    max_size: int = 30,
) -> st.SearchStrategy[Array]:
    """PARTICLE arrays that a sorter takes, with ties, -0, and depths on and beside bucket halves.

    `max_depth` bounds the size of the depths. Without it, every bucket still fits int32.
    """
    orders = st.integers(0, max(40, 2 * max_size)) | st.integers(0, UINT32_MAX)
    row = st.tuples(
        st.integers(0, 99) | st.integers(0, 2**31 - 1), _depths(depth_step, max_depth), orders
    )
    least, most = _sizes(min_size, max_size)
    rows = st.lists(row, unique_by=lambda particle: particle[2], min_size=least, max_size=most)
    return printed_as_code(rows.map(lambda particles: np.array(particles, PARTICLE)))


def particle_frames(
    *,
    depth_step: float | None = 0.01,
    max_depth: float | None = None,
    max_size: int = 30,
    max_frames: int = 8,
) -> st.SearchStrategy[list[Array]]:
    """Lists of PARTICLE arrays: one cloud with births, deaths, shuffles, trembling and cuts.

    `max_depth` bounds the size of the depths.
    """
    batches = particle_batches(
        depth_step=depth_step, max_depth=max_depth, min_size=1, max_size=max_size
    )
    depths = _depths(depth_step, max_depth)
    frame_counts = st.integers(1, arguments.whole("max_frames", max_frames, 1))

    @st.composite
    def frames(draw: st.DrawFn) -> list[Array]:
        everyone = draw(batches)
        result = []
        for _ in range(draw(frame_counts)):
            rows = draw(st.permutations(range(len(everyone))))
            absent = draw(st.just(0) | st.integers(0, len(rows)))
            result.append(everyone[rows[absent:]])
            is_cut = draw(st.integers(0, 3)) == 3
            if is_cut:
                everyone["view_depth"] = [draw(depths) for _ in rows]
            else:
                unit = depth_step if depth_step else 1e-3
                everyone["view_depth"] += [draw(st.integers(-4, 4)) / 8 * unit for _ in rows]
                if max_depth:
                    everyone["view_depth"] = everyone["view_depth"].clip(-max_depth, max_depth)
        return result

    return printed_as_code(frames())


def schedules(
    *, max_rate: float = 1000, max_time_us: int = 4_000_000, max_keys: int = 4, max_bursts: int = 3
) -> st.SearchStrategy[Schedule]:
    """Schedules with steps, ramps from and to zero, nearly flat ramps, bursts on keys, and loops.

    Their keys and bursts lie within `max_time_us`.
    """
    top = min(arguments.real("max_rate", max_rate, 1), MAX_RATE)
    last_us = arguments.microseconds("max_time_us", max_time_us, 1)
    times = st.integers(0, 8).map(lambda eighth: last_us * eighth // 8) | st.integers(0, last_us)
    rates: st.SearchStrategy[float | Fraction] = (
        st.integers(0, int(top))
        | st.just(0)
        | st.fractions(0, int(top), max_denominator=9)
        | st.floats(1e-3, top)
    )
    key_times = st.sets(times, max_size=arguments.whole("max_keys", max_keys))
    burst_count = arguments.whole("max_bursts", max_bursts)

    @st.composite
    def build(draw: st.DrawFn) -> Schedule:
        keys: list[tuple[int, float | Fraction]] = []
        for time in sorted(draw(key_times)):
            is_nearly_flat = bool(keys) and draw(st.integers(0, 4)) == 4
            if is_nearly_flat:
                _, last_rate = keys[-1]
                barely_higher = Fraction(last_rate) + Fraction(1, 10**8)
                keys.append((time, top if top < barely_higher else barely_higher))
            else:
                keys.append((time, draw(rates)))
        times_of_keys = [time for time, _ in keys]
        burst_times = st.sampled_from([0, *times_of_keys]) | times
        burst_at = draw(st.dictionaries(burst_times, st.integers(1, 20), max_size=burst_count))
        bursts = sorted(burst_at.items())
        least_loop = max([1, *times_of_keys, *(time + 1 for time in burst_at)])
        loop_us = draw(st.none() | times.map(lambda time: max(time, least_loop, last_us // 8)))
        return Schedule(
            keys,
            interpolation=draw(st.sampled_from(["step", "linear"])),
            bursts=bursts,
            loop_us=loop_us,
        )

    return printed_as_code(build())


def _last_time_with(schedule: Schedule, count: int, start_us: int, end_us: int) -> int:
    """The latest time from start_us to end_us by which there are at most `count` births."""
    while start_us < end_us:
        middle = (start_us + end_us + 1) // 2
        try:
            fits = schedule.count_at(middle) <= count
        except OverflowError:
            fits = False
        if fits:
            start_us = middle
        else:
            end_us = middle - 1
    return start_us


@functools.lru_cache  # Hypothesis checks each new strategy, and a card asks for hundreds
def _moves(budget: int, least: int, most: int) -> st.SearchStrategy[list[tuple[str, int, int]]]:
    """A move to the next cut is its kind, its amount, and a shift in microseconds from there."""
    beside = st.sampled_from([0, -1, 1])
    moves = st.one_of(
        st.tuples(st.just("time"), st.integers(0, 50_000) | st.integers(0, 2_000_000), st.just(0)),
        st.tuples(st.just("birth"), st.integers(0, 3) | st.integers(0, budget), beside),
        st.tuples(st.just("key"), st.just(0), beside),
    )
    return st.lists(moves, min_size=least, max_size=most)


def partitions(
    rate: Number | Schedule = 10,
    *,
    max_time_us: int | None = None,
    max_births: int = 500,
    min_size: int = 1,
    max_size: int = 12,
) -> st.SearchStrategy[list[int]]:
    """Lists of frame ends that never fall, with cuts on and beside births, keys and bursts.

    The first step has at most 4,096 births, or `max_births` if that is more, and each later one at
    most `max_births`. With `max_time_us`, the first end may be anywhere up to that time, so reach
    that end with `skip_to`.
    """
    schedule = as_schedule(rate)
    least, most = _sizes(min_size, max_size)
    budget = arguments.whole("max_births", max_births, 1)
    limit_us = TEN_YEARS_US if max_time_us is None else max_time_us
    last_us = _last_time_with(
        schedule, INT64_MAX, 0, arguments.microseconds("max_time_us", limit_us, 0)
    )
    last_start_us = last_us
    if max_time_us is None:
        last_start_us = _last_time_with(schedule, max(_MOST_FIRST_BIRTHS - budget, 0), 0, last_us)
    keys, loop_us = schedule.rates, schedule.loop_us
    key_times = sorted({loop_us or 0, *(time for time, _ in keys)})

    def cut(start_us: int, chosen: list[tuple[str, int, int]]) -> list[int]:
        ends: list[int] = []
        for kind, amount, shift in chosen:
            now = ends[-1] if ends else start_us
            count = schedule.count_at(now)
            if kind == "birth":
                end = _last_time_with(schedule, count + amount, now, last_us) + 1
            elif kind == "key":
                origin = now - now % loop_us if loop_us else 0
                end = next((origin + time for time in key_times if origin + time > now), now)
            else:
                end = now + amount
            ends.append(_last_time_with(schedule, count + budget, now, min(end + shift, last_us)))
        return ends

    starts = st.just(0) | st.integers(0, last_start_us) | st.just(max(last_start_us - 10**7, 0))
    return st.builds(cut, starts, _moves(budget, least, most))


def _families(
    max_rate: int, repeats: bool | None
) -> Callable[[list[int]], st.SearchStrategy[list[Effect]]]:
    """A function from emitter_ids to families that have one generation for each id."""
    top = arguments.whole("max_rate", max_rate, 1, MAX_RATE)
    if repeats is not None:
        arguments.instance("repeats", repeats, bool)
    eldest_schedules = schedules(max_rate=top, max_time_us=3_000_000, max_bursts=1).filter(
        lambda schedule: not 0 < last_event_us(schedule) < MILLISECOND_US
    )
    return lambda emitter_ids: families(emitter_ids, eldest_schedules, top, repeats)


def effects(
    *, max_rate: int = 10, max_generations: int = 3, repeats: bool | None = None
) -> st.SearchStrategy[Effect]:
    """Effects with any settings that go together, and so are made without a warning.

    An effect may have ancestors, in a family of up to `max_generations` generations. The eldest
    effect has at most `max_rate` births a second, beside its bursts, and each parent has a few
    children. Lifetimes are up to about two seconds, and keys lie in the first three seconds.
    `repeats=True` gives only effects that loop, and `repeats=False` only effects that do not.
    """
    most = arguments.whole("max_generations", max_generations, 1, _MOST_GENERATIONS)
    emitter_ids = st.lists(EMITTER_IDS, min_size=1, max_size=most, unique=True)
    return printed_as_code(
        emitter_ids.flatmap(_families(max_rate, repeats)).map(lambda family: family[-1])
    )


def scenes(
    *, max_rate: int = 10, max_effects: int = 3, max_instances: int = 3, repeats: bool | None = None
) -> st.SearchStrategy[Scene]:
    """Scenes of effects as `effects` gives them, in families or apart, with instances or without.

    A parent may be left out of its scene, and a table of instances may be empty.
    """
    most = arguments.whole("max_effects", max_effects, 1)
    emitter_id_lists = st.lists(EMITTER_IDS, min_size=1, max_size=most, unique=True)
    tables = instance_tables(arguments.whole("max_instances", max_instances))
    families_of = _families(max_rate, repeats)

    @st.composite
    def build(draw: st.DrawFn) -> Scene:
        emitter_ids = draw(emitter_id_lists)
        listed: list[Effect] = []
        while emitter_ids:
            generations = draw(st.integers(1, min(len(emitter_ids), 3)))
            family = draw(families_of(emitter_ids[:generations]))
            emitter_ids = emitter_ids[generations:]
            listed += family[draw(st.integers(0, generations - 1)) :]
        return Scene(
            draw(st.permutations(listed)),
            fps=draw(st.sampled_from([Fraction(24), Fraction(60), Fraction(30_000, 1001)])),
            start_frame=draw(st.sampled_from([0, 1, -3])),
            up_axis=draw(st.sampled_from(["Y", "Z"])),
            instances=draw(tables | st.none()),
        )

    return printed_as_code(build())
