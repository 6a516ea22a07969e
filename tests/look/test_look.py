"""Making a Look: its arguments, its files, and the built-in textures."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from look_oracle import patchwork
from PIL import Image
from support import SECOND, assert_same, sha256

from partsort import Effect, Look, io
from partsort.look import built_in
from partsort.look.look import pixels_of

HASHES = {
    "smoke": "816a330a51a8e4f1",
    "flame": "f389a6780fe3b7ea",
    "spark": "9ad693bdfd4a4380",
    "ring": "bd105576fd002fef",
}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"texture": np.zeros((2, 2, 3), "u1")}, r"\(h, w, 4\)"),
        ({"texture": np.zeros((2, 2, 4))}, "uint8, not float64"),
        ({"texture": np.zeros((0, 2, 4), "u1")}, "2 by 0 pixels"),
        ({"texture": np.zeros((1, 8193, 4), "u1")}, "8,193 by 1 pixels"),
        ({"texture": patchwork(), "sheet": (4, 1)}, "5 by 4 pixels, which is too few"),
        ({"texture": patchwork(), "sheet": (0, 1)}, "sheet"),
        ({"texture": patchwork(), "sheet": (257, 256)}, "at most 65,536 cells"),
        ({"texture": "smoke", "sheet": (2, 2)}, "its own sheet"),
        ({"sheet": (2, 2)}, "needs a texture"),
        ({"texture": "smoke", "play": "loop"}, "play must be"),
        ({"texture": "smoke", "play": -1}, "play"),
        ({"texture": patchwork(), "play": 24}, "needs cells"),
        ({"play": "random"}, "needs cells"),
        ({"additive": 1.5}, "additive"),
        ({"additive": [(0, 0), (1, -1)]}, "additive"),
        ({"aspect": 0}, "aspect"),
        ({"stretch_us": -1}, "stretch_us"),
        ({"normal": (0, 0, 0)}, "normal"),
        ({"normal": (0, 1, 0), "stretch_us": 1}, "not both"),
    ],
)
def test_a_bad_argument_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        Look(**options)


def test_a_bad_file_is_named(folder):
    Path("words.png").write_text("no image")
    Image.new("L", (8193, 1)).save("wide.png")
    Image.fromarray(patchwork(cell=(65, 64))).save("odd.png")
    Path("cut.png").write_bytes(Path("odd.png").read_bytes()[:999])
    for name, words in [
        ("words.png", "cannot be read as an image"),
        ("cut.png", "cannot be read as an image"),
        ("wide.png", "8,193 by 1"),
    ]:
        with pytest.raises(ValueError, match=f"{name}.*{words}"):
            Look(name, sheet=(2, 1))
    with pytest.raises(FileNotFoundError, match="gone.png"):
        Look("gone.png")
    with pytest.raises(FileNotFoundError, match="smoke, flame, spark, ring.*'smok'"):
        Look("smok")


@pytest.mark.parametrize(
    ("mode", "color", "texel"),
    [
        ("RGBA", (1, 2, 3, 4), [1, 2, 3, 4]),
        ("RGB", (1, 2, 3), [1, 2, 3, 255]),
        ("LA", (9, 4), [9, 9, 9, 4]),
        ("I;16", 100 * 257, [100, 100, 100, 255]),
    ],
)
def test_an_image_of_any_mode_is_read(folder, mode, color, texel):
    Image.new(mode, (1, 1), color).save("a.png")
    assert pixels_of(Look("a.png")).tolist() == [[texel]]


def test_a_look_is_a_value_that_keeps_its_own_pixels():
    texture = patchwork()
    look = Look(texture, aspect=2)
    texture[0, 0] += 1
    assert len({look, Look(np.asfortranarray(patchwork()), aspect=2)}) == 1
    assert look not in (Look(texture, aspect=2), Look(patchwork()))
    assert not look.texture.flags.writeable
    assert repr(look) == "Look(texture=<5 by 4 pixels>, aspect=2.0)"
    with pytest.raises(AttributeError):
        look.aspect = 3


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_copies_and_pickles_need_no_file(folder, duplicate):
    Image.fromarray(patchwork(sheet=(2, 1))).save("a.png")
    looks = [
        Look(),
        Look("flame", play=9, additive=[(0, 1), (1, 0)], stretch_us=5),
        Look(patchwork(), normal=(0, 2, 0), aspect=3),
        Look("a.png", sheet=(2, 1), play="random"),
    ]
    Path("a.png").unlink()
    for look in looks:
        twin = duplicate(look)
        assert (twin, repr(twin)) == (look, repr(look))
        scene = io.Scene([Effect(9, lifetime_us=SECOND, look=look)], display="srgb")
        twin = duplicate(scene)
        assert (twin.effects[0].look, twin.display) == (look, "srgb")
        assert_same(twin.at(30), scene.at(30))


# ---- The built-in textures ----


def cells_of(name):
    return built_in.pixels(name).reshape(4, 128, 4, 128, 4).swapaxes(1, 2).reshape(16, 128, 128, 4)


def test_built_in_textures_are_the_same_bytes_everywhere():
    assert {name: sha256(built_in.pixels(name))[:16] for name in built_in.NAMES} == HASHES


@pytest.mark.parametrize("name", built_in.NAMES)
def test_a_built_in_texture_loops_and_leaves_its_edges_clear(name):
    alpha = cells_of(name)[..., 3].astype(float)
    steps = np.abs(alpha - np.roll(alpha, -1, axis=0)).mean(axis=(1, 2))
    assert steps.min() > 0
    assert steps[-1] <= 1.1 * steps[:-1].max()
    assert alpha.max(axis=(1, 2)).min() > 150
    assert not alpha[:, [0, -1]].any()
    assert not alpha[:, :, [0, -1]].any()


# ---- The column `variant` ----

HELD = Look("smoke", play="random")


@pytest.mark.parametrize(
    ("look", "has_variant"),
    [(Look(), False), (Look("smoke"), False), (Look("smoke", play=8), True), (HELD, True)],
)
@pytest.mark.parametrize("options", [{}, {"spin_deg": (0, 90)}])
def test_a_look_adds_only_a_variant_and_only_if_it_draws_cells(look, has_variant, options):
    plain = Effect(50, lifetime_us=SECOND, speed=(1, 2), cone_deg=30, **options)
    before, after = plain.at(SECOND), plain.replace(look=look).at(SECOND)
    assert after.dtype.names == before.dtype.names + ("variant",) * has_variant
    assert all(np.array_equal(before[name], after[name]) for name in before.dtype.names)


def test_variants_are_even_and_loop(every_runtime):
    effect = Effect(20_000, lifetime_us=SECOND, repeat_us=SECOND, size_scale=(1, 2), look=HELD)
    now, later = effect.at(2 * SECOND), effect.at(3 * SECOND)
    variants = now["variant"]
    assert_same(later["variant"], variants)
    assert not np.isin(later["id"], now["id"]).any()
    assert variants.dtype == np.float32
    assert 0 <= variants.min() < variants.max() < 1
    assert np.abs(np.bincount((variants * 16).astype(int)) - 1250).max() < 150
    assert abs(np.corrcoef(variants, now["size"])[0, 1]) < 0.03
    assert sha256(variants)[:16] == "536d41c692bf49fb"


@pytest.mark.parametrize("instances", [None, {"id": [0]}])
def test_a_scene_keeps_each_effects_variants(instances):
    held = Effect(30, lifetime_us=SECOND, look=HELD, emitter_id=1)
    live = io.Scene([Effect(20, lifetime_us=SECOND), held], fps=1, instances=instances).at(5)
    assert_same(live["variant"][live["emitter_id"] == 1], held.at(5 * SECOND)["variant"])
