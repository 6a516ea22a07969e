"""A ribbon's joins as attributes."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.table import Table
from ..draw.ribbons import links_of

TO_NEWER, TO_OLDER = "rows_to_newer", "rows_to_older"


def link_columns(table: Table) -> dict[str, Array]:
    """Every row's links as int32, for a host whose nodes cannot work out the joins."""
    rows, *links = links_of(table, np.ones(table.count, bool))
    columns = np.empty((2, table.count), np.int32)
    columns[:, rows] = links
    return dict(zip((TO_NEWER, TO_OLDER), columns, strict=True))
