"""PLY, in its three encodings. Of the faces, only a scene's mesh keeps anything."""

from __future__ import annotations

import io
import itertools
import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from .. import _core
from ..base import arrays, schema
from ..base.arrays import Array
from .columns import (
    Columns,
    check_readable,
    join,
    narrowed,
    one_number_each,
    standardized,
    with_legal_names,
    without_text,
)
from .files import listed, log
from .packed import ply as compressed
from .packed.table import check_count, report_antialiased
from .record import Header, Playback, Polygons, one_table
from .splat import TRAINERS_UP, as_splat_ply, from_splat_ply
from .text.numbers import BLOCK_CHARACTERS, Pile, all_below, number_lines, parse_column, parse_plain

ENCODINGS: dict[str, Literal["<", ">", "="]] = {
    "binary_little_endian": "<",
    "binary_big_endian": ">",
    "ascii": "=",
}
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
# Sized names such as float32 are common too, and some writers add 64-bit integers and bool.
CODES = {name: code for code, name in _NAMES.items()} | {
    np.dtype(code).name: code for code in (*_NAMES, "i8", "u8")
}
CODES["bool"] = "u1"
_INTEGER_TYPES = {name for name, code in CODES.items() if not code.startswith("f")}


class _Property(NamedTuple):
    name: str
    code: str  #: NumPy's type code, such as "f4"
    length_code: str | None  #: the type code of the length, if the property is a list

    @property
    def size(self) -> int:
        """The bytes of one value."""
        return int(self.code[1])


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]

    def scalars(self) -> list[_Property]:
        """The properties that are not lists."""
        return [prop for prop in self.properties if not prop.length_code]

    def has_lists(self) -> bool:
        return any(prop.length_code for prop in self.properties)


class _Preamble(NamedTuple):
    """What the header of a file says, and how many lines it takes."""

    encoding: str
    elements: list[_Element]
    vertices: _Element
    comments: tuple[bytes, ...]
    lines: int


def header_lines(file: io.BufferedReader, form: str) -> Iterator[tuple[int, bytes]]:
    """The header's numbered lines, after the first, which must be the name of the format."""
    magic = form.lower()
    if file.readline(16).removeprefix(b"\xef\xbb\xbf").strip().lower() != magic.encode():
        raise ValueError(f"not a {form} file: it does not begin with {magic!r} and a line feed")
    for number in itertools.count(2):
        line = file.readline(MAX_HEADER_BYTES)
        if file.tell() > MAX_HEADER_BYTES:
            raise ValueError(f"there is no end_header in the first {MAX_HEADER_BYTES:,} bytes")
        if not line.endswith(b"\n") and line.strip() != b"end_header":
            raise ValueError("the file is truncated: its header has no end_header")
        yield number, line.replace(b"\0", b" ").replace(b"\r", b" ").strip()


def _read_header(file: io.BufferedReader) -> _Preamble:
    encoding, elements, comments = "", list[_Element](), []
    for number, line in header_lines(file, "PLY"):
        words = line.decode(errors="replace").split()
        folded: list[str] = [word.lower() for word in words]
        match folded:
            case []:
                pass
            case ["comment" | "obj_info", *_]:
                comments.append(line)
            case ["end_header"]:
                break
            case ["format", encoding, _]:
                if encoding not in ENCODINGS:
                    raise ValueError(f"the PLY encoding {encoding!r} is not supported")
            case ["element", name, rows] if re.fullmatch("[0-9]{1,30}", rows):
                elements.append(_Element(name, int(rows), []))
            case ["property", kind, _] if elements and kind in CODES:
                elements[-1].properties.append(_Property(words[2], CODES[kind], None))
                if kind == "bool":
                    log.warning("PLY has no bool, so %r is read as bytes", words[2])
            case ["property", "list", length, kind, _] if (
                elements and kind in CODES and length in _INTEGER_TYPES
            ):
                elements[-1].properties.append(_Property(words[4], CODES[kind], CODES[length]))
            case _:
                raise ValueError(
                    f"line {number} of the header is not valid PLY: {' '.join(words)[:60]!r}"
                )
    if not encoding:
        raise ValueError("the header has no format line")
    return _Preamble(encoding, elements, _vertices(elements), tuple(comments), number)


def _vertices(elements: list[_Element]) -> _Element:
    found = [element for element in elements if element.name == "vertex"]
    if len(found) != 1 or not found[0].scalars():
        raise ValueError("the header must declare one vertex element, with properties")
    schema.unique([prop.name for prop in found[0].properties])
    return found[0]


def _truncated(element: _Element) -> ValueError:
    return ValueError(
        f"the file is truncated: it ends before the {element.rows:,} {element.name} rows that its "
        "header claims"
    )


# ---- Binary ----

#: For each property, how its length is read if it is a list, and the size of a value.
_Steps = list[tuple[struct.Struct | None, int]]


def _steps(element: _Element, byte_order: str) -> _Steps:
    """How to walk over one row of an element."""
    # Lengths are read unsigned, so that a negative length runs off the end.
    unsigned_by_size = {"1": "B", "2": "H", "4": "I", "8": "Q"}
    steps: _Steps = []
    for prop in element.properties:
        length = None
        if prop.length_code:
            length = struct.Struct(byte_order + unsigned_by_size[prop.length_code[1]])
        steps.append((length, prop.size))
    return steps


def _row_end(data: mmap.mmap, offset: int, steps: _Steps) -> int:
    """Where the row that starts at `offset` ends."""
    for length, size in steps:
        if length:
            offset += length.size + length.unpack_from(data, offset)[0] * size
        else:
            offset += size
    return offset


def _element_end(data: mmap.mmap, offset: int, element: _Element, byte_order: str) -> int:
    """Where the element that starts at `offset` ends, which must be within the file."""
    steps = _steps(element, byte_order)
    least_row = sum(length.size if length else size for length, size in steps)
    if offset + element.rows * least_row > len(data):
        raise _truncated(element)
    if not element.rows or not element.has_lists():
        return offset + element.rows * least_row
    try:
        # Meshes are mostly all triangles or all quads, and then need no walk.
        row_size = _row_end(data, offset, steps) - offset
        end = offset + element.rows * row_size
        if len(steps) == 1 and end <= len(data):
            length_bytes = (data[offset + byte : end : row_size] for byte in range(least_row))
            if all(len(set(in_every_row)) == 1 for in_every_row in length_bytes):
                return end
        for _ in range(element.rows):
            offset = _row_end(data, offset, steps)
    except (struct.error, OverflowError):
        raise _truncated(element) from None
    if offset > len(data):
        raise _truncated(element)
    return offset


def _without_lists(data: mmap.mmap, offset: int, rows: int, steps: _Steps) -> bytearray:
    """The bytes of `rows` rows from `offset` on, with their lists left out."""
    kept = bytearray()
    for length, size in itertools.chain.from_iterable(itertools.repeat(steps, rows)):
        if length:
            offset += length.size + length.unpack_from(data, offset)[0] * size
        else:
            end = offset + size
            kept += data[offset:end]
            offset = end
    return kept


def _read_binary(file: io.BufferedReader, preamble: _Preamble) -> Array:
    vertices, byte_order = preamble.vertices, ENCODINGS[preamble.encoding]
    dtype = np.dtype([(prop.name, prop.code) for prop in vertices.scalars()])
    start = offset = file.tell()
    # The file is reopened, since on Windows a map moves the position of the file it is given.
    with (
        open(file.name, "rb") as reopened,
        mmap.mmap(reopened.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        for element in preamble.elements:
            if element is vertices:
                start = offset
            offset = _element_end(data, offset, element, byte_order)
        if data[offset:].strip(b"\0\t\n\r "):
            raise ValueError(
                f"the file holds {len(data) - offset:,} bytes more than its header claims"
            )
        if not vertices.has_lists():
            records = np.empty(vertices.rows, dtype)
            file.seek(start)
            if file.readinto(records.view(np.uint8).data) < records.nbytes:
                raise _truncated(vertices)
        else:
            steps = _steps(vertices, byte_order)
            records = np.frombuffer(_without_lists(data, start, vertices.rows, steps), dtype)
    if byte_order == ">":
        _core.swap_bytes(records, bytes(prop.size for prop in vertices.scalars()))
    return records


# ---- ASCII ----


def _scalar_cells(number: int, line: str, vertices: _Element) -> list[str]:
    """The cells of a vertex's line that are not in lists. `number` is the line's, for errors."""
    values = line.split()
    cells = []
    place = 0
    for prop in vertices.properties:
        cell = values[place : place + 1]  # none, if the line is too short
        if not prop.length_code:
            cells += cell
        elif cell:
            lengths = parse_column(f"the length of {prop.name}", cell, [number], "u4")
            place += int(lengths[0])
        place += 1
    if len(values) != place:
        raise ValueError(
            f"line {number} has {len(values)} values, not {place}: the file is truncated or its "
            "header is wrong"
        )
    return cells


def _ascii_vertices(
    lines: list[str], first: int, vertices: _Element, dtype: np.dtype[np.void]
) -> Array:
    if not vertices.has_lists():
        records = parse_plain(lines, dtype, " ")
        if records is not None and all_below(records, np.inf):
            return records
    rows = {
        number: _scalar_cells(number, line, vertices)
        for number, line in enumerate(lines, first)
        if line.strip()
    }
    records = np.empty(len(rows), dtype)
    for name, cells in zip(dtype.names or (), zip(*rows.values(), strict=True), strict=False):
        records[name] = parse_column(name, cells, list(rows), dtype[name])
    return records


def _read_plain_ascii(path: Path, preamble: _Preamble, dtype: np.dtype[np.void]) -> Array | None:
    """Reads a file of nothing but vertices, which NumPy reads fastest by itself; or None."""
    vertices = preamble.vertices
    has_other_rows = any(element.rows for element in preamble.elements if element is not vertices)
    if vertices.has_lists() or has_other_rows:
        return None
    records = parse_plain(path, dtype, " ", preamble.lines)
    is_whole = records is not None and len(records) == vertices.rows and all_below(records, np.inf)
    return records if is_whole else None


def ascii_dtype(codes: dict[str, str]) -> np.dtype[np.void]:
    """The type of an ASCII row. A float id is read from its digits, so none is rounded away."""
    return np.dtype(
        [(name, "i8" if name == "id" and code[0] == "f" else code) for name, code in codes.items()]
    )


def _end_of_rows(lines: list[str], rows: int) -> int:
    """How many of `lines` come before the row after the first `rows`. A blank line is no row."""
    if rows >= len(lines):
        return len(lines)
    row_places = (index for index, line in enumerate(lines) if not line.isspace())
    return next(itertools.islice(row_places, rows, None), len(lines))


def _read_ascii(file: io.BufferedReader, preamble: _Preamble) -> Array:
    vertices = preamble.vertices
    dtype = ascii_dtype({prop.name: prop.code for prop in vertices.scalars()})
    records = _read_plain_ascii(Path(file.name), preamble, dtype)
    if records is not None:
        return records
    pile = Pile(dtype)
    lines: list[str] = []  # read, and not yet taken
    number = preamble.lines + 1  # the line number of lines[0]
    with io.TextIOWrapper(file, "utf-8", "replace") as text:
        for element in preamble.elements:
            rows_left = element.rows if element.properties else 0
            while rows_left:
                if not lines:
                    lines = text.readlines(BLOCK_CHARACTERS)
                if not lines:
                    raise _truncated(element)
                end = _end_of_rows(lines, rows_left)
                taken, lines = lines[:end], lines[end:]
                if element is vertices:
                    pile.add(_ascii_vertices(taken, number, vertices, dtype))
                    rows_left = element.rows - pile.count
                else:
                    rows_left -= len(taken) - sum(map(str.isspace, taken))
                number += len(taken)
        for past, line in enumerate(itertools.chain(lines, text), number):
            if line.strip():
                raise ValueError(f"line {past} is past the rows that the header claims")
    return pile.finish()


def _read_vertices(file: io.BufferedReader, preamble: _Preamble) -> Array:
    if preamble.encoding == "ascii":
        return _read_ascii(file, preamble)
    return _read_binary(file, preamble)


def read_binary_rows(file: io.BufferedReader, count: int, codes: dict[str, str]) -> Array:
    """The rest of a file whose body is that of a little-endian PLY with one element."""
    rows = _Element("point", count, [_Property(name, code, None) for name, code in codes.items()])
    return _read_binary(file, _Preamble("binary_little_endian", [rows], rows, (), 0))


def _read_compressed(file: io.BufferedReader, preamble: _Preamble) -> Array:
    if preamble.encoding == "ascii":
        raise ValueError("compressed splat PLY must be binary")
    check_count(preamble.vertices.rows)
    start, rows_by_element = file.tell(), {}
    for element in preamble.elements:
        if element.name in compressed.ELEMENTS and element.properties:
            if element.name in rows_by_element or element.has_lists():
                raise ValueError(f"compressed splat PLY has one {element.name} element, of numbers")
            file.seek(start)
            rows_by_element[element.name] = _read_binary(file, preamble._replace(vertices=element))
    return compressed.unpack(rows_by_element)


def _read(path: Path) -> tuple[Array, Header]:
    with path.open("rb") as file:
        preamble = _read_header(file)
        is_compressed = any(prop.name == compressed.MARK for prop in preamble.vertices.properties)
        records = (_read_compressed if is_compressed else _read_vertices)(file, preamble)
    if lists := [prop.name for prop in preamble.vertices.properties if prop.length_code]:
        log.warning("these lists on the vertices are not kept: %s", listed(lists))
    kept_elements = compressed.ELEMENTS if is_compressed else ("vertex",)
    for element in preamble.elements:
        if element.name not in kept_elements and element.rows:
            log.info("only points are read: the %ss in the PLY are not kept", element.name)
    up = TRAINERS_UP if schema.HARMONICS[0] in (records.dtype.names or ()) else None
    if up and any(b"splatrendermode: mip" in line.lower() for line in preamble.comments):
        report_antialiased()
    return from_splat_ply(records), Header(comments=preamble.comments, up=up)


# ---- Faces ----


def _ascii_lists(
    file: io.BufferedReader, preamble: _Preamble, faces: _Element, index: int
) -> Iterator[list[int]]:
    """The list that is property number `index` of each face, from a file just past its header."""
    earlier = itertools.takewhile(lambda element: element is not faces, preamble.elements)
    start = sum(element.rows for element in earlier if element.properties)
    rows = filter(None, map(bytes.split, file))  # without blank lines
    for words in itertools.islice(rows, start, start + faces.rows):
        for prop in faces.properties[:index]:
            width = 1 + int(words[0]) if prop.length_code else 1
            del words[:width]
        if not words or not 0 <= int(words[0]) < len(words):
            raise _truncated(faces)
        yield list(map(int, words[1 : 1 + int(words[0])]))


def _binary_lists(
    file: io.BufferedReader, preamble: _Preamble, faces: _Element, index: int
) -> Iterator[list[int]]:
    """As `_ascii_lists`, for a binary file."""
    byte_order, offset = ENCODINGS[preamble.encoding], file.tell()
    steps, dtype = _steps(faces, byte_order), np.dtype(byte_order + faces.properties[index].code)
    length = steps[index][0]
    assert length
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for element in itertools.takewhile(lambda element: element is not faces, preamble.elements):
            offset = _element_end(data, offset, element, byte_order)
        for _ in range(faces.rows):
            start = _row_end(data, offset, steps[:index]) + length.size
            end = _row_end(data, offset, steps[: index + 1])
            yield np.frombuffer(data[start:end], dtype).tolist()
            offset = _row_end(data, offset, steps)


def _read_polygons(path: Path, prim: str | None, playback: Playback) -> Polygons:
    if prim is not None:
        raise ValueError("prim applies only to USD")
    with path.open("rb") as file:  # which also checks the file's length
        preamble = _read_header(file)
        vertices = standardized(_read_vertices(file, preamble))
    with path.open("rb") as file:
        preamble = _read_header(file)
        for faces in (element for element in preamble.elements if element.name == "face"):
            for index, prop in enumerate(faces.properties):
                if prop.length_code and prop.name.lower() in ("vertex_indices", "vertex_index"):
                    read = _ascii_lists if preamble.encoding == "ascii" else _binary_lists
                    lists = list(read(file, preamble, faces, index))
                    corners = np.array(list(itertools.chain.from_iterable(lists)))
                    return Polygons(
                        vertices, np.array(list(map(len, lists)), np.int64), corners, [path]
                    )
    raise ValueError("it has no faces")


# ---- Writing ----


def _stored(name: str, column: Array) -> Array:
    """The column in a type that PLY has, with every value exact."""
    if column.dtype.kind == "f" and column.itemsize > 8:
        return narrowed(name, column, np.float64, "PLY")
    column = without_text(f"column {name!r}, in PLY,", column)
    if column.dtype.kind == "f" or column.itemsize < 8:
        return column
    for code, least, most in (
        ("i4", -(2**31), 2**31 - 1),
        ("u4", 0, 2**32 - 1),
        ("f8", 1 - 2**53, 2**53 - 1),
    ):
        outside = arrays.out_of_range(column, least, most)
        if not outside.any():
            return column.astype(code)
    row = outside.argmax()
    raise ValueError(
        f"column {name!r}, row {row}: PLY has no 64-bit integers, and {column[row]} is past "
        "2**53; write .npy, .csv or USD"
    )


def _legal_name(name: str) -> str:
    return f"{name}_" if name == compressed.MARK else re.sub("[^!-~]", "_", name) or "_"


def write_rows(path: Path, first_lines: list[bytes], columns: Columns, encoding: str) -> None:
    """Writes a header of `first_lines` and the columns' declarations, and then the rows."""
    codes = {name: column.dtype.str[1:] for name, column in columns.items()}
    properties = (f"property {_NAMES[code]} {name}".encode() for name, code in codes.items())
    preamble = b"\n".join([*first_lines, *properties, b"end_header\n"])
    if len(preamble) > MAX_HEADER_BYTES:
        raise ValueError(
            f"the names of the columns pass the {MAX_HEADER_BYTES:,} bytes of a header"
        )
    with path.open("wb") as file:
        file.write(preamble)
        if encoding == "ascii":
            file.writelines(number_lines(list(columns.values()), " ", "\n", is_typed=True))
        else:
            records = join(columns)
            dtype = records.dtype.newbyteorder(ENCODINGS[encoding])
            file.write(records.astype(dtype, copy=False).view(np.uint8).data)


def _write(path: Path, columns: Columns, header: Header) -> None:
    legal = with_legal_names(one_number_each(as_splat_ply(columns)), _legal_name, "PLY")
    stored = {name: _stored(name, column) for name, column in legal.items()}
    check_readable(stored)
    count = f"element vertex {len(next(iter(stored.values())))}"
    first_lines = [f"ply\nformat {header.encoding} 1.0".encode(), *header.comments, count.encode()]
    write_rows(path, first_lines, stored, header.encoding)


FORMAT = one_table(
    "PLY", (".ply",), _read, _write, keeps=["any column", "comments", "trainers' up"]
)._replace(read_polygons=_read_polygons)
