"""Emitters on schedules."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ..base import arguments
from ..base.extras import needs_extra
from ..emit.schedule import Schedule
from . import boundaries, strategies
from .emitter_cases import Setup, shortened
from .emitters import RANDOM_CUTS, Emitters
from .search import Case

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st

_BOUNDARY_RATE = 40  # the highest rate in the boundary cases


class Schedules(Emitters):
    """Emitters that take a schedule, with ramps, bursts and loops, in place of a whole rate."""

    name = "schedule"

    def _steady(self, rate: int) -> int | Schedule:
        return Schedule(rate)

    def boundary_cases(self) -> Iterator[Case]:
        yield Case(Setup(Schedule(1)), [0])
        for schedule, ends in boundaries.schedule_steps():
            yield from self._within(Setup(schedule), ends, _BOUNDARY_RATE)
        yield from self._cases_at_limits()
        if "set_rate" not in self._watcher.methods:
            arguments.warn("the emitter has no set_rate, so a change of rate is not checked")
            return
        for rate, changes, ends in boundaries.rate_changes():
            yield from self._within(Setup(Schedule(rate), None, changes), ends, _BOUNDARY_RATE)

    def random_cases(self) -> st.SearchStrategy[Case]:
        top = self._options.max_rate
        schedules = strategies.schedules(
            max_rate=top, max_time_us=min(self._options.max_time_us, 4_000_000)
        )
        cases = schedules.flatmap(lambda schedule: self._cuts(schedule, top))
        if "set_rate" not in self._watcher.methods:
            return cases
        times = st.integers(1, min(self._options.max_time_us, 2_000_000))

        def with_changes(rate: int, changes: dict[int, int], ends: list[int]) -> Case:
            setup = Setup(Schedule(rate), None, tuple(sorted(changes.items())))
            return shortened(Case(setup, sorted(ends)), self._options.max_step_us, RANDOM_CUTS)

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
        if "set_rate" not in self._watcher.methods:
            limits.append("no change of rate")
        return limits
