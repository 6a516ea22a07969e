"""Lines of a delimited file, and the cells in them."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..files import not_utf8
from .numbers import BLOCK_CHARACTERS

_LONE_RETURN = re.compile(rb"\r(?!\n)")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SKIPPED_AT_ONCE = 4096  # lines
_CHARACTERS_A_COLUMN = 512  # in a block, at least, since each column costs a call for each block


def escaped(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a quote in front."""
    return "'" + text if _FORMULA.match(text) else text


def unescaped(text: str) -> str:
    """Undoes `escaped`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _quoted_parts(row: str, separator: str) -> set[str]:
    """The cells of a row that open with a quote, each up to its closing one."""
    padding = "" if separator == " " else " *"
    return set(re.findall(rf'(?:^|{re.escape(separator)}){padding}("[^"]*(?:""[^"]*)*")', row))


class Row(NamedTuple):
    line: int
    last_line: int  # later, if a quoted cell has a line break
    cells: list[str]


class Block(NamedTuple):
    first_line: int
    start: int  # in bytes, not counting a byte order mark
    text: str
    raw: bytes


class Lines(contextlib.AbstractContextManager["Lines"]):
    """A UTF-8 file, in blocks of whole lines."""

    def __init__(self, path: Path, skip: int = 0) -> None:
        self._file = path.open(encoding="utf-8-sig", errors="surrogateescape", newline="")
        self._count = self._size = 0
        for start in range(0, skip, _SKIPPED_AT_ONCE):
            self._take("".join(itertools.islice(self._file, min(_SKIPPED_AT_ONCE, skip - start))))

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def _take(self, text: str) -> Block:
        """Counts the lines, and refuses bytes that were not UTF-8."""
        first_line = self._count + 1
        try:
            raw = text.encode()
        except UnicodeEncodeError as error:
            line_ends = re.findall(r"\r\n?|\n", text[: error.start])
            raise not_utf8(first_line + len(line_ends)) from None
        self._count += int(np.count_nonzero(np.frombuffer(raw, np.uint8) == ord("\n")))
        if "\r" in text:
            self._count += len(_LONE_RETURN.findall(raw))
        self._size += len(raw)
        return Block(first_line, self._size - len(raw), text, raw)

    def _read_line(self) -> str:
        return self._take(self._file.readline()).text

    def blocks(self, columns: int = 1) -> Iterator[Block]:
        """The rest of the file, in blocks that are larger for more `columns`."""
        size = BLOCK_CHARACTERS // 64  # the first goes cell by cell, to find the types
        while text := self._file.read(size):
            yield self._take(text + self._file.readline())
            size = max(BLOCK_CHARACTERS, _CHARACTERS_A_COLUMN * columns)

    def rows(self, block: Block, separator: str) -> Iterator[Row]:
        """The block's rows that hold anything. A quoted cell may run on past the block's end."""
        lines, number = io.StringIO(block.text, newline=""), block.first_line
        for line in lines:
            if line.isspace():
                number += 1
                continue
            first = number
            if '"' not in line and separator != " ":
                cells = list(map(str.strip, line.split(separator)))
            elif '"' not in line:
                cells = line.split()
                if line.rstrip("\r\n").endswith(" "):
                    cells.append("")
            else:
                cells, count = self._quoted_cells(line, lines, separator, first)
                number += count - 1
            if any(cells):
                yield Row(first, number, cells)
            number += 1

    def _quoted_cells(
        self, line: str, rest: Iterator[str], separator: str, number: int
    ) -> tuple[list[str], int]:
        """The cells of the row that starts with `line`, and how many lines it takes."""
        taken = [line]

        def feed() -> Iterator[str]:
            yield line
            # To the end of the block, and then on in the file.
            for more in itertools.chain(rest, iter(self._read_line, "")):
                taken.append(more)
                yield more
            raise csv.Error

        try:
            cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True))
            if len(taken) > 1:
                # Two stray quotes swallow the rows between them, and text follows the second.
                tidy = taken if separator == " " else [re.sub(r'" +', '"', text) for text in taken]
                next(csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise ValueError(
                f"line {number}: a quote is never closed, or its cell passes "
                f"{csv.field_size_limit():,} characters"
            ) from None
        if any(cell != cell.strip() for cell in cells):
            in_quotes = _quoted_parts("".join(taken), separator)
            cells = [cell if quoted(cell) in in_quotes else cell.strip() for cell in cells]
        return cells, len(taken)
