"""Measuring what an eye would see of a change of order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import arguments
from ..base.arguments import Number, naming
from ..base.arrays import Array, Records
from ..base.table import Table, TableLike
from ..order.audit import with_cameras
from ..order.camera import Camera, Metric
from ..order.draws import as_draws, has_fades, identity_labels, rows_in
from ..order.fades import DRAW
from ..order.particle_table import Identities, ParticleTable, identities_of
from ..order.particles import sort_particles
from .raster import Canvas, Sprites, picture_size
from .style import PLAIN, Display, LookLike, Style

PIXEL_REPORT = np.dtype([("worst", "f8"), ("changed", "i8"), ("error", "f8")])
_LEAST_COVER = 0.05  # fainter pixels would only dilute the error


class _DrawnFrame(NamedTuple):
    """Who a frame's particles were, and the DRAW rows that drew them."""

    identities: Identities
    draws: Records


def _table_and_order(frame: object) -> tuple[object, object]:
    """The two parts of a frame. A frame that is only a table has the order None."""
    if isinstance(frame, tuple | list) and len(frame) == 2:
        return frame[0], frame[1]
    return frame, None


def _by_particle(particles: ParticleTable, depth: Array, draws: Array) -> tuple[Array, Array]:
    """One row of the table for each particle, and the draws as indices into those rows.

    A particle that is not drawn still counts, unless it has no finite depth to be drawn at.
    """
    if has_fades(particles.table):
        labels = identity_labels(particles.identities())[0]
    else:
        labels = np.arange(particles.count)
    drawn_labels = labels[draws["row"]]
    finite_rows = np.flatnonzero(np.isfinite(depth))
    row_of_label = np.full(particles.count, -1)
    row_of_label[labels[finite_rows]] = finite_rows
    row_of_label[drawn_labels] = draws["row"]
    is_kept = row_of_label >= 0
    rows = row_of_label[is_kept]
    particle_of_label = np.cumsum(is_kept) - 1
    renumbered = draws.copy()
    renumbered["row"] = particle_of_label[drawn_labels]

    opacity = np.bincount(renumbered["row"], draws["end"] - draws["start"].astype(np.float64))
    wrong = np.flatnonzero((opacity > 0) & (np.abs(opacity - 1) > 1e-5))
    if len(wrong):
        raise ValueError(
            f"the particle in row {rows[wrong[0]]} is drawn {opacity[wrong[0]]:g} times over; the "
            "shares of its draws must add up to 1"
        )
    return rows, renumbered


class PixelAuditor:
    """Audits one frame after another."""

    def __init__(
        self, metric: Metric, size: object = (640, 480), threshold: Number = 2, style: Style = PLAIN
    ) -> None:
        self._metric, self._style = metric, style
        self._size = picture_size(size)
        self._threshold = arguments.real("threshold", threshold, 0)
        self._last: _DrawnFrame | None = None
        #: How much each pixel popped in the last frame, in levels.
        self.pops = np.zeros(self._size[::-1], np.float32)
        #: Whether a particle of any frame so far was in view.
        self.has_seen_any = False

    def _picture(self, camera: Camera, sprites: Sprites, draws: Array) -> Array:
        return Canvas(camera, self._size, is_srgb=self._style.is_srgb).draw(sprites, draws).shown()

    def _exact(self, camera: Camera, sprites: Sprites, keys: Table) -> tuple[Array, Array]:
        """The picture in exact order, and how much the particles cover or light each pixel."""
        canvas = Canvas(camera, self._size, covers=True, is_srgb=self._style.is_srgb)
        background = canvas.planes[:, :1, :1].copy()
        canvas.draw(sprites, as_draws(keys, sort_particles(keys.records())))
        assert canvas.coverage is not None
        presence = canvas.coverage
        if sprites.quads:  # additive light covers nothing
            own_light = canvas.planes - background * (1 - presence)
            presence = np.maximum(presence, own_light.max(axis=0))
        return canvas.shown(), presence

    def _open(self, frame: object, camera: Camera) -> tuple[Table, Sprites, Array]:
        """The identities and depths of the frame's particles, their sprites, and their draws."""
        source, order = _table_and_order(frame)
        particles = ParticleTable(source, camera, self._metric, "the frame")
        self._style = self._style.suited_to(particles.table)
        draws = as_draws(particles.table, order)
        if not particles.count:
            no_keys = Table("the frame", {"id": [], "view_depth": []})
            return no_keys, Sprites.of(particles.table, camera), draws
        depth, numbers, emitters = particles.columns()
        rows, draws = _by_particle(particles, depth, draws)
        distinct_rows = rows if has_fades(particles.table) else slice(None)
        sprites = Sprites.of(particles.table, camera, distinct_rows, self._style)
        keys = {"id": numbers[rows], "view_depth": depth[rows]}
        if emitters is not None:
            keys["emitter_id"] = emitters[rows]
        return Table("the frame", keys), sprites.take(rows), draws

    def add(self, frame: object, camera: Camera | None) -> tuple[float, int, float]:
        """Takes the next frame, and returns its row of the PIXEL_REPORT."""
        camera = arguments.instance("camera", camera, Camera)
        keys, sprites, draws = self._open(frame, camera)
        exact, presence = self._exact(camera, sprites, keys)
        picture = self._picture(camera, sprites, draws)
        covered = presence >= _LEAST_COVER
        error = 0.0
        if covered.any():
            differences = np.abs(picture - exact)[:, covered]
            error = float(255 * differences.mean(dtype=np.float64))
        self.has_seen_any |= bool(presence.any())

        identities = identities_of(keys)
        last = self._last
        self._last = _DrawnFrame(identities, draws)
        if last is None:
            return 0, 0, error

        # The particles that both frames have are drawn as they are now, in each frame's order.
        rows_now = rows_in(identities, last.identities)
        rows_of_last_draws = rows_now[last.draws["row"]]
        survives = rows_of_last_draws >= 0
        last_order = last.draws[survives].astype(DRAW)
        last_order["row"] = rows_of_last_draws[survives]
        this_order = draws[np.isin(draws["row"], rows_now)]
        if len(this_order) < len(draws):
            picture = self._picture(camera, sprites, this_order)
        self.pops = 255 * np.abs(picture - self._picture(camera, sprites, last_order)).max(axis=0)
        changed = int(np.count_nonzero(self.pops >= self._threshold))
        return float(self.pops.max()), changed, error


def audit_pixels(
    frames: Iterable[TableLike | tuple[TableLike, ArrayLike | TableLike | None]],
    *,
    camera: Camera | Iterable[Camera],
    metric: Metric = "view",
    size: tuple[int, int] = (640, 480),
    threshold: Number = 2,
    look: LookLike | None = None,
    display: Display | None = None,
) -> Records:
    """Measures what an eye would see of the changes of order, apart from motion.

    The particles that a frame shares with the one before are drawn twice as they are now, as
    `viz.render` draws them: in this frame's order, and in the last one's. So a particle still in
    the table is a pop when the order drops it or brings it back. A birth or a death is not.
    Splats are measured in their base colours, without the harmonics that pictures add.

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
    look, display
        As in `viz.render`.

    Returns
    -------
    A structured array with a row a frame:

    - ``worst``: the largest difference between the two pictures in any channel, in levels.
    - ``changed``: the pixels at or above `threshold`. Both are 0 in the first frame.
    - ``error``: the mean difference in levels between the frame and the exact order of all its
      table's particles, over the pixels that the particles cover or light by 5% or more.

    Examples
    --------
    >>> pair = {"id": [1, 2], "x": 0, "y": 0, "z": [0, 1], "size": 1, "red": [0.0, 1], "alpha": 0.5}
    >>> frames = [(pair, [0, 1]), (pair, [1, 0])]
    >>> audit_pixels(frames, camera=Camera((0, 0, 5), (0, 0, -1)))["worst"].round().tolist()
    [0.0, 50.0]
    """
    auditor = PixelAuditor(metric, size, threshold, Style(look, display))
    report = []
    for index, (frame, frame_camera) in enumerate(with_cameras(frames, camera)):
        with naming(f"frames[{index}]"):
            report.append(auditor.add(frame, frame_camera))
    return np.array(report, PIXEL_REPORT)
