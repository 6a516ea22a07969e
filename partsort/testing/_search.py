"""Running an engine over cases, and finding the smallest that breaks each rule."""

from __future__ import annotations

import contextlib
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from ..base import arguments
from ..base.extras import needs_extra
from ._process import ProgramError
from ._report import Grade, Report

with needs_extra("testing", "partsort.testing"):
    import hypothesis
    from hypothesis.errors import Flaky, NoSuchExample

_Input = TypeVar("_Input")
_MAX_SHRINKS = 3000
REFUSAL = "bad input raises, and changes nothing"
NOT_ASKED_TO_REFUSE = "refuses=True was not given"


class Broken(Exception):
    """An engine broke `rule`, or the part of it that is put into `words`.

    It does not count if the rule `explained_by` is broken too.
    """

    def __init__(self, rule: str, words: str, result: str, *, explained_by: str = "") -> None:
        super().__init__(words)
        self.rule = rule
        self.words = words
        self.result = result
        self.explained_by = explained_by


class _Unanswered(Broken):
    """It raised, or what it gave cannot be read."""


class Case(NamedTuple):
    """An input. Rows can be dropped from it and leave it valid.

    Each Subject has its own types for both fields, and the search looks inside neither.
    """

    setting: Any
    rows: list[Any]


class Subject(ABC):
    """An engine, with the rules for its kind and the cases to try."""

    name: str
    #: What each rule says. The first is also broken by an engine that gives no proper answer.
    rules: Mapping[str, str]
    #: Why a rule would go unchecked.
    why_unchecked: Mapping[str, str] = {}
    #: Whether `cause` needs every boundary case to have been tried.
    weighs_evidence = False

    @abstractmethod
    def judge(self, case: Case) -> Iterator[str | Broken]:
        """Yields each rule that the case puts to the test, and each fault. It may raise one too."""

    @abstractmethod
    def show(self, case: Case) -> str:
        """The case as text from which a user can try it again."""

    @abstractmethod
    def boundary_cases(self) -> Iterable[Case]:
        """The cases that are always tried, simplest first."""

    @abstractmethod
    def random_cases(self) -> hypothesis.strategies.SearchStrategy[Case]:
        """The cases that are tried after the boundary cases."""

    def simpler(self, case: Case) -> Iterable[Case]:
        """Cases that would be better to show, other than those with rows left out."""
        return ()

    def cause(self, rule: str) -> str:
        """Words to add to a fault, on the mistake that probably broke `rule`."""
        return ""

    def scope(self) -> list[str]:
        """The limits within which it was tried."""
        return []

    @contextlib.contextmanager
    def must_take(self) -> Iterator[None]:
        """Surrounds calls with valid input, so that an error from the engine is a fault."""
        try:
            yield
        except ProgramError:
            raise
        except Exception as error:
            raise self.unanswered("valid input is taken", f"the engine raised {error!r}") from error

    def unanswered(self, words: str, result: str) -> Broken:
        """The fault of an engine that gave no proper answer, which breaks the first rule."""
        first_rule = next(iter(self.rules))
        return _Unanswered(first_rule, words, result[:500])


def must_refuse(what: str, call: Callable[[_Input], object], argument: _Input) -> None:
    """Raises Broken if the engine takes `argument`, the bad input that `what` describes."""
    try:
        call(argument)
    except ProgramError:
        raise
    except Exception:
        return
    raise Broken("refusal", "bad input is refused", f"the engine took {what}")


class _FaultKind(NamedTuple):
    """The search keeps one failure of each kind."""

    rule: str
    explained_by: str


class _Failure(NamedTuple):
    case: Case
    fault: Broken


class _Search:
    """Tries cases on a subject, and keeps the smallest failure of each kind."""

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
        self.failures: dict[_FaultKind, _Failure] = {}
        self.case_count = 0

    def _faults(self, case: Case) -> dict[_FaultKind, Broken]:
        """Judges one case, and keeps it as the failure of any kind that had none."""
        faults: dict[_FaultKind, Broken] = {}
        try:
            for found in self.subject.judge(case):
                if isinstance(found, str):
                    self.tested.add(found)
                else:
                    faults.setdefault(_FaultKind(found.rule, found.explained_by), found)
        except Broken as raised:
            faults.setdefault(_FaultKind(raised.rule, raised.explained_by), raised)
        except ProgramError as error:
            raise ProgramError(f"{error}\nInput: {self.subject.show(case)[:2000]}") from None
        self.case_count += 1
        for kind, fault in faults.items():
            self.failures.setdefault(kind, _Failure(case, fault))
        return faults

    def _keep_if_it_fails(self, kind: _FaultKind, case: Case) -> bool:
        """Whether `case` fails in the same way as the failure of `kind`, which it then replaces."""
        fault = self._faults(case).get(kind)
        if fault is None:
            return False
        # Shrinking must not wander off to or from another way of giving no answer.
        known = self.failures[kind].fault
        is_unanswered = isinstance(fault, _Unanswered) or isinstance(known, _Unanswered)
        if is_unanswered and fault.words != known.words:
            return False
        self.failures[kind] = _Failure(case, fault)
        return True

    def _find_another(self) -> bool:
        """Tries random cases until one breaks a rule that has held, which Hypothesis shrinks."""
        known_count = len(self.failures)
        program_errors: list[ProgramError] = []

        def fails_anew(case: Case) -> bool:
            if program_errors:
                return True  # the program is gone, so nothing more can be learnt
            try:
                if len(self.failures) > known_count:
                    new_kind = list(self.failures)[known_count]
                    return self._keep_if_it_fails(new_kind, case)
                self._faults(case)
            except ProgramError as error:
                program_errors.append(error)
                return True
            return len(self.failures) > known_count

        # An engine that fails only now and then has still failed.
        with contextlib.suppress(NoSuchExample, Flaky):
            smallest = hypothesis.find(
                self.subject.random_cases(),
                fails_anew,
                settings=self._settings,
                random=random.Random(self._seed),
            )
            fails_anew(smallest)  # so that it is the failure that is kept
        if program_errors:
            raise program_errors[0]
        return len(self.failures) > known_count

    def try_cases(self, *, until_broken: bool) -> None:
        """Tries the boundary cases, and then random ones for as long as they find new faults."""
        for case in self.subject.boundary_cases():
            faults = self._faults(case)
            if faults and until_broken and not self.subject.weighs_evidence:
                return
        while not (until_broken and self.failures):
            if not self._find_another():
                return

    def _with_rows_dropped(self, kind: _FaultKind) -> Iterator[Case]:
        """The failure's case without a stretch of its rows: first halves, and last single rows.

        The caller may keep a case as the failure, and the next is then cut from that one.
        """
        length = len(self.failures[kind].case.rows)
        while length > 1:
            length = (length + 1) // 2
            start = 0
            while True:
                case = self.failures[kind].case
                if len(case.rows) <= max(start, length):
                    break
                yield case._replace(rows=case.rows[:start] + case.rows[start + length :])
                if self.failures[kind].case is case:  # it needed those rows, so try the next
                    start += length

    def _smaller_cases(self, kind: _FaultKind) -> Iterator[Case]:
        """Cases with rows dropped, and then the subject's simpler ones until one is kept."""
        yield from self._with_rows_dropped(kind)
        smallest = self.failures[kind].case
        for case in self.subject.simpler(smallest):
            yield case
            if self.failures[kind].case is not smallest:
                return

    def _shrink(self, kind: _FaultKind) -> None:
        """Replaces a failure with smaller ones, until none is found or the tries are used up."""
        tries = 0
        before = None
        while self.failures[kind].case is not before:
            before = self.failures[kind].case
            for case in self._smaller_cases(kind):
                tries += 1
                if tries > _MAX_SHRINKS:
                    break
                self._keep_if_it_fails(kind, case)

    def describe(self, kind: _FaultKind) -> str:
        """Shrinks a failure, and puts it into words."""
        self._shrink(kind)
        case, fault = self.failures[kind]
        return (
            f"Broken rule: {fault.words}.\nSmallest input: {self.subject.show(case)[:2000]}\n"
            f"Result: {fault.result}{self.subject.cause(fault.rule)}"
        )

    def unexplained(self) -> list[_FaultKind]:
        """The kinds of failure that no other broken rule explains."""
        broken_rules = {kind.rule for kind in self.failures}
        return [kind for kind in self.failures if kind.explained_by not in broken_rules]

    def why_unchecked(self, rule: str) -> str:
        """What was missing, for a rule that no case put to the test."""
        # An answer that could not be read may well have had what the subject says is missing.
        is_unread = any(isinstance(fault, _Unanswered) for _, fault in self.failures.values())
        if rule in self.subject.why_unchecked and (rule == "refusal" or not is_unread):
            return self.subject.why_unchecked[rule]
        return "no answer of the engine's bears on it"


def grade(subject: Subject, max_examples: int, seed: int) -> Report:
    """Gives a verdict on each rule of the subject."""
    search = _Search(subject, max_examples, seed)
    search.try_cases(until_broken=False)
    scope = [f"{search.case_count:,} cases"]
    details: dict[str, str] = {}
    # Shrinking tries more cases, and those may break more rules.
    while undescribed := [kind for kind in search.unexplained() if kind.rule not in details]:
        kind = undescribed[0]
        details[kind.rule] = search.describe(kind).removeprefix("Broken rule: ")
    grades = {}
    for rule, words in subject.rules.items():
        if rule in details:
            grades[rule] = Grade("broken", details[rule])
        elif rule in search.tested:
            grades[rule] = Grade("held", words)
        else:
            grades[rule] = Grade("unchecked", search.why_unchecked(rule))
    return Report(subject.name, ", ".join(scope + subject.scope()), grades)


def check(subject: Subject, max_examples: int, seed: int) -> None:
    """As `grade`, but it stops at the first broken rule, and raises AssertionError."""
    __tracebackhide__ = True
    search = _Search(subject, max_examples, seed)
    search.try_cases(until_broken=True)
    kinds = search.unexplained()
    if kinds:
        description = search.describe(kinds[0])
        raise AssertionError(description) from search.failures[kinds[0]].fault.__cause__
