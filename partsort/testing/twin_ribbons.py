"""The rows of a ribbon, for the slow twin of `Effect.at`. partsort.h has the contract."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..emit.schedule import Schedule
    from .effect_twin import Particle, Row, Running

_BLENDED = ("x", "y", "z", "vx", "vy", "vz", "size", "red", "green", "blue", "alpha", "age_us")
_BEFORE_TELEPORT_US = 2**-10
_MOST_SKIPPED = 4096


class _Rib(NamedTuple):
    row: Row
    is_stopped: bool  # by the kill plane


def _pauses(schedule: Schedule, until_us: float) -> Iterator[tuple[float, float]]:
    """The start and the end of each span in which the rate is held at 0."""
    keys, period_us = schedule.rates, schedule.loop_us or 2**63
    spans = [(0, keys[0][0] if keys else period_us)]
    for (start_us, rate), (end_us, end_rate) in itertools.pairwise([*keys, (period_us, 0)]):
        if not (rate or (end_rate and schedule.interpolation == "linear")):
            spans.append((start_us, end_us))
    for loop_us in range(0, int(until_us) + 1, period_us):
        yield from ((loop_us + start, loop_us + end) for start, end in spans if start < end)


def _teleports_us(running: Running) -> list[float]:
    """When the emitter jumps away from the ribbon, on the schedule's clock."""
    effect, parent = running.effect, running.parent
    if parent:
        jumps = effect.trigger == "life" and parent.effect.space == "local"
    else:
        jumps = effect.space == "world"
    origin = (parent.effect if parent else effect).origin
    if isinstance(origin, tuple) or not jumps:
        return []
    return [float(origin.times_us[sample]) - running.began_us for sample in origin.teleports]


def _strand_end_us(running: Running, born_us: float, limit_us: float) -> float:
    """When the strand of a birth ends, or the limit if that is sooner."""
    pauses = [start for start, end in _pauses(running.effect.rate, limit_us) if end > born_us]
    jumps = [at - _BEFORE_TELEPORT_US for at in _teleports_us(running) if born_us < at <= limit_us]
    return max(min([limit_us, *pauses, *jumps]), born_us)


def _rib_of(particle: Particle, age_us: float) -> _Rib:
    is_stopped = particle.death_us <= age_us and particle.death_us < particle.lifetime_us
    particle.held_us = max(age_us - particle.death_us, 0)
    row = particle.row_at(min(age_us, particle.death_us))
    return _Rib(row | {"id": 2 * row["id"]}, is_stopped)


def _end_at(running: Running, before: tuple[int, float], time_us: float, now_us: float) -> _Rib:
    """The blend of a birth and the next, as if both were born at that time on the schedule."""
    number, before_us = before
    age_us = min(now_us - time_us, running.effect.lifetime_us[1])
    rib = _rib_of(running.particle(number, time_us), age_us)
    for later, after_us in itertools.islice(running.timetable(), number, number + _MOST_SKIPPED):
        after = running.particle(later, time_us)
        if running.keeps(after) or _strand_end_us(running, before_us, after_us) < after_us:
            partner, share = _rib_of(after, age_us), (time_us - before_us) / (after_us - before_us)
            for name in _BLENDED:
                rib.row[name] += (partner.row[name] - rib.row[name]) * share
            return _Rib(rib.row, rib.is_stopped and partner.is_stopped)
    return rib


def _ribs_of(
    running: Running, births: list[tuple[int, float]], head_us: float, now_us: float
) -> Iterator[_Rib]:
    """One strand, from its tail to its head."""
    tail_us = now_us - running.effect.lifetime_us[1]
    if head_us <= tail_us:
        return
    dead_count = bisect.bisect([time_us for _, time_us in births], tail_us)
    if dead_count:
        yield _end_at(running, births[dead_count - 1], tail_us, now_us)
    for number, time_us in births[dead_count:]:
        yield _rib_of(running.particle(number, time_us), now_us - time_us)
    if births[-1][1] < head_us:
        head = _end_at(running, births[-1], head_us, now_us)
        head.row["id"] += 1
        yield head


def _rows_of(ribs: list[_Rib]) -> Iterator[Row]:
    """A strand is cut between two ribs that have both stopped."""
    pieces: list[list[_Rib]] = []
    for rib in ribs:
        if not pieces or (rib.is_stopped and pieces[-1][-1].is_stopped):
            pieces.append([])
        pieces[-1].append(rib)
    for piece in pieces:
        if not all(rib.is_stopped for rib in piece):
            yield from (rib.row | {"strand": piece[0].row["id"] % 2**24} for rib in piece)


def ribbon_rows(running: Running, time_us: int) -> Iterator[Row]:
    """The rows from one running of a ribbon's schedule, at a time on the effect's clock."""
    now_us = time_us - running.began_us
    until_us = min(now_us, running.stop_us)
    kept = [
        birth for birth in running.births_by(time_us) if running.keeps(running.particle(*birth))
    ]
    strands = itertools.groupby(kept, lambda birth: _strand_end_us(running, birth[1], until_us))
    for head_us, births in strands:
        yield from _rows_of(list(_ribs_of(running, list(births), head_us, now_us)))
