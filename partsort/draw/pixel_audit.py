"""Measuring what an eye would see of a change of order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..base import arguments
from ..base.arguments import naming
from ..base.arrays import Array
from ..base.table import Table
from ..order.audit import with_cameras
from ..order.camera import Camera, Metric
from ..order.draws import as_draws, has_fades, identity_labels, rows_in
from ..order.fades import DRAW
from ..order.particle_table import ParticleTable, identities_of
from ..order.particles import sort_particles
from .raster import Canvas, Sprites, picture_size

PIXEL_REPORT = np.dtype([("worst", "f8"), ("changed", "i8"), ("error", "f8")])
_LEAST_COVER = 0.05  # fainter pixels would only dilute the error


def _is_pair(frame: Any) -> bool:
    return isinstance(frame, tuple | list) and len(frame) == 2


def _by_particle(particles: ParticleTable, depth: Array, draws: Array) -> tuple[Array, Array]:
    """One row of the table for each particle, and the draws as numbers of those.

    A particle that is not drawn still counts, unless it has no finite depth to be drawn at.
    """
    if has_fades(particles.table):
        (labels,) = identity_labels(particles.identities())
    else:
        labels = np.arange(particles.count)
    drawn, finite = labels[draws["row"]], np.flatnonzero(np.isfinite(depth))
    row_of = np.full(particles.count, -1)
    row_of[labels[finite]] = finite
    row_of[drawn] = draws["row"]
    renumbered = draws.copy()
    renumbered["row"] = (np.cumsum(row_of >= 0) - 1)[drawn]
    opacity = np.bincount(renumbered["row"], draws["end"] - draws["start"].astype(np.float64))
    rows = row_of[row_of >= 0]
    if len(wrong := np.flatnonzero((opacity > 0) & (np.abs(opacity - 1) > 1e-5))):
        raise ValueError(
            f"the particle in row {rows[wrong[0]]} is drawn {opacity[wrong[0]]:g} times over; the "
            "shares of its draws must add up to 1"
        )
    return rows, renumbered


class PixelAuditor:
    """Audits one frame after another."""

    def __init__(self, metric: Metric, size: Any = (640, 480), threshold: float = 2) -> None:
        self._metric, self._size = metric, picture_size(size)
        self._threshold = arguments.real("threshold", threshold, 0)
        self._last: tuple[tuple[Array, Array | None], Array] | None = None
        #: Of the last frame, in levels: how much each pixel popped.
        self.pops = np.zeros(self._size[::-1], np.float32)
        self.has_seen_any = False

    def _picture(self, camera: Camera, sprites: Sprites, draws: Array) -> Array:
        return Canvas(camera, self._size).draw(sprites, draws).shown()

    def _open(self, frame: Any, camera: Camera) -> tuple[Table, Sprites, Array]:
        """The identities and depths of the frame's particles, their sprites, and their draws."""
        source, order = frame if _is_pair(frame) else (frame, None)
        particles = ParticleTable(source, camera, self._metric, "the frame")
        draws = as_draws(particles.table, order)
        if not particles.count:
            return (
                Table("the frame", {"id": [], "view_depth": []}),
                Sprites.of(particles.table, camera),
                draws,
            )
        depth, number, emitter = particles.columns()
        keys = {"id": number, "view_depth": depth} | (
            {} if emitter is None else {"emitter_id": emitter}
        )
        rows, draws = _by_particle(particles, depth, draws)
        sprites = Sprites.of(
            particles.table, camera, rows if has_fades(particles.table) else slice(None)
        )
        return (
            Table("the frame", {name: column[rows] for name, column in keys.items()}),
            sprites.take(rows),
            draws,
        )

    def add(self, frame: Any, camera: Camera | None) -> tuple[float, int, float]:
        camera = arguments.instance("camera", camera, Camera)
        keys, sprites, draws = self._open(frame, camera)
        exact = Canvas(camera, self._size, covers=True)
        exact.draw(sprites, as_draws(keys, sort_particles(keys.records())))
        picture = self._picture(camera, sprites, draws)
        assert exact.coverage is not None
        covered = exact.coverage >= _LEAST_COVER
        error = (
            255 * np.abs(picture - exact.shown())[:, covered].mean(dtype=np.float64)
            if covered.any()
            else 0
        )
        self.has_seen_any |= bool(exact.coverage.any())

        identities = identities_of(keys)
        last, self._last = self._last, (identities, draws)
        if last is None:
            return 0, 0, float(error)
        # The last frame's draws of the particles that are still here, as they are now.
        survivors = rows_in(identities, last[0])
        rows = survivors[last[1]["row"]]
        held = last[1][rows >= 0].astype(DRAW)
        held["row"] = rows[rows >= 0]
        shared = draws[np.isin(draws["row"], survivors)]
        if len(shared) < len(draws):
            picture = self._picture(camera, sprites, shared)
        self.pops = 255 * np.abs(picture - self._picture(camera, sprites, held)).max(axis=0)
        return (
            float(self.pops.max()),
            int(np.count_nonzero(self.pops >= self._threshold)),
            float(error),
        )


def audit_pixels(
    frames: Iterable[Any],
    *,
    camera: Camera | Iterable[Camera],
    metric: Metric = "view",
    size: tuple[int, int] = (640, 480),
    threshold: float = 2,
) -> Array:
    """Measures what an eye would see of the changes of order, apart from motion.

    The particles that a frame shares with the one before are drawn twice as they are now, as
    `viz.render` draws them: in this frame's order, and in that one's. So a particle that stays in
    the table is a pop when the order drops it or brings it back. A birth or a death is not.

    Parameters
    ----------
    frames
        Each is a table in drawn order, or a pair ``(table, order)`` with row numbers or DRAW rows.
        They are read one at a time. Identity is as in `sort_particles`.
    camera, metric
        One camera, or one a frame; and the depth by which an order is exact.
    size
        The picture's width and height.
    threshold
        The least difference, in levels of 255, that counts as a change.

    Returns
    -------
    A structured array with a row a frame:

    - ``worst``: the largest difference between the two pictures in any channel, in levels.
    - ``changed``: the pixels at or above `threshold`. Both are 0 in the first frame.
    - ``error``: the mean difference in levels between the frame and the exact order of all its
      table's particles, over the pixels that those cover by 5% or more.

    Examples
    --------
    >>> pair = {"id": [1, 2], "x": 0, "y": 0, "z": [0, 1], "size": 1, "red": [0.0, 1], "alpha": 0.5}
    >>> frames = [(pair, [0, 1]), (pair, [1, 0])]
    >>> audit_pixels(frames, camera=Camera((0, 0, 5), (0, 0, -1)))["worst"].round().tolist()
    [0.0, 64.0]
    """
    auditor, report = PixelAuditor(metric, size, threshold), []
    for index, (frame, own_camera) in enumerate(with_cameras(frames, camera)):
        with naming(f"frames[{index}]"):
            report.append(auditor.add(frame, own_camera))
    return np.array(report, PIXEL_REPORT)
