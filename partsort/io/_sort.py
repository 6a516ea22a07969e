"""Putting a cache into draw order."""

from __future__ import annotations

from pathlib import Path

from numpy.typing import ArrayLike

from ..base.arguments import Number
from ..order.camera import Metric
from ..order.choice import OrderLike
from ._formats.record import stated_stage
from ._target import Target
from .files import PathLike, in_file, noting_once
from .sequence import Frames, with_progress
from .source import CameraLike, SourceLike, opened
from .writing import FrameSorter, check_order, check_rows, note_stage


@noting_once()
def sort_files(
    source: SourceLike,
    output: PathLike,
    *,
    camera: CameraLike | None = None,
    frames: Frames | None = None,
    depth_step: float | None = None,
    metric: Metric | None = None,
    quarantine: bool = False,
    add_ids: bool = False,
    prim: str | None = None,
    camera_prim: str | None = None,
    progress: bool = False,
    band: float | None = None,
    pivot: ArrayLike | None = None,
    fps: Number | str | None = None,
    up_axis: str | None = None,
    meters_per_unit: float | None = None,
    order: OrderLike | None = None,
    tolerance: float | None = None,
) -> list[Path]:
    """Writes the same rows in draw order, far to near. Returns the files that it wrote.

    Parameters
    ----------
    source
        A file, a sequence such as ``smoke.####.ply``, a time-sampled USD file, or any other source
        that `bake` takes.
    output
        A file, a sequence, or one USD file for all frames.
    camera
        A `Camera`, one for each frame, or a USD file with one. The default is a scene's own, or
        else a ``view_depth`` column.
    frames
        Such as ``"1-240"``. The default is all that the source has. A single file is sorted again
        for each frame, as for a still cloud under a moving camera.
    order
        An `Order`, a kind's name, or a function from a table and a camera to row numbers or DRAW
        rows. The default is a scene's own, or else the exact order. Under a cross-fade there is a
        row for each draw, with the columns ``fade_start`` and ``fade_end``.
    depth_step, tolerance, band, pivot, metric
        The settings of an order that is given by name, or changes to a scene's.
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
    marks = stated_stage(fps, up_axis, meters_per_unit)
    reading = {"frames": frames, "camera": camera, "camera_prim": camera_prim, "prim": prim}
    cache = opened(source, fps=fps, marks=marks, **reading)
    keywords = {"depth_step": depth_step, "tolerance": tolerance, "band": band, "pivot": pivot}
    keywords |= {"metric": metric}
    (chosen,) = cache.choose_orders([order], keywords)
    target = Target(output, list(cache.frames), cache.paths())
    check_order(chosen, cache, target.format)
    is_stated = all(value is not None for value in (fps, up_axis, meters_per_unit))
    note_stage(cache, target.format, is_marked=bool(marks), is_stated=is_stated)
    sorter = FrameSorter(chosen, add_ids=add_ids)
    with target:
        for frame in with_progress(cache.frames, len(cache.frames), progress):
            points, header = cache.read(frame)
            seen_from, place = cache.camera_at(frame), cache.place(frame)
            with in_file(place):
                rows = sorter.rows(points, seen_from, quarantine_as=place if quarantine else None)
                check_rows(rows, points, target.format)
            target.write(frame, rows, header)
    return list(dict.fromkeys(target.paths.values()))
