"""One effect of 200,000 particles, moved and sorted by depth: by the player, and by two engines.

Each engine runs in a process of its own, and times a turn of frames when it is asked. Their random
numbers differ, so only the counts are checked equal.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from partsort import Camera, Effect, Order, io

from .timing import ROOT, on_one_thread, print_table, ratio

ALIVE, FRAME_US, FRAMES_A_TURN, TURNS = 200_000, 16_667, 5, 7
PEERS = ROOT / "benchmarks" / "peers"
#: Plays some frames, and gives the particles that are alive and the seconds of one frame.
Turn = Callable[[], tuple[int, float]]


def _player(order: Order) -> Turn:
    fountain = Effect(
        ALIVE // 2,
        lifetime_us=2_000_000,
        speed=(2, 4),
        cone_deg=25,
        acceleration=(0, -9.8, 0),
        size=[(0, 0.1), (1, 0.5)],
        color=[(0, (1, 0.8, 0.2, 1)), (1, (0.3, 0.3, 0.3, 0))],
    )
    player, camera = io.Scene(fountain).player(order), Camera((0, 0, 30), (0, 0, -1))
    times_us = itertools.count(4_000_000, FRAME_US)

    def turn() -> tuple[int, float]:
        player.frame(next(times_us), camera)
        start = time.perf_counter()
        counts = [len(player.frame(next(times_us), camera)[0]) for _ in range(FRAMES_A_TURN)]
        return counts[-1], (time.perf_counter() - start) / FRAMES_A_TURN

    return turn


@contextlib.contextmanager
def _engine(*command: str | Path) -> Iterator[Turn]:
    """It reads a number of frames from each line, and answers with "turn COUNT SECONDS"."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def turn() -> tuple[int, float]:
            assert process.stdin
            assert process.stdout
            print(FRAMES_A_TURN, file=process.stdin, flush=True)
            _, count, seconds = next(x for x in process.stdout if x.startswith("turn ")).split()
            return int(count), float(seconds)

        yield turn


def engines() -> None:
    subprocess.run(["bash", ROOT / ".ci" / "hosts" / "godot4.sh"], check=True)
    godot = Path(os.environ.get("PARTSORT_GODOT4", ROOT / ".hosts" / "godot4"), "godot")
    godot_flags = ("--headless", "--fixed-fps", "60", "--script")
    with (
        _engine(godot, *godot_flags, PEERS / "fountain.gd") as in_godot,
        _engine(sys.executable, PEERS / "panda_fountain.py") as in_panda,
    ):
        turns: dict[str, Callable[[], object]] = {
            "exact": on_one_thread(_player(Order("exact"))),
            "exact, all threads": _player(Order("exact")),
            "steady": on_one_thread(_player(Order("steady"))),
            "cross-fade": on_one_thread(_player(Order("crossfade", depth_step=0.05))),
            "Godot's CPUParticles3D, by view depth": in_godot,
            "Panda3D's ParticleSystem, not sorted": in_panda,
        }
        seconds: dict[str, list[float]] = {name: [] for name in turns}
        for _, (name, turn) in itertools.product(range(TURNS), turns.items()):
            result = turn()
            assert isinstance(result, tuple)
            assert abs(result[0] - ALIVE) < ALIVE / 50, f"{name} has {result[0]} particles"
            seconds[name].append(result[1])
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    ours = medians["exact"]
    rows = [(name, median * 1e3, ratio(median / ours)) for name, median in medians.items()]
    print_table("A frame of 200,000 particles", ["by", "ms", "time against exact"], rows)
