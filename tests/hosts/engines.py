"""Runs each command of the manual's page of engines, and compares the card that it prints."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/engines.md").read_text("utf-8")
CARDS = re.findall(
    r"(?ms)^##+ ([^\n]*)\n(?:(?!^#).)*?^```sh\n(.*?)^```\n\n```text\n(.*?)^```", PAGE
)


def words(card):
    return re.sub(r"[\d,]+ (cases|a second|births)", "", card).split()


def test_every_command_has_a_card():
    assert len(CARDS) == PAGE.count("```sh") == 5


@pytest.mark.parametrize(("command", "card"), [c[1:] for c in CARDS], ids=[c[0] for c in CARDS])
def test_an_engine_gets_its_card(command, card, capsys):
    path = f"{ROOT / '.hosts/panda3d/bin'}:{ROOT / '.venv/bin'}:{os.environ['PATH']}"
    start = time.monotonic()
    done = subprocess.run(
        command,
        shell=True,
        cwd=ROOT,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    with capsys.disabled():
        print(f" {time.monotonic() - start:.0f} s ", end="")
    assert words(done.stdout) == words(card), done.stderr
    assert done.returncode == ("BROKEN" in card)
