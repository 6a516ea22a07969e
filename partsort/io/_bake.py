"""Baking a scene to a cache, on one machine or many."""

from __future__ import annotations

import functools
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from ..base import arguments
from ..base.arrays import Array
from ..base.table import Table
from ..emit.effect import Effect
from ..order.camera import METRICS, Camera, Metric
from ..order.draws import drawn_table
from ..sort.radix import radix_argsort
from ._executors import results_on
from ._formats import format_of
from ._formats.record import Header
from ._ordering import Ordering, Sort
from ._points import open_file, write_frames
from ._scene import Scene, particles_at
from ._scene_file import read_scene
from ._target import Target
from .files import PathLike, in_file, log
from .sequence import Frames, Pattern, frame_list, with_progress

STEADY_IS_SERIAL = "steady order needs its frames in sequence, so it cannot be split among workers"


class _Job(NamedTuple):
    """All that one frame depends on. It pickles, so any worker can do it."""

    frame: int
    effects: tuple[Effect, ...]
    time_us: int
    camera: Camera | None
    metric: Metric
    path: Path | None  # None hands the table back
    header: Header


def _bake_frame(job: _Job, sort: Sort) -> tuple[int, Array | None]:
    with in_file(f"frame {job.frame}"):
        particles = particles_at(job.effects, job.time_us)
        order = (
            sort(particles, camera=job.camera, metric=job.metric)
            if job.camera
            else radix_argsort(particles["id"])
        )
    drawn = drawn_table(Table("the frame", particles), order)
    if job.path is None:
        return job.frame, drawn
    write_frames(job.path, {job.frame: drawn}, job.header)
    return job.frame, None


def _frames_held(output: PathLike) -> set[int] | None:
    """If the output is one file for all frames, and exists, the frames in it."""
    path = Pattern(output).path
    if "frames" not in format_of(path).keeps or not path.exists():
        return None
    return {int(frame) for frame in open_file(path, None).frames if frame.is_integer()}


def bake(
    scene: Scene | PathLike,
    output: PathLike,
    *,
    frames: Frames | None = None,
    depth_step: float | None = None,
    steady: float | None = None,
    metric: Metric | None = None,
    executor: Executor | None = None,
    resume: bool = False,
    progress: bool = False,
    crossfade: float | None = None,
    band: float | None = None,
    pivot: ArrayLike | None = None,
) -> list[Path]:
    """Evaluates a scene's effects, sorts them for its camera and writes each frame.

    Without `steady`, a frame depends on nothing but its number, so any split of the frames gives
    the same bytes. Returns the files that it wrote.

    Parameters
    ----------
    scene
        A `Scene`, or a TOML file. With no camera, the rows are in order of id.
    output
        A sequence such as ``out/smoke.####.ply``, or one time-sampled USD file.
    frames
        Such as ``"1-240"``. The default is the scene's own.
    depth_step, steady, crossfade, band, pivot, metric
        As in `sort_files`. They override the scene's ``[sort]`` table.
    executor
        Any ``concurrent.futures`` executor. Its workers write the files of a sequence themselves,
        so they must see the output folder under the same path.
    resume
        Keep the files that exist; a killed bake leaves only whole ones. One USD file that lacks
        some of the frames is written again, with those and its own.
    progress
        Show a bar if standard error is a terminal.
    """
    shot = scene if isinstance(scene, Scene) else read_scene(scene)
    ordering = Ordering(depth_step, steady, crossfade, band, pivot).over(shot._ordering())
    sort, steady = ordering.start(), ordering.steady
    if shot._camera is None and ordering.kinds():
        raise ValueError(f"{ordering.kinds()[0]} needs a camera, and the scene has none")
    chosen_metric: Metric = metric or shot._sort["metric"]
    arguments.choice("metric", chosen_metric, METRICS)
    if steady is not None and executor is not None:
        raise ValueError(STEADY_IS_SERIAL)
    if frames is None and not shot.frames:
        raise ValueError(
            "say which frames to bake, such as --frames 1-240, or give the scene a key 'frames'"
        )
    numbers = frame_list(shot.frames if frames is None else frames)
    if numbers[-1] < shot.start_frame:
        log.warning("every frame is empty, since the scene starts at frame %s", shot.start_frame)
    header, held = Header(stage=shot._info), _frames_held(output) if resume else None
    if held is not None and not held.issuperset(numbers):
        numbers, resume = sorted(held.union(numbers)), False  # one file is written as a whole
    target = Target(output, numbers, shot._paths)
    ordering.check_kept_by(target.format)
    wanted = {frame for frame in numbers if not (resume and target.paths[frame].exists())}

    def job(frame: int) -> _Job:
        own_file = frame in wanted and not target.is_one_file
        # A worker may be in another folder.
        path = target.paths[frame].absolute() if executor else target.paths[frame]
        return _Job(
            frame,
            shot.effects,
            shot.time_us(frame),
            shot.camera_at(frame),
            chosen_metric,
            path if own_file else None,
            header,
        )

    # Steady order replays the frames that exist, to rebuild its history.
    last = max(wanted, default=numbers[0] - 1)
    worked = [
        frame for frame in numbers if frame in wanted or (steady is not None and frame < last)
    ]
    jobs = map(job, worked)
    results = (
        (_bake_frame(j, sort) for j in jobs)
        if executor is None
        else results_on(executor, functools.partial(_bake_frame, sort=sort), jobs)
    )
    with target:
        for frame, table in with_progress(results, len(worked), progress):
            if table is not None and frame in wanted:
                target.write(frame, table, header)
    return list(dict.fromkeys(target.paths[frame] for frame in sorted(wanted)))
