"""The .splat format: 32-byte records with no header."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ... import _appearance, _arrays
from ..._appearance import HARMONICS, LOG_SCALES, RGB, SPLAT_SCALES
from ..._arrays import Array
from ..._table import Table
from .._columns import AXES, note_odd_colors
from .._files import log

_RGBA = (*RGB, "alpha")
_ROTATION = ("rot_w", "rot_x", "rot_y", "rot_z")  # each is 128 + 128 * its part
_PLY_ROTATION = ("rot_0", "rot_1", "rot_2", "rot_3")
_RECORD = np.dtype(
    [(n, "<f4") for n in AXES + SPLAT_SCALES] + [(n, "u1") for n in _RGBA + _ROTATION]
)
_CONVERTED = {"size", "opacity", *HARMONICS, *LOG_SCALES, *_PLY_ROTATION}


def read(path: Path) -> Array:
    size = path.stat().st_size
    if size % _RECORD.itemsize:
        raise ValueError(
            f"the file is truncated or is not .splat: {size:,} bytes is not a whole number of "
            "32-byte records"
        )
    return np.fromfile(path, _RECORD)


def _to_bytes(values: Array) -> Array:
    return np.asarray(np.rint(np.nan_to_num(values).clip(0, 255)))


def _rotations(table: Table) -> Array:
    if all(name in table for name in _ROTATION):
        return np.array(
            [_arrays.checked_integers(f"column {n!r}", table.raw(n), 0, 255) for n in _ROTATION]
        )
    if not all(name in table for name in _PLY_ROTATION):
        return np.array([255, 128, 128, 128])
    parts = np.array([table.numbers(name) for name in _PLY_ROTATION], np.float64)
    with np.errstate(all="ignore"):
        return _to_bytes(128 + 128 * parts / np.linalg.norm(parts, axis=0))


def write(path: Path, columns: dict[str, Array]) -> None:
    table = Table("the table", columns)
    sigmas = _appearance.sigmas(table)
    if sigmas is None:
        raise table.missing("'size', nor the scales of a splat, and .splat needs one")
    if dropped := [
        name for name in columns if name not in _CONVERTED and name not in (_RECORD.names or ())
    ]:
        log.warning(
            ".splat has no place for these columns, which are not written: %s", ", ".join(dropped)
        )
    note_odd_colors(columns, "is clamped")
    values = (
        *table.position(),
        *sigmas.T,
        *_to_bytes(255 * _appearance.colors(table)).T,
        *_rotations(table),
    )
    records = np.empty(table.count, _RECORD)
    for name, column in zip(_RECORD.names or (), values, strict=True):
        records[name] = column
    path.write_bytes(records.view(np.uint8).data)
