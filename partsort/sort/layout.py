"""Declaring the bits of a sort key."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ..base import arguments
from ..base.pickling import SavedState, Versioned
from .items import SortMode

ENCODINGS = ("integer", "quantized", "float")  # in the order of ps_encoding
MAX_MODE_BITS = 5
#: The fewest and the most bits that a depth may have, by encoding.
_DEPTH_BITS = {"integer": (1, 64), "quantized": (1, 32), "float": (9, 32)}


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name:
        raise TypeError(f"a field's name must be a string, not {name!r}")
    if name in ("start", "count"):
        raise ValueError(
            f"a field cannot be called {name!r}: draw_batches gives a column of that name"
        )


class Field:
    """A `KeyField` or a `DepthField`. The shared base gives a list of both kinds a type."""


@dataclass(frozen=True)
class KeyField(Field):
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
        bits = arguments.whole(f"bits of {self.name!r}", self.bits, 1, 64)
        object.__setattr__(self, "bits", bits)


@dataclass(frozen=True)
class DepthField(Field):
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
        least, most = _DEPTH_BITS[self.encoding]
        bits = arguments.whole(
            f"bits of the {self.encoding} field {self.name!r}", self.bits, least, most
        )
        object.__setattr__(self, "bits", bits)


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
    """Lays `fields` out from the top bit of a key down. A field with no name gets no slot."""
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


def _as_modes(declared: object) -> tuple[int, ...]:
    """The modes that one key of a layout's dict stands for."""
    modes = declared if isinstance(declared, tuple) else (declared,)
    return tuple(arguments.whole("a mode", mode) for mode in modes)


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

    # A Mapping's key type is invariant, so only Any admits both modes and tuples of modes.
    def __init__(self, bits: int, fields: Iterable[Field] | Mapping[Any, Iterable[Field]]) -> None:
        self._bits = arguments.whole("bits", bits, 1, 64)
        declared = fields if isinstance(fields, Mapping) else {(): fields}
        #: Field lists by their modes; the one list of a layout without modes is under ().
        self._fields = {_as_modes(modes): tuple(listed) for modes, listed in declared.items()}
        self._slots = {modes: _place(self._bits, listed) for modes, listed in self._fields.items()}
        self._mode: Slot | None = None
        if isinstance(fields, Mapping):
            self._mode = self._shared_mode_slot()
            self._check_modes(self._mode)
            self._check_fields_agree()

    def _shared_mode_slot(self) -> Slot:
        """The slot called "mode", which must be the same in every list of fields."""
        found: set[Slot | None] = set()
        for slots in self._slots.values():
            slots_by_name = {slot.name: slot for slot in slots}
            found.add(slots_by_name.get("mode"))
        shared = found.pop() if len(found) == 1 else None
        if (
            shared is None
            or not shared.is_state
            or shared.bits > MAX_MODE_BITS
            or () in self._slots
        ):
            raise ValueError(
                f"every mode needs the same KeyField 'mode', of at most {MAX_MODE_BITS} bits, in "
                "the same place"
            )
        return shared

    def _check_modes(self, slot: Slot) -> None:
        """Each mode must fit `slot`, and be declared once."""
        modes = [mode for group in self._slots for mode in group]
        for mode in modes:
            if mode > slot.mask:
                raise ValueError(f"mode {mode} does not fit the {slot.bits} bits of field 'mode'")
            if modes.count(mode) > 1:
                raise ValueError(f"mode {mode} is declared twice")

    def _check_fields_agree(self) -> None:
        """A column is read once, so every mode must take it as the same kind of value."""
        kinds: dict[str, tuple[bool, bool]] = {}
        for slots in self._slots.values():
            for slot in slots:
                kind = (slot.is_state, slot.encoding == "integer")
                first_kind = kinds.setdefault(slot.name, kind)
                if kind != first_kind:
                    raise ValueError(
                        f"field {slot.name!r} is a different kind of value in different modes"
                    )

    @property
    def bits(self) -> int:
        """The key's width."""
        return self._bits

    @property
    def dtype(self) -> np.dtype[np.uint32 | np.uint64]:
        """The type of the keys: uint32 or uint64."""
        return np.dtype(np.uint32) if self._bits <= 32 else np.dtype(np.uint64)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, KeyLayout):
            return False
        return self._bits == other._bits and self._slots == other._slots

    def __hash__(self) -> int:
        return hash((self._bits, frozenset(self._slots)))

    def _save(self) -> SavedState:
        return {"bits": self._bits, "fields": self._fields if self._mode else self._fields[()]}

    def _load(self, state: SavedState) -> None:
        KeyLayout.__init__(self, **state)

    def __repr__(self) -> str:
        lines = [f"KeyLayout of {self._bits} bits ({self.dtype})"]
        tables = bit_tables(self)
        width = max(len(row.name) for rows in tables.values() for row in rows)
        for title, rows in tables.items():
            if title:
                lines.append(f"{title}:")
            for name, shift, bits, note in rows:
                span = f"{shift + bits - 1:>2}"
                if bits > 1:
                    span += f"-{shift}"
                lines.append(f"  {span:<5}  {name:<{width}}  {bits:>2}  {note}".rstrip())
        return "\n".join(lines)


def slots_by_modes(layout: KeyLayout) -> Mapping[tuple[int, ...], Sequence[Slot]]:
    """The slots of each group of modes. A layout without modes has them under ``()``."""
    return layout._slots


def mode_slot(layout: KeyLayout) -> Slot | None:
    """The slot that holds the mode, if the layout has modes."""
    return layout._mode


UNUSED = "(unused)"


class BitRange(NamedTuple):
    """Adjacent bits of a key, as a row of its table."""

    name: str
    shift: int  #: the lowest bit
    bits: int
    note: str


def _note(slot: Slot) -> str:
    if slot.is_state:
        return "descending" if slot.descending else ""
    direction = "far to near" if slot.descending else "near to far"
    return f"{slot.encoding}, {direction}"


def bit_tables(layout: KeyLayout) -> dict[str, list[BitRange]]:
    """Under a title for each mode, the ranges that cover every bit, from the top down."""
    tables = {}
    for modes, slots in layout._slots.items():
        rows = []
        bits_left = layout.bits
        for slot in slots:
            slot_end = slot.shift + slot.bits
            if bits_left > slot_end:
                rows.append(BitRange(UNUSED, slot_end, bits_left - slot_end, ""))
            rows.append(BitRange(slot.name, slot.shift, slot.bits, _note(slot)))
            bits_left = slot.shift
        if bits_left:
            rows.append(BitRange(UNUSED, 0, bits_left, ""))
        title = f"mode {', '.join(map(str, modes))}" if modes else ""
        tables[title] = rows
    return tables


_MODE = KeyField("mode", 2)
_SOLID = (SortMode.OPAQUE, SortMode.ALPHA_TEST)
_STATE = (KeyField("pipeline_id", 8), KeyField("material_id", 8))
_WIDE_STATE = (KeyField("pipeline_id", 14), KeyField("material_id", 16))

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
