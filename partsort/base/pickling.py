"""Pickles hold a plain state with a version, so that private names are free to change."""

from __future__ import annotations

import abc
from typing import Any

#: Version 1 had no mark. Each version has samples in tests/data/stored.
VERSION = 3


class Versioned(abc.ABC):
    """Copies and pickles as the dict that `_save` gives: builtins, arrays and public classes."""

    @abc.abstractmethod
    def _save(self) -> dict[str, Any]: ...

    @abc.abstractmethod
    def _load(self, state: dict[str, Any]) -> None:
        """Takes the state of any version so far."""

    def __getstate__(self) -> dict[str, Any]:
        return {"version": VERSION, **self._save()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("version", 1)) > VERSION:
            raise ValueError(
                f"this {type(self).__name__} was pickled by a newer partsort (state version "
                f"{version}, and this one reads up to {VERSION}); upgrade partsort"
            )
        self._load(state)
