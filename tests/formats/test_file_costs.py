"""Files of odd shapes cost memory and work in proportion to their size. Nothing is timed."""

import cProfile
import pstats
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from partsort import io
from partsort.formats.text import rows

ROWS = 20_000
PLY = """ply
format ascii 1.0
element vertex 1
property float x
property float y
property float z
element face 1
property list uchar int vertex_indices
end_header
"""


def with_peak_bytes(call, *arguments):
    tracemalloc.start()
    try:
        return call(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def read_with_call_count(name, text):
    Path(name).write_text(text)
    profile = cProfile.Profile()
    return profile.runcall(io.read_points, name), pstats.Stats(profile).total_calls


@pytest.mark.parametrize("name", ["a.csv", "a.xyz", "a.usdc"])
def test_one_long_text_does_not_widen_every_row(folder, name):
    if "usd" in name:
        pytest.importorskip("pxr.Usd")
    tags = np.array(["a" * 256] + ["b"] * (ROWS - 1), object)
    table = {"x": np.zeros(ROWS), "y": 0, "z": 0, "tag": tags}
    assert with_peak_bytes(io.write_points, name, table)[1] < 500 * ROWS
    points, peak = with_peak_bytes(io.read_points, name)
    assert peak < 500 * ROWS
    assert points["tag"].tolist() == tags.tolist()


def test_text_is_of_a_fixed_width_where_that_wastes_little(folder):
    Path("few.csv").write_text("x,y,z,tag\n1,2,3,b\n1,2,3," + "a" * 256)
    Path("even.csv").write_text("x,y,z,tag\n" + f"1,2,3,{'a' * 100}\n" * ROWS)
    assert io.read_points("few.csv")["tag"].dtype == "U256"
    assert io.read_points("even.csv")["tag"].dtype == "U100"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.csv", "", "x,y,z\n1,2,3\n"),
        ("a.csv", "x,y,z\n", "1,2,3\n"),
        ("a.xyz", "", "1 2 3\n"),
        ("a.pts", "", "1\n1 2 3\n"),
        ("a.ply", PLY, "1 2 3\n3 0 0 0\n"),
    ],
    ids=["above a header", "below a header", "xyz", "pts", "ply"],
)
def test_a_blank_line_costs_a_few_calls(folder, name, before, after):
    points, calls = read_with_call_count(name, before + "\n" * ROWS + after)
    assert points.tolist() == [(1, 2, 3)]
    assert calls < 15 * ROWS


def test_a_line_number_counts_the_blank_lines_above_the_header(folder):
    Path("a.csv").write_bytes(b"\r\n" * 5000 + b"x,y,z\r\n\r\n1,2,3\r\n1,2,three\r\n")
    with pytest.raises(ValueError, match="line 5004: z is 'three'"):
        io.read_points("a.csv")


def test_spare_separators_in_a_header_pad_no_rows(folder):
    text = "x,y,z" + "," * 1000 + "\n" + "1,2,3\n" * 1000 + "4,5,6,,note\n"
    points, calls = read_with_call_count("a.csv", text)
    assert points.dtype.names == ("x", "y", "z", "column_5")
    assert points[-2:].tolist() == [(1, 2, 3, ""), (4, 5, 6, "note")]
    assert calls < 500_000


def test_many_columns_of_which_one_is_text(folder):
    values = np.random.default_rng(0).integers(0, 99, (8, 3000))
    header = "x,y,z,tag," + ",".join(f"c{i}" for i in range(3000))
    Path("a.csv").write_text(
        "\n".join([header, *("1,2,3,a," + ",".join(map(str, row)) for row in values)])
    )
    assert io.read_points("a.csv").tolist() == [(1, 2, 3, "a", *row) for row in values.tolist()]


def test_columns_that_turn_from_whole_to_real_one_by_one(folder, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_CHARACTERS", 4096)
    values = np.ones((3000, 8))
    values[np.arange(1, 9) * 350, np.arange(8)] = 0.5
    np.savetxt("a.csv", values, "%g", ",", header="a,b,c,d,e,f,g,h", comments="")
    assert np.array_equal(io.read_points("a.csv").tolist(), values)
