"""Looks in scene files, and textures as the inputs of jobs."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from look_oracle import patchwork
from PIL import Image
from support import SECOND, assert_same

import partsort
from partsort import Effect, Look, io, viz

SCENE = """
fps = 10
frames = "11-13"
display = "sRGB"
[camera]
eye = [0, 0, 4]
target = [0, 0, 0]
[[effect]]
name = "puffs"
rate = 20
lifetime = 1
size = 1.5
velocity_spread = 2
look = { texture = "art/puff.png", sheet = [2, 1], play = "Random", additive = [[0, 1], [1, 0]] }
[[effect]]
rate = 5
lifetime = 1
velocity_spread = 2
look = { texture = "Spark", stretch = 0.05, aspect = 2 }
[[effect]]
rate = 5
lifetime = 1
look = "ring"
"""
PUFF = patchwork(0, (2, 1), (64, 64))


@pytest.fixture
def shot(folder):
    Path("shot/art").mkdir(parents=True)
    Image.fromarray(PUFF).save("shot/art/puff.png")
    Path("shot/a.toml").write_text(SCENE)
    return "shot/a.toml"


def test_a_scene_file_holds_looks_with_textures_beside_it(shot):
    scene = io.read_scene(shot)
    assert [effect.look for effect in scene.effects] == [
        Look(PUFF, sheet=(2, 1), play="random", additive=[(0, 1), (1, 0)]),
        Look("spark", stretch_us=50_000, aspect=2),
        Look("ring"),
    ]
    assert scene.display == scene.replace(fps=5).display == "srgb"
    assert io.read_scene(shot, overrides={"puffs.look.aspect": 3}).effects[0].look.aspect == 3


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("puff.png", "gone.png", "gone.png"),
        ("art/puff.png", "a.toml", "look.*a.toml cannot be read as an image"),
        ("[2, 1]", "[99, 1]", "look.*puff.png.*too few"),
        ("stretch =", "strech =", "strech.*stretch"),
        ('"ring"', "3", "look"),
        ('"ring"', '"rnig"', "rnig"),
        ('"Spark"', "[1]", "texture"),
        ('"sRGB"', '"aces"', "display"),
    ],
)
def test_a_fault_is_one_line_that_names_it(shot, command, old, new, words):
    Path(shot).write_text(SCENE.replace(old, new))
    with pytest.raises((ValueError, TypeError, OSError), match=words):
        io.read_scene(shot)
    code, _, error = command(f"render {shot} -o a.gif")
    assert (code, error.count("\n")) == (2, 1)


def test_no_picture_overwrites_a_texture(shot):
    path = Path("shot/art/puff.png")
    before, look = path.read_bytes(), Look(path)
    plain = Effect(9, lifetime_us=SECOND)
    for source, given in [
        (shot, None),
        (shot, Look()),
        (plain.replace(look=look), None),
        (plain, look),
        (plain, {0: look}),
    ]:
        with pytest.raises((ValueError, OSError), match="input"):
            viz.render_frames(source, path, frames="9", look=given)
    assert path.read_bytes() == before


def test_resume_minds_a_textures_pixels_and_not_its_place(shot):
    io.bake(shot, "out/#.npy", frames="11")
    Path("shot").rename("moved")
    Image.fromarray(PUFF).save("moved/art/puff.png", compress_level=0)
    assert len(io.bake("moved/a.toml", "out/#.npy", frames="11-12", resume=True)) == 1
    Image.fromarray(PUFF[::-1]).save("moved/art/puff.png")
    with pytest.raises(ValueError, match="another scene"):
        io.bake("moved/a.toml", "out/#.npy", resume=True)


def test_workers_are_sent_no_pixels_and_bake_the_same_frames(shot):
    sent_bytes = []

    class Pickling(ThreadPoolExecutor):
        def submit(self, *call):
            sent = pickle.dumps(call)
            sent_bytes.append(len(sent))
            return super().submit(*pickle.loads(sent))

    scene = io.read_scene(shot)
    child = Effect(3, lifetime_us=SECOND, parent=scene.effects[0], emitter_id=9, look=Look(PUFF))
    scene = scene.replace(effects=[*scene.effects, child])
    Path("shot/art/puff.png").unlink()
    with Pickling(1) as executor:
        there = io.bake(scene, "there/#.npy", executor=executor)
    here = io.bake(scene, "here/#.npy")
    assert [path.read_bytes() for path in there] == [path.read_bytes() for path in here]
    assert "variant" in io.read_points(there[0]).dtype.names
    assert max(sent_bytes) < PUFF.nbytes / 4
    assert scene.effects[-1].parent.look.sheet == (2, 1)


@pytest.mark.parametrize("suffix", ["ply", "csv", "npy"])
def test_a_cache_is_drawn_as_its_scene_is(shot, suffix):
    scene = io.read_scene(shot)
    live, looks = scene.at(12), {effect.emitter_id: effect.look for effect in scene.effects}
    io.write_points(f"a.{suffix}", live)
    first, second = (
        np.asarray(viz.render(table, scene.camera_at(12), look=looks, size=(48, 48)), int)
        for table in (live, io.read_points(f"a.{suffix}"))
    )
    assert np.abs(first - second).max() <= 1 < first.std()


def test_audits_see_a_scenes_looks_and_display(shot):
    scene = io.read_scene(shot)
    camera = scene.camera_at(11)
    looks = {effect.emitter_id: effect.look for effect in scene.effects}
    tables = [scene.at(frame) for frame in (11, 12)]
    frames = [(table, partsort.sort_particles(table, camera=camera)) for table in tables]
    expected = partsort.audit_pixels(frames, camera=camera, look=looks, display="srgb")
    assert_same(io.audit_files(shot, frames="11-12", pixels=True)["worst"], expected["worst"])

    def worst(**options):
        return viz.compare_orders(shot, "exact", frames="11-12", **options)["worst"][0]

    assert worst() == expected["worst"].max() > 1
    assert worst(display="raw", size=(64, 48)) != worst(size=(64, 48))
    assert worst(look=Look(additive=1), size=(64, 48)) < 0.01
