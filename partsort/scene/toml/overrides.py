"""Changes to a scene file's keys, given beside the file: ``{"fps": 30, "smoke.rate": 450}``."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...base import arguments

#: An override of either key takes the place of both.
_WAYS_TO_GIVE_INSTANCES = ("instance", "instances")


def _as_in_toml(value: Any) -> Any:
    """The value as a file would give it, with lists in place of tuples and arrays."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_as_in_toml(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _as_in_toml(item) for key, item in value.items()}
    return value


def _find_effect(effects: Any, key: str) -> tuple[dict[str, Any], str]:
    """The table of the effect that `key` begins with, and the rest of the key."""
    tables = [table for table in effects if isinstance(table, dict)]
    names = [str(table["name"]) for table in tables if "name" in table]
    labelled = [(f"effect.{number}", table) for number, table in enumerate(tables, 1)]
    labelled += [(str(table["name"]), table) for table in tables if "name" in table]
    # The longest name that fits, since a name may have dots of its own.
    label = max((name for name, _ in labelled if key.startswith(f"{name}.")), key=len, default=None)
    if label is None:
        wanted = key.partition(".")[0]
        if wanted == "effect":
            raise ValueError(f"the effects are numbered from 1 to {len(tables)}")
        nearest = difflib.get_close_matches(wanted, names, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else "the first is also effect.1"
        raise ValueError(f"no effect has the name {arguments.brief(wanted)}; {hint}")
    found = [table for name, table in labelled if name == label]
    if len(found) > 1:
        raise ValueError(f"{len(found)} effects have the name {label!r}; use effect.1 and so on")
    return found[0], key.removeprefix(f"{label}.")


def _find_instance(instances: Any, key: str) -> tuple[dict[str, Any], str]:
    """The table that a key such as ``instance.2.start`` begins with, and the rest of the key."""
    tables = [table for table in instances if isinstance(table, dict)]
    number, _, rest = key.removeprefix("instance.").partition(".")
    if not tables:
        raise ValueError("the file has no [[instance]]")
    if not (number.isdecimal() and 1 <= int(number) <= len(tables) and rest):
        raise ValueError(
            f"the instances are numbered from 1 to {len(tables)}, as in instance.1.start"
        )
    return tables[int(number) - 1], rest


def _is_of_an_instance(effects: Any, key: str) -> bool:
    """Whether an override's key means an instance, and not an effect called "instance"."""
    names = [table.get("name") for table in effects if isinstance(table, dict)]
    if not key.startswith("instance."):
        return False
    return key.split(".")[1].isdecimal() or "instance" not in names


def apply_overrides(top: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Changes a file's keys in `top`. Returns the changes to [sort], which amend its order."""
    sort_changes: dict[str, Any] = {}
    for key, value in overrides.items():
        arguments.instance("the key of an override", key, str)
        first = key.partition(".")[0]
        with arguments.naming(f"the override {arguments.brief(key)}"):
            if first == "sort" and key != first:
                table, path = sort_changes, key.removeprefix("sort.")
            elif first in (key, "camera"):
                table, path = top, key
                if key in _WAYS_TO_GIVE_INSTANCES:
                    for way in _WAYS_TO_GIVE_INSTANCES:
                        top.pop(way, None)
            elif _is_of_an_instance(top.get("effect", []), key):
                table, path = _find_instance(top.get("instance", []), key)
            else:
                table, path = _find_effect(top.get("effect", []), key)
            *outer_keys, last_key = path.split(".")
            for outer_key in outer_keys:
                table = table.setdefault(outer_key, {})
                if not isinstance(table, dict):
                    raise ValueError(f"{outer_key} is not a table, so give its whole value")
            table[last_key] = _as_in_toml(value)
    return sort_changes
