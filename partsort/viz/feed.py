"""A source as the messages that the viewer's JavaScript takes.

The *setup* is sent once. If it has ``times``, the page plays its ``scene`` by itself. Any other
source's frames are *clouds* of SPRITE rows, and its ``scene`` holds only their looks. Each pane has
a packed ``order`` that the page runs, or None for a user's function.

An *answer* has what the page cannot make of one frame: its ``cloud``, and those functions' DRAW
rows in ``orders``.
"""

from __future__ import annotations

import functools
import itertools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.arguments import naming
from ..base.packing import pack_file, pack_name
from ..base.value import fields_of
from ..draw.quads import SPRITE, listed_looks, make_quads
from ..draw.raster import BACKGROUND, Sprites
from ..draw.style import SOFT, Display, LookLike, Style, linear_of
from ..jobs.drawing import Drawing
from ..jobs.particles import Particles
from ..jobs.source import FrameNumber
from ..look.look import Look, pixels_of, sheet_identity
from ..look.packing import pack_looks
from ..order.camera import Camera
from ..order.choice import ChosenOrder, OrderLike, Settings, names_of
from ..order.draws import as_draws
from ..order.order import Order
from ..order.particle_table import identities_of
from ..scene.pscene import is_in_core, pack_order
from .color_scale import ColorScale
from .preview import Preview, listed_orders
from .scripts import Message

MAX_PANES = 6  # csrc/wasm/cloud.c has room for this many panes
_SERIALS = itertools.count()


def camera_to_json(camera: Camera | None) -> Message | None:
    return {name: getattr(camera, name) for name in fields_of(Camera)} if camera else None


def camera_from_json(lens: Message | None) -> Camera | None:
    return Camera(**{name: lens[name] for name in fields_of(Camera)}) if lens else None


def _packed_order(order: ChosenOrder) -> bytes | None:
    return pack_file(pack_order(order)) if isinstance(order, Order) and is_in_core(order) else None


class Feed:
    """Makes the setup and the answers of one source, with an order for each pane."""

    def __init__(
        self,
        preview: Preview,
        orders: OrderLike | Sequence[OrderLike] | None,
        settings: Settings,
        *,
        look: LookLike | None = None,
        display: Display | None = None,
        color: str | None = None,
    ) -> None:
        asked, source = listed_orders(orders), preview.source
        if not 1 <= len(asked) <= MAX_PANES:
            raise ValueError(f"orders must name 1 to {MAX_PANES} panes, not {len(asked)}")
        self.preview, self.serial = preview, next(_SERIALS)
        self.orders = preview.choose_orders(asked, settings)
        self._scale = None if color is None else ColorScale(preview, color)
        own = source.style(look, display)
        colors_of = self._scale.colors_of if self._scale else None
        # A scene's own textures and additive light would hide the scale's colours.
        self.style = Style(
            look if self._scale else own.look, own.display, colors_of=colors_of, is_for_viewer=True
        )
        self._packed = source.playable(self.style)
        self._functions = [
            None if is_in_core(order) else Drawing(source, order, self.style)
            for order in self.orders
        ]

    @property
    def has_clouds(self) -> bool:
        return self._packed is None

    @property
    def has_functions(self) -> bool:
        return any(self._functions)

    @functools.cached_property
    def frame_numbers(self) -> Sequence[float]:
        """The frames' numbers. A plain table's only frame has no number, and is shown as 0."""
        frames: Any = self.preview.frames
        return [0] if frames[0] is None else frames

    # ---- The setup ----

    @property
    def _looks(self) -> Sequence[Look]:
        return listed_looks(self.style.look or SOFT)

    def _scene(self) -> Message:
        if self._packed:
            times = np.array(list(map(self.preview.source.time_us, self.frame_numbers)), np.int64)
            return {"scene": self._packed, "times": times}
        return {"scene": pack_file(pack_looks(self._looks, self.style.is_srgb)), "times": None}

    def setup(self) -> Message:
        preview, source = self.preview, self.preview.source
        with_own_camera = preview.frames if source.has_moving_camera else preview.frames[:1]
        background = linear_of(np.array(BACKGROUND)).tolist() if self.style.is_srgb else BACKGROUND
        panes = [
            {"name": name, "order": _packed_order(order), "keepsRows": order == Order("rows")}
            for name, order in zip(names_of(self.orders), self.orders, strict=True)
        ]
        return self._scene() | {
            "serial": self.serial,
            "numbers": np.array(self.frame_numbers, np.float64),
            "fps": float(source.fps),
            "isStill": source.is_still,
            "cameras": [camera_to_json(preview.camera_at(frame)) for frame in with_own_camera],
            "centre": preview.bulk.centre,
            "radius": preview.bulk.radius,
            "panes": panes,
            "background": background,
            "legend": self._scale and self._scale.legend(),
        }

    def setup_and_textures(self) -> tuple[Message, bytes]:
        """The setup with a run of bytes cut out of its scene, at ``texturesAt``, and that run.

        The run starts with the section of looks, and is as long as their pixels. So it is nearly
        the whole file, and is the same for all scenes that have the same textures.
        """
        setup = self.setup()
        scene = setup["scene"]
        sheets = {sheet_identity(look): pixels_of(look) for look in self._looks}
        start = scene.index(pack_name("looks"))
        stop = start + sum(pixels.nbytes for pixels in sheets.values() if pixels is not None)
        rest = {"scene": scene[:start] + scene[stop:], "texturesAt": start}
        return setup | rest, scene[start:stop]

    # ---- Answers ----

    def _cloud(self, particles: Particles, camera: Camera) -> Message:
        table = particles.table
        numbers, emitters = identities_of(table)
        cloud: Message = {
            "sprites": np.empty(0, SPRITE),
            "origin": (0, 0, 0),
            "ids": numbers.astype(np.int64),
            "emitters": np.broadcast_to(0 if emitters is None else emitters, table.count).astype(
                np.uint32
            ),
            "ownDraws": particles.own_draws,
        }
        if not table.count:
            return cloud
        style = self.style
        # The quads count from the centre and not from the eye, so they are made apart.
        sprites = Sprites.of(
            table, camera, style=Style(None, style.display, colors_of=style.colors_of)
        )
        with_look = Style(style.look or SOFT, style.display)
        centre = self.preview.bulk.centre
        quads = make_quads(table, sprites.diameters, sprites.colors, with_look, centre)
        cloud |= {
            "sprites": quads.rows,
            "origin": quads.origin,
            "keepsOpacity": sprites.keeps_opacity,
        }
        if any(axis.dtype != np.float32 for axis in sprites.position):
            # The sprites' rounded positions could give another order than Python's.
            cloud["positions"] = np.stack(sprites.position, axis=1).astype(np.float64)
        if sprites.radii is not None and sprites.rotations is not None and not style.look:
            radii = np.pad(sprites.radii, ((0, 0), (0, 1)))
            cloud["shapes"] = np.hstack([radii, sprites.rotations]).astype(np.float32)
        if (shares := particles.shares()) is not None:
            cloud["shares"] = shares
        return cloud

    def _order(
        self, pane: int, frame: FrameNumber, camera: Camera, forgiving: bool
    ) -> Message | None:
        drawing = self._functions[pane]
        if drawing is None:
            return None
        table, start = self.preview.source.particles(frame).table, time.perf_counter()
        try:
            draws = as_draws(table, drawing.order(frame, camera))
        except Exception as error:
            if not forgiving:
                raise
            return {"error": described(error)}
        return {"draws": draws, "ms": (time.perf_counter() - start) * 1e3}

    def answer(
        self, index: int, camera: Camera, *, with_cloud: bool = True, forgiving: bool = False
    ) -> Message:
        """If `forgiving`, a function that fails spoils only its pane."""
        answer: Message = {"index": index, "camera": camera_to_json(camera), "cloud": None}
        frame = self.preview.frames[index]
        if with_cloud and self.has_clouds:
            particles = self.preview.source.particles(frame)
            with naming(f"frame {self.frame_numbers[index]}"):
                answer["cloud"] = self._cloud(particles, camera)
        panes = range(len(self.orders))
        return answer | {"orders": [self._order(pane, frame, camera, forgiving) for pane in panes]}


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:500]
