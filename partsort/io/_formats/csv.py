"""CSV, as Houdini, RenderDoc and spreadsheets write it."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..._appearance import RGB
from ..._arrays import Array
from .. import _columns
from .._columns import AXES
from .text import parse_column

_SEPARATORS = ",;\t| "
_TITLE_LINES = 50
_ANY_CASE = (*RGB, "alpha", "size", "vx", "vy", "vz", "age_us", "lifetime_us")
_IDENTITIES = ("id", "emitter_id", "emission_order")
_MAX_FIXED_TEXT = 256  # longer text stays str objects, or one long cell would widen every row

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_BRACKETED = re.compile(r"[(\[{].*[)\]}]")
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def _escaped(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a quote in front."""
    return "'" + text if _FORMULA.match(text) else text


def _unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _rows(text: io.StringIO, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that holds anything."""
    text.seek(0)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}; is a quote left open?") from None


def _names(header: list[str]) -> list[str]:
    names = [_unescaped(name) or f"column_{i + 1}" for i, name in enumerate(header)]
    return _columns.standard_names([names[0].lstrip("# ") or "#", *names[1:]], _ANY_CASE)


def _find_header(text: io.StringIO) -> tuple[str, int]:
    """The separator, and which row is the header: the one that names the most telling columns."""
    best, failure = (0, "", 0), None
    for separator in _SEPARATORS:
        with contextlib.suppress(ValueError):
            for index, (_, cells) in enumerate(
                itertools.islice(_rows(text, separator), _TITLE_LINES)
            ):
                try:
                    names = set(_names(cells))
                except ValueError as error:
                    if separator != " " and not re.search(r"called '[^A-Za-z]*'", str(error)):
                        failure = failure or error
                    continue
                # Words such as "position" and "id" turn up in titles too, so they count for less.
                vague = ("position" in names) + len(names & {"id", "emission_order", "view_depth"})
                score = 4 * (set(AXES) <= names) + vague * (separator != " ")
                best = max(best, (score, separator, index), key=lambda option: option[0])
    if not best[0]:
        raise failure or ValueError(
            f"none of the first {_TITLE_LINES} rows is a header that names a position (x, y, z or "
            "P.x, P.y, P.z or P) or an id"
        )
    return best[1:]


def _body(
    rows: Iterator[tuple[int, list[str]]], header: list[str]
) -> tuple[list[int], list[list[str]]]:
    named = max(i for i, name in enumerate(header) if name) + 1
    lines, body = [], []
    for line, cells in rows:
        if cells == header or (re.match("#( |$)", cells[0]) and len(cells) != len(header)):
            continue
        if len(cells) < named or any(cells[len(header) :]):
            cause = (
                "the file is truncated, or cells are missing"
                if len(cells) < named
                else "is a cell with a separator in it not quoted?"
            )
            raise ValueError(
                f"line {line} has {len(cells)} cells, but the header has {named}: {cause}"
            )
        lines.append(line)
        body.append(cells + [""] * (len(header) - len(cells)))
    return lines, body


def _has_decimal_commas(columns: dict[str, list[str]]) -> bool:
    """Whether a coordinate or a depth proves it: 1,5 does, and 1,500 could be either."""
    cells = itertools.chain.from_iterable(columns.get(name, ()) for name in (*AXES, "view_depth"))
    return any(
        "," in cell and _COMMA_NUMBER.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
        for cell in cells
    )


def _vectors(name: str, cells: Sequence[str], lines: list[int]) -> Array:
    parts = [re.split(r"\s*[,;]\s*|\s+", cell.strip("()[]{} ")) for cell in cells]
    width = 3 if name == "position" else len(parts[0])
    for line, cell, own in zip(lines, cells, parts, strict=True):
        if len(own) != width:
            raise ValueError(f"line {line}: {name} is {cell[:60]!r}, which is not {width} numbers")
    return np.stack(
        [parse_column(name, [own[i] for own in parts], lines, "f8") for i in range(width)], axis=1
    )


def _numbers(name: str, cells: Sequence[str], lines: list[int], decimal_commas: bool) -> Array:
    """A column that partsort works with, so every cell must be a number."""
    for line, cell in zip(lines, cells, strict=True):
        if decimal_commas and "." in cell:
            raise ValueError(
                f"line {line}: {name} is {cell[:60]!r}, but other numbers have a decimal comma; "
                "save without thousands separators"
            )
        if not decimal_commas and "," in cell and _THOUSANDS.fullmatch(cell):
            raise ValueError(
                f"line {line}: in {name} {cell!r} the comma could mark decimals or thousands; "
                "save with a decimal point and no separators"
            )
    if decimal_commas:
        cells = [cell.replace(",", ".") for cell in cells]
    return parse_column(name, cells, lines, "i8" if name in _IDENTITIES else "f8")


def _other(name: str, cells: Sequence[str], lines: list[int], decimal_commas: bool) -> Array:
    """Integers, floats or vectors if that loses nothing, and otherwise the text."""
    with contextlib.suppress(ValueError):
        if cells and all(map(_BRACKETED.fullmatch, cells)):
            return _vectors(name, cells, lines)
        if not any(re.match(r"[+-]?0\d", cell) for cell in cells):  # 007 is a label
            if all(re.fullmatch(r"[+-]?\d+", cell) for cell in cells):
                return parse_column(name, cells, lines, "i8")
            if any(cells) and not any(re.fullmatch(r"[+-]?\d{16,}", cell) for cell in cells):
                return _numbers(name, [cell or "nan" for cell in cells], lines, decimal_commas)
    text = [_unescaped(cell) for cell in cells]
    return np.array(text, str if max(map(len, text), default=0) <= _MAX_FIXED_TEXT else object)


def _settle_color_scale(columns: dict[str, Array]) -> None:
    """Integer colours mean 0 to 255, but a spreadsheet shortens 1.0 to 1. So colours stay integers
    only if all three are, and one is above 1."""
    for names in (RGB, ("alpha",)):
        group = {n: columns[n] for n in names if n in columns and columns[n].dtype.kind in "if"}
        are_integers = all(column.dtype.kind == "i" for column in group.values())
        if not (are_integers and any((column > 1).any() for column in group.values())):
            columns.update({name: column.astype(np.float64) for name, column in group.items()})


def read(path: Path) -> Array:
    text = io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")
    separator, index = _find_header(text)
    rows = itertools.islice(_rows(text, separator), index, None)
    header = next(rows)[1]
    if separator == " " and header[0] == "#":  # as np.savetxt writes it
        del header[0]
    lines, body = _body(rows, header)
    cells: dict[str, list[str]] = {}
    for i, name in enumerate(_names(header)):
        column = [row[i] for row in body]
        if header[i] or any(column):
            cells[name] = column
    decimal_commas = _has_decimal_commas(cells)
    columns = {}
    for name, column in cells.items():
        if name == "position" and "x" not in cells:
            columns[name] = _vectors(name, column, lines)
        else:
            parse = _numbers if name in (*AXES, *_IDENTITIES, "view_depth") else _other
            columns[name] = parse(name, column, lines, decimal_commas)
    _settle_color_scale(columns)
    return _columns.join(columns)


def _cells(column: Array) -> list[object]:
    """Floats keep every digit of their float64 value, so that they come back exact."""
    if column.ndim > 1:
        return [f"({', '.join(map(str, row.ravel().tolist()))})" for row in column]
    if column.dtype.kind in "fiub":
        return list((column.view(np.uint8) if column.dtype.kind == "b" else column).tolist())
    return [
        _escaped(str(value))
        for value in (column.astype(str) if column.dtype.kind == "S" else column)
    ]


def write(path: Path, columns: dict[str, Array]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writerow(map(_escaped, columns))
        for start in range(0, len(next(iter(columns.values()))), 65536):
            writer.writerows(
                zip(*(_cells(c[start : start + 65536]) for c in columns.values()), strict=True)
            )
