"""The instances of one frame of a player, which may also have a scene, a path and density steps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from ..base import arguments, arrays
from ..base.arrays import Array
from ..base.field_types import is_number
from ..base.table import Table, point_table
from .instance_columns import LIKELY_COLUMNS
from .instances import INSTANCE, instance_rows, rows_in_order
from .trajectory import Trajectory, compiled

#: The rows, and for each row its path and its steps of density as the core reads them.
Steered: TypeAlias = tuple[Array, tuple[object, ...] | None, tuple[object, ...] | None]
#: An INSTANCE row with the index of its scene, which lies in that row's padding.
_PLAYED = np.dtype(
    [("scene", "u4") if not name else (name, *rest) for name, *rest in INSTANCE.descr]
)


def _as_cells(name: str, column: Any) -> Any:
    """A list as one object for each row, since NumPy would take its steps for further axes."""
    if name not in ("path", "density") or not isinstance(column, list | tuple):
        return column
    if name == "path":
        return np.fromiter(column, object, len(column))
    if all(map(is_number, column)):
        return column
    is_steps = all(isinstance(cell, list | tuple) and any(map(is_number, cell)) for cell in column)
    cells = np.empty(() if is_steps else len(column), object)
    if is_steps:
        cells[()] = list(column)
    for row, cell in enumerate(() if is_steps else column):
        cells[row] = cell
    return cells


def _compiled_path(row: int, path: object) -> object:
    if isinstance(path, Trajectory):
        return compiled(path)
    if arrays.is_null(path):
        return None
    raise TypeError(
        f"column 'path', row {row}: it must be a Trajectory or None, not {arguments.brief(path)}"
    )


def _compiled_steps(row: int, steps: Any) -> tuple[bytes, bytes] | None:
    if is_number(steps) or not len(steps):
        return None
    with arguments.naming(f"column 'density', row {row}"):
        pairs = arrays.numbers("the steps", steps).astype(np.float64)
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise ValueError("it must be a share, or a list of (time_us, share)")
        return pairs[:, 0].tobytes(), pairs[:, 1].tobytes()


def steered_instances(given: object, scene_count: int) -> Steered:
    """Checks a table of instances, and puts it in order of scene and then of id."""
    if isinstance(given, Mapping):
        given = {name: _as_cells(name, column) for name, column in given.items()}
    table = point_table("instances", given, (*LIKELY_COLUMNS, "scene", "path"))
    columns: dict[str, object] = {
        name: table.raw(name) for name in table.names if name not in ("scene", "path")
    }
    paths = steps = None
    with arguments.naming("instances"):
        scenes = (
            table.integers("scene", 0, scene_count - 1)
            if "scene" in table
            else np.zeros(table.count, int)
        )
        arrays.check_range("column 'scene'", scenes, 0, scene_count - 1)
        if "path" in table:
            paths = list(map(_compiled_path, range(table.count), table.raw("path").tolist()))
        if "density" in table and table.raw("density").dtype.hasobject:
            cells = table.raw("density").tolist()
            steps = [_compiled_steps(*numbered) for numbered in enumerate(cells)]
            columns["density"] = [cell if is_number(cell) else 1 for cell in cells]
    if table.count and not columns:
        raise table.missing("column 'id', by which an instance is known from frame to frame")
    rows = instance_rows(Table("instances", columns), needs_ids=True).view(_PLAYED)
    rows["scene"] = scenes
    in_order, order = rows_in_order(rows, scenes.astype(np.uint64) << np.uint64(32) | rows["id"])
    own_paths, own_steps = (
        items and tuple(map(items.__getitem__, order.tolist())) for items in (paths, steps)
    )
    return in_order, own_paths or None, own_steps or None
