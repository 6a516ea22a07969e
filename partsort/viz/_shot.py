"""Any source of particles as frames with cameras, and the orders that they can be drawn in."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..base import arguments
from ..base.arguments import Number, naming
from ..base.arrays import Array
from ..base.frames import exact_fps
from ..base.schema import AXES, IDENTITIES
from ..base.table import Table, point_table
from ..draw.raster import NEAREST_SPLAT, Sprites
from ..emit.effect import Effect
from ..io import Scene, read_scene
from ..io._cache import Source, View
from ..io._formats.columns import split
from ..io._formats.record import StageInfo
from ..io._ordering import ORDERS, Ordering
from ..io._sort import without_fades
from ..io.files import log
from ..io.sequence import MAX_FRAMES, Frames, frame_list
from ..order.camera import METRICS, Camera
from ..order.draws import as_draws, rows_in
from ..order.particle_table import non_finite_rows

HOW = ("depth_step", "tolerance", "band", "pivot", "metric")
#: A name in ORDERS, or a function from (table, camera) to row numbers or DRAW rows.
OrderLike: TypeAlias = "str | Callable[[Array, Camera], Any]"
_ANY_CAMERA = Camera((0, 0, 1), (0, 0, -1))
_LONGEST_DEFAULT_US = 10_000_000


def identities(keys: Mapping[str, Array]) -> tuple[Array, Array | None]:
    return keys["emission_order" if "emission_order" in keys else "id"], keys.get("emitter_id")


def _keys(table: Table) -> dict[str, Array]:
    identities = {name: table.numbers(name) for name in IDENTITIES if name in table}
    return dict(zip(AXES, table.position(), strict=True)) | identities


class Frame(NamedTuple):
    table: Array  #: each particle once, at a finite place, and with an identity
    keys: dict[str, Array]  #: what a sorter needs of it
    drawn: Array | None  #: as DRAW rows, the source's own rows if they are a cross-fade's draws

    @classmethod
    def of(cls, points: Any) -> Frame:
        given = point_table("the frame", points)
        if not given.count and not given.names:
            given = point_table("the frame", np.empty((0, 3)))
        bad = np.concatenate([non_finite_rows(axis) for axis in given.position()])
        has_ids = "id" in given or "emission_order" in given
        if not has_ids:
            given = Table("the frame", split(given) | {"id": np.arange(given.count, dtype="u4")})
        records = given.records()
        if len(bad):
            log.warning("points that are not finite are left out")
            records = np.delete(records, bad)
        particles = without_fades(records, refade=True) if has_ids else records
        keys, drawn = _keys(Table("the frame", particles)), None
        if particles is not records:
            drawn = as_draws(faded := Table("the frame", records), None)
            drawn["row"] = rows_in(identities(keys), identities(_keys(faded)))
        return cls(particles, keys, drawn)


class Bulk(NamedTuple):
    """Where most of a shot's particles are, and how wide a usual one is."""

    centre: tuple[float, ...]
    radius: float
    width: float
    has_splats: bool = False


@dataclass(frozen=True)
class Shot:
    name: str
    frames: Sequence[Any]
    stage: StageInfo
    read: Callable[[Any], Frame]
    own_camera: Callable[[Any], Camera | None] = lambda frame: None
    paths: Sequence[Path] = ()  #: that it reads
    is_still: bool = False

    @property
    def fps(self) -> Fraction:
        return exact_fps(self.stage.fps)

    @property
    def up(self) -> tuple[int, int, int]:
        return (0, 0, 1) if self.stage.up_axis == "Z" else (0, 1, 0)

    def at(self, frame: Any) -> Frame:
        with naming(self.name if frame is None else f"{self.name}, frame {frame}"):
            return self.read(frame)

    def sample(self, most: int) -> list[int]:
        """The indices of a few frames, spread evenly over those that differ."""
        last = 0 if self.is_still else len(self.frames) - 1
        return sorted({round(index) for index in np.linspace(0, last, most).tolist()})

    @functools.cached_property
    def bulk(self) -> Bulk:
        places, widths, has_splats = [], [], False
        for index in self.sample(7):
            sprites = Sprites.of(Table("the frame", self.at(self.frames[index]).table), _ANY_CAMERA)
            step = len(sprites.diameters) // 20_000 + 1
            places.append(np.stack([axis[::step] for axis in sprites.position], axis=1))
            widths.append(sprites.diameters[::step])
            has_splats |= sprites.radii is not None
        points, sizes = np.concatenate(places).astype(np.float64), np.concatenate(widths)
        if not len(points):
            return Bulk((0, 0, 0), 1, 0.1)
        low, high = np.percentile(points, (1, 99), axis=0)
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        # By area, since the large ones are those that are seen to pop.
        areas = np.square(sizes, dtype=np.float64)
        width = float(np.average(sizes, weights=areas)) if len(sizes) else 0.1
        centre = tuple(((low + high) / 2).tolist())
        return Bulk(centre, (math.dist(low, high) + width) / 2, width, has_splats)

    def camera(self, frame: Any) -> Camera:
        if camera := self.own_camera(frame):
            return camera
        centre, radius, _, has_splats = self.bulk
        back = (0, -1, 0.2) if self.stage.up_axis == "Z" else (0, 0.2, 1)
        distance, lens = 2.1 * radius, {}
        if has_splats and distance < radius + NEAREST_SPLAT:
            # So near a small capture its splats would be left out, so stand back and zoom in.
            half_height = distance * math.tan(math.radians(_ANY_CAMERA.fov_y_deg / 2))
            distance = radius + NEAREST_SPLAT
            lens = {"fov_y_deg": 2 * math.degrees(math.atan(half_height / distance))}
        eye = np.add(centre, np.multiply(back, distance))
        return Camera(eye, np.negative(back), up=self.up, **lens)

    def seen_from(self, camera: Any, prim: str | None = None) -> Shot:
        """A Camera, a list with one for each frame, a USD file, or None for the shot's own."""
        if camera is None and prim is None:
            return self
        if camera is None or isinstance(camera, Camera | str | PathLike):
            view = View(camera, prim)
            return replace(
                self,
                own_camera=lambda frame: view.at(frame, self.stage),
                paths=[*self.paths, *view.paths],
            )
        if not np.iterable(camera):
            arguments.instance("camera", camera, Camera)
        given = list(itertools.islice(camera, MAX_FRAMES + 1))
        if len(given) > MAX_FRAMES:
            raise ValueError(f"camera holds the cameras of more than {MAX_FRAMES:,} frames")
        cameras = [arguments.instance(f"camera[{i}]", c, Camera) for i, c in enumerate(given)]
        frames = range(len(cameras)) if self.is_still and len(self.frames) == 1 else self.frames
        if len(cameras) != len(frames) or not cameras:
            raise ValueError(f"there are {len(cameras)} cameras for {len(self.frames)} frames")
        return replace(self, frames=frames, own_camera=dict(zip(frames, cameras, strict=True)).get)


def _default_frames(scene: Scene, name: str) -> range:
    """Long enough for the effects to fill up, and to be watched so."""
    longest = max(np.max(effect.lifetime_us) for effect in scene.effects)
    span_us = min(2 * int(longest), _LONGEST_DEFAULT_US)
    count = math.ceil(scene.fps * span_us / 10**6)
    if count > MAX_FRAMES:
        raise ValueError(
            f"{name} has no frames, and at its fps {span_us / 10**6:g} seconds are more than "
            f"{MAX_FRAMES:,} frames; choose some, such as 1-100, or lower the fps"
        )
    first = math.floor(scene.start_frame) + 1
    return range(first, first + count)


def _of_scene(scene: Scene, frames: Frames | None, name: str) -> Shot:
    chosen = (
        (scene.frames or _default_frames(scene, name)) if frames is None else frame_list(frames)
    )
    return Shot(
        name, chosen, scene._info, lambda f: Frame.of(scene.at(f)), scene.camera_at, scene._paths
    )


def _of_cache(path: Any, frames: Frames | None, stage: StageInfo, prim: str | None) -> Shot:
    cache = Source(path, frames, prim)
    points, header = cache.read(cache.frames[0])
    shot = Shot(
        Path(path).name,
        cache.frames,
        header.stage or stage,
        lambda frame: Frame.of(cache.read(frame)[0]),
        paths=list(cache.paths()),
    )
    return _still(shot, points) if cache.is_still else shot


def _still(shot: Shot, points: Any) -> Shot:
    with naming(shot.name):
        only = Frame.of(points)
    return replace(shot, read=lambda _: only, is_still=True)


def _is_list_of_tables(source: Any) -> bool:
    """As against a list of points."""
    if not isinstance(source, list | tuple) or not source:
        return False
    first = source[0]
    is_point = isinstance(first, list | tuple | np.ndarray) and len(first) == 3
    return not (is_point and np.ndim(first) == 1 and np.asarray(first).dtype.kind in "fiu")


def open_shot(
    source: Any, frames: Frames | None, fps: Number | str = 24, prim: str | None = None
) -> Shot:
    """`fps` is for a source that has no rate of its own."""
    stage = StageInfo(float(exact_fps(fps)))
    if isinstance(source, Shot):
        return source
    if isinstance(source, Effect):
        return _of_scene(Scene(source, fps=fps), frames, "the effect")
    if isinstance(source, Scene):
        return _of_scene(source, frames, "the scene")
    if isinstance(source, str | PathLike):
        if Path(source).suffix.lower() == ".toml":
            return _of_scene(read_scene(source), frames, Path(source).name)
        return _of_cache(source, frames, stage, prim)
    if not _is_list_of_tables(source):
        chosen = [0] if frames is None else frame_list(frames)
        return _still(Shot("the table", chosen, stage, Frame.of), source)
    tables = list(source)
    chosen = list(range(len(tables))) if frames is None else frame_list(frames)
    if not 0 <= chosen[0] <= chosen[-1] < len(tables):
        raise ValueError(f"the frames of this list are 0 to {len(tables) - 1}, not {frames!r}")
    return Shot("the list", chosen, stage, lambda frame: Frame.of(tables[frame]))


def _users_order(order: Callable[[Array, Camera], Any], frame: Frame, camera: Camera) -> Any:
    if (own := order(frame.table, camera)) is None:
        raise TypeError("the order's function returned None, not row numbers or DRAW rows")
    return own


def start_order(
    order: OrderLike, shot: Shot, how: dict[str, Any]
) -> Callable[[Frame, Camera], Any]:
    """A function that gives the order of a frame's table, with no history yet."""
    if unknown := set(how) - set(HOW):
        raise TypeError(f"there is no keyword {unknown.pop()!r}; the orders take {', '.join(HOW)}")
    if callable(order):
        return functools.partial(_users_order, order)
    if arguments.choice("order", order, ORDERS) == "rows":
        return lambda frame, _: frame.drawn

    def setting(name: str, default: Callable[[], Any]) -> Any:
        return default() if how.get(name) is None else how[name]

    ordering = Ordering()
    if order == "steady":
        tolerance = setting("tolerance", lambda: shot.bulk.width / 100)
        ordering = Ordering(steady=arguments.float32("tolerance", tolerance, positive=False))
    elif order != "exact":
        step = setting("depth_step", lambda: shot.bulk.width / 10)
        ordering = Ordering(step)
        if order == "crossfade":
            pivot = setting("pivot", lambda: shot.bulk.centre)
            ordering = Ordering(crossfade=step, band=how.get("band"), pivot=pivot)
    sort = ordering.start()
    metric = arguments.choice("metric", setting("metric", lambda: "view"), METRICS)
    return lambda frame, camera: sort(frame.keys, camera=camera, metric=metric)
