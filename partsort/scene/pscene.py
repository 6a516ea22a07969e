"""A whole scene as a .pscene, which docs/pscene.md describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..base.arrays import Array, Records
from ..base.packing import pack_file, pack_integers, pack_name, pack_reals
from ..draw.style import Display
from ..emit.bounds import bounds_of, placed_bounds
from ..emit.effect import Effect, index_of_instances, pack_effects
from ..emit.instances import checked_instances, pack_instances
from ..look.look import Look
from ..look.packing import pack_looks
from ..order.choice import ChosenOrder, name_of
from ..order.kinds import KINDS
from ..order.order import Order

_KINDS_IN_CORE = _core.order_kinds()


class SceneContents(NamedTuple):
    """What a player needs of a scene, beside an order."""

    effects: Sequence[Effect]
    #: A look for each effect, in place of the effect's own look.
    looks: Sequence[Look]
    instances: Records | None
    display: Display


def is_in_core(order: ChosenOrder) -> bool:
    return isinstance(order, Order) and order.kind in _KINDS_IN_CORE


def pack_order(order: Order) -> bytes:
    parts = [
        pack_name("order"),
        pack_name(order.kind),
        pack_reals(order.depth_step or 0, order.tolerance or 0, order.band or 0),
        pack_integers(order.metric == "radial", order.pivot is not None),
        pack_reals(order.pivot or (0, 0, 0)),
    ]
    return b"".join(parts)


def order_of(loaded: object) -> Order:
    """The order of a scene that the core has loaded."""
    kind, depth_step, tolerance, band, is_radial, has_pivot, pivot = _core.order_of(loaded)
    reals = {"depth_step": depth_step, "tolerance": tolerance, "band": band}
    given: dict[str, Any] = {name: float(str(np.float32(real))) for name, real in reals.items()}
    given |= {"pivot": pivot if has_pivot else None, "metric": "radial" if is_radial else "view"}
    return Order(kind, **{name: given[name] for name in KINDS[kind].settings})


class Extent(NamedTuple):
    """When and where a scene has sprites."""

    duration_us: int  #: INT64_MAX if the scene never ends
    bounds: Array
    instance_bounds: Array  #: of one playing, wherever an instance puts it


def duration_of(contents: SceneContents) -> int:
    plays = checked_instances({"id": [0]}) if contents.instances is None else contents.instances
    return max(index_of_instances([effect], plays).end_us() for effect in contents.effects)


def extent_of(contents: SceneContents) -> Extent:
    box = bounds_of(list(zip(contents.effects, contents.looks, strict=True)))
    placed = box if contents.instances is None else placed_bounds(box, contents.instances)
    return Extent(duration_of(contents), placed, box)


def _pack_extent(extent: Extent) -> bytes:
    return pack_name("extent") + pack_integers(extent.duration_us) + pack_reals(*extent[1:])


def _pack_layer(effect: Effect, effect_index: int, look_index: int) -> bytes:
    name = (effect.name or "").encode(errors="replace")
    return pack_integers(effect_index, look_index, effect.max_particles, len(name)) + name


def pack_scene(
    contents: SceneContents, order: ChosenOrder, *, is_for_export: bool = False
) -> bytes:
    """Only an engine needs the extent, which takes a moment to find."""
    effects, looks_by_effect, instances, display = contents
    if not (isinstance(order, Order) and is_in_core(order)):
        raise ValueError(
            f"the scene's order ({name_of(order)}) runs only in Python, so a .pscene cannot hold "
            f"it; give the scene one of {', '.join(map(repr, _KINDS_IN_CORE))}"
        )
    if len(effects) > _core.PS_MAX_LAYERS:
        raise ValueError(
            f"a player draws at most {_core.PS_MAX_LAYERS:,} effects, not {len(effects):,}; "
            "instances play the same effects many times"
        )
    listed_effects, effect_indices = pack_effects(effects)
    looks = list(dict.fromkeys(looks_by_effect))
    look_indices = {look: index for index, look in enumerate(looks)}
    layers = [
        _pack_layer(effect, index, look_indices[look])
        for effect, look, index in zip(effects, looks_by_effect, effect_indices, strict=True)
    ]
    return pack_file(
        listed_effects,
        pack_looks(looks, display == "srgb"),
        b"".join([pack_name("layers"), pack_integers(len(layers)), *layers]),
        b"" if instances is None else pack_instances(instances),
        pack_order(order),
        _pack_extent(extent_of(contents)) if is_for_export else b"",
    )
