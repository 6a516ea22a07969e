"""The player's frames, beside the same frames as tables."""

from __future__ import annotations

import functools
import itertools
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import partsort
from partsort import Camera, Effect, Look, Order, Player, Scene, Trajectory, io
from partsort.base.arrays import Array

from .effects import basic_effects
from .timing import ROOT, Call, Rows, on_one_thread, print_table, race, ratio, size

EYE, TARGET, STEP, FIRST_FRAME = (0, 1, 5), (0, 1, 0), 0.05, 96
ORDERS = (Order("exact"), Order("crossfade", depth_step=STEP), Order("steady"))
# As in time_player.c.
INSTANCES_A_SCENE, TIME_US, START_STEP_US, SAMPLES, FRAME_US = 25, 3_000_000, 100_000, 181, 16667
ROUNDS = 200
#: Each ratio's contestant, and the contestant that it is measured against.
RATIOS = {
    "eight scenes in one player, against eight players": ("together", "apart"),
    "with paths, against without": ("paths", "together"),
    "one scene among seven idle ones, against alone": ("first_among_idle", "first_alone"),
    "a second view, against a frame": ("other_view", "together"),
    "a second view, against depths and `radix_argsort`": ("other_view", "sort_alone"),
}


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


@functools.cache
def _c_program() -> bytes:
    core = partsort.get_include()
    flags = ["-O3", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno", f"-I{core}"]
    sources = [ROOT / "benchmarks" / "time_player.c", Path(core, "partsort.c")]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "time_player")
        subprocess.run(["cc", *flags, *map(str, sources), "-lm", "-o", program], check=True)
        return program.read_bytes()


def _timed_in_c(mode: str, scenes: Iterable[Scene]) -> list[list[str]]:
    """The words of each line that time_player.c prints."""
    with tempfile.TemporaryDirectory() as folder:
        program, paths = Path(folder, "time_player"), []
        program.write_bytes(_c_program())
        program.chmod(0o700)
        for index, scene in enumerate(scenes):
            paths.append(Path(folder, f"{index}.pscene"))
            paths[-1].write_bytes(scene.pack())
        printed = subprocess.check_output([program, mode, *paths], text=True)
    return [line.split() for line in printed.splitlines()]


def from_c() -> None:
    """What a small scene costs a particle, where no Python is in the way."""
    scenes = {}
    for name, alive, count in (("one effect, 200k", 200_000, 1), ("three effects, 1,000", 1000, 3)):
        cone = effect_of("a cone with drag", alive // count)
        scenes[name] = io.Scene([cone.replace(emitter_id=number) for number in range(count)])
    printed = _timed_in_c("alone", scenes.values())
    rows = []
    for (name, scene), words in zip(scenes.items(), printed, strict=True):
        sprites, seconds = map(float, words)
        assert sprites == len(scene.at(FIRST_FRAME))
        rows.append((name, seconds * 1e6, seconds / sprites * 1e9))
    header = ["scene", "microseconds a frame", "ns a particle"]
    print_table("The C player on one thread, in the exact order", header, rows)


def _contestants(scenes: list[Scene]) -> dict[str, Callable[[], int]]:
    """As in time_player.c. Each returns its number of sprites."""
    camera, other_camera = Camera(EYE, (0, 0, -1)), Camera((5, 1, 0), (-1, 0, 0))
    ids, samples = np.arange(len(scenes) * INSTANCES_A_SCENE), np.arange(SAMPLES)
    placed = {
        "id": ids,
        "start_us": ids % INSTANCES_A_SCENE * START_STEP_US,
        "x": ids % 20,
        "z": ids // 20,
    }
    still = placed | {"scene": ids // INSTANCES_A_SCENE}
    places = np.outer(samples / 100, (1, 0, 1))
    # A game adds a sample in each frame, from the instance's start on.
    firsts = placed["start_us"] // FRAME_US
    on_paths = still | {"path": [Trajectory(samples[at:] * FRAME_US, places[at:]) for at in firsts]}
    of_each_scene = [
        {name: column[still["scene"] == index] for name, column in placed.items()}
        for index in range(len(scenes))
    ]
    players, joint_player = [Player(scene) for scene in scenes], Player(scenes)
    sprites = joint_player.frame(TIME_US, camera, instances=still)[0]

    def play(player: Player, instances: Mapping[str, Any]) -> int:
        return len(player.frame(TIME_US, camera, instances=instances)[0])

    return {
        "apart": lambda: sum(map(play, players, of_each_scene)),
        "first_alone": lambda: play(players[0], of_each_scene[0]),
        "first_among_idle": lambda: play(joint_player, of_each_scene[0]),
        "paths": lambda: play(joint_player, on_paths),
        "together": lambda: play(joint_player, still),
        "other_view": lambda: len(joint_player.reorder(sprites, other_camera)),
        "sort_alone": lambda: len(
            partsort.radix_argsort(other_camera.depth(sprites), descending=True)
        ),
    }


def _best_seconds(scenes: list[Scene]) -> list[dict[str, float]]:
    """Each contestant's best time on one thread, through Python and through C."""
    calls = {name: on_one_thread(call) for name, call in _contestants(scenes).items()}
    in_c = _timed_in_c("together", scenes)
    counts = {name: call() for name, call in calls.items()}
    assert counts == {name: int(count) for name, count, _ in in_c}
    assert counts["apart"] == counts["together"]
    # Each call's setup is the call itself, which wins back the caches.
    rounds = [
        {name: timeit.timeit(call, call, number=1) for name, call in calls.items()}
        for _ in range(ROUNDS)
    ]
    return [
        {name: min(seconds[name] for seconds in rounds) for name in calls},
        {name: float(seconds) for name, _, seconds in in_c},
    ]


def many_scenes() -> None:
    """What it costs to share a player, to steer instances, and to order a frame again."""
    gallery = sorted((ROOT / "partsort" / "scenes").glob("*.toml"))[:8]
    columns = [
        *_best_seconds([io.read_scene(path).replace(order="exact") for path in gallery]),
        *_best_seconds([Scene(effect_of("smoke", 200), order="exact")] * len(gallery)),
    ]
    rows = [
        (label, *(f"{best[ours] / best[other]:.2f}" for best in columns))
        for label, (ours, other) in RATIOS.items()
    ]
    rows.append(("the frame, in ms", *(f"{best['together'] * 1e3:.2f}" for best in columns)))
    header = ["time taken", "gallery, Python", "gallery, C", "smoke, Python", "smoke, C"]
    print_table("200 instances of eight scenes, on one thread", header, rows)


def _trails(count: int, each: int, radius: float, look: Look) -> Scene:
    """`count` trails of `each` particles, which with one trail has no parent."""
    usual: dict[str, Any] = {"lifetime_us": 10**6, "acceleration": (0, -1, 0), "look": look}
    usual["origin_radius"] = radius
    if count == 1:
        return Scene(Effect(each, origin=Trajectory([0, 10**7], [(0, 0, 0), (9, 9, 9)]), **usual))
    burst = partsort.Schedule(bursts=[(0, count)])
    stars = Effect(burst, lifetime_us=10**7, speed=(1, 2), cone_deg=180)
    return Scene(Effect(each, parent=stars, **usual))


def ribbons() -> None:
    """A ribbon's sprite beside a streak's. Their sprites differ, so they are not compared."""
    camera, rows = Camera.look_at((0, 0, 12), (0, 0, 0)), []
    looks = {"streak": Look(stretch_us=50_000), "ribbon": Look(ribbon=True)}
    sizes = [(1, 200), (1, 100_000), (1000, 100), (1000, 8)]
    for (count, each), radius in itertools.product(sizes, (0, 0.01)):
        scenes = {name: _trails(count, each, radius, look) for name, look in looks.items()}
        frames: dict[str, Call] = {
            name: functools.partial(scene.player().frame, 2_345_678, camera)
            for name, scene in scenes.items()
        }
        sprite_counts = [
            len(scene.player().frame(2_345_678, camera)[0]) for scene in scenes.values()
        ]
        times = race({name: on_one_thread(call) for name, call in frames.items()}, agree=None)
        streak, ribbon = np.divide(list(times.values()), sprite_counts) * 1e9
        label = f"{count:,} of {each:,}{', scattered' if radius else ''}"
        rows.append((label, streak, ribbon, f"{ribbon / streak:.2f}"))
    header = ["trails", "streak", "ribbon", "ratio"]
    print_table("`player.frame` of trails on one thread, ns a sprite", header, rows)
