"""The samples of all frames, with the decisions that must hold for every one of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from ...base import schema
from ...base.arrays import Array
from ..files import log
from ..record import FrameTables, Header, StageInfo
from ..spool import Spool
from .attributes import (
    OWN_IDS,
)
from .declarations import Survey
from .identities import are_unique, unique_ids
from .motion import velocities_of
from .samples import Sample, origin_of, sample_of, sixteen_bit_colors, under_other_names

_HOST_IDS = "primvars:id"

#: A table's own attributes, and the attributes that it has under other names.
Converted: TypeAlias = tuple[Sample, Sample]


def size_of(sample: Sample) -> int:
    return sum(values.nbytes for values in sample.values())


def _is_blank(sample: Sample) -> bool:
    """An empty frame may have no columns but the position, which says nothing of the others."""
    return "ids" not in sample and not len(sample["points"])


class SampledFrames:
    """Reads the frames a few times over, and holds at most three in memory.

    The converted frames wait in `store`.
    """

    def __init__(
        self, frames: FrameTables, header: Header, store: Spool[Converted] | dict[Any, Converted]
    ) -> None:
        self.origin = origin_of(frames)
        self.size_bytes = 0
        self.sixteen_bit_colors: set[str] = set()
        #: The attributes that are only there for hosts.
        self.derived: list[str] = []
        #: By name, the attributes to write.
        self.surveys: dict[str, Survey] = {}
        self._store = store
        self._fps = (header.stage or StageInfo()).fps
        self._names_in_tables: set[str] = set()
        self._ids_repeat = False
        self._ids_are_row_numbers = False
        self._frames_to_give_velocities: list[Any] = []
        self._convert(frames)
        self._survey(header)

    def _convert(self, frames: FrameTables) -> None:
        for frame, columns in frames.items():
            sample = sample_of(columns, self.origin)
            self._store[frame] = sample, under_other_names(columns)
            self.size_bytes += size_of(sample)
            self.sixteen_bit_colors |= sixteen_bit_colors(columns)
            self._names_in_tables.update(sample)
            if "ids" in sample and not self._ids_repeat:
                self._ids_repeat = not are_unique(sample["ids"])
        if self._ids_repeat:
            log.info(
                "some ids repeat, so hosts are given unique ones; read_points gives the table's own"
            )
            self.derived.append("ids")

    def _for_hosts(self, frame: Any) -> Sample:
        """A frame's sample, with ids that hosts can use, and what the table has under aliases."""
        converted, aliased = self._store[frame]
        sample, added = dict(converted), dict(aliased)
        if "ids" in sample and self._ids_repeat:
            ids = unique_ids(sample)
            if ids is None:
                ids = np.arange(len(sample["ids"]), dtype=np.int64)
                self._ids_are_row_numbers = True
            sample[OWN_IDS], sample["ids"] = sample["ids"], ids
        if "ids" in sample:
            added[_HOST_IDS] = schema.ids_in_32_bits(sample["ids"])
        return sample | {name: added[name] for name in added if name not in self._names_in_tables}

    def _survey(self, header: Header) -> None:
        surveys: dict[str, Survey] = {}
        names_with_points: dict[str, None] = {}

        def add(name: str, values: Array) -> None:
            if name not in surveys:
                surveys[name] = Survey(name, header.declared.get(name))
                if name not in self._names_in_tables and name != OWN_IDS:
                    self.derived.append(name)
            surveys[name].add(values)

        followed_frames, last_ids = [], None
        all_lack_velocities, rows_change = True, False
        for frame in self._store:
            sample = self._for_hosts(frame)
            for name, values in sample.items():
                add(name, values)
            if len(sample["points"]):
                names_with_points |= dict.fromkeys(sample)
            if _is_blank(sample):
                continue
            if "ids" not in sample or "velocities" in sample:
                all_lack_velocities = False
                continue
            followed_frames.append(frame)
            if last_ids is not None and not np.array_equal(last_ids, sample["ids"]):
                rows_change = True
            last_ids = sample["ids"]

        if self._ids_are_row_numbers:
            log.warning(
                "nothing tells apart the points that share an id, so hosts are given row numbers"
            )
        elif all_lack_velocities and rows_change:
            # Without velocities, Blender blurs each row into that row of the frame before.
            self._frames_to_give_velocities = followed_frames
            add("velocities", np.zeros((1, 3), np.float32))
            names_with_points["velocities"] = None
            if "velocities" not in self.derived:
                self.derived.append("velocities")
        # Empty frames have no say in the columns.
        self.surveys = {name: surveys[name] for name in names_with_points or surveys}

    def _with_velocities(self) -> Iterator[Sample]:
        """The samples, with velocities that lead to each particle's next place. In a particle's
        last frame, the velocity comes from the frame before."""
        samples = ((frame, self._for_hosts(frame)) for frame in self._frames_to_give_velocities)
        before, current = None, next(samples, None)
        while current is not None:
            after = next(samples, None)
            frame, sample = current
            neighbours = [
                ((float(other_frame) - float(frame)) / self._fps, other)
                for other_frame, other in filter(None, (before, after))
            ]
            yield sample | {"velocities": velocities_of(sample, neighbours)}
            before, current = current, after

    def __iter__(self) -> Iterator[tuple[float | None, Sample]]:
        """Each frame's time code and finished sample."""
        given_velocities, moving = set(self._frames_to_give_velocities), self._with_velocities()
        for frame in self._store:
            sample = next(moving) if frame in given_velocities else self._for_hosts(frame)
            yield None if frame is None else float(frame), sample
