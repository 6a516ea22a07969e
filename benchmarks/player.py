"""The player's frames, beside the same frames as tables."""

from __future__ import annotations

import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import partsort
from partsort import Camera, Effect, Order, io
from partsort.base.arrays import Array

from .effects import basic_effects
from .timing import ROOT, Call, Rows, on_one_thread, print_table, race, ratio, size

EYE, TARGET, STEP, FIRST_FRAME = (0, 1, 5), (0, 1, 0), 0.05, 96
ORDERS = (Order("exact"), Order("crossfade", depth_step=STEP), Order("steady"))


def effect_of(name: str, alive: int) -> Effect:
    if name != "smoke":
        return basic_effects(alive)[name]
    return Effect(alive // 2, lifetime_us=2_000_000, velocity=(0, 1, 0), velocity_spread=0.3)


def _as_tables(name: str, alive: int, kind: str) -> Call:
    scene = io.Scene(effect_of(name, alive))
    camera, frames = Camera.look_at(EYE, TARGET), itertools.count(FIRST_FRAME)
    sorter = partsort.SteadySorter(tolerance=0.01, snapshot=False)

    def frame() -> tuple[Array, Array]:
        table = scene.at(next(frames))
        if kind == "crossfade":
            return table, partsort.crossfade(table, STEP, camera=camera)
        sort = sorter.sort if kind == "steady" else partsort.sort_particles
        return table, sort(table, camera=camera)

    return frame


def _played(name: str, alive: int, order: Order) -> Call:
    scene, camera = io.Scene(effect_of(name, alive)), Camera.look_at(EYE, TARGET)
    player, frames = scene.player(order), itertools.count(FIRST_FRAME)
    return lambda: player.frame(scene.time_us(next(frames)), camera)


def _agree(played: tuple[Array, Array], other: tuple[Array, Array]) -> bool:
    (sprites, draws), (table, order) = played, other
    same_order = np.array_equal(draws if order.dtype.names else draws["row"], order)
    return same_order and all(np.array_equal(sprites[axis], table[axis]) for axis in "xyz")


def player() -> None:
    def rows() -> Rows:
        for alive, name, order in itertools.product(
            (200_000, 10**6), ("smoke", "a cone with drag"), ORDERS
        ):
            calls = {
                "all": _played(name, alive, order),
                "one": on_one_thread(_played(name, alive, order)),
                "tables": _as_tables(name, alive, order.kind),
            }
            times = race(calls, _agree, rounds=7)
            yield (
                f"{name}, {size(alive)}, {order.kind}",
                times["all"] * 1e3,
                times["one"] * 1e3,
                ratio(times["tables"] / times["all"]),
            )

    header = [
        "frame",
        "player",
        "1 thread",
        "against `scene.at` and the order",
    ]
    print_table("`player.frame`, ms", header, rows())


def from_c() -> None:
    """What a small scene costs a particle, where no Python is in the way."""
    scenes = {}
    for name, alive, count in (("one effect, 200k", 200_000, 1), ("three effects, 1,000", 1000, 3)):
        cone = effect_of("a cone with drag", alive // count)
        scenes[name] = io.Scene([cone.replace(emitter_id=number) for number in range(count)])
    with tempfile.TemporaryDirectory() as folder:
        program, core = Path(folder, "time_player"), partsort.get_include()
        flags = ["-O3", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno", f"-I{core}"]
        sources = [ROOT / "benchmarks" / "time_player.c", Path(core, "partsort.c")]
        subprocess.run(["cc", *flags, *map(str, sources), "-lm", "-o", program], check=True)
        paths = [Path(folder, f"{index}.pscene") for index in range(len(scenes))]
        for path, scene in zip(paths, scenes.values(), strict=True):
            path.write_bytes(scene.pack())
        printed = subprocess.check_output([program, *paths], text=True).splitlines()
    rows = []
    for (name, scene), line in zip(scenes.items(), printed, strict=True):
        sprites, seconds = map(float, line.split())
        assert sprites == len(scene.at(FIRST_FRAME))
        rows.append((name, seconds * 1e6, seconds / sprites * 1e9))
    header = ["scene", "microseconds a frame", "ns a particle"]
    print_table("The C player on one thread, in the exact order", header, rows)
