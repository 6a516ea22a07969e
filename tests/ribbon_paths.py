"""Ribbons along the paths that break naive ones."""

import numpy as np

from partsort import Camera, Effect, Look, Schedule, Trajectory

FRONT = Camera.look_at((0, 0, 6), (0, 0, 0))
WHITE = np.full((2, 2, 4), 255, "u1")
_TIMES_US = np.arange(0, 3_000_001, 5_000)
_SECONDS = _TIMES_US / 1e6


def _path(*axes):
    return Trajectory(_TIMES_US, np.stack(np.broadcast_arrays(*axes, _SECONDS)[:3], axis=1))


SETTINGS = {
    "bends": {"origin": _path(2 * np.sin(2 * _SECONDS), 1.5 * np.sin(3 * _SECONDS), 1 - _SECONDS)},
    "hairpin": {"origin": _path(2 - 3 * abs(_SECONDS - 1.23), 0, 0)},
    "stop": {"origin": _path(np.minimum(3 * _SECONDS, 3.7) - 2, 0.2, 0)},
    "at the eye": {"origin": _path(0, 0, 4 * _SECONDS - 2)},
    "past the eye": {"origin": _path(0.3, -0.4, 4 * _SECONDS)},
    "two at one place": {"rate": Schedule(11, bursts=[(1_100_000, 2)])},
    "one particle": {"rate": Schedule(bursts=[(1_000_000, 1)])},
    "scattered": {"origin_radius": 0.05, "size_scale": (0.7, 1), "chance": 0.7},
    "kill plane": {"velocity": (0, -2, 0), "kill_plane": ((0, -1, 0), (0, 1, 0))},
}


def ribbon(name, texture=WHITE):
    usual = {"rate": 11, "origin": _path(2 * _SECONDS - 2.5, np.sin(2 * _SECONDS), 0), "size": 0.3}
    look = Look(texture, ribbon=True)
    return Effect(**usual | SETTINGS[name], lifetime_us=700_000, color=(1, 1, 1, 0.5), look=look)
