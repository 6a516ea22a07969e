"""Results that rounding must not flip, and settings that cannot mean what they say."""

import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest

from partsort import Disc, Effect, Schedule, Sphere, Trajectory

SECOND = 10**6
UP = (0, 1, 0)


def burst(count, **options):
    return Effect(Schedule(bursts=[(0, count)]), **{"lifetime_us": 99 * SECOND} | options)


@pytest.mark.parametrize("distance", [0, 1e-9, 1, 1e4, 1e9])
def test_those_born_on_the_plane_and_leaving_it_live(distance):
    rng = np.random.default_rng(1)
    for normal in [(1, 1, 0), *rng.normal(size=(9, 3))]:
        point = distance * rng.normal(size=3)
        disc = burst(
            1000, origin=point, shape=Disc(1), direction=normal, speed=1, kill_plane=(point, normal)
        )
        assert (len(disc.at(0)), len(disc.at(SECOND))) == (1000, 1000)
        assert len(disc.replace(speed=-1).at(1)) == 0
        behind = point - np.multiply(normal, 1e-8 * max(distance, 1))
        assert len(disc.replace(origin=behind).at(0)) == 0


@pytest.mark.parametrize("drag", [0, 2])
def test_those_that_slide_along_a_tilted_plane_live(drag):
    for normal, other in np.random.default_rng(2).normal(size=(30, 2, 3)):
        along = np.cross(normal, other)
        sliding = burst(
            20,
            shape=Disc(1),
            direction=normal,
            velocity=along,
            acceleration=np.cross(normal, along),
            drag=drag,
            kill_plane=((0, 0, 0), normal),
        )
        assert len(sliding.at(5 * SECOND)) == 20


@pytest.mark.parametrize(("height", "floor"), [(6, 0.3), (6, 0), (9000, 0), (1e6 + 6, 1e6 + 0.3)])
@pytest.mark.parametrize("drag", [0, 0.01])
def test_a_splash_shares_the_floor_that_its_parent_died_on(height, floor, drag):
    on_floor = {"kill_plane": ((0, floor, 0), UP), "acceleration": (0, -9.8, 0), "drag": drag}
    drops = burst(500, origin=(0, height, 0), velocity_spread=0.5, **on_floor)
    splashes = burst(1, parent=drops, trigger="death", velocity=(0, 500, 0), **on_floor)
    assert len(splashes.at(60 * SECOND)) == 500
    echoes = burst(1, parent=splashes.replace(velocity=UP), trigger="death", **on_floor)
    assert len(echoes.replace(velocity=(0, 500, 0)).at(60 * SECOND)) == 500


@pytest.mark.parametrize("rate", [3, 7, Fraction(21, 2)])
def test_a_child_is_born_and_dies_exactly_on_time(rate):
    """Sums such as a third and two thirds of a second land exactly on a frame."""
    parent = Effect(rate, lifetime_us=SECOND)
    ending = Schedule([(0, rate), (2 * SECOND, 0)])
    children = Effect(ending, parent=parent, trigger="death", lifetime_us=2 * SECOND)
    litter = int(2 * rate)
    for second in range(2, 12):
        alive = [
            (p - 1) * litter + k
            for p in range(1, int(second * rate) + 1)
            for k in range(1, litter + 1)
            if 0 <= second - 1 - Fraction(p + k) / rate < 2
        ]
        live = children.at(second * SECOND)
        assert live["id"].tolist() == alive
        assert (live["age_us"] >= 0).all()


def test_an_old_particle_still_spins_smoothly():
    old = burst(1, spin_deg=360, lifetime_us=10**13)
    angles = [old.at(864_000 * SECOND + i * SECOND // 24)["rotation_deg"][0] for i in range(6)]
    np.testing.assert_allclose(angles, [0, 15, 30, 45, 60, 75], atol=1e-3)
    assert old.at(364 * SECOND)["rotation_deg"] == 364 * 360
    assert burst(1, rotation_deg=-1e300).at(0)["rotation_deg"] == np.fmod(-1e300, 360)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 3e38, "size_scale": 10}, "size times size_scale"),
        ({"size": [(0, 1), (1, 1e30)], "size_scale": (1, 1e30)}, "size times size_scale"),
        ({"spin_deg": 1e308}, "spin_deg"),
        ({"drag": 10**400}, "^drag is too large for a float$"),
        ({"seed": 10**400}, "^seed .* not a number of about 400 digits$"),
    ],
)
def test_what_would_not_be_finite_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        burst(1, **options)


SPREADING = burst(3, velocity_spread=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wind": UP}, "wind does nothing without drag"),
        ({"cone_deg": 20, "velocity": UP}, "cone_deg does nothing without speed"),
        ({"direction": (1, 0, 0)}, "direction does nothing without speed"),
        ({"direction": (1, 0, 0), "shape": Sphere(1), "speed": 1}, "on a sphere"),
        ({"color": (255, 128, 0)}, "divide it by 255"),
        ({"color": [(0, (200, 100, 50, 1))]}, r"color\[0\] runs from 0 to 1"),
        (
            {"parent": SPREADING, "emitter_id": 0, "velocity_spread": 2},
            "numbers for velocity_spread",
        ),
        (
            {"parent": burst(1, parent=SPREADING, seed=1), "emitter_id": 0, "velocity_spread": 2},
            "same random",
        ),
    ],
)
def test_a_setting_that_cannot_be_meant_gets_one_warning(options, message):
    with pytest.warns(UserWarning, match=message) as caught:
        burst(1, **options)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "options",
    [
        {"wind": UP, "drag": 1, "cone_deg": 9, "speed": (0, 1), "color": (9, 3, 1)},
        {"direction": (1, 0, 0), "shape": Disc(1)},
        {"inherit_velocity": 1, "origin": Trajectory([0, 9], [(0, 0, 0), UP])},
        {"parent": SPREADING, "origin_radius": 1, "inherit_velocity": 1},
        {"parent": SPREADING, "velocity_spread": 2, "emitter_id": 1},
    ],
)
def test_sound_settings_get_none(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        pickle.loads(pickle.dumps(burst(1, **options)))
