"""A scene as the tables that its file would hold: names, seconds, and no defaults.

Whatever is long, or has no form in a file, stays in the tables as the Python object. The reader
takes those objects as they are, and the writer puts them in files of their own or refuses them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ...base import wording
from ...base.arguments import INT64_MAX, as_meant
from ...base.arrays import Records
from ...base.value import Value, fields_of, stated_fields
from ...emit.effect import Effect
from ...emit.schedule import RATE_SCALE, Schedule, distance_arguments
from ...emit.shapes import Box, Cylinder, Mesh, Shape, word_of
from ...emit.trajectory import Trajectory
from ...formats.sequence import show_frames
from ...look.look import Look
from ...order.camera import Camera
from ...order.order import Order
from ..scene import Scene, file_details
from .keys import microseconds

Tables = dict[str, Any]
#: The most samples, vertices or instances that a person would want to see in the file itself.
MOST_ROWS = 16
_IN_ANOTHER_FORM = ("effects", "fps", "start_frame", "frames", "camera", "order", "instances")


def _plain(kept: Any) -> Any:
    """With lists for tuples and arrays, and with no point in a whole number."""
    if isinstance(kept, Value):
        return value_table(kept)
    if isinstance(kept, np.ndarray):
        return _plain(kept.tolist())
    if isinstance(kept, list | tuple):
        return list(map(_plain, kept))
    is_whole = isinstance(kept, float) and kept.is_integer() and abs(kept) < 1e15
    return int(kept) if is_whole and str(kept) != "-0.0" else kept


def _seconds(times_us: Any) -> Any:
    if isinstance(times_us, list):
        return list(map(_seconds, times_us))
    seconds = _plain(times_us / 10**6)
    # The reader rounds up, and the float for a time of days can be a hair too late.
    return seconds if microseconds("a time", seconds) == times_us else (times_us - 0.5) / 10**6


def value_table(value: Value, apart: Sequence[str] = ()) -> Tables:
    fields = fields_of(type(value))
    return {
        wording.key_of(name): _seconds(_plain(kept)) if fields[name].is_time else _plain(kept)
        for name, kept in stated_fields(value).items()
        if name not in apart
    }


def _rate(rate: Fraction) -> Any:
    """The shortest decimal that is held as this rate."""
    decimals = (round(float(rate), digits) for digits in range(11))
    fitting = (d for d in decimals if round(Fraction(d) * RATE_SCALE) == rate * RATE_SCALE)
    return _plain(next(fitting, float(rate)))


def _schedule(schedule: Schedule, origin: object) -> Tables:
    if by_distance := distance_arguments(schedule, origin):
        per_unit, rate = by_distance
        table = {"per_unit": _plain(float(per_unit))} | ({"rate": _rate(rate)} if rate else {})
    else:
        keys = [[_seconds(time_us), _rate(rate)] for time_us, rate in schedule.rates]
        table = {"rate": keys[0][1] if len(keys) == 1 and keys[0][0] == 0 else keys}
    if schedule.bursts:
        table["bursts"] = [[_seconds(time_us), count] for time_us, count in schedule.bursts]
        table = {key: value for key, value in table.items() if (key, value) != ("rate", 0)}
    return table | value_table(schedule, apart=("rates", "bursts"))


def _origin(origin: object) -> object:
    if not isinstance(origin, Trajectory):
        return _plain(origin)
    # Reading a rotation brings it to length 1 again, which can change its last bit.
    is_long = len(origin.times_us) > MOST_ROWS
    return (
        origin
        if is_long or origin.replace(rotations=origin.rotations) != origin
        else value_table(origin)
    )


def _shape(shape: Shape) -> object:
    if isinstance(shape, Mesh):
        is_long = max(shape.vertices.size // 3, len(shape.triangles)) > MOST_ROWS
        return shape if is_long else value_table(shape)
    table = value_table(shape)
    size = table.pop("size" if isinstance(shape, Box) else "radius")
    if isinstance(shape, Cylinder):
        size = [size, table.pop("height")]
    return {word_of(shape): size} | table


def look_table(look: Look) -> Tables:
    """The look itself stands for a texture that is not built in."""
    if look.texture is None or isinstance(look.texture, str):
        return ({"texture": look.texture} if look.texture else {}) | value_table(
            look, apart=["texture"]
        )
    settings = {name: getattr(look, name) for name in fields_of(Look) if name != "texture"}
    return {"texture": look} | {
        wording.key_of(name): _seconds(kept) if name.endswith("_us") else _plain(kept)
        for name, kept in settings.items()
        if not fields_of(Look)[name].is_default(kept)
    }


def _effect(effect: Effect, place: int, parent: object) -> Tables:
    least_us, most_us = effect.lifetime_us
    forms = {
        "lifetime": _seconds(least_us if least_us == most_us else [least_us, most_us]),
        "origin": None if effect.origin == (0, 0, 0) else _origin(effect.origin),
        "shape": effect.shape and _shape(effect.shape),
        "kill_plane": effect.kill_plane
        and dict(zip(("point", "normal"), _plain(effect.kill_plane), strict=True)),
        "look": effect.look and look_table(effect.look),
    }
    who = {
        "name": effect.name,
        "emitter_id": None if effect.emitter_id == place else effect.emitter_id,
        "parent": parent,
    }
    plain = value_table(effect, apart=("rate", "lifetime_us", *forms, *who))
    look = {"look": forms.pop("look")}
    table = who | _schedule(effect.rate, effect.origin) | forms | plain | look
    return {key: value for key, value in table.items() if value is not None}


def _effects(effects: Sequence[Effect]) -> list[Tables]:
    uses = Counter(effect.name for effect in effects)
    labels: dict[Effect | None, object] = {
        effect: effect.name if effect.name and uses[effect.name] == 1 else effect.emitter_id
        for effect in (effects if any(effect.parent for effect in effects) else ())
    }
    return [
        _effect(effect, place, labels.get(effect.parent, effect.parent))
        for place, effect in enumerate(effects)
    ]


def _camera(camera: Camera, up_axis: str) -> Tables:
    table = value_table(camera, apart=["up"])
    target = np.add(camera.eye, table["forward"]).round(9)
    if np.array_equal(target - camera.eye, table["forward"]):
        del table["forward"]
        table = {"eye": table["eye"], "target": _plain(target + 0.0)} | table
    is_usual_up = camera.up == ((0, 0, 1) if up_axis == "Z" else (0, 1, 0))
    return table if is_usual_up else table | {"up": _plain(camera.up)}


def order_table(order: Order) -> Tables:
    return {"order": order.kind} | value_table(order, apart=["kind"])


def _instance(row: Any, place: int) -> Tables:
    defaults = {"id": place, "start_us": 0, "stop_us": INT64_MAX, "position": [0, 0, 0]}
    defaults |= {"rotation": [0, 0, 0, 1], "scale": 1, "seed": int(row["id"])}
    defaults |= {"tint": [1, 1, 1, 1], "density": 1}
    stated = {name: row[name].tolist() for name in defaults}
    return {
        wording.key_of(name): _seconds(kept) if name.endswith("_us") else _plain(kept)
        for name, kept in stated.items()
        if kept != defaults[name]
    }


def _instances(instances: Records | None, most_rows: float) -> Tables:
    if instances is None:
        return {}
    # A float holds microseconds exactly only for some decades, and a file refuses an early stop.
    stops_us = instances["stop_us"][instances["stop_us"] < INT64_MAX]
    is_far = np.abs([*instances["start_us"].astype(float), *stops_us]).max(initial=0) > 1e15
    is_backwards = (instances["stop_us"] < instances["start_us"]).any()
    if len(instances) > most_rows or is_far or is_backwards:
        return {"instances": instances}
    return {"instance": [_instance(row, place) for place, row in enumerate(instances)]}


def tables_of(scene: Scene, *, most_instances: float = MOST_ROWS) -> Tables:
    fps, start_frame = scene.fps, as_meant("start_frame", scene.start_frame)
    top: Tables = {"fps": int(fps) if fps.denominator == 1 else str(fps)}
    if start_frame:
        top["start_frame"] = _plain(float(start_frame))
    if scene.frames:
        top["frames"] = show_frames(scene.frames)
    top |= value_table(scene, apart=_IN_ANOTHER_FORM)
    if isinstance(scene.camera, Camera):
        top["camera"] = _camera(scene.camera, scene.up_axis)
    elif scene.camera:
        top["camera"] = dict(zip(("usd", "prim"), scene.camera.address(), strict=True))
    if isinstance(scene.order, Order):
        top["sort"] = order_table(scene.order)
    elif scene.order is not None:
        top["sort"] = scene.order
    elif file_details(scene).metric != "view":
        top["sort"] = {"metric": file_details(scene).metric}
    return top | {"effect": _effects(scene.effects)} | _instances(scene.instances, most_instances)
