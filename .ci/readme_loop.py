"""Runs 100,000 frames of the README's loop, and fails if references to None, True or False are lost
or leaked. It needs a Python before 3.12, since later ones do not count those references."""

import gc
import sys

import partsort

FRAMES = 100_000
# A wheel that loses references would abort Python before the end. These spare ones let it report.
SPARE_REFERENCES = [None, True, False] * 100 * FRAMES

smoke = partsort.Effect(50, lifetime_us=2_000_000, velocity=(0, 1, 0), velocity_spread=0.3)
camera = partsort.Camera.look_at((0, 1, 5), (0, 1, 0))
sorter = partsort.SteadySorter(tolerance=0.01)


def references_after(frames):
    for frame in frames:
        particles = smoke.at(partsort.frame_time_us(frame, 24))
        sorter.sort(particles, camera=camera)
        partsort.crossfade(particles, 0.05, camera=camera)
    gc.collect()
    sys._clear_type_cache()  # each of its empty slots refers to None
    return {repr(constant): sys.getrefcount(constant) for constant in (None, True, False)}


if sys.getrefcount(None) >= 2**30:
    sys.exit("this Python does not count references to None")
before = references_after(range(1, 101))  # the first frames fill caches
after = references_after(range(101, 101 + FRAMES))
changes = {name: after[name] - before[name] for name in before}
print(f"references gained in {FRAMES:,} frames: {changes}", flush=True)
sys.exit(any(changes.values()))
