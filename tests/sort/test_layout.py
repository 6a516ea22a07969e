import pickle
import struct
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same

from partsort import (
    BLEND_SAFE_LAYOUT,
    KEY_LAYOUT,
    DepthField,
    KeyField,
    KeyLayout,
    SortMode,
    draw_batches,
    make_items,
    pack_key,
    radix_argsort,
    unpack_key,
)


def level_of(field, value):
    encoding = getattr(field, "encoding", "integer")
    top = 2**field.bits - 1
    if encoding == "quantized":
        value = int(Fraction(min(max(value * top, 0), top)) + Fraction(1, 2))
    elif encoding == "float":
        size = struct.unpack("I", struct.pack("f", abs(value)))[0]
        value = (2**31 + (-size if value < 0 else size)) >> (32 - field.bits)
    return top - value % 2**field.bits if field.descending else value % 2**field.bits


@st.composite
def layouts_with_items(draw):
    """A random layout, with a column of values for it and the key of each row."""
    width = left = draw(st.integers(3, 64))
    left -= 2
    fields = []
    while left and len(fields) < 5:
        bits = draw(st.integers(1, left))
        left -= bits
        kinds = (
            ["state", "unused", "integer"]
            + ["quantized"] * (bits <= 32)
            + ["float"] * (9 <= bits <= 32)
        )
        kind, name, down = draw(st.sampled_from(kinds)), f"f{len(fields)}", draw(st.booleans())
        if kind in ("state", "unused"):
            fields.append(KeyField(name if kind == "state" else None, bits, descending=down))
        else:
            fields.append(DepthField(name, bits, kind, descending=down))
    orders = {mode: [KeyField("mode", 2), *draw(st.permutations(fields))] for mode in (1, 3)}
    rows = draw(st.integers(1, 12))
    columns = {"mode": draw(st.lists(st.sampled_from([1, 3]), min_size=rows, max_size=rows))}
    for field in fields:
        values = {
            "quantized": st.floats(-1, 2),
            "float": st.floats(allow_nan=False, allow_infinity=False, width=32),
        }.get(getattr(field, "encoding", None), st.integers(0, 2**field.bits - 1))
        columns[field.name or "spare"] = draw(st.lists(values, min_size=rows, max_size=rows))
    keys = []
    for row, mode in enumerate(columns["mode"]):
        key = 0
        for field in orders[mode]:
            key = key << field.bits | (
                level_of(field, columns[field.name][row]) if field.name else 0
            )
        keys.append(key << left)
    return KeyLayout(width, orders), columns, keys


@given(layouts_with_items())
def test_any_layout_packs_as_declared_and_round_trips(case):
    layout, columns, expected = case
    keys = pack_key(columns, layout=layout)
    assert keys.dtype == layout.dtype
    assert keys.tolist() == expected
    assert_same(pack_key(unpack_key(keys, layout=layout), layout=layout), keys)
    assert pickle.loads(pickle.dumps(layout)) == layout


def test_blend_safe_order_equals_lexsort(every_runtime):
    items = make_items(70_000, 5)
    items["depth"] = (items["depth"] - 0.3) * 1000
    depth = items["depth"].astype("f4")
    far_first = np.where(items["mode"] == SortMode.TRANSPARENT, -depth, 0)
    expected = np.lexsort(
        (depth, items["material_id"], items["pipeline_id"], far_first, items["mode"])
    )
    keys = pack_key(items, layout=BLEND_SAFE_LAYOUT)
    assert_same(radix_argsort(keys), expected)
    assert_same(unpack_key(keys, layout=BLEND_SAFE_LAYOUT)["depth"], depth)


@pytest.mark.parametrize("depth", [np.nan, np.inf, -1e39])
def test_a_float_depth_must_be_finite(depth):
    with pytest.raises(ValueError, match="'depth', row 1.*not finite"):
        pack_key(
            {"mode": 2, "pipeline_id": 0, "material_id": 0, "depth": [0, depth]},
            layout=BLEND_SAFE_LAYOUT,
        )


def test_a_64_bit_field_takes_every_uint64_and_no_negative():
    layout = KeyLayout(64, [KeyField("a", 64)])
    assert pack_key({"a": [2**64 - 1, 0]}, layout=layout).tolist() == [2**64 - 1, 0]
    assert pack_key({"a": np.int8(-1)}, layout=layout, overflow="wrap") == 2**64 - 1
    with pytest.raises(ValueError, match="-1 is outside"):
        pack_key({"a": np.int8([-1])}, layout=layout)


def test_a_field_is_checked_only_in_the_modes_that_have_it():
    mode = KeyField("mode", 2)
    layout = KeyLayout(8, {0: [mode, KeyField("mesh", 6)], 2: [mode, DepthField("depth", 6)]})
    items = {"mode": [0, 2], "mesh": [5, -1], "depth": [np.nan, 1]}
    assert pack_key(items, layout=layout).tolist() == [5, 128 + 63]
    with pytest.raises(ValueError, match="'mesh', row 1"):
        pack_key(items | {"mode": 0}, layout=layout)
    with pytest.raises(ValueError, match=r"1 is not one of \[0, 2\]"):
        pack_key(items | {"mode": 1}, layout=layout)


def test_the_repr_is_the_table_of_bits():
    assert repr(KEY_LAYOUT).splitlines()[:7] == [
        "KeyLayout of 32 bits (uint32)",
        "mode 0, 1:",
        "  31-30  mode          2",
        "  29-22  pipeline_id   8",
        "  21-14  material_id   8",
        "  13-0   depth        14  quantized, near to far",
        "mode 2:",
    ]


A, MODE = KeyField("a", 4), KeyField("mode", 1)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: KeyLayout(8, [A, KeyField("b", 5)]), "'b' ends at bit 9 of a key that has 8"),
        (lambda: KeyLayout(8, [A, DepthField("a", 4)]), "'a' is declared twice"),
        (lambda: KeyLayout(65, [A]), "bits must be"),
        (lambda: KeyLayout(8, []), "at least one"),
        (lambda: KeyLayout(8, {0: [MODE, A], 1: [A, MODE]}), "same place"),
        (lambda: KeyLayout(8, {0: [A]}), "'mode'"),
        (lambda: KeyLayout(8, {2: [MODE, A]}), "mode 2 does not fit"),
        (lambda: KeyLayout(8, {0: [MODE], (0, 1): [MODE, A]}), "mode 0 is declared twice"),
        (lambda: KeyLayout(8, {0: [MODE, A], 1: [MODE, DepthField("a", 4)]}), "different kind"),
        (lambda: KeyField("a", 0), "bits of 'a'"),
        (lambda: KeyField("count", 1), "draw_batches"),
        (lambda: DepthField("d", 33), "1 to 32"),
        (lambda: DepthField("d", 8, "log"), "encoding"),
    ],
)
def test_a_bad_layout_is_refused_when_declared(declare, message):
    with pytest.raises(ValueError, match=message):
        declare()


@pytest.mark.parametrize("layout", [KEY_LAYOUT, BLEND_SAFE_LAYOUT])
def test_batches_are_the_runs_of_equal_state(layout):
    items = make_items(2000, 3)
    items["pipeline_id"] %= 2
    items["material_id"] %= 3
    keys = pack_key(items, layout=layout)
    order = radix_argsort(keys)
    expected = []
    for place, state in enumerate(items[order][["mode", "pipeline_id", "material_id"]].tolist()):
        if expected and tuple(expected[-1][2:]) == state:
            expected[-1][1] += 1
        else:
            expected.append([place, 1, *state])
    batches = draw_batches(keys, order, layout=layout)
    assert batches.dtype.names == ("start", "count", "mode", "pipeline_id", "material_id")
    assert batches.tolist() == list(map(tuple, expected))
    assert len(draw_batches([], [], layout=layout)) == 0


def test_keys_of_another_layout_and_rows_that_do_not_exist_are_refused():
    with pytest.raises(ValueError, match="keys, row 0.*outside"):
        unpack_key([2**40])
    with pytest.raises(ValueError, match="order, row 1: -1"):
        draw_batches([1, 2], [0, -1])
