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
    names = [name for name in STRAND_COLUMNS if name in table]
    ids = table.raw("id")[rows] if "id" in table else rows
    groups = {name: table.numbers(name)[rows] for name in names}
    order = radix_lexsort([ids, *(groups[name] for name in names if name != "strand")])
    rows, ids = rows[order], ids[order]
    starts_strand = np.arange(len(rows)) == 0
    for group in groups.values():
        starts_strand[1:] |= group[order[1:]] != group[order[:-1]]
    starts_particle = starts_strand.copy()
    starts_particle[1:] |= ids[1:] != ids[:-1]

    particles = np.cumsum(starts_particle) - 1
    first_rows = np.append(rows[starts_particle], 0)
    is_joined = np.append(~starts_strand[starts_particle], values=False)
    to_newer = np.where(is_joined[particles + 1], first_rows[particles + 1] - rows, 0)
    to_older = np.where(is_joined[particles], first_rows[particles - 1] - rows, 0)
    return rows, to_newer, to_older


def link_columns(table: Table) -> dict[str, Array]:
    """Every row's links as int32, for a host whose nodes cannot work out the joins."""
    rows, *links = links_of(table, np.ones(table.count, bool))
    columns = np.empty((2, table.count), np.int32)
    columns[:, rows] = links
    return dict(zip((TO_NEWER, TO_OLDER), columns, strict=True))
