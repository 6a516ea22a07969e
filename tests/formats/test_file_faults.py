"""A full disk, a kill or Ctrl-C leaves the old file whole, for every writer and job."""

import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED_SCENES, posix_only, run_python
from test_round_trip import EXTENSIONS

from partsort import io

VIEW = "--eye 0 0 9 --target 0 0 0"
SCENE = (RELEASED_SCENES / "campfire.toml").as_posix()


@pytest.fixture(autouse=True)
def _hear_ctrl_c():
    """A shell starts its background jobs with it ignored, and their children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def cloud(count):
    return dict(
        zip(["x", "y", "z", "size"], np.random.default_rng(0).random((4, count), "f4"), strict=True)
    )


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@posix_only
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_full_disk(command, extension):
    import resource

    io.write_points("in.npy", cloud(90))
    for line in (f"sort in.npy {VIEW}", f"bake {SCENE} --frames 2"):
        assert command(f"{line} -o out{extension}")[0] == 0
        before, size = snapshot(), os.path.getsize(f"out{extension}")
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        for limit in (0, size // 2, size - 1):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, unlimited[1]))
            try:
                code, _, notes = command(f"{line} -o out{extension}")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            assert (code, notes.count("\n")) == (2, 1)
            assert notes.startswith(f"partsort: error: out{extension}: ")
            assert snapshot() == before


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_ctrl_c_at_the_last_moment(folder, monkeypatch, extension):
    io.write_points(f"a{extension}", cloud(3))
    before = snapshot()
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        io.write_points(f"a{extension}", cloud(9))
    assert snapshot() == before


def test_a_kill_at_the_last_moment(folder):
    """Every writer is under way, each on a thread, when the process ends."""
    for extension in EXTENSIONS:
        io.write_points(f"a{extension}", cloud(3))
    before = snapshot()
    code = f"""
import os, threading
from partsort import io
all_written = threading.Barrier({len(EXTENSIONS)}, lambda: os._exit(9))
os.fsync = lambda _: all_written.wait(60)
for extension in {EXTENSIONS}:
    table = dict.fromkeys(["x", "y", "z", "size"], [1.0])
    threading.Thread(target=io.write_points, args=["a" + extension, table]).start()
"""
    assert run_python(code, check=False).returncode == 9
    assert {path: path.read_bytes() for path in before} == before


def interrupt(arguments, is_ready, stops):
    """Returns the exit code and standard error, once the process and its children have gone."""
    with subprocess.Popen(
        [sys.executable, *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        while not is_ready():
            assert process.poll() is None
            time.sleep(0.002)
        for stop in stops:
            os.killpg(process.pid, stop)
            time.sleep(0.01)
        try:
            error = process.communicate(timeout=20)[1]  # each job has minutes left to run
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return process.returncode, error


@posix_only
@pytest.mark.parametrize(
    ("line", "stops"),
    [
        (f"bake {SCENE} --jobs 2", [signal.SIGINT] * 2),
        (f"bake {SCENE} --jobs 2", [signal.SIGTERM]),
        (f"bake {SCENE}", [signal.SIGINT] * 2),
        (f"sort in.npy {VIEW}", [signal.SIGINT]),
    ],
    ids=["workers", "workers ended", "bake", "sort"],
)
def test_an_interrupted_job_leaves_only_whole_frames(folder, line, stops):
    io.write_points("in.npy", cloud(50_000) | {"id": np.arange(50_000)})
    arguments = ["-m", "partsort", *line.split(), "--frames", "100-9999", "-o", "out/#.csv"]
    outcome = interrupt(arguments, Path("out/101.csv").exists, stops)
    assert outcome == (128 + stops[0], "partsort: interrupted\n")
    for path in Path("out").iterdir():
        assert path.suffix == ".toml" or len(io.read_points(path)) > 100


@posix_only
def test_ctrl_c_ends_a_long_render(folder):
    pytest.importorskip("partsort.viz")
    code = """
import threading, numpy as np, partsort.viz
threading.Timer(0.3, open, ["started", "w"]).start()
wall = {"x": np.zeros(3_000_000, "f4"), "y": 0, "z": 0, "size": 99}
partsort.viz.render(wall, partsort.Camera((0, 0, 5), (0, 0, -1)))
"""
    assert (
        "KeyboardInterrupt" in interrupt(["-c", code], Path("started").exists, [signal.SIGINT])[1]
    )


def test_a_reader_that_leaves_early_gets_no_traceback(folder):
    io.write_points("a.npy", {"id": [1]})
    line = [sys.executable, "-m", "partsort", "audit", "a.npy", "--frames", "1-2000"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 2)


@posix_only
def test_a_link_is_followed_a_mode_kept_and_a_device_refused(command):
    Path("real").mkdir()
    io.write_points("real/a.npy", cloud(3))
    os.chmod("real/a.npy", 0o640)
    os.symlink("real/a.npy", "link.npy")
    io.write_points("link.npy", cloud(9))
    assert Path("link.npy").is_symlink()
    assert len(io.read_points("real/a.npy")) == 9
    assert stat.S_IMODE(os.stat("real/a.npy").st_mode) == 0o640

    os.mkfifo("pipe.npy")
    os.symlink("loop.npy", "loop.npy")
    for files, cause in [
        ("link.npy -o pipe.npy", "pipe.npy: it is not a regular file"),
        ("link.npy -o loop.npy", "loop.npy: Too many levels"),
        ("loop.npy -o b.npy", "loop.npy: Too many levels"),
        ("real/a.npy -o link.npy", "never overwritten"),
    ]:
        code, _, error = command(f"sort {files} {VIEW}")
        assert (code, cause in error.splitlines()[-1]) == (2, True)


def test_the_longest_names_are_written(folder):
    name = "n" * (244 if os.name == "posix" else 250 - len(str(folder))) + ".npy"
    io.write_points(name, cloud(3))
    assert os.listdir() == [name]


def test_an_output_that_is_open_is_replaced_or_left_whole(command):
    io.write_points("in.npy", cloud(9) | {"id": np.arange(9)})
    io.write_points("out.npy", cloud(3))
    with open("out.npy", "rb"):
        code, _, error = command(f"sort in.npy -o out.npy {VIEW}")
    expected = (0, 9) if os.name == "posix" else (2, 3)
    assert (code, len(io.read_points("out.npy"))) == expected
    assert not code or ("out.npy" in error and "open?" in error)
    assert sorted(os.listdir()) == ["in.npy", "out.npy"]
