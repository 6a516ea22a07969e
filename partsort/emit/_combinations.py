"""Settings of an effect that are each sound, but do not go together.

Those that were released get a warning, and the rest are refused. The core refuses some more.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from ..base.arguments import INT64_MAX
from ._stages import family_of
from .schedule import Schedule
from .shapes import Cylinder, Disc, Mesh, Sphere
from .trajectory import Trajectory

if TYPE_CHECKING:
    from .effect import Effect

_FLOAT32_MAX = 3.4028234663852886e38


def _varies(number_or_range: object) -> bool:
    return isinstance(number_or_range, tuple) and number_or_range[0] != number_or_range[1]


def _has_speed(effect: Effect) -> bool:
    return effect.speed not in (0, (0, 0))


def _random_settings(effect: Effect) -> set[str]:
    """Those for which each particle draws random numbers."""
    draws = {
        name: _varies(getattr(effect, name))
        for name in (
            "lifetime_us",
            "speed",
            "radial_speed",
            "size_scale",
            "rotation_deg",
            "spin_deg",
        )
    }
    draws["orbit"] = effect.orbit is not None and _varies(effect.orbit.speed_deg)
    draws["tint"] = len(effect.tint or ()) > 1
    draws["origin_radius"] = effect.origin_radius > 0
    draws["velocity_spread"] = effect.velocity_spread > 0
    draws["cone_deg"] = effect.cone_deg > 0 and _has_speed(effect)
    draws["shape"] = effect.shape is not None
    return {name for name, is_drawn in draws.items() if is_drawn}


def _why_direction_is_idle(effect: Effect) -> str | None:
    if isinstance(effect.shape, Sphere | Mesh):
        return "on a sphere or a mesh, whose births follow its normals"
    if not (_has_speed(effect) or isinstance(effect.shape, Disc | Cylinder)):
        return "without speed; it does not turn velocity"
    return None


def _idle_settings(effect: Effect) -> Iterator[str]:
    if any(effect.wind) and not effect.drag:
        yield "wind does nothing without drag, which is how the air carries a particle"
    if effect.cone_deg and not _has_speed(effect):
        yield "cone_deg does nothing without speed; it does not scatter velocity"
    reason = _why_direction_is_idle(effect)
    if reason and effect.direction != (0, 1, 0):
        yield f"direction does nothing {reason}"
    deforms = isinstance(effect.shape, Mesh) and effect.shape.times_us is not None
    has_motion = effect.parent or isinstance(effect.origin, Trajectory) or deforms
    if effect.inherit_velocity and not has_motion:
        yield "inherit_velocity does nothing without a parent, or an origin or a mesh that moves"


def _shared_randomness(effect: Effect) -> Iterator[str]:
    ancestor = effect.parent
    while ancestor is not None:
        shared = _random_settings(effect) & _random_settings(ancestor)
        if shared and (effect.seed, effect.emitter_id) == (ancestor.seed, ancestor.emitter_id):
            yield (
                f"an effect with its ancestor's seed and emitter_id draws the same random numbers "
                f"for {', '.join(sorted(shared))}; give it an emitter_id of its own"
            )
            return
        ancestor = ancestor.parent


def doubts_about(effect: Effect) -> list[str]:
    """A sentence for each, to warn with."""
    return [*_idle_settings(effect), *_shared_randomness(effect)]


# ---- Refusals ----


def _has_to_give(effect: Effect, name: str) -> bool:
    """Whether an effect has a tint, or a size_scale, for its children to inherit."""
    has_its_own = (
        effect.tint is not None if name == "tint" else effect.size_scale not in (1, (1, 1))
    )
    return has_its_own or name in effect.inherit


def _refuse_idle_inheritance(effect: Effect) -> None:
    for name in effect.inherit:
        if effect.parent is None:
            raise ValueError("inherit needs a parent")
        if name == "heading":
            reason = _why_direction_is_idle(effect)
            if reason:
                raise ValueError(
                    f"inherit: the heading stands in for direction, so it does nothing {reason}"
                )
        elif not _has_to_give(effect.parent, name):
            raise ValueError(f"inherit names {name!r}, but the parent has none")


def _largest(setting: Any) -> float:
    """The largest number in it. Fractions of life count too, which matters only below 1."""
    return max(map(_largest, setting)) if isinstance(setting, list | tuple) else float(setting)


def _refuse_inherited_overflow(effect: Effect) -> None:
    for name, multiplied in (("size_scale", "size"), ("tint", "color")):
        if name not in effect.inherit:
            continue
        product = _largest(getattr(effect, multiplied))
        for member in reversed(family_of(effect)):
            product *= _largest(getattr(member, name) or 1)
            if name not in member.inherit:
                break
        if product > _FLOAT32_MAX:
            raise ValueError(f"{multiplied} times the inherited {name} does not fit float32")


def _births_a_loop(schedule: Schedule, loop_us: int) -> Fraction:
    births = Fraction(sum(count for _, count in schedule.bursts))
    keys = schedule.rates
    held_to_the_end = [(loop_us, keys[-1][1])] if keys else []
    for (start_us, rate), (end_us, next_rate) in itertools.pairwise(keys + held_to_the_end):
        mean_rate = (rate + next_rate) / 2 if schedule.interpolation == "linear" else rate
        births += mean_rate * (end_us - start_us) / 10**6
    return births


def shortest_repeat_us(schedule: Schedule) -> int:
    """The shortest time that holds a whole number of births, and of the schedule's loops."""
    if schedule.loop_us:
        loop_us, births = schedule.loop_us, _births_a_loop(schedule, schedule.loop_us)
    else:
        rates = {rate for _, rate in schedule.rates}
        has_bursts = any(count for _, count in schedule.bursts)
        if len(rates) != 1 or schedule.rates[0][0] != 0 or has_bursts:
            raise ValueError(
                "repeat_us needs a schedule that is one constant rate, or that has a loop_us"
            )
        loop_us, births = 1, rates.pop() / 10**6
    if not births:
        raise ValueError("repeat_us needs a schedule that has births")
    return loop_us * births.denominator


def _refuse_broken_loop(effect: Effect) -> None:
    family = family_of(effect)
    eldest = family[0]
    if effect.parent and effect.repeat_us:
        raise ValueError("a child repeats with its parent, so it cannot set repeat_us")
    if not eldest.repeat_us:
        return
    periods_us = [
        member.turbulence.period_us
        for member in family
        if member.turbulence and member.turbulence.period_us
    ]
    births_us = shortest_repeat_us(eldest.rate)
    shortest_us = math.lcm(births_us, *periods_us)
    if eldest.repeat_us % shortest_us:
        nearest_us = max(round(Fraction(eldest.repeat_us, shortest_us)), 1) * shortest_us
        held = "births and of the schedule's loops" if eldest.rate.loop_us else "births"
        held = held if eldest.repeat_us % births_us else "the turbulence's periods"
        mend = f"repeat_us={nearest_us} would do"
        if nearest_us > INT64_MAX:
            mend = "nor does any near it that fits int64, so give rounder rates and periods"
        raise ValueError(
            f"repeat_us={eldest.repeat_us} does not hold a whole number of {held}; {mend}"
        )


def refuse_conflicts(effect: Effect) -> None:
    if effect.parent and effect.origin != (0, 0, 0):
        raise ValueError("with a parent there is no origin: a child starts where its parent is")
    if not effect.parent and effect.trigger != "life":
        raise ValueError(f"trigger={effect.trigger!r} needs a parent")
    if effect.space == "local" and (effect.parent or effect.inherit_velocity):
        raise ValueError(
            "in local space there is no parent and no inherit_velocity: the origin carries all"
        )
    if effect.radial_speed not in (0, (0, 0)) and effect.shape is None:
        raise ValueError(
            "radial_speed needs a shape, since it goes through each birth's place on it"
        )
    if effect.bounce and effect.turbulence:
        raise ValueError("bounce does not go with turbulence, which would move it behind its plane")
    _refuse_idle_inheritance(effect)
    _refuse_inherited_overflow(effect)
    _refuse_broken_loop(effect)
