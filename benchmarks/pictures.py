"""How quick a preview is."""

from __future__ import annotations

import tempfile
from functools import partial

import numpy as np
from PIL import Image

from partsort import Camera, Effect, Look, io, viz
from partsort.base.arrays import Array
from partsort.draw.raster import BACKGROUND
from partsort.look import built_in

from .timing import ROOT, Row, on_one_thread, print_table, race, race_threads, ratio

IMAGES = ROOT / "docs" / "images"
#: The frame of each scene that the manual shows.
STILLS = {
    "explosion": 11,
    "campfire": 20,
    "smoke": 1,
    "sparks": 1,
    "bolt": 11,
    "rain": 1,
    "fireworks": 133,
    "portal": 1,
    "footsteps": 62,
    "leaves": 49,
}


def _drawn(name: str, frame: int, size: tuple[int, int]) -> Array:
    """Drawn at twice the size and then reduced, for clean streaks."""
    scene = io.read_scene(ROOT / "partsort" / "scenes" / f"{name}.toml")
    with tempfile.TemporaryDirectory() as folder:
        doubled = (2 * size[0], 2 * size[1])
        (path,) = viz.render_frames(scene, f"{folder}/a.png", frames=frame, size=doubled)
        with Image.open(path) as picture:
            return np.asarray(picture.reduce(2))


def gallery() -> None:
    """Draws the manual's pictures of the scenes and of the built-in textures."""
    tiles = [_drawn(name, frame, (272, 204)) for name, frame in STILLS.items()]
    sheet = np.vstack([np.hstack(tiles[:5]), np.hstack(tiles[5:])])
    Image.fromarray(sheet).save(IMAGES / "scenes.png", optimize=True)

    playing = ("explosion", "campfire", "portal")
    frames = [
        np.hstack([_drawn(name, frame, (212, 190)) for name in playing]) for frame in range(1, 73)
    ]
    viz.animate(frames).save(IMAGES / "gallery.gif")

    textures = Image.fromarray(np.hstack(list(map(built_in.pixels, built_in.NAMES))))
    behind = Image.new("RGB", textures.size, tuple(round(255 * part) for part in BACKGROUND))
    behind.paste(textures, mask=textures)
    behind.reduce(2).save(IMAGES / "textures.png", optimize=True)


def looks() -> None:
    camera = Camera((0, 0, 3), (0, 0, -1))
    puffs = Effect(2000, lifetime_us=10**6, origin_radius=1, size=0.58, rotation_deg=(0, 360))
    draw = partial(viz.render, puffs.at(10**6), camera)
    kinds = {
        "soft, with no look": None,
        "soft, additive": Look(additive=1),
        "a texture, one cell": Look("smoke", play="random"),
        "a texture, two cells mixed": Look("smoke"),
    }
    calls = {name: partial(draw, look=look) for name, look in kinds.items()}
    threaded = race(calls, agree=None)  # the pictures are meant to differ
    alone = race({name: on_one_thread(call) for name, call in calls.items()}, agree=None)
    soft = threaded["soft, with no look"]
    print_table(
        "`viz.render` of 2,000 sprites of about 100 pixels at 640 x 480, ms",
        ["sprites", "partsort", "1 thread", "time against soft"],
        [(n, threaded[n] * 1e3, alone[n] * 1e3, ratio(threaded[n] / soft)) for n in kinds],
    )


def pictures() -> None:
    camera = Camera((0, 0, 3), (0, 0, -1))
    rows: list[Row] = []
    for size in (0.02, 0.1):
        live = Effect(100_000, lifetime_us=10**6, origin_radius=1, size=size).at(10**6)
        times = race_threads(partial(viz.render, live, camera), {})
        rows.append(
            (f"about {size / 3 * 515:.0f} pixels", *(seconds * 1e3 for seconds in times.values()))
        )
    print_table(
        "`viz.render` of 100k sprites at 640 x 480, ms",
        ["sprite width", "partsort", "1 thread"],
        rows,
    )
