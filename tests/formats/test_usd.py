import sys

import numpy as np
import pytest
from support import assert_same, assert_same_table, run_python

import partsort
from partsort import io

Usd = pytest.importorskip("pxr.Usd")

STAGE = """#usda 1.0
( timeCodesPerSecond = 24 )
def Xform "arm" {
    float xformOp:rotateZ.timeSamples = { 0: 0, 24: 360 }
    uniform token[] xformOpOrder = ["xformOp:rotateZ"]
    def Xform "hand" {
        double3 xformOp:translate.timeSamples = { 0: (1, 0, 0), 24: (1, 0, 24) }
        float3 xformOp:scale = (2, 2, 2)
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
        def Camera "eye" {
            float focalLength = 10
            float verticalAperture = 20
        }
        def Points "dust" {
            point3f[] points.timeSamples = {
                0: [], 6: [(1, 0, 0), (0, 0, 1)], 8: [(3, 0, 0), (0, 0, 1)]
            }
            int[] primvars:id.timeSamples = { 0: [], 6: [9, 4], 8: [9, 4] }
            vector3f[] velocities.timeSamples = { 0: [], 6: [(1, 0, 0), (0, 1, 0)] }
            float[] widths = [0.25]
            color3f[] primvars:displayColor = [(1, 0, 0)]
            float[] primvars:heat = [5, 7]
            int[] primvars:heat:indices.timeSamples = { 0: [], 6: [1, 1] }
        }
    }
}
def Points "other" {
    point3f[] points = [(0, 0, 0)]
}
"""


@pytest.fixture
def stage(folder):
    (folder / "a.usda").write_text(STAGE)
    return "a.usda"


def test_points_are_in_world_space_under_animated_parents(stage):
    points = io.read_points(stage, frame=6, prim="/arm/hand/dust")
    expected = {
        "x": [0, 0],
        "y": [3, 1],
        "z": [6, 8],
        "id": [9, 4],
    }
    # Their own velocities turned, plus those of the arm: 2 pi radians about z, and 24 up, a second.
    expected |= {"vx": [-6 * np.pi, -2 - 2 * np.pi], "vy": [2, 0], "vz": 24}
    expected |= {"size": 0.5, "red": 1, "green": 0, "blue": 0, "heat": 7}
    assert set(points.dtype.names) == set(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(points[name], values, atol=1e-3 if name[0] == "v" else 1e-6)
    assert set(io.read_points(stage, frame=0, prim="dust").dtype.names) == set(expected)
    assert io.read_points(stage, frame=7, prim="dust")["z"].tolist() == [7, 9]
    assert io.read_points(stage, prim="other").dtype.names == ("x", "y", "z")


@pytest.mark.parametrize(
    ("read", "options", "message"),
    [
        (io.read_points, {}, "several Points.*/arm/hand/dust, /other"),
        (io.read_points, {"prim": "/arm"}, "no Points prim '/arm'; it has /arm/hand/dust"),
        (io.read_points, {"prim": "dust"}, "animated from frame 0 to 8"),
        (io.read_points, {"prim": "dust", "frame": 9}, "no frame 9"),
        (io.read_points, {"prim": "dust", "frame": 3}, "different particles"),
        (io.read_camera, {}, "animated from frame 0 to 24"),
        (io.read_trajectory, {}, "several.*/arm, /arm/hand"),
        (io.read_trajectory, {"prim": "hand", "teleports": [30]}, "frame 30 is outside"),
    ],
)
def test_an_unclear_request_is_refused_with_the_choices(stage, read, options, message):
    with pytest.raises(ValueError, match=f"a.usda: .*{message}"):
        read(stage, **options)


def test_a_camera_under_animated_parents(stage):
    camera = io.read_camera(stage, frame=6)
    np.testing.assert_allclose(
        [*camera.eye, *camera.forward, *camera.up, camera.fov_y_deg],
        [0, 1, 6, 0, 0, -1, -2, 0, 0, 90],
        atol=1e-6,
    )


@pytest.mark.parametrize(("fps", "start_frame"), [(None, 6), (48, 12)])
def test_a_trajectory_follows_a_turning_parent_between_its_keys(stage, fps, start_frame):
    path = io.read_trajectory(stage, prim="eye", fps=fps, start_frame=start_frame)
    seconds = np.linspace(0, 1, 77)
    times, turn = (seconds - 0.25) * 1e6, 2 * np.pi * seconds
    np.testing.assert_allclose(
        path.position_at(times), np.c_[np.cos(turn), np.sin(turn), 24 * seconds], atol=1e-3
    )
    np.testing.assert_allclose(np.abs(path.rotation_at(times)[:, 2]), np.sin(turn / 2), atol=1e-5)


def test_a_teleport_is_the_frame_that_it_reaches(stage):
    path = io.read_trajectory(stage, prim="hand", teleports=[12])
    assert path.position_at([480_000, 499_999, 500_000])[:, 2].tolist() == [11, 11, 12]


@pytest.mark.parametrize("name", ["a.usd", "a.usda", "a.usdc"])
def test_columns_come_back_with_their_values(folder, name):
    live = partsort.Effect(9, lifetime_us=10**6, origin_radius=1, color=(1, 0.5, 0, 0.25)).at(10**6)
    table = {name: live[name] for name in live.dtype.names} | {"id": live["id"] + 2**62}
    table |= {
        "uv": np.ones((9, 2), "f4"),
        "wide": np.arange(45).reshape(9, 5),
        "tag": ['a"b'] * 9,
        "small": np.int8([-1] * 9),
    }
    io.write_points(name, table)
    points = io.read_points(name)
    assert set(points.dtype.names) == set(table)
    assert_same_table(points[list(table)], table)


def test_a_rewritten_file_is_read_afresh(stage, folder):
    held_by_the_host = Usd.Stage.Open(stage)
    io.write_points(stage, {"x": [7], "y": 0, "z": 0})
    assert_same(io.read_points(stage)["x"], [7])
    assert held_by_the_host.GetPrimAtPath("/arm")


@pytest.mark.parametrize("name", ["a.usda", "a.usdc"])
def test_a_truncated_file_is_refused_by_name(folder, name):
    io.write_points(name, {"position": np.random.default_rng(0).random((99, 3), "f4")})
    whole = (folder / name).read_bytes()
    for size in (0, 20, len(whole) // 2, len(whole) - 9):
        (folder / name).write_bytes(whole[:size])
        with pytest.raises(ValueError, match=f"{name}: .*truncated"):
            io.read_points(name)


def test_a_missing_extra_gives_its_install_command(stage, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "pxr.Usd", None)
    code, _, error = command(f"audit {stage}")
    assert code == 2
    assert error.endswith('pip install "partsort[usd]"\n')


def test_the_first_read_in_a_new_process(stage):
    run_python(f"from partsort import io; assert len(io.read_points('{stage}', prim='other')) == 1")


def test_splats_in_usd_are_refused_as_such(folder):
    (folder / "a.usda").write_text('#usda 1.0\ndef ParticleField3DGaussianSplat "tree" {}\n')
    with pytest.raises(ValueError, match="/tree is a ParticleField3DGaussianSplat.*not read"):
        io.read_points("a.usda")
