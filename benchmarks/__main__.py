"""Prints the tables of docs/performance.md."""

from __future__ import annotations

import argparse
import platform
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np

import partsort

from . import calls, engines, gallery, pops, sorts

TABLES = (
    sorts.shapes,
    sorts.peers,
    engines.engines,
    gallery.gallery,
    gallery.jobs,
    calls.calls,
    pops.pops,
    pops.frame_rates,
)


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    cpu = re.search(r"model name\s*: (.*)", text)
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    peers = ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "pyarrow"))
    return (
        f"{cpu[1] if cpu else platform.processor()}\npartsort "
        f"{partsort.build_info()}\n{peers}\nNumPy's SIMD: {simd}"
    )


def main() -> None:
    tables = {table.__name__: table for table in TABLES}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(tables)}")
    names = parser.parse_args().names
    if not names:
        names = list(tables)
    unknown = set(names) - set(tables)
    if unknown:
        parser.error(f"no table {unknown.pop()!r}")
    print(_machine())
    for name in names:
        tables[name]()


if __name__ == "__main__":
    main()
