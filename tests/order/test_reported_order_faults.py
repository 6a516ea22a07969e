"""Faults of order that people report in engines, made small, with the right answers."""

import itertools
import math

import numpy as np
import pytest

import partsort
from partsort import Camera, SortResult, SteadySorter, TransparentParticleSorter

SORTERS = [TransparentParticleSorter, SteadySorter]


def drawn(sorter, particles, **view):
    sorter.sort(particles, **view)
    return sorter.active["id"].tolist()


@pytest.mark.parametrize("make", SORTERS)
def test_equal_depths_do_not_flicker(make):
    for ids in itertools.permutations([7, 3, 5]):
        assert drawn(make(0.01), {"id": ids, "view_depth": 4}) == [3, 5, 7]


def test_a_trembling_camera_flips_a_pair_in_buckets_but_not_in_steady_order():
    frames = [
        {"id": [1, 2], "view_depth": [12.003 + shift, 12.004 + shift]}
        for shift in (0, 0.0015, 0.003)
    ]
    buckets, steady = TransparentParticleSorter(0.01), SteadySorter(0.01)
    assert [drawn(buckets, frame) for frame in frames] == [[1, 2], [2, 1], [1, 2]]
    assert [drawn(steady, frame) for frame in frames] == [[2, 1]] * 3


def test_far_glass_is_drawn_before_near_glass():
    glass = {"mode": 2, "pipeline_id": 0, "material_id": [0, 1], "depth": [0.1, 0.9]}
    assert partsort.radix_argsort(partsort.pack_key(glass)).tolist() == [0, 1]
    assert partsort.radix_argsort(
        partsort.pack_key(glass, layout=partsort.BLEND_SAFE_LAYOUT)
    ).tolist() == [1, 0]


@pytest.mark.parametrize("make", SORTERS)
def test_radial_order_does_not_change_as_the_camera_turns(make):
    particles = {"id": [1, 2], "position": [(0, 0, 10), (6, 0, 9)]}
    cameras = [
        Camera((0, 0, 0), (math.sin(turn), 0, math.cos(turn))) for turn in (0, math.radians(30))
    ]
    view, radial = make(0.01), make(0.01)
    assert [drawn(view, particles, camera=c) for c in cameras] == [[1, 2], [2, 1]]
    assert [drawn(radial, particles, camera=c, metric="radial") for c in cameras] == [[2, 1]] * 2


@pytest.mark.parametrize("make", SORTERS)
def test_a_nan_is_refused_by_row_and_can_be_quarantined(make):
    sorter = make(0.01)
    sorter.sort({"id": [8, 9], "view_depth": [1, 2]})
    spoilt = {"id": [1, 2, 3], "view_depth": [1, np.nan, 2]}
    assert sorter.try_sort(spoilt) is SortResult.NON_FINITE_DEPTH
    assert (sorter.bad_rows.tolist(), sorter.active["id"].tolist()) == ([1], [9, 8])
    kept, bad_rows = partsort.quarantine(spoilt)
    assert (drawn(sorter, kept), bad_rows.tolist()) == ([3, 1], [1])


def test_quarantine_with_a_camera_finds_a_bad_coordinate_on_any_axis():
    particles = {"id": [1, 2, 3], "x": [np.inf, 0, 0], "y": [0, 0, np.nan], "z": 1}
    kept, bad_rows = partsort.quarantine(particles, camera=Camera((0, 0, 0), (0, 0, 1)))
    assert (kept["id"].tolist(), bad_rows.tolist()) == ([2], [0, 2])


def test_a_value_does_not_spill_into_the_next_field():
    layout = partsort.KeyLayout(
        16, [partsort.KeyField("layer", 5), partsort.KeyField("material", 11)]
    )
    assert partsort.pack_key({"layer": 0, "material": 2047}, layout=layout) == 2047
    with pytest.raises(ValueError, match="'material'.*2048.*0 to 2047"):
        partsort.pack_key({"layer": 0, "material": 2048}, layout=layout)


@pytest.mark.parametrize("make", SORTERS)
def test_emitters_that_share_ids_interleave_in_one_sort(make):
    sorter = make(0.01)
    sorter.sort({"emitter_id": [1, 1, 0, 0], "id": [1, 2, 1, 2], "view_depth": [3, 1, 2, 1]})
    assert sorter.active[["emitter_id", "id"]].tolist() == [(1, 1), (0, 1), (0, 2), (1, 2)]


def test_each_eye_of_a_stereo_pair_has_its_own_order_and_holds_it():
    particles = {"id": [1, 2], "position": [(-1, 0, -1), (1, 0, -1)]}
    sorters = {x: SteadySorter(0.01) for x in (-0.032, 0.032)}
    for tremble in (0, 0.001, -0.001):
        cameras = {x: Camera((x + tremble, 0, 0), (0, 0, -1)) for x in sorters}
        assert [
            drawn(sorters[x], particles, camera=cameras[x], metric="radial") for x in sorters
        ] == [[2, 1], [1, 2]]
