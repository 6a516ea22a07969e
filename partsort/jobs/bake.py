"""The job behind `bake` and `sort_files`: a source's frames, put in order and written."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ..base.arguments import Number
from ..base.arrays import Array
from ..formats import format_of, format_to_write
from ..formats.files import PathLike, in_file, log, noting_once, protect_inputs
from ..formats.points import open_file, write_frames
from ..formats.record import Format, Header, stated_stage
from ..formats.sequence import Frames, Pattern, with_progress
from ..formats.splat import TRAINERS_UP
from ..order.camera import Camera, Metric
from ..order.choice import ChosenOrder, OrderLike, UsersOrder, has_history, name_of
from ..order.kinds import KINDS
from ..order.order import SETTINGS, Order
from ..scene.frames import typical_frames
from ..scene.scene import Scene
from ..scene.toml.cache import CacheRecord, Picture
from .bulk import bulk_of
from .cache_record import RecordFile
from .executors import results_on
from .particles import Frame
from .source import CameraLike, FrameNumber, Source, SourceLike, for_bake, opened
from .stamp import RESULTS, stamp_of
from .target import Target
from .writing import FrameSorter, check_can_split


class _Task(NamedTuple):
    """All that one frame depends on. A task pickles, so any worker can do it."""

    frame: FrameNumber
    place: str  # for messages
    contents: Frame | Callable[[], Frame]  # the worker works out a scene's frame
    camera: Camera | None
    file_cameras: Mapping[FrameNumber, Camera]  # what a file of this frame holds
    path: Path | None  # None if the worker hands the rows back, and does not write them


class _Result(NamedTuple):
    frame: FrameNumber
    rows: Array | None  # None if the worker has written them
    header: Header


def _do_task(task: _Task, sorter: FrameSorter) -> _Result:
    with in_file(task.place):
        contents = task.contents() if callable(task.contents) else task.contents
        rows = sorter.rows(contents, task.camera, task.place)
    header = dataclasses.replace(contents.header, cameras=task.file_cameras)
    if task.path is None:
        return _Result(task.frame, rows, header)
    write_frames(task.path, {task.frame: rows}, header)
    return _Result(task.frame, None, header)


def _stamp(source: Source, sorter: FrameSorter, output_format: Format) -> str | None:
    """None if the source or the order is a function, since nothing tells whether it has changed."""
    ingredients = source.ingredients()
    if ingredients is None or isinstance(sorter.order, UsersOrder):
        return None
    stage = source.stage if "stage" in output_format.keeps else None
    return stamp_of([ingredients, sorter.order, stage, sorter.quarantine, sorter.add_ids])


def _has_contents(path: Path) -> bool:
    """A crash of the machine can leave an empty file."""
    return path.is_file() and path.stat().st_size > 0


def _frames_in_one_file(output: PathLike) -> set[int] | None:
    """The frames that the output holds, if it is one file for all frames and can be resumed."""
    path = Pattern(output).path
    if "frames" not in format_of(path).keeps or not _has_contents(path):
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


def _frames_to_write(
    record: CacheRecord, output: PathLike, vouched: Mapping[FrameNumber, Any], in_sequence: bool
) -> tuple[list[FrameNumber], set[FrameNumber]]:
    """For `resume`, all the frames that the job bears on, and those of them that it must write."""
    pattern, asked = Pattern(output), record.cameras.keys()
    if held := _frames_in_one_file(output):
        is_whole = held.issuperset(asked) and vouched.keys() >= held
        numbers = sorted(held.union(asked))
        return numbers, set() if is_whole else set(numbers)  # one file is written as a whole
    joins_history = in_sequence and pattern.is_sequence
    numbers = sorted(asked | vouched.keys()) if joins_history else list(asked)
    wanted = {f for f in asked if f not in vouched or not _has_contents(pattern.at(f))}
    if joins_history and (new := asked - vouched.keys()):
        wanted.update(numbers[numbers.index(min(new)) :])  # their history had lacked that frame
    return numbers, wanted


def _is_worth_keeping(record: CacheRecord, source: Source, output_format: Format) -> bool:
    """Whether the record says anything that the frames themselves do not."""
    if record.stamp or record.picture or source.record:
        return True
    if record.stage and "stage" not in output_format.keeps:
        return True
    implied_up = TRAINERS_UP if "trainers' up" in output_format.keeps else (0, 1, 0)
    return source.up_of_format is not None and record.up != implied_up


def _write(
    source: Source,
    output: PathLike,
    sorter: FrameSorter,
    record: CacheRecord,
    *,
    executor: Executor | None,
    resume: bool,
    progress: bool,
) -> list[Path]:
    record_file = RecordFile(Pattern(output))
    in_sequence = sorter.order is not None and has_history(sorter.order)
    numbers, wanted = list(source.frames), set(source.frames)
    if resume:
        vouched = record_file.resumed_frames(record)
        numbers, wanted = _frames_to_write(record, output, vouched, in_sequence)
        known = {**vouched, **record.cameras}
        cameras = {f: known[f] if f in known else source.camera_at(f) for f in numbers}
        record = record._replace(cameras=cameras)
    target = Target(output, numbers, source.paths())
    protect_inputs(source.paths(), [record_file.path])
    if source.scene:
        _note_times(source, source.scene)
    else:
        _note_stage(source, target.format)
    if in_sequence:
        worked = _frames_up_to_last(numbers, wanted)
    else:
        worked = [frame for frame in numbers if frame in wanted]

    def task_for(frame: FrameNumber) -> _Task:
        worker_writes = executor is not None and not target.is_one_file
        path = target.paths[frame].absolute() if worker_writes else None
        contents = source.read(frame) if executor is None else source.for_worker(frame)
        camera = record.cameras[frame]
        file_cameras = {frame: camera} if camera and record.picture else {}
        return _Task(frame, source.place(frame), contents, camera, file_cameras, path)

    work, tasks = functools.partial(_do_task, sorter=sorter), map(task_for, worked)
    results = map(work, tasks) if executor is None else results_on(executor, work, tasks)
    is_recorded = record_file.path.exists() or _is_worth_keeping(record, source, target.format)
    with record_file.writing(record, wanted) if is_recorded else contextlib.nullcontext(), target:
        for result in with_progress(results, len(worked), progress):
            if result.rows is not None and result.frame in wanted:
                target.write(result.frame, result.rows, result.header)
    record_file.leave_sequences(record)
    return list(dict.fromkeys(target.paths[frame] for frame in numbers if frame in wanted))


def _order_of_rows(source: Source, order: ChosenOrder, options: dict[str, Any]) -> ChosenOrder:
    """Few programs can draw a cross-fade, so a scene's own is left to the cache's record."""
    if options["order"] is not None or not isinstance(order, Order):
        return order
    has_settings = any(options[name] is not None for name in SETTINGS.keys() - {"metric"})
    fades_unasked = KINDS[order.kind].gives_draws and not has_settings
    # A cache's rows are in order only for the camera that they were baked for.
    is_outdated = order.kind == "rows" and not source.scene and source.has_given_camera
    return Order("exact", metric=order.metric) if fades_unasked or is_outdated else order


def _with_bulk(picture: Picture, source: Source) -> Picture:
    """Adds what places a scene's default camera, which a few of its frames could not tell."""
    if source.scene is None or source.has_camera:
        return picture
    frames = source.scene.frames or typical_frames(source.scene, math.inf)
    with contextlib.suppress(ValueError):  # a frame that is not asked for must not fail the job
        if frames and (bulk := bulk_of(source, frames)):
            return picture._replace(bulk=bulk._replace(opening_index=0))
    return picture


def _picture(source: Source, order: ChosenOrder, options: dict[str, Any]) -> Picture | None:
    """The scene's picture, in the job's order unless that is only a default."""
    if source.picture is None:
        return None
    picture = _with_bulk(source.picture, source)
    if not isinstance(order, Order):
        return picture._replace(order=Order("rows"))  # only the rows hold a function's order
    is_stated = options["order"] is not None or source.own_order or order.metric != "view"
    return picture._replace(order=order if is_stated else None)


@noting_once()
def _run_job(
    given: SourceLike, output: PathLike, options: dict[str, Any], is_bake: bool
) -> list[Path]:
    """Opens the source, settles the order, and writes. `options` are the public keywords."""

    def chosen(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names}

    marks = stated_stage(**chosen("fps", "up_axis", "meters_per_unit"))
    source = opened(given, marks=marks, **chosen("frames", "camera", "camera_prim", "prim", "fps"))
    asked = options["order"]
    is_by_id = is_bake and asked is None and source.own_order is None and not source.has_camera
    (shown,) = source.choose_orders([asked], chosen(*SETTINGS), "rows" if is_by_id else "exact")
    order = _order_of_rows(source, shown, options)
    output_format = format_to_write(Pattern(output).path)
    sorter = FrameSorter(
        None if is_by_id else order, output_format, **chosen("quarantine", "add_ids")
    )
    if options["executor"] is not None:
        check_can_split(order)
    if source.scene and sorter.needs_depth and not source.has_camera:
        raise ValueError(f"the order {name_of(shown)!r} needs a camera, and the scene has none")
    picture = _picture(source, order if name_of(shown) == "rows" else shown, options)
    # A stamp reads every input file, which a sort of a few frames should not have to do.
    has_stamp = is_bake or options["resume"]
    record = CacheRecord(
        cameras={frame: source.camera_at(frame) for frame in source.frames},
        picture=picture if "any column" in output_format.keeps else None,  # a look reads columns
        stage=source.stage if source.scene or source.own_stage or source.marks else None,
        up=source.up,
        stamp=_stamp(source, sorter, output_format) if has_stamp else None,
        results=RESULTS,
    )
    return _write(source, output, sorter, record, **chosen("executor", "resume", "progress"))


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
    frames gives the same bytes. A record beside the frames, such as ``smoke.####.ply.cache.toml``,
    holds a scene's looks, display, order, camera and rate. The result lists only the frames.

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
        the order of the ids. A scene that cross-fades is written in exact order. Only a cross-fade
        that is asked for here, or given a setting, has a row for each draw, with the columns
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
        The input's rate, up axis and unit. They mark the output, and convert nothing. The defaults
        come from the source, or else from the camera's file, or else are 24, ``"Y"`` and 1.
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
