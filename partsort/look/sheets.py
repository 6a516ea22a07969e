"""Cells in a grid: laying them out, and resampling them in integers, alike on every machine."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._core import PS_MAX_TEXTURE_SIDE
from ..base.arrays import Array


class Grid(NamedTuple):
    """A sheet's columns and rows, and the pixels of one cell."""

    columns: int
    rows: int
    width: int
    height: int

    @property
    def sheet(self) -> tuple[int, int]:
        return self.columns, self.rows

    def fitted(self) -> Grid:
        """The grid with its cells scaled down, if a texture could not hold them."""
        return self._replace(
            width=min(self.width, PS_MAX_TEXTURE_SIDE // self.columns),
            height=min(self.height, PS_MAX_TEXTURE_SIDE // self.rows),
        )


def grid_for(count: int, width: int, height: int, *, is_full: bool) -> Grid:
    """The grid that scales the cells down least. If `is_full`, it has no cell to spare.

    Among those, it has the fewest spare cells, and is then the nearest to a square.
    """
    every = (Grid(-(-count // rows), rows, width, height).fitted() for rows in range(1, count + 1))
    grids = [grid for grid in every if not is_full or math.prod(grid.sheet) == count]
    return min(
        grids,
        key=lambda grid: (
            -grid.width * grid.height,
            math.prod(grid.sheet),
            max(grid.columns * grid.width, grid.rows * grid.height),
        ),
    )


def _whole_pixels(side: int, parts: int, part: int) -> range:
    """Along one side, the pixels that lie wholly within one of its equal parts."""
    return range(-(-part * side // parts), (part + 1) * side // parts)


def can_cut(side: int, parts: int) -> bool:
    return all(_whole_pixels(side, parts, part) for part in range(parts))


def _sums(lines: Array, side: int, parts: int, part: int, count: int) -> Array:
    """Cuts a part's `_whole_pixels` into `count` lines, each `side` times the mean of its span.

    The outermost lines stand in for those that the part shares with its neighbours.
    """
    lines = np.concatenate([lines[:1], lines, lines[-1:]])
    edges = side * (part * count + np.arange(count + 1, dtype=np.int64))
    line, share = np.divmod(edges, parts * count)
    line -= _whole_pixels(side, parts, part).start - 1
    before = (np.cumsum(lines, axis=0) - lines)[line] * (parts * count)
    return np.asarray(np.diff(before + lines[line] * share[:, None, None], axis=0))


def cell_of(pixels: Array, sheet: tuple[int, int], index: int, grid: Grid) -> Array:
    """One cell of a sheet, in the size of `grid`'s. A new pixel is the mean of its area."""
    (height, width), (columns, rows) = pixels.shape[:2], sheet
    row, column = divmod(index, columns)
    down, across = _whole_pixels(height, rows, row), _whole_pixels(width, columns, column)
    cell = pixels[down.start : down.stop, across.start : across.stop]
    if (width, height) == (columns * grid.width, rows * grid.height):
        return cell
    sums = cell.astype(np.int64)
    sums[..., :3] *= sums[..., 3:]  # so that the colour of a clear pixel does not show
    sums = _sums(sums, height, rows, row, grid.height).swapaxes(0, 1)
    sums = _sums(sums, width, columns, column, grid.width).swapaxes(0, 1)
    weights = np.maximum(sums[..., [3, 3, 3, 3]], 1)
    weights[..., 3] = width * height
    return np.asarray((sums + weights // 2) // weights, np.uint8)


def laid_out(cells: Iterable[Array], grid: Grid) -> Array:
    """A sheet of cells that have the grid's size. Any spare cells are clear."""
    sheet = np.zeros((grid.rows, grid.height, grid.columns, grid.width, 4), np.uint8)
    for index, cell in enumerate(cells):
        sheet[index // grid.columns, :, index % grid.columns] = cell
    return sheet.reshape(grid.rows * grid.height, grid.columns * grid.width, 4)
