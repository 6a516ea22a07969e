"""All of a file's effects, with what ties a child to its parent."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any

from ...base import arguments
from ...emit.effect import Effect, refuse_open_loop
from ...formats.files import in_file
from .effect import effect_arguments
from .objects import SceneContext

_MAX_GENERATIONS = 8


def _place_of(index: int, table: Any) -> str:
    """The name of an effect's table, for messages."""
    name = f" ({str(table['name'])[:60]})" if isinstance(table, dict) and "name" in table else ""
    return f"[[effect]] {index + 1}{name}"


def _emitter_ids(tables: list[Any]) -> list[Any]:
    """Each effect's stated id, or its place, or if another states that, the lowest free id."""
    ids = [
        table.get("emitter_id", index) if isinstance(table, dict) else index
        for index, table in enumerate(tables)
    ]
    is_stated = [isinstance(table, dict) and "emitter_id" in table for table in tables]
    stated = {repr(emitter_id) for emitter_id in itertools.compress(ids, is_stated)}
    taken = set(map(repr, ids))
    free_ids = (number for number in itertools.count() if repr(number) not in taken)
    return [
        next(free_ids) if not states and repr(emitter_id) in stated else emitter_id
        for emitter_id, states in zip(ids, is_stated, strict=True)
    ]


def _parents(tables: list[Any], emitter_ids: list[Any]) -> dict[int, int]:
    """From the index of each effect that has a parent, to the parent's index."""
    indices_by_name = defaultdict(list)
    for index, table in enumerate(tables):
        if isinstance(table, dict) and "name" in table:
            indices_by_name[repr(table["name"])].append(index)
    indices_by_id = {repr(emitter_id): [index] for index, emitter_id in enumerate(emitter_ids)}
    parents = {}
    for index, table in enumerate(tables):
        if isinstance(table, dict) and not isinstance(table.get("parent"), Effect | None):
            label = repr(table["parent"])
            found = indices_by_name[label] or indices_by_id.get(label, [])
            if len(found) != 1:
                raise ValueError(
                    f"{_place_of(index, table)}: parent: one effect must have the name or id "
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


def read_effects(context: SceneContext, tables: Any) -> tuple[Effect, ...]:
    if not isinstance(tables, list) or not tables:
        raise ValueError("each effect needs a table headed [[effect]], with two brackets")
    places = [_place_of(index, table) for index, table in enumerate(tables)]
    emitter_ids = _emitter_ids(tables)
    parents, lineages = _parents(tables, emitter_ids), []
    for index, place in enumerate(places):
        with in_file(place):
            lineages.append(_lineage(index, parents))
    parents_first = sorted(range(len(tables)), key=lambda index: len(lineages[index]))

    given: dict[int, dict[str, Any]] = {}
    families = defaultdict(list)
    for index in parents_first:
        with in_file(places[index]):
            stated = effect_arguments(context, tables[index])
            given[index] = {"emitter_id": emitter_ids[index]} | stated
        families[lineages[index][-1]].append(given[index])

    made: dict[int, Effect] = {}
    for index in parents_first:
        place, settings = places[index], given[index]
        parent = made[parents[index]] if index in parents else tables[index].get("parent")
        with in_file(place), arguments.naming_warnings(f"{context.file.name}: {place}"):
            if parent is None and settings.get("repeat_us", 0) > 0:
                # Before the children are made, so that the advice suits the children too.
                turbulences = (member.get("turbulence") for member in families[index])
                refuse_open_loop(settings["repeat_us"], settings["rate"], turbulences)
            made[index] = Effect(**settings, parent=parent)
    return tuple(made[index] for index in range(len(tables)))
