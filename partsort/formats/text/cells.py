"""One column of a delimited file: what its cells have shown so far, and the type that follows."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np

from ...base.arguments import INT64_MAX
from ...base.arrays import Array
from ...base.schema import AXES, COORDINATES, IDENTITIES
from .numbers import parse_column
from .rows import unescaped

#: A whole number of up to 15 digits is exact in float64.
EXACT_BELOW = 10**15

_BRACKETED = re.compile(r"[(\[{].*[)\]}]")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_LABEL = re.compile(r"^[+-]?0\d", re.M)  # such as 007
_WHOLE = re.compile(r"[\d\n+-]*")
_LONG = re.compile(r"^[+-]?\d{16,}$", re.M)


def _vector_parts(cell: str) -> list[str]:
    """The numbers of a cell such as (1, 2, 3), as text with decimal points."""
    inside = cell.strip("()[]{} ")
    # Where spaces or semicolons part the numbers, a comma within one marks its decimals.
    if re.search(r"\d,\d", inside) and re.search(r"\d[\s;]+[\d+-]", inside):
        return re.split(r"[\s;]+", inside.replace(",", "."))
    return re.split(r"\s*[,;]\s*|\s+", inside)


class Column:
    """A column, whose type widens to fit all the cells that it has parsed."""

    def __init__(self, name: str, others: Collection[str], decimal_commas: bool) -> None:
        self.name, self._decimal_commas = name, decimal_commas
        self._is_position = name == "position" and "x" not in others
        #: False for a position or an identity, each of whose cells must be a number.
        self.may_be_label = not (self._is_position or name in (*COORDINATES, *IDENTITIES))
        #: Seen: "blank", "whole", "negative", "unsigned" (past int64), "long", "real", "text".
        self._seen: set[str] = set()
        self._vector_widths: set[int] = set()
        if self._is_position:
            self._vector_widths.add(len(AXES))
        elif name in COORDINATES:
            self._seen.add("real")
        elif name in IDENTITIES:
            self._seen.add("whole")

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The type that holds every cell so far exactly, which is object for text."""
        seen = self._seen
        if self._vector_widths:
            if seen or len(self._vector_widths) > 1:
                return np.dtype(object)
            [width] = self._vector_widths
            return np.dtype(("f8", (width,)))
        if "text" in seen or seen == {"blank"}:
            return np.dtype(object)
        if seen & {"real", "blank"}:
            return np.dtype(object if "long" in seen else "f8")
        if "unsigned" in seen:
            return np.dtype(object if "negative" in seen else "u8")
        return np.dtype("i8")

    @property
    def is_plain(self) -> bool:
        """Whether the column has shown numbers, and nothing else."""
        return bool(self._seen) and self.dtype.kind in "iuf"

    def note(self, values: Array) -> None:
        """Takes in what some integers of the column show."""
        if values.dtype.kind != "f" and len(values):
            least, most = int(values.min()), int(values.max())
            self._seen.add("whole")
            if least < 0:
                self._seen.add("negative")
            if most > INT64_MAX:
                self._seen.add("unsigned")
            if max(-least, most) >= EXACT_BELOW:
                self._seen.add("long")

    def parse(self, cells: Sequence[str], lines: Sequence[int]) -> Array:
        """The cells as values that fit `dtype`, which they may change."""
        if not self.may_be_label:
            return self._parse_required(cells, lines)
        try:
            values = None if "text" in self._seen else self._parse_optional(cells, lines)
        except ValueError:
            values = None
            self._seen.add("text")
        if values is None or self.dtype.hasobject:
            return np.array(list(map(unescaped, cells)), object)
        return values

    def _parse_required(self, cells: Sequence[str], lines: Sequence[int]) -> Array:
        """The cells of a position or an identity. An error names the line that is no number."""
        if self._is_position:
            return self._vectors(cells, lines, len(AXES))
        cells = self._with_points(cells, lines)
        if self.name in COORDINATES:
            return parse_column(self.name, cells, lines, "f8")
        values = self._integers(cells, lines)
        if self.dtype.hasobject:
            raise ValueError(f"{self.name} has values below 0 and past 2**63 - 1, so no type fits")
        return values

    def _parse_optional(self, cells: Sequence[str], lines: Sequence[int]) -> Array:
        """The cells of any other column as numbers. ValueError means that they are text."""
        if all(map(_BRACKETED.fullmatch, cells)):
            return self._vectors(cells, lines, None)
        joined = "\n".join(cells)
        if _LABEL.search(joined):
            raise ValueError
        if not all(cells):
            self._seen.add("blank")
        elif _WHOLE.fullmatch(joined):
            return self._integers(cells, lines)
        if any(cells):
            self._seen.update(["real", "long"] if _LONG.search(joined) else ["real"])
        cells = self._with_points([cell or "nan" for cell in cells], lines)
        return parse_column(self.name, cells, lines, "f8")

    def _integers(self, cells: Sequence[str], lines: Sequence[int]) -> Array:
        """The cells as int64, or else as uint64."""
        try:
            values = parse_column(self.name, cells, lines, "i8")
        except ValueError as error:
            try:
                values = parse_column(self.name, cells, lines, "u8")
            except ValueError:
                raise error from None
        self.note(values)
        return values

    def _vectors(self, cells: Sequence[str], lines: Sequence[int], width: int | None) -> Array:
        parts = list(map(_vector_parts, cells))
        if width is None:
            width = len(parts[0])
        for line, cell, vector in zip(lines, cells, parts, strict=True):
            if len(vector) != width:
                raise ValueError(
                    f"line {line}: {self.name} is {cell[:60]!r}, which is not {width} numbers"
                )
        if self.may_be_label and any(_LONG.fullmatch(part) for vector in parts for part in vector):
            raise ValueError
        axes = [parse_column(self.name, axis, lines, "f8") for axis in zip(*parts, strict=True)]
        self._vector_widths.add(width)
        return np.stack(axes, axis=1)

    def _with_points(self, cells: Sequence[str], lines: Sequence[int]) -> Sequence[str]:
        """The cells with decimal points, where the file has decimal commas."""
        other_mark = "." if self._decimal_commas else ","
        if other_mark in "".join(cells):
            self._refuse_doubtful_marks(cells, lines)
        return [cell.replace(",", ".") for cell in cells] if self._decimal_commas else cells

    def _refuse_doubtful_marks(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        """Refuses a point or a comma that may part thousands."""
        for line, cell in zip(lines, cells, strict=True):
            if self._decimal_commas and "." in cell:
                raise ValueError(
                    f"line {line}: {self.name} is {cell[:60]!r}, but other numbers have a decimal "
                    "comma; save without thousands separators"
                )
            if not self._decimal_commas and _THOUSANDS.fullmatch(cell):
                raise ValueError(
                    f"line {line}: in {self.name} {cell!r} the comma could mark decimals or "
                    "thousands; save with a decimal point and no separators"
                )
