"""Auditing the order of a cache."""

from __future__ import annotations

import numpy as np

from .._arrays import Array
from ..camera import Camera, Metric
from ..order_audit import REPORT, Auditor
from ._cache import Source, View
from ._files import PathLike, in_file
from ._formats.columns import join
from ._sequence import Frames, with_progress


def audit_files(
    source: PathLike,
    *,
    camera: Camera | PathLike | None = None,
    frames: Frames | None = None,
    metric: Metric = "view",
    prim: str | None = None,
    camera_prim: str | None = None,
    progress: bool = False,
) -> Array:
    """`audit_order` for frames on disk, with their rows in drawn order.

    The result has a column ``frame`` in front; a file without a frame number is frame 0. The
    arguments are those of `sort_files`.
    """
    cache, view, auditor = Source(source, frames, prim), View(camera, camera_prim), Auditor(metric)
    rows = []
    for frame in with_progress(cache.frames, len(cache.frames), progress):
        points, header = cache.read(frame)
        seen_from = view.at(frame, header.stage)
        with in_file(cache.name(frame)):
            if len(points) and not {"id", "emission_order"} & set(points.dtype.names or ()):
                raise ValueError(
                    "it has no ids, which an audit needs to follow particles; sort --add-ids "
                    "writes some"
                )
            rows.append(auditor.add(points, seen_from))
    report = np.array(rows, REPORT)
    numbers = np.array([frame or 0 for frame in cache.frames])
    return join({"frame": numbers} | {name: report[name] for name in REPORT.names or ()})
