"""Packing render items into sort keys, and reading keys back."""

from __future__ import annotations

import functools
import math
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import UINT32_MAX
from ..base.arrays import Array
from ..base.table import Table, TableLike
from .layout import ENCODINGS, KEY_LAYOUT, KeyLayout, Slot

_ALL_MODES = UINT32_MAX


@functools.lru_cache(maxsize=64)
def _placements(layout: KeyLayout) -> tuple[tuple[Slot, int], ...]:
    """Each distinct slot, with a bit for each mode that has it.

    The mode comes first and a column's slots are adjacent, as the kernel wants them.
    """
    groups = [sum(1 << mode for mode in modes) for modes in layout._slots]
    # Undeclared modes, which wrapping can make, go the way of the lowest declared one.
    groups[groups.index(min(groups, key=lambda bits: bits & -bits))] |= _ALL_MODES - sum(groups)
    modes_of: dict[Slot, int] = {}
    for group, slots in zip(groups, layout._slots.values(), strict=True):
        for slot in slots:
            modes_of[slot] = modes_of.get(slot, 0) | group
    names = list(dict.fromkeys(slot.name for slot in modes_of))
    return tuple(
        sorted(
            modes_of.items(), key=lambda item: (item[0] != layout._mode, names.index(item[0].name))
        )
    )


def _declared_modes(layout: KeyLayout) -> list[int]:
    return sorted(mode for modes in layout._slots for mode in modes)


def _has_slot(modes: Array | None, group: int) -> Any:
    """Which rows have a slot of the modes in `group`."""
    if modes is None or group == _ALL_MODES:
        return np.True_
    return (np.uint64(group) >> modes) & np.uint64(1) != 0


def _depth_range(depth_range: Any) -> tuple[float, float]:
    near, far = arguments.reals("depth_range", depth_range, 2)
    if not 0 < far - near < math.inf:
        raise ValueError(
            f"depth_range must be (near, far) with near below far, not {depth_range!r}"
        )
    return near, far


def pack_key(
    items: TableLike,
    *,
    layout: KeyLayout = KEY_LAYOUT,
    depth_range: tuple[float, float] = (0, 1),
    overflow: Literal["raise", "wrap"] = "raise",
    out: Array | None = None,
) -> Any:
    """A sort key for each item, so that rising keys are the order to draw in.

    Parameters
    ----------
    items
        A table with a column for each field of the layout. All scalars give a scalar key.
    layout
        `KEY_LAYOUT`, `BLEND_SAFE_LAYOUT` or a `KeyLayout` of your own.
    depth_range
        The (near, far) that a quantized depth takes as 0 and 1. Depths beyond them are clamped.
        Float and integer depths ignore it.
    overflow
        ``"raise"`` refuses an integer that does not fit its field. ``"wrap"`` keeps its low bits.
    out
        An array of ``layout.dtype`` to fill and return. A call that fails leaves it alone.

    Examples
    --------
    >>> hex(pack_key({"mode": 0, "pipeline_id": 1, "material_id": 2, "depth": 0.5}))
    '0x40a000'
    """
    placements = _placements(arguments.instance("layout", layout, KeyLayout))
    wrap = arguments.choice("overflow", overflow, ("raise", "wrap")) == "wrap"
    near_far = _depth_range(depth_range)
    table = Table("items", items, dict.fromkeys(slot.name for slot, _ in placements))
    if out is not None:
        arrays.check_out(out, table.count, layout.dtype)

    columns: dict[str, Array] = {}
    for slot, _ in placements:
        if slot.name not in columns:
            is_integer = slot.encoding == "integer"
            columns[slot.name] = (
                table.integers(slot.name, 0, slot.mask) if is_integer else table.numbers(slot.name)
            )
    fields = tuple(
        (columns[s.name], ENCODINGS.index(s.encoding), s.shift, s.bits, s.descending, modes)
        for s, modes in placements
    )
    valid_modes = sum(1 << m for m in _declared_modes(layout))
    keys = np.empty(table.count, layout.dtype)
    if _core.pack_keys(fields, valid_modes, near_far, wrap, keys):
        _refuse(layout, columns, wrap)
    if out is None:
        return keys[0] if table.is_scalar else keys
    out[...] = keys
    return out


def _refuse(layout: KeyLayout, columns: dict[str, Array], wrap: bool) -> NoReturn:
    """Finds the value that the kernel would not pack."""
    modes = None
    if layout._mode:
        declared = _declared_modes(layout)
        if not wrap:
            arrays.check_range("column 'mode'", columns["mode"], declared[0], declared[-1])
            undeclared = ~np.isin(columns["mode"], declared)
            arrays.refuse_rows(
                "column 'mode'", columns["mode"], undeclared, f"is not one of {declared}"
            )
        modes = columns["mode"].astype(np.uint64) & np.uint64(layout._mode.mask)
    for slot, group in _placements(layout):
        column = columns[slot.name]
        if slot.encoding == "quantized":
            bad, problem = np.isnan(column), "is not a depth"
        elif slot.encoding == "float":
            with np.errstate(all="ignore"):
                bad, problem = ~np.isfinite(column.astype(np.float32)), "is not finite in float32"
        elif wrap:
            continue
        else:
            bad = arrays.out_of_range(column, 0, slot.mask)
            problem = f"is outside 0 to {slot.mask}, the range of its {slot.bits}-bit field"
        arrays.refuse_rows(f"column {slot.name!r}", column, bad & _has_slot(modes, group), problem)
    arrays.changed_meanwhile("items")


def _as_keys(keys: Any, layout: KeyLayout) -> Array:
    most = (1 << arguments.instance("layout", layout, KeyLayout).bits) - 1
    return arrays.checked_integers("keys", arrays.one_dimensional("keys", keys), 0, most)


def _level(keys: Array, slot: Slot) -> Array:
    mask = np.uint64(slot.mask)
    level: Array = (keys.astype(np.uint64, copy=False) >> np.uint64(slot.shift)) & mask
    return level ^ mask if slot.descending else level


def _value(level: Array, slot: Slot) -> Array:
    if slot.encoding == "quantized":
        return level / slot.mask
    if slot.encoding == "float":
        signed = (level << np.uint64(32 - slot.bits)).astype(np.int64) - 2**31
        size = np.abs(signed).astype(np.uint32).view(np.float32)
        return np.where(signed < 0, -size, size)
    return level


def _unpack(keys: Array, layout: KeyLayout, leading: list[Any], *, state_only: bool) -> Array:
    placements = [item for item in _placements(layout) if item[0].is_state or not state_only]
    types: dict[str, Any] = {}
    for slot, _ in placements:
        kind = "f8" if slot.encoding != "integer" else "u8" if slot.bits > 32 else "u4"
        types[slot.name] = np.promote_types(types.get(slot.name, kind), kind)
    table = np.zeros(len(keys), leading + list(types.items()))
    modes = _level(keys, layout._mode) if layout._mode else None
    for slot, group in placements:
        values = _value(_level(keys, slot), slot)
        np.copyto(table[slot.name], values, casting="unsafe", where=_has_slot(modes, group))
    return table


def unpack_key(keys: ArrayLike, *, layout: KeyLayout = KEY_LAYOUT) -> Any:
    """The fields of each key, as a structured array. One key gives one record.

    A quantized depth comes back as its level's value, from 0 to 1, and a float depth as its
    float32. A field that the key's mode lacks is 0.

    >>> unpack_key(0x40BFFF).tolist()
    (0, 1, 2, 1.0)
    """
    array = arrays.as_array("keys", keys)
    table = _unpack(_as_keys(np.atleast_1d(array), layout), layout, [], state_only=False)
    return table if array.ndim else table[0]


def draw_batches(keys: ArrayLike, order: ArrayLike, *, layout: KeyLayout = KEY_LAYOUT) -> Array:
    """A row for each run of equal state in draw order: ``start``, ``count`` and the state's fields.

    State is every `KeyField` of the layout. A batch draws ``order[start : start + count]``. The
    order may leave rows out, as after culling.

    >>> keys = pack_key({"mode": 0, "pipeline_id": [7, 3, 7], "material_id": 1, "depth": [0, 0, 1]})
    >>> draw_batches(keys, [1, 0, 2])[["start", "count", "pipeline_id"]].tolist()
    [(0, 1, 3), (1, 2, 7)]
    """
    column = _as_keys(keys, layout)
    rows = arrays.integers("order", arrays.one_dimensional("order", order), 0, len(column) - 1)
    outside = (
        arrays.out_of_range(rows, 0, len(column) - 1) if len(column) else np.ones(len(rows), bool)
    )
    arrays.refuse_rows("order", rows, outside, f"is not a row of {len(column)} keys")
    drawn = column[rows].astype(np.uint64, copy=False)

    modes = _level(drawn, layout._mode) if layout._mode else np.uint64(0)
    state_masks = [
        sum(
            s.mask << s.shift
            for s, group in _placements(layout)
            if s.is_state and group >> mode & 1
        )
        for mode in range(32)
    ]
    state = drawn & np.array(state_masks, np.uint64)[modes]
    begins = np.ones(len(state), bool)
    begins[1:] = state[1:] != state[:-1]
    starts = np.flatnonzero(begins)
    batches = _unpack(drawn[starts], layout, [("start", "u4"), ("count", "u4")], state_only=True)
    batches["start"] = starts
    batches["count"] = np.diff(starts, append=len(drawn))
    return batches
