"""Looks and their textures, as a section of a .pscene."""

from __future__ import annotations

from collections.abc import Sequence

from .. import _core
from ..base.packing import pack_curve, pack_integers, pack_name, pack_reals
from .look import Look, drawn_sheet, sheet_identity

_PLAYS = {"life": _core.PS_PLAY_OVER_LIFE, "random": _core.PS_HOLD_ONE_CELL}
_OPTIONS = ("soft", "axis")


def _pack_look(look: Look, sheet_place: int) -> bytes:
    if isinstance(look.play, str):
        play, cells_a_second = _PLAYS[look.play], 0.0
    else:
        play, cells_a_second = _core.PS_PLAY_AT_RATE, look.play
    additive = look.additive if isinstance(look.additive, list) else [(0, look.additive)]
    options = {name: pack_reals(given) for name in _OPTIONS if (given := getattr(look, name))}
    options |= {"ribbon": b""} if look.ribbon else {}
    parts = [
        pack_integers(sheet_place, play),
        pack_reals(cells_a_second),
        pack_curve(additive),
        pack_reals(look.aspect),
        pack_integers(look.stretch_us),
        pack_reals(look.normal or (0, 0, 0)),
        pack_integers(len(options)),
        *(pack_name(name) + fields for name, fields in options.items()),
    ]
    return b"".join(parts)


def pack_looks(looks: Sequence[Look], is_srgb: bool) -> bytes:
    """The section of looks. Looks that have the same cells share one sheet."""
    sheets: list[bytes] = []
    places: dict[object, int] = {}  # places count from 1, since 0 is no texture
    for look in looks:
        pixels, sheet = drawn_sheet(look)
        if pixels is not None and sheet_identity(look) not in places:
            height, width = pixels.shape[:2]
            sheets.append(pack_integers(width, height, *sheet) + pixels.tobytes())
            places[sheet_identity(look)] = len(sheets)
    packed_looks = [_pack_look(look, places.get(sheet_identity(look), 0)) for look in looks]
    heading = pack_name("looks") + pack_integers(is_srgb, len(sheets))
    return b"".join([heading, *sheets, pack_integers(len(looks)), *packed_looks])
