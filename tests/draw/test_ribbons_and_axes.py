"""Ribbons and upright quads, as `render` draws them."""

import numpy as np
import pytest
from ribbon_paths import FRONT, SETTINGS, WHITE, ribbon

from partsort import Camera, Effect, Look, Scene, Schedule, io, viz

FLAT = Camera.look_at((0, 0, 6), (0, 0, 0), ortho_height=6)
RIBBON = Look(WHITE, ribbon=True)


def light(table, look, camera=FRONT, size=(160, 120), **options):
    options |= {"look": look, "size": size, "background": (0, 0, 0), "display": "raw"}
    return np.asarray(viz.render(table, camera, **options))[..., 0] / 255


def strip(points, **columns):
    x, y = np.transpose(points)
    usual = {"x": x, "y": y, "z": 0, "size": 0.5, "red": 1.0, "green": 1.0, "blue": 1.0}
    return usual | {"alpha": 0.5, "age_us": 0, "lifetime_us": 1} | columns


@pytest.mark.parametrize("degrees", [0, 20, 45, 75, 90])
def test_a_bend_has_no_gap_and_no_double_cover(degrees):
    turned = 2 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    picture = light(strip([(-2, 0), (-1, 0), (0, 0), turned]), RIBBON, FLAT, (240, 240))
    assert picture.max() == pytest.approx(0.5, abs=0.005)
    assert picture.sum() == pytest.approx(0.5 * (4 * 0.5) * 40**2, rel=0.02)


def test_a_texture_runs_from_the_head_and_colours_blend_between_particles():
    top_is_lit = np.zeros((64, 1, 4), "u1")
    top_is_lit[:32] = 255
    table = strip([(-3, 0), (3, 0)], age_us=[100, 0], lifetime_us=100, alpha=[0.0, 1.0])
    line = light(table, Look(top_is_lit, ribbon=True), FLAT, (120, 120))[60]
    assert not line[:55].any()
    assert line[65:] == pytest.approx((np.arange(65, 120) + 0.5) / 120, abs=0.01)


def test_rows_are_joined_by_id_within_a_strand_in_any_order_of_rows():
    points = [(-2, 1), (0, 1), (2, 1), (-2, -1), (2, -1)]
    table = strip(points, id=np.arange(5), strand=[0, 0, 0, 3, 3])
    picture = light(table, RIBBON, FLAT, (120, 120))
    assert picture.sum() == pytest.approx(2 * 0.5 * (4 * 0.5) * 20**2, rel=0.02)
    assert not picture[50:70].any()
    shuffled = {name: np.broadcast_to(column, 5)[[3, 1, 4, 2, 0]] for name, column in table.items()}
    assert np.array_equal(light(shuffled, RIBBON, FLAT, (120, 120)), picture)


@pytest.mark.parametrize("name", SETTINGS)
def test_no_path_makes_a_spike_or_a_flash(name):
    effect = ribbon(name)
    pictures = [light(effect.at(t), effect.look) for t in range(600_000, 2_000_000, 4_167)]
    totals = np.sum(pictures, axis=(1, 2))
    assert np.abs(np.diff(totals)).max() <= 0.07 * totals.max() + 1
    assert (totals.max() > 10) == (name not in ("one particle", "at the eye"))


@pytest.mark.parametrize("name", sorted(SETTINGS.keys() - {"past the eye"}))
def test_a_ribbon_stays_within_its_width_of_its_path(name):
    effect, (down, across) = ribbon(name), np.indices((120, 120)) + 0.5
    for time_us in range(600_000, 2_000_000, 125_000):
        rows = effect.at(time_us)
        lit = light(rows, effect.look, FLAT, (120, 120)) > 0
        if lit.any():
            places = np.linspace(0, len(rows) - 1, 400)
            x, y = (np.interp(places, np.arange(len(rows)), rows[axis]) for axis in "xy")
            gaps = np.hypot(across[lit, None] / 20 - 3 - x, 3 - down[lit, None] / 20 - y)
            assert gaps.min(axis=1).max() < 0.15 * 2**0.5 + 0.08


@pytest.mark.parametrize("order", ["exact", "steady", "buckets", "crossfade"])
def test_a_ribbon_is_the_same_in_every_order_and_from_a_cache(folder, order):
    scene = Scene(ribbon("bends"), camera=FRONT, fps=10)
    io.bake(scene, "cache.#.ply", frames=[15])
    settings = {"order": order} | ({} if order == "exact" else {"depth_step": 0.5})
    settings = {"order": order, "tolerance": 0.5} if order == "steady" else settings
    image = pytest.importorskip("PIL.Image")
    viz.render_frames(scene, "scene.png", frames=15, size=(160, 120))
    viz.render_frames("cache.#.ply", "cache.png", size=(160, 120), **settings)
    expected, cached = (np.asarray(image.open(f"{n}.png"), int) for n in ("scene", "cache"))
    assert np.ptp(expected) > 100
    assert np.abs(cached - expected).max() <= 1


@pytest.mark.parametrize("eye", [(0, 0, 6), (6, 0, 0), (-3, 4, 3)])
def test_an_upright_quad_shows_its_whole_width_and_a_foreshortened_height(eye):
    camera = Camera.look_at(eye, (0, 0, 0), ortho_height=6)
    table = strip([(0, 0)], size=1.0, alpha=1.0, rotation_deg=40.0)
    picture = light(table, Look(WHITE, axis=(0, 2, 0), aspect=3), camera, (120, 120))
    sine = np.hypot(eye[0], eye[2]) / np.linalg.norm(eye)
    assert (picture[60].sum(), picture[:, 60].sum()) == pytest.approx((20, 60 * sine), abs=0.2)


def test_an_axis_turns_with_its_instance():
    look = Look(WHITE, axis=(0, 1, 0), aspect=3)
    flame = Effect(Schedule(bursts=[(0, 1)]), lifetime_us=10**6, size=1, look=look)
    scene = Scene(flame, instances={"id": [0], "rotation": [(0, 0, 1, 1)]})
    picture = light(scene.at(1), look, FLAT, (120, 120))
    assert (picture[60].sum(), picture[:, 60].sum()) == pytest.approx((60, 20), abs=0.2)


@pytest.mark.parametrize("other", [{"normal": (0, 1, 0)}, {"axis": (0, 1, 0)}, {"stretch_us": 9}])
def test_a_ribbon_takes_no_other_facing(other):
    with pytest.raises(ValueError, match="not both"):
        Look(ribbon=True, **other)
