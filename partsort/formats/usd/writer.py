"""Tables to UsdGeom.Points, written so that a host follows each particle between the frames."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..record import FrameTables, Header, StageInfo
from ..spool import spool_in
from .attributes import (
    BRIDGE_SHARE,
    BRIDGES,
    DERIVED,
    SIXTEEN_BITS,
)
from .declarations import PointsAttribute, put_blenders_first, set_array
from .motion import bridge_between
from .output import OutputStage
from .sampled_frames import SampledFrames, size_of
from .samples import Sample, extent_of
from .stage import pxr, usd_errors
from .tracks import write_camera


def _write_points(output: OutputStage, samples: SampledFrames, fps: float) -> None:
    points = pxr("UsdGeom").Points.Define(output.stage, "/particles")
    prim = points.GetPrim()
    output.stage.SetDefaultPrim(prim)
    if samples.origin is not None:
        points.AddTranslateOp().Set(tuple(samples.origin.tolist()))
    if samples.derived:
        prim.SetCustomDataByKey(DERIVED, pxr("Vt").StringArray(samples.derived))
    extent = points.CreateExtentAttr()
    attributes = [PointsAttribute(points, survey) for survey in samples.surveys.values()]

    def set_sample(code: float | None, sample: Sample) -> None:
        time = pxr("Usd").TimeCode.Default() if code is None else code
        set_array(extent, extent_of(sample), time)
        for attribute in attributes:
            attribute.set(sample, time)

    bridge_codes = []
    last_code: float | None = None
    last_sample: Sample = {}
    for code, sample in samples:
        if code is not None and last_code is not None:
            if bridge := bridge_between(last_sample, sample, (code - last_code) / fps):
                bridge_codes.append(last_code + (code - last_code) * BRIDGE_SHARE)
                set_sample(bridge_codes[-1], bridge)
            # Only after its bridge, since USD stores equal arrays once only within one save.
            output.has_grown(size_of(last_sample))
        set_sample(code, sample)
        last_code, last_sample = code, sample

    if bridge_codes:
        prim.SetCustomDataByKey(BRIDGES, pxr("Vt").DoubleArray(bridge_codes))
    for name in sorted(samples.sixteen_bit_colors & samples.surveys.keys()):
        prim.GetAttribute(name).SetCustomDataByKey(SIXTEEN_BITS, True)
    put_blenders_first(points, samples.surveys)


@usd_errors("USD cannot hold it")
def write(path: Path, frames: FrameTables, header: Header) -> None:
    """Writes tables by frame as time samples, or the one under None as plain values.

    `path` is in a partial folder, where many frames also wait on their way.
    """
    if path.suffix == ".usdz":
        raise ValueError("writing .usdz is not supported; write .usd, .usdc or .usda")
    info = header.stage or StageInfo()
    with contextlib.ExitStack() as files:
        spool = files.enter_context(spool_in(path.parent)) if len(frames) > 1 else None
        samples = SampledFrames(frames, header, {} if spool is None else spool)
        with contextlib.closing(OutputStage(path, samples.size_bytes)) as output:
            output.describe(info, frames)
            _write_points(output, samples, info.fps)
            write_camera(output.stage, header.cameras)
            output.save()
