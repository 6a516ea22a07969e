"""Through any two formats, each value comes back equal, or the loss was reported."""

import importlib.util
import itertools
import random
import re
import sys

import numpy as np
import pytest
from support import assert_same

from partsort import io
from partsort.base import schema
from partsort.base.table import Table
from partsort.formats import FORMATS

EXTENSIONS = [
    extension
    for form in FORMATS
    if form.write
    for extension in form.extensions
    if extension != ".usdz" and (form.name != "USD" or importlib.util.find_spec("pxr"))
]
TEXTS = ["a", "", " a ", 'q"q', "a,b;c", "l\nm", "=1+1", "'", "12", "007", "nan", "é🙂", "# x y z"]
ROWS = 5


def column(rng, kind):
    if kind == "text":
        return rng.choice(TEXTS, ROWS)
    if kind == "nullable":
        return np.array([None, *rng.choice(["a", "b"], ROWS - 1).tolist()], object)
    if kind == "vector":
        return rng.normal(size=(ROWS, rng.choice([1, 2, 3, 5]))).astype("f4")
    if kind == "?":
        return rng.random(ROWS) < 0.5
    if kind[-2] == "f":
        edges = [0, -0.0, 1, 0.1, 1e-30, np.nan, np.inf, 12345.678]
        return np.where(rng.random(ROWS) < 0.3, rng.choice(edges, ROWS), rng.random(ROWS)).astype(
            kind
        )
    limits = np.iinfo(kind)
    choices = [limits.min, limits.max, 0, 1, 100] if rng.random() < 0.5 else [0, 1, 7]
    return np.array(choices, kind)[rng.integers(0, len(choices), ROWS)]


def any_table(seed):
    rng, pick = np.random.default_rng(seed), random.Random(seed)
    numbers = ["f2", "f4", ">f4", "f8", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
    kind = pick.choice(["f4", "f8", "i4"])
    table = {axis: column(rng, kind) for axis in "xyz"} | {"size": rng.random(ROWS, "f4")}
    for names in pick.sample([["id"], schema.RGB, ["alpha"], schema.VELOCITY], 2):
        kind = pick.choice(["i4", "i8", "u4"] if names == ["id"] else ["f4", "f8", "u1", "u2"])
        table |= {name: column(rng, kind) for name in names}
    for name in pick.sample(["heat", "Tag", "a b", "U:0", "U:1", "=f", "é", "normals"], 3):
        table[name] = column(rng, pick.choice([*numbers, "?", "text", "nullable", "vector"]))
    return table


def are_equal(a, b):
    pairs = zip(np.ravel(a).tolist(), np.ravel(b).tolist(), strict=True)
    return a.size == b.size and all(p == q or (p != p and q != q) for p, q in pairs)


def through(name, table, caplog):
    """The table as it comes back, or None if it was refused."""
    caplog.clear()
    try:
        io.write_points(name, table)
    except ValueError as error:
        assert re.match(rf"{name}: .*(column|x, y, z)", str(error))  # noqa: PT017
        return None
    notes = "\n".join(caplog.messages)
    back = io.read_points(name)
    assert len(back) == ROWS
    for own in table:
        if own not in back.dtype.names or not are_equal(table[own], back[own]):
            assert re.search(rf"(?<!\w){re.escape(own)}(?!\w)", notes), f"{name} lost {own!r}"
    return {own: back[own] for own in back.dtype.names}


@pytest.mark.filterwarnings("ignore:whole numbers")
@pytest.mark.parametrize("first", EXTENSIONS)
def test_every_pair_of_formats(folder, caplog, first):
    crossings = 0
    for seed, second in enumerate(EXTENSIONS * 8, 1000 * EXTENSIONS.index(first)):
        table = through(f"a{first}", any_table(seed), caplog)
        crossings += bool(table and through(f"b{second}", table, caplog))
    assert crossings > len(EXTENSIONS)


@pytest.mark.filterwarnings("ignore:whole numbers")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_colour_gives_the_same_picture(folder, extension):
    colors = [
        np.uint16([32768, 200, 0]),
        np.uint16([200, 9, 0]),
        np.uint8([1, 0, 0]),
        [1.0, 0.0, 0.0],
    ]
    for names, color in itertools.product([schema.RGB, "RGB"], colors):
        table = {"x": [0], "y": 0, "z": 0, "size": 1} | dict(zip(names, color, strict=True))
        io.write_points(f"a{extension}", table)
        was, now = (schema.colors(Table("", t)) for t in (table, io.read_points(f"a{extension}")))
        np.testing.assert_allclose(
            now, was, atol=0.5 / 255 if extension in (".splat", ".pts") else 1e-7
        )


ODD_TABLES = {
    "600 columns": {"x": [1.0], "y": 2, "z": 3} | {f"column_number_{i}": i for i in range(600)},
    "no name known": {"mass": [1.5, 2.5], "charge": [1, 2]},
    "one column": {"mass": [1.5, 2.5]},
    "only text": {"tag": ["a", ""]},
    "no rows": {"x": [], "y": [], "z": [], "size": []},
    "one point": {"x": [0.5], "y": 0, "z": 0},
    "fractional id": {"x": [0], "y": 0, "z": 0, "ID": 0.5},
    "two ids": {"x": [0], "y": 0, "z": 0, "ID": 1, "Id": 2},
    "reserved names": {"x": [0], "y": 0, "z": 0, "packed_position": 1, "indices": 2, "widths": 3},
    "long text": {"x": [0], "y": 0, "z": 0, "tag": "," * 200_000},
    "dates": {"x": [0], "y": 0, "z": 0, "when": np.array(["2020-01-01"], "M8[D]")},
}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_whatever_is_written_can_be_read(folder, extension):
    written = []
    for label, table in ODD_TABLES.items():
        name = f"{label}{extension}"
        try:
            io.write_points(name, table)
        except ValueError:
            assert not (folder / name).exists()
        else:
            assert len(io.read_points(name)) == Table("", table).count
            written.append(label)
    assert "no rows" in written
    if extension in (".npy", ".csv", ".ply"):
        assert {"600 columns", "no name known", "one column"} <= set(written)
        assert_same(io.read_points(f"600 columns{extension}")["column_number_599"], [599])


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_order_of_the_columns_changes_no_value(folder, extension):
    table = {name: [i / 16] for i, name in enumerate(schema.AXES + schema.VELOCITY + schema.RGBA)}
    table |= {"id": [4], "size": [0.75]}
    io.write_points(f"plain{extension}", table)
    expected = io.read_points(f"plain{extension}")
    for seed in range(5):
        names = np.random.default_rng(seed).permutation(list(table)).tolist()
        io.write_points(f"shuffled{extension}", {name: table[name] for name in names})
        points = io.read_points(f"shuffled{extension}")
        assert sorted(points.dtype.names) == sorted(expected.dtype.names)
        assert points[list(expected.dtype.names)].tolist() == expected.tolist()


def awkward_column(rng):
    """A column that a text file may or may not keep."""
    texts = [*TEXTS, "1.5", "1,5", "-3", "1e999", "(1, 2)", str(2**70), "a\r"]
    texts += ["a\0"] if sys.version_info >= (3, 11) else []  # which an older csv module refuses
    few_texts = np.array(texts, object)[rng.integers(0, len(texts), rng.integers(1, 3))]
    makers = [
        lambda: column(rng, rng.choice(["f2", "f4", "f8", "u1", "i8", "u8", "?", "vector"])),
        lambda: rng.choice(few_texts, ROWS),
        lambda: rng.choice([7, -(2**53) - 1], (ROWS, 2), p=[0.9, 0.1]),
        lambda: np.zeros((ROWS, 2, 2)),
        lambda: np.zeros(ROWS, rng.choice(["S1", "M8[D]", "c8"])),
    ]
    return rng.choice(makers, p=[0.3, 0.5, 0.1, 0.05, 0.05])()


@pytest.mark.parametrize("extension", [".csv", ".tsv", ".xyz"])
def test_text_warns_of_exactly_the_columns_that_change(folder, caplog, extension):
    outcomes = set()
    for seed in range(200):
        rng = np.random.default_rng(seed)
        table = {axis: column(rng, rng.choice(["f4", "f8", "i4"])) for axis in "xyz"}
        table["view_depth"] = rng.choice([7, 2**53 + 1], ROWS, p=[0.95, 0.05])
        for name in rng.choice(["heat", "a b", "=f", "é"], 2, replace=False).tolist():
            values = awkward_column(rng)
            if values.ndim == 1 or extension != ".xyz":  # which splits vectors
                table[name] = values
        caplog.clear()
        io.write_points(f"a{extension}", table)
        warned = [note.partition("read as other values: ")[2] for note in caplog.messages]
        back = io.read_points(f"a{extension}")
        assert back.dtype.names == tuple(table)
        changed = [
            name
            for name, values in table.items()
            if values.shape != back[name].shape or not are_equal(values, back[name])
        ]
        assert warned == ([", ".join(changed)] if changed else []), seed
        outcomes.add(bool(changed))
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("table", "changed"),
    [
        ({"id": np.arange(5001), "tag": [""] * 5000 + ["12"]}, "tag"),
        ({"id": np.arange(5001), "tag": ["12"] * 5000 + ["a"]}, None),
        ({"x": ["1,5"], "y": 2, "z": 3}, "x"),
        ({"id": [1], "Red": 2**53 + 1, "green": 0.5}, "Red"),
        ({"id": [1.0, 2.0]}, None),
    ],
    ids=["late number", "late text", "decimal comma", "channel among floats", "float id"],
)
def test_rarer_changes_in_text(folder, caplog, table, changed):
    io.write_points("a.csv", table)
    warning = f"text has no types, so these will be read as other values: {changed}"
    assert caplog.messages == ([warning] if changed else [])
