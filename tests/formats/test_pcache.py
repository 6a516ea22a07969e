"""Unity's point caches, against a second reader that is as strict as Unity's importer."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, assert_same_table

import partsort
from partsort import io

POINT = {"x": [1.0], "y": 2, "z": 3}
ENCODINGS = ["ascii", "binary_little_endian"]


def textures_in_unity(path):
    """Its importer splits on single spaces, and takes one type for all of a texture's channels."""
    header, body = Path(path).read_bytes().split(b"end_header\n", 1)
    magic, form, elements, *properties = (line.split(" ") for line in header.decode().splitlines())
    assert magic == ["pcache"]
    assert form in (["format", "ascii", "1.0"], ["format", "binary", "1.0"])
    codes = [{"float": "f", "uchar": "B"}[kind] for _, kind, _ in properties]
    if form[1] == "ascii":
        rows = [
            [(float if code == "f" else int)(cell) for code, cell in zip(codes, cells, strict=True)]
            for cells in (line.split(" ") for line in body.decode().splitlines())
        ]
    else:
        rows = list(struct.iter_unpack("<" + "".join(codes), body))
    assert elements == ["elements", str(len(rows))]
    textures, kinds = {}, {}
    for (_, kind, name), values in zip(properties, zip(*rows, strict=True), strict=True):
        texture, part = re.fullmatch(r"(.*?)(?:\.([xyzwrgba]))?", name).groups("x")
        assert kinds.setdefault(texture, kind) == kind
        textures.setdefault(texture, {})["xyzwrgba".index(part) % 4] = values
    # The channel that is declared last gives a texture its size.
    sizes = {name: list(own)[-1] + 1 for name, own in textures.items()}
    return {n: np.float32([own[i] for i in range(sizes[n])]).T for n, own in textures.items()}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_effect_arrives_under_unitys_names(folder, encoding):
    effect = partsort.Effect(90, lifetime_us=(10**5, 10**6), velocity_spread=2, size=0.3)
    table = effect.at(10**6)
    io.write_points("a.pcache", table, encoding=encoding)
    textures = textures_in_unity("a.pcache")
    for texture, columns in {
        "position": "x y z",
        "velocity": "vx vy vz",
        "color": "red green blue alpha",
        "size": "size",
        "id": "id",
    }.items():
        assert_same(textures[texture], np.stack([table[c] for c in columns.split()], 1))
    assert_same(textures["age"][:, 0], np.float32(table["age_us"] / 1e6))
    assert_same(textures["lifetime"][:, 0], np.float32(table["lifetime_us"] / 1e6))
    names = ["id", "x", "vz", "alpha"]
    assert_same_table(io.read_points("a.pcache")[names], table[names])


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("alpha", "red"), [(np.uint8([9]), 51), (np.float32([0.5]), 0.2)])
def test_a_colours_channels_have_one_type(folder, encoding, alpha, red):
    color = dict.fromkeys(("red", "green", "blue"), np.uint8([51])) | {"alpha": alpha}
    io.write_points("a.pcache", POINT | color | {"uv": [[0.25, 1]]}, encoding=encoding)
    textures = textures_in_unity("a.pcache")
    assert_same(textures["color"], np.float32([[red, red, red, alpha[0]]]))
    assert textures["uv"].tolist() == [[0.25, 1]]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("form", "body"),
    [("ascii", b"1 2.5 -3E-01 0.5\r\n"), ("binary", struct.pack("<4f", 1, 2.5, -0.3, 0.5))],
)
def test_what_unity_writes_is_read(folder, newline, form, body):
    names = ["position.x", "position.y", "position.z", "color.x"]
    lines = ["pcache", f"format {form} 1.0", "comment baked", "elements 1"]
    lines += [*(f"property float {name}" for name in names), "end_header", ""]
    Path("a.pcache").write_bytes(newline.join(lines).encode() + body)
    expected = dict(
        zip(("x", "y", "z", "red"), np.float32([[1], [2.5], [-0.3], [0.5]]), strict=True)
    )
    assert_same_table(io.read_points("a.pcache"), expected)


def test_what_unity_would_lose_is_said(folder, caplog):
    io.write_points("a.pcache", POINT | {"id": 2**24 + 1, "far": 1e5})
    assert "older Unity refuses an int" in caplog.text
    assert "'far' as infinite" in caplog.text
    assert io.read_points("a.pcache")["id"].tolist() == [2**24 + 1]


@pytest.mark.parametrize(
    ("columns", "encoding", "message"),
    [
        ({"count": 2**31}, "ascii", "'count'.*does not fit"),
        ({"heat": np.nan}, "ascii", "'heat'.*only from a binary"),
        ({"tag": "a"}, "ascii", "'tag'"),
        ({"a": 1, "a.x": 2}, "ascii", "a.x"),
        ({}, "binary_big_endian", "little-endian or ASCII"),
    ],
)
def test_what_unity_would_misread_is_refused(folder, columns, encoding, message):
    with pytest.raises(ValueError, match=message):
        io.write_points("a.pcache", POINT | columns, encoding=encoding)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_textures_channels_are_in_order_whatever_the_tables(folder, encoding):
    names = ["x", "y", "z", "vx", "vy", "vz", "red", "green", "blue", "alpha", "uv.x", "uv.y"]
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(len(names))
        io.write_points("a.pcache", {names[i]: [i / 16] for i in order}, encoding=encoding)
        textures = {n: (16 * own[0]).tolist() for n, own in textures_in_unity("a.pcache").items()}
        assert textures == {
            "position": [0, 1, 2],
            "velocity": [3, 4, 5],
            "color": [6, 7, 8, 9],
            "uv": [10, 11],
        }


def save_ascii(count, body):
    properties = [f"property float {n}" for n in ("position.x", "position.y", "position.z", "id")]
    lines = ["pcache", "format ascii 1.0", f"elements {count}", *properties, "end_header", body]
    Path("a.pcache").write_bytes("\n".join(lines).encode())


@pytest.mark.parametrize("count", [0, 1, 7, 70_000])
@pytest.mark.parametrize("gaps", [[" "], ["\n"], [" ", "\n", "\r\n", "\t", " \n\n"]])
def test_spaces_and_line_ends_are_alike(folder, count, gaps):
    rng = np.random.default_rng(count)
    values = rng.integers(0, 1000, (count, 4)) + np.array([0, 0, 0, 2**24])
    pairs = zip(values.ravel(), rng.choice(gaps, values.size), strict=True)
    save_ascii(count, "".join(f"{value}{gap}" for value, gap in pairs))
    expected = dict(zip(("x", "y", "z", "id"), values.T, strict=True))
    assert_same_table(io.read_points("a.pcache"), expected)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 2\n3 4 5\n6 7", "truncated.*2 rows of 4 values"),
        ("1 2\n3 4 5\n6 7 8\n9", "line 12 is past the rows"),
        ("1 2\n3 4 5\nsix 7 8", "line 11: y is 'six'"),
    ],
)
def test_a_wrong_count_or_value_is_named_wherever_lines_break(folder, body, message):
    save_ascii(2, body)
    with pytest.raises(ValueError, match=message):
        io.read_points("a.pcache")
