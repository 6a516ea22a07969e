"""The workers behind --scheduler: a Dask cluster, whose faults become errors of one line."""

from __future__ import annotations

import contextlib
import logging
import pkgutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, InvalidStateError
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from ..base.extras import needs_extra

if TYPE_CHECKING:
    import distributed

Result = TypeVar("Result")

#: How long a scheduler may be silent, or hear from none of its workers, before the job fails.
PATIENCE_SECONDS = 30.0
_POLL_SECONDS = 0.5
# Any Python can run this call, and it fails where partsort cannot be imported.
_IMPORT_PARTSORT = (pkgutil.resolve_name, "partsort:__version__")


class _WatchedCluster(Executor):
    """Dask's executor, except that a call fails where Dask would wait for ever."""

    def __init__(self, client: distributed.Client, address: str) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._address = address
        self._scheduler_is_lost = f"the scheduler at {address} was lost"
        self._pending: set[Future[Any]] = set()
        self._fault: str | None = None
        self._is_shut_down = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def submit(self, call: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        if not self._watcher.ident:
            self._start()
        future: Future[Result] = Future()
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        if self._fault:
            raise BrokenExecutor(self._fault)
        try:
            on_cluster = self._executor.submit(call, *args, **kwargs)
        except Exception:
            if self._client.status == "running":
                raise
            raise BrokenExecutor(self._scheduler_is_lost) from None
        on_cluster.add_done_callback(partial(self._pass_on, future))
        return future

    def _pass_on(self, future: Future[Result], on_cluster: Future[Result]) -> None:
        with contextlib.suppress(InvalidStateError):  # it was cancelled, or has failed already
            if on_cluster.cancelled():
                is_connected = self._client.status == "running"
                cause = "the scheduler cancelled it" if is_connected else self._scheduler_is_lost
                future.set_exception(BrokenExecutor(cause))
            elif error := on_cluster.exception():
                future.set_exception(_in_plain_words(error))
            else:
                future.set_result(on_cluster.result())

    def _heartbeats(self) -> set[tuple[str, float]]:
        """Each worker that the scheduler lists, and when it was last heard from."""
        try:
            scheduler: Any = self._client.scheduler
            cluster = self._client.sync(scheduler.identity, callback_timeout=PATIENCE_SECONDS)
        except Exception:
            raise BrokenExecutor(self._scheduler_is_lost) from None
        return {(address, worker["last_seen"]) for address, worker in cluster["workers"].items()}

    def _start(self) -> None:
        """Waits for a worker, checks that the cluster has partsort, and begins to watch it."""
        try:
            self._client.run_on_scheduler(*_IMPORT_PARTSORT)
        except ImportError as error:
            raise ImportError(f"the scheduler at {self._address} needs partsort: {error}") from None
        if not self._heartbeats():
            # A cluster that grows on demand has none, for as long as its queue takes. It grows
            # only while a call is waiting.
            print(f"partsort: waiting for a worker to join {self._address}", file=sys.stderr)
            demand = self._client.submit(int, pure=False)
            while not self._heartbeats():
                time.sleep(_POLL_SECONDS)
            demand.release()
        for worker, answer in self._client.run(*_IMPORT_PARTSORT, on_error="return").items():
            if isinstance(answer, ImportError):
                raise ImportError(f"the worker at {worker} needs partsort: {answer}")
        self._watcher.start()

    def _wait_for_fault(self) -> str | None:
        # A scheduler that misses the closing of a socket lists its dead worker for many minutes.
        last_had_workers, heartbeats = time.monotonic(), set[tuple[str, float]]()
        while not self._is_shut_down.wait(_POLL_SECONDS):
            try:
                earlier, heartbeats = heartbeats, self._heartbeats()
            except BrokenExecutor as error:
                return str(error)
            if heartbeats - earlier:
                last_had_workers = time.monotonic()
            if time.monotonic() - last_had_workers > PATIENCE_SECONDS:
                return f"every worker was lost, and none came back in {PATIENCE_SECONDS:g} s"
        return None

    def _watch(self) -> None:
        self._fault = self._wait_for_fault()
        for future in self._pending.copy() if self._fault else ():
            with contextlib.suppress(InvalidStateError):
                future.set_exception(BrokenExecutor(self._fault))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Returns at once. Closing the client is what cancels the calls."""
        self._is_shut_down.set()


def _in_plain_words(error: BaseException) -> BaseException:
    """An error of partsort's own is kept. Any other comes from the cluster."""
    from distributed import KilledWorker

    if isinstance(error, KilledWorker):
        return BrokenExecutor(
            f"each worker that took it was lost, the last at {error.last_worker.address}; it "
            "may have run out of memory, or lack partsort"
        )
    if isinstance(error, ImportError):
        return BrokenExecutor(f"its worker lacks a module: {error}")
    if isinstance(error, ValueError | OverflowError | OSError | MemoryError):
        return error
    return BrokenExecutor(f"the cluster failed with {type(error).__name__}: {error}")


@contextlib.contextmanager
def _dask_silenced() -> Iterator[None]:
    """It logs a traceback for each fault that it also raises."""
    with contextlib.ExitStack() as undo:
        for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
            logger = logging.getLogger(name)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


@contextlib.contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    with needs_extra("dask", "--scheduler"):
        import distributed
    with (
        _dask_silenced(),
        distributed.Client(address, timeout=PATIENCE_SECONDS) as client,
        _WatchedCluster(client, address) as executor,
    ):
        yield executor
