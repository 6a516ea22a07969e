"""The columns that a look reads, under the names and in the types that a host's shader can read."""

from __future__ import annotations

import numpy as np

from ..base.arguments import UINT32_MAX
from ..base.arrays import Array
from ..base.table import Table

AGE, LIFE, EFFECT = "age", "life", "effect"
#: Each time in seconds, and its column in microseconds.
TIMES = {AGE: "age_us", LIFE: "lifetime_us"}


def effect_numbers(emitter_ids: Array) -> Array:
    """The ids' 32 bits as int32, since Blender has no unsigned integer."""
    return emitter_ids.astype(np.uint32).view(np.int32)


def _column(table: Table, name: str, kinds: str) -> Array | None:
    if name not in table:
        return None
    column = table.cargo(name)
    return column if column.ndim == 1 and column.dtype.kind in kinds else None


def shader_columns(table: Table) -> dict[str, Array]:
    """Age and life in float32 seconds, and the effect's number, wherever the table gives them."""
    columns = {}
    for name, own_name in TIMES.items():
        if (times_us := _column(table, own_name, "fiu")) is not None:
            with np.errstate(over="ignore"):
                columns[name] = (times_us.astype(np.float64) / 1e6).astype(np.float32)
    emitter_ids = _column(table, "emitter_id", "iu")
    if (
        emitter_ids is not None
        and ((emitter_ids >= 0) & (emitter_ids <= np.uint32(UINT32_MAX))).all()
    ):
        columns[EFFECT] = effect_numbers(emitter_ids)
    return columns
