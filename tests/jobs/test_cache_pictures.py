"""A cache gives its scene's picture, with default settings."""

import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import packed_splats
import pytest
from support import DATA

from partsort import Camera, Effect, Look, Order, Scene, io
from partsort.cli import gallery
from partsort.jobs.source import Source

viz = pytest.importorskip("partsort.viz")
Image = pytest.importorskip("PIL.Image")

SIZE = (160, 120)
NAMES = ["a.####.ply", "a.####.npy", "a.####.csv", "a.####.pcache", "a.usdc"]
CAMERA = Camera.look_at((1, 2, 5), (0, 0.5, 0), fov_y_deg=35)
TEXTURE = np.random.default_rng(0).integers(0, 256, (8, 16, 4), dtype="u1")
PUFFS = Effect(60, lifetime_us=10**6, speed=1, cone_deg=60, size=0.5, color=(0.9, 0.4, 0.1, 0.7))
TEXTURED = PUFFS.replace(look=Look(TEXTURE, sheet=(2, 1), play="random", additive=[(0, 1), (1, 0)]))
SCENE = Scene(
    [TEXTURED, PUFFS], fps=30, frames="20-22", camera=CAMERA, order=Order("crossfade", depth_step=1)
)


def pictures(source, **options):
    paths = viz.render_frames(source, "seen/a.####.png", size=SIZE, **options)
    return np.stack([np.asarray(Image.open(path), int) for path in paths])


def assert_same_pictures(cache, scene, **options):
    expected = pictures(scene, **options)
    assert np.ptp(expected, axis=(0, 1, 2)).max() > 30
    assert np.abs(pictures(cache) - expected).max() <= 2


@pytest.fixture(params=NAMES)
def name(request, folder):
    if ".usd" in request.param:
        pytest.importorskip("pxr.Usd")
    return request.param


@pytest.mark.parametrize("scene_name", gallery.names())
def test_the_gallery(name, scene_name):
    gallery.copy_scene(scene_name, Path("a.toml"), with_schema=False)
    scene = io.read_scene("a.toml")
    frames = list(scene.frames[len(scene.frames) // 3 :][:15:7])
    io.bake("a.toml", name, frames=frames)
    assert_same_pictures(name, scene, frames=frames)


@pytest.mark.parametrize("display", ["srgb", "raw"])
def test_copying_the_visible_files_is_enough(name, display):
    scene = SCENE.replace(display=display)
    io.bake(scene, f"out/{name}")
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree("out")
    assert_same_pictures(f"copy/{name}", scene)


@pytest.mark.parametrize("own_frames", [{}, {"frames": "1-60"}])
def test_a_few_frames_of_a_scene_with_no_camera_are_seen_from_the_same_place(name, own_frames):
    scene = Scene([TEXTURED, PUFFS], **own_frames)
    io.bake(scene, name, frames="5-7")
    assert_same_pictures(name, scene, frames="5-7")


def test_a_texture_is_baked_and_passed_on_with_no_pillow(folder):
    np.save("texture.npy", TEXTURE)
    script = """
import sys
sys.modules["PIL"] = None
import numpy as np
from partsort import Camera, Effect, Look, io
effect = Effect(60, lifetime_us=10**6, speed=1, look=Look(np.load("texture.npy")))
io.bake(effect, "a.####.ply", frames="5-6")
io.sort_files("a.####.ply", "b.####.ply", camera=Camera((0, 0, 5), (0, 0, -1)))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    (texture,) = Path().glob("b.*.png")
    with Image.open(texture) as image:
        assert np.array_equal(image, TEXTURE)


def test_an_animated_usd_file_with_no_record_is_sorted(folder):
    pytest.importorskip("pxr.Usd")
    io.bake(SCENE, "a.usda")
    Path("a.usda.cache.toml").unlink()
    io.sort_files("a.usda", "b.usda", camera=CAMERA)
    assert len(io.read_points("b.usda", frame=22)) == len(SCENE.at(22))


def test_quads_that_their_instances_turn(name):
    flat = PUFFS.replace(look=Look(TEXTURE, normal=(0, 1, 0)))
    turns = {"x": [0.0, 1], "y": 0, "z": 0, "rotation": [(0.6, 0, 0, 0.8), (0, 0.6, 0.6, 0.53)]}
    scene = SCENE.replace(effects=[flat, PUFFS.replace(emitter_id=1)], instances=turns)
    io.bake(scene, name)
    baked, live = io.read_points(name, frame=21), scene.at(21)
    columns = ["id", "orient_x", "orient_y", "orient_z", "orient_w"]
    assert sorted(baked[columns].tolist()) == sorted(live[columns].tolist())
    assert_same_pictures(name, scene)


def test_one_frame_of_a_sequence_has_its_picture(folder):
    io.bake(SCENE, "v2.%03d.ply")
    assert_same_pictures("v2.021.ply", SCENE, frames=21)
    assert_same_pictures("v2.$F3.ply", SCENE)


def test_the_rate_and_the_up_axis_pass_through_ply(folder):
    io.bake(SCENE.replace(fps="30000/1001", up_axis="Z", meters_per_unit=0.01), "a.#.ply")
    viz.render_frames("a.#.ply", "a.webp", size=SIZE)
    viz.render_frames(SCENE.replace(fps="30000/1001"), "b.webp", size=SIZE)
    assert Path("a.webp").read_bytes() == Path("b.webp").read_bytes()
    assert Source("a.#.ply").fps == Fraction(30000, 1001)
    assert Source("a.#.ply").up == (0, 0, 1)
    usd = pytest.importorskip("pxr.Usd")
    io.sort_files("a.#.ply", "b.usda")
    stage = usd.Stage.Open("b.usda")
    marks = [stage.GetMetadata(key) for key in ("timeCodesPerSecond", "upAxis", "metersPerUnit")]
    assert marks == [30000 / 1001, "Z", pytest.approx(0.01)]


def test_a_row_for_each_particle_unless_the_job_asks_for_a_cross_fade(command):
    command("new campfire")
    scene = io.read_scene("campfire.toml")
    frame, count = 80, len(scene.at(80))
    for flags, rows in [("", count), ("--order crossfade", 2 * count), ("--band 1", 2 * count)]:
        assert command(f"bake campfire.toml --frames {frame} -o a.ply {flags}")[0] == 0
        assert len(io.read_points("a.ply")) == rows
        assert_same_pictures("a.ply", scene, frames=frame)
        assert flags or io.audit_files("a.ply")["worst_inversion"] == 0


def test_a_moving_usd_camera_is_kept_without_its_file(name):
    pytest.importorskip("pxr.Usd")
    Path("shot.usda").write_text(
        '#usda 1.0\ndef Camera "eye" {\n'
        "double3 xformOp:translate.timeSamples = { 16: (-1, 0, 9), 18: (1, 1, 7) }\n"
        'uniform token[] xformOpOrder = ["xformOp:translate"]\n}\n'
    )
    scene = SCENE.replace(camera="shot.usda")
    expected = pictures(scene)
    io.bake(scene, name)
    Path("shot.usda").unlink()
    assert np.abs(pictures(name) - expected).max() <= 2


@pytest.mark.parametrize("lens", [{}, {"ortho_height": 3}, {"shift": (0.1, -0.2), "up": (1, 1, 0)}])
def test_usd_has_the_camera_as_a_prim(folder, lens):
    pytest.importorskip("pxr.Usd")
    cameras = [CAMERA.replace(eye=(x, 2, 5), **lens) for x in (1, 1.5, 2)]
    for given in (cameras[0], cameras):
        io.bake(SCENE, "a.usda", camera=given)
        assert np.abs(pictures(SCENE, camera="a.usda") - pictures(SCENE, camera=given)).max() <= 1


def test_sort_passes_the_picture_on_with_its_new_camera(command):
    io.bake(SCENE, "a.#.ply")
    assert command("sort a.#.ply -o side/b.#.npy --eye 5 0 0 --target 0 0 0")[0] == 0
    assert len(io.read_points("side/b.20.npy")) == len(SCENE.at(20))
    assert_same_pictures("side/b.#.npy", SCENE, camera=Camera.look_at((5, 0, 0), (0, 0, 0)))


def test_an_order_that_is_a_function_is_drawn_as_it_was_written(folder):
    scene = SCENE.replace(order=lambda table, camera: np.argsort(table["x"]))
    io.bake(scene, "a.#.npy")
    assert_same_pictures("a.#.npy", scene)
    side = Camera.look_at((5, 0, 0), (0, 0, 0))
    io.sort_files("a.#.npy", "b.#.npy", camera=side)
    assert_same_pictures("b.#.npy", scene, camera=side, order="exact")


def test_the_audit_and_the_viewer_use_the_record(folder):
    scene = SCENE.replace(order="exact")
    io.bake(scene, "a.#.ply")
    of_cache, of_scene = (io.audit_files(source, pixels=True) for source in ("a.#.ply", scene))
    assert of_cache.tolist() == of_scene.tolist()
    pytest.importorskip("anywidget")
    viewer = viz.view("a.#.ply")
    assert (viewer.camera, viewer._feed.style.look) == (CAMERA, {0: TEXTURED.look})


@pytest.mark.parametrize("extension", [".ply", ".npy", ".csv", ".splat", ".usdc"])
@pytest.mark.parametrize("given", ["in.ply", "in.spz"])
def test_splats_stay_the_same_way_up(command, given, extension):
    if extension == ".usdc":
        pytest.importorskip("pxr.Usd")
    splats = packed_splats.made_up(2, 0) | {"x": [1, -1], "y": [1, -1], "z": [0, 0]}
    splats |= {"opacity": [3, 3], "f_dc_0": [1.5, -1.5], "f_dc_2": [-1.5, 1.5]}
    splats |= {name: [-1, -1] for name in packed_splats.SCALES}
    io.write_points("in.ply", splats)
    Path("in.spz").write_bytes(packed_splats.spz(splats, 3))
    assert command(f"sort {given} -o a{extension} --eye 0 0 9 --target 0 0 0")[0] == 0
    assert command(f"sort a{extension} -o b{extension} --eye 0 0 9 --target 0 0 0")[0] == 0
    expected = pictures(given, order="exact")
    differences = [
        np.abs(pictures(f"b{extension}", order="exact") - seen).mean()
        for seen in (expected, expected[:, ::-1])
    ]
    assert differences[0] < 0.1 * differences[1]


def test_the_stored_cache_keeps_its_picture(folder):
    stored = DATA / "stored" / "v4" / "cache"
    source = Source(stored / "puffs.##.ply")
    assert (source.frames, source.fps, source.up) == ([20, 21], 30, (0, 0, 1))
    assert (source.style().look, source.style().display) == ({0: TEXTURED.look}, "raw")
    assert source.own_order == SCENE.order
    assert [source.camera_at(frame) for frame in (20, 21)] == [
        CAMERA,
        CAMERA.replace(eye=(2, 2, 5)),
    ]
    assert pictures(stored / "puffs.##.ply").max() > 100


def test_a_released_cache_opens_as_plain_points():
    source = Source(DATA / "stored" / "v3" / "cache.####.ply")
    assert (source.frames, source.has_camera, source.style().look) == ([30], False, None)
