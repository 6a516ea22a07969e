"""The steps that an emitter must refuse, and whether refusing them changes the emitter."""

from __future__ import annotations

import math

from ..emit.birth_rules import Step, near
from .emitter_cases import true_schedule
from .options import EmissionOptions
from .search import Broken, Case
from .watching import Watcher

_UNMOVED = "a refused step leaves the clock unmoved"
_MOST_BAD_STEPS = 12


def _same_births(expected: Step, step: Step, tolerance_us: float) -> bool:
    """Whether `step` has the count and ids of `expected`, and nearly its times and ages."""
    if step.births != expected.births:
        return False
    for name, values in expected.shown.items():
        column = step.shown.get(name, values[:0])
        allowed = 0 if name == "id" else tolerance_us
        if len(column) != len(values) or not near(column, values, allowed).all():
            return False
    return True


class Refusals:
    """A step is bad if it goes back in time, or surely passes the engine's budget."""

    def __init__(self, watcher: Watcher, options: EmissionOptions) -> None:
        self._watcher, self._options = watcher, options
        self._edge_us = math.floor(options.tolerance_us)

    def bad_steps(self, case: Case) -> dict[int, str]:
        """By the index of each row that must be refused, what is wrong with that row."""
        count_at = true_schedule(case.setting, self._options.first_birth).count_at
        budget = self._options.max_births or math.inf
        clock_us, bad = case.setting.skip_us, {}
        for index, end_us in enumerate(case.rows):
            born = 0 if clock_us is None else count_at(clock_us + self._edge_us)
            if clock_us and end_us < clock_us:
                bad[index] = f"a step back from {clock_us} to {end_us}"
            elif not case.setting.changes and count_at(end_us - self._edge_us) - born > budget:
                bad[index] = f"a step to {end_us}, which is past its budget of {budget} births"
            else:
                clock_us = end_us
        return bad

    def with_steps_back(self, case: Case, ends: list[int]) -> Case:
        """The case with steps back after its first and last ends.

        The long step comes first. If refusing that one moves the clock, the short one is taken.
        """
        rows = [] if case.setting.skip_us is None else [case.setting.skip_us - 1]
        for index, end_us in enumerate(ends):
            rows.append(end_us)
            if index < _MOST_BAD_STEPS // 2 or index >= len(ends) - _MOST_BAD_STEPS // 2:
                # An engine whose clock is float32 cannot see a step back of a microsecond.
                nearly_us = end_us - 1 - self._edge_us
                rows += [back_us for back_us in (0, nearly_us) if 0 <= back_us < end_us]
        return Case(case.setting._replace(has_bad_steps=True), rows)

    def judge(self, case: Case, undisturbed: list[Step]) -> None:
        """Raises Broken unless the case's bad steps are refused, and the rest give these steps."""
        try:
            self._compare(case, undisturbed)
        except Broken as fault:
            fault.case = case
            raise

    def _compare(self, case: Case, undisturbed: list[Step]) -> None:
        try:
            steps = self._watcher.counted(case.setting, case.rows, self.bad_steps(case))
        except Broken as fault:
            if fault.rule == "refusal":
                raise
            values = fault.got, fault.expected
            raise Broken("refusal", _UNMOVED, f"after a refusal, {fault.result}", values) from None
        for expected, step in zip(undisturbed, steps, strict=True):
            if not _same_births(expected, step, 2 * self._options.tolerance_us):
                result = f"the step to {step.end_us} gives other births after a refusal"
                raise Broken("refusal", _UNMOVED, result, (step.births, expected.births))
