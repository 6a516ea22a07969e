"""Compressed PLY, SOG and .spz: what is read from them, and what is refused."""

import gzip
import hashlib
import struct
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import packed_splats
import pytest
from numpy.testing import assert_allclose
from packed_splats import DC, ROTATION, SCALES, XYZ, made_up, opacities, rest_names, stacked

from partsort import Camera, io
from partsort.formats.packed import table
from partsort.jobs.source import Source

pytestmark = pytest.mark.usefixtures("folder")

FEW = made_up(5, 1)
KINDS = ["compressed.ply", "2.spz", "3.spz", "4.spz", "1.sog", "2.sog"]
#: Half a step of each format: in position, base colour, higher harmonics, log scale and rotation.
ERRORS = {
    "ply": (8 / 2046, 3 / 510, 1 / 64, 4 / 2046, 0.003),
    "spz": (2**-13, 1 / 76.5, 1 / 256, 1 / 32, 0.003),
    "sog": (6 * 5 / 131070, 6 / 510, 1 / 255, 6 / 510, 0.009),
}


def saved(name, data):
    Path(name).write_bytes(data)
    return name


def needs_library_for(kind):
    if kind == "4.spz":
        pytest.importorskip("zstandard")
    if kind.endswith((".sog", ".json")):
        pytest.importorskip("PIL")


def written(kind, splats):
    needs_library_for(kind)
    if kind.endswith(".ply"):
        return saved(kind, packed_splats.compressed_ply(splats))
    if kind.endswith(".spz"):
        return saved(kind, packed_splats.spz(splats, int(kind[0])))
    return saved_sog(*packed_splats.sog(splats, int(kind[0])), name=kind)


def saved_sog(meta, images, name="a.sog"):
    files = packed_splats.sog_files(meta, images)
    if name != "meta.json":
        return saved(name, packed_splats.zipped(files))
    for member, data in files.items():
        saved(member, data)
    return name


@pytest.fixture
def sog():
    pytest.importorskip("PIL")
    return packed_splats.sog(FEW)


def assert_refused(name, words):
    """In one line that names the file, and with next to no memory."""
    with pytest.raises(ValueError, match=words) as refusal:  # which also does the imports
        io.read_points(name)
    assert str(refusal.value).startswith(f"{name}: ")
    assert "\n" not in str(refusal.value)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=words):
            io.read_points(name)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


# ---- What is read ----


@pytest.mark.parametrize(
    ("kind", "count", "degree"),
    [
        *((kind, 300, 3) for kind in KINDS),
        *((kind, 7, degree) for kind in KINDS for degree in (0, 1, 2)),
        *((kind, 0, 0) for kind in KINDS),
        ("4.spz", 7, 4),
    ],
)
def test_splats_come_back_within_half_a_step(kind, count, degree, monkeypatch, caplog):
    monkeypatch.setattr(table, "_ROWS_AT_ONCE", 100)
    splats = made_up(count, degree)
    read = io.read_points(written(kind, splats))
    assert read.dtype == [(name, "f4") for name in splats]
    assert len(read) == count
    assert not caplog.text
    *errors, rotation_error = ERRORS[kind[-3:]]
    for names, error in zip((XYZ, DC, rest_names(degree), SCALES), errors, strict=True):
        assert_allclose(stacked(read, names), stacked(splats, names), 0, error + 1e-6)
    assert_allclose(opacities(read), opacities(splats), 0, 1 / 510 + 1e-6 + (kind == "1.sog") / 500)
    turns, meant = stacked(read, ROTATION), stacked(splats, ROTATION)
    turns *= np.sign((turns * meant).sum(axis=1, keepdims=True))
    if kind == "2.spz":  # it leaves out w, however small
        assert_allclose(abs(turns[:, 0]), abs(meant[:, 0]), 0, 0.11)
        turns, meant, rotation_error = turns[:, 1:], meant[:, 1:], 1 / 255 + 1e-6
    assert_allclose(turns, meant, 0, rotation_error)


#: Of each file: its rows and degree; the last splat's values in these columns and in every eighth
#: harmonic, as GaussForge 0.6 reads them; and a hash of all that partsort reads.
KNOWN_COLUMNS = ["x", "z", "f_dc_1", "opacity", "scale_2", "rot_0", "rot_3"]
REAL_FILES = {
    "playbot/meta.json": (
        8406,
        2,
        [0.990201, 1.017438, -1.069668, 5.537334, -5.604912, 0.727845, -0.684923],
        [0.105596, 0.086125, 0.068393],
        "792e4ca01466",
    ),
    "test.compressed.ply": (
        64,
        3,
        [-1.190968, 0.423362, 0.671927, 6.906755, -2.825734, 0.917323, 0.386386],
        [-0.046875, 0.140625, 0.078125, 0.015625, -0.015625, 0.546875],
        "f882bcb06d36",
    ),
    "minimal-v2.spz": (
        4,
        0,
        [0.0, 0.0, 1.111111, 2.219203, -2.3125, 0.999977, 0.003922],
        [],
        "5564bc2cfbc6",
    ),
    "minimal-v3.spz": (4, 0, [0.0, 0.0, 0.588235, 2.219203, -2.3125, 1.0, 0.0], [], "a84ebc0a5c30"),
    "minimal-v4.spz": (4, 0, [0.0, 0.0, 0.588235, 2.219203, -2.3125, 1.0, 0.0], [], "a84ebc0a5c30"),
}


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files(samples, name):
    needs_library_for(name.removeprefix("minimal-v"))
    count, degree, values, harmonics, digest = REAL_FILES[name]
    read = io.read_points(samples / "splats" / name)
    assert (len(read), read.dtype.names) == (count, tuple(made_up(0, degree)))
    # Each reader has its own finite logit for a splat that is opaque.
    assert_allclose(
        stacked(read, KNOWN_COLUMNS)[-1].clip(max=6.9), np.minimum(values, 6.9), 0, 1e-5
    )
    assert_allclose(stacked(read, rest_names(degree)[1::8])[-1], harmonics, 0, 1e-5)
    # No libm is used, so the bits are the same on every machine.
    assert hashlib.sha256(read.tobytes()).hexdigest()[:12] == digest


@pytest.mark.parametrize("kind", ["compressed.ply", "3.spz", "2.sog"])
def test_clear_and_opaque_splats_have_finite_logits(kind):
    read = io.read_points(written(kind, FEW | {"opacity": np.array([-30.0, 30, 0, 0, 0])}))
    assert np.isfinite(read["opacity"]).all()
    assert np.rint(255 * opacities(read)[:2]).tolist() == [0, 255]


@pytest.mark.parametrize("kind", KINDS)
def test_the_command_sorts_them_into_plain_ply(kind, command):
    name = written(kind, FEW)
    assert command(f"sort {name} -o plain.ply --eye 0 0 9 --target 0 0 0 --order exact")[0] == 0
    read = io.read_points(name)
    assert io.read_points("plain.ply").tobytes() == read[np.argsort(read["z"])].tobytes()


def test_the_help_lists_the_formats(command):
    text = command("sort --help")[1]
    assert all(name in text for name in (".compressed.ply", ".spz", ".sog", "meta.json"))


@pytest.mark.parametrize(("kind", "module"), [("4.spz", "zstandard"), ("2.sog", "PIL.Image")])
def test_a_missing_library_names_the_extra(kind, module, monkeypatch):
    name = written(kind, FEW)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=r"partsort\[splats\]"):
        io.read_points(name)
    assert len(io.read_points(written("3.spz", FEW))) == 5


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_refused(kind):
    whole = Path(written(kind, FEW)).read_bytes()
    for length in (0, 1, 20, len(whole) // 2, len(whole) - 1):
        assert_refused(saved(kind, whole[:length]), "truncated|not a PLY")


# ---- Writing ----


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.sog", "SOG"),
        ("meta.json", "SOG"),
        ("a.SPZ", ".spz"),
        ("a.Compressed.ply", "compressed splat PLY"),
    ],
)
def test_writing_is_refused_by_name(folder, name, form):
    camera, path = Camera((0, 0, 9), (0, 0, -1)), f"new/{name}"
    for job in (
        lambda: io.write_points(path, FEW),
        lambda: io.sort_files(FEW, path, camera=camera, order="exact"),
        lambda: io.bake(FEW, path),
    ):
        with pytest.raises(ValueError, match=f"{name}: {form} is read but not written"):
            job()
    assert not (folder / path).exists()


def test_plain_points_still_take_the_name_of_a_compressed_ply(caplog):
    io.write_points("a.compressed.ply", {"x": [1.0], "y": 2.0, "z": 3.0})
    assert io.read_points("a.compressed.ply").tolist() == [(1, 2, 3)]
    assert "is written as plain PLY" in caplog.text


# ---- Compressed PLY ----


def test_ply_with_no_colour_bounds_or_the_other_byte_order():
    plain = io.read_points(written("compressed.ply", FEW))
    saved("big.ply", packed_splats.compressed_ply(FEW, byte_order=">"))
    assert io.read_points("big.ply").tobytes() == plain.tobytes()
    saved("first.ply", packed_splats.compressed_ply(FEW, color_bounds=False))
    assert_allclose(stacked(io.read_points("first.ply"), DC), stacked(FEW, DC), 0, 0.007)


def test_ply_reports_what_it_does_not_keep(caplog):
    caplog.set_level("INFO")
    whole = packed_splats.compressed_ply(made_up(5, 0))
    more = b"property uchar label\nelement camera 1\nproperty uchar lens\nend_header"
    io.read_points(saved("a.ply", whole.replace(b"end_header", more) + bytes(6)))
    assert "vertex element are not kept: label" in caplog.text
    assert "cameras in the PLY are not kept" in caplog.text
    assert "chunks" not in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"vertex 5", b"vertex 30000000", "truncated"),
        (b"vertex 5", b"vertex 40000000", "40,000,000 splats, and at most 33,554,432"),
        (b"binary_little_endian", b"ascii", "must be binary"),
        (b"element chunk", b"element block", "needs a chunk element"),
        (b"element sh", b"element chunk", "one chunk element"),
        (b"uchar f_rest_8", b"list uchar uchar f_rest_8", "one sh element, of numbers|truncated"),
        (b"max_g", b"most_g", "float32 property 'max_g'"),
        (b"uint packed_scale", b"float packed_scale", "uint32 property 'packed_scale'"),
        (b"f_rest_3", b"f_rest_9", "uint8 property 'f_rest_3'"),
        (b"uchar f_rest_7\nproperty uchar f_rest_8", b"ushort f_rest_7", "8 properties, not 9"),
    ],
)
def test_a_wrong_ply_header(old, new, words):
    assert_refused(saved("a.ply", packed_splats.compressed_ply(FEW).replace(old, new)), words)


def test_ply_elements_must_agree_in_their_rows():
    whole = packed_splats.compressed_ply(FEW)
    assert_refused(saved("a.ply", whole.replace(b"sh 5", b"sh 4")[:-9]), "need 5 sh rows, not 4")
    assert_refused(saved("a.ply", whole.replace(b"chunk 1", b"chunk 0")[:-72]), "1 chunk rows")


# ---- .spz ----


@pytest.fixture(params=[3, 4])
def version(request):
    needs_library_for(f"{request.param}.spz")
    return request.param


def extension(kind, payload):
    return struct.pack("<II", kind, len(payload)) + payload


def test_spz_positions_use_all_24_bits(version):
    splats = FEW | {"x": np.array([-(2**15), 2**15 - 2**-8, -(2**-8), 0, 1])}
    read = io.read_points(saved("a.spz", packed_splats.spz(splats, version, fractional_bits=8)))
    assert read["x"].tolist() == splats["x"].tolist()


def test_spz_reports_what_it_does_not_keep(version, caplog):
    saved("a.spz", packed_splats.spz(FEW, version, flags=1, extensions=extension(0xABC, b"12345")))
    assert len(io.read_points("a.spz")) == 5
    assert "are not kept: 0xabc" in caplog.text
    assert "antialiased" in caplog.text


def test_spz_may_name_its_coordinate_system(version):
    plain = io.read_points(written(f"{version}.spz", FEW))
    # Unstated, and then RUB, RDF, LUF, RFD and RFU.
    ups = {0: (0, 1, 0), 4: (0, 1, 0), 6: (0, -1, 0), 7: (0, 1, 0), 10: (0, 0, -1), 12: (0, 0, 1)}
    for number, up in ups.items():
        named = extension(0xADBE0003, struct.pack("<I", number))
        saved("a.spz", packed_splats.spz(FEW, version, extensions=named))
        assert Source("a.spz").up == up
        assert io.read_points("a.spz").tobytes() == plain.tobytes()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"count": 30_000_000}, "truncated: it has .* of the 270,000,000 bytes of its positions"),
        ({"count": 2**32 - 1}, "4,294,967,295 splats, and at most 33,554,432"),
        ({"count": 4}, "more bytes than its header claims"),
        ({"flags": 0x81}, "flags 0x80"),
        ({"fractional_bits": 25, "streams": [b"1"]}, "25 of a position's 24 bits"),
        ({"extensions": extension(1, b"1234")[:-1]}, "its last extension"),
        ({"extensions": extension(0xADBE0003, struct.pack("<I", 17))}, "coordinate system"),
    ],
)
def test_a_wrong_spz(version, changes, words):
    assert_refused(saved("a.spz", packed_splats.spz(FEW, version, **changes)), words)


def test_an_spz_that_unpacks_to_far_more_than_it_claims(version):
    streams = [*packed_splats.spz_streams(FEW, version)[:-1], bytes(10_000_000)]
    assert_refused(saved("a.spz", packed_splats.spz(FEW, version, streams=streams)), "more bytes")


@pytest.mark.parametrize(
    ("offset", "byte", "words"),
    [
        (0, 0, "not an .spz file"),
        (4, 1, "claims version 1"),
        (4, 5, "claims version 5"),
        (12, 5, "the degree 5"),
        (15, 1, "reserved|table of streams does not fit"),
    ],
)
def test_a_wrong_spz_header(version, offset, byte, words):
    whole = packed_splats.spz(FEW, version)
    data = bytearray(gzip.decompress(whole) if version == 3 else whole)
    data[offset] = byte
    assert_refused(saved("a.spz", gzip.compress(data) if version == 3 else data), words)


def test_the_checksum_of_an_spz_is_tested():
    data = bytearray(packed_splats.spz(FEW, 3))
    data[-8] ^= 1
    assert_refused(saved("a.spz", data), "damaged: CRC")


# ---- SOG ----


def test_every_form_of_a_sog_gives_the_same_table(sog, caplog):
    zipped = io.read_points(saved_sog(*sog)).tobytes()
    assert io.read_points(saved_sog(*sog, name="meta.json")).tobytes() == zipped
    assert io.read_points(saved_sog(*packed_splats.sog(FEW, form="PNG"))).tobytes() == zipped
    meta, images = sog
    del meta["shN"]["count"], meta["shN"]["bands"]  # as the first writers left them out
    assert io.read_points(saved_sog(meta | {"antialias": False}, images)).tobytes() == zipped
    assert not caplog.text


def test_sog_positions_are_exact_near_and_far(sog):
    meta, images = sog
    for ends in ([1e-9, -0.3, 0], [2.5, -40, 88]):
        meta["means"] |= {"mins": ends, "maxs": ends}
        read = io.read_points(saved_sog(meta, images))
        assert_allclose(stacked(read, XYZ)[0], np.sign(ends) * np.expm1(np.abs(ends)), 1e-7)


def test_sog_reports_what_is_lost(sog, caplog):
    meta, images = sog
    meta["scales"]["codebook"] = [None, *range(1, 255), 256]
    images["scales.webp"] = packed_splats.image(np.zeros((5, 3)), 20)
    images["sh0.webp"] = packed_splats.image(np.zeros((5, 4)), 20, lossless=False)
    assert not io.read_points(saved_sog(meta | {"model": "2dgs"}, images))["scale_0"].any()
    assert "begins with null, which is read as 0" in caplog.text
    assert "'sh0.webp' is a lossy image" in caplog.text
    assert "are not kept: 'model'" in caplog.text


@pytest.mark.parametrize("name", ["a.sog", "meta.json"])
@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("version", 3, "claims version 3"),
        ("count", 30_000_000, "20 by 1 pixels, but should have from 30,000,000"),
        ("count", 10**12, "at most 33,554,432"),
        ("count", -1, "count in meta.json must be"),
        ("count", "5", "count in meta.json must be"),
        ("means.mins", [0, 0], "means.mins in meta.json must be 3 numbers"),
        ("means.maxs", [0, 0, 100], "from -88 to 88"),
        ("sh0.codebook", [float("nan")] * 256, "sh0.codebook in meta.json must be 256 numbers"),
        ("scales", None, "scales.codebook in meta.json"),
        ("quats.files", [], "the names of 1 images"),
        ("quats.files", ["gone.webp"], "'gone.webp'"),
        ("quats.files", ["../quats.webp"], "outside its folder|archive has no"),
        ("quats.files", ["C:\\quats.webp"], "outside its folder|archive has no"),
        ("quats.files", ["meta.json"], "neither WebP nor PNG"),
        ("quats.files", ["sh0.webp"], "gives splat 0 the alpha .*, not 252 to 255"),
        ("quats.files", ["shN_centroids.webp"], "differ in width"),
        ("shN.files", ["sh0.webp", "shN_labels.webp"], "20 pixels wide, not 192"),
        ("shN.bands", 2, "shN.bands in meta.json must be 1"),
        ("shN.count", 65, "at most the 64"),
        ("shN.count", 4, "gives splat 0 the entry 4 of a palette of 4"),
    ],
)
def test_a_wrong_sog(sog, name, key, value, words):
    meta, images = sog
    outer, _, inner = key.partition(".")
    meta[outer] = meta[outer] | {inner: value} if inner else value
    assert_refused(saved_sog(meta, images, name), words)


@pytest.mark.parametrize("side", [3000, 16000])
def test_a_sog_image_that_claims_far_more_pixels_than_splats(sog, side):
    meta, images = sog
    webp = bytearray(images["quats.webp"])
    sizes = webp.index(b"VP8L") + 9
    (word,) = struct.unpack_from("<I", webp, sizes)
    struct.pack_into("<I", webp, sizes, word >> 28 << 28 | (side - 1) << 14 | side - 1)
    assert_refused(saved_sog(meta, images | {"quats.webp": webp}), "'quats.webp' .* pixels")


def test_a_wrong_archive(sog):
    files = packed_splats.sog_files(*sog)
    swollen = files | {"meta.json": files["meta.json"] + b" " * 5_000_000}
    assert_refused(saved("a.sog", packed_splats.zipped(swollen)), "at most 4,194,304 are read")
    nested = {f"scene/{name}": data for name, data in files.items()}
    assert_refused(saved("a.sog", packed_splats.zipped(nested)), "no 'meta.json' at its root")
    saved("a.sog", packed_splats.zipped(files, zipfile.ZIP_BZIP2))
    assert_refused("a.sog", "neither stored nor deflated")
    assert_refused(saved("meta.json", b'{"name": "other"}'), "is not a SOG's")


def test_the_images_of_a_sog_are_inputs_and_its_folder_is_explained(sog, folder):
    name = saved_sog(*sog, name="meta.json")
    assert {path.name for path in Source(name).paths()} == {name, *sog[1]}
    with pytest.raises(ValueError, match=r"if it holds a SOG, name .*meta\.json"):
        io.read_points(folder)


def test_a_ply_that_is_marked_as_antialiased_is_reported(folder, caplog):
    content = packed_splats.compressed_ply(made_up(3, 0))
    for comment in (b"made up", b"SplatRenderMode: mip"):
        (folder / "a.ply").write_bytes(content.replace(b"made up", comment))
        io.read_points("a.ply")
        assert ("antialiased" in caplog.text) == (b"mip" in comment)
