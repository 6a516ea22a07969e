"""Runs each command of the adapters' page, and compares the card that it prints."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "examples/engines/README.md").read_text("utf-8")
COMMANDS = re.findall(r"(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", PAGE)
BUILDS = [command for command, card in COMMANDS if not card]
# A card's engine is the section that it stands in.
CARDS = [
    (section.partition("\n")[0], command, card)
    for section in PAGE.split("\n## ")[1:]
    for command, card in COMMANDS
    if card and command in section
]


def run(command):
    godot4 = os.environ.get("PARTSORT_GODOT4", ROOT / ".hosts/godot4")
    folders = [ROOT / ".hosts/panda3d/bin", ROOT / ".venv/bin", godot4, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, folders))}
    return subprocess.run(
        command, shell=True, cwd=ROOT, env=environment, capture_output=True, text=True
    )


def words(card):
    """The card without the figures that depend on which random cases were drawn."""
    return re.sub(r"[\d,]+ (cases|a second|births)", "", card).split()


@pytest.fixture(scope="module")
def adapters():
    for command in BUILDS:
        done = run(command)
        assert done.returncode == 0, done.stderr


def test_every_check_has_a_card():
    assert len(CARDS) == PAGE.count("\npartsort check") == 9


def test_the_table_says_what_the_cards_do():
    manual = (ROOT / "docs/engines.md").read_text("utf-8")
    header, _, *rows = [line.split("|")[1:-1] for line in re.findall(r"(?m)^\|.*", manual)]
    in_table = {
        (row[0].strip(), rule.strip(" `")): cell.strip(" *")
        for row in rows
        for rule, cell in zip(header[1:], row[1:], strict=True)
        if cell.strip()
    }
    in_cards = {
        (engine, rule): verdict.lower()
        for engine, _, card in CARDS
        for rule, verdict in re.findall(r"(?m)^  (\w+) +(held|BROKEN)", card)
    }
    assert in_table == in_cards


@pytest.mark.parametrize(
    ("command", "card"),
    [(command, card) for _, command, card in CARDS],
    ids=[f"{engine} {card.partition(':')[0]}" for engine, _, card in CARDS],
)
def test_an_engine_gets_its_card(command, card, adapters, capsys):
    before = os.times()
    done = run(command)
    after = os.times()
    user_seconds = after.children_user - before.children_user
    system_seconds = after.children_system - before.children_system
    with capsys.disabled():
        print(f" {user_seconds + system_seconds:.0f} CPU s ", end="")
    assert words(done.stdout) == words(card), done.stderr
    assert done.returncode == ("BROKEN" in card)
