import io

import numpy as np
import pytest
from support import assert_same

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
    return np.asarray(viz.render(points, camera, size=size, background=BLACK))


def test_sprites_blend_in_row_order_whatever_their_depth():
    pair = {
        "x": 0,
        "y": 0,
        "z": [0, 2],
        "size": 1,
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
            inside = 1 - ((u - 65.5 - x * scale) ** 2 + (v - 48 + y * scale) ** 2) / (
                (size / 2 * scale) ** 2 + 1.3**2
            )
            expected += (rgb - expected) * (alpha * inside.clip(0) ** 3)[..., None]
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
    assert "data:image/gif;base64,R0lGOD" in animation._repr_html_()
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


def _centre(table):
    picture = viz.render(
        {"x": [0], "y": 0, "z": 0} | table, Camera((0, 0, 5), (0, 0, -1)), size=(9, 9)
    )
    return np.asarray(picture)[4, 4].tolist()


@pytest.mark.parametrize("names", ["diffuse_red diffuse_green diffuse_blue", "R G B"])
def test_colour_under_another_name_is_drawn(names):
    assert _centre(dict(zip(names.split(), np.uint8([255, 0, 0]), strict=True))) == [255, 0, 0]


def test_an_alpha_of_integer_1_gets_a_warning():
    with pytest.warns(UserWarning, match="'alpha' run from 0 to 255"):
        assert max(_centre({"alpha": 1})) < 30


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
