"""Effects and a camera over frames: what a bake takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..base import arguments
from ..base.arguments import INT64_MAX, Number
from ..base.arrays import Array
from ..base.frames import exact_fps, frame_time_us
from ..base.pickling import Versioned
from ..emit.effect import Effect
from ..order.camera import Camera
from ._formats.record import StageInfo, stated_stage
from ._ordering import Ordering
from ._usd import UsdCamera
from .files import PathLike
from .sequence import Frames, frame_list


def particles_at(effects: tuple[Effect, ...], time_us: int) -> Array:
    """All effects as one table, with their ids interleaved: hosts match particles by id alone."""
    parts = [effect.at(time_us) for effect in effects]
    for index, part in enumerate(parts):
        if len(part) and int(part["id"][-1]) * len(parts) > INT64_MAX:
            raise OverflowError(
                f"by {time_us} microseconds the ids of the scene would pass 2**63 - 1"
            )
        part["id"] = (part["id"] - 1) * len(parts) + index + 1
    # The only column that some lack is the last, rotation_deg, which is then 0.
    table = np.zeros(
        sum(map(len, parts)), max((part.dtype for part in parts), key=lambda d: d.itemsize)
    )
    rows, start = table.view(np.uint8).reshape(len(table), table.itemsize), 0
    for part in parts:
        rows[start : (start := start + len(part)), : part.itemsize] = part.view(np.uint8).reshape(
            len(part), part.itemsize
        )
    return table


def _checked_effects(effects: Effect | Iterable[Effect]) -> tuple[Effect, ...]:
    given = [effects] if isinstance(effects, Effect) else effects
    checked = tuple(arguments.instance(f"effects[{i}]", own, Effect) for i, own in enumerate(given))
    if not checked:
        raise ValueError("effects is empty")
    emitter_id, uses = Counter(effect.emitter_id for effect in checked).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"emitter_id {emitter_id} is taken by {uses} effects; give each its own")
    return checked


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Scene(Versioned):
    """Effects and a camera over frames, for `bake`. `read_scene` makes one from a file. Immutable.

    Parameters
    ----------
    effects
        Each with an `emitter_id` of its own. A parent is drawn only if it is listed too.
    fps, start_frame
        As in `frame_time_us`.
    frames
        What a bake writes unless it is told, such as ``"1-240"``.
    camera
        A `Camera`, or a USD file with one. With none, a bake writes in order of id.
    up_axis, meters_per_unit
        ``"Y"`` or ``"Z"``, and the unit. They are written to USD, and convert nothing.
    """

    __module__ = "partsort.io"  # the name that pickles hold

    effects: tuple[Effect, ...]
    fps: Fraction
    start_frame: float
    frames: tuple[int, ...]  #: the scene's own range, which may be empty
    _camera: Camera | UsdCamera | None
    _sort: dict[str, Any]
    _info: StageInfo
    _paths: list[Path]  # the files that it was read from

    def __init__(
        self,
        effects: Effect | Iterable[Effect],
        *,
        fps: Number | str = 24,
        start_frame: Number = 0,
        frames: Frames | None = None,
        camera: Camera | PathLike | None = None,
        up_axis: str = "Y",
        meters_per_unit: float = 1,
    ) -> None:
        arguments.real("start_frame", start_frame)
        view = (
            camera
            if camera is None or isinstance(camera, Camera | UsdCamera)
            else UsdCamera(camera, None)
        )
        info = StageInfo(**stated_stage(fps, up_axis, meters_per_unit))
        vars(self).update(
            effects=_checked_effects(effects),
            fps=exact_fps(fps),
            start_frame=start_frame,
            frames=() if frames is None else tuple(frame_list(frames)),
            _camera=view,
            _sort={"metric": "view"},
            _info=info,
            _paths=list(view.paths) if isinstance(view, UsdCamera) else [],
        )

    def time_us(self, frame: Number) -> int:
        """The time of a frame."""
        return frame_time_us(frame, self.fps, start_frame=self.start_frame)

    def at(self, frame: Number) -> Array:
        """The live particles of all effects, unsorted, with ids that are unique across them."""
        return particles_at(self.effects, self.time_us(frame))

    def camera_at(self, frame: Number) -> Camera | None:
        """The camera at a frame, or None if the scene has none."""
        if not isinstance(self._camera, UsdCamera):
            return self._camera
        return self._camera.at(
            arguments.exact("frame", frame) * self._camera.codes_per_frame(self.fps)
        )

    def _ordering(self) -> Ordering:
        return Ordering(*map(self._sort.get, Ordering._fields))

    def _save(self) -> dict[str, Any]:
        camera = self._camera
        return {
            "effects": self.effects,
            "fps": self.fps,
            "start_frame": self.start_frame,
            "frames": self.frames,
            "camera": camera.address() if isinstance(camera, UsdCamera) else camera,
            "sort": self._sort,
            "up_axis": self._info.up_axis,
            "meters_per_unit": self._info.meters_per_unit,
            "paths": list(map(str, self._paths)),
        }

    def _load(self, state: dict[str, Any]) -> None:
        if "_info" not in state:  # version 1 holds the fields themselves
            camera = state.pop("camera")
            state["_camera"] = UsdCamera(*camera) if isinstance(camera, tuple) else camera
            state["_info"] = StageInfo(
                float(state["fps"]), state.pop("up_axis"), state.pop("meters_per_unit")
            )
            state["_sort"], state["_paths"] = state.pop("sort"), state.pop("paths")
        vars(self).update(state, _paths=list(map(Path, state["_paths"])))

    def __repr__(self) -> str:
        name = f" {self._paths[0].name}:" if self._paths else " of"
        return f"<Scene{name} {len(self.effects)} effects at {self.fps} fps>"
