"""One frame of particles as the kernels take it, and the words for what they refuse."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import INT64_MAX, INT64_MIN, UINT32_MAX
from ..base.arrays import Array, RowNumbers
from ..base.schema import IDENTITIES
from ..base.table import POSITION_NAMES, Table
from ..sort.radix import radix_lexsort
from .camera import METRICS, Camera, Metric, depth_of

#: Each particle's number, and its emitter if there are several.
Identities: TypeAlias = tuple[Array, Array | None]
#: What a kernel remembers of a frame: its numbers, its emitters or None, and lists of uint32.
History: TypeAlias = tuple[Array | None, ...]

_LIKELY_COLUMNS = (*IDENTITIES, "view_depth", *POSITION_NAMES)
#: The first of these columns that a table has gives its particles' numbers.
_NUMBER_COLUMNS = ("emission_order", "id")


def has_identity(table: Table) -> bool:
    """Whether a table says who its particles are, so that `identities_of` can read it."""
    return any(name in table for name in _NUMBER_COLUMNS)


def _number_column(table: Table) -> str:
    """The name of the column that numbers the particles."""
    for name in _NUMBER_COLUMNS:
        if name in table:
            return name
    raise table.missing(
        "identity, a column 'emission_order' or 'id'",
        "; for a cloud whose rows never move, add np.arange(n) as 'id'",
    )


def identities_of(table: Table) -> Identities:
    """Each particle's number, and its emitter if the table has a column ``emitter_id``.

    The number is ``emission_order``, or else ``id``. Both results are integers, whose range is
    left for a kernel to check.
    """
    numbers = table.integers(_number_column(table), INT64_MIN, INT64_MAX)
    if "emitter_id" not in table:
        return numbers, None
    return numbers, table.integers("emitter_id", 0, UINT32_MAX)


class Refusal(NamedTuple):
    """The rows that a kernel would not take, and the error that says why."""

    rows: RowNumbers
    error: Exception


def empty_history(count: int, list_count: int, *, has_emitters: bool = False) -> History:
    """Buffers in which a kernel can remember a frame of `count` particles."""
    numbers = np.empty(count, np.uint64)
    emitters = np.empty(count, np.uint32) if has_emitters else None
    lists = [np.empty(count, np.uint32) for _ in range(list_count)]
    return numbers, emitters, *lists


def list_rows(rows: Array) -> str:
    """Row numbers for a message: the first few, and how many more."""
    noun = "rows" if len(rows) > 1 else "row"
    shown = ", ".join(map(str, rows[:8].tolist()))
    more = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    return f"{noun} {shown}{more}"


class ParticleTable:
    """A table of particles, and the camera that it is seen from."""

    def __init__(
        self, particles: object, camera: Camera | None, metric: Metric, what: str = "particles"
    ) -> None:
        arguments.choice("metric", metric, METRICS)
        if camera is not None:
            arguments.instance("camera", camera, Camera)
        elif metric != "view":
            raise ValueError(
                f"metric={metric!r} needs a camera; without one the depth is 'view_depth'"
            )
        self.table = Table(what, particles, _LIKELY_COLUMNS)
        self.count = self.table.count
        self.camera, self.metric = camera, metric

    def depth(self) -> Array:
        """Each particle's depth from the camera, or else its ``view_depth``."""
        if self.camera is not None:
            return depth_of(self.camera, self.table.position(), self.metric)
        if "view_depth" not in self.table:
            raise self.table.missing(
                "column 'view_depth'", "; add it, or pass camera= to use positions"
            )
        return self.table.numbers("view_depth")

    def identities(self) -> Identities:
        """See `identities_of`."""
        return identities_of(self.table)

    def columns(self) -> tuple[Array, Array, Array | None]:
        """Depth, number and emitter, as the kernels take them."""
        numbers, emitters = self.identities()
        is_wide = numbers.strides[0] > 32 and numbers.itemsize == 8
        can_copy_emitters = emitters is None or emitters.dtype == "u4"
        if self.camera is None or not is_wide or not can_copy_emitters:
            return self.depth(), numbers, emitters
        # Wide rows are read once, and the kernel then finds the identities side by side.
        packed_numbers = _core.empty(self.count, numbers.dtype)
        packed_emitters = None if emitters is None else _core.empty(self.count, emitters.dtype)
        position = self.table.position()
        depths = depth_of(
            self.camera, position, self.metric, numbers, emitters, packed_numbers, packed_emitters
        )
        return depths, packed_numbers, packed_emitters

    def explain(self, status: int, depth_step: float = 0) -> Refusal:
        """The rows behind a kernel's status. Raises if the input is wrong, not just refused."""
        numbers, emitters = self.identities()
        refusal = None
        if status == _core.PS_BAD_VALUE:
            name = _number_column(self.table)
            arrays.check_range(f"column {name!r}", numbers, INT64_MIN, INT64_MAX)
            if emitters is not None:
                arrays.check_range("column 'emitter_id'", emitters, 0, UINT32_MAX)
        elif status == _core.PS_NON_FINITE_DEPTH:
            refusal = self._find_non_finite_depths()
        elif status == _core.PS_DUPLICATE_IDENTITY:
            refusal = self._find_repeated_identities(numbers, emitters)
        else:
            refusal = self._find_overflowing_buckets(depth_step)
        if refusal is None:
            arrays.changed_meanwhile(self.table.what)
        return refusal

    def _find_non_finite_depths(self) -> Refusal | None:
        depth = self.depth()
        rows = non_finite_rows(depth)
        if not len(rows):
            return None
        source = "column 'view_depth'" if self.camera is None else "the position"
        error = ValueError(
            f"{source} gives a depth that is not finite in float32 at {list_rows(rows)} "
            f"(first {depth[rows[0]]}); quarantine() sets such rows aside"
        )
        return Refusal(rows, error)

    def _find_repeated_identities(self, numbers: Array, emitters: Array | None) -> Refusal | None:
        rows = _repeated_rows(numbers, emitters)
        if not len(rows):
            return None
        if emitters is None:
            ending = "; a table holds one frame, and several emitters need a column 'emitter_id'"
        else:
            ending = f" of emitter {emitters[rows[0]]}"
        error = ValueError(
            f"column {_number_column(self.table)!r} repeats an identity at {list_rows(rows)}, "
            f"first {numbers[rows[0]]}{ending}"
        )
        return Refusal(rows, error)

    def _find_overflowing_buckets(self, depth_step: float) -> Refusal | None:
        depth = self.depth()
        buckets = buckets_of(depth, depth_step)
        rows = _rows_where((buckets < -(2.0**31)) | (buckets >= 2.0**31))
        if not len(rows):
            return None
        error = OverflowError(
            f"the bucket of depth {depth[rows[0]]} is outside int32 at {list_rows(rows)}; "
            f"use a depth_step above {depth_step}, or None"
        )
        return Refusal(rows, error)


def _rows_where(mask: Array) -> RowNumbers:
    return np.flatnonzero(mask).astype(np.uint32)


def non_finite_rows(depth: Array) -> RowNumbers:
    """The rows whose depth is not finite once it is rounded to float32."""
    with np.errstate(all="ignore"):
        return _rows_where(~np.isfinite(depth.astype(np.float32)))


def _repeated_rows(numbers: Array, emitters: Array | None) -> RowNumbers:
    """Every row whose identity another row has too."""
    order = radix_lexsort([numbers] if emitters is None else [numbers, emitters])
    same_as_next = np.diff(numbers[order]) == 0
    if emitters is not None:
        same_as_next &= np.diff(emitters[order]) == 0
    repeated = np.zeros(len(order), bool)
    repeated[order[:-1][same_as_next]] = True
    repeated[order[1:][same_as_next]] = True
    return _rows_where(repeated)


def buckets_of(depth: Array, depth_step: float) -> Array:
    """The kernel's buckets, still as floats."""
    with np.errstate(all="ignore"):
        return np.asarray(np.rint(depth.astype(np.float32) / np.float32(depth_step)))
