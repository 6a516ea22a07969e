"""What an engine shows of its births, the rules that it is held to, and the causes of a fault."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base import arguments, arrays
from ..base.arguments import INT64_MAX
from ..base.arrays import Array
from ..base.table import Table
from .schedule import BIRTH, Schedule

FIRST_BIRTHS = ("end", "start")
TIMES = ("time_us", "age_us")
_LIKE_A_TIME = re.compile(r"(?i)(birth|born|spawn)?_?(time|age)")


class Step(NamedTuple):
    """What an engine gave for one frame."""

    start_us: int | None  #: None is the beginning, which includes a burst at time 0
    end_us: int
    births: int
    #: Whichever of id, time_us and age_us the engine shows, in order of birth.
    shown: dict[str, Array]
    #: Whether `shown` covers every birth so far, and not only this step's births.
    is_live: bool = False


def _is_birth_row(row: object) -> bool:
    return isinstance(row, Sized) and len(row) == 3 and not isinstance(row, Mapping)


def birth_columns(births: object, *, needs_ids: bool) -> tuple[int, dict[str, Array], list[str]]:
    """Reads a table of births, or a list of (id, time_us, age_us).

    Returns the number of births, the columns that are checked, and the names of any others that
    were perhaps meant to be.
    """
    names = BIRTH.names or ()
    if isinstance(births, list | tuple) and births:
        if not all(map(_is_birth_row, births)):
            raise ValueError("births must be a table, or a list of (id, time_us, age_us)")
        columns = zip(*births, strict=True)
        births = {name: list(column) for name, column in zip(names, columns, strict=True)}
    table = Table("births", births, names)
    if not table.count:
        return 0, {}, []
    shown = {name: table.numbers(name).astype(np.float64) for name in TIMES if name in table}
    other_names = [name for name in table.names if name not in names]
    if not shown:
        unchecked = other_names
    elif len(shown) < len(TIMES):
        unchecked = [name for name in other_names if _LIKE_A_TIME.match(name)]
    else:
        unchecked = []
    if needs_ids or "id" in table:
        ids = table.integers("id", 0, INT64_MAX)
        ids = arrays.checked_integers("column 'id'", ids, -INT64_MAX, INT64_MAX)
        shown["id"] = ids.astype(np.int64)
    return table.count, shown, unchecked


def warn_unchecked(names: Sequence[str]) -> None:
    """Warns of the columns that `birth_columns` could not check."""
    arguments.warn(
        f"these columns of the births are not checked: {', '.join(map(repr, names))}; a time "
        "must be called 'time_us' and an age 'age_us', in microseconds"
    )


def steady_rate(schedule: Schedule) -> Fraction | None:
    """The rate of a schedule with one rate, whether or not its first birth is at time 0."""
    if len(schedule.rates) != 1 or schedule.loop_us:
        return None
    ((time_us, rate),) = schedule.rates
    return rate if time_us == 0 and rate and schedule.bursts in ([], [(0, 1)]) else None


def under_convention(schedule: Schedule, first_birth: str) -> Schedule:
    """The schedule that an engine follows, given when it has its first birth."""
    if arguments.choice("first_birth", first_birth, FIRST_BIRTHS) == "end":
        return schedule
    rate = steady_rate(schedule)
    if rate is None or schedule.count_at(0):
        raise ValueError("first_birth='start' needs one steady rate; give a Schedule a burst at 0")
    return Schedule(rate, bursts=[(0, 1)])


def near(given: Array, true: Array | float, tolerance_us: Array | float) -> NDArray[np.bool_]:
    """Which times are within the tolerance, or as near as a float64 of that size can tell."""
    allowed = np.maximum(tolerance_us, 4 * np.spacing(np.abs(true)))
    return np.asarray(np.abs(given - true) <= allowed)


class Fault(NamedTuple):
    """The first thing that is wrong in a log, and the index of the step that has it."""

    kind: str  #: as in BirthFault
    step: int
    words: str
    values: tuple[float, float]  #: the wrong number, and the right one


@dataclass(frozen=True)
class StepLog:
    """Steps of one emitter. A birth within `edge_us` of a step's end may fall on either side."""

    steps: Sequence[Step]
    schedule: Schedule
    tolerance_us: float
    edge_us: int

    def due(self, time_us: int | None) -> tuple[int, int]:
        """The fewest and the most that may have been born by then."""
        if time_us is None:
            return 0, 0
        count = self.schedule.count_at
        return count(time_us - self.edge_us), count(time_us + self.edge_us)

    def shows(self, name: str) -> bool:
        """Whether any step has a value in the column `name`."""
        return any(len(step.shown.get(name, ())) for step in self.steps)

    def _joined_column(self, name: str) -> tuple[Array, Array, Array]:
        """A column over all the steps: its values, their steps, and their places among births."""
        values, step_indices, places = [], [], []
        born = 0
        for index, step in enumerate(self.steps):
            if name in step.shown:
                column = step.shown[name]
                first_place = 0 if step.is_live else born
                values.append(column)
                step_indices.append(np.full(len(column), index))
                places.append(first_place + np.arange(len(column)))
            born += step.births
        return np.concatenate(values), np.concatenate(step_indices), np.concatenate(places)

    @functools.cached_property
    def count_fault(self) -> Fault | None:
        """The first step that ends with too few or too many births."""
        # Births before the first step were skipped. Each step narrows how many were skipped.
        fewest_skipped, most_skipped = self.due(self.steps[0].start_us)
        born = 0
        for index, step in enumerate(self.steps):
            born += step.births
            fewest_due, most_due = self.due(step.end_us)
            if step.births < 0:
                return Fault(
                    "missing",
                    index,
                    "particles have died; they must outlive the run",
                    (born, fewest_due),
                )
            if most_skipped + born < fewest_due:
                words = f"{born} have been born, but {fewest_due - most_skipped} are due"
                return Fault("missing", index, words, (born, fewest_due - most_skipped))
            if fewest_skipped + born > most_due:
                words = f"{born} have been born, but only {most_due - fewest_skipped} are due"
                return Fault("wrong_frame", index, words, (born, most_due - fewest_skipped))
            fewest_skipped = max(fewest_skipped, fewest_due - born)
            most_skipped = min(most_skipped, most_due - born)
        return None

    def ids_fault(self) -> Fault | None:
        """The first id that is not one more than the id before it."""
        ids, step_indices, _ = self._joined_column("id")
        fewest_skipped, most_skipped = self.due(self.steps[0].start_us)
        breaks = np.flatnonzero(np.diff(ids) != 1)
        if len(breaks):
            row = breaks[0] + 1
            step, values = int(step_indices[row]), (int(ids[row]), int(ids[row - 1]) + 1)
            if ids[row] in ids[:row]:
                return Fault("repeated", step, f"birth {ids[row]} was given before", values)
            return Fault("missing", step, f"birth {ids[row]} follows birth {ids[row - 1]}", values)
        if not fewest_skipped < ids[0] <= most_skipped + 1:
            words = f"the first id is {ids[0]}, not {fewest_skipped + 1}"
            return Fault("missing", int(step_indices[0]), words, (int(ids[0]), fewest_skipped + 1))
        return None

    def _numberings(self, name: str, places: Array, nearest_rows: Array) -> list[Array]:
        """Each way that the evidence allows to match a column's values with the true births.

        A numbering gives each value a row of those births. Rows are found by the engine's ids, the
        order of the values (`places`), or the nearest true value (`nearest_rows`).
        """
        fewest_skipped, most_skipped = self.due(self.steps[0].start_us)
        offset = min(max(nearest_rows[0] - places[0], 0), most_skipped - fewest_skipped)
        by_place = places + offset
        steps = [step for step in self.steps if name in step.shown]
        if all("id" in step.shown for step in steps):
            ids = np.concatenate([step.shown["id"] for step in steps])
            by_id = np.clip(ids, 0, INT64_MAX - 1) - fewest_skipped - 1
            return [by_id, by_place]
        if self.count_fault:
            return [by_place, nearest_rows]
        return [by_place]

    def time_fault(self, name: str) -> Fault | None:
        """The first wrong value in the column `name`, which is "time_us" or "age_us".

        A wrong id or count must not make a right time look wrong. So the births are numbered in
        each way that the evidence allows, and one way must fit them all.
        """
        given, step_indices, places = self._joined_column(name)
        start_us = self.steps[0].start_us
        earliest_us = None if start_us is None else start_us - self.edge_us
        latest_us = self.steps[-1].end_us + self.edge_us
        true = self.schedule.births(earliest_us, latest_us)
        if not len(true):
            return None

        # Both sides become moments that rise with birth. Ages are counted back from the log's
        # end, since an old clock's times have lost digits.
        waits_of_steps = np.array([latest_us - step.end_us for step in self.steps], np.float64)
        waits = waits_of_steps[step_indices]
        if name == "time_us":
            kind, true_moments, given_moments = "mistimed", true[name], given
        else:
            kind, true_moments, given_moments = "wrong_age", -true[name], -(given + waits)
        midpoints = (true_moments[1:] + true_moments[:-1]) / 2
        numberings = self._numberings(name, places, np.searchsorted(midpoints, given_moments))

        matched_masks = [(rows >= 0) & (rows < len(true)) for rows in numberings]
        most_matched = max(map(np.count_nonzero, matched_masks))
        fewest_skipped, _ = self.due(start_us)
        faults = []
        for rows, is_matched in zip(numberings, matched_masks, strict=True):
            expected = true_moments[np.where(is_matched, rows, 0)]
            wrong = np.flatnonzero(is_matched & ~near(given_moments, expected, self.tolerance_us))
            if len(wrong):
                first = wrong[0]
                birth_id = fewest_skipped + rows[first] + 1
                value = expected[first] if name == "time_us" else -expected[first] - waits[first]
                words = f"birth {birth_id} has {name} {given[first]}, not {value}"
                faults.append(
                    Fault(
                        kind, int(step_indices[first]), words, (float(given[first]), float(value))
                    )
                )
            elif np.count_nonzero(is_matched) == most_matched:
                return None
        return faults[0]


# ---- Causes. Each says whether all of a log is just what an engine with that habit gives. ----


def _start_us(step: Step) -> int:
    return 0 if step.start_us is None else step.start_us


def _is_right_the_other_way(log: StepLog, names: Sequence[str]) -> bool:
    """Whether the counts, and the columns `names`, are right under the other `first_birth`."""
    rate = steady_rate(log.schedule)
    if rate is None:
        return False
    other_bursts = [] if log.schedule.count_at(0) else [(0, 1)]
    other = replace(log, schedule=Schedule(rate, bursts=other_bursts))
    if other.count_fault:
        return False
    return not any(other.time_fault(name) for name in names if other.shows(name))


def _loses_fractions(log: StepLog) -> bool:
    """Whether each step gives rate * dt rounded down, and carries nothing over."""
    rate = steady_rate(log.schedule)
    if rate is None:
        return False
    for step in log.steps:
        length_us = step.end_us - _start_us(step)
        # A microsecond is allowed, since rate * dt in floats can fall just short of a whole number.
        fewest = max(length_us - 1, 0) * rate // 10**6
        most = length_us * rate // 10**6
        if not fewest <= step.births <= most:
            return False
    return True


def _claims_boundaries(log: StepLog) -> bool:
    """Whether each step takes the births at both of its ends."""
    rate = steady_rate(log.schedule)
    if rate is None or log.schedule.count_at(0):
        return False
    for step in log.steps:
        first_id = max(math.ceil(_start_us(step) * rate / 10**6), 1)
        last_id = log.schedule.count_at(step.end_us)
        if step.births != last_id - first_id + 1:
            return False
    return True


def _gives_totals(log: StepLog) -> bool:
    """Whether each step gives a bare count, which is of all the births so far."""
    for step in log.steps:
        fewest, most = log.due(step.end_us)
        if step.shown or not fewest <= step.births <= most:
            return False
    return True


def _clumps(log: StepLog, name: str, at_end: bool) -> bool:
    """Whether the column `name` has each birth at the end of its step, or else at its start.

    Older particles count too, or particles that never age would pass for a clump.
    """
    clumps_us = np.empty(0)
    for step in log.steps:
        newest_us = np.full(max(step.births, 0), step.end_us if at_end else _start_us(step))
        clumps_us = np.concatenate([clumps_us, newest_us]) if step.is_live else newest_us
        values = step.shown.get(name)
        if values is None:
            continue
        expected = clumps_us if name == "time_us" else step.end_us - clumps_us
        # An engine may add up each particle's age in float32, and round at every step.
        tolerance_us = log.tolerance_us + (step.end_us - clumps_us) * step.is_live / 1000
        if len(values) != len(expected) or not near(values, expected, tolerance_us).all():
            return False
    # An age that is wrong beside a time that is right is no clump.
    return name == "time_us" or not log.shows("time_us") or _clumps(log, "time_us", at_end)


class Cause(NamedTuple):
    """A habit of engines that would explain a fault."""

    words: str
    #: What the habit breaks: "births" (their number, or their ids), "time_us" or "age_us".
    breaks: str
    fits: Callable[[StepLog], bool]


def causes(starts_at_zero: bool) -> Iterator[Cause]:
    """Every known cause. `starts_at_zero` is the convention that was stated."""
    convention = (
        "its first birth comes one period after time 0, so leave out first_birth='start'"
        if starts_at_zero
        else "its first birth is at time 0, a convention to state with first_birth='start'"
    )
    yield Cause(convention, "births", functools.partial(_is_right_the_other_way, names=()))
    yield Cause("each frame loses its fraction of a birth", "births", _loses_fractions)
    yield Cause("a birth on the boundary is claimed twice", "births", _claims_boundaries)
    yield Cause("it gives the total so far, not the count of the step", "births", _gives_totals)
    for name in TIMES:
        yield Cause(convention, name, functools.partial(_is_right_the_other_way, names=[name]))
        for at_end, words in (
            (True, "births are clumped at the frame's end"),
            (False, "births are clumped at the frame's start, and aged by the whole frame"),
        ):
            yield Cause(words, name, functools.partial(_clumps, name=name, at_end=at_end))


def diagnosis(fitting: Sequence[Cause], breaks: str) -> str:
    """Words to add to a fault, if just one cause fits."""
    words = [cause.words for cause in fitting if cause.breaks == breaks]
    return f"; {words[0]}" if len(words) == 1 else ""
