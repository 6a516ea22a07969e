"""What `bake` and `sort_files` share: the order of a job that writes, and each frame's rows."""

from __future__ import annotations

import numpy as np

from ..base.arguments import naming
from ..base.arrays import Array, RowNumbers
from ..base.schema import AXES
from ..base.table import Table, TableLike
from ..order.camera import Camera
from ..order.choice import ChosenOrder, OrderLike, Settings, has_history
from ..order.draws import drawn_table, has_fades
from ..order.fades import DRAW
from ..order.kinds import KINDS, Sort
from ..order.order import Order
from ..order.particle_table import ParticleTable, has_identity, list_rows, non_finite_rows
from ._formats.record import Format
from .files import log
from .particles import with_row_ids, without_fades
from .source import Source


def choose_order(source: Source, order: OrderLike | None, keywords: Settings) -> ChosenOrder | None:
    """None if neither the caller nor the scene asks for one, and there is no camera to sort for."""
    has_none = order is None and source.own_order is None and not source.has_camera
    (chosen,) = source.choose_orders([order], keywords, "rows" if has_none else "exact")
    return None if has_none else chosen


def _gives_draws(order: ChosenOrder | None) -> bool:
    return isinstance(order, Order) and KINDS[order.kind].gives_draws


def _refuse_draws_in(output_format: Format) -> None:
    if "any column" not in output_format.keeps:
        raise ValueError(
            f"{output_format.name} has no place for fade_start and fade_end, so each particle "
            "would show twice; write .ply, .npy, .csv or USD"
        )


def check_order(order: ChosenOrder | None, source: Source, output_format: Format) -> None:
    """Refuses, before anything is written, an order that this job cannot give."""
    if _gives_draws(order):
        _refuse_draws_in(output_format)
    if source.scene and not source.has_camera and _needs_depth(order):
        assert isinstance(order, Order)
        raise ValueError(f"the order {order.kind!r} needs a camera, and the scene has none")


def check_can_split(order: ChosenOrder | None) -> None:
    if order is not None and has_history(order):
        raise ValueError(
            "an order with a history, as the steady one has, needs its frames in sequence, so it "
            "cannot be split among workers"
        )


def _needs_depth(order: ChosenOrder | None) -> bool:
    return isinstance(order, Order) and KINDS[order.kind].needs_depth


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
            f"{list_rows(bad_rows)} (from 0); sort --quarantine leaves such rows out"
        )
    return bad_rows


def in_draw_order(
    points: TableLike, sort: Sort, camera: Camera | None, *, quarantine_as: str | None = None
) -> Array:
    """A table's rows in an order, or under a cross-fade a row for each draw.

    Rows that have no finite depth are refused. With `quarantine_as`, which names the frame, they
    are left out and reported.
    """
    table = Table("the frame", points)
    if not table.count:
        return drawn_table(table, sort(table.records(), camera))
    if not has_identity(table):
        log.info("the points have no ids, so their row numbers stand in")
        points = with_row_ids(table)
    particles = ParticleTable(points, camera, "view", "the frame")
    if quarantine_as is None:
        try:
            return drawn_table(table, sort(points, camera))
        except ValueError:
            _rows_without_depth(particles, quarantine=False)  # it has better words for that cause
            raise
    bad_rows = _rows_without_depth(particles, quarantine=True)
    if not len(bad_rows):
        return drawn_table(table, sort(points, camera))
    log.warning("%s: left out %s, not finite", quarantine_as, list_rows(bad_rows))
    kept_rows = np.delete(np.arange(table.count, dtype=np.uint32), bad_rows)
    with naming("among the rows that are kept"):
        order = sort(particles.table.take(kept_rows), camera)
    if order.dtype != DRAW:
        return drawn_table(table, kept_rows[order])
    order["row"] = kept_rows[order["row"]]
    return drawn_table(table, order)


class FrameSorter:
    """Puts one frame after another in an order. It pickles, so a worker can use it."""

    def __init__(self, order: ChosenOrder, *, add_ids: bool = False) -> None:
        self._order, self._sort, self._add_ids = order, order.start(), add_ids

    def rows(
        self, points: TableLike, camera: Camera | None, quarantine_as: str | None = None
    ) -> Array:
        """The rows to write. See `in_draw_order`."""
        if self._order != Order("rows"):
            points = without_fades(points, keep_columns=not _gives_draws(self._order))
        table = Table("the frame", points)
        if _needs_depth(self._order) and table.count and not (camera or "view_depth" in table):
            raise ValueError(
                "it has no view_depth column, so a camera is needed: sort_files takes camera=, "
                "and partsort sort takes --eye and --target, or --camera"
            )
        if self._add_ids and "id" not in table:
            points = with_row_ids(table)
        return in_draw_order(points, self._sort, camera, quarantine_as=quarantine_as)


def check_rows(rows: Array, points: TableLike, output_format: Format) -> None:
    """A user's function may give a cross-fade too, which is known only once it has."""
    if has_fades(Table("the frame", rows)) and not has_fades(Table("the frame", points)):
        _refuse_draws_in(output_format)


def note_stage(source: Source, output_format: Format, is_marked: bool, is_stated: bool) -> None:
    """Says what becomes of the source's rate, up axis and units.

    `is_marked` if the caller has stated any of the three, and `is_stated` if all of them.
    """
    keeps_stage = "stage" in output_format.keeps
    if source.scene:
        return
    if keeps_stage and source.own_stage:
        log.info("only the points are written, in world space, as /particles")
    elif keeps_stage and not is_stated:
        log.info(
            "the input does not say, so the USD is marked %g fps, %s up and %g metre a unit; see "
            "sort's --fps, --up-axis and --meters-per-unit",
            *source.stage[:3],
        )
    elif not keeps_stage and (source.own_stage or is_marked):
        log.info(
            "%s has no place for the input's frame rate, up axis and units", output_format.name
        )
