"""Render items, and a repeatable scene of them."""

from __future__ import annotations

import enum
import math
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import INT64_MIN, UINT64_MAX, Integer
from ..base.arrays import Records


class SortMode(enum.IntEnum):
    """How an item is drawn. Modes are drawn in this order."""

    OPAQUE = 0
    ALPHA_TEST = 1
    TRANSPARENT = 2


RENDER_ITEM = np.dtype(
    [
        ("pipeline_id", "u4"),
        ("material_id", "u4"),
        ("mesh_id", "u4"),
        ("mode", "u4"),
        ("depth", "f8"),
    ],
    align=True,
)


def _wrapped(what: str, values: ArrayLike) -> NDArray[np.uint32]:
    """The low 32 bits of each integer."""
    if isinstance(values, int):
        values %= 2**32
    return arrays.integers(what, values, INT64_MIN, UINT64_MAX).astype(np.uint32)


@overload
def hash_unit(i: Integer, seed: Integer) -> np.float64: ...
@overload
def hash_unit(i: ArrayLike, seed: ArrayLike) -> NDArray[np.float64]: ...
def hash_unit(i: ArrayLike, seed: ArrayLike) -> np.float64 | NDArray[np.float64]:
    """A repeatable float64 in [0, 1) for each integer `i` and `seed`.

    Both wrap to uint32, and they broadcast. Scalars give a scalar.

    >>> float(hash_unit(1, 0))
    0.5081244609318674
    """
    values, seeds = np.broadcast_arrays(_wrapped("i", i), _wrapped("seed", seed))
    arrays.check_rows("the result", values.size)
    units = np.empty(values.shape)
    _core.hash_units(values.flatten(), seeds.flatten(), units.reshape(-1))
    return units[()]  # which makes a scalar of an array of no dimensions


def make_items(count: Integer, seed: Integer) -> Records:
    """A test scene of `count` RENDER_ITEM rows, the same everywhere for one `seed`.

    One item in twenty is transparent. Ids are even over 0 to 255, and depths over 0 to 1.
    """
    wrapped_seed = arguments.whole("seed", seed, -math.inf) % 2**32
    items = np.empty(arguments.whole("count", count, 0, arrays.MAX_ROWS), RENDER_ITEM)
    _core.make_items(wrapped_seed, items)
    return items
