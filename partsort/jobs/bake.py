"""The job behind `bake` and `sort_files`: a source's frames, put in order and written."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ..base.arguments import Number
from ..base.arrays import Array
from ..formats import format_of, format_to_write
from ..formats.files import PathLike, in_file, log, noting_once
from ..formats.points import open_file, write_frames
from ..formats.record import Format, Header, stated_stage
from ..formats.sequence import Frames, Pattern, with_progress
from ..order.camera import Camera, Metric
from ..order.choice import OrderLike, UsersOrder, has_history, name_of
from ..order.order import SETTINGS
from ..scene.scene import Scene
from .executors import results_on
from .particles import Frame
from .source import CameraLike, FrameNumber, Source, SourceLike, for_bake
from .stamp import StampFile, stamp_of
from .target import Target
from .writing import FrameSorter, check_can_split


class _Task(NamedTuple):
    """All that one frame depends on. A task pickles, so any worker can do it."""

    frame: FrameNumber
    place: str  # for messages
    contents: Frame | Callable[[], Frame]  # the worker works out a scene's frame
    camera: Camera | None
    path: Path | None  # None if the worker hands the rows back, and does not write them


class _Result(NamedTuple):
    frame: FrameNumber
    rows: Array | None  # None if the worker has written them
    header: Header


def _do_task(task: _Task, sorter: FrameSorter) -> _Result:
    with in_file(task.place):
        contents = task.contents() if callable(task.contents) else task.contents
        rows = sorter.rows(contents, task.camera, task.place)
    if task.path is None:
        return _Result(task.frame, rows, contents.header)
    write_frames(task.path, {task.frame: rows}, contents.header)
    return _Result(task.frame, None, contents.header)


def _stamp(source: Source, sorter: FrameSorter, output_format: Format) -> str | None:
    """None if the source or the order is a function, since nothing tells whether it has changed."""
    ingredients = source.ingredients()
    if ingredients is None or isinstance(sorter.order, UsersOrder):
        return None
    stage = source.stage if "stage" in output_format.keeps else None
    return stamp_of([ingredients, sorter.order, stage, sorter.quarantine, sorter.add_ids])


def _is_kept(path: Path, stale: set[Path]) -> bool:
    """Whether `resume` keeps a file. A crash of the machine can leave an empty file."""
    return path not in stale and path.is_file() and path.stat().st_size > 0


def _frames_in_one_file(output: PathLike) -> set[int] | None:
    """The frames that the output holds, if it is one file for all frames and can be resumed."""
    path = Pattern(output).path
    if "frames" not in format_of(path).keeps or not _is_kept(path, set()):
        return None
    return {int(frame) for frame in open_file(path, None).frames if frame.is_integer()}


def _frames_up_to_last(
    frames: Sequence[FrameNumber], wanted: set[FrameNumber]
) -> list[FrameNumber]:
    """Every frame up to the last that is wanted, to rebuild a history."""
    last = max((index for index, frame in enumerate(frames) if frame in wanted), default=-1)
    return list(frames[: last + 1])


def _note_times(source: Source, scene: Scene) -> None:
    if source.frames[-1] < scene.start_frame:
        log.warning("every frame is empty, since the scene starts at frame %s", scene.start_frame)
    if source.stage.fps != float(scene.fps):
        log.warning("fps only marks the output; --set fps=%g changes the scene's rate", source.fps)


def _note_stage(source: Source, output_format: Format) -> None:
    """Says what becomes of the rate, up axis and units of a source that is not a scene."""
    keeps_stage = "stage" in output_format.keeps
    if keeps_stage and source.own_stage:
        log.info("only the points are written, in world space, as /particles")
    elif keeps_stage and not source.marks.keys() >= {"fps", "up_axis", "meters_per_unit"}:
        log.info(
            "the input does not say, so the USD is marked %g fps, %s up and %g metre a unit; see "
            "--fps, --up-axis and --meters-per-unit",
            *source.stage[:3],
        )
    elif not keeps_stage and (source.own_stage or source.marks):
        log.info(
            "%s has no place for the input's frame rate, up axis and units", output_format.name
        )


def _write(
    source: Source,
    output: PathLike,
    sorter: FrameSorter,
    stamp: str | None,
    *,
    executor: Executor | None,
    resume: bool,
    progress: bool,
) -> list[Path]:
    numbers, stamp_file = source.frames, StampFile(output)
    stale = stamp_file.stale_paths() if resume else set()
    if resume:
        stamp_file.check_resume(stamp)
        held = _frames_in_one_file(output)
        if held and (stale or not held.issuperset(numbers)):
            numbers, resume = sorted(held.union(numbers)), False  # one file is written as a whole
    target = Target(output, list(numbers), source.paths())
    if source.scene:
        _note_times(source, source.scene)
    else:
        _note_stage(source, target.format)
    wanted = {frame for frame in numbers if not (resume and _is_kept(target.paths[frame], stale))}
    if sorter.order is not None and has_history(sorter.order):
        worked = _frames_up_to_last(numbers, wanted)
    else:
        worked = [frame for frame in numbers if frame in wanted]

    def task_for(frame: FrameNumber) -> _Task:
        worker_writes = executor is not None and not target.is_one_file
        path = target.paths[frame].absolute() if worker_writes else None
        contents = source.read(frame) if executor is None else source.for_worker(frame)
        return _Task(frame, source.place(frame), contents, source.camera_at(frame), path)

    work, tasks = functools.partial(_do_task, sorter=sorter), map(task_for, worked)
    results = map(work, tasks) if executor is None else results_on(executor, work, tasks)
    written = list(dict.fromkeys(target.paths[frame] for frame in numbers if frame in wanted))
    with stamp_file.writing(stamp, written), target:
        for result in with_progress(results, len(worked), progress):
            if result.rows is not None and result.frame in wanted:
                target.write(result.frame, result.rows, result.header)
    return written


@noting_once()
def _run_job(
    given: SourceLike, output: PathLike, options: dict[str, Any], is_bake: bool
) -> list[Path]:
    """Opens the source, settles the order, and writes. `options` are the public keywords."""

    def chosen(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names}

    marks = stated_stage(**chosen("fps", "up_axis", "meters_per_unit"))
    source = Source(given, marks=marks, **chosen("frames", "camera", "camera_prim", "prim", "fps"))
    asked = options["order"]
    is_by_id = is_bake and asked is None and source.own_order is None and not source.has_camera
    (order,) = source.choose_orders([asked], chosen(*SETTINGS), "rows" if is_by_id else "exact")
    output_format = format_to_write(Pattern(output).path)
    sorter = FrameSorter(
        None if is_by_id else order, output_format, **chosen("quarantine", "add_ids")
    )
    if options["executor"] is not None:
        check_can_split(order)
    if source.scene and sorter.needs_depth and not source.has_camera:
        raise ValueError(f"the order {name_of(order)!r} needs a camera, and the scene has none")
    if asked is None and name_of(order) == "crossfade":
        log.info(
            "the scene's order is a cross-fade, so the cache has a row for each draw; for a "
            "program that does not apply fade_start and fade_end, choose the exact order"
        )
    # A stamp reads every input file, which a sort of a few frames should not have to do.
    stamp = _stamp(source, sorter, output_format) if is_bake or options["resume"] else None
    return _write(source, output, sorter, stamp, **chosen("executor", "resume", "progress"))


def bake(
    scene: SourceLike,
    output: PathLike,
    *,
    camera: CameraLike | None = None,
    frames: Frames | None = None,
    order: OrderLike | None = None,
    depth_step: float | None = None,
    tolerance: float | None = None,
    band: float | None = None,
    pivot: ArrayLike | None = None,
    metric: Metric | None = None,
    quarantine: bool = False,
    add_ids: bool = False,
    prim: str | None = None,
    camera_prim: str | None = None,
    fps: Number | str | None = None,
    up_axis: str | None = None,
    meters_per_unit: float | None = None,
    executor: Executor | None = None,
    resume: bool = False,
    progress: bool = False,
) -> list[Path]:
    """Writes each frame of a source, sorted for its camera. Returns the files that it wrote.

    Unless the order has a history, a frame depends on nothing but its number, so any split of the
    frames gives the same bytes.

    Parameters
    ----------
    scene
        Any source: a `Scene` or its file, an `Effect`, a table, a list of tables, a (frames, n, 3)
        array, a function from a frame to a table, or a cache.
    output
        A file, a sequence such as ``out/smoke.####.ply``, or one USD file for all frames.
    camera
        A `Camera`, one for each frame, or a USD file with one. The default is a scene's own camera.
        With no camera, an order takes each depth from the column ``view_depth``.
    frames
        Such as ``"1-240"``. The default is all that the source has. A single file is sorted again
        for each frame, as for a still cloud under a moving camera.
    order
        An `Order`, a kind's name, or a function from a table and a camera to row numbers or DRAW
        rows. The default is a scene's own order, or else the exact order; or with no camera either,
        the order of the ids. Under a cross-fade there is a row for each draw, with the columns
        ``fade_start`` and ``fade_end``.
    depth_step, tolerance, band, pivot, metric
        Each changes that setting of the order in use, and is refused if the order lacks it.
    quarantine
        Leave out the rows whose depth is not finite, instead of refusing the frame.
    add_ids
        Points without ids sort by their row numbers. This writes those numbers as a column ``id``.
    prim, camera_prim
        The USD prims of the points and of the camera, where a file has several.
    fps, up_axis, meters_per_unit
        The input's rate, up axis and unit. They mark USD output, and convert nothing. The defaults
        come from a scene or a USD input, or else from the camera's file, or else are 24, ``"Y"``
        and 1.
    executor
        Any ``concurrent.futures`` executor. Its workers write the files of a sequence themselves,
        so they must see the output folder under the same path.
    resume
        Keep the files that exist, unless the source or the order has changed, which is refused.
        Files that no stamp vouches for, such as those from a function, are written again.
        One USD file that lacks some of the frames is written again, with the old and the new.
    progress
        Show a bar if standard error is a terminal.
    """
    return _run_job(for_bake(scene), output, locals(), is_bake=True)


def sort_files(
    source: SourceLike,
    output: PathLike,
    *,
    camera: CameraLike | None = None,
    frames: Frames | None = None,
    order: OrderLike | None = None,
    depth_step: float | None = None,
    tolerance: float | None = None,
    band: float | None = None,
    pivot: ArrayLike | None = None,
    metric: Metric | None = None,
    quarantine: bool = False,
    add_ids: bool = False,
    prim: str | None = None,
    camera_prim: str | None = None,
    fps: Number | str | None = None,
    up_axis: str | None = None,
    meters_per_unit: float | None = None,
    executor: Executor | None = None,
    resume: bool = False,
    progress: bool = False,
) -> list[Path]:
    """Writes the same rows in draw order, far to near. Returns the files that it wrote.

    This is the job of `bake`, with the same options and the same bytes, but for two defaults.
    With no order and no camera, the rows are sorted by their column ``view_depth``, and not by id.
    And a stamp is kept only under `resume`, so give that to the first run too.
    """
    return _run_job(source, output, locals(), is_bake=False)
