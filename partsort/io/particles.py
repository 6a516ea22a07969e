"""A frame's table as particles that can be put in order: each once, and each with an identity."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..base.arguments import INT64_MAX, INT64_MIN, naming
from ..base.arrays import Array, RowNumbers
from ..base.schema import AXES, FADE, VELOCITY, velocities
from ..base.table import Table, TableLike
from ..order.camera import Camera
from ..order.draws import as_draws, drawn_table, has_fades, main_rows, rows_in
from ..order.fades import DRAW
from ..order.kinds import Sort
from ..order.particle_table import (
    ParticleTable,
    has_identity,
    identities_of,
    list_rows,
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


# ---- For files, which keep every row or refuse ----


def _rows_without_depth(particles: ParticleTable, quarantine: bool) -> RowNumbers:
    """The rows whose depth is not finite, which are refused unless they are to be left out."""
    if particles.camera is None and "view_depth" not in particles.table:
        return np.empty(0, np.uint32)
    bad_rows = non_finite_rows(particles.depth())
    if len(bad_rows) and not quarantine:
        names = AXES if particles.camera else ("view_depth",)
        columns = particles.table.position() if particles.camera else [particles.depth()]
        culprits = [
            f"column {name!r}"
            for name, column in zip(names, columns, strict=True)
            if len(non_finite_rows(column[bad_rows[:1]]))
        ]
        raise ValueError(
            f"{culprits[0] if culprits else 'the depth'} is not finite in float32 at "
            f"{list_rows(bad_rows)} (from 0); sort --quarantine leaves such rows out"
        )
    return bad_rows


def in_draw_order(
    points: TableLike, sort: Sort, camera: Camera | None, *, quarantine_as: str | None = None
) -> Array:
    """A table's rows in an order, or under a cross-fade a row for each draw.

    Rows that have no finite depth are refused. With `quarantine_as`, which names the frame, they
    are left out and reported.
    """
    table = Table("the frame", points)
    if not table.count:
        return drawn_table(table, sort(table.records(), camera))
    if not has_identity(table):
        log.info("the points have no ids, so their row numbers stand in")
        points = with_row_ids(table)
    particles = ParticleTable(points, camera, "view", "the frame")
    if quarantine_as is None:
        try:
            return drawn_table(table, sort(points, camera))
        except ValueError:
            _rows_without_depth(particles, quarantine=False)  # it has better words for that cause
            raise
    bad_rows = _rows_without_depth(particles, quarantine=True)
    if not len(bad_rows):
        return drawn_table(table, sort(points, camera))
    log.warning("%s: left out %s, not finite", quarantine_as, list_rows(bad_rows))
    kept_rows = np.delete(np.arange(table.count, dtype=np.uint32), bad_rows)
    with naming("among the rows that are kept"):
        order = sort(particles.table.take(kept_rows), camera)
    if order.dtype != DRAW:
        return drawn_table(table, kept_rows[order])
    order["row"] = kept_rows[order["row"]]
    return drawn_table(table, order)


# ---- For pictures, which show what they can ----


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
