"""An engine in any language, as a program that answers JSON lines."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ..base import arguments
from ..base.arrays import Array
from .pasting import as_plain
from .process import TRANSPORTS, JsonObject, Process
from .process import ProgramError as ProgramError

if TYPE_CHECKING:
    from ..emit.schedule import Schedule

#: The views that show every live particle, and the microseconds of age in one unit of each view.
LIVE_UNITS_US = {"ages_us": 1, "distances": 10**6}


class Shown(NamedTuple):
    """A program's answer to a step, by view: "births", or the keys of LIVE_UNITS_US."""

    views: dict[str, object]


class Program:
    """Runs an engine as a program, and gives the functions that the grades and checks take.

    The program reads one JSON request a line, and writes one answer a line; other lines are taken
    for logs. An answer ``{"error": ...}`` is a refusal. Use a Program in a ``with`` block.

    Parameters
    ----------
    command
        The program and its arguments, as a list. No shell is involved.
    timeout
        The seconds that the program may take over one answer.
    can_skip
        Whether the program answers the request ``skip_to``, with which very old clocks are checked.
    transport
        ``"stdio"``, or ``"socket"`` for an engine with no standard input. The program then connects
        to 127.0.0.1, at the port in the environment variable ``PARTSORT_PORT``.
    """

    __module__ = "partsort.testing"

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        timeout: float = 10,
        can_skip: bool = False,
        transport: Literal["stdio", "socket"] = "stdio",
    ) -> None:
        if isinstance(command, str | os.PathLike) or not command:
            raise TypeError(
                f"command must be a list of the program and its arguments, not {command!r}"
            )
        self._command = [os.fspath(part) for part in command]
        self._timeout, self._can_skip = arguments.real("timeout", timeout, 0), can_skip
        self._transport = arguments.choice("transport", transport, TRANSPORTS)
        self._running: Process | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles only the settings, so a copy starts a process of its own."""
        state = {name: getattr(self, name) for name in ("_timeout", "_can_skip", "_transport")}
        return Program, (self._command,), state

    def __repr__(self) -> str:
        return f"Program({self._command})"

    def __enter__(self) -> Program:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the program. The next request starts the program again."""
        running, self._running = self._running, None
        if running:
            running.stop()

    def _answer(
        self, op: str, fields: Sequence[str] = (), /, **request_fields: object
    ) -> JsonObject:
        """Makes a request, and gives the answer that has one of `fields`. A refusal raises."""
        request = json.dumps({"op": op, **request_fields})
        if self._running is None:
            self._running = Process(self._command, self._transport, self._timeout)
        try:
            answer = self._running.ask(request, fields)
        except BaseException:
            self.close()  # after Ctrl-C too, or a late answer would be taken for the next
            raise
        if "error" in answer:
            raise ValueError(str(answer["error"]))
        return answer

    def _integers(self, op: str, field: str, /, **request_fields: object) -> list[int]:
        """An answer's field that should hold integers. The subject checks that it does."""
        integers: list[int] = self._answer(op, [field], **request_fields)[field]
        return integers

    def _step(self, end_us: int) -> object:
        """The step's births or their count, or every view if the answer shows live particles."""
        fields = ("births", *LIVE_UNITS_US)
        answer = self._answer("step", (*fields, "count"), end_us=end_us)
        views = {field: answer[field] for field in fields if field in answer}
        if views.keys().isdisjoint(LIVE_UNITS_US):
            return answer["births" if views else "count"]
        return Shown(views)

    def _trail(self, end_us: int) -> object:
        return self._answer("trail", ["trail"], end_us=end_us)["trail"]

    def emitter(self, rate: int | Schedule) -> SimpleNamespace:
        """The `make` for an emitter or a schedule. Each call replaces the program's emitter."""
        if hasattr(rate, "rates"):
            rates = [(time_us, float(per_second)) for time_us, per_second in rate.rates]
            rest = {name: getattr(rate, name) for name in ("interpolation", "bursts", "loop_us")}
            answer = self._answer("schedule", rates=rates, **rest)
        else:
            answer = self._answer("emitter", rate=rate)
        emitter = SimpleNamespace(step=self._step)
        if answer.get("can_trail"):
            emitter.trail = self._trail
        if self._can_skip:
            emitter.skip_to = lambda end_us: self._answer("skip_to", end_us=end_us)
        if answer.get("can_set_rate"):
            emitter.set_rate = lambda rate: self._answer("set_rate", rate=rate)
        return emitter

    def sorter(self, depth_step: float | None) -> Callable[[Array], list[int]]:
        """Returns the `sort` for `grade_sorter` and `check_sorter`."""
        if isinstance(depth_step, np.ndarray) and depth_step.ndim:
            raise ProgramError("Pass program.sorter(depth_step) to the check, not program.sorter.")
        step = None if depth_step is None else arguments.real("depth_step", depth_step)
        return lambda particles: self._integers(
            "sort", "order", depth_step=step, **as_plain(particles)
        )

    def steady(self, tolerance: float) -> Callable[[Array], list[int]]:
        """The `make` for `grade_steady` and `check_steady`. Each call starts a new sorter."""
        self._answer("steady", tolerance=arguments.real("tolerance", tolerance))
        return lambda particles: self._integers("steady_sort", "order", **as_plain(particles))

    def crossfade(
        self, depth_step: float, band: float = 1.0
    ) -> Callable[[Array], list[list[float]]]:
        """Returns the `fade` for `grade_crossfade` and `check_crossfade`."""
        if isinstance(depth_step, np.ndarray) and depth_step.ndim:
            raise ProgramError("Pass program.crossfade(depth_step) to the check.")
        settings = {"depth_step": float(depth_step), "band": float(band)}

        def fade(particles: Array) -> list[list[float]]:
            answer = self._answer("crossfade", ["draws"], **settings, **as_plain(particles))
            draws: list[list[float]] = answer["draws"]
            return draws

        return fade

    def last_order(self) -> list[int]:
        """The `last_order` for `grade_sorter` and `check_sorter`."""
        return self._integers("last_order", "order")

    def argsort(self, keys: Array) -> list[int]:
        """The `argsort` for `grade_argsort` and `check_argsort`."""
        return self._integers("argsort", "order", **as_plain(keys))

    def pack_key(self, items: Array) -> list[int]:
        """The `pack` for `grade_pack_key` and `check_pack_key`."""
        return self._integers("pack_key", "keys", **as_plain(items))
