"""`view`, apart from its widget, which is slow to import."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..base.arguments import Number
from ..io.sequence import Frames
from ._feed import pane_orders
from ._shot import OrderLike

if TYPE_CHECKING:
    from ._viewer import Viewer


def view(
    source: Any,
    *,
    camera: Any = None,
    orders: OrderLike | Iterable[OrderLike] = ("steady",),
    frames: Frames | None = None,
    fps: Number | str = 24,
    **how: Any,
) -> Viewer:
    """A live view for a notebook: orbit, zoom, play and scrub, with orders side by side.

    Its ``frame``, ``camera`` and ``source`` can be read and set, and ``save`` writes a page.

    Parameters
    ----------
    source, camera, frames, **how
        As in `render_frames`.
    orders
        A pane for each: ``"rows"``, ``"buckets"``, ``"exact"``, ``"steady"``, ``"crossfade"``, or a
        function from (table, camera) to row numbers or DRAW rows.
    fps
        For a source that has no rate of its own.
    """
    from ._viewer import Viewer

    options = {"camera": camera, "orders": pane_orders(orders), "frames": frames, "fps": fps}
    return Viewer(source, options | how)


view.__module__ = "partsort.viz"  # as a pickled Viewer names it
