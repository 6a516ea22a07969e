"""An order as a value, and the one table of the kinds that there are."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..base import arguments
from ..base.arguments import Vector
from ..base.arrays import Array
from ..base.pickling import Versioned
from ..base.table import TableLike, point_table
from .camera import METRICS, Camera, Metric
from .fades import check_fade, crossfade
from .particles import sort_particles
from .sorter import SteadySorter


class Sort(Protocol):
    """An order that has been started. It gives a frame's row numbers, or its DRAW rows."""

    def __call__(self, table: TableLike, camera: Camera | None = None) -> Array: ...


class Kind(NamedTuple):
    """All that jobs, commands and scene files know of a kind of order."""

    #: The settings that it uses.
    settings: tuple[str, ...]
    #: From those settings, as keywords, to a function of a table and the keyword `camera`.
    start: Callable[..., Callable[..., Array]]
    #: A frame depends on those before it, so frames cannot be split among workers.
    has_history: bool = False
    #: It reads each particle's depth, so a job needs a camera or a column ``view_depth``.
    needs_depth: bool = True
    #: It gives DRAW rows, so a file must be able to hold their shares.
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

#: Each setting's check, which gives the value as it is kept.
SETTINGS: dict[str, Callable[[Any], Any]] = {
    "depth_step": lambda step: arguments.float32("depth_step", step, positive=True),
    "tolerance": lambda tolerance: arguments.float32("tolerance", tolerance, positive=False),
    "band": lambda band: check_fade(1, band)[1],
    "pivot": lambda pivot: arguments.vector("pivot", pivot),
    "metric": lambda metric: arguments.choice("metric", metric, METRICS),
}
_DEFAULTS = {"tolerance": 0.01, "band": 1.0, "metric": "view"}


def kinds_that_use(setting: str) -> list[str]:
    return [name for name, kind in KINDS.items() if setting in kind.settings]


class Order(Versioned):
    """Which particle is drawn first: a kind of order, with its settings. Immutable.

    Every job, picture and scene takes one. A setting that the kind does not use is refused.

    Parameters
    ----------
    kind
        ``"rows"`` keeps the table's own order. ``"exact"`` is `sort_particles`, and ``"buckets"``
        is that with a step. ``"steady"`` is a `SteadySorter`, and ``"crossfade"`` is `crossfade`.
    depth_step
        The depth of a bucket, or of a cross-fade's slice. Those two kinds need it.
    tolerance
        How far out of order the steady order may leave a particle. It is 0.01 unless given.
    band, pivot
        As in `crossfade`.
    metric
        As in `Camera.depth`.

    Examples
    --------
    >>> sort = Order("steady", tolerance=0.1).start()
    >>> [sort({"id": [1, 2], "view_depth": [5.0, far]}).tolist() for far in (4.9, 5.05, 5.2)]
    [[0, 1], [0, 1], [1, 0]]
    """

    def __init__(
        self,
        kind: str,
        *,
        depth_step: float | None = None,
        tolerance: float | None = None,
        band: float | None = None,
        pivot: ArrayLike | None = None,
        metric: Metric = "view",
    ) -> None:
        self._kind = arguments.choice("order", kind, KINDS)
        used = KINDS[kind].settings
        given = {"depth_step": depth_step, "tolerance": tolerance, "band": band, "pivot": pivot}
        if SETTINGS["metric"](metric) != "view":
            given["metric"] = metric
        self._settings: dict[str, Any] = {
            name: value for name, value in _DEFAULTS.items() if name in used
        }
        for name, value in given.items():
            if value is None:
                continue
            if name not in used:
                users = ", ".join(kinds_that_use(name))
                raise ValueError(f"the order {kind!r} has no {name}, which is for {users}")
            self._settings[name] = SETTINGS[name](value)
        if "depth_step" in used and depth_step is None:
            raise ValueError(
                f"the order {kind!r} needs a depth_step; try a tenth of a sprite's width"
            )

    @property
    def kind(self) -> str:
        """The name of its kind."""
        return self._kind

    @property
    def depth_step(self) -> float | None:
        """The depth of a bucket or a slice, or None if the kind has none."""
        step: float | None = self._settings.get("depth_step")
        return step

    @property
    def tolerance(self) -> float | None:
        """The steady order's tolerance, or None for another kind."""
        tolerance: float | None = self._settings.get("tolerance")
        return tolerance

    @property
    def band(self) -> float | None:
        """The share of a slice in which a cross-fade draws twice, or None for another kind."""
        band: float | None = self._settings.get("band")
        return band

    @property
    def pivot(self) -> Vector | None:
        """The point from which a cross-fade counts its slices, or None."""
        pivot: Vector | None = self._settings.get("pivot")
        return pivot

    @property
    def metric(self) -> Metric:
        """How depth is measured."""
        metric: Metric = self._settings.get("metric", "view")
        return metric

    def start(self) -> Sort:
        """A function from ``(table, camera=None)`` to row numbers, or to DRAW rows.

        Each call of `start` gives a function with a history of its own.
        """
        return StartedOrder(self, KINDS[self._kind].start(**self._settings))

    def _save(self) -> dict[str, Any]:
        settings = {name: self._settings[name] for name in SETTINGS if name in self._settings}
        changed = {name: value for name, value in settings.items() if value != _DEFAULTS.get(name)}
        return {"kind": self._kind, **changed}

    def _load(self, state: dict[str, Any]) -> None:
        Order.__init__(self, **state)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Order) and self._save() == other._save()

    def __hash__(self) -> int:
        return hash(tuple(self._save().items()))

    def __repr__(self) -> str:
        settings = [f"{name}={value!r}" for name, value in self._save().items() if name != "kind"]
        return f"Order({', '.join([repr(self._kind), *settings])})"


class StartedOrder:
    """A class and not a closure, so that it copies and pickles with its history."""

    def __init__(self, order: Order, sort: Callable[..., Array]) -> None:
        self.order, self._sort = order, sort

    def __call__(self, table: TableLike, camera: Camera | None = None) -> Array:
        return self._sort(table, camera=camera)

    def __repr__(self) -> str:
        return f"<{self.order!r}, started>"
