"""Pickles hold a plain state with a version, so that private names are free to change."""

from __future__ import annotations

import abc
from typing import Any, TypeAlias

#: Version 1 had no mark. Each version has samples in tests/data/stored.
VERSION = 3

#: What a pickle holds. Its keys and their types differ by class and by version.
SavedState: TypeAlias = dict[str, Any]


class Versioned(abc.ABC):
    """Copies and pickles as the dict that `_save` gives: builtins, arrays and public classes."""

    @abc.abstractmethod
    def _save(self) -> SavedState: ...

    @abc.abstractmethod
    def _load(self, state: SavedState) -> None:
        """Takes the state of any version so far."""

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
        self._load(state)
