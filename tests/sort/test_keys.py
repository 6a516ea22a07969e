import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, sha256, vectors

from partsort import (
    RENDER_ITEM,
    SortMode,
    hash_unit,
    make_items,
    pack_key,
    radix_argsort,
    unpack_key,
)
from partsort.testing import reference

KNOWN = vectors("keys")
ITEM = {"mode": 0, "pipeline_id": 1, "material_id": 2, "depth": 0.5}


def test_known_hashes():
    for case in KNOWN["hash_unit"]:
        assert hash_unit(case["i"], case["seed"]) == case["value"]
        assert reference.hash_unit(case["i"], case["seed"]) == case["value"]


def test_hash_unit_broadcasts_and_wraps():
    expected = [[reference.hash_unit(i, seed) for seed in (-1, 2**40 + 5)] for i in range(3)]
    assert hash_unit(np.arange(3)[:, None], [-1, 2**40 + 5]).tolist() == expected


@pytest.mark.parametrize(("name", "overflow"), [("pack_key", "raise"), ("pack_key_wrap", "wrap")])
def test_known_keys(name, overflow, every_runtime):
    cases = KNOWN[name]
    table = {column: [case[column] for case in cases] for column in cases[0]}
    assert pack_key(table, overflow=overflow, depth_range=(0, 1)).tolist() == table["key"]
    for case in cases:
        how = {"overflow": overflow if -1 <= case["depth"] <= 2 else "wrap"}
        assert pack_key(case, **how) == reference.pack_key(case, **how) == case["key"]


@pytest.mark.parametrize("depth", [5, 2.0000001, -1.0000001, np.inf, np.float32(50)])
def test_a_depth_in_other_units_is_refused_unless_a_range_is_given(depth, every_runtime):
    items = ITEM | {"depth": np.array([-1, 2] * 400 + [depth], type(depth))}
    with pytest.raises(ValueError, match=r"'depth', row 800: .* 0 to 1.*depth_range"):
        pack_key(items)
    with pytest.raises(ValueError, match="far outside"):
        reference.pack_key(ITEM | {"depth": depth})
    clamped = pack_key(items | {"depth": np.clip(items["depth"], 0, 1)}).tolist()
    assert pack_key(items, depth_range=(0, 1)).tolist() == clamped
    assert pack_key(items, overflow="wrap").tolist() == clamped


@pytest.mark.parametrize("scene", KNOWN["scenes"], ids=lambda scene: scene["count"])
def test_known_scenes(scene, every_runtime):
    items = make_items(scene["count"], scene["seed"])
    assert reference.rows(items[:1]) == [scene["first_item"]]
    assert (items["mode"] == SortMode.TRANSPARENT).sum() == scene["transparent"]
    keys = pack_key(items)
    assert sha256(keys) == scene["keys_sha256"]
    assert sha256(radix_argsort(keys)) == scene["order_sha256"]


def test_the_scene_is_sorted_stable_and_in_depth_order_within_each_batch():
    items = make_items(200_000, 11)
    keys = pack_key(items)
    order = radix_argsort(keys).astype(np.int64)
    steps = np.diff(keys[order].astype(np.int64))
    assert (steps >= 0).all()
    assert (np.diff(order)[steps == 0] > 0).all()

    drawn = items[order]
    same_batch = np.diff(keys[order] >> 14) == 0
    farther = np.diff(drawn["depth"])[same_batch & (steps > 0)] > 0
    transparent = drawn["mode"][1:][same_batch & (steps > 0)] == SortMode.TRANSPARENT
    assert transparent.any()
    assert_same(farther, ~transparent)


def test_sorting_keys_equals_comparing_fields():
    items = make_items(3000, 2**32 - 2)
    assert reference.rows(items) == reference.make_items(3000, 2**32 - 2)
    items["pipeline_id"] %= 3
    items["material_id"] %= 3
    assert radix_argsort(pack_key(items)).tolist() == reference.sort_items(reference.rows(items))


halves = st.builds(
    lambda level, way: float(np.nextafter((level + 0.5) / 16383, way)),
    st.integers(0, 16383),
    st.sampled_from([0, 2]),
)
byte = st.integers(0, 255)


@given(st.lists(st.tuples(byte, byte, byte, st.integers(0, 2), halves | st.floats(-1, 2))))
def test_equals_the_reference(rows):
    items = np.array(rows, RENDER_ITEM)
    keys = pack_key(items)
    assert keys.tolist() == [reference.pack_key(item) for item in reference.rows(items)]
    assert reference.rows(unpack_key(keys)) == [reference.unpack_key(key) for key in keys.tolist()]
    assert_same(pack_key(unpack_key(keys)), keys)


def test_scalars_give_a_scalar():
    key = pack_key(ITEM)
    assert type(key) is np.uint32
    assert pack_key(unpack_key(key)) == key
    assert pack_key(make_items(1, 0)[0]) == pack_key(make_items(1, 0))[0]


def test_depth_range_maps_world_units():
    world = pack_key(ITEM | {"depth": [-5, 10, 35, 110, 500]}, depth_range=(10, 110))
    assert_same(world, pack_key(ITEM | {"depth": [0, 0, 0.25, 1, 1]}))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("mode", 3, "'mode', row 1: 3 is outside 0 to 2"),
        ("mode", 64, "'mode', row 1: 64 is outside 0 to 2"),
        ("pipeline_id", 256, "'pipeline_id', row 1: 256 is outside 0 to 255"),
        ("material_id", -1, "'material_id', row 1: -1 is outside 0 to 255"),
        ("material_id", 2**32, "'material_id', row 1: 4294967296 is outside 0 to 255"),
        ("material_id", 2**70, f"'material_id', row 1: {2**70} is outside 0 to 255"),
        ("material_id", 1.5, "'material_id', row 1: 1.5 is not a whole number"),
        ("depth", np.nan, "'depth', row 1: nan"),
    ],
)
def test_a_value_that_does_not_fit_is_named_and_out_is_left_alone(column, value, message):
    out = np.full(2, 9, np.uint32)
    with pytest.raises(ValueError, match=message):
        pack_key(ITEM | {column: [0, value]}, out=out)
    assert out.tolist() == [9, 9]


def test_a_bad_value_is_found_in_any_thread(every_runtime):
    items = make_items(200_000, 1)
    items["depth"][199_999] = np.nan
    with pytest.raises(ValueError, match="row 199999"):
        pack_key(items, overflow="wrap")


def test_out_may_be_a_column_of_the_input():
    items = make_items(2000, 1)
    expected = pack_key(items)
    pack_key(items, out=items["mode"])
    assert_same(items["mode"], expected)


@pytest.mark.parametrize(
    "option",
    [
        {"overflow": "clamp"},
        {"depth_range": (1, 1)},
        {"depth_range": (0, np.inf)},
        {"depth_range": 5},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        pack_key(ITEM, **option)
