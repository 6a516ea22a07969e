"""Taking an emitter through its steps, and reading whatever the emitter shows at each step."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..base import arguments, arrays
from ..base.arrays import Array
from ..emit import birth_rules
from ..emit.birth_rules import Step, StepLog, birth_columns
from .emitter_cases import Setup
from .engines import EmitterEngine
from .program import LIVE_UNITS_US, Shown
from .search import Subject, must_refuse

#: The view of an engine whose step gives its births. Other views have their methods' names.
BIRTHS = "births"
#: A view is one way in which an engine shows its particles. This holds the steps in each view,
#: and births are counted in the first view.
Views = dict[str, list[Step]]
#: For each view of all the particles so far: its column, and the microseconds in one of its units.
_LIVE_COLUMNS = {name: ("age_us", unit_us) for name, unit_us in LIVE_UNITS_US.items()}
_LIVE_COLUMNS["trail"] = ("time_us", 10**6)


def _has_stepping_method(emitter: object, name: str) -> bool:
    """Whether `name` takes the end of a step. An engine may use the name for something else."""
    method = getattr(emitter, name, None)
    if not callable(method):
        return False
    try:
        inspect.signature(method).bind(0)
    except TypeError:
        return False
    except ValueError:  # a function in C, which has no signature to ask
        return True
    return True


def _in_order_of_birth(shown: dict[str, Array]) -> dict[str, Array]:
    """The columns sorted by id, then by time, then from old to young, where those columns exist."""
    if not shown:
        return {}
    keys = []  # lexsort sorts by the last key first
    if "age_us" in shown:
        keys.append(-shown["age_us"])
    keys += [shown[name] for name in ("time_us", "id") if name in shown]
    order = np.lexsort(keys)
    return {name: column[order] for name, column in shown.items()}


def _read_live(view: str, answer: object) -> dict[str, Array]:
    """A value for each particle so far, as one column in microseconds and in order of birth."""
    name, unit_us = _LIVE_COLUMNS[view]
    values = arrays.numbers(view, arrays.one_dimensional(view, answer))
    column = np.sort(values.astype(np.float64) * unit_us)
    return {name: column[::-1] if name == "age_us" else column}


def timed_columns(logs: Mapping[str, StepLog]) -> Iterator[tuple[str, str, str, StepLog]]:
    """For each column of times or ages, yields (rule, name in reports, column's name, log)."""
    for view, log in logs.items():
        for rule, column in (("time", "time_us"), ("age", "age_us")):
            if log.shows(column):
                yield rule, column if view == BIRTHS else view, column, log


class Watcher:
    """Makes emitters, and gives what they show as Steps. A fault is raised through `subject`."""

    def __init__(self, subject: Subject, make: Callable[..., EmitterEngine]) -> None:
        self._subject, self._make = subject, make
        #: The optional methods that every emitter so far has had.
        self.methods = {"skip_to", "set_rate", "trail"}
        #: The methods that step an emitter and show its births or ages. The first gives the count.
        self._steppers: list[str] = []
        self._has_warned = False

    def _new_emitter(self, setup: Setup) -> Any:  # its optional methods are in no type
        with self._subject.must_take():
            emitter: Any = self._make(setup.rate)
            self.methods = {name for name in self.methods if hasattr(emitter, name)}
            if not self._steppers:
                self._learn_methods(emitter)
            if setup.skip_us is not None:
                emitter.skip_to(setup.skip_us)
        return emitter

    def _learn_methods(self, emitter: object) -> None:
        if not _has_stepping_method(emitter, "trail"):
            self.methods.discard("trail")
        names = ("step", *LIVE_UNITS_US)
        first = next((name for name in names if hasattr(emitter, name)), "step")
        others = [name for name in LIVE_UNITS_US if _has_stepping_method(emitter, name)]
        self._steppers = list(dict.fromkeys([first, *others]))

    def _read_births(self, answer: object) -> tuple[int, dict[str, Array]]:
        if isinstance(answer, int | float | np.number):
            return arguments.whole("the count", answer), {}
        is_list = isinstance(answer, list | tuple)
        is_records = isinstance(answer, np.ndarray) and answer.ndim == 1 and answer.dtype.names
        if (is_list or is_records) and not len(answer):  # type: ignore[arg-type]
            return 0, {}  # a short cut, since most steps of a long run have no births
        count, shown, unchecked_names = birth_columns(answer, needs_ids=False)
        if unchecked_names and not self._has_warned:
            self._has_warned = True
            birth_rules.warn_unchecked(unchecked_names)
        return count, _in_order_of_birth(shown)

    def _read(
        self, view: str, answer: object, start_us: int | None, end_us: int, born: int
    ) -> Step:
        """Reads one view's answer to a step. The view's earlier steps showed `born` births."""
        try:
            if view == BIRTHS:
                return Step(start_us, end_us, *self._read_births(answer))
            shown = _read_live(view, answer)
        except (ValueError, TypeError) as error:
            words = "a step returns a count, a table or a list of births"
            hint = ""
            if view == BIRTHS:
                for name in self._steppers[1:]:
                    hint += f"; {name}() is counted only if there is no step()"
            else:
                words = f"{view}() gives a number for each particle so far"
            raise self._subject.unanswered(words, f"{error}{hint}") from None
        (column,) = shown.values()
        return Step(start_us, end_us, len(column) - born, shown, is_live=True)

    def _run(
        self,
        setup: Setup,
        ends: Sequence[int],
        emitter: Any,
        method: str,
        bad_steps: Mapping[int, str] = {},
    ) -> Views:
        """Takes `emitter` through the steps by calling `method`."""
        with self._subject.must_take():
            advance = getattr(emitter, method)
        clock_us, rate_at = setup.skip_us, dict(setup.changes)
        # A program may answer each step in another form, so its first view is named at the end.
        first_name = BIRTHS
        views: Views = {"": []}
        born: dict[str, int] = {}
        for index, end_us in enumerate(ends):
            if index in bad_steps:
                must_refuse(bad_steps[index], advance, end_us)
                continue
            with self._subject.must_take():
                if clock_us in rate_at:
                    emitter.set_rate(rate_at[clock_us])
                answer = advance(end_us)
            answers: Mapping[str, object] = {method if method in _LIVE_COLUMNS else BIRTHS: answer}
            if isinstance(answer, Shown):
                answers = answer.views
            for place, (view, values) in enumerate(answers.items()):
                key = view if place else ""
                step = self._read(view, values, clock_us, end_us, born.get(key, 0))
                views.setdefault(key, []).append(step)
                born[key] = born.get(key, 0) + step.births
                if not place and step.shown:
                    first_name = view
            clock_us = end_us
        first_steps = views.pop("")
        views.pop(first_name, None)
        return {first_name: first_steps, **views}

    def counted(
        self, setup: Setup, ends: Sequence[int], bad_steps: Mapping[int, str] = {}
    ) -> list[Step]:
        """A new emitter's steps, in the first of its views.

        `bad_steps` describes, by their indices, the ends that the emitter must refuse.
        """
        emitter = self._new_emitter(setup)
        views = self._run(setup, ends, emitter, self._steppers[0], bad_steps)
        return next(iter(views.values()))

    def views(self, setup: Setup, ends: Sequence[int]) -> Views:
        """The steps in every view but the trail. Each method steps an emitter of its own."""
        emitter = self._new_emitter(setup)
        first, *others = self._steppers
        views = self._run(setup, ends, emitter, first)
        for method in others:
            steps = self._run(setup, ends, self._new_emitter(setup), method)
            views.setdefault(method, next(iter(steps.values())))
        return views

    def trail(self, setup: Setup, ends: Sequence[int]) -> list[Step]:
        """A new emitter's steps while the emitter moves, with each birth's place as its time_us."""
        (steps,) = self._run(setup, ends, self._new_emitter(setup), "trail").values()
        return steps
