"""Hollow shapes, deforming meshes, orbits, tints and inheritance; and what is refused."""

import copy
import pickle

import numpy as np
import pytest
from support import SECOND, assert_even, burst, sha256, turns, velocities

from partsort import (
    Bounce,
    Cylinder,
    Disc,
    Effect,
    Mesh,
    Orbit,
    Schedule,
    Sphere,
    Trajectory,
    Turbulence,
    io,
    positions,
)

FLOOR = (0, 0, 0), (0, 1, 0)
TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)])
FACE = [(0, 1, 2)]


def bursts(count, time_us=0):
    return Schedule(bursts=[(time_us, count)])


def born_on(shape, **settings):
    return positions(burst(30_000, shape=shape, **settings).at(0)).astype("f8").T


@pytest.mark.parametrize("inner", [0, 1.5])
def test_hollow_shapes_are_filled_evenly(inner):
    x, y, z = born_on(Disc(2, inner=inner))
    assert np.abs(y).max() < 1e-7
    assert_even((x * x + z * z - inner**2) / (4 - inner**2), turns(x, z))
    x, y, z = born_on(Cylinder(2, 6, inner=inner), direction=(-3, 0, 0))
    assert_even((y * y + z * z - inner**2) / (4 - inner**2), turns(y, z), x / 6 + 0.5)
    x, y, z = born_on(Sphere(2, inner=inner))
    radii = np.sqrt(x * x + y * y + z * z)
    assert_even((radii**3 - inner**3) / (8 - inner**3), turns(y, z), x / radii / 2 + 0.5)


@pytest.mark.parametrize("shape", [Disc(2, inner=2), Cylinder(2, 0, inner=2), Sphere(2, inner=2)])
def test_a_shape_may_have_no_thickness(shape):
    np.testing.assert_allclose(np.linalg.norm(born_on(shape), axis=0), 2, 1e-6)


def test_a_deforming_mesh_is_read_at_each_birth_and_held_beyond_its_samples():
    mesh = Mesh([TRIANGLE, TRIANGLE + np.array([0, 0, 6])], FACE, times_us=[SECOND, 3 * SECOND])
    schedule = Schedule(bursts=[(0, 1), (2 * SECOND, 1), (4 * SECOND, 1)])
    embers = Effect(schedule, lifetime_us=9 * SECOND, shape=mesh)
    assert embers.at(4 * SECOND)["z"].tolist() == [0, 3, 6]
    carried = embers.replace(inherit_velocity=0.5).at(4 * SECOND)
    assert carried[["z", "vz"]].tolist() == [(0, 0), (6, 1.5), (6, 0)]


def test_a_deforming_meshs_triangles_are_drawn_by_their_first_areas():
    lift = np.array([0, 0, 1])
    samples = [[*TRIANGLE, *(TRIANGLE * scale + lift)] for scale in (1, 9)]
    mesh = Mesh(samples, [(0, 1, 2), (3, 4, 5)], times_us=[-SECOND, 0])
    x, y, z = born_on(mesh)
    assert abs(z.mean() - 0.5) < 0.01
    x, y = x[z == 1] / 9, y[z == 1] / 9
    assert_even((x + y) ** 2, x / (x + y))


def test_radial_speed_goes_through_the_place_on_the_shape():
    live = burst(99, origin=(5, 0, 0), shape=Cylinder(1, 3), radial_speed=-2).at(0)
    offsets = positions(live) - (5, 0, 0)
    expected = -2 * offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    np.testing.assert_allclose(velocities(live), expected, 0, 1e-5)
    assert not velocities(burst(9, shape=Disc(0), radial_speed=2).at(SECOND)).any()


def test_an_orbit_is_right_handed_about_the_origin_at_birth():
    path = Trajectory([0, SECOND], [(7, 0, 0), (99, 0, 0)])
    orbit = Orbit(90, radius=[(0, 1), (1, 3)])
    mote = burst(1, lifetime_us=2 * SECOND, origin=path, velocity=(1, 5, 0), orbit=orbit)
    np.testing.assert_allclose(positions(mote.at(SECOND)), [(7, 5, -2)], 0, 1e-6)


@pytest.mark.parametrize("forces", [{"acceleration": (0, -2, 0)}, {"drag": 2, "wind": (1, -3, 2)}])
def test_an_orbit_neither_turns_nor_scales_the_drift_of_the_forces(forces):
    orbit = Orbit(180, axis=(0, 0, 1), radius=3)
    ring = burst(50, shape=Disc(1, inner=1), direction=(0, 0, 1), orbit=orbit)
    still, pulled = ring.at(SECOND), ring.replace(**forces).at(SECOND)
    drift = burst(1, **forces).at(SECOND)
    assert drift["y"] <= -1
    np.testing.assert_allclose(positions(pulled), positions(still) + positions(drift), 0, 1e-6)
    np.testing.assert_allclose(velocities(pulled), velocities(still) + velocities(drift), 0, 1e-5)


def test_drag_slows_a_particle_without_ever_turning_it():
    slowed = burst(1, velocity=(5, -1, 0), drag=10)
    seconds = np.arange(0, 60, 0.1)
    vx, vy = np.array([slowed.at(round(s * SECOND))[["vx", "vy"]].item() for s in seconds]).T
    np.testing.assert_allclose(vx[:80], 5 * np.exp(-10 * seconds[:80]), 1e-6)
    np.testing.assert_allclose(vx / vy, -5, 1e-6)
    assert (np.diff(vx) <= 0).all()
    assert (vx > 0).all()


@pytest.mark.parametrize("space", ["world", "local"])
def test_an_orbits_velocity_is_the_derivative_of_its_position(space):
    tornado = burst(
        200,
        lifetime_us=(SECOND, 1_100_000),
        origin=Trajectory(
            [0, SECOND], [(0, 0, 0), (1, 0, 2)], rotations=[(0, 0, 0, 1), (1, 1, 0, 2)]
        ),
        space=space,
        shape=Disc(1),
        velocity=(0, 2, 1),
        acceleration=(1, -3, 0),
        drag=0.8,
        orbit=Orbit((-400, 300), axis=(1, 2, 0), radius=[(0.2, 1), (0.5, 0.1), (0.8, 2)]),
        turbulence=Turbulence(0.1, 3, period_us=SECOND),
    )
    for time_us in (100_000, 350_000, 700_000, 950_000):  # one in each part of the curve
        moved = positions(tornado.at(time_us + 500)) - positions(tornado.at(time_us - 500))
        np.testing.assert_allclose(velocities(tornado.at(time_us)), moved * 1000, 0, 0.005)


def test_a_tint_is_an_even_point_on_its_gradient_and_opacity_multiplies_alpha():
    tint = [(0, 1, 1), (0.5, 0, 1, 0.5), (1, 1, 1)]
    fading = {"color": (2, 1, 3, 0.5), "opacity": [(0, 1), (1, 0)], "lifetime_us": 4 * SECOND}
    live = burst(9000, tint=tint, **fading).at(SECOND)
    assert_even(live["red"] / 2)
    np.testing.assert_allclose(live["green"], np.abs(live["red"] - 1), 0, 1e-6)
    np.testing.assert_allclose(live["alpha"], 0.375 * (1 + live["green"]) / 2, 1e-6)
    assert set(live["blue"]) == {3}


def test_tint_and_size_scale_pass_down_only_through_generations_that_inherit_them():
    both = {"inherit": ["tint", "size_scale"], "size": 1}
    shell = burst(5, tint=[(0, 1, 1), (1, 1, 1)], size_scale=(1, 2), color=(9, 9, 9), size=7)
    star = burst(1, parent=shell, tint=(0.5, 1, 1), size_scale=3, **both)
    shells = shell.at(0)
    glitter = burst(2, parent=star, **both).at(0)
    np.testing.assert_allclose(glitter["red"], np.repeat(shells["red"] / 9 / 2, 2), 1e-6)
    np.testing.assert_allclose(glitter["size"], np.repeat(shells["size"] / 7 * 3, 2), 1e-6)
    cut_off = burst(2, parent=star.replace(inherit=()), **both).at(0)
    assert set(cut_off[["red", "size"]].tolist()) == {(0.5, 3)}


@pytest.mark.parametrize(("moving", "aimed"), [((3, 0, -4), (6, 0, -8)), ((0, 0, 0), (0, 10, 0))])
def test_a_child_takes_the_heading_of_a_parent_that_moves(moving, aimed):
    child = burst(1, parent=burst(1, velocity=moving), speed=10, inherit=["heading"])
    np.testing.assert_allclose(velocities(child.at(0)), [aimed], 0, 1e-6)


def firework():
    """A family with every stage of launch, path and appearance that the simplest effects lack."""
    corners = np.array([(0, 0, 0), (2, 0, 0), (0, 0, 2), (0, 1, 0)])
    mesh = Mesh([corners, corners * 2 + 1], [(0, 2, 1), (0, 1, 3)], times_us=[0, 3 * SECOND])
    shell = Effect(
        2500,
        lifetime_us=(400_000, 900_000),
        shape=mesh,
        inherit_velocity=0.5,
        speed=(1, 2),
        radial_speed=(-1, 1),
        orbit=Orbit((90, 400), axis=(0, 2, 0), radius=[(0, 1), (0.6, 0.2), (1, 2)]),
        kill_plane=((0, 0.2, 0), (0, 1, 0)),
        turbulence=Turbulence(0.1, 2, period_us=SECOND // 2),
        tint=[(1, 0, 0), (1, 1, 0, 0.5), (0, 0, 2)],
        size_scale=(0.5, 2),
        repeat_us=SECOND,
    )
    star = Effect(
        bursts(3),
        lifetime_us=SECOND,
        emitter_id=1,
        parent=shell,
        trigger="death",
        shape=Cylinder(0.3, 0.2, inner=0.1),
        speed=4,
        cone_deg=40,
        inherit=["tint", "size_scale", "heading"],
        acceleration=(0, -20, 0),
        drag=0.8,
        wind=(2, 0, 0),
        bounce=Bounce((0, -0.5, 0), (0.1, 1, 0), restitution=0.6, friction=0.2, most=4),
        opacity=[(0, 1), (1, 0)],
    )
    glitter = Effect(
        2.5,
        lifetime_us=600_000,
        emitter_id=2,
        parent=star,
        shape=Sphere(0.2, inner=0.1),
        radial_speed=1,
        inherit_velocity=0.5,
        inherit=["tint", "size_scale"],
        acceleration=(0, -20, 0),
        bounce=Bounce((0, -1, 0), (0, 1, 0)),
        spin_deg=(-90, 90),
    )
    return shell, star, glitter


def columns_hash(live):
    """Without the padding between columns."""
    return sha256(np.concatenate([live[name].copy().view("u1") for name in live.dtype.names]))


def test_known_bits_of_a_family_with_every_stage(every_runtime):
    instances = {
        "start_us": [0, 700_001],
        "x": [0, 9],
        "rotation": [(0, 0, 0, 1), (1, 2, 2, 4)],
        "scale": [1, 0.3],
    }
    live = io.Scene(firework(), instances=instances).at(60)
    assert np.bincount(live["emitter_id"]).min() > 2000
    assert columns_hash(live) == "046eeafe91304c1ad11780b66104975efba456ee3f4f47a89ec862b133fbfae2"


def test_such_a_family_copies_and_pickles():
    glitter = firework()[-1]
    for same in (copy.deepcopy(glitter), pickle.loads(pickle.dumps(glitter)), glitter.replace()):
        assert columns_hash(same.at(SECOND)) == columns_hash(glitter.at(SECOND))


def steady(rate=10, **settings):
    return Effect(rate, lifetime_us=SECOND, **settings)


NAN, INF = float("nan"), float("inf")
SWIRL = Turbulence(1, 1, period_us=300_000)
ODD_SWIRL = Turbulence(1, 1, period_us=10**9 + 9)
REFUSALS = [
    (lambda: Disc(1, inner=2), "inner"),
    (lambda: Disc(1, inner=-1), "inner"),
    (lambda: Sphere(1, inner=NAN), "inner"),
    (lambda: Cylinder(-1, 1), "radius"),
    (lambda: Cylinder(1, INF), "height"),
    (lambda: Mesh([TRIANGLE] * 2, FACE), "times_us"),
    (lambda: Mesh(TRIANGLE, FACE, times_us=[0]), "times_us"),
    (lambda: Mesh([TRIANGLE] * 2, FACE, times_us=[5, 5]), "times_us"),
    (lambda: Mesh([TRIANGLE] * 2, FACE, times_us=[0, 1, 2]), "times_us"),
    (lambda: Mesh([TRIANGLE * 0, TRIANGLE], FACE, times_us=[0, 1]), "no area in its first"),
    (lambda: Mesh([TRIANGLE, TRIANGLE * NAN], FACE, times_us=[0, 1]), "vertices"),
    (lambda: Orbit((2, 1)), "speed_deg"),
    (lambda: Orbit(NAN), "speed_deg"),
    (lambda: Orbit(1, axis=(0, 0, 0)), "axis"),
    (lambda: Orbit(1, radius=-1), "radius"),
    (lambda: Orbit(1, radius=(1, 2)), "radius"),
    (lambda: Orbit(1, radius=[(0.5, 1), (0.5, 2)]), "radius"),
    (lambda: Bounce((0, NAN, 0), (0, 1, 0)), "point"),
    (lambda: Bounce((0, 0, 0), (0, 0, 0)), "normal"),
    (lambda: Bounce(*FLOOR, restitution=1.1), "restitution"),
    (lambda: Bounce(*FLOOR, friction=-0.1), "friction"),
    (lambda: Bounce(*FLOOR, most=0), "most"),
    (lambda: Bounce(*FLOOR, most=33), "most"),
    (lambda: Bounce(*FLOOR, most=2.5), "most"),
    (lambda: steady(orbit=90), "orbit"),
    (lambda: steady(bounce=FLOOR), "bounce"),
    (lambda: steady(orbit=Orbit(1e300)), "speed_deg"),
    (lambda: steady(shape=Disc(1), radial_speed=(2, 1)), "radial_speed"),
    (lambda: steady(radial_speed=1), "radial_speed needs a shape"),
    (lambda: steady(tint=[]), "tint"),
    (lambda: steady(tint="red"), "tint"),
    (lambda: steady(tint=0.5), "tint"),
    (lambda: steady(tint=[(1, 1)]), r"tint\[0\]"),
    (lambda: steady(tint=[(1, 1, 1), (1, 1, 1, 2)]), r"tint\[1\]"),
    (lambda: steady(tint=(1e30, 0, 0), color=(1e30, 0, 0)), "color times tint"),
    (lambda: steady(opacity=1.5), "opacity"),
    (lambda: steady(opacity=(0.2, 0.8)), "opacity"),
    (lambda: steady(opacity=[(0, 1), (2, 0)]), r"opacity\[1\]"),
    (lambda: steady(bounce=Bounce(*FLOOR), orbit=Orbit(1)), "bounce.*orbit"),
    (lambda: steady(bounce=Bounce(*FLOOR), turbulence=SWIRL), "bounce.*turbulence"),
    (lambda: steady(bounce=Bounce(*FLOOR), kill_plane=FLOOR), "bounce.*kill_plane"),
    (lambda: steady(orbit=Orbit(1, axis=(1, 1, 0)), kill_plane=FLOOR), "kill_plane.*axis"),
    (lambda: steady(inherit=["tint"]), "inherit needs a parent"),
    (lambda: steady(parent=steady(), inherit=["color"]), "inherit"),
    (lambda: steady(parent=steady(), inherit=["tint"]), "'tint', but the parent has none"),
    (lambda: steady(parent=steady(), inherit=["size_scale"]), "'size_scale', but the parent"),
    (lambda: steady(parent=steady(), inherit=["heading"]), "heading.*without speed"),
    (lambda: steady(parent=steady(), inherit=["heading"], shape=Sphere(1), speed=1), "sphere"),
    (
        lambda: steady(parent=steady(size_scale=1e30), size_scale=1e30, inherit=["size_scale"]),
        "size_scale",
    ),
    (
        lambda: steady(parent=steady(tint=(1e30, 0, 0)), color=(1e30, 0, 0), inherit=["tint"]),
        "tint",
    ),
    (lambda: steady(repeat_us=0), "repeat_us"),
    (lambda: steady(repeat_us=1_030_000), "births; repeat_us=1000000 would do"),
    (lambda: steady(repeat_us=SECOND, turbulence=SWIRL), "periods; repeat_us=900000 would do"),
    (lambda: steady(parent=steady(repeat_us=SECOND), turbulence=SWIRL), "repeat_us=900000"),
    (lambda: steady(Schedule(10, loop_us=700_000), repeat_us=SECOND), "repeat_us=700000 would do"),
    (
        lambda: steady(Schedule(1 / 7919, loop_us=10**9 + 7), repeat_us=1, turbulence=ODD_SWIRL),
        "none near it would",
    ),
    (lambda: steady(bursts(5), repeat_us=SECOND), "one constant rate"),
    (lambda: steady(Schedule(0), repeat_us=SECOND), "has births"),
    (lambda: steady(parent=steady(), repeat_us=SECOND), "cannot set repeat_us"),
]


@pytest.mark.parametrize(("make", "message"), REFUSALS)
def test_a_bad_value_or_combination_is_refused_by_name(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def generations(count, **settings):
    effect = None
    for _ in range(count):
        effect = Effect(100, lifetime_us=SECOND, parent=effect, **settings)
    return effect


def test_children_that_are_not_due_need_no_room_for_their_parents(every_runtime):
    children = burst(10**6, parent=burst(70))
    grandchildren = burst(1, parent=children).replace(rate=bursts(1, 9 * SECOND))
    assert len(grandchildren.at(SECOND)) == 0


def test_a_family_that_is_too_large_is_refused():
    with pytest.raises(ValueError, match="max_particles=50000000"):
        generations(8).at(10 * SECOND)
    with pytest.raises(ValueError, match="more than 10 "):
        generations(3, max_particles=10).at(10 * SECOND)
