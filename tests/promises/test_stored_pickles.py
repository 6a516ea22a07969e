"""A pickle of every public type from version 3 opens, and a new pickle names nothing private."""

import importlib
import pickle
from io import BytesIO

import numpy as np
import pytest
from support import DATA

import partsort
from partsort import Camera, Look, Order, Schedule, Sphere, Trajectory, Turbulence

STORED = DATA / "stored"
pytestmark = pytest.mark.skipif(
    np.__version__.startswith("1."), reason="NumPy 1 cannot load these arrays, as the manual says"
)
NEARLY_TIED = {"id": [1, 2], "view_depth": [5.0, 5.05]}

# What the samples were written from.
SCHEDULE = Schedule(
    [(0, 10), (500_000, 30)], interpolation="linear", bursts=[(0, 2)], loop_us=10**6
)
PATH = Trajectory(
    [0, 10**6, 2 * 10**6],
    [(0, 0, 0), (1, 0, 0), (9, 0, 0)],
    rotations=[(0, 0, 0, 1), (0, 0, 1, 2), (0, 1, 0, 3)],
    teleports=[2],
)
LOOK = Look("flame", play=12, additive=[(0, 1), (1, 0)])
VALUES = [
    SCHEDULE,
    PATH,
    LOOK,
    Camera((0, 1, 8), (0, 0, -1), ortho_height=4, shift=(0.25, 0)),
    partsort.Effect(
        SCHEDULE,
        lifetime_us=(400_000, 900_000),
        origin=PATH,
        shape=Sphere(1, inner=0.5),
        speed=(1, 2),
        turbulence=Turbulence(0.1, 2),
        tint=[(1, 0, 0), (0, 0, 1)],
        look=LOOK,
        seed=3,
    ),
    partsort.Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)]),
    partsort.Box((1, 2, 3)),
    partsort.Disc(2, inner=1),
    partsort.Cylinder(2, 3, inner=1),
    Sphere(1, inner=0.5),
    Turbulence(0.1, 2, period_us=10**6),
    partsort.Orbit((10, 20), radius=[(0, 1), (1, 0)]),
    partsort.Bounce((0, 0, 0), (0, 1, 0), most=3),
    Order("crossfade", depth_step=0.25, band=0.5, pivot=(0, 1, 0), metric="radial"),
    partsort.BLEND_SAFE_LAYOUT,
    partsort.KeyField("material", 8),
    partsort.DepthField("depth", 24),
    list(partsort.SortMode)[1],
    list(partsort.SortResult)[1],
]


def load(name, version="v3"):
    if name in ("Animation", "Viewer", "functions"):
        pytest.importorskip("partsort.viz")
        pytest.importorskip("anywidget")
    return pickle.loads((STORED / version / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_is_as_it_was(value):
    assert load(type(value).__name__) == value


def test_what_has_a_history_goes_on_from_it():
    assert load("Emitter").step(300_000).tolist() == [(3, 300_000, 0)]
    assert load("SteadySorter").sort(NEARLY_TIED).tolist() == [0, 1]
    assert load("TransparentParticleSorter").buckets.tolist() == [10, 10]
    assert load("started_steady")(NEARLY_TIED).tolist() == [0, 1]


@pytest.mark.parametrize(
    "order",
    [
        Order("rows"),
        Order("exact"),
        Order("buckets", depth_step=1),
        Order("crossfade", depth_step=1),
    ],
    ids=repr,
)
def test_a_started_order_sorts_as_a_new_one(order):
    assert (
        load(f"started_{order.kind}")(NEARLY_TIED).tolist() == order.start()(NEARLY_TIED).tolist()
    )


def test_results_and_errors():
    faults = partsort.audit_births([(250_000, {"id": [1, 2], "age_us": [0.0, 0.0]})], 10)
    assert [fault[:-1] for fault in load("faults")] == [fault[:-1] for fault in faults]
    assert load("BirthFault") == load("faults")[0]
    assert load("BirthBudgetError").args == ("too many",)
    assert load("ProgramError").args == ("it ended",)
    assert repr(load("Program")) == "Program(['engine', '--test'])"
    assert {grade.verdict for grade in load("Report").values()} == {"broken", "unchecked"}
    assert (load("Animation").frames, load("Animation").gif[:3]) == (2, b"GIF")
    assert load("Viewer").frame == 3


def test_every_public_function():
    for function in load("functions"):
        assert getattr(importlib.import_module(function.__module__), function.__name__) is function


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("partsort"):
            assert name in getattr(importlib.import_module(module), "__all__", ()), (module, name)
        assert module != "pathlib"  # whose classes do not load on another system
        return super().find_class(module, name)


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.pickle")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_new_pickle_names_only_what_is_public(path):
    value = load(path.stem, path.parent.name)
    copy = PublicUnpickler(BytesIO(pickle.dumps(value))).load()
    assert type(value).__name__ in (type(copy).__name__, "BirthFaults")  # which becomes a list


def test_version_4():
    pytest.importorskip("PIL")
    scene, child = load("Scene", "v4"), load("Effect", "v4")
    assert scene == partsort.io.read_scene(STORED / "v4" / "scene.toml").replace(display="raw")
    assert (scene.effects[1], child.parent.name, child.parent.look.cells) == (child, "head", 3)
    assert (len(scene.instances), child.parent.origin.position_at(500_000)[0]) == (17, 0.5)
    assert partsort.Scene([child, child]).effects[1].emitter_id == 0  # so its id was not given
    assert load("started_steady", "v4")(NEARLY_TIED).tolist() == [0, 1]
    assert load("Animation", "v4").frames == 2
