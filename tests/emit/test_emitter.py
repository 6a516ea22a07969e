import builtins
import copy
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import sha256, vectors

import partsort
from partsort import BirthBudgetError, Emitter, Schedule
from partsort.testing import reference

SECOND = 1_000_000


def ids_and_times(rate, ends):
    emitter = Emitter(rate, max_births=None)
    steps = [births for end in ends if len(births := emitter.step(end))]
    records = np.frombuffer(b"".join(map(bytes, map(memoryview, steps))), partsort.BIRTH)
    return records["id"].tobytes(), records["time_us"].tobytes()


class TestPartitionConsistency:
    @pytest.mark.parametrize("rate", [10, 37])
    def test_one_second_in_1_to_2000_equal_frames(self, rate):
        expected = ids_and_times(rate, [SECOND])
        assert len(expected[0]) == 8 * rate
        for frames in range(1, 2001):
            ends = (np.arange(1, frames + 1) * SECOND // frames).tolist()
            assert ids_and_times(rate, ends) == expected

    @pytest.mark.parametrize("rate", [10, 997])
    def test_one_second_in_1000_irregular_cuts(self, rate):
        expected = ids_and_times(rate, [SECOND])
        for seed in range(1000):
            rng = np.random.default_rng(seed)
            cuts = np.sort(rng.integers(0, SECOND, rng.integers(1, 100))).tolist()
            assert ids_and_times(rate, [*cuts, SECOND]) == expected

    def test_the_usual_mistake_of_flooring_rate_times_dt_emits_none_of_ten(self):
        ends = partsort.frame_time_us(np.arange(31), 30)
        assert sum(math.floor(10 * dt / SECOND) for dt in np.diff(ends)) == 0
        emitter = Emitter(10)
        assert sum(len(emitter.step(end)) for end in ends) == 10

    def test_the_usual_mistake_of_creating_at_the_frames_end_gives_ages_0_0(self):
        end = 250_000
        created_at = [end] * (10 * end // SECOND)
        assert [end - time for time in created_at] == [0, 0]
        assert Emitter(10).step(end)["age_us"].tolist() == [150_000, 50_000]


class TestBoundaries:
    def test_a_stall(self):
        assert Emitter(10).step(250_000).tolist() == [(1, 100_000, 150_000), (2, 200_000, 50_000)]

    def test_a_birth_on_the_boundary_belongs_to_the_frame_that_ends_there(self):
        emitter = Emitter(10)
        steps = [emitter.step(end).tolist() for end in (99_999, 100_000, 100_000, 100_001)]
        assert steps == [[], [(1, 100_000, 0)], [], []]

    def test_a_birth_between_microseconds(self):
        assert Emitter(3).step(400_000)["time_us"].tolist() == [333333.3333333333]

    @pytest.mark.parametrize(
        ("rate", "end", "error", "message"),
        [
            (10, 0, ValueError, "backwards"),
            (10, -(2**70), ValueError, "backwards"),
            (10, 409_700_000, BirthBudgetError, "4,097.*smaller steps.*skip_to.*max_births"),
            (2**31 - 1, 2**63 - 1, OverflowError, "ids"),
            (10, 2**63, OverflowError, "int64"),
            (10, 1.016, ValueError, "frame_time_us"),
            (10, math.nan, ValueError, "finite"),
            (10, "5", TypeError, "end_us"),
            (10, True, TypeError, "end_us"),
        ],
    )
    def test_a_refusal_leaves_the_clock_unmoved(self, rate, end, error, message):
        emitter = Emitter(rate)
        emitter.step(1)
        before = pickle.dumps(emitter)
        with pytest.raises(error, match=message):
            emitter.step(end)
        assert emitter.clock_us == 1
        assert pickle.dumps(emitter) == before

    @pytest.mark.parametrize("rate", [0, -1, -0.5, math.nan, math.inf, 2**31, 1e-12])
    def test_a_rate_that_is_not_positive_or_too_large_is_refused(self, rate):
        with pytest.raises(ValueError, match=r"^rate "):
            Emitter(rate)


@pytest.mark.parametrize("case", vectors("emitter")["cases"], ids=lambda case: case["name"])
def test_known_answers(case, every_runtime):
    emitter = Emitter(case["rate"])
    emitter.skip_to(case["start_us"])
    for step in case["steps"]:
        if "error" in step:
            with pytest.raises(getattr(builtins, step["error"], BirthBudgetError)):
                emitter.step(step["end_us"])
        else:
            births = emitter.step(step["end_us"])
            assert len(births) == step["count"]
            if "births" in step:
                assert births.tolist() == list(map(tuple, step["births"]))
            else:
                assert sha256(births) == step["births_sha256"]
        assert emitter.clock_us == step["clock_us"]


@given(st.integers(1, 2**31 - 1), st.floats(0, 1), st.lists(st.integers(0, 600), max_size=4))
def test_equals_the_reference(rate, age, step_births):
    start = int(age * 0.99 * min(2**63, 2**63 * SECOND // rate))
    emitter, twin = Emitter(rate), reference.Emitter(rate)
    assert emitter.skip_to(start) == twin.skip_to(start)
    for count in step_births:
        end = twin.clock_us + count * SECOND // rate + 1
        assert emitter.step(end).tolist() == twin.step(end)


def test_a_step_large_enough_for_threads(every_runtime):
    births = Emitter(700_001, max_births=None).step(300_000)
    ids = np.arange(1, 210_001)
    assert np.array_equal(births["id"], ids)
    assert np.array_equal(births["time_us"], ids * 1e6 / 700_001)
    assert np.array_equal(births["age_us"], (300_000 * 700_001 - ids * SECOND) / 700_001)


@pytest.mark.parametrize(
    "rate",
    [
        7.0,
        Fraction(7),
        np.int32(7),
        Schedule(7),
        Schedule([(0, 7), (5, 7)], interpolation="linear", loop_us=9),
    ],
    ids=repr,
)
def test_a_whole_rate_has_the_same_bits_however_it_is_given(rate):
    assert Emitter(rate).step(90 * SECOND).tolist() == reference.Emitter(7).step(90 * SECOND)


@pytest.mark.parametrize("end", [2e6, np.int64(2 * SECOND), np.float32(2e6), Fraction(2 * SECOND)])
def test_whole_times_of_any_type_are_taken(end):
    assert len(Emitter(10).step(end)) == 20


def test_the_budget_names_the_farthest_step_that_fits():
    emitter = Emitter(10)
    with pytest.raises(BirthBudgetError) as caught:
        emitter.step(10**12)
    assert caught.value.max_end_us == 409_699_999
    assert pickle.loads(pickle.dumps(caught.value)).max_end_us == 409_699_999
    assert len(emitter.step(409_699_999)) == 4096


def test_the_budget_names_no_step_where_one_microsecond_is_too_much():
    with pytest.raises(BirthBudgetError) as caught:
        Emitter(2 * SECOND, max_births=1).step(5)
    assert caught.value.max_end_us is None


def test_a_step_too_large_for_an_array_is_refused_at_once():
    emitter = Emitter(2**31 - 1, max_births=None)
    with pytest.raises(MemoryError, match="at most"):
        emitter.step(3 * SECOND)
    assert emitter.clock_us == 0


def test_skipping_uses_up_ids():
    emitter = Emitter(10)
    assert (emitter.skip_to(250_000), emitter.skip_to(10**9), emitter.dropped) == (2, 9998, 10_000)
    assert emitter.step(10**9 + 100_000)["id"].tolist() == [10_001]


@pytest.mark.parametrize(("keep_ids", "first_id"), [(False, 1), (True, 4)])
def test_reset(keep_ids, first_id):
    emitter = Emitter(10)
    emitter.skip_to(300_000)
    emitter.set_rate(500)
    emitter.reset(keep_ids=keep_ids)
    assert (emitter.clock_us, emitter.dropped) == (0, 0)
    assert emitter.step(150_000).tolist() == [(first_id, 100_000, 50_000)]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_a_copy_goes_on_by_itself(clone):
    emitter = Emitter(7, max_births=99)
    emitter.step(SECOND)
    emitter.reset(keep_ids=True)
    emitter.skip_to(500_000)
    emitter.set_rate(Fraction(100, 3))
    twin = clone(emitter)
    assert repr(twin) == repr(emitter)
    assert (twin.max_births, twin.dropped) == (99, 3)
    assert twin.step(SECOND).tolist() == emitter.step(SECOND).tolist() != []


def test_ids_that_go_on_after_a_reset_cannot_pass_int64():
    emitter = Emitter(2**31 - 1)
    emitter.skip_to(3 * 10**15)
    emitter.reset(keep_ids=True)
    with pytest.raises(OverflowError, match="ids"):
        emitter.skip_to(3 * 10**15)
