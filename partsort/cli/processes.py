"""The workers behind --jobs: plain processes, which can be ended at any moment.

The standard library's pool cannot end a call that has begun, nor say which call a lost worker
had. Here each worker has one thread in the command, which sends it a pickled call on its standard
input and waits for the pickled outcome on its standard output.

The command itself puts each finished file in its place. So even if it is killed, and its workers
outlive it for a moment, no frame appears after it has ended.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, TypeVar

from ..base import atomic
from ..base.runtime import set_num_threads
from .notes import show_notes

Result = TypeVar("Result")

# The arguments are the command's import path, so that a worker runs the same partsort.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
# What comes before this on a worker's output was printed by Python's start-up files.
_READY = b"partsort worker ready\n"


class _FinishedFile(NamedTuple):
    """A worker's request to replace a file. The answer is a pickled error, or None."""

    partial: Path
    target: Path


# ---- In a worker ----


def _take_over(descriptor: int, replacement: int, mode: str) -> IO[bytes]:
    """A standard stream for this module alone. Other code finds `replacement` in its place."""
    stream = os.fdopen(os.dup(descriptor), mode)
    os.dup2(replacement, descriptor)
    return stream


def _receive(requests: IO[bytes], calls: SimpleQueue[bytes]) -> None:
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:
        os._exit(1)  # the command has gone, so nobody wants the frame that is under way


def _outcome(pickled_call: bytes) -> bytes:
    """The result, or else the error and its traceback."""
    try:
        return pickle.dumps((pickle.loads(pickled_call)(), None, ""))
    except Exception as error:
        return pickle.dumps((None, error, traceback.format_exc()))


def serve() -> None:
    """A worker's whole life."""
    requests = _take_over(0, os.open(os.devnull, os.O_RDONLY), "rb")
    replies = _take_over(1, 2, "wb")
    set_num_threads(1)
    calls: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, calls), daemon=True).start()

    def replace_in_command(partial: Path, target: Path) -> None:
        pickle.dump(_FinishedFile(partial, target), replies)
        replies.flush()
        if error := pickle.loads(calls.get()):
            raise error

    atomic.replacer.set(replace_in_command)
    try:
        with show_notes(at_once=True):
            replies.write(_READY)
            while True:
                replies.flush()
                replies.write(_outcome(calls.get()))
    except OSError:
        os._exit(1)  # the command has gone


# ---- In the command ----


def _start_worker() -> subprocess.Popen[bytes]:
    # In a group of its own, it hears no Ctrl-C. The command reports that once, and ends it.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        creationflags=flags,
    )


def _loss_of(worker: subprocess.Popen[bytes]) -> BrokenExecutor:
    worker.kill()  # in case only its pipe is broken
    code = worker.wait()
    cause = f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"
    return BrokenExecutor(f"its worker {cause}; if memory ran out, use fewer --jobs")


def _call(message: bytes, requests: IO[bytes], replies: IO[bytes]) -> Any:
    """Sends a pickled call, replaces the files that it finishes, and returns its outcome."""
    while True:
        pickle.dump(message, requests)
        requests.flush()
        reply = pickle.load(replies)
        if not isinstance(reply, _FinishedFile):
            return reply
        try:
            atomic.replace(*reply)
            message = pickle.dumps(None)
        except OSError as error:
            message = pickle.dumps(error)


class LocalProcesses(Executor):
    """Up to `count` workers, each started when a call is first submitted for it."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._workers: list[subprocess.Popen[bytes]] = []
        self._calls: SimpleQueue[tuple[Future[Any], bytes] | None] = SimpleQueue()

    def submit(self, call: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._calls.put((future, pickle.dumps(partial(call, *args, **kwargs))))
        if len(self._workers) < self._count:
            worker = _start_worker()
            self._workers.append(worker)
            threading.Thread(target=self._feed, args=(worker,), daemon=True).start()
        return future

    def _feed(self, worker: subprocess.Popen[bytes]) -> None:
        requests, replies = worker.stdin, worker.stdout
        assert requests is not None
        assert replies is not None
        with contextlib.suppress(OSError), requests, replies:
            for line in replies:
                if line.endswith(_READY):
                    break
            for future, pickled_call in iter(self._calls.get, None):
                if not future.set_running_or_notify_cancel():
                    continue
                try:
                    result, error, trace = _call(pickled_call, requests, replies)
                except (OSError, EOFError, pickle.UnpicklingError):
                    result, error, trace = None, _loss_of(worker), ""
                except Exception as unreadable:  # such as a result that does not fit in memory
                    worker.kill()
                    result, error, trace = None, unreadable, ""
                if error is None:
                    future.set_result(result)
                    continue
                if trace:
                    error.__cause__ = RuntimeError(f"in the worker:\n{trace}")
                future.set_exception(error)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kills the workers, whatever they are doing, and returns once they have gone."""
        for worker in self._workers:
            worker.kill()
            self._calls.put(None)
        for worker in self._workers:
            worker.wait()
