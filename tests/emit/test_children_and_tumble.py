"""A child's origin, a child at each impact, and the orientations of quads."""

import numpy as np
import pytest
from support import SECOND, assert_even, assert_same_table, burst

import partsort
from partsort import Bounce, Effect, Look, Scene, Schedule, Trajectory, _core
from partsort.testing import reference

FLAT = Look(normal=(0, 1, 0))
FALLING = {"origin": (0, 5, 0), "acceleration": (0, -10, 0)}
#: It lands at 1 s, 2 s and 2.5 s.
BALL = burst(1, **FALLING, velocity=(4, 0, 0), bounce=Bounce((0, 0, 0), (0, 1, 0), most=3))


def columns(live, names="xyz"):
    return np.stack([live[name] for name in names], axis=1).astype(float)


def orientations(live):
    return columns(live, [f"orient_{part}" for part in "xyzw"])


def degrees_between(first, second):
    return np.degrees(2 * np.arccos(np.minimum(abs((first * second).sum(axis=1)), 1)))


# ---- A child at each impact ----


def test_a_childs_schedule_starts_at_each_impact():
    dust = burst(1, parent=BALL, trigger="bounce").replace(
        rate=Schedule(bursts=[(0, 1), (700_000, 1)])
    )
    assert not len(dust.at(999_999))
    live = dust.at(3 * SECOND)
    assert live["id"].tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(live["age_us"], [2e6, 1.3e6, 1e6, 0.3e6, 0.5e6], 1e-9)
    np.testing.assert_allclose(columns(live), [(x, 0, 0) for x in (4, 4, 8, 8, 10)], atol=1e-6)


def test_a_child_inherits_the_velocity_of_the_rebound():
    live = burst(1, parent=BALL, trigger="bounce", inherit_velocity=1).at(3 * SECOND)
    expected = [(4, 5, 0), (4, 2.5, 0), (4, 0, 0)]
    np.testing.assert_allclose(columns(live, ["vx", "vy", "vz"]), expected, atol=1e-6)


def test_a_dead_parent_has_no_more_impacts_but_its_children_live_on():
    dust = burst(1, parent=BALL.replace(lifetime_us=2_200_000), trigger="bounce")
    assert dust.at(50 * SECOND)["x"].tolist() == [4, 8]


def hail(rate):
    stones = BALL.replace(rate=rate, lifetime_us=(SECOND, 3 * SECOND), velocity_spread=3, drag=0.3)
    chips = burst(2, parent=stones, trigger="bounce", origin=(0, 0.1, 0.1), inherit=["heading"])
    return chips.replace(lifetime_us=SECOND, speed=2, look=FLAT, tumble_deg=(90, 400))


def test_more_parents_than_one_run_holds_equal_the_twin():
    live, twin = hail(50).at(3 * SECOND), reference.effect_at(hail(50), 3 * SECOND)
    assert live["id"].tolist() == [row["id"] for row in twin]
    for name in ("x", "y", "z", "orient_x", "orient_y", "orient_z", "orient_w"):
        np.testing.assert_allclose(live[name], [row[name] for row in twin], atol=1e-4)


def test_the_bits_are_the_same_on_any_threads_and_cpu(every_runtime):
    live = hail(9000).at(3 * SECOND)
    partsort.set_num_threads(1)
    _core.set_simd(0)
    assert len(live) > 10_000
    assert_same_table(live, hail(9000).at(3 * SECOND))


# ---- A child's origin ----


@pytest.mark.parametrize(
    ("velocity", "inherit", "offset"),
    [
        ((0, 2, 0), [], (1, 0, 3)),
        ((0, 2, 0), ["heading"], (0, 1, 3)),
        ((2, 0, 0), ["heading"], (1, 0, 3)),
        ((0, 0, 2), ["heading"], (-3, 0, 1)),
    ],
)
def test_a_childs_origin_is_an_offset_that_a_heading_turns(velocity, inherit, offset):
    aim = {"direction": (1, 0, 0), "inherit": inherit} if inherit else {}
    parent = burst(1, velocity=velocity, lifetime_us=SECOND)
    child = burst(1, parent=parent, trigger="death", origin=(1, 0, 3), **aim)
    np.testing.assert_allclose(columns(child.at(2 * SECOND)), [np.add(velocity, offset)], atol=1e-6)


def test_a_heading_against_the_direction_turns_the_offset_right_round():
    parent = burst(1, velocity=(-2, 0, 0))
    child = burst(1, parent=parent, origin=(1, 0, 3), direction=(1, 0, 0), inherit=["heading"])
    x, y, z = columns(child.at(0))[0]
    assert (x, np.hypot(y, z)) == pytest.approx((-1, 3))


# ---- Orientations ----


def test_a_tumble_starts_evenly_spread():
    x, y, z, w = orientations(burst(20_000, look=FLAT, tumble_deg=0).at(0)).T
    np.testing.assert_allclose(x * x + y * y + z * z + w * w, 1, 1e-6)
    assert_even(x * x + y * y, np.arctan2(x, y) / np.pi % 1, np.arctan2(z, w) / np.pi % 1)


def test_each_particle_tumbles_at_its_own_steady_speed():
    leaves = burst(500, look=FLAT, tumble_deg=(20, 80))
    start, middle, end = (orientations(leaves.at(seconds * SECOND)) for seconds in range(3))
    speeds = degrees_between(start, middle)
    assert 20 <= speeds.min() < 22 < 78 < speeds.max() <= 80
    np.testing.assert_allclose(degrees_between(start, end), 2 * speeds, 1e-3)


def test_a_tumble_stops_at_the_landing():
    leaf = BALL.replace(look=FLAT, tumble_deg=50)
    flying, landed, later = (orientations(leaf.at(ms * 1000)) for ms in (1500, 2600, 9000))
    assert degrees_between(flying, landed) == pytest.approx(50, 1e-4)
    assert landed.tolist() == later.tolist()


def test_an_axis_turns_with_local_space_and_then_with_its_instance():
    flame = burst(1, look=Look(axis=(0, 1, 0)))
    assert "orient_w" not in flame.at(0).dtype.names
    about_z = Trajectory([0], [(0, 0, 0)], rotations=[(0, 0, 1, 1)])
    carried = flame.replace(origin=about_z, space="local")
    live = Scene(carried, instances={"rotation": [(1, 0, 0, 1)]}).at(5)
    np.testing.assert_allclose(orientations(live), [(0.5, -0.5, 0.5, 0.5)], 1e-6)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"trigger": "bounce"}, "needs a parent"),
        ({"trigger": "bounce", "parent": burst(1)}, "a parent that has a bounce"),
        ({"trigger": "bounce", "parent": BALL}, "the schedule must end"),
        ({"parent": BALL, "origin": Trajectory([0, 9], np.eye(3)[:2])}, "origin is one point"),
        ({"tumble_deg": 9}, "a look with a normal"),
        ({"tumble_deg": 9, "look": Look(axis=(0, 1, 0))}, "a look with a normal"),
        ({"tumble_deg": 1e30, "look": FLAT}, "too many turns"),
    ],
)
def test_refusals(settings, words):
    with pytest.raises(ValueError, match=words):
        Effect(10, lifetime_us=SECOND, **settings)
