"""A scene's frames as sprites and draws, from the core's player."""

from __future__ import annotations

import threading
from typing import NoReturn

from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments
from ..base.arguments import Integer
from ..base.arrays import Records
from ..base.pickling import SavedState, Versioned
from ..base.table import Table, TableLike
from ..draw.quads import SPRITE, Quads
from ..emit.effect import index_of_instances, particles_at
from ..emit.instances import checked_instances, restored_instances
from ..order.camera import Camera
from ..order.choice import ChosenOrder, UsersOrder, name_of
from ..order.draws import as_draws
from ..order.fades import DRAW
from ..order.order import Order
from .pscene import SceneContents, is_in_core, pack_scene


class Player(Versioned):
    """Plays a scene as an engine does. `Scene.player` makes one."""

    __module__ = "partsort"

    def __init__(self, contents: SceneContents, order: ChosenOrder) -> None:
        self._contents, self._order = contents, order
        #: An order that the core lacks is given each frame as a table.
        self._sort_in_python = None if is_in_core(order) else order.start()
        order_in_core = order if is_in_core(order) else Order("rows")
        self._loaded = _core.load_scene(pack_scene(contents, order_in_core))
        self._core_player = _core.make_player(self._loaded)
        self._lock = threading.RLock()

    def frame(
        self, time_us: Integer, camera: Camera, *, instances: TableLike | ArrayLike | None = None
    ) -> tuple[Records, Records]:
        """SPRITE rows, and the DRAW rows that put them in order.

        The sprites are the rows of `Scene.at`, in their order. `instances` stands in for the
        scene's own, so a game passes what is alive in each frame, and may move them. Each row needs
        an ``id``. Only the steady order has a history.
        """
        time_us = arguments.microseconds("time_us", time_us)
        arguments.instance("camera", camera, Camera)
        given = None if instances is None else checked_instances(instances, needs_ids=True)
        with self._lock:
            status, sprites, draws, draw_count = _core.play_frame(
                self._core_player, time_us, camera.eye, camera.forward, given, SPRITE, DRAW
            )
            if status != _core.PS_OK or sprites is None or draws is None:
                self._explain(status, time_us, camera, given)
            if self._sort_in_python:
                table = self._table_at(time_us, given)
                return sprites, as_draws(
                    Table("the frame", table), self._sort_in_python(table, camera)
                )
        draws.resize(draw_count, refcheck=False)
        return sprites, draws

    def _table_at(self, time_us: int, given: Records | None) -> Records:
        effects, instances = self._contents.effects, self._contents.instances
        instances = instances if given is None else given
        if instances is not None:
            instances = index_of_instances(effects, instances).living_at(time_us)
        return particles_at(effects, instances, time_us)

    def _explain(
        self, status: int, time_us: int, camera: Camera, given: Records | None
    ) -> NoReturn:
        """Raises the error for a status. The same frame, as a table, fails with a clear message."""
        table = self._table_at(time_us, given)
        if status == _core.PS_TOO_MANY:
            raise ValueError(f"the frame has {len(table):,} sprites, and the most is 2**31 - 1")
        if is_in_core(self._order):
            self._order.start()(table, camera)
        raise ValueError("the player's history is damaged; make a new player")

    def _save(self) -> SavedState:
        with self._lock:
            history = _core.player_history(self._core_player)
        order = self._order.function if isinstance(self._order, UsersOrder) else self._order
        return {**self._contents._asdict(), "order": order, "history": history}

    def _load(self, state: SavedState) -> None:
        order, history = state.pop("order"), state.pop("history")
        if state["instances"] is not None:
            state["instances"] = restored_instances(state["instances"])
        chosen = order if isinstance(order, Order) else UsersOrder(order)
        Player.__init__(self, SceneContents(**state), chosen)
        _core.set_player_history(self._core_player, *history)

    def __repr__(self) -> str:
        order = repr(self._order) if isinstance(self._order, Order) else name_of(self._order)
        return f"<Player of {len(self._contents.effects)} effects, by {order}>"


def quads_of(player: Player, sprites: Records) -> Quads:
    """Sprites from this player, with its looks, for a picture."""
    return Quads(sprites, player._loaded, (0, 0, 0))
