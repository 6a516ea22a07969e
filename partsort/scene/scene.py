"""Effects, a camera and an order over frames."""

from __future__ import annotations

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from ..base import arguments
from ..base.arguments import INT64_MAX, Number, Vector
from ..base.arrays import Records
from ..base.field_types import NUMBER, POSITIVE, TEXT, Type, choice, either, optional
from ..base.frames import exact_fps, frame_time_us
from ..base.pickling import SavedState
from ..base.table import TableLike
from ..base.value import Field, Value
from ..draw.style import DEFAULT_DISPLAY, DISPLAYS, Display, Style
from ..emit.effect import (
    Effect,
    doubt_far_instances,
    index_of_instances,
    particles_at,
    without_textures,
)
from ..emit.instance_columns import instance_columns
from ..emit.instances import checked_instances, restored_instances
from ..formats.files import PathLike, in_file, listed, log
from ..formats.points import open_file
from ..formats.sequence import Frames, chosen_frames
from ..formats.usd.tracks import UsdCamera
from ..look.look import Look, texture_paths
from ..order.camera import Camera, Metric
from ..order.choice import ChosenOrder, OrderLike, choose_orders
from ..order.order import Order
from .families import settled_effects
from .pscene import SceneContents, duration_of, extent_of, pack_scene

if TYPE_CHECKING:
    from .player import Player


def _effects(name: str, given: Effect | Iterable[Effect]) -> tuple[Effect, ...]:
    checked = tuple(
        arguments.instance(f"{name}[{index}]", effect, Effect)
        for index, effect in enumerate([given] if isinstance(given, Effect) else given)
    )
    if not checked:
        raise ValueError("effects is empty")
    return checked


def read_instances(path: Path, **options: Any) -> tuple[Records, list[Path]]:
    """The instances in a point file, and the files that they came from.

    The options are those of `checked_instances`.
    """
    contents = open_file(path, None)
    with in_file(path):
        points = contents.at(None)[0]
        instances = checked_instances(points, **options)
    if unused := instance_columns(points.dtype.names).unused:
        log.info("%s: instances have no use for the columns %s", path.name, listed(unused))
    return instances, [source.absolute() for source in contents.paths]


class FileDetails(NamedTuple):
    """What a scene's file says beside the arguments of a `Scene`."""

    #: The file, and the other files that it draws on. No job overwrites these files.
    paths: Sequence[Path] = ()
    #: The metric of a [sort] that names no kind of order. The kind that a job chooses takes it.
    metric: Metric = "view"


def _start_frame(name: str, given: Number) -> Number:
    arguments.real(name, given)
    return given  # a float would round a fraction


def _camera(name: str, given: Camera | UsdCamera | PathLike) -> Camera | UsdCamera:
    return given if isinstance(given, Camera | UsdCamera) else UsdCamera(given, None)


def _order(name: str, given: OrderLike) -> Order | Callable[..., Any]:
    return given if isinstance(given, Order) or callable(given) else Order(given)


_UP_AXIS = choice("Y", "Z")


class Scene(Value):
    """Effects, a camera and an order over frames. `read_scene` makes one from a file."""

    effects = Field(
        Type("`Effect` or a list of those", {}, _effects),
        "A parent is drawn only if it is listed too. An effect whose `emitter_id` was not given, "
        "and is taken, gets the lowest free number.",
    )
    fps = Field(
        either(POSITIVE, TEXT).checked_by(lambda _, given: exact_fps(given)),
        'Frames a second, such as 24, 23.976 or "24000/1001".',
    )
    start_frame = Field(NUMBER.checked_by(_start_frame), "The frame at time 0.")
    frames: Field[tuple[int, ...]] = Field(
        either(TEXT, NUMBER).checked_by(lambda _, given: chosen_frames(given)),
        'The frames that a job works on unless it is told others, such as "1-240".',
    )
    camera = Field(
        optional(Type("`Camera`, or a USD file with one", {}, _camera)),
        "The camera for orders and pictures. With none, a bake writes in order of id.",
    )
    up_axis = Field(
        _UP_AXIS.checked_by(lambda name, given: _UP_AXIS.check(name, str(given).upper())),
        "The axis that is up. It is written to USD, and converts nothing.",
    )
    meters_per_unit = Field(
        POSITIVE, "The length of a unit. It is written to USD, and converts nothing."
    )
    order = Field(
        optional(Type("`Order`, a kind's name or a function", {}, _order)),
        "The order for every job that is not given one.",
    )
    instances = Field(
        optional(Type("table or point file", {}, lambda _, given: checked_instances(given))),
        "A row for each time that the whole scene is played. The columns, which are all optional, "
        "are `id`, `start_us`, `stop_us`, a position, `rotation`, `scale`, `seed`, "
        "`tint` and `density`. The "
        "attribute has them in order of id, with every column filled in.",
    )
    display = Field(choice(*DISPLAYS), "Blends colours as they are stored, or as linear light.")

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
        order: OrderLike | None = None,
        instances: TableLike | ArrayLike | PathLike | None = None,
        display: Display = DEFAULT_DISPLAY,
    ) -> None:
        self._take(locals())

    def _take(self, given: Mapping[str, Any], kept: Mapping[str, Any] = {}) -> None:
        self._file = FileDetails()
        if isinstance(given.get("instances"), str | os.PathLike):
            instances, paths = read_instances(Path(given["instances"]))
            given, self._file = {**given, "instances": instances}, FileDetails(paths)
        if "effects" in given:
            effects = _effects("effects", given["effects"])
            given = {**given, "effects": settled_effects(effects, kept.get("effects", ()))}
        super()._take(given, kept)

    def _settle(self) -> None:
        emitter_id, uses = Counter(effect.emitter_id for effect in self.effects).most_common(1)[0]
        if uses > 1:
            raise ValueError(
                f"emitter_id {emitter_id} is taken by {uses} effects; give each its own"
            )
        self._plain_effects = tuple(map(without_textures, self.effects))
        if self.instances is not None:
            self._instance_index = index_of_instances(self.effects, self.instances)
            doubt_far_instances(self.effects, self.instances)

    def replace(self, **changes: Any) -> Scene:
        """A new scene, with these arguments changed.

        Among new `effects`, each takes the place of the one with its `emitter_id`, and that one's
        children are carried over to it.

        >>> Scene(Effect(10, lifetime_us=10**6)).replace(order="steady").order
        Order('steady')
        """
        changed = super().replace(**changes)
        metric: Metric = "view" if "order" in changes else self._file.metric
        changed._file = FileDetails([*self._file.paths, *changed._file.paths], metric)
        return changed

    def override(self, changes: Mapping[str, Any]) -> Scene:
        """A new scene, with the keys and units of ``--set``. Children follow a changed parent.

        >>> scene = Scene(Effect(10, lifetime_us=10**6, name="smoke"))
        >>> scene.override({"smoke.lifetime": 2}).effects[0].lifetime_us
        (2000000, 2000000)
        """
        from .toml.reader import overridden  # which imports this module

        return overridden(self, changes)

    def time_us(self, frame: Number) -> int:
        """The time of a frame."""
        return frame_time_us(frame, self.fps, start_frame=self.start_frame)

    def at(self, frame: Number) -> Records:
        """The live particles of all effects, unsorted, with ids that are unique across them.

        Rows go by effect, then by instance, then by birth. With instances there is a column
        ``instance``, and each id has 2**32 times its instance added.
        """
        return frame_at_time(self, self.time_us(frame))()

    def camera_at(self, frame: Number) -> Camera | None:
        """The camera at a frame, or None if the scene has none."""
        if not isinstance(self.camera, UsdCamera):
            return self.camera
        codes_per_frame = self.camera.codes_per_frame(self.fps)
        return self.camera.at(arguments.exact("frame", frame) * codes_per_frame)

    def player(self, order: OrderLike | None = None) -> Player:
        """A player, whose ``frame(time_us, camera)`` gives SPRITE rows and their DRAW rows.

        An engine runs the same C player. The default order is the scene's, or else the exact
        order. Each player has a history of its own.

        >>> from partsort import Camera
        >>> player = Scene(Effect(10, lifetime_us=10**6, velocity=(0, 0, 1))).player()
        >>> sprites, draws = player.frame(300_000, Camera((0, 0, 5), (0, 0, -1)))
        >>> len(sprites), draws["row"].tolist()
        (3, [2, 1, 0])
        """
        from .player import Player  # which imports this module

        return Player(self, order)

    def pack(self) -> bytes:
        """A .pscene, for an engine or a page to play. Every machine gives the same bytes.

        The file holds the effects, looks, textures, instances, order, display, duration and
        bounds, but no camera.
        """
        return pack_scene(contents_of(self), chosen_order(self, None), is_for_export=True)

    @property
    def duration_us(self) -> int | None:
        """No particle is alive from this time on. None if the scene never ends."""
        end_us = duration_of(contents_of(self))
        return None if end_us == INT64_MAX else end_us

    @property
    def bounds(self) -> tuple[Vector, Vector]:
        """The least and the greatest corner of a box that holds the sprites, for any seed."""
        least, most = map(tuple, extent_of(contents_of(self)).bounds.tolist())
        return least, most

    def _contents(self) -> dict[str, Any]:
        camera = self.camera.address() if isinstance(self.camera, UsdCamera) else self.camera
        start_frame = arguments.as_meant("start_frame", self.start_frame)
        apart = {"camera": camera, "start_frame": start_frame, "metric": self._file.metric}
        return {
            name: kept for name, kept in super()._contents().items() if name not in apart
        } | apart

    def __hash__(self) -> int:
        return hash(self.effects)  # a function that is an order may have no hash

    def _save(self) -> SavedState:
        plain = {"camera": self._contents()["camera"], "frames": list(self.frames) or None}
        details = {"paths": list(map(str, self._file.paths)), "metric": self._file.metric}
        return self._kept | plain | details

    def _load(self, state: SavedState) -> None:
        if isinstance(state["camera"], tuple):
            state["camera"] = UsdCamera(*state["camera"])
        if state["instances"] is not None:
            state["instances"] = restored_instances(state["instances"])
        details = FileDetails(list(map(Path, state.pop("paths"))), state.pop("metric"))
        self._restore(details, state | {"frames": list(state["frames"] or ()) or None})

    def _restore(self, details: FileDetails, stored: Mapping[str, Any]) -> None:
        """Fills the scene from stored data, whose effects and instances meet no new refusal."""
        given = {name: stored.get(name, field.default) for name, field in self._fields.items()}
        kept = {"instances": given.pop("instances"), "effects": tuple(given.pop("effects"))}
        self._take(given, kept)
        self._file = details

    def __repr__(self) -> str:
        name = f" {self._file.paths[0].name}:" if self._file.paths else " of"
        order = f", in {self.order.kind} order" if isinstance(self.order, Order) else ""
        return f"<Scene{name} {len(self.effects)} effects at {self.fps} fps{order}>"


def scene_from_file(details: FileDetails, given: Mapping[str, Any]) -> Scene:
    """A `Scene` of these arguments, which remembers its file."""
    scene = Scene.__new__(Scene)
    scene._restore(details, given)
    return scene


def frame_at_time(scene: Scene, time_us: int) -> Callable[[], Records]:
    """A function that gives the scene's particles. Its pickle holds only what they depend on."""
    living = None if scene.instances is None else scene._instance_index.living_at(time_us)
    return functools.partial(particles_at, scene._plain_effects, living, time_us)


def contents_of(scene: Scene, style: Style | None = None) -> SceneContents:
    """A scene's contents for a player, in the scene's looks and display or else in `style`."""
    style = style or Style(looks_of(scene), scene.display)
    looks = [style.look_of(effect.emitter_id) for effect in scene.effects]
    return SceneContents(scene._plain_effects, looks, scene.instances, style.display)


def chosen_order(scene: Scene, order: OrderLike | None) -> ChosenOrder:
    """The order that is asked for, or else the scene's, or else the exact order."""
    return choose_orders([order], {}, scenes_order=scene.order, scenes_metric=scene._file.metric)[0]


def file_details(scene: Scene) -> FileDetails:
    return scene._file


def input_paths(scene: Scene) -> list[Path]:
    """The scene's file, the files that it draws on, and its textures, however it was made."""
    textures = (path for effect in scene.effects for path in texture_paths(effect.look))
    return [*scene._file.paths, *textures]


def looks_of(scene: Scene) -> dict[int, Look | None]:
    return {effect.emitter_id: effect.look for effect in scene.effects}
