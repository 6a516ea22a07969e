"""What holds for every effect and scene that the strategies can make."""

import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import SECOND

from partsort import Effect, Schedule, Turbulence
from partsort.testing import reference, strategies
from partsort.testing.effect_twin import scene_particles

pytestmark = pytest.mark.filterwarnings("error", "ignore:the schedule is in microseconds")

# Off the round times at which generated particles are born and die, where rounding decides.
TIMES_US = st.sampled_from([1_370_011, 2_210_017, 610_007, 3_090_001])


def assert_equals_twin(live, twin):
    assert live["id"].tolist() == [row["id"] for row in twin]
    for row in twin[:1]:
        assert set(row) == set(live.dtype.names)
    for name in live.dtype.names:
        expected = np.array([row[name] for row in twin])
        # Turbulence is worked in float32, and a fast particle crosses many of its waves.
        tolerance = 2e-4 * (1 + np.abs(expected).max(initial=0)) if name[0] in "vxyz" else 1e-5
        np.testing.assert_allclose(live[name], expected, 1e-6, tolerance, err_msg=name)


def has_clear_headings(effect):
    """Rounding decides the heading of a parent that barely moves, or keeps to one plane."""
    parent = effect.parent
    if not parent:
        return True
    if "heading" in effect.inherit:
        radius = parent.orbit.radius if parent.orbit else 1
        radii = [value for _, value in radius] if isinstance(radius, list) else [radius]
        is_slowed = parent.drag > 4 or (parent.bounce and parent.bounce.friction)
        if parent.velocity_spread < 0.1 or is_slowed or min(radii) == 0:
            return False
    return has_clear_headings(parent)


@settings(max_examples=30)
@given(strategies.effects(), TIMES_US)
def test_an_effect_equals_its_twin_whose_velocity_is_measured_from_its_positions(effect, time_us):
    assume(has_clear_headings(effect))
    assert_equals_twin(effect.at(time_us), reference.effect_at(effect, time_us))


@settings(max_examples=10)
@given(strategies.scenes(max_rate=4), st.sampled_from([31.3, 47.7]))
def test_a_scene_equals_its_twin(scene, frame):
    assume(all(map(has_clear_headings, scene.effects)))
    twin = scene_particles(
        scene.effects, scene.instances, reference.id_random, scene.time_us(frame)
    )
    assert_equals_twin(scene.at(frame), list(twin))


def assert_loop_closes(effect, repeat_us, time_us):
    first = effect.at(time_us)
    for repeats in (1, 1000):
        later = effect.at(time_us + repeats * repeat_us)
        assert len(later) == len(first)
        assert (later["id"] > first["id"]).all()
        for name in first.dtype.names[1:]:
            if name == "strand":  # it follows the ids, but joins the same rows
                assert ((np.diff(later[name]) == 0) == (np.diff(first[name]) == 0)).all()
                continue
            tolerance = 1e-5 * np.abs(first[name]).max(initial=1)
            np.testing.assert_allclose(later[name], first[name], 0, tolerance, err_msg=name)


@settings(max_examples=20)
@given(strategies.effects(repeats=True), TIMES_US)
def test_a_loop_closes(effect, time_us):
    eldest = effect
    while eldest.parent:
        eldest = eldest.parent
    # By then the loop has filled, and origins and meshes have stopped moving.
    assert_loop_closes(effect, eldest.repeat_us, 12 * SECOND + time_us)


@settings(max_examples=30)
@given(
    strategies.schedules(max_rate=30, max_time_us=SECOND) | st.integers(1, 99).map(Schedule),
    st.integers(1, 5 * SECOND),
    st.sampled_from([None, 300_000, 70_001]),
)
def test_a_refused_repeat_suggests_one_that_closes(schedule, repeat_us, period_us):
    swirl = Turbulence(0.2, 2, period_us=period_us)
    effect = Effect(schedule, lifetime_us=SECOND, velocity_spread=1, turbulence=swirl)
    try:
        effect.replace(repeat_us=repeat_us)
    except ValueError as refusal:
        if re.search("repeat_us needs a schedule|none near it", str(refusal)):
            return
        repeat_us = int(re.search(r"repeat_us=(\d+) would do", str(refusal))[1])
    looped = effect.replace(repeat_us=repeat_us)
    if repeat_us < 10**15:  # so that a thousand repeats fit the clock
        assert_loop_closes(looped, repeat_us, 2_210_017)


@settings(max_examples=30)
@given(strategies.schedules())
def test_a_schedules_attributes_rebuild_it(schedule):
    rebuilt = Schedule(
        schedule.rates,
        interpolation=schedule.interpolation,
        bursts=schedule.bursts,
        loop_us=schedule.loop_us,
    )
    assert rebuilt == schedule
    assert rebuilt.count_at(9 * SECOND) == schedule.count_at(9 * SECOND)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (strategies.effects, "max_rate"),
        (strategies.effects, "max_generations"),
        (strategies.scenes, "max_effects"),
    ],
)
def test_a_strategy_refuses_a_bad_option_by_name(make, name):
    with pytest.raises(ValueError, match=name):
        make(**{name: 0})
