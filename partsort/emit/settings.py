"""The check of each setting of an effect. A check gives the value as the effect keeps it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from ..base import arguments, quantities
from ..base.arguments import UINT32_MAX, UINT64_MAX, Vector
from ..base.arrays import MAX_ROWS
from ..base.quantities import Curve, Rgba, is_number
from ..look.look import Look
from .motions import Bounce, Orbit, Turbulence
from .schedule import as_schedule
from .shapes import Shape
from .trajectory import Trajectory

#: From the setting's name and what a user gave, to a value that the check would take again.
Check: TypeAlias = Callable[[str, Any], Any]

_INHERITABLE = ("tint", "size_scale", "heading")


def _optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def _lifetimes(name: str, value: Any) -> tuple[int, int]:
    given = [value, value] if is_number(value) else list(value)
    times = [arguments.microseconds(name, time, 1) for time in given]
    if len(times) != 2 or times[0] > times[1]:
        raise ValueError(f"{name} must be a number or (least, most), not {arguments.brief(value)}")
    return times[0], times[1]


def _origin(name: str, value: object) -> Vector | Trajectory:
    return value if isinstance(value, Trajectory) else arguments.vector(name, value)


def _size(name: str, value: Any) -> Curve:
    given = value if is_number(value) else list(value)
    if isinstance(given, list) and len(given) == 2 and all(map(is_number, given)):
        raise ValueError(
            f"{name} is one number or a curve of (fraction of life, {name}) pairs; for a range, "
            f"give {name} = 1 and size_scale = {arguments.brief(value)}"
        )
    return quantities.number_or_curve(name, given, quantities.length)


def _is_one_color(value: Any) -> bool:
    return is_number(value) or all(map(is_number, value))


def _color(name: str, value: Any) -> Rgba | list[tuple[float, Rgba]]:
    if _is_one_color(value):
        return quantities.color(name, value)
    return quantities.curve_keys(name, value, quantities.color)


def _tint(name: str, value: Any) -> list[Rgba]:
    if not is_number(value) and not len(value):
        raise ValueError(f"{name} must have at least one colour")
    if _is_one_color(value):
        return [quantities.color(name, value)]
    return [quantities.color(f"{name}[{index}]", color) for index, color in enumerate(value)]


def _cone(name: str, value: object) -> float:
    degrees = arguments.real(name, value, 0)
    if degrees > 180:
        raise ValueError(f"{name} is a half-angle, from 0 to 180, not {value}")
    return degrees


def _shape(name: str, value: object) -> Shape:
    if not isinstance(value, Shape):
        raise TypeError(
            f"{name} must be a Box, Disc, Cylinder, Sphere or Mesh, not {type(value).__name__}"
        )
    return value


def _plane(name: str, value: Any) -> tuple[Vector, Vector]:
    parts = [] if is_number(value) else list(value)
    if len(parts) != 2:
        raise ValueError(f"{name} must be (point, normal), not {arguments.brief(value)}")
    point = arguments.vector(f"the point of {name}", parts[0])
    return point, quantities.direction(f"the normal of {name}", parts[1])


def _inherit(name: str, value: Any) -> tuple[str, ...]:
    given = [value] if is_number(value) else list(value)
    for word in given:
        arguments.choice(f"each name in {name}", word, _INHERITABLE)
    return tuple(word for word in _INHERITABLE if word in given)


def _look(name: str, value: object) -> Look:
    if isinstance(value, str):
        raise TypeError(f"{name} must be a Look, not str; for that texture, give Look({value!r})")
    return arguments.instance(name, value, Look)


_not_negative = partial(arguments.real, least=0)

#: In the order of `Effect`'s arguments.
SETTINGS: dict[str, Check] = {
    "rate": lambda _, rate: as_schedule(rate),
    "lifetime_us": _lifetimes,
    "origin": _origin,
    "origin_radius": _not_negative,
    "velocity": arguments.vector,
    "velocity_spread": _not_negative,
    "inherit_velocity": arguments.real,
    "acceleration": arguments.vector,
    "size": _size,
    "color": _color,
    "seed": partial(arguments.whole, most=UINT64_MAX),
    "emitter_id": partial(arguments.whole, most=UINT32_MAX),
    "max_particles": partial(arguments.whole, least=1, most=MAX_ROWS),
    "shape": _optional(_shape),
    "direction": quantities.direction,
    "speed": quantities.number_or_range,
    "cone_deg": _cone,
    "drag": _not_negative,
    "wind": arguments.vector,
    "turbulence": _optional(partial(arguments.instance, kind=Turbulence)),
    "kill_plane": _optional(_plane),
    "space": partial(arguments.choice, options=("world", "local")),
    "size_scale": partial(quantities.number_or_range, least=0),
    "rotation_deg": _optional(quantities.number_or_range),
    "spin_deg": _optional(quantities.number_or_range),
    "parent": lambda _, parent: parent,  # which `Effect` checks, as this module cannot import it
    "trigger": partial(arguments.choice, options=("life", "death")),
    "radial_speed": quantities.number_or_range,
    "orbit": _optional(partial(arguments.instance, kind=Orbit)),
    "bounce": _optional(partial(arguments.instance, kind=Bounce)),
    "tint": _optional(_tint),
    "opacity": partial(quantities.number_or_curve, check=quantities.share),
    "inherit": _inherit,
    "repeat_us": _optional(partial(arguments.microseconds, least=1)),
    "look": _optional(_look),
}
