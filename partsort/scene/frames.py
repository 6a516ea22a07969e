"""The frames at which a scene is shown, when none are asked for."""

from __future__ import annotations

import math
from fractions import Fraction

from ..base import arguments
from ..base.arguments import INT64_MAX
from ..emit.effect import reach_us, repeats_us
from ..formats.sequence import MAX_FRAMES
from .scene import Scene

_LONGEST_PREVIEW_US = 10_000_000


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


def preview_frames(scene: Scene) -> range:
    """Frames for a scene that has none: enough for the effects to fill up, and then be watched."""
    longest_us = max(effect.lifetime_us[1] for effect in scene.effects)
    span_us = min(2 * longest_us, _LONGEST_PREVIEW_US)
    if scene.instances is not None:
        last_start_us = int(scene.instances["start_us"].max(initial=0))
        span_us = min(span_us + last_start_us, _LONGEST_PREVIEW_US)
    count = math.ceil(scene.fps * span_us / 10**6)
    if count > MAX_FRAMES:
        raise ValueError(
            f"the scene has no frames, and at its fps {span_us / 10**6:g} seconds are more than "
            f"{MAX_FRAMES:,} frames; choose some, such as 1-100, or lower the fps"
        )
    first = math.floor(scene.start_frame) + 1
    return range(first, first + count)
