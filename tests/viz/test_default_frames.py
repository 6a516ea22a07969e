"""The frames and the camera that a picture has when none are asked for."""

import numpy as np
import pytest
from support import assert_same, without_clear_colors

from partsort import Camera, Effect, Schedule, Trajectory, io

viz = pytest.importorskip("partsort.viz")
Image = pytest.importorskip("PIL.Image")

S = 10**6
PATH = Trajectory([0, 5 * S], [(0, 0, 0), (10, 0, 0)])
POP = Effect(Schedule(bursts=[(0, 5)]), lifetime_us=S)
JET = Effect(40, lifetime_us=S, origin=PATH, velocity=(0, 2, 0), size=0.5)
STARS = Effect(
    Schedule(bursts=[(0, 3)]), lifetime_us=2 * S, parent=POP, trigger="death", emitter_id=1
)


def count_of(source):
    return viz.render_frames(source, size=(4, 4)).frames


@pytest.mark.parametrize(
    ("source", "count"),
    [
        (Effect(Schedule(bursts=[(0, 5), (3 * S, 5)]), lifetime_us=S), 96),
        (Effect(Schedule([(0, 10), (11 * S, 0)]), lifetime_us=S), 288),
        (Effect(Schedule.from_distance(PATH, 9), lifetime_us=300_000, origin=PATH), 128),
        (io.Scene([POP, STARS]), 72),
        (io.Scene(POP, instances={"start_us": [0, 2 * S]}), 72),
        (io.Scene(JET, instances={"stop_us": [S // 2]}), 36),
    ],
)
def test_a_scene_that_ends_is_shown_to_its_end(source, count):
    assert count_of(source) == count
    scene = source if isinstance(source, io.Scene) else io.Scene(source)
    assert len(scene.at(count - 2))
    assert not any(len(scene.at(frame)) for frame in range(count + 1, count + 200))


@pytest.mark.parametrize(
    ("source", "count"),
    [
        (Effect(10, lifetime_us=S), 48),
        (Effect(10, lifetime_us=300_000, origin=PATH), 120),
        (Effect(Schedule(bursts=[(0, 5)], loop_us=3 * S), lifetime_us=S), 72),
        (Effect(10, lifetime_us=S, repeat_us=4 * S), 96),
        (Effect(Schedule([(0, 1), (3 * S, 9)]), lifetime_us=S), 72),
    ],
)
def test_a_scene_with_no_end_plays_once_and_for_two_lifetimes(source, count):
    assert count_of(source) == count


@pytest.mark.parametrize("kind", ["effect", "scene", "list", "cache", "immortal"])
def test_the_choice_of_frames_does_not_move_the_camera(folder, kind):
    scene = io.Scene(JET, frames="1-60")
    source = {
        "effect": JET,
        "scene": scene,
        "list": [scene.at(frame) for frame in range(60)],
        "cache": "c.##.npy",
        "immortal": JET.replace(lifetime_us=10**15),
    }[kind]
    if kind == "cache":
        io.bake(scene, source)
    for name, frames in (("a", "1-24"), ("b", "1-48")):
        viz.render_frames(source, f"{name}.##.png", frames=frames, size=(48, 32))
    assert Image.open("a.20.png").getcolors(1) is None
    assert_same(Image.open("a.20.png"), Image.open("b.20.png"))


@pytest.mark.parametrize(("last", "step"), [(48, 3), (24, 1.5)])
def test_a_sheet_spreads_its_cells_over_frames_that_were_not_asked_for(folder, last, step):
    scene = io.Scene(JET, frames=f"1-{last}", camera=Camera.look_at((2, 1, 9), (2, 1, 0)))
    viz.render_frames(scene, "a.png", sheet=(4, 4), size=(32, 32), order="rows")
    cells = without_clear_colors(Image.open("a.png")).reshape(4, 32, 4, 32, 4).swapaxes(1, 2)
    how = {"size": (32, 32), "background": None, "display": scene.display}
    for index, cell in enumerate(cells.reshape(16, 32, 32, 4)):
        picture = viz.render(scene.at(1 + index * step), scene.camera, **how)
        assert_same(cell, without_clear_colors(picture))


def test_a_sheet_of_a_list_takes_whole_frames(folder):
    dots = [{"x": [0.0], "y": 0, "z": 0, "size": 1, "alpha": (n + 1) / 10} for n in range(10)]
    viz.render_frames(dots, "a.png", sheet=(4, 1), size=(65, 65))
    peaks = np.asarray(Image.open("a.png"))[32, 32::65, 3]
    assert np.rint(peaks / 25.5).tolist() == [1, 3, 6, 8]
