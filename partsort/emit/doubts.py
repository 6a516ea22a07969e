"""Warnings about an effect that is sound, but is probably not what its maker meant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import arguments
from ..base.arrays import Array
from ..base.value import fields_of
from .schedule import last_event_us
from .shapes import Cylinder, Disc, Mesh, Sphere
from .trajectory import Trajectory

if TYPE_CHECKING:
    from .effect import Effect


def largest(setting: Any) -> float:
    """The largest number in a setting. Fractions of life count too, which matters only below 1."""
    return max(map(largest, setting)) if isinstance(setting, list | tuple) else float(setting)


def _varies(setting: object) -> bool:
    """Whether a setting is a range whose ends differ."""
    match setting:
        case (float(least) | int(least), most):
            return bool(least != most)
    return False


def _has_speed(effect: Effect) -> bool:
    return effect.speed not in (0, (0, 0))


def _random_settings(effect: Effect) -> set[str]:
    """The names of the settings for which each particle draws random numbers."""
    draws = {name: _varies(getattr(effect, name)) for name in fields_of(type(effect))}
    draws["orbit"] = effect.orbit is not None and _varies(effect.orbit.speed_deg)
    draws["tint"] = len(effect.tint or ()) > 1
    draws["origin_radius"] = effect.origin_radius > 0
    draws["velocity_spread"] = effect.velocity_spread > 0
    draws["cone_deg"] = effect.cone_deg > 0 and _has_speed(effect)
    draws["shape"] = effect.shape is not None
    return {name for name, is_drawn in draws.items() if is_drawn}


def why_direction_is_idle(effect: Effect) -> str | None:
    if "heading" in effect.inherit and effect.origin != (0, 0, 0):
        return None  # the direction says how the heading turns the origin
    if isinstance(effect.shape, Sphere | Mesh):
        return "on a sphere or a mesh, whose births follow its normals"
    if not (_has_speed(effect) or isinstance(effect.shape, Disc | Cylinder)):
        return "without speed; it does not turn velocity"
    return None


def _idle_settings(effect: Effect) -> Iterator[str]:
    if any(effect.wind) and not effect.drag:
        yield "wind does nothing without drag, which is how the air carries a particle"
    if effect.cone_deg and not _has_speed(effect):
        yield "cone_deg does nothing without speed; it does not scatter velocity"
    reason = why_direction_is_idle(effect)
    if reason and effect.direction != (0, 1, 0):
        yield f"direction does nothing {reason}"


def _shared_randomness(effect: Effect) -> Iterator[str]:
    ancestor = effect.parent
    while ancestor is not None:
        shared = _random_settings(effect) & _random_settings(ancestor)
        if shared and (effect.seed, effect.emitter_id) == (ancestor.seed, ancestor.emitter_id):
            yield (
                f"an effect with its ancestor's seed and emitter_id draws the same random numbers "
                f"for {', '.join(sorted(shared))}; give it an emitter_id of its own"
            )
            return
        ancestor = ancestor.parent


def _late_bursts(effect: Effect) -> Iterator[str]:
    if effect.parent is None or effect.trigger != "life":
        return
    longest_us = effect.parent.lifetime_us[1]
    late_us = [time_us for time_us, count in effect.rate.bursts if count and time_us >= longest_us]
    if late_us:
        yield (
            f"the burst at {late_us[0] / 1e6:g} s never happens, since the parent lives for at "
            f'most {longest_us / 1e6:g} s; the trigger "death" counts from the end of its life'
        )


def _comes_round(times_us: Array, samples: Array, repeat_us: int) -> bool:
    """Whether some motion is still, or is sampled over a repeat at least, and repeats."""
    columns = samples.reshape(len(samples), -1).T
    if (columns == columns[:, :1]).all():
        return True
    first_us, last_us = max(int(times_us[0]), 0), int(times_us[-1]) - repeat_us
    if last_us < first_us:
        return False
    probes_us = np.concatenate([times_us, times_us - float(repeat_us)]).clip(first_us, last_us)
    slack = np.ptp(columns, axis=1).max() / 100  # for samples that are not a repeat apart
    gaps = (
        np.interp(probes_us + repeat_us, times_us, column) - np.interp(probes_us, times_us, column)
        for column in columns[:: len(columns) // 64 + 1]
    )
    return all(np.abs(gap).max() <= slack for gap in gaps)


def _broken_loop(effect: Effect) -> Iterator[str]:
    origin, shape, repeat_us = effect.origin, effect.shape, effect.repeat_us
    if not repeat_us:
        return
    motions = []
    if isinstance(origin, Trajectory):
        motions.append(("origin", origin.times_us, origin.positions))
        if origin.rotations is not None:
            # Products of a quaternion's parts are the same for both of its signs.
            products = origin.rotations[:, :, None] * origin.rotations[:, None, :]
            motions.append(("origin", origin.times_us, products))
    if isinstance(shape, Mesh) and shape.times_us is not None:
        motions.append(("mesh", shape.times_us, shape.vertices))
    for name, times_us, samples in motions:
        if not _comes_round(times_us, samples, repeat_us):
            yield f"the {name} does not loop as the effect repeats, so each repeat has a seam"
            return


def coarse_places(effect: Effect, farthest: float, scale: float = 1) -> Iterator[str]:
    """A warning if float32 is too coarse, `farthest` units out, for the sizes times `scale`."""
    sizes = [size for _, size in effect.size] if isinstance(effect.size, list) else effect.size
    size = largest(sizes) * largest(effect.size_scale) * scale
    step = float(np.spacing(np.float32(min(farthest, 1e38))))
    if 0 < size < step:
        yield (
            f"{farthest:g} units out, float32 positions go in steps of {step:g}, which is more "
            f"than the particles' size of {size:g}; make the effect near (0, 0, 0), and move the "
            "result"
        )


def warn_of_doubts(effect: Effect) -> None:
    arguments.doubt_unit("lifetime_us", effect.lifetime_us[1])
    arguments.doubt_unit("the schedule", last_event_us(effect.rate))
    if effect.turbulence:
        arguments.doubt_unit("period_us", effect.turbulence.period_us or 0)
    origin, shape = effect.origin, effect.shape
    places = [origin.positions if isinstance(origin, Trajectory) else np.array(origin)]
    places += [shape.vertices] if isinstance(shape, Mesh) else []
    farthest = sum(float(max(points.max(), -points.min())) for points in places)
    for doubt in (
        *_idle_settings(effect),
        *_shared_randomness(effect),
        *_late_bursts(effect),
        *_broken_loop(effect),
        *coarse_places(effect, farthest),
    ):
        arguments.warn(doubt)
