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
from typing import IO, Any

TRANSPORTS = ("stdio", "socket")
_MAX_BYTES = 64 << 20  # of an answer, or of the logs before one
_MAX_LINES = 100_000
_TAIL_BYTES = 2000


class ProgramError(AssertionError):
    """The program hung, died, flooded its output or did not speak the protocol."""


def _started(target: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


class Process:
    def __init__(self, command: Sequence[str], transport: str, timeout: float) -> None:
        self._timeout = timeout
        self._logged, self._tail, self._unfit, self._floods = 0, b"", b"", False
        self._listener = socket.create_server(("127.0.0.1", 0)) if transport == "socket" else None
        port = {"PARTSORT_PORT": str(self._listener.getsockname()[1])} if self._listener else {}
        try:
            self._child = child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL if self._listener else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if self._listener else subprocess.PIPE,
                env=os.environ | port,
                start_new_session=True,
            )
        except OSError as error:
            if self._listener:
                self._listener.close()
            raise ProgramError(f"{command[0]} could not be started: {error.strerror}") from None
        self._lines: Sequence[Any] = () if self._listener else (child.stdin, child.stdout)
        self._draining = _started(self._drain, child.stderr or child.stdout)
        self._talking: threading.Thread | None = None

    def _log(self, text: bytes) -> None:
        self._logged += len(text)
        self._tail = (self._tail + text[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if self._logged >= _MAX_BYTES and not self._floods:
            self._floods = True
            self._kill()

    def _drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._log(chunk)

    def _connect(self, listener: socket.socket) -> None:
        listener.settimeout(0.05)
        while not self._lines and self._draining.is_alive():
            with contextlib.suppress(TimeoutError), listener.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._lines = connection.makefile("wb"), connection.makefile("rb")
        listener.close()

    def _talk(self, request: str, fields: Sequence[str], answers: list[Any]) -> None:
        with contextlib.suppress(OSError, ValueError):
            if self._listener and not self._lines:
                self._connect(self._listener)
            requests, output = self._lines
            requests.write(request.encode() + b"\n")
            requests.flush()
            for _ in range(_MAX_LINES):
                if not (line := output.readline(_MAX_BYTES)):
                    return
                with contextlib.suppress(ValueError, RecursionError):
                    own = json.loads(line) if line.lstrip().startswith(b"{") else None
                    if own is not None and (not fields or {"error", *fields} & set(own)):
                        answers.append(own)
                        return
                self._unfit = line[:200].strip() or self._unfit
                self._log(line)
            self._floods = True

    def ask(self, request: str, fields: Sequence[str]) -> dict[str, Any]:
        """The next JSON object that has one of `fields` or an error; any, if there are none."""
        self._logged, self._unfit, answers = 0, b"", list[dict[str, Any]]()
        # On a thread, since a pipe blocks in either direction if the program is stuck.
        self._talking = _started(self._talk, request, fields, answers)
        self._talking.join(self._timeout)
        if answers and not self._floods:
            return answers[0]
        message = f"The program {self._fate(self._talking.is_alive())}."
        self.stop()
        if self._unfit and not self._floods:
            wanted = " with " * bool(fields) + " or ".join(f'"{field}"' for field in fields)
            message += f"\nIt last wrote {self._unfit!r}, which is not a JSON object{wanted}."
        last_words = self._tail.decode(errors="replace").strip()[-200 if self._floods else 0 :]
        message += f"\nRequest: {request[:300]}"
        raise ProgramError(message + (f"\nIts logs end:\n{last_words}" if last_words else ""))

    def _fate(self, is_silent: bool) -> str:
        if self._floods:
            return "floods its output"
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(0 if is_silent else 1)
        if code := self._child.returncode:
            return f"exited with code {code}" if code > 0 else f"died: {signal.strsignal(-code)}"
        if not is_silent:
            return "closed its output" if code is None else "exited with code 0"
        if not self._lines:
            return f"did not connect to the port in PARTSORT_PORT in {self._timeout:g} s"
        return f"gave no answer in {self._timeout:g} s; it hangs, or does not flush its output"

    def _kill(self) -> None:
        # With its children, since a launcher such as `cargo run` would leave the engine running.
        if sys.platform == "win32":
            stop = ["taskkill", "/F", "/T", "/PID", str(self._child.pid)]
            subprocess.run(stop, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()

    def stop(self) -> None:
        if not self._talking:
            return
        talking, self._talking = self._talking, None
        self._kill()
        self._child.wait()
        self._draining.join(1)
        talking.join(1)
        # Closing would wait for ever on a reader that a stray child keeps waiting.
        for stream in () if talking.is_alive() else self._lines:
            with contextlib.suppress(OSError):  # a broken pipe
                stream.close()
