"""What a USD file holds for a host's shader, read by USD itself."""

import numpy as np
import pytest
from support import assert_same, assert_same_table

import partsort
from partsort import io

Usd = pytest.importorskip("pxr.Usd")

PLACES = {"x": np.float32([0, 1]), "y": np.float32([0, 0]), "z": np.float32([0, 0])}


def primvars(path, frame=0):
    """By name, the type and the values of each, in the file's order."""
    stage = Usd.Stage.Open(str(path))
    return {
        found.GetBaseName(): (str(found.GetTypeName()), np.array(found.Get(frame)))
        for found in stage.GetDefaultPrim().GetAuthoredProperties()
        if found.GetNamespace() == "primvars"
    }


@pytest.fixture
def shot():
    look = partsort.Look("smoke", play=8)
    smoke = partsort.Effect(50, lifetime_us=(200_000, 900_000), rotation_deg=(0, 90), look=look)
    return io.Scene([smoke.replace(emitter_id=n) for n in (3, 7)], frames="0-12")


@pytest.mark.parametrize("name", ["a.usda", "a.usdc"])
def test_a_bake_has_seconds_and_the_effects_number(folder, shot, name):
    io.bake(shot, name)
    found, table = primvars(folder / name, 12), io.read_points(name, frame=12)
    assert set(table["emitter_id"]) == {3, 7}
    assert_same(found["age"][1], np.float32(table["age_us"] / 1e6))
    assert_same(found["life"][1], np.float32(table["lifetime_us"] / 1e6))
    assert found["effect"][1].tolist() == table["emitter_id"].tolist()
    types = [found[name][0] for name in ("effect", "age", "life", "rotation_deg", "variant")]
    assert types == ["int[]", *["float[]"] * 4]
    # Blender reads none after the first that it has no type for.
    assert set(list(found)[-3:]) == {"age_us", "emitter_id", "lifetime_us"}


def test_they_are_no_columns_even_after_a_sort(folder, shot):
    io.bake(shot, "a.usdc")
    io.sort_files("a.usdc", "b.usdc", camera=partsort.Camera((0, 0, 5), (0, 0, -1)))
    true = shot.at(12)
    for name in ("a.usdc", "b.usdc"):
        back = np.sort(io.read_points(name, frame=12), order=["emitter_id", "id"])
        assert set(back.dtype.names) == set(true.dtype.names)
        assert_same_table(back[list(true.dtype.names)], true)
        assert {"age", "life", "effect"} <= set(primvars(folder / name, 12))


def test_a_tables_own_columns_keep_those_names(folder):
    table = PLACES | {"age": np.float64([5, 6]), "effect": np.int32([8, 9])}
    table |= {"age_us": np.float64([1, 2]), "emitter_id": np.uint32([1, 2])}
    io.write_points("a.usda", table)
    assert_same_table(io.read_points("a.usda")[list(table)], table)
    assert primvars(folder / "a.usda")["age"][1].tolist() == [5, 6]


def test_a_large_emitter_id_keeps_its_bits(folder):
    io.write_points("a.usda", PLACES | {"emitter_id": np.uint32([2**31, 2**32 - 1])})
    assert primvars(folder / "a.usda")["effect"][1].tolist() == [-(2**31), -1]


@pytest.mark.parametrize(
    "odd",
    [
        {"emitter_id": np.int64([1, 2**40])},
        {"emitter_id": np.int8([-1, 2])},
        {"emitter_id": np.float32([0.5, 2])},
        {"age_us": np.array(["new", "old"])},
        {"lifetime_us": np.ones((2, 3), "f4")},
    ],
)
def test_nothing_is_made_of_a_column_that_means_something_else(folder, odd):
    io.write_points("a.usda", PLACES | odd)
    assert set(primvars(folder / "a.usda")) == set(odd)
