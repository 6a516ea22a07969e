"""One picture: the gallery in Cycles and in EEVEE, beside partsort's own picture of each scene.

Of Blender's settings, only the view transform, the size and the samples are changed, and the
denoiser and the dither are off. Run with ``-s`` to see each difference.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from numpy.lib.stride_tricks import sliding_window_view
from one_picture import BLACK, FRAMES, gallery_scene, mean_difference, reference
from PIL import Image

import partsort
from partsort import blender, io, viz

bpy.utils.expose_bundled_modules()

SIZE = (160, 120)
#: In EEVEE a sample is slow without a GPU, and in Cycles few samples are grainy.
SAMPLES = {"Cycles": 64, "EEVEE": 24}
TOLERANCE = 8  # levels of 255
ENGINES = {
    "Cycles": "CYCLES",
    "EEVEE": "BLENDER_EEVEE" if bpy.app.version >= (5,) else "BLENDER_EEVEE_NEXT",
}


@pytest.fixture(autouse=True)
def _empty_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.read_factory_settings(use_empty=True)


def look_through(camera):
    """Gives Blender's scene a camera of a scene that is Y up."""
    back = -np.divide(camera.forward, np.linalg.norm(camera.forward))
    right = np.cross(camera.up, back)
    right /= np.linalg.norm(right)
    place = np.eye(4)
    place[:3] = np.transpose([right, np.cross(back, right), back, camera.eye])
    lens = bpy.data.cameras.new("eye")
    lens.sensor_fit = "VERTICAL"
    lens.angle_y = np.radians(camera.fov_y_deg)
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("eye", lens)
    scene.camera.matrix_world = Matrix.Rotation(np.pi / 2, 4, "X") @ Matrix(place)
    scene.collection.objects.link(scene.camera)


def rendered(engine, size=SIZE, samples=None):
    scene = bpy.context.scene
    scene.render.engine = ENGINES[engine]
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.cycles.samples = scene.eevee.taa_render_samples = samples or SAMPLES[engine]
    scene.cycles.use_denoising, scene.render.dither_intensity = False, 0
    scene.view_settings.view_transform = "Standard"
    # Mesa's software renderer draws stray lines where it filters anisotropically.
    bpy.context.preferences.system.anisotropic_filter = "FILTER_0"
    bpy.ops.render.render()
    path = Path(f"{engine}.png").absolute()
    bpy.data.images["Render Result"].save_render(str(path))
    return np.asarray(Image.open(path).convert("RGB"), float)


def show_by(way, shot, frame):
    if way == "scene":
        blender.show(shot)
        look_through(shot.camera_at(frame))
    elif way == "sequence":
        io.bake(shot, "bake.####.ply", frames=[frame])
        blender.show("bake.####.ply")
        look_through(shot.camera_at(frame))
    else:
        io.bake(shot, "bake.usd", frames=[frame, frame + 1])
        bpy.ops.wm.usd_import(filepath=str(Path("bake.usd").absolute()))
        blender.apply_looks("particles")
        bpy.context.scene.camera = bpy.data.objects["camera"]
    bpy.context.scene.frame_set(frame)


@pytest.mark.parametrize("way", ["scene", "sequence", "USD"])
@pytest.mark.parametrize("name", FRAMES)
def test_the_gallery(name, way):
    shot, frame = gallery_scene(name), FRAMES[name]
    show_by(way, shot, frame)
    true = reference(shot, frame, SIZE)
    levels = {engine: mean_difference(rendered(engine), true) for engine in ENGINES}
    print(f"\n{name} from its {way}:", *(f"{engine} {d:.1f}" for engine, d in levels.items()))
    assert max(levels.values()) < TOLERANCE


# ---- The cases that the gallery would hide ----

FRONT = partsort.Camera((0, 0, 6), (0, 0, -1), fov_y_deg=40)
ONE = partsort.Schedule(bursts=[(0, 1)])


def opaque(*rgb):
    return np.full((4, 4, 4), (*rgb, 255), np.uint8)


def shown(effects, **options):
    """Shows a scene of these effects at its frame 1, and returns partsort's picture of that."""
    shot = io.Scene(effects, camera=FRONT, order="exact", **options)
    blender.show(shot)
    look_through(FRONT)
    return reference(shot, 1, SIZE)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_grey_of_a_fifth_is_124(engine):
    look = partsort.Look(opaque(255, 255, 255))
    true = shown(partsort.Effect(ONE, lifetime_us=10**6, size=2, color=(0.2,) * 3, look=look))
    assert true[60, 80].tolist() == [124] * 3
    assert np.abs(rendered(engine, samples=4)[60, 80] - 124).max() <= 1


@pytest.mark.parametrize("engine", ENGINES)
def test_points_with_no_look_are_round_and_in_order(engine):
    balls = {"shape": partsort.Disc(1), "direction": (1, 0, 0), "size": 2.5, "lifetime_us": 10**6}
    balls["tint"] = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    true = shown(partsort.Effect(partsort.Schedule(bursts=[(0, 12)]), **balls))
    assert mean_difference(rendered(engine), true) < 2


@pytest.mark.parametrize(
    ("engine", "count"), [("Cycles", 20), ("EEVEE", 7), ("EEVEE", 20)], ids=str
)
def test_effects_with_textures_of_their_own_are_in_one_order(engine, count):
    """Seven textures fit in one material. Of twenty, EEVEE can only be asked to draw each."""
    colors = np.random.default_rng(0).integers(40, 256, (count, 3))
    overlap = (engine, count) != ("EEVEE", 20)
    effects = [
        partsort.Effect(
            ONE,
            lifetime_us=10**6,
            origin=(n % 5 - 2, n // 5 - 1.5, n * 3 % 7 / 20),
            size=1.7 if overlap else 0.8,
            look=partsort.Look(opaque(*color)),
        )
        for n, color in enumerate(colors)
    ]
    true = shown(effects)
    is_inside = np.ptp(sliding_window_view(true, (5, 5), (0, 1)), axis=(3, 4)).max(axis=2) == 0
    assert np.abs(rendered(engine, samples=4) - true)[2:-2, 2:-2][is_inside].max() <= 2


def test_a_thousand_layers_of_smoke_are_not_darkened():
    layers = partsort.Schedule(bursts=[(0, 1000)])
    look = partsort.Look(opaque(255, 255, 255))
    haze = {"origin_radius": 0.5, "size": 4, "color": (0.5, 0.5, 0.5, 0.002), "look": look}
    true = shown(partsort.Effect(layers, lifetime_us=10**6, **haze))
    picture = rendered("Cycles", size=(8, 6), samples=1024)
    assert abs(picture[2:4, 3:5].mean() - true[60, 80].mean()) < 4


@pytest.mark.parametrize("facing", ["normal", "axis"])
@pytest.mark.parametrize("way", ["scene", "USD"])
def test_a_quad_turns_with_its_instance(way, facing):
    look = partsort.Look("flame", play="random", **{facing: (0, 1, 0)})
    mark = partsort.Effect(ONE, lifetime_us=10**6, size=2.5, rotation_deg=30, look=look)
    walls = {"id": [0, 1], "x": [-1.2, 1.2], "rotation": [(0.6, 0, 0, 0.8), (0.5, 0.1, 0.5, 0.7)]}
    true = shown(mark, instances=walls)
    if way == "USD":
        bpy.data.objects.remove(bpy.data.objects["partsort"])
        io.bake(io.Scene(mark, instances=walls, frames="1-2"), "bake.usd")
        bpy.ops.wm.usd_import(filepath=str(Path("bake.usd").absolute()))
        blender.apply_looks("particles")
    assert mean_difference(rendered("Cycles"), true) < 3


@pytest.mark.parametrize("way", ["scene", "sequence", "USD"])
def test_ribbons_among_tumbling_quads_in_a_cross_fade(way):
    common = {"lifetime_us": 10**6, "size": 0.6}
    looks = partsort.Look("ring", ribbon=True), partsort.Look("flame", normal=(0, 1, 0))
    arc = {"velocity": (0.3, 7, 1), "acceleration": (3, -12, 0), "origin": (-1, -1, 0)}
    effects = [
        partsort.Effect(30, look=looks[0], color=(1, 0.3, 0.2), **arc, **common),
        partsort.Effect(20, look=looks[1], tumble_deg=(90, 400), origin_radius=1.5, **common),
    ]
    order = partsort.Order("crossfade", depth_step=0.5)
    pair = {"id": [0, 1], "x": [-1.2, 1.2]}
    shot = io.Scene(effects, camera=FRONT, order=order, instances=pair, frames="40-41")
    show_by(way, shot, 40)
    true = reference(shot, 40, SIZE)
    assert max(mean_difference(rendered(engine), true) for engine in ENGINES) < TOLERANCE


def test_eevee_keeps_a_leaning_quad_in_its_cell():
    look = partsort.Look("flame", play="random", normal=(0, 1, 0))
    leaves = {"lifetime_us": 10**6, "origin_radius": 2, "size": 1.5, "tumble_deg": (90, 400)}
    true = shown(partsort.Effect(partsort.Schedule(bursts=[(0, 12)]), look=look, **leaves))
    assert mean_difference(rendered("EEVEE", samples=8), true) < TOLERANCE


@pytest.mark.parametrize("age_us", [0, 30_000, 500_000])
def test_a_streak_that_comes_at_the_eye_is_as_long_as_its_age_allows(age_us):
    look = partsort.Look(stretch_us=100_000)
    star = {"x": [1.0], "y": 0.5, "z": 2, "vx": 0, "vy": 3, "vz": 100, "size": 1}
    star["age_us"] = age_us
    blender.show(star, look=look).rotation_euler.x = np.pi / 2
    look_through(FRONT)
    true = viz.render(star, FRONT, size=SIZE, background=BLACK, look=look)
    assert mean_difference(rendered("Cycles"), np.asarray(true, float)) < 4
