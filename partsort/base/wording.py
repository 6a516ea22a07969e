"""How messages word times, which Python has in microseconds and a scene file in seconds, and what
a wrong name may have meant."""

from __future__ import annotations

import contextlib
import contextvars
import difflib
from collections.abc import Collection, Iterator
from decimal import Decimal

_is_in_seconds = contextvars.ContextVar("is_in_seconds", default=False)
_CLOSE_SPELLING = 0.75  # difflib's ratio; one slip in four letters
_MOST_KEYS_LISTED = 9
#: What other tools call things, and the keys that could be meant.
_OTHER_WORDS = {
    "gravity": ["acceleration"],
    "force": ["acceleration"],
    "spread": ["cone_deg", "velocity_spread"],
    "angle": ["cone_deg", "rotation_deg"],
    "radius": ["size", "origin_radius", "disc", "sphere"],
    "scale": ["size", "size_scale"],
    "position": ["origin", "eye", "point"],
    "life": ["lifetime"],
    "duration": ["lifetime", "frames", "stop"],
    "time": ["start"],
    "count": ["bursts"],
    "amount": ["rate", "bursts"],
    "damping": ["drag"],
    "noise": ["turbulence"],
    "alpha": ["color", "opacity"],
    "bounciness": ["restitution"],
    "vortex": ["orbit"],
    "fov": ["fov_y_deg"],
    "look_at": ["target"],
}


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


def hint(wrong: str, known: Collection[str]) -> str:
    """Which of the known keys or arguments a wrong one may have meant."""
    word, by_key = key_of(wrong.lower()), {key_of(name): name for name in known}
    meant = [key for key in (word, *_OTHER_WORDS.get(word, ())) if key in by_key]
    meant = meant or [key for key in by_key if key == f"{word}_deg"]
    meant = meant or difflib.get_close_matches(word, by_key, 1, _CLOSE_SPELLING)
    if meant:
        return f"did you mean {' or '.join(repr(by_key[key]) for key in meant)}?"
    noun = "keys" if is_in_seconds() else "arguments"
    if len(known) > _MOST_KEYS_LISTED:
        return f"the manual's reference lists the {noun}"
    return f"the {noun} are {', '.join(known)}"
