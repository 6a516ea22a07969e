"""The one form of PNG in which partsort saves a texture. Neither direction needs Pillow."""

from __future__ import annotations

import struct
import zlib

import numpy as np

from .. import _core
from ..base.arrays import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGBA_OF_8_BITS = bytes([8, 6, 0, 0, 0])
_FILTER_UP = 2  # a line holds its difference from the line above
#: Where `_file` puts the width, the height and the compressed lines.
_WIDTH, _HEIGHT, _LINES = slice(16, 20), slice(20, 24), slice(41, -16)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def _file(width: int, height: int, compressed: bytes) -> bytes:
    header = struct.pack(">II", width, height) + _RGBA_OF_8_BITS
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", compressed) + _chunk(b"IEND", b"")


def encoded(pixels: Array) -> bytes:
    height, width, _ = pixels.shape
    differences = np.diff(pixels.reshape(height, -1), axis=0, prepend=np.uint8(0))
    lines = np.insert(differences, 0, _FILTER_UP, axis=1)
    return _file(width, height, zlib.compress(lines.tobytes()))


def decoded(content: bytes) -> Array | None:
    """The pixels, or None for any file that is not in the form that `encoded` gives."""
    width, height = (int.from_bytes(content[side], "big") for side in (_WIDTH, _HEIGHT))
    if not 1 <= min(width, height) <= max(width, height) <= _core.PS_MAX_TEXTURE_SIDE:
        return None
    if content != _file(width, height, content[_LINES]):
        return None
    try:
        unpacked = zlib.decompressobj().decompress(content[_LINES], height * (4 * width + 1))
        lines = np.frombuffer(unpacked, np.uint8).reshape(height, 4 * width + 1)
    except (zlib.error, ValueError):
        return None
    if (lines[:, 0] != _FILTER_UP).any():
        return None
    return lines[:, 1:].cumsum(axis=0, dtype=np.uint8).reshape(height, width, 4)
