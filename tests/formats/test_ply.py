import struct

import numpy as np
import pytest
from support import assert_same, assert_same_table

import partsort
from partsort import io

ENCODINGS = ["binary_little_endian", "binary_big_endian", "ascii"]
XYZ = "property float x\nproperty float y\nproperty float z\n"
FACES = "element face 2\nproperty list uchar int vertex_indices\n"
ONE_POINT = struct.pack("<3f", 1, 2, 3)


def read(folder, header, body=b"", encoding=ENCODINGS[0]):
    (folder / "a.ply").write_bytes(
        f"ply\nformat {encoding} 1.0\n{header}end_header\n".encode() + body
    )
    return io.read_points("a.ply")


def cloud():
    rng = np.random.default_rng(0)
    return {axis: rng.normal(size=50).astype("f4") for axis in "xyz"} | {
        name: rng.integers(0, 256, 50, "u1") for name in ("red", "green", "blue", "alpha")
    }


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_type_keeps_its_values_and_its_type(folder, encoding):
    rng = np.random.default_rng(1)
    table = cloud() | {
        code: np.frombuffer(rng.bytes(50 * int(code[1])), code)
        for code in ("i1", "i2", "u2", "i4", "u4")
    }
    table["f8"] = rng.normal(size=50)
    io.write_points("a.ply", table, encoding=encoding)
    points = io.read_points("a.ply")
    assert_same_table(points, table)
    assert [points[name].dtype for name in table] == [column.dtype for column in table.values()]


@pytest.mark.parametrize("count", [0, 1, 65, 70_001])
def test_big_endian_fields_of_mixed_sizes_are_each_swapped(folder, count, every_runtime):
    types = {"uchar": "u1", "double": "f8", "short": "i2", "float": "f4", "uint": "u4"}
    native = np.dtype([(code, code) for code in types.values()])
    records = np.frombuffer(np.random.default_rng(3).bytes(count * native.itemsize), native)
    header = "".join(f"property {name} {code}\n" for name, code in types.items())
    points = read(
        folder, f"element vertex {count}\n{header}", records.byteswap().tobytes(), ENCODINGS[1]
    )
    assert points.dtype == native
    assert points.tobytes() == records.tobytes()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("top_id", [2**31 - 1, 2**32 - 1, 2**53 - 1])
def test_trimesh_opens_ours_and_64_bit_ids_come_back_exact(folder, encoding, top_id):
    table = cloud() | {"id": top_id - np.arange(50)}
    io.write_points("a.ply", table, encoding=encoding)
    assert io.read_points("a.ply")["id"].tolist() == table["id"].tolist()
    theirs = pytest.importorskip("trimesh").load("a.ply", process=False)
    assert_same(theirs.vertices.astype("f4"), partsort.positions(table))
    assert_same(theirs.colors[:, 1], table["green"])


@pytest.mark.parametrize("encoding", ["binary", "ascii"])
def test_we_open_trimeshs(folder, encoding, caplog):
    mesh = pytest.importorskip("trimesh").creation.icosphere(1)
    mesh.visual.vertex_colors = np.random.default_rng(2).integers(
        0, 256, (len(mesh.vertices), 4), "u1"
    )
    mesh.export("a.ply", encoding=encoding)
    with caplog.at_level("INFO"):
        points = io.read_points("a.ply")
    np.testing.assert_allclose(partsort.positions(points), mesh.vertices, atol=1e-7)
    assert_same(points["blue"], mesh.visual.vertex_colors[:, 2])
    assert "faces in the PLY are not kept" in caplog.text


def test_an_id_past_2_to_the_53_is_refused(folder):
    with pytest.raises(ValueError, match="'id', row 1.*no 64-bit integers"):
        io.write_points("a.ply", {"id": [0, 2**53 + 1], "x": 0})


def test_a_column_name_cannot_add_to_the_header(folder):
    io.write_points("a.ply", {"a b\nend_header": [1], "n": [(1, 2)]})
    assert_same_table(io.read_points("a.ply"), {"a_b_end_header": [1], "n_0": [1], "n_1": [2]})


def test_mixed_faces_may_come_before_the_vertices(folder):
    faces = struct.pack("<B3iB4i", 3, 0, 0, 0, 4, 0, 0, 0, 0)
    assert read(folder, f"{FACES}element vertex 1\n{XYZ}", faces + ONE_POINT).tolist() == [
        (1, 2, 3)
    ]


@pytest.mark.parametrize(
    ("header", "body", "encoding", "message"),
    [
        (
            f"element vertex {10**18}\n{XYZ}",
            ONE_POINT,
            ENCODINGS[0],
            "truncated.*1,000,000,000,000,000,000 vertex",
        ),
        (f"element vertex {10**18}\n{XYZ}", b"1 2 3\n", "ascii", "truncated"),
        (
            f"element vertex 1\n{XYZ}{FACES}",
            ONE_POINT + b"\3" + bytes(12) + b"\3" + bytes(11),
            ENCODINGS[0],
            "truncated.*face",
        ),
        (f"element vertex 1\n{XYZ}", ONE_POINT * 2, ENCODINGS[0], "12 bytes more"),
        (f"element vertex 1\n{XYZ}", b"1 2 3\n4 5 6\n", "ascii", "line 9 is past"),
        (f"element vertex 2\n{XYZ}", b"1 2 3\n4 5", "ascii", "line 9 has 2 values"),
        (
            f"element vertex 1\n{XYZ}property uchar red\n",
            b"1 2 3 256\n",
            "ascii",
            "line 9: red is '256'",
        ),
        (f"element vertex -1\n{XYZ}", b"", "ascii", "line 3 of the header"),
        (f"element vertex 0\n{XYZ}{XYZ}", b"", "ascii", "more than one column is called 'x'"),
        (FACES, b"", "ascii", "one vertex element"),
        (
            "element chunk 1\nproperty float min_x\nelement vertex 9\nproperty uint "
            "packed_position\n",
            b"",
            ENCODINGS[0],
            "truncated: it ends before the 1 chunk rows",
        ),
        (
            f"element vertex 0\n{XYZ}",
            b"",
            "binary_compressed",
            "'binary_compressed' is not supported",
        ),
        ("comment " + "x" * 2**20 + "\n", b"", "ascii", "no end_header in the first"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_file_is_refused_with_its_cause(folder, header, body, encoding, message):
    with pytest.raises(ValueError, match=f"a.ply: .*{message}"):
        read(folder, header, body, encoding)


def test_a_number_past_its_type_is_refused(folder):
    with pytest.raises(ValueError, match="line 9: x is '1e39'.*float32"):
        read(folder, f"element vertex 2\n{XYZ}", b"inf 0 0\n1e39 0 0\n", "ascii")


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("ascii", b"2 7 7 1 2 3 1\n\n0 4 5 6 0\n"),
        (ENCODINGS[1], struct.pack(">B2i3f?B3f?", 2, 7, 7, 1, 2, 3, 1, 0, 4, 5, 6, 0)),
    ],
    ids=["ascii", "binary"],
)
def test_a_list_on_the_vertices_is_reported_and_a_bool_kept(folder, caplog, encoding, body):
    header = f"element vertex 2\nproperty list uchar int near\n{XYZ}property bool seen\n"
    assert read(folder, header, body, encoding).tolist() == [(1, 2, 3, 1), (4, 5, 6, 0)]
    assert "not kept: near" in caplog.text


def test_comments_go_through_a_sort_or_are_reported(folder, command):
    read(folder, f"comment SplatRenderMode: mip\nobj_info é\nelement vertex 1\n{XYZ}", ONE_POINT)
    command("sort a.ply -o b.ply --eye 0 0 9 --target 0 0 0")
    assert (folder / "b.ply").read_bytes() == (folder / "a.ply").read_bytes()
    assert "comments" in command("sort a.ply -o b.npy --eye 0 0 9 --target 0 0 0")[2]


def test_a_splat_as_ply_has_a_viewers_columns(folder):
    rng = np.random.default_rng(0)
    records = np.zeros(99, [("floats", "<f4", 6), ("bytes", "u1", 8)])
    records["floats"], records["bytes"] = (
        rng.lognormal(0, 9, (99, 6)),
        rng.integers(0, 256, (99, 8)),
    )
    records[0] = (0, 0, 0, 1, 1, 1), (255, 0, 0, 128, 255, 128, 128, 128)
    records.tofile("a.splat")
    io.write_points("a.ply", io.read_points("a.splat"))
    points = io.read_points("a.ply")
    first = points[0][["scale_0", "f_dc_0", "opacity", "rot_0", "red"]].tolist()
    assert first == pytest.approx((0, 1.772, 0.008, 127 / 128, 255), abs=5e-4)
    np.testing.assert_allclose(points["scale_2"], np.log(records["floats"][:, 5]), 2e-7, 1e-12)
    io.write_points("b.splat", points[["x", "y", "z", *points.dtype.names[14:]]])
    assert_same(io.read_points("b.splat")["alpha"], records["bytes"][:, 3])


@pytest.mark.parametrize("encoding", ["binary_little_endian", "binary_big_endian", "ascii"])
def test_a_splat_as_ply_suits_the_reference_loader_and_reads_back_whole(folder, encoding):
    rng = np.random.default_rng(0)
    records = np.zeros(9, [("floats", "<f4", 6), ("bytes", "u1", 8)])
    records["floats"], records["bytes"] = rng.random((9, 6)), rng.integers(0, 256, (9, 8))
    records.tofile("a.splat")
    splats = io.read_points("a.splat")
    table = {name: splats[name] for name in splats.dtype.names} | {"rotation_deg": np.ones(9)}
    io.write_points("a.ply", table, encoding=encoding)
    io.write_points("b.ply", io.read_points("a.ply"), encoding=encoding)
    assert (folder / "a.ply").read_bytes() == (folder / "b.ply").read_bytes()

    # That loader takes every property with one of these beginnings, and its ending for a number.
    header = (folder / "a.ply").read_bytes().partition(b"end_header")[0].decode()
    names = [line.split()[2] for line in header.splitlines() if line.startswith("property")]
    assert [n for n in names if n.startswith("scale_")] == [f"scale_{i}" for i in range(3)]
    assert [n for n in names if n.startswith("rot")] == [f"rot_{i}" for i in range(4)]

    back = io.read_points("a.ply")
    for name, column in table.items():
        assert_same(back[name], column)
    io.write_points("b.splat", back)
    assert (folder / "b.splat").read_bytes() == records.tobytes()


@pytest.mark.parametrize(
    ("columns", "scales"),
    [
        ({"f_dc_0": 9, "scale_1": 0}, (2, 1, 0)),
        ({"f_dc_0": 9}, (2, 2, 2)),
        ({"red": np.uint8(255), "scale_1": 0, "scale_2": 0}, (2, 1, 1)),
    ],
    ids=["flat", "round", "plain colours"],
)
def test_the_splats_of_other_trainers_are_sized(folder, columns, scales):
    splat = {"x": [0], "y": 0, "z": 0, "opacity": 0, "scale_0": np.log(2), "rot_0": 1} | columns
    io.write_points("a.splat", splat)
    assert io.read_points("a.splat")[0].tolist()[3:10] == (*scales, 255, 255, 255, 128)
    with pytest.raises(ValueError, match="Scaffold-GS"):
        io.write_points("a.splat", splat | {"f_anchor_feat_0": 0})
