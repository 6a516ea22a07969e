"""The table that every compressed format of splats becomes, and the decoding that they share."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.schema import AXES, HARMONICS, LOG_SCALES, QUATERNION, higher_harmonics
from ..files import log
from ..splat import opacity_logits

#: With harmonics of degree 3, this many splats take 8 GB.
MAX_SPLATS = 1 << 25
#: The logit for each byte that holds an opacity from 0 to 1.
OPACITY_LOGITS = opacity_logits(np.arange(256) / 255)
#: No part of a unit quaternion but its largest is past this limit.
SMALL_PART_LIMIT = 0.5**0.5

_ROWS_AT_ONCE = 8192  # so that decoding takes little memory beside the table
#: For each place that the largest part of a quaternion can have, the places of the other three.
_OTHER_PLACES = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])


class Splats(NamedTuple):
    """A row for each splat, in the order of a plain splat PLY's columns."""

    positions: Array
    base_harmonics: Array
    higher_harmonics: Array  #: all of red's, then green's, then blue's
    opacity_logits: Array
    log_scales: Array
    quaternions: Array  #: w, x, y, z


def check_count(count: int) -> None:
    if count > MAX_SPLATS:
        raise ValueError(f"it claims {count:,} splats, and at most {MAX_SPLATS:,} are read")


def splat_table(count: int, degree: int, decode: Callable[[slice], Splats]) -> Array:
    """Builds the table. `decode` gives the splats of some rows, with harmonics up to `degree`."""
    names = (*AXES, *HARMONICS, *higher_harmonics(degree), "opacity", *LOG_SCALES, *QUATERNION)
    records = np.empty(count, [(name, np.float32) for name in names])
    numbers = records.view(np.float32).reshape(count, len(names))
    for start in range(0, count, _ROWS_AT_ONCE):
        rows = slice(start, min(start + _ROWS_AT_ONCE, count))
        parts = [part.reshape(len(part), part[0].size) for part in decode(rows)]
        np.concatenate(parts, axis=1, out=numbers[rows])
    return records


def bit_fields(words: Array, widths: tuple[int, ...]) -> Array:
    """A column for each field of 32-bit words, from the highest bits to the lowest."""
    shifts = 32 - np.cumsum(widths)
    masks = (1 << np.array(widths)) - 1
    return np.asarray((words[:, None] >> shifts.astype(np.uint32)) & masks.astype(np.uint32))


def between(least: Array, most: Array, shares: Array) -> Array:
    """Exactly `least` at a share of 0, and `most` at 1."""
    return np.asarray(least * (1 - shares) + most * shares)


def missing_part(three_parts: Array) -> Array:
    """The fourth part of unit quaternions, which is never below 0."""
    first, second, third = np.square(three_parts).T
    return np.asarray(np.sqrt(np.maximum(1 - (first + second + third), 0)))


def from_smallest_three(three_parts: Array, largest_place: Array) -> Array:
    """Unit quaternions, from all but the largest part of each, and the place that it has."""
    quaternions = np.repeat(missing_part(three_parts)[:, None], 4, axis=1)
    np.put_along_axis(quaternions, _OTHER_PLACES[largest_place], three_parts, axis=1)
    return quaternions


def report_antialiased() -> None:
    log.warning("the splats are marked as antialiased, and that mark is not kept in their table")
