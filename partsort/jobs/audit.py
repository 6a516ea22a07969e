"""Auditing the order of a cache."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.table import Table
from ..draw.pixel_audit import PIXEL_REPORT, PixelAuditor
from ..formats.columns import join
from ..formats.files import in_file, noting_once
from ..formats.sequence import Frames, with_progress
from ..order.audit import REPORT, Auditor
from ..order.camera import Metric
from ..order.choice import takes
from ..order.order import Order
from ..order.particle_table import has_identity
from .source import CameraLike, SourceLike, opened
from .writing import FrameSorter


@noting_once()
def audit_files(
    source: SourceLike,
    *,
    camera: CameraLike | None = None,
    frames: Frames | None = None,
    metric: Metric | None = None,
    prim: str | None = None,
    camera_prim: str | None = None,
    progress: bool = False,
    pixels: bool = False,
) -> Array:
    """`audit_order` for the frames of a cache or any other source, with their rows in drawn order.

    A scene is first put in its own order.

    The result has a column ``frame`` in front; a file without a frame number is frame 0. The
    arguments are those of `bake`. With `pixels`, which needs a camera, the columns of
    `audit_pixels` follow, for a scene or its cache with the scene's looks and display.
    """
    cache = opened(source, frames=frames, camera=camera, camera_prim=camera_prim, prim=prim)
    if (pixels or cache.scene) and not cache.has_camera:
        audited = "pixels" if pixels else "a scene"
        raise ValueError(f"an audit of {audited} needs a camera: --eye and --target, or --camera")
    cache.refuse_lost_frames()
    # The audit measures by `metric`, so that is no mistake beside an order that has no metric.
    has_metric = takes(cache.own_order or "exact", "metric")
    (order,) = cache.choose_orders([None], {"metric": metric} if has_metric else {})
    metric = metric or (order.metric if isinstance(order, Order) else "view")
    sorter = FrameSorter(order) if cache.scene else None
    auditor = Auditor(metric)
    pixel_auditor = PixelAuditor(metric, style=cache.style()) if pixels else None
    rows = []
    for frame in with_progress(cache.frames, len(cache.frames), progress):
        read, seen_from = cache.read(frame), cache.camera_at(frame)
        with in_file(cache.place(frame)):
            table = Table("the frame", read.rows)
            if table.count and not has_identity(table):
                raise ValueError(
                    "it has no ids, which an audit needs to follow particles; sort --add-ids "
                    "writes some"
                )
            drawn = sorter.rows(read, seen_from, cache.place(frame)) if sorter else read.rows
            row: tuple[float, ...] = auditor.add(drawn, seen_from)
            if pixel_auditor:
                row += pixel_auditor.add(drawn, seen_from)
            rows.append(row)
    report = np.array(rows, REPORT.descr + (PIXEL_REPORT.descr if pixels else []))
    if pixel_auditor and report["count"].any() and not pixel_auditor.has_seen_any:
        raise ValueError(
            f"{cache.name}: the camera sees no particle in any frame, so there are no pixels to "
            "audit"
        )
    numbers = np.array([frame or 0 for frame in cache.frames])
    return join({"frame": numbers} | {name: report[name] for name in report.dtype.names or ()})
