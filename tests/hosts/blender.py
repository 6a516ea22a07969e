"""In real Blender. What it holds is read through its own API, and never through partsort's."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from numpy.testing import assert_allclose
from PIL import Image

import partsort
from partsort import blender, io, viz
from partsort.blender.nodes import Nodes
from partsort.cli import main

bpy.utils.expose_bundled_modules()
from pxr import Usd  # noqa: E402

ROOT = Path(__file__).parents[2]
RGBA = ["red", "green", "blue", "alpha"]
COLORS = [(0, (1, 0.5, 0, 1)), (1, (0, 0.25, 1, 0.5))]
FRONT = partsort.Camera((0, -8, 0), (0, 1, 0), up=(0, 0, 1))


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    return bpy.context.scene


def add(name, data=None, **settings):
    made = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(made)
    for key, value in settings.items():
        setattr(made, key, value)
    return made


def columns(table, names):
    return np.stack([table[name] for name in names], axis=1)


def held(own):
    """The attributes of an evaluated point cloud, with its positions in world space."""
    own = own.evaluated_get(bpy.context.evaluated_depsgraph_get())
    parts = own.evaluated_geometry()
    fields = {"FLOAT_VECTOR": "vector", "FLOAT_COLOR": "color"}
    found = {
        a.name: np.array([np.array(getattr(d, fields.get(a.data_type, "value"))) for d in a.data])
        for a in parts.pointcloud.attributes
    }
    found["position"] = np.array([own.matrix_world @ Vector(p) for p in found["position"]])
    return found


def count(own):
    return len(own.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.points)


def rendered(scene, samples=64):
    """Linear RGBA over black, from FRONT's place."""
    scene.camera = add("eye", bpy.data.cameras.new("eye"), location=FRONT.eye)
    scene.camera.rotation_euler = (np.pi / 2, 0, 0)
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", samples, False
    scene.render.resolution_x, scene.render.resolution_y = 240, 160
    scene.view_settings.view_transform, scene.render.dither_intensity = "Raw", 0
    bpy.ops.render.render()
    bpy.data.images["Render Result"].save_render(str(Path("out.png").absolute()))
    return np.asarray(Image.open("out.png").convert("RGB"), float)


def fountain(rate=48, lifetime_us=500_000, **more):
    options = {"velocity_spread": 2, "size": [(0, 0.1), (1, 0.3)], "color": COLORS} | more
    return partsort.Effect(rate, lifetime_us=lifetime_us, **options)


# ---- Caches ----


@pytest.mark.parametrize("lifetime_us", [500_000, (200_000, 900_000)], ids=["constant", "varying"])
@pytest.mark.parametrize("up_axis", ["Y", "Z"])
def test_a_bake_arrives_whole_at_frames_and_between_them(scene, lifetime_us, up_axis):
    effects = [fountain(lifetime_us=lifetime_us, emitter_id=n) for n in (0, 1)]
    shot = io.Scene(effects, frames="24-30", camera=FRONT, up_axis=up_axis)
    io.bake(shot, "bake.usd")
    bpy.ops.wm.usd_import(filepath="bake.usd")
    for frame in np.arange(24, 30, 0.25):
        scene.frame_set(int(frame), subframe=frame % 1)
        got, true = held(bpy.data.objects["particles"]), shot.at(int(frame))
        assert sorted(got["id"]) == sorted(true["id"])
        true = true[[true["id"].tolist().index(own) for own in got["id"]]]
        velocity = columns(true, ["vx", "vy", "vz"])
        x, y, z = (partsort.positions(true) + velocity * (frame % 1) / 24).T
        assert_allclose(got["position"].T, (x, y, z) if up_axis == "Z" else (x, -z, y), atol=1e-5)
        assert_allclose(got["velocity"], velocity, atol=1e-6)
        assert_allclose(2 * got["radius"], true["size"], atol=1e-6)
        assert_allclose(got["displayColor"][:, :3], columns(true, RGBA[:3]), atol=1e-6)
        assert_allclose(got["displayOpacity"], true["alpha"], atol=1e-6)


def test_a_file_that_was_saved_as_it_grew_arrives_whole(scene):
    effect = partsort.Effect(40_000, lifetime_us=10**6, origin_radius=1, velocity_spread=1)
    shot = io.Scene(effect, frames="25-44", camera=FRONT, up_axis="Z")
    io.bake(shot, "long.usdc")
    assert os.path.getsize("long.usdc") > 32 << 20
    bpy.ops.wm.usd_import(filepath="long.usdc")
    for frame in (25, 31.5, 38, 44):
        scene.frame_set(int(frame), subframe=frame % 1)
        got, true = held(bpy.data.objects["particles"]), shot.at(int(frame))
        got_rows, true = np.argsort(got["id"]), true[np.argsort(true["id"])]
        assert got["id"][got_rows].tolist() == true["id"].tolist()
        moved = partsort.positions(true) + columns(true, ["vx", "vy", "vz"]) * (frame % 1) / 24
        assert_allclose(got["position"][got_rows], moved, atol=1e-5)


def test_no_column_hides_another_from_the_importer():
    kinds = ["f8", "u4", "i8", "u8", "u1", "f2", "U1"]
    table = {f"a{i}": np.ones(2, kind) for i, kind in enumerate(kinds)}
    table |= {"x": [0, 1], "y": 0, "z": 0, "id": [-5, 2**40], "zeta": np.float32([3, 4])}
    io.write_points("odd.usd", table)
    bpy.ops.wm.usd_import(filepath="odd.usd")
    got = held(bpy.data.objects["particles"])
    assert (got["zeta"].tolist(), got["id"][0], len(set(got["id"]))) == ([3, 4], -5, 2)


@pytest.mark.parametrize("way", ["baked", "shown", "sorted"])
def test_motion_blur_follows_each_particle(scene, way):
    """Two fly past each other in depth, so that their sorted rows swap after this frame."""
    glow = {"lifetime_us": 10**7, "size": 0.3, "color": (9, 9, 9, 1)}
    once = partsort.Schedule(bursts=[(0, 1)])
    effects = [
        partsort.Effect(
            once, origin=(-24 * s, -2.01 * s, s), velocity=(24 * s, 2 * s, 0), emitter_id=n, **glow
        )
        for n, s in enumerate((1, -1))
    ]
    shot = io.Scene(effects, frames="22-26", camera=FRONT, up_axis="Z")
    cloud = blender.show(shot)
    if way == "baked":
        io.bake(shot, "pair.usd")
    elif way == "sorted":  # from ids and no velocities; these rows swap before this frame
        for frame in range(22, 27):
            table = shot.at(frame)
            kept = {name: table[name] for name in ("x", "z", "size", *RGBA)}
            kept |= {"y": table["y"] + 0.04 * table["z"], "id": table["emitter_id"]}
            io.write_points(f"pair.{frame}.ply", kept)
        io.sort_files("pair.##.ply", "pair.usd", camera=FRONT, up_axis="Z")
    if way != "shown":
        bpy.ops.wm.usd_import(filepath="pair.usd")
        paint = bpy.data.materials.new("glow")
        glow = Nodes.of_material(paint)
        glow.finish("ShaderNodeOutputMaterial", glow.get("ShaderNodeEmission"))
        bpy.data.objects["particles"].data.materials.append(paint)
        bpy.data.objects.remove(cloud)
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    scene.frame_set(24)
    lit = rendered(scene).max(axis=2) > 10
    unit = 240 * 50 / 36 / 8  # pixels
    for half, centre in ((lit[:80], 80 - unit), (lit[80:], 80 - (80 - unit))):
        rows, across = np.nonzero(half)
        assert abs(rows.mean() + 0.5 - centre) < 1.5
        assert np.ptp(rows) < 0.35 * unit
        assert unit < np.ptp(across) < 1.35 * unit  # a frame's travel, and its width
        assert abs(across.mean() + 0.5 - 120) < 2


@pytest.mark.parametrize("kind", ["list", "function"])
@pytest.mark.parametrize("travel", [0, 1])
def test_motion_blur_follows_ids_whose_rows_swap(scene, kind, travel):
    def table(frame):
        ids = np.array([1, -1] if frame % 2 else [-1, 1])
        return {"id": ids, "x": 1.0 * travel * (frame - 2), "y": 0, "z": ids, "size": 0.3}

    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    blender.show(table if kind == "function" else list(map(table, range(5))))
    scene.frame_set(2)
    rows, across = np.nonzero(rendered(scene)[:80].max(axis=2) > 3)
    unit = 240 * 50 / 36 / 8  # pixels
    assert np.ptp(rows) < 0.35 * unit
    assert (np.ptp(across) > 0.9 * unit) == (kind == "list" and travel == 1)


@pytest.mark.parametrize("has_own_scene", [False, True])
def test_a_cloud_plays_in_a_collection_that_is_only_instanced(scene, has_own_scene):
    effect = partsort.Effect(24, lifetime_us=10**7)
    cloud, inner, outer = blender.show(effect), *map(bpy.data.collections.new, "ab")
    inner.objects.link(cloud)
    scene.collection.objects.unlink(cloud)
    if has_own_scene:
        bpy.data.scenes.new("assets").collection.children.link(inner)
    nested = add("nested", instance_type="COLLECTION", instance_collection=inner)
    outer.objects.link(nested)
    scene.collection.objects.unlink(nested)
    add("copy", instance_type="COLLECTION", instance_collection=outer)
    blender.show(effect)
    scene.frame_set(11)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    assert [len(i.object.data.points) for i in instances if i.object.type == "POINTCLOUD"] == [10]


def test_a_subdivided_cube_from_blender_emits_from_blenders_surface(scene):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    cube.data.attributes.new("crease_edge", "FLOAT", "EDGE").data.foreach_set(
        "value", [1] * 4 + [0] * 8
    )
    cube.modifiers.new("smooth", "SUBSURF").levels = 5
    bpy.ops.wm.usd_export(filepath=str(Path("cube.usda").absolute()))
    assert "catmullClark" in Path("cube.usda").read_text()
    Path("a.toml").write_text(
        'fps = 1\n[[effect]]\nrate = 500\nlifetime = 1\nshape.mesh = "cube.usda"'
    )
    smooth = cube.evaluated_get(bpy.context.evaluated_depsgraph_get())
    for birth in partsort.positions(io.read_scene("a.toml").at(1)):
        assert (smooth.closest_point_on_mesh(birth)[1] - Vector(birth)).length < 0.04


def a_particle_system(scene):
    bpy.ops.mesh.primitive_plane_add(location=(1, 2, 3))
    emitter = bpy.context.object
    settings = emitter.modifiers.new("spray", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_end, settings.lifetime = 60, 20, 8
    for frame in range(1, 13):
        scene.frame_set(frame)
    return emitter


def sorted_and_audited(source, last_count):
    camera = ["--eye", "0", "-9", "1", "--target", "0", "0", "0"]
    assert main(["sort", source, "-o", "sorted.usd", "--add-ids", *camera]) == 0
    assert main(["audit", "sorted.usd", "--max-inversion", "0", "--pixels", *camera]) == 0
    report = io.audit_files("sorted.usd")
    assert report["count"][-1] == last_count
    return io.read_points("sorted.usd", frame=report["frame"][-1])


def test_its_export_of_a_point_cloud(scene):
    table = fountain().at(10**6)
    blender.show(table).modifiers["Looks"].show_render = False
    bpy.ops.wm.usd_export(filepath="cloud.usd")
    back = sorted_and_audited("cloud.usd", len(table))
    assert sorted(back["vx"]) == sorted(table["vx"])
    a, b = (
        viz.render(t, FRONT, order=partsort.sort_particles(t, camera=FRONT)) for t in (table, back)
    )
    assert np.abs(np.asarray(a, int) - np.asarray(b)).max() <= 1
    assert Usd.Stage.Open("sorted.usd").GetMetadata("upAxis") == "Z"


@pytest.mark.parametrize("name", ["mesh.usd", "mesh.ply"])
def test_its_export_of_a_mesh(name):
    bpy.ops.mesh.primitive_ico_sphere_add(location=(1, 0, 0))
    vertices = sorted(tuple(v.co + Vector((1, 0, 0))) for v in bpy.context.object.data.vertices)
    if name.endswith("usd"):
        bpy.ops.wm.usd_export(filepath=name)
    else:
        bpy.ops.wm.ply_export(filepath=name, export_uv=False)
    back = partsort.positions(sorted_and_audited(name, len(vertices)))
    assert np.abs(back[:, None] - vertices).max(axis=2).min(axis=0).max() < 1e-5


@pytest.mark.parametrize("instancing", [False, True])
def test_its_export_of_a_particle_system(scene, instancing):
    emitter = a_particle_system(scene)
    settings = emitter.particle_systems[0].settings
    settings.render_type = "OBJECT"
    bpy.ops.mesh.primitive_cube_add()
    settings.instance_object = bpy.context.object
    for frame in range(1, 13):
        scene.frame_set(frame)
    true = blender.read_points(emitter)
    scene.frame_end = 12
    bpy.ops.wm.usd_export(filepath="spray.usd", use_instancing=instancing, export_animation=True)
    back = np.sort(sorted_and_audited("spray.usd", len(true)), order="id")
    assert back["id"].tolist() == true["id"].tolist()
    assert_allclose(partsort.positions(back), partsort.positions(true), atol=1e-5)


# ---- partsort.blender ----


def test_a_table_goes_in_and_comes_back(scene):
    table = fountain(rotation_deg=(0, 90)).at(10**6)
    cloud = blender.show(table)
    got = held(cloud)
    assert_allclose(got["position"], partsort.positions(table))
    assert_allclose(got["Color"], columns(table, RGBA))
    assert_allclose(2 * got["radius"], table["size"])
    back = blender.read_points("partsort")
    assert set(back.dtype.names) == set(table.dtype.names)
    for name in table.dtype.names:
        assert_allclose(back[name], table[name], rtol=1e-7)

    cloud.location, cloud.rotation_euler, cloud.scale = (1, 2, 3), (0, 0, np.pi / 2), (2, 2, 2)
    moved = blender.read_points(cloud)
    assert_allclose(partsort.positions(moved), held(cloud)["position"], atol=1e-5)
    assert_allclose(moved["vy"], 2 * table["vx"], atol=1e-5)
    assert_allclose(moved["size"], 2 * table["size"], atol=1e-6)


def test_a_mesh_comes_out_and_goes_back(scene):
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 5))
    cube = bpy.context.object
    cube.data.attributes.new("id", "INT", "POINT").data.foreach_set("value", range(-4, 4))
    paint = cube.data.color_attributes.new("Paint", "BYTE_COLOR", "POINT")
    paint.data.foreach_set("color_srgb", [1, 0.5, 0, 1] * 8)
    points = blender.read_points(cube)
    assert points["id"].tolist() == list(range(-4, 4))
    assert set(points["z"]) == {4, 6}
    assert_allclose(columns(points, RGBA)[0], (1, 0.216, 0, 1), atol=2e-3)
    assert held(blender.show(points))["id"].tolist() == list(range(-4, 4))
    scan = {
        "x": [0],
        "y": 0,
        "z": 0,
        "red": np.uint8(255),
        "green": np.uint8(128),
        "blue": np.uint8(0),
    }
    assert_allclose(held(blender.show(scan))["Color"][0], (1, 0.216, 0, 1), atol=2e-3)
    for color_columns, linear in (
        ({"colors": [(1, 0.5, 0)], "opacity": 0.25}, (1, 0.5, 0, 0.25)),
        ({"Rf": 1.0, "Gf": 0.5, "Bf": 0.0}, (1, 0.5, 0, 1)),
        ({"red": 255.0, "green": 128.0, "blue": 0.0, "alpha": 51.0}, (1, 0.216, 0, 0.2)),
    ):
        shown = blender.show({"position": [(0, 0, 0)]} | color_columns)
        assert_allclose(held(shown)["Color"][0], linear, atol=2e-3)
    cube.modifiers.new("finer", "SUBSURF")
    assert len(blender.read_points(cube)) == 26


def test_a_particle_system(scene):
    emitter = a_particle_system(scene)
    for frame in (12, 9, 3):
        points = blender.read_points(emitter.particle_systems[0], frame=frame)
        assert scene.frame_current == 12
        scene.frame_set(frame)
        own = emitter.evaluated_get(bpy.context.evaluated_depsgraph_get()).particle_systems[0]
        alive = {i: p for i, p in enumerate(own.particles) if p.alive_state == "ALIVE"}
        assert points["id"].tolist() == list(alive)
        assert_allclose(partsort.positions(points), [p.location for p in alive.values()])
        assert_allclose(points["age_us"], [(frame - p.birth_time) / 24e-6 for p in alive.values()])
        scene.frame_set(12)


def test_an_effect_follows_the_timeline_and_is_replaced(scene):
    scene.frame_start, scene.render.fps, scene.render.fps_base = 101, 30, 1.001
    handlers = len(bpy.app.handlers.frame_change_pre)
    for effect in (fountain(), fountain(90, seed=2)):
        cloud = blender.show(effect)
        for frame in (130.5, 110, 100, 120.25):
            scene.frame_set(int(frame), subframe=frame % 1)
            true = effect.at(partsort.frame_time_us(frame, 29.97, start_frame=101))
            assert count(cloud) == len(true)
            if len(true):
                assert_allclose(held(cloud)["position"], partsort.positions(true))
    assert len(bpy.app.handlers.frame_change_pre) == handlers + 1
    assert (len(bpy.data.objects), len(bpy.data.materials), len(bpy.data.node_groups)) == (2, 2, 3)
    blender.show(np.zeros((2, 3)))
    scene.frame_set(140)
    assert (len(bpy.app.handlers.frame_change_pre), count(cloud)) == (handlers, 2)


def link_from_library(kind, name):
    """Saves this file as a library, and links one of its data-blocks into an empty file."""
    library = str(Path("library.blend").absolute())
    bpy.ops.wm.save_as_mainfile(filepath=library, copy=True)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    with bpy.data.libraries.load(library, link=True) as (_, wanted):
        setattr(wanted, kind, [name])
    return getattr(wanted, kind)[0]


@pytest.mark.parametrize("way", ["object", "collection", "unused", "override", "copy", "localised"])
def test_a_linked_cloud_of_that_name_is_left_alone(way):
    bpy.data.collections.new("props").objects.link(blender.show(np.zeros((3, 3))))
    bpy.data.collections["props"].use_fake_user = True
    collection = link_from_library("collections", "props")
    scene, theirs = bpy.context.scene, collection.objects[0]
    if way == "override":
        scene.collection.objects.link(theirs)
        theirs = theirs.override_hierarchy_create(scene, bpy.context.view_layer)
    elif way == "copy":
        theirs = theirs.copy()
    elif way == "localised":
        theirs = theirs.make_local()
    if way == "collection":
        scene.collection.children.link(collection)
    elif way in ("object", "copy", "localised"):
        scene.collection.objects.link(theirs)

    effect = fountain()
    ours = blender.show(effect)
    assert blender.show(effect) == ours != theirs
    scene.frame_set(25)
    assert count(ours) == len(effect.at(10**6)) == 24
    blocks = [ours, ours.data, ours.data.materials[0], ours.modifiers[0].node_group]
    assert [(block.library, block.override_library) for block in blocks] == [(None, None)] * 4
    assert [len(mesh.vertices) for mesh in bpy.data.meshes if mesh.library] == [3]
    if way != "unused":
        assert count(theirs) == 3
    assert len(blender.read_points(ours.name)) == 24


def test_a_linked_object_does_not_take_the_name():
    add("sparks")
    theirs = link_from_library("objects", "sparks")
    bpy.context.scene.collection.objects.link(theirs)
    ours = blender.show(np.zeros((2, 3)), name="sparks")
    assert (ours.name, ours.library, count(ours)) == ("sparks", None, 2)


def test_a_linked_material_stays_on_a_local_cloud():
    bpy.data.materials.new("partsort").use_fake_user = True
    material = link_from_library("materials", "partsort")
    cloud = blender.show(np.zeros((2, 3)))
    assert cloud.data.materials[0].library is None
    cloud.data.materials[0] = material
    assert blender.show(np.zeros((5, 3))) == cloud
    assert (count(cloud), cloud.data.materials[0]) == (5, material)


def test_a_linked_scene_is_refused(scene):
    linked = link_from_library("scenes", scene.name)
    with bpy.context.temp_override(scene=linked), pytest.raises(ValueError, match="is linked"):
        blender.show(np.zeros((2, 3)))
    assert not bpy.data.objects


def test_a_cloud_that_was_taken_out_of_the_scene_comes_back(scene):
    cloud = blender.show(np.zeros((2, 3)))
    scene.collection.objects.unlink(cloud)
    assert blender.show(np.zeros((5, 3))) == cloud
    assert count(cloud) == 5


@pytest.mark.parametrize("name", ["faded.ply", "faded.usd"])
def test_a_cross_faded_cache_shows_each_particle_once(name):
    effect = fountain(200)
    io.bake(io.Scene(effect, frames="24", camera=FRONT), name, order="crossfade", depth_step=0.3)
    cache, true = io.read_points(name), io.Scene(effect).at(24)
    assert (len(cache), len(true)) == (200, 100)
    got = held(blender.show(cache))
    by_id = np.argsort(got["id"])
    assert got["id"][by_id].tolist() == true["id"].tolist()
    assert_allclose(got["position"][by_id], partsort.positions(true))
    assert_allclose(got["Color"][by_id], columns(true, RGBA))
    assert "fade_start" not in got


@pytest.mark.parametrize("kind", ["a.#.ply", "a.usdc", "list", "function"])
def test_any_source_follows_the_timeline(scene, kind):
    shot = io.Scene(fountain(200), frames="0-5", up_axis="Z", start_frame=-3)
    sources = {"list": [shot.at(frame) for frame in shot.frames], "function": shot.at}
    if kind not in sources:
        io.bake(shot, kind)
    cloud = blender.show(sources.get(kind, kind))
    for frame, shown in ((2, 2), (5, 5), (9, 9 if kind == "function" else 5)):
        scene.frame_set(frame)
        assert_allclose(held(cloud)["position"], partsort.positions(shot.at(shown)))


def test_a_scene_file_is_shown_as_its_scene_is(scene):
    path = ROOT / "tests" / "data" / "stored" / "v2" / "scenes" / "campfire.toml"
    clouds = blender.show(path, name="path"), blender.show(io.read_scene(path), name="scene")
    scene.frame_set(30)
    assert len(held(clouds[0])["position"]) > 100
    assert_allclose(held(clouds[0])["position"], held(clouds[1])["position"])


def test_columns_that_only_have_the_names_of_fades_are_kept():
    table = {"x": [0, 1], "y": 0, "z": 0, "fade_start": [2.0, 3], "fade_end": [5.0, 6]}
    assert held(blender.show(table))["fade_end"].tolist() == [5, 6]


def test_hidden_usd_is_named_with_a_remedy_that_works():
    script = """
import bpy, pytest
from partsort import io
with pytest.raises(ModuleNotFoundError, match="expose_bundled_modules") as caught:
    io.write_points("one.usd", {"x": [1], "y": 2, "z": 3})
assert "pip" not in str(caught.value)
bpy.utils.expose_bundled_modules()
io.write_points("one.usd", {"x": [1], "y": 2, "z": 3})
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
    assert io.read_points("one.usd")["z"].tolist() == [3]


def test_a_scene_stands_upright(scene):
    shot = io.Scene(fountain(), start_frame=10, meters_per_unit=0.5)
    cloud = blender.show(shot)
    scene.frame_set(30)
    x, y, z = partsort.positions(shot.at(30)).T / 2
    assert_allclose(held(cloud)["position"].T, (x, -z, y), atol=1e-6)


def test_cycles_draws_the_colours_of_a_preview(scene):
    table = {"id": [1, 2, 3], "x": [-1.5, 0, 0.4], "y": [0, 0, 2], "z": 0, "size": [1, 1.5, 1.9]}
    table |= {
        "red": [1.0, 0, 0.2],
        "green": [0.5, 1, 0],
        "blue": [0.0, 0, 1],
        "alpha": [1, 0.5, 0.8],
    }
    blender.show(table)
    picture, camera = rendered(scene, 256), blender.read_camera()
    order = partsort.sort_particles(table, camera=camera)
    preview = np.asarray(
        viz.render(table, camera, size=(240, 160), order=order, background=(0, 0, 0), display="raw")
    )
    assert_allclose(picture[80, 57], (255, 128, 0), atol=6)
    assert np.abs(picture - preview)[preview.any(axis=2)].mean() < 3


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
@pytest.mark.parametrize("fit", ["AUTO", "HORIZONTAL", "VERTICAL"])
@pytest.mark.parametrize("size", [(320, 200), (200, 320)])
@pytest.mark.parametrize("shift", [(0, 0), (0.15, -0.1)])
def test_cameras_under_an_animated_parent(scene, kind, fit, size, shift):
    rig = add("rig")
    for frame, turn in ((1, 0), (11, 1)):
        rig.rotation_euler, rig.location = (0.2 * turn, 0, turn), (turn, 0, 0)
        rig.keyframe_insert("rotation_euler", frame=frame)
        rig.keyframe_insert("location", frame=frame)
    lens = bpy.data.cameras.new("eye")
    lens.type, lens.sensor_fit, lens.lens, (lens.shift_x, lens.shift_y) = kind, fit, 30, shift
    scene.camera = add("eye", lens, parent=rig, location=(0, -8, 0), rotation_euler=(1.5, 0.1, 0))
    scene.render.resolution_x, scene.render.resolution_y = size
    camera = blender.read_camera(frame=6.5)
    assert (scene.frame_current, scene.frame_subframe) == (1, 0)
    scene.frame_set(6, subframe=0.5)
    for point in [(0.5, 0, 0), (0, 1, -0.7), (1, -0.5, 0.3)]:
        u, v, depth = world_to_camera_view(scene, scene.camera, Vector(point))
        dot = dict(zip("xyz", np.reshape(point, (3, 1)), strict=True), size=0.3)
        weights = np.asarray(viz.render(dot, camera, size=size, background=(0, 0, 0)))[..., 0]
        centre = [np.average(axis + 0.5, weights=weights) for axis in np.indices(weights.shape)]
        assert_allclose(centre, ((1 - v) * size[1], u * size[0]), atol=0.1)
        assert_allclose(camera.depth([point]), depth, rtol=1e-5)


def test_a_trajectory_starts_at_the_first_frame(scene):
    scene.frame_start, scene.frame_end = 11, 35
    arm = add("arm")
    hand = add("hand", parent=arm, location=(2, 0, 0))
    for frame, turn in ((11, 0), (35, np.pi / 2)):
        arm.rotation_euler.z = turn
        arm.keyframe_insert("rotation_euler", frame=frame)
    path = blender.read_trajectory(hand)
    assert_allclose(path.position_at([0, 10**6]), [(2, 0, 0), (0, 2, 0)], atol=1e-6)
    assert_allclose(path.rotation_at(10**6), (0, 0, 0.5**0.5, 0.5**0.5), atol=1e-6)
    assert blender.read_trajectory("hand", frames=[23, 11.5]).times_us.tolist() == [20834, 500_000]
    assert scene.frame_current == 1


def a_bending_arm(scene):
    """A cylinder along z. A bone bends its upper half, a shape key swells it, and it walks."""
    scene.frame_start, scene.frame_end = 11, 35
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Lower").tail = (0, 0, -1)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.mesh.primitive_cylinder_add(vertices=12, radius=0.2, depth=3)
    arm = bpy.context.object
    arm.parent = rig
    upper = [vertex.index for vertex in arm.data.vertices if vertex.co.z > 0]
    arm.vertex_groups.new(name="Bone").add(upper, 1, "REPLACE")
    lower = [vertex.index for vertex in arm.data.vertices if vertex.co.z < 0]
    arm.vertex_groups.new(name="Lower").add(lower, 1, "REPLACE")
    arm.modifiers.new("Rig", "ARMATURE").object = rig
    arm.shape_key_add()
    swell, bone = arm.shape_key_add(), rig.pose.bones["Bone"]
    for point in swell.data:
        point.co.x *= 2
    bone.rotation_mode = "XYZ"
    for frame, share in ((11, 0), (35, 1)):
        swell.value, bone.rotation_euler.z, rig.location.x = share, -1.3 * share, 3 * share - 2
        swell.keyframe_insert("value", frame=frame)
        bone.keyframe_insert("rotation_euler", frame=frame)
        rig.keyframe_insert("location", frame=frame)
    return arm


@pytest.mark.parametrize("mirror", [1, -1])
def test_embers_are_born_on_an_animated_mesh(scene, mirror):
    arm = a_bending_arm(scene)
    arm.scale.y = mirror
    scene.frame_set(14)
    mesh = blender.read_mesh(arm)
    assert (scene.frame_current, mesh.times_us[0], mesh.times_us[-1]) == (14, 0, 10**6)
    for frame in (11, 23, 35):
        time_us = (frame - 11) * 10**6 // 24
        burst = partsort.Schedule(0, bursts=[(time_us, 200)])
        live = partsort.Effect(burst, lifetime_us=10**6, shape=mesh, speed=1).at(time_us)
        scene.frame_set(frame)
        current = arm.evaluated_get(bpy.context.evaluated_depsgraph_get())
        corners = [current.matrix_world @ vertex.co for vertex in current.data.vertices]
        assert_allclose(mesh.vertices[frame - 11], corners, atol=1e-5)
        places = columns(live, "xyz")
        for place in places:
            local = current.matrix_world.inverted() @ Vector(place)
            assert (current.closest_point_on_mesh(local)[1] - local).length < 0.02
        outward = (places - np.mean(corners, axis=0)) * columns(live, ["vx", "vy", "vz"])
        assert (outward.sum(axis=1) > 0).mean() > 0.95


def test_its_export_of_a_rig_is_followed_as_the_rig_is(scene):
    mesh = blender.read_mesh(a_bending_arm(scene))
    bpy.ops.wm.usd_export(filepath=str(Path("rig.usda").absolute()), export_animation=True)
    assert "SkelAnimation" in Path("rig.usda").read_text()
    effect = '[[effect]]\nrate = 1\nlifetime = 1\nshape.mesh = "rig.usda"'
    Path("a.toml").write_text(f"fps = 24\nstart_frame = 11\n{effect}")
    exported = io.read_scene("a.toml").effects[0].shape
    at_frames = np.isin(exported.times_us, mesh.times_us)
    assert_allclose(exported.vertices[at_frames], mesh.vertices, atol=1e-4)


def test_a_still_mesh_and_those_that_are_refused(scene):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=99, y_subdivisions=99, location=(0, 0, 5))
    grid = bpy.context.object
    still = blender.read_mesh(grid.name, frames="1-3")
    assert (still.times_us, len(still.triangles)) == (None, 2 * 99**2)
    assert set(still.vertices[:, 2]) == {5}
    grid.driver_add("location", 0).driver.expression = "frame"
    with pytest.raises(ValueError, match="2,001 samples of 10,000 vertices"):
        blender.read_mesh(grid, frames="1-2001")
    grid.modifiers.new("Build", "BUILD")
    with pytest.raises(ValueError, match="faces at frame 9 are not those of frame 5"):
        blender.read_mesh(grid, frames=[5, 9])
    with pytest.raises(ValueError, match="of the type EMPTY"):
        blender.read_mesh(add("nothing"))
    assert scene.frame_current == 1


@pytest.mark.parametrize("way", ["show", "bake"])
def test_the_particles_of_instances_are_told_apart(scene, way):
    ids = np.r_[np.arange(300), 2**21 - 1]
    steps = io.Scene(fountain(), up_axis="Z", instances={"id": ids, "x": ids % 300 * 5.0})
    if way == "show":
        cloud = blender.show(steps)
    else:
        io.bake(steps, "steps.usd", frames="10-12")
        bpy.ops.wm.usd_import(filepath=str(Path("steps.usd").absolute()))
        (cloud,) = (found for found in bpy.data.objects if found.type == "POINTCLOUD")
    host_ids = {}
    for frame in (10, 11):
        scene.frame_set(frame)
        found, live = held(cloud), steps.at(frame)
        rows, live = np.lexsort(found["position"].T), live[np.lexsort(columns(live, "xyz").T)]
        assert_allclose(found["position"][rows], columns(live, "xyz"), atol=1e-3)
        assert found["instance"][rows].tolist() == live["instance"].tolist()
        assert len(set(found["id"])) == len(live)
        for own_id, host_id in zip(live["id"], found["id"][rows], strict=True):
            assert host_ids.setdefault(own_id, host_id) == host_id


def test_what_cannot_be_read_or_shown_is_named(scene):
    add("lamp", bpy.data.lights.new("lamp", "SUN"))
    add("nothing", bpy.data.meshes.new("nothing"))
    add("hidden", bpy.data.meshes.new("hidden"), hide_viewport=True)
    for call, message in [
        (lambda: blender.read_points("lamp", frame=9), "'lamp'.*LIGHT"),
        (lambda: blender.read_points("nothing"), "'nothing'.*no points"),
        (lambda: blender.read_points("hidden"), "'hidden'.*disabled"),
        (lambda: blender.read_points("absent"), "no object called 'absent'"),
        (lambda: blender.read_camera("lamp"), "'lamp'.*LIGHT"),
        (blender.read_camera, "has no camera"),
        (lambda: blender.show(np.zeros((1, 3)), name="lamp"), "'lamp' of your own"),
        (lambda: blender.show({"x": [1]}), "no position"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert (scene.frame_current, len(bpy.data.objects)) == (1, 3)


def test_the_page_of_the_manual(tmp_path):
    """In a Blender that has no partsort until the page installs it."""
    junk = shutil.ignore_patterns(".*", "*.so", "build", "out", "*.egg-info")
    shutil.copytree(ROOT, "clone/partsort", ignore=junk)
    code = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/blender.md").read_text("utf-8"))
    script = "\n".join(code).replace('"path/to/partsort"', repr(str(tmp_path / "clone/partsort")))
    script += "assert partsort.__file__.startswith(folder)"
    environment = os.environ | {"PYTHONPATH": "", "BLENDER_USER_SCRIPTS": str(tmp_path / "scripts")}
    Path("scripts").mkdir()
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=600)
    red, _, blue = np.asarray(Image.open("sparks.png").convert("RGB"), int).T
    assert np.count_nonzero(red > blue + 40) > 500
