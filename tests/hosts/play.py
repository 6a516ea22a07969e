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
from one_picture import FRAMES, gallery_scene, mean_difference, reference
from support import DATA, ROOT

import partsort
from partsort import Camera, Effect, Look, Scene, Schedule, Trajectory, io

INCLUDE = Path(partsort.get_include())
GALLERY = ROOT / "partsort" / "scenes"
# As in play.c.
WIDTH, HEIGHT, FRAME_US, FRAMES_BETWEEN_SPAWNS = 640, 480, 16667, 45
CAMERA = Camera((0, 2, 16), (0, 0, -1), fov_y_deg=2 * math.degrees(math.atan(0.25)))


def build(folder, *options):
    warnings = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
    sources = [ROOT / "examples" / "play.c", INCLUDE / "partsort.c"]
    libraries = ["-lglfw", "-lepoxy", "-lm"]
    subprocess.run(
        ["cc", *options, *warnings, "-I", INCLUDE, *sources, *libraries, "-o", folder / "play"],
        check=True,
    )
    return folder / "play"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """With its floor out of sight, since `render` has none."""
    return build(tmp_path_factory.mktemp("play"), "-DFLOOR_HEIGHT=-1000")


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
        if effect == eldest:
            return effect.replace(origin=path)
        return effect.replace(parent=steered(effect.parent)) if effect.parent else effect

    return scene.replace(effects=map(steered, scene.effects), instances=instances)


def dumped(program, scene, frame):
    """The window's picture, and the bytes of the sprites and draws."""
    Path("a.pscene").write_bytes(scene.pack())
    done = run(program, str(frame), "dump")
    assert done.returncode == 0, done.stdout
    dump = Path("dump").read_bytes()
    picture = np.frombuffer(dump, np.uint8, 3 * WIDTH * HEIGHT).reshape(HEIGHT, WIDTH, 3)[::-1]
    return picture.astype(float), dump[3 * WIDTH * HEIGHT :]


@pytest.mark.parametrize("name", [*FRAMES, "stored"])
def test_the_example_plays_pythons_bytes_and_draws_its_picture(program, folder, name):
    scene = gallery_scene(name) if name in FRAMES else io.read_scene(DATA / "stored/v3/scene.toml")
    if scene.order.kind == "steady":  # Python would have to play every frame before this one
        scene = scene.replace(order="exact")
    picture, frame_bytes = dumped(program, scene, 50)
    played = as_the_game_has_it(scene, 50).replace(fps=10**6, start_frame=0)
    sprites, draws = played.player().frame(50 * FRAME_US, CAMERA)
    assert frame_bytes == sprites.tobytes() + draws.tobytes()
    assert (
        mean_difference(picture, reference(played, 50 * FRAME_US, (WIDTH, HEIGHT), camera=CAMERA))
        < 1
    )


def test_the_floor_cuts_a_hard_sprite_fades_a_soft_one_and_is_under_a_flat_one(folder):
    program, white = build(folder), np.full((1, 1, 4), 255, "u1")

    def down_the_middle(**look):
        effect = Effect(
            Schedule(bursts=[(0, 1)]), lifetime_us=10**6, size=3, look=Look(white, **look)
        )
        return dumped(program, Scene(effect), 0)[0][:, 140, 0]

    assert np.abs(np.diff(down_the_middle()[300:])).max() > 200
    soft = down_the_middle(soft=8)[310:]
    assert (soft[0] > 200, np.abs(np.diff(soft)).max() < 25, soft[70] < 50) == (True, True, True)
    assert (down_the_middle(normal=(0, 1, 0))[355:366] == 255).all()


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
