"""One frame of particles as the kernels take it, and the words for what they refuse."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import INT64_MAX, INT64_MIN, UINT32_MAX
from ..base.arrays import Array, RowNumbers
from ..base.schema import IDENTITIES
from ..base.table import POSITION_NAMES, Table, TableLike
from ..sort.radix import radix_argsort
from .camera import METRICS, Camera, Metric, depth_of

_LIKELY = (*IDENTITIES, "view_depth", *POSITION_NAMES)
#: The first of these that a table has numbers its particles.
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


def identities_of(table: Table) -> tuple[Array, Array | None]:
    """Each particle's number, and its emitter if the table has a column ``emitter_id``.

    The number is ``emission_order``, or else ``id``. Both results are integers, whose range is
    left for a kernel to check.
    """
    numbers = table.integers(_number_column(table), INT64_MIN, INT64_MAX)
    if "emitter_id" not in table:
        return numbers, None
    return numbers, table.integers("emitter_id", 0, UINT32_MAX)


class Refusal(NamedTuple):
    rows: RowNumbers
    error: Exception


def empty_history(count: int, lists: int, *, paired: bool = False) -> tuple[Array | None, ...]:
    """Buffers for what a kernel remembers of a frame: its roster, and lists of uint32."""
    emitters = np.empty(count, np.uint32) if paired else None
    return np.empty(count, np.uint64), emitters, *(np.empty(count, np.uint32) for _ in range(lists))


def list_rows(rows: Array) -> str:
    """Row numbers for a message: the first few, and how many more."""
    shown = ", ".join(map(str, rows[:8].tolist()))
    more = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    return f"row{'s' if len(rows) > 1 else ''} {shown}{more}"


class ParticleTable:
    """A table of particles, and the camera that it is seen from."""

    def __init__(
        self, particles: TableLike, camera: Camera | None, metric: Metric, what: str = "particles"
    ) -> None:
        arguments.choice("metric", metric, METRICS)
        if camera is not None:
            arguments.instance("camera", camera, Camera)
        elif metric != "view":
            raise ValueError(
                f"metric={metric!r} needs a camera; without one the depth is 'view_depth'"
            )
        self.table = Table(what, particles, _LIKELY)
        self.count = self.table.count
        self.camera, self.metric = camera, metric

    def depth(self) -> Array:
        if self.camera is not None:
            return depth_of(self.camera, self.table.position(), self.metric)
        if "view_depth" not in self.table:
            raise self.table.missing(
                "column 'view_depth'", "; add it, or pass camera= to use positions"
            )
        return self.table.numbers("view_depth")

    def identities(self) -> tuple[Array, Array | None]:
        """See `identities_of`."""
        return identities_of(self.table)

    def columns(self) -> tuple[Array, Array, Array | None]:
        """Depth, number and emitter, as the kernels take them."""
        number, emitter = self.identities()
        is_wide = number.strides[0] > 32 and number.itemsize == 8
        if self.camera is None or not is_wide or (emitter is not None and emitter.dtype != "u4"):
            return self.depth(), number, emitter
        # Wide rows are read once, and the kernel then finds the identities side by side.
        numbers = _core.empty(self.count, number.dtype)
        emitters = None if emitter is None else _core.empty(self.count, emitter.dtype)
        position = self.table.position()
        return (
            depth_of(self.camera, position, self.metric, number, emitter, numbers, emitters),
            numbers,
            emitters,
        )

    def explain(self, status: int, depth_step: float = 0) -> Refusal:
        """The rows behind a kernel's status. Raises if the input is wrong, not just refused."""
        number, emitter = self.identities()
        if status == _core.PS_BAD_VALUE:
            arrays.check_range(
                f"column {_number_column(self.table)!r}", number, INT64_MIN, INT64_MAX
            )
            if emitter is not None:
                arrays.check_range("column 'emitter_id'", emitter, 0, UINT32_MAX)
        elif status == _core.PS_NON_FINITE_DEPTH:
            if len(rows := non_finite_rows(depth := self.depth())):
                source = "column 'view_depth'" if self.camera is None else "the position"
                return Refusal(
                    rows,
                    ValueError(
                        f"{source} gives a depth that is not finite in float32 at "
                        f"{list_rows(rows)} "
                        f"(first {depth[rows[0]]}); quarantine() sets such rows aside"
                    ),
                )
        elif status == _core.PS_DUPLICATE_IDENTITY:
            if len(rows := _repeated_rows(number, emitter)):
                advice = (
                    "; a table holds one frame, and several emitters need a column 'emitter_id'"
                    if emitter is None
                    else f" of emitter {emitter[rows[0]]}"
                )
                return Refusal(
                    rows,
                    ValueError(
                        f"column {_number_column(self.table)!r} repeats an identity at {list_rows(rows)}, "
                        f"first {number[rows[0]]}{advice}"
                    ),
                )
        elif len(rows := _overflowing_rows(depth := self.depth(), depth_step)):
            return Refusal(
                rows,
                OverflowError(
                    f"the bucket of depth {depth[rows[0]]} is outside int32 at {list_rows(rows)}; "
                    f"use a depth_step above {depth_step}, or None"
                ),
            )
        arrays.changed_meanwhile(self.table.what)


def _rows_where(mask: Array) -> RowNumbers:
    return np.flatnonzero(mask).astype(np.uint32)


def non_finite_rows(depth: Array) -> RowNumbers:
    with np.errstate(all="ignore"):
        return _rows_where(~np.isfinite(depth.astype(np.float32)))


def _repeated_rows(number: Array, emitter: Array | None) -> RowNumbers:
    order = radix_argsort(number)
    if emitter is not None:
        order = order[radix_argsort(emitter[order])]
    same = np.diff(number[order]) == 0
    if emitter is not None:
        same &= np.diff(emitter[order]) == 0
    repeated = np.zeros(len(order), bool)
    repeated[order[1:][same]] = repeated[order[:-1][same]] = True
    return _rows_where(repeated)


def buckets_of(depth: Array, depth_step: float) -> Array:
    """The kernel's buckets, still as floats."""
    with np.errstate(all="ignore"):
        return np.asarray(np.rint(depth.astype(np.float32) / np.float32(depth_step)))


def _overflowing_rows(depth: Array, depth_step: float) -> RowNumbers:
    bucket = buckets_of(depth, depth_step)
    return _rows_where((bucket < -(2.0**31)) | (bucket >= 2.0**31))
