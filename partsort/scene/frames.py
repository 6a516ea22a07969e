"""The frames at which a scene is shown, when none are asked for."""

from __future__ import annotations

import itertools
import math
from fractions import Fraction

from ..base import arguments
from ..base.arguments import INT64_MAX
from ..base.arrays import Records
from ..emit.effect import Effect, reach_us, repeats_us
from ..emit.stages import family_of
from ..emit.trajectory import Trajectory
from ..formats.sequence import MAX_FRAMES
from .scene import Scene

_LONG_SECONDS, _OPENING_SECONDS = 60, 10


def loop_frames(scene: Scene, count: int) -> list[Fraction]:
    """Subframes that are evenly spaced over one filled repeat. Empty unless the scene repeats."""
    repeats, instances = repeats_us(scene.effects), scene.instances
    if None in repeats or (instances is not None and (instances["stop_us"] < INT64_MAX).any()):
        return []
    repeat_us, filled_us = math.lcm(*filter(None, repeats)), reach_us(scene.effects)
    if instances is not None:
        filled_us += int(instances["start_us"].max(initial=0))
    # A whole number of repeats, so that the first frame is the loop's own beginning.
    first_us = math.ceil(Fraction(filled_us, repeat_us)) * repeat_us
    if first_us + repeat_us > INT64_MAX:
        raise ValueError(
            "the effects never repeat together; give them one repeat, or choose frames"
        )
    start_frame = arguments.as_meant("start_frame", scene.start_frame)
    times_us = (first_us + Fraction(index * repeat_us, count) for index in range(count))
    return [start_frame + time_us * scene.fps / 10**6 for time_us in times_us]


def _emission_us(effect: Effect) -> tuple[int, bool]:
    """When an effect with no parent has played its schedule once, and whether it then ends."""
    schedule = effect.rate
    if loop_us := max(effect.repeat_us or 0, schedule.loop_us or 0):
        return loop_us, False
    events = [*schedule.rates, *schedule.bursts]
    return max((time_us for time_us, _ in events), default=0), not any(
        rate for _, rate in schedule.rates[-1:]
    )


def _span_us(effect: Effect, instances: Records | None) -> int:
    """The time until an effect has ended, or else has shown all that it does."""
    eldest, reach = family_of(effect)[0], reach_us([effect])
    once_us, ends = _emission_us(eldest)
    path_us = int(eldest.origin.times_us[-1]) if isinstance(eldest.origin, Trajectory) else 0
    endless_us = max(once_us, path_us, 2 * effect.lifetime_us[1], reach)

    def end_us(start_us: int, stop_us: int) -> int:
        last_birth_us = min(start_us + once_us, stop_us) if ends else stop_us
        return last_birth_us + reach if last_birth_us < INT64_MAX else start_us + endless_us

    plays = [(0, INT64_MAX)] if instances is None else instances[["start_us", "stop_us"]].tolist()
    return max(itertools.starmap(end_us, plays), default=0)


def _whole_frames(scene: Scene) -> range:
    """The frames up to a scene's end, however many they are.

    A scene with no end runs until its schedules and paths have played once, and for two lifetimes
    at least.
    """
    span_us = max(_span_us(effect, scene.instances) for effect in scene.effects)
    first = math.floor(scene.start_frame) + 1
    return range(first, first + max(math.ceil(scene.fps * span_us / 10**6), 1))


def typical_frames(scene: Scene, last_shown: float | None) -> range:
    """The frames that stand for a scene that states none, when a camera is chosen for it.

    Particles that live for hours may grow too many or too far apart to look at, so a long scene is
    judged by its opening. Empty if a frame after that opening is shown.
    """
    frames = _whole_frames(scene)
    if frames.stop - frames.start <= _LONG_SECONDS * scene.fps:
        return frames
    opening = frames[: math.ceil(_OPENING_SECONDS * scene.fps)]
    return opening if (last_shown or 0) < opening.stop else range(0)


def preview_frames(scene: Scene) -> range:
    """The frames of a scene that states none. Too many are refused."""
    frames = _whole_frames(scene)
    if (count := frames.stop - frames.start) > MAX_FRAMES:
        raise ValueError(
            f"the scene has no frames, and at its fps {float(count / scene.fps):g} seconds are "
            f"more than {MAX_FRAMES:,} frames; choose some, such as 1-100, or lower the fps"
        )
    return frames
