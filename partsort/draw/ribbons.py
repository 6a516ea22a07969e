"""Which rows of a table a ribbon joins."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.table import Table
from ..sort.radix import radix_lexsort

#: Rows that differ in any of these columns are never joined.
STRAND_COLUMNS = ("strand", "instance", "emitter_id")
#: The names of the links as a host's attributes.
TO_NEWER, TO_OLDER = "rows_to_newer", "rows_to_older"


def links_of(table: Table, is_ribbon: Array) -> tuple[Array, Array, Array]:
    """The rows in `is_ribbon`, and how far on from each are its newer and its older neighbour.

    Rows are joined in order of id, or in their own order if they have no ids. A cross-fade's two
    rows of one particle have the same neighbours.
    """
    rows = np.flatnonzero(is_ribbon)
    ids = table.raw("id")[rows] if "id" in table else rows
    keys = {name: table.numbers(name)[rows] for name in STRAND_COLUMNS if name in table}
    # A strand's number only tells neighbours apart, so the order does not go by that number.
    order = radix_lexsort([ids, *(key for name, key in keys.items() if name != "strand")])
    rows, ids = rows[order], ids[order]

    starts_strand = np.arange(len(rows)) == 0
    for key in keys.values():
        starts_strand[1:] |= key[order[1:]] != key[order[:-1]]
    starts_particle = starts_strand.copy()
    starts_particle[1:] |= ids[1:] != ids[:-1]
    own = np.cumsum(starts_particle) - 1  # each row's place among the particles
    newer, older = own + 1, own - 1

    # These two have an item for each particle, and a spare one for the neighbours of the ends.
    first_rows = np.append(rows[starts_particle], 0)
    joins_older = np.append(~starts_strand[starts_particle], values=False)
    to_newer = np.where(joins_older[newer], first_rows[newer] - rows, 0)
    to_older = np.where(joins_older[own], first_rows[older] - rows, 0)
    return rows, to_newer, to_older


def link_columns(table: Table) -> dict[str, Array]:
    """Every row's links as int32, for a host whose nodes cannot work out the joins."""
    rows, *links = links_of(table, np.ones(table.count, bool))
    columns = np.empty((2, table.count), np.int32)
    columns[:, rows] = links
    return dict(zip((TO_NEWER, TO_OLDER), columns, strict=True))
