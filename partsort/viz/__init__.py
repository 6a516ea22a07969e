"""Pictures for notebooks. Needs ``partsort[viz]``."""

from .._extras import needs_extra as _needs_extra

with _needs_extra("viz", "partsort.viz"):
    from ._animation import Animation, animate
    from ._frames import render_frames
    from ._plots import plot_births, plot_changes, plot_layout
    from ._render import render

__all__ = [
    "Animation",
    "animate",
    "plot_births",
    "plot_changes",
    "plot_layout",
    "render",
    "render_frames",
]
