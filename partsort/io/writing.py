"""What `bake` and `sort_files` share: the order of a job that writes, and each frame's rows."""

from __future__ import annotations

from ..base.arrays import Array
from ..base.table import Table, TableLike
from ..order.camera import Camera
from ..order.choice import ChosenOrder, OrderLike, Settings, has_history
from ..order.draws import has_fades
from ..order.kinds import KINDS
from ..order.order import Order
from ._formats.record import Format
from .files import log
from .particles import in_draw_order, with_row_ids, without_fades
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
