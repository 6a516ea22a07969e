"""Naming, numbering, overriding and writing a scene."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import partsort
from partsort import Effect, Look, Mesh, Scene, Schedule, Trajectory, io
from partsort.scene.toml.reader import tomllib
from partsort.scene.toml.schema import json_schema
from partsort.testing import strategies

GALLERY = sorted(Path(partsort.__file__).parent.glob("scenes/*.toml"))
pytestmark = pytest.mark.usefixtures("folder")


def effect(**settings):
    return Effect(10, lifetime_us=10**6, **settings)


def gallery(name):
    return io.read_scene(GALLERY[0].with_name(f"{name}.toml"))


def ids(scene):
    return [effect.emitter_id for effect in scene.effects]


# ---- Numbers and families ----


def test_a_scene_numbers_its_effects_and_children_follow():
    a, b = effect(size=1), effect(size=2)
    child = effect(parent=b)
    assert (b.emitter_id, child.emitter_id) == (0, 1)
    scene = Scene([a, b, child, effect(emitter_id=2)])
    assert ids(scene) == [0, 1, 3, 2]
    assert scene.effects[2].parent is scene.effects[1]
    assert ids(Scene([child, a, b])) == [1, 2, 0]
    with pytest.raises(ValueError, match="emitter_id 4 is taken"):
        Scene([effect(emitter_id=4), effect(emitter_id=4, size=2)])


def test_whether_an_id_was_given_is_pickled_but_not_compared():
    assert effect() == effect(emitter_id=0)
    copy = pickle.loads(pickle.dumps(effect()))
    assert ids(Scene([copy, copy])) == [0, 1]


def test_children_are_carried_over_to_a_changed_parent():
    scene = gallery("fireworks")
    rocket, *rest = scene.effects
    moved = scene.replace(effects=[rocket.replace(velocity=(12, 0, 0)), *rest])
    changes = {f"{rocket.name}.velocity": (12, 0, 0)}
    from_file = io.read_scene(GALLERY[0].with_name("fireworks.toml"), overrides=changes)
    assert moved == from_file == scene.override(changes) != scene
    with pytest.raises(ValueError, match="out of date"):
        Scene([rocket.replace(velocity=(12, 0, 0)), *rest])


def test_a_change_reaches_through_a_hidden_parent():
    def family(drag):
        eldest = effect(name="eldest", drag=drag)
        return Scene([eldest, effect(parent=effect(parent=eldest))])

    assert family(0).override({"eldest.drag": 2}) == family(2)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("campfire", {"fps": 30, "camera.fov_y_deg": 20, "effect.1.look.aspect": 2}),
        ("smoke", {"sort.order": "crossfade", "sort.depth_step": 1, "effect.1.color": "#ff8000"}),
        ("rain", {"frames": "3-9", "effect.1.lifetime": [1, 2], "effect.1.rate": 5}),
    ],
)
def test_override_means_what_set_does(name, changes):
    path = GALLERY[0].with_name(f"{name}.toml")
    assert io.read_scene(path).override(changes) == io.read_scene(path, overrides=changes)


def test_override_keeps_what_a_file_cannot_hold_and_names_a_mistake():
    times = np.arange(40) * 10**5
    path = Trajectory(times, np.c_[times, times, times] / 1e6)
    pixels = np.full((2, 2, 4), 9, np.uint8)
    trail = Effect(Schedule.from_distance(path, 5), lifetime_us=10**6, origin=path, look=pixels)
    scene = Scene(trail, order=partsort.sort_particles, instances=np.ones((40, 3)))
    changed = scene.override({"effect.1.per_unit": 9, "instance.40.scale": 2})
    assert changed.effects[0] == trail.replace(rate=Schedule.from_distance(path, 9))
    assert (changed.order, changed.instances["scale"][-1]) == (partsort.sort_particles, 2)
    with pytest.raises(ValueError, match="did you mean 'drag'"):
        scene.override({"effect.1.dragg": 1})


# ---- Arguments ----


@pytest.mark.parametrize(
    ("keyword", "words"),
    [
        ("lifetime", "'lifetime_us'.*microseconds"),
        ("gravity", "'acceleration'"),
        ("bursts", r"Schedule\(bursts="),
        ("loop", r"Schedule\(loop_us="),
    ],
)
def test_a_wrong_keyword_names_the_right_one(keyword, words):
    with pytest.raises(TypeError, match=words):
        Effect(10, **{keyword: 2})


def test_hex_colours_are_srgb():
    levels = np.arange(256) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    tint = effect(tint=[f"#{level:02x}00FF{level:02x}" for level in range(256)]).tint
    np.testing.assert_allclose(tint, np.c_[linear, 0 * levels, np.ones(256), levels], rtol=1e-13)
    assert effect(color=[(0, "#ffffff"), (1, "#00000000")]).color == [
        (0, (1, 1, 1, 1)),
        (1, (0, 0, 0, 0)),
    ]
    with pytest.raises(ValueError, match="#rrggbb"):
        effect(color="red")


def test_a_look_may_be_its_texture():
    assert effect(look="smoke") == effect(look=Look("smoke"))


# ---- Writing ----


def moved_copy(scene):
    for folder in ("here", "there"):
        shutil.rmtree(folder, ignore_errors=True)
    io.write_scene("here/a.toml", scene)
    Path("here").rename("there")
    return io.read_scene("there/a.toml")


@settings(max_examples=60)
@given(strategies.scenes())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_scene_reads_back_from_a_folder_that_has_moved(scene):
    if any(child.parent not in (None, *scene.effects) for child in scene.effects):
        with pytest.raises(ValueError, match="cannot hide a parent"):
            io.write_scene("a.toml", scene)
        assert scene.override({}) == scene
        return
    copy = moved_copy(scene)
    assert (copy, copy.pack()) == (scene, scene.pack())


@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_the_gallery_reads_back_and_is_no_longer_than_it_was(path):
    scene = io.read_scene(path)
    assert moved_copy(scene) == scene
    text = Path("there/a.toml").read_text()
    assert len(text) < len(path.read_text("utf-8"))
    pytest.importorskip("jsonschema").validate(tomllib.loads(text), json_schema())


def test_the_file_has_names_seconds_and_no_defaults():
    rocket = effect(name='a "rocket"', speed=(1, 2.5), turbulence=partsort.Turbulence(1, 2))
    stars = Effect(Schedule(bursts=[(0, 9)]), lifetime_us=250_000, parent=rocket, look="spark")
    camera = partsort.Camera.look_at((0, 1, 5), (0, 1, 0))
    io.write_scene("a.toml", Scene([rocket, stars], camera=camera))
    assert tomllib.loads(Path("a.toml").read_text()) == {
        "fps": 24,
        "camera": {"eye": [0, 1, 5], "target": [0, 1, 0]},
        "effect": [
            {"name": 'a "rocket"', "rate": 10, "lifetime": 1, "speed": [1, 2.5]}
            | {"turbulence": {"amplitude": 1, "wavelength": 2}},
            {"parent": 'a "rocket"', "bursts": [[0, 9]], "lifetime": 0.25, "look": "spark"},
        ],
    }


def test_long_things_go_into_files_beside_it():
    pytest.importorskip("PIL")
    rng, times = np.random.default_rng(1), np.arange(3000) * 33_333
    path = Trajectory(
        times, rng.random((3000, 3)), rotations=rng.normal(size=(3000, 4)), teleports=[7]
    )
    mesh = Mesh(rng.random((2, 30, 3)), rng.integers(0, 30, (50, 3)), times_us=[0, 10**6])
    look = Look(rng.integers(0, 256, (8, 8, 4), np.uint8), sheet=(2, 2), play=3)
    instances = {"position": rng.random((99, 3)), "rotation": rng.normal(size=(99, 4))}
    scene = Scene(effect(origin=path, shape=mesh, look=look), instances=instances)
    assert moved_copy(scene) == scene
    assert len(list(Path("there").iterdir())) == 5
    assert len(Path("there/a.toml").read_text()) < 400
    io.write_scene("there/a.toml", io.read_scene("there/a.toml"))
    assert len(list(Path("there").iterdir())) == 5
    for arrays in Path("there").glob("*.npz"):
        arrays.write_bytes(arrays.read_bytes()[:999])
    with pytest.raises(ValueError, match="npz: it is damaged"):
        io.read_scene("there/a.toml")


def test_what_cannot_be_written_changes_nothing():
    Path("a.toml").write_text("mine")
    with pytest.raises(ValueError, match="function"):
        io.write_scene("a.toml", Scene(effect(), order=partsort.sort_particles))
    with pytest.raises(ValueError, match="written as .toml"):
        io.write_scene("a.ply", Scene(effect()))
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_colours_are_written_as_they_were_typed():
    typed = {"color": [[0, "#ff7c3099"], [1, [1, 0.5, 0]]], "tint": ["#0a0b0c", [2, 2, 2, 0.5]]}
    io.write_scene("a.toml", Scene(effect(**typed)))
    assert tomllib.loads(Path("a.toml").read_text())["effect"][0].items() >= typed.items()


def test_an_effect_is_written_as_a_scene_and_an_override_may_be_a_value():
    swirl = partsort.Turbulence(1, 2)
    io.write_scene("a.toml", effect(turbulence=swirl))
    assert io.read_scene("a.toml") == Scene(effect()).override({"effect.1.turbulence": swirl})


@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_an_effect_can_be_added_to_a_file_whatever_ids_it_states(path):
    added = "\n[[effect]]\nrate = 5\nlifetime = 1\n"
    shutil.copytree(path.parent, "scenes")
    Path("scenes/more.toml").write_text(path.read_text() + 2 * added)
    before, after = io.read_scene(path), io.read_scene("scenes/more.toml")
    assert after.effects[:-2] == before.effects
    assert len(set(ids(after))) == len(before.effects) + 2


def test_an_effect_whose_place_is_stated_by_another_takes_the_lowest_free_id():
    table = "[[effect]]\nrate = 5\nlifetime = 1\n"
    Path("a.toml").write_text(f"fps = 24\n{table}{table}emitter_id = 0\n{table}{table}parent = 1\n")
    scene = io.read_scene("a.toml")
    assert ids(scene) == [1, 0, 2, 3]
    assert scene.effects[3].parent == scene.effects[0]


def test_an_override_takes_a_look():
    look = Look("spark", additive=1)
    assert Scene(effect(name="a")).override({"a.look": look}).effects[0].look == look


def test_write_scene_names_swapped_arguments():
    with pytest.raises(TypeError, match="the path first"):
        io.write_scene(Scene(effect()), "a.toml")
