"""USD stages: finding a prim, and reading cameras and trajectories."""

from __future__ import annotations

import importlib
import math
import uuid
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import _arguments
from .._arguments import Number
from .._arrays import Array
from .._extras import needs_extra
from ..camera import Camera
from ..frames import exact_fps, frame_time_us
from ..trajectory import Trajectory
from ._files import PathLike, in_file

EXTENSIONS = (".usd", ".usda", ".usdc", ".usdz")
MAX_SAMPLES = 1_000_000


def pxr(name: str) -> Any:
    """A module of USD's, imported only when a USD file is used."""
    with needs_extra("usd", "USD"):
        return importlib.import_module(f"pxr.{name}")


class StageInfo(NamedTuple):
    fps: float = 24
    up_axis: str = "Y"
    meters_per_unit: float = 1


class UsdPrim:
    """One prim of a file. `kind` is the UsdGeom schema that it must have."""

    def __init__(self, path: PathLike, prim: str | None, kind: str) -> None:
        self.path = Path(path)
        self.path.open("rb").close()  # for the system's own words about a missing file
        with in_file(self.path):
            try:
                # The argument makes a layer of our own. The host's may be stale, or hold edits.
                layer = pxr("Sdf").Layer.FindOrOpen(str(self.path), {"partsort": uuid.uuid4().hex})
                if not layer:
                    raise ValueError("the file is truncated or is not USD")
                self.stage = pxr("Usd").Stage.Open(layer)
            except pxr("Tf").ErrorException as error:
                cause = " ".join(error.args[0].commentary.split())
                raise ValueError(f"the file is truncated or is not USD ({cause[:200]})") from None
            self.prim = self._find(prim, kind)

    def _find(self, wanted: str | None, kind: str) -> Any:
        every = self.stage.Traverse(pxr("Usd").TraverseInstanceProxies())
        candidates = [prim for prim in every if prim.IsA(getattr(pxr("UsdGeom"), kind))]
        if wanted is not None:
            found = [prim for prim in candidates if wanted in (str(prim.GetPath()), prim.GetName())]
        elif kind == "Xformable":
            found = [
                prim for prim in candidates if _xform(prim).TransformMightBeTimeVarying()
            ] or candidates
        else:
            found = candidates
        if len(found) == 1:
            return found[0]
        paths = [str(prim.GetPath()) for prim in found or candidates]
        listed = ", ".join(paths[:20]) + f" and {len(paths) - 20} more" * (len(paths) > 20)
        if found:
            raise ValueError(f"it has several {kind} prims, so pick one with prim=: {listed}")
        raise ValueError(
            f"it has no {kind} prim"
            + f" {wanted!r}" * bool(wanted)
            + f"; it has {listed}" * bool(paths)
        )

    def info(self) -> StageInfo:
        geom = pxr("UsdGeom")
        return StageInfo(
            self.stage.GetTimeCodesPerSecond(),
            geom.GetStageUpAxis(self.stage),
            geom.GetStageMetersPerUnit(self.stage),
        )

    def codes_per_frame(self, fps: Fraction) -> Fraction:
        """A stage that states its own rate plays at that rate, as it does in any host."""
        stated = any(map(self.stage.HasAuthoredMetadata, ("timeCodesPerSecond", "framesPerSecond")))
        return exact_fps(self.info().fps) / fps if stated else Fraction(1)

    def world_matrix(self, code: float) -> Array:
        """For row vectors."""
        return np.array(_xform(self.prim).ComputeLocalToWorldTransform(code))

    def motion_codes(self) -> list[float]:
        """The time codes at which the prim or a parent has a transform sample."""
        codes: set[float] = set()
        prim = self.prim
        while prim:
            if xform := _xform(prim):
                own = xform.GetTimeSamples()
                if xform.TransformMightBeTimeVarying() and not own:  # a spline has no samples
                    own = self.stage.GetStartTimeCode(), self.stage.GetEndTimeCode()
                codes.update(own)
                if xform.GetResetXformStack():
                    break
            prim = prim.GetParent()
        return sorted(codes)


def _xform(prim: Any) -> Any:
    return pxr("UsdGeom").Xformable(prim)


def code_for(frame: Number | None, codes: list[float], what: str) -> float:
    """The time code to read. No frame will do only for what does not move."""
    if frame is not None:
        return _arguments.real("frame", frame)
    if len(codes) > 1:
        raise ValueError(
            f"the {what} is animated from frame {codes[0]:g} to {codes[-1]:g}; say which frame"
        )
    return codes[0] if codes else 0


class UsdCamera(UsdPrim):
    def __init__(self, path: PathLike, prim: str | None) -> None:
        super().__init__(path, prim, "Camera")

    def at(self, frame: Number | None) -> Camera:
        with in_file(self.path):
            code = code_for(frame, self.motion_codes() if frame is None else [], "camera")
            lens = pxr("UsdGeom").Camera(self.prim)
            height, focal_length = (
                lens.GetVerticalApertureAttr().Get(code),
                lens.GetFocalLengthAttr().Get(code),
            )
            fov_y_deg = math.degrees(2 * math.atan2(height / 2, focal_length))
            return Camera.from_transform(
                self.world_matrix(code), forward_axis="-z", vectors="row", fov_y_deg=fov_y_deg
            )

    def address(self) -> tuple[str, str]:
        """The arguments that open this camera again, from any folder."""
        return str(self.path.absolute()), str(self.prim.GetPath())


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


def read_trajectory(
    path: PathLike,
    *,
    prim: str | None = None,
    fps: Number | str | None = None,
    start_frame: Number = 0,
    substeps: int = 4,
    teleports: Iterable[Number] = (),
) -> Trajectory:
    """The motion of a USD prim in world space, with that of its parents.

    Parameters
    ----------
    prim
        The prim's path or name, unless it is the only animated one.
    fps, start_frame
        As in `frame_time_us`. The default rate is the stage's.
    substeps
        Samples in each frame, beside the file's own, since a turning parent bends the path.
    teleports
        The frames that are reached by a jump from the frame before.
    """
    source = UsdPrim(path, prim, "Xformable")
    with in_file(path):
        rate = exact_fps(source.info().fps if fps is None else fps)
        scale = source.codes_per_frame(rate)
        steps = _arguments.whole("substeps", substeps, 1)
        keyed = [_arguments.as_meant("a time code", code) / scale for code in source.motion_codes()]
        keyed = keyed or [_arguments.as_meant("start_frame", start_frame)]
        grid = range(math.ceil(keyed[0] * steps), math.floor(keyed[-1] * steps) + 1)
        if grid.stop - grid.start > MAX_SAMPLES:
            raise ValueError(
                f"frames {float(keyed[0]):g} to {float(keyed[-1]):g} need more than "
                f"{MAX_SAMPLES:,} samples"
            )
        frames = {*keyed, *(Fraction(step, steps) for step in grid)}
        jumps = [_arguments.as_meant("a teleport", frame) for frame in teleports]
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
