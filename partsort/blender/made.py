"""Data-blocks that are made once for a purpose, and found again by it, even if they are renamed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

from .host import PropCollection, bpy, is_local

_PURPOSE = "partsort_purpose"


def is_made(block: Any) -> bool:
    return block is not None and _PURPOSE in block


def made_once(blocks: PropCollection, purpose: object, make: Callable[[], Any]) -> Any:
    """Finds or makes a block. `purpose` decides the block, and its repr must say all of it."""
    mark = hashlib.sha256(repr(purpose).encode()).hexdigest()
    for block in blocks:
        if block.get(_PURPOSE) == mark and is_local(block):
            return block
    block = make()
    block[_PURPOSE] = mark
    return block


def remove_unused() -> None:
    """Removes partsort's unused blocks, or each try at a look would leave some behind."""
    data = bpy().data
    while unused := [
        block
        for block in (*data.node_groups, *data.materials, *data.images)
        if is_made(block) and is_local(block) and not block.users
    ]:
        data.batch_remove(unused)
