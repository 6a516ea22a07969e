"""A whole scene as a .pscene, which docs/pscene.md describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .. import _core
from ..base.arrays import Records
from ..base.packing import pack_file, pack_integers, pack_name, pack_reals
from ..draw.style import Display
from ..emit.effect import Effect, pack_effects
from ..emit.instances import pack_instances
from ..look.look import Look
from ..look.packing import pack_looks
from ..order.choice import ChosenOrder, name_of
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


def pack_scene(contents: SceneContents, order: ChosenOrder) -> bytes:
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
        pack_integers(index, look_indices[look], effect.max_particles)
        for effect, look, index in zip(effects, looks_by_effect, effect_indices, strict=True)
    ]
    return pack_file(
        listed_effects,
        pack_looks(looks, display == "srgb"),
        b"".join([pack_name("layers"), pack_integers(len(layers)), *layers]),
        b"" if instances is None else pack_instances(instances),
        pack_order(order),
    )
