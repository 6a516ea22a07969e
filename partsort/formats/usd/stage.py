"""Opening a USD stage as it is on disk, and finding a prim in it."""

from __future__ import annotations

import contextlib
import importlib
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ...base import arguments
from ...base.arguments import Number
from ...base.arrays import Array
from ...base.extras import needs_extra
from ...base.frames import exact_fps
from ..files import listed, log
from ..record import StageInfo

EXTENSIONS = (".usd", ".usda", ".usdc", ".usdz")


# USD's Python modules have no types, so these aliases only say what a value is.
PxrModule: TypeAlias = Any
Stage: TypeAlias = Any  # Usd.Stage
Prim: TypeAlias = Any  # Usd.Prim
Attribute: TypeAlias = Any  # Usd.Attribute
Primvar: TypeAlias = Any  # UsdGeom.Primvar
Layer: TypeAlias = Any  # Sdf.Layer
VtArray: TypeAlias = Any  # such as Vt.Vec3fArray
#: Narrows the prims of a fit kind to the prims that are likeliest to be meant.
Preference: TypeAlias = Callable[[list[Prim]], list[Prim]]

# USD takes locks of its own while it holds the GIL, so two threads in it can deadlock.
_one_thread = threading.RLock()


def pxr(name: str) -> PxrModule:
    """A module of USD's, imported only when a USD file is used."""
    with _one_thread, needs_extra("usd", "USD"):
        # Before 25.8, Sdf finds no file formats unless Usd came first.
        importlib.import_module("pxr.Usd")
        return importlib.import_module(f"pxr.{name}")


def one_line(text: object) -> str:
    """The start of one of USD's messages, without its line breaks."""
    return " ".join(str(text).split())[:300]


@contextlib.contextmanager
def usd_errors(meaning: str) -> Iterator[None]:
    """Turns USD's errors into ValueError, and keeps its warnings off standard error.

    Each warning that matters is checked for, and worded, by partsort.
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


def _every_prim(stage: Stage) -> Iterable[Prim]:
    """Every active prim, even a mere `over`, as a prim whose reference is missing may be."""
    usd = pxr("Usd")
    prims: Iterable[Prim] = stage.Traverse(usd.TraverseInstanceProxies(usd.PrimIsActive))
    return prims


class _PrivateLayers:
    """Private copies of a layer and all that it draws on.

    USD shares open layers within a process, so a host's layer may be stale or have unsaved work. An
    argument in a layer's identifier makes it another layer.
    """

    def __init__(self) -> None:
        self._mark = {"partsort": uuid.uuid4().hex}
        self._layers: dict[str, Layer] = {}
        self.paths: list[Path] = []

    def _marked(self, identifier: str) -> str:
        """The identifier of our copy of a layer, whose file is noted in `paths`."""
        layers = pxr("Sdf").Layer
        path, format_arguments = layers.SplitIdentifier(identifier)
        self.paths.append(Path(pxr("Ar").SplitPackageRelativePathOuter(path)[0]))
        return str(layers.CreateIdentifier(path, format_arguments | self._mark))

    def open_stage(self, path: Path) -> Stage:
        """The stage as its files are on disk."""
        usd = pxr("Usd")
        identifier = self._marked(str(path.absolute()))
        root = pxr("Sdf").Layer.FindOrOpen(identifier)
        if not root:
            raise ValueError(DAMAGED)
        stage = usd.Stage.Open(root)
        # Only with clips or more layers: on a damaged file, the walk below can abort the process.
        has_clips = any(prim.HasAuthoredMetadata("clips") for prim in _every_prim(stage))
        if has_clips or len(set(stage.GetUsedLayers()) - {stage.GetSessionLayer()}) > 1:
            del stage
            self._open(identifier)
            return usd.Stage.Open(root)
        return stage

    def _open(self, identifier: str) -> None:
        """Opens our copy of a layer, and points it at our copies of the layers it draws on."""
        if identifier in self._layers:
            return
        layer = pxr("Sdf").Layer.FindOrOpen(identifier)
        self._layers[identifier] = layer
        if not layer:
            return
        composed = set(layer.GetCompositionAssetDependencies())
        offsets = [(offset.offset, offset.scale) for offset in layer.subLayerOffsets]
        pxr("UsdUtils").ModifyAssetPaths(
            layer, lambda asset: self._redirect(layer, asset, asset in composed)
        )
        # A sublayer loses its offset when its path changes.
        for index, offset in enumerate(offsets):
            layer.subLayerOffsets[index] = pxr("Sdf").LayerOffset(*offset)

    def _redirect(self, layer: Layer, asset: str, is_composed: bool) -> str:
        """The path to put in place of `asset`: our copy's, if the asset is a layer that exists."""
        if not asset.lower().endswith(EXTENSIONS):
            return asset
        identifier = layer.ComputeAbsolutePath(asset)
        if not pxr("Ar").GetResolver().Resolve(identifier):
            return asset
        if is_composed:
            # Composing the stage meets any error again.
            with contextlib.suppress(pxr("Tf").ErrorException):
                self._open(self._marked(identifier))
        return self._marked(identifier)  # a clip is opened only when its time comes

    def unmarked(self, text: object) -> str:
        """The text without the argument that marks our copies, for a message."""
        return str(text).replace(f":SDF_FORMAT_ARGS:partsort={self._mark['partsort']}", "")


def lineage(prim: Prim) -> Iterator[Prim]:
    """The prim, its parent and so on."""
    while prim and not prim.IsPseudoRoot():
        yield prim
        prim = prim.GetParent()


def keys_of(attribute: Attribute) -> list[float]:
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


def world_matrix_of(prim: Prim, code: Any) -> Array:
    """The prim's local-to-world matrix, for row vectors."""
    return np.array(pxr("UsdGeom").Xformable(prim).ComputeLocalToWorldTransform(code))


def motion_codes_of(prim: Prim) -> list[float]:
    """The time codes at which the prim or a parent has a key of its transform."""
    codes: set[float] = set()
    for member in lineage(prim):
        xform = pxr("UsdGeom").Xformable(member)
        if not xform:
            continue
        for operation in xform.GetOrderedXformOps():
            codes.update(keys_of(operation.GetAttr()))
        if xform.GetResetXformStack():
            break
    return sorted(codes)


def code_for(frame: Number | None, codes: list[float], what: str) -> float:
    """The time code to read. `frame` may be None only for what does not move."""
    if frame is not None:
        return arguments.real("frame", frame)
    if len(codes) > 1:
        raise ValueError(
            f"the {what} is animated from frame {codes[0]:g} to {codes[-1]:g}; say which frame"
        )
    return codes[0] if codes else 0


class UsdPrim:
    """One prim of a file.

    The prim has one of the UsdGeom schemas `kinds`. If no prim is named, `prefer` must leave
    just one of the prims that have such a schema.
    """

    def __init__(
        self,
        path: Path,
        prim: str | None,
        kinds: tuple[str, ...],
        prefer: Preference = list,
    ) -> None:
        self.path = path
        path.open("rb").close()  # for the system's own words about a missing file
        self._layers = _PrivateLayers()
        with usd_errors(DAMAGED):
            self.stage = self._layers.open_stage(path)
            faults = {}
            for place in (self.stage.GetPseudoRoot(), *_every_prim(self.stage)):
                if fault := self._fault(place):
                    faults[place] = fault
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

    def _fault(self, prim: Prim) -> str | None:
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
            if manifest := clip_set.get("manifestAssetPath"):
                assets.append(manifest)
            for asset in assets:
                if self._layers.unmarked(asset.path) == asset.path:
                    if not asset.resolvedPath:
                        return f"the clip {asset.path} of {prim.GetPath()} cannot be found"
                    self._layers.paths.append(Path(asset.resolvedPath))
        return None

    def _find(self, wanted: str | None, kinds: tuple[str, ...], prefer: Preference) -> Prim:
        """The prim whose path or name is `wanted`, or else the only one that `prefer` leaves."""
        every = self.stage.Traverse(pxr("Usd").TraverseInstanceProxies())
        schemas = [getattr(pxr("UsdGeom"), kind) for kind in kinds]
        candidates = [prim for prim in every if any(map(prim.IsA, schemas))]
        if wanted is None:
            found = prefer(candidates)
        else:
            found = [prim for prim in candidates if wanted in (str(prim.GetPath()), prim.GetName())]
            # A name that several share means the one of the first kind.
            of_first_kind = [prim for prim in found if prim.IsA(schemas[0])]
            if of_first_kind:
                found = of_first_kind
        if len(found) == 1:
            return found[0]
        if found:
            paths = listed(prim.GetPath() for prim in found)
            kind = found[0].GetTypeName() if len(kinds) > 1 else kinds[0]
            raise ValueError(f"it has several {kind} prims, so pick one with prim=: {paths}")
        for prim in _every_prim(self.stage) if "Points" in kinds and not candidates else ():
            if prim.GetTypeName().startswith("ParticleField"):
                raise ValueError(
                    f"{prim.GetPath()} is a {prim.GetTypeName()}, and Gaussian splats are not read "
                    "from USD; export them as PLY, .spz or .sog"
                )
        named = f" {wanted!r}" if wanted else ""
        if candidates:
            others = f"; it has {listed(prim.GetPath() for prim in candidates)}"
        else:
            others = "".join(f", nor a {kind}" for kind in kinds[1:])
        raise ValueError(f"it has no {kinds[0]} prim{named}{others}")

    def info(self) -> StageInfo:
        """The stage's rates, up axis and unit, with USD's defaults for what it does not state."""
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
        is_stated = {
            "fps": self.states_its_rate(),
            "up_axis": self.stage.HasAuthoredMetadata("upAxis"),
            "meters_per_unit": self.stage.HasAuthoredMetadata("metersPerUnit"),
        }
        return {name: value for name, value in self.info()._asdict().items() if is_stated.get(name)}

    def states_its_rate(self) -> bool:
        return any(map(self.stage.HasAuthoredMetadata, ("timeCodesPerSecond", "framesPerSecond")))

    def codes_per_frame(self, fps: Fraction) -> Fraction:
        """The time codes in a frame. A stage that states its rate plays at that rate."""
        return exact_fps(self.info().fps) / fps if self.states_its_rate() else Fraction(1)

    def world_matrix(self, code: float) -> Array:
        return world_matrix_of(self.prim, code)

    def motion_codes(self) -> list[float]:
        return motion_codes_of(self.prim)
