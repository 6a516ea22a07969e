"""A scene's instances, each of which plays it once, with a time and place of its own."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..base import arguments, arrays
from ..base.arguments import INT64_MAX, INT64_MIN, UINT64_MAX
from ..base.arrays import Array, Records, read_only
from ..base.matrices import unit_rows
from ..base.packing import pack_integers, pack_name
from ..base.schema import AXES
from ..base.table import Table, point_table
from ..sort.radix import radix_argsort

MAX_ID = 2**21 - 1  # so that a row's id is below 2**53, and PLY holds it
#: With the layout of ps_instance.
INSTANCE = np.dtype(
    [
        ("start_us", "i8"),
        ("stop_us", "i8"),
        ("position", "f8", 3),
        ("rotation", "f8", 4),
        ("scale", "f8"),
        ("seed", "u8"),
        ("id", "u4"),
    ],
    align=True,
)
#: The ways in which a file that has no vectors splits `rotation`, in the order x, y, z, w.
_SPLIT_ROTATIONS = [[f"rotation{part}" for part in parts] for parts in (
    ("_0", "_1", "_2", "_3"), ("_x", "_y", "_z", "_w"), (".x", ".y", ".z", ".w")
)]  # fmt: skip
COLUMNS = (*(INSTANCE.names or ()), *AXES, *(name for names in _SPLIT_ROTATIONS for name in names))
_MEANT = {"start": "start_us", "stop": "stop_us", "time": "start_us", "time_us": "start_us"}


def _times(table: Table, name: str, default: int) -> Array | int:
    if name not in table:
        return default
    what, times = f"column {name!r}", table.numbers(name)
    is_default = np.zeros(len(times), bool)
    if times.dtype.kind == "f":
        # A float column has no other way to say that one instance never stops.
        is_default = np.isposinf(times) & (name == "stop_us")
        times = np.where(is_default, 0, times)
        problem = "is not whole microseconds; for seconds multiply by 1_000_000"
        arrays.refuse_rows(what, times, times != np.floor(times), problem)
        arguments.doubt_unit(name, np.abs(times).max(initial=0))
    whole = arrays.checked_integers(what, times, INT64_MIN, INT64_MAX).astype(np.int64)
    return np.where(is_default, default, whole)


def _finite(what: str, values: Array) -> NDArray[np.float64]:
    arrays.refuse_rows(what, values, ~(np.abs(values) < 1e38), "does not fit float32")
    return values.astype(np.float64)


def _positions(table: Table) -> NDArray[np.float64]:
    if "position" in table:
        return _finite("the position", np.stack(table.position(), axis=1))
    axes = [table.numbers(axis) if axis in table else np.zeros(table.count) for axis in AXES]
    return _finite("the position", np.stack(axes, axis=1))


def _rotations(table: Table) -> NDArray[np.float64] | None:
    split = [names for names in _SPLIT_ROTATIONS if any(name in table for name in names)]
    if "rotation" in table:
        column = table.raw("rotation")
        # A data frame holds one list a row.
        given = arrays.numbers("column 'rotation'", column.tolist() if column.ndim == 1 else column)
    elif split:
        given = np.stack([table.numbers(name) for name in split[0]], axis=1)
    else:
        return None
    if given.shape != (table.count, 4):
        raise ValueError(f"column 'rotation' must be x, y, z, w for each row, not {given.shape}")
    rotations = _finite("column 'rotation'", given)
    units = unit_rows("column 'rotation'", rotations, "is a zero quaternion")
    # Those of length 1 are kept to the bit, so that a scene's own instances read back the same.
    is_unit = np.abs(np.square(rotations).sum(axis=1, keepdims=True) - 1) < 1e-14
    return np.where(is_unit, rotations, units)


def _read_columns(table: Table) -> Records:
    instances = np.zeros(table.count, INSTANCE)
    ids = table.numbers("id") if "id" in table else np.arange(table.count)
    instances["id"] = arrays.checked_integers("column 'id'", ids, 0, MAX_ID)
    instances["start_us"] = _times(table, "start_us", 0)
    instances["stop_us"] = _times(table, "stop_us", INT64_MAX)
    instances["position"] = _positions(table)
    rotations = _rotations(table) if table.count else None
    instances["rotation"] = (0, 0, 0, 1) if rotations is None else rotations
    scales = _finite("column 'scale'", table.numbers("scale")) if "scale" in table else np.ones(1)
    arrays.refuse_rows("column 'scale'", scales, scales < 0, "is below 0")
    instances["scale"] = scales
    seeds = table.integers("seed", INT64_MIN, UINT64_MAX) if "seed" in table else instances["id"]
    instances["seed"] = seeds.astype(np.uint64)
    return instances


def checked_instances(given: object, *, needs_ids: bool = False) -> Records:
    """INSTANCE rows in order of id, from any table of them, or from an (n, 3) array of places."""
    table = point_table("instances", given, COLUMNS)
    if table.count > MAX_ID + 1:
        raise ValueError(f"instances has {table.count:,} rows, and the most is {MAX_ID + 1:,}")
    if needs_ids and table.count and "id" not in table:
        raise table.missing("column 'id', by which an instance is known from frame to frame")
    for name, meant in _MEANT.items():
        if name in table and meant not in table:
            raise ValueError(f"instances has a column {name!r}; call it {meant!r}, in microseconds")
    with arguments.naming("instances"):
        rows = _read_columns(table)
    instances = np.zeros(len(rows), INSTANCE)  # not a plain copy, whose padding would be anything
    order = radix_argsort(rows["id"])
    for name in INSTANCE.names or ():
        instances[name] = rows[name][order]
    repeats = instances["id"][1:][instances["id"][1:] == instances["id"][:-1]]
    if len(repeats):
        raise ValueError(f"instances: column 'id' has {repeats[0]} more than once")
    return read_only(instances)


def pack_instances(instances: Records) -> bytes:
    """Their section of a .pscene."""
    fields = [(name, INSTANCE[name].newbyteorder("<")) for name in INSTANCE.names or ()]
    rows = instances.astype([*fields[:-1], ("id", "<u8")])
    return pack_name("instances") + pack_integers(len(rows)) + rows.tobytes()


class InstanceIndex:
    """Finds the instances that can have particles at a time, without reading the whole table.

    `reach_us` is how long a particle can be alive after a birth that an instance's stop can
    prevent, and `last_birth_us` is when the last of those is, from the instance's start.
    """

    def __init__(self, instances: Records, reach_us: int, last_birth_us: int) -> None:
        self._instances = instances
        self._starts_us = instances["start_us"].copy()
        last_births_us = np.minimum(_later(self._starts_us, last_birth_us), instances["stop_us"])
        self._ends_us = _later(last_births_us, reach_us)

    def living_at(self, time_us: int) -> Records:
        is_living = (self._starts_us <= time_us) & (time_us <= self._ends_us)
        return self._instances.take(np.flatnonzero(is_living))


def _later(times_us: NDArray[np.int64], span_us: int) -> NDArray[np.int64]:
    """The times plus a span of 0 or more, where INT64_MAX stands for no end."""
    if span_us == INT64_MAX:
        return np.full(len(times_us), INT64_MAX)
    return np.minimum(times_us, INT64_MAX - span_us) + span_us
