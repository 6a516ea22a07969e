"""`view` and `tune`, apart from their widgets, which are slow to import."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..base.arguments import Number
from ..draw.style import Display, LookLike
from ..emit.effect import Effect
from ..formats.files import PathLike
from ..formats.sequence import Frames
from ..jobs.source import CameraLike, SourceLike
from ..order.choice import OrderLike
from ..scene.scene import Scene
from .preview import listed_orders

if TYPE_CHECKING:
    from .tuning import Tuner
    from .viewer import Viewer


def view(
    source: SourceLike,
    *,
    camera: CameraLike | None = None,
    orders: OrderLike | Sequence[OrderLike] | None = None,
    frames: Frames | None = None,
    fps: Number | str | None = None,
    look: LookLike | None = None,
    display: Display | None = None,
    color: str | None = None,
    up: str | None = None,
    **how: Any,
) -> Viewer:
    """A live view for a notebook: orbit, zoom, play and scrub, with orders side by side.

    Its ``frame``, ``camera`` and ``source`` can be read and set, and ``save`` writes a page.

    Parameters
    ----------
    source, camera, frames, fps, look, display, **how
        As in `render_frames`.
    orders
        A pane for each: an `Order`, a kind's name, or a function from a table and a camera to row
        numbers or DRAW rows. The default is the scene's order, or else the steady one.
    color
        The name of a column whose values colour the particles, with a scale. A scene is then
        drawn without its own looks.
    up
        The axis that is up in the picture, such as ``"z"`` or ``"-y"``. The default is the
        camera's, or else the source's.
    """
    from .viewer import Viewer

    options: dict[str, Any]
    options = {"camera": camera, "orders": listed_orders(orders), "frames": frames, "fps": fps}
    options |= {"look": look, "display": display, "color": color, "up": up}
    return Viewer(source, options | how, view)


def tune(source: Scene | Effect | PathLike, *keys: str) -> Tuner:
    """The viewer with a slider for each key. Its ``scene`` is the scene as tuned.

    Parameters
    ----------
    source
        A `Scene`, an `Effect` or a scene file, none of which is changed.
    *keys
        Keys as ``--set`` takes them, such as ``"smoke.drag"``. A table's key, such as ``"smoke"``,
        stands for the numbers in that table. The default is every number that the scene states.
    """
    from .tuning import Tuner

    return Tuner(source, keys, tune)
