"""The numbers of a scene as sliders, and the scene that a setting of those sliders gives."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from ..base import arguments, wording
from ..base.field_types import Schema
from ..base.value import REQUIRED, fields_of
from ..emit.effect import Effect
from ..emit.schedule import Schedule
from ..look.look import Look
from ..order.camera import Camera
from ..order.order import Order
from ..scene.scene import Scene
from ..scene.toml.keys import checked_table
from ..scene.toml.schema import json_schema
from ..scene.toml.tables import tables_of
from .scripts import Message

#: The indices that lead to one number in a key's value.
_Place: TypeAlias = tuple[int, ...]

_REACH = 3  # an open side ends at this many times the value
_WIDEST_BOUND = 360  # a bound beyond this is a limit of storage, and no end for a slider
_IDENTITIES = ("emitter_id", "id", "parent")
_COLORS = ("color", "tint")
#: The value that is the same as leaving the key out, for keys with no number as a field's default.
_NEUTRAL = {"rate": 0, "rotation_deg": 0, "spin_deg": 0, "tint": [1, 1, 1], "inner": 0}
_NEUTRAL |= {"start": 0, "position": [0, 0, 0], "scale": 1}


class _Entry(NamedTuple):
    """A table of a scene file, or one key's value."""

    group: str
    names: tuple[str, ...]
    value: Any
    schema: Schema
    #: The classes whose fields give a table's defaults.
    kinds: tuple[type, ...] = ()
    #: What the effect's rates must be multiples of, or 0 if they are free.
    rate_step: float = 0

    @property
    def key(self) -> str:
        return ".".join(filter(None, (self.group, *self.names)))


class Slider(NamedTuple):
    entry: _Entry
    #: Such as "x" or "least". A slider that scales numbers has a part that ends in "scale".
    part: str
    #: Each number that the slider changes, with its schema.
    numbers: dict[_Place, tuple[float, Schema]]

    @property
    def name(self) -> str:
        return f"{self.entry.key} {self.part}".strip()

    @property
    def scales(self) -> bool:
        return self.part.endswith("scale")

    @property
    def start(self) -> float:
        return 1 if self.scales else next(iter(self.numbers.values()))[0]

    def _ends_and_step(self) -> tuple[float, float, float]:
        if self.scales:
            room = [own.get("maximum", math.inf) / at for at, own in self.numbers.values() if at]
            return 0, math.floor(100 * min([_REACH, *room])) / 100, 0.01
        ((_, schema),) = self.numbers.values()
        is_whole = schema["type"] == "integer"
        size = max(abs(number) for _, number, _ in _numbers_in(self.entry.value, self.entry.schema))
        reach = _REACH * size or (360 if self.entry.key.endswith("_deg") else _REACH)
        reach = max(reach, 20) if is_whole else reach
        low: float = schema.get("minimum", -reach)
        low = schema.get("exclusiveMinimum", low)
        high: float = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
        high = high if high <= _WIDEST_BOUND else min(high, reach)
        digits = -math.floor(math.log10((high - low) / 100))
        digits = min(digits, 0) if is_whole else digits
        step = 10**-digits
        if grain := schema.get("multipleOf"):
            step = round(math.ceil(step / grain) * grain, 12)
        low += step * ("exclusiveMinimum" in schema)
        high -= step * (high == schema.get("exclusiveMaximum"))
        return round(low, digits), round(high, digits), step

    def for_page(self) -> Message:
        return dict(zip(("min", "max", "step"), self._ends_and_step(), strict=True)) | {
            "name": self.name,
            "group": self.entry.group or "scene",
            "label": f"{'.'.join(self.entry.names)} {self.part}".strip(),
            "meaning": self.entry.schema["description"].replace("`", ""),
            "start": self.start,
        }


def _form_of(value: Any, schema: Schema) -> Schema | None:
    """The branch of a schema that a table, a list or a number has."""
    if "anyOf" in schema:
        return next(filter(None, (_form_of(value, own) for own in schema["anyOf"])), None)
    if isinstance(value, list) and value and schema.get("type") == "array":
        items = schema["items"]
        fits = _form_of(value[0], items[0] if isinstance(items, list) else items) is not None
    elif isinstance(value, dict):
        fits = schema.get("type") == "object"
    else:
        fits = isinstance(value, int | float) and schema.get("type") in ("number", "integer")
    return schema if fits else None


def _numbers_in(
    value: Any, schema: Schema, place: _Place = ()
) -> Iterator[tuple[_Place, float, Schema]]:
    """The numbers in a value, but for the times of a curve's keys."""
    form = _form_of(value, schema)
    if form is None:
        return
    if not isinstance(value, list):
        yield place, value, form
    elif isinstance(form["items"], list):
        yield from _numbers_in(value[1], form["items"][1], (*place, 1))
    else:
        for index, item in enumerate(value):
            yield from _numbers_in(item, form["items"], (*place, index))


def _part_of(entry: _Entry, form: Schema, place: _Place) -> str | None:
    """The part of the slider that a number belongs to. Paths and meshes have no sliders."""
    is_color = entry.names[-1] in _COLORS
    if not place:
        return ""
    if len(place) > 1:
        if is_color:
            return "alpha scale" if place[-1] == 3 else "scale"
        return "scale" if isinstance(form["items"]["items"], list) else None
    if "maxItems" not in form:
        return None
    if is_color:
        return ("red", "green", "blue", "alpha")[place[0]]
    if len(entry.value) > 2:
        return "xyzw"[place[0]]
    return (("least", "most") if "anyOf" in entry.schema else "12")[place[0]]


def _sliders_of(entry: _Entry) -> Iterator[Slider]:
    form = _form_of(entry.value, entry.schema)
    if form is None:
        return
    if isinstance(entry.value, dict):
        for name in entry.value:
            if name not in _IDENTITIES:
                yield from _sliders_of(_inside(entry, name))
        return
    sliders: dict[str, Slider] = {}
    for place, number, schema in _numbers_in(entry.value, form):
        if (part := _part_of(entry, form, place)) is not None:
            rules = {"maximum": 1.0} if part.startswith("alpha") else {}
            if entry.names == ("rate",):
                rules["multipleOf"] = entry.rate_step
            slider = sliders.setdefault(part, Slider(entry, part, {}))
            slider.numbers[place] = number, schema | rules
    yield from sliders.values()


def _inside(table: _Entry, name: str) -> _Entry:
    """A table's key, with its default if the table does not state it."""
    form = _form_of({}, table.schema)
    if form is None:
        raise ValueError(f"{table.key} is not a table")
    checked_table({name: None}, form["properties"])
    fields = [field for kind in table.kinds for field in fields_of(kind).values()]
    field = next((field for field in fields if wording.key_of(field.name) == name), None)
    value: Any = _NEUTRAL.get(name)
    if isinstance(table.value, dict) and name in table.value:
        value = table.value[name]
    elif field and field.default not in (REQUIRED, None):
        value = field.default / 10**6 if field.is_time else field.default
        value = list(value) if isinstance(value, tuple) else value
    held = Look if name == "look" else field and field.type.held_class
    schema = form["properties"][name]
    kinds = (held,) if held else ()
    return table._replace(names=(*table.names, name), value=value, schema=schema, kinds=kinds)


def _rate_step(effect: Effect) -> float:
    """A decimal whose multiples, as the effect's rates, put whole births into its repeat."""
    if not effect.repeat_us:
        return 0
    keys, loop_us = effect.rate.rates, effect.rate.loop_us or effect.repeat_us
    grain_us = math.gcd(loop_us, *(time_us for time_us, _ in keys))
    seconds = Fraction(grain_us * effect.repeat_us, loop_us * 10**6)
    seconds /= 2 if effect.rate.interpolation == "linear" else 1
    step = Fraction(seconds.denominator, math.gcd(seconds.numerator, 10**3))
    return 0 if any(rate % step for _, rate in keys) else float(step)


def _groups(scene: Scene) -> dict[str, _Entry]:
    """The scene's tables, under each name that a key may begin with."""
    top, schema = tables_of(scene), json_schema()
    schemas = schema["properties"]
    groups = {}
    names = ["camera", "sort", *(effect.name for effect in scene.effects)]
    for number, (effect, table) in enumerate(zip(scene.effects, top["effect"], strict=True), 1):
        name = effect.name
        name = name if name and names.count(name) == 1 else f"effect.{number}"
        entry = _Entry(
            name, (), table, schemas["effect"]["items"], (Effect, Schedule), _rate_step(effect)
        )
        groups[name] = groups[f"effect.{number}"] = entry
    for number, table in enumerate(top.get("instance", ()), 1):
        name = f"instance.{number}"
        groups[name] = _Entry(name, (), table, schemas["instance"]["items"])
    for name, kind in (("camera", Camera), ("sort", Order)):
        groups[name] = _Entry(name, (), top.get(name), schemas[name], (kind,))
    plain = {name: value for name, value in top.items() if not isinstance(value, dict | list)}
    return groups | {"": _Entry("", (), plain, schema, (Scene,))}


def _find(groups: Mapping[str, _Entry], key: str) -> _Entry:
    group = max((name for name in groups if f"{key}.".startswith(f"{name}.")), key=len, default="")
    entry, first_effect = groups[group], groups["effect.1"]
    if not group and key in first_effect.schema["properties"]:
        raise ValueError(f"it needs its effect's name in front, as in {first_effect.key}.{key}")
    if not group and "." in key:
        checked_table({key.partition(".")[0]: None}, [name for name in groups if name])
    for name in filter(None, key.removeprefix(group).split(".")):
        if entry.value is None and entry.key.rpartition(".")[2] != "look":
            break  # one key alone does not make a camera or a bounce
        entry = _inside(entry, name)
    return entry


def sliders_for(scene: Scene, keys: Sequence[str]) -> dict[str, Slider]:
    """The sliders of the keys, by name. With no keys, those of every stated number."""
    groups = _groups(scene)
    sliders = [] if keys else [own for entry in groups.values() for own in _sliders_of(entry)]
    for key in keys:
        arguments.instance("each key", key, str)
        with arguments.naming(f"the key {arguments.brief(key)}"):
            entry = _find(groups, key)
            if entry.value is None:
                raise ValueError("it has no value to start from; give it one by scene.override")
            if not (found := list(_sliders_of(entry))):
                raise ValueError("it holds no number that a slider can change")
        sliders += found
    return {slider.name: slider for slider in sliders}


def overrides_of(sliders: Mapping[str, Slider], settings: Mapping[str, float]) -> dict[str, Any]:
    """The values of the keys whose sliders are away from their starts."""
    boxes: dict[str, list[Any]] = {}  # each holds one value, so that a lone number has a place too
    for name, setting in settings.items():
        slider = sliders[name]
        if setting == slider.start:
            continue
        box = boxes.setdefault(slider.entry.key, [copy.deepcopy(slider.entry.value)])
        for place, (number, schema) in slider.numbers.items():
            value = setting
            if slider.scales:
                value = float(f"{setting * number:.6g}")
                if grain := schema["type"] == "integer" or schema.get("multipleOf"):
                    value = round(round(value / grain) * grain, 12)
            *outer, last = 0, *place
            holder = box
            for index in outer:
                holder = holder[index]
            holder[last] = value
    return {key: box[0] for key, box in boxes.items()}
