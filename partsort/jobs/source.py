"""Whatever has frames, opened in one way for every job and command."""

from __future__ import annotations

import bisect
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments
from ..base.arguments import Number
from ..base.frames import exact_fps, frame_time_us
from ..base.table import Table, TableLike
from ..draw.style import SOFT, Display, LookLike, Style
from ..emit.effect import Effect
from ..formats import is_cache_name
from ..formats.columns import join
from ..formats.files import PathLike
from ..formats.pcache import with_times_restored
from ..formats.record import Header, StageInfo, Up, stated_stage
from ..formats.sequence import MAX_FRAMES, Frames, Pattern, chosen_frames, show_frames
from ..formats.usd.tracks import UsdCamera
from ..order.camera import Camera
from ..order.choice import ChosenOrder, OrderLike, Settings, choose_orders
from ..order.order import Order
from ..scene.frames import loop_frames, preview_frames, typical_frames
from ..scene.pscene import pack_scene
from ..scene.scene import Scene, contents_of, file_details, frame_at_time, looks_of
from ..scene.toml import parse_override, read_scene
from ..scene.toml.cache import CacheRecord, Picture
from .packed_reader import PackedReader
from .particles import Frame, Particles
from .readers import (
    FileReader,
    FunctionReader,
    ListReader,
    Reader,
    SceneReader,
    SequenceReader,
    TableReader,
    holds_frames,
)
from .readers import FrameNumber as FrameNumber

#: A table; a list of tables, or a (frames, n, 3) array; a function from a frame to a table; an
#: `Effect`; a `Scene`; or the path of a scene or a cache.
SourceLike: TypeAlias = (
    "TableLike | ArrayLike | Sequence[TableLike | ArrayLike] | Callable[[int], Any] | Effect "
    "| Scene | PathLike | Source"
)
#: One camera, one for each frame, or a USD file with one.
CameraLike: TypeAlias = "Camera | Iterable[Camera] | PathLike"


def _is_scene_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"


def _is_packed(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".pscene"


def for_bake(source: SourceLike) -> SourceLike:
    """To `bake`, a file whose extension is not a cache's is a scene, whatever it is called."""
    if isinstance(source, str | os.PathLike) and not (
        is_cache_name(Path(source)) or _is_packed(source)
    ):
        return read_scene(source)
    return source


def with_overrides(path: str, assignments: Sequence[str]) -> SourceLike:
    """A command's source, with each ``KEY=VALUE`` of its --set flags."""
    if not assignments:
        return path
    if is_cache_name(Path(path)) or _is_packed(path):
        raise ValueError(f"--set changes the keys of a scene's .toml, which {path} is not")
    return read_scene(path, overrides=dict(map(parse_override, assignments)))


def _reader_of(source: Any, prim: str | None, fps: Number | str | None) -> Reader:
    if _is_packed(source) and prim is None:
        return PackedReader(Path(source), exact_fps(24 if fps is None else fps))
    if isinstance(source, str | os.PathLike) and not _is_scene_file(source):
        pattern = Pattern(source)
        return SequenceReader(pattern, prim) if pattern.is_sequence else FileReader(source, prim)
    if prim is not None:
        raise ValueError("prim applies only to USD")
    if _is_scene_file(source):
        return SceneReader(read_scene(source))
    if isinstance(source, Scene):
        return SceneReader(source)
    if isinstance(source, Effect):
        return SceneReader(Scene(source, fps=24 if fps is None else fps), "the effect")
    if callable(source):
        return FunctionReader(source)
    if holds_frames(source):
        if isinstance(source[0] if len(source) else None, Effect):
            raise TypeError("a list of effects is not a source; put them in an io.Scene")
        return ListReader(source)
    if not hasattr(source, "__getitem__") or isinstance(source, bytes):
        raise TypeError(
            "the source must be a table, a list of tables, a function from a frame to a table, an "
            f"Effect, a Scene or a path, not {type(source).__name__}"
        )
    return TableReader(source)


def _picture_of(scene: Scene) -> Picture:
    looks = {emitter_id: look for emitter_id, look in looks_of(scene).items() if look}
    return Picture(looks, scene.display, scene.order if isinstance(scene.order, Order) else None)


def _recorded_camera(record: CacheRecord | None) -> Camera | dict[FrameNumber, Camera] | None:
    """The camera of a scene's cache. Plain points have none, whatever they were sorted for."""
    if record is None or record.picture is None:
        return None
    cameras = {frame: camera for frame, camera in record.cameras.items() if camera}
    return cameras if len(set(cameras.values())) > 1 else next(iter(cameras.values()), None)


def _worked_out(particles: Callable[[], TableLike], header: Header) -> Frame:
    return Frame(particles(), header)


class Source:
    """An opened source, with its frames, rate, cameras, up axis, order and looks.

    Parameters
    ----------
    frames
        The frames that the job works on. The default is all that the source has.
    camera, camera_prim
        The camera to use in place of a scene's own.
    prim
        The USD prim that holds the points.
    fps
        The rate of a source that has none of its own.
    marks
        Fields of a `StageInfo` that the caller states, whatever the source says.
    """

    def __init__(
        self,
        source: SourceLike,
        *,
        frames: Frames | None = None,
        camera: CameraLike | None = None,
        camera_prim: str | None = None,
        prim: str | None = None,
        fps: Number | str | None = None,
        marks: Mapping[str, Any] | None = None,
    ) -> None:
        self._given_rate, self.marks = stated_stage(fps, None, None), dict(marks or {})
        self._chosen_frames: Sequence[FrameNumber] = chosen_frames(frames)
        self._has_asked_frames = bool(self._chosen_frames)
        self._is_one_loop = False
        self._reader = _reader_of(source, prim, fps)
        self._last_shown: tuple[FrameNumber, Particles] | None = None
        self._is_effect = isinstance(source, Effect)
        if self._chosen_frames:
            self._reader.check_frames(self._chosen_frames)
        self.is_function = isinstance(self._reader, FunctionReader)
        self.name, self.is_still = self._reader.name, self._reader.is_still
        #: The scene, or None for another source. An effect counts as a scene of one effect.
        self.scene = self._reader.scene if isinstance(self._reader, SceneReader) else None
        #: What a cache says of itself beside its frames.
        self.record = self._reader.record
        #: The looks, display and order of a scene, or of the scene that a cache was baked from.
        self.picture = _picture_of(self.scene) if self.scene else None
        if self.record:
            self.picture = self.record.picture
        self.has_picture = self.picture is not None
        self.own_order: OrderLike | None = self.picture.order if self.picture else None
        if self.scene:
            self.own_order = self.scene.order
        self._packed = self._reader if isinstance(self._reader, PackedReader) else None
        self._is_previewed = False
        if self._packed:
            self.own_order = self._packed.order
        self._camera: Camera | UsdCamera | dict[FrameNumber, Camera] | None
        self._camera = self.scene.camera if self.scene else _recorded_camera(self.record)
        self.has_given_camera = False
        if camera is not None or camera_prim is not None:
            self.set_camera(camera, camera_prim)

    # ---- Frames ----

    @property
    def frames(self) -> Sequence[FrameNumber]:
        """The frames that the job works on, in rising order."""
        if self._packed and not self._is_previewed:
            raise ValueError(
                f"{self.name} is packed for players, and only pictures take it; give its scene"
            )
        self._chosen_frames = self._chosen_frames or self._reader.own_frames()
        if not self._chosen_frames:
            advice = ", or give the scene a key 'frames'" if self.scene else ""
            advice = f'frames="1-240" or --frames 1-240{advice}'
            raise ValueError(f"say which frames of {self.name}, such as {advice}")
        return self._chosen_frames

    def refuse_lost_frames(self) -> None:
        """Refuses a cache that lacks some of its record's frames, unless frames were asked for."""
        if not self._has_asked_frames and (lost := self._reader.lost_frames()):
            raise ValueError(
                f"frames {show_frames(lost)} of {self.name} are missing, though its record lists "
                "them; bake them again with --resume, or name the others with --frames"
            )

    def choose_frames_to_preview(self) -> None:
        """If a scene states no frames, chooses enough frames to watch its effects."""
        self._is_previewed = True
        if self.scene and not (self._chosen_frames or self.scene.frames):
            self._chosen_frames = preview_frames(self.scene)

    def choose_frames_of_a_loop(self, count: int) -> None:
        """Spreads `count` frames over one repeat of a looping scene, if none were asked for."""
        if self.scene and not self._chosen_frames:
            self._chosen_frames = loop_frames(self.scene, count)
            self._is_one_loop = bool(self._chosen_frames)

    def thin_frames(self, count: int) -> None:
        """Spreads `count` frames evenly over a longer source, if none were asked for."""
        frames = self.frames
        if self._has_asked_frames or len(frames) <= count:
            return
        has_subframes = self.scene is not None and not isinstance(self._camera, dict)
        self._chosen_frames = []
        for cell in range(count):
            index, rest = divmod(cell * len(frames), count)
            frame, following = frames[index], frames[index + 1]
            if rest and has_subframes:
                frame = arguments.exact("frame", frame)
                frame += (arguments.exact("frame", following) - frame) * Fraction(rest, count)
            self._chosen_frames.append(frame)

    @property
    def all_frames(self) -> Sequence[FrameNumber]:
        """The source's own frames, whichever the job works on. A function has only the job's."""
        if self.is_still or self._is_one_loop:
            return self.frames
        if self.scene and not self.scene.frames:
            return typical_frames(self.scene, self.frames[-1]) or self.frames
        return self._reader.own_frames() or self.frames

    def read(self, frame: FrameNumber) -> Frame:
        table, header = self._reader.read(frame)
        if self.record and self.picture and "age" in (columns := Table("the frame", table)):
            table = join(with_times_restored(columns))  # which a .pcache renames, and looks read
        stage = (header.stage or self.stage)._replace(**self.marks)
        return Frame.decoded(table, replace(header, stage=stage))

    def particles(self, frame: FrameNumber) -> Particles:
        """What a picture shows of a frame. The last frame is kept, since each order asks for it."""
        if self._last_shown is None or not (self.is_still or self._last_shown[0] == frame):
            read = self.read(frame)
            with arguments.naming(self.place(frame)):
                self._last_shown = frame, Particles.of(read)
        return self._last_shown[1]

    def time_us(self, frame: FrameNumber) -> int:
        """The time of a frame, in a source that is a scene or a .pscene."""
        clock = self.scene or self._packed
        assert clock
        return clock.time_us(frame)

    def for_worker(self, frame: FrameNumber) -> Frame | Callable[[], Frame]:
        """A frame that can wait in a queue. A scene gives a function, for the worker to call."""
        if self.scene:
            particles = frame_at_time(self.scene, self.time_us(frame))
            return functools.partial(_worked_out, particles, Header(stage=self.stage))
        read = self.read(frame)
        # A function may fill the same arrays again for its next frame.
        return read._replace(rows=Table("the frame", read.rows).records().copy())

    def on_timeline(self, frame: float, fps: Fraction, first_frame: int) -> TableLike:
        """The particles at a frame of a host's timeline, which plays at `fps` from `first_frame`.

        Effects are worked out at that very time. Other sources show their frame of that number, or
        else hold the last one before it.
        """
        if self.scene:
            start_frame = first_frame if self._is_effect else self.scene.start_frame
            time_us = frame_time_us(frame, fps, start_frame=start_frame)
            return frame_at_time(self.scene, time_us)()
        if self.is_still or self.is_function:
            shown = int(np.floor(frame))
        else:
            shown = self.frames[max(bisect.bisect(self.frames, frame) - 1, 0)]
        return self.read(shown).particles()

    def place(self, frame: FrameNumber) -> str:
        """The name of a frame, for messages."""
        return self._reader.place(frame)

    # ---- Rate, up axis and unit ----

    @functools.cached_property
    def own_stage(self) -> StageInfo | None:
        """The rate, up axis and unit that the source itself states, or its record does."""
        is_sequence = isinstance(self._reader, SequenceReader)
        if self._is_effect:
            return None
        in_files = self._reader.stage(self.frames if is_sequence else ())
        return in_files or (self.record.stage if self.record else None)

    @property
    def stage(self) -> StageInfo:
        """The rate, up axis and unit. If the source states none, its USD camera's are used."""
        assumed = self._camera.stated() if isinstance(self._camera, UsdCamera) else {}
        assumed |= {"fps": float(self.scene.fps)} if self.scene else self._given_rate
        return (self.own_stage or StageInfo(**assumed))._replace(**self.marks)

    @property
    def fps(self) -> Fraction:
        return exact_fps(self.stage.fps)

    def warn_of_unused_rate(self) -> None:
        if self._given_rate and exact_fps(self._given_rate["fps"]) != self.fps:
            arguments.warn(
                f"fps is not used, since {self.name} has its own rate of {float(self.fps):g}; "
                "change a scene's rate with scene.replace(fps=...)"
            )

    @functools.cached_property
    def up_of_format(self) -> Up | None:
        """For a file of splats, the up direction that is the custom of its format."""
        if self.own_stage or self.record:
            return None
        is_sequence = isinstance(self._reader, SequenceReader)
        return self._reader.up(self.frames if is_sequence else ())

    @property
    def up(self) -> Up:
        """A picture's up direction. Splats use their format's, unless an up axis is stated."""
        is_stated = "up_axis" in self.marks or isinstance(self._camera, UsdCamera)
        if not is_stated and self.record and self.record.up != (0, 1, 0):
            return self.record.up
        if not is_stated and self.up_of_format:
            return self.up_of_format
        return (0, 0, 1) if self.stage.up_axis == "Z" else (0, 1, 0)

    # ---- Cameras ----

    def set_camera(self, camera: CameraLike | None, prim: str | None = None) -> None:
        self.has_given_camera = True
        if isinstance(camera, str | os.PathLike):
            self._camera = UsdCamera(camera, prim)
        elif prim is not None:
            raise ValueError("camera_prim needs a USD file as the camera")
        elif isinstance(camera, Iterable):
            self._camera = self._camera_by_frame(camera)
        else:
            self._camera = arguments.instance("camera", camera, Camera)

    def _camera_by_frame(self, given: Iterable[Camera]) -> dict[FrameNumber, Camera]:
        cameras = list(itertools.islice(given, MAX_FRAMES + 1))  # an iterator may never end
        if len(cameras) > MAX_FRAMES:
            raise ValueError(f"camera holds the cameras of more than {MAX_FRAMES:,} frames")
        for index, camera in enumerate(cameras):
            arguments.instance(f"camera[{index}]", camera, Camera)
        self.choose_frames_to_preview()
        if cameras and self.is_still and len(self.frames) == 1:
            self._chosen_frames = range(len(cameras))
        if len(cameras) != len(self.frames):
            raise ValueError(f"there are {len(cameras)} cameras for {len(self.frames)} frames")
        return dict(zip(self.frames, cameras, strict=True))

    @property
    def has_camera(self) -> bool:
        return self._camera is not None

    @property
    def has_moving_camera(self) -> bool:
        return isinstance(self._camera, dict | UsdCamera)

    def camera_at(self, frame: FrameNumber) -> Camera | None:
        """A USD camera is read at the same time in seconds as the frame."""
        if isinstance(self._camera, dict):
            if frame not in self._camera:  # a cache may be read between or beyond its frames
                frame = min(self._camera, key=lambda own: abs(own - (frame or 0)))
            return self._camera[frame]
        if not isinstance(self._camera, UsdCamera):
            return self._camera
        if frame is None:
            return self._camera.at(None)
        codes_per_frame = self._camera.codes_per_frame(self.fps)
        return self._camera.at(arguments.exact("frame", frame) * codes_per_frame)

    # ---- Order ----

    def choose_orders(
        self,
        asked: Sequence[OrderLike | None],
        settings: Settings,
        default_kind: str = "exact",
        default_setting: Callable[[str, str], Any] = lambda kind, name: None,
    ) -> list[ChosenOrder]:
        """Settles a job's orders, as `choose_orders` does, against the scene's own order."""
        return choose_orders(
            asked,
            settings,
            default_setting,
            default_kind=default_kind,
            scenes_order=self.own_order,
            scenes_metric=file_details(self.scene).metric if self.scene else "view",
        )

    # ---- Looks ----

    def style(self, look: LookLike | None = None, display: Display | None = None) -> Style:
        """The scene's looks and display, unless given. A dict changes only the looks it names."""
        own = self.picture
        if self._packed:
            if look is not None or display not in (None, self._packed.display):
                raise ValueError(
                    f"{self.name} is packed with its looks and display; change them in its scene"
                )
            return Style(SOFT, self._packed.display)  # the file's own looks take this one's place
        if own and (look is None or isinstance(look, Mapping)):
            look = {**own.looks, **(look or {})}
        style = Style(look, own.display if own and display is None else display)
        frames = () if style.states_display else self._chosen_frames or self._reader.own_frames()
        return style.suited_to(self.particles(frames[0]).table) if frames else style

    def playable(self, style: Style) -> bytes | None:
        """A .pscene of the source in this style, or None if no player can play the source."""
        if style.colors_of:
            return None
        if self.scene and len(self.scene.effects) <= _core.PS_MAX_LAYERS:
            return pack_scene(contents_of(self.scene, style), Order("rows"))
        return self._packed.packed if self._packed else None

    # ---- Inputs ----

    def paths(self) -> Iterator[Path]:
        """The files that the job must not overwrite."""
        yield from self._reader.paths(self.frames)
        if self._reader.record_path:
            yield self._reader.record_path
        if isinstance(self._camera, UsdCamera):
            yield from self._camera.paths

    def ingredients(self) -> object:
        """All that decides the tables, or None if that cannot be known."""
        return self._reader.ingredients()


def opened(source: SourceLike, **options: Any) -> Source:
    """Opens a source, unless a command has done so for flags that no job has keywords for."""
    return source if isinstance(source, Source) else Source(source, **options)
