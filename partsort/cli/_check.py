"""partsort check: the options of each subject, and its grade through a Program."""

from __future__ import annotations

import inspect
from argparse import ArgumentParser, Namespace
from typing import Any

from .. import testing

_OPTIONS: dict[str, dict[str, Any]] = {
    "tolerance_us": {"type": float, "help": "how far out a time or an age may be"},
    "max_time_us": {"type": float, "help": "the oldest clock to try"},
    "max_rate": {"type": int, "help": "the most births a second to try"},
    "first_birth": {"choices": ("end", "start"), "help": "of its period; start is at time 0"},
    "can_skip": {"action": "store_true", "help": "it knows skip_to, so try very old clocks"},
    "refuses": {"action": "store_true", "help": "it answers bad input with an error"},
    "depth_step": {"type": float, "help": "the depth of its buckets or slices"},
    "max_depth": {"type": float, "help": "the greatest depth to try"},
    "last_order": {"action": "store_true", "help": "it knows last_order; needs --refuses"},
    "tolerance": {"type": float, "required": True, "help": "the steady order's"},
    "band": {"type": float, "help": "the share of a slice in which a point is drawn twice"},
    "dtypes": {"type": lambda text: text.split(","), "help": "such as uint32,float32"},
    "descending": {"action": "store_true", "help": "it sorts from high to low"},
}
_RANGE = ("tolerance_us", "max_time_us", "max_rate", "can_skip")
_SUBJECTS = {
    "emitter": ("births at whole rates", (*_RANGE, "first_birth", "refuses")),
    "schedule": ("births on ramps, bursts and loops", _RANGE),
    "sorter": ("far to near, then by birth", ("depth_step", "max_depth", "refuses", "last_order")),
    "steady": ("the steady order's three promises", ("tolerance",)),
    "crossfade": ("the draws of a cross-fade", ("depth_step", "band")),
    "argsort": ("a stable sort of keys", ("dtypes", "descending")),
    "pack-key": ("keys in KEY_LAYOUT", ("refuses",)),
}


def add_subjects(parser: ArgumentParser) -> None:
    subjects = parser.add_subparsers(dest="subject", required=True, metavar="SUBJECT")
    for subject, (summary, names) in _SUBJECTS.items():
        own = subjects.add_parser(subject, help=summary, description=summary)
        for name in names:
            needed: Any = (
                {"required": True} if (subject, name) == ("crossfade", "depth_step") else {}
            )
            own.add_argument(f"--{name.replace('_', '-')}", **_OPTIONS[name] | needed)
        own.add_argument("--max-examples", type=int, default=200, help="random cases (200)")
        own.add_argument("--seed", type=int, default=0, help="of the random cases")
        own.add_argument("--transport", choices=("stdio", "socket"), default="stdio")
        own.add_argument("--timeout", type=float, default=10, help="seconds for one answer (10)")
        own.add_argument("--json", action="store_true", help="print the report as JSON")
        own.add_argument(
            "program", nargs="+", metavar="COMMAND", help="after --, with its arguments"
        )


def _subject(options: Namespace, program: testing.Program) -> Any:
    from ..testing import _emitters, _keys, _orders

    subjects: dict[str, tuple[Any, Any, Any]] = {
        "emitter": (_emitters.Emitters, testing.check_emitter, program.emitter),
        "schedule": (_emitters.Schedules, testing.check_schedule, program.emitter),
        "sorter": (_orders.Sorters, testing.check_sorter, program.sorter),
        "steady": (_orders.SteadyOrders, testing.check_steady, program.steady),
        "crossfade": (_orders.Crossfades, testing.check_crossfade, program.crossfade),
        "argsort": (_keys.Argsorts, testing.check_argsort, program.argsort),
        "pack-key": (_keys.Packers, testing.check_pack_key, program.pack_key),
    }
    kind, check, engine = subjects[options.subject]
    # What is not given takes the default of the function of that name.
    settings = {
        name: own.default if getattr(options, name, None) is None else getattr(options, name)
        for name, own in inspect.signature(check).parameters.items()
        if own.kind == own.KEYWORD_ONLY and name not in ("max_examples", "seed")
    }
    if options.subject == "sorter":
        settings["depth_step"], engine = options.depth_step, program.sorter(options.depth_step)
        settings["last_order"] = program.last_order if options.last_order else None
    elif options.subject == "crossfade":
        engine = program.crossfade(**settings)
    return kind(engine, **settings)


def grade_program(options: Namespace) -> testing.Report:
    from ..testing._search import grade

    how: Any = {
        name: getattr(options, name, False) for name in ("timeout", "can_skip", "transport")
    }
    try:
        with testing.Program(options.program, **how) as program:
            return grade(_subject(options, program), options.max_examples, options.seed)
    except (testing.ProgramError, TypeError) as error:
        raise ValueError(str(error)) from None
