"""One effect, and the same effect written in NumPy."""

from __future__ import annotations

import numpy as np

import partsort
from partsort import Effect, Turbulence
from partsort.base.arrays import Array
from partsort.testing.effect_twin import waves

SECOND = 10**6
RATE, SHORTEST_LIFE, LONGEST_LIFE = 100_000, SECOND, 3 * SECOND
VELOCITY, GRAVITY = (0, 3, 0), (0, -9.8, 0)
CONE_SPEEDS = (2, 4)
START_COLOR, END_COLOR = (1, 0.8, 0.2, 1), (0.3, 0.3, 0.3, 0)
TURBULENCE = Turbulence(0.3, 2)
EFFECT = Effect(
    RATE,
    lifetime_us=(SHORTEST_LIFE, LONGEST_LIFE),
    velocity=VELOCITY,
    speed=CONE_SPEEDS,
    cone_deg=25,
    acceleration=GRAVITY,
    drag=1.5,
    turbulence=TURBULENCE,
    size=[(0, 0.1), (1, 0.5)],
    color=[(0, START_COLOR), (1, END_COLOR)],
)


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


def effect_in_numpy(time_us: int) -> Array:
    """What `EFFECT.at` gives."""
    ids = np.arange((time_us - LONGEST_LIFE) * RATE // SECOND + 1, time_us * RATE // SECOND + 1)
    mixed, age_us = _mix(ids.view(np.uint64)), (time_us * RATE - ids * SECOND) / RATE
    lifetime = SHORTEST_LIFE + (LONGEST_LIFE - SHORTEST_LIFE) * _draw(mixed, 0)
    alive = age_us < lifetime
    ids, mixed, age_us, lifetime = ids[alive], mixed[alive], age_us[alive], lifetime[alive]
    live = np.zeros(len(ids), EFFECT.at(0).dtype)
    live["id"], live["age_us"], live["lifetime_us"] = ids, age_us, lifetime
    age, life = age_us / SECOND, age_us / lifetime
    gravity, drag = np.reshape(GRAVITY, (3, 1)), EFFECT.drag
    excess = np.reshape(VELOCITY, (3, 1)) + _in_cone(mixed, EFFECT) - gravity / drag
    decay = np.expm1(-drag * age)
    place = (gravity * age - excess * decay) / drag
    velocity = gravity / drag + excess * (decay + 1)
    _swirl(place, velocity, age_us, TURBULENCE)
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


def close(ours: Array, theirs: Array) -> bool:
    return len(ours) == len(theirs) and all(
        np.allclose(ours[name], theirs[name], rtol=1e-5, atol=1e-4)
        for name in ours.dtype.names or ()
    )
