"""Opening a USD stage as it is on disk, and finding a prim in it."""

from __future__ import annotations

import contextlib
import importlib
import threading
import uuid
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ....base import arguments
from ....base.arguments import Number
from ....base.arrays import Array
from ....base.extras import needs_extra
from ....base.frames import exact_fps
from ...files import listed, log
from ..record import StageInfo

EXTENSIONS = (".usd", ".usda", ".usdc", ".usdz")


# USD takes locks of its own while it holds the GIL, so two threads in it can deadlock.
_one_thread = threading.RLock()


def pxr(name: str) -> Any:
    """A module of USD's, imported only when a USD file is used."""
    with _one_thread, needs_extra("usd", "USD"):
        # Before 25.8, Sdf finds no file formats unless Usd came first.
        importlib.import_module("pxr.Usd")
        return importlib.import_module(f"pxr.{name}")


def one_line(text: object) -> str:
    return " ".join(str(text).split())[:300]


@contextlib.contextmanager
def usd_errors(meaning: str) -> Iterator[None]:
    """Turns USD's errors into ValueError, and keeps its warnings off standard error.

    Each that matters is checked for, and worded, by partsort.
    """
    with _one_thread:
        catcher = pxr("UsdUtils").CoalescingDiagnosticDelegate()
        try:
            yield
        except pxr("Tf").ErrorException as error:
            raise ValueError(f"{meaning} ({one_line(error.args[0].commentary)})") from None
        finally:
            del catcher


DAMAGED = "the file is truncated or is not USD"


def _every_prim(stage: Any) -> Any:
    """Also those that are only an `over`, as one whose reference is missing may be."""
    return stage.Traverse(pxr("Usd").TraverseInstanceProxies(pxr("Usd").PrimIsActive))


class _OwnLayers:
    """Private copies of a layer and all that it draws on.

    USD shares open layers within a process, so a host's may be stale or hold unsaved edits. An
    argument in a layer's identifier makes it another layer.
    """

    def __init__(self) -> None:
        self._mark = {"partsort": uuid.uuid4().hex}
        self._layers: dict[str, Any] = {}
        self.paths: list[Path] = []

    def _marked(self, identifier: str) -> str:
        layers = pxr("Sdf").Layer
        path, format_arguments = layers.SplitIdentifier(identifier)
        self.paths.append(Path(pxr("Ar").SplitPackageRelativePathOuter(path)[0]))
        return str(layers.CreateIdentifier(path, format_arguments | self._mark))

    def open_stage(self, path: Path) -> Any:
        usd, own = pxr("Usd"), self._marked(str(path.absolute()))
        if not (root := pxr("Sdf").Layer.FindOrOpen(own)):
            raise ValueError(DAMAGED)
        stage = usd.Stage.Open(root)
        # Only if there is more to it: on a damaged file, the walk below can abort the process.
        has_clips = any(prim.HasAuthoredMetadata("clips") for prim in _every_prim(stage))
        if has_clips or len(set(stage.GetUsedLayers()) - {stage.GetSessionLayer()}) > 1:
            del stage
            self._open(own)
            return usd.Stage.Open(root)
        return stage

    def _open(self, own: str) -> None:
        if own not in self._layers:
            layer = self._layers[own] = pxr("Sdf").Layer.FindOrOpen(own)
            if layer:
                composed = set(layer.GetCompositionAssetDependencies())
                offsets = [(offset.offset, offset.scale) for offset in layer.subLayerOffsets]
                pxr("UsdUtils").ModifyAssetPaths(
                    layer, lambda a: self._redirect(layer, a, a in composed)
                )
                # A sublayer loses its offset when its path changes.
                for index, offset in enumerate(offsets):
                    layer.subLayerOffsets[index] = pxr("Sdf").LayerOffset(*offset)

    def _redirect(self, layer: Any, asset: str, is_composed: bool) -> str:
        if not asset.lower().endswith(EXTENSIONS):
            return asset
        identifier = layer.ComputeAbsolutePath(asset)
        if not pxr("Ar").GetResolver().Resolve(identifier):
            return asset
        if is_composed:
            with contextlib.suppress(
                pxr("Tf").ErrorException
            ):  # composing the stage meets it again
                self._open(self._marked(identifier))
        return self._marked(identifier)  # a clip is opened only when its time comes

    def unmarked(self, text: object) -> str:
        return str(text).replace(f":SDF_FORMAT_ARGS:partsort={self._mark['partsort']}", "")


def lineage(prim: Any) -> Iterator[Any]:
    """The prim, its parent and so on."""
    while prim and not prim.IsPseudoRoot():
        yield prim
        prim = prim.GetParent()


def keys_of(attribute: Any) -> list[float]:
    """The times of an attribute's samples, or of its spline's knots."""
    times = attribute.GetTimeSamples()
    if times or not attribute.ValueMightBeTimeVarying():
        return list(times)
    stage = attribute.GetStage()
    knots = list(attribute.GetSpline().GetKnots().keys())
    # A spline may loop, or run on past its knots.
    if stage.HasAuthoredTimeCodeRange():
        knots += [stage.GetStartTimeCode(), stage.GetEndTimeCode()]
    return knots


def code_for(frame: Number | None, codes: list[float], what: str) -> float:
    """The time code to read. No frame will do only for what does not move."""
    if frame is not None:
        return arguments.real("frame", frame)
    if len(codes) > 1:
        raise ValueError(
            f"the {what} is animated from frame {codes[0]:g} to {codes[-1]:g}; say which frame"
        )
    return codes[0] if codes else 0


class UsdPrim:
    """One prim of a file.

    It has one of the UsdGeom schemas `kinds`. Unless it is named, it is the one that `prefer`
    leaves of all that have.
    """

    def __init__(
        self,
        path: Path,
        prim: str | None,
        kinds: tuple[str, ...],
        prefer: Callable[[list[Any]], list[Any]] = list,
    ) -> None:
        self.path = path
        path.open("rb").close()  # for the system's own words about a missing file
        self._layers = _OwnLayers()
        with usd_errors(DAMAGED):
            self.stage = self._layers.open_stage(path)
            every = _every_prim(self.stage)
            faults = {p: f for p in (self.stage.GetPseudoRoot(), *every) if (f := self._fault(p))}
            if faults and prim is None:
                # What is missing could have held the prim that was meant.
                raise ValueError(
                    f"{next(iter(faults.values()))}; mend it, or name a prim that it does not touch"
                )
            self.prim = self._find(prim, kinds, prefer)
        for place, fault in faults.items():
            if self.prim.GetPath().HasPrefix(place.GetPath()):
                raise ValueError(fault)
            log.warning("%s: %s", path, fault)

    @property
    def paths(self) -> list[Path]:
        """The file, and its sublayers, references and clips."""
        return list(dict.fromkeys(self._layers.paths))

    def _fault(self, prim: Any) -> str | None:
        """A sublayer, reference, payload or clip that leads nowhere."""
        index = prim.GetPrimIndex()
        if index.IsValid():
            errors = list(index.localErrors)
            # The stage's own sublayers are counted once, at its root.
            nodes = [index.rootNode] if prim.IsPseudoRoot() else list(index.rootNode.children)
            for node in nodes:
                nodes += node.children
                errors += node.layerStack.localErrors
            if errors:
                return one_line(self._layers.unmarked(errors[0])).rstrip(".")
        if prim.IsPseudoRoot() or not prim.HasAuthoredMetadata("clips"):
            return None
        clips = pxr("Usd").ClipsAPI(prim)
        for name, clip_set in clips.GetClips().items():
            assets = list(clips.ComputeClipAssetPaths(name))
            if not assets:
                return f"the clip set {name!r} of {prim.GetPath()} has no clips that can be found"
            for asset in (*assets, *filter(None, [clip_set.get("manifestAssetPath")])):
                if self._layers.unmarked(asset.path) == asset.path:
                    if not asset.resolvedPath:
                        return f"the clip {asset.path} of {prim.GetPath()} cannot be found"
                    self._layers.paths.append(Path(asset.resolvedPath))
        return None

    def _find(
        self, wanted: str | None, kinds: tuple[str, ...], prefer: Callable[[list[Any]], list[Any]]
    ) -> Any:
        every = self.stage.Traverse(pxr("Usd").TraverseInstanceProxies())
        schemas = [getattr(pxr("UsdGeom"), kind) for kind in kinds]
        candidates = [prim for prim in every if any(map(prim.IsA, schemas))]
        if wanted is None:
            found = prefer(candidates)
        else:
            found = [prim for prim in candidates if wanted in (str(prim.GetPath()), prim.GetName())]
            # A name that several share means the one of the first kind.
            found = [prim for prim in found if prim.IsA(schemas[0])] or found
        if len(found) == 1:
            return found[0]
        paths = listed(prim.GetPath() for prim in found or candidates)
        if found:
            kind = found[0].GetTypeName() if len(kinds) > 1 else kinds[0]
            raise ValueError(f"it has several {kind} prims, so pick one with prim=: {paths}")
        named = f" {wanted!r}" if wanted else ""
        others = f"; it has {paths}" if paths else "".join(f", nor a {kind}" for kind in kinds[1:])
        raise ValueError(f"it has no {kinds[0]} prim{named}{others}")

    def info(self) -> StageInfo:
        geom, stage = pxr("UsdGeom"), self.stage
        playback = (
            stage.GetFramesPerSecond() if stage.HasAuthoredMetadata("framesPerSecond") else None
        )
        return StageInfo(
            stage.GetTimeCodesPerSecond(),
            geom.GetStageUpAxis(stage),
            geom.GetStageMetersPerUnit(stage),
            playback,
        )

    def stated(self) -> dict[str, Any]:
        """The fields of `info` that the file gives, and does not leave to USD's defaults."""
        says = {
            "fps": self.states_its_rate(),
            "up_axis": self.stage.HasAuthoredMetadata("upAxis"),
            "meters_per_unit": self.stage.HasAuthoredMetadata("metersPerUnit"),
        }
        return {name: value for name, value in self.info()._asdict().items() if says.get(name)}

    def states_its_rate(self) -> bool:
        return any(map(self.stage.HasAuthoredMetadata, ("timeCodesPerSecond", "framesPerSecond")))

    def codes_per_frame(self, fps: Fraction) -> Fraction:
        """A stage that states its own rate plays at that rate, as it does in any host."""
        return exact_fps(self.info().fps) / fps if self.states_its_rate() else Fraction(1)

    def world_matrix(self, code: float) -> Array:
        """For row vectors."""
        return np.array(pxr("UsdGeom").Xformable(self.prim).ComputeLocalToWorldTransform(code))

    def motion_codes(self) -> list[float]:
        """The time codes at which the prim or a parent has a key of its transform."""
        codes: set[float] = set()
        for xform in filter(None, map(pxr("UsdGeom").Xformable, lineage(self.prim))):
            for operation in xform.GetOrderedXformOps():
                codes.update(keys_of(operation.GetAttr()))
            if xform.GetResetXformStack():
                break
        return sorted(codes)
