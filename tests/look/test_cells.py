"""Cells from lists and animations, the first cells of a sheet, and sheets of uneven cells."""

import math
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from look_oracle import cloud, patchwork
from PIL import Image
from support import SECOND, assert_same, sha256

from partsort import Camera, Effect, Look, Scene, io, viz
from partsort.look.look import drawn_sheet, pixels_of
from partsort.scene.scene import input_paths

CAMERA = Camera.look_at((0, 1, 6), (0, 0, 0))
FRAMES = [patchwork(seed) for seed in range(7)]


def cells_of(look):
    pixels, (columns, rows) = drawn_sheet(look)
    return np.array([np.split(row, columns, 1) for row in np.split(pixels, rows)]).reshape(
        columns * rows, len(pixels) // rows, -1, 4
    )


def save_frames(name, frames=FRAMES, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(name, save_all=True, append_images=rest, **options)


def picture(look):
    return np.asarray(viz.render(cloud(), CAMERA, look=look, size=(64, 48)))


def assert_survives(look):
    assert Look(pixels_of(look), sheet=look.sheet, cells=look.cells) == look
    twin = pickle.loads(pickle.dumps(look))
    assert (twin, repr(twin)) == (look, repr(look))
    assert twin.replace(cells=None) == look.replace(cells=None)


@pytest.mark.parametrize("count", [1, 2, 6, 7])
def test_the_images_of_a_list_are_the_cells(folder, count):
    paths = [folder / f"{index}.png" for index in range(count)]
    for frame, path in zip(FRAMES, paths, strict=False):
        Image.fromarray(frame).save(path)
    mixed = [paths[0], *map(Image.fromarray, FRAMES[1:count])]
    for images in (FRAMES[:count], paths, mixed):
        assert_same(cells_of(Look(images)), np.array(FRAMES[:count]))
        assert_survives(Look(images))
    names = [path.name for path in paths]
    for look in (f"look = {names}", f"look.texture = {names}"):
        Path("a.toml").write_text(f"fps = 9\n[[effect]]\nrate = 9\nlifetime = 1\n{look}")
        scene = pickle.loads(pickle.dumps(io.read_scene("a.toml")))
        assert scene.effects[0].look == Look(paths)
        assert input_paths(scene) == [folder / "a.toml", *paths]
    with pytest.raises(ValueError, match=paths[-1].name):
        viz.render_frames(cloud(), paths[-1], look=paths)


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.gif"])
def test_the_frames_of_an_animation_are_the_cells(folder, name):
    frames = [
        np.where(frame > 99, 255, 0).astype("u1") | np.uint8([0, 0, 0, 255]) for frame in FRAMES
    ]
    save_frames(name, frames, lossless=True)
    assert_same(cells_of(Look(name)), np.array(frames))
    assert_survives(Look(name))
    with Image.open(name) as image:
        image.seek(2)
        assert Look(image) == Look(name)
        assert image.tell() == 2


def test_a_stand_in_and_the_pages_of_a_tiff_are_no_frames(folder):
    save_frames("a.png", default_image=True)
    save_frames("a.tiff")
    assert (Look("a.png"), Look("a.tiff")) == (Look(FRAMES[1:]), Look(FRAMES[0]))


def test_an_animation_with_a_sheet_or_with_broken_frames_gives_its_first_frame(folder):
    save_frames("a.png")
    with pytest.warns(UserWarning, match="sheet cuts up only its first frame"):
        look = Look("a.png", sheet=(1, 2))
    assert look == Look(FRAMES[0], sheet=(1, 2)) == pickle.loads(pickle.dumps(look))
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:-99])
    with pytest.warns(UserWarning, match="cut.png gives only one frame"):
        assert Look("cut.png") == Look(FRAMES[0])


@pytest.mark.parametrize("play", ["life", "random", 7.3])
@pytest.mark.parametrize("count", [2, 4, 5])
def test_only_the_first_cells_are_drawn(count, play):
    sheet = np.vstack([np.hstack(FRAMES[:3]), np.hstack(FRAMES[3:6])])
    look = Look(sheet, sheet=(3, 2), cells=count, play=play)
    strip = Look(np.hstack(FRAMES[:count]), sheet=(count, 1), play=play)
    assert_same(picture(look), picture(strip))
    assert (picture(look) != picture(look.replace(cells=None))).any()
    assert_survives(look.replace(play="life"))
    effect = Effect(200, lifetime_us=SECOND, look=look)
    sprites, _ = Scene(effect).player("exact").frame(SECOND, CAMERA)
    assert {*sprites["cell"].tolist(), *sprites["next_cell"].tolist()} == set(range(count))


def test_one_cell_stands_still_and_all_cells_are_the_default():
    assert_same(picture(Look(FRAMES, cells=1, play=3)), picture(Look(FRAMES[0])))
    assert Look("smoke", cells=16) == Look("smoke") != Look("smoke", cells=15)
    assert_same(cells_of(Look("smoke", cells=15)), cells_of(Look("smoke"))[:15])


@pytest.mark.parametrize("name", ["smoke", "flame", "spark", "ring"])
def test_a_built_in_texture_equals_its_pixels(name):
    assert_survives(Look(name))
    assert_survives(Look(name, cells=5))


def weights(side, parts, part):
    """In fractions, each source pixel's share of each new pixel along one side of a cell."""
    count, start = math.ceil(side / parts), Fraction(part * side, parts)
    step = Fraction(side, parts * count)
    own = [i for i in range(side) if start <= i and i + 1 <= start + step * count]
    shares = np.zeros((count, side), object)
    for new, old in np.ndindex(shares.shape):
        overlap = min(old + 1, start + (new + 1) * step) - max(old, start + new * step)
        shares[new, np.clip(old, own[0], own[-1])] += max(overlap, 0) / step
    return shares


@pytest.mark.parametrize(
    ("shape", "sheet"), [((7, 11), (3, 2)), ((8, 9), (4, 2)), ((5, 3), (1, 2))]
)
def test_an_uneven_cell_is_the_exact_mean_of_its_own_pixels(shape, sheet):
    pixels = np.random.default_rng(0).integers(1, 256, (*shape, 4), np.uint8)
    look, (columns, rows) = Look(pixels, sheet=sheet), sheet
    for index, cell in enumerate(cells_of(look)):
        down = weights(shape[0], rows, index // columns)
        across = weights(shape[1], columns, index % columns).T
        *colors, alpha = np.moveaxis(pixels.astype(object), 2, 0)
        cover = down @ alpha @ across
        means = [down @ (color * alpha) @ across / cover for color in colors]
        assert cell.tolist() == ((np.dstack([*means, cover]) + Fraction(1, 2)) // 1).tolist()
    assert_survives(look)


@pytest.mark.parametrize("rounded", [math.floor, round, math.ceil])
def test_uneven_cells_do_not_bleed_however_their_edges_were_rounded(rounded):
    levels = np.arange(21, dtype=np.uint8).reshape(3, 7) * 12
    heights, widths = (np.diff([rounded(100 * i / n) for i in range(n + 1)]) for n in (3, 7))
    grey = Image.fromarray(levels.repeat(heights, 0).repeat(widths, 1))
    for cell, level in zip(cells_of(Look(grey, sheet=(7, 3))), levels.flat, strict=True):
        assert (cell == (level, level, level, 255)).all()


def test_resampling_gives_the_same_bytes_everywhere():
    assert sha256(cells_of(Look(pixels_of(Look("flame")), sheet=(5, 3))))[:16] == "71c4e4fd45dff81f"


def test_cells_that_fit_no_grid_are_scaled_down_with_a_warning():
    frames = [np.full((256, 256, 4), level, np.uint8) for level in range(1, 38)]
    with pytest.warns(UserWarning, match="37 cells .* scaled down to 221 by 256"):
        look = Look(frames)
    assert_same(cells_of(look), np.array(frames)[:, :, :221])
    assert_same(cells_of(look.replace(cells=36)), np.array(frames[:36]))
    with pytest.warns(UserWarning, match="scaled down to 8192 by 1 "):
        assert Look([np.zeros((2, 8192, 4), "u1")] * 4097).sheet == (1, 4097)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"texture": []}, "1 to 65,536 images, not 0"),
        ({"texture": [FRAMES[0], FRAMES[0][1:]]}, "first is 5 by 4 pixels, and image 2 is 5 by 3"),
        ({"texture": [FRAMES[0], "smoke"]}, "image 2 of the texture: it has cells of its own"),
        ({"texture": [FRAMES[0], 3]}, "image 2 of the texture: .*uint8"),
        ({"texture": FRAMES, "sheet": (2, 2)}, "its own sheet"),
        ({"texture": FRAMES, "cells": 8}, "cells is 8, but the texture has only 7"),
        ({"texture": "smoke", "cells": 0}, "cells"),
        ({"cells": 1}, "needs a texture"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(ValueError, match=words):
        Look(**options)


@pytest.mark.parametrize("texture", ["smoke", FRAMES[0], FRAMES, Image.fromarray(FRAMES[0])])
def test_a_picture_takes_a_texture_for_a_look(texture):
    assert_same(picture(texture), picture(Look(texture)))
    assert_same(picture({1: texture}), picture({1: Look(texture)}))


def test_a_written_scene_keeps_its_cells(folder):
    save_frames("moving.png")
    Image.fromarray(FRAMES[0]).save("still.png")
    looks = [
        Look("moving.png", play=3),
        Look(["still.png"] * 3, cells=2),
        Look(FRAMES, cells=6),
        Look(FRAMES[0], sheet=(2, 1)),
        Look("smoke", cells=5),
    ]
    scene = Scene(
        [Effect(9, lifetime_us=SECOND, look=look, emitter_id=i) for i, look in enumerate(looks)]
    )
    io.write_scene("a.toml", scene)
    assert io.read_scene("a.toml") == scene
