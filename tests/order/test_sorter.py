import copy
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, vectors

from partsort import (
    PARTICLE,
    Camera,
    SortResult,
    TransparentParticleSorter,
    particle_keys,
    quarantine,
    radix_argsort,
    sort_particles,
)
from partsort.testing import reference

FOUR = np.array([(41, 12.004, 104), (17, 18.2, 101), (29, 12.001, 102), (53, 7.5, 103)], PARTICLE)


@pytest.fixture
def sorter():
    sorter = TransparentParticleSorter(0.01)
    assert sorter.try_sort(FOUR)
    return sorter


def test_four_particles_in_any_shuffle():
    for rows in itertools.permutations(range(4)):
        sorter = TransparentParticleSorter(0.01)
        batch = FOUR[list(rows)]
        assert sorter.try_sort(batch) is SortResult.APPLIED
        assert sorter.active["id"].tolist() == [17, 29, 41, 53]
        assert sorter.buckets.tolist() == [1820, 1200, 1200, 750]
        assert_same(batch[sorter.order], sorter.active)


@pytest.mark.parametrize(
    ("rows", "result", "bad_rows"),
    [
        ([], SortResult.EMPTY_BATCH, []),
        ([(1, 1, 5), (2, np.nan, 5), (3, -np.inf, 6)], SortResult.NON_FINITE_DEPTH, [1, 2]),
        ([(1, 3e7, 5), (2, 1, 4), (3, 2, 5)], SortResult.DUPLICATE_EMISSION_ORDER, [0, 2]),
    ],
)
def test_each_refusal_keeps_the_last_order(sorter, rows, result, bad_rows):
    active, order = sorter.active, sorter.order
    assert sorter.try_sort(np.array(rows, PARTICLE)) is result
    assert not result
    assert sorter.active is active
    assert sorter.order is order
    assert sorter.bad_rows.tolist() == bad_rows
    assert sorter.try_sort(FOUR)
    assert len(sorter.bad_rows) == 0


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"id": [1, 2], "view_depth": [1, np.nan]}, ValueError, "not finite.*row 1"),
        ({"id": [1, 2], "view_depth": [1, 1e300]}, ValueError, "not finite in float32.*row 1"),
        ({"id": [4, 4], "view_depth": 1}, ValueError, "'id' repeats.*rows 0, 1.*4"),
        ({"id": [1, 2], "view_depth": [1, 3e7]}, OverflowError, "int32 at row 1"),
        ({"id": [1, 2**63], "view_depth": 1}, ValueError, f"'id', row 1: {2**63} is outside"),
        (
            {"id": [1, 2], "emitter_id": [0, 2**32], "view_depth": 1},
            ValueError,
            "'emitter_id', row 1",
        ),
        ({"id": [1, 2], "emitter_id": [-1, 0], "view_depth": 1}, ValueError, "'emitter_id', row 0"),
        ({"view_depth": [1, 2]}, ValueError, r"identity.*np.arange\(n\)"),
        ({"id": [1], "x": 0, "y": 0, "z": 0}, ValueError, "view_depth.*camera="),
    ],
)
def test_sort_and_the_plain_functions_raise(sorter, columns, error, message):
    for sort in (sorter.sort, lambda p: sort_particles(p, 0.01), lambda p: particle_keys(p, 0.01)):
        with pytest.raises(error, match=message):
            sort(columns)
    assert sorter.active["id"].tolist() == [17, 29, 41, 53]


@pytest.mark.parametrize("case", vectors("sorter")["cases"], ids=lambda case: case["name"])
def test_known_answers(case, every_runtime):
    sorter = TransparentParticleSorter(case["depth_step"])
    for frame in case["frames"]:
        rows = zip(
            frame["id"], map(float, frame["view_depth"]), frame["emission_order"], strict=True
        )
        try:
            result = sorter.try_sort(np.array(list(rows), PARTICLE)).name
        except OverflowError:
            result = "OverflowError"
        assert result == frame["result"]
        assert sorter.active["id"].tolist() == frame["active_id"]


numbers = st.integers(-3, 12) | st.integers(-(2**63), 2**63 - 1)
emitters = st.integers(0, 2) | st.integers(0, 2**32 - 1)
depths = st.floats(-1e4, 1e4, width=32) | st.integers(-6, 6).map(lambda half: half / 8)


@given(
    st.dictionaries(st.tuples(emitters, numbers), depths), st.sampled_from([None, 0.25, 0.01, 1e-5])
)
def test_equals_the_reference(particles, step):
    table = np.array(
        [(*who, depth) for who, depth in particles.items()],
        [("emitter_id", "u4"), ("id", "i8"), ("view_depth", "f4")],
    )
    expected = reference.sort_particles(reference.rows(table), step)
    assert sort_particles(table, step).tolist() == expected
    assert TransparentParticleSorter(step).sort(table).tolist() == expected
    if step:
        assert radix_argsort(particle_keys(table, step)).tolist() == expected


def identities(rng, count):
    rows = np.arange(count)
    sparse = rng.permutation(rows) + (rng.integers(0, 2**43, count) << 20)
    return {
        "rising": {"id": rows * 1000},
        "dense": {"id": rng.permutation(rows) + 2**40},
        "dense with gaps": {"id": rng.permutation(3 * count)[:count]},
        "sparse": {"id": sparse},
        "rising pairs": {"id": rows % 1000, "emitter_id": rows // 1000},
        "dense pairs": {"id": rows // 7, "emitter_id": rows % 7 + 5},
        "sparse pairs": {"id": sparse[rows // 2], "emitter_id": rows % 2 * (2**32 - 1)},
    }


@pytest.mark.parametrize("kind", list(identities(np.random.default_rng(0), 2)))
def test_depths_that_nearly_follow_identity(kind):
    rng = np.random.default_rng(2)
    count = 5000
    table = identities(rng, count)[kind]
    who = (table["id"], table.get("emitter_id", np.zeros(count)))
    depths = -(np.argsort(np.lexsort(who)) // 3).astype("f4")
    depths[rng.choice(count, 3)] = rng.choice(depths, 3)
    assert_same(sort_particles(table | {"view_depth": depths}), np.lexsort((*who, -depths)))


@pytest.mark.parametrize("kind", list(identities(np.random.default_rng(0), 2)))
def test_large_batches_equal_lexsort_and_one_repeat_is_found(kind, every_runtime):
    rng = np.random.default_rng(1)
    count = 70_000
    table = identities(rng, count)[kind] | {"view_depth": rng.normal(9, 1, count).astype("f4")}
    who = (table["id"], table.get("emitter_id", np.zeros(count)))
    assert_same(sort_particles(table), np.lexsort((*who, -table["view_depth"])))
    sorter = TransparentParticleSorter(0.01)
    assert_same(
        sorter.sort(table), np.lexsort((*who, -np.rint(table["view_depth"] / np.float32(0.01))))
    )

    for first, second in ((510, 511), (34_999, 35_000), (3, count - 1)):
        spoilt = {name: column.copy() for name, column in table.items()}
        for column in spoilt.values():
            column[second] = column[first]
        assert sorter.try_sort(spoilt) is SortResult.DUPLICATE_EMISSION_ORDER
        assert sorter.bad_rows.tolist() == [first, second]


def test_particle_keys_hold_the_bucket_and_the_identity_or_its_rank():
    high = [(2**31 - 1 - bucket) << 32 for bucket in (4, -2)]
    table = {"id": [2**32 - 1, 7], "view_depth": [2, -1]}
    assert particle_keys(table, 0.5).tolist() == [high[0] | 2**32 - 1, high[1] | 7]
    for ranked in ({"id": [2**32, 7]}, {"emitter_id": 0}):
        assert particle_keys(table | ranked, 0.5).tolist() == [high[0] | 1, high[1]]
    with pytest.raises(ValueError, match="needs a depth_step"):
        particle_keys(table, None)


def test_a_camera_gives_depth_and_the_snapshot_keeps_every_column():
    sorter = TransparentParticleSorter(None)
    tags = [object(), object()]
    table = {
        "id": [1, 2],
        "position": [(0, 0, 1), (0, 0, 5)],
        "view_depth": [9, 0],
        "name": ["a", "bc"],
        "tag": tags,
        "kind": 3,
    }
    sorter.sort(table, camera=Camera((0, 0, 0), (0, 0, 1)))
    assert sorter.active.dtype.names == tuple(table)
    assert sorter.active[["id", "name", "tag", "kind"]].tolist() == [
        (2, "bc", tags[1], 3),
        (1, "a", tags[0], 3),
    ]
    assert sorter.active["position"].tolist() == [[0, 0, 5], [0, 0, 1]]
    assert sorter.buckets is None


@pytest.mark.parametrize("padding", range(0, 40, 3))
def test_snapshots_of_every_row_size(padding):
    dtype = np.dtype([("id", "u1"), ("view_depth", "u1"), ("rest", "u1", (padding,))])
    table = np.frombuffer(np.random.default_rng(0).bytes(100 * dtype.itemsize), dtype).copy()
    table["id"] = np.arange(100)
    sorter = TransparentParticleSorter(None)
    order = sorter.sort(table)
    assert sorter.active.tobytes() == table[order].tobytes()


def test_a_snapshot_never_changes(sorter):
    batch = FOUR.copy()
    sorter.sort(batch)
    active, order = sorter.active, sorter.order
    before = active.tolist(), order.tolist()
    batch["view_depth"] *= -1
    sorter.sort(batch)
    sorter.clear()
    assert (active.tolist(), order.tolist()) == before
    assert not active.flags.writeable
    assert not order.flags.writeable


def test_empty_at_first_after_clear_and_after_sorting_nothing(sorter):
    assert TransparentParticleSorter(1).active.dtype == PARTICLE
    assert sorter.sort(FOUR[:0]).tolist() == []
    assert len(sorter.active) == len(sorter.buckets) == 0
    sorter.sort(FOUR)
    sorter.clear()
    assert len(sorter.active) == len(sorter.order) == 0
    assert sort_particles([]).dtype == np.uint32


@pytest.mark.parametrize("step", [0, -1, np.nan, np.inf, 1e-50, 1e39])
def test_a_step_must_be_positive_and_finite_in_float32(step):
    with pytest.raises(ValueError, match="depth_step"):
        TransparentParticleSorter(step)


def test_radial_depth_needs_a_camera():
    with pytest.raises(ValueError, match="needs a camera"):
        sort_particles(FOUR, metric="radial")


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_copy_has_the_state_and_goes_on_by_itself(sorter, clone):
    twin = clone(sorter)
    sorter.clear()
    assert repr(twin) == "<TransparentParticleSorter depth_step=0.01, 4 active>"
    assert twin.buckets.tolist() == [1820, 1200, 1200, 750]
    assert not twin.active.flags.writeable


def test_quarantine_uses_the_sorts_metric():
    table, camera = {"id": [1, 2], "x": [0, 1e39], "y": 0, "z": 0}, Camera((0, 0, 5), (0, 0, -1))
    assert quarantine(table, camera=camera)[1].tolist() == []
    assert quarantine(table, camera=camera, metric="radial")[1].tolist() == [1]


@pytest.mark.parametrize("row", [511, 512, 1022, 1023, 1024])
def test_a_repeat_among_rising_ids_is_found_at_the_seam_of_two_blocks(row):
    ids = np.arange(1500)
    ids[row] -= 1
    with pytest.raises(ValueError, match=f"rows {row - 1}, {row}"):
        sort_particles({"id": ids, "view_depth": 1})
