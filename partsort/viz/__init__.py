"""Pictures for notebooks. Needs ``partsort[viz]``."""

import typing as _typing

from ..base.extras import needs_extra as _needs_extra
from ..base.pickling import give_public_home as _give_public_home

with _needs_extra("viz", "partsort.viz"):
    from .animation import Animation, animate
    from .compare import compare_orders
    from .frames import render_frames
    from .picture import render
    from .plots import plot_births, plot_changes, plot_layout
    from .viewing import tune, view

__all__ = [
    "Animation",
    "animate",
    "compare_orders",
    "plot_births",
    "plot_changes",
    "plot_layout",
    "render",
    "render_frames",
    "tune",
    "view",
]

_give_public_home(__name__, *map(globals().get, __all__))

if _typing.TYPE_CHECKING:
    from .viewer import Viewer as Viewer
else:

    def __getattr__(name: str) -> object:
        """Viewer is not in __all__, so that `import *` needs no anywidget."""
        if name != "Viewer":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .viewer import Viewer

        return Viewer
