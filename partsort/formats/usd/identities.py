"""Ids by which a host can follow each particle."""

from __future__ import annotations

import itertools

import numpy as np

from ...base.arrays import Array
from ...base.schema import FADE
from .samples import Sample

_DRAW_SHIFT = 62
_EMITTER_SHIFT = 40  # bits; a million births a second take twelve days to get there


def are_unique(ids: Array) -> bool:
    ordered = np.sort(ids)
    return bool((ordered[1:] != ordered[:-1]).all())


def second_draws(sample: Sample) -> Array:
    """The bit that is flipped in the id of a cross-fade's second draw, and 0 for other rows."""
    start = sample.get(f"primvars:{FADE[0]}", np.zeros(1))
    is_second = start != 0 if start.ndim == 1 else np.zeros(1, bool)
    return np.asarray(is_second.astype(np.int64) << _DRAW_SHIFT)


def unique_ids(sample: Sample) -> Array | None:
    """Ids that tell emitters and draws apart, since hosts match particles by `ids` alone.

    None if nothing in the sample tells the rows apart.
    """
    order, emitter = (sample.get(f"primvars:{name}") for name in ("emission_order", "emitter_id"))
    for number, group in itertools.product(
        (sample["ids"], order), (emitter, np.zeros(1, np.int64))
    ):
        if all(
            part is not None and part.dtype.kind in "iu" and part.ndim == 1
            for part in (number, group)
        ):
            ids = np.asarray(number, np.int64) + (np.asarray(group, np.int64) << _EMITTER_SHIFT)
            ids ^= second_draws(sample)
            if are_unique(ids):
                return ids
    return None
