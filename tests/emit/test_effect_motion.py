"""Shapes, cones, drag, turbulence, kill planes, local space and families."""

import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from support import (
    DATA,
    SECOND,
    assert_even,
    assert_same,
    assert_same_table,
    burst,
    sha256,
    turns,
    velocities,
)

from partsort import (
    BirthBudgetError,
    Box,
    Camera,
    Disc,
    Effect,
    Emitter,
    Mesh,
    Schedule,
    Sphere,
    Trajectory,
    Turbulence,
    io,
    positions,
)
from partsort.testing import reference

# EVERYTHING is given to effects that cannot use it all, and that share their random numbers.
DOUBTS = ".*(does nothing|same random numbers)"
warnings.filterwarnings("ignore", DOUBTS)
pytestmark = pytest.mark.filterwarnings(f"ignore:{DOUBTS}")

FLOOR = ((0, 0, 0), (0, 1, 0))
WEDGE = Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 3)], [(0, 1, 2), (0, 0, 1), (0, 2, 3)])
PATH = Trajectory(
    [0, 730_001, 2_100_001, 9 * SECOND],
    [(0, 2, 0), (2, 3, 0), (1, 2, 4), (0, 5, 0)],
    rotations=[(0, 0, 0, 1), (1, 2, 0, 2), (0, -3, 1, 1), (1, 0, 0, 1)],
)
EVERYTHING = {
    "lifetime_us": (600_000, 1_500_000),
    "origin_radius": 0.1,
    "velocity": (0.5, 1, 0),
    "velocity_spread": 0.4,
    "acceleration": (0, -4, 1),
    "size": [(0, 1), (1, 3)],
    "color": [(0, (9, 1, 0, 1)), (1, (0, 0, 1, 0))],
    "seed": 4,
    "direction": (1, 2, -2),
    "speed": (1, 3),
    "cone_deg": 50,
    "drag": 1.3,
    "wind": (2, 0, 0),
    "turbulence": Turbulence(0.3, 2, period_us=3 * SECOND, ramp_us=700_000),
    "kill_plane": ((0, -0.3, 0), (0.1, 2, 0)),
    "size_scale": (0.5, 2),
    "rotation_deg": (0, 360),
    "spin_deg": (-90, 30),
}
TORCH = Effect(13, origin=PATH, space="local", shape=Disc(0.5), **EVERYTHING)
TRAIL = Effect(
    Schedule(3.5, bursts=[(0, 1)]),
    parent=TORCH,
    inherit_velocity=0.5,
    shape=WEDGE,
    emitter_id=1,
    **EVERYTHING,
)
ENDING = Schedule([(0, 9), (300_000, 0)], bursts=[(0, 1)])
EFFECTS = {
    "local": TORCH,
    "world": Effect(23, origin=PATH, inherit_velocity=0.5, shape=Box((1, 2, 3)), **EVERYTHING),
    "life": TRAIL,
    "death": Effect(
        ENDING, parent=TORCH, trigger="death", inherit_velocity=1, shape=Sphere(0.3), **EVERYTHING
    ),
    "grandchildren": Effect(
        Schedule(bursts=[(9, 1)]), parent=TRAIL, trigger="death", lifetime_us=SECOND
    ),
}


def test_known_answers():
    assert burst(1, velocity=(10, 0, 0), drag=2).at(500_000)[["x", "vx"]][
        0
    ].tolist() == pytest.approx((3.160603, 3.678794))
    falling = burst(1, acceleration=(0, -10, 0))
    assert velocities(falling.replace(drag=2, wind=(4, 0, 0)).at(20 * SECOND)).tolist() == [
        [4, -5, 0]
    ]
    dropped = falling.replace(origin=(0, 5, 0), kill_plane=FLOOR)
    assert (len(dropped.at(999_000)), len(dropped.at(1_001_000))) == (1, 0)
    rocket = burst(1, velocity=(0, 10, 0), lifetime_us=SECOND)
    assert (
        burst(3, parent=rocket, trigger="death").at(1_250_000)[["age_us", "y"]].tolist()
        == [(250_000, 10)] * 3
    )
    trail = Effect(4, parent=rocket, lifetime_us=9 * SECOND)
    assert trail.at(900_000)["y"].tolist() == trail.at(5 * SECOND)["y"].tolist() == [2.5, 5, 7.5]
    torch = burst(
        1,
        velocity=(0, 1, 0),
        space="local",
        origin=Trajectory([0, SECOND], [(0, 0, 0), (10, 0, 0)]),
    )
    assert positions(torch.at(500_000)).tolist() == [[5, 0.5, 0]]


@pytest.mark.parametrize("name", EFFECTS)
def test_it_equals_its_twin_whose_velocity_is_the_derivative_of_its_position(name):
    live, twin = EFFECTS[name].at(2_000_003), reference.effect_at(EFFECTS[name], 2_000_003)
    assert live["id"].tolist() == [row["id"] for row in twin]
    assert len(live) > 5
    assert list(live.dtype.names) == list(twin[0])
    np.testing.assert_allclose(live.tolist(), [list(row.values()) for row in twin], 1e-4, 3e-4)


@pytest.mark.parametrize("drag", [1e-12, 1e-4, 0.3, 7, 300])
def test_motion_agrees_with_a_stepped_integrator(drag):
    effect = burst(9, velocity_spread=5, acceleration=(1, -9, 0), drag=drag, wind=(3, 0, -1))
    p, v, dt = np.zeros((9, 3)), velocities(effect.at(0)).astype("f8"), 1 / 2000
    for _ in range(2000):  # the trapezoid rule
        after = (v + dt * (effect.acceleration + drag * (effect.wind - v / 2))) / (
            1 + drag * dt / 2
        )
        p, v = p + dt * (v + after) / 2, after
    np.testing.assert_allclose(
        np.c_[positions(effect.at(SECOND)), velocities(effect.at(SECOND))], np.c_[p, v], 2e-6, 2e-6
    )


def test_shapes_and_cones_are_filled_evenly():
    assert_even(*(positions(burst(30_000, shape=Box((1, 2, 4))).at(0)) / (1, 2, 4) + 0.5).T)
    x, y, z = positions(burst(30_000, shape=Disc(2), direction=(-3, 0, 0)).at(0)).T
    assert np.abs(x).max() < 1e-7
    assert_even((y * y + z * z) / 4, turns(y, z))
    live = burst(30_000, shape=Sphere(2), speed=4).at(0)
    np.testing.assert_allclose(velocities(live), 2 * positions(live), atol=1e-6)
    assert_even(live["x"] / 4 + 0.5, turns(live["y"], live["z"]))
    for cone in (20, 180):
        v = velocities(burst(30_000, speed=(1, 3), cone_deg=cone).at(0)).astype("f8")
        speed = np.linalg.norm(v, axis=1)
        assert_even(
            (1 - v[:, 1] / speed) / (1 - np.cos(np.radians(cone))),
            turns(v[:, 0], v[:, 2]),
            (speed - 1) / 2,
        )
    live = burst(40_000, shape=WEDGE, speed=1).at(0)
    small = live[live["vz"] == 1]
    assert abs(len(small) - 10_000) < 400
    assert (live["vx"] == 1).sum() == len(live) - len(small)
    assert_even((small["x"] + small["y"]) ** 2, small["x"] / (small["x"] + small["y"]))


def displacement(points, time_us=SECOND, **options):
    swirl = Turbulence(0.5, 3, period_us=2 * SECOND)
    return np.array(
        [
            positions(burst(1, origin=p, turbulence=swirl, **options).at(time_us))[0] - p
            for p in points
        ]
    )


def test_turbulence_has_its_amplitude_no_divergence_and_one_field_a_seed():
    still = burst(50_000, shape=Box((300, 300, 300)))
    moved = positions(still.replace(turbulence=Turbulence(0.5, 3)).at(SECOND)) - positions(
        still.at(0)
    )
    np.testing.assert_allclose((moved**2).mean(axis=0), 0.25 / 3, 0.03)
    for point in np.random.default_rng(0).normal(size=(5, 3)):
        slopes = (
            displacement(point + np.eye(3) / 200) - displacement(point - np.eye(3) / 200)
        ) * 100
        assert abs(np.trace(slopes)) < 1e-3 < 0.1 < np.abs(slopes).max()
    here = displacement([point])
    assert_same(here, displacement([point], 3 * SECOND, emitter_id=5))
    assert np.abs(here - displacement([point], seed=1)).max() > 0.05
    np.testing.assert_allclose(displacement([point], 0), 0, atol=1e-6)


@pytest.mark.parametrize("drag", [0, 0.5])
def test_a_particle_that_dips_behind_the_plane_stays_dead(drag):
    diver = burst(1, origin=(0, 1, 0), velocity=(0, -6, 0), acceleration=(0, 9, 0), drag=drag)
    assert diver.at(3 * SECOND)["y"] > 0
    assert len(diver.replace(kill_plane=FLOOR).at(3 * SECOND)) == 0
    assert len(diver.replace(kill_plane=FLOOR, origin=(0, 3, 0)).at(3 * SECOND)) == 1
    (splash,) = burst(1, parent=diver.replace(kill_plane=FLOOR), trigger="death").at(3 * SECOND)
    assert abs(splash["y"]) < 1e-6
    assert splash["age_us"] > 2_700_000


def test_a_familys_ids_never_collide_or_change_whatever_was_asked_before():
    born, times = {}, np.random.default_rng(0).integers(0, 6 * SECOND, 30).tolist()
    frames = [EFFECTS["grandchildren"].at(time_us) for time_us in times]
    for time_us, live in zip(times, frames, strict=True):
        assert (np.diff(live["id"]) > 0).all()
        for row in live:
            now = (time_us - row["age_us"], row["x"], row["y"])
            assert born.setdefault(row["id"], now) == pytest.approx(now, abs=1e-5)
        assert (
            pickle.loads(pickle.dumps(EFFECTS["grandchildren"])).at(time_us).tobytes()
            == live.tobytes()
        )
    assert 100 < len(born) < sum(map(len, frames))


def test_known_bits_of_a_large_family(every_runtime):
    family = TRAIL.replace(parent=TORCH.replace(rate=3000))
    assert (
        sha256(family.at(2 * SECOND))
        == "73968ad91dafc432f034325b72ed5258674e2c72d8abdb3c9c1d0d8cfd7ad812"
    )


def test_the_cost_of_a_family_follows_what_could_be_alive():
    parent = Effect(1000, lifetime_us=SECOND)
    sparks = Effect(100, parent=parent, lifetime_us=20_000, max_particles=9000)
    assert len(sparks.at(10**15)) == len(sparks.at(9 * SECOND)) == 1980
    with pytest.raises(ValueError, match="max_particles=50000000"):
        Effect(10**9, parent=parent, lifetime_us=SECOND).at(9 * SECOND)
    with pytest.raises(OverflowError, match="ids"):
        Effect(10**9, parent=parent, lifetime_us=1).at(10**15)
    assert len(sparks.at(-1)) == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Mesh(np.zeros((3, 3)), [(0, 1, 2)]), "no area"),
        (lambda: Mesh(np.eye(3), [(0, 1, 3)]), "triangles, row 0: 3 is outside"),
        (lambda: Box((1, -1, 1)), "size"),
        (lambda: Turbulence(1, 0), "wavelength"),
        (lambda: burst(1, drag=-1), "drag"),
        (lambda: burst(1, cone_deg=181), "cone_deg"),
        (lambda: burst(1, speed=(2, 1)), "speed"),
        (lambda: burst(1, direction=(0, 0, 0)), "direction"),
        (lambda: burst(1, kill_plane=((0, 0, 0), (0, 0, 0))), "normal of kill_plane"),
        (lambda: burst(1, trigger="death"), "needs a parent"),
        (lambda: TRAIL.replace(trigger="death"), "schedule must end"),
        (lambda: TRAIL.replace(origin=PATH), "origin is one point"),
        (lambda: TRAIL.replace(space="local"), "local space"),
        (lambda: TORCH.replace(inherit_velocity=1), "inherit_velocity"),
    ],
)
def test_a_bad_value_is_refused_by_name(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_arguments_are_read_only_attributes():
    TORCH.size.clear()
    assert (TORCH.size, TORCH.shape, TRAIL.parent) == (EVERYTHING["size"], Disc(0.5), TORCH)
    with pytest.raises(AttributeError):
        TORCH.drag = 0
    assert "rotation_deg" not in TORCH.replace(rotation_deg=None, spin_deg=None).at(0).dtype.names


def test_a_burst_comes_first_and_later_births_take_later_ids():
    emitter = Emitter(10, max_births=3)
    emitter.step(250_000)
    emitter.burst(2)
    with pytest.raises(BirthBudgetError, match="2 births already waiting"):
        emitter.burst(2)
    skipping, cleared = (pickle.loads(pickle.dumps(emitter)) for _ in range(2))
    assert emitter.step(300_000).tolist() == [
        (3, 250_000, 50_000),
        (4, 250_000, 50_000),
        (5, 300_000, 0),
    ]
    assert (skipping.skip_to(300_000), skipping.dropped) == (3, 3)
    assert pickle.loads(pickle.dumps(skipping)).step(400_000)["id"].tolist() == [6]
    cleared.reset()
    assert cleared.step(100_000)["id"].tolist() == [1]


# ---- Scenes ----


def test_a_scene_built_in_python_bakes_on_workers(folder):
    plain = Effect(9, lifetime_us=SECOND, emitter_id=7)
    scene = io.Scene([TORCH, TRAIL, plain], fps=10, frames="19-20")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        io.bake(scene, "a.#.npy", executor=pool)
    baked, live = io.read_points("a.20.npy"), scene.at(20)
    assert_same_table(baked, live[live["id"].argsort()])
    assert baked["rotation_deg"][baked["emitter_id"] == 7].tolist() == [0] * 9
    io.bake(io.Scene(TORCH, camera=Camera((0, 0, 99), (0, 0, -1))), "b.npy", frames=48)
    assert (np.diff(io.read_points("b.npy")["z"]) > 0).all()
    with pytest.raises(ValueError, match="needs a camera"):
        io.bake(scene, "a.#.npy", order="steady", tolerance=0.1)
    with pytest.raises(ValueError, match="emitter_id 0 is taken"):
        io.Scene([TORCH.replace(emitter_id=0)] * 2)


def test_every_key_of_a_stored_scene():
    child, parent = io.read_scene(DATA / "stored" / "v2" / "scene.toml").effects
    assert (
        child.at(2 * SECOND).tobytes()
        == EFFECTS["death"].replace(parent=parent, emitter_id=0).at(2 * SECOND).tobytes()
    )
    assert (parent.space, parent.shape, child.parent) == ("local", WEDGE, parent)
    stored = pickle.loads((DATA / "stored" / "v2" / "family.pickle").read_bytes())
    assert stored.at(2 * SECOND).tobytes() == TRAIL.at(2 * SECOND).tobytes()


def mesh_of(folder, name):
    (folder / "a.toml").write_text(
        f'fps = 24\n[[effect]]\nrate = 1\nlifetime = 1\nshape.mesh = "{name}"'
    )
    return io.read_scene("a.toml").effects[0].shape


@pytest.mark.parametrize("encoding", ["binary", "ascii"])
def test_a_mesh_from_trimeshs_ply(folder, encoding):
    box = pytest.importorskip("trimesh").creation.box((2, 4, 6))
    box.export("a.ply", encoding=encoding)
    assert mesh_of(folder, "a.ply") == Mesh(box.vertices, box.faces)


def test_a_mirrored_usd_quad_still_faces_outward(folder):
    pytest.importorskip("pxr.Usd")
    (folder / "a.usda").write_text("""#usda 1.0
def Mesh "quad" {
    point3f[] points = [(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
    float3 xformOp:scale = (-2, 1, 1)
    uniform token[] xformOpOrder = ["xformOp:scale"]
}""")
    live = burst(9000, shape=mesh_of(folder, "a.usda"), speed=1).at(0)
    assert set(live["vz"]) == {1}
    assert_even(live["x"] / -2, live["y"])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('parent = "b"', "parent: one effect must have the name or id 'b'"),
        ('parent = "a"', "its own ancestor"),
        ("shape = { box = [1, 1, 1], disc = 1 }", "shape: give one of"),
        ('shape.mesh = "a.csv"', "has no faces"),
        ("turbulence = { amplitude = 1, wavelength = 1, period_us = 5 }", "did you mean 'period'"),
    ],
)
def test_a_mistake_in_a_scenes_effect_is_named(folder, lines, message):
    (folder / "a.toml").write_text(
        f'fps = 24\n[[effect]]\nname = "a"\nrate = 1\nlifetime = 1\n{lines}'
    )
    with pytest.raises(ValueError, match=message):
        io.read_scene("a.toml")
