"""What every renderer is held to: the gallery, as `render` draws it with default settings."""

import functools
from pathlib import Path

import numpy as np

import partsort
from partsort import io, viz

#: A frame of each scene in which much is happening.
FRAMES = {
    "bolt": 10,
    "campfire": 100,
    "explosion": 11,
    "fireworks": 133,
    "footsteps": 62,
    "leaves": 1,
    "portal": 1,
    "rain": 1,
    "smoke": 1,
    "sparks": 1,
}
SIZE = (320, 240)
BLACK = (0, 0, 0)


@functools.cache
def gallery_scene(name):
    return io.read_scene(Path(partsort.__file__).parent / "scenes" / f"{name}.toml")


def reference(scene, frame, size=SIZE, background=BLACK, camera=None):
    """The levels that `render` gives a frame of a scene."""
    camera, table = camera or scene.camera_at(frame), scene.at(frame)
    draws = scene.player().frame(scene.time_us(frame), camera)[1]
    looks = {effect.emitter_id: effect.look for effect in scene.effects}
    options = {"look": looks, "display": scene.display, "background": background}
    return np.asarray(viz.render(table, camera, size=size, order=draws, **options), float)


def mean_difference(picture, expected, background=BLACK):
    """Over the pixels that either picture covers, in the channel that differs most."""
    behind = 255 * np.array(background)
    is_covered = np.maximum(abs(picture - behind), abs(expected - behind)).max(axis=2) > 2
    assert is_covered.sum() > 100
    return np.abs(picture - expected).max(axis=2)[is_covered].mean()
