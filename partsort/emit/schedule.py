"""How many particles have been born by any time, and when each was."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from .. import _core
from ..base import arguments, arrays, wording
from ..base.arguments import INT64_MAX, Integer, Number
from ..base.arrays import Records
from ..base.field_types import (
    DURATION,
    TIME,
    Type,
    choice,
    either,
    is_number,
    number,
    optional,
    pairs_of,
    whole,
)
from ..base.pickling import SavedState
from ..base.value import Field, Value
from .trajectory import Trajectory

BIRTH = np.dtype([("id", "i8"), ("time_us", "f8"), ("age_us", "f8")], align=True)

RATE_SCALE = _core.PS_RATE_SCALE
MAX_RATE = 2**31 - 1
_RATE: Type[float] = Type("number", number(least=0, most=MAX_RATE).schema)


def held_rate(name: str, rate: object) -> int:
    """A rate as the core holds it: the nearest whole number of 1/RATE_SCALE births a second."""
    value = arguments.exact(name, rate)
    if not 0 <= value <= MAX_RATE:
        raise ValueError(
            f"{name} must be from 0 to 2**31 - 1 births a second, not {arguments.brief(rate)}"
        )
    held = round(value * RATE_SCALE)
    if value and not held:
        raise ValueError(f"{name} is {rate}, which rounds to 0; the least rate is 1/{RATE_SCALE:,}")
    return held


def show_rate(held: int) -> str:
    """A held rate in births a second, for a repr."""
    rate = Fraction(held, RATE_SCALE)
    return str(rate) if rate.denominator == 1 else repr(float(rate))


def _events(name: str, given: object, held: str) -> Iterator[tuple[str, int, object]]:
    """Each pair of a list, with its name for errors. The times must not fall."""
    last_us = 0
    form = f"({wording.name('time_us')}, {held})"
    for index, (time, value) in enumerate(arguments.pairs(name, given, form)):
        what = f"the time of {name}[{index}]"
        time_us = arguments.microseconds(what, time, 0)
        if time_us < last_us or (held == "rate" and index and time_us == last_us):
            raise ValueError(
                f"{what} is {wording.time(time_us)}, but times must rise: the one before is "
                f"{wording.time(last_us)}"
            )
        yield f"the {held} of {name}[{index}]", time_us, value
        last_us = time_us


def _keys(name: str, given: object) -> list[tuple[int, Any]]:
    """The rates as (time_us, held rate) pairs."""
    if is_number(given):
        return [(0, held_rate(name, given))]
    return [
        (time_us, held_rate(what, rate)) for what, time_us, rate in _events(name, given, "rate")
    ]


def _bursts(name: str, given: object) -> list[tuple[int, int]]:
    """The bursts, with one (time_us, count) pair for each time."""
    counts: dict[int, int] = {}
    for what, time_us, count in _events(name, given, "count"):
        counts[time_us] = counts.get(time_us, 0) + arguments.whole(what, count)
    if sum(counts.values()) > INT64_MAX:
        raise OverflowError("the counts of bursts add up to more than 2**63 - 1")
    return list(counts.items())


def _show_events(events: list[str]) -> str:
    """A list for a repr, with the middle left out of a long one."""
    if len(events) > 6:
        events = [*events[:3], f"... {len(events) - 4:,} more", events[-1]]
    return f"[{', '.join(events)}]"


class Schedule(Value):
    """Emission over time: rates, ramps, bursts and loops as one exact count.

    Examples
    --------
    >>> puff = Schedule([(0, 100), (1_000_000, 0)], interpolation="linear", bursts=[(0, 20)])
    >>> puff.count_at(0), puff.count_at(500_000), puff.count_at(9_000_000)
    (20, 57, 70)
    """

    rates: Field[list[tuple[int, Fraction]]] = Field(
        either(_RATE, pairs_of("`[[time, rate], ...]`", TIME, _RATE)).checked_by(_keys),
        "One rate, or keys at rising times. The rate is 0 before the first key, and the last key "
        "holds ever after.",
        unit="births a second",
        attribute=lambda self: [(time, Fraction(held, RATE_SCALE)) for time, held in self._keys],
    )
    interpolation: Field[Literal["step", "linear"]] = Field(
        choice("step", "linear"), "Holds each key's rate until the next key, or ramps to the next."
    )
    bursts = Field(
        pairs_of("`[[time, count], ...]`", TIME, whole()).checked_by(_bursts),
        "Many births at once, in order of time. Bursts at one time add up.",
    )
    loop_us = Field(
        optional(DURATION),
        "The time after which the rates and bursts start again. Part of a birth carries over.",
    )

    def __init__(
        self,
        rates: Number | Iterable[tuple[Integer, Number]] = 0,
        *,
        interpolation: Literal["step", "linear"] = "step",
        bursts: Iterable[tuple[Integer, Integer]] = (),
        loop_us: Integer | None = None,
    ) -> None:
        self._take(locals())

    @classmethod
    def from_distance(
        cls,
        trajectory: Trajectory,
        per_unit: Number,
        *,
        rate: Number = 0,
        bursts: Iterable[tuple[Integer, Integer]] = (),
    ) -> Schedule:
        """Emits `per_unit` particles for each unit that `trajectory` travels from time 0 on.

        Those births are on top of a steady `rate` and `bursts`. A teleport is no distance.

        >>> path = Trajectory([0, 1_000_000], [(0, 0, 0), (3, 4, 0)])
        >>> Schedule.from_distance(path, 10).count_at(2_000_000)
        50
        """
        legs = arguments.instance("trajectory", trajectory, Trajectory)._legs()
        density = arguments.as_meant("per_unit", per_unit)
        if density < 0:
            raise ValueError(f"per_unit must be at least 0, not {per_unit}")
        steady = held_rate("rate", rate)
        keys = {0: steady}
        for start_us, end_us, length in legs:
            if end_us > 0:
                # Rounded up, so that holding the rate loses no birth.
                held = steady + math.ceil(
                    density * length * 10**6 * RATE_SCALE / (end_us - start_us)
                )
                if held > MAX_RATE * RATE_SCALE:
                    raise ValueError(
                        f"per_unit={per_unit} gives more than 2**31 - 1 births a second from "
                        f"{wording.as_seconds(start_us)} s; if the trajectory jumps there, list "
                        "that sample in teleports"
                    )
                keys[max(start_us, 0)] = held
                keys[end_us] = steady
        schedule = cls.__new__(cls)
        given = {"interpolation": "step", "bursts": bursts, "loop_us": None}
        schedule._take(given, {"rates": list(keys.items())})
        schedule._by_distance = trajectory, density, Fraction(steady, RATE_SCALE)
        return schedule

    def _settle(self) -> None:
        #: Each key's time and held rate.
        self._keys: list[tuple[int, int]] = self._kept["rates"]
        self._by_distance: tuple[Trajectory, Fraction, Fraction] | None = None
        self._refuse_events_past_the_loop()
        keys, bursts = (np.array(rows, np.int64).tobytes() for rows in (self._keys, self.bursts))
        is_linear = self.interpolation == "linear"
        self._compiled = _core.make_schedule(keys, is_linear, bursts, self.loop_us or 0)

    def _refuse_events_past_the_loop(self) -> None:
        if not self.loop_us:
            return
        loop = wording.setting("loop_us", self.loop_us)
        for index, (time_us, _) in enumerate(self._keys):
            if time_us > self.loop_us:
                raise ValueError(
                    f"the time of {wording.name('rates')}[{index}] is {wording.time(time_us)}, "
                    f"past {loop}"
                )
        for index, (time_us, _) in enumerate(self.bursts):
            if time_us >= self.loop_us:
                raise ValueError(
                    f"bursts[{index}] is at {wording.time(time_us)}, which is not before {loop}; "
                    "a burst at the seam goes at 0"
                )

    def _contents(self) -> dict[str, Any]:
        return self._kept

    def _save(self) -> SavedState:
        """The rates are saved as they are held, which is exact and quick."""
        return {"keys" if name == "rates" else name: kept for name, kept in self._kept.items()}

    def _load(self, state: SavedState) -> None:
        self._take({}, state | {"rates": state["keys"]})

    def count_at(self, time_us: Integer) -> int:
        """The births up to and at `time_us`, which is also the last id. 0 before time 0."""
        count = _core.schedule_count(self._compiled, arguments.microseconds("time_us", time_us))
        if count < 0:
            raise OverflowError(f"by {time_us} microseconds ids would pass 2**63 - 1")
        return count

    def births(
        self, start_us: Integer | None, end_us: Integer, *, max_births: Integer | None = 50_000_000
    ) -> Records:
        """The BIRTH rows in (start_us, end_us], with their ages at `end_us`.

        Any window costs only its own births. A `start_us` of None starts at the beginning, which
        includes a burst at time 0. A window with more than `max_births` raises ValueError.

        >>> Schedule(10).births(None, 250_000).tolist()
        [(1, 100000.0, 150000.0), (2, 200000.0, 50000.0)]
        """
        limit = birth_limit(max_births)
        end_us = arguments.microseconds("end_us", end_us)
        if start_us is not None and arguments.microseconds("start_us", start_us) > end_us:
            raise ValueError(f"start_us is {start_us}, after end_us at {end_us}")
        count = self.count_at(end_us)
        if start_us is not None:
            count -= self.count_at(start_us)
        if count > limit:
            raise ValueError(
                f"the window holds {count:,} births, more than the limit of {limit:,}; "
                "take a shorter one, or raise max_births"
            )
        births = np.empty(count, BIRTH)
        _core.schedule_births(self._compiled, end_us, births)
        return births

    def __repr__(self) -> str:
        keys, bursts, loop_us = self._keys, self.bursts, self.loop_us
        if len(keys) == 1 and keys[0][0] == 0:
            parts = [show_rate(keys[0][1])]
        else:
            parts = [_show_events([f"({time}, {show_rate(rate)})" for time, rate in keys])]
        if self.interpolation != "step":
            parts.append(f"interpolation={self.interpolation!r}")
        if bursts:
            parts.append(f"bursts={_show_events(list(map(str, bursts)))}")
        if loop_us:
            parts.append(f"loop_us={loop_us}")
        return f"Schedule({', '.join(parts)})"


def birth_limit(max_births: Integer | None) -> int:
    """The most births that one call may return."""
    if max_births is None:
        return arrays.MAX_ROWS
    return min(arguments.whole("max_births", max_births), arrays.MAX_ROWS)


def as_schedule(rate: Number | Schedule) -> Schedule:
    """The `rate` argument of an emitter, an effect or an audit."""
    if isinstance(rate, Schedule):
        return rate
    if isinstance(rate, list | tuple):
        raise TypeError(
            "rate must be a number or a Schedule; for keys, pass Schedule([(time_us, rate), ...])"
        )
    if arguments.exact("rate", rate) <= 0:
        raise ValueError(
            f"rate must be positive, not {rate}; Schedule(0) is the way to start silent"
        )
    held_rate("rate", rate)  # so that a refusal names this argument, and not "rates"
    return Schedule(rate)


def last_event_us(schedule: Schedule) -> int:
    """The time of a schedule's last key or burst, or of the end of its loop."""
    events = schedule._keys[-1:] + schedule.bursts[-1:]
    return max([schedule.loop_us or 0, *(time_us for time_us, _ in events)])


def distance_arguments(schedule: Schedule, origin: object) -> tuple[Fraction, Fraction] | None:
    """The `per_unit` and `rate` of a schedule that `from_distance` made along this origin."""
    made_from = schedule._by_distance
    return made_from[1:] if made_from and made_from[0] == origin else None
