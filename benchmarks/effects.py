"""Effects and schedules: their speed, and that the age of the clock does not show in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from partsort import Effect, Schedule, Trajectory
from partsort._arrays import Array

from .kernels import HEADER, versus
from .timing import print_table, race, size

SECOND = 10**6
RATE, LEAST, MOST = 500_000, SECOND, 3 * SECOND
TIMES = np.arange(0, 36_001 * SECOND, SECOND // 4)
PATH = np.stack([np.sin(TIMES / 3e5), np.cos(TIMES / 7e5), np.sin(TIMES / 9e5)], axis=1)
VELOCITY, GRAVITY = (0, 3, 0), (0, -9.8, 0)
START_COLOR, END_COLOR = (1, 0.8, 0.2, 1), (0.3, 0.3, 0.3, 0)


def _effect(rate: int | Schedule, *, moving: bool) -> Effect:
    return Effect(
        rate,
        lifetime_us=(LEAST, MOST),
        origin=Trajectory(TIMES, PATH) if moving else (0, 0, 0),
        origin_radius=0.2 * moving,
        velocity=VELOCITY,
        velocity_spread=1.0 * moving,
        acceleration=GRAVITY,
        size=[(0, 0.1), (1, 0.5)],
        color=[(0, START_COLOR), (1, END_COLOR)],
    )


def _mix(x: Array) -> Array:
    x = x + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    x ^= x >> np.uint64(31)
    return x


def _draw(mixed_ids: Array, channel: int) -> Array:
    stream = _mix(_mix(np.zeros(1, np.uint64)) + np.uint64(2**63 + channel))
    return np.asarray((_mix(mixed_ids ^ stream) >> np.uint64(11)) * 2.0**-53)


def _in_ball(mixed_ids: Array, channel: int) -> Array:
    points, waiting = np.empty((3, len(mixed_ids))), np.arange(len(mixed_ids))
    while len(waiting):
        mixed = mixed_ids[waiting]
        x, y, z = (2 * _draw(mixed, channel + axis) - 1 for axis in range(3))
        points[0, waiting], points[1, waiting], points[2, waiting] = x, y, z
        waiting, channel = waiting[x * x + y * y + z * z > 1], channel + 3
    return points


def _numpy_effect(time_us: int, dtype: np.dtype[Any], moving: bool) -> Array:
    ids = np.arange((time_us - MOST) * RATE // SECOND + 1, time_us * RATE // SECOND + 1)
    mixed, age_us = _mix(ids.view(np.uint64)), (time_us * RATE - ids * SECOND) / RATE
    lifetime = LEAST + (MOST - LEAST) * _draw(mixed, 0)
    alive = age_us < lifetime
    ids, mixed, age_us, lifetime = ids[alive], mixed[alive], age_us[alive], lifetime[alive]
    live = np.zeros(len(ids), dtype)
    live["id"], live["age_us"], live["lifetime_us"] = ids, age_us, lifetime
    age, life, born = age_us / SECOND, age_us / lifetime, ids * 1e6 / RATE
    offsets, kicks = (
        _in_ball(mixed, channel) if moving else np.zeros(3) for channel in (0x100, 0x200)
    )
    for axis, name in enumerate("xyz"):
        p = np.interp(born, TIMES, PATH[:, axis]) + 0.2 * offsets[axis] if moving else 0
        v = VELOCITY[axis] + kicks[axis]
        live[name] = p + v * age + GRAVITY[axis] / 2 * age * age
        live["v" + name] = v + GRAVITY[axis] * age
    for name, start, end in zip(
        ("size", "red", "green", "blue", "alpha"),
        (0.1, *START_COLOR),
        (0.5, *END_COLOR),
        strict=True,
    ):
        live[name] = start + (end - start) * life
    return live


def _close(a: Array, b: Array) -> bool:
    return len(a) == len(b) and all(
        np.allclose(a[n], b[n], rtol=1e-6, atol=1e-9) for n in a.dtype.names or ()
    )


def effects() -> None:
    def against_numpy() -> Iterator[Sequence[Any]]:
        for name, moving in (
            ("a moving emitter with random offsets", True),
            ("a still emitter with none", False),
        ):
            effect = _effect(RATE, moving=moving)
            peer = partial(_numpy_effect, 10 * SECOND, effect.at(0).dtype, moving)
            yield versus(name, partial(effect.at, 10 * SECOND), peer, agree=_close, rounds=5)

    print_table("`effect.at` with 1M alive, ms", HEADER, against_numpy())

    def by_age() -> Iterator[Sequence[Any]]:
        ramps = Schedule([(0, 0), (SECOND, 2 * RATE)], interpolation="linear", loop_us=SECOND)
        for name, effect in (
            ("a whole rate", _effect(RATE, moving=True)),
            ("a looped ramp", _effect(ramps, moving=True)),
        ):
            calls = {str(seconds): partial(effect.at, seconds * SECOND) for seconds in (10, 36_000)}
            yield (
                name,
                *(s * 1e3 for s in race(calls, lambda a, b: abs(len(a) - len(b)) < 5000).values()),
            )

    print_table(
        "`effect.at` by the age of the clock, ms",
        ["1M alive from", "after 10 s", "after 10 h"],
        by_age(),
    )


def counts() -> None:
    def rows() -> Iterator[Sequence[Any]]:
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
