"""The slow twins of `Effect.at` and `Scene.at`: every particle since time 0, one at a time.

They go through libm, find impacts by bisection, and measure velocities from positions.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .twin_flight import Flight, height_over, seconds_to_plane, with_rebounds
from .twin_ribbons import ribbon_rows
from .twin_shapes import (
    Z_AXIS,
    ZERO,
    Vector,
    around,
    as_vector,
    combined,
    in_ball,
    on_cap,
    on_shape,
    rotated,
    turned_between,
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
_FOR_TUMBLE = 0x610  # its speed; the next three draw its start, and the two after those its axis
_FOR_ORBIT_SPEED = 0x700
_FOR_TINT = 0x800
_FOR_CHANCE = 0xA00

_POSITION, _VELOCITY = ("x", "y", "z"), ("vx", "vy", "vz")
_COLOR = ("red", "green", "blue", "alpha")
_ORIENTATION = ("orient_x", "orient_y", "orient_z", "orient_w")
_STEP_US = 1 / 16  # over which a velocity is measured
_LEAST_SPEED = 1e-6  # below which a measured velocity is only rounding


class Random(Protocol):
    """As `id_random`, for one id."""

    def __call__(self, number: int, /, *, seed: int, channel: int) -> float: ...


class _Birth(NamedTuple):
    id: int
    random_id: int  # the id whose random numbers it draws, which in a loop is an earlier one
    time_us: float
    parent: Particle | None = None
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
class Particle:
    effect: Effect
    random: Random
    waves: list[tuple[Vector, Vector, float]]
    birth: _Birth
    held_us: float = 0  # how long a kill plane has kept a ribbon's row from growing older

    def _clock_at(self, age_us: float) -> float:
        return self.birth.time_us + age_us + self.held_us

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
            from_parent = _origin_at(effect, born_us)
            centre = centre + turned_between(unit(effect.direction), direction, from_parent)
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

    def impacts_us(self) -> list[float]:
        """Its age at each impact, and a little more, so that rounding picks the rebound."""
        ages_us = [flight.start_s * 1e6 for flight in self.flights[1:]]
        return [age_us * (1 + 2**-36) for age_us in ages_us if age_us <= self.lifetime_us]

    def _sway(self, swirl: Turbulence, position: Vector, age_us: float) -> Vector:
        periods = self._clock_at(age_us) / swirl.period_us if swirl.period_us else 0
        field = ZERO
        for index, (turns, sway, phase) in enumerate(self.waves):
            drift = -periods if index % 2 else periods
            field = field + sway * math.sin(math.tau * (turns @ position + phase + drift))
        grown = min(age_us / swirl.ramp_us, 1) if swirl.ramp_us else 1
        return field * (grown * grown * (3 - 2 * grown))

    def _flight_at(self, age_us: float) -> Flight:
        return next(flight for flight in reversed(self.flights) if flight.start_s <= age_us / 1e6)

    def _own_position_at(self, age_us: float) -> Vector:
        """In the frame of the forces."""
        effect, age_s = self.effect, age_us / 1e6
        flight = self._flight_at(age_us)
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
        return self._carried(self._own_position_at(age_us), self._clock_at(age_us))

    def velocity_at(self, age_us: float) -> Vector:
        """Its own, and in local space that with which the origin carries it."""
        effect, time_us = self.effect, self._clock_at(age_us)
        velocity = _rate_of(self._own_position_at, age_us, _STEP_US)
        flight = self._flight_at(age_us)
        if flight is not self._flight_at(age_us + 2 * _STEP_US):  # too short to be measured
            velocity = flight.velocity_after(age_us / 1e6 - flight.start_s)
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

    def _tumble_after(self, seconds: float) -> Vector:
        if self.effect.tumble_deg is None:
            return as_vector([0, 0, 0, 1])
        share, first, second, down, turns = (self.draw(_FOR_TUMBLE + k) for k in range(1, 6))
        # Shoemake's evenly spread rotation.
        circles = (math.sqrt(1 - share), first), (math.sqrt(share), second)
        start = [
            radius * wave(math.tau * turn)
            for radius, turn in circles
            for wave in (math.sin, math.cos)
        ]
        half = math.radians(self.drawn_from(self.effect.tumble_deg, _FOR_TUMBLE) * seconds) / 2
        spin = [*on_cap(Z_AXIS, 180, down, turns) * math.sin(half), math.cos(half)]
        return combined(as_vector(spin), as_vector(start))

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
        last_flight = self.flights[-1]
        spun_s = min(age_us / 1e6, last_flight.start_s if last_flight.is_sliding else math.inf)
        row.update(zip(_ORIENTATION, self._tumble_after(spun_s).tolist(), strict=True))
        if _turns(effect):
            spun_deg = self.drawn_from(effect.spin_deg, _FOR_SPIN) * spun_s
            row["rotation_deg"] = self.drawn_from(effect.rotation_deg, _FOR_ROTATION) + spun_deg
        return row


def _turns(effect: Effect) -> bool:
    return effect.rotation_deg is not None or effect.spin_deg is not None


def _is_ribbon(effect: Effect) -> bool:
    return effect.look is not None and effect.look.ribbon


def _is_oriented(effect: Effect, *, has_instances: bool) -> bool:
    look = effect.look
    is_turned = has_instances or effect.space == "local" or effect.tumble_deg is not None
    return is_turned and look is not None and bool(look.normal or look.axis)


@dataclass
class Running:
    """One running of an effect's schedule. Times are on that schedule, unless they say so."""

    effect: Effect
    random: Random
    waves: list[tuple[Vector, Vector, float]]
    stop_us: float  # no birth comes later
    density: float = 1
    parent: Particle | None = None
    start_age_us: float = 0  # the parent's age as the schedule starts
    earlier_starts: int = 0

    @property
    def began_us(self) -> float:
        """On the effect's clock."""
        return self.parent.birth.time_us + self.start_age_us if self.parent else 0

    @cached_property
    def _most_births(self) -> int | None:
        """For a child, how many births one running can have."""
        schedule, parent = self.effect.rate, self.effect.parent
        if not parent:
            return None
        if self.effect.trigger != "life":
            return schedule.count_at(2**62)
        longest_us = parent.lifetime_us[1]
        return int((schedule.births(None, longest_us)["time_us"] < longest_us).sum())

    def timetable(self) -> Iterator[tuple[int, float]]:
        """The number and the time of each birth, however far off."""
        spans_us = itertools.pairwise([None, *(2**power for power in range(16, 62))])
        births = (
            (number, time_us)
            for start_us, end_us in spans_us
            for number, time_us, _ in self.effect.rate.births(start_us, end_us or 0).tolist()
        )
        return itertools.islice(births, self._most_births)

    def births_by(self, time_us: int) -> Iterator[tuple[int, float]]:
        """Up to a time on the effect's clock. A parent has no child at the moment of its death."""
        return itertools.takewhile(
            lambda birth: (
                self.began_us + birth[1] <= time_us
                and (birth[1] < self.stop_us if self.parent else birth[1] <= self.stop_us)
            ),
            self.timetable(),
        )

    def particle(self, number: int, time_us: float) -> Particle:
        effect, parent = self.effect, self.parent
        if parent:
            bounce = parent.effect.bounce if effect.trigger == "bounce" else None
            each = self._most_births or 0
            siblings, own = (
                each * (bounce.most if bounce else 1),
                each * self.earlier_starts + number,
            )
            birth = _Birth(
                id=(parent.birth.id - 1) * siblings + own,
                random_id=(parent.birth.random_id - 1) * siblings + own,
                time_us=self.began_us + time_us,
                parent=parent,
                parent_age_us=time_us if effect.trigger == "life" else self.start_age_us,
            )
        elif effect.repeat_us:
            births_a_repeat = effect.rate.count_at(effect.repeat_us) - effect.rate.count_at(0)
            birth = _Birth(number, (number - 1) % births_a_repeat + 1, time_us)
        else:
            birth = _Birth(number, number, time_us)
        return Particle(effect, self.random, self.waves, birth)

    def keeps(self, particle: Particle) -> bool:
        return particle.draw(_FOR_CHANCE) < self.effect.chance * self.density

    def born_by(self, time_us: int) -> Iterator[Particle]:
        return filter(self.keeps, itertools.starmap(self.particle, self.births_by(time_us)))


def _runnings(
    effect: Effect, random: Random, now_us: int, stop_us: int, density: float
) -> Iterator[Running]:
    field = list(waves(effect.turbulence, random, effect.seed)) if effect.turbulence else []
    running = partial(Running, effect, random, field)
    if not effect.parent:
        yield running(stop_us, density)
        return
    for elder in _runnings(effect.parent, random, now_us, stop_us, density):
        for parent in elder.born_by(now_us):
            if effect.trigger == "life":
                yield running(parent.death_us, parent=parent)
                continue
            ages_us = [parent.death_us] if effect.trigger == "death" else parent.impacts_us()
            for index, age_us in enumerate(ages_us):
                yield running(math.inf, parent=parent, start_age_us=age_us, earlier_starts=index)


def _rows_with_orientations(
    effect: Effect, random: Random, time_us: int, stop_us: int = 2**63 - 1, density: float = 1
) -> Iterator[Row]:
    """`stop_us` is the last time of a birth, in the generation that has no parent."""
    for running in _runnings(effect, random, time_us, stop_us, density):
        if _is_ribbon(effect):
            rows = list(ribbon_rows(running, time_us))
        else:
            ages = ((each, time_us - each.birth.time_us) for each in running.born_by(time_us))
            rows = [each.row_at(age_us) for each, age_us in ages if age_us < each.death_us]
        origin = effect.origin
        if effect.space == "local" and not isinstance(origin, tuple):
            for row in rows:
                _turn_quad(row, origin.rotation_at(time_us))
        yield from rows


def _turn_quad(row: Row, turn: Vector) -> None:
    own = as_vector([row[name] for name in _ORIENTATION])
    row.update(zip(_ORIENTATION, combined(turn, own).tolist(), strict=True))


def _in_columns_of(effects: Sequence[Effect], row: Row, *, has_instances: bool) -> Row:
    """A table has the columns that any of its effects needs."""
    if any(map(_turns, effects)):
        row.setdefault("rotation_deg", 0.0)
    if any(map(_is_ribbon, effects)):
        row.setdefault("strand", 0)
    if any(_is_oriented(effect, has_instances=has_instances) for effect in effects):
        return row
    return {name: value for name, value in row.items() if name not in _ORIENTATION}


def live_particles(effect: Effect, random: Random, time_us: int) -> Iterator[Row]:
    for row in _rows_with_orientations(effect, random, time_us):
        yield _in_columns_of([effect], row, has_instances=False)


def _played_by(instance: np.void, effect: Effect, random: Random, time_us: int) -> Iterator[Row]:
    def reseeded(number: int, /, *, seed: int, channel: int) -> float:
        return random(number, seed=(seed + int(instance["seed"])) % 2**64, channel=channel)

    start_us, scale = int(instance["start_us"]), float(instance["scale"])
    stop_us = int(instance["stop_us"]) - start_us
    for row in _rows_with_orientations(
        effect, reseeded, time_us - start_us, stop_us, float(instance["density"])
    ):
        for names, shift in ((_POSITION, instance["position"]), (_VELOCITY, ZERO)):
            turned = rotated(instance["rotation"], as_vector([row[name] for name in names]))
            row.update(zip(names, (turned * scale + shift).tolist(), strict=True))
        row["size"] *= scale
        _turn_quad(row, instance["rotation"])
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
            rows = list(_rows_with_orientations(effect, random, time_us))
        else:
            rows = [row for one in instances for row in _played_by(one, effect, random, time_us)]
        for row in rows:
            plain_id = (row["id"] - 1) * len(effects) + index + 1
            row["id"] = plain_id + 2**32 * row.get("instance", 0)
            yield _in_columns_of(effects, row, has_instances=instances is not None)
