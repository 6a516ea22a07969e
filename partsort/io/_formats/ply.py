"""PLY, in its three encodings. Only the vertex element is kept."""

from __future__ import annotations

import itertools
import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ... import _arrays, _core
from ..._arrays import Array
from .. import _columns
from .._files import log
from .text import parse_column

ENCODINGS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}
MAX_HEADER_BYTES = 1 << 20

_NAMES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}
# Sized names such as float32 are common too, and some writers add 64-bit integers.
_CODES = {name: code for code, name in _NAMES.items()} | {
    np.dtype(code).name: code for code in (*_NAMES, "i8", "u8")
}


class _Property(NamedTuple):
    name: str
    code: str
    length_code: str | None  # of a list


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


def _header_lines(file: BinaryIO) -> Iterator[tuple[int, list[str]]]:
    if file.readline(16).removeprefix(b"\xef\xbb\xbf").strip().lower() != b"ply":
        raise ValueError("not a PLY file: it does not begin with 'ply' and a line feed")
    for number in itertools.count(2):
        line = file.readline(MAX_HEADER_BYTES)
        if file.tell() > MAX_HEADER_BYTES:
            raise ValueError(f"there is no end_header in the first {MAX_HEADER_BYTES:,} bytes")
        if not line.endswith(b"\n") and line.strip() != b"end_header":
            raise ValueError("the file is truncated: its header has no end_header")
        yield number, line.replace(b"\0", b" ").decode(errors="replace").split()


def _read_header(file: BinaryIO) -> tuple[str, list[_Element], int]:
    """The encoding, the elements and the number of lines."""
    encoding, elements = "", list[_Element]()
    for number, words in _header_lines(file):
        folded: list[str] = [word.lower() for word in words]
        match folded:
            case [] | ["comment" | "obj_info", *_]:
                pass
            case ["end_header"]:
                break
            case ["format", encoding, _]:
                if encoding not in ENCODINGS:
                    raise ValueError(f"the PLY encoding {encoding!r} is not supported")
            case ["element", name, rows] if re.fullmatch("[0-9]{1,30}", rows):
                elements.append(_Element(name, int(rows), []))
            case ["property", kind, _] if elements and kind in _CODES:
                elements[-1].properties.append(_Property(words[2], _CODES[kind], None))
            case ["property", "list", length, kind, _] if (
                elements and kind in _CODES and _CODES.get(length, "f")[0] != "f"
            ):
                elements[-1].properties.append(_Property(words[4], _CODES[kind], _CODES[length]))
            case _:
                raise ValueError(
                    f"line {number} of the header is not valid PLY: {' '.join(words)[:60]!r}"
                )
    if not encoding:
        raise ValueError("the header has no format line")
    return encoding, elements, number


def _vertices(elements: list[_Element]) -> _Element:
    found = [element for element in elements if element.name == "vertex"]
    if len(found) != 1 or not found[0].properties:
        raise ValueError("the header must declare one vertex element, with properties")
    _columns.unique([p.name for p in found[0].properties])
    for p in found[0].properties:
        if p.name == "packed_position":
            raise ValueError(
                "compressed Gaussian-splat PLY is not supported; export it uncompressed"
            )
        if p.length_code:
            raise ValueError(f"the vertex property {p.name!r} is a list, which is not supported")
    return found[0]


def _truncated(element: _Element) -> ValueError:
    return ValueError(
        f"the file is truncated: it ends before the {element.rows:,} {element.name} rows that its "
        "header claims"
    )


def _row_end(data: mmap.mmap, offset: int, steps: list[tuple[struct.Struct | None, int]]) -> int:
    for length, size in steps:
        offset += length.size + length.unpack_from(data, offset)[0] * size if length else size
    return offset


def _element_end(data: mmap.mmap, offset: int, element: _Element, byte_order: str) -> int:
    # Lengths are read unsigned, so that a negative one runs off the end.
    steps = [
        (
            struct.Struct(byte_order + " BH I   Q"[int(p.length_code[1])])
            if p.length_code
            else None,
            int(p.code[1]),
        )
        for p in element.properties
    ]
    least_row = sum(length.size if length else size for length, size in steps)
    if offset + element.rows * least_row > len(data):
        raise _truncated(element)
    if not element.rows or not any(length for length, _ in steps):
        return offset + element.rows * least_row
    try:
        # Meshes are mostly all triangles or all quads, and then need no walk.
        row = _row_end(data, offset, steps) - offset
        end = offset + element.rows * row
        if (
            len(steps) == 1
            and end <= len(data)
            and all(len(set(data[offset + i : end : row])) == 1 for i in range(least_row))
        ):
            return end
        for _ in range(element.rows):
            offset = _row_end(data, offset, steps)
    except (struct.error, OverflowError):
        raise _truncated(element) from None
    if offset > len(data):
        raise _truncated(element)
    return offset


def _read_binary(
    file: BinaryIO, elements: list[_Element], vertices: _Element, byte_order: str
) -> Array:
    dtype = np.dtype([(p.name, p.code) for p in vertices.properties])
    offset = file.tell()
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for element in elements:
            if element is vertices:
                file.seek(offset)
            offset = _element_end(data, offset, element, byte_order)
        if data[offset:].strip(b"\0\t\n\r "):
            raise ValueError(
                f"the file holds {len(data) - offset:,} bytes more than its header claims"
            )
    records = np.fromfile(file, dtype, vertices.rows)
    if byte_order == ">":
        _core.swap_bytes(records, bytes(int(p.code[1]) for p in vertices.properties))
    return records


def _read_ascii(
    file: BinaryIO, elements: list[_Element], vertices: _Element, header_lines: int
) -> Array:
    text = file.read().decode(errors="replace")
    rows = [
        (number, line)
        for number, line in enumerate(text.splitlines(), header_lines + 1)
        if line.strip()
    ]
    start = 0
    for element in elements:
        end = start + element.rows * bool(element.properties)
        if end > len(rows):
            raise _truncated(element)
        if element is vertices:
            own = rows[start:end]
        start = end
    if start < len(rows):
        raise ValueError(f"line {rows[start][0]} is past the rows that the header claims")
    width, cells = len(vertices.properties), []
    for number, line in own:
        values = line.split()
        if len(values) != width:
            raise ValueError(
                f"line {number} has {len(values)} values, not {width}: the file is truncated or "
                "its header is wrong"
            )
        cells += values
    lines = [number for number, _ in own]
    # An id that is declared as a float is read from its digits, so that none is rounded away.
    return _columns.join(
        {
            p.name: parse_column(
                p.name,
                cells[i::width],
                lines,
                "i8" if p.name == "id" and p.code[0] == "f" else p.code,
            )
            for i, p in enumerate(vertices.properties)
        }
    )


def read(path: Path) -> Array:
    with path.open("rb") as file:
        encoding, elements, header_lines = _read_header(file)
        vertices = _vertices(elements)
        if encoding == "ascii":
            records = _read_ascii(file, elements, vertices, header_lines)
        else:
            records = _read_binary(file, elements, vertices, ENCODINGS[encoding])
    for element in elements:
        if element is not vertices and element.rows:
            log.info("only points are read: the %ss in the PLY are not kept", element.name)
    return records


def _stored(name: str, column: Array) -> Array:
    """The column in a type that PLY has, with every value exact."""
    column = _arrays.numbers(f"column {name!r}, in PLY,", column)
    if column.dtype.kind == "f" or column.itemsize < 8:
        return column
    for code, least, most in (
        ("i4", -(2**31), 2**31 - 1),
        ("u4", 0, 2**32 - 1),
        ("f8", 1 - 2**53, 2**53 - 1),
    ):
        outside = _arrays.out_of_range(column, least, most)
        if not outside.any():
            return column.astype(code)
    row = outside.argmax()
    raise ValueError(
        f"column {name!r}, row {row}: PLY has no 64-bit integers, and {column[row]} is past "
        "2**53; write .npy, .csv or USD"
    )


def write(path: Path, columns: dict[str, Array], encoding: str) -> None:
    legal = _columns.with_legal_names(
        _columns.one_number_each(columns), lambda name: re.sub("[^!-~]", "_", name) or "_", "PLY"
    )
    stored = {name: _stored(name, column) for name, column in legal.items()}
    records: Any = _columns.join(stored)
    header = [
        "ply",
        f"format {encoding} 1.0",
        f"element vertex {len(records)}",
        *(f"property {_NAMES[column.dtype.str[1:]]} {name}" for name, column in stored.items()),
        "end_header\n",
    ]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        if encoding == "ascii":
            formats = [
                {"f4": "%.9g", "f8": "%.17g"}.get(c.dtype.str[1:], "%d") for c in stored.values()
            ]
            np.savetxt(file, records, formats)
        else:
            file.write(
                records.astype(records.dtype.newbyteorder(ENCODINGS[encoding]), copy=False).view(
                    np.uint8
                )
            )
