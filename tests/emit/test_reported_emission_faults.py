"""Faults of emission that people report in engines, made small, with the right answers."""

import numpy as np
import pytest

from partsort import Effect, Emitter, Schedule, Trajectory, frame_time_us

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
def test_seconds_given_for_microseconds_get_a_warning(call):
    with pytest.warns(UserWarning, match="in microseconds, so 2.0") as caught:
        call()
    assert caught[0].filename == __file__
