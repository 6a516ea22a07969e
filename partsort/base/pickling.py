"""Pickles hold a plain state with a version, so that private names are free to change."""

from __future__ import annotations

import abc
from types import FunctionType
from typing import Any, TypeAlias

from ..stored import upgraded_state

#: A state with no mark is of version 1. Each version has samples in tests/data/stored.
VERSION = 4

#: What a pickle holds. Its keys and their types differ by class and by version.
SavedState: TypeAlias = dict[str, Any]


class Versioned(abc.ABC):
    """Copies and pickles as the dict that `_save` gives: builtins, arrays and public classes."""

    @abc.abstractmethod
    def _save(self) -> SavedState: ...

    @abc.abstractmethod
    def _load(self, state: SavedState) -> None:
        """Restores the object from a state that `_save` gave."""

    def __getstate__(self) -> SavedState:
        return {"version": VERSION, **self._save()}

    def __setstate__(self, state: SavedState) -> None:
        state = dict(state)
        version = state.pop("version", 1)
        if version > VERSION:
            raise ValueError(
                f"this {type(self).__name__} was pickled by a newer partsort (state version "
                f"{version}, and this one reads up to {VERSION}); upgrade partsort"
            )
        self._load(upgraded_state(type(self), state))


def give_public_home(module: str, *exported: object) -> None:
    """Has pickles name these classes and functions by a public module, which never moves."""
    for member in exported:
        if isinstance(member, type | FunctionType):
            member.__module__ = module
