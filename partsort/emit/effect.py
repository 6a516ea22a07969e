"""Whole effects as pure functions of time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import INT64_MIN, UINT64_MAX, Integer, Number, Vector
from ..base.arrays import Records
from ..base.packing import pack_file
from ..base.pickling import SavedState
from ..base.quantities import Curve, Range, Rgba
from ..base.value import HoldsArguments
from ..look.look import Look, needs_variant
from ._combinations import refuse_conflicts
from ._combinations import shortest_repeat_us as shortest_repeat_us
from ._doubts import coarse_places, warn_of_doubts
from ._stages import family_of
from ._stages import pack_effects as pack_effects
from .instances import InstanceIndex
from .motions import Bounce, Orbit, Turbulence
from .schedule import Schedule
from .settings import SETTINGS
from .shapes import Shape
from .trajectory import Trajectory

_FLOATS = ("x", "y", "z", "vx", "vy", "vz", "size", "red", "green", "blue", "alpha")
_ALWAYS = (
    *[("id", "i8"), ("age_us", "f8"), ("lifetime_us", "f8"), ("emitter_id", "u4")],
    *[(name, "f4") for name in _FLOATS],
)
_OPTIONAL = (("rotation_deg", "f4"), ("instance", "i4"), ("variant", "f4"))
_LOOK_WITH_VARIANTS = Look("spark", play="random")


@functools.cache
def _row_type(*, turns: bool, has_instances: bool, has_variants: bool) -> np.dtype[np.void]:
    """The layout of ps_live_particle, ps_turning_particle or ps_varied_particle.

    An optional column keeps its place, whether or not those before it are there.
    """
    wanted = (turns, has_instances, has_variants)
    reach = max((place + 1 for place, is_wanted in enumerate(wanted) if is_wanted), default=0)
    layout = np.dtype([*_ALWAYS, *_OPTIONAL[:reach]], align=True)
    if all(wanted[:reach]):
        return layout
    return layout[[name for name, _ in (*_ALWAYS, *itertools.compress(_OPTIONAL, wanted))]]


def _row_type_of(effects: Sequence[Effect], *, has_instances: bool) -> np.dtype[np.void]:
    return _row_type(
        turns=any(effect._turns for effect in effects),
        has_instances=has_instances,
        has_variants=any(effect._has_variants for effect in effects),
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


class Effect(HoldsArguments):
    """Particles as a pure function of time: any frame directly, with no simulation. Immutable.

    Parameters
    ----------
    rate
        A positive number of births a second, or a `Schedule`.
    lifetime_us
        A number, or a range ``(least, most)`` from which each particle draws its own.
    origin
        A point or a `Trajectory`, read at each particle's birth time.
    origin_radius, velocity_spread
        Radii of balls of random offset, for the place and the velocity at birth.
    velocity
        In units a second. The trajectory's rotation turns it.
    inherit_velocity
        The share that a particle gets of its trajectory's, parent's or mesh's own velocity.
    acceleration
        In units a second squared, in world space.
    size, color
        A diameter; and red, green, blue and alpha from 0 to 1, which the first three may pass. Each
        is a constant or a linear curve ``[(fraction of life, value), ...]``.
    seed, emitter_id
        Both key the randomness. Effects with different `emitter_id`s concatenate and sort as one.
    max_particles
        A frame in which more than this many could be alive raises ValueError.
    shape
        A `Box`, `Disc`, `Cylinder`, `Sphere` or `Mesh`, which stands at the origin and turns
        with it.
    direction, speed, cone_deg
        A birth is aimed along a sphere's or a mesh's normal, or else `direction`. That is scattered
        over a cone of this half-angle, times `speed`, and added to `velocity`.
    drag, wind
        The velocity changes by ``acceleration + drag * (wind - velocity)`` a second.
    turbulence
        A `Turbulence`.
    kill_plane
        ``(point, normal)``. A particle dies when its path, without turbulence, is first behind it.
    space
        ``"local"`` works the path in the origin's frame, and the origin carries it as it is now.
    size_scale, rotation_deg, spin_deg
        As `speed`, a number or a range ``(least, most)``. Either of the last two, the second in
        degrees a second, adds a column ``rotation_deg``.
    parent, trigger
        Each particle of another effect is an origin. It runs this one's schedule from its birth
        until its death (``"life"``), or from its death (``"death"``).
    radial_speed
        A number or a range. It adds a velocity straight away from the origin, through the place on
        the shape; below 0, towards it.
    orbit, bounce
        An `Orbit`, and a `Bounce`.
    tint
        RGB or RGBA colours, evenly spaced along a gradient. Each particle draws a point on it,
        which multiplies its colour.
    opacity
        A number or a curve, which multiplies the alpha.
    inherit
        What a child takes from its parent. ``"tint"`` and ``"size_scale"`` multiply its own, and
        ``"heading"`` puts the direction of the parent's velocity in place of `direction`.
    repeat_us
        Makes a seamless loop of this length, which must hold a whole number of births.
    look
        A `Look`. If it gives each particle a random cell, it adds a column ``variant``.

    Every argument is also a read-only attribute.

    Examples
    --------
    >>> sparks = Effect(10, lifetime_us=1_000_000, velocity=(20, 0, 0))
    >>> sparks.at(250_000)[["id", "x"]].tolist()
    [(1, 3.0), (2, 1.0)]
    """

    rate: Schedule
    lifetime_us: tuple[int, int]
    origin: Vector | Trajectory
    origin_radius: float
    velocity: Vector
    velocity_spread: float
    inherit_velocity: float
    acceleration: Vector
    size: Curve
    color: Rgba | list[tuple[float, Rgba]]
    seed: int
    emitter_id: int
    max_particles: int
    shape: Shape | None
    direction: Vector
    speed: Range
    cone_deg: float
    drag: float
    wind: Vector
    turbulence: Turbulence | None
    kill_plane: tuple[Vector, Vector] | None
    space: Literal["world", "local"]
    size_scale: Range
    rotation_deg: Range | None
    spin_deg: Range | None
    parent: Effect | None
    trigger: Literal["life", "death"]
    radial_speed: Range
    orbit: Orbit | None
    bounce: Bounce | None
    tint: list[Rgba] | None
    opacity: Curve
    inherit: tuple[str, ...]
    repeat_us: int | None
    look: Look | None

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
        emitter_id: int = 0,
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
        trigger: Literal["life", "death"] = "life",
        radial_speed: Range = 0.0,
        orbit: Orbit | None = None,
        bounce: Bounce | None = None,
        tint: ArrayLike | None = None,
        opacity: float | Sequence[tuple[float, float]] = 1.0,
        inherit: Iterable[Literal["tint", "size_scale", "heading"]] = (),
        repeat_us: Integer | None = None,
        look: Look | None = None,
    ) -> None:
        self._build(locals())
        warn_of_doubts(self)

    def _build(self, given: dict[str, Any]) -> None:
        if given["parent"] is not None:
            arguments.instance("parent", given["parent"], Effect)
        self._arguments = {name: check(name, given[name]) for name, check in SETTINGS.items()}
        refuse_conflicts(self)
        self._loaded = _core.load_scene(pack_file(pack_effects([self])[0]))
        self._turns = self.rotation_deg is not None or self.spin_deg is not None
        self._has_variants = needs_variant(self.look)
        self._row_type = _row_type_of([self], has_instances=False)

    def replace(self, **changes: Any) -> Effect:
        """A new effect, with these arguments changed.

        >>> Effect(10, lifetime_us=10**6).replace(drag=2).drag
        2.0
        """
        return Effect(**self._arguments | changes)

    def at(self, time_us: Integer) -> Records:
        """The particles alive at `time_us`, by id. There are none before time 0.

        The columns are ``id`` (int64), ``age_us`` and ``lifetime_us`` (float64), ``emitter_id``
        (uint32), and in float32 ``x y z``, the current ``vx vy vz``, ``size`` and
        ``red green blue alpha``. A rotation or a spin adds ``rotation_deg``, and a look may add
        ``variant``.
        """
        time_us = arguments.microseconds("time_us", time_us)
        played = ((self._loaded, self._arguments["max_particles"]),)
        return _core.particles_at(played, time_us, None, self._row_type)

    def _load(self, state: SavedState) -> None:
        self._build((Effect.__init__.__kwdefaults__ or {}) | state)  # with no warnings


def particles_at(effects: Sequence[Effect], instances: Records | None, time_us: int) -> Records:
    """Several effects as one table, with their ids interleaved: hosts match particles by id alone.

    `instances` are INSTANCE rows in order of id, or None to play the effects as they stand.
    """
    played = tuple((effect._loaded, effect.max_particles) for effect in effects)
    row_type = _row_type_of(effects, has_instances=instances is not None)
    return _core.particles_at(played, time_us, instances, row_type)


def without_textures(effect: Effect) -> Effect:
    """One that gives the same particles, and whose pickle holds no pixels."""
    if effect.look is None and effect.parent is None:
        return effect
    changes = {
        "look": _LOOK_WITH_VARIANTS if effect._has_variants else None,
        "parent": effect.parent and without_textures(effect.parent),
    }
    twin = Effect.__new__(Effect)  # it shares what the core has loaded, which may be a large mesh
    vars(twin).update(vars(effect), _arguments=effect._arguments | changes)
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
