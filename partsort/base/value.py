"""Immutable objects that are compared, shown and pickled as the arguments that made them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .pickling import SavedState, Versioned


def _attribute(name: str) -> property:
    def read(holder: HoldsArguments) -> Any:
        value = holder._arguments[name]
        return list(value) if isinstance(value, list) else value  # a copy, as a list can change

    return property(read, doc=f"The argument `{name}`.")


class HoldsArguments(Versioned):
    """Each name that a subclass annotates is a read-only attribute, kept in `_arguments`."""

    _arguments: dict[str, Any]

    def __init_subclass__(cls) -> None:
        for name in cls.__annotations__:
            if not name.startswith("_"):
                setattr(cls, name, _attribute(name))

    def _save(self) -> SavedState:
        """Not the defaults, so that a new argument changes no pickle and no bake's stamp."""
        defaults = type(self).__init__.__kwdefaults__ or {}
        return {
            name: value
            for name, value in self._arguments.items()
            if name not in defaults or isinstance(value, np.ndarray) or value != defaults[name]
        }

    def _load(self, state: SavedState) -> None:
        type(self).__init__(self, **state)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self._save().items())
        return f"{type(self).__name__}({shown})"


class Value(HoldsArguments):
    """Equal to another of its class that has the same arguments."""

    def _identity(self) -> tuple[object, ...]:
        parts: list[object] = [type(self)]
        for value in self._arguments.values():
            if isinstance(value, np.ndarray):
                parts += [value.shape, value.tobytes()]
            else:
                parts.append(tuple(value) if isinstance(value, list) else value)
        return tuple(parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())
