"""A child process that answers JSON lines, among whatever else it prints."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from typing import IO, Any, NamedTuple, TypeAlias

TRANSPORTS = ("stdio", "socket")
_MAX_BYTES = 64 << 20  # of an answer, or of the logs before one
_MAX_LINES = 100_000
_TAIL_BYTES = 8000

#: An answer as a program wrote it. The caller must check the values.
JsonObject: TypeAlias = dict[str, Any]


class ProgramError(AssertionError):
    """The program hung, died, flooded its output or did not speak the protocol."""

    __module__ = "partsort.testing"

    def __str__(self) -> str:
        # The arguments are the message and then, if the program logged anything, its logs.
        return "\nIts logs end:\n".join(str(text) for text in self.args if text)


class _Channel(NamedTuple):
    """The streams to and from a program, over pipes or a socket."""

    requests: IO[bytes]
    output: IO[bytes]


def _start_thread(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _as_answer(line: bytes, fields: Sequence[str]) -> JsonObject | None:
    """Parses a line that is an answer, as `Process.ask` defines one. Returns None for a log."""
    if not line.lstrip().startswith(b"{"):
        return None
    try:
        answer: JsonObject = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if fields and answer.keys().isdisjoint(["error", *fields]):
        return None
    return answer


class Process:
    """A running program, which is asked one thing at a time."""

    def __init__(self, command: Sequence[str], transport: str, timeout: float) -> None:
        self._timeout = timeout
        self._logged_bytes = 0  # since the last request
        self._log_tail = b""
        self._last_non_answer = b""
        self._floods = False
        self._listener: socket.socket | None = None
        environment = dict(os.environ)
        if transport == "socket":
            self._listener = socket.create_server(("127.0.0.1", 0))
            environment["PARTSORT_PORT"] = str(self._listener.getsockname()[1])
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL if self._listener else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if self._listener else subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            if self._listener:
                self._listener.close()
            raise ProgramError(f"{command[0]} could not be started: {error.strerror}.") from None
        self._child = child
        self._channel: _Channel | None = None  # with a socket, until the program connects
        if child.stdin and child.stdout:
            self._channel = _Channel(child.stdin, child.stdout)
        self._draining = _start_thread(
            self._drain, child.stdout if self._listener else child.stderr
        )
        self._talking: threading.Thread | None = None

    def _log(self, text: bytes) -> None:
        """Keeps the end of the program's logs, and kills a program that logs too much."""
        self._logged_bytes += len(text)
        self._log_tail = (self._log_tail + text[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if self._logged_bytes >= _MAX_BYTES and not self._floods:
            self._floods = True
            self._kill()

    def _drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._log(chunk)

    def _connect(self, listener: socket.socket) -> None:
        """Waits for the program to connect, for as long as the program runs."""
        listener.settimeout(0.05)
        while not self._channel and self._draining.is_alive():
            with contextlib.suppress(TimeoutError), listener.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._channel = _Channel(connection.makefile("wb"), connection.makefile("rb"))
        listener.close()

    def _talk(self, request: str, fields: Sequence[str], answers: list[JsonObject]) -> None:
        """Sends a request, and adds its answer to `answers` if one comes."""
        with contextlib.suppress(OSError, ValueError):  # the channel is broken or closed
            if self._listener and not self._channel:
                self._connect(self._listener)
            if not self._channel:
                return
            requests, output = self._channel
            requests.write(request.encode() + b"\n")
            requests.flush()
            for _ in range(_MAX_LINES):
                line = output.readline(_MAX_BYTES)
                if not line:
                    return
                answer = _as_answer(line, fields)
                if answer is not None:
                    answers.append(answer)
                    return
                if line[:200].strip():
                    self._last_non_answer = line[:200].strip()
                self._log(line)
            self._floods = True

    def ask(self, request: str, fields: Sequence[str]) -> JsonObject:
        """Sends a request, and returns the next JSON object that has "error" or one of `fields`.

        If `fields` is empty, any JSON object is the answer.
        """
        self._logged_bytes = 0
        self._last_non_answer = b""
        answers: list[JsonObject] = []
        # Talk on a thread, since a pipe blocks in either direction if the program is stuck.
        self._talking = _start_thread(self._talk, request, fields, answers)
        self._talking.join(self._timeout)
        if answers and not self._floods:
            return answers[0]
        fate = self._fate(is_silent=self._talking.is_alive())
        self.stop()
        logs = self._log_tail.decode(errors="replace").strip()
        raise ProgramError(
            self._failure_text(fate, request, fields), logs[-200:] if self._floods else logs
        )

    def _failure_text(self, fate: str, request: str, fields: Sequence[str]) -> str:
        lines = [f"The program {fate}."]
        if self._last_non_answer and not self._floods:
            wanted = "a JSON object"
            if fields:
                wanted += " with " + " or ".join(f'"{field}"' for field in fields)
            lines.append(f"It last wrote {self._last_non_answer!r}, which is not {wanted}.")
        lines.append(f"Request: {request[:300]}")
        return "\n".join(lines)

    def _fate(self, *, is_silent: bool) -> str:
        """Why there was no answer. `is_silent` says that the wait timed out."""
        if self._floods:
            return "floods its output"
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(0 if is_silent else 1)
        if code := self._child.returncode:
            return f"exited with code {code}" if code > 0 else f"died: {signal.strsignal(-code)}"
        if not is_silent:
            return "closed its output" if code is None else "exited with code 0"
        if not self._channel:
            return f"did not connect to the port in PARTSORT_PORT in {self._timeout:g} s"
        return f"gave no answer in {self._timeout:g} s; it hangs, or does not flush its output"

    def _kill(self) -> None:
        # Kill the children too, or a launcher such as `cargo run` would leave the engine running.
        if sys.platform == "win32":
            stop = ["taskkill", "/F", "/T", "/PID", str(self._child.pid)]
            subprocess.run(stop, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()

    def stop(self) -> None:
        """Kills the program and its children, and closes the pipes or the socket."""
        if not self._talking:
            return
        talking, self._talking = self._talking, None
        self._kill()
        self._child.wait()
        self._draining.join(1)
        talking.join(1)
        # Closing would wait for ever on a reader that a stray child keeps waiting.
        if talking.is_alive() or not self._channel:
            return
        for stream in self._channel:
            with contextlib.suppress(OSError):  # a broken pipe
                stream.close()
