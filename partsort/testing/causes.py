"""Naming the habit behind an emitter's fault.

A habit is a known way for an engine to be wrong. Each remains a candidate until a log rules it out.
"""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..emit import birth_rules
from ..emit.birth_rules import Step, StepLog, near
from .emitter_cases import OneAtStart

_LOOSE_US = 100  # so that a habit is recognised in a float32 engine whose tolerance was not stated
_LONGEST_CLAMP_US = 2**32
ROUNDING = "rounding moves a birth across a frame's edge, so state a tolerance_us"
_LATE = "births come a frame late"
#: Ways to spread n births over a frame: birth k, from 0, is (k + a) / (n + b) of the way through.
_EVEN_SPREADS = ((0, 0), (0.5, 0), (1, 0), (1, 1))


def loosened(log: StepLog) -> StepLog:
    """The log with a tolerance that leaves room for float32."""
    loose_us = max(log.tolerance_us, _LOOSE_US)
    return replace(log, tolerance_us=loose_us, edge_us=int(loose_us))


def _under_other_convention(log: StepLog) -> StepLog:
    schedule = log.schedule
    other = schedule.plain if isinstance(schedule, OneAtStart) else OneAtStart(schedule)
    return replace(log, schedule=other)


def _has_other_convention(log: StepLog, column: str = "") -> bool:
    """Whether the counts, and any `column`, are right under the other `first_birth`."""
    other = _under_other_convention(log)
    if other.count_fault:
        return False
    return not (other.shows(column) and other.time_fault(column))


def _only_rounds(log: StepLog) -> bool:
    """Whether the counts are right under either convention, within the tolerance."""
    return not log.count_fault or _has_other_convention(log)


def _is_a_frame_late(log: StepLog) -> bool:
    """Whether each step ends with the births that were due at its start."""
    if log.steps[0].start_us is not None:
        return True  # what a skip leaves waiting is not known
    born = 0
    for step in log.steps:
        born += step.births
        fewest, most = log.due(step.start_us)
        if not fewest <= born <= max(most, log.due(0)[1]):
            return False
    return True


def _is_placed(step: Step, column: str, shares: Array, tolerance_us: float) -> bool:
    """Whether a step's own births are shown at these shares of the way through it."""
    newest = step.shown[column][-len(shares) :]
    length_us = step.end_us - (step.start_us or 0)
    ages = length_us * (1 - shares)
    # An engine may add up the gaps in float32, and round at each.
    tolerance_us += length_us * len(shares) * 2**-24
    expected = ages if column == "age_us" else step.end_us - ages
    return bool(near(newest, expected, tolerance_us).all())


def _spreads_evenly(log: StepLog, column: str, lead: float, extra_gaps: int) -> bool:
    """Whether each step's births are evenly spaced over it, whenever they were due."""
    for step in log.steps:
        if step.births <= 0 or column not in step.shown:
            continue
        shares = (np.arange(step.births) + lead) / (step.births + extra_gaps)
        if not _is_placed(step, column, shares, log.tolerance_us):
            return False
    return True


def _stretches(log: StepLog, column: str) -> bool:
    """Whether each step's first birth is at its start, and the others keep their proportions."""
    if log.steps[0].start_us is not None:
        return True  # after a skip, it is not known which births a step has
    if log.count_fault:
        return False
    true_times = log.schedule.births(None, log.steps[-1].end_us + log.edge_us)["time_us"]
    born = 0
    for step in log.steps:
        times = true_times[born : born + step.births]
        born += step.births
        if len(times) and column in step.shown:
            shares = (times - times[0]) / max(step.end_us - times[0], 1)
            if not _is_placed(step, column, shares, log.tolerance_us):
                return False
    return True


def _has_unit(log: StepLog, column: str, unit_us: int) -> bool:
    """Whether the column would be right if its numbers were in this unit."""
    steps = [
        step._replace(shown=step.shown | {column: step.shown[column] * unit_us})
        if column in step.shown
        else step
        for step in log.steps
    ]
    return not replace(log, steps=steps).time_fault(column)


def _stays_at_birth(log: StepLog, column: str) -> bool:
    """Whether every particle is shown as if it had been born at the step's end, step after step."""
    return all(
        near(step.shown[column], step.end_us * (column == "time_us"), log.tolerance_us).all()
        for step in log.steps
        if column in step.shown
    )


def _is_aged_from(log: StepLog, share: float) -> bool:
    """Whether each age counts from this share of the way through a step, and no time is wrong."""
    if log.shows("time_us") and log.time_fault("time_us"):
        return False
    steps = [step for step in log.steps if step.births > 0 and "age_us" in step.shown]
    return all(
        _is_placed(step, "age_us", np.full(step.births, share), log.tolerance_us) for step in steps
    )


class _Habit(NamedTuple):
    words: str
    fits: Callable[[StepLog], bool]
    rules: Sequence[str] = ()  #: for a habit of counting, the rules that the habit breaks
    #: Of several habits that fit, the one that predicts the most has the highest rank.
    rank: int = 0


def _habits(column: str, starts_at_zero: bool, is_live: bool) -> Iterator[_Habit]:
    """The habits that show in "time_us" or "age_us", or in the count if `column` is "births"."""
    # The first cause is the other convention. Its test needs a steady rate, so ours replaces it.
    convention, *others = [
        cause for cause in birth_rules.causes(starts_at_zero) if cause.breaks == column
    ]
    fits_convention = functools.partial(_has_other_convention, column=column)
    yield _Habit(convention.words, fits_convention, ["count"])
    for cause in others:
        yield _Habit(cause.words, cause.fits, ["count", "ids", "partition"])
    if column == "births":
        yield _Habit(_LATE, _is_a_frame_late, ["count", "partition"])
        yield _Habit(ROUNDING, _only_rounds, ["partition"])
        return
    for unit, unit_us in (("seconds", 10**6), ("milliseconds", 1000)):
        words = f"they are in {unit}, and not in microseconds"
        yield _Habit(words, functools.partial(_has_unit, column=column, unit_us=unit_us), rank=2)
    if is_live:
        stays = functools.partial(_stays_at_birth, column=column)
        rides = "the particles ride with the emitter, as in local space"
        yield _Habit(rides if column == "time_us" else "every particle's value stays 0", stays)
    elif column == "age_us":
        # Only times that are clumped too can tell a clump from these two.
        for words, share in (("every age is 0", 1), ("births are aged by the whole frame", 0)):
            yield _Habit(words, functools.partial(_is_aged_from, share=share), rank=1)
    stretched = "each frame's first birth is put at the frame's start, and the rest are stretched"
    yield _Habit(stretched, functools.partial(_stretches, column=column))
    for lead, extra_gaps in _EVEN_SPREADS:
        fits = functools.partial(_spreads_evenly, column=column, lead=lead, extra_gaps=extra_gaps)
        yield _Habit("births are spread evenly over the frame, whenever they were due", fits)


class _Clamp:
    """The range of limits on a step under which a right engine would give every count so far.

    An engine that `catches_up` makes good the lost time in later steps.
    """

    def __init__(self, *, catches_up: bool) -> None:
        self._catches_up = catches_up
        self._limits_us = range(_LONGEST_CLAMP_US + 1)

    def _clock(self, log: StepLog, limit_us: int) -> Iterator[int]:
        clock_us = 0
        for step in log.steps:
            since_us = clock_us if self._catches_up else step.start_us or 0
            clock_us += min(step.end_us - since_us, limit_us)
            yield clock_us

    def may_shorten(self, log: StepLog) -> bool:
        """Whether a limit that is still possible is shorter than one of the log's steps."""
        longest_us = max(step.end_us - (step.start_us or 0) for step in log.steps)
        return bool(self._limits_us) and self._limits_us[0] < longest_us

    def narrow(self, log: StepLog) -> None:
        """Rules out the limits under which a right engine would not give the log's counts."""
        totals = list(itertools.accumulate(step.births for step in log.steps))

        def allows_enough(limit_us: int) -> bool:
            clock = zip(totals, self._clock(log, limit_us), strict=True)
            return all(born <= log.due(clock_us)[1] for born, clock_us in clock)

        def asks_too_many(limit_us: int) -> bool:
            clock = zip(totals, self._clock(log, limit_us), strict=True)
            return any(born < log.due(clock_us)[0] for born, clock_us in clock)

        limits = self._limits_us
        if limits and not allows_enough(limits[0]):
            limits = limits[bisect.bisect_left(limits, True, key=allows_enough) :]
        if limits and asks_too_many(limits[-1]):
            limits = limits[: bisect.bisect_left(limits, True, key=asks_too_many)]
        self._limits_us = limits

    def limit_us(self) -> int | None:
        """The roundest limit, if the counts need a limit and some births were seen."""
        limits = self._limits_us
        if not limits or limits[0] == 0 or limits[-1] == _LONGEST_CLAMP_US:
            return None
        middle_us = limits[len(limits) // 2]
        rounded = [round(middle_us, -digits) for digits in range(9, -1, -1)]
        coarse = [limit_us for limit_us in rounded if limit_us % 1000 == 0]
        frame_us = 10**6 // max(round(10**6 / middle_us), 1)
        return next(limit for limit in (*coarse, frame_us, *rounded) if limit in limits)

    def words(self) -> str:
        if not (limit_us := self.limit_us()):
            return ""
        return f"it clamps a step to about {limit_us / 1e6:g} s, so state max_step_us={limit_us}"


class Diagnosis:
    """The habits that fit everything that an emitter has shown in short runs."""

    def __init__(self, starts_at_zero: bool) -> None:
        self._starts_at_zero = starts_at_zero
        #: The habits that still fit the counts, and each thing that shows times or ages.
        self._fitting: dict[str, list[_Habit]] = {}
        self._clamps = [_Clamp(catches_up=False), _Clamp(catches_up=True)]
        self._counts_nearly = True

    def observe(self, shown_by: str, log: StepLog, column: str) -> None:
        """Rules out the habits that would not have given this column of `log`."""
        if shown_by not in self._fitting:
            self._fitting[shown_by] = list(
                _habits(column, self._starts_at_zero, log.steps[-1].is_live)
            )
        loose = loosened(log)
        self._fitting[shown_by] = [
            habit for habit in self._fitting[shown_by] if habit.fits(loose) or habit.fits(log)
        ]

    def observe_counts(self, log: StepLog, *, has_changes: bool) -> None:
        self.observe("count", log, "births")
        self._counts_nearly &= not (log.count_fault and loosened(log).count_fault)
        # A clamp's clock is not known after a skip, nor where a change of rate falls on it.
        if log.steps[0].start_us is None and not has_changes:
            for clamp in self._clamps:
                if log.count_fault or clamp.may_shorten(log):
                    clamp.narrow(loosened(log))

    def clamp_us(self) -> int | None:
        """The limit on a step that would explain the counts, if any."""
        return next(filter(None, (clamp.limit_us() for clamp in self._clamps)), None)

    def _counting_habits(self, rule: str) -> list[str]:
        habits = [habit.words for habit in self._fitting.get("count", []) if rule in habit.rules]
        clamps = [words for clamp in self._clamps if (words := clamp.words())]
        return habits if rule == "ids" else habits + clamps[:1]

    def of_counts(self, rule: str) -> str:
        """The one habit that explains a fault in count, ids or partition, or else ""."""
        habits = self._counting_habits(rule)
        if rule == "count" and not habits and self._counts_nearly:
            return ROUNDING
        return habits[0] if len(habits) == 1 else ""

    def of_times(self, shown_by: str) -> str:
        """The one habit that explains a fault in the times, ages or places of births, or ""."""
        fitting = self._fitting.get(shown_by, [])
        top_rank = max((habit.rank for habit in fitting), default=0)
        habits = {habit.words for habit in fitting if habit.rank == top_rank}
        if not habits:
            # A clock that falls behind makes the times of births wrong too.
            habit = self.of_counts("count")
            return habit if habit in (_LATE, *(clamp.words() for clamp in self._clamps)) else ""
        return habits.pop() if len(habits) == 1 else ""
