"""A scene file gives the scene that the same settings give in Python."""

import re

import numpy as np
import pytest

from partsort import Bounce, Cylinder, Disc, Effect, Mesh, Orbit, Sphere, io

CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
RAISED = [[0, 0, 2], [1, 0, 2], [0, 1, 3]]
SETTINGS = {
    "orbit = { speed_deg = [90, 200], axis = [0, 0, 1], radius = [[0, 1], [1, 3]] }": {
        "orbit": Orbit((90, 200), axis=(0, 0, 1), radius=[(0, 1), (1, 3)])
    },
    "bounce = { point = [0, 1, 0], normal = [0, -1, 0], friction = 1, most = 2 }": {
        "bounce": Bounce((0, 1, 0), (0, -1, 0), friction=1, most=2)
    },
    "repeat = 0.3": {"repeat_us": 300_000},
    "tint = [[1, 0, 0], [0, 0, 1, 0.5]]": {"tint": [(1, 0, 0), (0, 0, 1, 0.5)]},
    "opacity = [[0, 1], [1, 0]]": {"opacity": [(0, 1), (1, 0)]},
    "shape = { disc = 1, inner = 0.5 }\nradial_speed = [1, 2]": {
        "shape": Disc(1, inner=0.5),
        "radial_speed": (1, 2),
    },
    "shape = { inner = 0, sphere = 2 }": {"shape": Sphere(2, inner=0)},
    "shape = { cylinder = [1, 3], inner = 1 }": {"shape": Cylinder(1, 3, inner=1)},
    f"shape = {{ vertices = {[CORNERS, RAISED]}, triangles = [[0, 1, 2]], times = [0, 1.5] }}": {
        "shape": Mesh([CORNERS, RAISED], [[0, 1, 2]], times_us=[0, 1_500_000])
    },
}
EFFECT = '[[effect]]\nname = "a"\nrate = 50\nlifetime = 1\nspeed = 2\ncone_deg = 30\n'
PLAIN = Effect(50, lifetime_us=10**6, speed=2, cone_deg=30)


def read(folder, lines, top="", **overrides):
    (folder / "a.toml").write_text(f"fps = 24\n{top}\n{EFFECT}{lines}")
    return io.read_scene("a.toml", **overrides)


@pytest.mark.parametrize("lines", SETTINGS, ids=range(len(SETTINGS)))
def test_a_key_is_its_setting(folder, lines):
    live = read(folder, lines).at(24)
    assert live.tolist() == PLAIN.replace(**SETTINGS[lines]).at(10**6).tolist()
    assert live.tolist() != PLAIN.at(10**6).tolist()


def test_a_child_inherits(folder):
    child = '[[effect]]\nparent = "a"\nrate = 9\nlifetime = 1\ninherit = ["tint"]'
    assert set(read(folder, f"tint = [1, 0.5, 0]\n{child}").at(24)["green"]) == {0.5}


def child_with_period(seconds):
    swirl = f"{{ amplitude = 0.1, wavelength = 1, period = {seconds} }}"
    return f'[[effect]]\nparent = "a"\nrate = 9\nlifetime = 1\nturbulence = {swirl}\n'


@pytest.mark.parametrize("rate", [3, 7.5, 33.333, 64, 1234.5678, 200_000])
@pytest.mark.parametrize(
    "lines", ["", "loop = 0.333333", child_with_period(0.7) + child_with_period(0.3)]
)
def test_the_repeat_that_a_refusal_suggests_works(folder, rate, lines):
    with pytest.raises(ValueError, match=r"\(a\): repeat = 1.000001 does not hold") as caught:
        read(folder, f"repeat = 1.000001\n{lines}", overrides={"a.rate": rate})
    (seconds,) = re.findall(r"repeat = ([\d.]+) would do", str(caught.value))
    scene = read(folder, f"repeat = {seconds}\n{lines}", overrides={"a.rate": rate})
    assert scene.effects[0].repeat_us / 10**6 == float(seconds)


INSTANCES = """[[instance]]
[[instance]]
id = 7
start = 0.25
stop = 0.5
position = [1, 2, 3]
rotation = [0, 0, 1, 1]
scale = 2
seed = 18446744073709551615
[[instance]]
start = -1
"""


def test_instances_are_in_seconds_and_each_has_its_own_defaults(folder):
    table = {
        "id": [0, 7, 2],
        "start_us": [0, 250_000, -(10**6)],
        "stop_us": [2**63 - 1, 500_000, 2**63 - 1],
        "position": [(0, 0, 0), (1, 2, 3), (0, 0, 0)],
        "rotation": [(0, 0, 0, 1), (0, 0, 1, 1), (0, 0, 0, 1)],
        "scale": [1, 2, 1],
        "seed": np.array([0, 2**64 - 1, 2], np.uint64),
    }
    live = read(folder, INSTANCES).at(24)
    assert live.tolist() == io.Scene(PLAIN, instances=table).at(24).tolist()
    assert set(live["instance"]) == {0, 2, 7}


@pytest.mark.parametrize("name", ["feet.csv", "feet.ply", "feet.npy", "feet.usda"])
def test_a_point_file_of_instances_is_an_input(folder, command, name):
    if name.endswith("usda"):
        pytest.importorskip("pxr.Usd")
    table = {"x": [1.0, 5.0], "y": [0.0, 0.0], "z": [2.0, 2.0], "start_us": [0, 500_000]}
    table["rotation"] = np.array([(0, 0, 1, 0), (1, 0, 0, 0)], np.float32)
    io.write_points(name, table)
    before = (folder / name).read_bytes()
    live = read(folder, "", f'instances = "{name}"').at(24)
    assert live.tolist() == io.Scene(PLAIN, instances=table).at(24).tolist()
    code, _, error = command(f"bake a.toml --frames 24 -o {name}")
    assert (code, (folder / name).read_bytes()) == (2, before)
    assert "never overwritten" in error


def test_set_reaches_objects_and_instances(folder, command):
    read(folder, f"shape.disc = 1\n{INSTANCES}")
    changes = "a.shape.inner=1 a.orbit.speed_deg=90 a.repeat=0.5 instance.3.start=0.75"
    flags = " ".join(f"--set {change}" for change in changes.split())
    assert command(f"bake a.toml --frames 24 -o out.npy {flags}")[0] == 0
    lines = "shape = { disc = 1, inner = 1 }\norbit.speed_deg = 90\nrepeat = 0.5\n"
    edited = read(folder, lines + INSTANCES.replace("-1\n", "0.75\n"))
    assert np.load("out.npy").tolist() == np.sort(edited.at(24), order="id").tolist()

    (folder / "one.csv").write_text("x,y,z\n4,0,0\n")
    assert len(io.read_scene("a.toml", overrides={"instances": "one.csv"}).instances) == 1
    with pytest.raises(ValueError, match="numbered from 1 to 3"):
        io.read_scene("a.toml", overrides={"instance.4.start": 1})
    renamed = io.read_scene("a.toml", overrides={"a.name": "instance", "instance.drag": 3})
    assert renamed.effects[0].drag == 3


@pytest.mark.parametrize("header", ["X,Y,Z,START_US,SCALE", "x,y,z,Start Us,Scale"])
def test_the_columns_of_instances_may_be_in_any_letter_case(folder, header):
    (folder / "feet.csv").write_text(f"{header}\n1,2,3,250000,2\n")
    instances = read(folder, "", 'instances = "feet.csv"').instances
    assert instances[["start_us", "scale"]].tolist() == [(250_000, 2)]


MISTAKES = {
    "orbit = 90": "orbit: must be a table with keys such as speed_deg",
    "orbit = { speed = 90 }": "did you mean 'speed_deg'?",
    "bounce = { point = [0, 0, 0] }": "bounce: the key 'normal' is missing",
    "repeat = 0": "repeat must be a positive number of seconds, not 0",
    "repeat = 0.03": "a whole number of births; repeat = 0.04 would do",
    "repeat = 1\nbursts = [[0, 1]]": "repeat needs a schedule that is one constant rate, or",
    '[[effect]]\nparent = "a"\nrate = 1\nlifetime = 1\nrepeat = 1': "so it cannot set repeat",
    "shape = { cylinder = 1 }": "cylinder must be [radius, height], not 1",
    "shape = { box = [1, 1, 1], inner = 1 }": "inner does not go with box",
    "shape = { disc = 1, inner = 2 }": "inner must be at most the radius",
    f"shape = {{ vertices = {CORNERS}, triangles = [[0, 1, 2]], times = [0, 1] }}": "of times,",
    f"shape = {{ vertices = {CORNERS}, triangles = [[0, 1, 2]], times = [1, 0] }}": "0 s is not",
    'instances = "feet.csv"': "it goes at the top of the file",
    "[instance]": "headed [[instance]], with two brackets",
    "[[instance]]\n[[instance]]\nid = 0": "[[instance]] 2: the id 0 is taken by [[instance]] 1",
    "[[instance]]\ntime = 1": "[[instance]] 1: unknown key 'time'; did you mean 'start'?",
    "[[instance]]\nstart = 5\nstop = 1": "stop = 1 is before start = 5",
    '[[instance]]\nstart = "soon"': "start (in seconds) must be",
    "[[instance]]\nrotation = [0, 90, 0]": "rotation (x, y, z, w) must be 4 numbers",
    "[[instance]]\nrotation = [0, 0, 0, 0]": "rotation is a zero quaternion",
    "[[instance]]\nscale = -1": "scale must be at least 0",
    "[[instance]]\nposition = [1e39, 0, 0]": "must be under 1e+38",
    "[[instance]]\nid = 2097152": "[[instance]] 1: id must be",
}


@pytest.mark.parametrize("lines", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_gets_one_short_line(folder, lines):
    with pytest.raises(ValueError, match=r"^a.toml: [^\n]{9,160}$") as caught:
        read(folder, lines)
    assert MISTAKES[lines] in str(caught.value)
    assert "_us" not in str(caught.value)
