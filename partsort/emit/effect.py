"""Whole effects as pure functions of time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, arrays, wording
from ..base.arguments import INT64_MIN, UINT32_MAX, UINT64_MAX, Integer, Number, Vector
from ..base.arrays import Records
from ..base.field_types import (
    COLOR,
    DIRECTION,
    DURATION,
    GRADIENT,
    LENGTH,
    NOT_NEGATIVE,
    NUMBER,
    RANGE,
    SHARE,
    TEXT,
    VECTOR,
    Curve,
    Range,
    Rgba,
    Type,
    choice,
    curve_of,
    instance_of,
    is_number,
    is_one_color,
    list_of,
    number,
    optional,
    range_of,
    some_of,
    whole,
)
from ..base.packing import pack_file
from ..base.pickling import SavedState
from ..base.schema import ORIENTATION
from ..base.value import Field, Value, fields_of
from ..look.look import Look, TextureLike, is_oriented, needs_variant, with_same_columns
from .combinations import refuse_conflicts
from .combinations import refuse_open_loop as refuse_open_loop
from .doubts import coarse_places, warn_of_doubts
from .instances import InstanceIndex
from .motions import Bounce, Orbit, Turbulence
from .schedule import Schedule, as_schedule
from .shapes import Shape
from .stages import TRIGGERS, family_of
from .stages import pack_effects as pack_effects
from .trajectory import Trajectory

_FLOATS = ("x", "y", "z", "vx", "vy", "vz", "size", "red", "green", "blue", "alpha")
_ALWAYS = (
    *[("id", "i8"), ("age_us", "f8"), ("lifetime_us", "f8"), ("emitter_id", "u4")],
    *[(name, "f4") for name in _FLOATS],
)
_OPTIONAL = (
    *[("rotation_deg", "f4"), ("instance", "i4"), ("variant", "f4"), ("strand", "u4")],
    *[(name, "f4") for name in ORIENTATION],
)


@functools.cache
def row_type(
    *,
    turns: bool,
    has_instances: bool,
    has_variants: bool,
    has_strands: bool,
    has_orientations: bool,
) -> np.dtype[np.void]:
    """The layout of ps_live_particle, or of one of the structs that begin with it.

    An optional column keeps its place, whether or not the columns before it are there.
    """
    wanted = (
        turns,
        has_instances,
        has_variants,
        has_strands,
        *[has_orientations] * len(ORIENTATION),
    )
    reach = max((place + 1 for place, is_wanted in enumerate(wanted) if is_wanted), default=0)
    layout = np.dtype([*_ALWAYS, *_OPTIONAL[:reach]], align=True)
    if all(wanted[:reach]):
        return layout
    return layout[[name for name, _ in (*_ALWAYS, *itertools.compress(_OPTIONAL, wanted))]]


def _row_type_of(effects: Sequence[Effect], *, has_instances: bool) -> np.dtype[np.void]:
    return row_type(
        turns=any(effect._turns for effect in effects),
        has_instances=has_instances,
        has_variants=any(needs_variant(effect.look) for effect in effects),
        has_strands=any(effect.look and effect.look.ribbon for effect in effects),
        has_orientations=any(
            is_oriented(effect.look) and (has_instances or orients_quads(effect))
            for effect in effects
        ),
    )


def id_random(ids: ArrayLike, *, seed: int = 0, channel: int = 0) -> Any:
    """A float64 in [0, 1) for each 64-bit id: the same in every frame, everywhere and for ever.

    Different seeds and channels (0 to 2**64 - 1) give independent values, so use a channel for
    each property. Effects use the channels from 2**63 up.

    >>> id_random([1, 2], channel=3).round(4).tolist()
    [0.5647, 0.0209]
    """
    stream = (
        arguments.whole("seed", seed, 0, UINT64_MAX),
        arguments.whole("channel", channel, 0, UINT64_MAX),
    )
    column = arrays.integers("ids", ids, INT64_MIN, UINT64_MAX)
    arrays.check_rows("ids", column.size)
    values = np.empty(column.shape)
    _core.id_random(column.reshape(-1), *stream, values)
    return values[()]


def _lifetimes(name: str, given: Any) -> tuple[int, int]:
    least, most = range_of(DURATION).check(name, [given, given] if is_number(given) else given)
    return least, most


def _origin(name: str, given: object) -> Vector | Trajectory:
    return given if isinstance(given, Trajectory) else VECTOR.check(name, given)


_SIZES: Type[Curve] = curve_of(LENGTH)


def _size(name: str, given: Any) -> Curve:
    keys = given if is_number(given) else list(given)
    if isinstance(keys, list) and len(keys) == 2 and all(map(is_number, keys)):
        raise ValueError(
            f"{name} is one number or a curve of (fraction of life, {name}) pairs; for a range, "
            f"give {name} = 1 and size_scale = {arguments.brief(given)}"
        )
    return _SIZES.check(name, keys)


def _shape(name: str, given: object) -> Shape:
    if not isinstance(given, Shape):
        raise TypeError(
            f"{name} must be a Box, Disc, Cylinder, Sphere or Mesh, not {type(given).__name__}"
        )
    return given


def _plane(name: str, given: Any) -> tuple[Vector, Vector]:
    parts = [] if is_number(given) else list(given)
    if len(parts) != 2:
        raise ValueError(f"{name} must be (point, normal), not {arguments.brief(given)}")
    point = VECTOR.check(f"the point of {name}", parts[0])
    return point, DIRECTION.check(f"the normal of {name}", parts[1])


def _parent(name: str, given: object) -> Effect:
    return arguments.instance(name, given, Effect)


def _look(name: str, given: Any) -> Look:
    return given if isinstance(given, Look) else Look(given)


_SPEED = "units a second"


class Effect(Value):
    """Particles as a pure function of time: any frame directly, with no simulation.

    A *range* is ``(least, most)``, from which each particle draws its own value. A *curve* is
    ``[(fraction of life, value), ...]``, and is linear between those keys. A *colour* is linear RGB
    or RGBA, or ``"#rrggbb"`` or ``"#rrggbbaa"`` in sRGB. `look` also takes a texture alone.

    An `emitter_id` that is not given is 0, or for a child one more than the parent's. A scene
    gives such an effect a free number if that one is taken.

    Examples
    --------
    >>> sparks = Effect(10, lifetime_us=1_000_000, velocity=(20, 0, 0))
    >>> sparks.at(250_000)[["id", "x"]].tolist()
    [(1, 3.0), (2, 1.0)]
    """

    rate = Field(
        Type("number or `Schedule`", {}, lambda _, given: as_schedule(given)),
        "How many particles are born, and when.",
        unit="births a second",
    )
    lifetime_us = Field(range_of(DURATION).checked_by(_lifetimes), "How long each particle lives.")
    origin = Field(
        Type("`[x, y, z]` or `Trajectory`", {}, _origin),
        "Where particles are born. An origin that moves is read at each particle's birth. A "
        "child's origin is its offset from the parent.",
    )
    origin_radius = Field(NOT_NEGATIVE, "The radius of a ball of random offsets from the origin.")
    velocity = Field(VECTOR, "The velocity at birth. The origin's rotation turns it.", unit=_SPEED)
    velocity_spread = Field(
        NOT_NEGATIVE, "The radius of a ball of random offsets from `velocity`.", unit=_SPEED
    )
    inherit_velocity = Field(
        NUMBER, "The share that a particle takes of its origin's, parent's or mesh's own velocity."
    )
    acceleration = Field(
        VECTOR,
        "A steady force, such as gravity. It turns only with an instance or with local space.",
        unit="units a second squared",
    )
    size = Field(_SIZES.checked_by(_size), "The diameter of a particle.")
    color: Field[Rgba | list[tuple[float, Rgba]]] = Field(
        curve_of(COLOR, is_one_color),
        "Red, green, blue and alpha, from 0 to 1. The first three may pass 1.",
    )
    seed = Field(whole(0, UINT64_MAX), "Another seed gives other random numbers.")
    emitter_id: Field[int] = Field(
        optional(whole(0, UINT32_MAX)),  # type: ignore[arg-type]
        "Keys the random numbers, as `seed` does, and tells the effects of a scene apart.",
        attribute=lambda self: self._emitter_id,
    )
    max_particles = Field(
        whole(1, arrays.MAX_ROWS), "A frame in which more particles could be alive is refused."
    )
    shape = Field(
        optional(Type("`Box`, `Disc`, `Cylinder`, `Sphere` or `Mesh`", {}, _shape)),
        "A shape that births fill evenly. It stands at the origin, and turns with the origin.",
    )
    direction = Field(
        DIRECTION, "The way in which births are aimed. A sphere or a mesh aims along its normals."
    )
    speed = Field(RANGE, "The speed along that aim, which is added to `velocity`.", unit=_SPEED)
    cone_deg = Field(
        number(least=0, most=180), "The half-angle over which the aim scatters.", unit="degrees"
    )
    drag = Field(
        NOT_NEGATIVE,
        "The velocity changes by `acceleration + drag * (wind - velocity)` in each second.",
    )
    wind = Field(VECTOR, "The velocity of the air. It needs `drag`.", unit=_SPEED)
    turbulence = Field(optional(instance_of(Turbulence)), "Swirls the paths.")
    kill_plane = Field(
        optional(list_of("`[point, normal]`", VECTOR, 2, 2).checked_by(_plane)),
        "A particle dies when its path, without turbulence, is first behind this plane.",
    )
    space: Field[Literal["world", "local"]] = Field(
        choice("world", "local"),
        "In local space, paths are worked out in the origin's frame, and move with the origin.",
    )
    size_scale: Field[Range] = Field(range_of(NOT_NEGATIVE), "Multiplies `size`.")
    rotation_deg = Field(
        optional(RANGE),
        "The sprite's angle at birth, anticlockwise. It adds the column `rotation_deg`.",
        unit="degrees",
    )
    spin_deg = Field(
        optional(RANGE),
        "How fast the sprite turns. It adds the column `rotation_deg`.",
        unit="degrees a second",
    )
    parent: Field[Effect | None] = Field(
        optional(Type("`Effect`", {}, _parent)),
        "Another effect, each of whose particles is an origin of this one.",
    )
    trigger: Field[Literal["life", "death", "bounce"]] = Field(
        choice(*TRIGGERS),
        "Runs the schedule while the parent particle lives, from the parent's death, or from each "
        "of the parent's impacts.",
    )
    radial_speed = Field(
        RANGE,
        "A speed straight away from the origin, through the place on the `shape`. A speed below 0 "
        "is towards the origin.",
        unit=_SPEED,
    )
    orbit = Field(optional(instance_of(Orbit)), "Turns each path about a line.")
    bounce = Field(optional(instance_of(Bounce)), "A plane on which particles bounce.")
    tint = Field(
        optional(GRADIENT),
        "Evenly spaced colours. Each particle draws a point on that gradient, which multiplies its "
        "colour.",
    )
    opacity: Field[Curve] = Field(curve_of(SHARE), "Multiplies the alpha.")
    inherit = Field(
        some_of(("tint", "size_scale", "heading")),
        "What a child takes from its parent. The parent's tint and scale multiply the child's own. "
        "The heading is the way that the parent moves, which stands in for `direction` and turns "
        "`origin` to match.",
    )
    repeat_us = Field(
        optional(DURATION),
        "Makes a seamless loop of this length, which must hold a whole number of births.",
    )
    look = Field(
        optional(instance_of(Look).checked_by(_look)),
        "How the particles are drawn. A look that picks random cells adds the column `variant`. A "
        "normal or an axis adds `orient_x` to `orient_w`, if a tumble, local space or an instance "
        "turns it. A ribbon adds `strand`.",
    )
    name = Field(
        optional(TEXT.checked_by(lambda name, given: str(arguments.instance(name, given, str)))),
        "Names the effect in overrides, in scene files and on sliders.",
    )
    chance = Field(
        SHARE,
        "The probability that a birth is kept. Ids do not change, so raising it only adds "
        "particles. A birth that is not kept has no children.",
    )
    tumble_deg = Field(
        optional(RANGE),
        "How fast a flat quad turns about an axis that each particle draws, from an orientation "
        "that each particle draws. It needs a look with a normal.",
        unit="degrees a second",
    )

    def __init__(
        self,
        rate: Number | Schedule,
        *,
        lifetime_us: int | tuple[int, int],
        origin: ArrayLike | Trajectory = (0, 0, 0),
        origin_radius: float = 0.0,
        velocity: ArrayLike = (0, 0, 0),
        velocity_spread: float = 0.0,
        inherit_velocity: float = 0.0,
        acceleration: ArrayLike = (0, 0, 0),
        size: float | Sequence[tuple[float, float]] = 0.1,
        color: Sequence[float] | Sequence[tuple[float, Sequence[float]]] = (1, 1, 1, 1),
        seed: int = 0,
        emitter_id: int | None = None,
        max_particles: int = 50_000_000,
        shape: Shape | None = None,
        direction: ArrayLike = (0, 1, 0),
        speed: Range = 0.0,
        cone_deg: float = 0.0,
        drag: float = 0.0,
        wind: ArrayLike = (0, 0, 0),
        turbulence: Turbulence | None = None,
        kill_plane: tuple[ArrayLike, ArrayLike] | None = None,
        space: Literal["world", "local"] = "world",
        size_scale: Range = 1.0,
        rotation_deg: Range | None = None,
        spin_deg: Range | None = None,
        parent: Effect | None = None,
        trigger: Literal["life", "death", "bounce"] = "life",
        radial_speed: Range = 0.0,
        orbit: Orbit | None = None,
        bounce: Bounce | None = None,
        tint: ArrayLike | None = None,
        opacity: float | Sequence[tuple[float, float]] = 1.0,
        inherit: Iterable[Literal["tint", "size_scale", "heading"]] = (),
        repeat_us: Integer | None = None,
        look: Look | TextureLike | None = None,
        name: str | None = None,
        chance: float = 1.0,
        tumble_deg: Range | None = None,
    ) -> None:
        self._take(locals())
        warn_of_doubts(self)

    def _settle(self) -> None:
        usual_id = (self.parent.emitter_id + 1) & UINT32_MAX if self.parent else 0
        self._emitter_id = self._kept["emitter_id"] if has_given_id(self) else usual_id
        refuse_conflicts(self)
        self._loaded = _core.load_scene(pack_file(pack_effects([self])[0]))
        self._turns, self._orients_quads = map(bool, _core.traits_of_effect(self._loaded))
        self._row_type = _row_type_of([self], has_instances=False)

    def replace(self, **changes: Any) -> Effect:
        """A new effect, with these arguments changed.

        >>> Effect(10, lifetime_us=10**6).replace(drag=2).drag
        2.0
        """
        changed = super().replace(**changes)
        warn_of_doubts(changed)
        return changed

    def at(self, time_us: Integer) -> Records:
        """The particles alive at `time_us`, by id. There are none before time 0.

        The columns are ``id`` (int64), ``age_us`` and ``lifetime_us`` (float64), ``emitter_id``
        (uint32), and in float32 ``x y z``, the current ``vx vy vz``, ``size`` and
        ``red green blue alpha``. A rotation or a spin adds ``rotation_deg``, and a look may add
        ``variant``, ``strand`` and the quaternion ``orient_x orient_y orient_z orient_w``.
        """
        time_us = arguments.microseconds("time_us", time_us)
        played = ((self._loaded, self._kept["max_particles"]),)
        return _core.particles_at(played, time_us, None, self._row_type)

    def _save(self) -> SavedState:
        return super()._save() | {"emitter_id": self._kept["emitter_id"]}

    @classmethod
    def _refuse_keyword(cls, name: str) -> NoReturn:
        for argument in fields_of(Schedule):
            if wording.key_of(argument) == wording.key_of(name):
                raise TypeError(
                    f"Effect has no argument {name!r}; give rate=Schedule({argument}=...)"
                )
        super()._refuse_keyword(name)


def has_given_id(effect: Effect) -> bool:
    """Whether the effect's `emitter_id` was given, so that no scene changes it."""
    return effect._kept["emitter_id"] is not None


def orients_quads(effect: Effect) -> bool:
    """Whether the particles have orientations even where no instance turns them."""
    return effect._orients_quads


def quietly_replaced(effect: Effect, **changes: Any) -> Effect:
    """As `replace`, but the warnings that the effect has given already are not given again."""
    return Value.replace(effect, **changes)


def particles_at(effects: Sequence[Effect], instances: Records | None, time_us: int) -> Records:
    """Several effects as one table, with their ids interleaved: hosts match particles by id alone.

    `instances` are INSTANCE rows in order of id, or None to play the effects as they stand.
    """
    played = tuple((effect._loaded, effect.max_particles) for effect in effects)
    columns = _row_type_of(effects, has_instances=instances is not None)
    given = None if instances is None else (instances, None, None)
    return _core.particles_at(played, time_us, given, columns)


def without_textures(effect: Effect) -> Effect:
    """An effect that gives the same particles, and whose pickle holds no pixels."""
    if effect.look is None and effect.parent is None:
        return effect
    changes = {
        "look": effect.look and with_same_columns(effect.look),
        "parent": effect.parent and without_textures(effect.parent),
    }
    twin = Effect.__new__(Effect)  # the twin shares what the core loaded, maybe a large mesh
    vars(twin).update(vars(effect), _kept=effect._kept | changes)
    vars(twin).pop("_identity", None)
    return twin


def reach_us(effects: Iterable[Effect]) -> int:
    """How long a particle of these effects can be alive after its eldest ancestor's birth."""
    return max(_core.effect_times(effect._loaded)[0] for effect in effects)


def repeats_us(effects: Iterable[Effect]) -> list[int | None]:
    """The length of each effect's loop, which a child has from its eldest ancestor."""
    return [family_of(effect)[0].repeat_us for effect in effects]


def doubt_far_instances(effects: Sequence[Effect], instances: Records) -> None:
    if len(instances):
        distances = np.abs(instances["position"]).max(axis=1)
        farthest, scale = float(distances.max()), float(instances["scale"][distances.argmax()])
        doubts = (doubt for effect in effects for doubt in coarse_places(effect, farthest, scale))
        for doubt in itertools.islice(doubts, 1):
            arguments.warn(f"an instance is {doubt}")


def index_of_instances(effects: Sequence[Effect], instances: Records) -> InstanceIndex:
    last_birth_us = max(_core.effect_times(effect._loaded)[1] for effect in effects)
    return InstanceIndex(instances, reach_us(effects), last_birth_us)
