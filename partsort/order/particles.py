"""Particle order from one frame alone, with no state."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Records, RowNumbers
from ..base.table import TableLike
from .camera import Camera, Metric
from .particle_table import ParticleTable, non_finite_rows

PARTICLE = np.dtype([("id", "i4"), ("view_depth", "f4"), ("emission_order", "u4")], align=True)


def kernel_step(depth_step: Number | None) -> float:
    """The step as the kernels take it, where 0 means no buckets."""
    if depth_step is None:
        return 0.0
    return arguments.float32("depth_step", depth_step, positive=True)


def sort_particles(
    particles: TableLike,
    depth_step: Number | None = None,
    *,
    camera: Camera | None = None,
    metric: Metric = "view",
) -> RowNumbers:
    """The rows of `particles` from far to near, and by identity where depths tie.

    Parameters
    ----------
    particles
        A table. Its identity is ``emission_order``, or else ``id``, within ``emitter_id`` if it
        has one. Its depth is ``view_depth``, or with a camera comes from its position.
    depth_step
        Depths that round to the same multiple of this tie. None compares exact depths.
    camera, metric
        See `Camera.depth`.

    Raises
    ------
    ValueError
        If a depth is not finite or an identity repeats.
    OverflowError
        If a bucket does not fit int32.

    Examples
    --------
    >>> sort_particles({"id": [7, 3, 5], "view_depth": [1.0, 1.0, 9.0]}).tolist()
    [2, 1, 0]
    """
    step = kernel_step(depth_step)
    frame = ParticleTable(particles, camera, metric)
    order = _core.empty(frame.count, np.uint32)
    if not frame.count:
        return order
    status = _core.sort_particles(frame.columns(), step, order, None)
    if status != _core.PS_OK:
        raise frame.explain(status, step).error
    return order


def particle_keys(
    particles: TableLike,
    depth_step: Number,
    *,
    camera: Camera | None = None,
    metric: Metric = "view",
) -> NDArray[np.uint64]:
    """A uint64 key for each row, for a GPU or any other sort. Rising keys give `sort_particles`.

    The key is ``(2**31 - 1 - bucket) << 32 | identity``. With an ``emitter_id`` column, or an
    identity outside uint32, the low word is the identity's rank in the frame.

    >>> hex(particle_keys({"id": [7], "view_depth": [2.0]}, 0.5)[0])
    '0x7ffffffb00000007'
    """
    if depth_step is None:
        raise ValueError("particle_keys needs a depth_step; sort_particles can sort without one")
    step = kernel_step(depth_step)
    frame = ParticleTable(particles, camera, metric)
    keys = _core.empty(frame.count, np.uint64)
    if not frame.count:
        return keys
    status = _core.particle_keys(frame.columns(), step, keys)
    if status != _core.PS_OK:
        raise frame.explain(status, step).error
    return keys


def quarantine(
    particles: TableLike, *, camera: Camera | None = None, metric: Metric = "view"
) -> tuple[Records, RowNumbers]:
    """Sets aside the rows whose depth is not finite, so that the rest can be sorted.

    Returns ``(kept, bad_rows)``: a new structured array of the other rows with all their columns,
    and the numbers of the rows left out. Pass the same `camera` and `metric` as to the sort.

    >>> kept, bad_rows = quarantine({"id": [1, 2, 3], "view_depth": [1.0, float("nan"), 2.0]})
    >>> kept["id"].tolist(), bad_rows.tolist()
    ([1, 3], [1])
    """
    frame = ParticleTable(particles, camera, metric)
    bad_rows = non_finite_rows(frame.depth()) if frame.count else np.empty(0, np.uint32)
    return np.delete(frame.table.records(), bad_rows), bad_rows
