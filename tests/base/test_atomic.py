"""Writers that share a folder, are killed, or are interrupted while they tidy up."""

import errno
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import posix_only

from partsort.base import atomic as atomic_module
from partsort.base.atomic import atomic, remove_partials

OUTPUT = Path("a.txt")
WRITER = """
import sys, pathlib
from partsort.base.atomic import atomic
with atomic(pathlib.Path("a.txt")) as partial:
    partial.write_text("whole")
    print(flush=True)
    sys.stdin.read()
"""
pytestmark = [pytest.mark.no_sanitizer, pytest.mark.usefixtures("folder")]


@pytest.mark.parametrize("is_killed", [False, True])
def test_only_a_dead_writers_folder_is_removed(is_killed):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as writer:
        writer.stdout.readline()
        if is_killed:
            writer.kill()
            writer.wait()
        assert len(os.listdir()) == 1
        remove_partials([OUTPUT])
        assert len(os.listdir()) == (0 if is_killed else 1)
    assert is_killed or (writer.returncode, OUTPUT.read_text()) == (0, "whole")


def write_with_intruder(step, intrude):
    """Calls `intrude` after that many calls into C. Returns whether the write took so many."""
    calls = itertools.count()

    def profile(frame, event, function):
        if event == "c_return" and next(calls) == step:
            intrude()

    sys.setprofile(profile)
    try:
        with atomic(OUTPUT) as partial:
            partial.write_text(str(step))
    finally:
        sys.setprofile(None)
    return next(calls) > step


def test_a_write_survives_a_tidying_up_at_any_moment():
    for step in itertools.count():
        if not write_with_intruder(step, lambda: remove_partials([OUTPUT])):
            break
        assert (os.listdir(), OUTPUT.read_text()) == (["a.txt"], str(step))
    assert step > 20


@posix_only
def test_ctrl_c_just_as_a_folder_is_closed_stays_ctrl_c(monkeypatch):
    close = os.close

    def close_and_interrupt(descriptor):
        monkeypatch.setattr(os, "close", close)
        close(descriptor)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "close", close_and_interrupt)
    with pytest.raises(KeyboardInterrupt), atomic(OUTPUT) as partial:
        partial.write_text("whole")
    assert os.listdir() == ["a.txt"]


@posix_only
def test_without_locks_a_write_succeeds_and_only_old_folders_are_removed(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(atomic_module.fcntl, "flock", refuse)
    old = Path(".a.txt.12345678.partial")
    old.mkdir()
    (old / "lock").touch()
    os.utime(old / "lock", (time.time() - 7200,) * 2)
    with atomic(OUTPUT) as partial:
        partial.write_text("whole")
        remove_partials([OUTPUT])
    assert (os.listdir(), OUTPUT.read_text()) == (["a.txt"], "whole")


def test_a_folder_that_has_no_lock_file_is_removed():
    Path(".a.txt.12345678.partial").mkdir()
    Path(".a.txt.12345678.partial/file.txt").touch()
    remove_partials([OUTPUT])
    assert os.listdir() == []
