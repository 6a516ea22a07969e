"""PlayCanvas's compressed PLY: four words a splat, within the bounds of its chunk of 256."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ...base.schema import AXES, FIRST_HARMONIC, HARMONICS, SPLAT_SCALES, higher_harmonics
from ..columns import Columns
from ..files import listed, log
from .table import (
    OPACITY_LOGITS,
    SMALL_PART_LIMIT,
    Splats,
    between,
    bit_fields,
    from_smallest_three,
    splat_table,
)

ELEMENTS = ("chunk", "vertex", "sh")
#: A vertex element that has this property is compressed.
MARK = "packed_position"

_SUFFIX = ".compressed.ply"
_WORDS = (MARK, "packed_rotation", "packed_scale", "packed_color")
_SCALES = ("scale_x", "scale_y", "scale_z")
_COLORS = ("r", "g", "b")
_SPLATS_A_CHUNK = 256
_VECTOR_BITS = (11, 10, 11)
_VECTOR_STEPS = np.array([2047, 1023, 2047])
#: A byte stands for the middle of its share of -4 to 4, but 0 and 255 for the very ends.
_HARMONIC_OF_BYTE = np.array([-4, *((np.arange(1, 255) + 0.5) / 32 - 4), 4], np.float32)


def check_output_name(path: Path, tables: Iterable[Columns]) -> None:
    """Splats under the name of a compressed file are refused. Other points may take any name."""
    if not path.name.lower().endswith(_SUFFIX):
        return
    if any(HARMONICS[0] in columns or SPLAT_SCALES[0] in columns for columns in tables):
        raise ValueError("compressed splat PLY is read but not written; write splats as plain .ply")
    log.warning("%s is written as plain PLY, which is not compressed", path.name)


def _names(records: Array) -> tuple[str, ...]:
    return records.dtype.names or ()


def _bound_names(parts: Sequence[str]) -> list[str]:
    return [f"{end}_{part}" for end in ("min", "max") for part in parts]


def _check_properties(element: str, records: Array, names: Sequence[str], dtype: str) -> None:
    for name in names:
        if name not in _names(records) or records.dtype[name] != dtype:
            raise ValueError(
                f"compressed splat PLY needs the {dtype} property {name!r} in its {element} element"
            )
    if others := [name for name in _names(records) if name not in names]:
        log.warning("these properties of the %s element are not kept: %s", element, listed(others))


def _check_rows(element: str, records: Array, rows: int, count: int) -> None:
    if len(records) != rows:
        raise ValueError(
            f"{count:,} compressed splats need {rows:,} {element} rows, not {len(records):,}"
        )


def _degree(harmonics: Array | None, count: int) -> int:
    """Checks the element that holds the higher harmonics, and returns their degree."""
    if harmonics is None:
        return 0
    _check_rows("sh", harmonics, count, count)
    for degree in (1, 2, 3, 4):
        if len(_names(harmonics)) == len(higher_harmonics(degree)):
            _check_properties("sh", harmonics, higher_harmonics(degree), "uint8")
            return degree
    raise ValueError(f"its sh element has {len(_names(harmonics))} properties, not 9, 24, 45 or 72")


def _within(chunks: Array, parts: Sequence[str], shares: Array) -> Array:
    """The values that are these shares of the way through each row's chunk."""
    # A bound that is not finite gives values that are not, as a plain PLY would hold them.
    with np.errstate(invalid="ignore"):
        bounds = np.stack([chunks[name] for name in _bound_names(parts)], axis=1)
        return between(bounds[:, :3], bounds[:, 3:], shares)


def unpack(elements: Mapping[str, Array]) -> Array:
    """The splats, from the rows of each of `ELEMENTS` that the file has."""
    if "chunk" not in elements:
        raise ValueError("compressed splat PLY needs a chunk element")
    chunks, vertices, harmonics = elements["chunk"], elements["vertex"], elements.get("sh")
    count = len(vertices)
    # In the first files, colours run from 0 to 1 in every chunk.
    has_color_bounds = any(name in _names(chunks) for name in _bound_names(_COLORS))
    bounded = (*AXES, *_SCALES, *(_COLORS if has_color_bounds else ()))
    _check_properties("chunk", chunks, _bound_names(bounded), "float32")
    _check_properties("vertex", vertices, _WORDS, "uint32")
    _check_rows("chunk", chunks, -(-count // _SPLATS_A_CHUNK), count)
    degree = _degree(harmonics, count)

    def decode(rows: slice) -> Splats:
        position, rotation, scale, color = (vertices[name][rows] for name in _WORDS)
        bounds = chunks[np.arange(rows.start, rows.stop) // _SPLATS_A_CHUNK]
        rgba = bit_fields(color, (8, 8, 8, 8))
        rgb = rgba[:, :3] / 255
        if has_color_bounds:
            rgb = _within(bounds, _COLORS, rgb)
        turn = bit_fields(rotation, (2, 10, 10, 10))
        smallest_three = (turn[:, 1:] / 1023 * 2 - 1) * SMALL_PART_LIMIT
        levels = np.empty((len(position), 0), np.uint8)
        if harmonics is not None:
            levels = np.stack([harmonics[name][rows] for name in higher_harmonics(degree)], axis=1)
        return Splats(
            positions=_within(bounds, AXES, bit_fields(position, _VECTOR_BITS) / _VECTOR_STEPS),
            base_harmonics=(rgb - 0.5) / FIRST_HARMONIC,
            higher_harmonics=_HARMONIC_OF_BYTE.take(levels),
            opacity_logits=OPACITY_LOGITS[rgba[:, 3]],
            log_scales=_within(bounds, _SCALES, bit_fields(scale, _VECTOR_BITS) / _VECTOR_STEPS),
            quaternions=from_smallest_three(smallest_three, turn[:, 0]),
        )

    with np.errstate(over="ignore"):
        return splat_table(count, degree, decode)
