"""The one table of the kinds of order, and an order that has been started."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from ..base.arrays import Array
from ..base.pickling import SavedState, Versioned
from ..base.table import TableLike, point_table
from .camera import Camera, Metric
from .fades import crossfade
from .particles import sort_particles
from .sorter import SteadySorter

if TYPE_CHECKING:
    from .order import Order


class Sort(Protocol):
    """An order that has been started. It gives a frame's row numbers, or its DRAW rows."""

    def __call__(self, table: TableLike, camera: Camera | None = None) -> Array: ...


class Kind(NamedTuple):
    """All that jobs, commands and scene files know of a kind of order."""

    #: The settings that the kind uses.
    settings: tuple[str, ...]
    #: From those settings, as keywords, to a function of a table and the keyword `camera`.
    start: Callable[..., Callable[..., Array]]
    #: A frame depends on the frames before it, so frames cannot be split among workers.
    has_history: bool = False
    #: The kind reads each particle's depth, so a job needs a camera or a column ``view_depth``.
    needs_depth: bool = True
    #: The kind gives DRAW rows, so a file must be able to hold their shares.
    gives_draws: bool = False


def _rows_as_they_come(table: TableLike, *, camera: Camera | None) -> Array:
    return np.arange(point_table("the table", table).count, dtype=np.uint32)


def _without_history(sort: Callable[..., Array]) -> Callable[..., Callable[..., Array]]:
    """The `start` of a kind that is one function, which takes the settings by their names."""
    return lambda **settings: functools.partial(sort, **settings)


def _start_steady(tolerance: float, metric: Metric) -> Callable[..., Array]:
    return functools.partial(SteadySorter(tolerance, snapshot=False).sort, metric=metric)


KINDS = {
    "rows": Kind((), _without_history(_rows_as_they_come), needs_depth=False),
    "buckets": Kind(("depth_step", "metric"), _without_history(sort_particles)),
    "exact": Kind(("metric",), _without_history(sort_particles)),
    "steady": Kind(("tolerance", "metric"), _start_steady, has_history=True),
    "crossfade": Kind(
        ("depth_step", "band", "pivot", "metric"), _without_history(crossfade), gives_draws=True
    ),
}


def kinds_that_use(setting: str) -> list[str]:
    return [name for name, kind in KINDS.items() if setting in kind.settings]


class StartedOrder(Versioned):
    """An order in use. It is a class, not a closure, so that its history copies and pickles."""

    def __init__(self, order: Order, sort: Callable[..., Array]) -> None:
        self.order, self._sort = order, sort

    def __call__(self, table: TableLike, camera: Camera | None = None) -> Array:
        return self._sort(table, camera=camera)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy is started by its order, since this class has no public name."""
        return operator.methodcaller("start"), (self.order,), self.__getstate__()

    def _save(self) -> SavedState:
        has_history = KINDS[self.order.kind].has_history
        return {"order": self.order, "sort": self._sort if has_history else None}

    def _load(self, state: SavedState) -> None:
        self.order, self._sort = state["order"], state["sort"] or self._sort

    def __repr__(self) -> str:
        return f"<{self.order!r}, started>"
