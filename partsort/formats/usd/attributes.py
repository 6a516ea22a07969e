"""What the reader and the writer of USD points agree on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.schema import AXES, RGB, VELOCITY

#: The attributes that have columns of partsort's own. Other primvars keep their names.
COLUMNS = {
    "points": AXES,
    "ids": ("id",),
    "velocities": VELOCITY,
    "widths": ("size",),
    "primvars:displayColor": RGB,
    "primvars:displayOpacity": ("alpha",),
}
VECTORS = ("normals", "accelerations")

#: In the prim's custom data: the times of the samples that are not frames (see `motion.py`).
BRIDGES = "partsort:bridges"
#: How far a bridge stands from one frame to the next. Motion blur's shutter closes well before.
BRIDGE_SHARE = 1 - 2**-10
#: In the prim's custom data: the attributes that are only there for hosts, and were no column.
DERIVED = "partsort:derived"
#: In a primvar's custom data: the colour was uint16, which USD lacks, so 65535 is full.
SIXTEEN_BITS = "partsort:uint16"
#: In an attribute's custom data: the integers have been through `mixing.mixed`.
MIXED = "partsort:mixed"
#: Where the table's ids are, if they repeat and `ids` holds other ids.
OWN_IDS = "primvars:partsort:id"


class Declared(NamedTuple):
    """How an attribute was declared in the file that it came from."""

    type_name: str
    interpolation: str
    dtype: np.dtype[np.generic]
    shape: tuple[int, ...]


def needs_float64(points: Array) -> bool:
    """Whether float32 would blur these points, because they are far away for their extent."""
    finite = points[np.isfinite(points).all(axis=1)]
    if not len(finite):
        return False
    with np.errstate(over="ignore"):
        error = np.abs(finite.astype(np.float32) - finite).max()
    # Within 2048 units of the origin the error never reaches the second figure.
    return bool(error > max(np.ptp(finite, axis=0).max() * 2.0**-16, 2.0**-13))
