"""Turns any array-like into an array that the C core reads, and copies only where needed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any, NoReturn, SupportsInt, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from .arguments import INT64_MAX, INT64_MIN, UINT32_MAX, UINT64_MAX, is_nearly_whole

#: An array whose dtype is known only when the program runs.
Array: TypeAlias = NDArray[Any]
#: A structured array: a table with a record for each row.
Records: TypeAlias = NDArray[np.void]
RowNumbers: TypeAlias = NDArray[np.uint32]

MAX_ROWS = UINT32_MAX
CORE_DTYPES = frozenset(np.dtype(code) for code in "bBhHiIlLqQfd")


def as_array(what: str, values: Any) -> Array:
    """An array of any dtype, with nothing masked and no integer rounded.

    `values` may come from any array library, and is told by the attributes that it has.
    """
    if type(values) is np.ndarray:
        return values
    if isinstance(values, np.ma.MaskedArray):
        raise TypeError(f"{what} is a masked array; drop the masked rows or use .filled()")
    if getattr(values, "requires_grad", False):
        values = values.detach()
    if hasattr(getattr(values, "type", None), "index_type") and values.null_count:
        # Arrow gives NumPy some other entry for a null in a chunked dictionary column.
        values = values.cast(values.type.value_type)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} is not a regular array: {error}") from None
    if array.dtype.kind == "f" and _may_hold_integers(values) and (np.abs(array) >= 2**53).any():
        # Integers come as floats if a list mixes sizes, or a data frame's column has a null.
        items = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
        if all(isinstance(item, Integral) for item in items):
            return _exact_integers(items)
        if any(map(is_rounded_as_float, items)):
            return _objects(items)
    return array


def _may_hold_integers(values: object) -> bool:
    """Whether `values` is a collection that does not declare itself to hold floats."""
    declared = getattr(values, "dtype", getattr(values, "type", ""))  # Arrow calls it a type
    type_name = str(declared).lower().removeprefix("torch.")
    return not type_name.startswith(("float", "double")) and hasattr(values, "__len__")


def is_rounded_as_float(value: object) -> bool:
    """Whether `value` is an integer that no float64 holds exactly."""
    return isinstance(value, Integral) and int(value) != float(value)


def is_null(value: object) -> bool:
    """None, NaN, or pandas' NA."""
    return (
        value is None
        or type(value).__name__ == "NAType"
        or (isinstance(value, float) and value != value)
    )


def _objects(items: Collection[object]) -> NDArray[np.object_]:
    """An object array with one element for each item, even if the item is a list."""
    return np.fromiter(items, object, len(items))


def as_cargo(what: str, values: Any) -> Array:
    """A column that is only carried along, so it may be ragged, masked or text of any length.

    What a structured array cannot hold becomes objects, with None for a masked value.
    """
    if isinstance(values, np.ma.MaskedArray):
        array = np.array(values.tolist(), object) if np.ma.is_masked(values) else values.data
    else:
        try:
            array = as_array(what, values)
        except ValueError:
            array = _objects(values)
    return array.astype(object) if array.dtype.kind == "T" else array


def _exact_integers(values: Iterable[SupportsInt]) -> Array:
    """Integers as int64 if they all fit, or else as uint64, or else as Python objects."""
    exact = [int(value) for value in values]
    least, most = min(exact, default=0), max(exact, default=0)
    if least >= INT64_MIN and most <= INT64_MAX:
        return np.array(exact, np.int64)
    if least >= 0 and most <= UINT64_MAX:
        return np.array(exact, np.uint64)
    return np.array(exact, object)


def check_rows(what: str, count: int) -> None:
    """Refuses more rows than a uint32 can number."""
    if count > MAX_ROWS:
        raise ValueError(f"{what} has {count:,} rows; uint32 orders allow at most 2**32 - 1")


def _from_objects(what: str, array: Array) -> Array:
    """Numbers that came as Python objects. Integers past 64 bits stay objects."""
    values = array.ravel().tolist()
    for row, value in enumerate(values):
        if not isinstance(value, Real):
            raise TypeError(f"{what}, row {row}: {value!r} is not a number")
    if all(isinstance(value, Integral) for value in values):
        return _exact_integers(values).reshape(array.shape)
    return array.astype(np.float64)


def numbers(what: str, values: object) -> Array:
    """Native integers, float32 or float64."""
    array = as_array(what, values)
    if array.dtype.kind == "O":
        array = _from_objects(what, array)
    dtype = array.dtype
    if dtype in CORE_DTYPES:
        return array
    if dtype.kind in "iu":
        return array.astype(dtype.newbyteorder("="))
    if dtype.kind == "b":
        return array.view(np.uint8)
    if dtype.kind in "fO":
        with np.errstate(all="ignore"):
            return array.astype(np.float32 if dtype.itemsize <= 4 else np.float64)
    if dtype.kind in "US" and array.size:
        texts = array.ravel().tolist()
        row = _first_row_of_words(texts)
        raise TypeError(
            f"{what} must hold real numbers, not text such as {texts[row][:40]!r} in row {row}"
        )
    raise TypeError(f"{what} must hold real numbers, not {dtype}")


def _first_row_of_words(texts: list[str]) -> int:
    """The first text that does not read as a number, or row 0 if they all do."""
    for row, text in enumerate(texts):
        try:
            float(text)
        except ValueError:
            return row
    return 0


def integers(what: str, values: object, least: int, most: int) -> Array:
    """Native integers. The range is only for messages: a kernel or `check_range` tests it."""
    array = as_array(what, values)
    if array.dtype.kind == "O":
        array = _from_objects(what, array)
    if array.dtype.kind == "O":
        check_range(what, array, least, most)
        raise ValueError(f"{what} holds integers that do not fit one 64-bit type")
    if array.dtype.kind != "f":
        return numbers(what, array)
    # From this size on a float stands for more than one integer.
    bits = min(int(np.finfo(array.dtype).nmant) + 1, 63)
    with np.errstate(invalid="ignore"):
        fractional = ~np.isfinite(array) | (array != np.floor(array))
        refuse_rows(what, array, fractional, f"is not a whole number from {least} to {most}")
        problem = f"may have been rounded, as {array.dtype.name} is exact only below 2**{bits}"
        refuse_rows(
            what,
            array,
            np.abs(array) >= 2.0**bits,
            f"{problem}; use integers from {least} to {most}",
        )
    return array.astype(np.int64)


def refuse_rows(what: str, array: Array, bad: ArrayLike, problem: str) -> None:
    """Raises for the first value where `bad` is true, if there is one."""
    if np.any(bad):
        where = np.unravel_index(np.argmax(bad), array.shape)
        place = f"{what}, row {where[0]}" if where else what
        raise ValueError(f"{place}: {array[where]} {problem}")


def out_of_range(array: Array, least: int, most: int) -> Array:
    """A mask of the integers that are below `least` or above `most`."""
    if array.dtype.kind == "O":
        return np.asarray((array < least) | (array > most))
    if most < least:
        return np.ones(array.shape, bool)
    # Bounds of the array's own type, since old NumPy compares mixed 64-bit integers as floats.
    limits = np.iinfo(array.dtype)
    lower_bound = array.dtype.type(max(least, limits.min))
    upper_bound = array.dtype.type(min(most, limits.max))
    return np.asarray((array < lower_bound) | (array > upper_bound))


def check_range(what: str, array: Array, least: int, most: int) -> None:
    """Refuses the first integer that is below `least` or above `most`."""
    refuse_rows(what, array, out_of_range(array, least, most), f"is outside {least} to {most}")


def checked_integers(what: str, values: object, least: int, most: int) -> Array:
    """As `integers`, with the range tested."""
    array = integers(what, values, least, most)
    check_range(what, array, least, most)
    return array


def whole_times(what: str, times_us: Array) -> NDArray[np.int64]:
    """Numbers as whole microseconds. A float may be off by its own rounding."""
    if times_us.dtype.kind == "f":
        problem = "is not whole microseconds; use np.rint(seconds * 1e6), or frame_time_us"
        refuse_rows(what, times_us, ~is_nearly_whole(times_us), problem)
        times_us = np.rint(times_us)
    return checked_integers(what, times_us, INT64_MIN, INT64_MAX).astype(np.int64)


def one_dimensional(what: str, values: object) -> Array:
    """An array of any dtype that can be a column."""
    array = as_array(what, values)
    if array.ndim != 1:
        raise ValueError(f"{what} must be one-dimensional, not of shape {array.shape}")
    check_rows(what, len(array))
    return array


def check_out(out: object, shape: int | tuple[int, ...], dtype: DTypeLike) -> None:
    """Refuses an `out` argument that a result of this shape and dtype cannot be written to."""
    shape = (shape,) if isinstance(shape, int) else shape

    def wanted() -> str:
        return f"out must be a writable {np.dtype(dtype)} array of shape {shape}"

    if not isinstance(out, np.ndarray) or as_array("out", out).dtype.newbyteorder("=") != dtype:
        raise TypeError(f"{wanted()}, not {getattr(out, 'dtype', type(out).__name__)}")
    if out.shape != shape or not out.flags.writeable:
        raise ValueError(f"{wanted()}, not {out.shape if out.flags.writeable else 'read-only'}")


def copy_columns(pairs: Sequence[tuple[Array, Array]]) -> None:
    """target[...] = source for each (target, source), in one pass over any records among them."""
    pairs_for_core = []
    for target, source in pairs:
        narrows = source.dtype == np.float64 and target.dtype == np.float32
        if (
            source.ndim == 1
            and source.dtype in CORE_DTYPES
            and (narrows or source.dtype == target.dtype)
        ):
            pairs_for_core.append((target, source))
        elif source.ndim == 2:
            copy_columns(list(zip(target.T, source.T, strict=True)))
        else:
            with np.errstate(over="ignore"):
                target[...] = source
    _core.copy_columns(len(pairs[0][0]) if pairs else 0, tuple(pairs_for_core))


def read_only(array: Array) -> Array:
    """Locks `array` itself against writing, and returns it."""
    array.flags.writeable = False
    return array


def changed_meanwhile(what: str) -> NoReturn:
    """Raises for a kernel's refusal whose cause is gone when Python looks for that cause."""
    raise ValueError(f"{what} changed during the call; another thread is writing to it")
