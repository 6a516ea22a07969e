"""The extension neither takes nor drops references to Python's constants.

Before 3.12 they are counted like any other object, and Python aborts if a count reaches zero. A
wheel that was built on a newer Python must get that right too, so .ci/wheel.sh runs this on one.
"""

import functools
import gc
import subprocess
import sys

import numpy as np
import pytest

import partsort

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 12), reason="constants are immortal")


def in_a_fresh_python(test):
    """Threads that other tests have left behind take and drop references too."""

    @functools.wraps(test)
    def run():
        code = f"import runpy; runpy.run_path({__file__!r})[{test.__name__!r}].__wrapped__()"
        subprocess.run([sys.executable, "-c", code], check=True)

    return run


def reference_counts():
    gc.collect()
    # Python's cache of methods holds None in each entry that is not in use.
    sys._clear_type_cache()
    return [sys.getrefcount(constant) for constant in (None, True, False, NotImplemented)]


def change_in_references(work, times):
    """Over one run of `times` calls, after another that has filled every cache."""
    counts = []
    for _ in range(2):
        for index in range(times if counts else 100):
            work(index)
        counts.append(reference_counts())
    return np.subtract(counts[1], counts[0]).tolist()


@pytest.mark.soak
@in_a_fresh_python
def test_100_000_frames_of_an_effect_and_a_sorter():
    smoke = partsort.Effect(5, lifetime_us=2_000_000, velocity=(0, 1, 0), velocity_spread=0.3)
    camera = partsort.Camera.look_at((0, 1, 5), (0, 1, 0))
    sorter = partsort.SteadySorter(tolerance=0.01)

    def one_frame(frame):
        sorter.sort(smoke.at(partsort.frame_time_us(48 + frame, 24)), camera=camera)

    assert change_in_references(one_frame, 100_000) == [0, 0, 0, 0]


@in_a_fresh_python
def test_the_other_kernels():
    keys = np.arange(6)
    table = {"id": keys, "x": 0.0, "y": 0.0, "z": keys / 2}
    camera = partsort.Camera((0, 0, 9), (0, 0, -1))
    path = partsort.Trajectory([0], [(0, 0, 0)])
    scene = partsort.Scene(partsort.Effect(10, lifetime_us=10**6))
    instances = {"id": [1, 2], "scene": [0, 1], "path": [path, None], "density": [1, [(0, 0.5)]]}

    def call_each(_):
        for order in ("steady", lambda table, camera: np.arange(len(table))):
            player = partsort.Player([scene, scene.pack()], order)
            player.reorder(player.frame(500_000, camera, instances=instances)[0], camera)
        partsort.Player(scene.pack()).frame(500_000, camera)
        emitter = partsort.Emitter(10, max_births=3)
        emitter.burst(1)
        emitter.set_rate(5)
        emitter.step(1000)
        emitter.reset()
        partsort.Schedule(10).births(None, 200_000)
        partsort.id_random(keys)
        path.position_at(keys)
        partsort.is_sorted(keys)
        partsort.is_sorted(keys[::-1])
        partsort.radix_argsort(keys.reshape(2, 3), axis=-1)
        partsort.radix_lexsort([keys, keys])
        partsort.pack_key(partsort.make_items(3, 0))
        partsort.crossfade(table, 1, camera=camera)
        partsort.audit_pixels([table], camera=camera, size=(4, 4))
        partsort.set_num_threads(partsort.get_num_threads())

    assert change_in_references(call_each, 200) == [0, 0, 0, 0]
