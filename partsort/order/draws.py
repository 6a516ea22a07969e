"""Orders in each of their forms: row numbers, DRAW rows, or a table with a row for each draw."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..base import arrays
from ..base.arrays import Array, Records, RowNumbers
from ..base.schema import FADE
from ..base.table import Table, has_named_fields
from ..sort.radix import radix_lexsort
from .fades import DRAW
from .particle_table import Identities


def _draws(rows: Array, start: ArrayLike, end: ArrayLike) -> Records:
    draws = np.empty(len(rows), DRAW)
    draws["row"], draws["start"], draws["end"] = rows, start, end
    return draws


def _shares(what: str, table: Table, names: tuple[str, ...]) -> tuple[Array, Array]:
    """The start and the end of each draw's share of opacity, from the two columns `names`."""
    start_name, end_name = names
    with np.errstate(over="ignore"):
        start = table.numbers(start_name).astype(np.float32)
        end = table.numbers(end_name).astype(np.float32)
    is_share = (start >= 0) & (start < end) & (end <= 1)
    if not is_share.all():
        row = np.argmin(is_share)
        raise ValueError(
            f"{what}, row {row}: {start_name} is {start[row]} and {end_name} is {end[row]}, "
            f"but they must have 0 <= {start_name} < {end_name} <= 1"
        )
    return start, end


def has_fades(table: Table) -> bool:
    """Whether the table has the columns ``fade_start`` and ``fade_end``."""
    return all(name in table for name in FADE)


def _is_table(order: object) -> bool:
    return isinstance(order, Mapping) or hasattr(order, "columns") or has_named_fields(order)


def as_draws(table: Table, order: object, *, use_fades: bool = True) -> Records:
    """DRAW rows for any order of `table`. None stands for the order of the table's rows."""
    faded = use_fades and has_fades(table)
    if _is_table(order):
        if faded:
            raise ValueError(
                f"{table.what} has a row for each draw already, so order cannot be DRAW rows"
            )
        given = Table("order", order)
        rows = arrays.checked_integers("order's 'row'", given.numbers("row"), 0, table.count - 1)
        start, end = _shares("order", given, ("start", "end"))
        return _draws(rows, start, end)
    if order is None:
        rows = np.arange(table.count, dtype=np.uint32)
    else:
        rows = arrays.one_dimensional("order", order)
        if rows.dtype.kind == "b":
            raise TypeError(
                "order must be row numbers or DRAW rows, not a mask; see np.flatnonzero"
            )
        rows = arrays.checked_integers("order", rows, 0, table.count - 1)
    if not faded:
        return _draws(rows, 0, 1)
    start, end = _shares(table.what, table, FADE)
    return _draws(rows, start[rows], end[rows])


def drawn_table(table: Table, order: Array) -> Records:
    """The table in an order. Under DRAW rows it has a row for each draw, and their shares."""
    if order.dtype != DRAW:
        return table.take(order)
    taken = [name for name in FADE if name in table]
    if taken:
        raise ValueError(
            f"a cross-fade writes the column {taken[0]!r}, so rename the one that is there"
        )
    records = table.take(np.ascontiguousarray(order["row"]))
    columns = {name: records[name] for name in table.names}
    start_name, end_name = FADE
    columns[start_name] = order["start"]
    columns[end_name] = order["end"]
    return Table(table.what, columns).records()


def _emitters_or_zeros(identities: Identities) -> Array:
    numbers, emitters = identities
    if emitters is None:
        return np.zeros(len(numbers), np.int64)
    return emitters.astype(np.int64)


def identity_labels(*frames: Identities) -> list[Array]:
    """For each frame, small integers that are equal wherever the identities are, in any frame."""
    numbers = np.concatenate([frame_numbers.astype(np.int64) for frame_numbers, _ in frames])
    emitters = np.concatenate([_emitters_or_zeros(frame) for frame in frames])
    order = radix_lexsort([numbers, emitters])
    numbers, emitters = numbers[order], emitters[order]
    differs_from_last = (numbers[1:] != numbers[:-1]) | (emitters[1:] != emitters[:-1])
    labels = np.zeros(len(order), np.int64)
    labels[order[1:]] = np.cumsum(differs_from_last)
    frame_ends = np.cumsum([len(frame_numbers) for frame_numbers, _ in frames], dtype=np.int64)
    return np.split(labels, frame_ends[:-1])


def rows_in(present: Identities, wanted: Identities) -> Array:
    """For each identity of `wanted`, its row among `present`, or -1."""
    present_labels, wanted_labels = identity_labels(present, wanted)
    row_of_label = np.full(len(present_labels) + len(wanted_labels), -1)
    row_of_label[present_labels] = np.arange(len(present_labels))
    return row_of_label[wanted_labels]


def main_rows(table: Table) -> RowNumbers | None:
    """In a table with a row for each draw, the row of each particle's greater share.

    The result is None for any other table, such as one whose fade columns mean something else.
    """
    if not table.count or not has_fades(table):
        return None
    try:
        start, end = _shares(table.what, table, FADE)
    except (ValueError, TypeError):
        return None
    is_first, is_second = start == 0, start > 0
    # A particle's draws meet at one share, and reach from 0 to 1.
    meet = np.array_equal(np.sort(end[is_first & (end < 1)]), np.sort(start[is_second]))
    if not (meet and (end[is_second] == 1).all()):
        return None
    has_greater_share = np.where(is_first, end >= 0.5, start < 0.5)
    return np.flatnonzero(has_greater_share).astype(np.uint32)
