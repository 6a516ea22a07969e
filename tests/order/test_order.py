"""`Order`, the one value that says which particle is drawn first."""

import copy
import pickle

import numpy as np
import pytest
from support import assert_same

import partsort
from partsort import Camera, Order, io
from partsort.order import kinds

CAMERA = Camera.look_at((1, 2, 9), (0, 0, 0))
RNG = np.random.default_rng(0)
FRAMES = [{"id": np.arange(50), "position": RNG.normal(size=(50, 3))} for _ in range(3)]
RADIAL = {"camera": CAMERA, "metric": "radial"}


@pytest.mark.parametrize(
    ("kind", "settings", "make_sort"),
    [
        ("exact", {}, lambda: partsort.sort_particles),
        ("buckets", {"depth_step": 1}, lambda: lambda t, **k: partsort.sort_particles(t, 1, **k)),
        ("steady", {"tolerance": 2}, lambda: partsort.SteadySorter(2).sort),
        ("steady", {}, lambda: partsort.SteadySorter(0.01).sort),
        (
            "crossfade",
            {"depth_step": 1, "band": 0.5, "pivot": (1, 0, 0)},
            lambda: lambda t, **k: partsort.crossfade(t, 1, band=0.5, pivot=(1, 0, 0), **k),
        ),
    ],
)
def test_each_kind_is_its_function(kind, settings, make_sort):
    order = Order(kind, metric="radial", **settings)
    started, expected = order.start(), make_sort()
    for frame in FRAMES:
        assert_same(started(frame, CAMERA), expected(frame, **RADIAL))
    assert {order} == {pickle.loads(pickle.dumps(order)), eval(repr(order))}


def test_rows_need_neither_ids_nor_depths():
    rows = Order("rows").start()({"x": [5, 4, 3]})
    assert (rows.tolist(), rows.dtype) == ([0, 1, 2], np.uint32)


def test_each_start_has_a_history_of_its_own_which_copies():
    order, near_tie = Order("steady"), {"id": [1, 2], "view_depth": [5.0, 5.002]}
    first = order.start()
    first({"id": [1, 2], "view_depth": [6, 5]})
    for same in (copy.deepcopy(first), pickle.loads(pickle.dumps(first)), first):
        assert same(near_tie).tolist() == [0, 1]
    assert order.start()(near_tie).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("best", {}, "order must be one of 'rows', 'buckets', 'exact', 'steady', 'crossfade'"),
        ("buckets", {}, "'buckets' needs a depth_step"),
        ("crossfade", {}, "'crossfade' needs a depth_step"),
        ("exact", {"depth_step": 1}, "no depth_step, which is for buckets, crossfade"),
        ("steady", {"band": 1}, "no band"),
        ("rows", {"metric": "radial"}, "no metric"),
        ("buckets", {"depth_step": 1, "tolerance": 0.01}, "no tolerance"),
        ("steady", {"tolerance": -1}, "tolerance must"),
        ("crossfade", {"depth_step": 1, "band": 2}, "band must"),
        ("exact", {"metric": "far"}, "metric must"),
    ],
)
def test_a_bad_order_is_refused_by_name(kind, settings, message):
    with pytest.raises(ValueError, match=message):
        Order(kind, **settings)


def test_one_entry_gives_a_new_kind_to_jobs_commands_and_scene_files(command, folder, monkeypatch):
    pytest.importorskip("partsort.viz")

    def nearest_first(table, *, camera, depth_step):
        return partsort.sort_particles(table, depth_step, camera=camera)[::-1].copy()

    new_kind = kinds.Kind(("depth_step",), kinds._without_history(nearest_first))
    monkeypatch.setitem(kinds.KINDS, "nearest", new_kind)
    (folder / "a.toml").write_text(
        'fps = 24\nframes = "24"\ncamera = { eye = [0, 0, 9], target = [0, 0, 0] }\n'
        "[[effect]]\nrate = 4\nlifetime = 9\nvelocity = [0, 0, 1]"
    )
    for flags in (
        "--order nearest --depth-step 0.1",
        "--set sort={order='nearest',depth_step=0.1}",
    ):
        assert command(f"bake a.toml -o a.npy {flags}".replace("'", "\\'"))[0] == 0
        assert io.read_points("a.npy")["id"].tolist() == [1, 2, 3, 4]
    assert command("render a.toml -o a.png --order nearest")[0] == 0
    assert command("view a.toml -o a.html --no-open --orders nearest")[0] == 0
    assert partsort.viz.compare_orders("a.toml", "nearest")["draws"] == 4
