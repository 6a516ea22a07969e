"""The report card."""

from __future__ import annotations

import html
import operator
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from .pasting import as_plain

_COLORS = {"held": "#2a9d4a", "broken": "#e5484d", "unchecked": "#b58900"}


class Grade(NamedTuple):
    """The verdict on one rule."""

    verdict: Literal["held", "broken", "unchecked"]
    #: The statement of a rule that held, the smallest input that breaks a broken rule, or what
    #: was missing to check an unchecked rule.
    detail: str
    #: For a broken rule, what the engine was given, in a form that ``examples`` takes.
    input: Any = None
    #: For a broken rule, the answer or the value that was wrong, and the right one.
    got: Any = None
    expected: Any = None
    #: For a broken rule, the cause, if a second experiment has confirmed one.
    cause: str = ""

    def __reduce__(self) -> tuple[object, ...]:
        """A copy is taken from a report, since this class has no public name."""
        return operator.getitem, (Report("", "", {"": self}), "")


def _html_cell(text: str, extra_style: str = "") -> str:
    style = f"text-align:left;vertical-align:top;white-space:pre-wrap;{extra_style}"
    return f'<td style="{style}">{html.escape(text)}</td>'


class Report(Mapping[str, Grade]):
    """The verdicts of a grade, such as `grade_emitter`. A report prints as a table.

    ``report[rule].verdict`` is ``"held"``, ``"broken"`` or ``"unchecked"``. ``report[rule].detail``
    has the smallest input that breaks the rule, or what was missing to check the rule. A broken
    rule also has an ``input``, which ``examples`` takes, and ``got``, ``expected`` and ``cause``.
    """

    __module__ = "partsort.testing"

    def __init__(self, subject: str, scope: str, grades: Mapping[str, Grade]) -> None:
        self._subject, self._scope = subject, scope
        self._grades = {rule: grade[:] for rule, grade in grades.items()}  # as plain tuples

    def __getitem__(self, rule: str) -> Grade:
        if rule not in self._grades:
            raise KeyError(f"there is no rule {rule!r}; the rules are {', '.join(self)}")
        return Grade(*self._grades[rule])

    def __iter__(self) -> Iterator[str]:
        return iter(self._grades)

    def __len__(self) -> int:
        return len(self._grades)

    @property
    def ok(self) -> bool:
        """Whether no rule is broken. Some rules may be unchecked."""
        return all(grade.verdict != "broken" for grade in self.values())

    def __bool__(self) -> bool:
        """The same as `ok`, so that `assert report` cannot pass by mistake."""
        return self.ok

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self.to_dict()["rules"] == other.to_dict()["rules"]

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values, for ``json.dumps``."""
        rules = {
            rule: as_plain(grade._asdict())
            if grade.verdict == "broken"
            else {"verdict": grade.verdict, "detail": grade.detail}
            for rule, grade in self.items()
        }
        return {"subject": self._subject, "scope": self._scope, "ok": self.ok, "rules": rules}

    def __repr__(self) -> str:
        width = max(map(len, self))
        lines = [f"{self._subject}: {self._scope}"]
        for rule, (verdict, detail, *_) in self.items():
            shown_verdict = verdict.upper() if verdict == "broken" else verdict
            start = f"  {rule:<{width}}  {shown_verdict:<11}"
            for line in detail.splitlines():
                indent = " " * len(start)
                lines += textwrap.wrap(line, 100, initial_indent=start, subsequent_indent=indent)
                start = indent
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = ""
        for rule, (verdict, detail, *_) in self.items():
            verdict_cell = _html_cell(verdict, f"font-weight:bold;color:{_COLORS[verdict]}")
            rows += f"<tr>{_html_cell(rule)}{verdict_cell}{_html_cell(detail)}</tr>"
        caption = html.escape(f"{self._subject}: {self._scope}")
        return f'<table><caption style="text-align:left">{caption}</caption>{rows}</table>'
