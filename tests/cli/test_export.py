"""Where partsort chooses a file's name, it replaces only its own work, and all of it or none."""

import errno
import os
from pathlib import Path

import pytest

pytest.importorskip("partsort.viz")

MODULES = ["partsort-three.d.ts", "partsort-three.js", "partsort.d.ts", "partsort.js"]
NAMES = ["index.html", "package.json", *MODULES, "scene.pscene"]


@pytest.fixture
def export(command):
    Path("a.toml").write_text('fps = 24\nframes = "1-2"\n[[effect]]\nrate = 50\nlifetime = 1')
    return lambda rate: command(f"export a.toml --web site --set effect.1.rate={rate}")


def site():
    return {path.name: path.read_bytes() for path in sorted(Path("site").iterdir())}


def test_its_own_files_are_replaced(export):
    export(50)
    before = site()
    assert export(60)[0] == 0
    assert list(site()) == NAMES
    assert [name for name in NAMES if site()[name] != before[name]] == [NAMES[0], NAMES[-1]]


@pytest.mark.parametrize(
    "edit",
    [
        lambda page: b"<h1>Mine</h1>",
        lambda page: page.replace(b"<main", b"<p>Mine</p><main", 1),
        lambda page: page + b"<p>Mine</p>",
    ],
)
def test_a_users_page_is_kept_beside_the_new_scene(export, edit):
    export(50)
    Path("site/index.html").write_bytes(edit(site()["index.html"]))
    before = site()
    code, _, error = export(60)
    assert (code, "index.html is kept" in error) == (0, True)
    assert [name for name in NAMES if site()[name] != before[name]] == ["scene.pscene"]


@pytest.mark.parametrize("name", NAMES[2:])
def test_a_users_file_in_the_way_is_refused(export, name):
    Path("site").mkdir()
    Path("site", name).write_text("mine")
    code, _, error = export(50)
    assert (code, f"{name} was not written by partsort" in error) == (2, True)
    assert site() == {name: b"mine"}


def test_a_users_package_is_kept(export):
    Path("site").mkdir()
    Path("site/package.json").write_text("{}")
    assert export(50)[0] == 0
    assert (list(site()), site()["package.json"]) == (NAMES, b"{}")


@pytest.mark.parametrize("fitting", range(len(NAMES)))
def test_a_disk_that_fills_changes_nothing(export, monkeypatch, fitting):
    export(50)
    Path("site/package.json").unlink()
    before, synced = site(), []

    def sync(descriptor):
        synced.append(descriptor)
        if len(synced) > fitting:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    code, _, error = export(60)
    assert (code, any(f"{name}: No space" in error for name in NAMES)) == (2, True)
    assert site() == before


def test_a_users_schema_is_kept(command):
    Path("scene.schema.json").write_text("{}")
    assert command("new smoke --schema")[0] == 2
    assert os.listdir() == ["scene.schema.json"]
