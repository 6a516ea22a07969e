"""Settings that are valid, but cannot do what their author must have meant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .shapes import Disc, Mesh, Sphere
from .trajectory import Trajectory

if TYPE_CHECKING:
    from .effect import Effect


def _varies(number_or_range: object) -> bool:
    return isinstance(number_or_range, tuple) and number_or_range[0] != number_or_range[1]


def _has_speed(effect: Effect) -> bool:
    return effect.speed not in (0, (0, 0))


def _random_settings(effect: Effect) -> set[str]:
    """Those for which each particle draws random numbers."""
    draws = {
        name: _varies(getattr(effect, name))
        for name in ("lifetime_us", "speed", "size_scale", "rotation_deg", "spin_deg")
    }
    draws["origin_radius"] = effect.origin_radius > 0
    draws["velocity_spread"] = effect.velocity_spread > 0
    draws["cone_deg"] = effect.cone_deg > 0 and _has_speed(effect)
    draws["shape"] = effect.shape is not None
    return {name for name, is_drawn in draws.items() if is_drawn}


def _idle_settings(effect: Effect) -> Iterator[str]:
    if any(effect.wind) and not effect.drag:
        yield "wind does nothing without drag, which is how the air carries a particle"
    if effect.cone_deg and not _has_speed(effect):
        yield "cone_deg does nothing without speed; it does not scatter velocity"
    if effect.direction != (0, 1, 0) and not isinstance(effect.shape, Disc):
        if isinstance(effect.shape, Sphere | Mesh):
            yield "direction does nothing on a sphere or a mesh, whose births follow its normals"
        elif not _has_speed(effect):
            yield "direction does nothing without speed; it does not turn velocity"
    if effect.inherit_velocity and not effect.parent and not isinstance(effect.origin, Trajectory):
        yield "inherit_velocity does nothing without a parent, or an origin that moves"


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


def doubts_about(effect: Effect) -> list[str]:
    """A sentence for each, to warn with."""
    return [*_idle_settings(effect), *_shared_randomness(effect)]
