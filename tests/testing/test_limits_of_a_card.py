"""What a card tries, what it says of that, and what it does not claim."""

import itertools
import random
import re
from types import SimpleNamespace

import numpy as np
import pytest
import test_zoo as zoo

import partsort
from partsort import testing
from partsort.testing import grade_emitter, grade_sorter


def recorded_runs(grade, **limits):
    """The card of a right emitter, and each emitter's rate and the ends of its steps."""
    runs = []

    def make(rate):
        emitter, ends = partsort.Emitter(rate), []
        runs.append((rate, ends))

        def step(end_us):
            ends.append(end_us)
            return len(emitter.step(end_us))

        return SimpleNamespace(step=step, set_rate=emitter.set_rate)

    return grade(make, max_examples=5, **limits), runs


def test_long_runs_keep_to_their_steps_and_births_and_the_heading_says_so():
    report, runs = recorded_runs(grade_emitter, max_rate=10)
    assert "up to 20,000 steps" in report.to_dict()["scope"]
    assert max(len(ends) for _, ends in runs) == 20_000
    for (rate, ends), frame_rate in zip(runs[-2:], (60, 144), strict=True):
        assert abs(np.median(np.diff(ends)) - 1e6 / frame_rate) < 1
        assert 130 < rate * ends[-1] // 10**6 <= 200


@pytest.mark.parametrize("grade", [grade_emitter, testing.check_schedule])
def test_no_step_is_longer_than_max_step_us(grade):
    _, runs = recorded_runs(grade, max_step_us=15_000, max_time_us=500_000)
    lengths = np.concatenate([np.diff([0, *ends]) for _, ends in runs])
    assert (lengths.min(), lengths.max()) == (0, 15_000)
    assert max(ends[-1] for _, ends in runs) == 500_000


def test_a_convention_is_not_blamed_for_rounding():
    class Accumulator:
        def __init__(self, rate):
            self.rate, self.last_us, self.owed = rate, 0, 1.0

        def step(self, end_us):
            count, self.owed = divmod(self.owed + self.rate * (end_us - self.last_us) / 1e6, 1)
            self.last_us = end_us
            return int(count)

    report = grade_emitter(Accumulator, max_rate=10, max_time_us=10**6, max_examples=1)
    assert "first_birth='start'" in report["count"].detail
    assert report["partition"].detail.endswith("across a frame's edge, so state a tolerance_us")


def test_a_schedule_may_have_its_first_birth_at_time_0():
    def make(schedule):
        emitter, extra = partsort.Emitter(schedule), [(1, 0.0)]

        def step(end_us):
            later = [(k + 1, time_us) for k, time_us, _ in emitter.step(end_us).tolist()]
            births = [(k, time_us, end_us - time_us) for k, time_us in extra + later]
            extra.clear()
            return births

        return SimpleNamespace(step=step, set_rate=emitter.set_rate)

    limits = {"max_examples": 3, "max_time_us": 1_250_000}
    testing.check_schedule(make, first_birth="start", **limits)
    with pytest.raises(AssertionError, match="first_birth='start'"):
        testing.check_schedule(make, **limits)


@pytest.mark.parametrize("trail", [[], lambda: [], None])
def test_a_trail_that_is_something_else_is_unchecked(trail):
    engine = type("Engine", (zoo.Fountain,), {"trail": staticmethod(trail)})
    report = grade_emitter(engine, **zoo.SHORT | {"max_time_us": 200_000})
    assert report.ok
    assert report["trail"][:2] == ("unchecked", "the engine has no trail()")


@pytest.mark.parametrize(
    ("trail", "words"),
    [(lambda end_us: 1 / 0, "ZeroDivisionError"), (lambda end_us: [], "0 have been born")],
)
def test_a_trail_that_fails_breaks_only_that_rule(trail, words):
    engine = type("Engine", (zoo.Fountain,), {"trail": staticmethod(trail)})
    report = grade_emitter(engine, **zoo.SHORT | {"max_time_us": 200_000})
    zoo.assert_breaks(report, {"trail": [words]})


def test_distances_are_judged_beside_a_step_that_counts():
    def make(rate):
        emitter = zoo.counting(zoo.Fountain)(rate)
        emitter.distances = zoo.LikePanda(rate).distances
        return emitter

    report = grade_emitter(make, **zoo.SHORT | {"max_time_us": 300_000})
    zoo.assert_breaks(report, {"age": ["aged by the whole frame"]})


def test_an_engine_that_answers_in_two_ways_gets_no_smallest_input():
    coin = random.Random(0)

    def random_ties(particles):
        return np.lexsort(([coin.random() for _ in particles], -particles["view_depth"]))

    calls = itertools.count()

    def wrong_once(particles):
        return zoo.exact(particles)[:: 1 if next(calls) else -1]

    for sort, rule in ((random_ties, "ties"), (wrong_once, "depth")):
        detail = grade_sorter(sort, depth_step=None, max_examples=1)[rule].detail
        assert "answers the same input in two ways" in detail
        assert "Smallest input" not in detail
    # A new object each time is still the same answer.
    with pytest.raises(AssertionError, match="Smallest input"):
        testing.check_argsort(lambda keys: object())


def test_the_card_gives_the_worst_inversion_that_it_saw():
    report = grade_sorter(
        zoo.counting_sort, depth_step=None, max_depth=100, tolerance=0.01, max_examples=1
    )
    worst = float(re.search(r"the worst that was seen is (.*)", report["depth"].detail)[1])
    assert report["depth"].verdict == "held"
    assert 0.9 < worst / (200 / 65_535) <= 1


def test_buckets_hold_at_a_tolerance_of_their_own_size_and_keep_their_last_order():
    sorter = partsort.TransparentParticleSorter(0.01)
    limits = {"max_depth": 1000, "max_rows": 20, "max_examples": 5}
    refusals = {"refuses": True, "last_order": lambda: sorter.order}
    testing.check_sorter(sorter.sort, depth_step=None, tolerance=0.01, **limits, **refusals)
    with pytest.raises(AssertionError, match="more than the tolerance"):
        testing.check_sorter(sorter.sort, depth_step=None, tolerance=0.009, **limits)


def test_max_rows_reaches_a_fault_that_needs_many():
    report = grade_sorter(zoo.unstable_from(301), depth_step=None, max_rows=308, max_examples=1)
    assert "to 308 rows" in str(report)
    zoo.assert_breaks(report, {"ties": ["301 rows, which begin"]})


def test_a_steady_sorter_is_given_no_depth_beyond_max_depth():
    depths = []

    def make(tolerance):
        sorter = partsort.SteadySorter(tolerance)
        return lambda particles: depths.extend(particles["view_depth"]) or sorter.sort(particles)

    testing.check_steady(make, tolerance=1, max_depth=4, max_examples=10)
    assert 3 <= np.abs(depths).max() <= 4
