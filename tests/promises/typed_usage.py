"""Correct programs pass a type checker, and get exact types. mypy checks this; nothing runs it.

Each `type: ignore` marks a mistake that must be caught, since strict mypy reports one that is idle.
"""

from fractions import Fraction
from typing import TypeAlias, TypedDict

import numpy as np
import polars
from numpy.typing import NDArray
from typing_extensions import assert_type

import partsort
import partsort.testing as kit
from partsort import Camera, DepthField, KeyField, KeyLayout, Schedule, SortMode, Trajectory

Records: TypeAlias = NDArray[np.void]
RowNumbers: TypeAlias = NDArray[np.uint32]


def readme_loop() -> None:
    smoke = partsort.Effect(5000, lifetime_us=2_000_000, velocity=(0, 1, 0), velocity_spread=0.3)
    camera = Camera.look_at((0, 1, 5), (0, 1, 0))
    sorter = partsort.SteadySorter(tolerance=0.01)
    for frame in range(1, 49):
        particles = smoke.at(partsort.frame_time_us(frame, 24))
        assert_type(sorter.sort(particles, camera=camera), RowNumbers)
    assert_type(partsort.crossfade(particles, 0.05, camera=camera), Records)
    assert_type(sorter.active, Records)
    print(sorter.active["x"].mean(), sorter.active[0]["id"], sorter.active[["x", "y"]].tolist())


class Columns(TypedDict):
    id: list[int]
    view_depth: list[float]


def every_kind_of_table(typed: Columns, arrays: dict[str, NDArray[np.float32]]) -> None:
    records = np.zeros(3, partsort.PARTICLE)
    partsort.sort_particles(records, np.float32(0.01))
    partsort.sort_particles(records[0])
    partsort.sort_particles(typed)
    partsort.sort_particles(arrays)
    partsort.sort_particles({"id": [7, 3], "view_depth": 1.0})
    partsort.sort_particles(polars.DataFrame({"id": [7, 3], "view_depth": [1.0, 2.0]}))
    assert_type(partsort.TransparentParticleSorter(None).try_sort([]), partsort.SortResult)
    assert_type(partsort.quarantine(records), tuple[Records, RowNumbers])
    assert_type(partsort.particle_keys(records, 0.5), NDArray[np.uint64])
    partsort.positions([(0, 0, 0), (1, 2, 3)])


def mistakes(records: Records) -> None:
    partsort.sort_particles([1.0, 2.0])  # type: ignore[list-item]
    partsort.sort_particles("points.ply")  # type: ignore[arg-type]
    partsort.sort_particles(None)  # type: ignore[arg-type]
    partsort.sort_particles(records, metric="radius")  # type: ignore[arg-type]
    Camera.from_transform(np.eye(4), forward_axis="z", vectors="row")  # type: ignore[arg-type]
    partsort.build_info()["thread"]  # type: ignore[typeddict-item]


def cameras_and_audits(table: Records) -> None:
    camera = Camera.from_view_matrix(np.eye(4), forward_axis="-z", vectors="column")
    assert_type(camera.eye, tuple[float, float, float])
    assert_type(camera.depth([(0, 0, 0)], metric="radial"), NDArray[np.float32])
    order = partsort.sort_particles(table, camera=camera)
    draws = partsort.crossfade(table, 0.1, camera=camera, pivot=(0, 0, 0))
    assert_type(partsort.audit_order(table[order] for _ in range(2)), Records)
    report = partsort.audit_pixels(
        [table, (table, order), (table, [1, 0]), (table, draws)], camera=camera
    )
    assert_type(report, Records)


def keys() -> None:
    items = partsort.make_items(1000, seed=11)
    packed = partsort.pack_key(items, layout=partsort.BLEND_SAFE_LAYOUT)
    assert_type(packed, NDArray[np.uint32 | np.uint64])
    order = partsort.radix_argsort(packed)
    assert_type(order, RowNumbers)
    assert_type(partsort.draw_batches(packed, order), Records)
    assert_type(partsort.unpack_key(packed), Records)
    assert_type(partsort.radix_lexsort([[0.5, 2.0], [1, 0]], descending=[True, False]), RowNumbers)
    partsort.pack_key(items, out=np.empty(1000, np.uint32))

    key = partsort.pack_key({"mode": 0, "pipeline_id": 1, "material_id": 2, "depth": 0.5})
    assert_type(key, np.uint32 | np.uint64)
    assert_type(partsort.unpack_key(key), np.void)
    print(hex(key), partsort.unpack_key(0x40BFFF)["depth"])
    assert_type(partsort.hash_unit(1, 0), np.float64)
    assert_type(partsort.hash_unit([1, 2], 0), NDArray[np.float64])


def layouts() -> None:
    fields = [KeyField("layer", 4), DepthField("depth", 20, descending=True)]
    assert_type(KeyLayout(32, fields).bits, int)
    head = [KeyField("mode", 2), KeyField("priority", 3)]
    layout = KeyLayout(
        64,
        {
            (SortMode.OPAQUE, SortMode.ALPHA_TEST): [*head, DepthField("distance", 10, "float")],
            2: [*head, DepthField("distance", 32, "float", descending=True)],
        },
    )
    commands = {"mode": [2, 0], "priority": 4, "distance": [3, 70]}
    partsort.pack_key(commands, layout=layout).tolist()


def births() -> None:
    puff = Schedule([(0, 100), (1_000_000, Fraction(1, 3))], interpolation="linear")
    emitter = partsort.Emitter(puff)
    times = partsort.frame_time_us(np.arange(1, 25), "24000/1001")
    assert_type(times, NDArray[np.int64])
    assert_type(emitter.step(np.int64(250_000)), Records)
    faults = partsort.audit_births([(end, emitter.step(end)) for end in times], puff)
    assert_type(faults, list[partsort.BirthFault])
    partsort.audit_births([(100_000, [(1, 100_000.0, 0.0)])], 10)
    path = Trajectory([0, 1_000_000], [(0, 0, 0), (3, 4, 0)])
    assert_type(path.position_at(times), NDArray[np.float64])
    assert_type(Schedule.from_distance(path, 10).count_at(2_000_000), int)
    assert_type(partsort.build_info()["threads"], int)


def the_kit() -> None:
    sort = partsort.TransparentParticleSorter(0.01).sort
    assert_type(kit.grade_emitter(partsort.Emitter, tolerance_us=20, seed=1), kit.Report)
    assert_type(kit.grade_schedule(partsort.Emitter, first_birth="start"), kit.Report)
    assert_type(kit.grade_sorter(sort, depth_step=0.01, refuses=True), kit.Report)
    assert_type(kit.grade_steady(partsort.SteadySorter, tolerance=0.01), kit.Report)
    assert_type(kit.grade_crossfade(lambda rows: [], depth_step=0.1, band=0.5), kit.Report)
    assert_type(kit.grade_argsort(partsort.radix_argsort, dtypes=["f4", np.uint8]), kit.Report)
    assert_type(kit.grade_pack_key(partsort.pack_key, layout=partsort.KEY_LAYOUT), kit.Report)
    assert_type(kit.check_sorter(sort, depth_step=None, max_examples=10), None)

    kit.check_sorter(sort)  # type: ignore[call-arg]
    kit.check_emitter(partsort.Emitter, tolerance=20)  # type: ignore[call-arg]
    kit.grade_emitter(partsort.Emitter, first_birth="middle")  # type: ignore[arg-type]
    kit.grade_steady(partsort.SteadySorter, tolerance=None)  # type: ignore[arg-type]
