"""The viewer as a widget. The browser asks, and the kernel answers."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..base import arguments
from ..base.extras import needs_extra
from ..base.pickling import VERSION
from ..io.files import PathLike
from ..io.source import Source, SourceLike
from ..order.camera import Camera
from ..order.choice import names_of
from ._feed import Feed, camera_from_json, camera_to_json, moved, pane_orders
from ._preview import Preview, start_order
from ._render import render
from ._web import script, web_file
from .page import save_page

with needs_extra("viz", "partsort.viz.view"):
    import anywidget

_TREMBLE = 0.0004  # radians, and as a share of the distance: about a fifth of a pixel
_STILL_WIDTH = 720


def _feed_of(
    source: SourceLike, *, camera: Any, orders: Any, frames: Any, fps: Any, **settings: Any
) -> Feed:
    if "order" in settings:
        raise TypeError("view takes orders, a list with one for each pane, not order")
    preview = Preview(Source(source, frames=frames, camera=camera, fps=fps))
    return Feed(preview, pane_orders(preview, orders, settings))


class Viewer(anywidget.AnyWidget):
    """What `view` gives. It shows in a notebook, and goes into any layout of ipywidgets."""

    _esm = script("widget.js")
    _css = web_file("viewer.css")

    def __init__(
        self, source: SourceLike, options: dict[str, Any], view: Callable[..., Viewer]
    ) -> None:
        """`options` are the keywords of `view`, the function by which a copy is made."""
        self._view = view
        self._open_feed: Feed | None = None
        feed = _feed_of(source, **options)
        super().__init__()
        self._open_feed, self._source, self._options = feed, source, options
        self._index = 0
        self._camera: Camera | None = None  # the user's, in place of the source's
        #: Counts the changes made from Python. A request from before one is answered with it.
        self._epoch = 0
        self._rng = np.random.default_rng(0)
        self.on_msg(self._answer)

    @property
    def _feed(self) -> Feed:
        if self._open_feed is None:
            raise ValueError("this viewer is closed")
        return self._open_feed

    def _changed(self) -> None:
        self._epoch += 1
        self.send({"changed": True})

    @property
    def frame(self) -> float:
        """The number of the frame on show."""
        return self._feed.preview.frames[self._index] or 0

    @frame.setter
    def frame(self, frame: float) -> None:
        frames = [number or 0 for number in self._feed.preview.frames]
        if arguments.real("frame", frame) not in frames:
            raise ValueError(f"there is no frame {frame}; they go from {frames[0]} to {frames[-1]}")
        self._index = frames.index(frame)
        self._changed()

    @property
    def camera(self) -> Camera:
        """The camera on show. Set it to None to go back to the source's own."""
        preview = self._feed.preview
        return self._camera or preview.camera_at(preview.frames[self._index])

    @camera.setter
    def camera(self, camera: Camera | None) -> None:
        self._camera = None if camera is None else arguments.instance("camera", camera, Camera)
        self._changed()

    @property
    def source(self) -> SourceLike:
        """What is on show. Set it, from a slider say, and the view stays as it is."""
        return self._source

    @source.setter
    def source(self, source: SourceLike) -> None:
        feed = _feed_of(source, **self._options)
        shown = self.camera
        index = min(self._index, len(feed.preview.frames) - 1)
        if not feed.preview.source.has_camera:
            self._camera = shown
        self._open_feed, self._source, self._index = feed, source, index
        self._changed()

    def save(self, path: PathLike) -> Path:
        """Writes one .html page that plays the frames with no kernel, from the camera on show."""
        feed = self._feed
        return save_page(path, feed.preview, feed.orders, index=self._index, camera=self._camera)

    def close(self) -> None:
        """Takes the viewer off the page, and frees its buffers there and in the kernel."""
        self._open_feed, self._source = None, ()
        if getattr(self, "comm", None):
            super().close()

    def _trembling(self, camera: Camera) -> Camera:
        distance = np.linalg.norm(np.subtract(self._feed.preview.bulk.centre, camera.eye))
        shift, turn = self._rng.normal(0, _TREMBLE, (2, 3))
        return moved(camera, camera.eye + distance * shift, camera.forward + turn)

    def _answer(self, _: Any, request: dict[str, Any], __: Any) -> None:
        reply: dict[str, Any] = {"view": request["view"], "buffers": []}
        buffers: dict[str, Any] = {}
        try:
            if request["epoch"] == self._epoch:
                self._index, self._camera = request["index"], camera_from_json(request["camera"])
            else:
                reply["setup"] = self._feed.setup(self._epoch, self._index, self._camera)
            steady = self.camera
            camera = self._trembling(steady) if request["tremble"] else steady
            header, buffers = self._feed.answer(
                self._index, camera, request.get("has"), forgiving=True
            )
            reply |= header | ({} if camera is steady else {"untrembled": camera_to_json(steady)})
        except (Exception, KeyboardInterrupt) as error:  # unanswered, it would never ask again
            reply["error"] = f"{type(error).__name__}: {error}"
        self.send(reply, [array.data for array in buffers.values()])

    def _still(self) -> bytes:
        """The panes as a PNG."""
        feed, camera = self._feed, self.camera
        width = min(_STILL_WIDTH // len(feed.orders), 480)
        size, particles = (width, width * 3 // 4), feed.preview.at(feed.preview.frames[self._index])
        whole = Image.new("RGB", (width * len(feed.orders), size[1]))
        for pane, name in enumerate(names_of(feed.orders)):
            draws = start_order(feed.orders[pane])(particles, camera)
            picture = render(particles.records, camera, size=size, order=draws)
            ImageDraw.Draw(picture).text((8, 6), name)
            whole.paste(picture, (pane * width, 0))
        file = io.BytesIO()
        whole.save(file, "PNG")
        return file.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """With a picture, for a reader who has no kernel."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        with contextlib.suppress(Exception):  # the widget will say what is wrong
            data["image/png"] = self._still()
        return data, metadata

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a new widget, at the same frame and camera."""
        state = {"version": VERSION, "frame": self.frame, "camera": self._camera}
        return functools.partial(self._view, **self._options), (self._source,), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > VERSION:
            raise ValueError("this Viewer was pickled by a newer partsort")
        self.frame, self.camera = state["frame"], state["camera"]

    __copy__ = __deepcopy__ = None  # ipywidgets' own refuse, and None makes `copy` use the above

    def __repr__(self) -> str:
        feed = self._open_feed
        if feed is None:
            return "<Viewer, closed>"
        panes = ", ".join(names_of(feed.orders))
        return f"<Viewer of {feed.preview.source.name} at frame {self.frame}: {panes}>"
