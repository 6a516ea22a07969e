import copy
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same

import partsort
from partsort import SortResult, SteadySorter, audit_order
from partsort.testing import reference

TABLE = np.dtype([("emitter_id", "u4"), ("id", "i8"), ("view_depth", "f4")])
tolerances = st.sampled_from([0, 0.01, 0.25, 3])


@st.composite
def histories(draw):
    """Frames with births, deaths, returns, shuffles, trembling, camera cuts and spoilt rows."""
    who = st.tuples(
        st.sampled_from([0, 0, 1, 2**32 - 1]), st.integers(0, 9) | st.integers(-(2**63), 2**63 - 1)
    )
    cast = draw(st.lists(who, min_size=2, max_size=25, unique=True))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    everyone = np.array([(*identity, 0) for identity in cast], TABLE)
    events = st.sampled_from(
        ["cut", "ties", "tremble", "tremble", "drift", "still", "nan", "repeat", "empty"]
    )
    frames = []
    for event in ["cut", *draw(st.lists(events, min_size=1, max_size=10))]:
        depths = everyone["view_depth"]
        if event == "cut":
            depths[:] = rng.normal(size=len(cast)) * rng.choice([0.02, 1])
        elif event == "ties":
            depths[:] = rng.integers(-3, 3, len(cast)) / 4
        elif event in ("tremble", "drift"):
            depths += rng.normal(size=len(cast)) * (0.004 if event == "tremble" else 0.2)
        frame = rng.permutation(everyone)[: rng.choice([len(cast), rng.integers(2, len(cast) + 1)])]
        if event == "nan":
            frame["view_depth"][0] = np.nan
        elif event == "repeat":
            frame[0] = frame[1]
        frames.append(frame[:0] if event == "empty" else frame)
    return frames


def applied(frames, tolerance):
    """The frames that were taken, in draw order, as {identity: depth}."""
    sorter = SteadySorter(tolerance)
    return [
        {(e, i): np.float32(d) for e, i, d in sorter.active.tolist()}
        for frame in frames
        if sorter.try_sort(frame)
    ]


def within_tolerance(depths, tolerance):
    return all(
        later <= first + np.float32(tolerance) for first, later in itertools.combinations(depths, 2)
    )


@given(histories(), tolerances)
def test_promise_1_nothing_is_drawn_before_what_is_much_farther(frames, tolerance):
    for drawn in applied(frames, tolerance):
        assert within_tolerance(drawn.values(), tolerance)


@given(histories(), tolerances)
def test_promise_2_a_swap_puts_the_farther_one_first(frames, tolerance):
    for before, now in itertools.pairwise(applied(frames, tolerance)):
        earlier_pairs = set(itertools.combinations(before, 2))
        for first, second in itertools.combinations(now, 2):
            assert (second, first) not in earlier_pairs or now[first] > now[second]


@given(histories(), tolerances)
def test_promise_3_survivors_keep_an_order_that_is_good_enough(frames, tolerance):
    for before, now in itertools.pairwise(applied(frames, tolerance)):
        survivors = [who for who in before if who in now]
        if within_tolerance([now[who] for who in survivors], tolerance):
            assert [who for who in now if who in before] == survivors


@given(histories(), tolerances)
def test_equals_the_reference_and_refused_frames_leave_no_trace(frames, tolerance):
    sorter, twin = SteadySorter(tolerance), reference.SteadySorter(tolerance)
    for frame in frames:
        active = sorter.active
        if sorter.try_sort(frame):
            assert sorter.order.tolist() == twin.sort(reference.rows(frame))
        else:
            assert sorter.active is active


@given(histories(), tolerances)
def test_shuffling_rows_never_changes_what_is_drawn(frames, tolerance):
    in_order = [frame[np.lexsort((frame["id"], frame["emitter_id"]))] for frame in frames]
    assert list(map(list, applied(frames, tolerance))) == list(
        map(list, applied(in_order, tolerance))
    )


def numpy_steady(last_ids, frame, tolerance):
    by_id = np.argsort(frame["id"])
    ids, depths = frame["id"][by_id], frame["view_depth"][by_id]
    survivors = np.searchsorted(ids, last_ids[np.isin(last_ids, ids)])
    newcomers = np.flatnonzero(~np.isin(ids, last_ids))
    kept = np.maximum(depths[survivors], np.minimum.accumulate(depths[survivors]) + tolerance)
    keys = np.r_[kept, depths[newcomers] + tolerance]
    return by_id[np.r_[survivors, newcomers][np.argsort(-keys, kind="stable")]]


@pytest.mark.parametrize("spacing", [1, 2**45 + 1])
def test_large_frames_equal_the_rule_in_numpy(spacing, every_runtime):
    rng = np.random.default_rng(0)
    everyone = np.zeros(140_000, TABLE)
    everyone["id"] = np.arange(len(everyone)) * spacing
    everyone["view_depth"] = rng.uniform(1, 9, len(everyone))
    sorter, last_ids = SteadySorter(0.01), everyone["id"][:0]
    for share, shuffled in ((0.9, False), (0.95, True), (1, False), (1, True), (0.01, False)):
        everyone["view_depth"] += rng.normal(size=len(everyone)) * 0.004
        frame = everyone[rng.random(len(everyone)) < share]
        frame = frame[rng.permutation(len(frame))] if shuffled else frame
        assert_same(sorter.sort(frame), numpy_steady(last_ids, frame, np.float32(0.01)))
        last_ids = sorter.active["id"]


def test_jitter_within_the_tolerance_swaps_nothing():
    rng = np.random.default_rng(1)
    depths, sorter = rng.uniform(4, 5, 5000), SteadySorter(0.01)
    frames = []
    for _ in range(6):
        sorter.sort(
            {"id": np.arange(5000), "view_depth": depths + rng.uniform(-0.002, 0.002, 5000)}
        )
        frames.append(sorter.active)
    assert audit_order(frames)["swaps"].tolist() == [0] * 6


NEAR_TIE = {"id": [1, 2], "view_depth": [5.0, 5.002]}


@pytest.fixture
def sorter():
    sorter = SteadySorter(0.01)
    assert sorter.sort({"id": [1, 2], "view_depth": [6, 5]}).tolist() == [0, 1]
    return sorter


def test_an_empty_batch_keeps_the_history_in_try_sort_and_clears_it_in_sort(sorter):
    assert sorter.try_sort([]) is SortResult.EMPTY_BATCH
    assert sorter.sort(NEAR_TIE).tolist() == [0, 1]
    sorter.sort([])
    assert sorter.sort(NEAR_TIE).tolist() == [1, 0]


def test_no_emitter_column_means_emitter_0(sorter):
    assert sorter.sort(NEAR_TIE | {"emitter_id": 0}).tolist() == [0, 1]
    assert sorter.sort(NEAR_TIE).tolist() == [0, 1]
    assert sorter.sort(NEAR_TIE | {"emitter_id": 1}).tolist() == [1, 0]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s, 5))]
)
def test_a_copy_has_the_history(sorter, clone):
    twin = clone(sorter)
    sorter.clear()
    assert repr(twin) == "<SteadySorter tolerance=0.01, 2 active>"
    assert (twin.sort(NEAR_TIE).tolist(), sorter.sort(NEAR_TIE).tolist()) == ([0, 1], [1, 0])


@pytest.mark.parametrize("tolerance", [-1e-60, np.nan, np.inf, 1e39])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(ValueError, match="tolerance"):
        SteadySorter(tolerance)


def test_a_newcomer_goes_after_the_stayers_that_it_ties_with_in_every_span(every_runtime):
    sorter = SteadySorter(1)
    sorter.sort({"id": np.arange(1, 140_001), "view_depth": 5})
    assert sorter.sort({"id": np.arange(140_001), "view_depth": 5})[-1] == 0


@pytest.mark.parametrize("make", [partsort.SteadySorter, partsort.TransparentParticleSorter])
def test_without_a_snapshot_the_order_is_the_same(make):
    effect = partsort.Effect(900, lifetime_us=10**6, velocity_spread=1)
    camera = partsort.Camera((0, 0, 5), (0, 0, -1))
    full, bare = make(0.05), make(0.05, snapshot=False)
    for time_us in range(0, 10**6, 10**5):
        live = effect.at(time_us)
        columns = {name: live[name].copy() for name in live.dtype.names}
        assert_same(bare.sort(live, camera=camera), full.sort(columns, camera=camera))
        bare = pickle.loads(pickle.dumps(bare))
    with pytest.raises(AttributeError, match="snapshot=False"):
        _ = bare.active
