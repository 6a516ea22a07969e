"""Where a source's particles are, from which a picture's default camera and settings follow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ..draw.raster import Sprites
from ..order.camera import Camera
from ..scene.toml.cache import Bulk
from .source import FrameNumber, Source

ANY_CAMERA = Camera((0, 0, 1), (0, 0, -1))
_FRAMES_SAMPLED = 7
_ROWS_SAMPLED = 20_000


def sampled_indices(source: Source, frames: Sequence[FrameNumber]) -> list[int]:
    """The indices of a few frames, spread evenly. A still source has only one."""
    last = 0 if source.is_still else len(frames) - 1
    steps = _FRAMES_SAMPLED - 1
    return sorted({round(Fraction(last * step, steps)) for step in range(_FRAMES_SAMPLED)})


def bulk_of(source: Source, frames: Sequence[FrameNumber]) -> Bulk | None:
    """None if the sampled frames are all empty."""
    places, widths, counts, has_splats = [], [], [], False
    indices = sampled_indices(source, frames)
    for index in indices:
        table = source.particles(frames[index]).table
        counts.append(table.count)
        sprites = Sprites.of(table, ANY_CAMERA)
        step = table.count // _ROWS_SAMPLED + 1
        places.append(np.stack([axis[::step] for axis in sprites.position], axis=1))
        widths.append(sprites.diameters[::step].copy())
        has_splats |= sprites.radii is not None
    points, sizes = np.concatenate(places).astype(np.float64), np.concatenate(widths)
    if not len(points):
        return None
    low, high = np.percentile(points, (1, 99), axis=0)
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    # Weighted by area, since the pops of large sprites are the ones that show.
    areas = np.square(sizes, dtype=np.float64)
    width = float(np.average(sizes, weights=areas)) if len(sizes) else 0.1
    x, y, z = ((low + high) / 2).tolist()
    is_half_full = np.greater_equal(counts, max(counts) / 2)
    opening_index = indices[int(is_half_full.argmax())]
    return Bulk((x, y, z), (math.dist(low, high) + width) / 2, width, has_splats, opening_index)
