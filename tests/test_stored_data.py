"""Stored data keeps opening. The files in data/stored are never written again."""

import pickle
import re
from fractions import Fraction

import pytest
from support import DATA, assert_same_table

import partsort
from partsort import io

STORED = DATA / "stored" / "v1"
NEAR_TIE = {"id": [1, 2], "emitter_id": 7, "view_depth": [5.0, 5.002]}


@pytest.fixture(params=["v1", "v2"])
def load(request):
    return lambda name: pickle.loads(
        (STORED.parent / request.param / f"{name}.pickle").read_bytes()
    )


@pytest.mark.parametrize("path", sorted(STORED.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_pickle_names_nothing_private_and_a_newer_one_is_refused(path):
    value = pickle.loads(path.read_bytes())
    assert not re.search(rb"partsort[.\w]*\._|pathlib", pickle.dumps(value))
    with pytest.raises(ValueError, match="newer partsort"):
        value.__setstate__(value.__getstate__() | {"version": 99})


def test_a_version_1_scene_with_a_usd_camera(folder):
    pytest.importorskip("pxr.Usd")
    (folder / "a.usda").write_text('#usda 1.0\ndef Camera "eye" {}\n')
    camera = pickle.loads(b"cpartsort.io._usd\nUsdCamera\n(Va.usda\nV/eye\ntR.")
    assert camera.at(1).forward == (0, 0, -1)


def test_sorters(load):
    plain, steady = load("TransparentParticleSorter"), load("SteadySorter")
    assert (plain.active["id"].tolist(), plain.buckets.tolist(), plain.bad_rows.tolist()) == (
        [2, 1],
        [500, 100],
        [0, 1],
    )
    assert (steady.tolerance, steady.sort(NEAR_TIE).tolist()) == (0.01, [0, 1])


def test_emitter(load):
    emitter = load("Emitter")
    assert (emitter.clock_us, emitter.dropped, emitter.max_births) == (250_000, 2, 99)
    assert emitter.step(300_000).tolist() == [(13, 275_000, 25_000)]
    emitter.reset()
    assert emitter.step(100_000).tolist() == [(1, 100_000, 0)]


def test_values(load):
    assert load("Camera") == partsort.Camera((1, 2, 3), (0, 1, -1), up=(0, 0, 1), fov_y_deg=30)
    assert load("KeyLayout") == partsort.BLEND_SAFE_LAYOUT
    assert load("Schedule") == partsort.Schedule(
        [(0, Fraction(1, 3)), (9, 0)], interpolation="linear", bursts=[(1, 2)], loop_us=10
    )
    assert load("Trajectory").position_at([5, 19, 20])[:, 0].tolist() == [0.5, 1, 9]
    assert load("Effect").at(250_000)[["id", "x", "size", "emitter_id"]].tolist() == [
        (1, 12, 0.75, 4),
        (2, 10, 0.25, 4),
    ]
    assert load("Scene").at(12).tobytes() == io.read_scene(STORED / "scene.toml").at(12).tobytes()


@pytest.mark.parametrize("extension", ["ply", "csv", "npy", "usdc"])
def test_the_scene_still_bakes_to_the_written_cache(folder, extension):
    if extension == "usdc":
        pytest.importorskip("pxr.Usd")
    io.bake(STORED / "scene.toml", "fresh.npy", frames=12)
    fresh, stored = io.read_points("fresh.npy"), io.read_points(STORED / f"cache.0012.{extension}")
    assert len(stored.dtype.names) == 15
    assert len(stored) > 10
    assert_same_table(stored[list(fresh.dtype.names)], fresh)


def test_a_usd_cache_with_additions_for_hosts():
    pytest.importorskip("pxr.Usd")
    path = STORED.parent / "v2" / "cache.usda"
    assert io.audit_files(path)["frame"].tolist() == [1, 2]
    points = io.read_points(path, frame=1.5)
    names = ["x", "y", "z", "id", "emitter_id", "R", "G", "B"]
    assert sorted(points.dtype.names) == sorted(names)
    assert points[names].tolist() == [(-9, 0, 0.5, 7, 0, 65535, 0, 0), (9, 0, 0.5, 7, 1, 0, 0, 0)]
    assert points["R"].dtype == "u2"


def test_a_point_cache_for_unity():
    points = io.read_points(STORED.parent / "v2" / "cache.pcache")
    assert points[["x", "y", "z", "id", "age"]].tolist() == [(1.5, 2, 3, 7, 0.25)]
