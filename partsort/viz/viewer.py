"""The viewer as a widget. The page does its own work, and asks the kernel only for the rest."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from ..base import arguments
from ..base.arguments import Number
from ..base.extras import needs_extra
from ..base.pickling import VERSION
from ..draw.raster import BACKGROUND
from ..formats.files import PathLike
from ..jobs.drawing import Drawing
from ..jobs.source import Source, SourceLike
from ..order.camera import Camera
from ..order.choice import names_of
from ..stored import upgraded_state
from .feed import Feed, camera_from_json, camera_to_json, described
from .page import save_page
from .picture import checked_finish, picture_of
from .preview import Preview
from .scripts import Message, script, split_buffers, web_file

with needs_extra("viz", "partsort.viz.view"):
    import anywidget
    import traitlets
    from IPython.core.getipython import get_ipython

_STILL_WIDTH = 720
#: Setting the trait `camera` to this value makes the trait find the camera on show again.
_ON_SHOW = object()
#: For each notebook cell, the id of its last run, and the viewers that the run made.
_VIEWERS_OF_CELLS: dict[str, tuple[str, list[Viewer]]] = {}


def _feed_of(source: SourceLike, options: dict[str, Any]) -> Feed:
    settings = dict(options)
    if "order" in settings:
        raise TypeError("view takes orders, a list with one for each pane, not order")
    opening = {name: settings.pop(name, None) for name in ("frames", "camera", "fps")}
    drawing = {name: settings.pop(name, None) for name in ("look", "display", "color")}
    preview = Preview(Source(source, **opening), up=settings.pop("up", None))
    orders = settings.pop("orders", None)
    return Feed(preview, orders, settings, **drawing)


class Viewer(anywidget.AnyWidget):
    """The widget that `view` gives. It shows in a notebook, or in any layout of ipywidgets.

    Its ``frame`` and ``camera`` are traits, which can be observed and linked.
    """

    _esm = script("widget.js")
    _css = web_file("viewer.css")

    #: The number of the frame on show.
    frame = traitlets.TraitType[float, Number](0).tag(sync=True)
    #: The camera on show. Set it to None to go back to the source's own.
    camera = traitlets.TraitType[Camera, Any]()
    #: The user's camera in place of the source's, as JSON.
    _lens = traitlets.Any(None).tag(sync=True)
    #: The source's setup and its first answer, which the page needs no kernel to show.
    _opening = traitlets.Any().tag(sync=True)
    #: The textures of that setup. As a trait of their own, they are sent only when they change.
    _textures = traitlets.Bytes().tag(sync=True)

    def __init__(
        self, source: SourceLike, options: dict[str, Any], view: Callable[..., Viewer]
    ) -> None:
        """`options` are the keywords of `view`, the function by which a copy is made."""
        self._view, self._options = view, options
        self._open_feed: Feed | None = None
        self._users_camera: Camera | None = None
        feed = _feed_of(source, options)
        setup, textures = feed.setup_and_textures()
        self._show(source, feed, setup, textures, feed.preview.bulk.opening_index)
        super().__init__()  # after the above, so that the page never has a widget with no source
        self.on_msg(self._answer)
        self._replace_those_of_the_last_run()

    @property
    def _feed(self) -> Feed:
        if self._open_feed is None:
            raise ValueError("this viewer is closed")
        return self._open_feed

    # ---- What is on show ----

    @property
    def _index(self) -> int:
        return self._feed.frame_numbers.index(self.frame)

    @traitlets.validate("frame")
    def _checked_frame(self, proposal: Any) -> float:
        frame, numbers = proposal["value"], self._feed.frame_numbers
        if arguments.real("frame", frame) not in numbers:
            raise ValueError(
                f"there is no frame {frame}; they go from {numbers[0]} to {numbers[-1]}"
            )
        return numbers[numbers.index(frame)]

    @traitlets.validate("camera")
    def _camera_on_show(self, proposal: Any) -> Camera:
        """A validator, since an observer would miss the choice of the camera that is on show."""
        camera, preview = proposal["value"], self._feed.preview
        if camera is not _ON_SHOW:
            self._users_camera = (
                None if camera is None else arguments.instance("camera", camera, Camera)
            )
            self._lens = camera_to_json(camera)
        return self._users_camera or preview.camera_at(preview.frames[self._index])

    @traitlets.observe("frame", "_lens")
    def _follow_page(self, _: Any) -> None:
        if self._lens != camera_to_json(self._users_camera):
            self._users_camera = camera_from_json(self._lens)
        self.camera = _ON_SHOW

    @property
    def source(self) -> SourceLike:
        """The source on show. Setting it, from a slider or a loop, keeps the frame and camera."""
        return self._source

    @source.setter
    def source(self, source: SourceLike) -> None:
        self._change_source(source)

    def _change_source(self, source: SourceLike) -> None:
        feed = _feed_of(source, self._options)
        setup, textures = feed.setup_and_textures()
        numbers = feed.frame_numbers
        index = numbers.index(self.frame) if self.frame in numbers else self._index
        with self.hold_sync():
            if not feed.preview.source.has_camera:
                self.camera = self.camera
            self._show(source, feed, setup, textures, min(index, len(numbers) - 1))

    def _show(
        self, source: SourceLike, feed: Feed, setup: Message, textures: bytes, index: int
    ) -> None:
        self._open_feed, self._source = feed, source
        with self.hold_sync():
            self.frame = feed.frame_numbers[index]
            self.camera = _ON_SHOW
            answer = self._answer_for(index, self.camera, with_cloud=True)
            header, parts = split_buffers({"setup": setup, "answer": answer})
            self._textures = textures
            self._opening = {"header": header, "parts": parts}

    # ---- The page's requests ----

    def _answer_for(self, index: int, camera: Any, *, with_cloud: bool) -> Message:
        try:
            return self._feed.answer(index, camera, with_cloud=with_cloud, forgiving=True)
        except Exception as error:
            return {"index": index, "error": described(error)}

    def _answer(self, _: Any, request: Message, __: Any) -> None:
        answer = None  # if the request is about a source that has been replaced
        if request["serial"] == self._feed.serial:
            index, camera = request["index"], camera_from_json(request["camera"])
            try:
                answer = self._answer_for(index, camera, with_cloud=request["needsCloud"])
            except KeyboardInterrupt as error:  # unanswered, the page would never ask again
                answer = {"index": index, "error": described(error)}
        reply = {"view": request["view"], "number": request["number"], "answer": answer}
        self.send(*split_buffers(reply))

    # ---- Its life ----

    def save(self, path: PathLike) -> Path:
        """Writes one .html page that needs no kernel. It opens at the frame and camera on show."""
        return save_page(path, self._feed, index=self._index, camera=self._users_camera)

    def close(self) -> None:
        """Takes the viewer off the page, and frees its buffers there and in the kernel."""
        if getattr(self, "comm", None):
            super().close()
        self._open_feed, self._source = None, ()
        self._opening, self._textures = None, b""

    def _replace_those_of_the_last_run(self) -> None:
        """Jupyter keeps every widget for ever, so a cell that is run again lets go of its old ones.

        A viewer that the user still holds goes on working, and can be shown again.
        """
        kernel = getattr(get_ipython(), "kernel", None)
        request = kernel.get_parent() if hasattr(kernel, "get_parent") and kernel else {}
        cell = request.get("metadata", {}).get("cellId")
        if cell is None:
            return
        run = request["header"]["msg_id"]
        last_run, viewers = _VIEWERS_OF_CELLS.get(cell, (run, []))
        while viewers and last_run != run:
            old = viewers.pop()
            anywidget.AnyWidget.close(old)
            old.__dict__.pop("_repr_mimebundle_", None)  # which closing hides
        _VIEWERS_OF_CELLS[cell] = run, [*viewers, self]

    def _still(self) -> bytes:
        """The panes as a PNG."""
        feed, camera = self._feed, self.camera
        width = min(_STILL_WIDTH // len(feed.orders), 480)
        size, finish = (width, width * 3 // 4), checked_finish(BACKGROUND, False, feed.style)
        whole = Image.new("RGB", (width * len(feed.orders), size[1]))
        source, frame = feed.preview.source, feed.preview.frames[self._index]
        for pane, name in enumerate(names_of(feed.orders)):
            drawing = Drawing(source, feed.orders[pane], feed.style)
            sprites, draws = drawing.sprites_and_draws(frame, camera)
            picture = picture_of(sprites, draws, camera, size, finish)
            ImageDraw.Draw(picture).text((8, 6), name)
            whole.paste(picture, (pane * width, 0))
        file = io.BytesIO()
        whole.save(file, "PNG")
        return file.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """The widget's data, and a picture for a reader who has no kernel."""
        if self._open_feed is None:
            return None
        self.open()
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        with contextlib.suppress(Exception):  # the widget will say what is wrong
            data["image/png"] = self._still()
        return data, metadata

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a new widget, at the same frame and camera."""
        state = {"version": VERSION, "frame": self.frame, "camera": self._users_camera}
        state["default_display"] = None
        return functools.partial(self._view, **self._options), (self._source,), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > VERSION:
            raise ValueError("this Viewer was pickled by a newer partsort")
        display, options = upgraded_state(Viewer, state)["default_display"], self._options
        if display and (options.get("color") or not self._feed.preview.source.scene):
            self._options = options | {"display": options.get("display") or display}
            self.source = self._source
        self.frame, self.camera = state["frame"], state["camera"]

    __copy__ = __deepcopy__ = None  # ipywidgets' own refuse, and None makes `copy` use the above

    def __repr__(self) -> str:
        feed = self._open_feed
        if feed is None:
            return "<Viewer, closed>"
        panes = ", ".join(names_of(feed.orders))
        return f"<Viewer of {feed.preview.source.name} at frame {self.frame}: {panes}>"
