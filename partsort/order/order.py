"""An order as a value."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from ..base import arguments
from ..base.arguments import Vector
from ..base.pickling import Versioned
from .camera import Metric
from .kinds import KINDS, SETTINGS, Sort, StartedOrder, kinds_that_use

_DEFAULTS = {"tolerance": 0.01, "band": 1.0, "metric": "view"}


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
