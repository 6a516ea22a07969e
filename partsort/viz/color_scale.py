"""Colours that show the values of a column."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps, colors

from ..base import arguments
from ..base.arrays import Array
from ..base.table import Table
from .preview import Preview
from .scripts import Message

_RAMP = colormaps["viridis"].with_extremes(bad="gray")


class ColorScale:
    """One scale for all frames, from the least to the greatest value in a few of them."""

    def __init__(self, preview: Preview, column: str) -> None:
        self._column = arguments.instance("color", column, str)
        ends: list[float] = []
        for table in preview.sampled_tables():
            values = self._values(table)
            finite = values[np.isfinite(values)]
            ends += [finite.min(), finite.max()] if len(finite) else []
        self._low, self._high = min(ends, default=0), max(ends, default=1)

    def _values(self, table: Table) -> Array:
        if self._column not in table:
            raise table.missing(f"column {self._column!r} to colour by")
        return table.numbers(self._column).astype(np.float64)

    def colors_of(self, table: Table) -> Array:
        """Red, green and blue, as they are displayed."""
        shares = (self._values(table) - self._low) / (self._high - self._low or 1)
        return np.asarray(_RAMP(shares))[:, :3]

    def legend(self) -> Message:
        return {
            "column": self._column,
            "low": f"{self._low:.7g}",
            "high": f"{self._high:.7g}",
            "colors": [colors.to_hex(_RAMP(share)) for share in np.linspace(0, 1, 9).tolist()],
        }
