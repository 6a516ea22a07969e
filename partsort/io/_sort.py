"""Putting a cache into draw order."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from pathlib import Path

import numpy as np

from .. import _arguments
from .._arguments import naming
from .._arrays import Array
from .._particle_table import ParticleTable, list_rows, non_finite_rows
from .._schema import AXES
from .._table import Table
from ..camera import METRICS, Camera, Metric
from ..sorter import SteadySorter, TransparentParticleSorter
from ._cache import Source, Target, View
from ._files import PathLike, in_file, log
from ._formats.columns import join, split
from ._formats.record import StageInfo
from ._sequence import Frames, with_progress

Sorter = SteadySorter | TransparentParticleSorter


def make_sorter(depth_step: float | None, steady: float | None) -> Sorter:
    if steady is None:
        return TransparentParticleSorter(depth_step)
    if depth_step is not None:
        raise ValueError("depth_step and steady are two different orders; choose one")
    return SteadySorter(
        _arguments.float32("steady, a tolerance such as 0.01,", steady, positive=False)
    )


def _culprit(batch: ParticleTable, row: int) -> str:
    """The column that spoils a row's depth."""
    names = AXES if batch.camera else ("view_depth",)
    bad = [name for name in names if len(non_finite_rows(batch.table.numbers(name)[row : row + 1]))]
    return f"column {bad[0]!r}" if bad else "the depth"


def _draw_order(
    points: Array,
    sorter: Sorter,
    camera: Camera | None,
    metric: Metric,
    quarantine: bool,
    name: str,
) -> Array:
    """The rows to draw, in order."""
    batch = ParticleTable(points, camera, metric, "the file")
    if not batch.count:
        return sorter.sort([])
    if camera is None and "view_depth" not in batch.table:
        raise ValueError(
            "it has no view_depth column, so a camera is needed: --eye and --target, or --camera"
        )
    if "id" in batch.table or "emission_order" in batch.table:
        number, emitter = batch.identities()
    else:
        log.info("the points have no ids, so their row numbers stand in")
        number, emitter = np.arange(batch.count), None
    depth = batch.depth()
    bad_rows = non_finite_rows(depth)
    if len(bad_rows) and not quarantine:
        raise ValueError(
            f"{_culprit(batch, bad_rows[0])} is not finite in float32 at {list_rows(bad_rows)} "
            "(from 0); --quarantine leaves such rows out"
        )
    if len(bad_rows):
        log.warning("%s: left out %s, not finite", name, list_rows(bad_rows))
    rows = np.delete(np.arange(batch.count), bad_rows)
    keys = {"id": number, "view_depth": depth} | (
        {} if emitter is None else {"emitter_id": emitter}
    )
    with naming("among the rows that are kept") if len(bad_rows) else contextlib.nullcontext():
        return np.asarray(rows[sorter.sort({name: column[rows] for name, column in keys.items()})])


def _note_stage(cache: Source, view: View, target: Target) -> StageInfo:
    """Says what becomes of the rate, up axis and units. Returns those of an input that has none."""
    has, keeps = ("stage" in end.format.keeps for end in (cache, target))
    # Its frames are the camera's time codes.
    assumed = StageInfo(view.stated_fps() or StageInfo().fps)
    if keeps and not has:
        log.info(
            "the input does not say, so the USD is marked %g fps, Y up and 1 metre a unit",
            assumed.fps,
        )
    elif keeps:
        log.info("only the points are written, in world space, as /particles")
    elif has:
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
    quarantine
        Leave out rows that are not finite, instead of refusing the file.
    add_ids
        Points without ids sort by their row numbers. This writes those as a column ``id``.
    prim, camera_prim
        The USD prims of the points and of the camera, where a file has several.
    progress
        Show a bar if standard error is a terminal.
    """
    _arguments.choice("metric", metric, METRICS)
    sorter = make_sorter(depth_step, steady)
    cache, view = Source(source, frames, prim), View(camera, camera_prim)
    target = Target(output, cache.frames, itertools.chain(cache.paths(), view.paths))
    assumed = _note_stage(cache, view, target)
    for frame in with_progress(cache.frames, len(cache.frames), progress):
        points, header = cache.read(frame)
        seen_from = view.at(frame, header.stage)
        with in_file(cache.name(frame)):
            rows = _draw_order(points, sorter, seen_from, metric, quarantine, cache.name(frame))
        drawn = points.take(rows)
        if add_ids and "id" not in (points.dtype.names or ()):
            drawn = join(split(Table("the file", drawn)) | {"id": rows.astype(np.int64)})
        target.write(frame, drawn, dataclasses.replace(header, stage=header.stage or assumed))
    target.finish()
    return list(dict.fromkeys(target.paths.values()))
