"""Refusals of settings that are each sound, but do not go together. The core refuses some more."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

from ..base import arguments, wording
from ..base.arguments import INT64_MAX
from .doubts import largest, why_direction_is_idle
from .motions import Turbulence
from .schedule import Schedule
from .stages import family_of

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
                f"{wording.name('repeat_us')} needs a schedule that is one constant rate, or that "
                f"has a {wording.name('loop_us')}"
            )
        loop_us, births = 1, rates.pop() / 10**6
    if not births:
        raise ValueError(f"{wording.name('repeat_us')} needs a schedule that has births")
    return loop_us * births.denominator


def _repeat_that_would_do(near_us: int, shortest_us: int) -> str:
    # A scene file reads a very long time back exactly only if that is whole seconds.
    for unit_us in (shortest_us, math.lcm(shortest_us, 10**6)):
        repeat_us = max(round(Fraction(near_us, unit_us)), 1) * unit_us
        if repeat_us >= INT64_MAX // 2:
            break
        read_back = arguments.as_meant("repeat", float(wording.as_seconds(repeat_us))) * 10**6
        if math.ceil(read_back) == repeat_us or not wording.is_in_seconds():
            return f"{wording.setting('repeat_us', repeat_us)} would do"
    return "none near it would, so give rounder rates and periods"


def refuse_open_loop(
    repeat_us: int, schedule: Schedule, turbulences: Iterable[Turbulence | None]
) -> None:
    """Refuses a repeat that does not hold whole births, loops and periods of turbulence."""
    births_us = shortest_repeat_us(schedule)
    periods_us = [turbulence.period_us or 1 for turbulence in turbulences if turbulence]
    shortest_us = math.lcm(births_us, *periods_us)
    if repeat_us % shortest_us:
        held = "births and of the schedule's loops" if schedule.loop_us else "births"
        held = held if repeat_us % births_us else "the turbulence's periods"
        raise ValueError(
            f"{wording.setting('repeat_us', repeat_us)} does not hold a whole number of {held}; "
            f"{_repeat_that_would_do(repeat_us, shortest_us)}"
        )


def _refuse_broken_loop(effect: Effect) -> None:
    family = family_of(effect)
    if effect.parent and effect.repeat_us:
        repeat = wording.name("repeat_us")
        raise ValueError(f"a child repeats with its parent, so it cannot set {repeat}")
    if repeat_us := family[0].repeat_us:
        refuse_open_loop(repeat_us, family[0].rate, (member.turbulence for member in family))


def refuse_conflicts(effect: Effect) -> None:
    if effect.parent and not isinstance(effect.origin, tuple):
        raise ValueError("a child's origin is one point, which is its offset from the parent")
    if not effect.parent and effect.trigger != "life":
        raise ValueError(f"trigger={effect.trigger!r} needs a parent")
    if effect.trigger == "bounce" and effect.parent and not effect.parent.bounce:
        raise ValueError("trigger='bounce' needs a parent that has a bounce")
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
    if effect.tumble_deg is not None and not (effect.look and effect.look.normal):
        raise ValueError("tumble_deg turns a flat quad, so it needs a look with a normal")
    _refuse_idle_inheritance(effect)
    _refuse_inherited_overflow(effect)
    _refuse_broken_loop(effect)
