"""Checking the births that any engine gave against the exact ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..base import arguments
from ..base.arguments import Integer, Number
from ..base.arrays import Array
from ..base.table import TableLike
from .birth_rules import (
    TIMES,
    Step,
    StepLog,
    birth_columns,
    causes,
    diagnosis,
    near,
    under_convention,
    warn_unchecked,
)
from .schedule import Schedule, as_schedule

Kind = Literal["missing", "repeated", "wrong_frame", "mistimed", "wrong_age"]
#: A table of births, or a list of (id, time_us, age_us).
Births: TypeAlias = "TableLike | Sequence[Sequence[Number]]"


class BirthFault(NamedTuple):
    """Births of one frame that are wrong in one way. ``str()`` gives it in words."""

    kind: Kind
    frame: int  #: the index in `frames`
    births: int  #: how many
    first_id: int
    message: str

    def __str__(self) -> str:
        return self.message


class BirthFaults(list[BirthFault]):
    """A list that prints as its first fault, in words."""

    def __repr__(self) -> str:
        if not self:
            return "no faults"
        if len(self) == 1:
            return self[0].message
        return f"{self[0].message} ({len(self) - 1:,} more faults follow)"

    def __reduce__(self) -> tuple[object, ...]:
        """A copy is a plain list, since this class has no public name."""
        return list, (self[:],)


def read_frames(frames: Iterable[object]) -> Iterator[Step]:
    """Each (end_us, births) pair as a checked Step."""
    start_us = None
    unchecked: list[str] = []
    for index, frame in enumerate(frames):
        with arguments.naming(f"frames[{index}]"):
            end, births = arguments.pairs("frames", [frame], "(end_us, births)")[0]
            end_us = arguments.microseconds("end_us", end, 0 if start_us is None else start_us)
            count, shown, other_names = birth_columns(births, needs_ids=True)
        yield Step(start_us, end_us, count, {"id": np.empty(0, np.int64)} | shown)
        start_us = end_us
        if not unchecked:
            unchecked = other_names
    if unchecked:
        warn_unchecked(unchecked)


class _Audit:
    """One or more frames, birth by birth."""

    def __init__(self, log: StepLog) -> None:
        self.log = log
        all_ids = np.concatenate([frame.shown["id"] for frame in log.steps])
        self.seen_ids, first_places = np.unique(all_ids, return_index=True)
        is_new = np.zeros(len(all_ids), bool)
        is_new[first_places] = True
        frame_ends = np.cumsum([frame.births for frame in log.steps])
        #: For each frame, which of its ids appear for the first time.
        self.is_new = np.split(is_new, frame_ends[:-1])
        #: Some frame must hold each id up to this id.
        self.last_owed_id, _ = log.due(log.steps[-1].end_us)
        starts_at_zero = log.schedule.count_at(0) > 0
        self.causes = [cause for cause in causes(starts_at_zero) if cause.fits(log)]

    def report(self) -> list[BirthFault]:
        report = BirthFaults()
        for index, frame in enumerate(self.log.steps):
            for kind, ids, words in self.faults(index):
                if len(ids):
                    others = f" (and {len(ids) - 1:,} more)" if len(ids) > 1 else ""
                    message = f"frame {index}, to {frame.end_us} us: birth {ids[0]}{others} {words}"
                    report.append(BirthFault(kind, index, len(ids), int(ids[0]), message))
        return report

    def faults(self, index: int) -> Iterator[tuple[Kind, Array, str]]:
        """The kind, the ids and the words of each fault in a frame. There may be no ids."""
        log, frame = self.log, self.log.steps[index]
        start_us = None if frame.start_us is None else frame.start_us - log.edge_us
        due = log.schedule.births(start_us, frame.end_us + log.edge_us)
        due["age_us"] -= log.edge_us
        # The frame may hold the ids above `fewest_before`, up to `most_by_end`.
        fewest_before, most_before = log.due(frame.start_us)
        _, most_by_end = log.due(frame.end_us)
        ids, is_new = frame.shown["id"], self.is_new[index]
        cause = diagnosis(self.causes, "births") if log.count_fault else ""
        if not cause and self._claims_boundary(index, fewest_before):
            cause = "; a birth on the boundary is claimed twice"

        yield "repeated", ids[~is_new], f"was given before{cause}"

        # A birth near an edge is missed in the first frame that could hold it, and only there.
        owed = due["id"][(due["id"] > most_before) & (due["id"] <= self.last_owed_id)]
        seen_from = np.searchsorted(self.seen_ids, fewest_before, "right")
        seen_to = np.searchsorted(self.seen_ids, most_by_end, "right")
        missing = np.setdiff1d(owed, self.seen_ids[seen_from:seen_to], assume_unique=True)
        yield "missing", missing, f"is due here and never comes{cause}"

        yield "wrong_frame", ids[is_new & (ids < 1)], f"is in no frame, since ids start at 1{cause}"
        is_late = is_new & (ids >= 1) & (ids <= fewest_before)
        yield "wrong_frame", ids[is_late], f"was due in an earlier frame{cause}"
        yield "wrong_frame", ids[is_new & (ids > most_by_end)], f"is not due yet{cause}"

        belongs_here = is_new & (ids > fewest_before) & (ids <= most_by_end)
        true = due[ids[belongs_here] - fewest_before - 1]
        for name in TIMES:
            if name not in frame.shown:
                continue
            given = frame.shown[name][belongs_here]
            is_wrong = ~near(given, true[name], log.tolerance_us)
            if is_wrong.any():
                words = f"has {name} {given[is_wrong][0]}, not {true[name][is_wrong][0]}"
                kind: Kind = "mistimed" if name == "time_us" else "wrong_age"
                yield kind, true["id"][is_wrong], words + diagnosis(self.causes, name)

    def _claims_boundary(self, index: int, previous_id: int) -> bool:
        """Whether the frame has, under its old id or a new one, the last frame's last birth."""
        log, frame = self.log, self.log.steps[index]
        if frame.start_us is None or previous_id not in log.steps[index - 1].shown["id"]:
            return False
        on_boundary = log.schedule.count_at(frame.start_us - 1) < previous_id
        times = frame.shown.get("time_us", np.empty(0))
        has_one_at_start = np.count_nonzero(near(times, frame.start_us, log.tolerance_us)) == 1
        _, most_by_end = log.due(frame.end_us)
        has_new_id = has_one_at_start and frame.births > most_by_end - previous_id
        return on_boundary and (previous_id in frame.shown["id"] or has_new_id)


def audit_births(
    frames: Iterable[tuple[Integer, Births]],
    rate: Number | Schedule,
    *,
    tolerance_us: Number = 0.001,
    edge_us: Integer = 0,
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
        How far out a time or an age may be. A birth in the wrong frame is still a fault.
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
    steps = list(read_frames(frames))
    if not steps:
        return BirthFaults()
    return _Audit(StepLog(steps, schedule, tolerance, edge)).report()
