"""The slow twins of `Effect.at` and `Scene.at`: every particle since time 0, one at a time.

They go through libm, find impacts by bisection, and measure velocities from positions.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .twin_flight import Flight, height_over, seconds_to_plane, with_rebounds
from .twin_shapes import (
    Z_AXIS,
    ZERO,
    Vector,
    around,
    as_vector,
    in_ball,
    on_cap,
    on_shape,
    rotated,
    unit,
)

if TYPE_CHECKING:
    from ..base.arrays import Records
    from ..base.field_types import Curve, Range, Rgba
    from ..emit.effect import Effect
    from ..emit.motions import Orbit, Turbulence

Row: TypeAlias = dict[str, float]

# Which of an effect's random channels draws what. The shape's are in its own module.
_FOR_LIFETIME = 0
_FOR_SCATTERED_POSITION, _FOR_SCATTERED_VELOCITY = 0x100, 0x200
_FOR_CONE_DROP, _FOR_CONE_TURN, _FOR_SPEED, _FOR_RADIAL_SPEED = range(0x400, 0x404)
_FOR_SIZE_SCALE = 0x500
_FOR_ROTATION, _FOR_SPIN = 0x600, 0x601
_FOR_ORBIT_SPEED = 0x700
_FOR_TINT = 0x800
_FOR_CHANCE = 0xA00

_POSITION, _VELOCITY = ("x", "y", "z"), ("vx", "vy", "vz")
_COLOR = ("red", "green", "blue", "alpha")
_STEP_US = 1 / 16  # over which a velocity is measured
_LEAST_SPEED = 1e-6  # below which a measured velocity is only rounding


class Random(Protocol):
    """As `id_random`, for one id."""

    def __call__(self, number: int, /, *, seed: int, channel: int) -> float: ...


class _Birth(NamedTuple):
    id: int
    random_id: int  # the id whose random numbers it draws, which in a loop is an earlier one
    time_us: float
    parent: _Particle | None = None
    parent_age_us: float = 0.0


class _Launch(NamedTuple):
    position: Vector
    velocity: Vector
    centre: Vector  # the origin at birth
    scale: float  # the size of the terms that gave the position


def _on_curve(curve: Curve | Rgba | list[tuple[float, Rgba]], life: float) -> NDArray[np.float64]:
    keys, values = zip(*(curve if isinstance(curve, list) else [(0, curve)]), strict=True)
    return np.array([np.interp(life, keys, part) for part in np.reshape(values, (len(keys), -1)).T])


def _rate_of(place: Callable[[float], Vector], time_us: float, step_us: float) -> Vector:
    """The velocity on the step's side of a time, from a parabola through three places."""
    here, near, far = (place(time_us + steps * step_us) for steps in range(3))
    return (2 * (near - here) - (far - here) / 2) * (1e6 / step_us)


def _step_at(effect: Effect, time_us: float) -> float:
    """Forward in time, but at its last sample an origin has the velocity that it came with."""
    origin = effect.origin
    if isinstance(origin, tuple) or time_us != origin.times_us[-1]:
        return _STEP_US
    return _STEP_US if len(origin.times_us) - 1 in origin.teleports else -_STEP_US


def _origin_at(effect: Effect, time_us: float) -> Vector:
    origin = effect.origin
    return as_vector(origin if isinstance(origin, tuple) else origin.position_at(time_us))


def _turned_with_origin(effect: Effect, time_us: float, vector: Vector) -> Vector:
    origin = effect.origin
    return vector if isinstance(origin, tuple) else rotated(origin.rotation_at(time_us), vector)


def _orbited(orbit: Orbit, offset: Vector, degrees: float, life: float) -> Vector:
    axis, angle = unit(orbit.axis), math.radians(degrees)
    along = axis * float(axis @ offset)
    turned = (offset - along) * math.cos(angle) + np.cross(axis, offset) * math.sin(angle)
    return as_vector(along + turned * _on_curve(orbit.radius, life))


def waves(swirl: Turbulence, random: Random, seed: int) -> Iterator[tuple[Vector, Vector, float]]:
    """For each wave of a turbulence: its turns a unit, its sway and its phase."""
    for group, turns in enumerate((0.7, 0.9, 1.1, 1.4)):
        shares = [random(6 * group + index, seed=seed, channel=3 << 62) for index in range(6)]
        first = on_cap(Z_AXIS, 180, shares[0], shares[1])
        second = around(first, 1, shares[2], 0)
        axes = [first, second, as_vector(np.cross(first, second))]
        for index in range(3):
            sway = axes[(index + 1) % 3] * swirl.amplitude / math.sqrt(6)
            yield axes[index] * turns / swirl.wavelength, sway, shares[3 + index]


@dataclass
class _Particle:
    effect: Effect
    random: Random
    waves: list[tuple[Vector, Vector, float]]
    birth: _Birth

    def draw(self, channel: int) -> float:
        first_channel = 2**63 + (self.effect.emitter_id << 16)
        return self.random(
            self.birth.random_id, seed=self.effect.seed, channel=first_channel + channel
        )

    def drawn_from(self, bounds: Range | None, channel: int) -> float:
        least, most = bounds if isinstance(bounds, tuple) else (bounds or 0, bounds or 0)
        return least + (most - least) * self.draw(channel)

    @cached_property
    def lifetime_us(self) -> float:
        return self.drawn_from(self.effect.lifetime_us, _FOR_LIFETIME)

    def _off_shape(self, direction: Vector) -> tuple[Vector, Vector]:
        """Its position and velocity at birth, in the origin's frame."""
        effect = self.effect
        place, aim, shape_velocity = on_shape(
            effect.shape, direction, self.birth.time_us, self.draw
        )
        aim = on_cap(aim, effect.cone_deg, self.draw(_FOR_CONE_DROP), self.draw(_FOR_CONE_TURN))
        return place, (
            as_vector(effect.velocity)
            + aim * self.drawn_from(effect.speed, _FOR_SPEED)
            + unit(place) * self.drawn_from(effect.radial_speed, _FOR_RADIAL_SPEED)
            + shape_velocity * effect.inherit_velocity
        )

    @cached_property
    def launch(self) -> _Launch:
        effect, parent, born_us = self.effect, self.birth.parent, self.birth.time_us
        direction, centre, centre_velocity, scale = unit(effect.direction), ZERO, ZERO, 0.0
        if parent:
            centre = parent.position_at(self.birth.parent_age_us)
            centre_velocity = parent.velocity_at(self.birth.parent_age_us)
            scale = parent.launch.scale + float(abs(centre - parent.launch.position).sum())
            if "heading" in effect.inherit and math.hypot(*centre_velocity) > _LEAST_SPEED:
                direction = unit(centre_velocity)
        offset, velocity = self._off_shape(direction)
        if not parent and effect.space == "world":
            centre = _origin_at(effect, born_us)
            centre_velocity = _rate_of(
                partial(_origin_at, effect), born_us, _step_at(effect, born_us)
            )
            offset = _turned_with_origin(effect, born_us, offset)
            velocity = _turned_with_origin(effect, born_us, velocity)
        offset = offset + effect.origin_radius * in_ball(self.draw, _FOR_SCATTERED_POSITION)
        velocity = velocity + effect.inherit_velocity * centre_velocity
        velocity = velocity + effect.velocity_spread * in_ball(self.draw, _FOR_SCATTERED_VELOCITY)
        scale += float(abs(centre).sum() + abs(offset).sum())
        return _Launch(centre + offset, velocity, centre, scale)

    @cached_property
    def flights(self) -> list[Flight]:
        effect, launch, bounce = self.effect, self.launch, self.effect.bounce
        pull = as_vector(effect.acceleration) + effect.drag * as_vector(effect.wind)
        first = Flight(launch.position, launch.velocity, pull, effect.drag)
        if not bounce:
            return [first]
        height = height_over(bounce.point, bounce.normal, launch.position, launch.scale)
        return with_rebounds(first, bounce, height, self.lifetime_us / 1e6)

    @cached_property
    def death_us(self) -> float:
        """Its age at the kill plane, or else its lifetime."""
        if not self.effect.kill_plane:
            return self.lifetime_us
        point, normal = self.effect.kill_plane
        height = height_over(point, normal, self.launch.position, self.launch.scale)
        if height < 0:
            return 0
        seconds = seconds_to_plane(self.flights[0], unit(normal), height, self.lifetime_us / 1e6)
        return self.lifetime_us if seconds is None else seconds * 1e6

    def _sway(self, swirl: Turbulence, position: Vector, age_us: float) -> Vector:
        periods = (self.birth.time_us + age_us) / swirl.period_us if swirl.period_us else 0
        field = ZERO
        for index, (turns, sway, phase) in enumerate(self.waves):
            drift = -periods if index % 2 else periods
            field = field + sway * math.sin(math.tau * (turns @ position + phase + drift))
        grown = min(age_us / swirl.ramp_us, 1) if swirl.ramp_us else 1
        return field * (grown * grown * (3 - 2 * grown))

    def _own_position_at(self, age_us: float) -> Vector:
        """In the frame of the forces."""
        effect, age_s = self.effect, age_us / 1e6
        flight = next(flight for flight in reversed(self.flights) if flight.start_s <= age_s)
        position = flight.position_after(age_s - flight.start_s)
        if effect.orbit:
            degrees = self.drawn_from(effect.orbit.speed_deg, _FOR_ORBIT_SPEED) * age_s
            centre, life = self.launch.centre, age_us / self.lifetime_us
            drift = flight.drift_after(age_s)
            turned = _orbited(effect.orbit, position - drift - centre, degrees, life)
            position = centre + turned + drift
        if effect.turbulence:
            position = position + self._sway(effect.turbulence, position, age_us)
        return position

    def _carried(self, position: Vector, time_us: float) -> Vector:
        effect = self.effect
        if effect.space == "world":
            return position
        return _origin_at(effect, time_us) + _turned_with_origin(effect, time_us, position)

    def position_at(self, age_us: float) -> Vector:
        return self._carried(self._own_position_at(age_us), self.birth.time_us + age_us)

    def velocity_at(self, age_us: float) -> Vector:
        """Its own, and in local space that with which the origin carries it."""
        effect, time_us = self.effect, self.birth.time_us + age_us
        velocity = _rate_of(self._own_position_at, age_us, _STEP_US)
        if effect.space == "world":
            return velocity
        carried = partial(self._carried, self._own_position_at(age_us))
        carrying = _rate_of(carried, time_us, _step_at(effect, time_us))
        return _turned_with_origin(effect, time_us, velocity) + carrying

    def size_scale(self) -> float:
        scale = self.drawn_from(self.effect.size_scale, _FOR_SIZE_SCALE)
        if self.birth.parent and "size_scale" in self.effect.inherit:
            scale *= self.birth.parent.size_scale()
        return scale

    def tint(self) -> NDArray[np.float64]:
        colors = self.effect.tint or [(1.0, 1.0, 1.0, 1.0)]
        gradient = list(zip(np.linspace(0, 1, len(colors)).tolist(), colors, strict=True))
        tint = _on_curve(gradient, self.draw(_FOR_TINT))
        if self.birth.parent and "tint" in self.effect.inherit:
            tint *= self.birth.parent.tint()
        return tint

    def row_at(self, age_us: float) -> Row:
        effect, life = self.effect, age_us / self.lifetime_us
        row: Row = {
            "id": self.birth.id,
            "age_us": age_us,
            "lifetime_us": self.lifetime_us,
            "emitter_id": effect.emitter_id,
        }
        row.update(zip(_POSITION, self.position_at(age_us).tolist(), strict=True))
        row.update(zip(_VELOCITY, self.velocity_at(age_us).tolist(), strict=True))
        row["size"] = _on_curve(effect.size, life).item() * self.size_scale()
        color = _on_curve(effect.color, life) * self.tint()
        row.update(zip(_COLOR, color.tolist(), strict=True))
        row["alpha"] *= _on_curve(effect.opacity, life).item()
        if _turns(effect):
            last_flight = self.flights[-1]
            spun_s = min(age_us / 1e6, last_flight.start_s if last_flight.is_sliding else math.inf)
            spun_deg = self.drawn_from(effect.spin_deg, _FOR_SPIN) * spun_s
            row["rotation_deg"] = self.drawn_from(effect.rotation_deg, _FOR_ROTATION) + spun_deg
        return row


def _turns(effect: Effect) -> bool:
    return effect.rotation_deg is not None or effect.spin_deg is not None


def _scheduled_births(effect: Effect, until_us: int) -> Iterator[_Birth]:
    schedule, repeat_us = effect.rate, effect.repeat_us
    births_a_repeat = schedule.count_at(repeat_us) - schedule.count_at(0) if repeat_us else 0
    for number, time_us, _ in schedule.births(None, until_us).tolist():
        random_id = (number - 1) % births_a_repeat + 1 if repeat_us else number
        yield _Birth(number, random_id, time_us)


def _children_of(parent: _Particle, effect: Effect) -> Iterator[_Birth]:
    at_death, longest_us = effect.trigger == "death", parent.effect.lifetime_us[1]
    delays_us = effect.rate.births(None, 2**62 if at_death else longest_us)["time_us"].tolist()
    delays_us = [delay_us for delay_us in delays_us if at_death or delay_us < longest_us]
    for number, delay_us in enumerate(delays_us, 1):
        if at_death:
            parent_age_us, after_us = parent.death_us, parent.death_us + delay_us
        elif delay_us < parent.death_us:
            parent_age_us, after_us = delay_us, delay_us
        else:
            return
        yield _Birth(
            id=(parent.birth.id - 1) * len(delays_us) + number,
            random_id=(parent.birth.random_id - 1) * len(delays_us) + number,
            time_us=parent.birth.time_us + after_us,
            parent=parent,
            parent_age_us=parent_age_us,
        )


def _born_by(
    effect: Effect, random: Random, now_us: int, stop_us: int, density: float
) -> Iterator[_Particle]:
    if effect.parent:
        parents = _born_by(effect.parent, random, now_us, stop_us, density)
        births = [birth for parent in parents for birth in _children_of(parent, effect)]
    else:
        births = list(_scheduled_births(effect, min(now_us, stop_us)))
    field = list(waves(effect.turbulence, random, effect.seed)) if effect.turbulence else []
    born = (_Particle(effect, random, field, birth) for birth in births if birth.time_us <= now_us)
    chance = effect.chance * (1 if effect.parent else density)
    return (particle for particle in born if particle.draw(_FOR_CHANCE) < chance)


def live_particles(
    effect: Effect, random: Random, time_us: int, stop_us: int = 2**63 - 1, density: float = 1
) -> Iterator[Row]:
    """`stop_us` is the last time of a birth, in the generation that has no parent."""
    for particle in _born_by(effect, random, time_us, stop_us, density):
        age_us = time_us - particle.birth.time_us
        if age_us < particle.death_us:
            yield particle.row_at(age_us)


def _played_by(instance: np.void, effect: Effect, random: Random, time_us: int) -> Iterator[Row]:
    def reseeded(number: int, /, *, seed: int, channel: int) -> float:
        return random(number, seed=(seed + int(instance["seed"])) % 2**64, channel=channel)

    start_us, scale = int(instance["start_us"]), float(instance["scale"])
    stop_us = int(instance["stop_us"]) - start_us
    for row in live_particles(
        effect, reseeded, time_us - start_us, stop_us, float(instance["density"])
    ):
        for names, shift in ((_POSITION, instance["position"]), (_VELOCITY, ZERO)):
            turned = rotated(instance["rotation"], as_vector([row[name] for name in names]))
            row.update(zip(names, (turned * scale + shift).tolist(), strict=True))
        row["size"] *= scale
        for name, factor in zip(_COLOR, instance["tint"].tolist(), strict=True):
            row[name] *= factor
        row["instance"] = int(instance["id"])
        yield row


def scene_particles(
    effects: Sequence[Effect], instances: Records | None, random: Random, time_us: int
) -> Iterator[Row]:
    """The rows of a scene with these effects, and `instances` as `Scene.instances` has them."""
    for index, effect in enumerate(effects):
        if instances is None:
            rows = list(live_particles(effect, random, time_us))
        else:
            rows = [row for one in instances for row in _played_by(one, effect, random, time_us)]
        for row in rows:
            plain_id = (row["id"] - 1) * len(effects) + index + 1
            row["id"] = plain_id + 2**32 * row.get("instance", 0)
            if any(map(_turns, effects)):
                row.setdefault("rotation_deg", 0.0)
            yield row
