"""Orders in each of their forms: row numbers, DRAW rows, or a table with a row for each draw."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import arrays
from ..base.arrays import Array, RowNumbers
from ..base.schema import FADE
from ..base.table import Table
from ..sort.radix import radix_argsort
from .fades import DRAW
from .particle_table import ParticleTable


def _draws(rows: Any, start: Any, end: Any) -> Array:
    draws = np.empty(len(rows), DRAW)
    draws["row"], draws["start"], draws["end"] = rows, start, end
    return draws


def _shares(what: str, table: Table, names: tuple[str, ...]) -> tuple[Array, Array]:
    with np.errstate(over="ignore"):
        start, end = (table.numbers(name).astype(np.float32) for name in names)
    if len(bad := np.flatnonzero(~((start >= 0) & (start < end) & (end <= 1)))):
        raise ValueError(
            f"{what}, row {bad[0]}: {names[0]} is {start[bad[0]]} and {names[1]} is {end[bad[0]]}, "
            f"but they must have 0 <= {names[0]} < {names[1]} <= 1"
        )
    return start, end


def has_fades(table: Table) -> bool:
    return all(name in table for name in FADE)


def _is_table(order: Any) -> bool:
    return (
        isinstance(order, Mapping)
        or hasattr(order, "columns")
        or bool(getattr(getattr(order, "dtype", None), "names", None))
    )


def as_draws(table: Table, order: Any, *, use_fades: bool = True) -> Array:
    """DRAW rows for any order of `table`. None is the order of its rows."""
    faded = use_fades and has_fades(table)
    if _is_table(order):
        if faded:
            raise ValueError(
                f"{table.what} has a row for each draw already, so order cannot be DRAW rows"
            )
        given = Table("order", order)
        rows = arrays.checked_integers("order's 'row'", given.numbers("row"), 0, table.count - 1)
        return _draws(rows, *_shares("order", given, ("start", "end")))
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


def drawn_table(table: Table, order: Array) -> Array:
    """The table in an order. Under DRAW rows it has a row for each draw, and their shares."""
    if order.dtype != DRAW:
        return table.take(order)
    if taken := [name for name in FADE if name in table]:
        raise ValueError(
            f"a cross-fade writes the column {taken[0]!r}, so rename the one that is there"
        )
    records = table.take(np.ascontiguousarray(order["row"]))
    columns = {name: records[name] for name in table.names}
    return Table(
        table.what, columns | dict(zip(FADE, (order["start"], order["end"]), strict=True))
    ).records()


def identity_labels(*parts: tuple[Array, Array | None]) -> list[Array]:
    """For lists of (numbers, emitters), small integers that are equal where the identities are."""
    numbers = np.concatenate([number.astype(np.int64) for number, _ in parts])
    emitters = np.concatenate(
        [np.zeros(len(n), np.int64) if e is None else e.astype(np.int64) for n, e in parts]
    )
    order = radix_argsort(numbers)
    order = order[radix_argsort(emitters[order])]
    numbers, emitters = numbers[order], emitters[order]
    labels = np.zeros(len(order), np.int64)
    labels[order[1:]] = np.cumsum((numbers[1:] != numbers[:-1]) | (emitters[1:] != emitters[:-1]))
    return np.split(labels, np.cumsum([len(number) for number, _ in parts[:-1]], dtype=np.int64))


def rows_in(own: tuple[Array, Array | None], others: tuple[Array, Array | None]) -> Array:
    """For each of the identities `others`, its row among `own`, or -1."""
    labels, wanted = identity_labels(own, others)
    rows = np.full(len(labels) + len(wanted), -1)
    rows[labels] = np.arange(len(labels))
    return rows[wanted]


def main_rows(particles: ParticleTable) -> RowNumbers | None:
    """In a table with a row for each draw, each particle's draw with the greater share.

    None for any other table, which includes one whose fade columns mean something else.
    """
    table = particles.table
    if not particles.count or not has_fades(table):
        return None
    try:
        start, end = _shares(table.what, table, FADE)
    except (ValueError, TypeError):
        return None
    first, second = start == 0, start > 0
    # A particle's draws meet at one share, and reach from 0 to 1.
    meet = np.array_equal(np.sort(end[first & (end < 1)]), np.sort(start[second]))
    if not (meet and (end[second] == 1).all()):
        return None
    return np.flatnonzero(np.where(first, end >= 0.5, start < 0.5)).astype(np.uint32)
