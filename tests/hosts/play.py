"""examples/play.c and sprites.glsl in real OpenGL, against Python. `make test-hosts` runs this."""

import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import DATA, ROOT

import partsort
from partsort import Camera, Trajectory, io, viz

INCLUDE = Path(partsort.get_include())
GALLERY = ROOT / "partsort" / "scenes"
# As in play.c.
WIDTH, HEIGHT, FRAME_US, FRAMES_BETWEEN_SPAWNS = 640, 480, 16667, 45
CAMERA = Camera((0, 2, 16), (0, 0, -1), fov_y_deg=2 * math.degrees(math.atan(0.25)))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("play") / "play"
    warnings = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
    sources = [ROOT / "examples" / "play.c", INCLUDE / "partsort.c"]
    libraries = ["-lglfw", "-lepoxy", "-lm"]
    subprocess.run(
        ["cc", "-O1", *warnings, "-I", INCLUDE, *sources, *libraries, "-o", path], check=True
    )
    return path


def run(program, *words):
    command = [
        "xvfb-run",
        "--auto-servernum",
        program,
        "a.pscene",
        INCLUDE / "sprites.glsl",
        *words,
    ]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
    )


def as_the_game_has_it(scene, frame):
    """With its instances at that frame, and its first effect's eldest ancestor on the path."""
    ids = np.arange(frame // FRAMES_BETWEEN_SPAWNS + 1)[-4:]
    starts_us = ids * FRAMES_BETWEEN_SPAWNS * FRAME_US
    instances = {"id": ids, "start_us": starts_us, "x": 2.0 * (ids % 4) - 3, "scale": 0.6}
    times_us = np.arange(frame + 1) * FRAME_US
    seconds = times_us / 1e6
    path = Trajectory(times_us, np.c_[seconds / 2, seconds * (4 - seconds) / 2, 0 * seconds])
    eldest = scene.effects[0]
    while eldest.parent:
        eldest = eldest.parent

    def steered(effect):
        if effect is eldest:
            return effect.replace(origin=path)
        return effect.replace(parent=steered(effect.parent)) if effect.parent else effect

    return scene.replace(effects=map(steered, scene.effects), instances=instances)


def picture_by_python(scene, time_us, camera, draws, size):
    table = scene.replace(fps=10**6, start_frame=0).at(time_us)
    looks = {effect.emitter_id: effect.look or partsort.Look() for effect in scene.effects}
    options = {"look": looks, "display": scene.display, "background": (0, 0, 0)}
    return np.asarray(viz.render(table, camera, size=size, order=draws, **options)).astype(int)


def assert_looks_alike(picture, expected):
    """A thin edge can round to the other side of a pixel, so a few may differ by more."""
    differences = np.abs(picture - expected).max(axis=2)
    drawn = differences[np.maximum(picture, expected).max(axis=2) > 8]
    assert len(drawn) > 500
    assert (drawn.mean() < 0.5, np.percentile(drawn, 99.5) <= 3) == (True, True), (
        drawn.mean(),
        np.percentile(drawn, 99.5),
        drawn.max(),
    )


@pytest.mark.parametrize(
    ("path", "frame"),
    [
        (GALLERY / "campfire.toml", 200),
        (GALLERY / "explosion.toml", 60),
        (DATA / "stored/v3/scene.toml", 100),
    ],
    ids=["campfire", "explosion", "stored"],
)
def test_the_example_plays_pythons_bytes_and_draws_its_picture(program, folder, path, frame):
    scene = io.read_scene(path)
    Path("a.pscene").write_bytes(scene.pack())
    done = run(program, str(frame), "dump")
    assert done.returncode == 0, done.stdout
    dump = Path("dump").read_bytes()

    played = as_the_game_has_it(scene, frame)
    sprites, draws = played.player().frame(frame * FRAME_US, CAMERA)
    assert dump[3 * WIDTH * HEIGHT :] == sprites.tobytes() + draws.tobytes()
    picture = np.frombuffer(dump, np.uint8, 3 * WIDTH * HEIGHT).reshape(HEIGHT, WIDTH, 3)[::-1]
    assert_looks_alike(
        picture, picture_by_python(played, frame * FRAME_US, CAMERA, draws, (WIDTH, HEIGHT))
    )


def test_the_guide_builds_and_runs_it(command):
    guide = (ROOT / "docs" / "embedding.md").read_text("utf-8")
    Path("play.sh").write_text(re.search(r'(?s)title="play.sh"\n(.*?)```', guide)[1])
    shutil.copytree(ROOT / "examples", "examples")
    command("new campfire")
    command("export campfire.toml -o campfire.pscene")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["xvfb-run", "--auto-servernum", "sh", "-e", "play.sh", "30", "dump"],
        check=True,
        env=os.environ | {"PATH": path},
    )
    assert any(Path("dump").read_bytes()[: 3 * WIDTH * HEIGHT])


def test_the_example_says_what_is_wrong_with_a_file(program, folder):
    Path("a.pscene").write_bytes(io.read_scene(GALLERY / "smoke.toml").pack()[:-9])
    done = run(program)
    assert (done.returncode, done.stdout) == (1, "play: the scene is cut short\n")
