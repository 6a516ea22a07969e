"""Putting a cache into draw order."""

from __future__ import annotations

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import arguments
from ..base.arguments import Number, naming
from ..base.arrays import Array
from ..base.schema import AXES, FADE
from ..base.table import Table
from ..order.camera import METRICS, Camera, Metric
from ..order.draws import drawn_table, main_rows
from ..order.fades import DRAW
from ..order.particle_table import ParticleTable, list_rows, non_finite_rows
from ._cache import Source, View
from ._formats.columns import join, split
from ._formats.record import StageInfo, stated_stage
from ._ordering import Ordering, Sort
from ._target import Target
from .files import PathLike, in_file, log
from .sequence import Frames, with_progress


def _culprit(batch: ParticleTable, row: int) -> str:
    """The column that spoils a row's depth."""
    names = AXES if batch.camera else ("view_depth",)
    bad = [name for name in names if len(non_finite_rows(batch.table.numbers(name)[row : row + 1]))]
    return f"column {bad[0]!r}" if bad else "the depth"


def without_fades(points: Array, refade: bool) -> Array:
    """A cross-faded cache as its particles, each once. If each is there once already, its columns
    are kept, unless it is to be faded again."""
    particles = ParticleTable(points, None, "view", "the file")
    if (rows := main_rows(particles)) is None or (len(rows) == particles.count and not refade):
        return points
    log.info("the input is cross-faded, so its draws are taken back to particles")
    return join({name: points[name][rows] for name in particles.table.names if name not in FADE})


def _draw_order(
    points: Array, sort: Sort, camera: Camera | None, metric: Metric, quarantine: bool, name: str
) -> Array:
    """Row numbers or DRAW rows."""
    batch = ParticleTable(points, camera, metric, "the file")
    if not batch.count:
        return sort([], camera=camera, metric=metric)
    if camera is None and "view_depth" not in batch.table:
        raise ValueError(
            "it has no view_depth column, so a camera is needed: --eye and --target, or --camera"
        )
    if "id" in batch.table or "emission_order" in batch.table:
        number, emitter = batch.identities()
    else:
        log.info("the points have no ids, so their row numbers stand in")
        number, emitter = np.arange(batch.count), None
    bad_rows = non_finite_rows(batch.depth())
    if len(bad_rows) and not quarantine:
        raise ValueError(
            f"{_culprit(batch, bad_rows[0])} is not finite in float32 at {list_rows(bad_rows)} "
            "(from 0); --quarantine leaves such rows out"
        )
    if len(bad_rows):
        log.warning("%s: left out %s, not finite", name, list_rows(bad_rows))
    rows = np.delete(np.arange(batch.count), bad_rows)
    keys = {"id": number} | ({} if emitter is None else {"emitter_id": emitter})
    keys |= {name: batch.table.numbers(name) for name in (AXES if camera else ["view_depth"])}
    if not len(bad_rows):
        return sort(keys, camera=camera, metric=metric)
    with naming("among the rows that are kept"):
        order = sort(
            {name: column[rows] for name, column in keys.items()}, camera=camera, metric=metric
        )
    if order.dtype != DRAW:
        return np.asarray(rows[order], np.uint32)
    order["row"] = rows[order["row"]]
    return order


def _note_stage(cache: Source, view: View, target: Target, stated: dict[str, Any]) -> StageInfo:
    """Says what becomes of the rate, up axis and units. Returns those of an input that has none."""
    has, keeps = ("stage" in end.format.keeps for end in (cache, target))
    # Its frames are the camera's time codes, and its points are in the camera's world.
    assumed = StageInfo(**view.stated_stage() | stated)
    if keeps and not has and not {"fps", "up_axis", "meters_per_unit"} <= set(stated):
        log.info(
            "the input does not say, so the USD is marked %g fps, %s up and %g metre a unit; see "
            "--fps, --up-axis and --meters-per-unit",
            *assumed[:3],
        )
    elif keeps and has:
        log.info("only the points are written, in world space, as /particles")
    elif not keeps and (has or stated):
        log.info(
            "%s has no place for the input's frame rate, up axis and units", target.format.name
        )
    return assumed


def sort_files(
    source: PathLike,
    output: PathLike,
    *,
    camera: Camera | PathLike | None = None,
    frames: Frames | None = None,
    depth_step: float | None = None,
    steady: float | None = None,
    metric: Metric = "view",
    quarantine: bool = False,
    add_ids: bool = False,
    prim: str | None = None,
    camera_prim: str | None = None,
    progress: bool = False,
    crossfade: float | None = None,
    band: float | None = None,
    pivot: ArrayLike | None = None,
    fps: Number | str | None = None,
    up_axis: str | None = None,
    meters_per_unit: float | None = None,
) -> list[Path]:
    """Writes the same rows in draw order, far to near. Returns the files that it wrote.

    Parameters
    ----------
    source, output
        Each is a file, a sequence such as ``smoke.####.ply``, or a time-sampled USD file.
    camera
        A `Camera`, or a USD file with one, read at each frame. None uses a ``view_depth`` column.
    frames
        Such as ``"1-240"``. The default is all that the source has. A single file is sorted again
        for each frame, as for a still cloud under a moving camera.
    depth_step, steady
        The step of a `TransparentParticleSorter`, or the tolerance of a `SteadySorter`. With
        neither, the order is exact.
    crossfade, band, pivot
        Instead, the step of `partsort.crossfade`, and its options. Then there is a row for each
        draw, with the columns ``fade_start`` and ``fade_end``.
    quarantine
        Leave out rows that are not finite, instead of refusing the file.
    add_ids
        Points without ids sort by their row numbers. This writes those as a column ``id``.
    prim, camera_prim
        The USD prims of the points and of the camera, where a file has several.
    fps, up_axis, meters_per_unit
        What the input is in. They mark USD output, and convert nothing. The defaults are those of
        a USD input, or else of the camera's file, or else 24, ``"Y"`` and 1.
    progress
        Show a bar if standard error is a terminal.
    """
    arguments.choice("metric", metric, METRICS)
    ordering = Ordering(depth_step, steady, crossfade, band, pivot)
    sort, stated = ordering.start(), stated_stage(fps, up_axis, meters_per_unit)
    cache, view = Source(source, frames, prim), View(camera, camera_prim)
    target = Target(output, cache.frames, itertools.chain(cache.paths(), view.paths))
    ordering.check_kept_by(target.format)
    assumed = _note_stage(cache, view, target, stated)
    with target:
        for frame in with_progress(cache.frames, len(cache.frames), progress):
            points, header = cache.read(frame)
            stage = (header.stage or assumed)._replace(**stated)
            seen_from = view.at(frame, stage if header.stage or fps is not None else None)
            with in_file(cache.name(frame)):
                points = without_fades(points, crossfade is not None)
                order = _draw_order(points, sort, seen_from, metric, quarantine, cache.name(frame))
                table = Table("the file", points)
                if add_ids and "id" not in table:
                    table = Table(
                        "the file", split(table) | {"id": np.arange(table.count, dtype=np.int64)}
                    )
                drawn = drawn_table(table, order)
            target.write(frame, drawn, dataclasses.replace(header, stage=stage))
    return list(dict.fromkeys(target.paths.values()))
