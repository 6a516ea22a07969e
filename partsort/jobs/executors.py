"""Doing a job's frames on an executor's workers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future
from queue import Empty, SimpleQueue
from typing import Protocol, TypeVar

import numpy as np

# How many frames are handed out and not yet taken back. Tables that travel to or from the workers
# wait in this process's memory, so there are fewer of those.
_MOST_FRAMES = 1024
_MOST_TABLES, _FEWEST_TABLES = 32, 4
_BYTES_OF_TABLES = 64 << 20


class FrameJob(Protocol):
    @property
    def frame(self) -> int: ...


Job = TypeVar("Job", bound=FrameJob)
Result = TypeVar("Result")


def _arrays_in(message: object) -> list[int]:
    """The bytes of each array in a job or a result, also inside tuples and mappings."""
    if isinstance(message, np.ndarray):
        return [message.nbytes]
    if isinstance(message, Mapping):
        message = tuple(message.values())
    if isinstance(message, tuple):
        return [size for part in message for size in _arrays_in(part)]
    return []


def _room_for(message: object) -> int:
    """How many jobs or results like this one may be under way at once."""
    sizes = _arrays_in(message)
    if not sizes:
        return _MOST_FRAMES
    fitting = _BYTES_OF_TABLES // max(sum(sizes), 1)
    return min(max(fitting, _FEWEST_TABLES), _MOST_TABLES)


@contextlib.contextmanager
def _losses_naming(frame: int) -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise type(error)(f"frame {frame}: {error}") from error


def results_on(
    executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    """Yields `work(job)` for each job, in the order in which they finish. Both must pickle.

    Jobs are taken only as results are used, so memory does not grow with the number of frames.
    """
    waiting = iter(jobs)
    frame_of: dict[Future[Result], int] = {}
    # Not futures.wait: Ctrl-C inside that leaves their locks held, and the executor then hangs.
    done: SimpleQueue[Future[Result]] = SimpleQueue()
    room, has_seen_a_result = _MOST_FRAMES, False
    try:
        while True:
            while len(frame_of) < (room if has_seen_a_result else _FEWEST_TABLES):
                job = next(waiting, None)
                if job is None:
                    break
                room = min(room, _room_for(job))
                with _losses_naming(job.frame):
                    future = executor.submit(work, job)
                frame_of[future] = job.frame
                future.add_done_callback(done.put)
            if not frame_of:
                return
            try:
                future = done.get(timeout=0.2)  # Windows hears no Ctrl-C in an endless wait
            except Empty:
                continue
            with _losses_naming(frame_of.pop(future)):
                result = future.result()
            room, has_seen_a_result = min(room, _room_for(result)), True
            yield result
    finally:
        for future in frame_of:
            future.cancel()
