"""The one place where tables become columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sized
from typing import Any, NoReturn, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from . import arrays
from .arrays import Array, Records, RowNumbers


class ColumnsByName(Protocol):
    """Whatever gives a column for its name, as a dict or a data frame does."""

    def __getitem__(self, name: str, /) -> object: ...


#: A structured array, one of its records, a dict of columns or a data frame. An empty list or
#: tuple is a table with no rows.
TableLike: TypeAlias = ColumnsByName | Records | np.void | list[NoReturn] | tuple[()]

POSITION_NAMES = ("x", "y", "z", "position")


def _column_keys(source: object, likely: Iterable[str]) -> list[object] | None:
    """The keys under which `source` gives its columns, or None if it is no table."""
    if hasattr(source, "column_names"):
        return list(source.column_names)
    if hasattr(source, "columns"):
        return list(source.columns)
    if hasattr(source, "keys"):
        return list(source.keys())
    if isinstance(source, list | tuple):
        return None if source else []
    if isinstance(source, str | bytes | np.generic) or not hasattr(source, "__getitem__"):
        return None
    found: list[object] = []
    for name in likely:
        try:
            source[name]
        except LookupError:
            continue
        found.append(name)
    return found


def has_named_fields(value: object) -> bool:
    """Whether `value` is a structured array, or a record of one."""
    dtype = getattr(value, "dtype", None)
    return bool(getattr(dtype, "names", None))


def _is_array(value: object) -> bool:
    """Whether `value` is a NumPy array, or a tensor of another library."""
    return hasattr(value, "__dlpack__")


def _is_scalar(value: object) -> bool:
    """Whether `value` is one value for every row, and not a column."""
    return (
        isinstance(value, str | bytes)
        or not isinstance(value, Sized)
        or getattr(value, "ndim", 1) == 0
    )


class Table:
    """Named columns of one length, read in place wherever the C core can read them.

    `what` names the table in errors. `likely` are the columns to ask for from a source that cannot
    list its columns.
    """

    def __init__(self, what: str, source: object, likely: Iterable[str] = ()) -> None:
        self.what = what
        self._records: Array | None = None
        self._columns: dict[str, object] = {}
        if isinstance(source, np.void) or _is_array(source):
            self._open_records(arrays.as_array(what, source))
        else:
            self._open_columns(source, likely)
        arrays.check_rows(what, self.count)

    def _open_records(self, records: Array) -> None:
        if records.dtype.names is None or records.ndim > 1:
            raise TypeError(
                f"{self.what} must be a table with named columns, "
                f"not an array of {records.dtype} with shape {records.shape}"
            )
        self.is_scalar = records.ndim == 0
        self._records = records.reshape(1) if self.is_scalar else records
        self.names: tuple[str, ...] = records.dtype.names
        self.count = len(self._records)

    def _open_columns(self, source: Any, likely: Iterable[str]) -> None:
        keys = _column_keys(source, likely)
        if keys is None:
            raise TypeError(
                f"{self.what} must be a table (a structured array, a dict of columns or a data "
                f"frame), not {type(source).__name__}"
            )
        self.names = tuple(map(str, keys))
        if len(set(self.names)) < len(keys):
            repeated = next(name for name in self.names if self.names.count(name) > 1)
            raise ValueError(f"{self.what} has more than one column {repeated!r}")
        columns = {str(key): source[key] for key in keys}
        self._columns = columns
        lengths = {name: len(column) for name, column in columns.items() if not _is_scalar(column)}
        # Scalars alone make one row. Beside a column, a scalar is repeated for each of its rows.
        self.is_scalar = bool(keys) and not lengths
        if not lengths:
            self.count = 1 if self.is_scalar else 0
            return
        first_name = next(iter(lengths))
        self.count = lengths[first_name]
        for name, length in lengths.items():
            if length != self.count:
                raise ValueError(
                    f"column {name!r} has {length} rows, but column {first_name!r} has {self.count}"
                )

    def __contains__(self, name: str) -> bool:
        if self._records is None:
            return name in self._columns
        fields = self._records.dtype.fields
        return fields is not None and name in fields

    def missing(self, wanted: str, advice: str = "") -> ValueError:
        """The error to raise when the table lacks what is `wanted`."""
        found = ", ".join(self.names) or "none"
        return ValueError(f"{self.what} has no {wanted} (its columns: {found}){advice}")

    def _column(self, name: str, convert: Callable[[str, object], Array]) -> Array:
        if name not in self:
            raise self.missing(f"column {name!r}")
        if self._records is not None:
            return self._records[name]
        column = convert(f"column {name!r}", self._columns[name])
        return column if column.ndim else np.broadcast_to(column, (self.count,))

    def raw(self, name: str) -> Array:
        """The column in its own dtype, with `count` rows."""
        return self._column(name, arrays.as_array)

    def cargo(self, name: str) -> Array:
        """See `arrays.as_cargo`."""
        return self._column(name, arrays.as_cargo)

    def _one_dimensional(self, name: str) -> Array:
        return arrays.one_dimensional(f"column {name!r}", self.raw(name))

    def numbers(self, name: str) -> Array:
        """See `arrays.numbers`."""
        return arrays.numbers(f"column {name!r}", self._one_dimensional(name))

    def integers(self, name: str, least: int, most: int) -> Array:
        """See `arrays.integers`: the range is not tested here."""
        return arrays.integers(f"column {name!r}", self._one_dimensional(name), least, most)

    def position(self) -> tuple[Array, ...]:
        """The x, y and z columns."""
        if all(name in self for name in "xyz"):
            return tuple(self.numbers(name) for name in "xyz")
        if "position" not in self:
            raise self.missing("position: columns 'x', 'y', 'z' or an (n, 3) column 'position'")
        return _split_points("column 'position'", self.raw("position"))

    def take(self, order: RowNumbers) -> Records:
        """A new structured array of every column, with the rows that `order` names."""
        if self._records is not None:
            taken = _core.empty(len(order), self._records.dtype)
            _gather(self._records, order, taken)
            return taken
        columns = {name: self.cargo(name) for name in self.names}
        fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
        taken = _core.empty(len(order), fields)
        for name, column in columns.items():
            _gather(column, order, taken[name])
        return taken

    def records(self) -> Records:
        """The table as a structured array, which may be the source itself."""
        if self._records is not None:
            return self._records
        return self.take(np.arange(self.count, dtype=np.uint32))


def _gather(source: Array, order: RowNumbers, target: Array) -> None:
    """Does ``target[...] = source[order]``, in the C core where it can."""
    if source.dtype.hasobject:
        target[...] = source[order]
    elif source.ndim > 1:
        for part in range(source.shape[1]):
            _gather(source[:, part], order, target[:, part])
    else:
        _core.gather(source, order, target)


def _split_points(what: str, points: Array) -> tuple[Array, ...]:
    """The x, y and z columns of an (n, 3) array."""
    if points.shape == (0,):
        points = np.empty((0, 3))
    elif points.ndim == 1 and points.dtype.kind == "O":
        # A data frame holds one list a row.
        points = arrays.as_array(what, points.tolist())
    if points.ndim != 2 or points.shape[1] != 3:
        raise ValueError(f"{what} must have shape (n, 3), not {points.shape}")
    arrays.check_rows(what, len(points))
    return tuple(arrays.numbers(what, points).T)


def point_table(what: str, points: object, likely: Iterable[str] = ()) -> Table:
    """A table, or an (n, 3) array as a table of x, y and z."""
    if isinstance(points, list | tuple) or (_is_array(points) and not has_named_fields(points)):
        x, y, z = _split_points(what, arrays.as_array(what, points))
        points = {"x": x, "y": y, "z": z}
    return Table(what, points, (*POSITION_NAMES, *likely))


def positions(table: TableLike | ArrayLike) -> Array:
    """The positions in a table, as a new (n, 3) array.

    The positions come from the columns ``x``, ``y``, ``z``, or from one (n, 3) column ``position``.

    >>> positions({"x": [1.0, 2.0], "y": 0.0, "z": [5.0, 6.0]}).tolist()
    [[1.0, 0.0, 5.0], [2.0, 0.0, 6.0]]
    """
    return np.stack(point_table("table", table).position(), axis=1)
