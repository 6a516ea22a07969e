"""A shot as the answers that the viewer draws: a header, and named buffers.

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
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.table import Table
from ..draw.raster import BACKGROUND, Sprites
from ..order.camera import Camera
from ..order.draws import as_draws, has_fades, rows_in
from ..order.fades import DRAW
from ._shot import Frame, OrderLike, Shot, identities, start_order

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


def pane_orders(orders: OrderLike | Iterable[OrderLike]) -> list[OrderLike]:
    panes = [orders] if isinstance(orders, str) or callable(orders) else list(orders)
    if not 1 <= len(panes) <= MAX_PANES:
        raise ValueError(f"orders must name 1 to {MAX_PANES} panes, not {len(panes)}")
    return panes


def pane_name(order: OrderLike) -> str:
    name = order if isinstance(order, str) else getattr(order, "__name__", "<lambda>")
    return "your function" if name == "<lambda>" else name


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
    return {name: np.ascontiguousarray(own, np.float32) for name, own in buffers.items()}


class Feed:
    """Holds the orders' histories, and the last frame."""

    def __init__(self, shot: Shot, orders: list[OrderLike], how: dict[str, Any]) -> None:
        self.shot, self.orders, self.how = shot, orders, how
        self._sorts = [start_order(order, shot, how) for order in orders]
        self._serial = next(_SERIALS)
        self._last: tuple[str, Frame] | None = None

    def setup(self, epoch: int, index: int, camera: Camera | None) -> dict[str, Any]:
        return {
            "epoch": epoch,
            "index": index,
            "camera": camera_to_json(camera),
            "frames": len(self.shot.frames),
            "fps": float(self.shot.fps),
            "panes": list(map(pane_name, self.orders)),
            "centre": self.shot.bulk.centre,
            "radius": self.shot.bulk.radius,
            "background": BACKGROUND,
        }

    def _order(self, pane: int, frame: Frame, camera: Camera) -> tuple[Array, float]:
        start = time.perf_counter()
        order = self._sorts[pane](frame, camera)
        ms = (time.perf_counter() - start) * 1e3
        table = Table("the frame", frame.table)
        if order is None or callable(self.orders[pane]) or has_fades(table):
            order = as_draws(table, order)
            if not order["start"].any() and (order["end"] == 1).all():
                order = order["row"]
        return np.ascontiguousarray(order), ms

    def answer(
        self, index: int, camera: Camera, has: str | None, *, forgiving: bool = False
    ) -> Answer:
        """`has` is the viewer's cloud. If `forgiving`, an order that fails spoils only its pane."""
        number, origin = self.shot.frames[index], self.shot.bulk.centre
        cloud, last = f"{self._serial}:{0 if self.shot.is_still else index}", self._last
        frame = last[1] if last and last[0] == cloud else self.shot.at(number)
        self._last = cloud, frame
        buffers = {} if has == cloud else _cloud(frame.table, camera, origin)
        follows = has if last and last[0] == has != cloud else None
        if last and follows:
            buffers["rows"] = rows_in(identities(frame.keys), identities(last[1].keys)).astype(
                np.int32
            )
        panes: list[dict[str, Any]] = []
        for pane in range(len(self.orders)):
            try:
                order, ms = self._order(pane, frame, camera)
            except Exception as error:
                if not forgiving:
                    raise
                panes.append({"ms": 0, "error": f"{type(error).__name__}: {error}"[:500]})
            else:
                buffers[f"order {pane}"] = order
                panes.append({"ms": ms, "words": 3 if order.dtype == DRAW else 1})
        header = {
            "index": index,
            "frame": f"{number or 0:.10g}",
            "camera": camera_to_json(camera),
            "origin": origin,
            "cloud": cloud,
            "follows": follows,
            "count": len(frame.table),
            "panes": panes,
            "buffers": list(buffers),
        }
        return Answer(header, {n: own.reshape(-1).view(np.uint8) for n, own in buffers.items()})
