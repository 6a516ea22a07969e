"""The two verbs, grade and check, over the record of each kind of engine."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from . import options, search
from .coarse_sorters import sorters
from .emitters import Emitters
from .keys import Argsorts, Packers
from .orders import Crossfades, SteadyOrders
from .report import Report
from .schedules import Schedules

_Arguments = ParamSpec("_Arguments")
_Record = TypeVar("_Record", bound=options.Options)
_GRADES = "Grades {}.\n\nReturns a `Report` with a verdict on each rule."
_CHECKS = "Checks {}.\n\nRaises AssertionError, with a smallest input, at the first broken rule."


def _signature(record: type[options.Options]) -> inspect.Signature:
    """The user's function, and then the options as keywords with their defaults."""
    engine = next(iter(inspect.signature(record).parameters.values()))
    keywords = [
        inspect.Parameter(
            option.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if option.is_required else option.default,
        )
        for option in record.declared()
    ]
    return inspect.Signature([engine.replace(annotation=engine.empty), *keywords])


def _docstring(opening: str, record: type[options.Options]) -> str:
    _, _, details = inspect.cleandoc(record.__doc__ or "").partition("\n")
    lines = [opening.format(record.subject()), details, "", "Parameters", "----------"]
    for option in record.declared():
        lines += [option.name, textwrap.indent(textwrap.fill(option.meaning, 92), "    ")]
    return "\n".join(lines)


def _verbs(
    make_record: Callable[_Arguments, _Record], make_subject: Callable[[_Record], search.Subject]
) -> tuple[Callable[_Arguments, Report], Callable[_Arguments, None]]:
    """The grade and the check of one kind of engine. Both take the arguments of its record."""
    record = cast("type[_Record]", make_record)
    (name,) = (name for name, known in options.RECORDS.items() if known is record)
    signature = _signature(record)

    def read(verb: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> _Record:
        """Makes the record. Python's own error for a wrong call would name the record's class."""
        for keyword in keywords:
            if keyword not in signature.parameters:
                known = ", ".join(option.name for option in record.declared())
                raise TypeError(f"{verb}() has no option {keyword!r}; its options are {known}")
        try:
            signature.bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{verb}(): {error}") from None
        return make_record(*args, **keywords)

    def grade(*args: _Arguments.args, **keywords: _Arguments.kwargs) -> Report:
        given = read(grade.__name__, args, keywords)
        return search.grade(make_subject(given), given)

    def check(*args: _Arguments.args, **keywords: _Arguments.kwargs) -> None:
        __tracebackhide__ = True
        given = read(check.__name__, args, keywords)
        search.check(make_subject(given), given)

    for verb, opening in ((grade, _GRADES), (check, _CHECKS)):
        verb.__name__ = verb.__qualname__ = f"{verb.__name__}_{name}"
        verb.__module__ = "partsort.testing"
        verb.__doc__ = _docstring(opening, record)
        vars(verb)["__signature__"] = signature
    return grade, check


grade_emitter, check_emitter = _verbs(options.EmitterOptions, Emitters)
grade_schedule, check_schedule = _verbs(options.ScheduleOptions, Schedules)
grade_sorter, check_sorter = _verbs(options.SorterOptions, sorters)
grade_steady, check_steady = _verbs(options.SteadyOptions, SteadyOrders)
grade_crossfade, check_crossfade = _verbs(options.CrossfadeOptions, Crossfades)
grade_argsort, check_argsort = _verbs(options.ArgsortOptions, Argsorts)
grade_pack_key, check_pack_key = _verbs(options.PackKeyOptions, Packers)
