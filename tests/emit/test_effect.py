import copy
import inspect
import pickle
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, rotation_matrices, sha256

import partsort
from partsort import Effect, Schedule, Trajectory, id_random
from partsort.base.value import fields_of
from partsort.testing import reference

SECOND = 10**6
words = st.integers(0, 2**64 - 1) | st.integers(0, 3)


@given(st.lists(words), words, words)
def test_id_random_equals_the_reference(ids, seed, channel):
    expected = [reference.id_random(i, seed=seed, channel=channel) for i in ids]
    assert id_random(ids, seed=seed, channel=channel).tolist() == expected


def test_id_random_known_answers():
    assert [id_random(1), id_random(2**63, seed=7), id_random(-1, channel=2**64 - 1)] == [
        0.91970127789074,
        0.0042895128080516765,
        0.7452161879691096,
    ]


def test_id_random_is_even_and_uncorrelated_between_neighbouring_ids_seeds_and_channels():
    count = 200_000
    ids = np.arange(count)
    streams = [id_random(ids, seed=s, channel=c) for s in range(3) for c in range(3)]
    streams += [id_random(ids + shift) for shift in (1, 2, 2**32)] + [id_random(ids ^ 4)]
    correlation = np.corrcoef(streams) - np.eye(len(streams))
    assert np.abs(correlation).max() < 4.5 / count**0.5
    # No stream is another's values in a different order, as with a hash of id xor seed.
    assert len(np.unique(streams[:9])) == 9 * count
    for other in streams[1:]:
        cells = np.histogram2d(streams[0], other, 16, [(0, 1)] * 2)[0]
        assert abs(((cells - cells.mean()) ** 2 / cells.mean()).sum() - 255) < 4.5 * 510**0.5


@pytest.mark.parametrize("along", ["seed", "channel"])
def test_id_random_of_one_id_is_uncorrelated_along_seeds_and_channels(along):
    values = np.array([id_random(1, **{along: i}) for i in range(5000)])
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4.5 / 5000**0.5


SCHEDULE = Schedule(
    [(0, 5000), (SECOND, 30_000.5)], interpolation="linear", bursts=[(1_500_000, 700)]
)
TIMES = np.array([200_000, 900_000, 1_000_000, 1_700_000])
POINTS = np.array([(0, 0, 0), (2, 1, 0), (50, 0, 0), (50, 3, -4)])
TURNS = np.random.default_rng(0).normal(size=(4, 4))
OPTIONS = {
    "lifetime_us": (600_000, 2 * SECOND),
    "origin_radius": 0.5,
    "velocity": (0, 3, 1),
    "velocity_spread": 2,
    "inherit_velocity": 0.25,
    "acceleration": (0.5, -9.8, 0),
    "size": [(0.1, 0.2), (0.5, 1), (0.9, 0)],
    "color": [(0, (1, 0.5, 0, 1)), (1, (0.2, 0.2, 0.3, 0))],
    "seed": 5,
    "emitter_id": 3,
}


def in_ball(ids, channel):
    points = np.full((len(ids), 3), np.nan)
    for first in range(channel, channel + 192, 3):
        waiting = np.flatnonzero(np.isnan(points[:, 0]))
        cube = np.stack(
            [2 * id_random(ids[waiting], seed=5, channel=first + axis) - 1 for axis in range(3)], 1
        )
        inside = (cube**2).sum(axis=1) <= 1
        points[waiting[inside]] = cube[inside]
    return points


def test_every_column_follows_the_documented_formulas(every_runtime):
    path = Trajectory(TIMES, POINTS, rotations=TURNS, teleports=[2])
    live = Effect(SCHEDULE, origin=path, **OPTIONS).at(1_900_000)

    channels = 2**63 + (3 << 16)
    born = SCHEDULE.births(None, 1_900_000)
    lifetime = 600_000 + 1_400_000 * id_random(born["id"], seed=5, channel=channels)
    born, lifetime = born[born["age_us"] < lifetime], lifetime[born["age_us"] < lifetime]
    assert_same(live["id"], born["id"])
    assert_same(live["age_us"], born["age_us"])
    assert_same(live["lifetime_us"], lifetime)
    assert set(live["emitter_id"]) == {3}

    legs = np.diff(POINTS, axis=0) / np.diff(TIMES)[:, None] * SECOND
    own = np.array([(0, 0, 0), legs[0], (0, 0, 0), legs[2], (0, 0, 0)])[
        np.searchsorted(TIMES, born["time_us"], "right")
    ]
    p = path.position_at(born["time_us"]) + 0.5 * in_ball(born["id"], channels + 0x100)
    v = (
        rotation_matrices(path.rotation_at(born["time_us"])) @ (0, 3, 1)
        + 0.25 * own
        + 2 * in_ball(born["id"], channels + 0x200)
    )
    age, g, life = (
        born["age_us"][:, None] / SECOND,
        np.array((0.5, -9.8, 0)),
        born["age_us"] / lifetime,
    )
    expected = np.c_[
        p + v * age + g * age**2 / 2,
        v + g * age,
        np.interp(life, (0.1, 0.5, 0.9), (0.2, 1, 0)),
        np.outer(1 - life, (1, 0.5, 0, 1)) + np.outer(life, (0.2, 0.2, 0.3, 0)),
    ]
    names = ["x", "y", "z", "vx", "vy", "vz", "size", "red", "green", "blue", "alpha"]
    assert list(live.dtype.names) == ["id", "age_us", "lifetime_us", "emitter_id", *names]
    np.testing.assert_allclose(
        np.stack([live[name] for name in names], 1), expected, rtol=1e-7, atol=1e-12
    )


def test_known_bits_of_an_effect_without_rotation(every_runtime):
    live = Effect(SCHEDULE, origin=Trajectory(TIMES, POINTS), **OPTIONS).at(1_900_000)
    assert sha256(live) == "1e334319439e4f87aee0c261632009a8816c17fadf0abae000112a91edf25898"


def test_offsets_fill_their_ball_evenly():
    live = Effect(Schedule(bursts=[(0, 100_000)]), lifetime_us=1, origin_radius=2).at(0)
    points = partsort.positions(live)
    volume_inside = np.sort((np.linalg.norm(points, axis=1) / 2) ** 3)
    assert np.abs(volume_inside - np.linspace(0, 1, 100_000)).max() < 0.006
    assert np.abs(points.mean(axis=0)).max() < 0.015


def test_a_particle_lives_while_its_age_is_below_its_lifetime():
    effect = Effect(Schedule(bursts=[(0, 1)]), lifetime_us=10)
    assert [len(effect.at(time)) for time in (-(2**63), -1, 0, 9, 10)] == [0, 0, 1, 1, 0]


def test_one_born_and_dead_inside_a_step_is_never_shown_and_uses_up_its_id():
    effect = Effect(10, lifetime_us=60_000)
    assert [effect.at(time)["id"].tolist() for time in (0, 250_000)] == [[], [2]]


def test_ages_are_as_sharp_after_ten_years():
    effect = Effect(7.5, lifetime_us=SECOND, velocity=(1, 2, 3))
    young, old = effect.at(2 * SECOND + 1), effect.at(315_576_000 * SECOND + 1)
    assert young[["age_us", "x"]].tolist() == old[["age_us", "x"]].tolist()


def test_effects_with_different_emitter_ids_differ_and_sort_as_one():
    both = np.concatenate(
        [Effect(50, lifetime_us=SECOND, origin_radius=1, emitter_id=e).at(SECOND) for e in (0, 1)]
    )
    drawn = both[partsort.sort_particles(both, camera=partsort.Camera((0, 0, 5), (0, 0, -1)))]
    assert len(drawn) == 100
    assert (np.diff(drawn["z"]) > 0).all()


@pytest.mark.parametrize(
    "bad",
    [
        {"lifetime_us": 0},
        {"lifetime_us": 1.5},
        {"lifetime_us": (5, 4)},
        {"lifetime_us": (1, 2, 3)},
        {"origin": (0, 0)},
        {"origin_radius": -1},
        {"velocity": (0, np.inf, 0)},
        {"velocity_spread": np.nan},
        {"size": -1},
        {"size": []},
        {"size": [(0.5, 1), (0.5, 2)]},
        {"size": [(0, 1), (2, 1)]},
        {"color": (255, 0, 0, 255)},
        {"color": 1},
        {"color": [(0, (1, 1))]},
        {"seed": -1},
        {"emitter_id": 2**32},
        {"max_particles": 0},
    ],
    ids=str,
)
def test_bad_input_is_refused_when_the_effect_is_made(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Effect(1, **{"lifetime_us": 5} | bad)


def test_a_frame_past_its_limits_is_refused():
    assert len(Effect(10, lifetime_us=SECOND, max_particles=10).at(60 * SECOND)) == 10
    with pytest.raises(ValueError, match="10 particles.*max_particles=9"):
        Effect(10, lifetime_us=SECOND, max_particles=9).at(60 * SECOND)
    with pytest.raises(ValueError, match="max_particles"):
        Effect(2**31 - 1, lifetime_us=10**15).at(10**15)
    with pytest.raises(OverflowError, match="ids"):
        Effect(2**31 - 1, lifetime_us=1).at(2**63 - 1)
    with pytest.raises(OverflowError, match="float32"):
        Effect(10, lifetime_us=SECOND, velocity=(1e39, 0, 0)).at(SECOND)


def test_copies_and_reprs():
    effect = Effect(SCHEDULE, origin=Trajectory(TIMES, POINTS, rotations=TURNS), **OPTIONS)
    for twin in (copy.deepcopy(effect), pickle.loads(pickle.dumps(effect))):
        assert sha256(twin.at(SECOND)) == sha256(effect.at(SECOND))
    assert (
        repr(Effect(3, lifetime_us=5, color=(1, 0, 0)))
        == "Effect(rate=Schedule(3), lifetime_us=(5, 5), color=(1.0, 0.0, 0.0, 1.0))"
    )


def test_a_tiny_effect_keeps_the_gil_and_a_large_one_gives_it_up():
    tiny, large = (Effect(rate, lifetime_us=SECOND, origin_radius=1) for rate in (100, 300_000))
    go, turns = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and turns.append(1))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # so that the other thread runs only when it is let
    try:
        other.start()
        go.set()
        for _ in range(5000):
            tiny.at(SECOND)
        assert not turns
        assert any(len(large.at(SECOND)) and turns for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_settings_table_is_the_signature():
    assert list(inspect.signature(Effect).parameters) == list(fields_of(Effect))


def test_the_core_refuses_what_only_it_can_see():
    path = Trajectory([2**62, 2**62 + 1], np.eye(3)[:2])
    with pytest.raises(ValueError, match="rise in float64"):
        Effect(1, lifetime_us=1, origin=path)


def test_a_birth_on_the_last_sample_inherits_the_velocity_of_arrival():
    path = Trajectory([0, SECOND], [(0, 0, 0), (3, 0, 0)])
    live = Effect(1, lifetime_us=9 * SECOND, origin=path, inherit_velocity=1).at(2 * SECOND)
    assert live["vx"].tolist() == [3, 0]


def test_the_count_of_the_living_is_exact_where_lifetimes_barely_differ(every_runtime):
    live = Effect(100_000, lifetime_us=(SECOND, 1_009_000)).at(3 * SECOND)
    ids = np.arange(1, 300_001)
    lifetimes = SECOND + 9000 * id_random(ids, channel=2**63)
    assert_same(live["id"], ids[3 * SECOND - 10 * ids < lifetimes])
