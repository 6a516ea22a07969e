"""All of a file's effects, with what ties a child to its parent."""

from __future__ import annotations

import math
from collections import defaultdict
from fractions import Fraction
from typing import Any

from ...base import arguments
from ...base.arguments import INT64_MAX
from ...emit.effect import Effect, shortest_repeat_us
from ..files import in_file
from .effect import effect_arguments
from .objects import SceneContext
from .times import as_seconds, microseconds, naming_times_by_key

_MAX_GENERATIONS = 8


def _place_of(index: int, table: Any) -> str:
    """An effect's table, for messages."""
    name = f" ({str(table['name'])[:60]})" if isinstance(table, dict) and "name" in table else ""
    return f"[[effect]] {index + 1}{name}"


def _parents(tables: list[Any]) -> dict[int, int]:
    """From the index of each effect that has a parent, to the parent's."""
    indices_by_name = defaultdict(list)
    for index, table in enumerate(tables):
        if isinstance(table, dict) and "name" in table:
            indices_by_name[repr(table["name"])].append(index)
    parents = {}
    for index, table in enumerate(tables):
        if isinstance(table, dict) and "parent" in table:
            found = indices_by_name[repr(table["parent"])]
            if len(found) != 1:
                raise ValueError(
                    f"{_place_of(index, table)}: parent: one effect must have the name "
                    f"{arguments.brief(table['parent'])}, but {len(found)} have"
                )
            parents[index] = found[0]
    return parents


def _lineage(index: int, parents: dict[int, int]) -> list[int]:
    """The effect, its parent, and so on."""
    line = [index]
    while line[-1] in parents:
        if parents[line[-1]] in line:
            raise ValueError("parent: an effect cannot be its own ancestor")
        if len(line) == _MAX_GENERATIONS:
            raise ValueError(f"parent: a family has at most {_MAX_GENERATIONS} generations")
        line.append(parents[line[-1]])
    return line


def _repeat_that_would_do(near_us: int, shortest_us: int) -> str:
    # A very long one is read back exactly only if it is whole seconds.
    for unit_us in (shortest_us, math.lcm(shortest_us, 10**6)):
        repeat_us = max(round(Fraction(near_us, unit_us)), 1) * unit_us
        seconds = as_seconds(repeat_us)
        if repeat_us < INT64_MAX // 2 and microseconds("repeat", float(seconds)) == repeat_us:
            return f"repeat = {seconds} would do"
    return "none would, so use rounder numbers"


def _check_repeat(eldest: dict[str, Any], family: list[dict[str, Any]]) -> None:
    """As `Effect` does, but in seconds, and with advice that suits every descendant too."""
    repeat_us, schedule = eldest["repeat_us"], eldest["rate"]
    turbulences = [member["turbulence"] for member in family if "turbulence" in member]
    births_us = shortest_repeat_us(schedule)
    shortest_us = math.lcm(births_us, *(turbulence.period_us or 1 for turbulence in turbulences))
    if repeat_us % shortest_us:
        held = "births and loops" if schedule.loop_us else "births"
        held = held if repeat_us % births_us else "the periods of its family's turbulence"
        raise ValueError(
            f"repeat = {as_seconds(repeat_us)} does not hold a whole number of {held}; "
            f"{_repeat_that_would_do(repeat_us, shortest_us)}"
        )


def read_effects(context: SceneContext, tables: Any) -> tuple[Effect, ...]:
    if not isinstance(tables, list) or not tables:
        raise ValueError("each effect needs a table headed [[effect]], with two brackets")
    places = [_place_of(index, table) for index, table in enumerate(tables)]
    parents, lineages = _parents(tables), []
    for index, place in enumerate(places):
        with in_file(place):
            lineages.append(_lineage(index, parents))
    parents_first = sorted(range(len(tables)), key=lambda index: len(lineages[index]))

    given: dict[int, dict[str, Any]] = {}
    families = defaultdict(list)
    for index in parents_first:
        with in_file(places[index]):
            given[index] = {"emitter_id": index} | effect_arguments(context, tables[index])
        families[lineages[index][-1]].append(given[index])

    made: dict[int, Effect] = {}
    for index in parents_first:
        place, settings = places[index], given[index]
        parent = made[parents[index]] if index in parents else None
        with (
            in_file(place),
            arguments.naming_warnings(f"{context.paths[0].name}: {place}"),
            naming_times_by_key(),
        ):
            if parent is None and "repeat_us" in settings:
                _check_repeat(settings, families[index])
            made[index] = Effect(**settings, parent=parent)
    return tuple(made[index] for index in range(len(tables)))
