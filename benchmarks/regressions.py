"""Nothing slows: the same work by the last release and by this tree, with equal results."""

from __future__ import annotations

import importlib
import itertools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np

import partsort
from partsort.base.arrays import Array

from .effects import NOW, released_effects
from .released import ROOT, released
from .sorts import SHAPES, depth_keys
from .timing import Call, Rows, print_table, race, size

#: From a package to a call that does some work with it.
Work = Callable[[ModuleType], Call]
SCENES = ROOT / "tests" / "data" / "stored" / "v2" / "scenes"


def _subpackage(package: ModuleType, name: str) -> ModuleType:
    return importlib.import_module(f"{package.__name__}.{name}")


def _effect_at(name: str, alive: int, package: ModuleType) -> Call:
    return partial(released_effects(package, alive)[name].at, NOW)


def _scene_at(name: str, package: ModuleType) -> Call:
    return partial(_subpackage(package, "io").read_scene(SCENES / f"{name}.toml").at, 60)


def _readme_loop(alive: int, package: ModuleType) -> Call:
    smoke = package.Effect(
        alive // 2, lifetime_us=2_000_000, velocity=(0, 1, 0), velocity_spread=0.3
    )
    camera = package.Camera.look_at((0, 1, 5), (0, 1, 0))
    sorter, frames = package.SteadySorter(tolerance=0.01), itertools.count(48)
    return lambda: sorter.sort(smoke.at(package.frame_time_us(next(frames), 24)), camera=camera)


def _sort_with_camera(package: ModuleType) -> Call:
    rows = released_effects(package, 10**6)["a cone with drag"].at(NOW)
    return partial(
        package.sort_particles, rows, camera=package.Camera.look_at((0, 1, 5), (0, 1, 0))
    )


def _job(name: str, folder: Path, package: ModuleType) -> Call:
    io, viz = _subpackage(package, "io"), _subpackage(package, "viz")
    camera = package.Camera.look_at((0, 1, 5), (0, 1, 0))
    scene = io.Scene(released_effects(package, 200_000)["still"], camera=camera, frames="96-99")
    io.bake(scene, folder / "in.#.ply")
    output, campfire = folder / package.__name__ / "out.#.ply", SCENES / "campfire.toml"
    job: Callable[[], list[Path]] = {
        "bake": partial(io.bake, scene, output),
        "sort_files": partial(io.sort_files, folder / "in.#.ply", output, camera=camera),
        "render_frames": partial(
            viz.render_frames, campfire, output.with_suffix(".png"), frames="30-33", size=(320, 240)
        ),
    }[name]
    return lambda: np.frombuffer(job()[-1].read_bytes(), np.uint8)


def _works(folder: Path) -> Iterator[tuple[str, Work]]:
    for alive in (200_000, 10**6):
        for name in released_effects(partsort, alive):
            yield f"`effect.at`, {name}, {size(alive)}", partial(_effect_at, name, alive)
        yield f"the README's loop, {size(alive)}", partial(_readme_loop, alive)
    yield "`sort_particles` with a camera, 1M", _sort_with_camera
    for name in ("rain", "sparks", "starburst", "campfire"):
        yield f"`scene.at`, {name}.toml", partial(_scene_at, name)
    for name in ("bake", "sort_files", "render_frames"):
        yield f"`{name}`, 4 frames", partial(_job, name, folder)


def _rows() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        for name, work in _works(Path(folder)):
            times = race({"released": work(released()), "now": work(partsort)})
            before, now = times["released"], times["now"]
            yield name, before * 1e3, now * 1e3, f"{before / now:.2f}x"


def regressions() -> None:
    print_table("Against the last release, ms", ["work", "released", "now", "speed"], _rows())


def sort_regressions() -> None:
    counts, packages = (20_000, 200_000, 10**6, 10**7), {"released": released(), "now": partsort}
    most_threads = partsort.get_num_threads()

    def speeds(make: Callable[[int], Array]) -> Iterator[str]:
        for keys in map(make, counts):
            calls: dict[str, Call] = {
                name: partial(package.radix_argsort, keys) for name, package in packages.items()
            }
            times = race(calls, rounds=7)
            yield f"{times['released'] / times['now']:.2f}x"

    def rows() -> Rows:
        for threads in (1, most_threads):
            for package in packages.values():
                package.set_num_threads(threads)
            for name, make in {"float32 depths": depth_keys, **SHAPES}.items():
                yield name, threads, *speeds(make)

    header = ["keys", "threads", *map(size, counts)]
    print_table("The speed of `radix_argsort` against the last release", header, rows())
