"""A box that holds an effect's sprites for every seed, by arithmetic on intervals.

A box is an array of shape (..., 2, 3): its least corner and its greatest. Only the four operations
and square roots are used, so that every machine packs the same bytes.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Records
from ..base.field_types import Curve, Range
from ..look.look import Look
from .effect import Effect, orients_quads
from .motions import Bounce, Orbit
from .shapes import Box, Cylinder, Disc, Mesh, Sphere
from .trajectory import Trajectory

_AGES = 32  # a life is cut into this many stretches, each with its own box
_WAVES_REACH = 2.83  # how far turbulence can displace along an axis, over its amplitude
_MOST_TURNS = 1.4  # of turbulence's shortest wave, in one wavelength
_ROUNDING = 1e-5


class _Motion(NamedTuple):
    """For each stretch of age, the boxes of the positions and of the velocities."""

    places: Array
    velocities: Array


def _hull(points: ArrayLike) -> Array:
    flat = np.reshape(np.asarray(points, np.float64), (-1, 3))
    return np.stack([flat.min(axis=0), flat.max(axis=0)])


def _around(reach: ArrayLike) -> Array:
    """The box from -reach to reach."""
    return np.stack(np.broadcast_arrays(np.negative(reach), reach, np.zeros(3))[:2], axis=-2)


def _times(box: Array, factors: ArrayLike) -> Array:
    """The product of a box and an interval, whose two ends are in the last axis of `factors`."""
    products = box[..., None] * np.asarray(factors)[..., None, None, :]
    return np.stack([products.min(axis=(-3, -1)), products.max(axis=(-3, -1))], axis=-2)


def _along(box: Array, unit: Array) -> Array:
    """The least and the greatest product of a box's points with a vector."""
    return np.asarray(np.sort(box * unit, axis=-2).sum(axis=-1))


def _across(box: Array, unit: Array) -> Array:
    """The box of the points' parts at right angles to a unit vector."""
    return np.stack([_along(box, row) for row in np.eye(3) - np.outer(unit, unit)], axis=-1)


def _farthest(box: Array) -> Array:
    return np.asarray(np.sqrt(np.square(box).max(axis=-2).sum(axis=-1, keepdims=True)))


def _unit(vector: ArrayLike) -> Array:
    scaled = np.divide(vector, np.abs(vector).max())
    return np.asarray(scaled / math.sqrt(np.square(scaled).sum()))


def _disc(unit: Array) -> Array:
    """How far a disc of radius 1 that lies across a unit vector reaches along each axis."""
    return np.asarray(np.sqrt(np.maximum(1 - unit * unit, 0)))


def _ends(value: Range | Curve) -> tuple[float, float]:
    numbers = [number for _, number in value] if isinstance(value, list) else np.ravel(value)
    return min(numbers), max(numbers)


def _largest(value: Range | Curve) -> float:
    return max(map(abs, _ends(value)))


def _turned(box: Array, rotations: Array | None) -> Array:
    """A box that holds this one under any of the rotations, and between them."""
    if rotations is None:
        return box
    turns_about = rotations[:, :3].any(axis=0)
    if turns_about.sum() != 1:
        return _around(_farthest(box)) if turns_about.any() else box
    return np.where(turns_about, box, _around(_farthest(box * ~turns_about)))


def _velocities_of(times_us: Array | None, places: Array) -> Array:
    """The box of the velocities between samples, and of standing still."""
    if times_us is None:
        return np.zeros((2, 3))
    seconds = np.diff(times_us).reshape(-1, *[1] * (places.ndim - 1)) / 1e6
    return _hull([*(np.diff(places, axis=0) / seconds).reshape(-1, 3), (0, 0, 0)])


def _path_of(effect: Effect) -> Trajectory:
    origin = effect.origin
    return origin if isinstance(origin, Trajectory) else Trajectory([0], [origin])


def _launch(effect: Effect) -> tuple[Array, Array]:
    """The offsets from the origin and the velocities, in the origin's frame."""
    shape, aim = effect.shape, _unit(effect.direction)
    has_aim = "heading" not in effect.inherit and not isinstance(shape, Sphere | Mesh)
    offsets, outward = np.zeros((2, 3)), np.ones(3)
    velocities = _hull(effect.velocity)
    match shape:
        case Box():
            offsets = _around(np.divide(shape.size, 2))
        case Sphere():
            offsets = _around(shape.radius)
        case Mesh():
            offsets = _hull(shape.vertices)
            moving = _velocities_of(shape.times_us, shape.vertices)
            velocities += _times(moving, [effect.inherit_velocity])
        case Disc() | Cylinder():
            half_height = shape.height / 2 if isinstance(shape, Cylinder) else 0
            across, along = (_disc(aim), abs(aim)) if has_aim else (outward, outward)
            offsets = _around(shape.radius * across + half_height * along)
            outward = outward if half_height else across

    aims = _around(1.0)
    if has_aim:
        angle, cosine = effect.cone_deg * math.pi / 180, 1.0
        for term in range(24, 0, -2):  # the cosine's series
            cosine = 1 - cosine * angle * angle / (term * (term - 1))
        sine, signed = math.sqrt(max(1 - cosine * cosine, 0)), np.stack([-aim, aim])
        aims = np.where(signed >= cosine, 1, signed * cosine + _disc(aim) * sine) * [[-1], [1]]
    velocities += _times(aims, _ends(effect.speed))
    return offsets, velocities + _around(_largest(effect.radial_speed) * outward)


def _drag_weights(drag: float, seconds: Array) -> tuple[Array, Array, Array]:
    """What is left of a velocity, and how far a unit velocity and a unit pull have carried."""
    decays = drag * seconds
    small = np.minimum(decays, 80) / 4096
    left = 1 / (1 + small * (1 + small / 2 * (1 + small / 3)))
    for _ in range(12):
        left = left * left
    is_slight, divisor = decays < 1e-3, np.maximum(decays, 1e-3)
    coasted = np.where(is_slight, 1 - decays / 2, (1 - left) / divisor)
    pulled = np.where(is_slight, 0.5 - decays / 6, (1 - coasted) / divisor)
    return left, seconds * coasted, seconds * seconds * pulled


def _orbited(orbit: Orbit, effect: Effect, free: _Motion) -> _Motion:
    axis, scale = _unit(orbit.axis), _largest(orbit.radius)
    radii, speeds = (_farthest(_across(box, axis)) for box in free)
    growth = 0.0
    if isinstance(orbit.radius, list) and len(orbit.radius) > 1:
        lives, scales = np.diff(orbit.radius, axis=0).T
        growth = np.abs(scales / lives).max() * 1e6 / effect.lifetime_us[0]
    speeds = scale * (speeds + radii * _largest(orbit.speed_deg) * math.pi / 180) + radii * growth
    return _Motion(
        *(
            _times(_hull(axis), _along(box, axis)) + _around(reach * _disc(axis))
            for box, reach in zip(free, (scale * radii, speeds), strict=True)
        )
    )


def _bounced(
    bounce: Bounce, effect: Effect, births: _Motion, pull: Array, free: _Motion
) -> _Motion:
    """Impacts and friction only slow a particle along the plane, and give it no energy across."""
    normal, seconds = _unit(bounce.normal), effect.lifetime_us[1] / 1e6
    _, coasted, pulled = map(float, _drag_weights(effect.drag, np.array(seconds)))
    level, away = (normal * bounce.point).sum(), (normal * pull).sum()
    lowest, highest = _along(births.places, normal) - level
    speed, height = abs(_along(births.velocities, normal)).max(), max(highest, 0)
    rise = speed * seconds + max(away, 0) * pulled
    rise = min(rise, speed * speed / (-2 * away)) if away < 0 else rise
    sliding, pull_along = _across(births.velocities, normal), _across(_hull(pull), normal)
    places = _across(births.places, normal) + _times(_hull(normal), [level, level + height + rise])
    places += _times(sliding, [0, coasted]) + _times(pull_along, [0, pulled])
    velocities = _times(sliding, [0, 1]) + _times(pull_along, [0, coasted])
    velocities += _around((speed + abs(away) * coasted) * abs(normal))
    if lowest < -1e-12 * (abs(births.places).max() + abs(level)):  # some may stay behind the plane
        places = _hull([places, *free.places])
    return _Motion(*(np.broadcast_to(box, free.places.shape) for box in (places, velocities)))


def _in_front(places: Array, births: Array, point: ArrayLike, normal: Array) -> Array:
    """Cuts off what is behind a kill plane. A box with nothing left becomes that of the births."""
    spare = _along(places, normal)[:, 1:] - (normal * point).sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        least = np.where(
            normal > 0, np.fmax(places[:, 0], places[:, 1] - spare / normal), places[:, 0]
        )
        most = np.where(
            normal < 0, np.fmin(places[:, 1], places[:, 0] - spare / normal), places[:, 1]
        )
    return np.where(spare[:, None] < 0, births, np.stack([least, most], axis=1))


def _swirled(effect: Effect, motion: _Motion) -> _Motion:
    swirl = effect.turbulence
    if not swirl:
        return motion
    reach = _WAVES_REACH * swirl.amplitude
    turns = _MOST_TURNS / swirl.wavelength * _farthest(motion.velocities)
    turns += 1e6 / swirl.period_us if swirl.period_us else 0
    change = 2 * math.pi * turns + (1.5e6 / swirl.ramp_us if swirl.ramp_us else 0)
    return _Motion(motion.places + _around(reach), motion.velocities + _around(reach * change))


def _carried(path: Trajectory, local: _Motion) -> _Motion:
    velocities = _turned(local.velocities, path.rotations)
    velocities = velocities + _velocities_of(path.times_us, path.positions)
    if path.rotations is not None and len(path.times_us) > 1:
        # An arc between two samples is at most a half turn.
        velocities += _around(
            _farthest(local.places) * math.pi * 1e6 / np.diff(path.times_us).min()
        )
    return _Motion(_turned(local.places, path.rotations) + _hull(path.positions), velocities)


def _sources(effect: Effect) -> _Motion:
    """One box for where particles start from, and one for how that place moves."""
    if not effect.parent:
        path = _path_of(effect) if effect.space == "world" else Trajectory([0], [(0, 0, 0)])
        return _Motion(_hull(path.positions), _velocities_of(path.times_us, path.positions))
    least_us, most_us = effect.parent.lifetime_us
    waits = effect.trigger == "death" and not effect.parent.kill_plane
    first = min(least_us * _AGES // most_us, _AGES - 1) if waits else 0
    places, velocities = (_hull(boxes[first:]) for boxes in _motion(effect.parent))
    offset = _hull(_path_of(effect).positions)
    turns = "heading" in effect.inherit
    return _Motion(places + (_around(_farthest(offset)) if turns else offset), velocities)


def _motion(effect: Effect) -> _Motion:
    sources, (offsets, velocities) = _sources(effect), _launch(effect)
    rotations = _path_of(effect).rotations if effect.space == "world" else None
    offsets = _turned(offsets, rotations) + _around(effect.origin_radius)
    velocities = _turned(velocities, rotations) + _around(effect.velocity_spread)
    velocities += _times(sources.velocities, [effect.inherit_velocity])

    seconds = np.arange(_AGES + 1) * (effect.lifetime_us[1] / 1e6 / _AGES)
    left, coasted, pulled = (
        np.stack([weights[:-1], weights[1:]], axis=1)
        for weights in _drag_weights(effect.drag, seconds)
    )
    motion = _Motion(offsets + _times(velocities, coasted), _times(velocities, left))
    if effect.orbit:
        motion = _orbited(effect.orbit, effect, motion)
    pull = np.add(effect.acceleration, np.multiply(effect.wind, effect.drag))
    motion = _Motion(
        motion.places + sources.places + _times(_hull(pull), pulled),
        motion.velocities + _times(_hull(pull), coasted),
    )
    births = _Motion(sources.places + offsets, velocities)
    if effect.bounce:
        motion = _bounced(effect.bounce, effect, births, pull, motion)
    if effect.kill_plane:
        point, normal = effect.kill_plane
        places = _in_front(motion.places, births.places, point, _unit(normal))
        places[0] = _hull([places[0], births.places])  # one that is born dead still has children
        motion = motion._replace(places=places)
    motion = _swirled(effect, motion)
    return _carried(_path_of(effect), motion) if effect.space == "local" else motion


def _largest_scale(effect: Effect) -> float:
    parent = effect.parent if "size_scale" in effect.inherit else None
    return _largest(effect.size_scale) * (_largest_scale(parent) if parent else 1)


def _sprites(effect: Effect, look: Look) -> Array:
    places, velocities = _motion(effect)
    reach = (
        _largest(effect.size)
        * _largest_scale(effect)
        * math.sqrt(2 if look.ribbon else 1 + look.aspect * look.aspect)
        / 2
    )
    level_normal = None if orients_quads(effect) else look.normal
    quads = _around(reach * _disc(_unit(level_normal)) if level_normal else reach)
    return _hull(places + quads + _times(velocities, [-look.stretch_us / 1e6, 0]))


def _with_room_for_rounding(box: Array) -> Array:
    padded = box + _around(_ROUNDING * abs(box).max())
    return np.where(np.isnan(padded), _around(np.inf), padded)


def bounds_of(effects_and_looks: list[tuple[Effect, Look]]) -> Array:
    """The box of one playing of some effects."""
    with np.errstate(over="ignore", invalid="ignore"):
        return _with_room_for_rounding(_hull([_sprites(*pair) for pair in effects_and_looks]))


def placed_bounds(box: Array, instances: Records) -> Array:
    """The box that holds a box wherever the instances place it."""
    if not len(instances):
        return np.zeros((2, 3))
    axes, real_parts = instances["rotation"][:, :3], instances["rotation"][:, 3:]
    with np.errstate(over="ignore", invalid="ignore"):
        hulls = []
        for corner in np.stack(np.meshgrid(*box.T), axis=-1).reshape(8, 3):
            twice = 2 * np.cross(axes, corner)
            turned = corner + real_parts * twice + np.cross(axes, twice)
            hulls.append(_hull(turned * instances["scale"][:, None] + instances["position"]))
        return _with_room_for_rounding(_hull(hulls))
