"""Running an engine over cases, and finding the smallest that breaks each rule."""

from __future__ import annotations

import contextlib
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..base import arguments
from ..base.extras import needs_extra
from ._process import ProgramError
from ._report import Grade, Report

with needs_extra("testing", "partsort.testing"):
    import hypothesis
    from hypothesis.errors import Flaky, NoSuchExample

_MAX_SHRINKS = 3000
REFUSAL = "bad input raises, and changes nothing"
NOT_ASKED_TO_REFUSE = "refuses=True was not given"


class Broken(Exception):
    """An engine broke `rule`, or the part of it that is put into `words`.

    It does not count if the rule `unless` is broken too, since that would explain it.
    """

    def __init__(self, rule: str, words: str, result: str, *, unless: str = "") -> None:
        super().__init__(words)
        self.rule, self.words, self.result, self.unless = rule, words, result, unless


class _Unanswered(Broken):
    """It raised, or what it gave cannot be read."""


class Case(NamedTuple):
    """An input. Any of its rows can be dropped and leave it valid."""

    setting: Any
    rows: list[Any]


class Subject(ABC):
    """An engine, with the rules for its kind and the cases to try."""

    name: str
    #: What each rule says. The first is also broken by an engine that gives no proper answer.
    rules: Mapping[str, str]
    #: Why a rule would go unchecked.
    lacks: Mapping[str, str] = {}
    #: Whether `cause` needs every boundary case to have been run.
    weighs_evidence = False

    @abstractmethod
    def judge(self, case: Case) -> Iterator[str | Broken]:
        """Yields each rule that the case puts to the test, and each fault. It may raise one too."""

    @abstractmethod
    def show(self, case: Case) -> str: ...

    @abstractmethod
    def boundary_cases(self) -> Iterable[Case]: ...

    @abstractmethod
    def random_cases(self) -> hypothesis.strategies.SearchStrategy[Case]: ...

    def simpler(self, case: Case) -> Iterable[Case]:
        """Cases that would be better to show, other than those with rows left out."""
        return ()

    def cause(self, rule: str) -> str:
        return ""

    def scope(self) -> list[str]:
        """The limits within which it was tried."""
        return []

    @contextlib.contextmanager
    def must_take(self) -> Iterator[None]:
        try:
            yield
        except ProgramError:
            raise
        except Exception as error:
            raise self.unanswered("valid input is taken", f"the engine raised {error!r}") from error

    def unanswered(self, words: str, result: str) -> Broken:
        return _Unanswered(next(iter(self.rules)), words, result[:500])


def must_refuse(what: str, call: Callable[[Any], Any], argument: Any) -> None:
    try:
        call(argument)
    except ProgramError:
        raise
    except Exception:
        return
    raise Broken("refusal", "bad input is refused", f"the engine took {what}")


_Key = tuple[str, str]  # a rule, and the one that would explain it


class _Search:
    def __init__(self, subject: Subject, max_examples: int, seed: int) -> None:
        self.subject, self._seed = subject, seed
        self._settings = hypothesis.settings(
            max_examples=arguments.whole("max_examples", max_examples, 1),
            database=None,
            deadline=None,
            derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        self.tested: set[str] = set()
        self.failures: dict[_Key, tuple[Case, Broken]] = {}
        self.cases = 0

    def _faults(self, case: Case) -> dict[_Key, Broken]:
        faults: dict[_Key, Broken] = {}
        try:
            for found in self.subject.judge(case):
                if isinstance(found, str):
                    self.tested.add(found)
                else:
                    faults.setdefault((found.rule, found.unless), found)
        except Broken as fault:
            faults.setdefault((fault.rule, fault.unless), fault)
        except ProgramError as error:
            raise ProgramError(f"{error}\nInput: {self.subject.show(case)[:2000]}") from None
        self.cases += 1
        for key, own in faults.items():
            self.failures.setdefault(key, (case, own))
        return faults

    def _fails(self, key: _Key, case: Case) -> bool:
        fault, known = self._faults(case).get(key), self.failures[key][1]
        # Shrinking must not wander off to a fault of another kind.
        if not fault or (_Unanswered in map(type, (fault, known)) and fault.words != known.words):
            return False
        self.failures[key] = case, fault
        return True

    def _find_another(self) -> bool:
        """Tries random cases until one breaks a rule that has held, which Hypothesis shrinks."""
        known, stops = len(self.failures), list[ProgramError]()

        def is_new(case: Case) -> bool:
            try:
                if stops:
                    return True  # the program is gone, so nothing more can be learnt
                if len(self.failures) > known:
                    return self._fails(list(self.failures)[known], case)
                self._faults(case)
            except ProgramError as error:
                stops.append(error)
            return bool(stops) or len(self.failures) > known

        # An engine that fails only now and then has still failed.
        with contextlib.suppress(NoSuchExample, Flaky):
            cases, rng = self.subject.random_cases(), random.Random(self._seed)
            is_new(hypothesis.find(cases, is_new, settings=self._settings, random=rng))
        if stops:
            raise stops[0]
        return len(self.failures) > known

    def run(self, *, until_broken: bool) -> None:
        for case in self.subject.boundary_cases():
            if self._faults(case) and until_broken and not self.subject.weighs_evidence:
                return
        while not (until_broken and self.failures) and self._find_another():
            pass

    def _smaller(self, key: _Key) -> Iterator[Case]:
        """Each comes from the smallest failure so far: first without ever shorter runs of rows."""
        run = len(self.failures[key][0].rows)
        while run := (run + 1) // 2 * (run > 1):
            start = 0
            while start < len((before := self.failures[key][0]).rows) > run:
                yield before._replace(rows=before.rows[:start] + before.rows[start + run :])
                start += run if self.failures[key][0] is before else 0
        before = self.failures[key][0]
        for case in self.subject.simpler(before):
            yield case
            if self.failures[key][0] is not before:
                return

    def describe(self, key: _Key) -> str:
        tries, before = 0, None
        while self.failures[key][0] is not before:
            before = self.failures[key][0]
            for case in self._smaller(key):
                if (tries := tries + 1) > _MAX_SHRINKS:
                    break
                self._fails(key, case)
        case, fault = self.failures[key]
        return (
            f"Broken rule: {fault.words}.\nSmallest input: {self.subject.show(case)[:2000]}\n"
            f"Result: {fault.result}{self.subject.cause(fault.rule)}"
        )

    def broken(self) -> list[_Key]:
        rules = {rule for rule, _ in self.failures}
        return [(rule, unless) for rule, unless in self.failures if unless not in rules]


def grade(subject: Subject, max_examples: int, seed: int) -> Report:
    search = _Search(subject, max_examples, seed)
    search.run(until_broken=False)
    cases, details = search.cases, dict[str, str]()
    # Shrinking tries more cases, and those may break more rules.
    while keys := [key for key in search.broken() if key[0] not in details]:
        details[keys[0][0]] = search.describe(keys[0]).removeprefix("Broken rule: ")
    is_unread = any(isinstance(fault, _Unanswered) for _, fault in search.failures.values())
    lacks = {r: why for r, why in subject.lacks.items() if r == "refusal" or not is_unread}
    grades = {
        rule: Grade("broken", details[rule])
        if rule in details
        else Grade("held", words)
        if rule in search.tested
        else Grade("unchecked", lacks.get(rule, "no answer of the engine's bears on it"))
        for rule, words in subject.rules.items()
    }
    return Report(subject.name, ", ".join([f"{cases:,} cases", *subject.scope()]), grades)


def check(subject: Subject, max_examples: int, seed: int) -> None:
    """As `grade`, but it stops at the first broken rule, and raises AssertionError."""
    __tracebackhide__ = True
    search = _Search(subject, max_examples, seed)
    search.run(until_broken=True)
    for key in search.broken():
        raise AssertionError(search.describe(key)) from search.failures[key][1].__cause__
