"""One table's columns as the attributes of USD points."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from ...base import arrays, schema
from ...base.arguments import INT64_MAX, INT64_MIN
from ...base.arrays import Array
from ...base.schema import AXES, RGB, RGBA
from ...base.table import Table
from ...draw.ribbons import STRAND_COLUMNS, link_columns
from ...look.shader_columns import shader_columns
from ..columns import Columns, check_readable, narrowed, with_legal_names
from ..files import log
from ..record import FrameTables
from .attributes import (
    COLUMNS,
    OWN_IDS,
    VECTORS,
    needs_float64,
)
from .stage import pxr

#: The values of one time, by the name of the attribute that holds them.
Sample: TypeAlias = dict[str, Array]

COLOR, OPACITY = "primvars:displayColor", "primvars:displayOpacity"


def _position(columns: Columns) -> Array:
    if not all(axis in columns for axis in AXES):
        raise ValueError("USD points need a position: columns 'x', 'y', 'z'")
    return np.stack(Table("the table", columns).position(), axis=1)


def origin_of(frames: FrameTables) -> Array | None:
    """A float64 translation for points that are too far away for float32, or else None.

    The first frame that is far away decides. Any frame without a position is refused.
    """
    origin = None
    for points in map(_position, frames.values()):
        is_wide = points.dtype != np.float32
        if origin is None and is_wide and needs_float64(points.astype(np.float64)):
            origin = np.rint(np.median(points[np.isfinite(points).all(axis=1)], axis=0))
    return origin


def _legal_name(name: str) -> str:
    legal = ":".join(map(pxr("Tf").MakeValidIdentifier, name.split(":")))
    taken = f"primvars:{legal}" in (*COLUMNS, OWN_IDS) or legal in ("widths", *VECTORS)
    return f"{legal}_" if taken or legal.rpartition(":")[2] == "indices" else legal


def _as_primvar(name: str, column: Array) -> Array:
    if column.dtype.kind == "f" and column.itemsize > 8:
        return narrowed(name, column, np.float64, "USD")
    if column.dtype.kind not in "fiubUSO":
        raise ValueError(f"USD has no type for column {name!r} of {column.dtype}")
    if column.dtype.kind in "SU":  # text is held as objects, so that no long cell widens all
        column = column.astype(str, copy=False).astype(object)
    if column.dtype.hasobject and any("\0" in text for text in column.ravel().tolist()):
        raise ValueError(f"column {name!r} has a NUL character, which USD cannot hold")
    return column


def sample_of(columns: Columns, origin: Array | None) -> Sample:
    table, rest = Table("the table", columns), dict(columns)
    are_bytes = schema.has_bytes_in_floats(table)
    sample: Sample = {}
    for attribute, names in COLUMNS.items():
        if not all(name in rest and rest[name].ndim == 1 for name in names):
            continue
        for name in names:
            del rest[name]
        if attribute == "ids":
            ids = arrays.checked_integers("column 'id'", columns["id"], INT64_MIN, INT64_MAX)
            sample[attribute] = ids.astype(np.int64)
            continue
        parts = [table.numbers(name) for name in names]
        is_color = attribute in (COLOR, OPACITY)
        if is_color and (are_bytes or any(part.dtype.kind != "f" for part in parts)):
            log.warning("USD holds %s from 0 to 1, so they are scaled", ", ".join(names))
            parts = [schema.unit_color(part, are_bytes) for part in parts]
        exact = np.stack(parts, axis=1) if len(parts) > 1 else parts[0]
        if attribute == "points" and origin is not None:
            exact = exact - origin
        sample[attribute] = narrowed(", ".join(names), exact, np.float32, "USD")
    for name in VECTORS:
        if name in rest and rest[name].shape[1:] == (3,) and rest[name].dtype == np.float32:
            sample[name] = rest.pop(name)
    rest = with_legal_names(rest, _legal_name, "USD")
    check_readable({name: columns[name] for name in (*AXES, "id") if name in columns} | rest)
    return sample | {f"primvars:{name}": _as_primvar(name, column) for name, column in rest.items()}


def under_other_names(columns: Columns) -> Sample:
    """The attributes that a table has under an alias, such as Blender's radius, or in a type that
    Blender would drop."""
    table, attributes = Table("the table", columns), {}
    if not set(RGBA) <= set(columns) and schema.has_numeric_colors(table):
        channels = schema.unit_channels(table)
        if set(RGB) <= set(channels):
            attributes[COLOR] = np.stack([channels[name] for name in RGB], 1)
        if "alpha" in channels:
            attributes[OPACITY] = channels["alpha"]
    if "size" not in columns and (diameters := schema.diameters(table)) is not None:
        attributes["widths"] = diameters
    if "vx" not in columns and (velocities := schema.velocities(table)):
        attributes["velocities"] = np.stack(velocities, 1)
    with np.errstate(over="ignore"):
        attributes = {name: values.astype(np.float32) for name, values in attributes.items()}
    primvars = shader_columns(table)
    # A table of the user's own may have text or vectors under these names.
    keys = [columns[name] for name in ("id", *STRAND_COLUMNS) if name in columns]
    if "strand" in columns and all(key.ndim == 1 and key.dtype.kind in "iuf" for key in keys):
        primvars |= link_columns(table)
    return attributes | {f"primvars:{name}": values for name, values in primvars.items()}


def sixteen_bit_colors(columns: Columns) -> set[str]:
    """The primvars that hold a colour in uint16."""
    names = schema.color_sources(Table("the table", columns))
    return {f"primvars:{name}" for name in names if columns[name].dtype.str[1:] == "u2"}


def extent_of(sample: Sample) -> Array:
    points = sample["points"][np.isfinite(sample["points"]).all(axis=1)]
    if not len(points):
        return np.zeros((2, 3), np.float32)
    radius = np.nanmax(sample.get("widths", np.zeros(1)), initial=0) / 2
    with np.errstate(over="ignore"):
        return np.array([points.min(axis=0) - radius, points.max(axis=0) + radius], np.float32)
