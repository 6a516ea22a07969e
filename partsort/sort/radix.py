"""The stable sort."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, arrays
from ..base.arrays import CORE_DTYPES, MAX_ROWS, Array, RowNumbers
from ..base.table import has_named_fields


def _plain_array(what: str, keys: object) -> Array:
    """`keys` as an array, with a data frame's zoned times as instants and its nulls as NaN.

    Left to itself, NumPy makes objects of zoned times, and of booleans with nulls among them.
    """
    declared: Any = getattr(keys, "dtype", None)
    categories = getattr(declared, "categories", None)
    declared = getattr(categories, "dtype", declared)
    is_time = getattr(declared, "kind", None) == "M"
    if is_time and not isinstance(declared, np.dtype):
        if hasattr(declared, "pyarrow_dtype"):
            held_by_arrow: Any = getattr(keys, "array", keys)
            return np.asarray(held_by_arrow.__arrow_array__())
        return np.asarray(keys, declared.base)
    array = arrays.as_array(what, keys)
    if array.dtype.kind != "O" or not hasattr(keys, "to_numpy"):
        return array
    is_null = np.fromiter(map(arrays.is_null, array.flat), bool, array.size)
    return np.where(is_null.reshape(array.shape), np.nan, array)


def _sortable(what: str, keys: object, descending: bool) -> Array:
    """Numbers of a core type that sort as `keys` do, in any dimensions."""
    _refuse_ranked_categories(what, keys)
    array = _plain_array(what, keys)
    arrays.check_rows(what, max(array.shape, default=0))
    if array.dtype.kind in "mM":
        # NaT must go last. It is the least int64, so taking 1 away wraps it to the greatest.
        ticks = array.astype(array.dtype.newbyteorder("="), copy=False).view(np.int64)
        return ticks if descending else np.asarray(np.subtract(ticks, 1))
    if array.dtype.kind == "O":
        flat = array.ravel()
        arrays.refuse_rows(what, flat, _past_64_bits(flat), "does not fit a 64-bit key")
        if not all(isinstance(key, Integral) for key in flat):
            rounded = list(map(arrays.is_rounded_as_float, flat))
            problem = "would be rounded, since a null or a fraction makes all the keys floats"
            arrays.refuse_rows(what, flat, rounded, problem)
    if array.dtype.kind == "f" and array.dtype.itemsize > 8:
        raise TypeError(f"{what} must be integers, float32 or float64, not {array.dtype}")
    return arrays.numbers(what, array)


def _column(what: str, keys: object, descending: bool) -> Array:
    """As `_sortable`, for keys that must have one dimension."""
    return arrays.one_dimensional(what, _sortable(what, keys, descending))


def _argsort_along(keys: Array, axis: int, descending: bool) -> RowNumbers:
    """The order of each list of keys that lies along `axis`."""
    lists = np.moveaxis(keys, axis, -1)
    orders = _core.empty(lists.size, np.uint32)
    if lists.size:
        _core.argsort_many(lists.reshape(-1, lists.shape[-1]), descending, orders)
    return np.moveaxis(orders.reshape(lists.shape), -1, axis)


def _refuse_ranked_categories(what: str, keys: object) -> None:
    """NumPy sees a categorical's values, and not the order that it declares for them."""
    declared: Any = getattr(keys, "dtype", getattr(keys, "type", None))
    if not getattr(declared, "ordered", False):
        return
    if hasattr(declared, "categories"):
        rankings = [declared.categories]
    else:
        chunks: list[Any] = getattr(keys, "chunks", [keys])
        rankings = [chunk.dictionary for chunk in chunks]
    if any((ranking[1:] < ranking[:-1]).any() for ranking in map(np.asarray, rankings)):
        raise ValueError(
            f"{what} is an ordered categorical whose categories do not rise; sort its "
            "codes (.cat.codes in pandas, .indices in Arrow), or np.asarray(keys) for the values"
        )


def _past_64_bits(objects: Array) -> list[bool]:
    """Which integers are outside uint64, or outside int64 if any is negative."""
    negative = any(isinstance(key, int) and key < 0 for key in objects)
    least, limit = (-(2**63), 2**63) if negative else (0, 2**64)
    return [isinstance(key, int) and not least <= key < limit for key in objects]


def radix_argsort(
    keys: ArrayLike, *, descending: bool = False, out: RowNumbers | None = None, axis: int = -1
) -> RowNumbers:
    """The stable order of `keys`, as uint32 row numbers.

    Ascending, it equals ``np.argsort(keys, axis, kind="stable")``. In both directions ties keep
    their input order, -0 ties with +0, and NaN and NaT go last.

    Parameters
    ----------
    keys
        Booleans, integers, floats, datetime64 or timedelta64, in any dimensions. In a column of
        pandas, Polars or Arrow, nulls go last, and times with a zone sort as instants.
    descending
        Put the greatest key first.
    out
        A uint32 array to fill and return. It may overlap `keys`.
    axis
        The axis along which each list of keys lies.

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
        and axis == -1
    ):
        keys = _sortable("keys", keys, descending)
        if not keys.ndim:
            raise ValueError(f"keys must have at least one dimension, not be the scalar {keys}")
        axis = arguments.whole("axis", axis, -keys.ndim, keys.ndim - 1)
        if keys.ndim > 1:
            if out is None:
                return _argsort_along(keys, axis, descending)
            arrays.check_out(out, keys.shape, np.uint32)
            out[...] = _argsort_along(keys, axis, descending)
            return out
    if out is None:
        return _core.argsort(keys, descending)
    arrays.check_out(out, len(keys), np.uint32)
    out[...] = _core.argsort(keys, descending)
    return out


def radix_lexsort(
    keys: Iterable[ArrayLike], *, descending: bool | Iterable[bool] = False
) -> RowNumbers:
    """The stable order by several keys, of which the last leads, as in ``np.lexsort``.

    Parameters
    ----------
    keys
        Columns of one length, each of any type that `radix_argsort` takes; or a (keys, n) array.
    descending
        One flag for all, or one for each key. NaN and NaT go last either way.

    Examples
    --------
    >>> depth, layer = [0.5, 2.0, 1.0, 3.0], [1, 0, 1, 0]
    >>> radix_lexsort([depth, layer], descending=[True, False]).tolist()
    [3, 1, 2, 0]
    """
    if isinstance(keys, Mapping | str) or hasattr(keys, "columns") or has_named_fields(keys):
        raise TypeError("keys must be a list of columns, not a table: [table[minor], table[major]]")
    given = list(keys)
    flags = list(descending) if np.iterable(descending) else [descending] * len(given)
    if not given:
        raise ValueError("keys is empty; give at least one column")
    if len(flags) != len(given):
        raise ValueError(f"descending has {len(flags)} flags for {len(given)} keys")
    columns = [
        _column(f"keys[{index}]", given[index], bool(flag)) for index, flag in enumerate(flags)
    ]
    count = len(columns[0])
    for index, column in enumerate(columns):
        if len(column) != count:
            raise ValueError(f"keys[{index}] has {len(column):,} rows, but keys[0] has {count:,}")
    order = _core.empty(count, np.uint32)
    _core.lexsort(tuple(zip(columns, flags, strict=True)), order)
    return order


def is_sorted(keys: ArrayLike, order: ArrayLike | None = None, *, descending: bool = False) -> bool:
    """Whether `keys` are in order, by the rules of `radix_argsort`.

    With an `order`, whether `order` is a permutation of the rows which puts the keys in order. Ties
    may stand either way round.

    >>> is_sorted([3, 1, 2]), is_sorted([3, 1, 2], [1, 2, 0]), is_sorted([3, 1, 2], [1, 1, 0])
    (False, True, False)
    """
    column = _column("keys", keys, descending)
    if order is None:
        return _core.is_sorted(column, None, descending)
    rows = arrays.integers("order", arrays.one_dimensional("order", order), 0, len(column) - 1)
    return len(rows) == len(column) and _core.is_sorted(column, rows, descending)
