"""The other calls, each against the same work in NumPy or Polars."""

from __future__ import annotations

import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars

import partsort
from partsort import io
from partsort.base.arrays import Array

from .effects import EFFECT, SECOND, close, effect_in_numpy
from .timing import Agreement, Call, Row, Rows, print_table, race, ratio, same

RNG = np.random.default_rng(0)


def _versus(name: str, ours: Call, peer_name: str, peer: Call, agree: Agreement = same) -> Row:
    our_seconds, peer_seconds = race({name: ours, peer_name: peer}, agree, rounds=5).values()
    return name, our_seconds * 1e3, peer_name, ratio(peer_seconds / our_seconds)


def _shuffled_particles(count: int) -> Array:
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


def _sort_rows() -> Rows:
    count = 10**6
    columns: dict[str, Array] = {
        "id": RNG.permutation(count),
        "depth": RNG.uniform(1, 100, count).astype(np.float32),
        "material": RNG.integers(0, 300, count, dtype=np.int32),
        "layer": RNG.integers(0, 4, count, dtype=np.uint8),
    }
    frame = polars.DataFrame(columns)
    by_polars = polars.arg_sort_by(list(columns)[::-1], maintain_order=True)
    yield _versus(
        "`radix_lexsort` of four columns, 1M",
        partial(partsort.radix_lexsort, list(columns.values())),
        "Polars",
        lambda: frame.select(by_polars).to_series(),
    )
    lists = RNG.random((10_000, 100), np.float32)
    yield _versus(
        "`radix_argsort` of 10,000 lists of 100",
        partial(partsort.radix_argsort, lists),
        "NumPy",
        partial(np.argsort, lists, kind="stable"),
    )
    items = partsort.make_items(200_000, 11)
    yield _versus(
        "`pack_key`, 200k", partial(partsort.pack_key, items), "NumPy", partial(_numpy_pack, items)
    )


def _particle_rows() -> Rows:
    rows, sorter = _shuffled_particles(200_000), partsort.TransparentParticleSorter(0.01)
    yield _versus(
        "`try_sort`, 200k", partial(_try_sort, sorter, rows), "NumPy", partial(_numpy_sort, rows)
    )
    points = RNG.normal(size=(10**6, 3)).astype(np.float32)
    camera = partsort.Camera.look_at((1, 2, 9), (0, 0, 0))
    yield _versus(
        "`camera.depth`, 1M",
        partial(camera.depth, points),
        "NumPy",
        partial(_numpy_depth, camera, points),
    )
    yield _versus(
        "`Emitter.step`, 100 steps of 4,096",
        _hundred_steps(partsort.Emitter(1000), 4_096_000),
        "NumPy",
        _hundred_steps(NumpyEmitter(1000), 4_096_000),
    )
    yield _versus(
        "`effect.at` with drag and turbulence, 200k",
        partial(EFFECT.at, 10 * SECOND),
        "NumPy",
        partial(effect_in_numpy, 10 * SECOND),
        close,
    )


def _file_rows(folder: Path) -> Rows:
    particles = EFFECT.at(10 * SECOND)
    ply, csv, polars_csv = folder / "a.ply", folder / "a.csv", folder / "polars.csv"
    io.write_points(ply, particles)
    dtype = io.read_points(ply).dtype
    offset = ply.stat().st_size - len(particles) * dtype.itemsize
    yield _versus(
        "reading a PLY, 200k",
        partial(io.read_points, ply),
        "`np.fromfile`",
        partial(np.fromfile, ply, dtype, offset=offset),
    )
    names = particles.dtype.names or ()
    frame = polars.DataFrame({name: particles[name].copy() for name in names})

    def hold_the_particles(_ours: object, _theirs: object) -> bool:
        tables = [io.read_points(path) for path in (csv, polars_csv)]
        return all(
            same(table[name].astype(particles.dtype[name]), particles[name])
            for table, name in itertools.product(tables, names)
        )

    frame.write_csv(polars_csv)
    yield _versus(
        "writing a CSV, 200k",
        partial(io.write_points, csv, particles),
        "Polars",
        partial(frame.write_csv, polars_csv),
        hold_the_particles,
    )
    yield _versus(
        "reading that CSV",
        partial(io.read_points, csv),
        "Polars",
        partial(polars.read_csv, csv),
        lambda ours, theirs: all(same(ours[name], theirs[name]) for name in names),
    )


def calls() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = itertools.chain(_sort_rows(), _particle_rows(), _file_rows(Path(folder)))
        print_table("Other calls", ["work", "ms", "peer", "lead"], rows)
