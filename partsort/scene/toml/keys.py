"""A table's keys as a value's arguments."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from ...base import arguments, wording
from ...base.arguments import INT64_MAX
from ...base.value import REQUIRED, Field, fields_of
from ...formats.files import in_file

_Made = TypeVar("_Made")


def checked_table(
    value: Any, known: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"must be a table with keys such as {', '.join(list(known)[:3])}")
    for key in value:
        if key not in known:
            unit = " Times are in seconds." if key.endswith("_us") else ""
            hint = wording.hint(key, known)
            if key.lower() == "instances":
                hint = "it goes at the top of the file, before the first table"
            raise ValueError(f"unknown key {arguments.brief(key)}; {hint}{unit}")
    for key in required:
        if key not in value:
            raise ValueError(f"the key {key!r} is missing")
    return value


def microseconds(key: str, seconds: Any) -> int:
    """A key's seconds as microseconds, rounded up as a frame's time is."""
    time_us = math.ceil(arguments.as_meant(f"{key} (in seconds)", seconds) * 10**6)
    if abs(time_us) > INT64_MAX:
        raise ValueError(f"{key} must be under 9.2e12 seconds, not {arguments.brief(seconds)}")
    return time_us


def as_argument(field: Field[Any], given: Any) -> Any:
    """A key's value in Python's form: times in microseconds, words as listed, tables as values."""
    key = wording.key_of(field.name)
    if field.type.held_class and not isinstance(given, field.type.held_class):
        with in_file(key):
            return read_value(field.type.held_class, given)
    if field.is_time:
        if isinstance(given, list) and field.type.schema.get("type") != "number":
            return [microseconds(key, item) for item in given]
        return microseconds(key, given)
    if isinstance(given, list) and field.type.words:
        return [as_argument(field, item) for item in given]
    if isinstance(given, str):
        return next((word for word in field.type.words if word.lower() == given.lower()), given)
    return given


def arguments_in(kind: type, keys: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a class of values that are among the keys."""
    return {
        name: as_argument(field, keys[wording.key_of(name)])
        for name, field in fields_of(kind).items()
        if wording.key_of(name) in keys
    }


def read_value(kind: type[_Made], table: Any) -> _Made:
    """Makes a value from a table whose keys are the value's fields."""
    defaults = {wording.key_of(name): field.default for name, field in fields_of(kind).items()}
    required = [key for key, default in defaults.items() if default is REQUIRED]
    return kind(**arguments_in(kind, checked_table(table, defaults, required)))
