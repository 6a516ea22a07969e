"""An effect's settings, lowered onto the core's stages and packed for its loader.

docs/pscene.md describes the packed form, and each stage's C file reads its own part.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final, TypeAlias

import numpy as np

from ..base.arguments import Vector
from ..base.field_types import Curve, Range
from ..base.packing import pack_curve, pack_integers, pack_name, pack_reals
from .schedule import RATE_SCALE, Schedule
from .shapes import Box, Cylinder, Disc, Mesh, Sphere
from .trajectory import Trajectory

if TYPE_CHECKING:
    from .effect import Effect

#: In the order of ps_trigger.
TRIGGERS: Final = ("life", "death", "bounce")
#: The name of a kind of stage, and its packed fields.
_Stage: TypeAlias = tuple[str, bytes]


def _value(value: Range | Curve) -> bytes:
    if isinstance(value, list):
        return pack_reals(0, 0) + pack_curve(value)
    return pack_reals(value if isinstance(value, tuple) else (value, value)) + pack_curve([])


def _trajectory(origin: Vector | Trajectory) -> bytes:
    path = origin if isinstance(origin, Trajectory) else Trajectory([0], [origin])
    jumps = np.zeros(len(path.times_us), np.uint8)
    jumps[list(path.teleports)] = 1
    samples = pack_integers(len(jumps)) + pack_reals(path.times_us, path.positions)
    rotations = (
        pack_integers(0)
        if path.rotations is None
        else pack_integers(1) + pack_reals(path.rotations)
    )
    return samples + rotations + jumps.tobytes()


def _schedule(schedule: Schedule) -> bytes:
    keys = [(time_us, int(rate * RATE_SCALE)) for time_us, rate in schedule.rates]
    packed = pack_integers(schedule.interpolation == "linear", schedule.loop_us or 0)
    for events in (keys, schedule.bursts):
        packed += pack_integers(len(events)) + np.array(events, "<i8").tobytes()
    return packed


def _mesh(mesh: Mesh, velocity_share: float) -> bytes:
    times_us = np.empty(0) if mesh.times_us is None else mesh.times_us
    samples = pack_integers(len(times_us)) + pack_reals(times_us)
    vertices = pack_integers(mesh.vertices.shape[-2]) + pack_reals(mesh.vertices)
    triangles = pack_integers(len(mesh.triangles)) + mesh.triangles.astype("<u4").tobytes()
    return b"".join([pack_reals(velocity_share), samples, vertices, triangles])


def _shape_stages(effect: Effect) -> Iterator[_Stage]:
    match effect.shape:
        case Box(size=size):
            yield "box", pack_reals(size)
        case Disc(radius=radius, inner=inner):
            yield "cylinder", pack_reals(radius, inner, 0)
        case Cylinder(radius=radius, inner=inner, height=height):
            yield "cylinder", pack_reals(radius, inner, height)
        case Sphere() as sphere:
            inner = sphere.radius if sphere.inner is None else sphere.inner
            yield "sphere", pack_reals(sphere.radius, inner)
        case Mesh() as mesh:
            yield "surface", _mesh(mesh, effect.inherit_velocity)


def _launch_stages(effect: Effect) -> Iterator[_Stage]:
    if effect.chance != 1:
        yield "chance", pack_reals(effect.chance)
    if effect.look and effect.look.ribbon:
        yield "ribbon", b""
    yield "direction", pack_reals(effect.direction) + pack_integers("heading" in effect.inherit)
    yield "velocity", pack_reals(effect.velocity, effect.inherit_velocity if effect.parent else 0)
    yield from _shape_stages(effect)
    if effect.speed not in (0, (0, 0)):
        yield "cone", _value(effect.speed) + pack_reals(effect.cone_deg)
    if effect.radial_speed != 0:
        yield "radial_speed", _value(effect.radial_speed)
    # An origin at zero still inherits the velocity of an instance's path.
    velocity_share = 0 if effect.parent else effect.inherit_velocity
    if effect.space == "world" and (effect.origin != (0, 0, 0) or velocity_share):
        yield "origin", _trajectory(effect.origin) + pack_reals(velocity_share)
    if effect.origin_radius or effect.velocity_spread:
        yield "scatter", pack_reals(effect.origin_radius, effect.velocity_spread)


def _path_stages(effect: Effect) -> Iterator[_Stage]:
    bounce = effect.bounce
    if effect.kill_plane:
        yield "kill_plane", pack_reals(effect.kill_plane)
    if bounce:
        fields = pack_reals(bounce.point, bounce.normal, bounce.restitution, bounce.friction)
        yield "bounce", fields + pack_integers(bounce.most)
    yield "forces", pack_reals(effect.acceleration, effect.drag, effect.wind)


def _displacement_stages(effect: Effect) -> Iterator[_Stage]:
    orbit, turbulence = effect.orbit, effect.turbulence
    if orbit:
        yield "orbit", pack_reals(orbit.axis) + _value(orbit.speed_deg) + _value(orbit.radius)
    if turbulence and turbulence.amplitude:
        times = pack_integers(turbulence.period_us or 0, turbulence.ramp_us)
        yield "turbulence", pack_reals(turbulence.amplitude, turbulence.wavelength) + times
    if effect.space == "local":
        yield "carrier", _trajectory(effect.origin)


def _appearance_stages(effect: Effect) -> Iterator[_Stage]:
    yield "size", _value(effect.size)
    yield (
        "color",
        pack_curve(effect.color if isinstance(effect.color, list) else [(0.0, effect.color)]),
    )
    if effect.size_scale != 1:
        yield "size_scale", _value(effect.size_scale)
    if effect.tint:
        yield "tint", pack_integers(len(effect.tint)) + pack_reals(effect.tint)
    if effect.opacity != 1:
        yield "opacity", _value(effect.opacity)
    if "tint" in effect.inherit or "size_scale" in effect.inherit:
        yield "inherit", pack_integers("tint" in effect.inherit, "size_scale" in effect.inherit)
    if effect.rotation_deg is not None or effect.spin_deg is not None:
        yield "rotation", _value(effect.rotation_deg or 0) + _value(effect.spin_deg or 0)
    if effect.tumble_deg is not None:
        yield "tumble", _value(effect.tumble_deg)


def _effect(effect: Effect, parent_place: int) -> Iterator[bytes]:
    yield pack_integers(
        parent_place, TRIGGERS.index(effect.trigger), effect.seed, effect.emitter_id
    )
    yield pack_integers(*effect.lifetime_us, effect.repeat_us or 0)
    yield _schedule(effect.rate)
    phases = _launch_stages, _path_stages, _displacement_stages, _appearance_stages
    stages = [stage for phase in phases for stage in phase(effect)]
    yield pack_integers(len(stages))
    for name, fields in stages:
        yield pack_name(name)
        yield fields


def family_of(effect: Effect) -> list[Effect]:
    """The effect and its ancestors, the eldest first."""
    return [*family_of(effect.parent), effect] if effect.parent else [effect]


def pack_effects(effects: Sequence[Effect]) -> tuple[bytes, list[int]]:
    """The section with these effects and their ancestors, each once; and each effect's index."""
    places: dict[bytes, int] = {}  # places count from 1, since 0 means no parent
    indices = []
    for effect in effects:
        place = 0
        for generation in family_of(effect):
            place = places.setdefault(b"".join(_effect(generation, place)), len(places) + 1)
        indices.append(place - 1)
    return b"".join([pack_name("effects"), pack_integers(len(places)), *places]), indices
