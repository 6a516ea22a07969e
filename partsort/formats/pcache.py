"""Point caches for Unity's VFX Graph. Under a header of its own, the body is like a PLY's."""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..base import arrays, schema
from ..base.arrays import Array
from ..base.schema import AXES, RGBA, VELOCITY
from ..base.table import Table
from . import ply
from .columns import (
    Columns,
    check_readable,
    join,
    narrowed,
    one_number_each,
    with_legal_names,
    without_text,
)
from .files import listed, log
from .record import Header, one_table
from .text.numbers import BLOCK_CHARACTERS, Pile, all_below, parse_column, parse_plain

_ENCODINGS = {"ascii": "ascii", "binary": "binary_little_endian"}
_CODES = ply.CODES | {"byte": "u1"}
#: Unity's names for partsort's columns.
_UNITY_NAMES = {
    column: f"{vector}.{part}"
    for vector, parts, columns in (
        ("position", "xyz", AXES),
        ("velocity", "xyz", VELOCITY),
        ("color", "rgba", RGBA),
    )
    for part, column in zip(parts, columns, strict=True)
}
#: Unity's names for the times, which Unity has in seconds.
_UNITY_TIMES = {"age_us": "age", "lifetime_us": "lifetime"}
_COLUMN_NAMES = {unity: column for column, unity in _UNITY_NAMES.items()}
#: Unity gathers the properties with these endings into one texture, a channel each.
_PART = re.compile(r"(.*)\.([xyzwrgba])", re.IGNORECASE)
_GREATEST_HALF = 65504
_INT32 = (-(2**31), 2**31 - 1)
_IDS_WITHIN_INSTANCES = b"comment partsort: each id is counted within its instance"


def with_times_restored(table: Table) -> dict[str, Array]:
    """The columns, with Unity's times in seconds back under partsort's names, in microseconds."""
    own_names = {unity: name for name, unity in _UNITY_TIMES.items() if name not in table}
    columns = {own_names.get(name, name): table.cargo(name) for name in table.names}
    for name in columns.keys() & own_names.values():
        columns[name] = columns[name].astype(np.float64) * 1e6
    return columns


def _column_name(name: str) -> str:
    """The column that a property is read as. Unity takes color.x for color.r, and so on."""
    folded = name.lower()
    if folded[:-1] == "color." and folded[-1] in "xyzw":
        folded = "color." + "rgba"["xyzw".index(folded[-1])]
    return _COLUMN_NAMES.get(folded, name)


def _whole_rows(
    file: io.BufferedReader, header_lines: int, count: int, width: int
) -> Iterator[tuple[list[str], list[int]]]:
    """The values of some whole rows at a time, and the line that each stands on."""
    values: list[str] = []
    lines: list[int] = []
    left = count * width
    with io.TextIOWrapper(file, "utf-8", "replace") as text:
        for number, line in enumerate(text, header_lines + 1):
            words = line.split()
            left -= len(words)
            if left < 0:
                raise ValueError(f"line {number} is past the rows that the header claims")
            values += words
            lines += [number] * len(words)
            if len(values) >= max(width, BLOCK_CHARACTERS):
                end = len(values) - len(values) % width
                yield values[:end], lines[:end]
                del values[:end], lines[:end]
    if left:
        raise ValueError(
            f"the file is truncated: it ends before the {count:,} rows of {width:,} values that "
            "its header claims"
        )
    yield values, lines


def _read_ascii(
    file: io.BufferedReader, header_lines: int, count: int, dtype: np.dtype[np.void]
) -> Array:
    """Spaces and line ends are alike. A row on each line is usual, and is read faster."""
    records = parse_plain(Path(file.name), dtype, " ", header_lines)
    if records is not None and len(records) == count and all_below(records, np.inf):
        return records
    pile, names = Pile(dtype), dtype.names or ()
    width = len(names)
    for values, lines in _whole_rows(file, header_lines, count, width):
        records = np.empty(len(values) // width, dtype)
        for i, name in enumerate(names):
            records[name] = parse_column(name, values[i::width], lines[i::width], dtype[name])
        pile.add(records)
    return pile.finish()


def _read_body(file: io.BufferedReader) -> Array:
    encoding, count, names, codes = None, None, [], []
    has_ids_within_instances = False
    for number, line in ply.header_lines(file, "pcache"):
        words = line.decode(errors="replace").split()
        folded: list[str] = [word.lower() for word in words]
        match folded:
            case [] | ["comment", *_]:
                has_ids_within_instances |= line.strip() == _IDS_WITHIN_INSTANCES
            case ["end_header"]:
                break
            case ["format", kind, _] if kind in _ENCODINGS:
                encoding = _ENCODINGS[kind]
            case ["elements", rows] if re.fullmatch("[0-9]{1,30}", rows):
                count = int(rows)
            case ["property", kind, _] if kind in _CODES:
                names.append(_column_name(words[2]))
                codes.append(_CODES[kind])
            case _:
                raise ValueError(
                    f"line {number} of the header is not valid pcache: {' '.join(words)[:60]!r}"
                )
    if encoding is None or count is None or not names:
        raise ValueError("the header must have a format, a count of elements, and properties")
    columns = dict(zip(schema.unique(names), codes, strict=True))
    if encoding == "ascii":
        records = _read_ascii(file, number, count, ply.ascii_dtype(columns))
    else:
        records = ply.read_binary_rows(file, count, columns)
    return _with_whole_ids(records) if has_ids_within_instances else records


def _with_whole_ids(records: Array) -> Array:
    table = Table("the points", records)
    within, instances = (
        arrays.checked_integers(f"column {name!r}", table.raw(name), *_INT32).astype(np.int64)
        for name in ("id", "instance")
    )
    return join({name: records[name] for name in table.names} | {"id": instances * 2**32 + within})


def _read(path: Path) -> tuple[Array, Header]:
    with path.open("rb") as file:
        return _read_body(file), Header()


def _in_unitys_terms(columns: Columns) -> Columns:
    """The columns as Unity wants them: one number each, times in seconds, one type of colour."""
    named: list[tuple[str, Array]] = []
    for name, column in columns.items():
        if (
            name in _UNITY_TIMES
            and _UNITY_TIMES[name] not in columns
            and column.dtype.kind in "fiu"
        ):
            log.warning("column %r is written as %r, in seconds", name, _UNITY_TIMES[name])
            name, column = _UNITY_TIMES[name], (column / 1e6).astype(np.float32)
        if column.shape[1:] in ((2,), (3,), (4,)):
            log.warning("column %r is written a number at a time, from %s.x on", name, name)
            parts = {f"{name}.{axis}": part for axis, part in zip("xyzw", column.T, strict=False)}
        else:
            parts = one_number_each({name: column})
        named += parts.items()
    schema.unique([name for name, _ in named])
    flat = {name: without_text(f"column {name!r}, in .pcache,", column) for name, column in named}
    channels = {name: flat[name] for name in schema.color_columns(flat).values()}
    stay_bytes = all(
        name in _UNITY_NAMES and column.dtype == "u1" for name, column in channels.items()
    )
    scaled = [
        name for name, column in channels.items() if column.dtype.kind != "f" and not stay_bytes
    ]
    units = {name: schema.unit_color(flat[name]) for name in scaled}
    opacity = schema.opacity_column(Table("the table", flat))
    if opacity and flat[opacity].dtype.kind != "f":
        units[opacity] = schema.unit_opacity(flat[opacity])
    if units:
        log.warning(".pcache holds %s from 0 to 1, so they are scaled", listed(list(units)))
    return flat | units


def _has_wide_ids(columns: Columns) -> bool:
    ids = columns.get("id")
    is_whole = ids is not None and ids.dtype.kind in "iu"
    return is_whole and bool(arrays.out_of_range(columns["id"], *_INT32).any())


def _with_narrow_ids(columns: Columns) -> tuple[Columns, list[bytes]]:
    """The columns with int32 ids, and the comment that tells a reader how to restore the ids."""
    if not _has_wide_ids(columns):
        return columns, []
    ids = columns["id"].astype(np.int64)
    within = columns | {"id": ids % 2**32}
    are_of_instances = ids.min() >= 0 and np.array_equal(columns.get("instance", ()), ids // 2**32)
    if are_of_instances and not _has_wide_ids(within):
        return within, [_IDS_WITHIN_INSTANCES]
    log.warning("column 'id' does not fit .pcache's int32, so it is left out")
    return {name: column for name, column in columns.items() if name != "id"}, []


def _stored(name: str, column: Array) -> Array:
    """A column in a type for Unity: floats, or bytes for colour. Only new Unity takes an int."""
    if name in schema.RGBA and column.dtype == np.uint8:
        return column
    is_whole = column.dtype.kind != "f" and name not in _UNITY_NAMES and not _PART.fullmatch(name)
    if is_whole and arrays.out_of_range(column, -(2**24), 2**24).any():
        outside = arrays.out_of_range(column, *_INT32)
        arrays.refuse_rows(f"column {name!r}", column, outside, "does not fit .pcache's int32")
        log.warning("column %r is too large for a float, and older Unity refuses an int", name)
        return column.astype(np.int32)
    floats = narrowed(f"column {name!r}", column, np.float32, ".pcache")
    if (np.abs(floats) > _GREATEST_HALF).any():
        log.warning("Unity holds floats in 16 bits, so it takes some of %r as infinite", name)
    return floats


def _channel(name: str) -> tuple[str, int]:
    """The texture and the channel that Unity puts a property in."""
    match = _PART.fullmatch(name)
    if not match:
        return name, 0
    texture, letter = match.groups()
    return texture, "xyzwrgba".index(letter.lower()) % 4


def _in_channel_order(properties: Columns) -> Columns:
    """Sorts each texture's properties by channel, since Unity sizes a texture by its last."""
    falling = defaultdict[str, list[str]](list)
    for name in sorted(properties, key=_channel, reverse=True):
        falling[_channel(name)[0]].append(name)
    names = [falling[_channel(name)[0]].pop() for name in properties]
    return {name: properties[name] for name in names}


def _write(path: Path, columns: Columns, header: Header) -> None:
    if header.encoding not in _ENCODINGS.values():
        raise ValueError(f".pcache is little-endian or ASCII, not {header.encoding}")
    columns, comments = _with_narrow_ids(columns)
    legal = with_legal_names(
        _in_unitys_terms(columns),
        lambda name: re.sub("[^!-~]", "_", name) or "_",
        ".pcache",
    )
    stored = {name: _stored(name, column) for name, column in legal.items()}
    read_back_as = schema.unique([_column_name(name) for name in stored])
    check_readable(dict(zip(read_back_as, stored.values(), strict=True)))
    names = [_UNITY_NAMES.get(name, name) for name in stored]
    schema.unique([f"{texture}.{'xyzw'[index]}" for texture, index in map(_channel, names)])
    kind = "ascii" if header.encoding == "ascii" else "binary"
    if kind == "ascii":
        problem = "is not finite, and Unity reads that only from a binary .pcache"
        for name, column in stored.items():
            arrays.refuse_rows(f"column {name!r}", column, ~np.isfinite(column), problem)
    first_lines = f"pcache\nformat {kind} 1.0\nelements {len(next(iter(stored.values())))}"
    ply.write_rows(
        path,
        [first_lines.encode(), *comments],
        _in_channel_order(dict(zip(names, stored.values(), strict=True))),
        header.encoding,
    )


FORMAT = one_table(".pcache", (".pcache",), _read, _write, keeps=["any column"])
