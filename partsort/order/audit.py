"""Measuring flicker and wrong order in frames from any engine."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar, cast

import numpy as np

from .. import _core
from ..base.arguments import naming
from ..base.arrays import Array, Records
from ..base.table import TableLike
from .camera import Camera, Metric
from .draws import main_rows
from .particle_table import ParticleTable, empty_history

REPORT = np.dtype([("count", "i8"), ("swaps", "i8"), ("flickers", "i8"), ("worst_inversion", "f8")])
_Frame = TypeVar("_Frame")


class Auditor:
    """Audits one frame after another."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._last_history = empty_history(0, list_count=2)
        self._last_count = 0
        self._count_before_last = 0
        self._scratch: list[Array] = []

    def add(self, frame: object, camera: Camera | None) -> tuple[int, int, int, float]:
        """Takes the next table, and returns its row of the REPORT."""
        particles = ParticleTable(frame, camera, self._metric, "the frame")
        rows = main_rows(particles.table)
        if rows is not None:
            particles = ParticleTable(particles.table.take(rows), camera, self._metric, "the frame")
        has_emitters = "emitter_id" in particles.table
        history = empty_history(particles.count, list_count=2, has_emitters=has_emitters)
        swaps, flickers, worst_inversion = 0, 0, 0.0
        if particles.count:
            has_depth = camera is not None or "view_depth" in particles.table
            depth = particles.depth() if has_depth else np.broadcast_to(0.0, particles.count)
            numbers, emitters = particles.identities()
            status, swaps, flickers, worst_inversion = _core.audit_order(
                (depth, numbers, emitters),
                self._count_before_last,
                self._last_history,
                history,
                self._scratch,
            )
            if status != _core.PS_OK:
                raise particles.explain(status).error
            if not has_depth:
                worst_inversion = math.nan
        self._last_history = history
        self._count_before_last = self._last_count
        self._last_count = particles.count
        return particles.count, swaps, flickers, worst_inversion


def with_cameras(
    frames: Iterable[_Frame], camera: Camera | Iterable[Camera] | None
) -> Iterator[tuple[_Frame, Camera | None]]:
    """Each frame with its camera, given one camera for all of them or one for each."""
    if isinstance(frames, Mapping) or (
        isinstance(frames, np.ndarray) and frames.dtype.names and frames.ndim < 2
    ):
        raise TypeError("frames must be a sequence of tables, not one table")
    if not isinstance(camera, Iterable):
        yield from zip(frames, itertools.repeat(camera))
        return
    ended = object()
    pairs = itertools.zip_longest(frames, camera, fillvalue=ended)
    for index, (frame, frame_camera) in enumerate(pairs):
        if frame is ended or frame_camera is ended:
            shorter = "frames" if frame is ended else "cameras"
            raise ValueError(
                f"camera must be one camera or one a frame, but the {shorter} end after {index}"
            )
        yield cast(_Frame, frame), cast(Camera, frame_camera)


def audit_order(
    frames: Iterable[TableLike],
    *,
    camera: Camera | Iterable[Camera] | None = None,
    metric: Metric = "view",
) -> Records:
    """Measures how much a draw order flickers, and how wrong it is.

    Parameters
    ----------
    frames
        Tables with their rows in drawn order. They are read one at a time, so a generator will do.
        Identity and depth are as in `sort_particles`. Where the rows are the draws of a cross-fade,
        each particle stands at the draw that has its greater share.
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
    auditor = Auditor(metric)
    report = []
    for index, (frame, frame_camera) in enumerate(with_cameras(frames, camera)):
        with naming(f"frames[{index}]"):
            report.append(auditor.add(frame, frame_camera))
    return np.array(report, REPORT)
