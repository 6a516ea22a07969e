import copy
import math
import pickle
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import assert_same, sha256

from partsort import BirthBudgetError, Emitter, Schedule, Trajectory
from partsort.testing import reference

SECOND = 10**6
TEN_YEARS = 315_576_000 * SECOND
MAX_RATE = 2**31 - 1


def schedule_arguments(times, rates, counts):
    @st.composite
    def arguments(draw):
        key_times = sorted(draw(st.sets(times, max_size=4)))
        values = [draw(rates) for _ in key_times]
        if len(values) > 1 and draw(st.booleans()):
            values[1] = min(
                Fraction(values[0]) + Fraction(draw(st.integers(1, 9)), 900_900_000), MAX_RATE
            )
        burst_times = st.sampled_from([0, *key_times]) | times
        bursts = sorted(draw(st.dictionaries(burst_times, counts, max_size=3)).items())
        least_loop = max([1, *key_times, *(time + 1 for time, _ in bursts)])
        return {
            "rates": list(zip(key_times, values, strict=True)),
            "interpolation": draw(st.sampled_from(["linear", "step"])),
            "bursts": bursts,
            "loop_us": draw(
                st.none() | st.just(least_loop) | times.map(lambda time: max(time, least_loop))
            ),
        }

    return arguments()


everyday = schedule_arguments(
    st.integers(0, 8).map(lambda quarter: quarter * 250_000) | st.integers(0, 2 * SECOND),
    st.just(0) | st.integers(1, 60) | st.floats(0.01, 60) | st.fractions(0, 60, max_denominator=9),
    st.integers(0, 5),
)
extreme = schedule_arguments(
    st.integers(0, 62).flatmap(lambda bits: st.integers(2**bits // 2, 2**bits)),
    st.sampled_from([0, 0, MAX_RATE, Fraction(1, 900_900_000)]) | st.floats(1e-6, MAX_RATE),
    st.integers(0, 2**61) | st.integers(0, 9),
)
any_time = (
    st.integers(-1, 2**63 - 1)
    | st.integers(0, 9 * SECOND)
    | st.integers(TEN_YEARS, TEN_YEARS + 9 * SECOND)
)


def edges(arguments):
    return [time for time, _ in arguments["rates"] + arguments["bursts"]] + [
        arguments["loop_us"] or 0
    ]


@given(everyday | extreme, any_time)
def test_counts_equal_the_oracle_exactly(arguments, time):
    schedule, oracle = Schedule(**arguments), reference.Schedule(**arguments)
    for moment in (
        time,
        TEN_YEARS,
        *(edge + step for edge in edges(arguments) for step in (-1, 0, 1)),
    ):
        if oracle.count_at(moment) < 2**63:
            assert schedule.count_at(moment) == oracle.count_at(moment)
        else:
            with pytest.raises(OverflowError):
                schedule.count_at(moment)


def assert_true_times(births, end_us, oracle):
    """Emission has not reached the id just before the time, and has just after."""
    for k, time, age in births.tolist():
        assert age >= 0
        for value, moment in ((time, Fraction(time)), (age, end_us - Fraction(age))):
            slack = Fraction(max(0.001, 4 * math.ulp(value)))
            assert oracle.emitted(moment - slack) < k <= oracle.emitted(moment + slack)


@given(everyday, st.sampled_from([0, TEN_YEARS]), st.data())
def test_births_are_the_same_bits_under_cuts_on_and_beside_every_event(arguments, start, data):
    schedule, oracle = Schedule(**arguments), reference.Schedule(**arguments)
    end = start + 3 * SECOND
    assume(schedule.count_at(end) - schedule.count_at(start) < 400)
    whole = schedule.births(start or None, end)
    assert whole["id"].tolist() == list(
        range(oracle.count_at(start or -1) + 1, oracle.count_at(end) + 1)
    )
    assert_true_times(whole[::5], end, oracle)

    loop = arguments["loop_us"]
    origins = [start // loop * loop + i * loop for i in range(3)] if loop else [0]
    events = [math.ceil(time) for time in whole["time_us"]] + [
        o + e for o in origins for e in edges(arguments)
    ]
    every_cut = sorted(
        {start} | {cut for e in events for cut in (e - 1, e, e + 1) if start <= cut <= end}
    )
    for cuts in (every_cut, sorted(data.draw(st.lists(st.sampled_from(every_cut))))):
        emitter = Emitter(schedule, max_births=None)
        if start:
            emitter.skip_to(start)
        steps = [emitter.step(cut) for cut in [*cuts, end]]
        assert [row[:2] for step in steps for row in step.tolist()] == whole[
            ["id", "time_us"]
        ].tolist()
        assert all((step["age_us"] >= 0).all() for step in steps)


@given(extreme, any_time)
def test_times_are_true_in_extreme_schedules(arguments, time):
    schedule, oracle = Schedule(**arguments), reference.Schedule(**arguments)
    for end in (time, *edges(arguments)):
        last = oracle.count_at(end)
        if 0 < last < 2**63:
            start = math.ceil(oracle.time_of(max(last - 2, 1))) - 1
            if last - oracle.count_at(start) < 5000:
                assert_true_times(schedule.births(start, end)[-3:], end, oracle)


@pytest.mark.parametrize("seconds", [1, 3600, 315_576_000])
@pytest.mark.parametrize("rate", [2, 1000, 2_000_000_000])
def test_the_ends_of_ramps_from_and_to_zero(rate, seconds):
    length = seconds * SECOND
    for rates in ([(0, rate), (length, 0)], [(0, 0), (length, rate)]):
        schedule, oracle = (
            make(rates, interpolation="linear") for make in (Schedule, reference.Schedule)
        )
        total = rate * seconds // 2
        first_end, last_start = (
            math.ceil(oracle.time_of(1)),
            math.ceil(oracle.time_of(max(total - 3, 1))) - 1,
        )
        assert_true_times(schedule.births(None, first_end)[:4], first_end, oracle)
        last = schedule.births(last_start, length)[-4:]
        assert_true_times(last, length, oracle)
        assert last[-1].tolist() == (total, length, 0)


def test_known_times_on_a_schedule(every_runtime):
    schedule = Schedule(
        [(0, 0), (300_001, 250_000.5), (500_000, 250_000.5), (900_000, Fraction(1, 3))],
        interpolation="linear",
        bursts=[(0, 3), (700_000, 40_000)],
        loop_us=SECOND,
    )
    births = schedule.births(None, 2 * SECOND)
    assert births[3].tolist() == (4, 1549.1943712761158, 1998450.805628724)
    assert sha256(births) == "50f9a09aedf6c3fbb32d4c2ff8f24db9d0a6cda68ff358b33b2d4e52c512c385"


@pytest.mark.parametrize(
    ("rate", "seconds", "count"),
    [
        (0.1, 10, 1),
        (1 / 3, 3, 1),
        (Fraction(1, 7), 7, 1),
        (12.34567, 100_000, 1_234_567),
        (30000 / 1001, 1001, 30_000),
        (29.97, 100, 2997),
    ],
)
def test_everyday_fractions_are_exact(rate, seconds, count):
    assert [Schedule(rate).count_at(seconds * SECOND + step) for step in (-1, 0)] == [
        count - 1,
        count,
    ]


def test_a_burst_at_time_0_arrives_with_the_first_step():
    schedule = Schedule(bursts=[(0, 1), (0, 1)])
    assert (schedule.count_at(-1), len(schedule.births(0, 5)), len(schedule.births(None, 0))) == (
        0,
        0,
        2,
    )
    emitter = Emitter(schedule)
    emitter.set_rate(10)
    assert emitter.step(100_000).tolist() == [(1, 0, 100_000), (2, 0, 100_000), (3, 100_000, 0)]


def test_a_burst_over_the_budget_leaves_the_step_before_it():
    emitter = Emitter(Schedule(bursts=[(500, 5000)]))
    for expected in (499, None):
        with pytest.raises(BirthBudgetError) as caught:
            emitter.step(SECOND)
        assert caught.value.max_end_us == expected
        emitter.step(499)


@given(
    everyday,
    st.lists(
        st.tuples(st.integers(0, SECOND), st.just(0) | st.floats(0.01, 30)), min_size=1, max_size=5
    ),
)
def test_set_rate_carries_the_fraction_and_the_ids(arguments, changes):
    emitter = Emitter(Schedule(**arguments), max_births=None)
    emitter.skip_to(400_001)
    unit = 2 * 900_900_000 * SECOND
    carry = Fraction(math.floor(reference.Schedule(**arguments).emitted(400_001) * unit), unit)
    for length, rate in changes:
        start = emitter.clock_us
        oracle = reference.Schedule([(start, rate)], bursts=[(start, carry)])
        emitter.set_rate(rate)
        births = emitter.step(start + length)
        assert births["id"].tolist() == list(
            range(math.floor(carry) + 1, oracle.count_at(start + length) + 1)
        )
        assert_true_times(births, start + length, oracle)
        carry = oracle.emitted(start + length)


@pytest.mark.soak
def test_set_rate_every_frame_for_two_hours_neither_grows_nor_drifts():
    emitter, earned = Emitter(1), 0
    tracemalloc.start()
    for frame in range(2 * 3600 * 12):
        thirds = frame * 7 % 100
        emitter.set_rate(thirds / 3)
        emitter.skip_to((frame + 1) * 83_334)
        earned += thirds * 83_334
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert emitter.dropped == earned // (3 * SECOND)
    assert grown < 10_000


def test_distance_adds_to_the_steady_rate_and_starts_at_time_0():
    path = Trajectory(
        [-SECOND, SECOND, 2 * SECOND, 3 * SECOND], [(0, 0, 0), (6, 8, 0), (6, 8, 0), (6, 8, 1)]
    )
    schedule = Schedule.from_distance(path, 2, rate=1, bursts=[(0, 100)])
    assert [schedule.count_at(s * SECOND) for s in range(5)] == [100, 111, 112, 115, 116]


@pytest.mark.parametrize(
    ("samples", "length", "per_unit", "count"),
    [(2, 0.3, 10, 3), (8, 1, 10, 10), (241, 10, 0.7, 7), (101, 0.7, 1e5, 70_000)],
)
def test_rounding_loses_no_birth_over_a_distance(samples, length, per_unit, count):
    path = Trajectory(np.arange(samples) * 40_000, np.linspace((0, 0, 0), (length, 0, 0), samples))
    assert Schedule.from_distance(path, per_unit).count_at(10**9) == count


PATH = Trajectory([0, 1], [(0, 0, 0), (1, 0, 0)])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Schedule(-1), "rates must be from 0"),
        (lambda: Schedule(math.inf), "rates must be finite"),
        (lambda: Schedule(1e-10), "rounds to 0"),
        (lambda: Schedule([(0, 1), (5, math.nan)]), r"rate of rates\[1\]"),
        (lambda: Schedule([(5, 1), (5, 2)]), r"rates\[1\].*must rise"),
        (lambda: Schedule([(-1, 1)]), r"rates\[0\].*at least 0"),
        (lambda: Schedule([(0.5, 1)]), "frame_time_us"),
        (lambda: Schedule([1, 2]), "pairs"),
        (lambda: Schedule([(11, 1)], loop_us=10), "past loop_us"),
        (lambda: Schedule(bursts=[(10, 1)], loop_us=10), r"bursts\[0\].*loop_us"),
        (lambda: Schedule(bursts=[(5, 1), (4, 1)]), r"bursts\[1\].*must rise"),
        (lambda: Schedule(bursts=[(5, 1.5)]), r"count of bursts\[0\]"),
        (lambda: Schedule(1, loop_us=0), "loop_us"),
        (lambda: Schedule(1, interpolation="cubic"), "interpolation"),
        (lambda: Schedule(1).births(5, 4), "start_us"),
        (lambda: Schedule(MAX_RATE).births(None, TEN_YEARS), "limit of 50,000,000"),
        (lambda: Schedule.from_distance(PATH, -1), "per_unit"),
        (lambda: Schedule.from_distance(PATH, 1e6), "teleports"),
        (lambda: Emitter(1).set_rate(-1), "rate must be"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_copies_and_reprs():
    schedule = Schedule([(0, 0.5), (9, 3)], interpolation="linear", bursts=[(1, 2)], loop_us=10)
    for twin in (copy.copy(schedule), pickle.loads(pickle.dumps(schedule)), eval(repr(schedule))):
        assert twin == schedule
        assert_same(twin.births(None, 99), schedule.births(None, 99))
