"""The demo's picture."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .. import (
    Camera,
    Effect,
    Trajectory,
    crossfade,
    positions,
    sort_particles,
    viz,
)
from ..base.arrays import Array
from ..base.atomic import atomic
from ..draw.pixel_audit import PixelAuditor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = (420, 420)
_FRAME_US, _NOW_US = 125_000, 2_000_000
_WHITE_POP = 48  # levels
_BACKGROUND = "#0d0f17"


def _trails() -> tuple[Array, Array]:
    """A sparkler as an engine emits it at 8 frames a second, and as partsort does."""
    times = np.arange(0, _NOW_US + 1, 5000)
    turn, radius = times * 4.6e-6, 0.25 + times * 0.62e-6
    path = Trajectory(times, np.c_[radius * np.cos(turn), radius * np.sin(turn), 0 * turn])
    exact = Effect(
        2400,
        lifetime_us=_NOW_US,
        origin=path,
        origin_radius=0.02,
        velocity_spread=0.11,
        size=[(0, 0.13), (1, 0.06)],
        color=[(0, (1, 1, 0.85, 0.9)), (0.35, (1, 0.6, 0.1, 0.7)), (1, (0.8, 0.1, 0.25, 0.25))],
    ).at(_NOW_US)
    # The usual mistake: every birth happens at its frame's end, where the emitter is by then.
    born_us = _NOW_US - exact["age_us"]
    late_us = np.ceil(born_us / _FRAME_US) * _FRAME_US
    velocity = np.c_[exact["vx"], exact["vy"], exact["vz"]]
    moved = (
        positions(exact)
        + path.position_at(late_us)
        - path.position_at(born_us)
        - velocity * (late_us - born_us)[:, None] / 1e6
    )
    clumped = exact.copy()
    clumped["x"], clumped["y"], clumped["z"] = moved.T
    return clumped, exact


def _smoke() -> Array:
    """Large sprites of two colours, mixed through a ball."""
    clouds = [
        Effect(35, lifetime_us=10**6, origin_radius=1.05, size=1.3, color=color, emitter_id=number)
        for number, color in enumerate([(1, 0.5, 0.1, 0.9), (0.1, 0.4, 1, 0.9)])
    ]
    return np.concatenate([cloud.at(10**6) for cloud in clouds])


def _worst_pops(smoke: Array, sort: Callable[..., Array], cameras: list[Camera]) -> Array:
    """The largest pop of each pixel along the cameras' path, in levels of 255."""
    auditor, worst = PixelAuditor("view", _SIZE), np.zeros(_SIZE)
    for camera in cameras:
        auditor.add((smoke, sort(smoke, camera=camera)), camera)
        worst = np.maximum(worst, auditor.pops)
    return worst


def draw(output: Path) -> list[float]:
    """Writes four panels: clumped and exact births, and the pops of two orders.

    Returns the worst pop of each order.
    """
    from matplotlib.figure import Figure  # after viz, which says how to install it

    figure = Figure(figsize=(13, 4), facecolor=_BACKGROUND, layout="constrained")
    axes = figure.subplots(1, 4)
    camera = Camera.look_at((0, 0, 4), (0, 0, 0), fov_y_deg=44)

    def label(ax: Axes, title: str, note: str, good: bool) -> None:
        ax.set(xticks=[], yticks=[], frame_on=False)
        ax.set_title(title, color="#7ee2a8" if good else "#ff8d85", fontsize=13)
        ax.set_xlabel(note, color="0.75", fontsize=10)

    titles = ("Born at the frame's end", "Born at their true times")
    for ax, trail, title, good in zip(axes, _trails(), titles, (False, True), strict=False):
        made_by = "Effect.at" if good else "the usual engine loop"
        ax.imshow(viz.render(trail[sort_particles(trail, camera=camera)], camera, size=_SIZE))
        label(ax, title, f"a moving emitter at 8 frames a second\n{made_by}", good)

    smoke, turns = _smoke(), np.radians(np.arange(-12, 13) / 2)
    orbit = [
        Camera.look_at((4 * np.sin(t), 0, 4 * np.cos(t)), (0, 0, 0), fov_y_deg=44) for t in turns
    ]
    sorts: dict[str, Callable[..., Array]] = {
        "Sorted exactly": sort_particles,
        "Cross-faded": partial(crossfade, depth_step=0.1, pivot=(0, 0, 0)),
    }
    worst_pops = []
    for ax, (title, sort), good in zip(axes[2:], sorts.items(), (False, True), strict=True):
        pops = _worst_pops(smoke, sort, orbit)
        ax.imshow(
            viz.render(smoke, camera, size=_SIZE, order=sort(smoke, camera=camera)), alpha=0.7
        )
        ax.imshow(np.dstack([np.ones((*_SIZE, 3)), np.clip(pops / _WHITE_POP, 0, 1)]))
        worst_pops.append(float(pops.max()))
        worst = f"the worst is {pops.max():.0f} levels of 255"
        label(ax, title, f"an orbiting camera; white shows the pops\n{worst}", good)
    with atomic(output) as file:
        figure.savefig(file, dpi=100)
    return worst_pops
