"""The order that a job was asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..base import arguments
from ..base.arrays import Array
from ..order.fades import check_fade, crossfade
from ..order.particles import kernel_step, sort_particles
from ..order.sorter import SteadySorter
from ._formats.record import Format

#: From a table, and the keywords camera and metric, to row numbers or DRAW rows.
Sort = Callable[..., Array]
#: The names by which pictures ask for an order.
ORDERS = ("rows", "buckets", "exact", "steady", "crossfade")
_KINDS = ("depth_step", "steady", "crossfade")


class Ordering(NamedTuple):
    """With none of the first three, the order is exact."""

    depth_step: float | None = None
    steady: float | None = None
    crossfade: float | None = None
    band: float | None = None
    pivot: Any = None

    def kinds(self) -> list[str]:
        return [kind for kind in _KINDS if getattr(self, kind) is not None]

    def over(self, scene: Ordering) -> Ordering:
        """These settings, with the scene's where they leave the choice open."""
        if self.kinds() and self.crossfade is None:
            return self
        given = {name: value for name, value in self._asdict().items() if value is not None}
        return (scene._replace(depth_step=None, steady=None) if self.kinds() else scene)._replace(
            **given
        )

    def start(self) -> Sort:
        """Checks the settings, and gives a sort with no history yet."""
        if len(kinds := self.kinds()) > 1:
            raise ValueError(f"{kinds[0]} and {kinds[1]} are two different orders; choose one")
        if self.crossfade is not None:
            step, band = check_fade(
                self.crossfade, 1 if self.band is None else self.band, "crossfade"
            )
            pivot = None if self.pivot is None else arguments.vector("pivot", self.pivot)
            return partial(crossfade, depth_step=step, band=band, pivot=pivot)
        if self.band is not None or self.pivot is not None:
            raise ValueError("band and pivot apply only to crossfade")
        if self.steady is not None:
            name = "steady, a tolerance such as 0.01,"
            tolerance = arguments.float32(name, self.steady, positive=False)
            return SteadySorter(tolerance, snapshot=False).sort
        kernel_step(self.depth_step)
        return partial(sort_particles, depth_step=self.depth_step)

    def check_kept_by(self, form: Format) -> None:
        if self.crossfade is not None and "any column" not in form.keeps:
            raise ValueError(
                f"{form.name} has no place for fade_start and fade_end, so each particle would "
                "show twice; write .ply, .npy, .csv or USD"
            )
