"""The frames of one scene or of many, as sprites and draws from the core's player."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn, TypeAlias

from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments
from ..base.arguments import Integer
from ..base.arrays import Records
from ..base.packing import pack_file
from ..base.pickling import SavedState, Versioned
from ..base.table import Table, TableLike
from ..draw.quads import SPRITE, Quads
from ..emit.effect import row_type
from ..emit.steering import Steered, steered_instances
from ..formats.files import PathLike, in_file
from ..order.camera import Camera
from ..order.choice import OrderLike, UsersOrder, choose_orders, name_of
from ..order.draws import as_draws
from ..order.fades import DRAW
from ..order.order import Order
from .pscene import is_in_core, order_of, pack_order, pack_scene
from .scene import Scene, chosen_order, contents_of

#: A scene, or the path or the bytes of a .pscene.
Playable: TypeAlias = "Scene | PathLike | bytes"


def _packed(name: str, given: object) -> bytes:
    if isinstance(given, Scene):
        return pack_scene(contents_of(given), Order("rows"))
    if isinstance(given, str | os.PathLike):
        return Path(given).read_bytes()
    if isinstance(given, bytes | bytearray | memoryview):
        return bytes(given)
    raise TypeError(
        f"{name} must be a Scene, or the path or the bytes of a .pscene, not {type(given).__name__}"
    )


def _loaded(scenes: Sequence[object], packed: Sequence[bytes]) -> object:
    try:
        return _core.load_scene(*packed)
    except ValueError:
        for index, (scene, its_bytes) in enumerate(zip(scenes, packed, strict=True)):
            with in_file(
                str(scene) if isinstance(scene, str | os.PathLike) else f"scenes[{index}]"
            ):
                _core.load_scene(its_bytes)  # names the file, if one alone is at fault
        raise


class Player(Versioned):
    """Plays scenes as an engine does, with all their sprites in one order.

    Parameters
    ----------
    scenes
        A `Scene`, the path or the bytes of a .pscene, or a list of those. They must agree in their
        ``display``.
    order
        The default is the first scene's order, or else the exact order.

    Examples
    --------
    >>> from partsort import Camera, Effect, Scene
    >>> player = Player([Scene(Effect(rate, lifetime_us=10**6)) for rate in (10, 20)])
    >>> instances = {"id": [1, 2], "scene": [0, 1], "x": [-1, 1]}
    >>> sprites, draws = player.frame(200_000, Camera((0, 0, 5), (0, 0, -1)), instances=instances)
    >>> sprites["x"].tolist()
    [-1.0, -1.0, 1.0, 1.0, 1.0, 1.0]
    """

    __module__ = "partsort"

    def __init__(
        self, scenes: Playable | Sequence[Playable], order: OrderLike | None = None
    ) -> None:
        listed = list(scenes) if isinstance(scenes, list | tuple) else [scenes]
        self._packed = [_packed(f"scenes[{index}]", scene) for index, scene in enumerate(listed)]
        self._loaded = _loaded(listed, self._packed)
        if isinstance(listed[0], Scene):
            self._order = chosen_order(listed[0], order)
        else:
            (self._order,) = choose_orders([order], {}, scenes_order=order_of(self._loaded))
        in_core = (
            self._order
            if isinstance(self._order, Order) and is_in_core(self._order)
            else Order("rows")
        )
        self._loaded_order = _core.load_scene(pack_file(pack_order(in_core)))
        #: Each view keeps a history of its own. The view of `frame` is 0.
        self._views = {0: _core.make_player(self._loaded, self._loaded_order)}
        #: An order that the core lacks is given each frame as a table.
        self._sorts_in_python = {} if is_in_core(self._order) else {0: self._order.start()}
        self._last_frame: tuple[int, Steered | None, int] | None = None
        self._lock = threading.RLock()

    def frame(
        self, time_us: Integer, camera: Camera, *, instances: TableLike | ArrayLike | None = None
    ) -> tuple[Records, Records]:
        """SPRITE rows, and the DRAW rows that put them in order.

        The sprites go by scene, and then as the rows of `Scene.at` do. `instances` stands in for
        the scenes' own, so a game passes what is alive in each frame. Each row needs an ``id``, and
        may also have a ``scene``, a ``path``, and a list of steps as its ``density``. Only the
        steady order has a history.
        """
        time_us = arguments.microseconds("time_us", time_us)
        arguments.instance("camera", camera, Camera)
        given = None if instances is None else steered_instances(instances, len(self._packed))
        with self._lock:
            self._last_frame = None
            status, sprites, draws, draw_count = _core.play_frame(
                self._views[0], time_us, camera.eye, camera.forward, given, SPRITE, DRAW
            )
            if status != _core.PS_OK or sprites is None or draws is None:
                self._explain(status, table_of(self, time_us, given), camera)
            self._last_frame = time_us, given, len(sprites)
            if self._sorts_in_python:
                return sprites, self._draws_by_python(0, table_of(self, time_us, given), camera)
        draws.resize(draw_count, refcheck=False)
        return sprites, draws

    def reorder(self, sprites: Records, camera: Camera, *, view: int = 1) -> Records:
        """The DRAW rows of the last frame's sprites for another camera, at the cost of the sort.

        Each `view`, from 1 on, keeps a history of its own.
        """
        arguments.instance("camera", camera, Camera)
        view = arguments.whole("view", view, 1)
        with self._lock:
            if self._last_frame is None:
                raise ValueError("there is no frame to order again; call frame first")
            time_us, given, count = self._last_frame
            if getattr(sprites, "dtype", None) != SPRITE or sprites.shape != (count,):
                raise ValueError(f"sprites must be the {count:,} SPRITE rows of the last frame")
            if self._sorts_in_python:
                return self._draws_by_python(view, table_of(self, time_us, given), camera)
            if view not in self._views:
                self._views[view] = _core.make_player(self._loaded, self._loaded_order)
            status, draws, draw_count = _core.order_frame(
                self._views[0], self._views[view], camera.eye, camera.forward, sprites, DRAW
            )
            if status != _core.PS_OK:
                self._explain(status, table_of(self, time_us, given), camera)
        draws.resize(draw_count, refcheck=False)
        return draws

    def _draws_by_python(self, view: int, table: Records, camera: Camera) -> Records:
        if view not in self._sorts_in_python:
            self._sorts_in_python[view] = self._order.start()
        return as_draws(Table("the frame", table), self._sorts_in_python[view](table, camera))

    def _explain(self, status: int, table: Records, camera: Camera) -> NoReturn:
        """Raises the error for a status. The same frame, as a table, fails with a clear message."""
        if status == _core.PS_TOO_MANY:
            raise ValueError(f"the frame has {len(table):,} sprites, and the most is 2**31 - 1")
        if is_in_core(self._order):
            self._order.start()(table, camera)
        raise ValueError("the sprites or the player's history are damaged; make a new player")

    def _save(self) -> SavedState:
        with self._lock:
            histories = {view: _core.player_history(core) for view, core in self._views.items()}
        order = self._order.function if isinstance(self._order, UsersOrder) else self._order
        return {"packed": self._packed, "order": order, "histories": histories}

    def _load(self, state: SavedState) -> None:
        Player.__init__(self, state["packed"], state["order"])
        for view, history in state["histories"].items():
            self._views[view] = _core.make_player(self._loaded, self._loaded_order)
            _core.set_player_history(self._views[view], *history)

    def __repr__(self) -> str:
        order = repr(self._order) if isinstance(self._order, Order) else name_of(self._order)
        scenes = "a scene" if len(self._packed) == 1 else f"{len(self._packed)} scenes"
        return f"<Player of {scenes}, by {order}>"


def table_of(player: Player, time_us: int, instances: Steered | None = None) -> Records:
    """A frame's particles, with a row for each sprite and ids that are unique across the scenes."""
    traits = _core.traits_of_scene(player._loaded)
    has_own, turns, has_variants, has_ribbons, is_oriented, orients_itself = traits
    has_instances = bool(has_own or instances)
    columns = row_type(
        turns=bool(turns),
        has_instances=has_instances,
        has_variants=bool(has_variants),
        has_strands=bool(has_ribbons),
        has_orientations=bool(is_oriented if has_instances else orients_itself),
    )
    return _core.particles_at(player._loaded, time_us, instances, columns)


def quads_of(player: Player, sprites: Records) -> Quads:
    """Sprites from this player, with its looks, for a picture."""
    return Quads(sprites, player._loaded, (0, 0, 0))
