"""Engines that sort keys or pack keys: their rules, and the cases that test those rules."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..base import arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..sort.items import RENDER_ITEM
from ..sort.keys import PLAIN_DEPTHS, pack_key
from ..sort.layout import Slot, mode_slot, slots_by_modes
from . import boundaries, reference
from .options import ArgsortOptions, PackKeyOptions
from .orders import ask_integers, judge_permutation, rises, table_text, ties
from .pasting import as_code, rows_of
from .search import NOT_ASKED_TO_REFUSE, REFUSAL, Broken, Case, Subject, blamed_on, must_refuse
from .strategies import with_neighbours

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st
    from hypothesis.extra.numpy import from_dtype


_LONG_REPEATS = 23  # more than a vector holds, and no multiple of one


class Argsorts(Subject):
    """Stable sorts of keys. The setting of a case is a dtype, and its rows are keys."""

    name = "argsort"

    def __init__(self, options: ArgsortOptions) -> None:
        self._argsort, self._descending = options.argsort, options.descending
        self._dtypes = [np.dtype(dtype) for dtype in options.dtypes]
        direction = "fall" if options.descending else "rise"
        self.rules = {
            "permutation": "each row comes once",
            "order": f"keys {direction} along the order, with any NaNs last",
            "ties": "the sort is stable: equal keys keep their input order",
        }

    def judge(self, case: Case) -> Iterator[str | Broken]:
        order = ask_integers(self, self._argsort, np.array(case.rows, case.setting))
        expected = reference.argsort(case.rows, descending=self._descending)
        if order == expected:
            yield from self.rules
            return
        yield from judge_permutation(order, len(case.rows))
        sign = -1 if self._descending else 1
        # The levels rise along a right order, in which all NaNs tie at the end.
        levels = [(1, 0) if math.isnan(key) else (0, sign * key) for key in case.rows]
        result = f"got the order {str(order)[:500]}, expected {str(expected)[:500]}"
        if not rises(levels, order):
            yield Broken("order", self.rules["order"], result, (order, expected))
        if not all(rows == sorted(rows) for rows in ties(order, levels)):
            yield Broken("ties", self.rules["ties"], result, (order, expected))

    def show(self, case: Case) -> str:
        return as_code(self.input_of(case))

    def input_of(self, case: Case) -> Array:
        return np.array(case.rows, case.setting)

    def case_of(self, example: Any) -> Case:
        if isinstance(example, Mapping):
            example = np.array(example["keys"], example["dtype"])
        keys = arrays.one_dimensional(
            "the keys", np.asarray(example, getattr(example, "dtype", self._dtypes[0]))
        )
        return Case(keys.dtype, keys.tolist())

    def boundary_cases(self) -> Iterator[Case]:
        for dtype in self._dtypes:
            for keys in boundaries.key_lists(dtype):
                yield Case(dtype, keys)

    def random_cases(self) -> st.SearchStrategy[Case]:
        def cases(dtype: np.dtype[np.generic]) -> st.SearchStrategy[Case]:
            keys = (st.integers(0, 2) | from_dtype(dtype)).map(lambda key: dtype.type(key).item())
            return st.lists(keys, min_size=1, max_size=80).map(lambda rows: Case(dtype, rows))

        return st.sampled_from(self._dtypes).flatmap(cases)

    def simpler(self, case: Case) -> Iterator[Case]:
        if any(case.rows):
            yield case._replace(rows=np.zeros(len(case.rows), case.setting).tolist())

    def scope(self) -> list[str]:
        return [dtype.name for dtype in self._dtypes]


def _column_type(slot: Slot) -> str:
    if slot.encoding != "integer":
        return "f8"
    return "u4" if slot.bits <= 32 else "u8"


def _item_type(slots: list[Slot]) -> np.dtype[np.void]:
    """RENDER_ITEM if that type has the slots' fields, or else a record with just those fields."""
    # A field that is in several modes gets the type of its widest slot.
    types = {slot.name: _column_type(slot) for slot in sorted(slots, key=lambda slot: slot.bits)}
    item_names = RENDER_ITEM.names or ()
    if all(name in item_names and RENDER_ITEM[name] == types[name] for name in types):
        return RENDER_ITEM
    names = dict.fromkeys(slot.name for slot in slots)
    return np.dtype([(name, types[name]) for name in names], align=True)


def _values(slot: Slot) -> st.SearchStrategy[float]:
    """The values that a slot takes, with many at the edges of its range or of a level."""
    if slot.encoding == "integer":
        return st.integers(0, 1) | st.just(slot.mask) | st.integers(0, slot.mask)
    if slot.encoding == "float":
        return st.floats(0, 1) | st.floats(-3e38, 3e38)
    halves = st.integers(0, slot.mask - 1).map(lambda level: (level + 0.5) / slot.mask)
    return st.floats(0, 1) | with_neighbours(halves, np.float64) | st.floats(-1e308, 1e308)


def _slot_rule(slot: Slot) -> str:
    """Says where a slot is in a key, and what the slot holds."""
    level = {
        "integer": "its value",
        "quantized": f"{slot.name} * {slot.mask} in float64, halves up, clamped",
        "float": "the top of 2**31 plus or, if it is negative, minus its float32's low 31 bits",
    }[slot.encoding]
    stored = f"{slot.mask} - level, and the level is {level}" if slot.descending else level
    return f"{slot.name} is bits {slot.shift + slot.bits - 1} to {slot.shift}, which hold {stored}"


class Packers(Subject):
    """Functions that pack items into keys. The rows of a case are items."""

    name = "pack_key"
    rules = {"keys": "each key has the bits of the layout", "refusal": REFUSAL}  # noqa: RUF012
    why_unchecked = {"refusal": NOT_ASKED_TO_REFUSE}  # noqa: RUF012

    def __init__(self, options: PackKeyOptions) -> None:
        self._pack, self._refuses, self._layout = options.pack, options.refuses, options.layout
        #: The fields of each mode. A layout without modes has its fields under None.
        self._fields: dict[int | None, list[Slot]] = {}
        every_slot: list[Slot] = []
        for modes, slots in slots_by_modes(self._layout).items():
            every_slot += slots
            if not modes:
                self._fields[None] = list(slots)
            for mode in modes:
                self._fields[mode] = [slot for slot in slots if slot.name != "mode"]
        self._mode_slot = mode_slot(self._layout)
        self._dtype = _item_type(every_slot)
        self._places = random.Random(0)  # chooses the rows to spoil

    def _row(self, mode: int | None, values: Mapping[str, float]) -> tuple[float, ...]:
        """An item with `values`, rounded to their columns' types, and 0 in the other columns."""
        given = {"mode": mode or 0, **values}
        names = self._dtype.names or ()
        return tuple(self._dtype[name].type(given.get(name, 0)).item() for name in names)

    def _slots_of(self, item: np.void) -> list[Slot]:
        if self._mode_slot is None:
            return self._fields[None]
        return [self._mode_slot, *self._fields[int(item["mode"])]]

    def judge(self, case: Case) -> Iterator[str | Broken]:
        items = self.input_of(case)
        if flaw := self._flaw_of(items):
            yield "refusal"
            must_refuse(flaw, self._pack, items)
            return
        try:
            keys = ask_integers(self, self._pack, items, "key")
        except Broken:
            # An engine may clamp a depth that is far out, or refuse the depth as `pack_key` does.
            given, items = items, self._without_far_depths(items)
            if np.array_equal(given, items):
                raise
            keys = ask_integers(self, self._pack, items, "key")
        if len(keys) != len(items):
            raise self.unanswered("the result is one integer key for each row", f"got {keys}")
        yield "keys"
        true_keys = pack_key(items, layout=self._layout, depth_range=(0, 1)).tolist()
        digits = self._layout.dtype.itemsize * 2
        for item, key, expected in zip(items, keys, true_keys, strict=True):
            wrong_bits = key ^ expected
            if not wrong_bits:
                continue
            wrong_slots = [
                slot for slot in self._slots_of(item) if (wrong_bits >> slot.shift) & slot.mask
            ]
            words = "; ".join(map(_slot_rule, wrong_slots)) if wrong_slots else "unused bits are 0"
            result = f"got the key 0x{key:0{digits}x}, expected 0x{expected:0{digits}x}"
            yield Broken("keys", words, result, (key, expected))
        if self._refuses and len(items):
            row = self._places.randrange(len(items))
            slot = self._places.choice(self._slots_of(items[row]))
            for spoilt in itertools.islice(self._spoilt(items, row, slot), 1):
                yield from blamed_on(spoilt, self.judge(spoilt))

    def _without_far_depths(self, items: Array) -> Array:
        near_items = items.copy()
        for item in near_items:
            for slot in self._slots_of(item):
                if slot.encoding == "quantized":
                    item[slot.name] = np.clip(item[slot.name], *PLAIN_DEPTHS)
        return near_items

    def _bad_values(self, slot: Slot) -> list[float]:
        """Values that `slot` must refuse and its column can hold, the simplest first."""
        if slot.encoding != "integer":
            return [math.nan]
        end = 256 ** self._dtype[slot.name].itemsize
        values = [slot.mask + 1, 256, 2**16, 2**31, 2**32, end - 1]
        if slot is self._mode_slot:
            unused = next(mode for mode in itertools.count() if mode not in self._fields)
            return [
                value for value in (unused, *values) if value < end and value not in self._fields
            ]
        return [value for value in dict.fromkeys(values) if slot.mask < value < end]

    def _spoilt(self, items: Array, row: int, slot: Slot) -> Iterator[Case]:
        for value in self._bad_values(slot):
            spoilt = items.copy()
            spoilt[slot.name][row] = value
            yield Case(None, spoilt.tolist())

    def _flaw_of(self, items: Array) -> str:
        """What an engine must refuse in these items, or "" if they are valid."""
        modes = items["mode"] if self._mode_slot else np.zeros(len(items), int)
        for mode in set(modes.tolist()):
            if self._mode_slot and mode not in self._fields:
                return f"a mode of {mode}"
            for slot in self._fields[mode if self._mode_slot else None]:
                values = items[slot.name][modes == mode]
                bad = values[values > slot.mask if slot.encoding == "integer" else np.isnan(values)]
                if len(bad):
                    return f"a {slot.name} of {bad[0]}"
        return ""

    def show(self, case: Case) -> str:
        return table_text(self.input_of(case))

    def input_of(self, case: Case) -> Array:
        return np.array(case.rows, self._dtype)

    def case_of(self, example: Any) -> Case:
        case = Case(None, rows_of(example, self._dtype))
        if (flaw := self._flaw_of(self.input_of(case))) and not self._refuses:
            raise ValueError(f"it has {flaw}, so it needs refuses=True")
        return case

    def boundary_cases(self) -> Iterator[Case]:
        for mode in self._fields:
            yield Case(None, [self._row(mode, {})])
        for mode, slots in self._fields.items():
            for slot in slots:
                values = boundaries.field_values(slot)
                yield Case(None, [self._row(mode, {slot.name: value}) for value in values])
            full = {
                slot.name: boundaries.field_values(slot)[0]
                if slot.encoding != "integer"
                else slot.mask
                for slot in slots
            }
            yield Case(None, [self._row(mode, full)])
        every_mode = [self._row(mode, {}) for mode in self._fields]
        yield Case(None, every_mode * _LONG_REPEATS)
        for mode, count in itertools.product(
            self._fields if self._refuses else (), (1, 3, _LONG_REPEATS)
        ):
            items = np.array([self._row(mode, {})] * count, self._dtype)
            for row, slot in itertools.product(
                {0, count // 2, count - 1}, self._slots_of(items[0])
            ):
                yield from self._spoilt(items, row, slot)

    def random_cases(self) -> st.SearchStrategy[Case]:
        def rows(mode: int | None) -> st.SearchStrategy[tuple[float, ...]]:
            unpacked = {"mesh_id": st.integers(0, 255)} if self._dtype is RENDER_ITEM else {}
            values = unpacked | {slot.name: _values(slot) for slot in self._fields[mode]}
            return st.fixed_dictionaries(values).map(lambda drawn: self._row(mode, drawn))

        row = st.one_of(list(map(rows, self._fields)))
        return st.lists(row, min_size=1, max_size=30).map(lambda items: Case(None, items))
