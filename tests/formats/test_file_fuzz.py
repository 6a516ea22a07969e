"""A damaged file is read or refused by name. Nothing else is raised, and nothing hangs."""

import gzip
import random
import struct
import zipfile

import packed_splats
import pytest
from support import RELEASED_SCENES

from partsort import io

HEADER = (
    "ply\nformat {} 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\n"
    "property double id\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"
)
LISTS = (
    "ply\nformat {} 1.0\ncomment a\nelement vertex 2\nproperty float x\n"
    "property list uchar ushort near\nproperty bool seen\nend_header\n"
)
PCACHE = (
    "pcache\nformat {} 1.0\ncomment a\nelements 2\nproperty float position.x\n"
    "property float position.y\nproperty float position.z\nproperty uchar color.r\nend_header\n"
)
SEEDS = {
    "binary.ply": HEADER.format("binary_big_endian").encode()
    + struct.pack(">3fd3fdB3iB2i", *range(8), 3, 0, 1, 1, 2, 0, 1),
    "ascii.ply": HEADER.format("ascii").encode() + b"0 1 2 3\n4 5.5 6 7\n3 0 1 1\n2 0 1\n",
    "plain.csv": b"title\nid;P.x;P.y;P.z;Cd;name\n1;0,5;2;3;{1,0,0};a\n2;4;5;6;{0,1,0};b\n",
    "vector.csv": b'id,P,red\n1,"(1, 2, 3)",0\n2,"(4, 5, 6)",1\n',
    "lists.ply": LISTS.format("binary_little_endian").encode()
    + struct.pack("<fB2H?fB?", 1, 2, 3, 4, 1, 5, 0, 0),
    "ascii-lists.ply": LISTS.format("ascii").encode() + b"1 2 3 4 1\n5 0 0\n",
    "long.csv": b"id,x,y,z,n,tag\n" + b"1,2.5,3,4,5,a\n" * 400 + b'2,0,0,0,6,"b\nc"\n',
    "a.xyz": b"title\n1 2 3 4\n5.5\t6 7 8\n",
    "a.pts": b"2\n1 2 3 -9 255 0 0\n4 5 6 9 0 255 0\n",
    "a.txt": b"//X,Y,Z,R,G,B\n2\n1,2,3,0,0,9\n4,5,6,300,0,0\n",
    "a.usda": b"""#usda 1.0
def Xform "a" { color3f[] primvars:displayColor = [(1, 0, 0)]
def Points "b" { point3f[] points.timeSamples = { 1: [(1, 2, 3), (4, 5, 6)] }
int64[] ids = [1, 2]
float[] primvars:heat = [1, 2] (interpolation = "vertex"
elementSize = 1)
int[] primvars:heat:indices = [1, 0]
}
}
""",
    "a.npy": b"\x93NUMPY\x01\x00F\x00"
    + b"{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (2,), }".ljust(69)
    + b"\n"
    + bytes(8),
    "ascii.pcache": PCACHE.format("ascii").encode() + b"0 1 2 255\n4 5.5 6 7\n",
    "binary.pcache": PCACHE.format("binary").encode() + struct.pack("<3fB3fB", *range(8)),
    "a.splat": bytes(range(64)),
    "scene.toml": (RELEASED_SCENES / "fireworks.toml").read_bytes(),
}
PIECES = [
    b"",
    b"\n",
    b"\r",
    b" ",
    b",",
    b";",
    b'"',
    b"-",
    b"\0",
    b"\xff",
    b"9" * 25,
    b"nan",
    b"1e999",
    b"[",
    b"]",
    b"[]",
    b"{}",
    b"true",
    b"list",
    b"x",
    b"0",
    b"id",
]


def damaged(whole, rng):
    data = bytearray(whole)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 3, 12])] = rng.choice([*PIECES, rng.randbytes(1)])
    return bytes(data)


@pytest.mark.filterwarnings("ignore::Warning:numpy", "ignore:.*(escape|literal|header)")
@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(folder, name):
    if name.endswith(".usda"):
        pytest.importorskip("pxr.Usd")
    rng, read = random.Random(name), io.read_scene if name.endswith(".toml") else io.read_points
    (folder / name).write_bytes(SEEDS[name])
    read(name)
    refusals = []
    for _ in range(60 if name == "long.csv" else 400):
        (folder / name).write_bytes(damaged(SEEDS[name], rng))
        try:
            read(name)
        except (ValueError, OverflowError) as error:
            refusals.append(str(error))
    assert refusals
    assert all(message.startswith(f"{name}: ") for message in refusals)


def with_bytes_changed(whole, rng):
    """Its length stays, so the damage gets past the checks of sizes."""
    data = bytearray(whole)
    for _ in range(rng.choice([1, 2, 8])):
        data[rng.randrange(len(data))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
    return bytes(data)


def packed_file(case, damage):
    """A function that gives a file of compressed splats, with `damage` done to one layer."""
    splats, name = packed_splats.made_up(5, 1), case.split()[0]
    if name.endswith(".ply"):
        whole = packed_splats.compressed_ply(splats)
    elif name.endswith(".spz"):
        if name == "4.spz":
            pytest.importorskip("zstandard")
        extension = struct.pack("<3I", 0xADBE0003, 4, 6)
        whole = packed_splats.spz(splats, int(name[0]), extensions=extension)
        if case.endswith("inside"):
            return lambda: gzip.compress(damage(gzip.decompress(whole)))
    else:
        pytest.importorskip("PIL")
        form = "PNG" if case.endswith(".png") else "WEBP"
        files = packed_splats.sog_files(*packed_splats.sog(splats, int(name[0]), form))
        whole = packed_splats.zipped(files)
        if member := case.partition(" ")[2]:
            return lambda: packed_splats.zipped(
                files | {member: damage(files[member])}, zipfile.ZIP_STORED
            )
    return lambda: damage(whole)


@pytest.mark.parametrize(
    "case",
    [
        "compressed.ply",
        *("2.spz inside", "3.spz", "3.spz inside", "4.spz"),
        *("2.sog", "1.sog meta.json", "2.sog meta.json", "2.sog quats.webp", "2.sog sh0.png"),
        "2.sog shN_centroids.webp",
    ],
)
def test_damaged_compressed_splats(folder, case):
    rng, name = random.Random(case), case.split()[0]
    (folder / name).write_bytes(packed_file(case, bytes)())
    assert len(io.read_points(name)) == 5
    make = packed_file(case, lambda data: rng.choice([damaged, with_bytes_changed])(data, rng))
    refusals = []
    for _ in range(40 if name.endswith(".sog") else 120):
        (folder / name).write_bytes(make())
        try:
            io.read_points(name)
        except ValueError as error:
            refusals.append(str(error))
    assert refusals
    assert all(message.startswith(f"{name}: ") and "\n" not in message for message in refusals)
