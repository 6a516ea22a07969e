"""One [[effect]], as the arguments of an `Effect`.

Each setting has a key by its name. A new one needs its line in `schema`, and nothing here unless it
is an object.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ...emit.motions import Bounce, Orbit, Turbulence
from ...emit.schedule import Schedule, held_rate
from ...emit.settings import SETTINGS
from ...emit.trajectory import Trajectory
from ..files import in_file
from . import schema
from .keys import checked_table, folded
from .objects import SceneContext, read_look, read_object, read_origin, read_plane, read_shape
from .times import duration, events, in_python_units, key_of

#: The settings that a file gives in another form than Python does, times apart.
_READERS: dict[str, Callable[[Any], object]] = {
    "turbulence": partial(read_object, Turbulence),
    "orbit": partial(read_object, Orbit),
    "bounce": partial(read_object, Bounce),
    "kill_plane": read_plane,
    "space": folded,
    "trigger": folded,
}
#: Those that depend on another key, or on another table.
_READ_APART = ("rate", "origin", "shape", "look", "parent")


def _schedule(keys: dict[str, Any], origin: Any) -> Schedule:
    if not keys.keys() & {"rate", "bursts", "per_unit"}:
        raise ValueError("it emits nothing: give rate, bursts or per_unit")
    rate, loop = keys.get("rate", 0), keys.get("loop")
    bursts = events("bursts", keys.get("bursts", []), loop)
    if not isinstance(rate, list):
        held_rate("rate", rate)  # Schedule would call it by its own name, rates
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
    return Schedule(
        events("rate", rate, loop) if isinstance(rate, list) else rate,
        interpolation=folded(keys.get("interpolation", "step")),
        bursts=bursts,
        loop_us=duration("loop", keys["loop"]) if "loop" in keys else None,
    )


def effect_arguments(context: SceneContext, table: Any) -> dict[str, Any]:
    """All that the table gives but its parent."""
    keys = checked_table(table, schema.EFFECT, ["lifetime"])
    origin, origin_prim = read_origin(context, keys.get("origin", (0, 0, 0)))
    given: dict[str, Any] = {"origin": origin}
    for name in SETTINGS:
        key = key_of(name)
        if key not in keys or name in _READ_APART:
            continue
        if name in _READERS:
            with in_file(key):
                given[name] = _READERS[name](keys[key])
        else:
            given[name] = in_python_units(name, keys[key])
    if "shape" in keys:
        with in_file("shape"):
            given["shape"] = read_shape(context, keys["shape"], origin_prim)
    if "look" in keys:
        with in_file("look"):
            given["look"] = read_look(context, keys["look"])
    return given | {"rate": _schedule(keys, origin)}
