"""An order as a value."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ..base import arguments
from ..base.field_types import LENGTH, POSITIVE, VECTOR, choice, number, optional
from ..base.value import Field, Value, fields_of
from .camera import METRICS, Metric
from .kinds import KINDS, Sort, StartedOrder, kinds_that_use

#: The value that a setting has in a kind that uses the setting, unless another is given.
_USUAL = {"tolerance": 0.01, "band": 1.0}


class Order(Value):
    """Which particle is drawn first: a kind of order, with its settings.

    Every job, picture and scene takes an `Order`. A setting that the kind does not use is refused.
    ``"rows"`` keeps the table's own order. ``"exact"`` is `sort_particles`, and ``"buckets"`` is
    `sort_particles` with a step. ``"steady"`` is a `SteadySorter`, and ``"crossfade"`` is
    `crossfade`.

    Examples
    --------
    >>> sort = Order("steady", tolerance=0.1).start()
    >>> [sort({"id": [1, 2], "view_depth": [5.0, far]}).tolist() for far in (4.9, 5.05, 5.2)]
    [[0, 1], [0, 1], [1, 0]]
    """

    kind = Field(
        choice(*KINDS).checked_by(lambda _, given: str(arguments.choice("order", given, KINDS))),
        "The kind of order in which particles are drawn.",
    )
    depth_step = Field(
        optional(POSITIVE), "The depth of a bucket, or of a cross-fade's slice. Both kinds need it."
    )
    tolerance = Field(
        optional(LENGTH),
        "How far out of order the steady order may leave a particle. It is "
        f"{_USUAL['tolerance']} unless it is given.",
        attribute=lambda self: self._settings.get("tolerance"),
    )
    band = Field(
        optional(number(above=0, most=1, is_float32=True)),
        "The share of a slice in which a cross-fade draws a particle twice. It is "
        f"{_USUAL['band']:g} unless it is given.",
        attribute=lambda self: self._settings.get("band"),
    )
    pivot = Field(optional(VECTOR), "The point from which a cross-fade counts its slices.")
    metric = Field(
        choice(*METRICS), "Measures depth along the view, or as the distance to the eye."
    )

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
        self._take(locals())

    def _settle(self) -> None:
        kind, used = self.kind, KINDS[self.kind].settings
        for name in self._stated():
            if name not in ("kind", *used):
                users = ", ".join(kinds_that_use(name))
                raise ValueError(f"the order {kind!r} has no {name}, which is for {users}")
        if "depth_step" in used and self.depth_step is None:
            raise ValueError(
                f"the order {kind!r} needs a depth_step, as in Order({kind!r}, depth_step=0.1); "
                "try a tenth of a sprite's width"
            )
        settled = self._kept | _USUAL | self._stated()
        self._settings = {name: settled[name] for name in used}

    def start(self) -> Sort:
        """A function from ``(table, camera=None)`` to row numbers, or to DRAW rows.

        Each call of `start` gives a function with a history of its own.
        """
        return StartedOrder(self, KINDS[self.kind].start(**self._settings))

    def __repr__(self) -> str:
        settings = [
            f"{name}={value!r}"
            for name, value in self._stated().items()
            if name != "kind" and value != _USUAL.get(name)
        ]
        return f"Order({', '.join([repr(self.kind), *settings])})"


#: The fields that a job also takes loose, as keywords or flags.
SETTINGS = {name: field for name, field in fields_of(Order).items() if name != "kind"}
