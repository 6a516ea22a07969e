"""Judging an emitter's long runs, in which small errors have time to add up."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..emit.birth_rules import Fault, StepLog, near
from .search import Broken, Case, part
from .watching import timed_columns


def _float32_sums_us(terms_us: Array) -> Array:
    """The running total of some times, when they are added as seconds in float32."""
    sums = np.cumsum((terms_us / 1e6).astype(np.float32), dtype=np.float32)
    return sums.astype(np.float64) * 1e6


def _float32_sum(log: StepLog, column: str) -> str:
    """Names the float32 sum that reproduces a long run's counts or `column`, if any does."""
    lengths_us = np.diff([0, *(step.end_us for step in log.steps)])
    clock = [round(time_us) for time_us in _float32_sums_us(lengths_us).tolist()]
    steps = [
        step._replace(start_us=start_us, end_us=end_us)
        for step, start_us, end_us in zip(log.steps, [None, *clock], clock, strict=False)
    ]
    retimed = replace(log, steps=steps)
    if not retimed.count_fault and not (retimed.shows(column) and retimed.time_fault(column)):
        return "its clock is a sum of the steps in float32"
    if column == "age_us" and log.steps[-1].is_live:
        ages_by_step = [step.shown.get(column, np.empty(0)) for step in log.steps]
        eldest = np.concatenate([ages[:1] for ages in ages_by_step])
        sums = _float32_sums_us(np.r_[eldest[0], lengths_us[len(lengths_us) - len(eldest) + 1 :]])
        if near(eldest, sums, log.tolerance_us).all():
            return "each particle adds up its steps in float32"
    return ""


def _worst_error_us(log: StepLog, column: str) -> float:
    """The greatest error in a column, when births are matched in the order in which they came."""
    true_times = log.schedule.births(None, log.steps[-1].end_us + log.edge_us)["time_us"]
    worst_us, born = 0.0, 0
    for step in log.steps:
        if column in step.shown:
            given = step.shown[column]
            first = 0 if step.is_live else born
            times = true_times[first : first + len(given)]
            expected = times if column == "time_us" else step.end_us - times
            worst_us = max(worst_us, np.abs(given[: len(times)] - expected).max(initial=0))
        born += step.births
    return worst_us


def _earliest_fault(log: StepLog, column: str) -> tuple[Fault | None, int]:
    """The fault in a column, or else in the counts, and the number of steps that show the fault.

    The fault is worded from only those steps, so that replaying them gives the same words.
    """
    fault = log.time_fault(column) if column else log.count_fault
    if fault and fault.step + 1 < len(log.steps):
        earlier, steps = _earliest_fault(replace(log, steps=log.steps[: fault.step + 1]), column)
        if earlier:
            return earlier, steps
    return fault, len(log.steps)


class Drift:
    """The rule `drift`, which is judged on the count, and on each thing that shows times or ages.

    A fault that short runs show too belongs to another rule, and is not reported as drift.
    """

    def __init__(self, words: str) -> None:
        self._words = words
        #: For each thing that was wrong, the first whole run with the fault, and the column.
        self._first_wrong: dict[str, tuple[StepLog, str]] = {}

    def _judge_column(
        self, case: Case, on: str, log: StepLog, column: str, explained_by: str
    ) -> Iterator[str | Broken]:
        yield part("drift", on)
        fault, steps_needed = _earliest_fault(log, column)
        if fault:
            self._first_wrong.setdefault(on, (log, column))
            view = "" if on in ("count", column) else f"in {on}, "
            place = f"frame {fault.step}, to {log.steps[fault.step].end_us} us"
            result = f"{place}: {view}{fault.words}"
            broken = Broken(
                "drift", self._words, result, fault.values, on=on, explained_by=explained_by
            )
            broken.case = case._replace(rows=case.rows[:steps_needed])
            yield broken

    def judge(self, case: Case, logs: Mapping[str, StepLog]) -> Iterator[str | Broken]:
        """Judges one long run, in each view."""
        yield from self._judge_column(case, "count", next(iter(logs.values())), "", "count")
        for rule, shown_by, column, log in timed_columns(logs):
            yield from self._judge_column(case, shown_by, log, column, part(rule, shown_by))

    def unanswered(self, fault: Broken) -> Broken:
        """The fault of an engine that raises in a long run, or whose answer cannot be read."""
        return Broken(
            "drift",
            fault.words,
            fault.result,
            (fault.got, fault.expected),
            on="count",
            explained_by="count",
        )

    def cause(self, on: str) -> str:
        """The float32 sum, if any, that reproduces every step of the whole run."""
        return _float32_sum(*self._first_wrong[on]) if on in self._first_wrong else ""

    def measure(self, on: str) -> str:
        """The worst error of the whole run."""
        log, column = self._first_wrong.get(on, (None, ""))
        if not (log and column):
            return ""
        worst_us = float(f"{_worst_error_us(log, column):.3g}")
        return f"within {log.steps[-1].end_us / 1e6:.4g} s it is up to {worst_us:,g} us out"
