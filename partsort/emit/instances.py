"""A scene's instances, each of which plays the scene once, with a time and place of its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base import arguments, arrays
from ..base.arguments import INT64_MAX, INT64_MIN, UINT64_MAX
from ..base.arrays import Array, Records, read_only
from ..base.field_types import COLOR
from ..base.matrices import unit_rows
from ..base.packing import pack_integers, pack_name
from ..base.schema import AXES
from ..base.table import Table, point_table
from ..sort.radix import radix_argsort
from .instance_columns import LIKELY_COLUMNS, InstanceColumns, instance_columns

MAX_ID = 2**21 - 1  # so that a row's id is below 2**53, and PLY holds it
#: One instance, with the layout of the numbers at the start of ps_instance.
INSTANCE = np.dtype(
    [
        ("start_us", "i8"),
        ("stop_us", "i8"),
        ("position", "f8", 3),
        ("rotation", "f8", 4),
        ("scale", "f8"),
        ("seed", "u8"),
        ("id", "u4"),
        ("tint", "f8", 4),
        ("density", "f8"),
    ],
    align=True,
)

#: Each field's numbers, by the field's name. A vector field has a row for each instance.
_Fields: TypeAlias = dict[str, Array]
_Refuse: TypeAlias = Callable[[str], None]
_NO_TURN = (0, 0, 0, 1)
#: No release has taken these near misses, so no stored data depends on them.
_NEVER_TAKEN = ("start", "stop", "time", "time_us")


def _field(table: Table, field: str, names: list[str]) -> Array:
    what, column = f"column {names[0]!r}", table.raw(names[0])
    if len(names) > 1:
        return np.stack([table.numbers(name) for name in names], axis=1)
    if field == "tint" and column.dtype.kind in "UO":
        return np.array([COLOR.check(what, cell) for cell in column.tolist()])
    if field in ("position", "rotation", "scale", "tint"):
        # A data frame has a list in each row.
        return arrays.numbers(what, column.tolist() if column.dtype.hasobject else column)
    if field == "stop_us" and column.dtype.kind in "UO":
        is_given = [not (cell == "" or arrays.is_null(cell)) for cell in column.tolist()]
        return arrays.numbers(what, np.where(is_given, column.astype(object), INT64_MAX))
    if field == "seed":
        return table.integers(names[0], INT64_MIN, UINT64_MAX)
    return table.numbers(names[0])


def _fields(table: Table, columns: InstanceColumns, refuse: _Refuse) -> _Fields:
    """Reads each field. Rotations and scales are checked here, where errors can name the column."""
    fields = {}
    for field, names in columns.of_field.items() if table.count else ():
        what = f"column {names[0]!r}"
        try:
            values = _field(table, field, names)
            if field == "rotation":
                values = _rotations(what, values, table.count)
            checks = {"scale": _scales, "tint": _tints, "density": _densities}
            fields[field] = checks[field](what, values) if field in checks else values
        except (ValueError, TypeError) as error:
            is_hosts = field in ("rotation", "scale") and names[0] != field
            if not is_hosts and field not in ("tint", "density"):
                raise
            # In a host's table, such a column may mean something else.
            refuse(f"{error}, so the column cannot be used")
    return fields


def _times(name: str, times: Array, refuse: _Refuse) -> Array:
    is_endless = np.zeros(len(times), bool)
    if times.dtype.kind == "f":
        # Infinity or a blank is how a float column says that one instance never stops.
        is_endless = (np.isposinf(times) | np.isnan(times)) & (name == "stop_us")
        times = np.where(is_endless, 0, times)
    whole = arrays.whole_times(f"column {name!r}", times)
    if times.dtype.kind == "f":
        try:
            arguments.refuse_seconds(name, np.abs(times).max(initial=0))
        except ValueError as error:
            refuse(str(error))
    return np.where(is_endless, INT64_MAX, whole)


def _finite(what: str, values: Array) -> NDArray[np.float64]:
    arrays.refuse_rows(what, values, ~(np.abs(values) < 1e38), "does not fit float32")
    return values.astype(np.float64)


def _positions(fields: _Fields, count: int) -> NDArray[np.float64]:
    given = fields.get("position")
    if given is None:
        given = np.stack([fields.get(axis, np.zeros(count)) for axis in AXES], axis=1)
    if given.shape != (count, 3):
        raise ValueError(f"the position must have shape (n, 3), not {given.shape}")
    return _finite("the position", given)


def _rotations(what: str, given: Array, count: int) -> NDArray[np.float64]:
    if given.shape != (count, 4):
        raise ValueError(f"{what} must be x, y, z, w for each row, not {given.shape}")
    rotations = _finite(what, given)
    units = unit_rows(what, rotations, "is a zero quaternion")
    # Unit rotations are kept to the bit, so that a scene's own instances read back the same.
    is_unit = np.abs(np.square(rotations).sum(axis=1, keepdims=True) - 1) < 1e-14
    return np.where(is_unit, rotations, units)


def _scales(what: str, given: Array) -> Array:
    scales = _finite(what, given)
    arrays.refuse_rows(what, scales, scales < 0, "is below 0")
    if scales.ndim == 1:
        return scales
    is_uneven = np.ptp(scales, axis=1) > 1e-3 * scales.max(axis=1)
    if is_uneven.any():
        row = is_uneven.argmax()
        raise ValueError(f"{what}, row {row}: {scales[row]} is not the same along every axis")
    return np.asarray(scales.max(axis=1))


def _tints(what: str, given: Array) -> Array:
    if given.ndim != 2 or given.shape[1] not in (3, 4):
        raise ValueError(f"{what} must be RGB or RGBA for each row, not {given.shape}")
    tints = _finite(what, given)
    arrays.refuse_rows(what, tints, tints < 0, "is below 0")
    return np.pad(tints, ((0, 0), (0, 4 - tints.shape[1])), constant_values=1)


def _densities(what: str, given: Array) -> Array:
    arrays.refuse_rows(what, given, ~((given >= 0) & (given <= 1)), "is not from 0 to 1")
    return given


def _rows(fields: _Fields, count: int, refuse: _Refuse) -> Records:
    rows = np.zeros(count, INSTANCE)
    if not count:
        return rows
    ids = fields.get("id", np.arange(count))
    rows["id"] = arrays.checked_integers("column 'id'", ids, 0, MAX_ID)
    for name, default in (("start_us", 0), ("stop_us", INT64_MAX)):
        rows[name] = _times(name, fields[name], refuse) if name in fields else default
    is_backwards = rows["stop_us"] < rows["start_us"]
    if is_backwards.any():
        row = is_backwards.argmax()
        refuse(
            f"row {row}: stop_us {rows['stop_us'][row]} is before start_us "
            f"{rows['start_us'][row]}, so nothing is born; both are times of the scene"
        )
    rows["position"] = _positions(fields, count)
    rows["rotation"] = fields.get("rotation", _NO_TURN)
    for name in ("scale", "tint", "density"):
        rows[name] = fields.get(name, 1)
    rows["seed"] = fields.get("seed", rows["id"]).astype(np.uint64)
    return rows


def _refuse(fault: str) -> None:
    raise ValueError(fault)


def instance_rows(table: Table, *, needs_ids: bool = False, refuse: _Refuse = _refuse) -> Records:
    """INSTANCE rows, in the table's order."""
    if table.count > MAX_ID + 1:
        raise ValueError(f"instances has {table.count:,} rows, and the most is {MAX_ID + 1:,}")
    columns = instance_columns(table.names)
    if needs_ids and table.count and "id" not in columns.of_field:
        raise table.missing("column 'id', by which an instance is known from frame to frame")
    for name, sentence in columns.near_misses.items():
        (_refuse if name.lower() in _NEVER_TAKEN else refuse)(sentence)
    with arguments.naming("instances"):
        return _rows(_fields(table, columns, refuse), table.count, refuse)


def rows_in_order(rows: Records, keys: Array) -> tuple[Records, Array]:
    """The rows in order of their keys, which must not repeat; and that order."""
    order = radix_argsort(keys)
    repeats = order[1:][keys[order[1:]] == keys[order[:-1]]]
    if len(repeats):
        raise ValueError(f"instances: column 'id' has {rows['id'][repeats[0]]} more than once")
    # As bytes, since a plain copy's padding would be anything.
    return rows.view(f"V{rows.itemsize}")[order].view(rows.dtype), order


def checked_instances(given: object, *, refuse: _Refuse = _refuse) -> Records:
    """A scene's INSTANCE rows in order of id, from any table, or from an (n, 3) array of places.

    `refuse` is given each fault that still leaves rows to play. Stored data must open, so its
    readers pass a function that does not raise.
    """
    table = point_table("instances", given, LIKELY_COLUMNS)
    for name in {"scene", "path"}.intersection(table.names):
        refuse(f"instances has a column {name!r}, which only a Player's frame takes")
    rows = instance_rows(table, refuse=refuse)
    return read_only(rows_in_order(rows, rows["id"])[0])


def restored_instances(rows: Records) -> Records:
    """Instances from a pickle or a copy. A scene took them before, so mild faults pass."""
    return checked_instances(rows, refuse=lambda fault: None)


def pack_instances(instances: Records) -> bytes:
    """The instances' section of a .pscene."""
    types = {name: INSTANCE[name].newbyteorder("<") for name in INSTANCE.names or ()}
    rows = instances.astype(list((types | {"id": np.dtype("<u8")}).items()))
    return pack_name("instances") + pack_integers(len(rows)) + rows.tobytes()


class InstanceIndex:
    """Finds the instances that can have particles at a time, without reading the whole table.

    `reach_us` is how long a particle can be alive after a birth that an instance's stop can
    prevent, and `last_birth_us` is when the last such birth is, from the instance's start.
    """

    def __init__(self, instances: Records, reach_us: int, last_birth_us: int) -> None:
        self._instances = instances
        self._starts_us = instances["start_us"].copy()
        last_births_us = np.minimum(_later(self._starts_us, last_birth_us), instances["stop_us"])
        self._ends_us = _later(last_births_us, reach_us)

    def end_us(self) -> int:
        """The time from which no instance has particles, or INT64_MAX."""
        return int(self._ends_us.max(initial=0))

    def living_at(self, time_us: int) -> Records:
        is_living = (self._starts_us <= time_us) & (time_us <= self._ends_us)
        return self._instances.take(np.flatnonzero(is_living))


def _later(times_us: NDArray[np.int64], span_us: int) -> NDArray[np.int64]:
    """The times plus a span of 0 or more, where INT64_MAX stands for no end."""
    if span_us == INT64_MAX:
        return np.full(len(times_us), INT64_MAX)
    return np.minimum(times_us, INT64_MAX - span_us) + span_us
