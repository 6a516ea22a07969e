import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from partsort import Effect, Schedule

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
RELEASED_SCENES = DATA / "stored" / "v2" / "scenes"
SECOND = 10**6
posix_only = pytest.mark.skipif(os.name != "posix", reason="is about POSIX itself")
#: By file: the z of the eye, and the first rows and SHA-256 of the order with a step of 0.01.
KNOWN_CAPTURES = {
    "plant.splat": (
        5,
        [28084, 28097, 28106],
        "d3dcba3e98f5d7d1bea5ebe57ffdb7136e3417821e3c40717fc9be47e7e8c319",
    ),
    "Guanyin.ply": (
        11,
        [43191, 43193, 43285],
        "856611ca837050547fe73f3f5f84a632ac3be556fc93bfe68eec3946bf1029b6",
    ),
}


def vectors(name):
    return json.loads((DATA / "vectors" / f"{name}.json").read_text())


def sha256(array):
    return hashlib.sha256(np.ascontiguousarray(array).tobytes()).hexdigest()


def assert_same(actual, expected):
    """Equal values and shape, with no broadcasting."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_array_equal(actual, expected)


def run_python(code, *, check=True, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def rotation_matrices(quaternions):
    """By Rodrigues' formula, from unit x, y, z, w."""
    cross = np.cross(np.eye(3), quaternions[:, None, :3])
    return np.eye(3) + 2 * quaternions[:, 3, None, None] * cross + 2 * cross @ cross


def assert_same_table(actual, expected):
    """The same columns in the same order, with equal values."""
    assert actual.dtype.names == (
        tuple(expected) if isinstance(expected, dict) else expected.dtype.names
    )
    for name in actual.dtype.names:
        assert_same(actual[name], expected[name])


def burst(count, **options):
    return Effect(Schedule(bursts=[(0, count)]), **{"lifetime_us": 99 * SECOND} | options)


def velocities(live):
    return np.c_[live["vx"], live["vy"], live["vz"]]


def assert_even(*shares):
    """Each from 0 to 1, and independent."""
    cells = np.histogramdd(shares, 6, [(-1e-6, 1 + 1e-6)] * len(shares))[0]
    assert cells.sum() == len(shares[0])
    assert ((cells - cells.mean()) ** 2 / cells.mean()).sum() < cells.size + 5 * (
        2 * cells.size
    ) ** 0.5


def turns(a, b):
    return np.arctan2(a, b) / (2 * np.pi) + 0.5


def without_clear_colors(picture):
    """As integers, with black for the colour of a clear pixel, which a sheet fills in."""
    pixels = np.asarray(picture, int)
    return pixels * (pixels[..., 3:] > 0)
