"""Cameras and trajectories from USD."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...base import arguments
from ...base.arguments import Number
from ...base.frames import exact_fps, frame_time_us
from ...draw.raster import screen_axes
from ...emit.trajectory import Trajectory
from ...order.camera import Camera
from ..files import PathLike, in_file
from ..record import StageInfo as StageInfo  # version 1 pickles of a Scene look for it here
from .stage import DAMAGED, Prim, Stage, UsdPrim, code_for, pxr, usd_errors

MAX_SAMPLES = 1_000_000
_FILM_HEIGHT, _FILM_ASPECT = 24.0, 4 / 3  # the shape of a picture of the default size
_CLIPPING = (0.01, 1e6)  # USD's own near plane, at 1, would cut into a small scene


class UsdCamera(UsdPrim):
    """A camera in a file, read at any time code."""

    def __init__(self, path: PathLike, prim: str | None) -> None:
        with in_file(path):
            super().__init__(Path(path), prim, ("Camera",))

    def at(self, frame: Number | None) -> Camera:
        with in_file(self.path), usd_errors(DAMAGED):
            code = code_for(frame, self.motion_codes() if frame is None else [], "camera")
            lens = pxr("UsdGeom").Camera(self.prim).GetCamera(code)
            height = arguments.float32("verticalAperture", lens.verticalAperture, positive=True)
            shift = lens.horizontalApertureOffset / height, lens.verticalApertureOffset / height
            from_transform = partial(
                Camera.from_transform,
                self.world_matrix(code),
                forward_axis="-z",
                vectors="row",
                shift=shift,
            )
            if lens.projection == lens.Orthographic:
                return from_transform(ortho_height=height * lens.APERTURE_UNIT)
            fov_y_deg = math.degrees(2 * math.atan2(height / 2, lens.focalLength))
            return from_transform(fov_y_deg=fov_y_deg)

    def address(self) -> tuple[str, str]:
        """The arguments that open this camera again, from any folder."""
        return str(self.path.absolute()), str(self.prim.GetPath())


def write_camera(stage: Stage, cameras: Mapping[Any, Camera]) -> None:
    """Adds the prim /camera, if there are cameras. It has a sample a frame only if it changes."""
    if not cameras:
        return
    gf, prim = pxr("Gf"), pxr("UsdGeom").Camera.Define(stage, "/camera")
    frames = sorted(cameras)
    is_still = len(set(cameras.values())) == 1
    for frame in frames[:1] if is_still else frames:
        camera, lens = cameras[frame], gf.Camera()
        right, up = screen_axes(camera)
        matrix = np.eye(4)
        matrix[:, :3] = right, up, np.negative(camera.forward), camera.eye
        lens.transform = gf.Matrix4d(matrix.tolist())
        height = _FILM_HEIGHT
        if camera.ortho_height:
            lens.projection, height = lens.Orthographic, camera.ortho_height / lens.APERTURE_UNIT
        lens.verticalAperture, lens.horizontalAperture = height, height * _FILM_ASPECT
        lens.horizontalApertureOffset = camera.shift[0] * height
        lens.verticalApertureOffset = camera.shift[1] * height
        lens.focalLength = _FILM_HEIGHT / 2 / math.tan(math.radians(camera.fov_y_deg) / 2)
        lens.clippingRange = gf.Range1f(*_CLIPPING)
        prim.SetFromCamera(lens, pxr("Usd").TimeCode.Default() if is_still else frame)


def read_camera(path: PathLike, *, frame: Number | None = None, prim: str | None = None) -> Camera:
    """A USD camera in world space.

    Parameters
    ----------
    frame
        The time code. It is needed if the camera or a parent is animated.
    prim
        The camera's path or name, where the file has several.
    """
    return UsdCamera(path, prim).at(frame)


def _animated(prims: list[Prim]) -> list[Prim]:
    """The prims whose transforms are animated, or all if none is."""
    xformable = pxr("UsdGeom").Xformable
    animated = [prim for prim in prims if xformable(prim).TransformMightBeTimeVarying()]
    return animated if animated else prims


def read_trajectory(
    path: PathLike,
    *,
    prim: str | None = None,
    fps: Number | str | None = None,
    start_frame: Number = 0,
    substeps: int = 4,
    teleports: Iterable[Number] = (),
) -> Trajectory:
    """The motion of a USD prim in world space, including its parents' motion.

    Parameters
    ----------
    prim
        The prim's path or name, unless it is the only animated one.
    fps, start_frame
        As in `frame_time_us`. The default rate is the stage's.
    substeps
        Samples in each frame, beside the file's keys, since a turning parent bends the path.
    teleports
        The frames that are reached by a jump from the frame before.
    """
    return trajectory_of(moving_prim(path, prim), fps, start_frame, substeps, teleports)


def moving_prim(path: PathLike, prim: str | None) -> UsdPrim:
    """The prim called `prim`, or else the file's only animated one."""
    with in_file(path):
        return UsdPrim(Path(path), prim, ("Xformable",), _animated)


def trajectory_of(
    source: UsdPrim,
    fps: Number | str | None,
    start_frame: Number,
    substeps: int = 4,
    teleports: Iterable[Number] = (),
) -> Trajectory:
    """As `read_trajectory`, for a prim that is open."""
    with in_file(source.path), usd_errors(DAMAGED):
        rate = exact_fps(source.info().fps if fps is None else fps)
        scale = source.codes_per_frame(rate)
        steps = arguments.whole("substeps", substeps, 1)
        keyed = [arguments.as_meant("a time code", code) / scale for code in source.motion_codes()]
        if not keyed:
            keyed = [arguments.as_meant("start_frame", start_frame)]
        grid = range(math.ceil(keyed[0] * steps), math.floor(keyed[-1] * steps) + 1)
        if grid.stop - grid.start > MAX_SAMPLES:
            raise ValueError(
                f"frames {float(keyed[0]):g} to {float(keyed[-1]):g} need more than "
                f"{MAX_SAMPLES:,} samples"
            )
        frames = {*keyed, *(Fraction(step, steps) for step in grid)}
        jumps = [arguments.as_meant("a teleport", frame) for frame in teleports]
        for jump in jumps:
            if not keyed[0] < jump <= keyed[-1]:
                raise ValueError(f"the teleport at frame {float(jump):g} is outside the animation")
            frames = {frame for frame in frames if not jump - 1 < frame < jump} | {jump - 1, jump}

        def time_of(frame: Fraction) -> int:
            return frame_time_us(frame, rate, start_frame=start_frame)

        frame_at = {time_of(frame): frame for frame in sorted(frames)}
        times = list(frame_at)
        matrices = [source.world_matrix(float(frame * scale)) for frame in frame_at.values()]
        return Trajectory.from_transforms(
            times, matrices, vectors="row", teleports=[times.index(time_of(jump)) for jump in jumps]
        )
