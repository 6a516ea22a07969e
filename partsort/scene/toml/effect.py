"""One [[effect]], as the arguments of an `Effect`.

A new field of an effect needs nothing here, unless a file gives the field in another form.
"""

from __future__ import annotations

from typing import Any

from ...base import arguments
from ...emit.effect import Effect
from ...emit.schedule import Schedule
from ...emit.trajectory import Trajectory
from ...formats.files import in_file
from ...look.look import Look
from . import schema
from .keys import arguments_in, checked_table, microseconds
from .objects import SceneContext, read_look, read_origin, read_plane, read_shape

_IN_ANOTHER_FORM = ("rate", "origin", "shape", "kill_plane", "look", "parent", "name")


def _events(key: str, given: Any) -> list[tuple[int, Any]]:
    pairs = arguments.pairs(key, given, "[seconds, value]")
    return [(microseconds(f"a time in {key}", seconds), value) for seconds, value in pairs]


def _schedule(keys: dict[str, Any], origin: Any) -> Schedule:
    if not keys.keys() & {"rate", "bursts", "per_unit"}:
        raise ValueError("it emits nothing: give rate, bursts or per_unit")
    rate, bursts = keys.get("rate", 0), _events("bursts", keys.get("bursts", []))
    if isinstance(rate, dict):
        raise ValueError("rate must be a number or a list of keys, not a table")
    if "per_unit" in keys:
        if (
            not isinstance(origin, Trajectory)
            or isinstance(rate, list)
            or keys.keys() & {"loop", "interpolation"}
        ):
            raise ValueError(
                "per_unit needs a moving origin, and goes only with one steady rate and bursts"
            )
        return Schedule.from_distance(origin, keys["per_unit"], rate=rate, bursts=bursts)
    rates = _events("rate", rate) if isinstance(rate, list) else rate
    given: dict[str, Any] = arguments_in(Schedule, keys) | {"rates": rates, "bursts": bursts}
    return Schedule(**given)


def _look(context: SceneContext, keys: Any) -> Look:
    if isinstance(keys, Look):
        return keys
    textured = keys.get("texture") if isinstance(keys, dict) else None
    if not isinstance(textured, Look):
        return read_look(context, keys)
    # The tables of a scene have its look in place of a texture, so that no image is read again.
    given = arguments_in(Look, checked_table(keys, schema.keys_of(Look)))
    changes = {name: value for name, value in given.items() if name != "texture"}
    return textured.replace(**changes)


def effect_arguments(context: SceneContext, table: Any) -> dict[str, Any]:
    """The arguments that an effect's table gives, apart from the parent."""
    keys = checked_table(table, schema.EFFECT, schema.required(schema.EFFECT))
    given = arguments_in(Effect, {key: keys[key] for key in keys if key not in _IN_ANOTHER_FORM})
    given["origin"], origin_prim = read_origin(context, keys.get("origin", (0, 0, 0)))
    if "shape" in keys:
        with in_file("shape"):
            given["shape"] = read_shape(context, keys["shape"], origin_prim)
    if "kill_plane" in keys:
        with in_file("kill_plane"):
            given["kill_plane"] = read_plane(keys["kill_plane"])
    if "look" in keys:
        with in_file("look"):
            given["look"] = _look(context, keys["look"])
    if "name" in keys:
        given["name"] = str(keys["name"])
    return given | {"rate": _schedule(keys, given["origin"])}
