import io
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, rotation_matrices

import partsort
from partsort import Camera

viz = pytest.importorskip("partsort.viz")
Image = pytest.importorskip("PIL.Image")

CAMERA = Camera((0, 0, 5), (0, 0, -1), fov_y_deg=90)
BLACK = (0, 0, 0)


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png")


def pixels(points, camera=CAMERA, size=(61, 41)):
    return np.asarray(viz.render(points, camera, size=size, background=BLACK, display="raw"))


def test_sprites_blend_in_row_order_whatever_their_depth():
    pair = {
        "x": 0,
        "y": 0,
        "z": [0, 2],
        "size": 30,
        "red": [1.0, 0],
        "green": 0,
        "blue": [0, 1.0],
        "alpha": 0.8,
    }
    assert pixels(pair)[20, 30].tolist() == [41, 0, 204]
    assert pixels(pair | {"z": [2, 0]})[20, 30].tolist() == [41, 0, 204]


def test_a_picture_equals_blending_each_sprite_in_numpy(every_runtime):
    rng = np.random.default_rng(0)
    xyz, sizes, rgba = (
        rng.uniform((-9, -7, -2), (9, 7, 6), (150, 3)),
        rng.uniform(0, 3, 150),
        rng.random((150, 4)),
    )
    expected = np.zeros((96, 131, 3))
    v, u = np.mgrid[:96, :131] + 0.5
    for (x, y, z), size, (*rgb, alpha) in zip(xyz, sizes, rgba, strict=True):
        if z < 5:
            scale = 48 / (5 - z)
            own_area = (size / 2 * scale) ** 2
            drawn_area = max(own_area + 0.9, 1.2**2)
            inside = 1 - ((u - 65.5 - x * scale) ** 2 + (v - 48 + y * scale) ** 2) / drawn_area
            cover = alpha * inside.clip(0) ** 3 * own_area / drawn_area
            expected += (rgb - expected) * cover[..., None]
    table = {"position": xyz, "size": sizes} | dict(
        zip(("red", "green", "blue", "alpha"), rgba.T, strict=True)
    )
    assert np.abs(pixels(table, size=(131, 96)) - expected * 255).max() < 0.51


def test_bytes_are_colours_from_0_to_255():
    point = {
        "x": [0],
        "y": 0,
        "z": 0,
        "red": np.uint8([200]),
        "green": np.uint8([0]),
        "blue": np.uint8([10]),
    }
    assert pixels(point)[20, 30].tolist() == [200, 0, 10]


def test_what_cannot_be_drawn_is_left_out():
    table = {
        "x": [np.nan, 0, 0, 1e300, 0, 0, 0],
        "y": 0,
        "z": [0, 9, 5, 0, 0, 0, 0],
        "size": [1, 1, 1, 1, np.inf, -1, 1],
        "alpha": [1] * 6 + [np.nan],
    }
    assert not pixels(table).any()
    assert pixels([]).shape == (41, 61, 3)


@pytest.mark.parametrize("count", [3000, 50_000])
def test_a_bare_cloud_closes_up_with_no_tuning_even_seen_from_above(count):
    sheet = np.random.default_rng(1).uniform((-4, 0, -4), (4, 0, 4), (count, 3))
    picture = pixels(sheet, Camera((0, 5, 0), (0, -1, 0), fov_y_deg=90), (400, 400))
    assert picture[80:320, 80:320].mean() > 200
    assert not picture[:15].any()


@pytest.mark.parametrize(
    "option", [{"size": (0, 5)}, {"size": (10**5, 10**5)}, {"size": 5}, {"background": (255, 0, 0)}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        viz.render([], CAMERA, **option)


def test_an_animation_plays_in_a_notebook_and_saves_at_its_speed(folder):
    images = [viz.render([(x, 0, 0)], CAMERA, size=(61, 41)) for x in np.linspace(-3, 3, 24)]
    assert images[0]._repr_png_().startswith(b"\x89PNG")
    animation = viz.animate(iter(images))
    assert "data:image/webp;base64,UklGR" in animation._repr_html_()
    animation.save("a.gif")
    with Image.open("a.gif") as gif:
        total_ms = 0
        for index, image in enumerate(images):
            gif.seek(index)
            total_ms += gif.info["duration"]
            assert np.abs(np.asarray(gif.convert("RGB"), int) - np.asarray(image)).max() < 24
    assert total_ms == 1000
    with pytest.raises(ValueError, match=r"images\[1\]"):
        viz.animate([images[0], images[0].resize((5, 5))])


def test_the_map_of_changes(ax):
    frames = np.zeros((3, 2, 2, 3), np.uint8)
    frames[1, 0, 1, 2] = 30
    assert viz.plot_changes(frames, ax=ax) is ax
    assert_same(ax.images[0].get_array(), [[0, 30], [0, 0]])


def test_the_timeline_of_births(ax):
    frames = [
        (250_000, partsort.Emitter(10).step(250_000)),
        (260_000, []),
        (400_000, {"id": [3], "age_us": [0]}),
    ]
    assert viz.plot_births(frames, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[100, 1], [200, 2], [400, 3]]


def test_the_diagram_of_a_layout_keeps_names_as_text(ax):
    layout = partsort.KeyLayout(
        32, [partsort.KeyField(r"$\bad$", 8), partsort.DepthField("depth", 20)]
    )
    assert viz.plot_layout(layout, ax=ax) is ax
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(24, 8), (4, 20), (0, 4)]


def test_the_demo_checks_itself_and_writes_its_picture(command):
    code, text, _ = command("demo -o new/a.png")
    assert (code, text.count("  ok  ")) == (0, 4)
    with Image.open("new/a.png") as picture:
        assert picture.size == (1300, 400)
    assert "campfire.toml" in Path("new/a.html").read_text("utf-8")


def _centre(table):
    picture = viz.render(
        {"x": [0], "y": 0, "z": 0} | table, Camera((0, 0, 5), (0, 0, -1)), size=(9, 9)
    )
    return np.asarray(picture)[4, 4].tolist()


@pytest.mark.parametrize("names", ["diffuse_red diffuse_green diffuse_blue", "R G B"])
def test_colour_under_another_name_is_drawn(names):
    assert _centre(dict(zip(names.split(), np.uint8([255, 0, 0]), strict=True))) == [255, 0, 0]


def test_an_alpha_of_integer_1_is_opaque():
    assert_same(_centre({"alpha": 1}), _centre({"alpha": 1.0}))


@pytest.mark.parametrize("size", [1e6, 1e30])
def test_a_vast_sprite_covers_the_picture(size):
    picture = viz.render({"x": [0], "y": 0, "z": 0, "size": size}, Camera((0, 0, 5), (0, 0, -1)))
    assert np.asarray(picture).min() == 255


def test_a_colour_in_one_frame_of_a_gif_shows(folder):
    frames = np.random.default_rng(0).integers(0, 40, (40, 20, 20, 3), "u1")
    frames[17, 3, 3] = 0, 255, 0
    viz.animate(frames).save("a.gif")
    with Image.open("a.gif") as gif:
        gif.seek(17)
        assert gif.convert("RGB").getpixel((3, 3)) == (0, 255, 0)


PAIR = {"x": [0, 0.5], "y": 0, "z": 0, "size": 4, "red": [1.0, 0], "blue": [0.0, 1], "alpha": 0.6}


def test_an_order_is_as_the_rows_in_that_order():
    turned = {name: np.flip(column) for name, column in PAIR.items()}
    assert_same(viz.render(PAIR, CAMERA, order=[1, 0]), viz.render(turned, CAMERA))
    assert np.any(np.asarray(viz.render(PAIR, CAMERA)) != viz.render(turned, CAMERA))


@pytest.mark.parametrize(
    ("order", "error"),
    [
        ([2], ValueError),
        ([-1], ValueError),
        ([True, False], TypeError),
        (np.array([(2, 0, 1)], partsort.DRAW), ValueError),
        (np.array([(0, 1, 1)], partsort.DRAW), ValueError),
        (np.array([(0, 0, np.nan)], partsort.DRAW), ValueError),
    ],
)
def test_an_order_that_does_not_fit_is_refused(order, error):
    with pytest.raises(error, match="order"):
        viz.render(PAIR, CAMERA, order=order)


def test_fade_columns_with_another_meaning_get_a_warning():
    with pytest.warns(UserWarning, match="drawn whole"):
        assert_same(pixels(PAIR | {"fade_start": 2, "fade_end": 3}), pixels(PAIR))


@pytest.mark.parametrize("blend", ["over", "add"])
def test_rgba_over_a_background_gives_the_picture(blend):
    behind = np.array((0.2, 0.4, 0) if blend == "over" else BLACK)
    rgba = np.asarray(viz.render(PAIR, CAMERA, background=None, blend=blend, display="raw")) / 255
    mixed = rgba[..., :3] * rgba[..., 3:] + behind * (1 - rgba[..., 3:])
    assert (
        np.abs(
            255 * mixed - viz.render(PAIR, CAMERA, background=behind, blend=blend, display="raw")
        ).max()
        < 1.5
    )
    assert rgba[0, 0].tolist() == [0, 0, 0, 0]
    assert blend == "over" or (rgba[rgba[..., 3] > 0][:, :3].max(axis=1) == 1).all()


def test_added_sprites_sum_and_saturate():
    picture = viz.render(
        PAIR | {"x": [0, 0], "red": [0.5, 0.25], "size": 30},
        CAMERA,
        size=(61, 41),
        background=BLACK,
        blend="add",
        display="raw",
    )
    assert np.asarray(picture)[20, 30].tolist() == [115, 255, 153]


def moments(picture):
    """The centre of the light in (x, y), and its covariance."""
    weights = np.asarray(picture, float)[..., 0].ravel()
    places = np.mgrid[: picture.height, : picture.width].reshape(2, -1)[::-1] + 0.5
    return np.average(places, 1, weights), np.cov(places, aweights=weights, bias=True)


@pytest.mark.parametrize(
    ("lens", "expected"),
    [
        ({"fov_y_deg": 90}, (125, 37.5)),
        ({"fov_y_deg": 90, "shift": (0.1, 0.2)}, (115, 57.5)),
        ({"ortho_height": 10}, (120, 40)),
        ({"ortho_height": 10, "shift": (-0.1, 0)}, (130, 40)),
    ],
)
def test_a_lens_puts_a_point_where_it_should(lens, expected):
    point = {"x": [2], "y": 1, "z": 1, "size": 1}
    picture = viz.render(
        point, Camera((0, 0, 5), (0, 0, -1), **lens), size=(200, 100), background=BLACK
    )
    np.testing.assert_allclose(moments(picture)[0], expected, atol=0.02)


@pytest.mark.parametrize("lens", [{"fov_y_deg": 40, "shift": (0.05, 0)}, {"ortho_height": 6}])
def test_a_splat_is_the_ellipse_of_its_projected_samples(lens):
    camera = Camera((0, 0, 9), (0, 0, -1), **lens)
    for rng in map(np.random.default_rng, range(6)):
        centre, sigmas, turn = (
            rng.uniform(-1.6, 1.6, 3),
            rng.permutation([0.3, 0.1, 0.02]),
            rng.normal(size=4),
        )
        axes = rotation_matrices(np.roll(turn, -1)[None] / np.linalg.norm(turn))[0] * sigmas
        x, y, z = (centre + 1e-4 * np.r_[axes.T, -axes.T]).T
        scale = 50 if camera.ortho_height else 150 / np.tan(np.radians(20)) / (9 - z)
        covariance = 3e8 * np.cov([x * scale, -y * scale], bias=True)
        splat = {"position": [centre], "f_dc_0": 1.77, "opacity": 99}
        splat |= {f"scale_{i}": np.log(sigmas[i]) for i in range(3)} | {
            f"rot_{i}": turn[i] for i in range(4)
        }
        found = moments(viz.render(splat, camera, size=(400, 300), background=BLACK))[1]
        # The falloff's own variance is a tenth of the squared radius.
        np.testing.assert_allclose(found, (9 * covariance + 1.3**2 * np.eye(2)) / 10, 0.02, 0.3)
