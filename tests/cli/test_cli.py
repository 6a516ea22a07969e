"""partsort sort and partsort audit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import KNOWN_CAPTURES, assert_same, assert_same_table, sha256

import partsort
from partsort import io

VIEW = "--eye 0 0 9 --target 0 0 -1e3"


def cloud(name, ids, z, **columns):
    io.write_points(
        name, ({} if ids is None else {"id": ids}) | {"x": 0.0, "y": 0.0, "z": z} | columns
    )


def ids_in(name, **options):
    return io.read_points(name, **options)["id"].tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [3, 2, 1]),
        ("--order buckets --depth-step 0.1", [2, 3, 1]),
        ("--order steady", [3, 2, 1]),
        ("--metric radial", [1, 3, 2]),
    ],
)
def test_sort(command, options, expected):
    cloud("a.csv", [1, 2, 3], [1, 0.01, 0], x=[9, 0, 0], tag=["a", "b", "c"])
    assert command(f"sort a.csv -o b.npy {VIEW} {options}") == (0, "wrote b.npy\n", "")
    assert_same_table(io.read_points("b.npy"), io.read_points("a.csv")[np.array(expected) - 1])


def test_a_file_without_ids_uses_its_rows_and_says_so_once(command):
    for frame in (1, 2):
        cloud(f"a.{frame}.ply", None, [1, 0, 1])
    assert (
        command(f"sort a.#.ply -o b.#.ply {VIEW}")[2]
        == "partsort: note: the points have no ids, so their row numbers stand in\n"
    )
    assert io.read_points("b.2.ply").dtype.names == ("x", "y", "z")
    assert "--add-ids" in command("audit b.#.ply")[2]
    command(f"sort a.#.ply -o b.#.ply {VIEW} --add-ids")
    assert ids_in("b.2.ply") == [1, 0, 2]


def test_nan_positions_are_refused_with_their_rows_unless_quarantined(command):
    cloud("a.ply", [1, 2, 3, 4], [np.nan, 1, np.inf, 0])
    code, _, error = command(f"sort a.ply -o b.ply {VIEW}")
    assert (code, os.listdir()) == (2, ["a.ply"])
    assert "a.ply" in error
    assert "rows 0, 2" in error
    assert "left out rows 0, 2" in command(f"sort a.ply -o b.ply {VIEW} --quarantine")[2]
    assert ids_in("b.ply") == [4, 2]


@pytest.mark.parametrize("output", ["v2####_b.ply", "v2%04d_b.ply", "'v2$F4_b.ply'"])
def test_sequences(command, output):
    for frame in ("-01", "000", "005", "1000", "07"):
        cloud(f"a.{frame}.npy", [1], [0])
    code, _, note = command(f"sort a.###.npy -o 'o#ut/'{output} {VIEW}")
    assert sorted(os.listdir("o#ut")) == [
        "v2-001_b.ply",
        "v20000_b.ply",
        "v20005_b.ply",
        "v21000_b.ply",
    ]
    assert (code, "gaps" in note) == (0, True)
    assert command(f"sort a.###.npy -o {output} {VIEW} --frames -1-0")[1].startswith(
        "wrote 2 files"
    )


@pytest.fixture
def trembling(folder):
    for frame, shift in enumerate([0.002, -0.002, 0.002]):
        cloud(f"a.{frame}.ply", [1, 2], [0, shift])


def test_audit_fails_a_build_on_flicker_that_steady_order_ends(command, trembling):
    command(f"sort a.#.ply -o exact.#.csv {VIEW}")
    code, table, error = command("audit exact.#.csv --max-flickers 0")
    assert (code, error) == (1, "partsort: failed: frame 2 has flickers 1, past --max-flickers 0\n")
    assert table.splitlines()[-1].split() == ["2", "2", "1", "1", "-"]
    assert command("audit exact.#.csv --max-flickers 1")[0] == 0

    command(f"sort a.#.ply -o steady.#.csv {VIEW} --order steady --tolerance 0.01")
    code, text, _ = command(
        f"audit steady.#.csv {VIEW} --max-flickers 0 --max-inversion 0.01 --json"
    )
    report = json.loads(text)
    assert (code, report["passed"]) == (0, True)
    assert report["frames"][1] == {
        "frame": 1,
        "count": 2,
        "swaps": 0,
        "flickers": 0,
        "worst_inversion": pytest.approx(0.002, abs=1e-5),
    }
    assert command(f"audit steady.#.csv {VIEW} --max-inversion 0.001")[0] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"sort a.0.ply -o a.0.ply {VIEW}", "never overwritten"),
        (f"sort a.0.ply -o new/../a.0.ply {VIEW}", "never overwritten"),
        (f"sort a.0.ply -o link.ply {VIEW}", "never overwritten"),
        (f"sort a.#.ply -o a.%d.ply {VIEW}", "never overwritten"),
        (f"sort a.#.ply -o a.1.ply --frames 0 {VIEW}", "never overwritten"),
        (f"sort a.#.ply -o b.ply {VIEW}", "b.####.ply"),
        (f"sort a.0.ply -o b.#.ply {VIEW}", "say which frame"),
        (f"sort a.#.ply -o b.#.ply --frames 0-5 {VIEW}", "a.3.ply: No such file"),
        (f"sort a.#.ply -o b.#.ply --frames 1-9999999999 {VIEW}", "more than 1,000,000"),
        (f"sort a.#.ply -o b.#.ply --frames soon {VIEW}", "such as 1-240"),
        (f"sort a.#.ply -o b.#.ply --frames 0-9x0.0000001 {VIEW}", "must be whole"),
        (f"sort a.####.ply -o b.#.ply {VIEW}", "no file matches"),
        (f"sort a.0.ply -o b.obj {VIEW}", "not supported"),
        (f"sort a.0.ply -o b.ply {VIEW} --depth-step 0", "depth_step"),
        (f"sort a.0.ply -o b.ply {VIEW} --steady", "unrecognized arguments"),
        ("sort a.0.ply -o b.ply", "camera is needed"),
        ("sort a.0.ply -o b.ply --eye 0 0 1", "both --eye and --target"),
        ("audit a.#.ply --max-inversion 1", "needs depths"),
        ("audit a.#.ply --max-inversion nan", "at least 0"),
        ("audit a.0.ply a.1.ply", "one pattern"),
        ("audit .", "is a folder"),
        ("", "COMMAND"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(command, trembling, line, message):
    os.link("a.0.ply", "link.ply")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    code, output, error = command(line)
    assert (code, output, error.count("\n")) == (2, "", 1)
    assert message in error
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.parametrize("name", ["", "sort", "bake", "audit", "demo"])
def test_help_has_examples(command, name):
    code, text, _ = command(f"{name} --help")
    assert code == 0
    assert f"examples:\n  partsort {name}" in text


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_bar_shows_on_a_terminal(trembling):
    import fcntl
    import termios

    screen, terminal = os.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as stderr:
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, np.uint16([24, 80, 0, 0]).tobytes())
        subprocess.run(
            [sys.executable, "-m", "partsort", "audit", "a.#.ply"], stderr=stderr, check=True
        )
        assert b"0/3" in shown.read(4096)


def installed(*arguments):
    script = Path(sys.executable).with_name("partsort")
    program = [script] if os.name == "posix" else [sys.executable, "-m", "partsort"]
    return subprocess.run(
        [*program, *map(str, arguments)], capture_output=True, text=True, check=True
    ).stderr


@pytest.mark.parametrize("name", KNOWN_CAPTURES)
def test_real_captures_through_the_installed_command(folder, samples, name):
    eye_z, _, expected = KNOWN_CAPTURES[name]
    view = ["--eye", 0, 0, eye_z, "--target", 0, 0, 0, "--order", "buckets", "--depth-step", 0.01]
    installed("sort", samples / name, "-o", "rows.npy", "--add-ids", *view)
    installed("sort", samples / name, "-o", name, *view)
    order = io.read_points("rows.npy")["id"]
    assert sha256(order.astype("<u4")) == expected
    assert io.read_points(name).tobytes() == io.read_points(samples / name)[order].tobytes()


def test_the_big_endian_mesh_through_the_installed_command(folder, samples):
    source = samples / "platonic_shelf_big_endian.ply"
    assert "faces" in installed("sort", source, "-o", "a.ply", *VIEW.split())
    z = np.frombuffer(source.read_bytes().partition(b"end_header\n")[2], ">f8", 150)[2::3]
    np.testing.assert_allclose(io.read_points("a.ply")["z"], np.sort(z), atol=1e-6)


def test_the_splash_cache_with_the_usd_camera_through_the_installed_command(folder, samples):
    pytest.importorskip("pxr.Usd")
    source, camera = (
        samples / "splash" / "Particles_Splash.###.usd",
        samples / "shaderball_camera.usda",
    )
    installed("sort", source, "-o", "a.usd", "--camera", camera)
    installed("audit", "a.usd", "--camera", camera, "--max-inversion", 0)
    assert io.read_camera(camera).eye == pytest.approx((6.53154, 19.5, 17.9485))
    for frame in range(101, 105):
        points, drawn = io.read_points(source, frame=frame), io.read_points("a.usd", frame=frame)
        assert_same(points["id"], np.arange(833 * (frame - 100)))
        assert_same_table(
            drawn, points[partsort.sort_particles(points, camera=io.read_camera(camera))]
        )
    assert partsort.positions(io.read_points(source, frame=102))[0] == pytest.approx(
        (-7836.7096, -11091.1316, 30.686873)
    )


@pytest.mark.parametrize(
    ("frames", "count"), [("'0 1 2'", 3), ("'0 - 2'", 3), ("0-2:30000000", 3), ("'0, 2'", 2)]
)
def test_frames_as_people_type_them(command, trembling, frames, count):
    assert command(f"sort a.#.ply -o b.#.ply {VIEW} --frames {frames}")[1].startswith(
        f"wrote {count}"
    )


@pytest.mark.parametrize("frames", ["0:2", "0:2:1", "0,1:2", "-1:2"])
def test_a_slice_is_not_taken_for_its_first_frame(command, trembling, frames):
    code, _, errors = command(f"sort a.#.ply -o b.#.ply {VIEW} --frames={frames}")
    assert code == 2
    assert "a range such as 1-240" in errors


def test_a_row_that_is_not_finite_is_blamed_on_its_column(command):
    cloud("a.csv", [1, 2], 0.0, y=[0, np.nan], view_depth=[np.inf, 0])
    assert "'y' is not finite in float32 at row 1" in command(f"sort a.csv -o b.csv {VIEW}")[2]
    assert "'view_depth' is not finite in float32 at row 0" in command("sort a.csv -o b.csv")[2]


def test_an_audit_of_no_particles_fails(command):
    io.write_points("a.1.npy", {"id": np.arange(0), "view_depth": np.zeros(0)})
    code, _, errors = command("audit a.#.npy")
    assert code == 1
    assert "no frame has any particles" in errors


def test_a_stage_is_marked_as_asked_and_nothing_is_converted(command):
    usd, geom = pytest.importorskip("pxr.Usd"), pytest.importorskip("pxr.UsdGeom")
    point = {"x": [1.0], "y": 2, "z": 3}
    io.write_points("a.ply", point)
    io.write_points("a.usda", point, fps=30, up_axis="Z", meters_per_unit=0.01)
    view = "--eye 0 0 9 --target 0 0 0"
    assert (
        command(f"sort a.ply -o b.usda {view} --fps 30 --up-axis z --meters-per-unit .01")[0] == 0
    )
    assert command(f"sort a.usda -o c.usda {view} --fps 25")[0] == 0
    for name, fps in (("a.usda", 30), ("b.usda", 30), ("c.usda", 25)):
        stage = usd.Stage.Open(name)
        assert stage.GetTimeCodesPerSecond() == fps
        assert (geom.GetStageUpAxis(stage), geom.GetStageMetersPerUnit(stage)) == ("Z", 0.01)
        assert io.read_points(name)[["x", "y", "z"]].tolist() == [(1, 2, 3)]
    for flag, name in (("--fps 0", "fps"), ("--meters-per-unit -1", "meters_per_unit")):
        code, _, errors = command(f"sort a.ply -o d.usda {view} {flag}")
        assert code == 2
        assert name in errors


@pytest.mark.parametrize(
    ("line", "words"),
    [("gone.toml", "gone.toml"), ("a.ply", "follows a scene's .toml"), ("a.toml -o a.html", "-o")],
)
def test_what_cannot_be_watched_is_refused_at_once(command, line, words):
    pytest.importorskip("partsort.viz")
    code, _, error = command(f"view {line} --watch --no-open")
    assert code == 2
    assert words in error
