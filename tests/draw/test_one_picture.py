"""A scene's picture does not depend on its size, and its quads lie where the scene puts them."""

import numpy as np
import pytest
from look_oracle import cloud, encoded, patchwork, picture, rendered, turned
from one_picture import FRAMES, gallery_scene, mean_difference, reference

from partsort import Camera, Effect, Look, Scene, Schedule, Trajectory, viz
from partsort.draw.raster import BACKGROUND, Canvas, Sprites
from partsort.scene.player import quads_of

ONE = Schedule(bursts=[(0, 1)])
WHITE = np.full((1, 1, 4), 255, "u1")
FRONT = Camera((0, 0, 5), (0, 0, -1), ortho_height=2)
ORIENTATION = ["orient_x", "orient_y", "orient_z", "orient_w"]
ONTO_A_WALL = (0.5**0.5, 0, 0, 0.5**0.5)  # takes +y to +z


def lit(table, camera, look, side=200):
    options = {"size": (side, side), "background": (0, 0, 0), "look": look}
    return np.asarray(viz.render(table, camera, **options)).max(axis=2) > 127


@pytest.mark.parametrize("name", FRAMES)
def test_the_gallery_at_four_times_the_size_is_the_same_picture(name):
    scene, frame = gallery_scene(name), FRAMES[name]
    camera, player = scene.camera_at(frame), scene.player()
    sprites, draws = player.frame(scene.time_us(frame), camera)
    large = Canvas(camera, (4 * 640, 4 * 480), is_srgb=True)
    light = large.draw(Sprites.of_quads(quads_of(player, sprites)), draws).planes
    scaled_down = 255 * encoded(light.reshape(3, 480, 4, 640, 4).mean(axis=(2, 4)))
    expected = reference(scene, frame, (640, 480), BACKGROUND)
    assert mean_difference(scaled_down.transpose(1, 2, 0), expected, BACKGROUND) <= 3


@pytest.mark.parametrize("look", [None, Look(), Look(additive=1)], ids=repr)
@pytest.mark.parametrize("side", [128, 512, 2048])
def test_fine_dust_has_the_same_light_at_any_size(look, side):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    dust = {"x": x, "y": y, "z": 0, "size": 0.005}
    options = {"size": (side, side), "background": (0, 0, 0), "display": "raw", "look": look}
    share_covered = 2000 * np.pi * 0.0025**2 / 4 / 2**2
    mean = np.mean(viz.render(dust, FRONT, **options))
    assert mean == pytest.approx(255 * share_covered, rel=0.08)


@pytest.mark.parametrize("look", [None, Look()], ids=repr)
def test_points_with_no_size_stay_bright_however_small_the_picture(look):
    corners = np.random.default_rng(0).choice([-0.75, 0.75], (100_000, 3))
    corners[-1] = 1 / 16, 1 / 16, 0
    levels = np.asarray(viz.render(corners, FRONT, size=(16, 16), look=look))
    assert levels[7, 8].min() == 255


@pytest.mark.parametrize(("age_us", "tail"), [(1000, -0.02), (20_000, -0.4), (90_000, -1)])
def test_a_streak_goes_back_no_further_than_the_birth(age_us, tail):
    look = Look(WHITE, stretch_us=50_000)
    scene = Scene(
        Effect(ONE, lifetime_us=10**6, velocity=(20, 0, 0), size=0.02, look=look), fps=10**6
    )
    (sprite,), _ = scene.player().frame(age_us, FRONT)
    assert sprite["streak_x"] == pytest.approx(-tail)
    table = scene.at(age_us)
    table["x"] = 0.5
    columns = np.flatnonzero(lit(table, FRONT, look).any(axis=0))
    assert columns[[0, -1]] == pytest.approx([149 + 100 * tail, 150], abs=1)


def test_both_ends_of_a_streak_are_projected():
    star = {"x": 1, "y": 0, "z": [-2], "vx": 0, "vy": 0, "vz": 100, "size": 0.02}
    eye = Camera((0, 0, 0), (0, 0, -1), fov_y_deg=90)
    levels = viz.render(
        star, eye, size=(200, 200), background=(0, 0, 0), look=Look(WHITE, stretch_us=100_000)
    )
    columns = np.flatnonzero(np.asarray(levels).any(axis=(0, 2)))
    assert columns[[0, -1]] == pytest.approx([108, 150], abs=1)


def test_a_streak_that_has_passed_the_eye_still_shows_its_tail():
    star = {"x": 1, "y": 0, "z": [7], "vx": 0, "vy": 0, "vz": 110, "size": 0.2}
    eye = Camera((0, 0, 0), (0, 0, -1), fov_y_deg=90)
    columns = np.flatnonzero(lit(star, eye, Look(WHITE, stretch_us=100_000)).any(axis=0))
    assert columns[[0, -1]] == pytest.approx([123, 199], abs=1)


@pytest.mark.parametrize("age_us", [0, 5 * 10**6, 500 * 10**6])
def test_a_particle_that_is_new_or_has_slowed_to_nothing_keeps_its_direction(age_us):
    look = Look(WHITE, aspect=5, stretch_us=50_000)
    effect = Effect(ONE, lifetime_us=10**9, velocity=(5, 0, 0), drag=10, look=look)
    seen = lit(effect.at(age_us), FRONT, look)
    assert (seen.any(axis=0).sum(), seen.any(axis=1).sum()) == (50, 10)


def flat_quad(**settings):
    look = Look(WHITE, normal=(0, 1, 0), aspect=2)
    return Effect(ONE, lifetime_us=10**6, size=0.5, look=look, **settings)


@pytest.mark.parametrize(
    "scene",
    [
        Scene(flat_quad(), instances={"id": [1], "rotation": [ONTO_A_WALL]}),
        Scene(
            flat_quad(space="local", origin=Trajectory([0], [(0, 0, 0)], rotations=[ONTO_A_WALL]))
        ),
    ],
    ids=["instance", "local space"],
)
def test_a_flat_quad_turns_onto_a_wall(scene):
    seen = reference(scene, 1, (200, 200), camera=FRONT).max(axis=2) > 127
    assert (seen.any(axis=0).sum(), seen.any(axis=1).sum()) == (50, 100)


def test_an_orientation_turns_as_the_particles_places_do():
    rng = np.random.default_rng(0)
    path = Trajectory([0, 10**6], np.zeros((2, 3)), rotations=rng.normal(size=(2, 4)))
    scene = Scene(
        flat_quad(space="local", origin=path, velocity=(1, 2, 3)),
        instances={"id": np.arange(20), "rotation": rng.normal(size=(20, 4))},
    )
    for row in scene.at(12):
        expected = turned(np.array([0.5, 1, 1.5]), np.array(row[ORIENTATION].tolist()))
        assert row[["x", "y", "z"]].tolist() == pytest.approx(expected, abs=1e-5)


def test_a_table_turns_its_flat_quads_by_quaternions_of_any_length():
    quaternions = np.random.default_rng(1).normal(size=(4, 12)) * 7
    table = cloud() | dict(zip(ORIENTATION, quaternions, strict=True))
    look, camera = Look(patchwork(), normal=(1, 2, 0), aspect=0.7), Camera((1, 3, 3), (-1, -3, -3))
    options = {"size": (200, 150), "display": "srgb"}
    differences = rendered(table, camera, look, **options) - picture(table, camera, look, **options)
    assert np.percentile(abs(differences), 99) < 1
