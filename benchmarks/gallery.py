"""The gallery, pictures and text files against the last release, and the gallery in node."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from partsort import io
from partsort.viz.scripts import script

from .timing import ROOT, Call, Rows, print_table, race, ratio

RELEASE = "9820f81"
PEERS = ROOT / "benchmarks" / "peers"
EYE, TIME_US, FRAME_US = (0, 2, 40), 6_000_000, 16_667
#: Sends a request to a worker, and gives the answer.
Worker = Callable[..., int]


@functools.cache
def _release() -> Path:
    """A folder with the last release built in it."""
    folder = ROOT / ".hosts" / RELEASE
    if not folder.exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*install, str(folder), f"git+{ROOT.as_uri()}@{RELEASE}"], check=True)
    return folder


@contextlib.contextmanager
def _worker(*command: str | Path, folder: Path) -> Iterator[Worker]:
    pipe, environment = subprocess.PIPE, os.environ | {"PYTHONPATH": str(folder)}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, text=True
    ) as process:

        def ask(*request: object) -> int:
            assert process.stdin
            assert process.stdout
            print(json.dumps(request, default=str), file=process.stdin, flush=True)
            return int(process.stdout.readline())

        yield ask


_python_worker = partial(_worker, sys.executable, PEERS / "worker.py")


def _write_game(scene_path: Path, folder: Path) -> None:
    """From 30 to 200 instances, the fewer the larger the scene, which start at scattered times."""
    scene = io.read_scene(scene_path)
    most = max(len(scene.at(scene.start_frame + frame)) for frame in range(0, 144, 6))
    ids = np.arange(np.clip(100_000 // most, 30, 200))
    starts = np.random.default_rng(0).integers(0, TIME_US, len(ids))
    x, z = ids % 20 - 10, -(ids // 20)
    np.savez(folder / "instances.npz", id=ids, start_us=starts, x=x, z=z)
    instances = [
        {"id": number, "start_us": start_us, "position": [across, 0, along]}
        for number, start_us, across, along in np.c_[ids, starts, x, z].tolist()
    ]
    (folder / "instances.json").write_text(json.dumps(instances), "utf-8")
    (folder / "scene.pscene").write_bytes(scene.pack())
    (folder / "partsort.mjs").write_text(script("partsort.js"), "utf-8")


def _playing(play: Worker) -> Call:
    times_us = itertools.cycle(range(TIME_US, TIME_US + 10 * FRAME_US, FRAME_US))
    return lambda: play(next(times_us), EYE, False)


def _time_game(scene_path: Path, folder: Path) -> tuple[int, dict[str, float]]:
    """The number of sprites, and each contestant's seconds a frame."""
    _write_game(scene_path, folder)
    with (
        _python_worker(folder=ROOT) as ours,
        _python_worker(folder=_release()) as released,
        _worker("node", PEERS / "worker.mjs", folder=folder) as node,
    ):
        workers = {"ours": ours, "released": released, "node": node}
        plays = {
            name: partial(worker, "play", scene_path, folder / "instances.npz")
            for name, worker in workers.items()
        }
        assert plays["ours"](TIME_US, EYE, True) == plays["node"](TIME_US, EYE, True)
        # Corrections have moved some of the release's sprites, so only their number is compared.
        count = plays["ours"](TIME_US, EYE, False)
        assert abs(plays["released"](TIME_US, EYE, False) - count) < count / 50
        return count, race({name: _playing(play) for name, play in plays.items()}, agree=None)


def gallery() -> None:
    def rows(folder: Path) -> Rows:
        ratios = []
        for scene_path in sorted((_release() / "partsort" / "scenes").glob("*.toml")):
            count, times = _time_game(scene_path, folder)
            ratios.append([times[name] / times["ours"] for name in ("released", "node")])
            yield scene_path.stem, count, times["ours"] / count * 1e9, *map(ratio, ratios[-1])
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        yield "mean", "", "", *map(ratio, means)

    header = ["scene", "sprites", "ns a sprite", "time of 0.3", "time in node"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("The gallery as instances, on one thread", header, rows(Path(folder)))


def jobs() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        _python_worker(folder=ROOT) as ours,
        _python_worker(folder=_release()) as released,
    ):
        requests: dict[str, tuple[object, ...]] = {
            "`viz.render` of 2,000 large puffs at 1280 x 720": ("render", 2000, 0.58),
            "the same of 30,000 small ones": ("render", 30_000, 0.05),
            "writing 1M particles as CSV": ("write", Path(folder, "particles.csv")),
        }
        rows = []
        for name, request in requests.items():
            calls = {"ours": partial(ours, *request), "released": partial(released, *request)}
            now, before = race(calls, lambda first, other: abs(first - other) <= 1, 3).values()
            rows.append((name, now * 1e3, ratio(before / now)))
    print_table("Pictures and text, on one thread", ["work", "ms", "time of 0.3"], rows)
