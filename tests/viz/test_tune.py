"""The kernel's side of the sliders. tests/hosts/jupyter_lab.py moves real ones."""

import json
import pickle
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from partsort import Camera, Effect, Look, Scene, Schedule, io

viz = pytest.importorskip("partsort.viz")
pytest.importorskip("anywidget")

GALLERY = sorted(Path(str(resources.files("partsort") / "scenes")).glob("*.toml"))
SMOKE = Effect(
    Schedule(60, bursts=[(0, 5)]),
    name="smoke",
    lifetime_us=(500_000, 10**6),
    velocity=(0, 2, 0),
    size=[(0, 0.1), (1, 0.3)],
    color=[(0, (1, 0.5, 0, 0.5)), (1, (0, 0, 1, 0))],
)


def sliders_of(tuner):
    return {own["name"]: own for own in json.loads(json.dumps(tuner.get_state()["_sliders"]))}


def request(tuner, moves, saves=False):
    tuner._handle_custom_msg({"request": "a", "moves": moves, "saves": saves}, [])
    return tuner.get_state()["_tuning"]


@pytest.mark.parametrize(
    ("key", "name", "least_start_most"),
    [
        ("smoke.rate", "smoke.rate", (0, 60, 180)),
        ("effect.1.drag", "smoke.drag", (0, 0, 3)),
        ("smoke.cone_deg", "smoke.cone_deg", (0, 0, 180)),
        ("smoke.spin_deg", "smoke.spin_deg", (-360, 0, 360)),
        ("smoke.opacity", "smoke.opacity", (0, 1, 1)),
        ("smoke.velocity", "smoke.velocity x", (-6, 0, 6)),
        ("smoke.lifetime", "smoke.lifetime least", (0.01, 0.5, 3)),
        ("smoke.color", "smoke.color alpha scale", (0, 1, 2)),
        ("smoke.look.aspect", "smoke.look.aspect", (0.01, 1, 3)),
        ("smoke", "smoke.size scale", (0, 1, 3)),
        ("fps", "fps", (0.1, 24, 72)),
    ],
)
def test_a_slider_has_its_range_from_its_field_and_its_value(key, name, least_start_most):
    tuner = viz.tune(SMOKE, key)
    slider = sliders_of(tuner)[name]
    assert (slider["min"], slider["start"], slider["max"]) == least_start_most
    assert "note" not in request(tuner, {name: slider["min"]})


def test_moves_change_the_scene_and_can_be_undone():
    tuner = viz.tune(SMOKE)
    tuner.frame, camera = 7, tuner.camera
    moves = {"velocity x": 1, "size scale": 3, "color alpha scale": 2, "bursts scale": 1.25}
    for name, setting in moves.items():
        request(tuner, {f"smoke.{name}": setting})
    assert tuner.scene.effects[0] == SMOKE.replace(
        rate=Schedule(60, bursts=[(0, 6)]),
        velocity=(1, 2, 0),
        size=[(0, 0.3), (1, 0.9)],
        color=[(0, (1, 0.5, 0, 1)), (1, (0, 0, 1, 0))],
    )
    assert (tuner.frame, tuner.camera) == (7, camera)
    assert pickle.loads(pickle.dumps(tuner)).scene == tuner.scene
    request(tuner, {name: own["start"] for name, own in sliders_of(tuner).items()})
    assert tuner.scene == Scene(SMOKE)


@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_every_slider_of_the_gallery_changes_its_scene_and_sends_no_texture(path):
    tuner, scene, sizes = viz.tune(path), io.read_scene(path), []
    assert tuner.scene == scene
    tuner._send = lambda _, buffers: sizes.append(sum(map(len, buffers)))
    for name, own in sliders_of(tuner).items():
        assert own["min"] <= own["start"] <= own["max"], name
        assert own["min"] < own["max"], name
    moves = {name: own["start"] for name, own in sliders_of(tuner).items()}
    for name, own in sliders_of(tuner).items():
        if name.endswith(("rate", "drag", "scale", "stretch")):
            setting = round((own["max"] // own["step"] - 1) * own["step"], 9)
            assert "note" not in request(tuner, moves | {name: setting})
            assert tuner.scene != scene, name
    assert max(sizes) < 50_000


def test_a_refused_value_gives_its_reason_and_changes_nothing():
    tuner = viz.tune(SMOKE, "smoke.lifetime", "smoke.drag")
    request(tuner, {"smoke.drag": 2})
    scene, opening = tuner.scene, tuner._opening
    reply = request(tuner, {"smoke.lifetime least": 2})
    assert reply["isError"]
    assert "lifetime must be" in reply["note"]
    assert (tuner.scene, tuner._opening) == (scene, opening)
    assert reply["settings"]["smoke.lifetime least"] == 0.5


def test_a_slider_of_the_camera_returns_to_the_scenes_camera():
    tuner = viz.tune(Scene(SMOKE, camera=Camera((0, 0, 5), (0, 0, -1))), "camera.fov_y_deg")
    tuner.camera = Camera((5, 0, 0), (-1, 0, 0))
    request(tuner, {"camera.fov_y_deg": 20})
    assert tuner.camera == Camera((0, 0, 5), (0, 0, -1), fov_y_deg=20)


def test_effects_with_no_name_of_their_own_go_by_number():
    names = ["smoke", "smoke", None, "camera"]
    tuner = viz.tune(Scene([SMOKE.replace(name=name) for name in names]))
    request(tuner, {f"effect.{number}.velocity x": number for number in range(1, 5)})
    assert [effect.velocity[0] for effect in tuner.scene.effects] == [1, 2, 3, 4]


def test_a_new_source_starts_the_sliders_afresh():
    tuner = viz.tune(SMOKE, "smoke.drag")
    request(tuner, {"smoke.drag": 2})
    tuner.source = SMOKE.replace(drag=5)
    assert tuner.get_state()["_tuning"] == {"settings": {"smoke.drag": 5}}


def test_saving_replaces_no_file(folder):
    texture = np.full((4, 4, 4), 200, np.uint8)
    tuner = viz.tune(SMOKE.replace(look=Look(texture)), "smoke.drag")
    Path("scene-tuned-1.toml").write_text("mine")
    assert request(tuner, {"smoke.drag": 2}, saves=True)["note"].endswith("scene-tuned-2.toml")
    assert Path("scene-tuned-1.toml").read_text() == "mine"
    assert io.read_scene("scene-tuned-2.toml") == tuner.scene


@pytest.mark.parametrize(
    ("source", "key", "message"),
    [
        (SMOKE, "smoke.dreg", "did you mean 'drag'"),
        (SMOKE, "smok.drag", "did you mean 'smoke'"),
        (SMOKE, "smok.look.aspect", "did you mean 'smoke'"),
        (SMOKE, "drag", "as in smoke.drag"),
        (SMOKE, "smoke.drag.x", "smoke.drag is not a table"),
        (SMOKE, "smoke.space", "no number"),
        (SMOKE, "smoke.turbulence.amplitude", "no value to start from"),
        (SMOKE, "smoke.bounce.friction", "no value to start from"),
        (SMOKE, "camera.fov_y_deg", "no value to start from"),
        (SMOKE, ["smoke.drag"], "each key must be"),
        (np.zeros((3, 3)), "fps", "a Scene, an Effect or a scene file"),
    ],
)
def test_bad_arguments_are_refused_at_once(source, key, message):
    with pytest.raises((ValueError, TypeError), match=message):
        viz.tune(source, key)
