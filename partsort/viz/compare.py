"""Which order suits a shot: each order's pops, error and cost, side by side."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from ..base.arguments import naming
from ..base.arrays import Array
from ..draw.pixel_audit import PixelAuditor
from ..formats.sequence import Frames
from ..jobs.drawing import Drawing
from ..jobs.source import CameraLike, Source, SourceLike
from ..order.camera import Camera
from ..order.choice import OrderLike, names_of
from ..order.order import Order
from .preview import Preview, listed_orders

_ORBIT_DEG_A_FRAME = 0.5
_ORBIT_FRAMES = 24
_MEANS = ("changed", "error", "draws", "ms")
_FORMATS = {"worst": ".1f", "changed": ",.0f", "error": ".3f", "draws": ",.0f", "ms": ".3f"}


class _Comparison(np.ndarray[Any, np.dtype[Any]]):
    """A structured array that prints as a table. Its columns and its pickle are plain arrays."""

    def __getitem__(self, key: Any) -> Any:
        item = np.asarray(self)[key]
        return item.view(_Comparison) if isinstance(item, np.ndarray) and item.dtype.names else item

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        if self.ndim != 1 or not self.dtype.names:
            return repr(np.asarray(self))
        columns = []
        for name in self.dtype.names:
            cells = [name, *(format(value, _FORMATS.get(name, "")) for value in self[name])]
            justify = str.ljust if name == "order" else str.rjust
            columns.append([justify(cell, max(map(len, cells))) for cell in cells])
        return "\n".join(map("  ".join, zip(*columns, strict=True)))

    __str__ = __repr__


def _orbit(preview: Preview) -> list[Camera]:
    """A camera for each frame, which turns about the up axis through the particles."""
    first, centre, up = preview.camera_at(None), preview.bulk.centre, np.array(preview.source.up)
    arm = np.subtract(first.eye, centre)
    height = up * (arm @ up)
    frames = preview.frames
    cameras = []
    for frame in frames if len(frames) > 1 else range(_ORBIT_FRAMES):
        angle = math.radians(_ORBIT_DEG_A_FRAME * (frame - (frames[0] if len(frames) > 1 else 0)))
        turned = height + (arm - height) * math.cos(angle) + np.cross(up, arm) * math.sin(angle)
        cameras.append(Camera(centre + turned, -turned, up=up, fov_y_deg=first.fov_y_deg))
    return cameras


def compare_orders(
    source: SourceLike,
    orders: OrderLike | Sequence[OrderLike] = ("buckets", "exact", "steady", "crossfade"),
    *,
    camera: CameraLike | None = None,
    frames: Frames | None = None,
    **how: Any,
) -> Array:
    """Plays a source under each order, and measures what `audit_pixels` does, and the cost.

    Parameters
    ----------
    source, camera, frames
        As in `render_frames`. A still source with no camera is orbited, by half a degree a frame,
        for 24 frames unless `frames` says.
    orders
        Each is an `Order`, a kind's name, or a function from a table and a camera to an order.
    **how
        The settings of the orders, and ``size``, ``fps``, ``look`` and
        ``display``, all as in `render_frames`.

    Returns
    -------
    A structured array with a row an order, which prints as a table:

    - ``order``: its name.
    - ``worst``: the largest pop in any frame, in levels of 255.
    - ``changed``: the pixels that pop by 2 levels or more. This and the rest are means a frame.
    - ``error``: how far the picture is from the exact order's, in levels.
    - ``draws``: the sprites that are drawn.
    - ``ms``: the time of the sort.
    """
    if "order" in how:
        raise TypeError("compare_orders takes orders, a list with one for each row, not order")
    size, fps = how.pop("size", (640, 480)), how.pop("fps", None)
    preview = Preview(Source(source, frames=frames, camera=camera, fps=fps))
    style = preview.source.style(how.pop("look", None), how.pop("display", None))
    if preview.source.is_still and not preview.source.has_camera:
        preview.source.set_camera(_orbit(preview))
    asked = listed_orders(orders)
    if not asked:
        raise ValueError("orders is empty")
    chosen = preview.choose_orders(asked, how)
    names, drawings = names_of(chosen), [Drawing(preview.source, order, style) for order in chosen]
    auditors = [
        PixelAuditor(order.metric if isinstance(order, Order) else "view", size, style=style)
        for order in chosen
    ]
    columns = [("order", f"U{max(map(len, names))}"), *((n, "f8") for n in ("worst", *_MEANS))]
    report = np.zeros(len(chosen), columns)
    report["order"] = names
    most_rows = 0
    for frame in preview.frames:
        particles, seen_from = preview.source.particles(frame), preview.camera_at(frame)
        if particles.has_row_ids and 0 < len(particles.records) < most_rows:
            raise ValueError(
                f"{preview.source.place(frame)} has fewer rows than an earlier frame, and no "
                "column 'id', so its particles cannot be followed"
            )
        most_rows = max(most_rows, len(particles.records))
        for row, drawing, auditor in zip(report, drawings, auditors, strict=True):
            with naming(f"{preview.source.place(frame)}, in the order {row['order']}"):
                started = time.perf_counter()
                draws = drawing.order(frame, seen_from)
                ms = (time.perf_counter() - started) * 1e3
                worst, changed, error = auditor.add((particles.records, draws), seen_from)
            row["worst"] = max(row["worst"], worst)
            for name, value in zip(_MEANS, (changed, error, len(draws), ms), strict=True):
                row[name] += value / len(preview.frames)
    if not auditors[0].has_seen_any:
        cause = "the camera sees no particle in" if most_rows else "there is no particle in"
        raise ValueError(f"{preview.source.name}: {cause} any frame, so no order can be judged")
    return report.view(_Comparison)
