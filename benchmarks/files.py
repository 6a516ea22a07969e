"""Reading a cache, against reading its bytes."""

from __future__ import annotations

import itertools
import tempfile
import tracemalloc
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from partsort import Effect, Schedule, io

from .timing import Rows, print_table, race, size


def _rows(path: Path) -> Rows:
    live = Effect(Schedule(bursts=[(0, 10**6)]), lifetime_us=1, origin_radius=1).at(0)
    colors = {name: np.uint8(200) for name in ("red", "green", "blue")}
    scan = {name: live[name] for name in "xyz"} | colors
    encodings: list[Literal["binary_little_endian", "binary_big_endian"]] = [
        "binary_little_endian",
        "binary_big_endian",
    ]
    for encoding in encodings:
        for name, table in (("a scan", scan), ("a baked frame", live)):
            io.write_points(path, table, encoding=encoding)
            dtype = io.read_points(path).dtype.newbyteorder("<" if "little" in encoding else ">")
            offset = path.stat().st_size - 10**6 * dtype.itemsize
            times = race(
                {
                    "ours": partial(io.read_points, path),
                    "numpy": partial(np.fromfile, path, dtype, offset=offset),
                }
            )
            slower = times["ours"] / times["numpy"]
            yield (
                f"{name}, `{encoding}`",
                times["ours"] * 1e3,
                times["numpy"] * 1e3,
                f"{slower:.2f}",
            )


class _TextLayout(NamedTuple):
    """What np.loadtxt must be told of a file."""

    dtype: np.dtype[np.void]
    delimiter: str | None
    header_lines: int


def _write_text(path: Path, count: int) -> _TextLayout:
    """Writes a scan with colours, in the text format that the extension names."""
    rng, rows = np.random.default_rng(0), 50_000
    separator = "," if path.suffix == ".csv" else " "
    position_type, color_type = ("f4", "u1") if path.suffix == ".ply" else ("f8", "i8")
    dtype = np.dtype(
        [(name, position_type) for name in "xyz"]
        + [(name, color_type) for name in ("red", "green", "blue")]
    )
    names = dtype.names or ()
    properties = [f"property {'float' if name in 'xyz' else 'uchar'} {name}" for name in names]
    header = {
        ".csv": [",".join(names)],
        ".xyz": [],
        ".ply": ["ply", "format ascii 1.0", f"element vertex {count}", *properties, "end_header"],
    }[path.suffix]
    block = StringIO()
    values = np.c_[rng.normal(0, 9, (rows, 3)), rng.integers(0, 256, (rows, 3))]
    np.savetxt(block, values, ["%.6f"] * 3 + ["%d"] * 3, separator)
    path.write_text("".join(line + "\n" for line in header) + block.getvalue() * (count // rows))
    return _TextLayout(dtype, "," if separator == "," else None, len(header))


def _text_rows(folder: Path) -> Rows:
    for extension, count in itertools.product((".csv", ".xyz", ".ply"), (500_000, 5_000_000)):
        path = folder / f"scan{extension}"
        dtype, delimiter, header_lines = _write_text(path, count)
        times = race(
            {
                "ours": partial(io.read_points, path),
                "numpy": partial(
                    np.loadtxt, path, dtype, delimiter=delimiter, skiprows=header_lines
                ),
            },
            lambda first, other: first.tobytes() == other.tobytes(),
            rounds=3,
        )
        tracemalloc.start()
        io.read_points(path)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        slower, larger = times["ours"] / times["numpy"], peak / path.stat().st_size
        yield (
            f"`{extension}`",
            size(count),
            times["ours"] * 1e3,
            times["numpy"] * 1e3,
            f"{slower:.2f}",
            f"{larger:.2f}",
        )


def text() -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["file", "rows", "`read_points`", "`np.loadtxt`", "ratio", "peak memory / file"]
        print_table("Reading a scan as text, ms", header, _text_rows(Path(folder)))


def files() -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["file", "`read_points`", "`np.fromfile`", "ratio"]
        print_table("Reading a PLY of 1M points, ms", header, _rows(Path(folder, "points.ply")))
