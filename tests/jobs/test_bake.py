import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED_SCENES, assert_same, assert_same_table

import partsort
from partsort import Effect, Schedule, Trajectory, io

SCENE = """
fps = 23.976
start_frame = 1

[camera]
eye = [0, 0, 9]
target = [0, 0, 0]

[[effect]]
rate = [[0, 100], [0.3, 400]]
interpolation = "linear"
bursts = [[0.1, 5]]
loop = 0.7
lifetime = [0.2, 1.1]
velocity_spread = 0.05

[[effect]]
per_unit = 30
lifetime = 1
origin = { times = [0, 1], positions = [[0, 0, 0], [3, 0, 0]] }
origin_radius = 0.05
"""


@pytest.fixture
def scene(folder):
    (folder / "a.toml").write_text(SCENE)
    return "a.toml"


def contents(name):
    return {path.name: path.read_bytes() for path in Path(name).iterdir()}


def test_a_frame_is_the_scenes_effects_sorted_with_unique_ids(scene, command):
    assert command("bake a.toml --frames 1-25x12 -o a.####.npy")[:2] == (
        0,
        "wrote 3 files, a.0001.npy to a.0025.npy\n",
    )
    ramp = Schedule(
        [(0, 100), (300_000, 400)], interpolation="linear", bursts=[(100_000, 5)], loop_us=700_000
    )
    path = Trajectory([0, 10**6], [(0, 0, 0), (3, 0, 0)])
    effects = [
        Effect(ramp, lifetime_us=(200_000, 1_100_000), velocity_spread=0.05),
        Effect(
            Schedule.from_distance(path, 30),
            lifetime_us=10**6,
            origin=path,
            origin_radius=0.05,
            emitter_id=1,
        ),
    ]
    live = np.concatenate([effect.at(1_001_000) for effect in effects])
    expected = live[partsort.sort_particles(live, camera=partsort.Camera((0, 0, 9), (0, 0, -1)))]
    expected["id"] = 2 * expected["id"] - 1 + expected["emitter_id"]
    assert_same_table(io.read_points("a.0025.npy"), expected)
    assert len(set(expected["id"])) == len(expected) > 200
    assert len(io.read_points("a.0001.npy")) == 0


@pytest.mark.parametrize("extension", ["ply", "usdc"])
def test_any_split_of_the_frames_gives_the_same_bytes(scene, command, extension):
    if extension == "usdc":
        pytest.importorskip("pxr.Usd")
    command(f"bake a.toml --frames 1-9 -o whole/a.#.{extension}")
    for frames in ("9,2", "3-8", "1"):
        command(f"bake a.toml --frames {frames} -o split/a.#.{extension}")
    assert command(f"bake a.toml --frames 1-9 -o jobs/a.#.{extension} --jobs 2")[0] == 0
    with ThreadPoolExecutor(3) as pool:
        io.bake(
            pickle.loads(pickle.dumps(io.read_scene(scene))),
            f"threads/a.#.{extension}",
            frames=range(1, 10),
            executor=pool,
        )
    assert len(contents("whole")) == 9 + 1  # with the stamp
    assert contents("whole") == contents("split") == contents("jobs") == contents("threads")


@pytest.mark.cluster
def test_a_dask_cluster_gives_the_same_bytes(scene, command):
    distributed = pytest.importorskip("distributed")
    command("bake a.toml --frames 1-9 -o local/a.#.ply")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        assert (
            command(
                f"bake a.toml --frames 1-9 -o farm/a.#.ply --scheduler {cluster.scheduler_address}"
            )[0]
            == 0
        )
    assert contents("farm") == contents("local")


@pytest.mark.parametrize("order", ["--jobs 2", "--order steady"])
def test_a_killed_bake_leaves_only_whole_frames_and_resumes(scene, command, order):
    line = f"bake a.toml --frames 1-300 -o killed/a.####.ply {order}"
    with subprocess.Popen(
        [sys.executable, "-m", "partsort", *line.split()], stderr=subprocess.PIPE
    ) as process:
        while not Path("killed/a.0020.ply").exists():
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
        process.communicate(timeout=60)  # the workers hold its standard error until they end
    left = {
        path.name: (path.read_bytes(), path.stat().st_ino) for path in Path("killed").glob("*.ply")
    }
    for frame in ("0020", "0300"):
        Path(f"killed/.a.{frame}.ply.abcdefgh.partial").mkdir()
    assert len(left) < 300

    assert command(f"{line} --resume")[1].startswith(f"wrote {300 - len(left)} files")
    command(line.replace("killed", "whole").replace("--jobs 2", ""))
    assert contents("killed") == contents("whole")
    assert all(
        (Path("killed", name).read_bytes(), Path("killed", name).stat().st_ino) == was
        for name, was in left.items()
    )


def test_steady_order_from_the_scene_holds_and_is_not_split(scene, command):
    Path(scene).write_text(SCENE + "[sort]\nsteady = 5\n")
    command("bake a.toml --frames 1-9 -o a.#.ply")
    assert io.audit_files("a.#.ply")["swaps"].sum() == 0
    for farm in ("--jobs 2", "--scheduler tcp://127.0.0.1:1"):
        assert "frames in sequence" in command(f"bake a.toml --frames 1-9 -o b.#.ply {farm}")[2]


def test_frames_before_the_start_are_noted(scene, command):
    assert "starts at frame 1" in command("bake a.toml --frames -3-0 -o a.#.ply")[2]


def test_an_error_in_a_worker_is_one_line(scene, command):
    Path(scene).write_text(SCENE + "max_particles = 5\n")
    code, _, error = command("bake a.toml --frames 20 -o a.#.ply --jobs 2")
    assert (code, error.count("\n"), "frame 20" in error, "max_particles=5" in error) == (
        2,
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "velocity_spread",
            "velocty_spread",
            r"\[\[effect\]\] 1: unknown key 'velocty_spread'; did you mean 'velocity_spread'",
        ),
        ("lifetime = 1", "lifetime_us = 1", r"\[\[effect\]\] 2.*'lifetime'.*seconds"),
        ("velocity_spread", "gravity", "unknown key 'gravity'; did you mean 'acceleration'"),
        ("velocity_spread", "lift", "unknown key 'lift'; the manual's reference"),
        ("fps", "FPS", "did you mean 'fps'"),
        ("target", "taget", r"\[camera\].*'target'"),
        ("times", "time", "origin: .*'times'"),
        ("[[effect]]", "[[effects]]", "did you mean 'effect'"),
        ("lifetime = 1", "lifetime = 0", "lifetime must be a positive"),
        ("lifetime = 1", 'lifetime = "1s"', "lifetime.*must be a number"),
        ("lifetime = 1", "", "'lifetime' is missing"),
        ("start_frame = 1", "frames = [1, 9]", "not a list"),
        ("start_frame = 1", "sort = { steady = true }", "steady must be a number"),
        ("per_unit = 30", "", "emits nothing"),
        ("per_unit = 30", "per_unit = 30\nloop = 1", "per_unit"),
        ("[[effect]]", "[[effect]]\nemitter_id = 0", "emitter_id 0 is taken"),
        ("fps = 23.976", "fps = 23,976", "line 2"),
        pytest.param("23.976", "[" * 5000 + "]" * 5000, "nested", id="deep"),
    ],
)
def test_a_mistake_in_a_scene_is_named(scene, old, new, message):
    Path(scene).write_text(SCENE.replace(old, new))
    with pytest.raises(ValueError, match=f"a.toml: .*{message}"):
        io.read_scene(scene)


@pytest.mark.parametrize("name", sorted(path.name for path in (RELEASED_SCENES).glob("*.toml")))
def test_the_shipped_scenes_bake(folder, name):
    (path,) = io.bake(RELEASED_SCENES / name, "a.ply", frames=50)
    emitters = {effect.emitter_id for effect in io.read_scene(RELEASED_SCENES / name).effects}
    assert set(io.read_points(path)["emitter_id"]) == emitters


SHOT = """#usda 1.0
def Xform "rocket" {
    double3 xformOp:translate.timeSamples = { 1001: (0, 0, 0), 1100: (0, 99, 0) }
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def Xform "nozzle" {
        float xformOp:rotateX = 90
        uniform token[] xformOpOrder = ["xformOp:rotateX"]
    }
}
def Xform "crane" {
    float xformOp:rotateY.timeSamples = { 1001: 0, 1100: 99 }
    uniform token[] xformOpOrder = ["xformOp:rotateY"]
    def Camera "camera" {
        double3 xformOp:translate = (0, 50, 100)
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
}
"""
ROCKET = """
fps = 25
start_frame = 1001
frames = "1001-1100"
up_axis = "Z"
meters_per_unit = 0.01
camera = { usd = "shot.usda" }
[[effect]]
per_unit = 10
lifetime = 2
origin = { usd = "shot.usda", prim = "/rocket/nozzle" }
velocity = [0, 0, 5]
"""


def test_a_rocket_trail_on_an_animated_prim_bakes_and_reads_back_whole(folder, command):
    Usd = pytest.importorskip("pxr.Usd")
    (folder / "shot").mkdir()
    (folder / "shot/shot.usda").write_text(SHOT)
    (folder / "shot/rocket.toml").write_text(
        ROCKET + ROCKET[ROCKET.index("[[") :] + "origin_radius = 1\n"
    )
    assert "never overwritten" in command("bake shot/rocket.toml -o shot/shot.usda")[2]
    assert (
        command("bake shot/rocket.toml -o one/trail.usd")[0]
        == command("bake shot/rocket.toml -o two/trail.usd --jobs 2")[0]
        == 0
    )
    assert contents("one") == contents("two")

    stage = Usd.Stage.Open("one/trail.usd")
    keys = (
        "startTimeCode",
        "endTimeCode",
        "timeCodesPerSecond",
        "framesPerSecond",
        "upAxis",
        "metersPerUnit",
    )
    assert [stage.GetMetadata(key) for key in keys] == [1001, 1100, 25, 25, "Z", 0.01]
    scene = pickle.loads(pickle.dumps(io.read_scene("shot/rocket.toml")))
    for frame in range(1001, 1101):
        baked, live = io.read_points("one/trail.usd", frame=frame), scene.at(frame)
        assert len(baked) == 20 * min(frame - 1001, 50)
        assert_same_table(
            baked[baked["id"].argsort()][list(live.dtype.names)], live[live["id"].argsort()]
        )
    # The nozzle points down, so a particle is born at 25 units a second and falls back at 5.
    plain = baked[baked["emitter_id"] == 0]
    np.testing.assert_allclose(plain["y"], 99 - 30 * plain["age_us"] / 1e6, atol=1e-4)
    report = io.audit_files("one/trail.usd", camera="shot/shot.usda")
    assert_same(report["worst_inversion"], np.zeros(100))
    assert report["swaps"].sum() > 0


@pytest.mark.parametrize("first", ["2", "2-3", "5-6"])
def test_resuming_one_usd_file_gives_all_the_frames(scene, command, first):
    pytest.importorskip("pxr.Usd")
    command(f"bake a.toml --frames {first} -o a.usda")
    assert command("bake a.toml --frames 1-4 -o a.usda --resume")[1] == "wrote a.usda\n"
    command(f"bake a.toml --frames 1-4,{first} -o whole.usda")
    assert Path("a.usda").read_bytes() == Path("whole.usda").read_bytes()
    assert command("bake a.toml --frames 1-2 -o a.usda --resume")[1] == "wrote 0 files\n"
