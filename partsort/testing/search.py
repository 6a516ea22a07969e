"""Running an engine over cases, and finding the smallest case that breaks each rule."""

from __future__ import annotations

import contextlib
import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ..base import arguments
from .host_run import find_smallest
from .options import Options
from .pasting import as_code, as_plain
from .process import ProgramError
from .report import Grade, Report

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_Input = TypeVar("_Input")
_MAX_SHRINKS = 3000
_REPLAYS = 12  # an engine that tosses a coin repeats its answer this often in 1 run of 4,096
_LONG_CASE_ROWS = 1000
_LONGEST_EXAMPLE = 2000
REFUSAL = "bad input raises, and changes nothing"
NOT_ASKED_TO_REFUSE = "refuses=True was not given"


class Broken(Exception):
    """An engine broke `rule`. `words` states what was expected, and `result` what happened.

    A rule may be judged separately on several things, such as ages and distances, and `on` names
    the thing that was wrong. The fault is not reported if `explained_by` is broken too. That is
    the name of a rule, or the name that `part` gives to a part of a rule. `values` is the wrong
    value and the right one.
    """

    def __init__(
        self,
        rule: str,
        words: str,
        result: str,
        values: tuple[object, object],
        *,
        on: str = "",
        explained_by: str = "",
    ) -> None:
        super().__init__(words)
        self.rule = rule
        self.words = words
        self.result = result
        self.got, self.expected = values
        self.on = on
        self.explained_by = explained_by
        #: What the engine was given, where that is not the case that was being judged.
        self.case: Case | None = None
        #: Whether the fault is so small that rounding could explain it.
        self.is_slight = False


def part(rule: str, on: str) -> str:
    """The name of a rule as it is judged on one thing, such as "age on distances"."""
    return f"{rule} on {on}" if on else rule


class _Unanswered(Broken):
    """The engine raised an exception, or gave an answer that cannot be read."""


class Case(NamedTuple):
    """An input for an engine, which stays valid if any of its rows are dropped.

    Each Subject has its own types for both fields, and the search looks inside neither.
    """

    setting: Any
    rows: list[Any]


class Subject(ABC):
    """An engine, with the rules for its kind and the cases to try."""

    name: str
    #: What each rule says. The first rule is also broken by an engine that gives no proper answer.
    rules: Mapping[str, str]
    #: For each rule, the usual reason that no case tests the rule.
    why_unchecked: Mapping[str, str] = {}
    #: Whether `cause` needs every boundary case to have been tried.
    weighs_evidence = False

    @abstractmethod
    def judge(self, case: Case) -> Iterator[str | Broken]:
        """Yields each rule or `part` that the case tests, and each fault.

        A fault after which nothing more can be judged is raised instead.
        """

    @abstractmethod
    def show(self, case: Case) -> str:
        """The case as text from which a user can repeat the case."""

    @abstractmethod
    def input_of(self, case: Case) -> object:
        """What the engine is given in a case."""

    @abstractmethod
    def case_of(self, example: Any) -> Case:
        """The case for what `input_of` gave, or for that input as JSON holds it."""

    @abstractmethod
    def boundary_cases(self) -> Iterable[Case]:
        """The cases that are always tried, simplest first."""

    @abstractmethod
    def random_cases(self) -> SearchStrategy[Case]:
        """The cases that are tried after the boundary cases."""

    def long_cases(self) -> Iterable[Case]:
        """Costly cases, which are tried last."""
        return ()

    def max_shrinks(self, case: Case) -> int:
        """How many smaller cases are worth trying in place of `case`."""
        return _MAX_SHRINKS

    def simpler(self, case: Case) -> Iterable[Case]:
        """Cases that would be clearer to show than `case`. The search itself drops rows."""
        return ()

    def cause(self, case: Case, fault: Broken) -> str:
        """The cause of a fault, if a second experiment confirms one."""
        return ""

    def measure(self, fault: Broken) -> str:
        """Words that say how large the error grows."""
        return ""

    def held(self, rule: str) -> str:
        """What the report says of a rule that held."""
        return self.rules[rule]

    def missing(self, rule: str) -> str:
        """Why no case put a rule to the test, or "" if the reason is not known."""
        return self.why_unchecked.get(rule, "")

    def scope(self) -> list[str]:
        """The limits within which the engine was tried, for the report's heading."""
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
        return _Unanswered(first_rule, words, result[:500], (result[:500], words))


def must_refuse(what: str, call: Callable[[_Input], object], argument: _Input) -> None:
    """Raises Broken if the engine takes `argument`, the bad input that `what` describes."""
    try:
        answer = call(argument)
    except ProgramError:
        raise
    except Exception:
        return
    raise Broken(
        "refusal",
        "bad input is refused",
        f"the engine took {what}",
        (repr(answer)[:500], "an error"),
    )


def blamed_on(case: Case, findings: Iterable[str | Broken]) -> Iterator[str | Broken]:
    """The findings for a case that a subject made itself, with each fault tied to that case."""
    try:
        for found in findings:
            if isinstance(found, Broken):
                found.case = found.case or case
            yield found
    except Broken as fault:
        fault.case = fault.case or case
        raise


class _FaultKind(NamedTuple):
    """What tells faults apart. The search keeps one failure of each kind."""

    rule: str
    on: str
    explained_by: str


class _Failure(NamedTuple):
    case: Case
    fault: Broken


def _kind_of(fault: Broken) -> _FaultKind:
    return _FaultKind(fault.rule, fault.on, fault.explained_by)


def _outcome(fault: Broken | None) -> str:
    """A fault's result without objects' addresses, so that equal answers give equal text."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", fault.result) if fault else "the rule held"


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


class _Search:
    """Tries cases on a subject, and keeps the smallest failure of each kind."""

    def __init__(self, subject: Subject, options: Options) -> None:
        self.subject, self._options = subject, options
        for rule in options.rules or ():
            arguments.choice("each of rules", rule, tuple(subject.rules))
        self.judged_rules = [rule for rule in subject.rules if rule in (options.rules or [rule])]
        self.tested: dict[str, None] = {}  # a set that keeps its order
        self.failures: dict[_FaultKind, _Failure] = {}
        self.case_count = 0

    def _faults(self, case: Case) -> dict[_FaultKind, Broken]:
        """Judges one case, and keeps the case as the failure of each kind that is new."""
        faults: dict[_FaultKind, Broken] = {}
        try:
            for found in self.subject.judge(case):
                if isinstance(found, str):
                    self.tested[found] = None
                else:
                    faults.setdefault(_kind_of(found), found)
        except Broken as raised:
            faults.setdefault(_kind_of(raised), raised)
        except ProgramError as error:
            message, *logs = error.args
            shown = self.subject.show(case)[:2000]
            if (
                len(example := json.dumps(as_plain(self.subject.input_of(case))))
                <= _LONGEST_EXAMPLE
            ):
                shown += f"\nAs JSON, for a file to --replay: {example}"
            raise ProgramError(f"{message}\nInput: {shown}", *logs) from None
        self.case_count += 1
        for kind, fault in faults.items():
            known = self.failures.get(kind)
            if known is None or (known.fault.is_slight and not fault.is_slight):
                self.failures[kind] = _Failure(fault.case or case, fault)
        return faults

    def _judged_kinds(self) -> list[_FaultKind]:
        return [kind for kind in self.failures if kind.rule in self.judged_rules]

    def _keep_if_it_fails(self, kind: _FaultKind, case: Case) -> bool:
        """Replaces the failure of `kind` if `case` fails in the same way, and says if it did."""
        fault = self._faults(case).get(kind)
        if fault is None:
            return False
        # An exception or an unreadable answer is the same fault only if the words agree.
        known = self.failures[kind].fault
        is_unanswered = isinstance(fault, _Unanswered) or isinstance(known, _Unanswered)
        if is_unanswered and fault.words != known.words:
            return False
        # A large fault must not shrink to the rounding of a float32 engine, nor grow into a case
        # that the subject made from this one.
        if (fault.is_slight and not known.is_slight) or fault.case not in (None, case):
            return False
        self.failures[kind] = _Failure(case, fault)
        return True

    def _find_another(self) -> bool:
        """Tries random cases until one shows a new kind of fault, and says whether one did."""
        known_count = len(self._judged_kinds())
        program_errors: list[ProgramError] = []

        def fails_anew(case: Case) -> bool:
            if program_errors:
                return True  # the program is gone, so nothing more can be learnt
            try:
                if new_kinds := self._judged_kinds()[known_count:]:
                    return self._keep_if_it_fails(new_kinds[0], case)
                self._faults(case)
            except ProgramError as error:
                program_errors.append(error)
                return True
            return len(self._judged_kinds()) > known_count

        cases, options = self.subject.random_cases(), self._options
        if smallest := find_smallest(cases, fails_anew, options.max_examples, options.seed):
            fails_anew(smallest)  # keeps the case that Hypothesis shrank as the failure
        if program_errors:
            raise program_errors[0]
        return len(self._judged_kinds()) > known_count

    def _examples(self) -> Iterator[Case]:
        for index, example in enumerate(self._options.examples):
            try:
                yield self.subject.case_of(example)
            except (ValueError, TypeError, KeyError, OverflowError) as error:
                reason = f"it has no {error}" if isinstance(error, KeyError) else error
                raise ValueError(
                    f"examples[{index}] is not an input for this {self.subject.name}: {reason}"
                ) from None

    def try_cases(self, *, until_broken: bool) -> None:
        """Tries the user's cases, the boundary cases, and random ones while they find faults."""

        def is_over() -> bool:
            return until_broken and bool(self.to_report())

        for case in itertools.chain(list(self._examples()), self.subject.boundary_cases()):
            self._faults(case)
            if is_over() and not self.subject.weighs_evidence:
                return
        while not is_over() and self._find_another():
            pass
        for case in self.subject.long_cases() if "drift" in self.judged_rules else ():
            if not is_over():
                self._faults(case)
        self._blame_silence()

    def _blame_silence(self) -> None:
        """An engine with no usable answer must not pass because the first rule is not judged."""
        if any(name.partition(" ")[0] in self.judged_rules for name in self.tested):
            return
        first_rule = next(iter(self.subject.rules))
        is_broken = any(kind.rule == first_rule for kind in self.failures)
        if is_broken and first_rule not in self.judged_rules:
            self.judged_rules.insert(0, first_rule)

    def _with_rows_dropped(self, kind: _FaultKind) -> Iterator[Case]:
        """The failure's case without a stretch of its rows: first halves, and last single rows.

        If the caller keeps a case as the failure, the next case is cut from the kept case.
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
                if self.failures[kind].case is case:  # the fault needs those rows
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
                if tries > self.subject.max_shrinks(before):
                    break
                self._keep_if_it_fails(kind, case)

    def _other_outcome(self, kind: _FaultKind) -> str:
        """Replays a failure's case, and returns the first outcome that differs, if any."""
        case, fault = self.failures[kind]
        for _ in range(_REPLAYS if len(case.rows) <= _LONG_CASE_ROWS else 1):
            outcome = _outcome(self._faults(case).get(kind))
            if outcome != _outcome(fault):
                return outcome
        return ""

    def describe(self, kind: _FaultKind) -> Grade:
        """Shrinks a failure, and returns its grade."""
        first_case = self.failures[kind].case
        other_outcome = self._other_outcome(kind)
        if not other_outcome:
            self._shrink(kind)
            if self.failures[kind].case is not first_case:
                other_outcome = self._other_outcome(kind)
        case, fault = self.failures[kind]
        shown, cause = self.subject.show(case)[:2000], ""
        if other_outcome:
            detail = (
                f"{fault.words}.\nThe engine answers the same input in two ways.\n"
                f"Input: {shown}\nResult: {fault.result}\nAnother time: {other_outcome}"
            )
        else:
            cause = self.subject.cause(case, fault)
            result = "; ".join(filter(None, (fault.result, self.subject.measure(fault), cause)))
            detail = f"{fault.words}.\nSmallest input: {shown}\nResult: {result}"
        return Grade(
            "broken", detail, self.subject.input_of(case), fault.got, fault.expected, cause
        )

    def to_report(self) -> list[_FaultKind]:
        """The kinds of failure in the judged rules that no other broken rule explains."""
        broken = {name for rule, on, _ in self.failures for name in (rule, part(rule, on))}
        return [kind for kind in self._judged_kinds() if kind.explained_by not in broken]

    def _why_unchecked(self, rule: str) -> str:
        """What was missing, for a rule that no case put to the test."""
        # An unreadable answer may have held the column that the subject says is missing.
        is_unread = any(isinstance(fault, _Unanswered) for _, fault in self.failures.values())
        reason = self.subject.missing(rule)
        if reason and (rule == "refusal" or not is_unread):
            return reason
        return "no answer of the engine's bears on it"

    def verdict(self, rule: str, details: Mapping[str, Grade]) -> Grade:
        """The grade of a rule. `details` maps each thing that was wrong to its own grade."""
        if rule not in self.judged_rules:
            return Grade("unchecked", "it is not among the rules that were given")
        prefix = part(rule, "?").removesuffix("?")
        things = [name.removeprefix(prefix) for name in self.tested if name.startswith(prefix)]
        excuses = {
            kind.on: kind.explained_by
            for kind in self.failures
            if kind.rule == rule and kind.on and kind.on not in details
        }
        held_on = [on for on in things if on not in details and on not in excuses]
        if details:
            lines = [grade.detail for grade in details.values()]
            if len(things) > 1 and "" not in details:
                also = f", and held on {_listed(held_on)}" if held_on else ""
                lines = [lines[0], *(text.partition("\n")[2] for text in lines[1:])]
                lines.append(f"It is broken on {_listed(details)}{also}.")
            return next(iter(details.values()))._replace(detail="\n".join(lines))
        first_rule = next(iter(self.subject.rules))
        if excuses and (first_rule in excuses.values() or not held_on):
            return Grade("unchecked", f"{next(iter(excuses.values()))} is broken already")
        if excuses:
            judged = f"judged only on {_listed(held_on)}, since the rest is broken already"
            return Grade("held", f"{self.subject.held(rule)}; {judged}")
        if things or rule in self.tested:
            judged = f"; judged on {_listed(things)}" if len(things) > 1 else ""
            return Grade("held", self.subject.held(rule) + judged)
        return Grade("unchecked", self._why_unchecked(rule))

    def refuse_idle_rules(self) -> None:
        """A rule that the user named must not pass without having been put to the test."""
        for rule in self._options.rules or ():
            verdict, reason, *_ = self.verdict(rule, {})
            if verdict == "unchecked":
                raise ValueError(f"rules names {rule!r}, which could not be judged: {reason}")


def grade(subject: Subject, options: Options) -> Report:
    """Gives a verdict on each rule of the subject."""
    search = _Search(subject, options)
    search.try_cases(until_broken=False)
    scope = [f"{search.case_count:,} cases"]
    details: dict[str, dict[str, Grade]] = {rule: {} for rule in subject.rules}
    # Shrinking tries more cases, and those may break more rules.
    while kinds := [kind for kind in search.to_report() if kind.on not in details[kind.rule]]:
        details[kinds[0].rule][kinds[0].on] = search.describe(kinds[0])
    if not any(details.values()):
        search.refuse_idle_rules()
    grades = {rule: search.verdict(rule, details[rule]) for rule in subject.rules}
    return Report(subject.name, ", ".join(scope + subject.scope()), grades)


def check(subject: Subject, options: Options) -> None:
    """Tries the same cases as `grade`, but raises AssertionError at the first broken rule."""
    __tracebackhide__ = True
    search = _Search(subject, options)
    search.try_cases(until_broken=True)
    if kinds := search.to_report():
        broken = search.describe(kinds[0])
        description = f"Broken rule: {broken.detail}\nThe rule's name is {kinds[0].rule!r}."
        if len(example := as_code(broken.input)) <= _LONGEST_EXAMPLE:
            description += f"\nTo try this first from now on, pass examples=[{example}]"
        raise AssertionError(description) from search.failures[kinds[0]].fault.__cause__
    search.refuse_idle_rules()
