"""Births frame by frame, the same however time is cut."""

from __future__ import annotations

import copy

from .. import _core
from ..base import arguments
from ..base.arguments import INT64_MAX, Integer, Number
from ..base.arrays import MAX_ROWS, Records
from ..base.pickling import SavedState, Versioned
from .schedule import BIRTH, Schedule, as_schedule, birth_limit, held_rate, show_rate

# Places in the tuple that is the C clock's state. The places between are for `restore` alone.
_CLOCK_US = 0
_BORN = 1
_ID_BASE = 2  # added to a birth's count to give its id
_DROPPED = 3
_RATE = 4  # as `held_rate` gives it, or negative while the schedule is followed
_WAITING = 8  # births of bursts, for the next step


class BirthBudgetError(RuntimeError):
    """A step would give more than `max_births`. The emitter has not moved.

    Attributes
    ----------
    max_end_us
        The farthest step that fits, or None where the very next microsecond exceeds the budget.
    """

    def __init__(self, message: str, max_end_us: int | None = None) -> None:
        super().__init__(message)
        self.max_end_us = max_end_us


class Emitter(Versioned):
    """A clock that gives each birth its exact time and age, however long the frames are.

    Parameters
    ----------
    rate
        A positive number of births a second, or a `Schedule`.
    max_births
        The most that one step may give, so that a stall cannot flood a frame. None is no limit.

    Examples
    --------
    >>> emitter = Emitter(10)
    >>> emitter.step(250_000).tolist()  # id, time_us, age_us
    [(1, 100000.0, 150000.0), (2, 200000.0, 50000.0)]
    """

    def __init__(self, rate: Number | Schedule, *, max_births: Integer | None = 4096) -> None:
        self._schedule = as_schedule(rate)
        self._max_births: int | None = None
        if max_births is not None:
            self._max_births = arguments.whole("max_births", max_births, 1)
        self._clock = _core.Clock(self._schedule._compiled, BIRTH, birth_limit(max_births))

    def step(self, end_us: Integer) -> Records:
        """Moves the clock to `end_us`, and returns the BIRTH rows since the last step.

        Their ages are at `end_us`. A refusal leaves the clock alone.

        Raises
        ------
        ValueError
            If `end_us` is before the clock, or is not whole microseconds.
        OverflowError
            If the time or an id would not fit int64.
        BirthBudgetError
            If there would be more than `max_births`.
        """
        # Spelt out, because a small step takes less time than the general checks.
        if type(end_us) is not int or not 0 <= end_us <= INT64_MAX:
            end_us = _end_time(end_us)
        births = self._clock.step(end_us)
        if births is None:
            # A copy, so that another thread cannot move the clock while the error is worded.
            raise copy.copy(self)._over_budget(end_us)
        return births

    def _over_budget(self, end_us: int) -> Exception:
        """The error for a step that was refused, with the farthest step that would fit."""
        due = self._clock.due(end_us)
        if self._max_births is None or MAX_ROWS < due <= self._max_births:
            return MemoryError(
                f"a step to {end_us} gives {due:,} births; an array holds at most 2**32 - 1"
            )
        fits, exceeds = self.clock_us, end_us
        while exceeds - fits > 1:
            middle = (fits + exceeds) // 2
            if self._clock.due(middle) <= self._max_births:
                fits = middle
            else:
                exceeds = middle
        max_end_us = fits if fits > self.clock_us else None
        if max_end_us is None:
            advice = "smaller steps cannot help here, so"
        else:
            advice = f"take smaller steps (up to {max_end_us} fits),"
        return BirthBudgetError(
            f"a step to {end_us} gives {due:,} births, more than max_births={self._max_births}; "
            f"{advice} drop them with skip_to, or raise max_births",
            max_end_us,
        )

    def skip_to(self, end_us: Integer) -> int:
        """Moves the clock with no births. Returns how many were skipped; their ids are used up."""
        return self._clock.skip_to(_end_time(end_us))

    def burst(self, count: Integer) -> None:
        """Adds `count` births at the clock's time. The next step returns them first.

        Later births take later ids. Raises BirthBudgetError if more than `max_births` would be
        waiting.
        """
        count = arguments.whole("count", count)
        if count > INT64_MAX or not self._clock.burst(count):
            limit = "2**32 - 1" if self._max_births is None else f"max_births={self._max_births}"
            waiting = self._clock.state()[_WAITING]
            raise BirthBudgetError(
                f"a burst of {count:,}, with {waiting:,} births already waiting, passes {limit}"
            )

    def set_rate(self, rate: Number) -> None:
        """Holds `rate`, which may be 0, for all time after the clock.

        The rate replaces the rest of a schedule. The ids and the fraction of a birth already earned
        carry on, so `set_rate` can be called every frame.
        """
        self._clock.set_rate(held_rate("rate", rate))

    def reset(self, *, keep_ids: bool = False) -> None:
        """Returns to the emitter as it was made. With `keep_ids`, ids go on from the last."""
        self._clock.reset(bool(keep_ids))

    @property
    def clock_us(self) -> int:
        """The end of the last step or skip."""
        return self._clock.state()[_CLOCK_US]

    @property
    def dropped(self) -> int:
        """How many births `skip_to` has passed."""
        return self._clock.state()[_DROPPED]

    @property
    def max_births(self) -> int | None:
        """The most that one step may give."""
        return self._max_births

    def _save(self) -> SavedState:
        return {
            "rate": self._schedule,
            "max_births": self._max_births,
            "clock": self._clock.state(),
        }

    def _load(self, state: SavedState) -> None:
        Emitter.__init__(self, state["rate"], max_births=state["max_births"])
        self._clock.restore(*state["clock"])

    def __repr__(self) -> str:
        state = self._clock.state()
        rate = self._schedule if state[_RATE] < 0 else show_rate(state[_RATE])
        next_id = state[_ID_BASE] + state[_BORN] + 1
        bursts = f", {state[_WAITING]} waiting" if state[_WAITING] else ""
        return (
            f"<Emitter rate={rate}, clock_us={state[_CLOCK_US]}, next id {next_id}, "
            f"dropped={state[_DROPPED]}{bursts}>"
        )


def _end_time(end_us: object) -> int:
    """A checked end for a step. A time far below 0 is refused as backwards, not as too large."""
    if arguments.exact("end_us", end_us) < -INT64_MAX:
        raise ValueError(f"end_us is {end_us}: time cannot go backwards")
    return arguments.microseconds("end_us", end_us)
