"""Sorters for a frame loop: they keep the last good order, and their scratch memory."""

from __future__ import annotations

import abc
import enum
import os
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base import arguments
from ..base.arrays import Array, RowNumbers, read_only
from ..base.pickling import Versioned
from ..base.table import TableLike
from .camera import Camera, Metric
from .particle_table import ParticleTable, buckets_of, empty_history
from .particles import PARTICLE, kernel_step


class SortResult(enum.Enum):
    """What `try_sort` did. Only APPLIED is truthy."""

    APPLIED = 0
    EMPTY_BATCH = 1
    NON_FINITE_DEPTH = 2
    DUPLICATE_EMISSION_ORDER = 3

    def __bool__(self) -> bool:
        return self is SortResult.APPLIED


_REFUSALS = {
    _core.PS_NON_FINITE_DEPTH: SortResult.NON_FINITE_DEPTH,
    _core.PS_DUPLICATE_IDENTITY: SortResult.DUPLICATE_EMISSION_ORDER,
}
_NO_ROWS = read_only(np.empty(0, np.uint32))


class _State(NamedTuple):
    """Replaced whole and never changed, so that other threads can read it without the lock."""

    active: Array = read_only(np.empty(0, PARTICLE))  # always empty without a snapshot
    order: RowNumbers = _NO_ROWS
    bad_rows: RowNumbers = _NO_ROWS
    kept: tuple[Any, ...] = ()  # what the subclass needs of the last applied batch


class _Sorter(Versioned):
    def __init__(self, step: float, snapshot: bool) -> None:
        self._snapshot = bool(snapshot)
        self._step = step
        self._state = _State()
        self._scratch: list[Array] = []
        self._lock = threading.RLock()
        _sorters.add(self)

    @abc.abstractmethod
    def _run(self, batch: ParticleTable, order: RowNumbers) -> tuple[int, tuple[Any, ...]]:
        """Fills `order`. Returns the kernel's status, and what to keep if that is PS_OK."""

    def _apply(self, batch: ParticleTable) -> tuple[SortResult, RowNumbers | Exception]:
        order = _core.empty(batch.count, np.uint32)
        with self._lock:
            status, kept = self._run(batch, order)
            if status == _core.PS_OK:
                state = _State(order=read_only(order), kept=kept)
                if self._snapshot:
                    state = state._replace(active=read_only(batch.table.take(order)))
                self._state = state
                return SortResult.APPLIED, order
            rows, error = batch.explain(status, self._step)
            self._state = self._state._replace(bad_rows=read_only(rows))
        if status not in _REFUSALS:
            raise error
        return _REFUSALS[status], error

    def try_sort(
        self, particles: TableLike, *, camera: Camera | None = None, metric: Metric = "view"
    ) -> SortResult:
        """Sorts a frame, or says why not and keeps the last order.

        The arguments are those of `sort_particles`. It checks for an empty batch, then a depth
        that is not finite, then a repeated identity. A bucket past int32 raises OverflowError.
        """
        batch = ParticleTable(particles, camera, metric)
        if batch.count:
            return self._apply(batch)[0]
        with self._lock:
            self._state = self._state._replace(bad_rows=_NO_ROWS)
        return SortResult.EMPTY_BATCH

    def sort(
        self, particles: TableLike, *, camera: Camera | None = None, metric: Metric = "view"
    ) -> RowNumbers:
        """Sorts a frame and returns `order`.

        As `try_sort`, but a refusal raises ValueError, and an empty batch clears the sorter.
        """
        batch = ParticleTable(particles, camera, metric)
        if not batch.count:
            active = batch.table.take(_NO_ROWS) if batch.table.names else np.empty(0, PARTICLE)
            with self._lock:
                self._state = _State(read_only(active))
            return _NO_ROWS
        outcome = self._apply(batch)[1]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def clear(self) -> None:
        """Forgets the last batch, and frees the sorter's scratch memory."""
        with self._lock:
            self._state = _State()
            self._scratch.clear()
        _core.give_back()

    @property
    def active(self) -> Array:
        """The last applied batch in draw order, with all its columns. It never changes."""
        self._need_snapshot("active")
        return self._state.active

    @property
    def order(self) -> RowNumbers:
        """The draw order, as rows of the last applied batch. It never changes."""
        return self._state.order

    @property
    def bad_rows(self) -> RowNumbers:
        """The rows behind the last refusal. Empty after a success."""
        return self._state.bad_rows

    def _need_snapshot(self, name: str) -> None:
        if not self._snapshot:
            raise AttributeError(
                f"a sorter with snapshot=False keeps no rows, so it has no {name!r}; "
                "index your own with its order"
            )

    def _saved(self) -> dict[str, Any]:
        return {"snapshot": self._snapshot, **self._state._asdict()}

    def _restore(self, state: dict[str, Any]) -> None:
        active, order, bad_rows = (
            read_only(state[name]) for name in ("active", "order", "bad_rows")
        )
        self._snapshot = state.get("snapshot", True)
        self._state = _State(active, order, bad_rows, state["kept"])


_sorters: weakref.WeakSet[_Sorter] = weakref.WeakSet()


def _unlock_after_fork() -> None:
    """The thread that held a lock does not exist in the child. The state that it left is whole."""
    for sorter in _sorters:
        sorter._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_after_fork)


class TransparentParticleSorter(_Sorter):
    """Draws by depth bucket, far to near, and by identity within a bucket.

    The order depends on this frame alone, so it suits frames that are rendered out of order. For
    one that holds still while the camera moves, see `SteadySorter`.

    Parameters
    ----------
    depth_step
        The bucket is ``view_depth / depth_step`` in float32, rounded half to even. None means no
        buckets: exact depth, then identity.
    snapshot
        False spares the copy of the rows that `active` is.

    Examples
    --------
    >>> sorter = TransparentParticleSorter(0.01)
    >>> sorter.try_sort({"id": [41, 17, 29], "view_depth": [12.004, 18.2, 12.001]})
    <SortResult.APPLIED: 0>
    >>> sorter.active["id"].tolist(), sorter.buckets.tolist()
    ([17, 29, 41], [1820, 1200, 1200])
    """

    def __init__(self, depth_step: float | None, *, snapshot: bool = True) -> None:
        super().__init__(kernel_step(depth_step), snapshot)

    def _run(self, batch: ParticleTable, order: RowNumbers) -> tuple[int, tuple[Any, ...]]:
        status = _core.sort_particles(batch.columns(), self._step, order, self._scratch)
        return status, (batch.camera, batch.metric)

    @property
    def depth_step(self) -> float | None:
        """The depth of one bucket, or None."""
        return self._step or None

    @property
    def buckets(self) -> NDArray[np.int32] | None:
        """The buckets of `active`, in draw order. None without a `depth_step`."""
        if not self._step:
            return None
        self._need_snapshot("buckets")
        state = self._state
        depth = ParticleTable(state.active, *state.kept).depth() if state.kept else np.empty(0)
        return buckets_of(depth, self._step).astype(np.int32)

    def _save(self) -> dict[str, Any]:
        return {"depth_step": self.depth_step, **self._saved()}

    def _load(self, state: dict[str, Any]) -> None:
        TransparentParticleSorter.__init__(self, state["depth_step"])
        self._restore(state)

    def __repr__(self) -> str:
        return (
            f"<TransparentParticleSorter depth_step={self.depth_step}, {len(self.order):,} active>"
        )


class SteadySorter(_Sorter):
    """Keeps the last frame's order until it is wrong by more than `tolerance`, so nothing flickers.

    1. No particle is drawn before one that is more than `tolerance` farther away.
    2. Two particles swap only when the swap puts the farther one first.
    3. While their last order still satisfies 1, the survivors keep it exactly.

    The order depends on the frames before, so they must come in sequence. For frames rendered out
    of order, or sprites large enough to pop, see `crossfade`.

    Parameters
    ----------
    tolerance
        In units of depth: finite, and at least 0. Make it larger than the jitter of the depths and
        small beside a sprite.
    snapshot
        False spares the copy of the rows that `active` is.

    Examples
    --------
    >>> sorter = SteadySorter(0.01)
    >>> for depths in ([5.002, 5.0], [5.0, 5.002], [5.0, 5.02]):
    ...     print(sorter.sort({"id": [1, 2], "view_depth": depths}))
    [0 1]
    [0 1]
    [1 0]
    """

    def __init__(self, tolerance: float, *, snapshot: bool = True) -> None:
        super().__init__(0, snapshot)
        self._tolerance = arguments.float32("tolerance", tolerance, positive=False)
        self._histories: list[tuple[Any, ...]] = [(), ()]

    def _run(self, batch: ParticleTable, order: RowNumbers) -> tuple[int, tuple[Any, ...]]:
        last = self._state.kept or empty_history(0, 1)
        history = self._spare_history(batch.count, "emitter_id" in batch.table)
        return _core.sort_steady(
            batch.columns(), self._tolerance, last, history, order, self._scratch
        ), history

    def _spare_history(self, count: int, paired: bool) -> tuple[Array | None, ...]:
        """Two sets of buffers take turns, so that a frame loop faults in no fresh pages."""
        in_use = self._state.kept[0].base if self._state.kept else None
        turn = int(bool(self._histories[0]) and self._histories[0][0] is in_use)
        if not self._histories[turn] or len(self._histories[turn][0]) < count:
            self._histories[turn] = empty_history(count + count // 8, 1, paired=True)
        numbers, emitters, ranks = (buffer[:count] for buffer in self._histories[turn])
        return numbers, emitters if paired else None, ranks

    def clear(self) -> None:
        """Forgets the last batch and its order, and frees the sorter's scratch memory."""
        with self._lock:
            self._histories = [(), ()]
            super().clear()

    @property
    def tolerance(self) -> float:
        """How far out of order a particle may be left."""
        return self._tolerance

    def _save(self) -> dict[str, Any]:
        with self._lock:
            return _with_own_history({"tolerance": self._tolerance, **self._saved()})

    def _load(self, state: dict[str, Any]) -> None:
        SteadySorter.__init__(self, state["tolerance"])
        self._restore(_with_own_history(state))

    def __repr__(self) -> str:
        return f"<SteadySorter tolerance={self._tolerance}, {len(self.order):,} active>"


def _with_own_history(state: dict[str, Any]) -> dict[str, Any]:
    """A live history is overwritten two frames on, and an unpickled one can be unaligned."""
    return state | {"kept": tuple(a if a is None else a.copy() for a in state["kept"])}
