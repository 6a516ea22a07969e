"""Every key of a scene file, with its type and meaning.

The reader takes its keys from these tables. So do the JSON Schema, by which an editor completes and
checks a file, and the manual's reference. The reader checks more than a schema can.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from ...draw.style import DISPLAYS
from ...look import built_in
from ...order.camera import METRICS
from ...order.kinds import KINDS

Schema: TypeAlias = dict[str, Any]


class Type(NamedTuple):
    in_words: str
    schema: Schema


#: By its name, a key's type and a sentence or two on what it means.
Keys: TypeAlias = dict[str, tuple[Type, str]]


def _number(in_words: str = "number", **limits: float) -> Type:
    return Type(in_words, {"type": "number", **limits})


def _list(in_words: str, item: Type, least: int = 0, most: int | None = None) -> Type:
    length = {"minItems": least} | ({} if most is None else {"maxItems": most})
    return Type(in_words, {"type": "array", "items": item.schema, **length})


def _pairs(in_words: str, value: Type) -> Type:
    pair = {"type": "array", "items": [NUMBER.schema, value.schema], "minItems": 2, "maxItems": 2}
    return _list(in_words, Type("pair", pair))


def _either(*types: Type) -> Type:
    in_words = " or ".join(kind.in_words for kind in types)
    return Type(in_words, {"anyOf": [kind.schema for kind in types]})


def _choice(words: Sequence[str]) -> Type:
    """An editor offers the words as they are listed, and takes them in any letter case."""
    any_case = re.sub("[a-z]", lambda m: f"[{m[0]}{m[0].upper()}]", "|".join(words).lower())
    ways = [{"enum": list(words)}, {"type": "string", "pattern": f"^({any_case})$"}]
    return Type(" or ".join(f'`"{word}"`' for word in words), {"anyOf": ways})


def _range(end: Type) -> Type:
    return _either(end, _list("range", end, 2, 2))


def _curve(value: Type) -> Type:
    return _either(value, _pairs("curve", value))


def _table(keys: Keys, required: Sequence[str] = ()) -> Type:
    properties = {
        name: kind.schema | {"description": meaning} for name, (kind, meaning) in keys.items()
    }
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return Type("table", schema | ({"required": list(required)} if required else {}))


NUMBER = _number()
POSITIVE = _number(exclusiveMinimum=0)
NOT_NEGATIVE = _number(minimum=0)
SHARE = _number("0 to 1", minimum=0, maximum=1)
SECONDS = _number("seconds")
DURATION = _number("seconds", exclusiveMinimum=0)
WHOLE = Type("whole number", {"type": "integer", "minimum": 0})
TEXT = Type("text", {"type": "string"})
PATH = Type("path", TEXT.schema)
VECTOR = _list("`[x, y, z]`", NUMBER, 3, 3)
QUATERNION = _list("`[x, y, z, w]`", NUMBER, 4, 4)
COLOR = _list("colour", NUMBER, 3, 4)
POINTS = _list("list of `[x, y, z]`", VECTOR)

CAMERA: Keys = {
    "eye": (VECTOR, "Where the camera is."),
    "target": (VECTOR, "The point that it looks at. Give this or `forward`."),
    "forward": (VECTOR, "The way that it looks, of any length."),
    "up": (VECTOR, "The way that is up in a picture. The default is the scene's `up_axis`."),
    "fov_y_deg": (POSITIVE, "The vertical field of view, in degrees. The default is 50."),
    "ortho_height": (POSITIVE, "Makes the picture orthographic, and this many units high."),
    "shift": (_list("`[x, y]`", NUMBER, 2, 2), "Moves the frame right and up, in its heights."),
    "usd": (PATH, "A USD file whose camera is read at each frame, in place of the keys above."),
    "prim": (TEXT, "The camera in that file, if it has several."),
}

SORT: Keys = {
    "order": (_choice(list(KINDS)), "The kind of order in which particles are drawn."),
    "depth_step": (POSITIVE, "The depth of a bucket, or of a cross-fade's slice."),
    "tolerance": (NOT_NEGATIVE, "How far out of order the steady order may leave a particle."),
    "band": (SHARE, "The share of a slice in which a cross-fade draws a particle twice."),
    "pivot": (VECTOR, "The point from which a cross-fade counts its slices."),
    "metric": (_choice(METRICS), "Depth along the view, or the distance to the eye."),
    "steady": (NOT_NEGATIVE, "Short for the steady order, with this `tolerance`."),
    "crossfade": (POSITIVE, "Short for a cross-fade, with this `depth_step`."),
}

ORIGIN: Keys = {
    "usd": (PATH, "A USD file with a prim for the origin to follow."),
    "prim": (TEXT, "That prim, if the file has several that move."),
    "substeps": (WHOLE, "How many times the prim is sampled in each frame. The default is 4."),
    "teleports": (
        _list("list of numbers", NUMBER),
        "Where the origin jumps: frames with `usd`, or else indices into `times`.",
    ),
    "times": (_list("list of seconds", SECONDS), "The rising times of samples, in place of `usd`."),
    "positions": (POINTS, "The position at each of those times."),
    "rotations": (_list("list of `[x, y, z, w]`", QUATERNION), "A quaternion for each time."),
}

SHAPE: Keys = {
    "box": (VECTOR, "A box with these three edges."),
    "disc": (NOT_NEGATIVE, "A disc of this radius, which lies across the effect's `direction`."),
    "sphere": (NOT_NEGATIVE, "The surface of a sphere of this radius."),
    "cylinder": (_list("`[radius, height]`", NOT_NEGATIVE, 2, 2), "A cylinder along `direction`."),
    "inner": (NOT_NEGATIVE, "The inner radius, which makes a ring, a shell or a tube."),
    "mesh": (PATH, "A PLY or USD file with a mesh."),
    "prim": (TEXT, "The mesh in that file, if it has several."),
    "vertices": (
        _either(POINTS, _list("a list of those", POINTS)),
        "The vertices of a mesh. One that deforms has a list for each of its `times`.",
    ),
    "triangles": (
        _list("list of `[a, b, c]`", _list("triangle", WHOLE, 3, 3)),
        "The indices of each triangle's vertices.",
    ),
    "times": (_list("list of seconds", SECONDS), "The rising times of a mesh that deforms."),
}

TURBULENCE: Keys = {
    "amplitude": (NOT_NEGATIVE, "The root mean square of the distance by which paths are moved."),
    "wavelength": (POSITIVE, "The size of a swirl."),
    "period": (DURATION, "The time after which the swirls repeat. Without it they stand still."),
    "ramp": (SECONDS, "The age by which it has grown to full strength. The default is 0.5."),
}

ORBIT: Keys = {
    "speed_deg": (_range(NUMBER), "Degrees a second, right-handed about the axis."),
    "axis": (VECTOR, "The direction of the line through the origin. The default is +Y."),
    "radius": (_curve(NOT_NEGATIVE), "Multiplies the distance from that line. The default is 1."),
}

PLANE: Keys = {
    "point": (VECTOR, "Any point on the plane."),
    "normal": (VECTOR, "The way that the plane's front faces."),
}

BOUNCE: Keys = PLANE | {
    "restitution": (
        SHARE,
        "The share of the speed into the plane that returns. The default is 0.5.",
    ),
    "friction": (
        SHARE,
        "The share of the speed along the plane that is lost at each impact, and in each tenth "
        "of a second of sliding. The default is 0.",
    ),
    "most": (WHOLE, "The last impact, after which a particle slides; up to 32. The default is 8."),
}

_TEXTURE = Type("name or path", TEXT.schema | {"examples": list(built_in.NAMES)})
LOOK: Keys = {
    "texture": (_TEXTURE, f"An image file, or one of {', '.join(built_in.NAMES)}."),
    "sheet": (_list("`[columns, rows]`", WHOLE, 2, 2), "Cuts the texture into cells."),
    "play": (
        _either(_choice(["life", "random"]), NUMBER),
        "Runs through the cells over the life, holds a random one, or plays so many a second.",
    ),
    "additive": (_curve(SHARE), "At 0 it covers what is behind, and at 1 it only adds light."),
    "aspect": (POSITIVE, "The height of the quad over its width. The default is 1."),
    "stretch": (SECONDS, "Draws a streak, which trails by the particle's travel in this time."),
    "normal": (VECTOR, "Lays the quad across this vector, in place of facing the camera."),
}

_INHERITED = _choice(["tint", "size_scale", "heading"])
EFFECT: Keys = {
    "rate": (
        _either(NOT_NEGATIVE, _pairs("`[[seconds, rate], ...]`", NOT_NEGATIVE)),
        "Births a second. An effect needs this, `bursts` or `per_unit`.",
    ),
    "interpolation": (_choice(["step", "linear"]), "Holds each key's rate, or ramps to the next."),
    "bursts": (_pairs("`[[seconds, count], ...]`", WHOLE), "Many births at one time."),
    "loop": (DURATION, "The time after which `rate` and `bursts` start again."),
    "per_unit": (
        NOT_NEGATIVE,
        "Births for each unit that the origin travels, on top of one steady `rate` and `bursts`.",
    ),
    "name": (TEXT, "Names the effect in messages, in `--set`, and as a `parent`."),
    "lifetime": (_range(DURATION), "How long each particle lives."),
    "origin": (_either(VECTOR, _table(ORIGIN)), "Where particles are born. It may move."),
    "origin_radius": (NOT_NEGATIVE, "The radius of a ball of random offsets from the origin."),
    "velocity": (VECTOR, "The velocity at birth, in units a second."),
    "velocity_spread": (NOT_NEGATIVE, "The radius of a ball of random offsets from that."),
    "inherit_velocity": (NUMBER, "The share that a particle takes of its origin's own velocity."),
    "acceleration": (VECTOR, "A steady force, such as gravity, in units a second squared."),
    "size": (_curve(NOT_NEGATIVE), "The diameter of a particle."),
    "color": (_curve(COLOR), "Red, green and blue may pass 1."),
    "seed": (WHOLE, "Another seed gives other random numbers."),
    "emitter_id": (
        WHOLE,
        "The default is the effect's place in the file, from 0. State it, and deleting one effect "
        "changes no other's random numbers.",
    ),
    "max_particles": (WHOLE, "A frame with more is refused. The default is 50,000,000."),
    "shape": (_table(SHAPE), "A shape at the origin, which births fill evenly."),
    "direction": (VECTOR, "The way in which births are aimed. The default is +Y."),
    "speed": (_range(NUMBER), "The speed at birth along that aim, which is added to `velocity`."),
    "cone_deg": (_number(minimum=0, maximum=180), "The half-angle over which the aim scatters."),
    "drag": (NOT_NEGATIVE, "How quickly the velocity tends to that of the `wind`, per second."),
    "wind": (VECTOR, "The velocity of the air. It needs `drag`."),
    "turbulence": (_table(TURBULENCE, ["amplitude", "wavelength"]), "Swirls the paths."),
    "kill_plane": (
        _either(_table(PLANE, list(PLANE)), _list("`[point, normal]`", VECTOR, 2, 2)),
        "A particle dies when it is first behind this plane.",
    ),
    "space": (_choice(["world", "local"]), "In local space, the origin carries its particles."),
    "size_scale": (_range(NOT_NEGATIVE), "Multiplies `size`."),
    "rotation_deg": (_range(NUMBER), "The sprite's turn at birth, anticlockwise."),
    "spin_deg": (_range(NUMBER), "The degrees by which it turns each second."),
    "parent": (TEXT, "The `name` of an effect, each of whose particles is an origin of this one."),
    "trigger": (_choice(["life", "death"]), "Emits while the parent lives, or from its death."),
    "radial_speed": (_range(NUMBER), "A speed straight away from the origin. It needs a `shape`."),
    "orbit": (_table(ORBIT, ["speed_deg"]), "Turns each path about a line."),
    "bounce": (_table(BOUNCE, list(PLANE)), "A plane on which particles bounce."),
    "tint": (
        _either(COLOR, _list("list of colours", COLOR, 1)),
        "A gradient. Each particle draws a point on it, which multiplies its colour.",
    ),
    "opacity": (_curve(SHARE), "Multiplies the alpha."),
    "inherit": (
        _either(_INHERITED, _list("a list of those", _INHERITED)),
        "What a child takes from its parent.",
    ),
    "repeat": (DURATION, "Makes a seamless loop. One that does not close is refused, with advice."),
    "look": (_either(_TEXTURE, _table(LOOK)), "How the particles are drawn."),
}

INSTANCE: Keys = {
    "start": (SECONDS, "The time of the scene at which the instance begins. The default is 0."),
    "stop": (SECONDS, "The time of the scene after which it has no more births."),
    "position": (VECTOR, "Moves the whole instance."),
    "rotation": (QUATERNION, "Turns the whole instance, with its forces."),
    "scale": (NOT_NEGATIVE, "Scales its positions, velocities and sizes."),
    "seed": (WHOLE, "Is added to each effect's seed. The default is the `id`."),
    "id": (WHOLE, "Tells instances apart. The default is its place in the file, from 0."),
}

TOP: Keys = {
    "fps": (_either(POSITIVE, TEXT), 'Frames a second, such as 24, 23.976 or "24000/1001".'),
    "start_frame": (NUMBER, "The frame at time 0. The default is 0."),
    "frames": (_either(TEXT, NUMBER), 'The frames that a job works on, such as "1-240".'),
    "up_axis": (_choice(["Y", "Z"]), "The camera's default up. It is also written to USD."),
    "meters_per_unit": (POSITIVE, "It is written to USD, and converts nothing."),
    "display": (_choice(DISPLAYS), "Blends colours as they are stored, or as linear light."),
    "camera": (_table(CAMERA), "The camera for orders and pictures."),
    "sort": (_table(SORT), "The order in which every job draws the particles."),
    "effect": (_list("tables", _table(EFFECT, ["lifetime"]), 1), "Each is one kind of particle."),
    "instance": (_list("tables", _table(INSTANCE)), "Each plays the whole scene once."),
    "instances": (PATH, "A point file with a row for each instance, in place of those tables."),
}
REQUIRED_AT_TOP = ("fps", "effect")


def json_schema() -> Schema:
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A partsort scene"}
    return head | _table(TOP, REQUIRED_AT_TOP).schema
