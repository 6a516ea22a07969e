"""Niantic's .spz: a stream of bytes for each attribute, under gzip or, from version 4, zstd."""

from __future__ import annotations

import gzip
import io
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.extras import needs_extra
from ...base.schema import higher_harmonics
from ..files import listed, log
from ..record import Header, Up, read_only
from .table import (
    OPACITY_LOGITS,
    SMALL_PART_LIMIT,
    Splats,
    bit_fields,
    check_count,
    from_smallest_three,
    missing_part,
    report_antialiased,
    splat_table,
)

MAX_EXTENSION_BYTES = 1 << 24

_MAGIC, _GZIP_MAGIC = b"NGSP", b"\x1f\x8b"
_HEADER = struct.Struct("<4sIIBBBB")
#: Version 4 goes on with the offset of its table of streams, and bytes that are reserved.
_HEADER_END = struct.Struct("<I12s")
_STREAM_SIZES = struct.Struct("<QQ")  # packed, and unpacked
_EXTENSION_START = struct.Struct("<II")  # an extension's type and length
_IS_ANTIALIASED, _HAS_EXTENSIONS = 1, 2
_COORDINATE_SYSTEM = 0xADBE0003
_COLOR_SCALE = 0.15
_BYTES_AT_ONCE = 1 << 20


class _Preamble(NamedTuple):
    version: int
    splats: int
    degree: int
    fractional_bits: int
    flags: int
    streams: int  #: reserved before version 4

    def widths(self) -> dict[str, int]:
        """The bytes that a splat has in each stream, in the file's order."""
        return {
            "positions": 9,
            "opacities": 1,
            "colours": 3,
            "scales": 3,
            "rotations": 3 if self.version == 2 else 4,
            "harmonics": len(higher_harmonics(self.degree)),
        }


def _at_most(read: Callable[[int], bytes], size: int) -> bytearray:
    """Reads up to `size` bytes. Memory is taken as they come, so a false size takes none."""
    data = bytearray()
    while len(data) < size:
        piece = read(min(size - len(data), _BYTES_AT_ONCE))
        if not piece:
            break
        data += piece
    return data


def _exactly(read: Callable[[int], bytes], size: int, what: str) -> bytearray:
    data = _at_most(read, size)
    if len(data) < size:
        raise ValueError(
            f"the file is truncated: it has {len(data):,} of the {size:,} bytes of its {what}"
        )
    return data


def _read_preamble(read: Callable[[int], bytes], versions: tuple[int, ...]) -> _Preamble:
    magic, *fields = _HEADER.unpack(_exactly(read, _HEADER.size, "header"))
    preamble = _Preamble(*fields)
    if magic != _MAGIC:
        raise ValueError(f"not an .spz file: it does not begin with {_MAGIC.decode()!r}")
    if preamble.version not in versions:
        raise ValueError(
            f"it claims version {preamble.version}; .spz is read in versions 2 and 3, which are "
            "gzipped as a whole, and 4, which is not"
        )
    check_count(preamble.splats)
    if preamble.degree > 4:
        raise ValueError(f"its harmonics have the degree {preamble.degree}, and the most is 4")
    if preamble.fractional_bits > 24:
        raise ValueError(
            f"it puts {preamble.fractional_bits} of a position's 24 bits past the point"
        )
    if unknown := preamble.flags & ~(_IS_ANTIALIASED | _HAS_EXTENSIONS):
        raise ValueError(f"its header has the flags {unknown:#x}, which are not understood")
    return preamble


def _check_reserved(reserved: bytes) -> None:
    if any(reserved):
        raise ValueError("its header uses bytes that are reserved")


def _check_extension_size(size: int, preamble: _Preamble) -> None:
    if size and not preamble.flags & _HAS_EXTENSIONS:
        raise ValueError("the file holds more bytes than its header claims")
    if size > MAX_EXTENSION_BYTES:
        raise ValueError(f"its extensions are past {MAX_EXTENSION_BYTES:,} bytes")


def _read_gzipped(file: io.BufferedReader) -> tuple[_Preamble, dict[str, bytearray], bytes]:
    """The header, streams and extensions of versions 2 and 3."""
    try:
        with gzip.GzipFile(fileobj=file) as unzipped:
            preamble = _read_preamble(unzipped.read, versions=(2, 3))
            _check_reserved(bytes([preamble.streams]))
            streams = {
                name: _exactly(unzipped.read, preamble.splats * width, name)
                for name, width in preamble.widths().items()
            }
            # Reading to the end also tests the checksum.
            most = MAX_EXTENSION_BYTES if preamble.flags & _HAS_EXTENSIONS else 0
            extensions = bytes(_at_most(unzipped.read, most + 1))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"the file is truncated or damaged: {error}") from None
    _check_extension_size(len(extensions), preamble)
    return preamble, streams, extensions


def _unpack_stream(packed: bytearray, size: int, name: str) -> bytearray:
    with needs_extra("splats", "an .spz file of version 4"):
        import zstandard
    try:
        with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as reader:
            stream = _exactly(reader.read, size, name)
            if reader.read(1):
                raise ValueError(f"its {name} hold more bytes than its header claims")
    except zstandard.ZstdError as error:
        raise ValueError(f"its {name} are damaged: {error}") from None
    return stream


def _read_streamed(
    file: io.BufferedReader, file_size: int
) -> tuple[_Preamble, dict[str, bytearray], bytes]:
    """The header, streams and extensions of version 4."""
    preamble = _read_preamble(file.read, versions=(4,))
    table_offset, reserved = _HEADER_END.unpack(_exactly(file.read, _HEADER_END.size, "header"))
    _check_reserved(reserved)
    if table_offset < file.tell():
        raise ValueError("its table of streams begins inside its header")
    _check_extension_size(table_offset - file.tell(), preamble)
    extensions = bytes(_exactly(file.read, table_offset - file.tell(), "extensions"))

    table = _exactly(file.read, preamble.streams * _STREAM_SIZES.size, "table of streams")
    listed_sizes = list(_STREAM_SIZES.iter_unpack(table))
    sizes = {name: preamble.splats * width for name, width in preamble.widths().items()}
    stored = [name for name, size in sizes.items() if size]
    if [unpacked for _, unpacked in listed_sizes] != [sizes[name] for name in stored]:
        raise ValueError(
            f"its table of streams does not fit the {preamble.splats:,} splats that it claims"
        )
    claimed_size = file.tell() + sum(packed for packed, _ in listed_sizes)
    if claimed_size != file_size:
        raise ValueError(
            f"the file is truncated or damaged: it has {file_size:,} bytes, and its header claims "
            f"{claimed_size:,}"
        )
    streams = {name: bytearray() for name in sizes}
    for name, (packed, unpacked) in zip(stored, listed_sizes, strict=True):
        streams[name] = _unpack_stream(_exactly(file.read, packed, name), unpacked, name)
    return preamble, streams, extensions


def _extensions_by_type(data: bytes) -> dict[int, bytes]:
    extensions, file = {}, io.BytesIO(data)
    while file.tell() < len(data):
        start = _exactly(file.read, _EXTENSION_START.size, "last extension")
        kind, length = _EXTENSION_START.unpack(start)
        extensions[kind] = bytes(_exactly(file.read, length, "last extension"))
    return extensions


def _up(coordinate_system: bytes) -> Up:
    """Systems 1 to 8 stand along Y, and 9 to 16 along Z. Two point down, then two up, in turn."""
    number = int.from_bytes(coordinate_system, "little")
    if len(coordinate_system) != 4 or number > 16:
        raise ValueError("its extension names a coordinate system that is not understood")
    if number == 0:  # none is stated
        return 0, 1, 0
    sign = 1 if (number - 1) & 2 else -1
    return (0, sign, 0) if number <= 8 else (0, 0, sign)


def _positions(stream: Array, fractional_bits: int) -> Array:
    low, middle, high = (stream[:, byte::3] for byte in range(3))
    fixed = high.view(np.int8).astype(np.int32) * 65536 + middle.astype(np.int32) * 256 + low
    return np.asarray(fixed / (1 << fractional_bits))


def _quaternions(stream: Array) -> Array:
    """The rotations as quaternions with w first. The file has w last."""
    if stream.shape[1] == 3:
        xyz = stream / 127.5 - 1
        return np.column_stack([missing_part(xyz), xyz])
    fields = bit_fields(stream.view("<u4")[:, 0], (2, 1, 9, 1, 9, 1, 9))
    magnitudes = fields[:, 2::2] / 511 * SMALL_PART_LIMIT
    smallest_three = np.where(fields[:, 1::2], -magnitudes, magnitudes)
    return np.roll(from_smallest_three(smallest_three, fields[:, 0]), 1, axis=1)


def _table(preamble: _Preamble, streams: dict[str, bytearray]) -> Array:
    levels = [
        np.frombuffer(streams[name], np.uint8).reshape(preamble.splats, width)
        for name, width in preamble.widths().items()
    ]

    def decode(rows: slice) -> Splats:
        positions, opacities, colors, scales, rotations, harmonics = (part[rows] for part in levels)
        by_channel = np.concatenate([harmonics[:, channel::3] for channel in range(3)], axis=1)
        return Splats(
            positions=_positions(positions, preamble.fractional_bits),
            base_harmonics=(colors / 255 - 0.5) / _COLOR_SCALE,
            higher_harmonics=by_channel.astype(np.float32) / 128 - 1,
            opacity_logits=OPACITY_LOGITS[opacities],
            log_scales=scales / 16 - 10,
            quaternions=_quaternions(rotations),
        )

    return splat_table(preamble.splats, preamble.degree, decode)


def _read(path: Path) -> tuple[Array, Header, list[Path]]:
    with path.open("rb") as file:
        if file.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC):
            preamble, streams, extension_bytes = _read_gzipped(file)
        else:
            preamble, streams, extension_bytes = _read_streamed(file, path.stat().st_size)
    extensions = _extensions_by_type(extension_bytes)
    up = _up(extensions.pop(_COORDINATE_SYSTEM, bytes(4)))
    if extensions:
        log.warning("these extensions of the .spz are not kept: %s", listed(map(hex, extensions)))
    if preamble.flags & _IS_ANTIALIASED:
        report_antialiased()
    return _table(preamble, streams), Header(up=up), [path]


FORMAT = read_only(".spz", (".spz",), _read)
