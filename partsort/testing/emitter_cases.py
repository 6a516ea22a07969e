"""What an emitter is taken through: its setup, the ends of its steps, and its true births."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..base import arguments
from ..base.arrays import Array
from ..emit.schedule import Schedule, as_schedule
from .search import Case

FRAME_RATES = (60, 144)  # the frames a second of the long runs
STEP_BIRTHS = 4096  # the most in a step, which is within an Emitter's default budget
_LONG_RUN_STEPS = 20_000
_LONG_RUN_BIRTHS = 200
_PROBED_BIRTHS = 10  # one birth in this many has frames that end just beside its time


class Setup(NamedTuple):
    """The setting of a case, whose rows are the ends of its steps."""

    rate: int | Schedule
    skip_us: int | None = None
    changes: tuple[tuple[int, int], ...] = ()  #: (time_us, rate), for set_rate
    frame_rate: int | None = None  #: the frames a second of a long run, or None for a short case
    has_bad_steps: bool = False  #: the rows are the very ends, and some must be refused


class OneAtStart(Schedule):
    """A schedule with one more birth, at time 0. A burst at 0 would repeat in each loop."""

    def __init__(self, plain: Schedule) -> None:
        super().__init__(
            plain.rates,
            interpolation=plain.interpolation,
            bursts=plain.bursts,
            loop_us=plain.loop_us,
        )
        self.plain = plain

    def count_at(self, time_us: int) -> int:  # type: ignore[override]
        return self.plain.count_at(time_us) + (time_us >= 0)

    def births(self, start_us: int | None, end_us: int) -> Array:  # type: ignore[override]
        births = self.plain.births(start_us, end_us)
        births["id"] += 1
        if start_us is not None and start_us >= 0:
            return births
        return np.concatenate([np.array([(1, 0, end_us)], births.dtype), births])


@functools.lru_cache(maxsize=8)
def true_schedule(setup: Setup, first_birth: str) -> Schedule:
    """The births that are due, under the engine's convention and with the changes of rate."""
    schedule = as_schedule(setup.rate)
    if setup.changes:
        schedule = Schedule([*schedule.rates, *setup.changes])
    return OneAtStart(schedule) if first_birth == "start" else schedule


def _cut_up(start_us: int, ends: list[int], max_step_us: int | None) -> Iterator[int]:
    """The ends of steps, with more ends added so that no step is longer than `max_step_us`."""
    for last_us, end_us in itertools.pairwise([start_us, *ends]):
        if max_step_us:
            yield from range(last_us + max_step_us, end_us, max_step_us)
        yield end_us


def step_ends(case: Case, max_step_us: int | None) -> list[int]:
    """The ends of a case's steps: its rows, each change of rate, and cuts in any long step."""
    if case.setting.has_bad_steps:
        return case.rows
    change_times = [
        time_us
        for time_us, _ in case.setting.changes
        if time_us < case.rows[-1] and time_us not in case.rows
    ]
    ends = sorted([*case.rows, *change_times])
    return list(_cut_up(case.setting.skip_us or 0, ends, max_step_us))


def shortened(case: Case, max_step_us: int | None, most_cuts: int) -> Case:
    """The start of a case: as many rows as need at most `most_cuts` cuts in their long steps."""
    if not max_step_us:
        return case
    rows: list[int] = []
    cuts_left = most_cuts
    for last_us, end_us in itertools.pairwise([case.setting.skip_us or 0, *case.rows]):
        cuts_left -= max(end_us - last_us - 1, 0) // max_step_us
        if cuts_left < 0:
            return case._replace(rows=rows or [last_us + most_cuts * max_step_us])
        rows.append(end_us)
    return case


def emitter_input(case: Case, max_step_us: int | None) -> dict[str, object]:
    """What an emitter is given: its rate, the ends of its steps, and whatever else the case has."""
    rate, skip_us, changes, frame_rate, _ = case.setting
    changes = [change for change in changes if change[0] < max(case.rows)]
    extras = {"skip_us": skip_us, "changes": changes, "frame_rate": frame_rate}
    given = {"rate": rate, "ends_us": step_ends(case, max_step_us)}
    return given | {name: value for name, value in extras.items() if value}


def emitter_case(example: Mapping[str, Any]) -> Case:
    """The inverse of `emitter_input`, which also takes a schedule as JSON holds it."""
    rate = example["rate"]
    if isinstance(rate, Mapping):
        keys = [(time_us, Fraction(value)) for time_us, value in rate["rates"]]
        rate = Schedule(**{**rate, "rates": keys})
    ends = [arguments.whole("an end", end_us) for end_us in example["ends_us"]]
    if not ends:
        raise ValueError("it has no steps")
    changes = tuple(map(tuple, example.get("changes", ())))
    return Case(Setup(rate, example.get("skip_us"), changes, example.get("frame_rate")), ends)


def _probe_births(ends: list[int], birth_times: list[float], edge_us: int) -> None:
    """For some births, moves the frame ends on both sides as near as the tolerance allows.

    Otherwise a clock could be out by most of a frame, and still give every count correctly.
    """
    for time_us in birth_times[::-_PROBED_BIRTHS]:
        not_yet_us, surely_us = math.ceil(time_us) - edge_us - 1, math.ceil(time_us) + edge_us
        before = bisect.bisect_right(ends, not_yet_us) - 1
        after = bisect.bisect_left(ends, surely_us)
        if before >= 0 and after < len(ends):
            ends[before], ends[after] = not_yet_us, surely_us


def long_run(
    frame_rate: int,
    *,
    last_us: int,
    top_rate: int,
    max_step_us: int | None,
    edge_us: int,
    pool: int | None,
) -> tuple[int, list[int]]:
    """The rate of birth and the ends of the steps, for a long run at `frame_rate`."""
    # No rate is under 1, so the limit on births limits the time. One birth may be at time 0.
    birth_seconds_us = min(_LONG_RUN_BIRTHS, pool or _LONG_RUN_BIRTHS) * 10**6 - 1
    frames = min(min(last_us, birth_seconds_us) * frame_rate // 10**6, _LONG_RUN_STEPS)
    ends = [frame * 10**6 // frame_rate for frame in range(1, frames + 1)]
    ends = list(itertools.islice(_cut_up(0, ends, max_step_us), _LONG_RUN_STEPS))
    if not ends:
        return 1, []
    rate = min(top_rate, birth_seconds_us // ends[-1])
    birth_times = Schedule(rate).births(None, max(ends[-1] - edge_us, 0))["time_us"].tolist()
    _probe_births(ends, birth_times, edge_us)
    return rate, list(itertools.islice(_cut_up(0, ends, max_step_us), _LONG_RUN_STEPS))
