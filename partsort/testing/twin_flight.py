"""A particle's flight under its forces, to a plane and off it, for the slow twin of `Effect.at`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import ArrayLike

from .twin_shapes import ZERO, Vector, as_vector, unit

if TYPE_CHECKING:
    from ..emit.motions import Bounce

_ROUNDING = 2.0**-36


class Flight(NamedTuple):
    """Free motion from a start. The velocity changes by ``pull - drag * velocity`` a second."""

    position: Vector
    velocity: Vector
    pull: Vector  # the acceleration, and the wind times the drag
    drag: float
    start_s: float = 0.0  # the particle's age
    is_sliding: bool = False

    def position_after(self, seconds: float) -> Vector:
        coasted, _ = _responses(self.drag, seconds)
        return self.position + self.velocity * coasted + self.drift_after(seconds)

    def drift_after(self, seconds: float) -> Vector:
        """The part of the way that the pull has caused."""
        return self.pull * _responses(self.drag, seconds)[1]

    def velocity_after(self, seconds: float) -> Vector:
        coasted, _ = _responses(self.drag, seconds)
        return self.velocity * math.exp(-self.drag * seconds) + self.pull * coasted


def _responses(drag: float, seconds: float) -> tuple[float, float]:
    """The distances that a unit of velocity, and a unit of pull, give in that time."""
    decay = drag * seconds
    if decay < 1e-4:  # where the closed forms lose their digits
        return seconds * (1 - decay / 2 + decay**2 / 6), seconds**2 * (1 - decay / 3) / 2
    coasted = -math.expm1(-decay) / drag
    return coasted, (seconds - coasted) / drag


def _last_time_that(holds: Callable[[float], bool], early: float, late: float) -> float:
    """By bisection. It holds from `early` up to some time, and from then to `late` does not."""
    for _ in range(100):
        middle = (early + late) / 2
        if holds(middle):
            early = middle
        else:
            late = middle
    return early


def _along(normal: Vector, vector: Vector) -> float:
    """The part of the vector along the normal, which is 0 if it is so to rounding."""
    part = float(normal @ vector)
    return part if abs(part) > 1e-15 * float(abs(vector).sum()) else 0.0


def height_over(point: ArrayLike, normal: ArrayLike, position: Vector, scale: float) -> float:
    """It is 0 on the plane, to rounding. `scale` is the size of the terms that gave `position`."""
    height = float((position - as_vector(point)) @ unit(normal))
    rounding = _ROUNDING * (scale + float(abs(as_vector(point)).sum()))
    return height if abs(height) > rounding else 0.0


def seconds_to_plane(flight: Flight, normal: Vector, height: float, limit_s: float) -> float | None:
    """When a flight from that height reaches a plane from in front; None if past the limit."""
    speed, pull = _along(normal, flight.velocity), _along(normal, flight.pull)

    def is_in_front(seconds: float) -> bool:
        coasted, pulled = _responses(flight.drag, seconds)
        return height + speed * coasted + pull * pulled >= 0

    def is_sinking(seconds: float) -> bool:
        coasted, _ = _responses(flight.drag, seconds)
        return speed * math.exp(-flight.drag * seconds) + pull * coasted < 0

    if height < 0:
        top_s = _last_time_that(lambda seconds: not is_sinking(seconds), 0, limit_s)
        comes_back = speed > 0 and is_in_front(top_s) and not is_in_front(limit_s)
        return _last_time_that(is_in_front, top_s, limit_s) if comes_back else None
    # The height turns once at most, so if it is ever below 0, it is so at the turn or at the limit.
    lowest_s = _last_time_that(is_sinking, 0, limit_s) if speed < 0 < pull else limit_s
    return None if is_in_front(lowest_s) else _last_time_that(is_in_front, 0, lowest_s)


def _slide(landing: Flight, normal: Vector, friction: float) -> Flight:
    if friction == 1:
        return Flight(landing.position, ZERO, ZERO, 0, landing.start_s, is_sliding=True)
    return landing._replace(
        pull=landing.pull - normal * float(normal @ landing.pull),
        drag=landing.drag - 10 * math.log1p(-friction),
        is_sliding=True,
    )


def with_rebounds(first: Flight, bounce: Bounce, height: float, lifetime_s: float) -> list[Flight]:
    """The flight from birth, at that height over the plane, and the one after each impact."""
    flights, normal = [first], unit(bounce.normal)
    for impact in range(1, bounce.most + 1):
        flight = flights[-1]
        # A little past the lifetime, since a velocity is measured forward in time.
        seconds = seconds_to_plane(flight, normal, height, lifetime_s + 1e-3 - flight.start_s)
        if seconds is None:
            break
        position, velocity = flight.position_after(seconds), flight.velocity_after(seconds)
        speed_in = -_along(normal, velocity)
        rebound = max(speed_in, 0) * bounce.restitution
        along = (velocity + speed_in * normal) * (1 - bounce.friction)
        onward = Flight(position, along, flight.pull, flight.drag, flight.start_s + seconds)
        if impact == bounce.most or (not rebound and _along(normal, flight.pull) <= 0):
            return [*flights, _slide(onward, normal, bounce.friction)]
        flights.append(onward._replace(velocity=along + rebound * normal))
        height = 0
    return flights
