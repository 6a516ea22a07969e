"""From a frame's table to the rows that a file holds, in draw order."""

from __future__ import annotations

import numpy as np

from ..base.arguments import naming
from ..base.arrays import Array, RowNumbers
from ..base.schema import AXES
from ..base.table import Table, TableLike
from ..formats.files import log
from ..formats.record import Format
from ..order.camera import Camera
from ..order.choice import ChosenOrder, has_history
from ..order.draws import drawn_table, has_fades
from ..order.fades import DRAW
from ..order.kinds import KINDS
from ..order.order import Order
from ..order.particle_table import ParticleTable, has_identity, list_rows, non_finite_rows
from ..sort.radix import radix_argsort
from .particles import Frame, with_row_ids


def check_can_split(order: ChosenOrder) -> None:
    if has_history(order):
        raise ValueError(
            "an order with a history, as the steady one has, needs its frames in sequence, so it "
            "cannot be split among workers; use one, or give --order exact"
        )


def _by_id(points: TableLike, camera: Camera | None = None) -> Array:
    """The order of the ids. Rows that have no ids, or that are draws, stay as they are."""
    table = Table("the frame", points)
    if "id" not in table or has_fades(table):
        return np.arange(table.count, dtype=np.uint32)
    return radix_argsort(table.numbers("id"))


def _rows_without_depth(particles: ParticleTable, quarantine: bool) -> RowNumbers:
    """The rows whose depth is not finite, which are refused unless they are to be left out."""
    if particles.camera is None and "view_depth" not in particles.table:
        return np.empty(0, np.uint32)
    bad_rows = non_finite_rows(particles.depth())
    if len(bad_rows) and not quarantine:
        names = AXES if particles.camera else ("view_depth",)
        columns = particles.table.position() if particles.camera else [particles.depth()]
        culprits = [
            f"column {name!r}"
            for name, column in zip(names, columns, strict=True)
            if len(non_finite_rows(column[bad_rows[:1]]))
        ]
        raise ValueError(
            f"{culprits[0] if culprits else 'the depth'} is not finite in float32 at "
            f"{list_rows(bad_rows)} (from 0); --quarantine leaves such rows out"
        )
    return bad_rows


class FrameSorter:
    """Puts one frame after another in an order. A sorter pickles, so a worker can use it.

    The order None is the order of the ids. `output_format` is refused if it cannot hold a
    cross-fade's draws and the order gives some. The options are those of `bake`.
    """

    def __init__(
        self,
        order: ChosenOrder | None,
        output_format: Format | None = None,
        *,
        quarantine: bool = False,
        add_ids: bool = False,
    ) -> None:
        self.order, self.quarantine, self.add_ids = order, quarantine, add_ids
        self._sort = _by_id if order is None else order.start()
        self.needs_depth = isinstance(order, Order) and KINDS[order.kind].needs_depth
        self._gives_draws = isinstance(order, Order) and KINDS[order.kind].gives_draws
        self._format_without_draws = None
        if output_format and "any column" not in output_format.keeps:
            self._format_without_draws = output_format.name
        if self._gives_draws:
            self._check_format_holds_draws()

    def _check_format_holds_draws(self) -> None:
        if self._format_without_draws:
            raise ValueError(
                f"{self._format_without_draws} has no place for fade_start and fade_end, so each "
                "particle would show twice; write .ply, .npy, .csv or USD"
            )

    def rows(self, frame: Frame, camera: Camera | None, place: str) -> Array:
        """The frame's rows in order, or under a cross-fade a row for each draw.

        `place` names the frame in the warning about rows that are left out.
        """
        if self.order in (None, Order("rows")):
            points = frame.rows
        else:
            points = frame.particles(always_drops_fades=self._gives_draws)
        table = Table("the frame", points)
        if self.needs_depth and table.count and not (camera or "view_depth" in table):
            raise ValueError(
                "it has no view_depth column, so a camera is needed: give camera=, or on the "
                "command line --eye and --target, or --camera"
            )
        if self.add_ids and "id" not in table:
            points = with_row_ids(table)
            table = Table("the frame", points)
        if not table.count:
            return drawn_table(table, self._sort(table.records(), camera))
        if self.order is not None and not has_identity(table):
            log.info("the points have no ids, so their row numbers stand in")
            points = with_row_ids(table)
        order = self._order_of_finite_rows(points, camera, place)
        if order.dtype == DRAW:  # only now is it known whether a user's function cross-fades
            self._check_format_holds_draws()
        return drawn_table(table, order)

    def _order_of_finite_rows(self, points: TableLike, camera: Camera | None, place: str) -> Array:
        """Rows that have no finite depth are refused, or under `quarantine` left out."""
        particles = ParticleTable(points, camera, "view", "the frame")
        if not self.quarantine:
            try:
                return self._sort(points, camera)
            except ValueError:
                _rows_without_depth(particles, quarantine=False)  # which words that cause better
                raise
        bad_rows = _rows_without_depth(particles, quarantine=True)
        if not len(bad_rows):
            return self._sort(points, camera)
        log.warning("%s: left out %s, not finite", place, list_rows(bad_rows))
        kept_rows = np.delete(np.arange(particles.count, dtype=np.uint32), bad_rows)
        with naming("among the rows that are kept"):
            order = self._sort(particles.table.take(kept_rows), camera)
        if order.dtype != DRAW:
            return np.asarray(kept_rows[order])
        order["row"] = kept_rows[order["row"]]
        return order
