"""sprites.glsl and plain vertices in real OpenGL, against viz.render."""

import numpy as np
import pytest
import ribbon_paths
from hosts.mesa import Mesa, matrices
from look_oracle import encoded
from one_picture import FRAMES, SIZE, gallery_scene, mean_difference, reference

from partsort import Camera, Effect, Look, Scene, Schedule

ONE = Schedule(bursts=[(0, 1)])
WHITE = np.full((1, 1, 4), 255, "u1")
FRONT = Camera((0, 0, 5), (0, 0, -1))
both_ways = pytest.mark.parametrize("way", ["sprites.glsl", "plain vertices"])


@pytest.fixture(scope="module")
def mesa(tmp_path_factory):
    return Mesa(tmp_path_factory.mktemp("mesa"))


def one_sprite(look, display="srgb", **settings):
    return Scene(
        Effect(ONE, lifetime_us=10**6, look=look, **{"size": 2} | settings), display=display
    )


def by_shader(mesa, scene, camera=FRONT, change=lambda *both: both, **hooks):
    mesa.load(scene)
    frame = scene.player().frame(1, camera)
    return mesa.by_shader(*frame, *change(*matrices(camera, SIZE)), SIZE, **hooks)


@both_ways
@pytest.mark.parametrize("name", FRAMES)
def test_the_gallery_is_one_picture(mesa, way, name):
    scene, frame = gallery_scene(name), FRAMES[name]
    mesa.load(scene)
    assert mean_difference(mesa.picture(way, scene, frame, SIZE), reference(scene, frame)) < 1


@both_ways
@pytest.mark.parametrize("ortho_height", [None, 9])
def test_turned_instances_and_textures_of_odd_sizes(mesa, way, ortho_height):
    rng = np.random.default_rng(0)
    blobs = np.repeat(np.repeat(rng.integers(0, 256, (6, 9, 4), "u1"), 7, axis=0), 11, axis=1)
    looks = [Look(blobs, sheet=(3, 2), normal=(0, 1, 1)), Look(blobs[:19, :5], stretch_us=300_000)]
    looks.append(Look(blobs[:19, :5], axis=(1, 2, 0), aspect=2))
    effects = [
        Effect(5, lifetime_us=10**6, velocity_spread=3, size=0.7, look=look) for look in looks
    ]
    scene = Scene(effects, instances={"id": np.arange(6), "rotation": rng.normal(size=(6, 4))})
    camera = FRONT.replace(ortho_height=ortho_height)
    mesa.load(scene)
    expected = reference(scene, 30, camera=camera)
    assert mean_difference(mesa.picture(way, scene, 30, SIZE, camera), expected) < 2


@both_ways
@pytest.mark.parametrize(
    "texture", [None, "smoke", ribbon_paths.WHITE], ids=["soft", "cells", "flat"]
)
@pytest.mark.parametrize(
    "name", sorted(ribbon_paths.SETTINGS.keys() - {"one particle", "at the eye"})
)
def test_a_ribbon_on_a_hard_path(mesa, way, name, texture):
    scene, camera = Scene(ribbon_paths.ribbon(name, texture), fps=20), ribbon_paths.FRONT
    mesa.load(scene)
    expected = reference(scene, 30, camera=camera)
    assert mean_difference(mesa.picture(way, scene, 30, SIZE, camera), expected) < 2


@pytest.mark.parametrize("display", ["raw", "srgb"])
def test_every_opaque_level_is_itself(mesa, display):
    ramp = np.stack(np.broadcast_arrays(np.arange(256), 16, 32, 255), axis=1).astype("u1")[None]
    camera = FRONT.replace(ortho_height=SIZE[1])
    levels = by_shader(mesa, one_sprite(Look(ramp, aspect=0.1), display, size=256), camera)
    assert np.array_equal(levels[120, 32:288], ramp[0, :, :3])


@both_ways
@pytest.mark.parametrize("cell", [(1, 1), (5, 3), (64, 64), (200, 9)], ids=str)
@pytest.mark.parametrize("normal", [None, (0, 1, 0.1)], ids=str)
def test_no_cell_bleeds_into_another(mesa, way, cell, normal):
    sheet = np.full((3, cell[1], 3, cell[0], 4), (255, 0, 0, 255), "u1")
    sheet[1, :, 1] = 0, 0, 255, 255
    look = Look(sheet.reshape(3 * cell[1], -1, 4), sheet=(3, 3), normal=normal)
    settings = {"origin_radius": 2, "rotation_deg": (0, 360), "look": look, "lifetime_us": 10**6}
    births = Schedule(bursts=[(0, 30)])
    scene = Scene([Effect(births, size=size, **settings) for size in (0.01, 0.04, 0.1, 0.4)])
    mesa.load(scene)
    red, _, blue = mesa.picture(way, scene, 12, SIZE, FRONT).max(axis=(0, 1))  # the middle cell
    assert (red, blue) == (0, 255)


@pytest.mark.parametrize(("most_side", "least_width"), [(16384, 4096), (2048, 1024), (64, 1)])
def test_a_texture_that_is_too_large_is_scaled_down(mesa, most_side, least_width):
    halves = np.full((4096, 4096, 4), 255, "u1")
    halves[:, 2048:, 0] = 0
    scene = one_sprite(Look(halves))
    assert mesa.load(scene, most_side)
    assert least_width <= mesa.data.width <= most_side >= mesa.data.height
    levels = mesa.picture("sprites.glsl", scene, 1, SIZE, FRONT)
    assert levels[120, [130, 190]].tolist() == [[255, 255, 255], [0, 255, 255]]


def test_more_cells_than_fit_at_any_size_are_refused(mesa):
    assert not mesa.load(one_sprite(Look(np.zeros((9, 9, 4), "u1"), sheet=(9, 9))), 256)


def test_an_orthographic_view_draws_behind_the_eye_as_far_as_its_near_plane(mesa):
    camera, scene = FRONT.replace(ortho_height=4), one_sprite(Look(WHITE), origin=(0, 0, 7))
    assert not by_shader(mesa, scene, camera).any()
    assert by_shader(mesa, scene, camera, lambda *_: matrices(camera, SIZE, near=-9)).any()


def test_a_projection_that_flips_y_keeps_the_light_of_thin_sprites(mesa):
    scene = one_sprite(Look(WHITE, aspect=0.002), origin=(0, 0.5, 0))
    flipped = by_shader(mesa, scene, change=lambda view, p: (view, np.diag([1, -1, 1, 1]) @ p))
    assert mean_difference(flipped[::-1], by_shader(mesa, scene)) <= 1


@pytest.mark.parametrize(("soft", "wall", "share"), [(2, 5.5, 0.25), (2, 9, 1), (0, 5.1, 1)])
def test_a_soft_look_fades_near_the_hosts_depth(mesa, soft, wall, share):
    hooks = {
        "defines": "#define PS_HOST_DEPTH",
        "hooks": f"float ps_host_depth() {{ return float({wall}); }}",
    }
    levels = by_shader(mesa, one_sprite(Look(WHITE, soft=soft)), **hooks)
    assert levels[120, 160, 0] == pytest.approx(255 * encoded(share), abs=1)


@pytest.mark.parametrize(("additive", "light"), [(0, (0.25, 0.25, 1)), (1, (0.25, 0.25, 0.25))])
def test_fog_colours_what_covers_and_fades_what_adds(mesa, additive, light):
    fog = "vec4 ps_host_fog() { return vec4(0, 0, 1, -ps_from_eye.z * 0.15); }"
    scene = one_sprite(Look(WHITE, additive=additive))
    levels = by_shader(mesa, scene, defines="#define PS_HOST_FOG", hooks=fog)
    assert levels[120, 160] == pytest.approx(255 * encoded(np.array(light)), abs=1)
