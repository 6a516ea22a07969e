"""The stable sort."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _core
from ._arrays import CORE_DTYPES, MAX_ROWS, Array, Order


def _keys(keys: Any) -> Array:
    _refuse_ranked_categories(keys)
    array = _arrays.one_dimensional("keys", keys)
    if array.dtype.kind == "O":
        _arrays.refuse_rows("keys", array, _past_64_bits(array), "does not fit a 64-bit key")
        if not all(isinstance(key, Integral) for key in array):
            rounded = list(map(_arrays.is_rounded_as_float, array))
            problem = "would be rounded, since a null or a fraction makes all the keys floats"
            _arrays.refuse_rows("keys", array, rounded, problem)
    if array.dtype.kind == "f" and array.dtype.itemsize > 8:
        raise TypeError(f"keys must be integers, float32 or float64, not {array.dtype}")
    return _arrays.numbers("keys", array)


def _refuse_ranked_categories(keys: Any) -> None:
    """NumPy sees a categorical's values, and not the order that it declares for them."""
    declared: Any = getattr(keys, "dtype", getattr(keys, "type", None))
    if not getattr(declared, "ordered", False):
        return
    if hasattr(declared, "categories"):
        rankings = [declared.categories]
    else:
        rankings = [chunk.dictionary for chunk in getattr(keys, "chunks", [keys])]
    if any((ranking[1:] < ranking[:-1]).any() for ranking in map(np.asarray, rankings)):
        raise ValueError(
            "keys is an ordered categorical whose categories do not rise; sort its codes "
            "(.cat.codes in pandas, .indices in Arrow), or np.asarray(keys) for the values"
        )


def _past_64_bits(objects: Array) -> list[bool]:
    negative = any(isinstance(key, int) and key < 0 for key in objects)
    least, limit = (-(2**63), 2**63) if negative else (0, 2**64)
    return [isinstance(key, int) and not least <= key < limit for key in objects]


def radix_argsort(keys: ArrayLike, *, descending: bool = False, out: Order | None = None) -> Order:
    """The stable order of `keys`, as uint32 row numbers.

    Ascending, it equals ``np.argsort(keys, kind="stable")``. In both directions ties keep their
    input order, -0 ties with +0, and NaNs go last.

    Parameters
    ----------
    keys
        One-dimensional, of any integer type, float32 or float64.
    descending
        Put the greatest key first.
    out
        A uint32 array to fill and return. It may overlap `keys`.

    Examples
    --------
    >>> radix_argsort([30, 10, 30, 20]).tolist()
    [1, 3, 0, 2]
    >>> radix_argsort([30, 10, 30, 20], descending=True).tolist()
    [0, 2, 3, 1]
    """
    # Spelt out, because a small sort takes less time than the general checks.
    if not (
        type(keys) is np.ndarray
        and keys.dtype in CORE_DTYPES
        and keys.ndim == 1
        and len(keys) <= MAX_ROWS
    ):
        keys = _keys(keys)
    if out is None:
        return _core.argsort(keys, descending, None)
    _arrays.check_out(out, len(keys), np.uint32)
    if out.flags.carray and out.dtype.isnative and not np.may_share_memory(keys, out):
        return _core.argsort(keys, descending, out)
    out[...] = _core.argsort(keys, descending, None)
    return out


def is_sorted(keys: ArrayLike, order: ArrayLike | None = None, *, descending: bool = False) -> bool:
    """Whether `keys` are in order, by the rules of `radix_argsort`.

    With an `order`, whether that is a permutation of the rows which puts the keys in order. Ties
    may stand either way round.

    >>> is_sorted([3, 1, 2]), is_sorted([3, 1, 2], [1, 2, 0]), is_sorted([3, 1, 2], [1, 1, 0])
    (False, True, False)
    """
    column = _keys(keys)
    if order is None:
        return _core.is_sorted(column, None, descending)
    rows = _arrays.integers("order", _arrays.one_dimensional("order", order), 0, len(column) - 1)
    return len(rows) == len(column) and _core.is_sorted(column, rows, descending)
