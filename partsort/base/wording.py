"""How a message words a time: Python speaks microseconds, and a scene file speaks seconds."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator
from decimal import Decimal

_is_in_seconds = contextvars.ContextVar("is_in_seconds", default=False)


@contextlib.contextmanager
def in_seconds() -> Iterator[None]:
    """Makes messages speak seconds, while values are made from a scene file."""
    token = _is_in_seconds.set(True)
    try:
        yield
    finally:
        _is_in_seconds.reset(token)


def is_in_seconds() -> bool:
    return _is_in_seconds.get()


def key_of(argument: str) -> str:
    """The key that a scene file has for an argument."""
    return "rate" if argument == "rates" else argument.removesuffix("_us")


def name(argument: str) -> str:
    return key_of(argument) if is_in_seconds() else argument


def as_seconds(time_us: int) -> str:
    return f"{Decimal(int(time_us)).scaleb(-6).normalize():f}"


def time(time_us: int) -> str:
    return f"{as_seconds(time_us)} s" if is_in_seconds() else str(time_us)


def setting(argument: str, time_us: int) -> str:
    """An argument with its time, as the user would type the two."""
    if is_in_seconds():
        return f"{key_of(argument)} = {as_seconds(time_us)}"
    return f"{argument}={time_us}"
