"""Faults of emission that people report in engines, made small, with the right answers."""

import numpy as np
import pytest

from partsort import Effect, Emitter, Mesh, Schedule, Trajectory, Turbulence, frame_time_us, io

MS, SECOND = 1000, 10**6


def counts(rate, ends):
    emitter = Emitter(rate)
    return [len(emitter.step(end)) for end in ends]


def test_low_rates_emit():
    assert sum(counts(66, np.arange(1, 201) * 15 * MS)) == 198


def test_not_every_frame_has_a_birth():
    assert sum(counts(10, frame_time_us(np.arange(1, 61), 60))) == 10


def test_the_last_birth_is_not_lost():
    assert Emitter(3).step(2 * SECOND)[-1].tolist() == (6, 2 * SECOND, 0)


def test_a_slow_frame_does_not_skip_a_burst():
    assert (
        Emitter(Schedule(bursts=[(10 * MS, 50)])).step(100 * MS)["age_us"].tolist()
        == [90 * MS] * 50
    )


def test_a_burst_fires_in_every_loop():
    assert counts(Schedule(bursts=[(250 * MS, 5)], loop_us=SECOND), [3 * SECOND]) == [15]


def test_a_rate_change_does_not_restart_the_emitter():
    emitter = Emitter(10)
    emitter.step(250 * MS)
    emitter.set_rate(20)
    schedule = Schedule([(0, 10), (250 * MS, 20)])
    for births in (emitter.step(500 * MS), schedule.births(250 * MS, 500 * MS)):
        assert (births[0].tolist()[:2], births["id"][-1]) == ((3, 275 * MS), 7)


def test_late_births_are_moved_by_their_own_age():
    assert Effect(10, lifetime_us=SECOND, velocity=(20, 0, 0)).at(250 * MS)["x"].tolist() == [3, 1]


def test_a_shot_from_frame_1001_emits_evenly():
    assert counts(24, frame_time_us(np.arange(1001, 1241), 24, start_frame=1001)) == [0] + [1] * 239


def test_a_moving_emitter_leaves_no_packets():
    path = Trajectory([0, SECOND], [(0, 0, 0), (60, 0, 0)])
    live = Effect(200, lifetime_us=SECOND, origin=path).at(20 * MS)
    assert live["x"].tolist() == np.float32([0.3, 0.6, 0.9, 1.2]).tolist()


def test_a_teleport_leaves_no_strays():
    path = Trajectory(np.arange(4) * 333_333, [(x, 0, 0) for x in (0, 1, 100, 101)], teleports=[2])
    live = Effect(Schedule.from_distance(path, 10), lifetime_us=9 * SECOND, origin=path).at(SECOND)
    assert len(live) == 20
    assert not ((live["x"] > 1) & (live["x"] < 100)).any()


def test_no_flood_after_a_long_stall():
    assert Effect(100, lifetime_us=SECOND).at(60 * SECOND)["id"].tolist() == list(range(5901, 6001))


@pytest.mark.parametrize("start_us", [0, 10**11, 1_700_000_000_000_000])
def test_a_birth_on_a_fast_trajectory_is_placed_as_well_on_an_old_clock(start_us):
    path = Trajectory([start_us, start_us + 100], [(0, 0, 0), (100, 0, 0)])
    effect = Effect(300_000, lifetime_us=9, origin=path)
    assert effect.at(start_us + 10)["x"].tolist() == np.float32([10 / 3, 20 / 3, 10]).tolist()


@pytest.mark.parametrize(
    "call",
    [
        lambda: Effect(10, lifetime_us=10**6).at(2.0),
        lambda: Effect(10, lifetime_us=2.0),
        lambda: Emitter(10).step(2.0),
        lambda: Trajectory([0.0, 2.0], np.zeros((2, 3))),
    ],
)
def test_seconds_given_as_floats_are_refused(call):
    with pytest.raises(ValueError, match=r"in microseconds, so 2\.0"):
        call()


def test_a_float_that_is_whole_to_its_rounding_is_that_number():
    assert Effect(10, lifetime_us=4.1 * 1e6).lifetime_us == (4_100_000, 4_100_000)
    assert Effect(10, lifetime_us=np.float32(4.1) * np.float32(1e6)).lifetime_us[0] == 4_100_000
    times_us, tenths_us = np.linspace(0, 1, 11) * 1e6, list(range(0, 1_000_001, 100_000))
    assert Trajectory(times_us, np.zeros((11, 3))).times_us.tolist() == tenths_us
    scene = io.Scene(Effect(10, lifetime_us=10**6), instances={"start_us": times_us})
    assert scene.instances["start_us"].tolist() == tenths_us
    assert len(Effect(10, lifetime_us=10**6).at(0.0)) == 0
    with pytest.raises(ValueError, match="whole microseconds"):
        Effect(10, lifetime_us=4_100_000.001)


def lasting(rate=10, **settings):
    return Effect(rate, **{"lifetime_us": 10**6} | settings)


def path(*xs, **options):
    return Trajectory(np.arange(len(xs)) * 500_000, [(x, 0, 0) for x in xs], **options)


def child(time_us, **settings):
    return lasting(Schedule(bursts=[(time_us, 1)]), parent=lasting(), emitter_id=1, **settings)


HALF_TURNS = [(0, 0, 0, 1), (0, 1, 0, 0), (0, 0, 0, -1)]
GROWING = Mesh([np.eye(3), 2 * np.eye(3)], [(0, 1, 2)], times_us=[0, 10**6])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: lasting(lifetime_us=2), "lifetime_us is in microseconds"),
        (lambda: Trajectory([0, 1, 2], np.zeros((3, 3))), "times_us is in microseconds"),
        (lambda: lasting(Schedule(bursts=[(0, 5), (2, 5)])), "schedule is in microseconds"),
        (lambda: lasting(turbulence=Turbulence(1, 9, period_us=8)), "period_us is in micro"),
        (lambda: child(10**6), "burst at 1 s never happens, since the parent lives"),
        (lambda: lasting(origin=path(0, 1, 2), repeat_us=10**6), "origin does not loop"),
        (lambda: lasting(origin=path(0, 1), repeat_us=10**6), "origin does not loop"),
        (lambda: lasting(origin=path(0, 0, rotations=HALF_TURNS[:2]), repeat_us=10**6), "loop"),
        (lambda: lasting(shape=GROWING, repeat_us=10**6), "mesh does not loop"),
        (lambda: lasting(origin=(0, 0, -1e7)), "float32 positions go in steps of 1,"),
        (lambda: io.Scene(lasting(), instances={"x": [0, 1e7]}), "instance is 1e.07 units out"),
    ],
)
def test_what_is_probably_a_mistake_gets_a_warning_at_the_users_line(make, words):
    with pytest.warns(UserWarning, match=words) as caught:
        make()
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "make",
    [
        lambda: child(999_999),
        lambda: child(10**6, trigger="death"),
        lambda: lasting(origin=path(0, 1, 0), repeat_us=10**6),
        lambda: lasting(origin=path(0, 1, 0, 1, 0, 1), repeat_us=10**6),
        lambda: lasting(origin=path(3, 3, 3, rotations=HALF_TURNS), repeat_us=10**6),
        lambda: lasting(origin=(0, 0, 1e7), size=2),
    ],
)
def test_what_is_sound_gets_none(make, recwarn):
    make()
    assert not recwarn.list
