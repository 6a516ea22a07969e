"""Does one piece of work for each line that it reads, with whichever partsort it imports.

A line is the JSON of a function's name and its arguments. The answer is a line with a number that
stands for the result. Only what the last release has is used here.
"""

from __future__ import annotations

import functools
import json
import sys
import zlib

import numpy as np

import partsort
from partsort import Camera, Effect, Look, io, viz
from partsort.base.arrays import Array

CAMERA = Camera((0, 0, 3), (0, 0, -1))


@functools.cache
def _game(scene_path: str, instances_path: str) -> tuple[partsort.Player, dict[str, Array]]:
    return io.read_scene(scene_path).player(), dict(np.load(instances_path))


def play(scene_path: str, instances_path: str, time_us: int, eye: list[float], sums: bool) -> int:
    """The number of sprites, or with `sums` a checksum of the sprites and draws."""
    player, instances = _game(scene_path, instances_path)
    sprites, draws = player.frame(time_us, Camera(eye, (0, 0, -1)), instances=instances)
    return zlib.crc32(sprites.tobytes() + draws.tobytes()) if sums else len(sprites)


@functools.cache
def _puffs(count: int, size: float) -> Array:
    puffs = Effect(count, lifetime_us=10**6, origin_radius=1, size=size, rotation_deg=(0, 360))
    return puffs.at(10**6)


def render(count: int, size: float) -> int:
    """The picture's mean level."""
    picture = viz.render(
        _puffs(count, size), CAMERA, size=(1280, 720), look=Look("smoke"), display="srgb"
    )
    return round(float(np.asarray(picture)[::16, ::16].mean()))


def write(path: str) -> int:
    particles = _puffs(10**6, 0.1)
    io.write_points(path, particles)
    return len(particles)


if __name__ == "__main__":
    partsort.set_num_threads(1)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(globals()[name](*arguments), flush=True)
