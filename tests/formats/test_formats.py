"""What all formats share, and the two that are plain records."""

import os
import pickle

import numpy as np
import pytest
from support import assert_same, assert_same_table

from partsort import Effect, io

LIVE = Effect(
    40, lifetime_us=(10**5, 10**6), origin_radius=1, velocity_spread=3, color=(1, 0.5, 0, 0.25)
).at(10**6)
POINTS = {
    "id": [5, 2**40],
    "x": [0.1, -2.5],
    "y": [np.nan, 1e-300],
    "z": [np.inf, 3.0],
    "red": np.uint8([0, 255]),
}


@pytest.mark.parametrize("name", ["a.ply", "a.npy", "a.csv", "a.tsv", "new/folder/A.PLY"])
@pytest.mark.parametrize(
    "table", [LIVE, LIVE[:0], LIVE[::-2], POINTS], ids=["effect", "empty", "strided", "edges"]
)
def test_values_come_back_exact(folder, name, table):
    io.write_points(name, table)
    assert_same_table(io.read_points(name), table)


@pytest.mark.parametrize("name", ["a.ply", "a.npy", "a.csv"])
@pytest.mark.parametrize(
    "columns",
    [
        ("X", "Y", "Z", "ID"),
        ("P.x", "P.y", "P.z", "particle_id"),
        ("Px", "Py", "Pz", "Id"),
        ("pos_0", "pos_1", "pos_2", "ids"),
    ],
)
def test_position_and_identity_get_their_standard_names(folder, name, columns):
    io.write_points(
        name, dict(zip(columns, ([1.5], [2.5], [3.5], [4.0]), strict=True)) | {"Mass": [7]}
    )
    points = io.read_points(name)
    assert_same_table(points, {"x": [1.5], "y": [2.5], "z": [3.5], "id": [4], "Mass": [7]})
    assert points["id"].dtype.kind == "i"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(folder, monkeypatch):
    io.write_points("a.ply", POINTS)
    with pytest.raises(ValueError, match="a.ply: column 'name'"):
        io.write_points("a.ply", POINTS | {"name": ["a", "b"]})

    def full_disk(_):
        raise OSError("no space")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        io.write_points("a.ply", LIVE)
    assert os.listdir() == ["a.ply"]
    assert_same_table(io.read_points("a.ply"), POINTS)


@pytest.mark.parametrize("name", ["a.ply", "a.npy", "a.splat"])
def test_a_file_cut_anywhere_is_refused_by_name(folder, name):
    io.write_points(name, LIVE[:2])
    whole = (folder / name).read_bytes()
    for size in range(len(whole)):
        if name != "a.splat" or size % 32:  # with no header, whole records are a shorter file
            (folder / name).write_bytes(whole[:size])
            with pytest.raises(ValueError, match=f"{name}: .*(truncated|not a PLY)"):
                io.read_points(name)


def test_sequences_take_a_frame(folder):
    io.write_points("a.0012.npy", POINTS)
    for pattern in ("a.####.npy", "a.%04d.npy", "a.$F4.npy"):
        assert_same_table(io.read_points(pattern, frame=12), POINTS)
    with pytest.raises(ValueError, match="say which frame"):
        io.read_points("a.####.npy")
    with pytest.raises(ValueError, match="'.abc' is not supported"):
        io.read_points("a.abc")


def test_npy_takes_bare_positions_and_a_position_column(folder):
    for array in (np.array([(1.0, 2, 3)]), np.array([((1, 2, 3),)], [("P", ">f4", 3)])):
        np.save("a.npy", array)
        assert_same_table(io.read_points("a.npy"), {"x": [1], "y": [2], "z": [3]})


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_npy_is_never_unpickled(folder):
    np.save("objects.npy", np.array([Trap()]))
    (folder / "pickle.npy").write_bytes(pickle.dumps(Trap()))
    for name, message in (("objects.npy", "never unpickled"), ("pickle.npy", "not .npy")):
        with pytest.raises(ValueError, match=message):
            io.read_points(name)
    assert not (folder / "unpickled").exists()


def test_an_npy_header_that_claims_terabytes_is_refused_at_once(folder):
    with open("a.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
        )
    with pytest.raises(ValueError, match="truncated"):
        io.read_points("a.npy")


def test_splat_records_come_back_byte_for_byte(folder):
    data = np.random.default_rng(0).bytes(32 * 300)
    (folder / "a.splat").write_bytes(data)
    io.write_points("b.splat", io.read_points("a.splat"))
    assert (folder / "b.splat").read_bytes() == data


def test_splat_ply_converts_to_splat(folder):
    columns = {"x": [1], "y": 2, "z": 3, "f_dc_0": 0, "f_dc_1": 9, "f_dc_2": -9, "opacity": np.inf}
    columns |= {f"scale_{i}": np.log(i + 1.0) for i in range(3)} | {
        f"rot_{i}": -3.0 * (i == 1) for i in range(4)
    }
    io.write_points("a.splat", columns)
    assert io.read_points("a.splat").tolist() == [
        (1, 2, 3, 1, 2, 3, 128, 255, 0, 255, 128, 0, 128, 128)
    ]


def test_what_splat_cannot_hold_is_named(folder, caplog):
    io.write_points("a.splat", LIVE)
    assert "not written: id, age_us" in caplog.text
    assert_same(io.read_points("a.splat")["alpha"], np.full(len(LIVE), 64))
    with pytest.raises(ValueError, match="size"):
        io.write_points("a.splat", POINTS)


def test_colours_out_of_range_and_text_among_numbers_are_named(folder, caplog):
    io.write_points("a.splat", POINTS | {"size": 1, "green": [0, 128.0]})
    assert "'green' is not all within 0 to 1" in caplog.text
    assert "'red'" not in caplog.text
    with pytest.raises(ValueError, match="'size'.*'#N/A' in row 1"):
        io.write_points("a.splat", POINTS | {"size": ["1.5", "#N/A"]})
