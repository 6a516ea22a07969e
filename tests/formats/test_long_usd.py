"""One USD file of many frames is written and read a few frames at a time."""

import os
import sys
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from support import assert_same, posix_only, run_python

from partsort import io
from partsort.formats.columns import join
from partsort.formats.points import open_file
from partsort.formats.record import Header
from partsort.formats.usd import long_file, output
from partsort.jobs.executors import results_on
from partsort.jobs.target import Target

Sdf = pytest.importorskip("pxr.Sdf")
pytestmark = pytest.mark.usefixtures("folder")


def changing_tables(seed):
    """The last frame alone is far away, repeats an id, and needs floats for a column."""
    random, tables = np.random.default_rng(seed), {}
    for frame, count in enumerate([0, 5, 5, 0, 7, 5]):
        columns = {axis: random.random(count) for axis in "xyz"}
        columns |= {"id": random.permutation(9)[:count], "heat": np.arange(count)}
        tables[frame] = columns | {"emitter_id": np.arange(count)}
    tables[5] |= {"x": tables[5]["x"] + 1e7, "id": np.zeros(5, int), "heat": np.full(5, 0.5)}
    return {frame: join(columns) for frame, columns in tables.items()}


def write(name, tables):
    with Target(name, sorted(tables), []) as target:
        for frame, table in tables.items():
            target.write(frame, table, Header())


def as_text(name):
    return Sdf.Layer.OpenAsAnonymous(name).ExportToString()


@pytest.mark.parametrize("name", ["grown.usd", "grown.usdc"])
def test_saving_as_it_grows_and_the_order_of_arrival_change_nothing(monkeypatch, name):
    tables = changing_tables(0)
    write("whole.usda", tables)
    monkeypatch.setattr(output, "_MOST_UNSAVED_BYTES", 1)
    write(name, dict(reversed(tables.items())))
    assert as_text(name) == as_text("whole.usda")
    assert sorted(os.listdir()) == [name, "whole.usda"]
    for frame in (1, 5):
        read = io.read_points(name, frame=frame)
        assert_same(read["id"], tables[frame]["id"])
        assert_same(read["heat"], tables[frame]["heat"])
    np.testing.assert_allclose(read["x"], tables[5]["x"], rtol=0, atol=1e-6)


def test_an_error_after_some_frames_leaves_the_old_file():
    Path("a.usdc").write_text("old")
    with pytest.raises(ValueError, match="need a position"):
        write("a.usdc", changing_tables(0) | {9: join({"id": np.arange(3)})})
    assert (os.listdir(), Path("a.usdc").read_text()) == (["a.usdc"], "old")


@posix_only
def test_a_disk_that_fills_at_any_point(monkeypatch):
    import resource

    monkeypatch.setattr(output, "_MOST_UNSAVED_BYTES", 1)
    tables = changing_tables(0)
    write("a.usdc", tables)
    before, unlimited = Path("a.usdc").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for limit in range(0, len(before), 97):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, unlimited[1]))
        try:
            with pytest.raises(OSError, match="a.usdc"):
                write("a.usdc", tables)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        assert (os.listdir(), Path("a.usdc").read_bytes()) == (["a.usdc"], before)


@posix_only
def test_an_input_that_is_replaced_while_it_is_read_is_not_mixed_with_the_new(monkeypatch):
    monkeypatch.setattr(long_file, "_BYTES_BETWEEN_OPENINGS", 0)
    tables = changing_tables(0)
    write("a.usdc", tables)
    contents = open_file(Path("a.usdc"), None)
    for frame in (1, 2):
        assert_same(contents.at(frame)[0]["id"], tables[frame]["id"])
    write("a.usdc", changing_tables(1))
    assert_same(contents.at(4)[0]["id"], tables[4]["id"])


class Job(NamedTuple):
    frame: int


class InstantExecutor(Executor):
    """Workers that are faster than whoever takes their results."""

    submitted = 0

    def submit(self, call, *arguments):
        self.submitted += 1
        future = Future()
        future.set_result(call(*arguments))
        return future


@pytest.mark.parametrize(
    ("result", "most_waiting"), [(None, 1024), (np.empty(0), 32), (np.empty(10**8, "u1"), 4)]
)
def test_few_tables_wait_to_be_taken(result, most_waiting):
    executor = InstantExecutor()
    results = results_on(executor, lambda job: (job.frame, result), map(Job, range(2000)))
    waiting = [executor.submitted - taken for taken, _ in enumerate(results)]
    assert (len(waiting), max(waiting)) == (2000, most_waiting)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.soak
def test_memory_is_flat_in_the_number_of_frames():
    code = r"""
import pathlib, re, partsort
from partsort import io
effect = partsort.Effect(20_000, lifetime_us=10**6, origin_radius=1, velocity_spread=1)
camera = partsort.Camera((0, 0, 9), (0, 0, -1))
for frames in ("25-48", "25-144"):
    io.bake(io.Scene(effect, camera=camera), "baked.usdc", frames=frames)
    io.sort_files("baked.usdc", "sorted.usdc", camera=camera)
    print(re.search(r"VmHWM:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
    short, long = map(int, run_python(code).stdout.split())
    added_kilobytes = 96 * 20_000 * 72 / 1024
    assert long - short < added_kilobytes / 4
