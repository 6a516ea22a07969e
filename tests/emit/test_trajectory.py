import pickle

import numpy as np
import pytest
from support import assert_same, rotation_matrices

from partsort import Trajectory

LINE = [(0, 0, 0), (1, 0, 0)]


def about_z(degrees):
    half = np.radians(degrees) / 2
    return np.stack([0 * half, 0 * half, np.sin(half), np.cos(half)], axis=-1)


def test_positions_equal_np_interp():
    rng = np.random.default_rng(0)
    times, points = np.cumsum(rng.integers(1, 99, 37)) - 500, rng.normal(size=(37, 3))
    asked = np.r_[rng.uniform(-900, 2500, 700), times, np.linspace(-900, 2500, 700)]
    expected = np.stack([np.interp(asked, times, axis) for axis in points.T], axis=1)
    path = Trajectory(times, points)
    np.testing.assert_allclose(path.position_at(asked), expected, atol=1e-14)
    assert_same(path.position_at(times), points)
    assert path.position_at([[0, np.inf]]).shape == (1, 2, 3)
    assert path.rotation_at(3).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("scale", [1, -1, 1e-200, -7])
@pytest.mark.parametrize("degrees", [0, 1e-7, 90, 179])
def test_rotation_goes_the_shorter_way_at_a_steady_speed(degrees, scale):
    path = Trajectory([0, 100], LINE, rotations=[about_z(30), about_z(30 + degrees) * scale])
    times = np.array([-5, 0, 10, 50.5, 99, 100, 500])
    expected = about_z(30 + degrees * times.clip(0, 100) / 100)
    np.testing.assert_allclose(
        rotation_matrices(path.rotation_at(times)), rotation_matrices(expected), atol=1e-14
    )


def test_a_teleport_waits_and_then_is_there_at_once():
    turns = about_z(np.array([0, 0, 90, 90]))
    path = Trajectory(
        [0, 10, 20, 30], [(x, 0, 0) for x in (0, 1, 100, 101)], rotations=turns, teleports=[2]
    )
    for each in (path, pickle.loads(pickle.dumps(path))):
        assert each.position_at([5, 10, 19.999, 20, 25])[:, 0].tolist() == [0.5, 1, 1, 100, 100.5]
        np.testing.assert_allclose(each.rotation_at([19.999, 20]), turns[1:3])


@pytest.mark.parametrize("vectors", ["column", "row"])
def test_transforms_give_their_rotation_without_scale_or_mirror(vectors):
    rng = np.random.default_rng(1)
    turns = np.r_[rng.normal(size=(40, 4)), np.eye(4)]
    rotations = rotation_matrices(turns / np.linalg.norm(turns, axis=1, keepdims=True))
    matrices = np.tile(np.eye(4), (44, 1, 1))
    matrices[:, :3, :3] = rotations * rng.uniform((-5, 0.1, 0.1), 5, (44, 1, 3))
    matrices[:, :3, 3] = rng.normal(size=(44, 3))
    path = Trajectory.from_transforms(
        range(44), matrices if vectors == "column" else matrices.swapaxes(1, 2), vectors=vectors
    )
    assert_same(path.positions, matrices[:, :3, 3])
    np.testing.assert_allclose(rotation_matrices(path.rotations), rotations, atol=1e-14)


def test_it_keeps_its_own_copy():
    points = np.array(LINE, float)
    path = Trajectory([0, 2], points)
    points += 9
    assert path.position_at(1).tolist() == [0.5, 0, 0]
    assert not path.positions.flags.writeable


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Trajectory([], []), "at least one"),
        (lambda: Trajectory([5, 5], LINE), "times_us, row 1.*must rise"),
        (lambda: Trajectory([0, 0.5], LINE), "frame_time_us"),
        (lambda: Trajectory([0], LINE), r"positions must have shape \(1, 3\)"),
        (lambda: Trajectory([0], [(0, np.nan, 0)]), "positions, row 0"),
        (
            lambda: Trajectory([0, 1], LINE, rotations=[(0, 0, 0, 1), (0, 0, 0, 0)]),
            "rotations, row 1 is a zero quaternion",
        ),
        (lambda: Trajectory([0, 1], LINE, teleports=[0]), r"teleports\[0\]"),
        (lambda: Trajectory([0, 1], LINE, teleports=[2]), r"teleports\[0\]"),
        (lambda: Trajectory([0, 1], LINE).position_at([np.nan]), "times_us, row 0"),
        (
            lambda: Trajectory.from_transforms([0], [np.diag([0, 0, 0, 1])], vectors="row"),
            "flattens",
        ),
        (
            lambda: Trajectory.from_transforms([0, 1], [np.eye(4)], vectors="row"),
            "matrices holds 1",
        ),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_times_may_carry_the_rounding_of_a_difference():
    path = Trajectory(np.linspace(-1, 1, 21) * 1e6, np.zeros((21, 3)))
    assert path.times_us.tolist() == list(range(-(10**6), 10**6 + 1, 10**5))
