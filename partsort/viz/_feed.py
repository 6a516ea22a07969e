"""A source as the answers that the viewer draws: a header, and named buffers.

==========================  ====================================================================
``places``, ``colors``      float32 x 4 a particle. A place is from `origin`, and has a diameter.
``radii``, ``rotations``    the same, for ellipsoids
``rows``                    int32: where each row of the cloud that this one `follows` is, or -1
``order 0`` and so on       for each pane, uint32 rows (1 `words` each) or DRAW records (3)
==========================  ====================================================================

The first two lines are left out if the viewer has that `cloud` already.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.table import Table
from ..draw.raster import BACKGROUND, Sprites
from ..io.particles import Particles
from ..order.camera import Camera
from ..order.choice import ChosenOrder, OrderLike, Settings, names_of
from ..order.draws import as_draws, has_fades, rows_in
from ..order.fades import DRAW
from ._preview import Preview, listed_orders, start_order

MAX_PANES = 6
_LENS = ("eye", "forward", "up", "fov_y_deg", "ortho_height", "shift")
_SERIALS = itertools.count()


class Answer(NamedTuple):
    header: dict[str, Any]
    buffers: dict[str, Array]


def camera_to_json(camera: Camera | None) -> dict[str, Any] | None:
    return {name: getattr(camera, name) for name in _LENS} if camera else None


def camera_from_json(lens: dict[str, Any] | None) -> Camera | None:
    return Camera(**{name: lens[name] for name in _LENS}) if lens else None


def moved(camera: Camera, eye: Any, forward: Any) -> Camera:
    return Camera(eye, forward, **{name: getattr(camera, name) for name in _LENS[2:]})


def pane_orders(
    preview: Preview, orders: OrderLike | Sequence[OrderLike] | None, settings: Settings
) -> list[ChosenOrder]:
    asked = listed_orders(orders)
    if not 1 <= len(asked) <= MAX_PANES:
        raise ValueError(f"orders must name 1 to {MAX_PANES} panes, not {len(asked)}")
    return preview.choose_orders(asked, settings)


def _cloud(table: Array, camera: Camera, origin: Any) -> dict[str, Array]:
    sprites = Sprites.of(Table("the frame", table), camera)
    places = np.empty((len(table), 4), np.float32)
    with np.errstate(over="ignore"):
        for axis, column in enumerate(sprites.position):
            # From near the particles, since float32 would blur those that are far from 0.
            places[:, axis] = np.subtract(column, origin[axis], dtype=np.float64)
    places[:, 3] = sprites.diameters
    buffers = {"places": places, "colors": sprites.colors}
    if sprites.radii is not None and sprites.rotations is not None:
        radii = np.pad(sprites.radii, ((0, 0), (0, 1)))
        buffers |= {"radii": radii, "rotations": sprites.rotations}
    return {name: np.ascontiguousarray(array, np.float32) for name, array in buffers.items()}


class _Sent(NamedTuple):
    """The particles of the last answer, and the name by which the viewer knows them."""

    cloud: str
    particles: Particles


class Feed:
    """Holds the orders' histories, and the last frame."""

    def __init__(self, preview: Preview, orders: list[ChosenOrder]) -> None:
        self.preview, self.orders = preview, orders
        self._sorts = [start_order(order) for order in orders]
        self._serial = next(_SERIALS)
        self._last: _Sent | None = None

    def setup(self, epoch: int, index: int, camera: Camera | None) -> dict[str, Any]:
        return {
            "epoch": epoch,
            "index": index,
            "camera": camera_to_json(camera),
            "frames": len(self.preview.frames),
            "fps": float(self.preview.source.fps),
            "panes": names_of(self.orders),
            "centre": self.preview.bulk.centre,
            "radius": self.preview.bulk.radius,
            "background": BACKGROUND,
        }

    def _order(self, pane: int, particles: Particles, camera: Camera) -> tuple[Array, float]:
        """The order as the viewer draws it, and the milliseconds that the sort took."""
        start = time.perf_counter()
        order = self._sorts[pane](particles, camera)
        ms = (time.perf_counter() - start) * 1e3
        table = Table("the frame", particles.records)
        if has_fades(table):
            order = as_draws(table, order)
        return np.ascontiguousarray(order), ms

    def answer(
        self, index: int, camera: Camera, held_cloud: str | None, *, forgiving: bool = False
    ) -> Answer:
        """The viewer has `held_cloud`. If `forgiving`, a failed order spoils only its pane."""
        frame, origin = self.preview.frames[index], self.preview.bulk.centre
        cloud = f"{self._serial}:{0 if self.preview.source.is_still else index}"
        last = self._last
        particles = last.particles if last and last.cloud == cloud else self.preview.at(frame)
        self._last = _Sent(cloud, particles)
        buffers = {} if held_cloud == cloud else _cloud(particles.records, camera, origin)
        follows = None
        if last and last.cloud == held_cloud and held_cloud != cloud:
            follows = held_cloud
            rows = rows_in(particles.identities(), last.particles.identities())
            buffers["rows"] = rows.astype(np.int32)
        panes: list[dict[str, Any]] = []
        for pane in range(len(self.orders)):
            try:
                order, ms = self._order(pane, particles, camera)
            except Exception as error:
                if not forgiving:
                    raise
                panes.append({"ms": 0, "error": f"{type(error).__name__}: {error}"[:500]})
            else:
                buffers[f"order {pane}"] = order
                panes.append({"ms": ms, "words": 3 if order.dtype == DRAW else 1})
        header = {
            "index": index,
            "frame": f"{frame or 0:.10g}",
            "camera": camera_to_json(camera),
            "origin": origin,
            "cloud": cloud,
            "follows": follows,
            "count": len(particles.records),
            "panes": panes,
            "buffers": list(buffers),
        }
        as_bytes = {name: array.reshape(-1).view(np.uint8) for name, array in buffers.items()}
        return Answer(header, as_bytes)
