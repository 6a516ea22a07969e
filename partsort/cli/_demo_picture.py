"""The picture that heads the README."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from .. import (
    Camera,
    Effect,
    SteadySorter,
    Trajectory,
    TransparentParticleSorter,
    audit_order,
    positions,
    sort_particles,
    viz,
)
from .._arrays import Array
from .._atomic import atomic

_SIZE = (420, 420)
_FRAME_US, _NOW_US = 125_000, 2_000_000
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
    """Two plumes that pass through each other, in a thin sheet that faces the camera."""
    plumes = [
        Effect(
            900,
            lifetime_us=2_400_000,
            origin=(-side, -1.3, 0),
            origin_radius=0.08,
            velocity=(0.6 * side, 0.9, 0),
            velocity_spread=0.3,
            size=[(0, 0.2), (1, 0.65)],
            color=[(0, (*color, 0.9)), (0.7, (*color, 0.6)), (1, (*color, 0))],
            emitter_id=number,
        ).at(3_000_000)
        for number, (side, color) in enumerate([(0.8, (1, 0.55, 0.15)), (-0.8, (0.2, 0.6, 1))])
    ]
    smoke = np.concatenate(plumes)
    smoke["z"] *= 0.04
    return smoke


def draw(output: Path) -> None:
    from matplotlib.figure import Figure  # after viz, which says how to install it

    figure = Figure(figsize=(13, 4), facecolor=_BACKGROUND, layout="constrained")
    axes = figure.subplots(1, 4)
    camera = Camera.look_at((0, 0, 4), (0, 0, 0), fov_y_deg=44)

    def label(ax: Any, title: str, note: str, good: bool) -> None:
        ax.set(xticks=[], yticks=[], frame_on=False)
        ax.set_title(title, color="#7ee2a8" if good else "#ff8d85", fontsize=13)
        ax.set_xlabel(note, color="0.75", fontsize=10)

    titles = ("Born at the frame's end", "Born at their true times")
    for ax, trail, title, good in zip(axes, _trails(), titles, (False, True), strict=False):
        ax.imshow(viz.render(trail[sort_particles(trail, camera=camera)], camera, size=_SIZE))
        label(
            ax,
            title,
            "a moving emitter at 8 frames a second\n"
            + ("Effect.at" if good else "the usual engine loop"),
            good,
        )

    smoke, rng = _smoke(), np.random.default_rng(0)
    trembling = [
        Camera(rng.normal(camera.eye, 0.001), camera.forward, fov_y_deg=44) for _ in range(16)
    ]
    for ax, sorter, title in zip(
        axes[2:],
        (TransparentParticleSorter(0.01), SteadySorter(0.01)),
        ("Depth buckets", "SteadySorter"),
        strict=True,
    ):
        frames = [smoke[sorter.sort(smoke, camera=view)] for view in trembling]
        images = [
            viz.render(frame, view, size=_SIZE)
            for frame, view in zip(frames, trembling, strict=True)
        ]
        ax.imshow(images[-1], alpha=0.55)
        changes = viz.plot_changes(images, ax=ax, vmax=24).images[-1]
        changes.set_alpha(np.clip((np.asarray(changes.get_array()) - 1) / 5, 0, 1))
        flickers = audit_order(frames)["flickers"][2:].mean()
        label(
            ax,
            title,
            f"a trembling camera; bright pixels flicker\n{flickers:,.0f} pairs a frame swap back",
            not flickers,
        )
    with atomic(output) as partial:
        figure.savefig(partial, dpi=100)
