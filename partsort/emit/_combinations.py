"""Refusals of settings that are each sound, but do not go together. The core refuses some more."""

from __future__ import annotations

import itertools
import math
from fractions import Fraction
from typing import TYPE_CHECKING

from ..base.arguments import INT64_MAX
from ._doubts import largest, why_direction_is_idle
from ._stages import family_of
from .schedule import Schedule

if TYPE_CHECKING:
    from .effect import Effect

_FLOAT32_MAX = 3.4028234663852886e38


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
            reason = why_direction_is_idle(effect)
            if reason:
                raise ValueError(
                    f"inherit: the heading stands in for direction, so it does nothing {reason}"
                )
        elif not _has_to_give(effect.parent, name):
            raise ValueError(f"inherit names {name!r}, but the parent has none")


def _refuse_inherited_overflow(effect: Effect) -> None:
    for name, multiplied in (("size_scale", "size"), ("tint", "color")):
        if name not in effect.inherit:
            continue
        product = largest(getattr(effect, multiplied))
        for member in reversed(family_of(effect)):
            product *= largest(getattr(member, name) or 1)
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
