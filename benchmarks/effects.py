"""Effects and schedules: their speed, and that the age of the clock does not show in it."""

from __future__ import annotations

from functools import partial

import numpy as np

import partsort
from partsort import Effect, Schedule, Turbulence
from partsort.base.arrays import Array
from partsort.testing.effect_twin import waves

from .timing import Rows, print_table, race, race_threads, ratio, size

SECOND = 10**6
RATE, SHORTEST_LIFE, LONGEST_LIFE = 500_000, SECOND, 3 * SECOND
NOW = 10 * SECOND
TIMES = np.arange(0, 36_001 * SECOND, SECOND // 4)
PATH = np.stack([np.sin(TIMES / 3e5), np.cos(TIMES / 7e5), np.sin(TIMES / 9e5)], axis=1)
VELOCITY, GRAVITY = (0, 3, 0), (0, -9.8, 0)
CONE_SPEEDS = (2, 4)
START_COLOR, END_COLOR = (1, 0.8, 0.2, 1), (0.3, 0.3, 0.3, 0)


def _effect(rate: int | Schedule, *, moving: bool) -> Effect:
    return Effect(
        rate,
        lifetime_us=(SHORTEST_LIFE, LONGEST_LIFE),
        origin=partsort.Trajectory(TIMES, PATH) if moving else (0, 0, 0),
        origin_radius=0.2 if moving else 0.0,
        velocity=VELOCITY,
        velocity_spread=1.0 if moving else 0.0,
        acceleration=GRAVITY,
        size=[(0, 0.1), (1, 0.5)],
        color=[(0, START_COLOR), (1, END_COLOR)],
    )


def basic_effects(alive: int) -> dict[str, Effect]:
    still = _effect(alive // 2, moving=False)
    cone = still.replace(speed=CONE_SPEEDS, cone_deg=25, drag=1.5)
    return {
        "still": still,
        "moving, with random offsets": _effect(alive // 2, moving=True),
        "a cone with drag": cone,
        "that, with turbulence": cone.replace(turbulence=Turbulence(0.3, 2)),
    }


def _mix(x: Array) -> Array:
    """The SplitMix64 hash, on which `id_random` stands."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    x ^= x >> np.uint64(31)
    return x


def _draw(mixed_ids: Array, channel: int) -> Array:
    """The number from 0 to 1 that an effect draws for each id on one channel."""
    stream = _mix(_mix(np.zeros(1, np.uint64)) + np.uint64(2**63 + channel))
    return np.asarray((_mix(mixed_ids ^ stream) >> np.uint64(11)) * 2.0**-53)


def _in_ball(mixed_ids: Array, channel: int) -> Array:
    """A point in the unit ball for each id, by rejection, as (3, n)."""
    points, waiting = np.empty((3, len(mixed_ids))), np.arange(len(mixed_ids))
    while len(waiting):
        mixed = mixed_ids[waiting]
        x, y, z = (2 * _draw(mixed, channel + axis) - 1 for axis in range(3))
        points[0, waiting], points[1, waiting], points[2, waiting] = x, y, z
        waiting, channel = waiting[x * x + y * y + z * z > 1], channel + 3
    return points


def _in_cone(mixed_ids: Array, effect: Effect) -> Array:
    """A velocity for each id, in the effect's cone around +y, as (3, n)."""
    drop = (1 - np.cos(np.radians(effect.cone_deg))) * _draw(mixed_ids, 0x400)
    radius, angle = np.sqrt(drop * (2 - drop)), 2 * np.pi * _draw(mixed_ids, 0x401)
    least, most = CONE_SPEEDS
    aim = np.array([radius * np.cos(angle), 1 - drop, -radius * np.sin(angle)])
    return np.asarray(aim * (least + (most - least) * _draw(mixed_ids, 0x402)))


def _swirl(position: Array, velocity: Array, age_us: Array, turbulence: Turbulence) -> None:
    """Adds turbulence to `position` and `velocity`, in place."""
    columns = zip(*waves(turbulence, partsort.id_random, 0), strict=True)
    wave_vectors, sways, phases = map(np.array, columns)
    angles = 2 * np.pi * (wave_vectors @ position + phases[:, None])
    field = sways.T @ np.sin(angles)
    change = sways.T @ (np.cos(angles) * (wave_vectors @ velocity))
    ramp = np.minimum(age_us / turbulence.ramp_us, 1)
    share = ramp * ramp * (3 - 2 * ramp)
    position += share * field
    velocity += 6e6 / turbulence.ramp_us * ramp * (1 - ramp) * field + 2 * np.pi * share * change


def _numpy_effect(effect: Effect, rate: int, time_us: int) -> Array:
    """What `effect.at` gives for this file's effects, in NumPy alone."""
    ids = np.arange((time_us - LONGEST_LIFE) * rate // SECOND + 1, time_us * rate // SECOND + 1)
    mixed, age_us = _mix(ids.view(np.uint64)), (time_us * rate - ids * SECOND) / rate
    lifetime = SHORTEST_LIFE + (LONGEST_LIFE - SHORTEST_LIFE) * _draw(mixed, 0)
    alive = age_us < lifetime
    ids, mixed, age_us, lifetime = ids[alive], mixed[alive], age_us[alive], lifetime[alive]
    live = np.zeros(len(ids), effect.at(0).dtype)
    live["id"], live["age_us"], live["lifetime_us"] = ids, age_us, lifetime
    age, life, born = age_us / SECOND, age_us / lifetime, ids * 1e6 / rate
    origin, launch = 0, np.reshape(VELOCITY, (3, 1))
    gravity, drag = np.reshape(GRAVITY, (3, 1)), effect.drag
    if effect.origin_radius:
        origin = [np.interp(born, TIMES, axis) for axis in PATH.T] + 0.2 * _in_ball(mixed, 0x100)
        launch = launch + _in_ball(mixed, 0x200)
    if drag:
        excess = launch + _in_cone(mixed, effect) - gravity / drag
        decay = np.expm1(-drag * age)
        place = (gravity * age - excess * decay) / drag
        velocity = gravity / drag + excess * (decay + 1)
    else:
        place = origin + launch * age + gravity / 2 * age * age
        velocity = launch + gravity * age
    if effect.turbulence:
        _swirl(place, velocity, age_us, effect.turbulence)
    for axis, name in enumerate("xyz"):
        live[name], live["v" + name] = place[axis], velocity[axis]
    for name, start, end in zip(
        ("size", "red", "green", "blue", "alpha"),
        (0.1, *START_COLOR),
        (0.5, *END_COLOR),
        strict=True,
    ):
        live[name] = start + (end - start) * life
    return live


def _close(ours: Array, theirs: Array) -> bool:
    return len(ours) == len(theirs) and all(
        np.allclose(ours[name], theirs[name], rtol=1e-5, atol=1e-4)
        for name in ours.dtype.names or ()
    )


def effects() -> None:
    def against_numpy() -> Rows:
        for alive in (200_000, 10**6):
            for name, effect in basic_effects(alive).items():
                ours = partial(effect.at, NOW)
                numpy = partial(_numpy_effect, effect, alive // 2, NOW)
                times = race_threads(ours, {"numpy": numpy}, agree=_close, rounds=5)
                speed = ratio(times["numpy"] / times["all"])
                yield f"{name}, {size(alive)}", times["all"] * 1e3, times["one"] * 1e3, speed

    header = ["effect, alive", "partsort", "1 thread", "against NumPy"]
    print_table("`effect.at`, ms", header, against_numpy())

    def by_age() -> Rows:
        ramps = Schedule([(0, 0), (SECOND, 2 * RATE)], interpolation="linear", loop_us=SECOND)
        rates: dict[str, int | Schedule] = {"a whole rate": RATE, "a looped ramp": ramps}
        calls = {
            f"{name} {seconds}": partial(_effect(rate, moving=True).at, seconds * SECOND)
            for name, rate in rates.items()
            for seconds in (10, 36_000)
        }
        times = race(calls, lambda first, other: abs(len(first) - len(other)) < RATE // 5, rounds=5)
        for name in rates:
            yield name, times[f"{name} 10"] * 1e3, times[f"{name} 36000"] * 1e3

    print_table(
        "`effect.at` by the age of the clock, ms",
        ["1M alive from", "after 10 s", "after 10 h"],
        by_age(),
    )


def counts() -> None:
    def rows() -> Rows:
        for keys in (10, 1000, 100_000):
            loop_us = keys * 100
            schedule = Schedule(
                [(i * 100, i % 7) for i in range(keys)], interpolation="linear", loop_us=loop_us
            )
            calls = {
                str(loops): partial(schedule.count_at, loops * loop_us + loop_us // 3)
                for loops in (0, 10**9)
            }
            yield size(keys), *(seconds * 1e9 for seconds in race(calls, agree=None).values())

    print_table("`count_at`, ns", ["keys", "in the first loop", "after a billion loops"], rows())
