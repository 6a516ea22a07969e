"""Colours are linear light unless a display is given, except those of Gaussian splats."""

import pickle

import numpy as np
import pytest
from PIL import Image
from support import DATA

import partsort
from partsort import Camera, Effect, Scene, Schedule, io, viz

CAMERA = Camera((0, 0, 5), (0, 0, -1))
PLACE = {"id": [1], "x": 0.0, "y": 0.0, "z": 0.0}
GREY = PLACE | {"size": 900.0, "red": 0.2, "green": 0.2, "blue": 0.2}
HALF_WHITE_SPLAT = PLACE | {"opacity": 0.0}
HALF_WHITE_SPLAT |= {f"f_dc_{axis}": np.sqrt(np.pi) for axis in range(3)}
HALF_WHITE_SPLAT |= {f"scale_{axis}": 5.0 for axis in range(3)}
GREY_EFFECT = Effect(Schedule(bursts=[(0, 1)]), lifetime_us=10**6, size=900, color=(0.2, 0.2, 0.2))
HOW = {"size": (9, 9), "background": (0, 0, 0)}


def middle(source, **options):
    viz.render_frames(source, "a.png", camera=CAMERA, frames=1, **HOW, **options)
    with Image.open("a.png") as picture:
        return picture.getpixel((4, 4))[0]


def test_a_grey_of_a_fifth_is_124(folder, command):
    io.write_scene("a.toml", GREY_EFFECT)
    io.write_points("a.ply", GREY)
    assert "display" not in (folder / "a.toml").read_text()
    assert viz.render(GREY, CAMERA, **HOW).getpixel((4, 4)) == (124, 124, 124)
    assert [middle(source) for source in (GREY, GREY_EFFECT, "a.toml", "a.ply")] == [124] * 4
    io.write_scene("raw.toml", Scene(GREY_EFFECT, display="raw"))
    assert middle("raw.toml") == middle(GREY, display="raw") == 51


def test_splats_blend_as_stored(folder):
    io.write_points("a.splat", HALF_WHITE_SPLAT)
    levels = [middle(HALF_WHITE_SPLAT), middle("a.splat")]
    levels.append(viz.render(HALF_WHITE_SPLAT, CAMERA, **HOW).getpixel((4, 4))[0])
    assert levels == pytest.approx([127.5] * 3, abs=1)
    assert middle(HALF_WHITE_SPLAT, display="srgb") == pytest.approx(188, abs=1)


@pytest.mark.parametrize(("table", "display"), [(GREY, "srgb"), (HALF_WHITE_SPLAT, "raw")])
def test_the_audit_and_the_viewer_agree(table, display):
    def pop(**options):
        frames = [(table, [0]), (table, [])]
        return partsort.audit_pixels(frames, camera=CAMERA, size=(9, 9), **options)["worst"][1]

    assert pop() == pop(display=display) != pop(display="raw" if display == "srgb" else "srgb")
    pytest.importorskip("anywidget")
    assert pickle.loads(pickle.dumps(viz.view(table)))._feed.style.display == display


@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 1 cannot load these arrays")
def test_stored_pickles_keep_their_display():
    def load(name):
        return pickle.loads((DATA / "stored" / f"{name}.pickle").read_bytes())

    displays = [load(f"v{version}/Scene").display for version in (1, 2, 3, 4)]
    assert displays == ["raw", "raw", "srgb", "raw"]
    pytest.importorskip("anywidget")
    assert load("v3/Viewer")._feed.style.display == "raw"
    # A released viewer of a table was made with no display, and then given this state.
    viewer = viz.view(GREY)
    viewer.__setstate__({"version": 3, "frame": 0, "camera": None})
    assert pickle.loads(pickle.dumps(viewer))._feed.style.display == "raw"
