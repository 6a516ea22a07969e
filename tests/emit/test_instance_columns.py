"""Instances are read under the names that users and hosts give, and a near miss is refused."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support import burst

from partsort import Camera, io

PUFF = burst(1, velocity=(1, 0, 0))
NEVER = 2**63 - 1
QUARTER_TURN = (0, 0, np.sqrt(0.5), np.sqrt(0.5))  # about z


def instances(given):
    return io.Scene(PUFF, instances=given).instances


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"X": [1], "Y": 2, "Z": 3}, {"position": [(1, 2, 3)]}),
        ({"X": [1]}, {"x": [1]}),
        ({"P": [(1, 2, 3)]}, {"position": [(1, 2, 3)]}),
        ({"Pos.x": [1], "Pos.y": 2, "Pos.z": 3}, {"position": [(1, 2, 3)]}),
        (
            {"Start_us": [5000], "Stop US": 9000, "ID": 4},
            {"start_us": 5000, "stop_us": 9000, "id": 4},
        ),
        ({"orientations": [QUARTER_TURN]}, {"rotation": [QUARTER_TURN]}),
        ({"orient": [QUARTER_TURN], "pscale": 2}, {"rotation": [QUARTER_TURN], "scale": 2}),
        ({"scales": [(2, 2, 2)]}, {"scale": [2]}),
        ({"stop_us": [None, 5000]}, {"stop_us": [NEVER, 5000]}),
        ({"x": [1], "speed": 3, "name": "a", "size": 2}, {"x": [1]}),
    ],
)
def test_a_column_is_read_under_another_name(given, meant):
    assert instances(given).tobytes() == instances(meant).tobytes()


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("start_ms", "start_us"),
        ("StartTime", "start_us"),
        ("strat_us", "start_us"),
        ("end", "stop_us"),
        ("rot_w", "rotation"),
        ("rotation_deg", "rotation"),
        ("qx", "rotation"),
        ("scale_x", "scale"),
        ("tx", "position"),
    ],
)
def test_a_near_miss_is_refused(name, meant):
    with pytest.raises(ValueError, match=f"{name!r}.*{meant!r}"):
        instances({name: [1]})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"start_us": [0, 5000], "stop_us": 4999}, "row 1: stop_us 4999 is before start_us 5000"),
        ({"scales": [(1, 1, 1), (1, 2, 1)]}, "row 1: .* not the same along every axis"),
        ({"start_us": [0.0, 2.0]}, "start_us is in microseconds"),
    ],
)
def test_what_cannot_be_meant_is_refused(given, words):
    with pytest.raises(ValueError, match=words):
        instances(given)
    with pytest.raises(ValueError, match=words):
        io.Scene(PUFF).player().frame(
            0, Camera((0, 0, 5), (0, 0, -1)), instances=given | {"id": [0, 1]}
        )


@pytest.mark.parametrize(("cell", "stop_us"), [("7000", 7000), ("", NEVER)])
def test_a_blank_stop_never_stops(folder, cell, stop_us):
    Path("a.csv").write_text(f"x,y,z,start_us,stop_us\n0,0,0,0,\n1,0,0,5000,{cell}\n")
    assert instances("a.csv")["stop_us"].tolist() == [NEVER, stop_us]


def test_stored_data_opens_with_what_is_now_refused(folder):
    Path("a.csv").write_text("x,y,z,start_us,stop_us,rot_w\n0,0,0,5000,1000,1\n")
    Path("a.toml").write_text('fps = 24\ninstances = "a.csv"\n[[effect]]\nrate = 9\nlifetime = 1')
    with pytest.raises(ValueError, match="rot_w"):
        instances("a.csv")
    with pytest.warns(UserWarning, match="a.csv") as caught:
        scene = io.read_scene("a.toml")
    assert len(caught) == 2
    assert pickle.loads(pickle.dumps(scene)).replace(fps=30).instances["stop_us"] == 1000
    assert pickle.loads(pickle.dumps(scene.player()))


def test_a_point_instancer_places_instances_as_usd_does(folder):
    usd, geom = pytest.importorskip("pxr.Usd"), pytest.importorskip("pxr.UsdGeom")
    Path("a.usda").write_text("""#usda 1.0
def PointInstancer "many" {
    float3 xformOp:rotateXYZ = (20, 50, 0)
    float3 xformOp:scale = (3, 3, 3)
    uniform token[] xformOpOrder = ["xformOp:rotateXYZ", "xformOp:scale"]
    point3f[] positions = [(1, 2, 3), (0, 0, 0)]
    quath[] orientations = [(0.5, 0.5, -0.5, 0.5), (0, 0, 1, 0)]
    float3[] scales = [(2, 2, 2), (1, 1, 1)]
    int[] protoIndices = [0, 0]
    rel prototypes = </many/one>
    def Xform "one" {}
}""")
    stage = usd.Stage.Open("a.usda")
    instancer = geom.PointInstancer(stage.GetPrimAtPath("/many"))
    world = instancer.ComputeLocalToWorldTransform(0)
    matrices = instancer.ComputeInstanceTransformsAtTime(0, 0)
    expected = [(matrix * world).Transform((1, 0, 0)) for matrix in matrices]
    live = io.Scene(PUFF, instances="a.usda").at(24)
    np.testing.assert_allclose(live[["x", "y", "z"]].tolist(), expected, atol=0.01)


@pytest.mark.parametrize("name", ["status", "station", "end_color", "start_size", "speed"])
def test_a_column_with_a_meaning_of_its_own_is_left_alone(name):
    assert instances({"x": [1], name: [1]}).tobytes() == instances({"x": [1]}).tobytes()


@pytest.mark.parametrize("name", ["rx", "sx", "pos_y"])
def test_one_part_under_a_name_that_is_not_read_is_refused(name):
    with pytest.raises(ValueError, match=f"'{name}', which is not read"):
        instances({"x": [1], name: [1]})


@pytest.mark.parametrize(
    ("name", "cell"), [("pscale", "-1"), ("pscale", ""), ("orient", "90"), ("orient", "north")]
)
def test_a_scene_file_opens_though_a_hosts_column_is_unfit(folder, name, cell):
    Path("i.csv").write_text(f"x,y,z,{name}\n1,2,3,{cell}\n")
    Path("a.toml").write_text("fps=24\ninstances='i.csv'\n[[effect]]\nrate=1\nlifetime=1")
    with pytest.warns(UserWarning, match=name):
        read = io.read_scene("a.toml").instances
    assert read.tobytes() == instances([(1, 2, 3)]).tobytes()
    with pytest.raises(ValueError, match=name):
        instances("i.csv")


def test_an_instancer_with_no_turns_or_scales_has_its_prims(folder):
    pytest.importorskip("pxr.Usd")
    Path("i.usda").write_text("""#usda 1.0
def PointInstancer "i" {
    point3f[] positions = [(1, 0, 0)]
    int[] protoIndices = [0]
    float xformOp:rotateZ = 90
    float3 xformOp:scale = (2, 2, 2)
    uniform token[] xformOpOrder = ["xformOp:rotateZ", "xformOp:scale"]
    rel prototypes = </i/one>
    def Xform "one" {}
}""")
    (row,) = instances("i.usda")
    np.testing.assert_allclose([*row["rotation"], row["scale"]], [*QUARTER_TURN, 2], atol=1e-6)


def test_a_scene_file_does_not_use_a_scale_that_differs_by_axis(folder):
    Path("i.csv").write_text("x,y,z,scale_x,scale_y,scale_z\n0,0,0,1,2,3\n")
    Path("a.toml").write_text("fps=24\ninstances='i.csv'\n[[effect]]\nrate=1\nlifetime=1")
    with pytest.warns(UserWarning, match="cannot be used"):
        assert io.read_scene("a.toml").instances["scale"].tolist() == [1]
