"""What pictures add to a source: a camera that sees it, and settings that suit its sprites."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..base import arguments
from ..base.arguments import Vector, naming
from ..base.arrays import Array
from ..base.table import Table
from ..draw.raster import NEAREST_SPLAT, Sprites, sprites_and_draws
from ..draw.style import Style
from ..io.particles import Particles
from ..io.player import Player, quads_of
from ..io.source import FrameNumber, Source
from ..order.camera import Camera
from ..order.choice import ChosenOrder, OrderLike, Settings
from ..order.order import Order

#: An order that has been started. It gives row numbers or DRAW rows.
PreviewSort: TypeAlias = Callable[[Particles, Camera], Array]

_ANY_CAMERA = Camera((0, 0, 1), (0, 0, -1))
_FRAMES_SAMPLED = 7
_ROWS_SAMPLED = 20_000
_AXIS_VECTORS: dict[str, Vector] = {
    "x": (1, 0, 0),
    "y": (0, 1, 0),
    "z": (0, 0, 1),
    "-x": (-1, 0, 0),
    "-y": (0, -1, 0),
    "-z": (0, 0, -1),
}
CAMERA_ARGUMENTS = ("eye", "forward", "up", "fov_y_deg", "ortho_height", "shift")


def camera_with(camera: Camera, **changes: Any) -> Camera:
    return Camera(**{name: getattr(camera, name) for name in CAMERA_ARGUMENTS} | changes)


def _axis_vector(up: str) -> Vector:
    axis = arguments.instance("up", up, str).lower().removeprefix("+")
    return _AXIS_VECTORS[arguments.choice("up", axis, _AXIS_VECTORS)]


class Bulk(NamedTuple):
    """Where most of a source's particles are, and how wide a usual one is."""

    centre: Vector
    radius: float
    width: float
    has_splats: bool = False
    #: Of an early frame that shows much.
    opening_index: int = 0


class Preview:
    def __init__(self, source: Source, up: str | None = None) -> None:
        """`up` names an axis, such as "-y", that stands in for the source's and its camera's."""
        self._given_up = None if up is None else _axis_vector(up)
        source.choose_frames_to_preview()
        self.source = source
        self._still = self._read(source.frames[0]) if source.is_still else None

    @property
    def frames(self) -> Sequence[FrameNumber]:
        return self.source.frames

    def _read(self, frame: FrameNumber) -> Particles:
        read = self.source.read(frame)
        with naming(self.source.place(frame)):
            return Particles.of(read)

    def at(self, frame: FrameNumber) -> Particles:
        return self._still or self._read(frame)

    def _sampled_indices(self) -> list[int]:
        """The indices of a few frames, spread evenly over those that differ."""
        last = 0 if self.source.is_still else len(self.frames) - 1
        return sorted({round(index) for index in np.linspace(0, last, _FRAMES_SAMPLED).tolist()})

    def sampled_tables(self) -> Iterator[Table]:
        for index in self._sampled_indices():
            yield Table("the frame", self.at(self.frames[index]).records)

    @functools.cached_property
    def bulk(self) -> Bulk:
        places, widths, counts, has_splats = [], [], [], False
        for table in self.sampled_tables():
            counts.append(table.count)
            sprites = Sprites.of(table, _ANY_CAMERA)
            step = table.count // _ROWS_SAMPLED + 1
            places.append(np.stack([axis[::step] for axis in sprites.position], axis=1))
            widths.append(sprites.diameters[::step].copy())
            has_splats |= sprites.radii is not None
        points, sizes = np.concatenate(places).astype(np.float64), np.concatenate(widths)
        if not len(points):
            return Bulk((0, 0, 0), 1, 0.1)
        low, high = np.percentile(points, (1, 99), axis=0)
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        # By area, since the large ones are those that are seen to pop.
        areas = np.square(sizes, dtype=np.float64)
        width = float(np.average(sizes, weights=areas)) if len(sizes) else 0.1
        x, y, z = ((low + high) / 2).tolist()
        is_half_full = np.greater_equal(counts, max(counts) / 2)
        opening_index = self._sampled_indices()[int(is_half_full.argmax())]
        return Bulk((x, y, z), (math.dist(low, high) + width) / 2, width, has_splats, opening_index)

    def camera_at(self, frame: FrameNumber) -> Camera:
        """The source's own, or else one that sees the particles."""
        camera = self.source.camera_at(frame)
        if camera is None:
            return self._camera_that_sees_all()
        return camera_with(camera, up=self._given_up) if self._given_up else camera

    def _camera_that_sees_all(self) -> Camera:
        centre, radius, _, has_splats, _ = self.bulk
        up_x, up_y, up_z = up = self._given_up or self.source.up
        # A little from above, and with +X to the right.
        back = (0, -up_z, 0.2 * up_z) if up_z else (0.2 * up_x, 0.2 * up_y, up_y or 1)
        distance, fov_y_deg = 2.1 * radius, _ANY_CAMERA.fov_y_deg
        if has_splats and distance < radius + NEAREST_SPLAT:
            # So near a small capture its splats would be left out, so stand back and zoom in.
            half_height = distance * math.tan(math.radians(fov_y_deg / 2))
            distance = radius + NEAREST_SPLAT
            fov_y_deg = 2 * math.degrees(math.atan(half_height / distance))
        eye = np.add(centre, np.multiply(back, distance))
        return Camera(eye, np.negative(back), up=up, fov_y_deg=fov_y_deg)

    def _default_setting(self, kind: str, name: str) -> Any:
        if name == "depth_step":
            return self.bulk.width / 10
        if name == "tolerance":
            return self.bulk.width / 100
        return self.bulk.centre if name == "pivot" else None

    def choose_orders(
        self, asked: Sequence[OrderLike | None], settings: Settings
    ) -> list[ChosenOrder]:
        return self.source.choose_orders(asked, settings, "steady", self._default_setting)


def start_order(order: ChosenOrder) -> PreviewSort:
    """With no history yet. Under "rows", a cross-faded cache is drawn as it was written."""
    sort, keeps_rows = order.start(), order == Order("rows")

    def sort_particles(particles: Particles, camera: Camera) -> Array:
        if keeps_rows and particles.own_draws is not None:
            return particles.own_draws
        return sort(particles.records, camera)

    return sort_particles


def start_sprites(
    preview: Preview, order: ChosenOrder, style: Style
) -> Callable[[FrameNumber, Camera], tuple[Sprites, Array]]:
    """A function that gives each frame's sprites and DRAW rows, with a history of its own.

    A scene with looks comes from its player, as it would in an engine. Anything else is made
    from its table, where soft sprites keep their float32 colours.
    """
    scene, contents = preview.source.scene, preview.source.playable(style)
    if scene and contents and style.look:
        player = Player(contents, order)

        def played(frame: FrameNumber, camera: Camera) -> tuple[Sprites, Array]:
            with naming(preview.source.place(frame)):
                sprites, draws = player.frame(scene.time_us(frame), camera)
            return Sprites.of_quads(quads_of(player, sprites)), draws

        return played

    sort = start_order(order)

    def from_table(frame: FrameNumber, camera: Camera) -> tuple[Sprites, Array]:
        particles = preview.at(frame)
        with naming(f"frame {frame or 0}"):
            return sprites_and_draws(particles.records, camera, sort(particles, camera), style)

    return from_table


def listed_orders(
    orders: OrderLike | Sequence[OrderLike] | None,
) -> list[OrderLike | None]:
    """One order stands for a list of it alone."""
    if orders is None or isinstance(orders, str | Order) or callable(orders):
        return [orders]
    return list(orders)
