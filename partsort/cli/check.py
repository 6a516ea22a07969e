"""partsort check: a subcommand for each kind of engine, whose flags are that kind's options."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from .. import testing
from ..formats.files import in_file
from ..testing.options import RECORDS, EmissionOptions, Option, Options


def _flag_options(record: type[Options]) -> list[Option]:
    return [option for option in record.declared() if option.kind.from_text]


def _add_flag(parser: ArgumentParser, option: Option) -> None:
    flag = f"--{option.name.replace('_', '-')}"
    meaning = option.meaning[0].lower() + option.meaning[1:].removesuffix(".")
    if option.kind.from_text is bool:
        parser.add_argument(flag, action="store_true", help=meaning)
        return
    default = None if option.is_required else option.default
    if default is not None:
        meaning += f" ({','.join(default) if isinstance(default, tuple) else default})"
    parser.add_argument(
        flag,
        type=option.kind.from_text or str,
        choices=get_args(option.type) if get_origin(option.type) is Literal else None,
        default=default,
        required=option.is_required and not option.takes_none,
        help=meaning,
    )


def _add_program_flags(parser: ArgumentParser, record: type[Options]) -> None:
    if issubclass(record, EmissionOptions):
        meaning = "the program answers skip_to, so try very old clocks"
        parser.add_argument("--can-skip", action="store_true", help=meaning)
    parser.add_argument(
        "--transport",
        choices=("stdio", "socket"),
        default="stdio",
        help="how requests and answers travel",
    )
    parser.add_argument("--timeout", type=float, default=10, help="seconds for one answer (10)")
    parser.add_argument(
        "--replay", type=Path, metavar="FILE", help="first try the inputs in a report from --json"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "program", nargs="+", metavar="COMMAND", help="the program and its arguments, after --"
    )


def add_subjects(parser: ArgumentParser) -> None:
    """Gives ``partsort check`` a subcommand for each kind of engine."""
    subjects = parser.add_subparsers(dest="subject", required=True, metavar="SUBJECT")
    for name, record in RECORDS.items():
        summary = record.subject()
        subject = subjects.add_parser(name.replace("_", "-"), help=summary, description=summary)
        for option in _flag_options(record):
            _add_flag(subject, option)
        _add_program_flags(subject, record)


def _replayed_inputs(path: Path, subject: str) -> list[object]:
    """The inputs of a report's broken rules. The file may instead hold one input, or a list."""
    with in_file(path):
        held = json.loads(path.read_bytes())
        if not (isinstance(held, dict) and "rules" in held):
            return held if isinstance(held, list) else [held]
        if held.get("subject") != subject:
            raise ValueError(f"its subject is {held.get('subject')!r}, not {subject!r}")
        inputs = [rule["input"] for rule in held["rules"].values() if rule.get("input")]
        if not inputs:
            raise ValueError("the report has no broken rule with an input to replay")
        return inputs


def _grade(program: testing.Program, subject: str, flags: Namespace) -> testing.Report:
    options: dict[str, Any] = {
        option.name: getattr(flags, option.name) for option in _flag_options(RECORDS[subject])
    }
    if flags.replay:
        options["examples"] = _replayed_inputs(flags.replay, subject)
    engine: object
    match subject:
        case "schedule":
            engine = program.emitter
        case "sorter":
            engine = program.sorter(flags.depth_step)
            options["last_order"] = program.last_order if flags.last_order else None
        case "crossfade":
            engine = program.crossfade(flags.depth_step, flags.band)
        case _:
            engine = getattr(program, subject)
    report: testing.Report = getattr(testing, f"grade_{subject}")(engine, **options)
    return report


def grade_program(flags: Namespace) -> testing.Report:
    """Starts the program that the command line names, and grades it."""
    try:
        with testing.Program(
            flags.program,
            timeout=flags.timeout,
            can_skip=getattr(flags, "can_skip", False),  # only emitters have this flag
            transport=flags.transport,
        ) as program:
            return _grade(program, flags.subject.replace("-", "_"), flags)
    except testing.ProgramError as error:
        # The command prints an error on one line, which would run a stack trace together.
        message, *logs = error.args
        if any(logs):
            print(*logs, file=sys.stderr)
        raise ValueError(message) from None
    except TypeError as error:
        raise ValueError(str(error)) from None
