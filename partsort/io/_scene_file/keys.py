"""The keys of a table, and what a wrong one may have meant."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from typing import Any

from ...base import arguments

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


def _hint(key: str, known: Collection[str]) -> str:
    word = key.lower()
    if word == "instances" and word not in known:
        return "it goes at the top of the file, before the first table"
    meant = [name for name in _OTHER_WORDS.get(word, ()) if name in known]
    meant = meant or [name for name in known if name == f"{word}_deg"]
    meant = meant or difflib.get_close_matches(word, known, 1, _CLOSE_SPELLING)
    if meant:
        return f"did you mean {' or '.join(map(repr, meant))}?"
    if len(known) > _MOST_KEYS_LISTED:
        return "the manual's reference lists the keys"
    return f"the keys are {', '.join(known)}"


def checked_table(
    value: Any, known: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"must be a table with keys such as {', '.join(list(known)[:3])}")
    for key in value:
        if key not in known:
            unit = " Times are in seconds." if key.endswith("_us") else ""
            raise ValueError(f"unknown key {arguments.brief(key)}; {_hint(key, known)}{unit}")
    for key in required:
        if key not in value:
            raise ValueError(f"the key {key!r} is missing")
    return value


def folded(word: Any) -> Any:
    return word.lower() if isinstance(word, str) else word
