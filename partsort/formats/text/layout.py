"""Finding the separator and the header of a delimited file, under whatever title it has."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...base import schema
from ...base.schema import AXES, COORDINATES, IDENTITIES
from ..files import log
from .rows import Lines, Row, unescaped

TITLE_ROWS = 50
_SEPARATORS = ",;\t| "
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+-]?\d+)?|[+-]?(?:nan|inf\w*)", re.I)
_ONLY_DIGITS = re.compile(r"[\d\s.,;|+-]*")
_NO_NAME_KNOWN = 0.5  # the score of a first row that merely looks like a header


class Layout(NamedTuple):
    """How the rows of a file are to be read."""

    separator: str
    names: list[str]
    header: list[str]  # the cells as they stand; a column may have none
    skip: int  # the lines before the rows
    counted: bool = False  # a row of one whole number says how many follow
    colors_are_bytes: bool = False  # the format says so, whatever their values

    @property
    def least_width(self) -> int:
        """The cells that a row needs, to reach the last column that has a name."""
        return max(i for i, name in enumerate(self.header) if name) + 1


def is_count(cells: list[str]) -> bool:
    """Whether a row holds one whole number and nothing else."""
    return bool(re.fullmatch("[0-9]{1,18}", cells[0])) and not any(cells[1:])


def _first_rows(path: Path, separator: str) -> list[Row]:
    rows: list[Row] = []
    # A fault further down is met again, and named, when the rows are read.
    with Lines(path) as lines, contextlib.suppress(ValueError):
        every = (row for block in lines.blocks() for row in lines.rows(block, separator))
        rows.extend(itertools.islice(every, TITLE_ROWS + 2))
    return rows


def _as_header(row: Row, separator: str) -> Layout:
    """The layout that the file would have if `row` were its header."""
    header = list(row.cells)
    if separator == " " and not header[-1]:
        del header[-1]
    counted = header[0].startswith("//")  # CloudCompare's mark
    if separator == " " and header[0] in ("#", "//") and len(header) > 1:  # np.savetxt's
        del header[0]
    names = [unescaped(name) or f"column_{i + 1}" for i, name in enumerate(header)]
    bare = names[0].removeprefix("//").lstrip("# ")
    if bare and bare != names[0]:
        names[0] = bare.strip('"')  # the mark hid that it was quoted
    names = schema.standard_names(names, schema.TYPED_BY_HAND)
    return Layout(separator, names, header, row.last_line, counted and len(names) > 1)


def _score(layout: Layout) -> float:
    """How surely a layout's names are a header's; 0 if partsort knows none of them."""
    names = set(layout.names)
    score = 4 if set(AXES) <= names else 0
    # Words such as "position" and "id" turn up in titles too, so they count for less.
    if layout.separator != " ":
        score += len(names & {"position", "id", "emission_order", "view_depth"})
    return score


def _is_data(cells: list[str], layout: Layout) -> bool:
    """Whether a row could be one of values under the header of `layout`."""
    if len(cells) < layout.least_width or any(cells[len(layout.names) :]):
        return False
    cell_of = dict(zip(layout.names, cells, strict=False))
    known = [cell_of[name] for name in (*COORDINATES, *IDENTITIES) if name in cell_of]
    if known:
        return all(map(_NUMBER.fullmatch, known))
    position_parts = re.split(r"[\s,;()\[\]{}]+", cell_of.get("position", ""))
    return any(map(_NUMBER.fullmatch, position_parts + cells))


def _looks_like_header(rows: list[Row], separator: str) -> bool:
    """Whether the first row looks like a header, in a file where partsort knows no name."""
    if separator == " " or any(map(_NUMBER.fullmatch, rows[0].cells)):
        return False
    if len(rows[0].cells) > 1:
        return len(rows) == 1 or len(rows[1].cells) > 1
    return len(rows) > 1 and all(
        len(row.cells) == 1 and _NUMBER.fullmatch(row.cells[0]) for row in rows[1:]
    )


def _candidates(
    rows: list[Row], separator: str, failures: list[ValueError]
) -> Iterator[tuple[float, Row, Layout]]:
    """Each row that could be the header, with its score. Rows with bad names add to `failures`."""
    for row in rows[: TITLE_ROWS + 1]:
        if _ONLY_DIGITS.fullmatch("".join(row.cells)):
            continue
        try:
            layout = _as_header(row, separator)
        except ValueError as error:
            if separator != " " and not any(map(_NUMBER.fullmatch, row.cells)):
                failures.append(error)
            continue
        if score := _score(layout):
            yield score, row, layout
        elif row is rows[0] and _looks_like_header(rows, separator):
            yield _NO_NAME_KNOWN, row, layout


def find_header(path: Path, *, any_names: bool) -> Layout | None:
    """The row that names the most telling columns, unless it is a row of data under another.

    With `any_names`, a first row will do in which partsort knows no name.
    """
    tables = {separator: _first_rows(path, separator) for separator in _SEPARATORS}
    failures: list[ValueError] = []
    candidates: list[tuple[float, Row, Layout]] = []
    for separator, rows in tables.items():
        candidates += _candidates(rows, separator, failures)
    data_lines: set[int] = set()
    for _, header, layout in candidates:
        for row in tables[layout.separator]:
            if row.line > header.line and _is_data(row.cells, layout):
                data_lines.update(range(row.line, row.last_line + 1))
    headers = [(score, layout) for score, row, layout in candidates if row.line not in data_lines]
    score, best = max(headers, key=lambda option: option[0], default=(0, None))
    if score <= _NO_NAME_KNOWN and failures:
        raise failures[0]
    return best if any_names or score > _NO_NAME_KNOWN else None


def refusal(path: Path, cause: str) -> ValueError:
    """The error for a file with no layout. A file that is not text raises its own error first."""
    with Lines(path) as lines:
        next(lines.blocks(), None)
    return ValueError(f"none of the first {TITLE_ROWS} rows {cause}")


def find_bare_rows(path: Path, known: dict[int, tuple[str, ...]]) -> Layout:
    """For a file with no header: x, y, z, and then the names that `known` has for its width."""
    found = []
    for separator in " ,;|":
        rows = _first_rows(path, separator)
        for index, row in enumerate(rows):
            if sum(bool(_NUMBER.fullmatch(cell)) for cell in row.cells[: len(AXES)]) == len(AXES):
                width = max(i for i, cell in enumerate(row.cells) if cell) + 1
                found.append((row.line, separator, width, rows[:index]))
                break
    if not found:
        raise refusal(path, "is a header that names x, y and z, or a row of three or more numbers")
    line, separator, width, titles = min(found, key=lambda option: option[0])
    if titles and is_count(titles[-1].cells):
        line = titles.pop().line
    for title in titles:
        numbers = [bool(_NUMBER.fullmatch(cell)) for cell in title.cells]
        is_gap = len(title.cells) == width and len(set(title.cells)) == 1  # such as NA NA NA
        if numbers[0] or sum(numbers) >= width - 1 or is_gap:
            raise ValueError(
                f"line {title.line} is not a row of {width} numbers, as those after it are"
            )
    if titles and width > len(AXES) and sum(map(bool, titles[-1].cells)) == width:
        raise ValueError(
            f"line {titles[-1].line} looks like a header, but does not name x, y and z"
        )
    if titles:
        log.info("the title above the rows is not kept")
    unnamed = tuple(f"column_{i + 1}" for i in range(len(AXES), width))
    if unnamed and width not in known:
        log.info("the file has no header, so x, y and z are followed by %s and so on", unnamed[0])
    names = [*AXES, *known.get(width, unnamed)]
    return Layout(separator, names, names, line - 1, counted=True, colors_are_bytes=width in known)
