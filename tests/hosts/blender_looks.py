"""Looks in real Blender: what Cycles draws, beside partsort's own picture of the same particles."""

import shutil
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Vector
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import partsort
from partsort import Look, blender, io, viz
from partsort.look.look import pixels_of

bpy.utils.expose_bundled_modules()

SIZE = (160, 120)
#: The mean difference from partsort's picture, in levels of 255, over pixels that either lights.
TOLERANCE = 2.5
#: For fine detail at a fifth of its size, where partsort's mipmaps are softer than Cycles' samples.
SHRUNK_TOLERANCE = 4

#: Six cells, each with a colour of its own and an F, which shows any turn or mirroring.
SHEET = np.zeros((2, 32, 3, 32, 4), np.uint8)
for index, rgb in enumerate(np.ndindex(2, 2, 2)):
    if 1 <= index <= 6:
        cell = SHEET[(index - 1) // 3, :, (index - 1) % 3]
        cell[:] = (*(40 + 200 * np.array(rgb)), 90)
        cell[3:29, 6:12, 3] = cell[3:9, 6:27, 3] = cell[14:19, 6:21, 3] = 255
SHEET = SHEET.reshape(64, 96, 4)
LETTER = SHEET[32:, 64:]
WHITE = np.full((4, 4, 4), 255, np.uint8)

TABLE = {
    "id": np.arange(5),
    "x": [-1.7, 1.6, 0, -1.2, 0.6],
    "y": [0, 0.3, -1.4, 1.6, 1.5],
    "z": [0.8, 0.9, -0.9, -1.0, -0.4],
    "vx": [2.0, 0, -1, 0, 1],
    "vy": [1.0, 3, 0, 0, -2],
    "vz": [0.0, 0, 1.5, 0, 1],
    "size": [1.3, 1.2, 1.4, 1.5, 1.7],
    "red": [1, 0.9, 0.5, 1, 1.4],
    "green": [1, 0.8, 1, 0.6, 0.9],
    "blue": [1, 1, 0.7, 0.5, 0.8],
    "alpha": [1, 0.6, 0.8, 0.9, 0.7],
    "rotation_deg": [0, 30, 100, -45, 200],
    "age_us": [0, 130_000, 480_000, 770_000, 2_000_000],
    "lifetime_us": [1e6, 1e6, 1e6, 1e6, 2e6],
    "emitter_id": np.uint32([0, 2**32 - 1, 5, 5, 9]),
}
LOOKS = {
    "soft": Look(),
    "texture": Look(LETTER),
    "over life": Look(SHEET, sheet=(3, 2)),
    "at a rate": Look(SHEET, sheet=(3, 2), play=7.3),
    "random": Look(SHEET, sheet=(3, 2), play="random"),
    "first cells": Look(SHEET, sheet=(3, 2), cells=5, play=7.3),
    "uneven cells": Look(SHEET[:-1, :-1], sheet=(3, 2), cells=4),
    "built in": Look("smoke", play=5),
    "aspect": Look(LETTER, aspect=1.7),
    "normal": Look(LETTER, normal=(0.3, -0.4, 1), aspect=1.3),
    "normal along y": Look(LETTER, normal=(0, 2, 0)),
    "normal against y": Look(LETTER, normal=(0, -1, 0)),
    "axis": Look(LETTER, axis=(0.6, -0.8, 2), aspect=1.3),
    "streaks": Look(LETTER, stretch_us=400_000, aspect=0.6),
    "additive": Look(LETTER, additive=1, aspect=2),
    "additive curve": Look(LETTER, additive=[(0.1, 1), (0.6, 0.1), (0.9, 0.8)], aspect=2),
    "by emitter": {2**32 - 1: Look(LETTER), 5: Look(SHEET, sheet=(3, 2), stretch_us=300_000)},
}


@pytest.fixture(autouse=True)
def _empty_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = SIZE


def add_camera(eye=(2, -7, 3), kind="PERSP"):
    """It looks at the origin, with a little roll."""
    camera = bpy.data.objects.new("eye", bpy.data.cameras.new("eye"))
    camera.data.type, camera.location = kind, eye
    camera.rotation_euler = Vector(eye).to_track_quat("Z", "Y").to_euler()
    camera.rotation_euler.rotate_axis("Z", 0.2)
    bpy.context.scene.collection.objects.link(camera)
    bpy.context.scene.camera = camera
    return camera


def rendered_as_set():
    scene = bpy.context.scene
    scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
    bpy.ops.render.render()
    bpy.data.images["Render Result"].save_render(str(Path("out.png").absolute()))
    return np.asarray(Image.open("out.png").convert("RGB"), float)


def rendered():
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 16, False
    scene.cycles.min_transparent_bounces = 1024  # so that few samples leave no grain
    scene.cycles.filter_width = 1
    return rendered_as_set()


def preview(table, look, camera=None):
    camera = camera or blender.read_camera()
    order = partsort.sort_particles(table, camera=camera)
    how = {"size": SIZE, "background": (0, 0, 0), "display": "srgb"}
    return np.asarray(viz.render(table, camera, order=order, look=look, **how), float)


def assert_alike(picture, true, tolerance=TOLERANCE):
    lit = picture.any(axis=2) | true.any(axis=2)
    assert lit.sum() > 1000
    assert np.abs(picture - true)[lit].mean() < tolerance


def imported(path):
    bpy.ops.wm.usd_import(filepath=str(Path(path).absolute()))
    return bpy.data.objects["particles"]


def three_layers(**options):
    common = {"lifetime_us": (600_000, 900_000), "origin_radius": 1.5, "velocity_spread": 1.5}
    common |= {"size": 1.1, "rotation_deg": (0, 360), "color": (1.2, 0.8, 0.6, 0.7)}
    looks = {
        1: Look(SHEET, sheet=(3, 2), play=4, additive=[(0, 1), (1, 0)]),
        4: Look("flame", stretch_us=300_000),
        6: None,
    }
    effects = [partsort.Effect(6, emitter_id=n, look=look, **common) for n, look in looks.items()]
    return io.Scene(effects, **({"frames": "0-20", "up_axis": "Z"} | options)), looks


# ---- show ----


@pytest.mark.parametrize("name", LOOKS)
def test_cycles_draws_a_look_as_partsort_does(name):
    blender.show(TABLE, look=LOOKS[name])
    add_camera()
    tolerance = SHRUNK_TOLERANCE if name == "built in" else TOLERANCE
    assert_alike(rendered(), preview(TABLE, LOOKS[name]), tolerance)


@pytest.mark.parametrize("name", ["texture", "streaks", "normal", "axis"])
def test_under_an_orthographic_camera(name):
    add_camera(kind="ORTHO")
    blender.show(TABLE, look=LOOKS[name])
    assert_alike(rendered(), preview(TABLE, LOOKS[name]))


def test_a_column_of_variants_picks_the_cells():
    table = TABLE | {"variant": [0, 0.5, 0.99, 0.2, 1]}
    add_camera()
    blender.show(table, look=LOOKS["random"])
    assert_alike(rendered(), preview(table, LOOKS["random"]))


def test_quads_follow_a_camera_that_moves():
    camera = add_camera()
    for frame, turn in ((1, 0), (9, 1.3)):
        camera.rotation_euler.rotate_axis("Z", turn)
        camera.keyframe_insert("rotation_euler", frame=frame)
    blender.show(TABLE, look=LOOKS["texture"])
    bpy.context.scene.frame_set(9)
    assert_alike(rendered(), preview(TABLE, LOOKS["texture"]))


@pytest.mark.parametrize("normal", [None, (0, 0, 1)])
def test_hundreds_in_one_place_all_add_their_light(normal):
    table = {"x": np.zeros(400), "y": 0, "z": 0, "size": 1, "alpha": 0.002}
    table |= {"id": np.arange(400), "red": 1.0, "green": 1.0, "blue": 1.0}
    look = Look(LETTER, additive=1, normal=normal)
    add_camera((1, -3, 6))
    blender.show(table, look=look)
    picture, true = rendered(), preview(table, look)
    assert_allclose(picture[true > 100].mean(), true[true > 100].mean(), rtol=0.06)


@pytest.mark.parametrize("way", ["show", "bake"])
def test_motion_blur_smears_a_quad_along_its_velocity(way):
    bullet = partsort.Effect(
        partsort.Schedule(bursts=[(0, 1)]),
        lifetime_us=10**7,
        origin=(-48, 0, 0),
        velocity=(48, 0, 0),
        size=0.5,
        look=Look(WHITE),
    )
    shot, scene = io.Scene(bullet, frames="22-26", up_axis="Z"), bpy.context.scene
    if way == "show":
        blender.show(shot)
    else:
        io.bake(shot, "bullet.usd")
        blender.apply_looks(imported("bullet.usd"), shot)
    add_camera((0, -8, 0), "ORTHO").rotation_euler = np.pi / 2, 0, 0
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    scene.frame_set(24)
    rows, across = np.nonzero(rendered().max(axis=2) > 10)
    unit = SIZE[0] / 6  # pixels
    assert_allclose([np.ptp(rows) / unit, np.ptp(across) / unit], [0.5, 2.5], atol=0.15)


def test_motion_blur_does_not_join_quads_that_change_their_order():
    camera, scene = add_camera((0, -8, 0), "ORTHO"), bpy.context.scene
    for frame, turn in ((1, -0.002), (3, 0.002)):
        camera.rotation_euler = np.pi / 2, 0, turn
        camera.keyframe_insert("rotation_euler", frame=frame)
    blender.show({"x": [-2, 2], "y": 0, "z": 0, "size": 1})
    scene.render.use_motion_blur = True
    scene.frame_set(2)
    lit = rendered().any(axis=(0, 2))
    assert (lit[26], lit[50:110].any(), lit[133]) == (True, False, True)


def test_a_row_that_is_not_finite_is_left_out():
    table = TABLE | {"y": [0, np.nan, -1.4, np.inf, 1.5]}
    add_camera()
    cloud = blender.show(table, look=LOOKS["texture"])
    parts = cloud.evaluated_get(bpy.context.evaluated_depsgraph_get()).evaluated_geometry()
    assert len(parts.mesh.polygons) == 3


def test_a_scenes_own_looks_and_a_dict_that_changes_one():
    shot, looks = three_layers()
    add_camera()
    for given in (None, {4: Look(LETTER)}):
        cloud = blender.show(shot, look=given)
        bpy.context.scene.frame_set(20)
        assert_alike(rendered(), preview(shot.at(20), looks | (given or {})))
    assert_allclose(partsort.positions(blender.read_points(cloud)), partsort.positions(shot.at(20)))


def test_showing_again_keeps_a_changed_material_and_leaves_nothing_behind():
    def counts():
        data = bpy.data
        return len(data.node_groups), len(data.materials), len(data.images), len(cloud.modifiers)

    cloud = blender.show(TABLE, look=Look("ring"))
    first = counts()
    cloud.data.materials[0].name = "mine"
    blender.show(TABLE, look=Look("ring", aspect=2))
    assert (counts(), "mine" in bpy.data.materials) == (first, True)
    blender.show(TABLE)
    assert counts() == (3, 2, 0, 2)
    assert set(blender.read_points(cloud).dtype.names) <= set(TABLE)


def test_two_textures_of_one_size_are_told_apart():
    add_camera()
    blender.show(TABLE, look=Look(SHEET[:32, :32]))
    blender.show(TABLE, look=Look(LETTER))
    assert_alike(rendered(), preview(TABLE, Look(LETTER)))


@pytest.mark.parametrize(
    ("look", "column"),
    [("streaks", "vx"), ("over life", "age_us"), ("random", "id"), ("by emitter", "emitter_id")],
)
def test_a_missing_column_is_named_and_nothing_is_made(look, column):
    table = {name: TABLE[name] for name in TABLE if name != column}
    with pytest.raises(ValueError, match=f"'{column}'"):
        blender.show(table, look=LOOKS[look])
    assert not [*bpy.data.objects, *bpy.data.materials]


# ---- Ribbons ----


def path_through(*places):
    x, y, z = np.transpose(places).astype(float)
    white = {"red": 1.0, "green": 1.0, "blue": 1.0, "alpha": 0.3}
    times = {"age_us": 0, "lifetime_us": 1}
    return {"id": np.arange(len(x)), "x": x, "y": y, "z": z, "size": 0.8} | times | white


def corners_of(cloud):
    parts = cloud.evaluated_get(bpy.context.evaluated_depsgraph_get()).evaluated_geometry()
    return np.reshape([v.co[:] for v in parts.mesh.vertices] if parts.mesh else [], (-1, 4, 3))


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
@pytest.mark.parametrize("texture", [None, LETTER], ids=["soft", "texture"])
def test_cycles_draws_shuffled_strands_as_partsort_does(texture, kind):
    ids = np.random.default_rng(0).permutation(24)
    life, side = ids % 12 / 11, ids // 12 * 2 - 1
    table = {"id": ids + 2**40, "strand": np.uint32(ids // 12), "size": 0.5 + life}
    table |= {"x": 5 * life - 2.5, "y": np.cos(4 * life), "z": side + np.sin(5 * life) / 2}
    table |= {"red": life, "green": 1 - life, "blue": 0.5, "alpha": 1 - life / 2}
    table |= {"age_us": 1e6 * (1 - life), "lifetime_us": 1e6}
    look = Look(texture, ribbon=True, additive=[(0, 1), (1, 0)])
    add_camera(kind=kind)
    blender.show(table, look=look)
    assert_alike(rendered(), preview(table, look))


def test_a_bend_is_covered_exactly_once():
    zigzag = path_through((-3, 0, -1), (-1.5, 1, 1), (0, 0, -1), (1.5, -1, 0.5), (3, 0, 0.5))
    look = Look(WHITE, ribbon=True, additive=1)
    add_camera()
    blender.show(zigzag, look=look)
    picture, true = rendered()[..., 0], preview(zigzag, look)[..., 0]
    is_inside = sliding_window_view(true, (3, 3)).min(axis=(2, 3)) == true.max()
    assert is_inside.sum() > 1000
    assert_allclose(picture[1:-1, 1:-1][is_inside], true.max(), atol=1)
    assert picture.max() <= true.max() + 1


HARD_PATHS = {
    "hairpin": [(-2, 0, 0), (0, 0, 0), (2, 0, 0), (0, 0, 0), (-2, 0, 0)],
    "near hairpin": [(-2, 0, 0), (0, 0, 0), (2, 0, 0), (0, 0, 0.01), (-2, 0, 1)],
    "stop": [(-2, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 0), (2, 0, 1), (2, 0, 1)],
    "at the eye": [(-2, 0, 0), (0, 0, 0), (0.2, -0.7, 0.3), (0.4, -1.4, 0.6), (2, 0, 0)],
}


@pytest.mark.parametrize("name", HARD_PATHS)
def test_a_hard_path_has_no_spike(name):
    places, look = HARD_PATHS[name], Look(ribbon=True, additive=1)
    add_camera()
    corners = corners_of(blender.show(path_through(*places), look=look))
    assert len(corners) == len(places) - 1
    reaches = np.linalg.norm(corners.reshape(-1, 1, 3) - places, axis=2).min(axis=1)
    assert reaches.max() < 0.4 * np.sqrt(2) + 0.01
    assert_alike(rendered(), preview(path_through(*places), look))


def test_a_single_particle_and_one_that_is_not_finite_make_no_strip():
    add_camera()
    look = Look(ribbon=True)
    assert not len(corners_of(blender.show(path_through((0, 0, 0)), look=look)))
    broken = path_through(*[(np.nan if x == 0 else x, 0, 0) for x in range(-5, 6)])
    corners = corners_of(blender.show(broken, look=look))
    assert len(corners) >= 4
    assert np.abs(corners[..., 0]).min() > 0.5


# ---- apply_looks ----


@pytest.mark.parametrize("order", ["exact", partsort.Order("crossfade", depth_step=0.5)], ids=str)
def test_a_bake_gets_its_scenes_looks(order):
    add_camera()
    shot, looks = three_layers(camera=blender.read_camera(), order=order, start_frame=3)
    io.bake(shot, "bake.usd")
    assert not len(shot.at(1))  # Blender imports it at a frame with no points
    blender.apply_looks(imported("bake.usd"), shot)
    bpy.context.scene.frame_set(20)
    assert_alike(rendered(), preview(shot.at(20), looks))


@pytest.mark.parametrize("way", ["show", "bake"])
def test_a_normal_turns_with_a_scene_that_is_y_up(way):
    look = Look(LETTER, normal=(0, 1, 0))
    ripples = partsort.Effect(5, lifetime_us=10**6, shape=partsort.Disc(2), size=1.2, look=look)
    shot = io.Scene(ripples, frames="20")
    if way == "show":
        blender.show(shot)
    else:
        io.bake(shot, "bake.usd")
        blender.apply_looks(imported("bake.usd"), shot)
    add_camera((0, -6, 6)).rotation_euler = np.pi / 4, 0, 0
    bpy.context.scene.frame_set(20)
    camera = partsort.Camera((0, 6, 6), (0, -1, -1), fov_y_deg=blender.read_camera().fov_y_deg)
    assert_alike(rendered(), preview(shot.at(20), look, camera))


def test_a_saved_file_keeps_a_texture_whose_file_is_gone():
    Path("art").mkdir()
    Image.fromarray(LETTER).save("art/letter.png")
    effect = 'rate = 6\nlifetime = 1\norigin_radius = 2\nsize = 1.5\nlook.texture = "letter.png"'
    Path("art/a.toml").write_text(f'fps = 24\nup_axis = "Z"\nframes = "20"\n[[effect]]\n{effect}')
    io.bake("art/a.toml", "bake.usd")
    table = io.read_scene("art/a.toml").at(20)
    imported("bake.usd")
    blender.apply_looks("particles", "art/a.toml")
    add_camera()
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("shot.blend").absolute()))
    shutil.rmtree("art")
    bpy.ops.wm.open_mainfile(filepath=str(Path("shot.blend").absolute()))
    bpy.context.scene.frame_set(20)
    assert_alike(rendered(), preview(table, Look(LETTER)))


def test_applying_again_replaces_the_looks():
    shot, looks = three_layers()
    io.bake(shot, "bake.usd")
    cloud = imported("bake.usd")
    add_camera()
    bpy.context.scene.frame_set(20)
    blender.apply_looks(cloud, shot)
    blender.apply_looks(cloud, shot.replace(effects=[e.replace(look=None) for e in shot.effects]))
    assert ([m.type for m in cloud.modifiers].count("NODES"), len(bpy.data.images)) == (1, 0)
    assert_alike(rendered(), preview(shot.at(20), dict.fromkeys(looks, Look())))


def test_what_cannot_be_given_looks_is_named():
    shot, _ = three_layers()
    io.write_points("bare.usd", {"x": [0], "y": 0, "z": 0})
    cloud = imported("bare.usd")
    for given, scene, message in [
        (cloud, shot, "'particles' lacks .*age.*life.*effect"),
        (cloud, "bare.usd", "bare.usd has no looks"),
        (cloud, None, "'particles' does not name its cache"),
        (add_camera(), shot, "'eye' is of the type CAMERA"),
    ]:
        with pytest.raises(ValueError, match=message):
            blender.apply_looks(given, scene)
    assert not bpy.data.node_groups


# ---- Textures with no Pillow ----


@pytest.mark.parametrize("kind", ["RGBA.png", "RGB.png", "LA.png", "P.png", "RGBA.tga", "16.png"])
def test_blender_reads_the_pixels_that_pillow_does(monkeypatch, kind):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 10, 4), np.uint8)
    if kind == "16.png":
        Image.fromarray(pixels[..., 0].astype(np.uint16) * 257).save(kind)
    else:
        Image.fromarray(pixels).convert(Path(kind).stem).save(kind)
    true = pixels_of(Look(kind)).copy()  # which lets go of the pixels that looks share
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert_array_equal(pixels_of(Look(kind)), true)
    assert not bpy.data.images


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_blender_turns_a_texture_as_its_exif_says(monkeypatch, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.kron(np.uint8([[0, 90, 250]]), np.ones((8, 8), np.uint8))).save(
        name, exif=exif
    )
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert_allclose(pixels_of(Look(name))[4::8, :, 0], [[0] * 8, [90] * 8, [250] * 8], atol=3)


def test_blender_reads_a_list_and_says_that_it_cannot_read_an_animation(monkeypatch):
    frames = [Image.new("RGBA", (4, 4), color) for color in ("red", "blue")]
    frames[0].save("both.png", save_all=True, append_images=frames[1:])
    for index, frame in enumerate(frames):
        frame.save(f"{index}.png")
    first, both = Look(frames[0]), Look(frames)
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert Look(["0.png", "1.png"]) == both
    with pytest.warns(UserWarning, match="both.png is animated, but Blender reads only its first"):
        assert Look("both.png") == first


def test_a_cache_gives_its_own_textures_with_no_pillow(monkeypatch):
    shot, looks = three_layers()
    io.bake(shot, "bake.usd")
    add_camera()
    true = preview(shot.at(20), looks)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "PIL", None)
        blender.apply_looks(imported("bake.usd"))
    bpy.context.scene.frame_set(20)
    assert_alike(rendered(), true)


def test_blender_refuses_a_bad_texture_by_name(monkeypatch):
    Path("text.png").write_text("no image")
    Image.new("L", (8193, 1)).save("wide.png")
    Image.new("F", (2, 2)).save("floats.tif")
    monkeypatch.setitem(sys.modules, "PIL", None)
    for name, fault in [("text.png", "cannot be read"), ("wide.png", "is 8,193 by 1")]:
        with pytest.raises(ValueError, match=f"{name} {fault}"):
            Look(name)
    with pytest.raises(ValueError, match=r"floats\.tif (has more than 8 bits|cannot be read)"):
        Look("floats.tif")
    assert not bpy.data.images
