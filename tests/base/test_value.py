"""Every value stands on one base."""

import copy
import inspect
import pickle
from unittest import mock

import numpy as np
import pytest

import partsort
from partsort import Camera, Disc, Effect, Look, Mesh, Order, Scene, Schedule, Sphere, Trajectory
from partsort.base.value import Value, fields_of

TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]


def path():
    return Trajectory([0, 10**6], TRIANGLE[:2], rotations=[(0.1, 0.7, 0.3, 0.9), (3, 1, 4, 1)])


def effect():
    return Effect(9, lifetime_us=10**6, origin=path(), size=[(0, 1), (1, 2)], look=Look("ring"))


#: A maker of each kind of value, and a change to it.
MAKERS = [
    (effect, {"drag": 2.0}),
    (path, {"teleports": (1,)}),
    (lambda: Schedule([(0, 1 / 3), (10**6, 0)]), {"interpolation": "linear"}),
    (lambda: Look(np.full((2, 2, 4), 9, np.uint8)), {"sheet": (2, 1)}),
    (lambda: Order("steady"), {"tolerance": 0.5}),
    (lambda: Camera((1, 2, 3), (0.3, -0.7, 0.1)), {"fov_y_deg": 20.0}),
    (lambda: Scene(effect(), frames="1-9", instances=TRIANGLE), {"order": Order("exact")}),
    (lambda: partsort.Box((1, 2, 3)), {"size": (1.0, 1.0, 1.0)}),
    (lambda: Disc(1), {"inner": 0.5}),
    (lambda: partsort.Cylinder(1, 2), {"height": 3.0}),
    (lambda: Sphere(1), {"inner": 0.0}),
    (lambda: Mesh(TRIANGLE, [(0, 1, 2)]), {"triangles": [(0, 2, 1)]}),
    (lambda: partsort.Turbulence(1, 2), {"ramp_us": 0}),
    (lambda: partsort.Orbit(9), {"radius": [(0.0, 1.0), (1.0, 0.0)]}),
    (lambda: partsort.Bounce((0, 0, 0), (0, 1, 0)), {"most": 2}),
]
each_value = pytest.mark.parametrize(
    ("make", "change"), MAKERS, ids=[type(make()).__name__ for make, _ in MAKERS]
)


def test_every_public_value_is_tried_here():
    public = [getattr(partsort, name) for name in partsort.__all__]
    values = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Value)}
    assert values == {type(make()) for make, _ in MAKERS}


@each_value
def test_it_compares_and_hashes_by_content(make, change):
    value = make()
    twins = [make(), value.replace(), copy.deepcopy(value), pickle.loads(pickle.dumps(value))]
    assert {value, *twins} == {value}
    assert value != value.replace(**change)


@each_value
def test_replace_changes_only_what_it_is_given(make, change):
    value = make()
    changed = value.replace(**change)
    for name in fields_of(type(value)):
        np.testing.assert_equal(getattr(changed, name), change.get(name, getattr(value, name)))
    with pytest.raises(TypeError, match="no argument 'colour'"):
        value.replace(colour=1)
    with pytest.raises(AttributeError, match="replace"):
        setattr(value, *change.copy().popitem())


@each_value
def test_its_table_has_each_argument_and_documents_it(make, change):
    kind = type(make())
    assert list(fields_of(kind)) == list(inspect.signature(kind).parameters)
    assert all(f"\n{name}\n" in kind.__doc__ for name in fields_of(kind))


def test_values_with_the_same_fields_but_of_another_kind_differ():
    assert Disc(1, inner=0.5) != Sphere(1, inner=0.5)


def test_what_was_worked_out_from_other_fields_is_worked_out_again():
    assert Look("ring").replace(texture=None) == Look()
    assert Order("steady").replace(kind="exact") == Order("exact")
    assert Order("steady") == Order("steady", tolerance=0.01)


def test_replace_needs_nothing_of_a_users_subclass():
    class Wide(Disc):
        def __init__(self, gain):
            super().__init__(gain * 2)

    assert type(Wide(1).replace(inner=1)) is Disc
    assert Wide(1) == Disc(2) == mock.ANY
