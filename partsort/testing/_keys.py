"""Sorting keys, and packing them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..base import arguments, arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from ..sort.items import RENDER_ITEM
from ..sort.keys import pack_key
from ..sort.layout import KeyLayout, Slot
from . import _boundaries, reference
from ._orders import ask_integers, groups, judge_permutation, rises, table_text
from ._search import NOT_ASKED_TO_REFUSE, REFUSAL, Broken, Case, Subject, must_refuse
from .strategies import _beside

with needs_extra("testing", "partsort.testing"):
    from hypothesis import strategies as st
    from hypothesis.extra.numpy import from_dtype


class Argsorts(Subject):
    name = "argsort"

    def __init__(
        self, argsort: Callable[[Array], Any], dtypes: Iterable[DTypeLike], descending: bool
    ) -> None:
        self._argsort, self._descending = argsort, descending
        self._dtypes = [
            np.dtype(dtype)
            for dtype in ([dtypes] if isinstance(dtypes, str | type | np.dtype) else dtypes)
        ]
        if not self._dtypes or not arrays.CORE_DTYPES.issuperset(self._dtypes):
            raise ValueError(f"dtypes must be integer types, float32 or float64, not {dtypes!r}")
        self.rules = {
            "permutation": "each row comes once",
            "order": f"keys {'fall' if descending else 'rise'} along the order, with any NaNs last",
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
        levels = [(0, sign * key) if key == key else (1, 0) for key in case.rows]
        result = f"got the order {str(order)[:500]}, expected {str(expected)[:500]}"
        for rule, holds in (
            ("order", rises(levels, order)),
            ("ties", all(rows == sorted(rows) for rows in groups(order, levels))),
        ):
            if not holds:
                yield Broken(rule, self.rules[rule], result)

    def show(self, case: Case) -> str:
        return f"np.array({case.rows}, np.{case.setting})"

    def boundary_cases(self) -> Iterator[Case]:
        return (Case(own, keys) for own in self._dtypes for keys in _boundaries.key_lists(own))

    def random_cases(self) -> st.SearchStrategy[Case]:
        def cases(dtype: np.dtype[Any]) -> st.SearchStrategy[Case]:
            keys = (st.integers(0, 2) | from_dtype(dtype)).map(lambda key: dtype.type(key).item())
            return st.lists(keys, min_size=1, max_size=80).map(lambda rows: Case(dtype, rows))

        return st.sampled_from(self._dtypes).flatmap(cases)

    def simpler(self, case: Case) -> Iterator[Case]:
        if any(case.rows):
            yield case._replace(rows=np.zeros(len(case.rows), case.setting).tolist())

    def scope(self) -> list[str]:
        return [dtype.name for dtype in self._dtypes]


def _item_type(slots: list[Slot]) -> np.dtype[Any]:
    """RENDER_ITEM, if that has the fields."""
    kinds: dict[str, str] = {}
    for slot in sorted(slots, key=lambda slot: slot.bits):
        kinds[slot.name] = "f8" if slot.encoding != "integer" else "u4" if slot.bits <= 32 else "u8"
    if all(n in (RENDER_ITEM.names or ()) and RENDER_ITEM[n] == own for n, own in kinds.items()):
        return RENDER_ITEM
    return np.dtype([(name, kinds[name]) for name in dict.fromkeys(s.name for s in slots)], True)


def _values(slot: Slot) -> st.SearchStrategy[Any]:
    if slot.encoding == "integer":
        return st.integers(0, 1) | st.just(slot.mask) | st.integers(0, slot.mask)
    if slot.encoding == "float":
        return st.floats(0, 1) | st.floats(-3e38, 3e38)
    halves = st.integers(0, slot.mask - 1).map(lambda level: (level + 0.5) / slot.mask)
    return st.floats(0, 1) | _beside(halves, np.float64) | st.floats(-1e308, 1e308)


def _words(slot: Slot) -> str:
    level = {
        "integer": "its value",
        "quantized": f"{slot.name} * {slot.mask} in float64, halves up, clamped",
        "float": "the top of 2**31 plus or, if it is negative, minus its float32's low 31 bits",
    }[slot.encoding]
    stored = f"{slot.mask} - level, and the level is {level}" if slot.descending else level
    return f"{slot.name} is bits {slot.shift + slot.bits - 1} to {slot.shift}, which hold {stored}"


class Packers(Subject):
    name = "pack_key"
    rules = {"keys": "each key has the bits of the layout", "refusal": REFUSAL}  # noqa: RUF012
    lacks = {"refusal": NOT_ASKED_TO_REFUSE}  # noqa: RUF012

    def __init__(self, pack: Callable[[Array], Any], layout: KeyLayout, refuses: bool) -> None:
        self._pack, self._refuses = pack, refuses
        self._layout = arguments.instance("layout", layout, KeyLayout)
        #: The fields of each mode. A layout without modes has them under None.
        self._fields = {
            mode: [slot for slot in slots if mode is None or slot.name != "mode"]
            for modes, slots in layout._slots.items()
            for mode in modes or [None]
        }
        self._dtype = _item_type([slot for slots in layout._slots.values() for slot in slots])

    def _row(self, mode: int | None, values: dict[str, Any]) -> tuple[Any, ...]:
        given = {"mode": mode or 0} | values
        return tuple(self._dtype[n].type(given.get(n, 0)).item() for n in self._dtype.names or ())

    def _slots(self, item: Any) -> list[Slot]:
        mode = self._layout._mode
        return [mode, *self._fields[int(item["mode"])]] if mode else self._fields[None]

    def judge(self, case: Case) -> Iterator[str | Broken]:
        items = np.array(case.rows, self._dtype)
        keys = ask_integers(self, self._pack, items, "key")
        if len(keys) != len(items):
            raise self.unanswered("the result is one integer key for each row", f"got {keys}")
        yield "keys"
        true, digits = (
            pack_key(items, layout=self._layout).tolist(),
            self._layout.dtype.itemsize * 2,
        )
        for item, key, expected in zip(items, keys, true, strict=True):
            if wrong := key ^ expected:
                words = [_words(s) for s in self._slots(item) if wrong >> s.shift & s.mask]
                result = f"got the key 0x{key:0{digits}x}, expected 0x{expected:0{digits}x}"
                yield Broken("keys", "; ".join(words) or "unused bits are 0", result)
        if self._refuses:
            yield "refusal"
            for slot in self._slots(items[-1]):
                spoilt, value = (
                    items.copy(),
                    slot.mask + 1 if slot.encoding == "integer" else math.nan,
                )
                if slot is self._layout._mode:
                    value = min(set(range(slot.mask + 2)) - set(self._fields))
                if not value >= 256 ** self._dtype[slot.name].itemsize:
                    spoilt[slot.name][-1] = value
                    must_refuse(f"a {slot.name} of {value}", self._pack, spoilt)

    def show(self, case: Case) -> str:
        name = "partsort.RENDER_ITEM" if self._dtype is RENDER_ITEM else repr(self._dtype)
        return table_text(case.rows, name, self._dtype)

    def boundary_cases(self) -> Iterator[Case]:
        for mode in self._fields:
            yield Case(None, [self._row(mode, {})])
        for mode, slots in self._fields.items():
            for slot in slots:
                values = _boundaries.field_values(slot)
                yield Case(None, [self._row(mode, {slot.name: value}) for value in values])

    def random_cases(self) -> st.SearchStrategy[Case]:
        def rows(mode: int | None) -> st.SearchStrategy[tuple[Any, ...]]:
            unpacked = {"mesh_id": st.integers(0, 255)} if self._dtype is RENDER_ITEM else {}
            values = unpacked | {slot.name: _values(slot) for slot in self._fields[mode]}
            return st.fixed_dictionaries(values).map(lambda own: self._row(mode, own))

        row = st.one_of(list(map(rows, self._fields)))
        return st.lists(row, min_size=1, max_size=30).map(lambda own: Case(None, own))
