"""Measuring flicker and wrong order in frames from any engine."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from .. import _core
from ..base.arguments import naming
from ..base.arrays import Array
from ..base.table import TableLike
from .camera import Camera, Metric
from .draws import main_rows
from .particle_table import ParticleTable, empty_history

REPORT = np.dtype([("count", "i8"), ("swaps", "i8"), ("flickers", "i8"), ("worst_inversion", "f8")])


class Auditor:
    """Audits one frame after another."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._last = empty_history(0, 2)
        self._counts = 0, 0  # of the last two frames
        self._scratch: list[Array] = []

    def add(self, frame: TableLike, camera: Camera | None) -> tuple[int, int, int, float]:
        batch = ParticleTable(frame, camera, self._metric, "the frame")
        if (rows := main_rows(batch)) is not None:
            batch = ParticleTable(batch.table.take(rows), camera, self._metric, "the frame")
        history = empty_history(batch.count, 2, paired="emitter_id" in batch.table)
        swaps, flickers, worst = 0, 0, 0.0
        if batch.count:
            has_depth = camera is not None or "view_depth" in batch.table
            depth = batch.depth() if has_depth else np.broadcast_to(0.0, batch.count)
            status, swaps, flickers, worst = _core.audit_order(
                (depth, *batch.identities()), self._counts[0], self._last, history, self._scratch
            )
            if status:
                raise batch.explain(status).error
            worst = worst if has_depth else math.nan
        self._last, self._counts = history, (self._counts[1], batch.count)
        return batch.count, swaps, flickers, worst


def with_cameras(
    frames: Iterable[TableLike], camera: Camera | Iterable[Camera] | None
) -> Iterator[tuple[TableLike, Camera | None]]:
    if isinstance(frames, Mapping) or (
        isinstance(frames, np.ndarray) and frames.dtype.names and frames.ndim < 2
    ):
        raise TypeError("frames must be a sequence of tables, not one table")
    if not isinstance(camera, Iterable):
        yield from zip(frames, itertools.repeat(camera))
        return
    ended = object()
    for index, (frame, own) in enumerate(itertools.zip_longest(frames, camera, fillvalue=ended)):
        if frame is ended or own is ended:
            short = "frames" if frame is ended else "cameras"
            raise ValueError(
                f"camera must be one camera or one a frame, but the {short} end after {index}"
            )
        yield frame, own  # type: ignore[misc]


def audit_order(
    frames: Iterable[TableLike],
    *,
    camera: Camera | Iterable[Camera] | None = None,
    metric: Metric = "view",
) -> Array:
    """Measures how much a draw order flickers, and how wrong it is.

    Parameters
    ----------
    frames
        Tables with their rows in drawn order. They are read one at a time, so a generator will do.
        Identity and depth are as in `sort_particles`. Where the rows are the draws of a cross-fade,
        each particle stands at the one with its greater share.
    camera
        One camera, or one a frame.

    Returns
    -------
    A structured array with a row a frame:

    - ``count``: the particles.
    - ``swaps``: the pairs whose order differs from the frame before.
    - ``flickers``: the pairs that swapped in the frame before and have now swapped back.
    - ``worst_inversion``: the most by which a particle is farther than one drawn before it. NaN
      where there is neither a camera nor a ``view_depth`` column.

    Examples
    --------
    >>> frames = [{"id": ids, "view_depth": [2.0, 2.5]} for ids in ([1, 2], [2, 1], [1, 2])]
    >>> audit_order(frames).tolist()
    [(2, 0, 0, 0.5), (2, 1, 0, 0.5), (2, 1, 1, 0.5)]
    """
    auditor, report = Auditor(metric), []
    for index, (frame, own_camera) in enumerate(with_cameras(frames, camera)):
        with naming(f"frames[{index}]"):
            report.append(auditor.add(frame, own_camera))
    return np.array(report, REPORT)
