import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from key_shapes import SHAPES, make_keys
from support import assert_same

from partsort import is_sorted, radix_argsort, radix_lexsort
from partsort.testing import reference

KEY_TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]

# A tile of each width, a block, the split, the largest part, threads, threaded scans, larger parts.
SWITCHES = [16, 64, 128, 256, 512, 4096, 8192, 40_000, 262_144, 271_426]


def numpy_order(keys, descending):
    if descending:
        keys = -keys if keys.dtype.kind == "f" else ~keys
    return np.argsort(keys, kind="stable")


def random_bits(rng, count, dtype):
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


def check(keys):
    for descending in (False, True):
        order = radix_argsort(keys, descending=descending)
        assert order.dtype == np.uint32
        with np.errstate(invalid="ignore"):
            assert_same(order, numpy_order(keys, descending))
        assert is_sorted(keys, order, descending=descending)
        assert is_sorted(keys[order], descending=descending)


@given(arrays(st.sampled_from(KEY_TYPES), st.integers(0, 70)), st.booleans())
def test_equals_the_reference(keys, descending):
    expected = reference.argsort(keys.tolist(), descending=descending)
    assert radix_argsort(keys, descending=descending).tolist() == expected


@pytest.mark.parametrize("dtype", KEY_TYPES)
def test_every_key_type(dtype, every_runtime):
    check(random_bits(np.random.default_rng(1), 70_001, dtype))


@pytest.mark.parametrize("dtype", ["u4", "f8"])
@pytest.mark.parametrize("count", [size + step for size in SWITCHES for step in (-1, 0, 1)])
def test_both_sides_of_each_algorithm_switch(count, dtype):
    check(random_bits(np.random.default_rng(count), count, dtype))


def shapes(rng, n, bits):
    top = 2**bits - 1

    def below(limit):
        return rng.integers(0, limit, n, dtype=np.uint64, endpoint=True)

    def spike(keys, value):
        keys[rng.integers(n)] = value
        return keys

    rising = np.arange(n, dtype=np.uint64)
    return {
        "sorted": np.sort(below(top)),
        "reversed": rising[::-1],
        "reversed with ties": rising[::-1] // 3,
        "sorted but for the last": np.roll(rising, -1),
        "all equal": np.full(n, 7),
        "16 values": rng.choice(below(top)[:16], n),
        "shuffled arange": rng.permutation(rising),
        "a high outlier": spike(below(1000), top),
        "a low outlier": spike(np.uint64(top) - below(10**6), 0),
        "nearly all equal": np.where(below(5000) == 0, below(top), np.uint64(top // 2)),
        "two far clusters": below(1) << np.uint64(bits - 1) | below(2**20),
        "clusters of clusters": below(top) & np.uint64(0x8181818181818181),
        "every scale": below(top) >> below(bits - 1),
        "crowded slots": below(n // 9) << np.uint64(12) | below(3),
        "high and low words": below(50) << np.uint64(bits - 8) | below(n),
    }


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("count", [300, 20_000, 130_000])
@pytest.mark.parametrize("shape", list(shapes(np.random.default_rng(0), 20, 32)))
def test_awkward_distributions(shape, count, bits):
    check(shapes(np.random.default_rng(2), count, bits)[shape].astype(f"u{bits // 8}"))


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_shapes_that_are_timed(shape, bits, every_runtime):
    for count in (700, 4000, 45_000):
        keys = make_keys(shape, count, bits)
        assert_same(radix_argsort(keys), np.argsort(keys, kind="stable"))


def test_every_small_count_at_every_width_of_vector(every_runtime):
    rng = np.random.default_rng(0)
    for count in [*range(600), *range(600, 4096, 61)]:
        keys = rng.integers(0, 2**32, count, dtype="u4")
        assert_same(radix_argsort(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("dtype", ["u4", "u8"])
@pytest.mark.parametrize("bits", [17, 24, 31, 32])
@pytest.mark.parametrize("count", [4000, 40_007])
def test_keys_that_differ_by_one_where_a_tag_has_no_room_for_that_bit(count, bits, dtype):
    rng = np.random.default_rng(bits)
    for pairs in (3, count // 50, count // 3):
        keys = rng.integers(1, 2**bits, count).astype(dtype)
        keys[-pairs:] = keys[:pairs] - 1
        check(keys)


@pytest.mark.parametrize("dtype", ["u4", "u8"])
@pytest.mark.parametrize("crowd", [9, 127, 129, 255, 257, 700, 9000])
def test_even_keys_with_crowds_that_tie_in_their_tags(crowd, dtype, every_runtime):
    rng = np.random.default_rng(crowd)
    keys = random_bits(rng, 30_000, dtype).copy()
    top = int(np.iinfo(dtype).max)
    for least in (0, top - 49, top // 2 - 25, int(keys[0]) // 2):
        keys[rng.choice(len(keys), crowd)] = least + rng.integers(0, 50, crowd, dtype)
    check(keys)


def sampled_rows(count):
    """The rows that the sort looks at to choose its parts."""
    steps = np.arange(min(max(count // 128, 64), 4096), dtype="u4") * np.uint32(0x9E3779B9)
    return steps.astype("u8") * np.uint64(count) >> np.uint64(32)


@pytest.mark.parametrize("dtype", ["u4", "u8"])
def test_keys_that_mislead_every_sample(dtype, every_runtime):
    """Each sample sees only the least keys, so each split leaves nearly all the others together."""
    rng = np.random.default_rng(7)
    keys = random_bits(rng, 60_000, dtype) >> rng.integers(0, 12, 60_000, dtype) | 1 << 19
    left = np.arange(len(keys))
    for depth in range(6):
        seen = sampled_rows(len(left))
        keys[left[seen]] = depth * 1000 + rng.integers(0, 2, len(seen))
        left = np.delete(left, seen)
    check(keys)


@pytest.mark.parametrize("dtype", KEY_TYPES)
@pytest.mark.parametrize("count", [127, 128, 129, 1000, 9000])
def test_sorted_keys_with_a_few_out_of_place(dtype, count, every_runtime):
    rng = np.random.default_rng(count)
    values = random_bits(rng, count // 3, dtype)
    if values.dtype.kind == "f":
        values = np.append(values, np.array([np.nan, 0.0, -0.0, np.inf], dtype))
    rising = np.sort(rng.choice(values, count))
    # Each change makes two strays, and one in 128 rows may be a stray.
    for changes in {1, 2, count // 500, count // 256, count // 256 + 1, count // 100}:
        anywhere, together = rng.choice(count, changes), np.arange(changes)
        for rows in (anywhere, together, together + count // 2, -1 - together):
            keys = rising.copy()
            keys[rows] = rng.choice(values, changes)
            check(keys)
            check(keys[::-1])


def test_enough_strays_to_be_split_among_threads(every_runtime):
    rng = np.random.default_rng(5)
    keys = np.arange(9_000_000, dtype=np.uint32) // 2
    keys[-34_000:] = rng.integers(0, 4_000_000, 34_000)
    assert_same(radix_argsort(keys), numpy_order(keys, False))


def test_more_keys_than_the_parts_can_keep_small(every_runtime):
    values = np.random.default_rng(3).permutation(4_300_000).astype(np.uint32)
    assert_same(values[radix_argsort(values * 997)], np.arange(len(values)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_zeros_tie_and_nans_go_last_in_both_directions(dtype):
    keys = np.array([np.nan, 0.0, -np.inf, -0.0, -np.nan, np.inf, 0.0], dtype)
    assert radix_argsort(keys).tolist() == [2, 1, 3, 6, 5, 0, 4]
    assert radix_argsort(keys, descending=True).tolist() == [5, 1, 3, 6, 2, 0, 4]


def test_a_last_nan_stays_last_in_reversed_input():
    assert radix_argsort([3.0, 2.0, 1.0, np.nan]).tolist() == [2, 1, 0, 3]
    assert radix_argsort([1.0, 2.0, np.nan], descending=True).tolist() == [1, 0, 2]


def test_large_integers_in_a_list_are_not_rounded():
    assert radix_argsort([2**63 + 1, 2**63, 1]).tolist() == [2, 1, 0]
    with pytest.raises(ValueError, match="row 0"):
        radix_argsort([2**63, -1])


def test_out_may_be_strided_or_overlap_the_keys():
    keys = random_bits(np.random.default_rng(4), 100_000, "u4").copy()
    expected = numpy_order(keys, False)
    for out in (np.empty_like(keys), np.empty(200_000, "u4")[::-2], np.empty(100_000, ">u4"), keys):
        assert radix_argsort(keys, out=out) is out
        assert_same(out, expected)


@pytest.mark.parametrize(
    ("out", "error"),
    [
        (np.zeros(3, "i8"), TypeError),
        ([0, 0, 0], TypeError),
        (np.zeros(4, "u4"), ValueError),
        (np.broadcast_to(np.uint32(0), 3), ValueError),
    ],
)
def test_a_wrong_out_is_refused(out, error):
    with pytest.raises(error, match="out must be"):
        radix_argsort([3, 2, 1], out=out)


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        (5, ValueError),
        (["a"], TypeError),
        ([1j], TypeError),
        ([None], TypeError),
    ],
)
def test_what_is_not_keys_is_refused(keys, error):
    with pytest.raises(error, match="keys"):
        radix_argsort(keys)


@pytest.mark.parametrize(
    "order", [[0, 0, 1], [0, 1], [0, 1, 3], [0, 1, -1], [2, 1, 0], [0, 1, 2**32 + 2]]
)
def test_is_sorted_needs_a_sorting_permutation(order):
    assert is_sorted([1, 1, 2], [1, 0, 2])
    assert not is_sorted([1, 1, 2], order)


@pytest.mark.parametrize("dtype", ["u4", "i8"])
def test_is_sorted_finds_one_fall_anywhere(dtype, every_runtime):
    keys = np.arange(1, 300_002, dtype=dtype)
    for row in (1, 8, 9, 511, 512, 513, 149_999, 150_000, 150_001, 300_000):
        spoilt = keys.copy()
        spoilt[row] = 0
        assert not is_sorted(spoilt)


# ---- Two runs, keys made of fields, more types, more dimensions, more keys ----


@pytest.mark.parametrize("dtype", ["u2", "f4", "i8"])
@pytest.mark.parametrize("second", [31, 32, 513, 35_000, 69_968])
def test_two_runs(dtype, second, every_runtime):
    keys = np.random.default_rng(second).integers(0, 9000, 70_000).astype(dtype)
    for low_first in (keys, np.sort(keys)[::-1]):
        runs = np.r_[np.sort(low_first[:second]), np.sort(low_first[second:])]
        check(runs)
        check(runs[::-1])


def test_keys_made_of_fields(every_runtime):
    rng = np.random.default_rng(0)
    top, middle, low = (rng.integers(0, most, 90_000, "u8") for most in (300, 3, 2**9))
    check(top << 55 | middle << 20 | low)


@pytest.mark.parametrize("dtype", ["?", "f2", ">f2", "M8[ns]", ">M8[D]", "m8[us]"])
def test_more_types_with_nan_and_nat_last(dtype):
    values = np.random.default_rng(0).integers(-3, 4, 200)
    keys, missing = values.astype(dtype), (values == 2) & (dtype != "?")
    keys[missing] = np.nan if "f" in dtype else "NaT" if "8" in dtype else 0
    assert_same(radix_argsort(keys), np.argsort(keys, kind="stable"))
    falling = radix_argsort(keys, descending=True)
    assert_same(falling, np.lexsort((-(keys if dtype == "?" else values).astype(int), missing)))
    assert is_sorted(keys, falling, descending=True)


@pytest.mark.parametrize("dtype", ["i1", "f4", "u8"])
@pytest.mark.parametrize("shape", [(3001, 8), (40, 16, 17), (2, 70_000), (1, 1), (0, 5), (300, 90)])
def test_any_axis(shape, dtype, every_runtime):
    keys = np.random.default_rng(0).integers(0, 99, shape).astype(dtype)[::-1]
    for axis in range(-1, len(shape) - 1):
        assert_same(radix_argsort(keys, axis=axis), np.argsort(keys, axis, "stable"))
    out = np.empty(shape, np.uint32, order="F")
    assert radix_argsort(keys, descending=True, out=out) is out
    assert_same(out, numpy_order(keys, True))


@given(st.lists(st.tuples(arrays(st.sampled_from(KEY_TYPES), 12), st.booleans()), min_size=1))
def test_lexsort_equals_the_reference(pairs):
    keys, flags = zip(*pairs, strict=True)
    expected = reference.lexsort([key.tolist() for key in keys], descending=flags)
    assert radix_lexsort(keys, descending=flags).tolist() == expected


def test_lexsort_settles_ties_over_many_words(every_runtime):
    rng = np.random.default_rng(0)
    keys = [rng.choice(random_bits(rng, 9, dtype), 80_000) for dtype in ["i8", "f8", "u1"] * 2]
    assert_same(radix_lexsort(keys), np.lexsort(keys))
    assert_same(radix_lexsort(np.zeros((2, 5))), np.arange(5))
    assert len(radix_lexsort([[], []])) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: radix_lexsort([]), "at least one column"),
        (lambda: radix_lexsort([1, 2]), r"keys\[0\] must be one-dimensional"),
        (lambda: radix_lexsort([[1], [1, 2]]), r"keys\[1\] has 2 rows"),
        (lambda: radix_lexsort([[1]], descending=[True, False]), "2 flags for 1 keys"),
        (lambda: radix_lexsort({"a": [1]}), "not a table"),
        (lambda: radix_argsort([[1]], axis=2), "axis"),
        (lambda: radix_argsort(3), "at least one dimension"),
    ],
)
def test_mistakes_with_keys_and_axes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


# Around the end of summer time in Paris, where the clock's order is not that of the instants.
INSTANTS = np.array(["2024-10-27T01:10", "NaT", "2024-10-27T00:50", "2024-10-27T01:10"], "M8[ns]")
FLAGS = [True, None, False, True]


def zoned(pandas):
    return pandas.Series(INSTANTS).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")


FRAME_COLUMNS = {
    "pandas zone": lambda pd, pl, pa: zoned(pd),
    "pandas zone, in seconds": lambda pd, pl, pa: zoned(pd).dt.as_unit("s"),
    "pandas zone, index": lambda pd, pl, pa: pd.DatetimeIndex(zoned(pd)),
    "pandas zone, array": lambda pd, pl, pa: zoned(pd).array,
    "pandas zone, categories": lambda pd, pl, pa: zoned(pd).astype("category"),
    "pandas zone, in Arrow": lambda pd, pl, pa: pd.arrays.ArrowExtensionArray(pa.array(zoned(pd))),
    "pandas dates, in Arrow": lambda pd, pl, pa: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array([9, None, 2, 9], pa.date32()))
    ),
    "pandas booleans": lambda pd, pl, pa: pd.Series(FLAGS, dtype="boolean"),
    "pandas booleans, in Arrow": lambda pd, pl, pa: pd.Series(FLAGS, dtype="bool[pyarrow]"),
    "pandas booleans, as objects": lambda pd, pl, pa: pd.Series(FLAGS),
    "Polars zone": lambda pd, pl, pa: pl.from_pandas(zoned(pd)),
    "Polars booleans": lambda pd, pl, pa: pl.Series(FLAGS),
    "Arrow zone": lambda pd, pl, pa: pa.array(zoned(pd)),
    "Arrow booleans": lambda pd, pl, pa: pa.chunked_array([FLAGS[:2], FLAGS[2:]]),
    "Arrow dictionary": lambda pd, pl, pa: pa.chunked_array([[9, None, 2, 9]]).dictionary_encode(),
}


@pytest.mark.parametrize("kind", FRAME_COLUMNS)
@pytest.mark.parametrize(("descending", "order"), [(False, [2, 0, 3, 1]), (True, [0, 3, 2, 1])])
def test_a_data_frames_column_sorts_with_its_nulls_last(kind, descending, order):
    keys = FRAME_COLUMNS[kind](*map(pytest.importorskip, ("pandas", "polars", "pyarrow")))
    assert radix_argsort(keys, descending=descending).tolist() == order
    assert radix_lexsort([keys, [0] * 4], descending=descending).tolist() == order
    assert is_sorted(keys, order, descending=descending)
    assert not is_sorted(keys, descending=descending)


def test_times_with_a_zone_keep_their_nanoseconds():
    pandas = pytest.importorskip("pandas")
    times = pandas.to_datetime([2**60 + 1, 2**60], unit="ns", utc=True)
    assert radix_argsort(times).tolist() == [1, 0]
