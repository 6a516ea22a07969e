"""An effect's settings, lowered onto the core's stages and packed for its loader.

csrc/core/effect/load.c describes the packed form, and each stage's file reads its own part.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base.arguments import Vector
from ..base.quantities import Curve, Range, Rgba
from .schedule import RATE_SCALE, Schedule
from .shapes import Box, Cylinder, Disc, Mesh, Sphere
from .trajectory import Trajectory

if TYPE_CHECKING:
    from .effect import Effect

#: The name of a kind of stage, and its packed fields.
_Stage: TypeAlias = tuple[str, bytes]


def _integers(*values: int) -> bytes:
    return b"".join(struct.pack("<Q", value % 2**64) for value in values)


def _reals(*values: ArrayLike) -> bytes:
    return b"".join(np.asarray(value, "<f8").tobytes() for value in values)


def _curve(keys: list[tuple[float, float]] | list[tuple[float, Rgba]]) -> bytes:
    return _integers(len(keys)) + _reals([key for key, _ in keys], [value for _, value in keys])


def _value(value: Range | Curve) -> bytes:
    if isinstance(value, list):
        return _reals(0, 0) + _curve(value)
    return _reals(value if isinstance(value, tuple) else (value, value)) + _curve([])


def _trajectory(origin: Vector | Trajectory) -> bytes:
    path = origin if isinstance(origin, Trajectory) else Trajectory([0], [origin])
    jumps = np.zeros(len(path.times_us), np.uint8)
    jumps[list(path.teleports)] = 1
    samples = _integers(len(jumps)) + _reals(path.times_us, path.positions)
    rotations = _integers(0) if path.rotations is None else _integers(1) + _reals(path.rotations)
    return samples + rotations + jumps.tobytes()


def _schedule(schedule: Schedule) -> bytes:
    keys = [(time_us, int(rate * RATE_SCALE)) for time_us, rate in schedule.rates]
    packed = _integers(schedule.interpolation == "linear", schedule.loop_us or 0)
    for events in (keys, schedule.bursts):
        packed += _integers(len(events)) + np.array(events, "<i8").tobytes()
    return packed


def _mesh(mesh: Mesh, velocity_share: float) -> bytes:
    times_us = np.empty(0) if mesh.times_us is None else mesh.times_us
    samples = _integers(len(times_us)) + _reals(times_us)
    vertices = _integers(mesh.vertices.shape[-2]) + _reals(mesh.vertices)
    triangles = _integers(len(mesh.triangles)) + mesh.triangles.astype("<u4").tobytes()
    return b"".join([_reals(velocity_share), samples, vertices, triangles])


def _shape_stages(effect: Effect) -> Iterator[_Stage]:
    match effect.shape:
        case Box(size=size):
            yield "box", _reals(size)
        case Disc(radius=radius, inner=inner):
            yield "cylinder", _reals(radius, inner, 0)
        case Cylinder(radius=radius, inner=inner, height=height):
            yield "cylinder", _reals(radius, inner, height)
        case Sphere() as sphere:
            inner = sphere.radius if sphere.inner is None else sphere.inner
            yield "sphere", _reals(sphere.radius, inner)
        case Mesh() as mesh:
            yield "surface", _mesh(mesh, effect.inherit_velocity)


def _launch_stages(effect: Effect) -> Iterator[_Stage]:
    yield "direction", _reals(effect.direction) + _integers("heading" in effect.inherit)
    yield "velocity", _reals(effect.velocity, effect.inherit_velocity if effect.parent else 0)
    yield from _shape_stages(effect)
    if effect.speed not in (0, (0, 0)):
        yield "cone", _value(effect.speed) + _reals(effect.cone_deg)
    if effect.radial_speed != 0:
        yield "radial_speed", _value(effect.radial_speed)
    if effect.space == "world" and effect.origin != (0, 0, 0):
        yield "origin", _trajectory(effect.origin) + _reals(effect.inherit_velocity)
    if effect.origin_radius or effect.velocity_spread:
        yield "scatter", _reals(effect.origin_radius, effect.velocity_spread)


def _path_stages(effect: Effect) -> Iterator[_Stage]:
    bounce = effect.bounce
    if effect.kill_plane:
        yield "kill_plane", _reals(effect.kill_plane)
    if bounce:
        fields = _reals(bounce.point, bounce.normal, bounce.restitution, bounce.friction)
        yield "bounce", fields + _integers(bounce.most)
    yield "forces", _reals(effect.acceleration, effect.drag, effect.wind)


def _displacement_stages(effect: Effect) -> Iterator[_Stage]:
    orbit, turbulence = effect.orbit, effect.turbulence
    if orbit:
        yield "orbit", _reals(orbit.axis) + _value(orbit.speed_deg) + _value(orbit.radius)
    if turbulence and turbulence.amplitude:
        times = _integers(turbulence.period_us or 0, turbulence.ramp_us)
        yield "turbulence", _reals(turbulence.amplitude, turbulence.wavelength) + times
    if effect.space == "local":
        yield "carrier", _trajectory(effect.origin)


def _appearance_stages(effect: Effect) -> Iterator[_Stage]:
    yield "size", _value(effect.size)
    yield "color", _curve(effect.color if isinstance(effect.color, list) else [(0.0, effect.color)])
    if effect.size_scale != 1:
        yield "size_scale", _value(effect.size_scale)
    if effect.tint:
        yield "tint", _integers(len(effect.tint)) + _reals(effect.tint)
    if effect.opacity != 1:
        yield "opacity", _value(effect.opacity)
    if "tint" in effect.inherit or "size_scale" in effect.inherit:
        yield "inherit", _integers("tint" in effect.inherit, "size_scale" in effect.inherit)
    if effect.rotation_deg is not None or effect.spin_deg is not None:
        yield "rotation", _value(effect.rotation_deg or 0) + _value(effect.spin_deg or 0)


def _effect(effect: Effect, parent_place: int) -> Iterator[bytes]:
    yield _integers(parent_place, effect.trigger == "death", effect.seed, effect.emitter_id)
    yield _integers(*effect.lifetime_us, effect.repeat_us or 0)
    yield _schedule(effect.rate)
    phases = _launch_stages, _path_stages, _displacement_stages, _appearance_stages
    stages = [stage for phase in phases for stage in phase(effect)]
    yield _integers(len(stages))
    for name, fields in stages:
        yield struct.pack("16s", name.encode())
        yield fields


def family_of(effect: Effect) -> list[Effect]:
    """The effect and its ancestors, the eldest first."""
    return [*family_of(effect.parent), effect] if effect.parent else [effect]


def packed_family(effect: Effect) -> bytes:
    family = family_of(effect)
    parts = [b"partsort", _integers(_core.PS_VERSION, len(family))]
    for index, generation in enumerate(family):
        parts += _effect(generation, parent_place=index)  # places count from 1, and 0 is none
    return b"".join(parts)
