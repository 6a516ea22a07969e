"""Whole effects as pure functions of time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import INT64_MIN, UINT64_MAX, Number, Vector
from ..base.arrays import Array
from ..base.pickling import Versioned
from ._doubts import doubts_about
from .schedule import Schedule
from .settings import SETTINGS
from .shapes import Shape, Turbulence
from .trajectory import Trajectory

_FLOATS = ("x", "y", "z", "vx", "vy", "vz", "size", "red", "green", "blue", "alpha")
_COLUMNS = [("id", "i8"), ("age_us", "f8"), ("lifetime_us", "f8"), ("emitter_id", "u4")]
_COLUMNS += [(name, "f4") for name in _FLOATS]
_LIVE_PARTICLE = np.dtype(_COLUMNS, align=True)
_TURNING_PARTICLE = np.dtype([*_COLUMNS, ("rotation_deg", "f4")], align=True)
Rgba: TypeAlias = tuple[float, float, float, float]
_Range: TypeAlias = "float | tuple[float, float]"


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


class Effect(Versioned):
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
        The share of the trajectory's own velocity that a particle starts with.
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
        A `Box`, `Disc`, `Sphere` or `Mesh`, which stands at the origin and turns with it.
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
    size: float | list[tuple[float, float]]
    color: Rgba | list[tuple[float, Rgba]]
    seed: int
    emitter_id: int
    max_particles: int
    shape: Shape | None
    direction: Vector
    speed: _Range
    cone_deg: float
    drag: float
    wind: Vector
    turbulence: Turbulence | None
    kill_plane: tuple[Vector, Vector] | None
    space: Literal["world", "local"]
    size_scale: _Range
    rotation_deg: _Range | None
    spin_deg: _Range | None
    parent: Effect | None
    trigger: Literal["life", "death"]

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
        speed: _Range = 0.0,
        cone_deg: float = 0.0,
        drag: float = 0.0,
        wind: ArrayLike = (0, 0, 0),
        turbulence: Turbulence | None = None,
        kill_plane: tuple[ArrayLike, ArrayLike] | None = None,
        space: Literal["world", "local"] = "world",
        size_scale: _Range = 1.0,
        rotation_deg: _Range | None = None,
        spin_deg: _Range | None = None,
        parent: Effect | None = None,
        trigger: Literal["life", "death"] = "life",
    ) -> None:
        self._build(locals())
        for doubt in doubts_about(self):
            arguments.warn(doubt)

    def _build(self, given: dict[str, Any]) -> None:
        parent, trigger = given["parent"], given["trigger"]
        if parent is not None:
            arguments.instance("parent", parent, Effect)
        self._state = {name: setting.check(name, given[name]) for name, setting in SETTINGS.items()}
        if parent is not None and self._state["origin"] != (0, 0, 0):
            raise ValueError("with a parent there is no origin: a child starts where its parent is")
        if parent is None and trigger != "life":
            raise ValueError(f"trigger={trigger!r} needs a parent")
        fields: dict[str, object] = {}
        for name, value in self._state.items():
            fields |= SETTINGS[name].fields(name, value)
        self._compiled = _core.make_effect(fields)
        turns = given["rotation_deg"] is not None or given["spin_deg"] is not None
        self._dtype = _TURNING_PARTICLE if turns else _LIVE_PARTICLE

    def _changed(self) -> dict[str, Any]:
        defaults = Effect.__init__.__kwdefaults__ or {}
        return {name: value for name, value in self._state.items() if value != defaults.get(name)}

    def replace(self, **changes: Any) -> Effect:
        """A new effect, with these arguments changed.

        >>> Effect(10, lifetime_us=10**6).replace(drag=2).drag
        2.0
        """
        return Effect(**self._state | changes)

    def at(self, time_us: int) -> Array:
        """The particles alive at `time_us`, by id. There are none before time 0.

        The columns are ``id`` (int64), ``age_us`` and ``lifetime_us`` (float64), ``emitter_id``
        (uint32), and in float32 ``x y z``, the current ``vx vy vz``, ``size`` and
        ``red green blue alpha``; and ``rotation_deg`` if the effect has a rotation or a spin.
        """
        time_us = arguments.microseconds("time_us", time_us)
        return _core.effect_at(self._compiled, time_us, self._state["max_particles"], self._dtype)

    def _save(self) -> dict[str, Any]:
        # Not the defaults, so that a new argument leaves a pickle, and a bake's stamp, as it was.
        return self._changed()

    def _load(self, state: dict[str, Any]) -> None:
        self._build((Effect.__init__.__kwdefaults__ or {}) | state)

    def __repr__(self) -> str:
        return f"Effect({', '.join(f'{n}={value!r}' for n, value in self._changed().items())})"


def _attribute(name: str) -> property:
    def read(effect: Effect) -> Any:
        value = effect._state[name]
        return list(value) if isinstance(value, list) else value  # a curve

    return property(read, doc=f"The argument `{name}`.")


for _name in SETTINGS:
    setattr(Effect, _name, _attribute(_name))
