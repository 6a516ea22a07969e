"""The executors behind --jobs and --scheduler."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Any

from ..base.extras import needs_extra
from ..base.runtime import set_num_threads
from ._notes import show_notes
from ._stopping import stops_put_off

_for_life = contextlib.ExitStack()
_MOST_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more


def _exit_with(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _start_worker() -> None:
    set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, once
    _for_life.enter_context(show_notes(at_once=True))
    # Otherwise the workers of a killed bake would wait for work for ever.
    threading.Thread(
        target=_exit_with, args=[multiprocessing.parent_process()], daemon=True
    ).start()


@contextlib.contextmanager
def _sigint_blocked() -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


class _LocalWorkers(ProcessPoolExecutor):
    def submit(self, *arguments: Any, **options: Any) -> Any:
        # This may start a worker, which must not hear Ctrl-C before it can ignore it.
        with stops_put_off(), _sigint_blocked():
            future: Any = super().submit(*arguments, **options)
        future.add_done_callback = stops_put_off()(future.add_done_callback)
        # They are killed instead, and before Python 3.12 the pool trips over a cancelled job then.
        future.cancel = lambda: False
        return future


@contextlib.contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is not None:
        with needs_extra("dask", "--scheduler"):
            import distributed
        with distributed.Client(scheduler) as client:
            yield client.get_executor(pure=False)
    elif jobs is not None and jobs > 1:
        if sys.platform == "win32":
            jobs = min(jobs, _MOST_ON_WINDOWS)
        others = set(multiprocessing.active_children())
        with _LocalWorkers(jobs, multiprocessing.get_context("spawn"), _start_worker) as pool:
            try:
                yield pool
            except BaseException:
                # Leaving the block would wait for the frames that they have begun.
                for worker in set(multiprocessing.active_children()) - others:
                    worker.kill()
                # Or the pool would wait for the rest of a frame that one of them was sending.
                pool._result_queue._writer.close()  # type: ignore[attr-defined]
                raise
    else:
        yield None
