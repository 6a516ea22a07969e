"""Faults with files that people report, made small, with the right answers."""

import numpy as np
import pytest
from support import assert_same

import partsort
from partsort import io

HEADER = "ply\nformat {} 1.0\nelement vertex 1\nproperty {} id\nend_header\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_first_data_byte_of_0x0a_is_data(folder, line_end):
    header = HEADER.format("binary_little_endian", "ushort").replace("\n", line_end)
    (folder / "a.ply").write_bytes(header.encode() + b"\x0a\x01")
    assert io.read_points("a.ply")["id"].tolist() == [266]


def test_both_byte_orders_give_the_same_order(folder):
    points = np.random.default_rng(0).normal(size=(99, 3))
    for encoding in ("binary_little_endian", "binary_big_endian"):
        io.write_points("a.ply", {"position": points}, encoding=encoding)
        io.sort_files("a.ply", "b.ply", camera=partsort.Camera((0, 0, 9), (0, 0, -1)))
        assert_same(partsort.positions(io.read_points("b.ply")), points[points[:, 2].argsort()])


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("a.csv", "id\n", 2),
        ("a.ply", HEADER.format("ascii", "int"), 6),
        ("a.ply", HEADER.format("ascii", "float"), 6),
    ],
)
def test_whole_numbers_may_have_decimals(folder, name, header, line):
    (folder / name).write_text(header + "10.000\n")
    assert io.read_points(name)["id"].tolist() == [10]
    (folder / name).write_text(header + "10.5\n")
    with pytest.raises(ValueError, match=f"line {line}: id is '10.5'"):
        io.read_points(name)


def test_opaque_splats_do_not_vanish(folder):
    viz = pytest.importorskip("partsort.viz")
    splat = {"x": [0], "y": 0, "z": 0, "f_dc_0": 9, "f_dc_1": -9, "f_dc_2": -9, "opacity": np.inf}
    io.write_points("a.ply", splat | {f"scale_{i}": 0 for i in range(3)})
    picture = viz.render(
        io.read_points("a.ply"), partsort.Camera((0, 0, 5), (0, 0, -1)), size=(99, 99)
    )
    assert np.asarray(picture)[49, 49].tolist() == [255, 0, 0]


@pytest.mark.parametrize("output", ["out.#.ply", "out.#.csv", "out.usd"])
def test_an_empty_first_frame_does_not_fix_the_columns(folder, output):
    if output.endswith("usd"):
        pytest.importorskip("pxr.Usd")
    (folder / "in.1.csv").write_text("x,y,z,heat\n")
    (folder / "in.2.csv").write_text("id,x,y,z,heat,age\n3,0,0,0,0.5,2\n")
    io.sort_files("in.#.csv", output, camera=partsort.Camera((0, 0, 9), (0, 0, -1)), order="steady")
    assert len(io.read_points(output, frame=1)) == 0
    assert io.read_points(output, frame=2)[["id", "heat", "age"]].tolist() == [(3, 0.5, 2)]
