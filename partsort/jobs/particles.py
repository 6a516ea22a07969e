"""A frame as it was read, and the particles that it holds.

A cross-faded cache has a row for each draw, and so two rows for some particles. `Frame` finds that
out as the frame is read, so that no job has to.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..base.arguments import INT64_MAX, INT64_MIN
from ..base.arrays import Array, RowNumbers
from ..base.schema import FADE, VELOCITY, velocities
from ..base.table import Table, TableLike
from ..formats.columns import join, split
from ..formats.files import log
from ..formats.record import Header
from ..formats.usd.identities import unique_ids
from ..formats.usd.motion import velocities_of
from ..order.draws import as_draws, has_fades, main_rows, rows_in
from ..order.particle_table import (
    has_identity,
    identities_of,
    non_finite_rows,
)


def with_row_ids(table: Table) -> TableLike:
    """The table's columns, and its row numbers as a column ``id``. Nothing is copied."""
    return split(table) | {"id": np.arange(table.count, dtype=np.int64)}


class Frame(NamedTuple):
    #: The table as the source holds it.
    rows: TableLike
    #: What goes with the table to a writer.
    header: Header
    #: If the rows are a cross-fade's draws, the row that stands for each particle.
    main_rows: RowNumbers | None = None

    @classmethod
    def decoded(cls, rows: TableLike, header: Header) -> Frame:
        return cls(rows, header, main_rows(Table("the file", rows)))

    def particles(self, *, always_drops_fades: bool = False) -> TableLike:
        """A table with one row for each particle.

        A cross-fade that draws each particle once is such a table already. It keeps its columns
        ``fade_start`` and ``fade_end``, unless `always_drops_fades` is set.
        """
        if self.main_rows is None:
            return self.rows
        table = Table("the file", self.rows)
        if len(self.main_rows) == table.count and not always_drops_fades:
            return self.rows
        log.info("the input is cross-faded, so its draws are taken back to particles")
        names = [name for name in table.names if name not in FADE]
        return join({name: table.cargo(name)[self.main_rows] for name in names})


class Particles(NamedTuple):
    """What a picture shows of a frame. Rows that cannot be drawn are left out, and not refused."""

    #: Each particle once, at a finite place, and with an identity.
    records: Array
    #: If the frame's rows were a cross-fade's draws, those draws as DRAW rows of `records`.
    own_draws: Array | None
    #: Whether the frame had no ids, so that its row numbers stand for ids.
    has_row_ids: bool = False

    @classmethod
    def of(cls, frame: Frame) -> Particles:
        given = Table("the frame", frame.rows)
        bad_rows = np.concatenate([non_finite_rows(axis) for axis in given.position()])
        table = given if has_identity(given) else Table("the frame", with_row_ids(given))
        records = table.records()
        if len(bad_rows):
            log.warning("points that are not finite are left out")
            records = np.delete(records, bad_rows)
            frame = Frame.decoded(records, frame.header)
        if frame.main_rows is None or not has_identity(given):
            return cls(records, None, has_row_ids=not has_identity(given))
        faded = Table("the frame", records)
        once = Table("the frame", frame.particles(always_drops_fades=True))
        draws = as_draws(faded, None)
        draws["row"] = rows_in(identities_of(once), identities_of(faded))
        return cls(once.records(), draws)

    @property
    def table(self) -> Table:
        return Table("the frame", self.records)

    def shares(self) -> Array | None:
        """Each row's start and end of opacity, if the rows are draws that could not be paired.

        That happens when a cross-faded cache has no ids, or has lost some of its rows.
        """
        if not has_fades(self.table):
            return None
        draws = as_draws(self.table, None)
        return np.stack([draws["start"], draws["end"]], axis=1)


def _followed(table: Table) -> dict[str, Array]:
    """The ids and places by which a particle is found in another frame, as USD has them."""
    if not table.count or "id" not in table:
        return {"ids": np.empty(0, np.int64), "points": np.empty((0, 3), np.float32)}
    sample = {
        "ids": table.integers("id", INT64_MIN, INT64_MAX),
        "points": np.stack(table.position(), 1).astype(np.float32),
    }
    if "emitter_id" in table:
        sample["primvars:emitter_id"] = table.cargo("emitter_id")
    ids = unique_ids(sample)
    return sample if ids is None else sample | {"ids": ids}


def with_velocities(points: TableLike, following: Callable[[], TableLike], fps: float) -> TableLike:
    """Gives points that have ids, and no velocities, the velocities that lead to the next frame."""
    table = Table("the frame", points)
    if "id" not in table or velocities(table):
        return points
    later = Table("the frame", following())
    found = velocities_of(_followed(table), [(1 / fps, _followed(later))])
    columns = {name: table.cargo(name) for name in table.names}
    return columns | dict(zip(VELOCITY, found.T, strict=True))
