"""Checking the births that any engine gave against the exact ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Array
from .birth_rules import (
    TIMES,
    Run,
    Step,
    birth_columns,
    causes,
    diagnosis,
    near,
    under_convention,
    warn_unchecked,
)
from .schedule import Schedule, as_schedule

Kind = Literal["missing", "repeated", "wrong_frame", "mistimed", "wrong_age"]


class BirthFault(NamedTuple):
    """Births of one frame that are wrong in one way. ``str()`` gives it in words."""

    kind: Kind
    frame: int  #: the index in `frames`
    births: int  #: how many
    first_id: int
    message: str

    def __str__(self) -> str:
        return self.message


class _Report(list[BirthFault]):
    def __repr__(self) -> str:
        if not self:
            return "no faults"
        return self[0].message + (
            f" ({len(self) - 1:,} more faults follow)" if len(self) > 1 else ""
        )


def read_frames(frames: Iterable[tuple[int, Any]]) -> Iterator[Step]:
    start_us, unchecked = None, list[str]()
    for index, frame in enumerate(frames):
        with arguments.naming(f"frames[{index}]"):
            ((end, births),) = arguments.pairs("frames", [frame], "(end_us, births)")
            end_us = arguments.microseconds("end_us", end, start_us or 0)
            count, shown, others = birth_columns(births, needs_ids=True)
        yield Step(start_us, end_us, count, {"id": np.empty(0, np.int64)} | shown)
        start_us, unchecked = end_us, unchecked or others
    if unchecked:
        warn_unchecked(unchecked)


class _Audit:
    """One or more frames, birth by birth."""

    def __init__(self, run: Run) -> None:
        self.run = run
        all_ids = np.concatenate([frame.shown["id"] for frame in run.steps])
        self.seen, first_places = np.unique(all_ids, return_index=True)
        is_first = np.zeros(len(all_ids), bool)
        is_first[first_places] = True
        self.is_first = np.split(is_first, np.cumsum([frame.births for frame in run.steps])[:-1])
        #: Some frame must hold each id up to this.
        self.owed = run.due(run.steps[-1].end_us)[0]
        self.causes = [cause for cause in causes(run.schedule.count_at(0) > 0) if cause.fits(run)]

    def report(self) -> list[BirthFault]:
        report = _Report()
        for index, frame in enumerate(self.run.steps):
            for kind, ids, words in self.faults(index):
                if len(ids):
                    others = f" (and {len(ids) - 1:,} more)" if len(ids) > 1 else ""
                    message = f"frame {index}, to {frame.end_us} us: birth {ids[0]}{others} {words}"
                    report.append(BirthFault(kind, index, len(ids), int(ids[0]), message))
        return report

    def faults(self, index: int) -> Iterator[tuple[Kind, Array, str]]:
        """The kind, the ids and the words of each fault in a frame."""
        run, frame = self.run, self.run.steps[index]
        start_us = None if frame.start_us is None else frame.start_us - run.edge_us
        due = run.schedule.births(start_us, frame.end_us + run.edge_us)
        due["age_us"] -= run.edge_us
        (before, claimed), last = run.due(frame.start_us), run.due(frame.end_us)[1]
        # One near an edge is missed in the first frame that could hold it, and only there.
        owed = due["id"][(due["id"] > claimed) & (due["id"] <= self.owed)]
        ids, fresh = frame.shown["id"], self.is_first[index]
        cause = diagnosis(self.causes, "births") if run.count_fault else ""
        if not cause and self._claims_boundary(index, before):
            cause = "; a birth on the boundary is claimed twice"

        yield "repeated", ids[~fresh], f"was given before{cause}"
        low, high = (np.searchsorted(self.seen, bound, "right") for bound in (before, last))
        missing = np.setdiff1d(owed, self.seen[low:high], assume_unique=True)
        yield "missing", missing, f"is due here and never comes{cause}"
        yield "wrong_frame", ids[fresh & (ids < 1)], f"is in no frame, since ids start at 1{cause}"
        late = fresh & (ids >= 1) & (ids <= before)
        yield "wrong_frame", ids[late], f"was due in an earlier frame{cause}"
        yield "wrong_frame", ids[fresh & (ids > last)], f"is not due yet{cause}"

        placed = fresh & (ids > before) & (ids <= last)
        true = due[ids[placed] - before - 1]
        for name in (name for name in TIMES if name in frame.shown):
            given = frame.shown[name][placed]
            if (wrong := ~near(given, true[name], run.tolerance_us)).any():
                words = f"has {name} {given[wrong][0]}, not {true[name][wrong][0]}"
                kind: Kind = "mistimed" if name == "time_us" else "wrong_age"
                yield kind, true["id"][wrong], words + diagnosis(self.causes, name)

    def _claims_boundary(self, index: int, before: int) -> bool:
        """Whether the frame has, under either id, the birth that ended the frame before."""
        run, frame = self.run, self.run.steps[index]
        if frame.start_us is None or before not in run.steps[index - 1].shown["id"]:
            return False
        on_boundary = run.schedule.count_at(frame.start_us - 1) < before
        times = frame.shown.get("time_us", np.empty(0))
        is_first_alone = np.count_nonzero(near(times, frame.start_us, run.tolerance_us)) == 1
        has_come_again = is_first_alone and frame.births > run.due(frame.end_us)[1] - before
        return on_boundary and (before in frame.shown["id"] or has_come_again)


def audit_births(
    frames: Iterable[tuple[int, Any]],
    rate: Number | Schedule,
    *,
    tolerance_us: float = 0.001,
    edge_us: int = 0,
    first_birth: Literal["end", "start"] = "end",
) -> list[BirthFault]:
    """The faults in the births that an engine gave, by frame. The list is empty if all is right.

    Printed, the list names its first fault in words.

    Parameters
    ----------
    frames
        ``(end_us, births)`` pairs from time 0 on. `births` is a table with ``id`` (from 1) and
        either or both of ``time_us`` and ``age_us``, or a list of ``(id, time_us, age_us)``.
    rate
        The number or `Schedule` that the engine was to follow.
    tolerance_us
        How far out a time or an age may be. It does not excuse a birth in the wrong frame.
    edge_us
        A birth this near to a frame's edge may fall on either side of it.
    first_birth
        ``"start"`` is for an engine at one rate whose birth k is at (k - 1) / rate.

    Examples
    --------
    >>> faults = audit_births([(250_000, {"id": [1, 2], "age_us": [0, 0]})], 10)
    >>> faults[0].kind, faults[0].births, str(faults).split("; ")[1]
    ('wrong_age', 2, "births are clumped at the frame's end")
    """
    schedule = under_convention(as_schedule(rate), first_birth)
    tolerance = arguments.real("tolerance_us", tolerance_us, 0)
    edge = arguments.microseconds("edge_us", edge_us, 0)
    read = list(read_frames(frames))
    return _Audit(Run(read, schedule, tolerance, edge)).report() if read else _Report()
