"""A frame's table as particles that can be put in order: each once, and each with an identity."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..base.arguments import INT64_MAX, INT64_MIN
from ..base.arrays import Array
from ..base.schema import FADE, VELOCITY, velocities
from ..base.table import Table, TableLike
from ..order.draws import as_draws, has_fades, main_rows, rows_in
from ..order.particle_table import (
    ParticleTable,
    has_identity,
    identities_of,
    non_finite_rows,
)
from ._formats.columns import join, split
from ._formats.usd.identities import unique_ids
from ._formats.usd.motion import velocities_of
from .files import log


def with_row_ids(table: Table) -> TableLike:
    """The table's columns, and its row numbers as a column ``id``. Nothing is copied."""
    return split(table) | {"id": np.arange(table.count, dtype=np.int64)}


def without_fades(points: TableLike, *, keep_columns: bool = False) -> TableLike:
    """A cross-faded cache, which has a row for each draw, as a row for each particle.

    With `keep_columns`, one that has a row for each particle already is left as it is.
    """
    particles = ParticleTable(points, None, "view", "the file")
    rows = main_rows(particles)
    if rows is None or (keep_columns and len(rows) == particles.count):
        return points
    log.info("the input is cross-faded, so its draws are taken back to particles")
    table = particles.table
    return join({name: table.cargo(name)[rows] for name in table.names if name not in FADE})


class Particles(NamedTuple):
    #: Each particle once, at a finite place, and with an identity.
    records: Array
    #: The frame's own rows as DRAW rows of those, if they were a cross-fade's draws.
    own_draws: Array | None

    @classmethod
    def of(cls, points: TableLike) -> Particles:
        given = Table("the frame", points)
        bad_rows = np.concatenate([non_finite_rows(axis) for axis in given.position()])
        table = given if has_identity(given) else Table("the frame", with_row_ids(given))
        records = table.records()
        if len(bad_rows):
            log.warning("points that are not finite are left out")
            records = np.delete(records, bad_rows)
        if not (has_identity(given) and has_fades(given)):
            return cls(records, None)
        particles = without_fades(records)
        if particles is records:
            return cls(records, None)
        faded, once = Table("the frame", records), Table("the frame", particles)
        draws = as_draws(faded, None)
        draws["row"] = rows_in(identities_of(once), identities_of(faded))
        return cls(once.records(), draws)

    def identities(self) -> tuple[Array, Array | None]:
        return identities_of(Table("the frame", self.records))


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
    """Points that have ids and no velocities get those that lead to the following frame."""
    table = Table("the frame", without_fades(points, keep_columns=True))
    if "id" not in table or velocities(table):
        return points
    later = Table("the frame", without_fades(following(), keep_columns=True))
    found = velocities_of(_followed(table), [(1 / fps, _followed(later))])
    columns = {name: table.cargo(name) for name in table.names}
    return columns | dict(zip(VELOCITY, found.T, strict=True))
