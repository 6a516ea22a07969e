"""Emitters at whole rates: their rules, and the cases that test those rules."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ..base import arguments
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..emit.birth_rules import Fault, Step, StepLog
from ..emit.schedule import Schedule
from . import boundaries, strategies
from .causes import ROUNDING, Diagnosis, loosened
from .drift import Drift
from .emitter_cases import (
    FRAME_RATES,
    STEP_BIRTHS,
    Setup,
    emitter_case,
    emitter_input,
    long_run,
    shortened,
    step_ends,
    true_schedule,
)
from .emitter_refusals import Refusals
from .limits import find_limit
from .options import EmitterOptions, ScheduleOptions
from .search import NOT_ASKED_TO_REFUSE, REFUSAL, Broken, Case, Subject, blamed_on, part
from .watching import Watcher, timed_columns

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st

_USUAL_BIRTHS = 500
_LARGEST_BUDGET = 1_000_000  # a larger one is not tried at its edge
# The most steps that max_step_us may add to a case.
_BOUNDARY_CUTS = 400
RANDOM_CUTS = 40
_WORDS = {
    "missing": "every birth that is due is emitted",
    "repeated": "no birth is emitted twice",
    "wrong_frame": "a step gives the births in (last end, end_us]",
    "mistimed": "birth k happens at k / rate, however time is cut",
    "wrong_age": "an age is the time from the birth to the step's end",
}


def _column(step: Step, name: str) -> Array:
    """A column of a step's births, which is empty if the engine does not show the column."""
    return step.shown.get(name, np.empty(0, np.int64))


class Emitters(Subject):
    """Emitters at whole rates."""

    name = "emitter"
    rules = {  # noqa: RUF012
        "count": "by each step's end, the right number have been born",
        "ids": "they rise by one, with none missing or repeated",
        "time": "each birth has its true time",
        "age": "each birth has its true age at the step's end",
        "partition": "however time is cut, the total and the ids are the same",
        "drift": "what is right in short runs stays so in long ones, at 60 and 144 frames a second",
        "trail": "a moving emitter leaves each birth where it was at that birth's time",
        "refusal": REFUSAL,
    }
    why_unchecked = {  # noqa: RUF012
        "count": "no birth was due within max_time_us, which is in microseconds, and max_rate",
        "ids": "the engine shows no column 'id'",
        "time": "the engine shows no column 'time_us'",
        "age": "the engine shows no column 'age_us', nor ages_us() or distances()",
        "drift": "max_time_us leaves no room for a run of frames with a birth in it",
        "trail": "the engine has no trail()",
        "refusal": NOT_ASKED_TO_REFUSE,
    }
    weighs_evidence = True

    def __init__(self, options: EmitterOptions | ScheduleOptions) -> None:
        self._options = options
        self._watcher = Watcher(self, options.make)
        self._diagnosis = Diagnosis(options.first_birth == "start")
        self._drift = Drift(self.rules["drift"])
        self._refusals = Refusals(self._watcher, options)
        self._has_shown_births = False
        # The most births in a step: for any case, and for a random one.
        self._budget = min(options.max_births or STEP_BIRTHS, _LARGEST_BUDGET)
        self._usual_births = min(_USUAL_BIRTHS, self._budget)
        # The extremes of the cases so far, for the report's heading.
        self._oldest_us = 0
        self._highest_rate = 0
        self._oldest_at_highest_us = 0
        self._most_births = 0
        self._most_steps = 0

    # ---- Judging the engine ----

    def _ends(self, case: Case) -> list[int]:
        return step_ends(case, self._options.max_step_us)

    def _log(self, steps: list[Step], schedule: Schedule) -> StepLog:
        tolerance_us = self._options.tolerance_us
        return StepLog(steps, schedule, tolerance_us, math.floor(tolerance_us))

    def _broken(
        self, rule: str, fault: Fault, log: StepLog, *, on: str = "", explained_by: str = ""
    ) -> Broken:
        words = self.rules[rule] if rule == "trail" else _WORDS[fault.kind]
        if rule == "ids" and fault.kind != "repeated":
            words = "the ids rise by one from 1"
        if rule == "time" and (self._options.first_birth == "start" or self.name == "schedule"):
            words = f"{self.rules[rule]}, however time is cut"
        result = f"frame {fault.step}, to {log.steps[fault.step].end_us} us: {fault.words}"
        return Broken(rule, words, result, fault.values, on=on, explained_by=explained_by)

    def _mistimed(
        self,
        rule: str,
        log: StepLog,
        column: str,
        before: str = "",
        on: str = "",
        explained_by: str = "",
    ) -> Iterator[Broken]:
        """Yields a column's first fault that rounding cannot explain, or else its first fault."""
        if first := log.time_fault(column):
            large = loosened(log).time_fault(column)
            fault = large or first
            words = before + fault.words
            if rule == "trail":
                words = f"{words.replace('has time_us', 'is left where the emitter was at')} us"
            broken = self._broken(
                rule, fault._replace(words=words), log, on=on, explained_by=explained_by
            )
            broken.is_slight = not large
            yield broken

    def _steps_that_fit(self, setup: Setup, ends: list[int]) -> int:
        """How many of the first steps keep within the engine's budget, pool and longest step."""
        log = self._log([], true_schedule(setup, self._options.first_birth))
        last_us = setup.skip_us
        skipped = born = log.due(last_us)[0]
        for index, end_us in enumerate(ends):
            fewest, most = log.due(end_us)
            if (
                most - born > self._budget
                or most - skipped > (self._options.max_live or math.inf)
                or end_us - (last_us or 0) > (self._options.max_step_us or math.inf)
            ):
                return index
            born, last_us = fewest, end_us
        return len(ends)

    def _note_scope(self, case: Case, log: StepLog, births: int) -> None:
        """Keeps the extremes of what was tried, for the report's heading."""
        rate = case.setting.rate if isinstance(case.setting.rate, int) else self._options.max_rate
        self._oldest_us = max(self._oldest_us, case.rows[-1])
        self._highest_rate, self._oldest_at_highest_us = max(
            (self._highest_rate, self._oldest_at_highest_us), (rate, case.rows[-1])
        )
        self._most_births = max(self._most_births, births)
        self._most_steps = max(self._most_steps, len(log.steps))
        self._has_shown_births |= any(step.births for step in log.steps)

    def judge(self, case: Case) -> Iterator[str | Broken]:
        setup: Setup = case.setting
        if setup.has_bad_steps:
            yield from self._judge_bad_steps(case)
            return
        schedule, ends = true_schedule(setup, self._options.first_birth), self._ends(case)
        has_limits = self._options.max_births or self._options.max_live
        fitting = (
            self._steps_that_fit(setup, ends) if has_limits or not setup.frame_rate else len(ends)
        )
        if fitting < len(ends):
            if fitting:
                start = Case(setup, ends[:fitting])
                yield from blamed_on(start, self.judge(start))
            return
        try:
            views = self._watcher.views(setup, ends)
        except Broken as fault:
            if not setup.frame_rate:
                raise
            raise self._drift.unanswered(fault) from fault.__cause__
        logs = {view: self._log(steps, schedule) for view, steps in views.items()}
        log = next(iter(logs.values()))
        fewest_by_end, _ = log.due(case.rows[-1])
        _, most_skipped = log.due(setup.skip_us)
        surely_due = fewest_by_end - most_skipped
        self._note_scope(case, log, surely_due)
        if setup.frame_rate:
            if surely_due > 0:
                yield from self._drift.judge(case, logs)
            return
        self._diagnosis.observe_counts(log, has_changes=bool(setup.changes))
        if log.shows("id"):
            yield "ids"
            if ids_fault := log.ids_fault():
                # After a skip, an engine that cannot count cannot number its births either.
                may_be_count = setup.skip_us and "first id" in ids_fault.words
                yield self._broken(
                    "ids", ids_fault, log, explained_by="count" if may_be_count else ""
                )
        if surely_due > 0:
            yield "count"
        yield from self._judge_counts(logs)
        yield from self._judge_times(setup, logs)
        yield from self._judge_partition(case, log)
        if "trail" in self._watcher.methods and setup.skip_us is None:
            yield from self._judge_trail(setup, ends, schedule)
        if self._options.refuses and any(step.start_us for step in log.steps):
            yield "refusal"
            self._refusals.judge(self._refusals.with_steps_back(case, ends), list(log.steps))

    def _judge_bad_steps(self, case: Case) -> Iterator[str]:
        bad_steps = self._refusals.bad_steps(case)
        ends = [end_us for index, end_us in enumerate(case.rows) if index not in bad_steps]
        if (
            self._options.refuses
            and bad_steps
            and self._steps_that_fit(case.setting, ends) == len(ends)
        ):
            undisturbed = self._watcher.counted(case.setting, ends)
            yield "refusal"
            self._refusals.judge(case, undisturbed)

    def _judge_counts(self, logs: dict[str, StepLog]) -> Iterator[Broken]:
        """Judges the counts of the first view, and of the others if all show live particles."""
        (_, log), *others = logs.items()
        if log.count_fault:
            yield self._broken("count", log.count_fault, log)
        for view, other in others:
            if log.steps[0].is_live and other.shows("age_us") and other.count_fault:
                fault = other.count_fault._replace(words=f"in {view}, {other.count_fault.words}")
                yield self._broken("count", fault, other)

    def _judge_times(self, setup: Setup, logs: dict[str, StepLog]) -> Iterator[str | Broken]:
        """Judges each column of times or ages, in each view that has such a column."""
        for rule, shown_by, column, log in timed_columns(logs):
            yield part(rule, shown_by)
            self._diagnosis.observe(shown_by, log, column)
            # With no ids, only the count says which birth a time belongs to.
            explained_by = "count" if setup.skip_us and not log.shows("id") else ""
            before = f"in {shown_by}, " if len(logs) > 1 else ""
            yield from self._mistimed(rule, log, column, before, shown_by, explained_by)

    def _judge_trail(
        self, setup: Setup, ends: list[int], schedule: Schedule
    ) -> Iterator[str | Broken]:
        """Judges where births are left. The emitter moves at one unit a second, so x is a time."""
        try:
            log = self._log(self._watcher.trail(setup, ends), schedule)
        except Broken as raised:
            yield Broken("trail", raised.words, raised.result, (raised.got, raised.expected))
            return
        if log.shows("time_us"):
            yield "trail"
            self._diagnosis.observe("trail", log, "time_us")
            yield from self._mistimed("trail", log, "time_us")
        if log.count_fault:
            yield self._broken("trail", log.count_fault, log, explained_by="count")

    def _judge_partition(self, case: Case, log: StepLog) -> Iterator[str | Broken]:
        """Compares the case's births with the births over the same time in far fewer steps."""
        count_at = log.schedule.count_at
        cuts = [case.setting.skip_us or 0]
        for end_us, next_us in itertools.pairwise(case.rows):
            if count_at(next_us) - count_at(cuts[-1]) > self._usual_births:
                cuts.append(end_us)
        coarse = case._replace(rows=[*cuts[1:], case.rows[-1]])
        coarse_ends = self._ends(coarse)
        if coarse_ends == self._ends(case) or self._steps_that_fit(case.setting, coarse_ends) < len(
            coarse_ends
        ):
            return
        coarse_steps = self._watcher.counted(case.setting, coarse_ends)
        total = sum(step.births for step in log.steps)
        coarse_total = sum(step.births for step in coarse_steps)
        if total or coarse_total:
            yield "partition"
        words = self.rules["partition"]
        coarsely = f"with steps to {coarse_ends}"
        fewest, most = log.due(case.rows[-1])
        if abs(total - coarse_total) > most - fewest:
            yield Broken(
                "partition",
                words,
                f"{total} are born, but {coarse_total} {coarsely}",
                (total, coarse_total),
            )
            return
        ids = np.concatenate([_column(step, "id") for step in log.steps])
        coarse_ids = np.concatenate([_column(step, "id") for step in coarse_steps])
        shared = min(len(ids), len(coarse_ids))
        differing = np.flatnonzero(ids[:shared] != coarse_ids[:shared])
        if len(differing):
            row = differing[0]
            result = f"birth number {row + 1} has the id {ids[row]}, but {coarse_ids[row]}"
            yield Broken(
                "partition", words, f"{result} {coarsely}", (int(ids[row]), int(coarse_ids[row]))
            )

    # ---- Finding a cause ----

    def _outcome(self, rate: int, ends: list[int]) -> Literal["right", "wrong", "raised"]:
        """How the engine counts in an experiment, which is no case and so breaks no rule."""
        case = Case(Setup(self._steady(rate)), ends)
        try:
            steps = self._watcher.counted(case.setting, self._ends(case))
        except Broken:
            return "raised"
        schedule = true_schedule(case.setting, self._options.first_birth)
        return "wrong" if self._log(steps, schedule).count_fault else "right"

    def _limit_passed_by(self, case: Case) -> str:
        """Names the engine's budget or pool, if the engine has one and the case passes it."""
        limit = find_limit(self._outcome, self._options)
        if not limit:
            return ""
        log = self._log([], true_schedule(case.setting, self._options.first_birth))
        born = [log.due(time_us)[0] for time_us in (case.setting.skip_us, *self._ends(case))]
        asked = born[-1] - born[0] if limit.is_pool else max(np.diff(born))
        return limit.words if asked > limit.births else ""

    def _is_repeated_afresh(self, fault: Broken) -> bool:
        """Tries cases that suggested no habit, and says whether one of them shows the fault too.

        Each also rules out the habits that did not predict it.
        """
        is_repeated = False
        fresh = boundaries.fresh_steps(self._options.max_rate, self._diagnosis.clamp_us())
        for rate, ends in fresh:
            for case in self._within(Setup(self._steady(rate)), ends, rate):
                with contextlib.suppress(Broken):
                    for found in self.judge(case):
                        if isinstance(found, Broken) and not found.is_slight:
                            is_repeated |= (found.rule, found.on) == (fault.rule, fault.on)
        return is_repeated

    def cause(self, case: Case, fault: Broken) -> str:
        if fault.rule == "drift":
            return self._drift.cause(fault.on)
        if fault.rule == "refusal" or fault.is_slight:
            return ""
        if limit := self._limit_passed_by(case):
            return limit
        is_repeated = self._is_repeated_afresh(fault)
        if fault.rule in ("count", "ids", "partition"):
            words = self._diagnosis.of_counts(fault.rule)
        elif fault.rule == "trail":
            words = self._diagnosis.of_times("trail").removesuffix(", and aged by the whole frame")
        else:
            words = self._diagnosis.of_times(fault.on)
        if words == ROUNDING and fault.rule == "count" and fault.words not in _WORDS.values():
            return ""  # the engine gave no count, so it rounded none
        # Rounding strikes only now and then. It is confirmed by every case holding within 100 us.
        return words if is_repeated or words == ROUNDING else ""

    # ---- Wording the report ----

    def measure(self, fault: Broken) -> str:
        return self._drift.measure(fault.on) if fault.rule == "drift" else ""

    def missing(self, rule: str) -> str:
        can_trail = "trail" in self._watcher.methods
        if rule == "trail" and can_trail:
            return "no births were shown"
        if rule in ("ids", "time", "age", "partition") and not self._has_shown_births:
            return "no births were shown"
        return super().missing(rule)

    def show(self, case: Case) -> str:
        rate, skip_us, changes, frame_rate, _ = case.setting
        if frame_rate:
            steps = f"{len(case.rows):,} steps at {frame_rate} frames a second"
            return f"make({rate}), then {steps}, to {case.rows[-1]}"
        skip = "" if skip_us is None else f"skip_to({skip_us}), "
        calls = [
            f", with set_rate({new_rate}) after that to {time_us}"
            for time_us, new_rate in changes
            if time_us < max(case.rows)
        ]
        return f"make({rate}), {skip}then steps to {self._ends(case)}{''.join(calls)}"

    def input_of(self, case: Case) -> object:
        return emitter_input(case, self._options.max_step_us)

    def case_of(self, example: Any) -> Case:
        case = emitter_case(example)
        kind = Schedule if self.name == "schedule" else int
        arguments.instance("its rate", case.setting.rate, kind)
        bad_steps = self._refusals.bad_steps(case)
        if bad_steps and not self._options.refuses:
            raise ValueError(f"it has {next(iter(bad_steps.values()))}, so it needs refuses=True")
        if bad_steps:
            case = case._replace(setting=case.setting._replace(has_bad_steps=True))
        ends = [end_us for index, end_us in enumerate(self._ends(case)) if index not in bad_steps]
        if self._steps_that_fit(case.setting, ends) < len(ends):
            raise ValueError(f"it passes max_live, or has a step of over {self._budget:,} births")
        return case

    def scope(self) -> list[str]:
        apart = "" if self._oldest_at_highest_us == self._oldest_us else " (each on its own)"
        limits = [
            f"to {self._oldest_us / 1e6:,.9g} s, {self._highest_rate:,} a second "
            f"and {self._most_births:,} births{apart}",
            f"up to {self._most_steps:,} steps",
            f"within {self._options.tolerance_us:g} us",
        ]
        if self._options.max_step_us:
            limits.append(f"no step over {self._options.max_step_us:,} us")
        if self._options.max_births:
            limits.append(f"no step of over {self._options.max_births:,} births")
        if self._options.first_birth == "start":
            limits.append("first birth at time 0")
        return limits

    # ---- Cases ----

    def _within(self, setup: Setup, ends: list[int], rate: int) -> Iterator[Case]:
        """Yields the part of a case that lies within the engine's range, if any part does."""
        ends_in_range = [end for end in ends if end <= self._options.max_time_us]
        if rate <= self._options.max_rate and ends_in_range:
            yield shortened(Case(setup, ends_in_range), self._options.max_step_us, _BOUNDARY_CUTS)

    def boundary_cases(self) -> Iterator[Case]:
        yield Case(Setup(1), [0])  # reveals the engine's methods, however narrow its range
        for rate, ends in boundaries.emitter_steps():
            yield from self._within(Setup(rate), ends, rate)
        yield from self._cases_at_limits()
        if "skip_to" in self._watcher.methods:
            top_rate = min(self._options.max_rate, max(self._usual_births - 1, 1) * 10**6)
            for rate, skip_us, ends in boundaries.old_clocks(top_rate, self._options.max_time_us):
                yield from self._within(Setup(rate, skip_us), ends, rate)

    def _cases_at_limits(self) -> Iterator[Case]:
        """Steps with just the engine's budget of births, and one with a birth more."""
        options, edge_us = self._options, math.floor(self._options.tolerance_us)
        births = min(self._budget, options.max_live or self._budget)
        step_us = min(options.max_step_us or 10**6, 10**6, options.max_time_us // 4) or 1
        rate = min(-(-(births + 2) * 10**6 // step_us), options.max_rate)
        unborn = options.first_birth == "start"

        def end_with(total: int) -> int:
            return (2 * (total - unborn) + 1) * 10**6 // (2 * rate)

        setup = Setup(self._steady(rate))
        yield from self._within(setup, [end_with(births), end_with(births + 2)], rate)
        past_us = end_with(self._budget + 2) + edge_us
        reach_us = min(options.max_time_us, options.max_step_us or past_us)
        if options.refuses and options.max_births == self._budget and past_us <= reach_us:
            rows = [end_with(self._budget + 1), end_with(1), past_us, end_with(2), end_with(3)]
            yield Case(setup._replace(has_bad_steps=True), rows)

    def _cuts(self, rate: int | Schedule, most_a_second: int) -> st.SearchStrategy[Case]:
        """Cases that cut time into steps at random, after a skip if the engine can skip."""
        can_skip = "skip_to" in self._watcher.methods
        reach_us = self._options.max_time_us if can_skip else self._budget * 10**6 // most_a_second
        if self._options.max_step_us and not can_skip:
            reach_us = min(reach_us, RANDOM_CUTS * self._options.max_step_us)

        def as_case(ends: list[int]) -> Case:
            if not can_skip:
                return Case(Setup(rate), ends)
            skip_us = ends[0] if ends[0] > 0 else None
            return Case(Setup(rate, skip_us), ends[1:])

        return strategies.partitions(
            rate,
            max_time_us=min(self._options.max_time_us, reach_us),
            max_births=max(self._usual_births, most_a_second // 10**6 + 1),
            min_size=2 if can_skip else 1,
        ).map(lambda ends: shortened(as_case(ends), self._options.max_step_us, RANDOM_CUTS))

    def random_cases(self) -> st.SearchStrategy[Case]:
        top_rate = min(self._options.max_rate, self._budget * 10**6)
        rates = st.integers(1, min(top_rate, 1000)) | st.integers(1, top_rate)
        return rates.flatmap(lambda rate: self._cuts(rate, rate))

    def simpler(self, case: Case) -> Iterator[Case]:
        if case.setting.has_bad_steps:
            return
        for rate, ends in boundaries.few_steps(len(case.rows) - 1):
            yield from self._within(Setup(rate), ends, rate)

    def _steady(self, rate: int) -> int | Schedule:
        """What `make` is given for a rate that does not change."""
        return rate

    def long_cases(self) -> Iterator[Case]:
        for frame_rate in FRAME_RATES:
            rate, ends = long_run(
                frame_rate,
                last_us=self._options.max_time_us,
                top_rate=self._options.max_rate,
                max_step_us=self._options.max_step_us,
                edge_us=math.floor(self._options.tolerance_us),
                pool=self._options.max_live,
            )
            if ends:
                yield Case(Setup(self._steady(rate), frame_rate=frame_rate), ends)

    def max_shrinks(self, case: Case) -> int:
        # A long run is only cut short at its first fault. Dropping steps would change its frames.
        return 0 if case.setting.frame_rate else super().max_shrinks(case)
