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
from one_picture import BLACK, FRAMES, gallery_scene, mean_difference
from support import DATA, ROOT

import partsort
from partsort import Camera, Effect, Look, Player, Scene, Schedule, Trajectory, io, viz
from partsort.emit.steering import steered_instances
from partsort.scene.player import table_of

INCLUDE = Path(partsort.get_include())
GAME = ("campfire", "smoke", "explosion")
# As in play.c and play_gl.h.
WIDTH, HEIGHT, FRAME_US = 640, 480, 16667
FRAMES_A_LAP, FRAMES_A_BLAST, FRAMES_A_PAUSE = 480, 150, 240
CAMERAS = [
    Camera(eye, forward, fov_y_deg=2 * math.degrees(math.atan(0.25)))
    for eye, forward in [((0, 2, 16), (0, 0, -1)), ((16, 2, 0), (-1, 0, 0))]
]
WINDOW_BYTES = 3 * len(CAMERAS) * WIDTH * HEIGHT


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


def run(program, files, *words):
    names = [f"{role}.pscene" for role in ("fire", "trail", "blast")]
    for name, packed in zip(names, files, strict=True):
        Path(name).write_bytes(packed)
    command = ["xvfb-run", "--auto-servernum", program, INCLUDE / "sprites.glsl", *names, *words]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
    )


def dumped(program, scenes, frame):
    """The picture of each view, and the bytes of the sprites and of each view's draws."""
    done = run(program, [scene.pack() for scene in scenes], str(frame), "dump")
    assert done.returncode == 0, done.stdout
    dump = Path("dump").read_bytes()
    window = np.frombuffer(dump, np.uint8, WINDOW_BYTES).reshape(HEIGHT, -1, 3)[::-1]
    return np.hsplit(window.astype(float), len(CAMERAS)), dump[WINDOW_BYTES:]


def wave(frames):
    phase = 2 * (frames % FRAMES_A_LAP) / FRAMES_A_LAP - 1
    return 4 * phase * (1 - abs(phase))


def instances_at(frame):
    """The game's instances, but with no blast forgotten and no sample dropped."""
    frames = np.arange(frame + 1)
    rocket = np.c_[3 * wave(frames), 2 + 0 * frames, 3 * wave(frames + FRAMES_A_LAP // 4)]
    steps = [(at * FRAME_US, 1 - turn % 2) for turn, at in enumerate(frames[::FRAMES_A_PAUSE])]
    plain = {"id": 0, "start_us": 0, "x": 0, "z": 0, "scale": 1, "tint": (1, 1, 1)}
    plain |= {"path": None, "density": 1}
    rows = [
        plain | {"scene": 0, "x": -3, "density": steps},
        plain | {"scene": 1, "tint": (0.4, 1, 1), "path": Trajectory(frames * FRAME_US, rocket)},
    ]
    for at in frames[FRAMES_A_BLAST::FRAMES_A_BLAST]:
        blast = {"scene": 2, "id": at // FRAMES_A_BLAST, "start_us": at * FRAME_US, "scale": 0.6}
        rows.append(plain | blast | {"x": rocket[at, 0], "z": rocket[at, 2]})
    return {name: [row[name] for row in rows] for name in rows[0]}


def rendered(scenes, player, frame, camera, draws):
    """What `render` draws, from a table in which each effect has an emitter_id of its own."""
    effects = [effect for scene in scenes for effect in scene.effects]
    table = table_of(player, frame * FRAME_US, steered_instances(instances_at(frame), len(scenes)))
    table["emitter_id"] = (table["id"] % 2**32 - 1) % len(effects)
    looks = {index: effect.look for index, effect in enumerate(effects)}
    options = {"look": looks, "display": scenes[0].display, "background": BLACK}
    return np.asarray(viz.render(table, camera, size=(WIDTH, HEIGHT), order=draws, **options))


def check_against_python(program, scenes, last_frame):
    pictures, frame_bytes = dumped(program, scenes, last_frame)
    player = Player(scenes)
    has_history = scenes[0].order is not None and scenes[0].order.kind == "steady"
    for frame in range(0 if has_history else last_frame, last_frame + 1):
        sprites, draws = player.frame(frame * FRAME_US, CAMERAS[0], instances=instances_at(frame))
        orders = [draws, player.reorder(sprites, CAMERAS[1])]
    assert frame_bytes == b"".join(rows.tobytes() for rows in (sprites, *orders))
    for picture, camera, order in zip(pictures, CAMERAS, orders, strict=True):
        assert mean_difference(picture, rendered(scenes, player, last_frame, camera, order)) < 1


@pytest.mark.parametrize("name", [*FRAMES, "stored"])
def test_each_scene_plays_pythons_bytes_and_draws_its_picture_in_every_role(program, folder, name):
    scene = gallery_scene(name) if name in FRAMES else io.read_scene(DATA / "stored/v3/scene.toml")
    # The fireworks are spread so widely that few frames show them in both views.
    check_against_python(program, [scene] * 3, 670 if name == "fireworks" else 200)


@pytest.mark.parametrize("frame", [770, 4400])
def test_the_game_loses_nothing_by_forgetting_blasts_and_samples(program, folder, frame):
    """By the later frame there have been more of both than the game has room for."""
    check_against_python(program, [*map(gallery_scene, GAME)], frame)


def test_the_floor_cuts_a_hard_sprite_fades_a_soft_one_and_is_under_a_flat_one(folder):
    program, white = build(folder), np.full((1, 1, 4), 255, "u1")
    nothing = Scene(Effect(Schedule(0), lifetime_us=10**6))

    def down_the_middle(**look):
        effect = Effect(
            Schedule(bursts=[(0, 1)]), lifetime_us=10**6, size=1.8, look=Look(white, **look)
        )
        return dumped(program, [Scene(effect), nothing, nothing], 0)[0][0][:, 140, 0]

    assert np.abs(np.diff(down_the_middle()[300:])).max() > 200
    soft = down_the_middle(soft=8)[310:]
    assert (soft[0] > 200, np.abs(np.diff(soft)).max() < 25, soft[70] < 50) == (True, True, True)
    assert (down_the_middle(normal=(0, 1, 0))[355:366] == 255).all()


def test_the_guide_builds_and_runs_it(command):
    guide = (ROOT / "docs" / "embedding.md").read_text("utf-8")
    Path("play.sh").write_text(re.search(r'(?s)title="play.sh"\n(.*?)```', guide)[1])
    shutil.copytree(ROOT / "examples", "examples")
    for name in GAME:
        command(f"new {name}")
        command(f"export {name}.toml -o {name}.pscene")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["xvfb-run", "--auto-servernum", "sh", "-e", "play.sh", "30", "dump"],
        check=True,
        env=os.environ | {"PATH": path},
    )
    assert any(Path("dump").read_bytes()[:WINDOW_BYTES])


def test_the_example_says_what_is_wrong_with_a_file(program, folder):
    packed = gallery_scene("smoke").pack()
    done = run(program, [packed, packed, packed[:-9]])
    assert (done.returncode, done.stdout) == (1, "play: the scene is cut short\n")
