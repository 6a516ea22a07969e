"""The short keys of a scene file's [sort] table, as a kind of order and its settings."""

from __future__ import annotations

from typing import Any

from ..base import arguments
from ..order.choice import OrderLike, Settings

#: Each names a kind, and its value is this setting of that kind.
SPELLINGS = {"steady": "tolerance", "crossfade": "depth_step"}


def _refuse_both(first: str, second: str) -> ValueError:
    return ValueError(
        f"{first} and {second} are two different orders, and one is not allowed with the other"
    )


def translated(
    order: OrderLike | None, keywords: Settings
) -> tuple[OrderLike | None, dict[str, Any]]:
    """The order that is asked for, if any, and the keywords that are left as its settings."""
    settings = {name: value for name, value in keywords.items() if value is not None}
    spellings = [name for name in SPELLINGS if name in settings]
    if order is None and "depth_step" in settings:  # a step alone means buckets
        if spellings:
            raise _refuse_both("depth_step", spellings[0])
        return "buckets", settings
    for kind in spellings:
        if order not in (None, kind):
            raise _refuse_both(f"order={arguments.brief(order)}", kind)
        setting, value = SPELLINGS[kind], settings.pop(kind)
        if setting in settings:
            raise ValueError(f"{kind} and {setting} are the same setting; give one of them")
        name = "steady, a tolerance such as 0.01," if kind == "steady" else kind
        order, settings[setting] = kind, arguments.float32(name, value, positive=kind != "steady")
    return order, settings
