"""What a host needs to move particles rightly between two frames."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...base.arrays import Array
from .attributes import (
    BRIDGE_SHARE,
    OWN_IDS,
)
from .identities import second_draws
from .samples import Sample


def _travel(sample: Sample, other: Sample) -> Array:
    """The step from each point to its particle's place in `other`, or NaN if it has none."""
    ids, other_ids = (
        one["ids"] ^ second_draws(one) if OWN_IDS in one else one["ids"] for one in (sample, other)
    )
    travel = np.full((len(ids), 3), np.nan)
    if len(other_ids):
        order = np.argsort(other_ids, kind="stable")
        rows = order[np.searchsorted(other_ids[order], ids).clip(max=len(order) - 1)]
        found = other_ids[rows] == ids
        travel[found] = other["points"][rows[found]].astype(np.float64) - sample["points"][found]
    return travel


def velocities_of(sample: Sample, neighbours: Iterable[tuple[float, Sample]]) -> Array:
    """Velocities that lead to where the particles are in other frames, so many seconds away.

    The last of `neighbours` that has a particle decides. A particle in no neighbour stands still.
    """
    velocities = np.zeros_like(sample["points"])
    for seconds, neighbour in neighbours:
        with np.errstate(all="ignore"):
            mean = _travel(sample, neighbour) / seconds
            at_start = (mean - sample.get("accelerations", 0) * seconds / 2).astype(np.float32)
        known = np.isfinite(at_start).all(axis=1)
        velocities[known] = at_start[known]
    return velocities


def bridge_between(before: Sample, after: Sample, seconds: float) -> Sample | None:
    """A sample to stand just before `after`, if one is needed.

    Hosts blend two arrays of one length row by row, whatever their ids. In a sorted cache that
    would mix unrelated particles. Between arrays of two lengths, Blender holds the points still.
    So a bridge repeats the rows of `before`, moved on to where they go.
    """
    points, has_ids = before["points"], "ids" in before and "ids" in after
    can_move = has_ids or "velocities" in before
    if not len(points) or (len(points) != len(after["points"]) and not can_move):
        return None
    telling = ["ids"] if has_ids else before
    if all(np.array_equal(before[name], after.get(name, ())) for name in telling):
        return None
    with np.errstate(all="ignore"):
        goal = points + before.get("velocities", np.zeros(3)) * np.float64(seconds)
        if has_ids:
            _, rows, next_rows = np.intersect1d(before["ids"], after["ids"], True, True)
            goal[rows] = after["points"][next_rows]
        moved = (points + (goal - points) * BRIDGE_SHARE).astype(np.float32)
    return before | {"points": np.where(np.isfinite(moved), moved, points)}
