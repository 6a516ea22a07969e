"""What an engine shows of its births, the rules that it is held to, and the causes of a fault."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..base import arguments, arrays
from ..base.arguments import INT64_MAX
from ..base.arrays import Array
from ..base.table import Table
from .schedule import BIRTH, RATE_SCALE, Schedule

FIRST_BIRTHS = ("end", "start")
TIMES = ("time_us", "age_us")
_LIKE_A_TIME = re.compile(r"(?i)(birth|born|spawn)?_?(time|age)")


class Step(NamedTuple):
    start_us: int | None
    end_us: int
    births: int
    #: Whichever of id, time_us and age_us the engine shows, in order of birth.
    shown: dict[str, Array]
    #: Whether those are of all that were born so far.
    is_live: bool = False


def birth_columns(births: Any, *, needs_ids: bool) -> tuple[int, dict[str, Array], list[str]]:
    """Of a table or a list of (id, time_us, age_us): its rows, the columns that are checked, and
    any others that were perhaps meant to be."""
    names = BIRTH.names or ()
    if isinstance(births, list | tuple) and births:
        if not all(
            isinstance(r, Sized) and len(r) == 3 and not isinstance(r, Mapping) for r in births
        ):
            raise ValueError("births must be a table, or a list of (id, time_us, age_us)")
        births = dict(zip(names, map(list, zip(*births, strict=True)), strict=True))
    table = Table("births", births, names)
    if not table.count:
        return 0, {}, []
    shown = {name: table.numbers(name).astype(np.float64) for name in TIMES if name in table}
    others = [
        name
        for name in table.names
        if name not in names and (not shown or (len(shown) < 2 and _LIKE_A_TIME.match(name)))
    ]
    if needs_ids or "id" in table:
        ids = table.integers("id", 0, INT64_MAX)
        ids = arrays.checked_integers("column 'id'", ids, -INT64_MAX, INT64_MAX)
        shown["id"] = ids.astype(np.int64)
    return table.count, shown, others


def warn_unchecked(names: Sequence[str]) -> None:
    arguments.warn(
        f"these columns of the births are not checked: {', '.join(map(repr, names))}; a time "
        "must be called 'time_us' and an age 'age_us', in microseconds"
    )


def steady_rate(schedule: Schedule) -> Fraction | None:
    """If the schedule is one rate, whether its first birth is at time 0 or not."""
    state = schedule._state
    keys, bursts = state["keys"], [tuple(burst) for burst in state["bursts"]]
    is_steady = len(keys) == 1 and keys[0][0] == 0 and keys[0][1] and not state["loop_us"]
    return Fraction(keys[0][1], RATE_SCALE) if is_steady and bursts in ([], [(0, 1)]) else None


def under_convention(schedule: Schedule, first_birth: str) -> Schedule:
    if arguments.choice("first_birth", first_birth, FIRST_BIRTHS) == "end":
        return schedule
    if (rate := steady_rate(schedule)) is None or schedule.count_at(0):
        raise ValueError("first_birth='start' needs one steady rate; give a Schedule a burst at 0")
    return Schedule(rate, bursts=[(0, 1)])


def near(given: Any, true: Any, tolerance_us: float) -> Any:
    return np.abs(given - true) <= np.maximum(tolerance_us, 4 * np.spacing(np.abs(true)))


class Fault(NamedTuple):
    kind: str  #: as in BirthFault
    step: int
    words: str


@dataclass(frozen=True)
class Run:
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
        return any(len(step.shown.get(name, ())) for step in self.steps)

    def _each(self, name: str) -> tuple[Array, Array, Array]:
        """For each value of a column: itself, its step, and its place among the births."""
        parts, born = [], 0
        for index, step in enumerate(self.steps):
            if (values := step.shown.get(name)) is not None:
                places = np.arange(len(values)) + (0 if step.is_live else born)
                parts.append((values, np.full(len(values), index), places))
            born += step.births
        values, steps, places = map(np.concatenate, zip(*parts, strict=True))
        return values, steps, places

    @functools.cached_property
    def count_fault(self) -> Fault | None:
        (least, most), born = self.due(self.steps[0].start_us), 0  # of those that were skipped
        for index, step in enumerate(self.steps):
            born += step.births
            low, high = self.due(step.end_us)
            if step.births < 0:
                return Fault("missing", index, "particles have died; they must outlive the run")
            if most + born < low:
                return Fault("missing", index, f"{born} have been born, but {low - most} are due")
            if least + born > high:
                words = f"{born} have been born, but only {high - least} are due"
                return Fault("wrong_frame", index, words)
            least, most = max(least, low - born), min(most, high - born)
        return None

    def ids_fault(self) -> Fault | None:
        ids, steps, _ = self._each("id")
        least, most = self.due(self.steps[0].start_us)
        if len(wrong := np.flatnonzero(np.diff(ids) != 1)):
            last, own, step = ids[wrong[0]], ids[wrong[0] + 1], int(steps[wrong[0] + 1])
            if own in ids[: wrong[0] + 1]:
                return Fault("repeated", step, f"birth {own} was given before")
            return Fault("missing", step, f"birth {own} follows birth {last}")
        if not least < ids[0] <= most + 1:
            return Fault("missing", int(steps[0]), f"the first id is {ids[0]}, not {least + 1}")
        return None

    def time_fault(self, name: str) -> Fault | None:
        """A wrong id or count must not make a right time look wrong. So the births are numbered in
        each way that the evidence allows, and one way must fit them all."""
        given, steps, places = self._each(name)
        start_us, last_us = self.steps[0].start_us, self.steps[-1].end_us + self.edge_us
        true = self.schedule.births(None if start_us is None else start_us - self.edge_us, last_us)
        if not len(true):
            return None
        # Ages are counted back from the run's end, since an old clock's times have lost digits.
        waits = np.array([last_us - step.end_us for step in self.steps], np.float64)[steps]
        rising, own = (true[name], given) if name == "time_us" else (-true[name], -(given + waits))
        nearest = np.searchsorted((rising[1:] + rising[:-1]) / 2, own)
        least, most = self.due(start_us)
        numberings = [places + min(max(nearest[0] - places[0], 0), most - least)]
        if all("id" in step.shown for step in self.steps if name in step.shown):
            ids = np.concatenate([step.shown["id"] for step in self.steps if name in step.shown])
            numberings.insert(0, np.clip(ids, 0, INT64_MAX - 1) - least - 1)
        elif self.count_fault:
            numberings.append(nearest)
        known = [(rows >= 0) & (rows < len(true)) for rows in numberings]
        fullest, faults = max(map(np.count_nonzero, known)), []
        for rows, is_known in zip(numberings, known, strict=True):
            right = rising[np.where(is_known, rows, 0)]
            wrong = np.flatnonzero(is_known & ~near(own, right, self.tolerance_us))
            if len(wrong):
                at = wrong[0]
                value = right[at] if name == "time_us" else -right[at] - waits[at]
                words = f"birth {least + rows[at] + 1} has {name} {given[at]}, not {value}"
                kind = "mistimed" if name == "time_us" else "wrong_age"
                faults.append(Fault(kind, int(steps[at]), words))
            elif np.count_nonzero(is_known) == fullest:
                return None
        return faults[0]


# ---- Causes. Each says whether all of a run is just what an engine with that habit gives. ----


def _is_right_the_other_way(run: Run, names: Sequence[str]) -> bool:
    if (rate := steady_rate(run.schedule)) is None:
        return False
    other = replace(
        run, schedule=Schedule(rate, bursts=[] if run.schedule.count_at(0) else [(0, 1)])
    )
    return not other.count_fault and not any(other.time_fault(n) for n in names if other.shows(n))


def _loses_fractions(run: Run) -> bool:
    if (rate := steady_rate(run.schedule)) is None:
        return False
    lengths = [step.end_us - (step.start_us or 0) for step in run.steps]
    # A microsecond is allowed, since rate * dt in floats can fall just short of a whole number.
    return all(
        max(length - 1, 0) * rate // 10**6 <= step.births <= length * rate // 10**6
        for step, length in zip(run.steps, lengths, strict=True)
    )


def _claims_boundaries(run: Run) -> bool:
    if (rate := steady_rate(run.schedule)) is None or run.schedule.count_at(0):
        return False
    firsts = [max(math.ceil((step.start_us or 0) * rate / 10**6), 1) for step in run.steps]
    return all(
        step.births == run.schedule.count_at(step.end_us) - first + 1
        for step, first in zip(run.steps, firsts, strict=True)
    )


def _gives_totals(run: Run) -> bool:
    return all(
        not step.shown and low <= step.births <= high
        for step in run.steps
        for low, high in [run.due(step.end_us)]
    )


def _clumps(run: Run, name: str, at_end: bool) -> bool:
    for step in run.steps:
        moment = step.end_us if at_end else step.start_us or 0
        values = step.shown.get(name, np.empty(0))
        newest = values[max(len(values) - step.births, 0) :]
        true = moment if name == "time_us" else step.end_us - moment
        if not near(newest, true, run.tolerance_us).all():
            return False
    return True


class Cause(NamedTuple):
    words: str
    #: Which it would break, of "births" (their number, or their ids), "time_us" and "age_us".
    breaks: str
    fits: Callable[[Run], bool]


def causes(starts_at_zero: bool) -> Iterator[Cause]:
    """`starts_at_zero` is the convention that was stated."""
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
