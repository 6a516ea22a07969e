"""The .splat format: 32-byte records with no header. Also its columns as splat PLY has them."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..base import arrays, schema
from ..base.arrays import Array
from ..base.schema import (
    AXES,
    HARMONICS,
    LOG_SCALES,
    QUATERNION,
    RGB,
    RGBA,
    SPLAT_ROTATION,
    SPLAT_SCALES,
)
from ..base.table import Table
from .columns import Columns, narrowed, note_clamped_colors, renamed
from .files import listed, log
from .record import Header, Up, one_table

#: Splats are trained from photographs, whose Y runs down.
TRAINERS_UP: Up = (0, -1, 0)

_BYTES = RGBA + SPLAT_ROTATION
_FLOATS = AXES + SPLAT_SCALES
_NAMES = _FLOATS + _BYTES
_RECORD = np.dtype([(name, "<f4") for name in _FLOATS] + [(name, "u1") for name in _BYTES])
_TRAINED = (*HARMONICS, "opacity", *LOG_SCALES, *QUATERNION)
#: The reference 3DGS loader takes every property with such a prefix for a numbered part.
_NUMBERED = ("scale_", "rot")
#: In PLY, this prefix goes before a name that would trip that loader.
_PREFIX = "partsort_"


def _read(path: Path) -> tuple[Array, Header]:
    size = path.stat().st_size
    if size % _RECORD.itemsize:
        raise ValueError(
            f"the file is truncated or is not .splat: {size:,} bytes is not a whole number of "
            "32-byte records"
        )
    return np.fromfile(path, _RECORD), Header(up=TRAINERS_UP)


def _to_bytes(values: Array) -> Array:
    return np.asarray(np.rint(np.nan_to_num(values).clip(0, 255)))


def _rotations(table: Table) -> Array:
    """The four bytes of each rotation: as they are, from a quaternion, or else of no turn."""
    if all(name in table for name in SPLAT_ROTATION):
        return np.array(
            [
                arrays.checked_integers(f"column {name!r}", table.raw(name), 0, 255)
                for name in SPLAT_ROTATION
            ]
        )
    if not all(name in table for name in QUATERNION):
        return np.array([255, 128, 128, 128])
    parts = np.array([table.numbers(name) for name in QUATERNION], np.float64)
    with np.errstate(all="ignore"):
        return _to_bytes(128 + 128 * parts / np.linalg.norm(parts, axis=0))


def _report_losses(columns: Columns, records: Array) -> None:
    table = Table("the table", columns)
    used = {"size", *_TRAINED, *schema.color_sources(table), *_NAMES}
    if dropped := [name for name in columns if name not in used]:
        log.warning(
            ".splat has no place for these columns, which are not written: %s", listed(dropped)
        )
    changed = [
        name
        for name, column in columns.items()
        if name in used - set(AXES)
        and not (name in _NAMES and np.array_equal(records[name], column, equal_nan=True))
    ]
    if changed:
        log.warning(".splat holds these in its own form, as scales and bytes: %s", listed(changed))


def _write(path: Path, columns: Columns, header: Header) -> None:
    table = Table("the table", columns)
    sigmas = schema.sigmas(table)
    if sigmas is None:
        raise table.missing("'size', nor the scales of a splat, and .splat needs one")
    note_clamped_colors(columns)
    values = (
        *narrowed("x, y, z", np.stack(table.position(), axis=1), np.float32, ".splat").T,
        *sigmas.T,
        *_to_bytes(255 * schema.colors(table).astype(np.float64)).T,
        *_rotations(table),
    )
    records = np.empty(table.count, _RECORD)
    with np.errstate(over="ignore"):
        for name, column in zip(_NAMES, values, strict=True):
            records[name] = column
    _report_losses(columns, records)
    path.write_bytes(records.view(np.uint8).data)


def _logarithm(values: Array) -> Array:
    """The natural logarithm, to float32's precision. libm's last bit differs between systems."""
    fraction, exponent = np.frexp(values.astype(np.float64) * 2**0.5)
    ratio = (fraction - 0.5**0.5) / (fraction + 0.5**0.5)
    series = np.zeros_like(ratio)
    for odd in range(15, 0, -2):
        series = series * ratio * ratio + 2 / odd
    return np.asarray(series * ratio + (exponent - 1) * 0.6931471805599453)


def opacity_logits(alpha: Array) -> Array:
    """A trainer's `opacity`, for opacities from 0 to 1 that came from bytes."""
    # A quarter of a level inside, so that the logit is finite and still gives the same byte.
    inside = alpha.clip(0.25 / 255, 1 - 0.25 / 255)
    return _logarithm(inside / (1 - inside))


def _trained_columns(columns: Columns) -> Columns:
    """For a .splat's columns, the columns that a viewer of splat PLY looks for. Else none."""
    has_trained = any(name in columns for name in _TRAINED)
    is_splat = all(name in columns for name in _NAMES)
    if has_trained or not is_splat:
        return {}
    table = Table("the table", columns)
    rgba = schema.colors(table).astype(np.float64)
    limits = np.finfo(np.float32)
    values = (
        *((rgba[:, : len(RGB)] - 0.5) / schema.FIRST_HARMONIC).T,
        opacity_logits(rgba[:, 3]),
        *(_logarithm(table.numbers(name).clip(limits.tiny, limits.max)) for name in SPLAT_SCALES),
        *((table.numbers(name).astype(np.float64) - 128) / 128 for name in SPLAT_ROTATION),
    )
    return {name: column.astype(np.float32) for name, column in zip(_TRAINED, values, strict=True)}


def _trips_loaders(name: str) -> bool:
    return name.startswith(_NUMBERED) and name not in _TRAINED


def _is_converted_splat(names: Collection[str], prefix: str = "") -> bool:
    """Whether there are both a trainer's columns and, under `prefix`, a .splat's columns."""
    originals = (prefix + name for name in SPLAT_SCALES + SPLAT_ROTATION)
    return all(name in names for name in (*originals, *_TRAINED))


def as_splat_ply(columns: Columns) -> Columns:
    """The columns of a .splat with a trainer's beside them, and no name that trips its loader.

    Any other table stays as it is.
    """
    columns = columns | _trained_columns(columns)
    if not _is_converted_splat(columns):
        return columns
    names = [_PREFIX + name if _trips_loaders(name) else name for name in columns]
    return dict(zip(schema.unique(names), columns.values(), strict=True))


def from_splat_ply(records: Array) -> Array:
    """The records, with the names that `as_splat_ply` changed put back."""
    stored = records.dtype.names or ()
    if not _is_converted_splat(stored, _PREFIX):
        return records
    bare = (name.removeprefix(_PREFIX) for name in stored)
    names = [new if _trips_loaders(new) else old for old, new in zip(stored, bare, strict=True)]
    return renamed(records, schema.unique(names))


FORMAT = one_table(".splat", (".splat",), _read, _write, keeps=["trainers' up"])
