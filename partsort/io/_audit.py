"""Auditing the order of a cache."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..draw.pixel_audit import PIXEL_REPORT, PixelAuditor
from ..order.audit import REPORT, Auditor
from ..order.camera import Camera, Metric
from ._cache import Source, View
from ._formats.columns import join
from .files import PathLike, in_file
from .sequence import Frames, with_progress


def audit_files(
    source: PathLike,
    *,
    camera: Camera | PathLike | None = None,
    frames: Frames | None = None,
    metric: Metric = "view",
    prim: str | None = None,
    camera_prim: str | None = None,
    progress: bool = False,
    pixels: bool = False,
) -> Array:
    """`audit_order` for frames on disk, with their rows in drawn order.

    The result has a column ``frame`` in front; a file without a frame number is frame 0. The
    arguments are those of `sort_files`. With `pixels`, which needs a camera, the columns of
    `audit_pixels` follow.
    """
    cache, view, auditor = Source(source, frames, prim), View(camera, camera_prim), Auditor(metric)
    if pixels and camera is None:
        raise ValueError("an audit of pixels needs a camera: --eye and --target, or --camera")
    painter, rows = PixelAuditor(metric) if pixels else None, []
    for frame in with_progress(cache.frames, len(cache.frames), progress):
        points, header = cache.read(frame)
        seen_from = view.at(frame, header.stage)
        with in_file(cache.name(frame)):
            if len(points) and not {"id", "emission_order"} & set(points.dtype.names or ()):
                raise ValueError(
                    "it has no ids, which an audit needs to follow particles; sort --add-ids "
                    "writes some"
                )
            rows.append(
                auditor.add(points, seen_from) + (painter.add(points, seen_from) if painter else ())
            )
    report = np.array(rows, REPORT.descr + (PIXEL_REPORT.descr if pixels else []))
    if painter and report["count"].any() and not painter.has_seen_any:
        raise ValueError(
            f"{source}: the camera sees no particle in any frame, so there are no pixels to audit"
        )
    numbers = np.array([frame or 0 for frame in cache.frames])
    return join({"frame": numbers} | {name: report[name] for name in report.dtype.names or ()})
