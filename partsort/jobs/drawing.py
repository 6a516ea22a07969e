"""From a source and a frame to sprites and draws, for every picture."""

from __future__ import annotations

import functools

from ..base.arguments import naming
from ..base.arrays import Array
from ..draw.raster import Sprites, sprites_and_draws
from ..draw.style import Style
from ..order.camera import Camera
from ..order.choice import ChosenOrder
from ..order.order import Order
from ..scene.player import Player, quads_of
from .source import FrameNumber, Source


class Drawing:
    """A source in one order and one style. Each drawing keeps its own history of the order."""

    def __init__(self, source: Source, order: ChosenOrder, style: Style) -> None:
        self._source, self._order, self._style = source, order, style
        self._sort, self._keeps_rows = order.start(), order == Order("rows")

    @functools.cached_property
    def _player(self) -> Player | None:
        packed = self._source.playable(self._style) if self._style.look else None
        order = self._order if isinstance(self._order, Order) else self._order.function
        return Player(packed, order) if packed else None

    def order(self, frame: FrameNumber, camera: Camera) -> Array:
        """Row numbers, or DRAW rows, of the source's `particles` at this frame.

        Under the order "rows", a cross-faded cache is drawn as it was written.
        """
        particles = self._source.particles(frame)
        if self._keeps_rows and particles.own_draws is not None:
            return particles.own_draws
        return self._sort(particles.records, camera)

    def sprites_and_draws(self, frame: FrameNumber, camera: Camera) -> tuple[Sprites, Array]:
        """The frame's sprites, and the DRAW rows that put them in order.

        A scene with looks comes from its player, as it would in an engine. Any other source is
        drawn from its table, where soft sprites keep their float32 colours.
        """
        if self._player:
            with naming(self._source.place(frame)):
                sprites, draws = self._player.frame(self._source.time_us(frame), camera)
            return Sprites.of_quads(quads_of(self._player, sprites)), draws
        records = self._source.particles(frame).records
        with naming(f"frame {frame or 0}"):
            return sprites_and_draws(records, camera, self.order(frame, camera), self._style)
