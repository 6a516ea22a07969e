"""Scenes that are played many times."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from support import (
    SECOND,
    assert_same,
    assert_same_table,
    burst,
    rotation_matrices,
    velocities,
)

from partsort import Effect, Schedule, Turbulence, io, positions
from partsort.testing import strategies

NEVER = 2**63 - 1
DUST = Effect(10, lifetime_us=SECOND, velocity_spread=1, turbulence=Turbulence(0.2, 1), seed=5)
PUFF = burst(2, parent=DUST, trigger="death", lifetime_us=SECOND, origin_radius=1, emitter_id=1)
SCENE = io.Scene([PUFF, DUST], fps=10)


def played(frame, scene=SCENE, **columns):
    return scene.replace(instances=columns).at(frame)


def assert_same_particles(live, plain):
    """In every column but those that tell instances apart."""
    assert len(plain)
    assert_same(live["id"] % 2**32, plain["id"])
    for name in plain.dtype.names[1:]:
        assert_same(live[name], plain[name])


@settings(max_examples=10)
@given(strategies.scenes(max_instances=0))
def test_an_instance_with_the_seed_0_is_its_scene_moved(scene):
    scene = scene.replace(fps=10, start_frame=0, instances=None)
    turn, place = np.array([(1, -2, 2, 4)]) / 5, np.array([(3, -1, 8)])
    columns = {"position": place, "rotation": turn, "scale": [2.5], "start_us": [700_000]}
    live, plain = played(24.3, scene, id=[6], seed=[0], **columns), scene.at(17.3)
    assert_same(live["id"], plain["id"] + 6 * 2**32)
    matrix = 2.5 * rotation_matrices(turn)[0]
    for read, shift in ((positions, place), (velocities, 0)):
        expected = read(plain) @ matrix.T + shift
        np.testing.assert_allclose(read(live), expected, 0, 1e-6 * np.abs(expected).max(initial=9))
    np.testing.assert_allclose(live["size"], 2.5 * plain["size"], 1e-6)
    orientation = [name for name in plain.dtype.names if name.startswith("orient_")]
    if orientation:
        turned, own = (
            rotation_matrices(np.stack([rows[name] for name in orientation], axis=1))
            for rows in (live, plain)
        )
        np.testing.assert_allclose(turned, rotation_matrices(turn) @ own, atol=1e-5)
    moved = {"id", "x", "y", "z", "vx", "vy", "vz", "size", *orientation}
    for name in set(plain.dtype.names) - moved:
        assert_same(live[name], plain[name])


def test_the_defaults():
    scene = SCENE.replace(instances={"scale": [1, 1]})
    assert [scene.instances[name].tolist() for name in ("id", "seed", "start_us", "stop_us")] == [
        [0, 1],
        [0, 1],
        [0, 0],
        [NEVER, NEVER],
    ]
    live = scene.at(25)
    assert_same_particles(live[live["instance"] == 0], SCENE.at(25))
    assert "instance" not in SCENE.at(25).dtype.names
    assert SCENE.instances is None


@pytest.mark.parametrize(
    ("columns", "added"), [({"id": [9]}, 9), ({"seed": [2**64 - 2]}, -2), ({"seed": [-2]}, -2)]
)
def test_its_seed_is_added_to_that_of_every_generation(columns, added):
    dust = DUST.replace(seed=5 + added)
    reseeded = SCENE.replace(effects=[PUFF.replace(parent=dust, seed=added % 2**64), dust])
    assert_same_particles(played(25, **columns), reseeded.at(25))


def test_rows_go_by_effect_then_instance_then_birth():
    live = played(25, id=[2**21 - 1, 0, 40], start_us=[0, 300_000, -SECOND])
    keys = list(zip(1 - live["emitter_id"], live["instance"], live["id"], strict=True))
    assert keys == sorted(set(keys))
    assert len({key[:2] for key in keys}) == 6
    assert_same(live["id"] >> 32, live["instance"])
    assert live["id"].max() < 2**53


def test_stop_us_is_the_last_scene_time_of_a_birth_that_has_no_parent():
    def counts(frame, stop_us):
        live = played(frame, start_us=[SECOND], stop_us=[stop_us])
        return np.bincount(live["emitter_id"], minlength=2).tolist()

    assert counts(19, 1_300_000) == [3, 0]
    assert counts(19, 1_299_999) == [2, 0]
    assert counts(25, 1_300_000) == [0, 6]
    assert counts(32.9, 1_300_000) == [0, 2]
    assert counts(33, 1_300_000) == counts(9, NEVER) == [0, 0]
    assert counts(19, np.inf) == [9, 0]


def test_a_burst_at_the_start_is_born_though_the_instance_stops_then():
    flash = io.Scene(burst(3, lifetime_us=SECOND), fps=10)
    lengths = [
        len(played(frame, flash, start_us=[SECOND], stop_us=[SECOND])) for frame in (9, 10, 19, 20)
    ]
    assert lengths == [0, 3, 3, 0]


def test_times_at_the_ends_of_the_clock():
    flash = io.Scene(burst(3, lifetime_us=SECOND), fps=10)
    live = played(
        5, flash, start_us=[-(2**63), NEVER, -(2**63), 0], stop_us=[NEVER, NEVER, -(2**63), 0]
    )
    assert live["instance"].tolist() == [3] * 3


def test_a_plain_id_past_32_bits_is_refused():
    scene = io.Scene(Effect(10**6, lifetime_us=2), fps=10**6)
    assert played(2**32 - 1, scene, id=[1])["id"].tolist() == [2**33 - 2, 2**33 - 1]
    assert len(scene.at(2**32 + 1)) == 2
    with pytest.raises(OverflowError, match=r"2\*\*32"):
        played(2**32 + 1, scene, id=[1])


def test_max_particles_counts_the_living_instances_together(every_runtime):
    scene = io.Scene(burst(4000, lifetime_us=SECOND, max_particles=12_000), fps=10)
    assert len(played(5, scene, start_us=[0, 0, 0, SECOND, -9 * SECOND])) == 12_000
    with pytest.raises(ValueError, match="max_particles=12000"):
        played(5, scene, start_us=[0] * 4)


@pytest.mark.parametrize("empty", [{"id": []}, {"position": np.zeros((0, 3))}, np.zeros((0, 3))])
def test_an_empty_table_plays_nothing(empty):
    scene = SCENE.replace(instances=empty)
    assert (len(scene.at(25)), scene.at(25).dtype) == (0, played(25, id=[0]).dtype)
    assert len(pickle.loads(pickle.dumps(scene)).at(25)) == 0


COLUMNS = {
    "id": [7, 2],
    "start_us": [0, 250_000],
    "stop_us": [2 * SECOND, NEVER],
    "x": [1.0, 2.0],
    "y": [0.5, 0.0],
    "z": [0.0, -4.0],
    "rotation": [[0.0, 1.0, 0.0, 1.0], [1.0, 2.0, 3.0, 4.0]],
    "scale": [0.5, 3.0],
    "seed": [11, 12],
}


@pytest.mark.parametrize(
    ("library", "maker"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_a_data_frame_is_a_table_of_instances(library, maker):
    frame = getattr(pytest.importorskip(library), maker)(COLUMNS)
    assert_same_table(SCENE.replace(instances=frame).at(25), played(25, **COLUMNS))


def test_a_scene_keeps_its_instances_through_copies_and_changes():
    columns = {name: np.array(values) for name, values in COLUMNS.items()}
    scene = SCENE.replace(instances=columns)
    live = scene.at(25)
    assert {name: values.tolist() for name, values in columns.items()} == COLUMNS
    columns["x"] += 1
    assert not scene.instances.flags.writeable
    copies = [scene, copy.deepcopy(scene), pickle.loads(pickle.dumps(scene))]
    for same in (*copies, scene.replace(up_axis="Z"), SCENE.replace(instances=scene.instances)):
        assert_same_table(same.at(25), live)
    assert_same_table(scene.replace(instances=None).at(25), SCENE.at(25))
    lasting = scene.replace(effects=burst(1))
    assert lasting.at(500)["instance"].tolist() == [2, 7]


def test_a_point_file_holds_instances_and_their_particles(folder):
    scene = SCENE.replace(instances=COLUMNS | {"id": [2**21 - 1, 2], "stop_us": [SECOND] * 2})
    io.write_points("steps.npy", scene.instances)
    live = scene.at(15)
    assert_same_table(SCENE.replace(instances="steps.npy").at(15), live)
    io.write_points("dust.ply", live)
    assert_same(io.read_points("dust.ply")["id"], live["id"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": [-1]}, "'id'.*row 0"),
        ({"id": [0, 2**21]}, "'id'.*row 1"),
        ({"id": [0.5]}, "'id'"),
        ({"id": [4, 1, 4]}, "'id' has 4 more than once"),
        ({"start_us": [0.25]}, "'start_us'.*whole microseconds"),
        ({"start_us": [np.inf]}, "'start_us'"),
        ({"start_us": [np.nan]}, "'start_us'"),
        ({"start": [1]}, "call it 'start_us'"),
        ({"x": [np.nan]}, "position"),
        ({"rotation": [(0, 0, 0, 0)]}, "'rotation'.*zero"),
        ({"rotation": [(0, 0, 1)]}, "'rotation'"),
        ({"rotation": [90]}, "'rotation'"),
        ({"scale": [-1]}, "'scale'"),
        ({"scale": [np.inf]}, "'scale'"),
        ({"scale": [(1, 2, 3)]}, "'scale'"),
        ({"seed": [0.5]}, "'seed'"),
        ({"id": [1, 2], "scale": [1]}, "scale"),
        ({"scale": np.ones(2**21 + 1, "u1")}, "the most is 2,097,152"),
    ],
)
def test_a_bad_column_is_refused_by_name(columns, message):
    with pytest.raises((ValueError, TypeError, OverflowError), match=message):
        SCENE.replace(instances=columns)


def test_an_instance_that_leaves_float32_is_refused():
    scene = io.Scene(Effect(Schedule(10), lifetime_us=SECOND, size=1e30))
    with pytest.raises(OverflowError, match="float32"):
        played(24, scene, scale=[1e30])
