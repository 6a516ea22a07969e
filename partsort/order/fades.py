"""Order without pops: each particle drawn twice, with its opacity shared between the draws."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Records
from ..base.table import TableLike
from .camera import Camera, Metric
from .particle_table import ParticleTable, list_rows

DRAW = np.dtype([("row", "u4"), ("start", "f4"), ("end", "f4")], align=True)
_INT32_MAX = 2**31 - 1


def check_fade(
    depth_step: Number | None, band: Number, name: str = "depth_step"
) -> tuple[float, float]:
    """The step and the band as the kernel takes them. `name` is what errors call the step."""
    if depth_step is None:
        raise ValueError(f"crossfade needs a {name}; sort_particles can sort without one")
    step = arguments.float32(name, depth_step, positive=True)
    if not 0 < np.float32(arguments.float32("band", band, positive=True)) <= 1:
        raise ValueError(f"band must be above 0 and at most 1, not {band}")
    return step, float(band)


def _pivot_depth(pivot: ArrayLike | None, camera: Camera | None, metric: Metric) -> float:
    """The depth from which slices are counted."""
    if pivot is None:
        return 0.0
    point = arguments.vector("pivot", pivot)
    if camera is None:
        raise ValueError("pivot is a point, so it needs a camera")
    depth = float(camera.depth([point], metric=metric)[0])
    if not np.isfinite(depth):
        raise ValueError(f"pivot {point} has a depth that is not finite in float32")
    return depth


def crossfade(
    particles: TableLike,
    depth_step: Number,
    *,
    camera: Camera | None = None,
    metric: Metric = "view",
    pivot: ArrayLike | None = None,
    band: Number = 1.0,
) -> Records:
    """DRAW rows ``(row, start, end)`` in drawing order, under which no two sprites pop.

    Each particle is drawn in the two depth slices nearest to it, and its opacity moves from one to
    the other as it travels. A shader replaces each fragment's alpha ``a`` by
    ``a * (end - start) / (1 - a * start)``, as `viz.render` does. No history is needed.

    1. A particle by itself looks exactly as if it were drawn once.
    2. A sprite that lies between its two draws gives exactly the mix of the two orders' pictures.
    3. Particles at least ``(1 + band) * depth_step`` apart are wholly in true order.

    Parameters
    ----------
    particles, camera, metric
        As in `sort_particles`, whose refusals apply too.
    depth_step
        The depth of a slice. A tenth of a sprite's width is a good start.
    pivot
        A point from whose depth slices are counted, so that they stay with the effect while the
        camera moves. It needs a camera.
    band
        The share of a slice, above 0 and at most 1, in which a particle is drawn twice.

    Examples
    --------
    >>> crossfade({"id": [1, 2], "view_depth": [1.25, 3.0]}, 1).tolist()
    [(1, 0.0, 1.0), (0, 0.75, 1.0), (0, 0.0, 0.75)]
    """
    step, band = check_fade(depth_step, band)
    frame = ParticleTable(particles, camera, metric)
    pivot_depth = _pivot_depth(pivot, camera, metric)
    if frame.count > _INT32_MAX:
        raise ValueError(f"particles has {frame.count:,} rows; crossfade takes at most 2**31 - 1")
    draws = _core.empty(2 * frame.count, DRAW)
    if not frame.count:
        return draws
    status, count = _core.crossfade(frame.columns(), (step, band, pivot_depth), draws)
    if status == _core.PS_OVERFLOW:
        depth = frame.depth().astype(np.float32)
        slices = (depth.astype(np.float64) - pivot_depth) / float(np.float32(step))
        rows = np.flatnonzero((slices < -_INT32_MAX - 1) | (slices >= _INT32_MAX))
        if len(rows):
            raise OverflowError(
                f"the slice of depth {depth[rows[0]]} is outside int32 at {list_rows(rows)}; use a "
                f"depth_step above {depth_step}"
            )
    if status != _core.PS_OK:
        raise frame.explain(status, step).error
    draws.resize(count, refcheck=False)
    return draws
