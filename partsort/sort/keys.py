"""Packing render items into sort keys, and reading keys back."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Literal, NamedTuple, NoReturn, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import UINT32_MAX, Integer, Number
from ..base.arrays import Array, Records
from ..base.table import Table, TableLike
from .layout import ENCODINGS, KEY_LAYOUT, MAX_MODE_BITS, KeyLayout, Slot

Key: TypeAlias = np.uint32 | np.uint64
_ALL_MODES = UINT32_MAX
#: What a quantized field takes when no range is given. Depths farther out are in other units.
PLAIN_DEPTHS = (-1, 2)


class _Placement(NamedTuple):
    slot: Slot
    mode_bits: int  #: bit m is set if mode m has the slot


def _lowest_bit(bits: int) -> int:
    return bits & -bits


@functools.lru_cache(maxsize=64)
def _placements(layout: KeyLayout) -> tuple[_Placement, ...]:
    """Each distinct slot, with the modes that have it.

    The mode comes first and a column's slots are adjacent, as the kernel wants them.
    """
    bits_of_groups = [sum(1 << mode for mode in modes) for modes in layout._slots]
    # Undeclared modes, which wrapping can make, go the way of the lowest declared one.
    undeclared = _ALL_MODES - sum(bits_of_groups)
    lowest_group = bits_of_groups.index(min(bits_of_groups, key=_lowest_bit))
    bits_of_groups[lowest_group] |= undeclared

    bits_of_slots: dict[Slot, int] = {}
    for mode_bits, slots in zip(bits_of_groups, layout._slots.values(), strict=True):
        for slot in slots:
            bits_of_slots[slot] = bits_of_slots.get(slot, 0) | mode_bits
    names = [slot.name for slot in bits_of_slots]
    ordered = sorted(bits_of_slots, key=lambda slot: (slot != layout._mode, names.index(slot.name)))
    return tuple(_Placement(slot, bits_of_slots[slot]) for slot in ordered)


def _declared_modes(layout: KeyLayout) -> list[int]:
    return sorted(mode for modes in layout._slots for mode in modes)


def _has_slot(modes: Array | None, mode_bits: int) -> np.bool_ | NDArray[np.bool_]:
    """Which rows have a slot, given each row's mode and the slot's `mode_bits`."""
    if modes is None or mode_bits == _ALL_MODES:
        return np.True_
    bit_of_row = (np.uint64(mode_bits) >> modes) & np.uint64(1)
    return np.asarray(bit_of_row != 0)


def _depth_range(depth_range: object) -> tuple[float, float]:
    near, far = arguments.reals("depth_range", depth_range, 2)
    if not 0 < far - near < math.inf:
        raise ValueError(
            f"depth_range must be (near, far) with near below far, not {depth_range!r}"
        )
    return near, far


# A table of scalars is a table too, so the first form overlaps the second, and is tried first.
@overload
def pack_key(  # type: ignore[overload-overlap]
    items: Mapping[str, Number] | np.void,
    *,
    layout: KeyLayout = KEY_LAYOUT,
    depth_range: tuple[Number, Number] | None = None,
    overflow: Literal["raise", "wrap"] = "raise",
    out: None = None,
) -> Key: ...
@overload
def pack_key(
    items: TableLike,
    *,
    layout: KeyLayout = KEY_LAYOUT,
    depth_range: tuple[Number, Number] | None = None,
    overflow: Literal["raise", "wrap"] = "raise",
    out: NDArray[Key] | None = None,
) -> NDArray[Key]: ...
def pack_key(
    items: TableLike,
    *,
    layout: KeyLayout = KEY_LAYOUT,
    depth_range: tuple[Number, Number] | None = None,
    overflow: Literal["raise", "wrap"] = "raise",
    out: NDArray[Key] | None = None,
) -> Key | NDArray[Key]:
    """A sort key for each item, so that rising keys are the order to draw in.

    Parameters
    ----------
    items
        A table with a column for each field of the layout. All scalars give a scalar key.
    layout
        `KEY_LAYOUT`, `BLEND_SAFE_LAYOUT` or a `KeyLayout` of your own.
    depth_range
        The (near, far) that a quantized depth takes as 0 and 1. Depths beyond them are clamped.
        With no range, depths are from 0 to 1, and one outside -1 to 2 is refused. Float and integer
        depths ignore the range.
    overflow
        ``"raise"`` refuses an integer that does not fit its field. ``"wrap"`` keeps its low bits,
        and clamps any depth.
    out
        An array of ``layout.dtype`` to fill and return. A call that fails leaves it alone.

    Examples
    --------
    >>> hex(pack_key({"mode": 0, "pipeline_id": 1, "material_id": 2, "depth": 0.5}))
    '0x40a000'
    """
    placements = _placements(arguments.instance("layout", layout, KeyLayout))
    wrap = arguments.choice("overflow", overflow, ("raise", "wrap")) == "wrap"
    near_far = (0.0, 1.0) if depth_range is None else _depth_range(depth_range)
    refuses_far = depth_range is None and not wrap
    table = Table("items", items, dict.fromkeys(slot.name for slot, _ in placements))
    if out is not None:
        arrays.check_out(out, table.count, layout.dtype)

    columns: dict[str, Array] = {}
    for slot, _ in placements:
        if slot.name in columns:
            continue
        if slot.encoding == "integer":
            columns[slot.name] = table.integers(slot.name, 0, slot.mask)
        else:
            columns[slot.name] = table.numbers(slot.name)
    fields = tuple(
        (
            columns[slot.name],
            ENCODINGS.index(slot.encoding),
            slot.shift,
            slot.bits,
            slot.descending,
            mode_bits,
        )
        for slot, mode_bits in placements
    )
    valid_modes = sum(1 << mode for mode in _declared_modes(layout))
    keys = np.empty(table.count, layout.dtype)
    status = _core.pack_keys(fields, valid_modes, near_far, wrap, refuses_far, keys)
    if status != _core.PS_OK:
        _refuse(layout, columns, wrap, refuses_far)
    if out is None:
        return keys[0] if table.is_scalar else keys
    out[...] = keys
    return out


def _refuse(
    layout: KeyLayout, columns: dict[str, Array], wrap: bool, refuses_far: bool
) -> NoReturn:
    """Raises for the value that the kernel would not pack."""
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
    for slot, mode_bits in _placements(layout):
        column = columns[slot.name]
        if slot.encoding == "quantized":
            bad, problem = np.isnan(column), "is not a depth"
            if refuses_far and not (bad & _has_slot(modes, mode_bits)).any():
                bad = (column < PLAIN_DEPTHS[0]) | (column > PLAIN_DEPTHS[1])
                problem = "is far outside 0 to 1; for other units give depth_range=(near, far)"
        elif slot.encoding == "float":
            with np.errstate(all="ignore"):
                bad, problem = ~np.isfinite(column.astype(np.float32)), "is not finite in float32"
        elif wrap:
            continue
        else:
            bad = arrays.out_of_range(column, 0, slot.mask)
            problem = f"is outside 0 to {slot.mask}, the range of its {slot.bits}-bit field"
        arrays.refuse_rows(
            f"column {slot.name!r}", column, bad & _has_slot(modes, mode_bits), problem
        )
    arrays.changed_meanwhile("items")


def _as_keys(keys: object, layout: KeyLayout) -> Array:
    """One column of integers that fit the layout's width."""
    most = (1 << arguments.instance("layout", layout, KeyLayout).bits) - 1
    return arrays.checked_integers("keys", arrays.one_dimensional("keys", keys), 0, most)


def _level(keys: Array, slot: Slot) -> Array:
    """The integer that each key holds in `slot`, with a descending slot's inversion undone."""
    mask = np.uint64(slot.mask)
    level: Array = (keys.astype(np.uint64, copy=False) >> np.uint64(slot.shift)) & mask
    return level ^ mask if slot.descending else level


def _value(level: Array, slot: Slot) -> Array:
    """The number that each level of `slot` stands for."""
    if slot.encoding == "quantized":
        return level / slot.mask
    if slot.encoding == "float":
        signed = (level << np.uint64(32 - slot.bits)).astype(np.int64) - 2**31
        magnitude = np.abs(signed).astype(np.uint32).view(np.float32)
        return np.where(signed < 0, -magnitude, magnitude)
    return level


def _unpacked_dtype(slot: Slot) -> np.dtype[np.generic]:
    if slot.encoding != "integer":
        return np.dtype(np.float64)
    return np.dtype(np.uint64) if slot.bits > 32 else np.dtype(np.uint32)


def _unpack(
    keys: Array, layout: KeyLayout, leading_fields: list[tuple[str, str]], *, state_only: bool
) -> Records:
    """A record for each key: `leading_fields`, left at 0, and then the fields of the layout."""
    placements = _placements(layout)
    if state_only:
        placements = tuple(placement for placement in placements if placement.slot.is_state)
    dtypes: dict[str, np.dtype[np.generic]] = {}
    for slot, _ in placements:
        # A field may be wider in one mode than in another.
        dtype = _unpacked_dtype(slot)
        dtypes[slot.name] = np.promote_types(dtypes.get(slot.name, dtype), dtype)
    table: Records = np.zeros(len(keys), [*leading_fields, *dtypes.items()])
    modes = _level(keys, layout._mode) if layout._mode else None
    for slot, mode_bits in placements:
        values = _value(_level(keys, slot), slot)
        np.copyto(table[slot.name], values, casting="unsafe", where=_has_slot(modes, mode_bits))
    return table


@overload
def unpack_key(keys: Integer, *, layout: KeyLayout = KEY_LAYOUT) -> np.void: ...
@overload
def unpack_key(keys: ArrayLike, *, layout: KeyLayout = KEY_LAYOUT) -> Records: ...
def unpack_key(keys: ArrayLike, *, layout: KeyLayout = KEY_LAYOUT) -> np.void | Records:
    """The fields of each key, as a structured array. One key gives one record.

    A quantized depth comes back as its level's value, from 0 to 1, and a float depth as its
    float32. A field that the key's mode lacks is 0.

    >>> unpack_key(0x40BFFF).tolist()
    (0, 1, 2, 1.0)
    """
    array = arrays.as_array("keys", keys)
    table = _unpack(_as_keys(np.atleast_1d(array), layout), layout, [], state_only=False)
    return table if array.ndim else table[0]


def _state_masks(layout: KeyLayout) -> NDArray[np.uint64]:
    """For each mode that there can be, the bits of a key that hold state."""
    masks = [0] * 2**MAX_MODE_BITS
    for slot, mode_bits in _placements(layout):
        if slot.is_state:
            slot_mask = slot.mask << slot.shift
            for mode in range(len(masks)):
                if (mode_bits >> mode) & 1:
                    masks[mode] |= slot_mask
    return np.array(masks, np.uint64)


def draw_batches(keys: ArrayLike, order: ArrayLike, *, layout: KeyLayout = KEY_LAYOUT) -> Records:
    """A row for each stretch of draws with equal state: ``start``, ``count`` and its fields.

    State is every `KeyField` of the layout. A batch draws ``order[start : start + count]``. The
    order may leave rows out, as after culling.

    >>> keys = pack_key({"mode": 0, "pipeline_id": [7, 3, 7], "material_id": 1, "depth": [0, 0, 1]})
    >>> draw_batches(keys, [1, 0, 2])[["start", "count", "pipeline_id"]].tolist()
    [(0, 1, 3), (1, 2, 7)]
    """
    column = _as_keys(keys, layout)
    rows = arrays.integers("order", arrays.one_dimensional("order", order), 0, len(column) - 1)
    outside = arrays.out_of_range(rows, 0, len(column) - 1)
    arrays.refuse_rows("order", rows, outside, f"is not a row of {len(column)} keys")
    drawn = column[rows].astype(np.uint64, copy=False)

    modes = _level(drawn, layout._mode) if layout._mode else np.uint64(0)
    state = drawn & _state_masks(layout)[modes]
    begins_batch = np.ones(len(state), bool)
    begins_batch[1:] = state[1:] != state[:-1]
    starts = np.flatnonzero(begins_batch)
    batches = _unpack(drawn[starts], layout, [("start", "u4"), ("count", "u4")], state_only=True)
    batches["start"] = starts
    batches["count"] = np.diff(starts, append=len(drawn))
    return batches
