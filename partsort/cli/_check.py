"""partsort check: the options of each subject, and its grade through a Program."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from .. import testing

#: The keyword arguments of `add_argument`, for each option.
_OPTIONS: dict[str, dict[str, Any]] = {
    "tolerance_us": {"type": float, "help": "how far out a time or an age may be"},
    "max_time_us": {"type": float, "help": "the oldest clock to try (ten years)"},
    "max_rate": {"type": int, "help": "the most births a second to try (2**31 - 1)"},
    "first_birth": {"choices": ("end", "start"), "help": "of its period; start is at time 0"},
    "max_step_us": {"type": float, "help": "the longest step to try, if it clamps its steps"},
    "can_skip": {"action": "store_true", "help": "it knows skip_to, so try very old clocks"},
    "refuses": {"action": "store_true", "help": "it answers bad input with an error"},
    "depth_step": {"type": float, "help": "the depth of its buckets or slices"},
    "max_depth": {"type": float, "help": "the greatest depth to try"},
    "last_order": {"action": "store_true", "help": "it knows last_order; needs --refuses"},
    "tolerance": {"type": float, "help": "how much farther than an earlier particle one may be"},
    "max_rows": {"type": int, "help": "the most rows to try at once (300)"},
    "band": {"type": float, "help": "the share of a slice in which a point is drawn twice"},
    "dtypes": {"type": lambda text: text.split(","), "help": "such as uint32,float32"},
    "descending": {"action": "store_true", "help": "it sorts from high to low"},
}
_EMITTER_OPTIONS = (
    "tolerance_us",
    "max_time_us",
    "max_rate",
    "max_step_us",
    "first_birth",
    "can_skip",
)
_SORTER_OPTIONS = ("depth_step", "tolerance", "max_depth", "max_rows", "refuses", "last_order")
_REQUIRED = {("steady", "tolerance"), ("crossfade", "depth_step")}
_SUBJECTS = {
    "emitter": ("births at whole rates", (*_EMITTER_OPTIONS, "refuses")),
    "schedule": ("births on ramps, bursts and loops", _EMITTER_OPTIONS),
    "sorter": ("far to near, then by birth", _SORTER_OPTIONS),
    "steady": ("the steady order's three promises", ("tolerance", "max_depth")),
    "crossfade": ("the draws of a cross-fade", ("depth_step", "band")),
    "argsort": ("a stable sort of keys", ("dtypes", "descending")),
    "pack-key": ("keys in KEY_LAYOUT", ("refuses",)),
}


def _add_options(parser: ArgumentParser, subject: str, names: tuple[str, ...]) -> None:
    """Adds the options called `names`, and then those that every subject has."""
    for name in names:
        keywords = dict(_OPTIONS[name])
        if (subject, name) in _REQUIRED:
            keywords["required"] = True
        parser.add_argument(f"--{name.replace('_', '-')}", **keywords)
    parser.add_argument("--max-examples", type=int, default=200, help="random cases (200)")
    parser.add_argument("--seed", type=int, default=0, help="of the random cases")
    parser.add_argument("--transport", choices=("stdio", "socket"), default="stdio")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for one answer (10)")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "program", nargs="+", metavar="COMMAND", help="after --, with its arguments"
    )


def add_subjects(parser: ArgumentParser) -> None:
    """Gives ``partsort check`` a subcommand for each kind of engine."""
    subjects = parser.add_subparsers(dest="subject", required=True, metavar="SUBJECT")
    for subject, (summary, names) in _SUBJECTS.items():
        subject_parser = subjects.add_parser(subject, help=summary, description=summary)
        _add_options(subject_parser, subject, names)


def grade_program(options: Namespace) -> testing.Report:
    """Starts the program that the command line names, and grades it."""
    # Only here, since it needs Hypothesis.
    from ..testing.program_grades import grade_as, split_logs

    try:
        with testing.Program(
            options.program,
            timeout=options.timeout,
            can_skip=getattr(options, "can_skip", False),  # only emitters have this option
            transport=options.transport,
        ) as program:
            return grade_as(
                program,
                options.subject,
                vars(options),
                max_examples=options.max_examples,
                seed=options.seed,
            )
    except testing.ProgramError as error:
        # An error is told in one line, which would run a stack trace together.
        message, logs = split_logs(error)
        if logs:
            print(logs, file=sys.stderr)
        raise ValueError(message) from None
    except TypeError as error:
        raise ValueError(str(error)) from None
