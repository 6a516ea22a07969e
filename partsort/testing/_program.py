"""An engine in any language, as a program that answers JSON lines."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ..base import arguments
from ..base.arrays import Array
from ._process import TRANSPORTS, JsonObject, Process
from ._process import ProgramError as ProgramError

if TYPE_CHECKING:
    from ..emit.schedule import Schedule

#: The ways to show the particles that live, and the microseconds of age in a unit of each.
LIVE_UNITS_US = {"ages_us": 1, "distances": 10**6}


class Shown(NamedTuple):
    """An answer that names its views: "births", or those in LIVE_UNITS_US."""

    views: dict[str, object]


def _values(column: Array) -> list[float | str]:
    """JSON has no NaN or infinity, so those go as strings."""
    return [value if math.isfinite(value) else str(value) for value in column.tolist()]


def _columns(table: Array) -> dict[str, list[float | str]]:
    return {name: _values(table[name]) for name in table.dtype.names or ()}


class Program:
    """Runs an engine as a program, and gives the functions that the checks take.

    The program reads one JSON request a line, and writes one answer a line; other lines are taken
    for logs. An answer ``{"error": ...}`` is a refusal. Use it in a ``with`` block.

    Parameters
    ----------
    command
        The program and its arguments, as a list. No shell is involved.
    timeout
        The seconds that it may take over one answer.
    can_skip
        Whether it knows the request ``skip_to``, with which very old clocks are checked.
    transport
        ``"stdio"``, or ``"socket"`` for an engine with no standard input. That connects to
        127.0.0.1, at the port in the environment variable ``PARTSORT_PORT``.
    """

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
        """A copy starts a process of its own."""
        state = {name: getattr(self, name) for name in ("_timeout", "_can_skip", "_transport")}
        return Program, (self._command,), state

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
        """The field of an answer that the protocol gives as integers. The checks see that it is."""
        integers: list[int] = self._answer(op, [field], **request_fields)[field]
        return integers

    def _step(self, end_us: int) -> object:
        """The step's births or their count; or all the views, if it shows live particles."""
        fields = ("births", *LIVE_UNITS_US)
        answer = self._answer("step", (*fields, "count"), end_us=end_us)
        views = {field: answer[field] for field in fields if field in answer}
        if views.keys().isdisjoint(LIVE_UNITS_US):
            return answer["births" if views else "count"]
        return Shown(views)

    def _trail(self, end_us: int) -> object:
        return self._answer("trail", ["trail"], end_us=end_us)["trail"]

    def emitter(self, rate: int | Schedule) -> SimpleNamespace:
        """For an emitter's or a schedule's check. The program holds one, which this replaces."""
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
        """Gives the function for `check_sorter`."""
        if isinstance(depth_step, np.ndarray) and depth_step.ndim:
            raise ProgramError("Pass program.sorter(depth_step) to the check, not program.sorter.")
        step = None if depth_step is None else arguments.real("depth_step", depth_step)
        return lambda particles: self._integers(
            "sort", "order", depth_step=step, **_columns(particles)
        )

    def steady(self, tolerance: float) -> Callable[[Array], list[int]]:
        """For `check_steady`. The program holds one steady sorter, which this replaces."""
        self._answer("steady", tolerance=arguments.real("tolerance", tolerance))
        return lambda particles: self._integers("steady_sort", "order", **_columns(particles))

    def crossfade(
        self, depth_step: float, band: float = 1.0
    ) -> Callable[[Array], list[list[float]]]:
        """Gives the function for `check_crossfade`."""
        if isinstance(depth_step, np.ndarray) and depth_step.ndim:
            raise ProgramError("Pass program.crossfade(depth_step) to the check.")
        settings = {"depth_step": float(depth_step), "band": float(band)}

        def fade(particles: Array) -> list[list[float]]:
            answer = self._answer("crossfade", ["draws"], **settings, **_columns(particles))
            draws: list[list[float]] = answer["draws"]
            return draws

        return fade

    def last_order(self) -> list[int]:
        """For the `last_order` of `check_sorter`."""
        return self._integers("last_order", "order")

    def argsort(self, keys: Array) -> list[int]:
        """For `check_argsort`."""
        return self._integers("argsort", "order", dtype=keys.dtype.name, keys=_values(keys))

    def pack_key(self, items: Array) -> list[int]:
        """For `check_pack_key`."""
        return self._integers("pack_key", "keys", **_columns(items))
