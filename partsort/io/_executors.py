"""Doing a job's frames on an executor's workers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from queue import Empty, SimpleQueue
from typing import Protocol, TypeVar

_MAX_IN_FLIGHT = 1024


class FrameJob(Protocol):
    @property
    def frame(self) -> int: ...


Job = TypeVar("Job", bound=FrameJob)
Result = TypeVar("Result")


def results_on(
    executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    """Yields `work(job)` for each job, in the order in which they finish. Both must pickle."""
    waiting = iter(jobs)
    running: set[Future[Result]] = set()
    # Not futures.wait: Ctrl-C inside that leaves their locks held, and the executor then hangs.
    done: SimpleQueue[Future[Result]] = SimpleQueue()
    try:
        while True:
            while len(running) < _MAX_IN_FLIGHT and (job := next(waiting, None)):
                running.add(future := executor.submit(work, job))
                future.add_done_callback(done.put)
            if not running:
                return
            with contextlib.suppress(Empty):  # Windows hears no Ctrl-C in an endless wait
                running.remove(future := done.get(timeout=0.2))
                yield future.result()
    finally:
        for future in running:
            future.cancel()
