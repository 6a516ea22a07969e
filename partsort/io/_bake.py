"""Baking any source to a cache, on one machine or many."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from ..base.arrays import Array
from ..base.table import Table, TableLike
from ..order.camera import Camera, Metric
from ..order.choice import ChosenOrder, OrderLike, UsersOrder, has_history, name_of
from ..order.draws import has_fades
from ..sort.radix import radix_argsort
from ._executors import results_on
from ._formats import format_of, format_to_write
from ._formats.record import Header
from ._points import open_file, write_frames
from ._scene import frame_at_time
from ._stamp import StampFile, stamp_of
from ._target import Target
from .files import PathLike, in_file, log, noting_once
from .sequence import Frames, Pattern, with_progress
from .source import FrameNumber, Source, SourceLike, for_bake, opened
from .writing import FrameSorter, check_can_split, check_order, check_rows, choose_order, note_stage


class _Job(NamedTuple):
    """All that one frame depends on. It pickles, so any worker can do it."""

    frame: FrameNumber
    place: str  # for messages
    points: TableLike | Callable[[], Array]  # a scene's are worked out by the worker
    camera: Camera | None
    header: Header
    path: Path
    is_handed_back: bool  # and not written by the worker


class _Baked(NamedTuple):
    frame: FrameNumber
    rows: Array | None  # None if they have been written
    header: Header


def _in_order_of_id(points: TableLike) -> Array:
    table = Table("the frame", points)
    if "id" not in table or has_fades(table):
        return table.records().copy()
    return table.take(radix_argsort(table.numbers("id")))


def _bake_frame(job: _Job, sorter: FrameSorter | None) -> _Baked:
    with in_file(job.place):
        points = job.points() if callable(job.points) else job.points
        rows = sorter.rows(points, job.camera) if sorter else _in_order_of_id(points)
        check_rows(rows, points, format_of(job.path))
    if job.is_handed_back:
        return _Baked(job.frame, rows, job.header)
    write_frames(job.path, {job.frame: rows}, job.header)
    return _Baked(job.frame, None, job.header)


def _stamp(source: Source, order: ChosenOrder | None, output: PathLike) -> str | None:
    """None for a function, since nothing tells whether that has changed."""
    ingredients = source.ingredients()
    if ingredients is None or isinstance(order, UsersOrder):
        return None
    is_marked = "stage" in format_of(Pattern(output).path).keeps
    return stamp_of([ingredients, order, source.stage if is_marked else None])


def _is_kept(path: Path, stale: set[Path]) -> bool:
    """Whether `resume` keeps a file. A crash of the machine can leave an empty one."""
    return path not in stale and path.is_file() and path.stat().st_size > 0


def _frames_in_one_file(output: PathLike) -> set[int] | None:
    """If the output is one file for all frames, and is there to resume, the frames in it."""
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


@noting_once()
def bake(
    scene: SourceLike,
    output: PathLike,
    *,
    frames: Frames | None = None,
    depth_step: float | None = None,
    metric: Metric | None = None,
    executor: Executor | None = None,
    resume: bool = False,
    progress: bool = False,
    band: float | None = None,
    pivot: ArrayLike | None = None,
    order: OrderLike | None = None,
    tolerance: float | None = None,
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
        A sequence such as ``out/smoke.####.ply``, or one time-sampled USD file.
    frames
        Such as ``"1-240"``. The default is the source's own.
    order, depth_step, tolerance, band, pivot, metric
        As in `sort_files`. With no order and no camera, the rows are in order of id.
    executor
        Any ``concurrent.futures`` executor. Its workers write the files of a sequence themselves,
        so they must see the output folder under the same path.
    resume
        Keep the files that exist, unless the source or the order has changed, which is refused.
        Files that no stamp vouches for, such as those from a function, are written again.
        One USD file that lacks some of the frames is written again, with those and its own.
    progress
        Show a bar if standard error is a terminal.
    """
    source = opened(for_bake(scene), frames=frames)
    keywords = {"depth_step": depth_step, "tolerance": tolerance, "band": band, "pivot": pivot}
    keywords |= {"metric": metric}
    chosen = choose_order(source, order, keywords)
    check_order(chosen, source, format_to_write(Pattern(output).path))
    if executor is not None:
        check_can_split(chosen)
    numbers = source.frames
    if source.scene and numbers[-1] < source.scene.start_frame:
        start_frame = source.scene.start_frame
        log.warning("every frame is empty, since the scene starts at frame %s", start_frame)
    if order is None and chosen and name_of(chosen) == "crossfade":
        log.info(
            "the scene's order is a cross-fade, so the cache has a row for each draw; for a "
            "program that does not apply fade_start and fade_end, choose the exact order"
        )

    stamp, stamp_file = _stamp(source, chosen, output), StampFile(output)
    stale = stamp_file.stale_paths()
    if resume:
        stamp_file.check_resume(stamp)
        held = _frames_in_one_file(output)
        if held and (stale or not held.issuperset(numbers)):
            numbers, resume = sorted(held.union(numbers)), False  # one file is written as a whole
    target = Target(output, list(numbers), source.paths())
    note_stage(source, target.format, is_marked=False, is_stated=False)
    wanted = {frame for frame in numbers if not (resume and _is_kept(target.paths[frame], stale))}
    if chosen is not None and has_history(chosen):
        worked = _frames_up_to_last(numbers, wanted)
    else:
        worked = [frame for frame in numbers if frame in wanted]

    def job_for(frame: FrameNumber) -> _Job:
        points: TableLike | Callable[[], Array]
        if source.scene:
            time_us, header = source.scene.time_us(frame), Header(stage=source.stage)
            points = frame_at_time(source.scene, time_us)
        else:
            points, header = source.read(frame)
            if executor:  # a function may fill the same arrays again while the job waits
                points = Table("the frame", points).records().copy()
        path = target.paths[frame].absolute() if executor else target.paths[frame]
        is_handed_back = executor is None or target.is_one_file or frame not in wanted
        camera = source.camera_at(frame)
        return _Job(frame, source.place(frame), points, camera, header, path, is_handed_back)

    work = functools.partial(_bake_frame, sorter=FrameSorter(chosen) if chosen else None)
    jobs = map(job_for, worked)
    results = map(work, jobs) if executor is None else results_on(executor, work, jobs)
    written = list(dict.fromkeys(target.paths[frame] for frame in numbers if frame in wanted))
    with stamp_file.writing(stamp, written), target:
        for baked in with_progress(results, len(worked), progress):
            if baked.rows is not None and baked.frame in wanted:
                target.write(baked.frame, baked.rows, baked.header)
    return written
