"""Draws the manual's pictures of the gallery and of the built-in textures."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from partsort import io, viz
from partsort.base.arrays import Array
from partsort.draw.raster import BACKGROUND
from partsort.look import built_in

ROOT = Path(__file__).parents[2]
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


def main() -> None:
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


if __name__ == "__main__":
    main()
