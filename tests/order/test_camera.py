import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same

from partsort import Camera, sort_particles
from partsort.testing import reference

points = st.tuples(*[st.floats(-1e6, 1e6)] * 3)
directions = st.tuples(*[st.floats(-9, 9, width=32)] * 3).filter(any)


@given(st.lists(points), points, directions, st.sampled_from(["view", "radial"]))
def test_depth_equals_the_reference(cloud, eye, forward, metric):
    depths = Camera(eye, forward).depth(cloud, metric=metric)
    assert depths.dtype == np.float32
    assert depths.tolist() == [reference.depth(p, eye, forward, metric=metric) for p in cloud]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_many_points_equal_numpy(dtype, every_runtime):
    cloud = (np.random.default_rng(0).normal(size=(70_003, 3)) * 100).astype(dtype)
    camera = Camera((1.5, -2, 9), (0.3, 0.1, -1))
    x, y, z = (cloud.astype("f8") - camera.eye).T
    fx, fy, fz = camera.forward
    assert_same(camera.depth(cloud), (x * fx + y * fy + z * fz).astype("f4"))
    assert_same(camera.depth(cloud, metric="radial"), np.sqrt(x * x + y * y + z * z).astype("f4"))


@pytest.mark.parametrize("length", [1e-300, 1e300])
def test_forward_may_have_any_length(length):
    assert Camera((0, 0, 0), (0, 0, -length)).forward == (0, 0, -1)


@pytest.mark.parametrize("vectors", ["column", "row"])
@pytest.mark.parametrize(("forward_axis", "up_axis"), [("-z", "+y"), ("+z", "-y"), ("+x", "+z")])
def test_matrices_give_the_camera_whose_depth_is_the_local_coordinate(
    vectors, forward_axis, up_axis
):
    rng = np.random.default_rng(1)
    transform = np.eye(4)
    transform[:3] = np.c_[np.linalg.qr(rng.normal(size=(3, 3)))[0] * 2, [3, 4, 5]]
    view = np.linalg.inv(transform)
    cloud = rng.normal(size=(9, 3))
    local = np.c_[cloud, np.ones(9)] @ view.T
    expected = 2 * int(forward_axis[0] + "1") * local[:, "xyz".index(forward_axis[1])]
    axes = {"forward_axis": forward_axis, "up_axis": up_axis, "vectors": vectors}
    for make, matrix in ((Camera.from_transform, transform), (Camera.from_view_matrix, view)):
        camera = make(matrix if vectors == "column" else matrix.T, **axes)
        np.testing.assert_allclose(camera.depth(cloud), expected, rtol=1e-6)
        np.testing.assert_allclose(
            camera.up, int(up_axis[0] + "1") * transform[:3, "xyz".index(up_axis[1])]
        )


MOVED = np.array([[1, 0, 0, 3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Camera((0, 0, 0), (0, 0, 0)), "forward"),
        (lambda: Camera((0, np.nan, 0), (0, 0, 1)), r"eye\[1\]"),
        (lambda: Camera((0, 0), (0, 0, 1)), "eye must be 3 numbers"),
        (lambda: Camera((0, 0, 0), (0, 0, 1), fov_y_deg=180), "fov_y_deg"),
        (lambda: Camera.look_at((1, 1, 1), (1, 1, 1)), "eye and target"),
        (
            lambda: Camera.from_transform(MOVED, forward_axis="-z", vectors="row"),
            "vectors='column'",
        ),
        (lambda: Camera.from_transform(MOVED, forward_axis="z", vectors="column"), "forward_axis"),
        (lambda: Camera.from_transform(MOVED, forward_axis="-y", vectors="column"), "same axis"),
        (lambda: Camera.from_transform(np.eye(3), forward_axis="-z", vectors="row"), r"\(4, 4\)"),
        (
            lambda: Camera.from_view_matrix(
                np.diag([1, 0, 1, 1]), forward_axis="-z", vectors="row"
            ),
            "inverted",
        ),
        (lambda: Camera((0, 0, 0), (0, 0, 1)).depth([(1, 2)]), r"\(n, 3\)"),
        (lambda: Camera((0, 0, 0), (0, 0, 1)).depth([(1, 2, 3)], metric="z"), "metric"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@given(points, directions)
def test_copies_and_reprs_keep_every_bit(eye, forward):
    camera = Camera(eye, forward, fov_y_deg=30)
    assert {copy.copy(camera), pickle.loads(pickle.dumps(camera)), eval(repr(camera))} == {camera}


OPENGL = {"forward_axis": "-z", "vectors": "column"}


def test_a_view_of_an_unevenly_scaled_model_sorts_by_its_depth_row():
    half = 0.5**0.5
    view = [[1, 0, 0, 0], [0, half, -half, 0], [0, half, half, -20 * half], [0, 0, 0, 1]]
    camera = Camera.from_view_matrix(view @ np.diag([1, 1 / 4, 4, 1]), **OPENGL)
    pair = {"id": [0, 1], "position": [(0, 2, 0), (0, 0, 1)]}
    assert sort_particles(pair, camera=camera).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("forward_axis", ["-z", "+z", "+x"])
def test_depth_under_shear_and_mirroring_follows_the_depth_row(seed, forward_axis):
    rng = np.random.default_rng(seed)
    view = np.r_[rng.normal(size=(3, 4)), [[0, 0, 0, 1]]]
    row = int(forward_axis[0] + "1") * view["xyz".index(forward_axis[1])]
    cloud = rng.normal(size=(9, 3))
    expected = (cloud @ row[:3] + row[3]) / np.linalg.norm(row[:3])
    axes = OPENGL | {"forward_axis": forward_axis}
    np.testing.assert_allclose(
        Camera.from_view_matrix(view, **axes).depth(cloud), expected, 0, 1e-5
    )


@pytest.mark.parametrize("scale", [1, 3, (1, 5, -0.2)])
def test_a_rounded_view_with_no_shear_looks_along_its_inverses_own_column(scale):
    view = np.eye(4, dtype="f4")
    view[:3, :3] = (np.linalg.qr(np.random.default_rng(2).normal(size=(3, 3)))[0] * scale).T
    column = -np.linalg.inv(view.astype("f8"))[:3, 2]
    forward = Camera.from_view_matrix(view, **OPENGL).forward
    np.testing.assert_allclose(forward, column / np.linalg.norm(column), 0, 1e-14)
