"""partsort demo: the pipeline, checked and timed; then a picture and a page of why it matters."""

from __future__ import annotations

import itertools
import time
import timeit
from pathlib import Path

import numpy as np

from .. import (
    Camera,
    Effect,
    Emitter,
    Trajectory,
    TransparentParticleSorter,
    audit_births,
    build_info,
    sort_particles,
)
from . import gallery

_RATE = 250_000
_FRAMES_MS = (16, 17, 16, 250, 3, 40, 16, 120, 17, 505, 16, 17)


def _check(claim: str, holds: bool) -> None:
    if not holds:
        raise RuntimeError(f"the demo's check failed: {claim}")
    print(f"  ok  {claim}")


def _run_pipeline() -> None:
    """Plays an effect in uneven frames, prints their costs, and checks the births and orders."""
    turns = np.linspace(0, 2 * np.pi, 61)
    circle = Trajectory(np.arange(61) * 20_000, np.c_[np.cos(turns), 0 * turns, np.sin(turns)])
    effect = Effect(
        _RATE,
        lifetime_us=10**6,
        origin=circle,
        velocity=(0, 4, 0),
        velocity_spread=1,
        acceleration=(0, -6, 0),
    )
    emitter, sorter = Emitter(_RATE, max_births=None), TransparentParticleSorter(0.01)
    camera = Camera.look_at((0, 2, 8), (0, 1, 0))
    frames = []
    print("frame ms    births     alive  effect and sort ms")
    for frame_ms, end_ms in zip(_FRAMES_MS, itertools.accumulate(_FRAMES_MS), strict=True):
        frames.append((end_ms * 1000, emitter.step(end_ms * 1000)))
        start = time.perf_counter()
        live = effect.at(end_ms * 1000)
        order = sorter.sort(live, camera=camera)
        spent_ms = (time.perf_counter() - start) * 1e3
        print(f"{frame_ms:8} {len(frames[-1][1]):9,} {len(live):9,} {spent_ms:19.1f}")

    print()
    births = np.concatenate([frame_births for _, frame_births in frames])
    at_once = Emitter(_RATE, max_births=None).step(emitter.clock_us)
    _check(
        "uneven frames gave the ids and times of one long step",
        np.array_equal(births[["id", "time_us"]], at_once[["id", "time_us"]]),
    )
    _check("every birth is in its frame, at its true age", not audit_births(frames, _RATE))
    table = {"id": live["id"].copy(), "view_depth": camera.depth(live)}
    calls = (
        lambda: sort_particles(table, 0.01),
        lambda: np.lexsort((table["id"], -np.rint(table["view_depth"] / np.float32(0.01)))),
    )
    ours_ms, numpy_ms = (min(timeit.repeat(call, number=1, repeat=5)) * 1e3 for call in calls)
    _check(
        f"the order is np.lexsort's, and takes {ours_ms:.1f} ms to its {numpy_ms:.1f}",
        all(np.array_equal(order, call()) for call in calls),
    )


def run(output: Path) -> None:
    """Prints the checks, draws the picture to `output`, and writes a page beside it."""
    info = build_info()
    print(f"partsort {info['version']}: {info['threads']} threads, {info['simd']}\n")
    _run_pipeline()
    # Only now, so that the checks above run without partsort[viz].
    from .. import viz
    from ..viz.page import keeps_users_page
    from .demo_picture import draw

    exact_pop, faded_pop = draw(output)
    _check(
        f"smoke pops by {exact_pop:.0f} levels of 255 when sorted, and {faded_pop:.0f} cross-faded",
        faded_pop < exact_pop / 3,
    )
    page = output.with_suffix(".html")
    print(f"\nwrote {output}: a clump and a pop, each beside its cure")
    if not keeps_users_page(page):
        viz.view(gallery.path_of("campfire"), orders=["exact", "crossfade"]).save(page)
        print(f"wrote {page}: a campfire under both orders; open it, press Play, and show pops")
