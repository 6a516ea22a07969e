"""Pictures of splats: their harmonics, and which way is up."""

import math

import numpy as np
import packed_splats
import pytest
from numpy.polynomial import legendre
from numpy.testing import assert_allclose, assert_array_equal
from packed_splats import C0, DC, SCALES, XYZ, made_up, rest_names, stacked

import partsort
from partsort import Camera, io
from partsort.base.table import Table
from partsort.draw.raster import Sprites
from partsort.jobs.source import Source

Image = pytest.importorskip("PIL.Image")
viz = pytest.importorskip("partsort.viz")

CAMERA = Camera.look_at((4, 7, 12), (1, 1, 1))


def harmonic(degree, order, directions):
    """By the textbook's definition, in angles."""
    x, y, z = directions.T
    size, azimuth = abs(order), np.arctan2(y, x)
    associated = (-np.hypot(x, y)) ** size * legendre.Legendre.basis(degree).deriv(size)(z)
    square = (2 * degree + 1) / (4 * np.pi) / math.perm(degree + size, 2 * size)
    around = np.sin(size * azimuth) if order < 0 else np.cos(size * azimuth)
    return math.sqrt(square * (2 if order else 1)) * associated * around


def seen_colors(splats, degree, directions):
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    orders = [(band, order) for band in range(1, degree + 1) for order in range(-band, band + 1)]
    basis = np.stack([harmonic(*pair, directions) for pair in orders], axis=1)
    rest = stacked(splats, rest_names(degree)).reshape(len(basis), 3, -1)
    return 0.5 + C0 * stacked(splats, DC) + (rest * basis[:, None]).sum(axis=2)


def without_rest(splats):
    return {name: column for name, column in splats.items() if not name.startswith("f_rest")}


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
@pytest.mark.parametrize("ortho_height", [None, 5])
def test_colours_follow_the_definition(degree, ortho_height):
    splats = made_up(5000, degree)
    camera = Camera((1, 0.5, 2), (1, 2, -3), ortho_height=ortho_height)
    rays = np.tile(camera.forward, (5000, 1)) if ortho_height else stacked(splats, XYZ) - camera.eye
    colors = Sprites.of(Table("splats", splats), camera, with_harmonics=True).colors
    assert_allclose(colors[:, :3], seen_colors(splats, degree, rays).clip(0), 0, 1e-5)


def test_the_first_band_has_the_signs_of_the_trainers():
    """They take -y, z and -x of the direction from the eye, each times 0.4886."""
    splat = {name: [0.0] for name in [*XYZ, *DC, *SCALES, *rest_names(1)]} | {"opacity": [30.0]}
    splat |= {"f_rest_0": [0.5], "f_rest_4": [0.5], "f_rest_8": [0.5]}
    for eye, color in (
        ((0, 9, 0), (190, 128, 128)),
        ((0, 0, 9), (128, 65, 128)),
        ((9, 0, 0), (128, 128, 190)),
    ):
        picture = viz.render(splat, Camera.look_at(eye, (0, 0, 0)), size=(65, 65))
        assert_allclose(picture.getpixel((32, 32)), color, 0, 2)


@pytest.mark.parametrize("display", ["raw", "srgb"])
def test_a_picture_is_that_of_the_colours_that_the_camera_sees(display, folder):
    splats = made_up(200, 3)
    colors = seen_colors(splats, 3, stacked(splats, XYZ) - CAMERA.eye)
    baked = without_rest(splats) | dict(zip(DC, (colors.T - 0.5) / C0, strict=True))
    options = {"size": (96, 96), "display": display}
    picture, meant, base = (
        np.asarray(viz.render(table, CAMERA, **options), int)
        for table in (splats, baked, without_rest(splats))
    )
    assert abs(picture - meant).max() <= 1
    assert abs(picture - base).max() > 50
    viz.render_frames(splats, "a.png", camera=CAMERA, order="rows", **options)
    with Image.open("a.png") as frame:
        assert_array_equal(frame, picture)


def test_plain_colours_win_and_odd_harmonics_are_reported():
    splats = made_up(50, 1)
    painted = splats | {"red": 1.0, "green": 0.5, "blue": 0.0}
    assert viz.render(painted, CAMERA) == viz.render(without_rest(painted), CAMERA)
    for odd in ({"f_rest_9": 1.0}, {"f_rest_0": ["text"] * 50}):
        with pytest.warns(UserWarning, match="drawn in its base colour"):
            picture = viz.render(splats | odd, CAMERA)
        assert picture == viz.render(without_rest(splats), CAMERA)


def test_the_audit_measures_base_colours():
    splats, rows = made_up(300, 2) | {"id": np.arange(300)}, np.arange(300)
    with_rest, base = (
        partsort.audit_pixels([(table, rows), (table, rows[::-1])], camera=CAMERA, size=(96, 96))
        for table in (splats, without_rest(splats))
    )
    assert with_rest["worst"][1] > 0
    assert with_rest.tolist() == base.tolist()


def write_any(name, splats):
    if name.endswith(".compressed.ply"):
        data = packed_splats.compressed_ply(splats)
    elif name.endswith(".spz"):
        data = packed_splats.spz(splats, 3)
    elif name.endswith(".sog"):
        data = packed_splats.zipped(packed_splats.sog_files(*packed_splats.sog(splats)))
    else:
        return io.write_points(name, splats)
    with open(name, "wb") as file:
        file.write(data)


@pytest.mark.parametrize(
    ("name", "up_y"),
    [
        *((name, -1) for name in ("a.ply", "a.compressed.ply", "a.sog", "a.splat", "a.#.ply")),
        *((name, 1) for name in ("a.spz", "a.#.spz", "a.npy")),
    ],
)
def test_pictures_take_the_up_of_the_format(name, up_y, command):
    """A red splat is at +X and +Y of a blue one."""
    pair = made_up(2, 0) | {"x": [1, -1], "y": [1, -1], "z": [0, 0], "opacity": [3, 3]}
    pair |= {"f_dc_0": [1.5, -1.5], "f_dc_2": [-1.5, 1.5]} | {name: [-1, -1] for name in SCALES}
    write_any(name.replace("#", "1"), pair)
    for camera in ("", f"--eye 0 0 {9 * up_y} --target 0 0 0"):
        assert command(f"render '{name}' -o a.png --size 40 40 {camera}")[0] == 0
        with Image.open("a.png") as picture:
            red, _, blue = np.asarray(picture, int).transpose(2, 0, 1)
        row, column = np.unravel_index((red - blue).argmax(), red.shape)
        assert column > 20
        assert (row < 20) == (up_y == 1)


def test_plain_points_and_stated_worlds_keep_their_up(folder):
    io.write_points("points.ply", {"x": [0.0], "y": 0.0, "z": 0.0, "size": 1.0})
    assert Source("points.ply").up == (0, 1, 0)
    io.write_points("splats.ply", made_up(2, 0))
    assert Source("splats.ply", marks={"up_axis": "Z"}).up == (0, 0, 1)
    assert Source("splats.ply").stage.up_axis == "Y"
