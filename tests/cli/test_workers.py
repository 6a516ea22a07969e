"""A lost worker or scheduler, or one without partsort, is one line and exit code 2."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from pathlib import Path

import pytest
from support import RELEASED_SCENES, posix_only

from partsort import io
from partsort.cli.workers import workers

SCENE = (RELEASED_SCENES / "campfire.toml").as_posix()
IMPATIENT_COMMAND = """
import sys
from partsort.cli import main
from partsort.cli import cluster
cluster.PATIENCE_SECONDS = 15 if sys.platform == "win32" else 4  # a busy Wine is slow to answer
sys.exit(main())
"""
# With None in its place, a module cannot be imported.
DASK = """
import runpy, sys
sys.modules.update(dict.fromkeys({hidden}))
runpy.run_module("distributed.cli.dask_{role}", run_name="__main__")
"""
LOSS_SECONDS = 90


@pytest.fixture
def start(folder):
    """Starts Python with some arguments. It is killed after the test."""
    with contextlib.ExitStack() as running:

        def start_python(*arguments, **options):
            process = subprocess.Popen([sys.executable, *arguments], text=True, **options)
            running.enter_context(process)
            running.callback(process.kill)
            return process

        yield start_python


def wait_until(is_ready):
    deadline = time.monotonic() + 90
    while not is_ready():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_bake(start, *options, output="out/#.npy"):
    line = ["bake", SCENE, "--frames", "100-9999", "-o", output, *options]
    return start("-c", IMPATIENT_COMMAND, *line, stderr=subprocess.PIPE)


def wait_for_a_frame():
    wait_until(lambda: any(Path("out").glob("*.npy")))


def assert_fails_in_one_line(bake, pattern):
    error = bake.communicate(timeout=LOSS_SECONDS)[1]
    assert re.fullmatch(f"partsort: error: {pattern}.*\n", error), error
    assert bake.returncode == 2


# ---- --jobs ----


def test_a_worker_that_ends_fails_only_its_own_call():
    with workers(2, None) as executor:
        assert executor.submit(int, "ff", base=16).result(60) == 255
        with pytest.raises(ValueError, match="invalid literal"):
            executor.submit(int, "ff").result(60)
        with pytest.raises(BrokenExecutor, match="exit code 7"):
            executor.submit(os._exit, 7).result(60)


def test_leaving_ends_a_call_that_has_begun():
    with workers(2, None) as executor:
        future = executor.submit(time.sleep, 600)
        wait_until(future.running)
    assert isinstance(future.exception(60), BrokenExecutor)


def test_what_a_worker_prints_does_not_spoil_its_results(folder, monkeypatch):
    Path("sitecustomize.py").write_text("print('hello', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    with workers(2, None) as executor:
        assert executor.submit(os.write, 1, b"noise").result(60) == 5


def test_a_lost_local_worker_names_its_frame(start):
    psutil = pytest.importorskip("psutil")
    bake = start_bake(start, "--jobs", "2")
    wait_for_a_frame()
    children = psutil.Process(bake.pid).children(recursive=True)
    children[-1].kill()
    assert_fails_in_one_line(bake, r"frame \d+: its worker (was killed by signal 9|ended with)")
    assert not psutil.wait_procs(children, timeout=30)[1]
    assert not list(Path("out").glob(".*.partial"))


@posix_only
def test_a_worker_finishes_no_frame_without_its_command(start):
    """The command is stopped, and not killed, so that its workers have time to try."""
    bake = start_bake(start, "--jobs", "2")
    wait_for_a_frame()
    bake.send_signal(signal.SIGSTOP)
    os.waitpid(bake.pid, os.WUNTRACED)
    frames = sorted(Path("out").glob("*.npy"))
    time.sleep(0.5)
    bake.kill()
    bake.communicate(timeout=60)  # the workers hold its standard error until they end
    assert sorted(Path("out").glob("*.npy")) == frames


# ---- --scheduler ----


def start_dask(start, role, *options, has_partsort=True):
    pytest.importorskip("distributed")
    program = DASK.format(role=role, hidden=[] if has_partsort else ["partsort"])
    on_loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    return start("-c", program, *on_loopback, *options, stderr=subprocess.DEVNULL)


def start_scheduler(start, **options):
    file = Path("scheduler.json")
    process = start_dask(start, "scheduler", "--port", "0", "--scheduler-file", file, **options)
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    return process, json.loads(file.read_text())["address"]


def start_worker(start, address, **options):
    process = start_dask(start, "worker", address, "--no-nanny", "--nthreads", "1", **options)
    with pytest.importorskip("distributed").Client(address) as client:
        client.wait_for_workers(1, timeout=90)
    return process


@pytest.mark.cluster
def test_a_scheduler_without_partsort(start):
    _, address = start_scheduler(start, has_partsort=False)
    bake = start_bake(start, "--scheduler", address)
    assert_fails_in_one_line(bake, f"the scheduler at {address} needs partsort")


@pytest.mark.cluster
def test_a_worker_without_partsort_whenever_it_joins(start):
    _, address = start_scheduler(start)
    early_bake = start_bake(start, "--scheduler", address)
    assert "waiting for a worker" in early_bake.stderr.readline()
    start_worker(start, address, has_partsort=False)
    assert_fails_in_one_line(early_bake, "the worker at .* needs partsort")
    late_bake = start_bake(start, "--scheduler", address)
    assert_fails_in_one_line(late_bake, "the worker at .* needs partsort")


@pytest.mark.parametrize("loss", ["kill", "suspend"])
@pytest.mark.cluster
def test_the_loss_of_every_worker(start, loss):
    """A suspended worker's socket stays open, so the scheduler still lists that worker."""
    _, address = start_scheduler(start)
    worker = start_worker(start, address)
    bake = start_bake(start, "--scheduler", address)
    wait_for_a_frame()
    getattr(pytest.importorskip("psutil").Process(worker.pid), loss)()
    assert_fails_in_one_line(bake, r"frame \d+: every worker was lost")


@pytest.mark.cluster
def test_a_frame_that_kills_each_worker(start, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    _, address = start_scheduler(start)
    start_worker(start, address)
    # Under Wine a scheduler can miss that a socket has closed, and then only silence tells.
    words = "each worker|every worker was lost" if sys.platform == "win32" else "each worker"
    with workers(None, address) as executor, pytest.raises(BrokenExecutor, match=words):
        executor.submit(os._exit, 1).result(LOSS_SECONDS)


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL", "SIGSTOP"])
@posix_only
@pytest.mark.cluster
def test_a_scheduler_that_ends_dies_or_goes_silent(start, stop):
    scheduler, address = start_scheduler(start)
    start_worker(start, address)
    bake = start_bake(start, "--scheduler", address)
    wait_for_a_frame()
    scheduler.send_signal(getattr(signal, stop))
    assert_fails_in_one_line(bake, r"frame \d+: .*(scheduler|every worker was lost)")


# ---- Two commands ----


def test_two_bakes_of_overlapping_frames_both_finish(start):
    """The second starts, and tidies up, while the first holds frames in a partial folder."""
    pytest.importorskip("pxr.Usd")
    first_bake = """
import sys
from partsort import io
def simulate(frame):
    if frame == 3:
        print(flush=True)
        sys.stdin.readline()
    return {"x": [frame], "y": 0, "z": 0}
io.bake(simulate, "a.usdc", frames="1-4")
"""
    first = start("-c", first_bake, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    first.stdout.readline()
    assert len(list(Path().glob(".*.partial"))) == 1
    second = start("-m", "partsort", "bake", SCENE, "--frames", "3-6", "-o", "a.usdc")
    assert second.wait(60) == 0
    assert len(list(Path().glob(".*.partial"))) == 1
    first.communicate("\n", timeout=60)
    assert first.returncode == 0
    assert io.read_points("a.usdc", frame=2)["x"].tolist() == [2]
    assert not list(Path().glob(".*.partial"))
