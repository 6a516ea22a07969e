"""Small engines with the faults of real ones: the rules that each breaks, and the cause it gets."""

import math
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from partsort.testing import grade_emitter, grade_sorter

SHORT = {"tolerance_us": 20, "max_time_us": 1_000_000, "max_rate": 10, "max_examples": 2}
LONG = SHORT | {"max_time_us": 20_000_000}


class Fountain:
    """A right engine whose numbers have the type `real`. Each fault overrides one method."""

    real = np.float64
    first_birth = 1  # in periods

    def __init__(self, rate):
        self.rate, self.last_us, self.now = rate, 0, self.real(0)
        # When each particle was born, as its age, its flight and its birthplace have it.
        self.aged_from, self.flown_from, self.left_at = [], [], []

    def clock(self, end_us):
        return self.real(end_us / 1e6)

    def due(self, start):
        total = math.floor(self.now * self.real(self.rate)) + 1 - self.first_birth
        return range(len(self.aged_from), total)

    def births(self, times, start):
        """The times that new particles get: for their ages, their flights and their places."""
        return times, times, times

    def update(self, end_us):
        start, self.now = self.now, self.clock(end_us)
        times = [self.real(k + self.first_birth) / self.real(self.rate) for k in self.due(start)]
        self.last_us = end_us
        if times:
            columns = self.aged_from, self.flown_from, self.left_at
            for column, new in zip(columns, self.births(np.array(times), start), strict=True):
                column.extend(np.broadcast_to(new, len(times)))

    def ages_us(self, end_us):
        self.update(end_us)
        return (self.now - np.array(self.aged_from, self.real)).astype(float) * 1e6

    def distances(self, end_us):
        self.update(end_us)
        return self.now - np.array(self.flown_from, self.real)

    def trail(self, end_us):
        self.update(end_us)
        return np.array(self.left_at, self.real)


class InFloat32(Fountain):
    real = np.float32


class StartsAtZero(Fountain):
    first_birth = 0


class LikeGodot(Fountain):
    def births(self, times, start):
        return self.now, times, self.now


class LikeLove(Fountain):
    def births(self, times, start):
        shares = (times - times[0]) / max(self.now - times[0], 1e-9)
        return self.now, self.now, start + shares * (self.now - start)


class LikePanda(Fountain):
    def births(self, times, start):
        return self.now, start, self.now


class LikeOgre(Fountain):
    def births(self, times, start):
        return self.now, np.linspace(start, self.now, len(times) + 1)[1:], self.now


class LeavesTheTrailBehind(Fountain):
    def births(self, times, start):
        return times, times, start


class AFrameLate(Fountain):
    def due(self, start):
        return range(len(self.aged_from), math.floor(start * self.rate))


class LosesFractions(Fountain):
    def due(self, start):
        born = len(self.aged_from)
        return range(born, born + math.floor((self.now - start) * self.rate + 1e-9))


class Clamps(Fountain):
    def clock(self, end_us):
        return self.now + min(end_us - self.last_us, 100_000) / 1e6


class ClampsAndCatchesUp(Fountain):
    def clock(self, end_us):
        return min(end_us / 1e6, self.now + 0.05)


class SumsItsClockInFloat32(InFloat32):
    def clock(self, end_us):
        return self.now + np.float32((end_us - self.last_us) / 1e6)


class SumsEachFlightInFloat32(Fountain):
    flights = np.empty(0, np.float32)

    def distances(self, end_us):
        step = np.float32((end_us - self.last_us) / 1e6)
        new = super().distances(end_us)[len(self.flights) :]
        self.flights = np.concatenate([self.flights + step, new.astype(np.float32)])
        return self.flights


def showing(engine, *methods):
    def make(rate):
        emitter = engine(rate)
        return SimpleNamespace(**{name: getattr(emitter, name) for name in methods})

    return make


def counting(engine):
    def step(emitter, end_us):
        born = len(emitter.aged_from)
        emitter.update(end_us)
        return len(emitter.aged_from) - born

    return lambda rate: SimpleNamespace(step=partial(step, engine(rate)))


AT_END = "clumped at the frame's end"
CLAMP = "clamps a step to about 0.1 s, so state max_step_us=100000"
LATE = "births come a frame late"
# Each has its limits, and for each rule that it must break, words that the card must have there.
EMITTERS = {
    "Godot's ages and trail": (
        LikeGodot,
        SHORT,
        {"age": [AT_END, "broken on ages_us, and held on distances"], "trail": [AT_END]},
    ),
    "LÖVE's clumps and stretched trail": (
        LikeLove,
        SHORT,
        {"age": [AT_END, "broken on ages_us and distances"], "trail": ["the rest are stretched"]},
    ),
    "Panda3D's whole frame of flight": (
        LikePanda,
        SHORT,
        {"age": [AT_END, "aged by the whole frame"], "trail": [AT_END]},
    ),
    "OGRE's even spread": (
        LikeOgre,
        SHORT,
        {"age": [AT_END, "spread evenly over the frame"], "trail": [AT_END]},
    ),
    "an emitter that moves after its step": (
        LeavesTheTrailBehind,
        SHORT,
        {"trail": ["clumped at the frame's start"]},
    ),
    "a frame late": (counting(AFrameLate), SHORT, {"count": [LATE], "partition": [LATE]}),
    "a lost fraction": (
        counting(LosesFractions),
        SHORT,
        {"count": ["loses its fraction"], "partition": ["loses its fraction"]},
    ),
    "a first birth at time 0": (counting(StartsAtZero), SHORT, {"count": ["first_birth='start'"]}),
    "a clamp": (
        showing(Clamps, "distances"),
        SHORT,
        {"count": [CLAMP], "age": [CLAMP], "partition": [CLAMP]},
    ),
    "a clamp that catches up": (
        counting(ClampsAndCatchesUp),
        SHORT,
        {"count": ["max_step_us=50000"], "partition": ["max_step_us=50000"]},
    ),
    "a float32 clock": (
        showing(SumsItsClockInFloat32, "ages_us"),
        LONG,
        {"drift": ["its clock is a sum of the steps in float32", "frames a second, to", "us out"]},
    ),
    "a float32 clock that shows only a count": (
        counting(SumsItsClockInFloat32),
        LONG,
        {"drift": ["its clock is a sum of the steps in float32"]},
    ),
    "Godot's float32 flights": (
        showing(SumsEachFlightInFloat32, "distances"),
        LONG,
        {"drift": ["each particle adds up its steps in float32", "held on count"]},
    ),
}


def assert_breaks(report, faults):
    assert {rule for rule in report if report[rule].verdict == "broken"} == set(faults), report
    for rule, phrases in faults.items():
        for phrase in phrases:
            assert phrase in report[rule].detail, report


@pytest.mark.parametrize("fault", EMITTERS)
def test_a_faulty_emitter_breaks_its_rules_and_is_given_its_cause(fault):
    make, limits, faults = EMITTERS[fault]
    assert_breaks(grade_emitter(make, **limits), faults)


@pytest.mark.parametrize(
    ("engine", "limits"),
    [
        (Fountain, SHORT | {"tolerance_us": 1, "max_time_us": 3_000_000}),
        (InFloat32, LONG),
        (StartsAtZero, SHORT | {"first_birth": "start"}),
        (Clamps, SHORT | {"max_step_us": 100_000}),
    ],
)
def test_a_right_emitter_holds(engine, limits):
    report = grade_emitter(engine, **limits)
    held = [rule for rule in report if report[rule].verdict == "held"]
    assert held == ["count", "age", "partition", "drift", "trail"], report
    assert report.ok


def by_level(levels, particles, *, ties_by_birth):
    ties = particles["emission_order"] if ties_by_birth else np.arange(len(particles))
    return np.lexsort((ties, -levels))


def counting_sort(particles, bits=16, ties_by_birth=False):
    """As splat viewers sort: the batch's range of depths is cut into levels."""
    depths = particles["view_depth"].astype(float)
    levels = np.floor((depths - depths.min()) / (np.ptp(depths) or 1) * (2**bits - 1))
    return by_level(levels, particles, ties_by_birth=ties_by_birth)


def exact(particles, real=np.float32):
    return by_level(particles["view_depth"].astype(real), particles, ties_by_birth=True)


def reverses_ties_in_front(particles):
    """As OGRE's radix sort does for its negative keys."""
    births, depths = particles["emission_order"].astype(int), particles["view_depth"]
    return np.lexsort((np.where(depths > 0, -births, births), -depths))


def unstable_from(count):
    """As std::sort is from 17 rows on, in Panda3D and Godot."""
    return lambda particles: exact(particles) if len(particles) < count else by_row(particles)


def by_row(particles):
    return by_level(particles["view_depth"], particles, ties_by_birth=False)


COARSE = {"max_depth": 100, "tolerance": 0.01, "max_rows": 40}
SORTERS = {
    "a 16-bit counting sort": (counting_sort, COARSE, {"ties": ["shuffling the rows"]}),
    "a 16-bit counting sort with ties by birth": (
        partial(counting_sort, ties_by_birth=True),
        COARSE,
        {},
    ),
    "levels a fifth too wide": (
        partial(counting_sort, bits=14, ties_by_birth=True),
        COARSE,
        {"depth": ["farther away; the worst that was seen is 0.01"]},
    ),
    "reversed ties": (reverses_ties_in_front, {"max_rows": 20}, {"ties": ["by emission_order"]}),
    "unstable from 17 rows": (unstable_from(17), {"max_rows": 20}, {"ties": ["by emission_order"]}),
    "unstable beyond max_rows": (unstable_from(17), {"max_rows": 16}, {}),
    "right in float32": (exact, {}, {}),
    "right in float64": (partial(exact, real=np.float64), COARSE | {"tolerance": 0}, {}),
}


@pytest.mark.parametrize("fault", SORTERS)
def test_a_sorter_breaks_its_rules_and_holds_the_rest(fault):
    sort, limits, faults = SORTERS[fault]
    report = grade_sorter(sort, depth_step=None, max_examples=2, **limits)
    assert_breaks(report, faults)
    assert [rule for rule in report if report[rule].verdict == "unchecked"] == ["refusal"]
