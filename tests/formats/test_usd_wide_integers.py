"""Integers that differ in their high bits do not make USD take all the memory there is."""

import sys

import numpy as np
import pytest
from support import run_python

from partsort import io

Usd = pytest.importorskip("pxr.Usd")

WRITE = """
import resource
import numpy as np
import partsort
from partsort import io
from pxr import Usd, UsdGeom

rng = np.random.default_rng(1)
puff = partsort.Effect(partsort.Schedule(bursts=[(0, 20)]), lifetime_us=10**6, origin_radius=1)
camera = partsort.Camera((0, 0, 9), (0, 0, -1))
scene = io.Scene(puff, instances=rng.normal(size=(700, 3)), camera=camera)
place = {"position": rng.normal(size=(20_000, 3)).astype("f4")}
shuffled = rng.permutation(20_000)
tables = [
    place | {"id": shuffled % 20, "emitter_id": shuffled // 20},
    place | {"id": shuffled << 32, "tag": np.uint64(shuffled << 48), "n": -shuffled << 30},
    place | {"id": shuffled // 2 << 33},
]
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30,) * 2)
io.bake(scene, "a.usdc", frames="1-2")
assert sorted(io.read_points("a.usdc", frame=2)["id"]) == sorted(scene.at(2)["id"])
for table in tables:
    io.write_points("b.usdc", table)
    back = io.read_points("b.usdc")
    assert all(np.array_equal(back[name], table[name]) for name in table if name != "position")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits memory in Linux's way")
def test_they_are_written_in_bounded_memory_and_read_back_exactly(folder):
    run_python(WRITE, MALLOC_ARENA_MAX="2")


def test_a_host_sees_one_id_for_a_particle_in_every_file_and_other_columns_as_they_are(folder):
    ids, times_us = [3 * 2**32 + 1, 7, -9], [2**40, 2**41, 5]
    seen = []
    for rows in (3, 1):
        table = {"x": 0, "y": 0, "z": 0, "id": ids[:rows], "time_us": times_us[:rows]}
        io.write_points(f"{rows}.usdc", table)
        stage = Usd.Stage.Open(f"{rows}.usdc")
        prim = stage.GetDefaultPrim()
        seen.append(np.array(prim.GetAttribute("ids").Get()).tolist())
        assert list(prim.GetAttribute("primvars:time_us").Get()) == times_us[:rows]
    assert seen[0] == [*seen[1], 7, -9]
