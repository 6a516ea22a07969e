"""With no frames, the sheet of effects that repeat is one filled repeat."""

import numpy as np
import pytest
from PIL import Image
from support import without_clear_colors

import partsort
from partsort import io, viz

CAMERA = partsort.Camera((0, 1, 5), (0, 0, -1))
SIZE = (48, 48)
RED = partsort.Effect(
    40, lifetime_us=900_000, speed=2, cone_deg=30, size=0.4, color=(1, 0, 0), repeat_us=200_000
)
BLUE = RED.replace(color=(0, 0, 1), emitter_id=1, repeat_us=300_000)
TRAIL = partsort.Effect(5, lifetime_us=700_000, parent=RED, size=0.2, emitter_id=2)


def cells(source, **options):
    viz.render_frames(source, "a.png", sheet=(3, 2), size=SIZE, order="exact", **options)
    sheet = without_clear_colors(Image.open("a.png"))
    return [cell for row in np.split(sheet, 2) for cell in np.split(row, 3, axis=1)]


def picture(scene, frame):
    live = scene.at(frame)
    order = partsort.sort_particles(live, camera=CAMERA)
    return without_clear_colors(viz.render(live, CAMERA, size=SIZE, order=order, background=None))


@pytest.mark.parametrize("instances", [None, {"start_us": [0, 2_350_000], "x": [-1.0, 1.0]}])
@pytest.mark.parametrize("camera", [CAMERA, [CAMERA] * 6])
def test_the_cell_after_the_last_would_be_the_first(folder, instances, camera):
    scene = io.Scene([RED, BLUE, TRAIL], fps=10, start_frame=7, frames="1-99", instances=instances)
    sheet = cells(scene, camera=camera)
    # The common repeat is 0.6 s, or six frames. Frame 607 is a hundred of them from the start.
    for index, cell in enumerate([*sheet, sheet[0]]):
        assert np.abs(cell - picture(scene, 607 + index)).max() <= 1
    assert np.abs(sheet[0] - sheet[3]).max() > 100


def test_the_cells_are_even_in_time_whatever_the_rate(folder, command):
    effect = "[[effect]]\nrate = 40\nlifetime = 1\nspeed = 2\ncone_deg = 30\nrepeat = 0.6"
    sheets = []
    for fps in (10, 23.976):
        (folder / "a.toml").write_text(f"fps = {fps}\n{effect}")
        assert command("render a.toml -o a.png --sheet 7 1 --size 48 48")[0] == 0
        sheets.append(np.asarray(Image.open("a.png")))
    assert np.array_equal(*sheets)
    assert all(cell[..., 3].any() for cell in np.split(sheets[0], 7, axis=1))


def test_frames_that_are_asked_for_stand(folder):
    assert np.array_equal(cells(RED, frames="3-4", camera=CAMERA)[1], picture(io.Scene(RED), 4))


@pytest.mark.parametrize(
    "changes",
    [{"effects": [RED, BLUE.replace(repeat_us=None)]}, {"instances": {"stop_us": [10**6]}}],
)
def test_a_scene_that_does_not_repeat_keeps_its_frames(folder, changes):
    scene = io.Scene(RED, frames="3-4").replace(**changes)
    assert np.array_equal(cells(scene, camera=CAMERA)[1], picture(scene, 4))
