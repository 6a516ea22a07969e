"""Grading a Program as any kind of engine. ``partsort check`` stands on this; it is not public."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from . import _checks
from ._coarse_sorters import sorters
from ._emitters import Emitters
from ._keys import Argsorts, Packers
from ._orders import Crossfades, SteadyOrders
from ._process import LOGS_HEADING, ProgramError
from ._program import Program
from ._report import Report
from ._schedules import Schedules
from ._search import Subject, grade


def _settings(check: Callable[..., None], options: Mapping[str, object]) -> dict[str, Any]:
    """The arguments of `check` that describe an engine: each is an option, or else its default."""
    settings = {}
    for name, parameter in inspect.signature(check).parameters.items():
        if parameter.kind != parameter.KEYWORD_ONLY or name in ("max_examples", "seed"):
            continue
        if options.get(name) is None and parameter.default is not parameter.empty:
            settings[name] = parameter.default
        else:
            settings[name] = options.get(name)
    return settings


def _subject(program: Program, kind: str, options: Mapping[str, object]) -> Subject:
    match kind:
        case "emitter":
            return Emitters(program.emitter, **_settings(_checks.check_emitter, options))
        case "schedule":
            return Schedules(program.emitter, **_settings(_checks.check_schedule, options))
        case "sorter":
            settings = _settings(_checks.check_sorter, options)
            settings["last_order"] = program.last_order if options.get("last_order") else None
            return sorters(program.sorter(settings["depth_step"]), **settings)
        case "steady":
            return SteadyOrders(program.steady, **_settings(_checks.check_steady, options))
        case "crossfade":
            settings = _settings(_checks.check_crossfade, options)
            return Crossfades(program.crossfade(**settings), **settings)
        case "argsort":
            return Argsorts(program.argsort, **_settings(_checks.check_argsort, options))
        case "pack-key":
            return Packers(program.pack_key, **_settings(_checks.check_pack_key, options))
    raise ValueError(f"there is no kind of engine called {kind!r}")


def split_logs(error: ProgramError) -> tuple[str, str]:
    """The error's text without the program's logs, and those logs as the program wrote them."""
    before, heading, rest = str(error).partition(f"\n{LOGS_HEADING}\n")
    if not heading:
        return before, ""
    logs, input_heading, shown_input = rest.rpartition("\nInput: ")
    if not input_heading:
        return before, rest
    return before + input_heading + shown_input, logs


def grade_as(
    program: Program, kind: str, options: Mapping[str, object], *, max_examples: int, seed: int
) -> Report:
    """Grades `program` as a `kind` of engine, such as ``"emitter"``.

    `options` go by the names of the arguments of that kind's check. One that is None or absent
    takes the check's default, and other names are passed over. ``last_order`` is a flag here.
    """
    return grade(_subject(program, kind, options), max_examples, seed)
