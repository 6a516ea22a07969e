"""Times, which a file gives in seconds, under their names without ``_us``."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from ...base import arguments
from ...base.arguments import INT64_MAX


def microseconds(name: str, seconds: Any) -> int:
    """Rounded up, as a frame's time is."""
    time_us = math.ceil(arguments.as_meant(f"{name} (in seconds)", seconds) * 10**6)
    if abs(time_us) > INT64_MAX:
        raise ValueError(f"{name} must be under 9.2e12 seconds, not {arguments.brief(seconds)}")
    return time_us


def duration(name: str, seconds: Any, least_us: int = 1) -> int:
    if (time_us := microseconds(name, seconds)) < least_us:
        wanted = "a positive number of seconds" if least_us else "at least 0 seconds"
        raise ValueError(f"{name} must be {wanted}, not {seconds}")
    return time_us


def rising_times(name: str, seconds: Any, *, may_repeat: bool = False) -> list[int]:
    arguments.instance(name, seconds, list)
    times_us = [microseconds(f"a time in {name}", time) for time in seconds]
    for index in range(1, len(times_us)):
        gap_us = times_us[index] - times_us[index - 1]
        if gap_us < 0 or (gap_us == 0 and not may_repeat):
            raise ValueError(
                f"the times in {name} must rise, but {seconds[index]} s comes after "
                f"{seconds[index - 1]} s"
            )
    return times_us


def events(name: str, events: Any, loop: float | None) -> list[tuple[int, Any]]:
    """The keys of `rate`, or `bursts`. Their times are checked here, where they are in seconds."""
    pairs, are_bursts = arguments.pairs(name, events, "[seconds, value]"), name == "bursts"
    seconds = [time for time, _ in pairs]
    times_us = rising_times(name, seconds, may_repeat=are_bursts)
    if times_us and times_us[0] < 0:
        raise ValueError(f"the times in {name} start from 0, not {seconds[0]} s")
    if times_us and loop is not None:
        loop_us = duration("loop", loop)
        if are_bursts and times_us[-1] >= loop_us:
            raise ValueError(
                f"bursts has one at {seconds[-1]} s, which is not before loop = {loop}; a burst at "
                "the seam goes at 0"
            )
        if times_us[-1] > loop_us:
            raise ValueError(f"{name} has a key at {seconds[-1]} s, which is past loop = {loop}")
    return [(time_us, value) for time_us, (_, value) in zip(times_us, pairs, strict=True)]


def _duration_range(name: str, seconds: Any) -> tuple[int, int]:
    ends = seconds if isinstance(seconds, list) else [seconds] * 2
    ends_us = [duration(name, end) for end in ends]
    if len(ends_us) != 2 or ends_us[0] > ends_us[1]:
        raise ValueError(f"{name} must be a number or [least, most], not {arguments.brief(ends)}")
    return ends_us[0], ends_us[1]


#: The arguments whose time is anything but one positive duration.
_READERS: dict[str, Callable[[str, Any], object]] = {
    "lifetime_us": _duration_range,
    "ramp_us": partial(duration, least_us=0),
    "stretch_us": partial(duration, least_us=0),
    "times_us": rising_times,
}


def key_of(argument: str) -> str:
    return argument.removesuffix("_us")


def in_python_units(argument: str, value: Any) -> Any:
    """The value of an argument's key. Only a time changes."""
    if key_of(argument) == argument:
        return value
    return _READERS.get(argument, duration)(key_of(argument), value)


def as_seconds(time_us: int) -> str:
    return f"{Decimal(time_us).scaleb(-6).normalize():f}"


@contextlib.contextmanager
def naming_times_by_key() -> Iterator[None]:
    """For errors that name a time. Any that would give its value must be raised beforehand."""
    try:
        yield
    except ValueError as error:
        raise ValueError(re.sub(r"(?<=[a-z])_us\b", "", str(error))) from None
