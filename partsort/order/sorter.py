"""Sorters for a frame loop: they keep the last good order, and their scratch memory."""

from __future__ import annotations

import abc
import enum
import os
import threading
import weakref
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Array, Records, RowNumbers, read_only
from ..base.pickling import SavedState, Versioned
from ..base.table import TableLike
from .camera import Camera, Metric
from .particle_table import History, ParticleTable, buckets_of, empty_history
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

#: What a subclass keeps of the last applied frame: its camera and metric, or its History.
_Kept: TypeAlias = tuple[Any, ...]


class _State(NamedTuple):
    """A sorter's state. It is replaced whole, so that other threads can read it with no lock."""

    active: Records = read_only(np.empty(0, PARTICLE))  # always empty without a snapshot
    order: RowNumbers = _NO_ROWS
    bad_rows: RowNumbers = _NO_ROWS
    kept: _Kept = ()


class _Sorter(Versioned):
    """What the sorters share: the last good order, its lock, and the handling of refusals."""

    def __init__(self, step: float, snapshot: bool) -> None:
        self._snapshot = bool(snapshot)
        self._step = step
        self._state = _State()
        self._scratch: list[Array] = []
        self._lock = threading.RLock()
        _sorters.add(self)

    @abc.abstractmethod
    def _fill_order(self, frame: ParticleTable, order: RowNumbers) -> tuple[int, _Kept]:
        """Fills `order`. Returns the kernel's status, and what to keep if that is PS_OK."""

    def _apply(self, frame: ParticleTable) -> tuple[SortResult, RowNumbers | Exception]:
        """Sorts a frame that has rows. Returns the result, and the order or else the error."""
        order = _core.empty(frame.count, np.uint32)
        with self._lock:
            status, kept = self._fill_order(frame, order)
            if status == _core.PS_OK:
                state = _State(order=read_only(order), kept=kept)
                if self._snapshot:
                    state = state._replace(active=read_only(frame.table.take(order)))
                self._state = state
                return SortResult.APPLIED, order
            rows, error = frame.explain(status, self._step)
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
        frame = ParticleTable(particles, camera, metric)
        if frame.count:
            result, _ = self._apply(frame)
            return result
        with self._lock:
            self._state = self._state._replace(bad_rows=_NO_ROWS)
        return SortResult.EMPTY_BATCH

    def sort(
        self, particles: TableLike, *, camera: Camera | None = None, metric: Metric = "view"
    ) -> RowNumbers:
        """Sorts a frame and returns `order`.

        As `try_sort`, but a refusal raises ValueError, and an empty batch clears the sorter.
        """
        frame = ParticleTable(particles, camera, metric)
        if not frame.count:
            active = frame.table.take(_NO_ROWS) if frame.table.names else np.empty(0, PARTICLE)
            with self._lock:
                self._state = _State(active=read_only(active))
            return _NO_ROWS
        _, outcome = self._apply(frame)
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
    def active(self) -> Records:
        """The last applied batch in draw order, with all its columns. The array never changes."""
        self._require_snapshot("active")
        return self._state.active

    @property
    def order(self) -> RowNumbers:
        """The draw order, as rows of the last applied batch. The array never changes."""
        return self._state.order

    @property
    def bad_rows(self) -> RowNumbers:
        """The rows behind the last refusal. Empty after a success."""
        return self._state.bad_rows

    def _require_snapshot(self, name: str) -> None:
        if not self._snapshot:
            raise AttributeError(
                f"a sorter with snapshot=False keeps no rows, so it has no {name!r}; "
                "index your own with its order"
            )

    def _shared_state(self) -> SavedState:
        """The part of a pickle that every sorter has."""
        return {"snapshot": self._snapshot, **self._state._asdict()}

    def _load_shared_state(self, state: SavedState) -> None:
        self._snapshot = state["snapshot"]
        self._state = _State(
            active=read_only(state["active"]),
            order=read_only(state["order"]),
            bad_rows=read_only(state["bad_rows"]),
            kept=state["kept"],
        )


_sorters: weakref.WeakSet[_Sorter] = weakref.WeakSet()


def _unlock_after_fork() -> None:
    """Renews each lock, whose holder does not exist in the child. A sorter's state is whole."""
    for sorter in _sorters:
        sorter._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_after_fork)


class TransparentParticleSorter(_Sorter):
    """Draws by depth bucket, far to near, and by identity within a bucket.

    The order depends on this frame alone, so it suits frames that are rendered out of order. For
    an order that holds still while the camera moves, see `SteadySorter`.

    Parameters
    ----------
    depth_step
        The bucket is ``view_depth / depth_step`` in float32, rounded half to even. None means no
        buckets: exact depth, then identity.
    snapshot
        False saves copying the rows, so the sorter has no `active`.

    Examples
    --------
    >>> sorter = TransparentParticleSorter(0.01)
    >>> sorter.try_sort({"id": [41, 17, 29], "view_depth": [12.004, 18.2, 12.001]})
    <SortResult.APPLIED: 0>
    >>> sorter.active["id"].tolist(), sorter.buckets.tolist()
    ([17, 29, 41], [1820, 1200, 1200])
    """

    def __init__(self, depth_step: Number | None, *, snapshot: bool = True) -> None:
        super().__init__(kernel_step(depth_step), snapshot)

    def _fill_order(self, frame: ParticleTable, order: RowNumbers) -> tuple[int, _Kept]:
        status = _core.sort_particles(frame.columns(), self._step, order, self._scratch)
        return status, (frame.camera, frame.metric)

    @property
    def depth_step(self) -> float | None:
        """The depth of one bucket, or None."""
        return None if self._step == 0 else self._step

    @property
    def buckets(self) -> NDArray[np.int32] | None:
        """The buckets of `active`, in draw order. None without a `depth_step`."""
        if not self._step:
            return None
        self._require_snapshot("buckets")
        state = self._state
        if not state.kept:
            return np.empty(0, np.int32)
        camera, metric = state.kept
        depth = ParticleTable(state.active, camera, metric).depth()
        return buckets_of(depth, self._step).astype(np.int32)

    def _save(self) -> SavedState:
        return {"depth_step": self.depth_step, **self._shared_state()}

    def _load(self, state: SavedState) -> None:
        TransparentParticleSorter.__init__(self, state["depth_step"])
        self._load_shared_state(state)

    def __repr__(self) -> str:
        return (
            f"<TransparentParticleSorter depth_step={self.depth_step}, {len(self.order):,} active>"
        )


class _HistoryBuffers(NamedTuple):
    """Room for the History of a steady order."""

    numbers: NDArray[np.uint64]
    emitters: NDArray[np.uint32]
    ranks: NDArray[np.uint32]

    @classmethod
    def with_room_for(cls, count: int) -> _HistoryBuffers:
        return cls(
            np.empty(count, np.uint64), np.empty(count, np.uint32), np.empty(count, np.uint32)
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
        In units of depth: finite, and at least 0. A good value is above the depths' jitter, and
        small beside a sprite.
    snapshot
        False saves copying the rows, so the sorter has no `active`.

    Examples
    --------
    >>> sorter = SteadySorter(0.01)
    >>> for depths in ([5.002, 5.0], [5.0, 5.002], [5.0, 5.02]):
    ...     print(sorter.sort({"id": [1, 2], "view_depth": depths}))
    [0 1]
    [0 1]
    [1 0]
    """

    def __init__(self, tolerance: Number, *, snapshot: bool = True) -> None:
        super().__init__(0, snapshot)
        self._tolerance = arguments.float32("tolerance", tolerance, positive=False)
        self._buffers: list[_HistoryBuffers | None] = [None, None]

    def _fill_order(self, frame: ParticleTable, order: RowNumbers) -> tuple[int, _Kept]:
        last_history = self._state.kept
        if not last_history:
            last_history = empty_history(0, list_count=1)
        history = self._spare_history(frame.count, "emitter_id" in frame.table)
        status = _core.sort_steady(
            frame.columns(), self._tolerance, last_history, history, order, self._scratch
        )
        return status, history

    def _spare_history(self, count: int, has_emitters: bool) -> History:
        """Room for the next frame's history, in the buffers that do not hold the last frame's.

        Two sets of buffers take turns, so that a frame loop faults in no fresh pages.
        """
        numbers_in_use = self._state.kept[0].base if self._state.kept else None
        first = self._buffers[0]
        spare = 1 if first is not None and first.numbers is numbers_in_use else 0
        buffers = self._buffers[spare]
        if buffers is None or len(buffers.numbers) < count:
            buffers = _HistoryBuffers.with_room_for(count + count // 8)
            self._buffers[spare] = buffers
        emitters = buffers.emitters[:count] if has_emitters else None
        return buffers.numbers[:count], emitters, buffers.ranks[:count]

    def clear(self) -> None:
        """Forgets the last batch and its order, and frees the sorter's scratch memory."""
        with self._lock:
            self._buffers = [None, None]
            super().clear()

    @property
    def tolerance(self) -> float:
        """How far out of order a particle may be left."""
        return self._tolerance

    def _save(self) -> SavedState:
        with self._lock:
            return _with_history_copied({"tolerance": self._tolerance, **self._shared_state()})

    def _load(self, state: SavedState) -> None:
        SteadySorter.__init__(self, state["tolerance"])
        self._load_shared_state(_with_history_copied(state))

    def __repr__(self) -> str:
        return f"<SteadySorter tolerance={self._tolerance}, {len(self.order):,} active>"


def _with_history_copied(state: SavedState) -> SavedState:
    """Copies the history: a live one is soon overwritten, and an unpickled one may be unaligned."""
    copied = tuple(None if column is None else column.copy() for column in state["kept"])
    return state | {"kept": copied}
