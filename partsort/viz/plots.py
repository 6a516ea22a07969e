"""Diagrams. Each takes ``ax=`` and returns it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from ..base import arguments
from ..base.table import TableLike
from ..emit.birth_audit import read_frames
from ..sort.layout import UNUSED, KeyLayout, bit_tables
from .animation import ImageLike, pixels_of

if TYPE_CHECKING:
    from matplotlib.typing import ColorType


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The given axes, or those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # only here, since it picks a back end for the whole process

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def plot_changes(images: Iterable[ImageLike], *, ax: Axes | None = None, vmax: float = 32) -> Axes:
    """A map of how much each pixel changes from one image to the next, on average.

    Black is no change, and white is `vmax` levels of 255 or more in any channel.
    """
    total, steps = np.zeros(()), 0
    for before, after in itertools.pairwise(pixels_of(images)):
        total = total + np.abs(after.astype(np.int16) - before).max(axis=2)
        steps += 1
    if not steps:
        raise ValueError("images must hold at least two")
    ax = _axes(ax, 5, 4)
    ax.imshow(total / steps, cmap="inferno", vmin=0, vmax=vmax)
    ax.set(xticks=[], yticks=[], xlabel=f"mean change {total.mean() / steps:.2f} of 255 a frame")
    return ax


def plot_births(frames: Iterable[tuple[int, TableLike]], *, ax: Axes | None = None) -> Axes:
    """A timeline of births against the frames that gave them, with a line for each one's age.

    `frames` is as in `audit_births`. Exact births lie on the curve of cumulative emission, and
    clumped ones stack up on the frame boundaries.
    """
    read = list(read_frames(frames))
    ax = _axes(ax, 7, 3)
    ends_ms = [frame.end_us / 1000 for frame in read]
    ax.vlines(
        ends_ms,
        0,
        1,
        transform=ax.get_xaxis_transform(),
        color="0.75",
        linewidth=1,
        label="frame boundary",
    )
    parts = [np.empty((3, 0))]
    for frame in read:
        if not frame.births:
            continue
        shown = frame.shown
        if len(shown) < 2:
            raise ValueError("births need a column 'time_us' or 'age_us' to be plotted")
        times = shown["time_us"] if "time_us" in shown else frame.end_us - shown["age_us"]
        parts.append(
            np.array([shown["id"], times / 1000, np.full(len(times), frame.end_us / 1000)])
        )
    ids, times_ms, shown_ms = np.concatenate(parts, axis=1)
    ax.hlines(
        ids, times_ms, shown_ms, color="C1", alpha=0.5, linewidth=1, label="age when first shown"
    )
    ax.plot(times_ms, ids, "o", markersize=4, color="C0", label="birth")
    ax.set(xlabel="time (ms)", ylabel="id")
    ax.locator_params(axis="y", integer=True)
    ax.legend(loc="upper left", fontsize="small")
    return ax


def plot_layout(layout: KeyLayout, *, ax: Axes | None = None) -> Axes:
    """A diagram of a key's bits, with a bar for each mode's order of fields."""
    tables = bit_tables(arguments.instance("layout", layout, KeyLayout))
    ax = _axes(ax, 9, 0.6 + 0.9 * len(tables))
    palette = itertools.cycle(matplotlib.color_sequences["Pastel1"][:8])
    colors: dict[str, ColorType] = {UNUSED: "0.95"}
    for y, rows in enumerate(tables.values()):
        for name, shift, bits, note in rows:
            if name not in colors:
                colors[name] = next(palette)
            ax.barh(y, bits, 0.9, shift, color=colors[name], edgecolor="0.3")
            narrow = bits / layout.bits < 0.011 * len(name)
            label = name if narrow else f"{name}\n{bits} bits"
            if note and not narrow and bits / layout.bits > 0.008 * len(note):
                label += f"\n{note}"
            ax.text(
                shift + bits / 2,
                y,
                label,
                ha="center",
                va="center",
                fontsize=8,
                rotation=90 if narrow else 0,
                parse_math=False,
            )
    edges = sorted({layout.bits, *(shift for rows in tables.values() for _, shift, _, _ in rows)})
    ax.set(
        xlim=(layout.bits, 0),
        ylim=(len(tables) - 0.5, -0.5),
        xticks=edges,
        xlabel="bit (the highest sorts first)",
    )
    ax.set_yticks(range(len(tables)), list(tables))
    ax.tick_params(labelsize=8, left=False)
    ax.set_frame_on(False)
    return ax
