"""The peak memory of writing one USD file, for a short shot and a long one."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .timing import print_table

SHORT, LONG = 24, 240
# 100,000 particles are alive in every frame from 25 on.
SCENE = """
fps = 24

[camera]
eye = [0, 0, 9]
target = [0, 0, 0]

[[effect]]
rate = 100_000
lifetime = 1
origin_radius = 1
velocity_spread = 1
"""
# Not getrusage, whose figure for a child starts at its parent's.
MEASURED_COMMAND = r"""
import pathlib, re, sys
from partsort.cli import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
COMMANDS = {
    "`bake`": "bake scene.toml -o baked.usdc",
    "`bake --jobs 2`": "bake scene.toml -o baked.usdc --jobs 2",
    "`sort` of that file": "sort baked.usdc -o sorted.usdc --eye 9 0 0 --target 0 0 0",
}


def _peak_megabytes(command: str, frame_count: int, folder: Path) -> float:
    frames = ["--frames", f"25-{24 + frame_count}"]
    line = [sys.executable, "-c", MEASURED_COMMAND, *command.split(), *frames]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
    return int(done.stdout.split()[-1]) * 1024 / 1e6


def _rows(folder: Path) -> Iterator[Sequence[Any]]:
    (folder / "scene.toml").write_text(SCENE)
    for name, command in COMMANDS.items():
        short, long = (_peak_megabytes(command, count, folder) for count in (SHORT, LONG))
        yield name, short, long, f"{long / short:.2f}"


def memory() -> None:
    if sys.platform != "linux":
        print("\nThe table of peak memory needs Linux.")
        return
    with tempfile.TemporaryDirectory() as folder:
        header = ["command", f"{SHORT} frames", f"{LONG} frames", "ratio"]
        print_table("Peak memory for one .usdc of 100k particles, MB", header, _rows(Path(folder)))
