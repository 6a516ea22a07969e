"""What the checks ask of a user's engine, as types.

An answer whose type is `object` may take several forms, and is checked when the engine gives it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Protocol, SupportsInt, TypeAlias

from numpy.typing import ArrayLike

from ..base.arrays import Array


class ShowsBirths(Protocol):
    """An emitter whose step gives its births: their count, a list of births, or a table."""

    def step(self, end_us: int, /) -> object: ...


class ShowsAges(Protocol):
    """An emitter that shows only the ages of its live particles."""

    def ages_us(self, end_us: int, /) -> ArrayLike: ...


class ShowsDistances(Protocol):
    """An emitter that shows only how far its particles have gone, at one unit a second."""

    def distances(self, end_us: int, /) -> ArrayLike: ...


class HasSort(Protocol):
    """A sorter that keeps a history, and gives each frame's rows in draw order."""

    def sort(self, particles: Array, /) -> ArrayLike: ...


#: An emitter may also have ``skip_to(end_us)``, ``set_rate(rate)`` and ``trail(end_us)``.
EmitterEngine: TypeAlias = ShowsBirths | ShowsAges | ShowsDistances
#: Gives an integer for each row of an array: a row number, or a key.
IntegersOfRows: TypeAlias = Callable[[Array], ArrayLike]
LastOrder: TypeAlias = Callable[[], Iterable[SupportsInt]]
SteadyEngine: TypeAlias = HasSort | IntegersOfRows
MakeSteady: TypeAlias = Callable[[float], SteadyEngine] | Callable[[], SteadyEngine]
