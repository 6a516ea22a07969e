"""Reading a cache, against reading its bytes."""

from __future__ import annotations

import itertools
import tempfile
import tracemalloc
from collections.abc import Iterator, Sequence
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any, Literal

import numpy as np

from partsort import Effect, Schedule, io

from .timing import print_table, race, size


def _rows(path: Path) -> Iterator[Sequence[Any]]:
    live = Effect(Schedule(bursts=[(0, 10**6)]), lifetime_us=1, origin_radius=1).at(0)
    scan = {name: live[name] for name in "xyz"} | {
        n: np.uint8(200) for n in ("red", "green", "blue")
    }
    encodings: list[Literal["binary_little_endian", "binary_big_endian"]] = [
        "binary_little_endian",
        "binary_big_endian",
    ]
    for encoding in encodings:
        for name, table in (("a scan", scan), ("a baked frame", live)):
            io.write_points(path, table, encoding=encoding)
            dtype = io.read_points(path).dtype.newbyteorder("<" if "little" in encoding else ">")
            offset = path.stat().st_size - 10**6 * dtype.itemsize
            t = race(
                {
                    "ours": partial(io.read_points, path),
                    "numpy": partial(np.fromfile, path, dtype, offset=offset),
                }
            )
            slower = t["ours"] / t["numpy"]
            yield (
                f"{name}, `{encoding}`",
                t["ours"] * 1e3,
                t["numpy"] * 1e3,
                f"{slower:.2f}",
            )


def _write_text(path: Path, count: int) -> tuple[np.dtype[Any], dict[str, Any]]:
    """A scan with colours. Returns its type, and how np.loadtxt reads it."""
    rng, rows = np.random.default_rng(0), 50_000
    separator = "," if path.suffix == ".csv" else " "
    codes = ("f4", "u1") if path.suffix == ".ply" else ("f8", "i8")
    dtype = np.dtype(
        [(n, codes[0]) for n in "xyz"] + [(n, codes[1]) for n in ("red", "green", "blue")]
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
    return dtype, {"delimiter": separator.strip() or None, "skiprows": len(header)}


def _text_rows(folder: Path) -> Iterator[Sequence[Any]]:
    for extension, count in itertools.product((".csv", ".xyz", ".ply"), (500_000, 5_000_000)):
        path = folder / f"scan{extension}"
        dtype, options = _write_text(path, count)
        t = race(
            {
                "ours": partial(io.read_points, path),
                "numpy": partial(np.loadtxt, path, dtype, **options),
            },
            lambda a, b: a.tobytes() == b.tobytes(),
            rounds=3,
        )
        tracemalloc.start()
        io.read_points(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        slower, larger = t["ours"] / t["numpy"], peak / path.stat().st_size
        yield (
            f"`{extension}`",
            size(count),
            t["ours"] * 1e3,
            t["numpy"] * 1e3,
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
