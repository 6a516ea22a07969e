"""Runs every example in the README and the manual, each page in a folder of its own.

A block with title="name" is saved as that file. `python` blocks share one namespace with `pycon`
blocks, whose output is compared. In `sh` blocks, the make and pip lines are left to .ci/run.
"""

import doctest
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
IN_HOSTS = ("blender",)  # pages that are run by the files of those names in hosts/
BLOCK = re.compile(r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```$', re.MULTILINE)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_shell(code):
    if os.name == "posix":
        subprocess.run(["sh", "-ec", code], check=True)
        return
    # The other lines drive a POSIX compiler. .ci/core.sh builds the same with MinGW.
    for line in re.findall(r"(?m)^partsort .*", code.replace("\\\n", "")):
        subprocess.run([sys.executable, "-m", *shlex.split(line.partition("  # ")[0])], check=True)


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem not in IN_HOSTS], ids=name_of)
def test_examples_run(page, folder, monkeypatch):
    text, namespace = page.read_text("utf-8"), {}
    for needed, module in ((".usd", "pxr.Usd"), ("viz", "partsort.viz")):
        if any(needed in code for _, _, code in BLOCK.findall(text)):
            pytest.importorskip(module)
    if "cmake" in text and os.name == "posix" and not shutil.which("cmake"):
        pytest.skip("needs cmake")
    for name in ("csrc", "examples"):
        shutil.copytree(ROOT / name, name)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for language, title, code in BLOCK.findall(text):
        if language in ("html", "js"):
            continue  # hosts/web.py runs them
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(code, "utf-8")
        elif os.name != "posix" and "ctypes" in code:
            continue  # it loads what a POSIX compiler built
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, namespace, page.name, None, 0)
            assert (
                doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
                .run(example, clear_globs=False)
                .failed
                == 0
            )
            namespace.update(example.globs)
        elif language == "sh":
            run_shell(re.sub(r"(?m)^(make|pip) .*", "", code))
        else:
            assert language == "text", f"a {language} block that is neither run nor saved"
    for name in re.findall(r"\(images/tutorial/(.*?)\)", text):
        assert_is_the_picture_shown(Path(name), ROOT / "docs" / "images" / "tutorial" / name)


def assert_is_the_picture_shown(made, shown):
    image = pytest.importorskip("PIL.Image")
    with image.open(made) as first, image.open(shown) as second:
        assert np.abs(np.asarray(first, int) - second).mean() < 0.1, made


def test_the_reference_is_what_the_code_gives():
    for path, text in runpy.run_path(str(ROOT / "docs/site/reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run make docs"


@pytest.mark.skipif(not (ROOT / "partsort").exists(), reason="needs the source tree")
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-")
            for h in re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
        ]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_table_has_rows(page):
    assert not re.search(r"(?m)^\|[-|: ]+\|\n(?!\|)", page.read_text("utf-8"))
