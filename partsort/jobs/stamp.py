"""What a cache was baked from, as a hash of values, which is the same on every machine."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..base.value import Value, fields_that_count

#: It rises whenever a release changes what a bake gives, so that older frames are baked again.
RESULTS = 3
_DECIDE_NO_FRAME = ("max_particles", "name")
_CHUNK = 1 << 20


def _pieces(value: object) -> Iterator[bytes]:
    """Bytes that differ for values that differ. A path stands for its file's contents."""
    if isinstance(value, Value):
        fields = fields_that_count(value)
        yield from _pieces({name: fields[name] for name in fields if name not in _DECIDE_NO_FRAME})
    elif isinstance(value, np.ndarray) and value.dtype.names:
        yield from _pieces({name: value[name] for name in value.dtype.names})
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype.str}{value.shape}".encode()
        yield repr(value.tolist()).encode() if value.dtype.hasobject else value.tobytes()
    elif isinstance(value, Path):
        with value.open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")
    elif isinstance(value, Mapping):
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        yield b"["
        for item in value:
            yield from _pieces(item)
            yield b","
        yield b"]"
    elif isinstance(value, int | float | Fraction | np.number):  # so that 1 and 1.0 are alike
        yield str(Fraction(value.item() if isinstance(value, np.number) else value)).encode()
    else:
        yield repr(value).encode()


def stamp_of(ingredients: object) -> str:
    hashed = hashlib.sha256()
    for piece in _pieces(ingredients):
        hashed.update(piece)
    return hashed.hexdigest()
