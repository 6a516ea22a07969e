"""Sprites with looks, against the definition."""

import itertools

import numpy as np
import pytest
from look_oracle import (
    SIZE,
    cloud,
    decoded,
    encoded,
    patchwork,
    picture,
    rendered,
    without,
)
from PIL import Image
from support import assert_same, sha256

import partsort
from partsort import Camera, Look, _core, viz
from partsort.base.table import Table
from partsort.draw.quads import variants_for
from partsort.draw.style import levels_of, linear_of, srgb_of

ABOVE = Camera((1, 3, 3), (-1, -3, -3))
CAMERAS = {
    "perspective": ABOVE,
    "rolled and shifted": Camera((1, 3, 3), (-1, -3, -3), up=(1, 1, 0), shift=(0.2, -0.1)),
    "ortho": Camera((1, 3, 3), (-1, -3, -3), ortho_height=4),
    "ortho and shifted": Camera((1, 3, 3), (-1, -3, -3), ortho_height=4, shift=(-0.1, 0.2)),
}
#: In a picture of 32 by 32, a unit is a pixel.
FLAT = Camera((0, 0, 5), (0, 0, -1), ortho_height=32)
WHITE = {"x": 0.0, "y": 0.0, "z": 0.0, "red": 1.0, "green": 1.0, "blue": 1.0, "alpha": 1.0}
SOLID = np.full((1, 1, 4), 255, "u1")
FIRE = Look(patchwork(1, (3, 2)), sheet=(3, 2), additive=[(0.1, 1), (0.6, 0)])
MIXED = {
    0: FIRE,
    1: Look(patchwork(2), stretch_us=100_000, additive=1),
    2: Look(patchwork(3, (1, 3)), sheet=(1, 3), play=5, normal=(0, 1, 1)),
}


def flat(table, look, **options):
    return rendered(
        WHITE | table, FLAT, look, **{"size": (32, 32), "background": (0, 0, 0)} | options
    )


def assert_near(actual, expected, levels=1.0):
    assert np.ptp(expected, axis=(0, 1)).max() > 20, "there is nothing to compare"
    assert np.abs(actual - expected).max() <= levels


def assert_as_defined(table, camera, look, **options):
    assert_near(rendered(table, camera, look, **options), picture(table, camera, look, **options))


# ---- Quads ----


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"aspect": 1.7},
        {"aspect": 0.6, "stretch_us": 150_000},
        {"normal": (0, 1, 0)},
        {"normal": (0, -3, 0), "aspect": 1.5},
        {"normal": (1, 1, 2)},
        {"normal": (0, -1, -1)},
    ],
    ids=str,
)
def test_quads_lie_as_defined(camera, shape):
    assert_as_defined(cloud(), camera, Look(patchwork(), **shape))


def test_a_texture_is_upright_and_turns_anticlockwise():
    texture = np.zeros((2, 2, 4), "u1")
    texture[0, 1] = 255
    for degrees, (line, column) in [(0, (9, 22)), (90, (9, 9)), (180, (22, 9)), (-90, (22, 22))]:
        red = flat({"size": 16, "rotation_deg": degrees}, Look(texture))[..., 0]
        assert red[line, column] == 255 == red[[9, 9, 22, 22], [9, 22, 9, 22]].sum()
    assert_same(
        flat({"size": 16}, Look(texture)), flat({"size": 16, "rotation_deg": 0}, Look(texture))
    )


def test_a_streak_trails_whatever_the_rotation():
    moving = {"size": 4, "vx": 20, "vy": 0, "vz": 7, "rotation_deg": 33}
    expected = np.zeros((32, 32, 3))
    expected[14:18, 4:18] = 255
    assert_same(flat(moving, Look(SOLID, stretch_us=500_000)), expected)


def test_a_streak_along_the_ray_keeps_its_rotation():
    table = cloud(count=1) | {"x": 0, "y": 0, "z": 0, "vx": 0, "vy": 0}
    camera = Camera((0, 0, 3), (0, 0, -1), ortho_height=3)
    streak = Look(patchwork(), stretch_us=10**5)
    assert_near(rendered(table, camera, streak), rendered(table, camera, Look(patchwork())), 0)


def test_a_hard_edge_covers_its_share_of_a_pixel():
    table, look = cloud(count=1), Look(SOLID)
    assert_near(rendered(table, ABOVE, look), picture(table, ABOVE, look, samples=6), 25)
    assert flat({"size": 8.5}, look)[16, 10:13, 0].tolist() == [0, 64, 255]


@pytest.mark.parametrize("z", [-3, 0, 3])
def test_a_floor_may_pass_under_and_behind_the_eye(z):
    table, camera = WHITE | {"size": 12.0, "z": z}, Camera((0, 0.5, 0), (0, -0.4, -1))
    look = Look(SOLID, normal=(0, 1, 0))
    differences = np.abs(rendered(table, camera, look) - picture(table, camera, look, samples=4))
    assert differences.mean() < 0.5
    assert rendered(table, camera, look)[-1].min() == 255


@pytest.mark.parametrize(
    "look", [Look(SOLID), Look(SOLID, normal=(0, 1, 0)), Look(normal=(1, 0, 0))]
)
def test_nothing_behind_the_eye_is_drawn(look):
    table = cloud(count=200) | {"z": 3, "size": 2.0}
    assert not rendered(table, Camera((0, 0, 0), (0, 0, -1)), look, background=None).any()


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_with_no_texture_it_is_the_soft_sprite(camera):
    table = cloud(count=60) | {"size": np.geomspace(2, 0.001, 60)}
    draws = partsort.crossfade(table, 0.5, camera=camera)
    assert_near(
        rendered(table, camera, Look(), order=draws), rendered(table, camera, None, order=draws)
    )


def test_a_far_cloud_keeps_its_digits():
    table, far = cloud(), 3e9
    moved = table | {axis: table[axis].astype("f8") + far for axis in "xyz"}
    camera = Camera(np.add(ABOVE.eye, far), ABOVE.forward)
    for look in (None, MIXED):
        assert_near(rendered(moved, camera, look), rendered(table, ABOVE, look))


# ---- Cells and filtering ----


@pytest.mark.parametrize("play", ["life", "random", 0, 2.5, 31])
@pytest.mark.parametrize("missing", ["id", "variant"])
def test_cells_play_as_defined(play, missing):
    look = Look(patchwork(4, (3, 2)), sheet=(3, 2), play=play)
    assert_as_defined(without(cloud(1), missing), ABOVE, look)


@pytest.mark.parametrize(
    ("play", "age_us", "level"),
    [
        *[
            ("life", age, level)
            for age, level in [(-5, 0), (0, 0), (150, 90), (300, 180), (999, 180)]
        ],
        *[
            (1e4, age, level)
            for age, level in [(0, 120), (100, 180), (150, 90), (200, 0), (400, 120)]
        ],
        ("random", 150, 120),
    ],
)
def test_cells_run_across_from_the_top_left(play, age_us, level):
    texture = np.full((2, 2, 4), 255, "u1")
    texture[..., 0] = [[0, 60], [120, 180]]
    row = {"size": 8, "age_us": age_us, "lifetime_us": 300, "variant": 0.74}
    assert flat(row, Look(texture, sheet=(2, 2), play=play))[16, 16, 0] == level


@pytest.mark.parametrize("cell", [(1, 1), (7, 3), (32, 32)])
def test_no_cell_bleeds_into_another_at_any_size(cell):
    texture = np.tile(np.array([0, 255, 0, 255], "u1"), (3 * cell[1], 3 * cell[0], 1))
    texture[cell[1] : 2 * cell[1], cell[0] : 2 * cell[0]] = (255, 0, 0, 255)
    table = cloud(count=60) | {"size": np.geomspace(3, 0.01, 60), "variant": 0.5, "green": 999.0}
    pixels = rendered(table, ABOVE, Look(texture, sheet=(3, 3), play="random"), background=None)
    assert pixels[..., 0].any()
    assert not pixels[..., 1].any()


@pytest.mark.parametrize("display", ["raw", "srgb"])
@pytest.mark.parametrize("shape", [(256, 256), (255, 97), (1, 8192), (8192, 1)])
def test_a_small_sprite_shows_the_mean_of_its_premultiplied_texels(shape, display):
    is_lit = np.indices(shape).sum(axis=0) % 2 == 0
    texture = np.where(is_lit[..., None], (200, 0, 0, 255), (0, 255, 0, 0)).astype("u1")
    middle = flat({"size": 9.3, "rotation_deg": 20}, Look(texture), display=display)[14:18, 14:18]
    red = 100 if display == "raw" else 255 * encoded(decoded(200 / 255) / 2)
    assert np.abs(middle - (red, 0, 0)).max() <= 1


@pytest.mark.parametrize("texture", ["smoke", "spark"])
@pytest.mark.parametrize("aspect", [1, 4])
@pytest.mark.parametrize("size", [0.2, 1, 3, 5])
def test_a_small_sprite_does_not_shimmer(texture, aspect, size):
    look = Look(texture, play="random", aspect=aspect)
    # Bright enough for bytes to measure, and too dim to be clipped.
    row = {"size": size, "variant": 0, "red": max(1 / size**2, 0.9)}
    for degrees in (0, 25, 45):
        lights = [
            flat(row | {"x": x, "y": y, "rotation_deg": degrees}, look)[..., 0].sum()
            for x, y in np.random.default_rng(0).random((10, 2))
        ]
        assert np.ptp(lights) < (0.3 if size == 3 else 0.2) * np.mean(lights)


@pytest.mark.parametrize("size", [0.25, 1, 1.5, 4])
def test_a_sprite_gives_light_by_its_area_however_small(size):
    light = flat({"size": size, "x": 0.3}, Look(SOLID, aspect=2))[..., 0].sum()
    assert light == pytest.approx(255 * 2 * size**2, abs=5, rel=0.005)


@pytest.mark.parametrize("name", ["smoke_01", "smoke_07", "flame_01", "trace_01"])
def test_real_textures_are_near_the_mean_over_each_pixel(samples, name):
    path = samples / "sprites" / f"{name}.png"
    with Image.open(path) as image:
        texels = np.asarray(image.convert("RGBA")) / 255
    means = (texels[..., :3] * texels[..., 3:]).reshape(32, 16, 32, 16, 3).mean(axis=(1, 3))
    assert_near(flat({"size": 32}, Look(path)), 255 * means)


# ---- Blending ----


@pytest.mark.parametrize("display", ["raw", "srgb"])
@pytest.mark.parametrize("additive", [0, 0.4, 1, [(0.1, 1), (0.6, 0)]], ids=str)
def test_draws_blend_as_defined(additive, display):
    table, look = cloud(2), Look(patchwork(), additive=additive)
    draws = partsort.crossfade(table, 0.7, camera=ABOVE)
    assert len(draws) > 20
    expected = picture(table, ABOVE, look, draws=draws.tolist(), display=display)
    assert_near(rendered(table, ABOVE, look, order=draws, display=display), expected)


@pytest.mark.parametrize("texture", [None, patchwork()], ids=["soft", "textured"])
@pytest.mark.parametrize("additive", [0, 0.5, 1])
def test_the_cross_fade_keeps_its_promises(texture, additive):
    pair = cloud(3, 2) | {
        "x": 0,
        "y": 0,
        "z": [0, 1],
        "red": [0.6, 0],
        "blue": [0, 0.6],
        "green": 0.1,
    }
    look = {0: Look(texture, additive=additive), 1: Look(texture, additive=0.2)}

    def drawn(*draws):
        return rendered(pair, ABOVE, look, order=np.array(list(draws), partsort.DRAW))

    assert_near(drawn((0, 0, 0.3), (0, 0.3, 1)), drawn((0, 0, 1)))
    cover = rendered(pair, ABOVE, look, order=[0], background=None, premultiplied=True)[..., 3:]
    in_front = 0.7 / (1 - 0.3 * cover / 255)
    mix = (1 - in_front) * drawn((0, 0, 1), (1, 0, 1)) + in_front * drawn((1, 0, 1), (0, 0, 1))
    assert_near(drawn((0, 0, 0.3), (1, 0, 1), (0, 0.3, 1)), mix, 1.1)
    apart = partsort.crossfade(pair, 0.3, camera=ABOVE)
    assert_near(drawn(*apart.tolist()), drawn((0, 0, 1), (1, 0, 1)))


@pytest.mark.parametrize("display", ["raw", "srgb"])
def test_integer_colours_are_decoded_only_under_srgb(display):
    table = cloud() | {
        name: (255 * cloud()[name]).astype("u1") for name in ("red", "green", "blue")
    }
    assert_as_defined(table, ABOVE, FIRE, display=display)


def test_srgb_decodes_splats_and_leaves_the_background_as_displayed():
    splat = {"x": 0, "y": 0, "z": 0, "opacity": 99.0, "scale_0": 6.0, "rot_0": 1.0}
    splat |= {"f_dc_0": -1.0, "f_dc_1": 0.0, "f_dc_2": 1.0}
    assert rendered(splat, FLAT, None, display="srgb")[20, 30].tolist() in (
        [56, 127, 199],
        [56, 128, 199],
    )
    assert flat({"size": 999, "red": 0.2}, None, display="srgb")[16, 16, 0] == 124
    for level in (1, 10, 11, 128, 254):
        assert (
            flat({"size": 0}, None, display="srgb", background=[level / 255] * 3) == level
        ).all()


def test_the_srgb_curves_are_right_and_the_same_bits_everywhere():
    shares = np.arange(4097, dtype="f4") / np.float32(4096)
    np.testing.assert_allclose(srgb_of(shares), encoded(shares.astype("f8")), atol=1e-6)
    np.testing.assert_allclose(linear_of(16 * shares), decoded(16 * shares), rtol=2e-6)
    assert sha256([srgb_of(shares), linear_of(shares)])[:16] == "69f2c34086dd686a"


@pytest.mark.parametrize("look", [None, MIXED], ids=["plain", "looks"])
@pytest.mark.parametrize("background", [(0, 0, 0), (1, 1, 1), (0.9, 0.2, 0.5)])
@pytest.mark.parametrize("display", ["raw", "srgb"])
def test_premultiplied_composites_to_the_very_picture(look, background, display):
    table = cloud() | {"red": 2.5}
    options = {"display": display, "order": partsort.crossfade(table, 0.7, camera=ABOVE)}
    layer = rendered(table, ABOVE, look, background=None, premultiplied=True, **options) / 255
    color, clear = layer[..., :3], 1 - layer[..., 3:]
    if display == "srgb":
        composite = encoded(decoded(color) + decoded(background) * clear)
    else:
        composite = np.minimum(color + background * clear, 1)
    assert_near(
        255 * composite, rendered(table, ABOVE, look, background=background, **options), 1.5
    )


@pytest.mark.parametrize("display", ["raw", "srgb"])
def test_straight_alpha_is_the_cover_or_enough_to_keep_the_colour_over_black(display):
    options = {"display": display, "background": None}
    layer = rendered(cloud(), ABOVE, MIXED, **options) / 255
    color, alpha = layer[..., :3], layer[..., 3:]
    over_black = encoded(decoded(color) * alpha) if display == "srgb" else color * alpha
    assert_near(
        255 * over_black, picture(cloud(), ABOVE, MIXED, display=display, background=(0, 0, 0)), 1.5
    )
    assert flat({"size": 8, "alpha": 0.4}, Look(SOLID), **options)[16, 16, 3] in (102, 103)
    light = flat({"size": 8, "alpha": 0.4}, Look(SOLID, additive=1), **options, premultiplied=True)
    assert light[16, 16, 0] > 100
    assert not light[..., 3].any()


# ---- Tables ----


def test_a_dict_gives_each_emitter_its_look():
    assert_as_defined(cloud(), ABOVE, MIXED)
    soft_but_one = rendered(cloud(), ABOVE, {0: Look(), 1: FIRE, 2: Look()})
    assert_near(rendered(cloud(), ABOVE, {2**32 - 1: MIXED[1], 1: FIRE, 2: None}), soft_but_one, 0)
    assert_near(rendered(cloud(), ABOVE, {}), rendered(cloud(), ABOVE, None), 0)


@pytest.mark.parametrize(
    ("look", "missing"),
    [
        (Look("smoke"), ["age_us"]),
        (Look("smoke"), ["lifetime_us"]),
        (Look("smoke", play=9), ["age_us"]),
        (Look("smoke", play="random"), ["variant", "id"]),
        (Look(additive=[(0, 0), (1, 1)]), ["lifetime_us"]),
        (Look(stretch_us=1), ["vy"]),
        ({0: Look()}, ["emitter_id"]),
    ],
    ids=str,
)
def test_a_missing_column_is_named(look, missing):
    with pytest.raises(ValueError, match=f"has no [^(]*'{missing[0]}'"):
        rendered(without(cloud(), *missing), ABOVE, look)


def test_a_look_needs_only_what_it_reads():
    bare = without(cloud(), "age_us", "lifetime_us", "vx", "variant", "id", "rotation_deg")
    plain = Look(patchwork(), additive=0.5)
    assert_as_defined(bare, ABOVE, {0: plain, 1: plain, 2: plain, 3: FIRE, 4: MIXED[2]})


@pytest.mark.parametrize("dtype", ["f2", ">f4", "i1"])
def test_a_velocity_may_be_one_column_of_any_type(dtype):
    table = without(cloud(), "vx", "vy", "vz") | {
        "velocity": np.tile([3, -5, 1], (12, 1)).astype(dtype)
    }
    expected = picture(cloud() | {"vx": 3, "vy": -5, "vz": 1}, ABOVE, MIXED)
    assert_near(rendered(table, ABOVE, MIXED), expected)


@pytest.mark.parametrize(
    ("name", "value"), [("variant", 3), ("variant", -0.5), ("variant", np.nan), ("emitter_id", -1)]
)
def test_a_value_that_does_not_fit_is_named(name, value):
    table = cloud()
    table[name][5] = value
    with pytest.raises(ValueError, match=f"'{name}', row 5: {value}"):
        rendered(table, ABOVE, MIXED)


def test_a_variant_that_no_look_reads_may_be_anything():
    table = cloud()
    table["variant"][table["emitter_id"] != 2] = np.nan
    assert_as_defined(table, ABOVE, MIXED)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"look": Look(), "blend": "add"}, "additive=1"),
        ({"premultiplied": True}, "background=None"),
        ({"display": "linear"}, "display"),
        ({"look": [Look()]}, "must be a Look or a texture"),
        ({"look": {0: 7}}, r"look\[0\]"),
        ({"look": {-1: Look()}}, "emitter_id"),
    ],
)
def test_refusals(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        viz.render(cloud(), ABOVE, **options)


def test_a_sprite_row_is_small_and_begins_with_its_position():
    assert partsort.SPRITE.itemsize <= 48
    assert partsort.SPRITE.descr[:3] == [(axis, "<f4") for axis in "xyz"]


def test_the_same_bytes_on_every_runtime(every_runtime):
    table = cloud(5, 300) | {"size": np.arange(300, 0, -1) ** 2 / 30_000}
    table["emitter_id"][::7] = 3
    draws = partsort.crossfade(table, 0.2, camera=ABOVE)
    options = {"size": (203, 131), "display": "srgb"}

    def results():
        pixels = rendered(table, ABOVE, MIXED, order=draws, background=None, **options)
        report = partsort.audit_pixels([(table, draws)], camera=ABOVE, look=MIXED, **options)
        return sha256(pixels), report.tolist()

    here = results()
    partsort.set_num_threads(1)
    _core.set_simd(0)
    assert results() == here


# ---- Awkward values ----


@pytest.mark.parametrize("name", ["x", "size", "rotation_deg", "vz"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_sprite_that_is_not_finite_is_left_out(name, value):
    table = cloud()
    table[name][4] = value
    others = np.delete(np.arange(12), 4)
    for texture in (None, patchwork()):
        look = Look(texture, stretch_us=100_000 if name == "vz" else 0)
        assert_near(rendered(table, ABOVE, look), rendered(table, ABOVE, look, order=others), 0)


@pytest.mark.parametrize("size", [1e4, 1e18, 3e38])
def test_a_huge_sprite_fills_the_picture(size):
    for look in (Look(), Look(SOLID), Look(SOLID, normal=(0, 1, 0))):
        assert (rendered(WHITE | {"size": size}, ABOVE, look) == 255).all()


@pytest.mark.parametrize("seed", range(6))
def test_extreme_values_leave_the_picture_finite(seed):
    """A NaN would warn as it became a byte. Under a sanitizer this also tests every read."""
    rng = np.random.default_rng(seed)
    extremes = [0, 1e-45, 1e-20, 1e-6, 1, 3, 1e6, 1e20, 3e38, 1e300, np.inf, np.nan]
    table = cloud(seed, 400)
    for name in without(table, "id", "emitter_id", "variant", "red", "green", "blue", "alpha"):
        odd = rng.choice(extremes, 400) * rng.choice([1, 1, -1], 400)
        table[name] = np.where(rng.random(400) < 0.3, odd, table[name].astype("f8"))
    table["emitter_id"] = np.arange(400)
    textures = [None, SOLID, patchwork(0, cell=(1, 9)), patchwork(0, cell=(8192, 1)), "spark"]
    shapes = [
        *[{"aspect": aspect} for aspect in (1e-40, 1, 3e38)],
        *[{"stretch_us": time_us} for time_us in (1, 2**63 - 1)],
        *[
            {"normal": normal}
            for normal in [(0, 1, 0), (1e-320, 1, 0), (1e300, 0, 1e300), (0, 0, 1)]
        ],
    ]
    looks = [Look(texture, **shape) for texture, shape in itertools.product(textures, shapes)]
    looks += [
        Look("spark", play=rate, additive=[(0, 0), (1e-300, 1e-9)]) for rate in (1e-300, 1e308)
    ]
    looks = {
        emitter_id: looks[index]
        for emitter_id, index in enumerate(rng.integers(0, len(looks), 400))
    }
    lenses = [{}, {"fov_y_deg": 1e-9}, {"fov_y_deg": 179.99}, {"shift": (1e30, 0)}]
    lenses += [{"ortho_height": height} for height in (1e-30, 4, 1e30)]
    size = [(1, 1), (7, 3), (131, 33)][seed % 3]
    for lens in lenses:
        camera = Camera((0, 0, 1), (0, 0, -1), **lens)
        layer = rendered(table, camera, looks, size=size, background=None, premultiplied=True)
        # No colour is brighter than white, or adds light.
        assert (layer[..., :3] <= layer[..., 3:] + 1).all()


# ---- The audit ----


@pytest.mark.parametrize("display", ["raw", "srgb"])
def test_the_audit_measures_the_pictures_of_looks(display):
    table = cloud()
    exact = partsort.sort_particles(table, camera=ABOVE)
    frames = [(table, exact), (table, exact[::-1])]
    report = partsort.audit_pixels(frames, camera=ABOVE, size=SIZE, look=MIXED, display=display)
    first, second = (
        picture(
            table,
            ABOVE,
            MIXED,
            display=display,
            background=(0.05, 0.06, 0.09),
            draws=[(row, 0, 1) for row in order],
        )
        for _, order in frames
    )
    pops = np.abs(first - second).max(axis=2)
    assert report["worst"].tolist() == pytest.approx([0, pops.max()], abs=0.5)
    assert report["changed"][1] == pytest.approx(np.count_nonzero(pops >= 2), rel=0.02)
    assert report["error"][0] == 0 < report["error"][1]


def test_pure_light_never_pops_but_is_missed_when_it_is_dropped():
    frames = [(cloud(), order) for order in (np.arange(12), np.arange(12)[::-1], [0])]
    report = partsort.audit_pixels(
        frames, camera=ABOVE, size=SIZE, look=Look(patchwork(), additive=1)
    )
    assert report["worst"][1] < 0.001
    assert report["error"][2] > 10


def test_the_variants_that_blender_gets_are_those_that_pick_the_cells():
    table = Table("the frame", {"id": [3, 8], "age_us": 5, "lifetime_us": 9})
    assert_same(variants_for(table, partsort.Look("smoke", play=4)), partsort.id_random([3, 8]))
    assert variants_for(table, partsort.Look("smoke", play="life")) is None


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_skipping_clear_corners_loses_nothing(camera):
    texture = patchwork(4, cell=(9, 9))
    texture[np.hypot(*np.indices((9, 9)) - 4) > 2.5, 3] = 0
    assert_as_defined(cloud() | {"size": 3.0}, camera, Look(texture))


@pytest.mark.parametrize("is_srgb", [False, True])
def test_levels_are_those_of_the_plain_formula(is_srgb):
    light = np.r_[0, np.geomspace(1e-9, 9, 9999), np.linspace(0, 1, 9999), np.inf].astype("f4")
    exact = 255 * (encoded(light.astype("f8")) if is_srgb else np.minimum(light, 1))
    assert np.abs(levels_of(light, is_srgb) - exact).max() <= (0.52 if is_srgb else 0.5)
