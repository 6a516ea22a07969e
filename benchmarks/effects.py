"""Effects and schedules: their speed, and that the age of the clock does not show in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import partsort
from partsort import Effect, Schedule, Turbulence
from partsort.base.arrays import Array
from partsort.testing._effect_twin import waves

from .released import released
from .timing import print_table, race, race_threads, ratio, size

SECOND = 10**6
RATE, LEAST, MOST = 500_000, SECOND, 3 * SECOND
NOW = 10 * SECOND
TIMES = np.arange(0, 36_001 * SECOND, SECOND // 4)
PATH = np.stack([np.sin(TIMES / 3e5), np.cos(TIMES / 7e5), np.sin(TIMES / 9e5)], axis=1)
VELOCITY, GRAVITY = (0, 3, 0), (0, -9.8, 0)
START_COLOR, END_COLOR = (1, 0.8, 0.2, 1), (0.3, 0.3, 0.3, 0)


def _effect(rate: Any, *, moving: bool, package: Any = partsort) -> Any:
    return package.Effect(
        rate,
        lifetime_us=(LEAST, MOST),
        origin=package.Trajectory(TIMES, PATH) if moving else (0, 0, 0),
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


def _in_cone(mixed_ids: Array, effect: Effect) -> Array:
    """Around +y."""
    drop = (1 - np.cos(np.radians(effect.cone_deg))) * _draw(mixed_ids, 0x400)
    radius, angle = np.sqrt(drop * (2 - drop)), 2 * np.pi * _draw(mixed_ids, 0x401)
    least, most = effect.speed
    aim = np.array([radius * np.cos(angle), 1 - drop, -radius * np.sin(angle)])
    return np.asarray(aim * (least + (most - least) * _draw(mixed_ids, 0x402)))


def _swirl(p: Array, v: Array, age_us: Array, turbulence: Turbulence) -> None:
    numbers, sways, phases = map(
        np.array, zip(*waves(turbulence, partsort.id_random, 0), strict=True)
    )
    angles = 2 * np.pi * (numbers @ p + phases[:, None])
    field, change = sways.T @ np.sin(angles), sways.T @ (np.cos(angles) * (numbers @ v))
    t = np.minimum(age_us / turbulence.ramp_us, 1)
    share = t * t * (3 - 2 * t)
    p += share * field
    v += 6e6 / turbulence.ramp_us * t * (1 - t) * field + 2 * np.pi * share * change


def _numpy_effect(effect: Effect, rate: int, time_us: int) -> Array:
    ids = np.arange((time_us - MOST) * rate // SECOND + 1, time_us * rate // SECOND + 1)
    mixed, age_us = _mix(ids.view(np.uint64)), (time_us * rate - ids * SECOND) / rate
    lifetime = LEAST + (MOST - LEAST) * _draw(mixed, 0)
    alive = age_us < lifetime
    ids, mixed, age_us, lifetime = ids[alive], mixed[alive], age_us[alive], lifetime[alive]
    live = np.zeros(len(ids), effect.at(0).dtype)
    live["id"], live["age_us"], live["lifetime_us"] = ids, age_us, lifetime
    age, life, born = age_us / SECOND, age_us / lifetime, ids * 1e6 / rate
    p, v, gravity = 0, np.reshape(VELOCITY, (3, 1)), np.reshape(GRAVITY, (3, 1))
    if effect.origin_radius:
        p = [np.interp(born, TIMES, axis) for axis in PATH.T] + 0.2 * _in_ball(mixed, 0x100)
        v = v + _in_ball(mixed, 0x200)
    if drag := effect.drag:
        excess, decay = v + _in_cone(mixed, effect) - gravity / drag, np.expm1(-drag * age)
        place = (gravity * age - excess * decay) / drag
        velocity = gravity / drag + excess * (decay + 1)
    else:
        place, velocity = p + v * age + gravity / 2 * age * age, v + gravity * age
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


def _close(a: Array, b: Array) -> bool:
    return len(a) == len(b) and all(
        np.allclose(a[n], b[n], rtol=1e-5, atol=1e-4) for n in a.dtype.names or ()
    )


def effects() -> None:
    def against_peers() -> Iterator[Sequence[Any]]:
        for rate in (RATE // 5, RATE):
            still = _effect(rate, moving=False)
            cone = still.replace(speed=(2, 4), cone_deg=25, drag=1.5)
            for name, effect in (
                ("still", still),
                ("moving, with random offsets", _effect(rate, moving=True)),
                ("a cone with drag", cone),
                ("that, with turbulence", cone.replace(turbulence=Turbulence(0.3, 2))),
            ):
                ours, numpy = partial(effect.at, NOW), partial(_numpy_effect, effect, rate, NOW)
                old = _effect(rate, moving=effect is not still, package=released())
                assert _close(ours(), numpy())
                assert effect.drag or ours().tobytes() == old.at(NOW).tobytes()
                peers = {"released": partial(old.at, NOW), "numpy": numpy}
                t = race_threads(ours, peers, agree=None, rounds=5)
                ratios = (ratio(t[peer] / t["all"]) for peer in peers)
                yield f"{name}, {size(2 * rate)}", t["all"] * 1e3, t["one"] * 1e3, *ratios

    print_table(
        "`effect.at`, ms",
        ["effect, alive", "partsort", "1 thread", "against the first release", "against NumPy"],
        against_peers(),
    )

    def by_age() -> Iterator[Sequence[Any]]:
        ramps = Schedule([(0, 0), (SECOND, 2 * RATE)], interpolation="linear", loop_us=SECOND)
        rates = {"a whole rate": RATE, "a looped ramp": ramps}
        calls = {
            f"{name} {seconds}": partial(_effect(rate, moving=True).at, seconds * SECOND)
            for name, rate in rates.items()
            for seconds in (10, 36_000)
        }
        t = race(calls, lambda a, b: abs(len(a) - len(b)) < RATE // 5, rounds=5)
        for name in rates:
            yield name, t[f"{name} 10"] * 1e3, t[f"{name} 36000"] * 1e3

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
