"""The viewer with sliders."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..base.extras import needs_extra
from ..jobs.source import Source, SourceLike
from ..scene.scene import Scene, file_details
from ..scene.toml.writer import write_scene
from .scripts import Message
from .sliders import overrides_of, sliders_for
from .viewer import Viewer

with needs_extra("viz", "partsort.viz.tune"):
    import traitlets


def _scene_of(source: SourceLike) -> Scene:
    opened = Source(source)
    if opened.scene is None:
        raise TypeError(f"tune takes a Scene, an Effect or a scene file, not {opened.name}")
    return opened.scene


def _unused_path(scene: Scene) -> Path:
    """A path in the current folder, whose stem no file there begins with.

    The files that are written beside a scene take their names from its stem.
    """
    stems = (path.stem for path in file_details(scene).paths if path.suffix.lower() == ".toml")
    stem, taken = next(stems, "scene"), [path.name.lower() for path in Path.cwd().iterdir()]
    choices = (f"{stem}-tuned-{number}" for number in itertools.count(1))
    free = (own for own in choices if not any(name.startswith(own.lower()) for name in taken))
    return Path.cwd() / f"{next(free)}.toml"


class Tuner(Viewer):
    """The widget that `tune` gives."""

    #: What the page needs to make each slider.
    _sliders = traitlets.Any().tag(sync=True)
    #: The ``settings`` of the scene on show, and the ``note`` in reply to the last ``request``. As
    #: a trait, it reaches the page together with that scene.
    _tuning = traitlets.Any().tag(sync=True)

    def __init__(self, source: SourceLike, keys: Sequence[str], tune: Callable[..., Tuner]) -> None:
        scene = _scene_of(source)
        self._keys, self._untuned, self._by_name = keys, scene, sliders_for(scene, keys)
        self._show_sliders()
        super().__init__(scene, {}, tune)

    @property
    def scene(self) -> Scene:
        """The scene as tuned."""
        scene = self._feed.preview.source.scene
        assert scene
        return scene

    def _show_sliders(self) -> None:
        self._sliders = [slider.for_page() for slider in self._by_name.values()]
        self._tuning = {"settings": {name: own.start for name, own in self._by_name.items()}}

    def _change_source(self, source: SourceLike) -> None:
        """The sliders start afresh, from the new scene."""
        scene = _scene_of(source)
        sliders = sliders_for(scene, self._keys)
        with self.hold_sync():
            super()._change_source(scene)
            self._untuned, self._by_name = scene, sliders
            self._show_sliders()

    def _move(self, moves: dict[str, float]) -> dict[str, float]:
        settings: dict[str, float] = self._tuning["settings"] | moves
        super()._change_source(self._untuned.override(overrides_of(self._by_name, settings)))
        if any(self._by_name[name].entry.group == "camera" for name in moves):
            self.camera = None  # the user's own camera would hide the change
        return settings

    def _answer(self, _: Any, request: Message, __: Any) -> None:
        if "moves" not in request:
            super()._answer(_, request, __)
            return
        reply = {"request": request["request"], "settings": self._tuning["settings"]}
        with self.hold_sync():
            try:
                if request["moves"]:
                    reply["settings"] = self._move(request["moves"])
                if request["saves"]:
                    write_scene(path := _unused_path(self._untuned), self.scene)
                    reply["note"] = f"Saved as {path}"
            except (Exception, KeyboardInterrupt) as error:  # unanswered, the sliders would stick
                reply |= {"note": str(error) or type(error).__name__, "isError": True}
            self._tuning = reply

    def __reduce__(self) -> tuple[Any, ...]:
        return self._view, (self.scene, *self._keys), super().__reduce__()[2]
