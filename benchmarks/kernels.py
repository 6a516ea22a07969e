"""The other kernels, each against the same work in NumPy."""

from __future__ import annotations

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np

import partsort
from partsort.base.arrays import Array

from .timing import Call, Row, Rows, print_table, race, race_threads, ratio, size

RNG = np.random.default_rng(0)
HEADER = ["work", "partsort", "1 thread", "NumPy", "ratio"]


def versus(name: str, ours: Call, numpy: Call) -> Row:
    """A row under HEADER, in milliseconds."""
    times = race_threads(ours, {"numpy": numpy})
    return (
        name,
        *(seconds * 1e3 for seconds in times.values()),
        ratio(times["numpy"] / times["all"]),
    )


def shuffled_particles(count: int) -> Array:
    particles = np.empty(count, partsort.PARTICLE)
    particles["id"] = particles["emission_order"] = RNG.permutation(count)
    particles["view_depth"] = RNG.uniform(1, 100, count)
    return particles


def _numpy_sort(particles: Array) -> Array:
    depth, identity = particles["view_depth"], particles["emission_order"]
    rising = np.sort(identity)
    if not np.isfinite(depth).all() or (rising[1:] == rising[:-1]).any():
        raise ValueError("refused")
    bucket = np.rint(depth / np.float32(0.01)).astype(np.int32)
    return particles.take(np.lexsort((identity, -bucket)))


def _try_sort(sorter: partsort.TransparentParticleSorter, particles: Array) -> Array:
    sorter.try_sort(particles)
    return sorter.active


def _numpy_pack(items: Array) -> Array:
    level = (np.clip(items["depth"], 0, 1) * 16383 + 0.5).astype(np.uint32)
    level = np.where(items["mode"] == 2, 16383 - level, level)
    return np.asarray(
        items["mode"] << 30 | items["pipeline_id"] << 22 | items["material_id"] << 14 | level
    )


def _numpy_depth(camera: partsort.Camera, points: Array) -> Array:
    x, y, z = ((points[:, i] - np.array([camera.eye[i]])) * camera.forward[i] for i in range(3))
    return np.asarray((x + y + z).astype(np.float32))


def _frame_rows() -> Rows:
    for count in (200_000, 10**6):
        rows = shuffled_particles(count)
        sort = partial(_try_sort, partsort.TransparentParticleSorter(0.01))
        yield versus(
            f"`try_sort`, {size(count)} shuffled",
            partial(sort, rows),
            partial(_numpy_sort, rows),
        )
    rising = rows[np.argsort(rows["id"])]
    yield versus(
        "`try_sort`, 1M with rising ids", partial(sort, rising), partial(_numpy_sort, rising)
    )
    sparse = rows.astype([("id", "i4"), ("view_depth", "f4"), ("emission_order", "i8")])
    sparse["emission_order"] += RNG.integers(0, 2**43, len(rows)) << 20
    yield versus(
        "`try_sort`, 1M with 63-bit ids", partial(sort, sparse), partial(_numpy_sort, sparse)
    )

    items = partsort.make_items(200_000, 11)
    yield versus("`pack_key`, 200k", partial(partsort.pack_key, items), partial(_numpy_pack, items))
    points = RNG.normal(size=(10**6, 3)).astype(np.float32)
    camera = partsort.Camera.look_at((1, 2, 9), (0, 0, 0))
    yield versus(
        "`camera.depth`, 1M",
        partial(camera.depth, points),
        partial(_numpy_depth, camera, points),
    )


def frame() -> None:
    print_table("The work of a frame, ms", HEADER, _frame_rows())


class NumpyEmitter:
    def __init__(self, rate: int) -> None:
        self.rate, self.count = rate, 0

    def step(self, end_us: int) -> Array:
        last = end_us * self.rate // 10**6
        ids = np.arange(self.count + 1, last + 1)
        self.count = last
        births = np.empty(len(ids), partsort.BIRTH)
        births["id"] = ids
        births["time_us"] = ids * 1e6 / self.rate
        births["age_us"] = (end_us * self.rate - ids * 10**6) / self.rate
        return births


def _hundred_steps(emitter: partsort.Emitter | NumpyEmitter, step_us: int) -> Call:
    """Many steps a call, so that the timer's own loop is not what is measured."""
    starts, step = itertools.count(step_us, 100 * step_us), emitter.step

    def take_steps() -> Array:
        start = next(starts)
        for end_us in range(start, start + 100 * step_us, step_us):
            births = step(end_us)
        return births

    return take_steps


def steps() -> None:
    def rows() -> Rows:
        for births in (2, 4096):
            emitters: dict[str, partsort.Emitter | NumpyEmitter] = {
                "ours": partsort.Emitter(1000),
                "numpy": NumpyEmitter(1000),
            }
            times = race(
                {name: _hundred_steps(emitter, births * 1000) for name, emitter in emitters.items()}
            )
            yield (
                births,
                times["ours"] * 1e4,
                times["numpy"] * 1e4,
                ratio(times["numpy"] / times["ours"]),
            )

    print_table("`Emitter.step`, microseconds", ["births", "partsort", "NumPy", "ratio"], rows())


def layouts() -> None:
    items = partsort.make_items(200_000, 11)
    mesh_first = [
        partsort.KeyField(name, 10) for name in ("mode", "mesh_id", "pipeline_id", "material_id")
    ]
    declared = partsort.KeyLayout(
        64, [*mesh_first, partsort.DepthField("depth", 24, descending=True)]
    )
    named = {
        "`KEY_LAYOUT`": partsort.KEY_LAYOUT,
        "`BLEND_SAFE_LAYOUT`": partsort.BLEND_SAFE_LAYOUT,
        "five declared fields in 64 bits": declared,
    }
    calls = {name: partial(_pack_with, items, layout) for name, layout in named.items()}
    times = race(calls, _have_same_materials)
    default_seconds = times["`KEY_LAYOUT`"]
    rows = (
        (name, seconds * 1e3, f"{default_seconds / seconds:.2f}") for name, seconds in times.items()
    )
    print_table("`pack_key` at 200k by layout", ["layout", "ms", "speed against the default"], rows)


class _Packed(NamedTuple):
    keys: Array
    layout: partsort.KeyLayout

    def materials(self) -> Array:
        return partsort.unpack_key(self.keys, layout=self.layout)["material_id"]


def _pack_with(items: Array, layout: partsort.KeyLayout) -> _Packed:
    return _Packed(partsort.pack_key(items, layout=layout), layout)


def _have_same_materials(first: _Packed, other: _Packed) -> bool:
    return np.array_equal(first.materials(), other.materials())
