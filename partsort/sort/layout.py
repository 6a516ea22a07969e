"""Declaring the bits of a sort key."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ..base import arguments
from ..base.pickling import Versioned
from .items import SortMode

ENCODINGS = ("integer", "quantized", "float")  # in the order of ps_encoding
MAX_MODE_BITS = 5


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name:
        raise TypeError(f"a field's name must be a string, not {name!r}")
    if name in ("start", "count"):
        raise ValueError(
            f"a field cannot be called {name!r}: draw_batches gives a column of that name"
        )


@dataclass(frozen=True)
class KeyField:
    """`bits` of a key that hold state: the integer column `name`.

    A `name` of None leaves the bits unused. With `descending`, greater values sort first.
    """

    name: str | None
    bits: int
    _: KW_ONLY
    descending: bool = False

    def __post_init__(self) -> None:
        if self.name is not None:
            _check_name(self.name)
        object.__setattr__(
            self, "bits", arguments.whole(f"bits of {self.name!r}", self.bits, 1, 64)
        )


@dataclass(frozen=True)
class DepthField:
    """`bits` of a key that hold the depth in column `name`. It is no part of a batch's state.

    Parameters
    ----------
    encoding
        ``"quantized"`` takes 0 to 1 as the nearest of ``2**bits`` levels (1 to 32 bits).
        ``"float"`` keeps the top bits of any finite float32, in order (9 to 32 bits).
        ``"integer"`` takes a depth that the caller has quantized already.
    descending
        Sort far to near.
    """

    name: str
    bits: int
    encoding: Literal["quantized", "float", "integer"] = "quantized"
    _: KW_ONLY
    descending: bool = False

    def __post_init__(self) -> None:
        _check_name(self.name)
        arguments.choice("encoding", self.encoding, ENCODINGS)
        least, most = {"integer": (1, 64), "quantized": (1, 32), "float": (9, 32)}[self.encoding]
        bits = arguments.whole(
            f"bits of the {self.encoding} field {self.name!r}", self.bits, least, most
        )
        object.__setattr__(self, "bits", bits)


Field: TypeAlias = KeyField | DepthField


class Slot(NamedTuple):
    """A named field at its place in the key."""

    name: str
    encoding: str
    bits: int
    shift: int
    descending: bool
    is_state: bool

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1


def _place(width: int, fields: Sequence[Field]) -> list[Slot]:
    slots: list[Slot] = []
    shift = width
    for field in fields:
        if not isinstance(field, KeyField | DepthField):
            raise TypeError(f"a field must be a KeyField or a DepthField, not {field!r}")
        shift -= field.bits
        if shift < 0:
            raise ValueError(
                f"field {field.name!r} ends at bit {width - shift} of a key that has {width}"
            )
        if any(slot.name == field.name for slot in slots):
            raise ValueError(f"field {field.name!r} is declared twice")
        if field.name is not None:
            encoding = field.encoding if isinstance(field, DepthField) else "integer"
            is_state = isinstance(field, KeyField)
            slots.append(
                Slot(field.name, encoding, field.bits, shift, bool(field.descending), is_state)
            )
    if not slots:
        raise ValueError("a layout needs at least one named field")
    return slots


class KeyLayout(Versioned):
    """The table of bits in a sort key.

    Parameters
    ----------
    bits
        The key's width, up to 64. Keys are uint32 up to 32 bits, and uint64 above.
    fields
        `KeyField` and `DepthField` values from the top bit down; bits left over are unused. Or a
        dict from a mode, or a tuple of modes, to such a list. Then every list has the same field
        ``"mode"`` in the same place, and other modes are refused.

    Examples
    --------
    >>> KeyLayout(32, [KeyField("layer", 4), DepthField("depth", 20, descending=True)])
    KeyLayout of 32 bits (uint32)
      31-28  layer      4
      27-8   depth     20  quantized, far to near
       7-0   (unused)   8
    """

    def __init__(self, bits: int, fields: Iterable[Field] | Mapping[Any, Any]) -> None:
        self._bits = arguments.whole("bits", bits, 1, 64)
        declared = fields if isinstance(fields, Mapping) else {(): fields}
        #: Field lists by their modes; the one list of a layout without modes is under ().
        self._orders = {
            tuple(
                arguments.whole("a mode", m)
                for m in (modes if isinstance(modes, tuple) else [modes])
            ): tuple(order)
            for modes, order in declared.items()
        }
        self._slots = {modes: _place(self._bits, order) for modes, order in self._orders.items()}
        self._mode = self._check_modes() if isinstance(fields, Mapping) else None

    def _check_modes(self) -> Slot:
        found = {
            next((s for s in slots if s.name == "mode"), None) for slots in self._slots.values()
        }
        mode = found.pop() if len(found) == 1 else None
        if mode is None or not mode.is_state or mode.bits > MAX_MODE_BITS or () in self._slots:
            raise ValueError(
                f"every mode needs the same KeyField 'mode', of at most {MAX_MODE_BITS} bits, in "
                "the same place"
            )
        modes = [m for group in self._slots for m in group]
        for m in modes:
            if m > mode.mask:
                raise ValueError(f"mode {m} does not fit the {mode.bits} bits of field 'mode'")
            if modes.count(m) > 1:
                raise ValueError(f"mode {m} is declared twice")
        kinds: dict[str, tuple[bool, bool]] = {}
        for slot in (slot for slots in self._slots.values() for slot in slots):
            kind = (slot.is_state, slot.encoding == "integer")
            if kinds.setdefault(slot.name, kind) != kind:
                raise ValueError(
                    f"field {slot.name!r} is a different kind of value in different modes"
                )
        return mode

    @property
    def bits(self) -> int:
        """The key's width."""
        return self._bits

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the keys: uint32 or uint64."""
        return np.dtype(np.uint32 if self._bits <= 32 else np.uint64)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KeyLayout) and (self._bits, self._slots) == (
            other._bits,
            other._slots,
        )

    def __hash__(self) -> int:
        return hash((self._bits, frozenset(self._slots)))

    def _save(self) -> dict[str, Any]:
        return {"bits": self._bits, "fields": self._orders if self._mode else self._orders[()]}

    def _load(self, state: dict[str, Any]) -> None:
        KeyLayout.__init__(self, **state)

    def __repr__(self) -> str:
        lines = [f"KeyLayout of {self._bits} bits ({self.dtype})"]
        tables = bit_tables(self)
        width = max(len(row[0]) for rows in tables.values() for row in rows)
        for title, rows in tables.items():
            lines += [f"{title}:"] if title else []
            for name, shift, bits, note in rows:
                span = f"{shift + bits - 1:>2}" + (f"-{shift}" if bits > 1 else "")
                lines.append(f"  {span:<5}  {name:<{width}}  {bits:>2}  {note}".rstrip())
        return "\n".join(lines)


UNUSED = "(unused)"


def bit_tables(layout: KeyLayout) -> dict[str, list[tuple[str, int, int, str]]]:
    """Under a title for each mode, rows of (name, lowest bit, bits, note) for every bit."""
    tables = {}
    for modes, slots in layout._slots.items():
        rows, top = [], layout.bits
        for slot in slots:
            if top > slot.shift + slot.bits:
                rows.append((UNUSED, slot.shift + slot.bits, top - slot.shift - slot.bits, ""))
            if slot.is_state:
                note = "descending" if slot.descending else ""
            else:
                note = f"{slot.encoding}, {'far to near' if slot.descending else 'near to far'}"
            rows.append((slot.name, slot.shift, slot.bits, note))
            top = slot.shift
        if top:
            rows.append((UNUSED, 0, top, ""))
        tables[f"mode {', '.join(map(str, modes))}" if modes else ""] = rows
    return tables


_MODE: Field = KeyField("mode", 2)
_SOLID = (SortMode.OPAQUE, SortMode.ALPHA_TEST)
_STATE: Sequence[Field] = (KeyField("pipeline_id", 8), KeyField("material_id", 8))
_WIDE_STATE: Sequence[Field] = (KeyField("pipeline_id", 14), KeyField("material_id", 16))

#: State above depth in every mode, so transparent items blend correctly only within one material.
KEY_LAYOUT = KeyLayout(
    32,
    {
        _SOLID: [_MODE, *_STATE, DepthField("depth", 14)],
        SortMode.TRANSPARENT: [_MODE, *_STATE, DepthField("depth", 14, descending=True)],
    },
)

#: Transparent items go far to near before anything else, so they blend across materials.
BLEND_SAFE_LAYOUT = KeyLayout(
    64,
    {
        _SOLID: [_MODE, *_WIDE_STATE, DepthField("depth", 32, "float")],
        SortMode.TRANSPARENT: [
            _MODE,
            DepthField("depth", 32, "float", descending=True),
            *_WIDE_STATE,
        ],
    },
)
