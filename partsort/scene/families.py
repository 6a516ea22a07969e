"""A scene's effects, each with an `emitter_id` of its own, and each child on its present parent."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from ..emit.effect import Effect, has_given_id, quietly_replaced


def _refuse_stale(parent: Effect, effects: Sequence[Effect]) -> None:
    """A parent that is not listed is hidden, unless it looks like an older listed effect."""
    for effect in effects:
        if parent.name is not None and parent.name == effect.name:
            mark = f"the name {parent.name!r}"
        elif has_given_id(effect) and parent.emitter_id == effect.emitter_id:
            mark = f"the emitter_id {parent.emitter_id}"
        else:
            continue
        raise ValueError(
            f"a parent has {mark}, but differs from the listed effect that has it, so the parent "
            "is out of date; give the child the listed effect as its parent, or make the change "
            "by scene.override or scene.replace"
        )


def settled_effects(
    effects: Sequence[Effect], former: Sequence[Effect], *, refuses_stale: bool = True
) -> tuple[Effect, ...]:
    """The effects, numbered, with each child carried over to its parent as that is now.

    `former` are the effects of the scene that is being replaced. An effect takes the place of the
    former one that has its `emitter_id`.
    """
    taken = {effect.emitter_id for effect in effects if has_given_id(effect)}
    free_ids = (number for number in itertools.count() if number not in taken)
    # From the last to the first, so that the first of two alike is the parent.
    last_first = list(enumerate(effects))[::-1]
    place_of_object = {id(effect): place for place, effect in last_first}
    place_of_id = {effect.emitter_id: place for place, effect in last_first}
    settled: dict[int, Effect] = {}
    unfinished: set[int] = set()

    def place_of(parent: Effect) -> int | None:
        if id(parent) in place_of_object:
            return place_of_object[id(parent)]
        if parent in effects:
            return effects.index(parent)
        place = place_of_id.get(parent.emitter_id) if parent in former else None
        # An effect that has taken its own ancestor's id cannot stand in for that ancestor.
        return None if place is None or place in unfinished else place

    def on_present_parent(child: Effect) -> Effect:
        if child.parent is None:
            return child
        place = place_of(child.parent)
        if place is None and refuses_stale:
            _refuse_stale(child.parent, effects)
        parent = on_present_parent(child.parent) if place is None else settle(place)
        return child if parent is child.parent else quietly_replaced(child, parent=parent)

    def settle(place: int) -> Effect:
        if place not in settled:
            unfinished.add(place)
            effect = on_present_parent(effects[place])
            if not has_given_id(effect) and effect.emitter_id in taken:
                effect = quietly_replaced(effect, emitter_id=next(free_ids))
            taken.add(effect.emitter_id)
            unfinished.remove(place)
            settled[place] = effect
        return settled[place]

    return tuple(map(settle, range(len(effects))))
