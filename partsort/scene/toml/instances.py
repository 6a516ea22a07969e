"""A file's instances: its [[instance]] tables, or the point file that it names."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base import arguments
from ...base.arguments import INT64_MAX, UINT64_MAX
from ...base.arrays import Records
from ...base.field_types import COLOR, SHARE
from ...base.wording import key_of
from ...emit.instances import INSTANCE, MAX_ID, checked_instances
from ...formats.files import in_file
from ..scene import read_instances
from . import schema
from .keys import checked_table, microseconds
from .objects import SceneContext

_LARGEST = 1e38  # about the end of float32


def _row(table: Any, index: int) -> tuple[object, ...]:
    """An INSTANCE row. The row is checked here, where an error can name the table and its key."""
    keys = checked_table(table, schema.INSTANCE)
    row: dict[str, Any] = {
        "id": arguments.whole("id", keys.get("id", index), 0, MAX_ID),
        "start": microseconds("start", keys.get("start", 0)),
        "stop": microseconds("stop", keys["stop"]) if "stop" in keys else INT64_MAX,
        "position": arguments.reals("position", keys.get("position", (0, 0, 0)), 3),
        "rotation": arguments.reals("rotation (x, y, z, w)", keys.get("rotation", (0, 0, 0, 1)), 4),
        "scale": arguments.real("scale", keys.get("scale", 1), 0),
        "tint": COLOR.check("tint", keys.get("tint", (1, 1, 1))),
        "density": SHARE.check("density", keys.get("density", 1)),
    }
    row["seed"] = arguments.whole("seed", keys.get("seed", row["id"]), 0, UINT64_MAX)
    if max(map(abs, (*row["position"], *row["rotation"], row["scale"]))) >= _LARGEST:
        raise ValueError(f"position, rotation and scale must be under {_LARGEST:g}")
    if not any(row["rotation"]):
        raise ValueError("rotation is a zero quaternion; no rotation is [0, 0, 0, 1]")
    if row["stop"] < row["start"]:
        raise ValueError(
            f"stop = {keys['stop']} is before start = {keys.get('start', 0)}, so nothing is born; "
            "both are times of the scene"
        )
    return tuple(row[key_of(field)] for field in INSTANCE.names or ())


def _listed_instances(tables: Any) -> Records:
    if not isinstance(tables, list):
        raise ValueError("each instance needs a table headed [[instance]], with two brackets")
    rows = np.zeros(len(tables), INSTANCE)
    index_by_id: dict[int, int] = {}
    for index, table in enumerate(tables):
        with in_file(f"[[instance]] {index + 1}"):
            rows[index] = _row(table, index)
            instance_id = int(rows["id"][index])
            first = index_by_id.setdefault(instance_id, index)
            if first != index:
                raise ValueError(f"the id {instance_id} is taken by [[instance]] {first + 1}")
    return rows


def instances_of(context: SceneContext, top: dict[str, Any]) -> Records | None:
    if "instances" not in top:
        return checked_instances(_listed_instances(top["instance"])) if "instance" in top else None
    if "instance" in top:
        raise ValueError("give either instances, a point file, or [[instance]] tables, not both")
    if isinstance(top["instances"], np.ndarray):  # from the tables of a scene
        return top["instances"]
    if not isinstance(top["instances"], str):
        raise ValueError("instances is the path of a point file; a table is headed [[instance]]")
    with in_file("instances"):
        path = context.path_of("instances", top["instances"])
        # A scene file is stored data, so it still opens with a table that Python would refuse.
        with arguments.naming_warnings(path.name):
            instances, paths = read_instances(path, refuse=arguments.warn)
    context.paths += paths
    return instances
