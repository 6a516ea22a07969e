"""Whole effects as pure functions of time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _arguments, _arrays, _core
from ._arguments import INT64_MIN, UINT64_MAX, Number
from ._arrays import Array
from ._effect_settings import SETTINGS
from ._pickling import Versioned
from .schedule import Schedule
from .trajectory import Trajectory

_FLOATS = ("x", "y", "z", "vx", "vy", "vz", "size", "red", "green", "blue", "alpha")
_LIVE_PARTICLE = np.dtype(
    [("id", "i8"), ("age_us", "f8"), ("lifetime_us", "f8"), ("emitter_id", "u4")]
    + [(name, "f4") for name in _FLOATS],
    align=True,
)


def id_random(ids: ArrayLike, *, seed: int = 0, channel: int = 0) -> Any:
    """A float64 in [0, 1) for each 64-bit id: the same in every frame, everywhere and for ever.

    Different seeds and channels (0 to 2**64 - 1) give independent values, so use a channel for
    each property. Effects use the channels from 2**63 up.

    >>> id_random([1, 2], channel=3).round(4).tolist()
    [0.5647, 0.0209]
    """
    stream = (
        _arguments.whole("seed", seed, 0, UINT64_MAX),
        _arguments.whole("channel", channel, 0, UINT64_MAX),
    )
    column = _arrays.integers("ids", ids, INT64_MIN, UINT64_MAX)
    _arrays.check_rows("ids", column.size)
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
        A diameter, and red, green, blue, alpha from 0 to 1. Each is a constant or a linear curve
        ``[(fraction of life, value), ...]``.
    seed, emitter_id
        Both key the randomness. Effects with different `emitter_id`s concatenate and sort as one.
    max_particles
        A frame in which more than this many could be alive raises ValueError.

    Examples
    --------
    >>> sparks = Effect(10, lifetime_us=1_000_000, velocity=(20, 0, 0))
    >>> sparks.at(250_000)[["id", "x"]].tolist()
    [(1, 3.0), (2, 1.0)]
    """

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
    ) -> None:
        given = locals()
        self._state = {name: setting.check(name, given[name]) for name, setting in SETTINGS.items()}
        fields: dict[str, object] = {}
        for name, value in self._state.items():
            fields |= SETTINGS[name].fields(name, value)
        self._compiled = _core.make_effect(fields)

    @property
    def emitter_id(self) -> int:
        """The value of the ``emitter_id`` column."""
        return int(self._state["emitter_id"])

    def at(self, time_us: int) -> Array:
        """The particles alive at `time_us`, by id. There are none before time 0.

        The columns are ``id`` (int64), ``age_us`` and ``lifetime_us`` (float64), ``emitter_id``
        (uint32), and in float32 ``x y z``, the current ``vx vy vz``, ``size`` and
        ``red green blue alpha``.
        """
        time_us = _arguments.microseconds("time_us", time_us)
        return _core.effect_at(
            self._compiled, time_us, self._state["max_particles"], _LIVE_PARTICLE
        )

    def _save(self) -> dict[str, Any]:
        return dict(self._state)

    def _load(self, state: dict[str, Any]) -> None:
        Effect.__init__(self, **state)

    def __repr__(self) -> str:
        defaults = Effect.__init__.__kwdefaults__ or {}
        changed = (
            f"{name}={value!r}"
            for name, value in self._state.items()
            if value != defaults.get(name)
        )
        return f"Effect({', '.join(changed)})"
