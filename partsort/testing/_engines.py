"""What the checks ask of a user's engine, as types.

An answer whose type is `object` may take several forms, and is checked when it comes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Literal, Protocol, SupportsInt, TypeAlias

from numpy.typing import ArrayLike

from ..base.arrays import Array
from ..emit.schedule import Schedule, arguments_of


class ShowsBirths(Protocol):
    """An emitter whose step gives its births: their count, a list of them, or a table."""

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


#: It may also have ``skip_to(end_us)`` and ``set_rate(rate)``.
EmitterEngine: TypeAlias = ShowsBirths | ShowsAges | ShowsDistances
#: Gives an integer for each row of an array: a row number, or a key.
IntegersOfRows: TypeAlias = Callable[[Array], ArrayLike]
LastOrder: TypeAlias = Callable[[], Iterable[SupportsInt]]
SteadyEngine: TypeAlias = HasSort | IntegersOfRows
MakeSteady: TypeAlias = Callable[[float], SteadyEngine] | Callable[[], SteadyEngine]


class DescribedSchedule(Schedule):
    """A schedule that shows its arguments, for an engine to build its own from."""

    @classmethod
    def of(cls, schedule: Schedule) -> DescribedSchedule:
        """An equal schedule that shows its arguments."""
        rates, interpolation, bursts, loop_us = arguments_of(schedule)
        return cls(rates, interpolation=interpolation, bursts=bursts, loop_us=loop_us)

    @property
    def rates(self) -> list[tuple[int, Fraction]]:
        """The keys, as (time_us, births a second)."""
        return arguments_of(self).rates

    @property
    def interpolation(self) -> Literal["step", "linear"]:
        """How the rate goes from one key to the next."""
        return arguments_of(self).interpolation

    @property
    def bursts(self) -> list[tuple[int, int]]:
        """The bursts, as (time_us, count)."""
        return arguments_of(self).bursts

    @property
    def loop_us(self) -> int | None:
        """The time after which it starts again, if it does."""
        return arguments_of(self).loop_us
