"""What pictures add to a source: a camera that sees it, and settings that suit its sprites."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..base import arguments
from ..base.arguments import Vector
from ..base.table import Table
from ..draw.raster import NEAREST_SPLAT
from ..jobs.bulk import ANY_CAMERA, bulk_of, sampled_indices
from ..jobs.source import FrameNumber, Source
from ..order.camera import Camera
from ..order.choice import ChosenOrder, OrderLike, Settings
from ..order.order import Order
from ..scene.toml.cache import Bulk

_AXIS_VECTORS: dict[str, Vector] = {
    "x": (1, 0, 0),
    "y": (0, 1, 0),
    "z": (0, 0, 1),
    "-x": (-1, 0, 0),
    "-y": (0, -1, 0),
    "-z": (0, 0, -1),
}


def _axis_vector(up: str) -> Vector:
    axis = arguments.instance("up", up, str).lower().removeprefix("+")
    return _AXIS_VECTORS[arguments.choice("up", axis, _AXIS_VECTORS)]


class Preview:
    def __init__(self, source: Source, up: str | None = None) -> None:
        """`up` names an axis, such as "-y", to use in place of the source's and the camera's up."""
        self._given_up = None if up is None else _axis_vector(up)
        source.choose_frames_to_preview()
        source.warn_of_unused_rate()
        self.source = source

    @property
    def frames(self) -> Sequence[FrameNumber]:
        return self.source.frames

    def sampled_tables(self, frames: Sequence[FrameNumber] = ()) -> Iterator[Table]:
        """A few tables from these frames, or else from the job's."""
        frames = frames or self.frames
        for index in sampled_indices(self.source, frames):
            yield self.source.particles(frames[index]).table

    @functools.cached_property
    def bulk(self) -> Bulk:
        """With no camera it is the whole source's, so no choice of frames moves the default one."""
        source = self.source
        shown = bulk_of(source, self.frames)
        whole = source.picture.bulk if source.picture and not source.has_camera else None
        if not (whole or source.has_camera) and source.all_frames != self.frames:
            whole = bulk_of(source, source.all_frames)
        if whole:
            return whole._replace(opening_index=shown.opening_index if shown else 0)
        return shown or Bulk((0, 0, 0), 1, 0.1)

    def camera_at(self, frame: FrameNumber) -> Camera:
        """The source's own camera, or else a camera that sees the particles."""
        camera = self.source.camera_at(frame)
        if camera is None:
            return self._camera_that_sees_all()
        return camera.replace(up=self._given_up) if self._given_up else camera

    def _camera_that_sees_all(self) -> Camera:
        centre, radius, _, has_splats, _ = self.bulk
        up_x, up_y, up_z = up = self._given_up or self.source.up
        # A little from above, and with +X to the right.
        back = (0, -up_z, 0.2 * up_z) if up_z else (0.2 * up_x, 0.2 * up_y, up_y or 1)
        distance, fov_y_deg = 2.1 * radius, ANY_CAMERA.fov_y_deg
        if has_splats and distance < radius + NEAREST_SPLAT:
            # Splats this near the camera would be left out, so stand back and zoom in.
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


def listed_orders(
    orders: OrderLike | Sequence[OrderLike] | None,
) -> list[OrderLike | None]:
    """The orders as a list, also when only one order is given."""
    if orders is None or isinstance(orders, str | Order) or callable(orders):
        return [orders]
    return list(orders)
