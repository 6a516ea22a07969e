"""The testing kit passes right engines, and catches each planted fault on every run."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import partsort
from partsort.testing import (
    check_argsort,
    check_emitter,
    check_pack_key,
    check_sorter,
    reference,
    strategies,
)

ALL_KEY_TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


class TestRightEnginesPass:
    @pytest.mark.parametrize("make", [partsort.Emitter, reference.Emitter])
    def test_emitters(self, make):
        check_emitter(make, refuses=True, max_examples=30)

    @pytest.mark.parametrize("step", [0.01, 1, 1e-38, 3e38, None])
    def test_sorters(self, step):
        sorter = partsort.TransparentParticleSorter(step)
        check_sorter(
            sorter.sort,
            depth_step=step,
            refuses=True,
            last_order=lambda: sorter.order,
            max_examples=40,
        )
        check_sorter(
            partial(reference.sort_particles, depth_step=step),
            depth_step=step,
            refuses=True,
            max_examples=10,
        )

    @pytest.mark.parametrize("descending", [False, True])
    def test_argsorts(self, descending):
        check_argsort(
            partial(partsort.radix_argsort, descending=descending),
            dtypes=ALL_KEY_TYPES,
            descending=descending,
            max_examples=50,
        )
        check_argsort(
            partial(reference.argsort, descending=descending),
            dtypes="f4",
            descending=descending,
            max_examples=20,
        )

    @pytest.mark.parametrize("pack", [partsort.pack_key, reference.pack_key])
    def test_packers(self, pack):
        check_pack_key(pack, refuses=True, max_examples=60)


class Engine:
    """A right emitter without skip_to. Each fault overrides one method."""

    def __init__(self, rate):
        self.rate, self.clock, self.count, self.owed = rate, 0, 0, 0.0

    def ids(self, end):
        return range(self.count + 1, end * self.rate // 10**6 + 1)

    def birth(self, k, end):
        return k, k * 1e6 / self.rate, end - k * 1e6 / self.rate

    def step(self, end):
        births = [self.birth(k, end) for k in self.ids(end)]
        self.clock, self.count = end, max([self.count, *(birth[0] for birth in births)])
        return births


class FloorsRateTimesDt(Engine):
    def ids(self, end):
        return range(
            self.count + 1, self.count + 1 + math.floor(self.rate * (end - self.clock) / 1e6)
        )


class BornAtTheFramesEnd(Engine):
    def birth(self, k, end):
        return k, end, 0


class AgedByTheWholeFrame(Engine):
    def birth(self, k, end):
        return k, k * 1e6 / self.rate, end - self.clock


class AccumulatesInAFloat(Engine):
    def ids(self, end):
        self.owed += self.rate * (end - self.clock) / 1e6
        whole = math.floor(self.owed)
        self.owed -= whole
        return range(self.count + 1, self.count + 1 + whole)


class ClaimsTheBoundaryTwice(Engine):
    def ids(self, end):
        return range(max(1, -(-self.clock * self.rate // 10**6)), end * self.rate // 10**6 + 1)


class InFloat32(Engine):
    def ids(self, end):
        return range(self.count + 1, int(np.float32(end / 1e6) * np.float32(self.rate)) + 1)

    def birth(self, k, end):
        seconds = np.float32(k) / np.float32(self.rate)
        return k, float(seconds) * 1e6, float(np.float32(end / 1e6) - seconds) * 1e6


class MovesItsClockWhenItRefuses(Engine):
    def step(self, end):
        if end < self.clock:
            self.count = 0
            raise ValueError("backwards")
        return super().step(end)


class LosesAgesWhenOld(Engine):
    def skip_to(self, end):
        self.clock, self.count = end, end * self.rate // 10**6


STEP = np.float32(0.01)


def sorter(bucket=lambda depth: np.rint(depth / STEP), tie=lambda p: p["emission_order"]):
    return lambda p: np.lexsort((tie(p), -bucket(p["view_depth"])))


def away_from_zero(depth):
    quotient = (depth / STEP).astype(float)
    return np.trunc(quotient + np.copysign(0.5, quotient))


def reverses_ties(keys):
    return np.argsort(~keys, kind="stable")[::-1]


def heapsort_when_long(keys):
    return np.argsort(keys, kind="stable" if len(keys) <= 16 else "heapsort")


def never_inverts(items):
    return partsort.pack_key(items) ^ np.where(items["mode"] == 2, 16383, 0).astype("u4")


def rounds_halves_to_even(items):
    items = items.copy()
    items["depth"] = np.rint(items["depth"].clip(0, 1) * 16383) / 16383
    return partsort.pack_key(items)


check_buckets = partial(check_sorter, depth_step=0.01)
PLANTED = {
    "floor(rate * dt)": (check_emitter, FloorsRateTimesDt, "loses its fraction"),
    "births at the frame's end": (
        check_emitter,
        BornAtTheFramesEnd,
        r"make\(10\), then steps to \[250000\].*frame's end",
    ),
    "aged by the whole frame": (
        check_emitter,
        AgedByTheWholeFrame,
        "an age is the time.*whole frame",
    ),
    "a float accumulator": (check_emitter, AccumulatesInAFloat, "due"),
    "a boundary claimed twice": (
        check_emitter,
        ClaimsTheBoundaryTwice,
        "no birth is emitted twice.*claimed twice",
    ),
    "float32 time": (check_emitter, InFloat32, "Broken rule"),
    "ties by row number": (
        check_buckets,
        sorter(tie=lambda p: np.arange(len(p))),
        r"ties go by.*\[\(0, 0.0, 1\), \(1, 0.0, 0\)\]",
    ),
    "ties by id": (check_buckets, sorter(tie=lambda p: p["id"]), "ties go by emission_order"),
    "halves away from zero": (check_buckets, sorter(away_from_zero), "halves to even"),
    "a reciprocal": (
        check_buckets,
        sorter(lambda depth: np.rint(depth * (np.float32(1) / STEP))),
        "bucket",
    ),
    "a float64 division": (
        check_buckets,
        sorter(lambda depth: np.rint(depth.astype(float) / 0.01)),
        "bucket",
    ),
    "an unstable sort": (check_argsort, reverses_ties, r"stable.*\[0, 0\]"),
    "unstable only when long": (check_argsort, heapsort_when_long, r"stable.*\[(\d, ){16}\d\]"),
    "transparent depth not inverted": (
        check_pack_key,
        never_inverts,
        r"16383 - level.*\[\(0, 0, 0, 2, [^)]*\)\]",
    ),
    "levels rounded to even": (check_pack_key, rounds_halves_to_even, "halves up"),
}


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_caught_with_no_help_from_chance(fault):
    check, engine, message = PLANTED[fault]
    reports = set()
    for seed in range(2):
        with pytest.raises(AssertionError, match=f"(?s){message}") as caught:
            check(engine, max_examples=1, seed=seed)
        reports.add(str(caught.value))
    assert len(reports) == 1


def test_the_engines_that_the_faults_are_planted_in_are_right():
    check_emitter(Engine, max_time_us=10**7, max_examples=15)
    check_buckets(sorter(), max_examples=40)


def test_a_float32_engine_passes_within_a_stated_tolerance_and_range_that_still_catch_faults():
    limits = {"tolerance_us": 20, "max_time_us": 60 * 10**6, "max_rate": 10_000}
    check_emitter(InFloat32, max_examples=50, **limits)
    for fault in (FloorsRateTimesDt, BornAtTheFramesEnd, ClaimsTheBoundaryTwice):
        with pytest.raises(AssertionError):
            check_emitter(fault, **limits)


def test_random_cases_find_and_shrink_what_the_boundaries_miss():
    with pytest.raises(
        AssertionError, match=r"(?s)skip_to\(\d+\), then steps to \[\d+\]\n.*age_us"
    ):
        check_emitter(LosesAgesWhenOld)
    with pytest.raises(AssertionError, match=r"np.array\(\[0, 0, 0, 0, 0, 0, 0\], np.uint32\)"):
        check_argsort(
            lambda keys: [0] * 7 if len(keys) == 7 else reference.argsort(keys), max_examples=200
        )


def test_refusals_are_checked_on_request():
    with pytest.raises(AssertionError, match="bad input is refused"):
        check_emitter(Engine, refuses=True, max_rate=10)
    with pytest.raises(AssertionError, match="clock unmoved"):
        check_emitter(MovesItsClockWhenItRefuses, refuses=True, max_rate=10)
    with pytest.raises(AssertionError, match="took a depth of nan"):
        check_buckets(sorter(), refuses=True)
    with pytest.raises(AssertionError, match="took a material_id of 256"):
        check_pack_key(partial(partsort.pack_key, overflow="wrap"), refuses=True)

    forgetful = partsort.TransparentParticleSorter(0.01)

    def clear_then_sort(particles):
        forgetful.clear()
        return forgetful.sort(particles)

    with pytest.raises(AssertionError, match="keeps the last order"):
        check_buckets(clear_then_sort, refuses=True, last_order=lambda: forgetful.order)


@pytest.mark.parametrize(
    ("argsort", "message"),
    [
        (lambda keys: 1 / 0, "raised ZeroDivisionError"),
        (lambda keys: None, "one integer"),
        (lambda keys: keys.sort(), "unchanged"),
    ],
)
def test_an_engine_that_misbehaves_is_told_how(argsort, message):
    with pytest.raises(AssertionError, match=message):
        check_argsort(argsort)


class TestStrategies:
    @settings(max_examples=50)
    @given(strategies.particle_frames(), strategies.render_items(min_size=1))
    def test_tables_are_valid(self, frames, items):
        for frame in frames:
            assert len(partsort.sort_particles(frame, 0.01)) == len(frame)
        assert len(partsort.pack_key(items)) == len(items)

    @given(strategies.schedules(), st.data())
    def test_partitions_of_any_schedule_keep_to_their_budget(self, schedule, data):
        partitions = strategies.partitions(schedule, max_time_us=10**14, max_births=50)
        first, *ends = data.draw(partitions)
        emitter = partsort.Emitter(schedule, max_births=50)
        skipped = emitter.skip_to(first)
        assert skipped + sum(len(emitter.step(end)) for end in ends) == schedule.count_at(
            emitter.clock_us
        )

    @pytest.mark.parametrize(
        ("strategy", "edge"),
        [
            (
                strategies.particle_batches(max_depth=9),
                lambda p: (p["view_depth"] / STEP % 1 == 0.5).any(),
            ),
            (
                strategies.particle_batches(),
                lambda p: np.signbit(p["view_depth"][p["view_depth"] == 0]).any(),
            ),
            (
                strategies.particle_batches(),
                lambda p: (
                    len(set(p["view_depth"].tolist()) - {0}) < np.count_nonzero(p["view_depth"])
                ),
            ),
            (
                strategies.render_items(),
                lambda items: (items["depth"].clip(0, 1) * 16383 % 1 == 0.5).any(),
            ),
            (
                strategies.partitions(7, max_time_us=10**15),
                lambda ends: ends[0] > 10**14 and ends[-1] * 7 % 10**6 < 7,
            ),
        ],
    )
    def test_they_reach_the_edges_quickly(self, strategy, edge):
        assert edge(find(strategy, edge, settings=settings(max_examples=200, phases=["generate"])))

    @pytest.mark.parametrize(
        ("make", "options"),
        [
            (strategies.render_items, {"min_size": -1}),
            (strategies.particle_batches, {"depth_step": 0}),
            (strategies.particle_frames, {"max_frames": 0}),
            (strategies.schedules, {"max_rate": -1}),
            (strategies.partitions, {"rate": 0}),
        ],
    )
    def test_arguments_are_checked_at_once(self, make, options):
        with pytest.raises(ValueError, match=next(iter(options))):
            make(**options)


@given(strategies.partitions(60))
def test_a_plain_emitter_can_take_every_step_of_a_partition(ends):
    emitter = partsort.Emitter(60)
    assert sum(len(emitter.step(end_us)) for end_us in ends) == ends[-1] * 60 // 10**6


class SumsSeconds:
    def __init__(self, rate):
        self.rate, self.last_us, self.owed = rate, 0, 0.0

    def step(self, end_us):
        self.owed += (end_us - self.last_us) / 1e6 * self.rate
        self.last_us, count = end_us, int(self.owed)
        self.owed -= count
        return count


def test_a_check_names_its_rule_and_the_tolerance_that_a_float_clock_needs():
    with pytest.raises(AssertionError, match="state a tolerance_us\nThe rule's name is 'count'"):
        check_emitter(SumsSeconds, max_examples=5)
    check_emitter(SumsSeconds, tolerance_us=20, max_examples=5)
