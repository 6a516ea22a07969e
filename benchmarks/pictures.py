"""How quick a preview is."""

from __future__ import annotations

from functools import partial

import numpy as np
from PIL import Image

import partsort
from partsort import Camera, Effect, io, viz

from .released import ROOT
from .timing import Row, print_table, race_threads

GALLERY = {"smoke": 30, "sparks": 20, "starburst": 47, "rain": 20, "dust": 50, "campfire": 48}


def gallery() -> None:
    """Draws the manual's picture of the scenes."""
    tiles = []
    for name, frame in GALLERY.items():
        scene = io.read_scene(ROOT / "scenes" / f"{name}.toml")
        table, camera = scene.at(frame), scene.camera_at(frame)
        assert camera
        order = partsort.sort_particles(table, camera=camera)
        picture = viz.render(table, camera, size=(800, 600), order=order)
        tiles.append(np.asarray(picture.reduce(2)))
    sheet = np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])
    Image.fromarray(sheet).save(ROOT / "docs" / "images" / "scenes.png", optimize=True)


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
