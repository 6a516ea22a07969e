"""An engine in any language, as a program that answers JSON lines."""

from __future__ import annotations

import contextlib
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _arguments
from .._arrays import Array

_MAX_ANSWER_BYTES = 64 << 20


class ProgramError(AssertionError):
    """The program hung, died or did not speak the protocol."""


def _values(column: Array) -> list[Any]:
    """JSON has no NaN or infinity, so those go as strings."""
    return [value if math.isfinite(value) else str(value) for value in column.tolist()]


def _columns(table: Array) -> dict[str, list[Any]]:
    return {name: _values(table[name]) for name in table.dtype.names or ()}


class Program:
    """Runs an engine as a program, and gives the functions that the checks take.

    The program reads one JSON request a line on standard input, and writes one answer a line on
    standard output. An answer ``{"error": ...}`` is a refusal. Use it in a ``with`` block.

    Parameters
    ----------
    command
        The program and its arguments, as a list. No shell is involved.
    timeout
        The seconds that it may take over one answer.
    can_skip
        Whether it knows the request ``skip_to``, with which very old clocks are checked.
    """

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        timeout: float = 10,
        can_skip: bool = False,
    ) -> None:
        if isinstance(command, str | os.PathLike) or not command:
            raise TypeError(
                f"command must be a list of the program and its arguments, not {command!r}"
            )
        self._command = [os.fspath(part) for part in command]
        self._timeout, self._can_skip = _arguments.real("timeout", timeout, 0), can_skip
        self._running: contextlib.ExitStack | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts a process of its own."""
        return Program, (self._command,), {"_timeout": self._timeout, "_can_skip": self._can_skip}

    def __repr__(self) -> str:
        return f"Program({self._command})"

    def __enter__(self) -> Program:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the program. The next request starts it again."""
        running, self._running = self._running, None
        if running:
            # A broken pipe, which Windows reports as an invalid argument.
            with contextlib.suppress(OSError):
                running.close()

    def _start(self) -> None:
        with contextlib.ExitStack() as stack:
            self._stderr = stack.enter_context(tempfile.TemporaryFile())
            try:
                process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise ProgramError(
                    f"{self._command[0]} could not be started: {error.strerror}"
                ) from None
            self._process = stack.enter_context(process)
            stack.callback(self._kill)
            self._running = stack.pop_all()

    def _kill(self) -> None:
        # With its children, since a launcher such as `cargo run` would leave the engine running.
        if sys.platform == "win32":
            stop = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
            subprocess.run(stop, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def _fail(self, what: str, request: str) -> ProgramError:
        self._stderr.seek(max(self._stderr.seek(0, os.SEEK_END) - 2000, 0))
        last_words = self._stderr.read().decode(errors="replace").strip()
        self.close()
        return ProgramError(
            f"The program {what}.\nRequest: {request[:300]}"
            + (f"\nIts standard error ends:\n{last_words}" if last_words else "")
        )

    def _exchange(self, request: str) -> bytes:
        if not self._running:
            self._start()
        stdin, stdout, lines = self._process.stdin, self._process.stdout, []

        def talk() -> None:
            assert stdin and stdout  # noqa: PT018
            with contextlib.suppress(OSError, ValueError):
                stdin.write(request.encode() + b"\n")
                stdin.flush()
                lines.append(stdout.readline(_MAX_ANSWER_BYTES))

        # On a thread, since a pipe blocks in either direction if the program is stuck.
        thread = threading.Thread(target=talk, daemon=True)
        thread.start()
        thread.join(self._timeout)
        if thread.is_alive():
            raise self._fail(
                f"gave no answer in {self._timeout:g} s; it hangs, or does not flush its output",
                request,
            )
        if not lines or not lines[0]:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            code = self._process.returncode
            ending = (
                "closed its output"
                if code is None
                else f"exited with code {code}"
                if code >= 0
                else f"died: {signal.strsignal(-code)}"
            )
            raise self._fail(ending, request)
        return lines[0]

    def _ask(self, op: str, field: str | None, **arguments: Any) -> Any:
        request = json.dumps({"op": op, **arguments})
        line = self._exchange(request)
        try:
            answer = json.loads(line)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and "error" in answer:
            raise ValueError(str(answer["error"]))
        if not isinstance(answer, dict) or (field and field not in answer):
            wanted = f'a JSON object with "{field}"' if field else "a JSON object"
            raise self._fail(
                f"answered {line[:200]!r}, which is not {wanted}; logs go to standard error",
                request,
            )
        return answer.get(field)

    def emitter(self, rate: int) -> Any:
        """For `check_emitter`. The program holds one emitter, which this replaces."""
        self._ask("emitter", None, rate=rate)
        emitter = SimpleNamespace(step=lambda end_us: self._ask("step", "births", end_us=end_us))
        if self._can_skip:
            emitter.skip_to = lambda end_us: self._ask("skip_to", None, end_us=end_us)
        return emitter

    def sorter(self, depth_step: float | None) -> Callable[[Array], Any]:
        """Gives the function for `check_sorter`."""
        if isinstance(depth_step, np.ndarray) and depth_step.ndim:
            raise ProgramError("Pass program.sorter(depth_step) to the check, not program.sorter.")
        step = None if depth_step is None else _arguments.real("depth_step", depth_step)
        return lambda particles: self._ask("sort", "order", depth_step=step, **_columns(particles))

    def last_order(self) -> Any:
        """For the `last_order` of `check_sorter`."""
        return self._ask("last_order", "order")

    def argsort(self, keys: Array) -> Any:
        """For `check_argsort`."""
        return self._ask("argsort", "order", dtype=keys.dtype.name, keys=_values(keys))

    def pack_key(self, items: Array) -> Any:
        """For `check_pack_key`."""
        return self._ask("pack_key", "keys", **_columns(items))
