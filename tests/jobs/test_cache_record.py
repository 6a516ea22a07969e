"""A cache's record says which frames are its own, whatever jobs have written there."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from partsort import Camera, Effect, Look, Order, Scene, io

pytest.importorskip("PIL")

CAMERA = Camera((0, 0, 5), (0, 0, -1))
LOOK = Look(np.full((2, 2, 4), 200, "u1"), additive=0.5)
PUFFS = Effect(200, lifetime_us=10**6, speed=1, cone_deg=180, look=LOOK)
A = Scene(PUFFS, camera=CAMERA)
B = Scene(PUFFS.replace(seed=1), camera=CAMERA)
RECORD = Path("a.#.ply.cache.toml")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def frames_of(cache):
    return io.audit_files(cache)["frame"].tolist()


def resumed(scene, output="a.#.ply", **options):
    return [path.name for path in io.bake(scene, output, resume=True, **options)]


def test_frames_left_from_another_scene_are_left_out_with_a_note(command):
    io.bake(A, "a.#.ply", frames="1-10")
    io.bake(B, "a.#.ply", frames="1-4")
    code, output, notes = command("audit a.#.ply")
    assert (code, len(output.splitlines()), notes.count("frames 5-10")) == (0, 1 + 4, 1)
    assert "left from another bake" in command("audit a.#.ply --frames 4-5")[2]
    RECORD.unlink()
    assert len(frames_of("a.#.ply")) == 10


def test_tables_that_are_baked_one_by_one_make_one_sequence(folder):
    for frame in (1, 2, 3):
        io.bake(A.at(frame), "a.#.ply", frames=frame)
    assert frames_of("a.#.ply") == [1, 2, 3]


@pytest.mark.parametrize("output", ["a.#.ply", "a.2.ply"])
def test_a_frame_that_sort_replaced_is_baked_again(folder, output):
    io.bake(A, "a.#.ply", frames="1-3")
    whole = contents(".")
    io.sort_files(B.at(2), output, frames=2, camera=CAMERA)
    assert "a.2.ply" in resumed(A, frames="1-3")
    assert contents(".") == whole


def test_one_frame_baked_again_by_its_own_name_stays_in_its_sequence(folder):
    io.bake(A, "a.#.ply", frames="1-3")
    io.bake(A, "a.2.ply", frames=2)
    assert frames_of("a.#.ply") == [1, 2, 3]


def test_one_file_is_resumed_only_at_its_own_frame(folder):
    io.bake(A, "a.ply", frames=3)
    assert resumed(A, "a.ply", frames=3) == []
    for frame in (9, 3):
        assert resumed(A, "a.ply", frames=frame) == ["a.ply"]
        assert len(io.read_points("a.ply")) == len(A.at(frame))


@pytest.mark.parametrize("name", ["a.#.ply", "a.usda"])
@pytest.mark.parametrize("parts", [("1-10", "11-20"), ("11-20", "1-10")])
def test_a_steady_bake_resumes_into_the_same_files(folder, name, parts):
    if ".usd" in name:
        pytest.importorskip("pxr.Usd")
    steady = A.replace(order=Order("steady", tolerance=0.3))
    io.bake(steady, f"whole/{name}", frames="1-20")
    for frames in parts:
        resumed(steady, f"parts/{name}", frames=frames)
    assert contents("parts") == contents("whole")


def test_any_split_under_a_moving_camera_gives_the_same_files(folder):
    cameras = [CAMERA.replace(eye=(frame // 2, 0, 5)) for frame in range(12)]
    io.bake(A, "whole/a.#.ply", frames="0-11", camera=cameras)
    io.bake(B, "split/a.#.ply", frames="0-11")

    def bake_one(frame):
        io.bake(A, "split/a.#.ply", frames=frame, camera=cameras[frame])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(bake_one, range(12)))
    assert contents("split") == contents("whole")


def test_bakes_at_once_give_the_same_files(folder):
    io.write_scene("a.toml", A)
    io.bake("a.toml", "whole/a.#.ply", frames="1-40")
    line = [sys.executable, "-m", "partsort", "bake", "a.toml", "-o", "shared/a.#.ply", "--frames"]
    bakes = [subprocess.Popen([*line, frames]) for frames in ("1-25", "15-39x2", "26-40x2")]
    assert [bake.wait(120) for bake in bakes] == [0, 0, 0]
    assert contents("shared") == contents("whole")


def test_a_bake_that_fails_at_once_changes_nothing(folder):
    io.bake(A.replace(effects=PUFFS.replace(look="smoke")), "a.#.ply", frames="8-9")
    before = contents(".")
    with pytest.raises(ValueError, match="max_particles"):
        io.bake(B.replace(effects=PUFFS.replace(max_particles=1)), "a.#.ply", frames="8-9")
    assert contents(".") == before


def test_a_plain_sort_writes_no_record(folder):
    io.sort_files(A.at(9), "a.ply", camera=CAMERA)
    assert list(contents(".")) == ["a.ply"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "newer partsort"),
        ("version = 1", "version = ", "line 2"),
        ('"srgb"', '"aces"', "display"),
        ("additive = 0.5", "additive = 5", "additive"),
        ("additive", "aditive", "did you mean 'additive'"),
        ("emitter_id = 0", "", "emitter_id"),
        ('texture = "', 'texture = "../', "not a file in its folder"),
        ('texture = "a', 'texture = "b', "not a file in its folder"),
        ("fps = 24", "fps = -24", "fps"),
        ("up = [0, 1, 0]", "up = [0, 2, 0]", "along one axis"),
        ("[[camera]]", "[camera]", "camera must be"),
        ('[[camera]]\nframes = "1-2"', '[[camera]]\nframes = "1-3"', "frame 3"),
        ('"1-2"', '"1-999999999"', "spans more than"),
    ],
)
def test_a_damaged_record_is_refused_with_the_cause(command, old, new, cause):
    io.bake(A, "a.#.ply", frames="1-2")
    whole = RECORD.read_text()
    RECORD.write_text(whole.replace(old, new))
    code, _, error = command("audit a.#.ply")
    assert (code, error.count("\n")) == (2, 1)
    assert all(part in error for part in (RECORD.name, cause, "delete the record"))
    with pytest.raises(ValueError, match="record cannot be used"):
        resumed(A, frames="1-2")
    io.bake(A, "a.#.ply", frames="1-2")
    assert RECORD.read_text() == whole


def test_a_record_that_is_cut_short_is_refused(folder):
    io.bake(A, "a.#.ply", frames="1-2")
    whole = RECORD.read_bytes().rstrip()
    for length in range(len(whole)):
        RECORD.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="record cannot be used"):
            frames_of("a.#.ply")


@pytest.mark.parametrize("lost", [1, 3, 4])
def test_an_audit_misses_no_frame_of_the_record(command, lost):
    io.bake(A, "a.#.ply", frames="1-4")
    Path(f"a.{lost}.ply").unlink()
    code, _, errors = command("audit a.#.ply")
    assert code == 2
    assert f"frames {lost} of a.#.ply are missing" in errors
    assert command("audit a.#.ply --frames 2")[0] == command("audit a.2.ply")[0] == 0
