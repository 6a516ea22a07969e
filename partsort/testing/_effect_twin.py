"""The slow twin of `Effect.at`: every particle since time 0, one at a time, through libm."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Random = Callable[..., float]
Draw = Callable[[int], float]


class _Particle(NamedTuple):
    id: int
    born_us: float
    lifetime_us: float
    position: Any  # at birth
    velocity: Any
    draw: Draw


def _within(value: Any, share: float) -> float:
    least, most = value if isinstance(value, tuple) else (value or 0, value or 0)
    return float(least + (most - least) * share)


def _unit(vector: Any) -> Any:
    return np.asarray(vector) / np.linalg.norm(vector)


def _around(axis: Any, radius: float, turns: float, height: float) -> Any:
    mirror = _unit(np.add(axis, (0, 0, -1 if axis[2] < 0 else 1)))
    flat = radius * np.array([math.cos(math.tau * turns), math.sin(math.tau * turns), 0])
    return flat - 2 * mirror * (mirror @ flat) + height * np.asarray(axis)


def _on_cap(axis: Any, half_angle_deg: float, down: float, turns: float) -> Any:
    cosine = 1 - down * (1 - math.cos(math.radians(half_angle_deg)))
    return _around(axis, math.sqrt(1 - cosine**2), turns, cosine)


def _in_ball(draw: Draw, channel: int) -> Any:
    tries = (
        np.array([2 * draw(c + axis) - 1 for axis in range(3)]) for c in itertools.count(channel, 3)
    )
    return next(point for point in tries if point @ point <= 1)


def _on_shape(effect: Any, draw: Draw) -> tuple[Any, Any]:
    shape, aim, (u, v, w) = effect.shape, _unit(effect.direction), map(draw, range(0x300, 0x303))
    match type(shape).__name__:
        case "Box":
            return (np.array([u, v, w]) - 0.5) * shape.size, aim
        case "Disc":
            return _around(aim, shape.radius * math.sqrt(u), v, 0), aim
        case "Sphere":
            normal = _on_cap((0, 0, 1), 180, u, v)
            return shape.radius * normal, normal
        case "Mesh":
            corners = shape.vertices[shape.triangles]
            normals = [np.cross(b - a, c - a) for a, b, c in corners]
            totals = list(itertools.accumulate(map(np.linalg.norm, normals)))
            index = bisect.bisect(totals, w * totals[-1])
            (a, b, c), (u, v) = corners[index], (1 - u, 1 - v) if u + v > 1 else (u, v)
            return a + u * (b - a) + v * (c - a), _unit(normals[index])
    return np.zeros(3), aim


def _from_origin(effect: Any, time_us: float, point: Any) -> Any:
    if isinstance(effect.origin, tuple):
        return effect.origin + point
    *axis, w = effect.origin.rotation_at(time_us)
    return (
        effect.origin.position_at(time_us)
        + point
        + 2 * np.cross(axis, np.cross(axis, point) + w * point)
    )


def _path(effect: Any, particle: _Particle, age: float) -> Any:
    k, gravity = effect.drag, np.array(effect.acceleration)
    if not k:
        return particle.position + particle.velocity * age + gravity * age**2 / 2
    terminal = effect.wind + gravity / k
    return (
        particle.position
        + terminal * age
        - (particle.velocity - terminal) * math.expm1(-k * age) / k
    )


def waves(swirl: Any, random: Random, seed: int) -> Iterator[tuple[Any, Any, float]]:
    """The turns a unit, the sway and the phase of each."""
    for group, number in enumerate((0.7, 0.9, 1.1, 1.4)):
        u = [random(6 * group + i, seed=seed, channel=3 << 62) for i in range(6)]
        first = _on_cap((0, 0, 1), 180, u[0], u[1])
        axes = [first, second := _around(first, 1, u[2], 0), np.cross(first, second)]
        for i in range(3):
            sway = axes[(i + 1) % 3] * swirl.amplitude / math.sqrt(6)
            yield axes[i] * number / swirl.wavelength, sway, u[3 + i]


def _field(effect: Any, random: Random, place: Any, time_us: float) -> Any:
    swirl = effect.turbulence
    periods = time_us / swirl.period_us if swirl.period_us else 0
    return sum(
        sway * math.sin(math.tau * (number @ place + phase + (-1) ** i * periods))
        for i, (number, sway, phase) in enumerate(waves(swirl, random, effect.seed))
    )


def _place(effect: Any, random: Random, particle: _Particle, age_us: float) -> Any:
    place, time_us = _path(effect, particle, age_us / 1e6), particle.born_us + age_us
    if effect.turbulence:
        t = min(age_us / effect.turbulence.ramp_us, 1) if effect.turbulence.ramp_us else 1
        place = place + t * t * (3 - 2 * t) * _field(effect, random, place, time_us)
    return _from_origin(effect, time_us, place) if effect.space == "local" else place


def _rate_of(place: Callable[[float], Any], time_us: float) -> Any:
    """A second, from a twentieth of a microsecond on."""
    return (place(time_us + 0.05) - place(time_us)) * 2e7


def _death_us(effect: Any, particle: _Particle) -> float:
    if not effect.kill_plane:
        return particle.lifetime_us

    def is_behind(age_us: float) -> bool:
        return bool(
            (_path(effect, particle, age_us / 1e6) - effect.kill_plane[0]) @ effect.kill_plane[1]
            < 0
        )

    ages = np.linspace(0, particle.lifetime_us, 257)
    if (index := next((i for i, age in enumerate(ages) if is_behind(age)), None)) is None:
        return particle.lifetime_us
    low, high = ages[max(index - 1, 0)], ages[index]
    for _ in range(40):
        low, high = (
            (low, (low + high) / 2) if is_behind((low + high) / 2) else ((low + high) / 2, high)
        )
    return float(low)


def _births(effect: Any, random: Random, now_us: int) -> Iterator[tuple[int, float, Any]]:
    """The id and time of each, and for a child its parent's position and velocity."""
    parent = effect.parent
    if parent is None:
        for number, time_us, _ in effect.rate.births(None, now_us).tolist():
            yield number, time_us, None
        return
    at_death, longest = effect.trigger == "death", parent.lifetime_us[1]
    times = effect.rate.births(None, 2**62 if at_death else longest)["time_us"].tolist()
    times = [time_us for time_us in times if at_death or time_us < longest]
    for elder in _particles(parent, random, now_us):
        death_us = _death_us(parent, elder)
        for k, time_us in enumerate(times, 1):
            left_us, born_us = (
                (death_us, elder.born_us + death_us + time_us)
                if at_death
                else (time_us, elder.born_us + time_us)
            )
            if born_us <= now_us and (at_death or time_us < death_us):
                place = partial(_place, parent, random, elder)
                yield (
                    (elder.id - 1) * len(times) + k,
                    born_us,
                    (place(left_us), _rate_of(place, left_us)),
                )


def _particles(effect: Any, random: Random, now_us: int) -> Iterator[_Particle]:
    for number, born_us, elder in _births(effect, random, now_us):

        def draw(channel: int, number: int = number) -> float:
            return random(
                number, seed=effect.seed, channel=2**63 + (effect.emitter_id << 16) + channel
            )

        place, aim = _on_shape(effect, draw)
        velocity = effect.velocity + _on_cap(
            aim, effect.cone_deg, draw(0x400), draw(0x401)
        ) * _within(effect.speed, draw(0x402))
        if elder:
            place, velocity = place + elder[0], velocity + effect.inherit_velocity * elder[1]
        elif effect.space == "world":
            centre = partial(_from_origin, effect, point=np.zeros(3))
            velocity = (
                _from_origin(effect, born_us, velocity)
                - centre(born_us)
                + effect.inherit_velocity * _rate_of(centre, born_us)
            )
            place = _from_origin(effect, born_us, place)
        place = place + effect.origin_radius * _in_ball(draw, 0x100)
        velocity = velocity + effect.velocity_spread * _in_ball(draw, 0x200)
        yield _Particle(
            number, born_us, _within(effect.lifetime_us, draw(0)), place, velocity, draw
        )


def _on_curve(curve: Any, life: float) -> list[float]:
    keys, values = zip(*(curve if isinstance(curve, list) else [(0, curve)]), strict=True)
    return [float(np.interp(life, keys, part)) for part in np.reshape(values, (len(keys), -1)).T]


def live_particles(effect: Any, random: Random, time_us: int) -> Iterator[dict[str, Any]]:
    for particle in _particles(effect, random, time_us):
        age_us = time_us - particle.born_us
        if age_us >= _death_us(effect, particle):
            continue
        place, life = partial(_place, effect, random, particle), age_us / particle.lifetime_us
        size = _on_curve(effect.size, life)[0] * _within(effect.size_scale, particle.draw(0x500))
        values = [*place(age_us), *_rate_of(place, age_us), size, *_on_curve(effect.color, life)]
        row = {
            "id": particle.id,
            "age_us": age_us,
            "lifetime_us": particle.lifetime_us,
            "emitter_id": effect.emitter_id,
        }
        row |= zip(
            ("x", "y", "z", "vx", "vy", "vz", "size", "red", "green", "blue", "alpha"),
            map(float, values),
            strict=True,
        )
        if effect.rotation_deg is not None or effect.spin_deg is not None:
            spin = _within(effect.spin_deg, particle.draw(0x601))
            row["rotation_deg"] = (
                _within(effect.rotation_deg, particle.draw(0x600)) + spin * age_us / 1e6
            )
        yield row
