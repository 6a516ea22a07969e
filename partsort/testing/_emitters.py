"""Emitters, at whole rates and on schedules."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..base import arguments, arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..emit import birth_rules
from ..emit.birth_rules import Fault, Step, StepLog, birth_columns, near, under_convention
from ..emit.schedule import MAX_RATE, RATE_SCALE, Schedule, as_schedule
from . import _boundaries, strategies
from ._program import LIVE_UNITS_US, Live
from ._search import NOT_ASKED_TO_REFUSE, REFUSAL, Broken, Case, Subject, must_refuse

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st

_STEP_BIRTHS = 4096  # within an Emitter's default budget
_USUAL_BIRTHS = 500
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
    """With a step to each change of rate."""
    times = [t for t, _ in case.setting.changes if t < case.rows[-1] and t not in case.rows]
    return sorted([*case.rows, *times])


def _in_order_of_birth(shown: dict[str, Array]) -> dict[str, Array]:
    keys = [
        -shown[n] if n == "age_us" else shown[n] for n in ("age_us", "time_us", "id") if n in shown
    ]
    return {name: column[np.lexsort(keys)] for name, column in shown.items()}


def _numbers(step: Step, shown: str) -> Array:
    return step.shown.get(shown, np.empty(0, np.int64))


class Emitters(Subject):
    name = "emitter"
    rules = {  # noqa: RUF012
        "count": "by each step's end, the right number have been born",
        "ids": "they rise by one, with none missing or repeated",
        "time": "each birth has its true time",
        "age": "each birth has its true age at the step's end",
        "partition": "however time is cut, the total and the ids are the same",
        "refusal": REFUSAL,
    }
    lacks = {  # noqa: RUF012
        "count": "no birth was due within max_time_us, which is in microseconds, and max_rate",
        "ids": "the engine shows no column 'id'",
        "time": "the engine shows no column 'time_us'",
        "age": "the engine shows no column 'age_us', nor ages_us() or distances()",
        "refusal": NOT_ASKED_TO_REFUSE,
    }
    weighs_evidence = True

    def __init__(
        self,
        make: Callable[[Any], Any],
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
        self._can = {"skip_to": True, "set_rate": True}
        self._has_warned = False
        self._most = np.zeros(3, np.int64)  # of what was tried: the clock, the rate, and births

    # ---- Watching the engine ----

    def _read(self, answer: Any, born: int) -> tuple[int, dict[str, Array], bool]:
        """A Step's births, shown and is_live."""
        if isinstance(answer, Live):
            values = arrays.numbers(answer.what, arrays.one_dimensional(answer.what, answer.values))
            ages = np.sort(values.astype(np.float64) * LIVE_UNITS_US[answer.what])[::-1]
            return len(ages) - born, {"age_us": ages}, True
        if isinstance(answer, int | float | np.number):
            return arguments.whole("the count", answer), {}, False
        count, shown, others = birth_columns(answer, needs_ids=False)
        if others and not self._has_warned:
            self._has_warned = True
            birth_rules.warn_unchecked(others)
        return count, _in_order_of_birth(shown), False

    def _watch(self, case: Case, *, spoilt: bool = False) -> list[Step]:
        (rate, clock_us, changes), steps, born = case.setting, list[Step](), 0
        with self.must_take():
            emitter = self._make(rate)
            self._can = {name: can and hasattr(emitter, name) for name, can in self._can.items()}
            live = next((name for name in LIVE_UNITS_US if hasattr(emitter, name)), None)
            live = None if hasattr(emitter, "step") else live
            advance = getattr(emitter, live or "step")
            if clock_us is not None:
                emitter.skip_to(clock_us)
        for end_us in _ends(case):
            if spoilt and clock_us:
                must_refuse(f"a step back from {clock_us} to 0", advance, 0)
            with self.must_take():
                if clock_us in dict(changes):
                    emitter.set_rate(dict(changes)[clock_us])
                answer = Live(live, advance(end_us)) if live else advance(end_us)
            try:
                steps.append(Step(clock_us, end_us, *self._read(answer, born)))
            except (ValueError, TypeError) as error:
                words = "a step returns a count, a table or a list of births"
                unused = [n for n in LIVE_UNITS_US if hasattr(emitter, n) and not live]
                hint = "".join(f"; {name}() is used only if there is no step()" for name in unused)
                raise self.unanswered(words, f"{error}{hint}") from None
            clock_us, born = end_us, born + steps[-1].births
        return steps

    # ---- Judging it ----

    def _truth(self, setup: _Setup) -> Schedule:
        return under_convention(as_schedule(setup.rate), self._first_birth)

    def _broken(self, rule: str, fault: Fault, run: StepLog, unless: str = "") -> Broken:
        words = _WORDS[fault.kind]
        if rule == "time" and (self._first_birth == "start" or self.name == "schedule"):
            words = f"{self.rules[rule]}, however time is cut"
        place = f"frame {fault.step}, to {run.steps[fault.step].end_us} us"
        return Broken(rule, words, f"{place}: {fault.words}", unless=unless)

    def judge(self, case: Case) -> Iterator[str | Broken]:
        schedule = self._truth(case.setting)
        counts = [schedule.count_at(t) for t in (case.setting.skip_us or 0, *_ends(case))]
        if max(np.diff(counts)) > _STEP_BIRTHS:
            return
        run = StepLog(
            self._watch(case), schedule, self._tolerance_us, math.floor(self._tolerance_us)
        )
        rate, due = case.setting.rate, run.due(case.rows[-1])[0] - run.due(case.setting.skip_us)[1]
        tried = case.rows[-1], rate if isinstance(rate, int) else self._top_rate, due
        self._most = np.maximum(self._most, tried)
        loose = replace(run, tolerance_us=max(run.tolerance_us, _LOOSE_US))
        self._causes = [
            cause
            for cause in self._causes
            if cause.fits(run) or cause.fits(replace(loose, edge_us=int(loose.tolerance_us)))
        ]
        # After a skip, an engine that cannot count cannot number its births either.
        unless = "count" if case.setting.skip_us else ""
        if run.shows("id"):
            yield "ids"
            if fault := run.ids_fault():
                yield self._broken("ids", fault, run, unless * ("first id" in fault.words))
        if due > 0:
            yield "count"
        if run.count_fault:
            yield self._broken("count", run.count_fault, run)
        for rule in ("time", "age"):
            if run.shows(f"{rule}_us"):
                yield rule
                if fault := run.time_fault(f"{rule}_us"):
                    yield self._broken(rule, fault, run, unless * (not run.shows("id")))
        yield from self._judge_partition(case, run)
        if self._refuses and any(step.start_us for step in run.steps):
            yield "refusal"
            self._judge_refusals(case, run)

    def _judge_partition(self, case: Case, run: StepLog) -> Iterator[str | Broken]:
        count, ends = run.schedule.count_at, [case.setting.skip_us or 0]
        for end_us, next_us in itertools.pairwise(case.rows):
            if count(next_us) - count(ends[-1]) > _USUAL_BIRTHS:
                ends.append(end_us)
        fewer = case._replace(rows=[*ends[1:], case.rows[-1]])
        if _ends(fewer) == _ends(case):
            return
        runs = run.steps, self._watch(fewer)
        totals = [sum(step.births for step in steps) for steps in runs]
        if any(totals):
            yield "partition"
        ids = [np.concatenate([_numbers(step, "id") for step in steps]) for steps in runs]
        shared, (low, high) = min(map(len, ids)), run.due(case.rows[-1])
        words, other = self.rules["partition"], f"with steps to {fewer.rows}"
        if abs(totals[0] - totals[1]) > high - low:
            yield Broken("partition", words, f"{totals[0]} are born, but {totals[1]} {other}")
        elif len(wrong := np.flatnonzero(ids[0][:shared] != ids[1][:shared])):
            own, theirs = (each[wrong[0]] for each in ids)
            result = f"birth number {wrong[0] + 1} has the id {own}, but {theirs} {other}"
            yield Broken("partition", words, result)

    def _judge_refusals(self, case: Case, run: StepLog) -> None:
        words = "a refused step leaves the clock unmoved"
        try:
            steps = self._watch(case, spoilt=True)
        except Broken as fault:
            if fault.rule == "refusal":
                raise
            raise Broken("refusal", words, f"after a step back to 0, {fault.result}") from None
        for clean, own in zip(run.steps, steps, strict=True):
            if clean.births != own.births or not all(
                len(_numbers(own, name)) == len(values)
                and near(_numbers(own, name), values, (name != "id") * 2 * run.tolerance_us).all()
                for name, values in clean.shown.items()
            ):
                result = f"the step to {own.end_us} gives other births after a step back to 0"
                raise Broken("refusal", words, result)

    def cause(self, rule: str) -> str:
        breaks = {"time": "time_us", "age": "age_us", "refusal": ""}.get(rule, "births")
        return birth_rules.diagnosis(self._causes, breaks)

    # ---- Cases ----

    def _within(self, setup: _Setup, ends: list[int], rate: int) -> Iterator[Case]:
        if rate <= self._top_rate and (kept := [end for end in ends if end <= self._last_us]):
            yield Case(setup, kept)

    def boundary_cases(self) -> Iterator[Case]:
        yield Case(_Setup(1), [0])  # shows what the engine can do, however narrow its range
        for rate, ends in _boundaries.emitter_steps():
            yield from self._within(_Setup(rate), ends, rate)

    def _cuts(self, rate: int | Schedule, most_a_second: int) -> st.SearchStrategy[Case]:
        skips = self._can["skip_to"]
        reach_us = self._last_us if skips else _STEP_BIRTHS * 10**6 // most_a_second
        return strategies.partitions(
            rate,
            max_time_us=min(self._last_us, reach_us),
            max_births=max(_USUAL_BIRTHS, most_a_second // 10**6 + 1),
            min_size=1 + skips,
        ).map(lambda e: Case(_Setup(rate, e[0] or None), e[1:]) if skips else Case(_Setup(rate), e))

    def random_cases(self) -> st.SearchStrategy[Case]:
        rates = st.integers(1, min(self._top_rate, 1000)) | st.integers(1, self._top_rate)
        return rates.flatmap(lambda rate: self._cuts(rate, rate))

    def simpler(self, case: Case) -> Iterator[Case]:
        for rate, ends in _boundaries.few_steps(len(case.rows) - 1):
            yield from self._within(_Setup(rate), ends, rate)

    def show(self, case: Case) -> str:
        rate, skip_us, changes = case.setting
        skip = "" if skip_us is None else f"skip_to({skip_us}), "
        calls = [f", with set_rate({r}) after that to {t}" for t, r in changes if t < case.rows[-1]]
        return f"make({rate}), {skip}then steps to {_ends(case)}{''.join(calls)}"

    def scope(self) -> list[str]:
        oldest_us, rate, births = self._most.tolist()
        return [
            f"to {oldest_us / 1e6:,.9g} s, {rate:,} a second and {births:,} births",
            f"within {self._tolerance_us:g} us",
            *["first birth at time 0"] * (self._first_birth == "start"),
        ]


class _Described(Schedule):
    """A schedule that shows its arguments, for an engine to build its own from."""

    @classmethod
    def of(cls, schedule: Schedule) -> _Described:
        described = cls.__new__(cls)
        described._load(schedule._state)
        return described

    @property
    def rates(self) -> list[tuple[int, Fraction]]:
        return [(time_us, Fraction(held, RATE_SCALE)) for time_us, held in self._state["keys"]]

    @property
    def interpolation(self) -> str:
        return str(self._state["interpolation"])

    @property
    def bursts(self) -> list[tuple[int, int]]:
        return list(self._state["bursts"])

    @property
    def loop_us(self) -> Any:
        return self._state["loop_us"]


class Schedules(Emitters):
    name = "schedule"

    def _truth(self, setup: _Setup) -> Schedule:
        assert isinstance(setup.rate, _Described)
        return Schedule([*setup.rate.rates, *setup.changes]) if setup.changes else setup.rate

    def boundary_cases(self) -> Iterator[Case]:
        yield Case(_Setup(_Described(1)), [0])
        for schedule, ends in _boundaries.schedule_steps():
            yield from self._within(_Setup(_Described.of(schedule)), ends, 40)
        if not self._can["set_rate"]:
            arguments.warn("the emitter has no set_rate, so a change of rate is not checked")
            return
        for rate, changes, ends in _boundaries.rate_changes():
            yield from self._within(_Setup(_Described(rate), None, changes), ends, 40)

    def random_cases(self) -> st.SearchStrategy[Case]:
        top = self._top_rate
        schedules = strategies.schedules(max_rate=top, max_time_us=min(self._last_us, 4_000_000))
        cases = schedules.flatmap(lambda schedule: self._cuts(_Described.of(schedule), top))
        if not self._can["set_rate"]:
            return cases
        times = st.integers(1, min(self._last_us, 2_000_000))
        return cases | st.builds(
            lambda rate, changes, ends: Case(
                _Setup(_Described(rate), None, tuple(sorted(changes.items()))), sorted(ends)
            ),
            st.integers(1, top),
            st.dictionaries(times, st.integers(0, top), min_size=1, max_size=3),
            st.lists(times, min_size=1, max_size=6),
        )

    def simpler(self, case: Case) -> Iterator[Case]:
        changes = case.setting.changes
        for kept in itertools.combinations(changes, len(changes) - 1) if changes else ():
            yield case._replace(setting=case.setting._replace(changes=kept))

    def scope(self) -> list[str]:
        return [*super().scope(), *["no change of rate"] * (not self._can["set_rate"])]
