"""Columns on their way into a file, and out of one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..base import arrays, schema
from ..base.arguments import INT64_MAX, INT64_MIN
from ..base.arrays import Array
from ..base.schema import AXES
from ..base.table import Table
from .files import log

Columns: TypeAlias = dict[str, Array]

_CHARACTERS_AN_OBJECT = 16  # characters that weigh as much as an empty str and a pointer to it
_FREE_PADDING = 1 << 22  # characters in a whole table


def join(columns: Columns) -> Array:
    """The columns as one structured array."""
    return Table("the points", columns).records()


def split(table: Table) -> Columns:
    """A table's columns, with x, y and z in the place of an (n, 3) position."""
    columns: Columns = {}
    for name in table.names:
        if name == "position" and not any(axis in table for axis in AXES):
            columns.update(zip(AXES, table.position(), strict=True))
        else:
            columns[name] = table.cargo(name)
    return columns


# ---- Reading ----


def _standard_names(shapes: dict[str, tuple[int, ...]]) -> list[str]:
    """The name that a reader gives each column. `shapes` has the shape of one row of each."""
    # A column of one number a row is not a position, whatever it is called.
    usable = [
        name
        for name, shape in shapes.items()
        if shape == (3,) or not schema.names_a_whole_position(name)
    ]
    renames = dict(zip(usable, schema.standard_names(usable), strict=True))
    return schema.unique([renames.get(name, name) for name in shapes])


def _whole_ids(column: Array) -> Array:
    return arrays.integers("column 'id'", column, INT64_MIN, INT64_MAX)


def compact_text(columns: Columns) -> Columns:
    """Turns text objects to fixed-width text, except where a few long cells would widen all."""
    texts = {name: column for name, column in columns.items() if column.dtype.hasobject}
    compact = dict(columns)
    for name, column in texts.items():
        lengths = np.fromiter(map(len, column.flat), np.int64, column.size)
        padded = int(lengths.max(initial=0)) * column.size
        in_proportion = 4 * int(lengths.sum()) + _CHARACTERS_AN_OBJECT * column.size
        if padded <= in_proportion + _FREE_PADDING // len(texts):
            compact[name] = column.astype(str)
    return compact


def renamed(records: Array, names: list[str]) -> Array:
    """A view of the records, with these names for their columns."""
    old_names = records.dtype.names or ()
    if tuple(names) == old_names:
        return records
    fields = records.dtype.fields
    assert fields is not None
    dtype = np.dtype(
        {
            "names": names,
            "formats": [fields[name][0] for name in old_names],
            "offsets": [fields[name][1] for name in old_names],
            "itemsize": records.itemsize,
        }
    )
    return np.asarray(records.view(dtype))


def standardized(records: Array) -> Array:
    """A file's records with x, y, z and an integer id. Copies only if a column must change."""
    names = _standard_names({name: records.dtype[name].shape for name in records.dtype.names or ()})
    records = renamed(records, names)
    float_ids = "id" in names and records["id"].dtype.kind == "f"
    if not float_ids and ("position" not in names or "x" in names):
        return records
    columns = split(Table("the points", records))
    if float_ids:
        columns["id"] = _whole_ids(columns["id"])
    return join(columns)


# ---- Writing ----


def _without_objects(name: str, column: Array) -> Array:
    """Turns a data frame's objects (text, vectors and nulls) into what a file can hold."""
    values = column.ravel().tolist()
    missing = list(map(arrays.is_null, values))
    present = [value for value, gap in zip(values, missing, strict=True) if not gap]
    is_text = any(isinstance(value, str) for value in present)
    if is_text and not all(isinstance(value, str) for value in present):
        log.warning("column %r mixes text with other values, and all are written as text", name)
    if any(missing):
        gap, words = ("", "empty text") if is_text else (np.nan, "NaN")
        log.warning("the missing values of column %r are written as %s", name, words)
        values = [gap if absent else value for value, absent in zip(values, missing, strict=True)]
    if is_text:
        # Still objects, or one long cell would widen every row.
        return np.array(list(map(str, values)), object).reshape(column.shape)
    if all(isinstance(value, Real) for value in values):
        array = arrays.as_array(f"column {name!r}", values)
    else:
        array = arrays.as_cargo(f"column {name!r}", values)
    if array.dtype.hasobject:
        log.warning("column %r holds Python objects, which are written as text", name)
        return np.array(list(map(str, values)), object).reshape(column.shape)
    return array.reshape(column.shape + array.shape[1:])


def writable(table: Table) -> Columns:
    """The columns of any table, in which only text is held as objects.

    Refuses columns that no reader would take back.
    """
    columns = split(table)
    if not columns:
        raise ValueError("the table has no columns")
    for name, column in columns.items():
        if column.dtype.hasobject:
            columns[name] = _without_objects(name, column)
    check_readable(columns)
    # Other programs would take a whole 1 for almost nothing.
    return columns | schema.with_shares_as_floats(Table("the table", columns))


def check_readable(columns: Columns) -> None:
    """Refuses an id or a position that a reader would refuse."""
    names = _standard_names({name: column.shape[1:] for name, column in columns.items()})
    standard = dict(zip(names, columns.values(), strict=True))
    if "id" in standard and standard["id"].dtype.kind == "f":
        _whole_ids(standard["id"])
    if "position" in standard and "x" not in standard:
        split(Table("table", standard))


def one_number_each(columns: Columns) -> Columns:
    """Splits each column of vectors into name_0, name_1 and so on."""
    flat = []
    for name, column in columns.items():
        if column.ndim == 1:
            flat.append((name, column))
        else:
            parts = column.reshape(len(column), int(np.prod(column.shape[1:]))).T
            flat += [(f"{name}_{i}", part) for i, part in enumerate(parts)]
            log.warning("column %r is written a number at a time, from %s_0 on", name, name)
    schema.unique([name for name, _ in flat])
    return dict(flat)


def with_legal_names(columns: Columns, legal: Callable[[str], str], form: str) -> Columns:
    """Renames columns by `legal`. Names that would become the same are told apart by a number."""
    wanted = {name: legal(name) for name in columns}
    uses = Counter(wanted.values())
    taken = set(wanted.values())
    next_number = Counter[str]()  # for each name that several want
    legal_columns = {}
    for old, new in wanted.items():
        if new != old and uses[new] > 1:
            stem = new
            while new in taken:
                new = f"{stem}{next_number[stem]}"
                next_number[stem] += 1
            taken.add(new)
        if new != old:
            log.warning(
                "column %r is written as %r, since %s does not allow that name", old, new, form
            )
        legal_columns[new] = columns[old]
    return legal_columns


def without_text(what: str, column: Array) -> Array:
    """The column as numbers, for a format that holds only numbers. Text is refused."""
    # The error quotes only the start of a cell, and a whole long cell would widen every row.
    return arrays.numbers(what, column.astype("U40") if column.dtype.hasobject else column)


def narrowed(names: str, values: Array, dtype: DTypeLike, form: str) -> Array:
    """The values as narrower floats. Rounding is reported, and what does not fit is refused."""
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = values.astype(dtype)
        if narrow.dtype != values.dtype:
            problem = f"does not fit the {narrow.dtype} in which {form} holds it"
            arrays.refuse_rows(names, values, np.isinf(narrow) & np.isfinite(values), problem)
            if not np.array_equal(narrow.astype(values.dtype), values, equal_nan=True):
                log.warning("%s holds %s as %s, so they are rounded", form, names, narrow.dtype)
    return narrow


def note_clamped_colors(columns: Columns) -> None:
    """Warns of colours that will be clamped, which would otherwise change without a word."""
    table = Table("the table", columns)
    are_bytes = schema.has_bytes_in_floats(table)
    names = list(schema.color_columns(columns).values())
    if vector := schema.color_vector(table):
        names.append(vector)
    for name in names:
        if columns[name].dtype.kind in "iuf":
            unit = schema.unit_color(columns[name], are_bytes)
            if not ((unit >= 0) & (unit <= 1)).all():
                log.warning(
                    "column %r is not all within 0 to 1 (0 to 255 for integers), and is clamped",
                    name,
                )
