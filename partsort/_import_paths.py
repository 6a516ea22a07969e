"""Modules that were released under another name. Programs and pickles still find them there."""

from __future__ import annotations

import sys

_MOVED = {
    "birth_audit": "emit.birth_audit",
    "camera": "order.camera",
    "effect": "emit.effect",
    "emitter": "emit.emitter",
    "fades": "order.fades",
    "frames": "base.frames",
    "items": "sort.items",
    "keys": "sort.keys",
    "layout": "sort.layout",
    "order_audit": "order.audit",
    "particles": "order.particles",
    "pixel_audit": "draw.pixel_audit",
    "radix": "sort.radix",
    "runtime": "base.runtime",
    "schedule": "emit.schedule",
    "shapes": "emit.shapes",
    "sorter": "order.sorter",
    "trajectory": "emit.trajectory",
}


def add_released_paths() -> None:
    """Call it once the package has imported each of those modules."""
    for released_name, name in _MOVED.items():
        module = sys.modules[f"partsort.{name}"]
        sys.modules[f"partsort.{released_name}"] = module
        setattr(sys.modules["partsort"], released_name, module)
