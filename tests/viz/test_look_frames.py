"""Frames and sheets with looks, alpha and a display, from Python and from the command."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import assert_same

import partsort
from partsort import Look, io, viz

SCENE = """
fps = 4
display = "srgb"
camera = { eye = [0, 0, 5], target = [0, 0, 0] }
[[effect]]
rate = 8
lifetime = 1
repeat = 1
size = 1.5
velocity_spread = 0.5
color = [1, 0.5, 0.2, 0.8]
look = { texture = "spark", play = 5, additive = 0.7 }
[[effect]]
rate = 4
lifetime = 1
repeat = 1
velocity_spread = 0.5
look = "ring"
"""
OWN = {0: Look("spark", play=5, additive=0.7), 1: Look("ring")}


@pytest.fixture
def scene(folder):
    Path("a.toml").write_text(SCENE)
    return io.read_scene("a.toml")


def picture(scene, frame, **options):
    live, camera = scene.at(frame), scene.camera_at(frame)
    options = {"look": OWN, "display": "srgb", "size": (40, 30)} | options
    order = partsort.sort_particles(live, camera=camera)
    return np.asarray(viz.render(live, camera, order=order, **options))


def read(path):
    with Image.open(path) as image:
        return np.asarray(image)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--display RAW", {"display": "raw"}),
        ("--background 0 0 0", {"background": (0, 0, 0)}),
        ("--background 1 0.5 0", {"background": (1, 0.5, 0)}),
        ("--alpha", {"background": None}),
        ("--premultiplied", {"background": None, "premultiplied": True}),
        ("--alpha --premultiplied", {"background": None, "premultiplied": True}),
    ],
)
def test_each_flag_gives_its_picture(scene, command, flags, options):
    assert command(f"render a.toml -o a.png --frames 9 --size 40 30 --order exact {flags}")[0] == 0
    assert_same(read("a.png"), picture(scene, 9, **options))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-o a.png --alpha --background 0 0 0", "not allowed with"),
        ("-o a.png --premultiplied --background 0 0 0", "does not go with --background"),
        ("-o a.png --background 255 0 0", "from 0 to 1"),
        ("-o a.png --display aces", "aces"),
        ("-o a.gif --alpha", "GIF has no partial alpha"),
        ("-o a.gif --premultiplied", "GIF has no partial alpha"),
    ],
)
def test_flags_that_conflict_are_refused(scene, command, flags, words):
    code, _, error = command(f"render a.toml --frames 9 {flags}")
    assert code == 2
    assert words in error
    assert [path.name for path in Path().iterdir()] == ["a.toml"]


@pytest.mark.parametrize(
    ("given", "drawn"), [(Look(aspect=2), Look(aspect=2)), ({1: None}, {0: OWN[0]})]
)
def test_a_look_replaces_the_scenes_and_a_dict_amends_them(scene, given, drawn):
    viz.render_frames(scene, "a.png", frames="9", size=(40, 30), order="exact", look=given)
    assert_same(read("a.png"), picture(scene, 9, look=drawn))


def test_a_premultiplied_sheet_holds_one_repeat(scene):
    viz.render_frames(
        scene, "a.png", sheet=(4, 1), size=(40, 30), order="exact", premultiplied=True
    )
    for index, cell in enumerate(np.split(read("a.png").astype(int), 4, axis=1)):
        expected = picture(scene, 400 + index, background=None, premultiplied=True)
        assert np.abs(cell - expected).max() <= 1 < expected.std()


@pytest.mark.parametrize("premultiplied", [False, True])
@pytest.mark.parametrize("additive", [0, 0.98, 1])
@pytest.mark.parametrize("size", [1, 99])
def test_cells_have_clear_edges_and_a_cut_is_reported(
    folder, caplog, premultiplied, additive, size
):
    table = {"x": 0.0, "y": 0.0, "z": 0.0, "size": size, "red": 1.0, "alpha": 0.5}
    options = {"camera": partsort.Camera((0, 0, 5), (0, 0, -1)), "look": Look(additive=additive)}
    viz.render_frames(
        [table] * 4, "a.png", sheet=(2, 2), size=(16, 16), premultiplied=premultiplied, **options
    )
    sheet, edges = read("a.png"), [0, 15, 16, 31]
    assert sheet[8, 8].any()
    shown = sheet if premultiplied else sheet[..., 3]
    assert not shown[edges].any()
    assert not shown[:, edges].any()
    assert ("reach the edge in 4" in caplog.text) == (size == 99)
