"""Bounces, against known answers and an integrator that knows no closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SECOND, burst, velocities

from partsort import Bounce, Disc, Effect, Schedule, positions
from partsort.testing import strategies

FLOOR = (0, 0, 0), (0, 1, 0)
SLOPE = (0.5, -0.2, 0), (1, 3, -1)
GRAVITY = (0, -10, 0)


def stepped(effect, seconds, step=0.01):
    """The positions and velocities of a burst, by Runge and Kutta's method."""
    born, bounce = effect.replace(bounce=None).at(0), effect.bounce
    state = np.stack([positions(born), velocities(born)]).astype("f8")
    pull = effect.acceleration + effect.drag * np.array(effect.wind)
    normal = bounce.normal / np.linalg.norm(bounce.normal)

    slides = np.zeros(len(born), bool)
    grip = -10 * np.log(1 - bounce.friction) if bounce.friction < 1 else None

    def after(state, spans, rows=slice(None)):
        def slope(state):
            free = pull - effect.drag * state[1]
            along = free - np.outer(free @ normal, normal)
            sliding = 0 * free if grip is None else along - grip * state[1]
            return np.stack([state[1], np.where(slides[rows, None], sliding, free)])

        spans = spans[:, None]
        first = slope(state)
        second = slope(state + first * spans / 2)
        third = slope(state + second * spans / 2)
        fourth = slope(state + third * spans)
        return state + (first + 2 * second + 2 * third + fourth) * spans / 6

    def is_behind(state):
        return (state[0] - bounce.point) @ normal < -1e-12

    impacts = np.zeros(len(born), int)
    left = np.full(len(born), seconds)
    while left.any():
        spans = np.minimum(left, step)
        hits = ~slides & ~is_behind(state) & is_behind(after(state, spans))
        if hits.any():
            early, late = np.zeros(hits.sum()), spans[hits]
            for _ in range(22):
                middle = (early + late) / 2
                behind = is_behind(after(state[:, hits], middle, hits))
                early, late = np.where(behind, early, middle), np.where(behind, middle, late)
            spans[hits] = early
        state, left = after(state, spans), left - spans
        for row in np.flatnonzero(hits):
            inward = (state[1, row] @ normal) * normal
            across = state[1, row] - inward
            state[1, row] = across * (1 - bounce.friction) - inward * bounce.restitution
            impacts[row] += 1
            if impacts[row] == bounce.most or (not bounce.restitution and pull @ normal <= 0):
                state[1, row], slides[row] = across * (1 - bounce.friction), True
    return state, impacts


CASES = {
    "a floor": (Bounce(*FLOOR, restitution=0.7, friction=0.2), {}),
    "drag and wind": (Bounce(*FLOOR, restitution=0.8), {"drag": 1.5, "wind": (3, -1, 0)}),
    "much drag": (Bounce(*FLOOR, most=2), {"drag": 25, "wind": (1, -4, 0)}),
    "a slope": (Bounce(*SLOPE, friction=0.1), {"drag": 0.4, "wind": (0, 0, 2)}),
    "no loss": (Bounce(*SLOPE, restitution=1, most=32), {}),
    "no rebound": (Bounce(*SLOPE, restitution=0), {"drag": 0.3}),
    "all friction": (Bounce(*SLOPE, friction=1, most=3), {}),
    "one impact": (Bounce(*FLOOR, most=1), {}),
    "no pull": (Bounce(*FLOOR), {"acceleration": (1, 0, 0), "drag": 0.5}),
    "a pull away": (Bounce(*FLOOR), {"acceleration": (0, 3, 0)}),
    "lifted off by wind": (Bounce(*FLOOR, restitution=0), {"drag": 1, "wind": (1, 12, 0)}),
    "some born behind": (Bounce(*FLOOR, most=3), {"origin_radius": 2}),
    "some rise from behind": (
        Bounce(*SLOPE, friction=0.3, most=2),
        {"origin": (0, -0.6, 0), "velocity": (0, 5, 0), "drag": 1.2, "wind": (2, 0, 0)},
    ),
    "a slide down a slope": (Bounce(*SLOPE, restitution=0, friction=0.6), {"drag": 0.3}),
    "grazing": (
        Bounce(*FLOOR, restitution=0.9),
        {"origin": (0, 0.01, 0), "velocity": (30, 0, 0), "velocity_spread": 0.05, "drag": 0.5}
        | {"acceleration": (0, -0.1, 0)},
    ),
}


def sparks(count, bounce, settings):
    usual = {"origin": (0, 1, 0), "velocity": (1, -2, 0), "velocity_spread": 3}
    return burst(count, bounce=bounce, **usual | {"acceleration": GRAVITY} | settings)


@pytest.mark.parametrize("name", CASES)
def test_bounces_agree_with_a_stepped_integrator(name):
    effect = sparks(6, *CASES[name])
    expected, impacts = stepped(effect, 1.3)
    live = effect.at(1_300_000)
    assert impacts.any()
    np.testing.assert_allclose([positions(live), velocities(live)], expected, 1e-4, 1e-4)


SHARES = st.integers(0, 4).map(lambda quarters: quarters / 4)
VECTORS = st.tuples(*[st.integers(-3, 3)] * 3)
BOUNCES = st.builds(
    Bounce,
    VECTORS,
    VECTORS.filter(any),
    restitution=SHARES,
    friction=SHARES,
    most=st.integers(1, 32),
)


@settings(max_examples=15)
@given(BOUNCES, VECTORS, st.sampled_from([0, 1e-9, 0.5, 4]), VECTORS)
def test_generated_bounces_agree_with_it_too(bounce, acceleration, drag, wind):
    normal = bounce.normal / np.linalg.norm(bounce.normal)
    thrown = burst(
        3,
        origin=bounce.point + normal / 10,
        velocity=-8 * normal,
        velocity_spread=2,
        bounce=bounce,
        acceleration=np.multiply(acceleration, 10),
        drag=drag,
        wind=wind if drag else (0, 0, 0),
    )
    live = thrown.at(400_000)
    expected, _ = stepped(thrown, 0.4)
    np.testing.assert_allclose([positions(live), velocities(live)], expected, 1e-4, 1e-4)


def heights(live, bounce):
    return (positions(live).astype("f8") - bounce.point) @ bounce.normal


@pytest.mark.parametrize("name", [name for name in CASES if "behind" not in name])
def test_nothing_is_behind_its_plane(name):
    effect = sparks(3000, *CASES[name])
    for time_us in np.geomspace(1e4, 9e7, 12).astype(int):
        live = effect.at(time_us)
        rounding = 1e-6 * (1 + np.abs(positions(live)).max(axis=1))
        assert (heights(live, effect.bounce) >= -rounding).all()


@settings(max_examples=20)
@given(strategies.effects(max_generations=1), BOUNCES, st.integers(0, 2 * SECOND))
def test_what_is_born_in_front_stays_there_in_generated_effects(effect, bounce, age_us):
    effect = effect.replace(bounce=bounce, orbit=None, turbulence=None, kill_plane=None).replace(
        rate=Schedule(bursts=[(0, 200)]), repeat_us=None, lifetime_us=9 * SECOND, space="world"
    )
    at_birth = heights(effect.at(0), effect.bounce)
    assert (heights(effect.at(age_us), effect.bounce)[at_birth > 1e-4] > -1e-4).all()


def test_a_dropped_ball():
    """It lands at 1 s, 2 s and 2.5 s."""
    bounce = Bounce(*FLOOR, friction=0.5, most=3)
    ball = burst(1, origin=(0, 5, 0), velocity=(4, 0, 0), acceleration=GRAVITY, bounce=bounce)
    states = [ball.at(ms * 1000)[["x", "y", "vx", "vy"]].item() for ms in (1500, 2250, 2600, 9000)]
    assert states[:2] == [(5, 1.25, 2, 0), (6.25, 0.3125, 1, 0)]
    slide = 0.5 / (10 * np.log(2))  # from a speed of 0.5, which halves in each tenth of a second
    expected = [(6.5 + slide / 2, 0, 0.25, 0), (6.5 + slide, 0, 0, 0)]
    np.testing.assert_allclose(states[2:], expected, 1e-6, 1e-12)


@pytest.mark.parametrize("drag", [0, 0.8])
def test_those_born_under_the_floor_rise_through_it_and_then_bounce(drag):
    fountain = burst(1000, origin_radius=0.1, velocity=(0, 5, 0), acceleration=GRAVITY, drag=drag)
    floored = fountain.replace(bounce=Bounce(*FLOOR))
    assert 400 < (floored.at(0)["y"] < 0).sum() < 600
    np.testing.assert_allclose(floored.at(600_000)["y"], fountain.at(600_000)["y"], 1e-6)
    for time_us in range(100_000, 4 * SECOND, 100_000):
        assert floored.at(time_us)["y"].min() >= 0


def test_one_that_never_reaches_the_front_falls_on():
    sunken = burst(1, origin=(0, -2, 0), velocity=(0, 5, 0), acceleration=GRAVITY)
    assert sunken.replace(bounce=Bounce(*FLOOR)).at(2 * SECOND)["y"] == -12


@pytest.mark.parametrize("restitution", [0, 0.5])
def test_with_no_friction_one_that_has_landed_slides_on(restitution):
    floor = Bounce(*FLOOR, restitution=restitution)
    puck = burst(1, origin=(0, 1.25, 0), velocity=(2, 0, 0), acceleration=GRAVITY, bounce=floor)
    assert puck.at(3 * SECOND)[["x", "y", "vx", "vy"]].item() == (6, 0, 2, 0)


@pytest.mark.parametrize("friction", [1e-9, 0.1, 0.5, 0.75, 0.999, 1])
def test_a_slide_loses_its_friction_in_each_tenth_of_a_second(friction):
    floor = Bounce(*FLOOR, friction=friction)
    puck = burst(1, velocity=(2, 0, 0), acceleration=GRAVITY, bounce=floor)
    speeds = [puck.at(tenths * 100_000)["vx"].item() for tenths in range(4)]
    np.testing.assert_allclose(speeds, 2 * (1 - friction) ** np.arange(1, 5), 1e-6)


def test_a_spin_ends_at_the_last_impact():
    """The second impact is at 2 s. Those born later are still in flight beside the first."""
    chips = Effect(
        Schedule(bursts=[(0, 1), (2 * SECOND, 1)]),
        lifetime_us=9 * SECOND,
        origin=(0, 5, 0),
        acceleration=GRAVITY,
        spin_deg=720,
        bounce=Bounce(*FLOOR, most=2),
    )
    turns = [chips.at(ms * 1000)["rotation_deg"].tolist() for ms in (1500, 3500, 8000)]
    assert turns == [[1080], [1440, 1080], [1440, 1440]]


@pytest.mark.parametrize("drag", [0, 0.7])
@pytest.mark.parametrize("point", [(0, 0, 0), (1000.1, -70.3, 9.7)])
def test_one_born_on_the_plane_to_rounding_is_in_front(point, drag):
    normal = (1, 1, 0)
    ring = {"origin": point, "shape": Disc(1), "direction": normal, "drag": drag}
    assert len(burst(1000, **ring, speed=1, kill_plane=(point, normal)).at(SECOND)) == 1000
    bounced = burst(1000, **ring, speed=-1, bounce=Bounce(point, normal, restitution=1))
    left = burst(1000, **ring, speed=1)
    np.testing.assert_allclose(velocities(bounced.at(SECOND)), velocities(left.at(SECOND)), 0, 1e-6)


def test_a_splash_bounces_on_the_floor_where_its_drop_died():
    floor = (0, 0.3, 0), (0, 1, 0)
    drop = burst(50, origin=(0, 6, 0), velocity_spread=1, acceleration=GRAVITY, kill_plane=floor)
    splash = Effect(
        Schedule(bursts=[(0, 1)]),
        lifetime_us=9 * SECOND,
        parent=drop,
        trigger="death",
        inherit_velocity=1,
        bounce=Bounce(*floor),
    )
    assert (splash.at(2 * SECOND)["vy"] > 5).sum() == 50
