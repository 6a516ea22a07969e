"""Every key of a scene file. Most come from the values' own tables of fields.

The reader takes its keys from here. So do the JSON Schema, by which an editor completes and checks
a file, and the manual's reference. The reader checks more than a schema can.
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple, TypeAlias

from ...base import wording
from ...base.field_types import (
    COLOR,
    DIRECTION,
    NOT_NEGATIVE,
    NUMBER,
    PATH,
    QUATERNION,
    SHARE,
    TEXT,
    VECTOR,
    Schema,
    Type,
    either,
    list_of,
    whole,
)
from ...base.value import REQUIRED, Field, fields_of
from ...emit.effect import Effect
from ...emit.instances import MAX_ID
from ...emit.schedule import Schedule
from ...emit.shapes import Box, Disc, Mesh, Sphere
from ...emit.trajectory import Trajectory
from ...look.look import Look
from ...order.camera import Camera
from ...order.order import SETTINGS, Order
from ...stored import SHORT_SORT_KEYS
from ..scene import Scene


class Key(NamedTuple):
    type: Type[Any]
    meaning: str
    is_required: bool = False


Keys: TypeAlias = dict[str, Key]


def _table(keys: Keys) -> Type[Any]:
    properties = {
        name: key.type.schema | {"description": key.meaning} for name, key in keys.items()
    }
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return Type("table", schema | ({"required": needed} if (needed := required(keys)) else {}))


def required(keys: Keys) -> list[str]:
    return [name for name, key in keys.items() if key.is_required]


def _key(field: Field[Any]) -> Key:
    kind: Type[Any] = Type(field.type_in_words("seconds"), field.type.schema)
    if field.type.held_class:
        kind = _table(keys_of(field.type.held_class))
    default, meaning = field.default, field.meaning
    if default not in (REQUIRED, None, ()):
        shown = wording.as_seconds(default) if field.is_time else json.dumps(default)
        meaning += f" The default is `{shown}`."
    return Key(kind, meaning, default is REQUIRED)


def keys_of(kind: type) -> Keys:
    """The keys that stand for a value's fields."""
    return {wording.key_of(name): _key(field) for name, field in fields_of(kind).items()}


def _optional(keys: Keys) -> Keys:
    """The keys with none required, for a table in which other keys can take their place."""
    return {name: key._replace(is_required=False) for name, key in keys.items()}


def _with_forms(keys: Keys, **forms: Type[Any]) -> Keys:
    """The keys, with new types for fields that a file gives in another form than Python does."""
    return keys | {name: keys[name]._replace(type=form) for name, form in forms.items()}


_SECONDS: Type[float] = Type("time, in seconds", NUMBER.schema)

CAMERA = _optional(keys_of(Camera)) | {
    "up": Key(DIRECTION, f"{Camera.up.meaning} The default is the scene's `up_axis`."),
    "target": Key(VECTOR, "The point that the camera looks at, in place of `forward`."),
    "usd": Key(PATH, "A USD file whose camera is read at each frame, in place of the keys above."),
    "prim": Key(TEXT, "The camera in that file, if the file has several."),
}

SORT = _optional({"order" if name == "kind" else name: key for name, key in keys_of(Order).items()})
SORT |= {
    kind: Key(SETTINGS[setting].type, f'Short for `order = "{kind}"`, with this `{setting}`.')
    for kind, setting in SHORT_SORT_KEYS.items()
}

ORIGIN = _optional(keys_of(Trajectory)) | {
    "teleports": Key(
        list_of("list of numbers", NUMBER), f"{Trajectory.teleports.meaning} With `usd`, frames."
    ),
    "usd": Key(PATH, "A USD file with a prim for the origin to follow, in place of samples."),
    "prim": Key(TEXT, "That prim, if the file has several that move."),
    "arrays": Key(PATH, "An .npz file with the arguments of a `Trajectory`, in place of samples."),
    "substeps": Key(whole(1), "The samples of the prim in each frame. The default is `4`."),
}

SHAPE = _optional(
    {
        "box": keys_of(Box)["size"],
        "disc": keys_of(Disc)["radius"],
        "sphere": keys_of(Sphere)["radius"],
        "cylinder": Key(
            list_of("`[radius, height]`", NOT_NEGATIVE, 2, 2), "A cylinder along `direction`."
        ),
        "inner": Key(NOT_NEGATIVE, "The inner radius, which makes a ring, a shell or a tube."),
        "mesh": Key(PATH, "A PLY or USD file with a mesh."),
        "prim": Key(TEXT, "The mesh in that file, if the file has several."),
        "arrays": Key(PATH, "An .npz file with the arguments of a `Mesh`."),
        **keys_of(Mesh),
    }
)

PLANE = {
    "point": Key(VECTOR, "Any point on the plane.", is_required=True),
    "normal": Key(DIRECTION, "The way that the plane's front faces.", is_required=True),
}

EFFECT = _with_forms(
    {
        "name": keys_of(Effect)["name"],
        **keys_of(Schedule),
        "per_unit": Key(
            NOT_NEGATIVE,
            "Births for each unit that the origin travels, on top of one steady `rate` and "
            "`bursts`. An effect needs one of the three.",
        ),
        **{name: key for name, key in keys_of(Effect).items() if name != "rate"},
        "emitter_id": Key(
            Effect.emitter_id.type,
            f"{Effect.emitter_id.meaning} The default is the effect's place in the file, from 0, "
            "or the lowest free number if another effect states that one. "
            "State it, and deleting one effect changes no other's random numbers.",
        ),
    },
    origin=either(VECTOR, _table(ORIGIN)),
    shape=_table(SHAPE),
    kill_plane=either(_table(PLANE), Effect.kill_plane.type),
    parent=Type("an effect's `name` or `emitter_id`", either(TEXT, whole()).schema),
    look=either(Look.texture.type, _table(keys_of(Look))),
)

INSTANCE = {
    "start": Key(_SECONDS, "The time of the scene at which the instance begins. The default is 0."),
    "stop": Key(_SECONDS, "The time of the scene after which the instance has no more births."),
    "position": Key(VECTOR, "Moves the whole instance."),
    "rotation": Key(QUATERNION, "Turns the whole instance, with its forces."),
    "scale": Key(NOT_NEGATIVE, "Scales the instance's positions, velocities and sizes."),
    "seed": Key(Effect.seed.type, "Is added to each effect's seed. The default is the `id`."),
    "id": Key(whole(0, MAX_ID), "Tells instances apart. The default is the place, from 0."),
    "tint": Key(COLOR, "Multiplies the instance's colours."),
    "density": Key(SHARE, "The share of births that are kept, in effects with no parent."),
}

#: The fields of a scene that a file gives as they are.
PLAIN_AT_TOP = [name for name, field in fields_of(Scene).items() if field.type.schema]
TOP = {name: keys_of(Scene)[name] for name in PLAIN_AT_TOP} | {
    "fps": Key(Scene.fps.type, Scene.fps.meaning, is_required=True),
    "camera": Key(_table(CAMERA), Scene.camera.meaning),
    "sort": Key(_table(SORT), Scene.order.meaning),
    "effect": Key(list_of("tables", _table(EFFECT), 1), "Each is one kind of particle.", True),
    "instance": Key(list_of("tables", _table(INSTANCE)), "Each plays the whole scene once."),
    "instances": Key(PATH, "A point file with a row for each instance, in place of those tables."),
}


def json_schema() -> Schema:
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A partsort scene"}
    return head | _table(TOP).schema
