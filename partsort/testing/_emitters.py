"""Emitters, at whole rates and on schedules."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..base import arguments, arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..emit import birth_rules
from ..emit.birth_rules import Fault, Step, StepLog, birth_columns, near, under_convention
from ..emit.schedule import MAX_RATE, Schedule, as_schedule
from . import _boundaries, strategies
from ._engines import EmitterEngine
from ._program import LIVE_UNITS_US, Live
from ._search import NOT_ASKED_TO_REFUSE, REFUSAL, Broken, Case, Subject, must_refuse

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st

_STEP_BIRTHS = 4096  # within an Emitter's default budget
_USUAL_BIRTHS = 500
_BOUNDARY_RATE = 40  # the highest in the boundary cases of schedules
_LOOSE_US = 100  # so that a habit is known in a float32 engine whose tolerance was not stated
_WORDS = {
    "missing": "every birth that is due is emitted",
    "repeated": "no birth is emitted twice",
    "wrong_frame": "a step gives the births in (last end, end_us]",
    "mistimed": "birth k happens at k / rate, however time is cut",
    "wrong_age": "an age is the time from the birth to the step's end",
}


class _Setup(NamedTuple):
    """The setting of a case, whose rows are the ends of its steps."""

    rate: int | Schedule
    skip_us: int | None = None
    changes: tuple[tuple[int, int], ...] = ()  #: (time_us, rate), for set_rate


def _ends(case: Case) -> list[int]:
    """The ends of a case's steps, with one more at each change of rate."""
    change_times = [
        time_us
        for time_us, _ in case.setting.changes
        if time_us < case.rows[-1] and time_us not in case.rows
    ]
    return sorted([*case.rows, *change_times])


def _in_order_of_birth(shown: dict[str, Array]) -> dict[str, Array]:
    """The columns sorted by id, then by time, then from old to young, as far as they are shown."""
    if not shown:
        return {}
    keys = []  # the last counts most
    if "age_us" in shown:
        keys.append(-shown["age_us"])
    keys += [shown[name] for name in ("time_us", "id") if name in shown]
    order = np.lexsort(keys)
    return {name: column[order] for name, column in shown.items()}


def _column(step: Step, name: str) -> Array:
    """A column of a step's births, which is empty if the engine does not show it."""
    return step.shown.get(name, np.empty(0, np.int64))


def _same_births(expected: Step, step: Step, tolerance_us: float) -> bool:
    """Whether `step` has the count and ids of `expected`, and its times and ages nearly."""
    if step.births != expected.births:
        return False
    for name, values in expected.shown.items():
        column = _column(step, name)
        allowed = 0 if name == "id" else tolerance_us
        if len(column) != len(values) or not near(column, values, allowed).all():
            return False
    return True


class Emitters(Subject):
    """Emitters at whole rates."""

    name = "emitter"
    rules = {  # noqa: RUF012
        "count": "by each step's end, the right number have been born",
        "ids": "they rise by one, with none missing or repeated",
        "time": "each birth has its true time",
        "age": "each birth has its true age at the step's end",
        "partition": "however time is cut, the total and the ids are the same",
        "refusal": REFUSAL,
    }
    why_unchecked = {  # noqa: RUF012
        "count": "no birth was due within max_time_us, which is in microseconds, and max_rate",
        "ids": "the engine shows no column 'id'",
        "time": "the engine shows no column 'time_us'",
        "age": "the engine shows no column 'age_us', nor ages_us() or distances()",
        "refusal": NOT_ASKED_TO_REFUSE,
    }
    weighs_evidence = True

    def __init__(
        self,
        make: Callable[..., EmitterEngine],
        tolerance_us: float,
        max_time_us: int,
        max_rate: int,
        refuses: bool = False,
        first_birth: str = "end",
    ) -> None:
        self._make, self._refuses, self._first_birth = make, refuses, first_birth
        self._tolerance_us = arguments.real("tolerance_us", tolerance_us, 0)
        self._last_us = arguments.microseconds("max_time_us", max_time_us, 1)
        self._top_rate = arguments.whole("max_rate", max_rate, 1, MAX_RATE)
        arguments.choice("first_birth", first_birth, birth_rules.FIRST_BIRTHS)
        self._causes = list(birth_rules.causes(first_birth == "start"))
        #: The optional methods that every emitter so far has had.
        self._methods = {"skip_to", "set_rate"}
        self._has_warned = False
        # The most that any case has asked for.
        self._oldest_us = 0
        self._highest_rate = 0
        self._most_births = 0

    # ---- Watching the engine ----

    def _read(self, answer: object, born: int) -> tuple[int, dict[str, Array], bool]:
        """An engine's answer as the births, shown and is_live of a Step, after `born` births."""
        if isinstance(answer, Live):
            values = arrays.numbers(answer.what, arrays.one_dimensional(answer.what, answer.values))
            ages = np.sort(values.astype(np.float64) * LIVE_UNITS_US[answer.what])[::-1]
            return len(ages) - born, {"age_us": ages}, True
        if isinstance(answer, int | float | np.number):
            return arguments.whole("the count", answer), {}, False
        count, shown, unchecked_names = birth_columns(answer, needs_ids=False)
        if unchecked_names and not self._has_warned:
            self._has_warned = True
            birth_rules.warn_unchecked(unchecked_names)
        return count, _in_order_of_birth(shown), False

    def _watch(self, case: Case, *, steps_back: bool = False) -> list[Step]:
        """Takes a new emitter through a case, and gives what it showed at each step.

        With `steps_back`, it must refuse a step back to time 0 before each step.
        """
        setup: _Setup = case.setting
        clock_us = setup.skip_us
        rate_at = dict(setup.changes)
        with self.must_take():
            emitter: Any = self._make(setup.rate)  # its optional methods are in no type
            self._methods = {name for name in self._methods if hasattr(emitter, name)}
            live_methods = [name for name in LIVE_UNITS_US if hasattr(emitter, name)]
            shows_live = bool(live_methods) and not hasattr(emitter, "step")
            advance = getattr(emitter, live_methods[0] if shows_live else "step")
            if clock_us is not None:
                emitter.skip_to(clock_us)
        steps: list[Step] = []
        born = 0
        for end_us in _ends(case):
            if steps_back and clock_us:
                must_refuse(f"a step back from {clock_us} to 0", advance, 0)
            with self.must_take():
                if clock_us in rate_at:
                    emitter.set_rate(rate_at[clock_us])
                answer = advance(end_us)
            if shows_live:
                answer = Live(live_methods[0], answer)
            try:
                steps.append(Step(clock_us, end_us, *self._read(answer, born)))
            except (ValueError, TypeError) as error:
                words = "a step returns a count, a table or a list of births"
                unused = [] if shows_live else live_methods
                hint = "".join(f"; {name}() is used only if there is no step()" for name in unused)
                raise self.unanswered(words, f"{error}{hint}") from None
            clock_us = end_us
            born += steps[-1].births
        return steps

    # ---- Judging it ----

    def _true_schedule(self, setup: _Setup) -> Schedule:
        return under_convention(as_schedule(setup.rate), self._first_birth)

    def _broken(self, rule: str, fault: Fault, log: StepLog, explained_by: str = "") -> Broken:
        words = _WORDS[fault.kind]
        if rule == "time" and (self._first_birth == "start" or self.name == "schedule"):
            words = f"{self.rules[rule]}, however time is cut"
        place = f"frame {fault.step}, to {log.steps[fault.step].end_us} us"
        return Broken(rule, words, f"{place}: {fault.words}", explained_by=explained_by)

    def _note_scope(self, case: Case, births: int) -> None:
        """Keeps the extremes of what was tried, for the head of the report."""
        rate = case.setting.rate if isinstance(case.setting.rate, int) else self._top_rate
        self._oldest_us = max(self._oldest_us, case.rows[-1])
        self._highest_rate = max(self._highest_rate, rate)
        self._most_births = max(self._most_births, births)

    def _rule_out_causes(self, log: StepLog) -> None:
        """Keeps only the usual mistakes that would have given these steps."""
        loose_us = max(log.tolerance_us, _LOOSE_US)
        loose = replace(log, tolerance_us=loose_us, edge_us=int(loose_us))
        self._causes = [cause for cause in self._causes if cause.fits(log) or cause.fits(loose)]

    def judge(self, case: Case) -> Iterator[str | Broken]:
        schedule = self._true_schedule(case.setting)
        skip_us = case.setting.skip_us
        counts = [schedule.count_at(time_us) for time_us in (skip_us or 0, *_ends(case))]
        if max(np.diff(counts)) > _STEP_BIRTHS:
            return
        log = StepLog(
            self._watch(case), schedule, self._tolerance_us, math.floor(self._tolerance_us)
        )
        fewest_by_end, _ = log.due(case.rows[-1])
        _, most_skipped = log.due(skip_us)
        surely_due = fewest_by_end - most_skipped
        self._note_scope(case, surely_due)
        self._rule_out_causes(log)
        if log.shows("id"):
            yield "ids"
            if fault := log.ids_fault():
                # After a skip, an engine that cannot count cannot number its births either.
                may_be_count = skip_us and "first id" in fault.words
                yield self._broken("ids", fault, log, "count" if may_be_count else "")
        if surely_due > 0:
            yield "count"
        if log.count_fault:
            yield self._broken("count", log.count_fault, log)
        for rule in ("time", "age"):
            if log.shows(f"{rule}_us"):
                yield rule
                if fault := log.time_fault(f"{rule}_us"):
                    # With no ids, only the count says which birth a time belongs to.
                    may_be_count = skip_us and not log.shows("id")
                    yield self._broken(rule, fault, log, "count" if may_be_count else "")
        yield from self._judge_partition(case, log)
        if self._refuses and any(step.start_us for step in log.steps):
            yield "refusal"
            self._judge_refusals(case, log)

    def _judge_partition(self, case: Case, log: StepLog) -> Iterator[str | Broken]:
        """Compares the case's births with those of the same time in as few steps as will do."""
        count_at = log.schedule.count_at
        cuts = [case.setting.skip_us or 0]
        for end_us, next_us in itertools.pairwise(case.rows):
            if count_at(next_us) - count_at(cuts[-1]) > _USUAL_BIRTHS:
                cuts.append(end_us)
        coarse = case._replace(rows=[*cuts[1:], case.rows[-1]])
        if _ends(coarse) == _ends(case):
            return
        coarse_steps = self._watch(coarse)
        total = sum(step.births for step in log.steps)
        coarse_total = sum(step.births for step in coarse_steps)
        if total or coarse_total:
            yield "partition"
        words = self.rules["partition"]
        coarsely = f"with steps to {coarse.rows}"
        fewest, most = log.due(case.rows[-1])
        if abs(total - coarse_total) > most - fewest:
            yield Broken("partition", words, f"{total} are born, but {coarse_total} {coarsely}")
            return
        ids = np.concatenate([_column(step, "id") for step in log.steps])
        coarse_ids = np.concatenate([_column(step, "id") for step in coarse_steps])
        shared = min(len(ids), len(coarse_ids))
        differing = np.flatnonzero(ids[:shared] != coarse_ids[:shared])
        if len(differing):
            row = differing[0]
            result = f"birth number {row + 1} has the id {ids[row]}, but {coarse_ids[row]}"
            yield Broken("partition", words, f"{result} {coarsely}")

    def _judge_refusals(self, case: Case, log: StepLog) -> None:
        """Raises Broken unless steps back in time are refused, and change no later birth."""
        words = "a refused step leaves the clock unmoved"
        try:
            steps = self._watch(case, steps_back=True)
        except Broken as fault:
            if fault.rule == "refusal":
                raise
            raise Broken("refusal", words, f"after a step back to 0, {fault.result}") from None
        for undisturbed, step in zip(log.steps, steps, strict=True):
            if not _same_births(undisturbed, step, 2 * log.tolerance_us):
                result = f"the step to {step.end_us} gives other births after a step back to 0"
                raise Broken("refusal", words, result)

    def cause(self, rule: str) -> str:
        wrong_part = {"time": "time_us", "age": "age_us", "refusal": ""}.get(rule, "births")
        return birth_rules.diagnosis(self._causes, wrong_part)

    # ---- Cases ----

    def _within(self, setup: _Setup, ends: list[int], rate: int) -> Iterator[Case]:
        """The case as far as the engine's range goes, if any of it is in that range."""
        ends_in_range = [end for end in ends if end <= self._last_us]
        if rate <= self._top_rate and ends_in_range:
            yield Case(setup, ends_in_range)

    def boundary_cases(self) -> Iterator[Case]:
        yield Case(_Setup(1), [0])  # shows what the engine can do, however narrow its range
        for rate, ends in _boundaries.emitter_steps():
            yield from self._within(_Setup(rate), ends, rate)

    def _cuts(self, rate: int | Schedule, most_a_second: int) -> st.SearchStrategy[Case]:
        """Cases that cut time into steps at random, after a skip if the engine can skip."""
        can_skip = "skip_to" in self._methods
        reach_us = self._last_us if can_skip else _STEP_BIRTHS * 10**6 // most_a_second

        def as_case(ends: list[int]) -> Case:
            if not can_skip:
                return Case(_Setup(rate), ends)
            skip_us = ends[0] if ends[0] > 0 else None
            return Case(_Setup(rate, skip_us), ends[1:])

        return strategies.partitions(
            rate,
            max_time_us=min(self._last_us, reach_us),
            max_births=max(_USUAL_BIRTHS, most_a_second // 10**6 + 1),
            min_size=2 if can_skip else 1,
        ).map(as_case)

    def random_cases(self) -> st.SearchStrategy[Case]:
        rates = st.integers(1, min(self._top_rate, 1000)) | st.integers(1, self._top_rate)
        return rates.flatmap(lambda rate: self._cuts(rate, rate))

    def simpler(self, case: Case) -> Iterator[Case]:
        for rate, ends in _boundaries.few_steps(len(case.rows) - 1):
            yield from self._within(_Setup(rate), ends, rate)

    def show(self, case: Case) -> str:
        rate, skip_us, changes = case.setting
        skip = "" if skip_us is None else f"skip_to({skip_us}), "
        calls = [
            f", with set_rate({new_rate}) after that to {time_us}"
            for time_us, new_rate in changes
            if time_us < case.rows[-1]
        ]
        return f"make({rate}), {skip}then steps to {_ends(case)}{''.join(calls)}"

    def scope(self) -> list[str]:
        limits = [
            f"to {self._oldest_us / 1e6:,.9g} s, {self._highest_rate:,} a second "
            f"and {self._most_births:,} births",
            f"within {self._tolerance_us:g} us",
        ]
        if self._first_birth == "start":
            limits.append("first birth at time 0")
        return limits


class Schedules(Emitters):
    """Emitters that take a schedule, with ramps, bursts and loops, in place of a whole rate."""

    name = "schedule"

    def _true_schedule(self, setup: _Setup) -> Schedule:
        assert isinstance(setup.rate, Schedule)
        return Schedule([*setup.rate.rates, *setup.changes]) if setup.changes else setup.rate

    def boundary_cases(self) -> Iterator[Case]:
        yield Case(_Setup(Schedule(1)), [0])
        for schedule, ends in _boundaries.schedule_steps():
            yield from self._within(_Setup(schedule), ends, _BOUNDARY_RATE)
        if "set_rate" not in self._methods:
            arguments.warn("the emitter has no set_rate, so a change of rate is not checked")
            return
        for rate, changes, ends in _boundaries.rate_changes():
            yield from self._within(_Setup(Schedule(rate), None, changes), ends, _BOUNDARY_RATE)

    def random_cases(self) -> st.SearchStrategy[Case]:
        top = self._top_rate
        schedules = strategies.schedules(max_rate=top, max_time_us=min(self._last_us, 4_000_000))
        cases = schedules.flatmap(lambda schedule: self._cuts(schedule, top))
        if "set_rate" not in self._methods:
            return cases
        times = st.integers(1, min(self._last_us, 2_000_000))

        def with_changes(rate: int, changes: dict[int, int], ends: list[int]) -> Case:
            setup = _Setup(Schedule(rate), None, tuple(sorted(changes.items())))
            return Case(setup, sorted(ends))

        return cases | st.builds(
            with_changes,
            st.integers(1, top),
            st.dictionaries(times, st.integers(0, top), min_size=1, max_size=3),
            st.lists(times, min_size=1, max_size=6),
        )

    def simpler(self, case: Case) -> Iterator[Case]:
        changes = case.setting.changes
        if not changes:
            return
        for kept in itertools.combinations(changes, len(changes) - 1):
            yield case._replace(setting=case.setting._replace(changes=kept))

    def scope(self) -> list[str]:
        limits = super().scope()
        if "set_rate" not in self._methods:
            limits.append("no change of rate")
        return limits
