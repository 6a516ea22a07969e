"""Writes the reference pages for the commands and the scene file, from the code.

They are committed, so that they can be read on a code host. A test fails if they are stale.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import partsort
from partsort.cli.parser import make_parser
from partsort.scene.toml import schema

FOLDER = Path(__file__).parents[1] / "reference"
_MADE = "<!-- `make docs` writes this page, by docs/site/reference.py. -->"

_COMMANDS_OPENING = """\
# Commands

This page lists every command and flag. `partsort COMMAND --help` prints the same, with examples,
and [Files and the command line](../files.md) explains them.
`python -m partsort` is the same program."""

_SCENE_OPENING = """\
# Scene file

This page lists every key of a scene's `.toml`. [Scene files](../files.md#scene-files) shows
how one is put together, and how an editor can complete these keys.

- Times are in seconds, and are rounded up to the microsecond. Paths are relative to the file.
- A *range* is `[least, most]`, from which each particle draws its own value.
- A *curve* is `[[fraction of life, value], ...]`, and is linear between those keys.
- A *colour* is `[red, green, blue]` or `[red, green, blue, alpha]` in linear light, or
  `"#rrggbb"` or `"#rrggbbaa"` in sRGB."""

#: Each table's heading, its keys, and the guide that explains them.
_SCENE_TABLES = (
    ("The top of the file", schema.TOP, "files.md#scene-files"),
    ("`[camera]`", schema.CAMERA, "particle-order.md#cameras"),
    ("`[sort]`", schema.SORT, "particle-order.md#asking-for-an-order"),
    ("`[[effect]]`", schema.EFFECT, "emission.md#effect"),
    ("`origin`", schema.ORIGIN, "emission.md#moving-emitters"),
    ("`shape`", schema.SHAPE, "emission.md#shapes"),
    ("`turbulence`", schema.keys_of(partsort.Turbulence), "emission.md#shapes-aim-and-forces"),
    ("`kill_plane`", schema.PLANE, "emission.md#shapes-aim-and-forces"),
    ("`orbit`", schema.keys_of(partsort.Orbit), "emission.md#orbits"),
    ("`bounce`", schema.keys_of(partsort.Bounce), "emission.md#bounces"),
    ("`look`", schema.keys_of(partsort.Look), "looks.md"),
    ("`[[instance]]`", schema.INSTANCE, "files.md#instances-in-files"),
)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."


def _argument_row(action: argparse.Action) -> tuple[str, str]:
    value = action.metavar or action.dest.upper()
    words = [", ".join(action.option_strings)]
    if action.nargs != 0:
        words += [value] if isinstance(value, str) else value
    meaning = _sentence((action.help or "") % vars(action))
    if action.choices:
        meaning += f" It takes {', '.join(f'`{choice}`' for choice in action.choices)}."
    return f"`{' '.join(words).strip()}`", meaning.strip()


def _command_sections(parser: argparse.ArgumentParser) -> Iterator[str]:
    """argparse has no public way to list a parser's arguments."""
    subcommands = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    for action in subcommands:
        for command in action.choices.values():
            yield from _command_sections(command)
    if not subcommands:
        yield f"## {parser.prog}\n\n{_sentence(parser.description or '')}".strip()
        arguments = [action for action in parser._actions if action.dest != "help"]
        yield _table(["argument", "meaning"], map(_argument_row, arguments))


def _scene_sections() -> Iterator[str]:
    for heading, keys, guide in _SCENE_TABLES:
        yield f"## {heading}\n\n[The guide](../{guide}) says more of these."
        rows = ((f"`{name}`", key.type.in_words, key.meaning) for name, key in keys.items())
        yield _table(["key", "value", "meaning"], rows)


def pages() -> dict[Path, str]:
    sections = {
        "commands.md": [_COMMANDS_OPENING, *_command_sections(make_parser())],
        "scene-file.md": [_SCENE_OPENING, *_scene_sections()],
    }
    return {FOLDER / name: "\n\n".join([*parts, _MADE]) + "\n" for name, parts in sections.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
