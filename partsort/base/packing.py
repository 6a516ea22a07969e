"""The numbers, names and heading of a .pscene, which docs/pscene.md describes.

A .pscene is the one form in which effects, looks and scenes cross to the core.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

#: Each version has a sample in tests/data/stored.
FORMAT_VERSION = 2
FILE_MARK = b"partsort"


def pack_integers(*values: int) -> bytes:
    return b"".join(struct.pack("<Q", value % 2**64) for value in values)


def pack_reals(*values: ArrayLike) -> bytes:
    return b"".join(np.asarray(value, "<f8").tobytes() for value in values)


def pack_name(name: str) -> bytes:
    return struct.pack("16s", name.encode())


def pack_curve(keys: Sequence[tuple[float, ArrayLike]]) -> bytes:
    return pack_integers(len(keys)) + pack_reals(*(key for key, _ in keys), *(v for _, v in keys))


def pack_file(*sections: bytes) -> bytes:
    body = b"".join(sections)
    return FILE_MARK + pack_integers(FORMAT_VERSION, len(body), zlib.adler32(body)) + body
