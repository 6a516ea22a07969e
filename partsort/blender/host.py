"""Blender itself: its module, its clock, and its attributes as arrays."""

from __future__ import annotations

import contextlib
import importlib
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Array
from ..base.frames import exact_fps, frame_time_us
from ..formats.sequence import frame_list, refuse_pair

# bpy has no types, so these aliases only say what a value is.
BpyModule: TypeAlias = Any
BlenderObject: TypeAlias = Any  # bpy.types.Object
BlenderScene: TypeAlias = Any  # bpy.types.Scene
ParticleSystem: TypeAlias = Any  # bpy.types.ParticleSystem
Geometry: TypeAlias = Any  # bpy.types.Mesh or PointCloud
PropCollection: TypeAlias = Any  # bpy.types.bpy_prop_collection
Material: TypeAlias = Any  # bpy.types.Material
NodeTree: TypeAlias = Any  # bpy.types.NodeTree
Node: TypeAlias = Any  # bpy.types.Node

COLOR = "Color"  # the attribute; Cycles keeps the name "color" for volumes


class Kind(NamedTuple):
    """The field that holds a value in each item of a collection, and the value's type and shape."""

    field: str
    dtype: str
    shape: tuple[int, ...] = ()


#: Each Kind, by Blender's name for an attribute's type. Values are read in the type that Blender
#: copies whole, since any other type goes a number at a time.
KINDS = {
    "FLOAT": Kind("value", "f4"),
    "INT": Kind("value", "i4"),
    "BOOLEAN": Kind("value", "?"),
    "FLOAT2": Kind("vector", "f4", (2,)),
    "FLOAT_VECTOR": Kind("vector", "f4", (3,)),
    "FLOAT_COLOR": Kind("color", "f4", (4,)),
    "BYTE_COLOR": Kind("color", "f4", (4,)),
    "QUATERNION": Kind("value", "f4", (4,)),
    "INT8": Kind("value", "i1"),
    "INT32_2D": Kind("value", "i4", (2,)),
}


def bpy() -> BpyModule:
    """Blender's module, imported only when it is used."""
    try:
        return importlib.import_module("bpy")
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "partsort.blender needs Blender: run it in Blender's Python, or pip install bpy",
            name="bpy",
        ) from None


def recycled(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array in reused memory. Fresh pages cost ten times Blender's copy into them."""
    return _core.empty(math.prod(shape), np.dtype(dtype)).reshape(shape)


def fetch(items: PropCollection, kind: Kind) -> Array:
    """One field of every item, as an array."""
    values = recycled((len(items), *kind.shape), kind.dtype)
    items.foreach_get(kind.field, values.reshape(-1))
    return values


def fps_of(scene: BlenderScene) -> Fraction:
    # The base is a float32, which stands for the few digits that were typed.
    return exact_fps(scene.render.fps / float(str(np.float32(scene.render.fps_base))))


def frames_to_sample(frames: str | Iterable[Number] | None) -> tuple[Sequence[float], Array]:
    """The frames in order, or else the scene's range; and their times from its first frame."""
    scene = bpy().context.scene
    if frames is None:
        frames = range(scene.frame_start, scene.frame_end + 1)
    refuse_pair(frames)
    numbers: Sequence[float]
    if isinstance(frames, str | int):
        numbers = frame_list(frames)
    else:
        numbers = sorted({arguments.real("a frame", frame) for frame in frames})
    if not numbers:
        raise ValueError("frames is empty")
    return numbers, frame_time_us(np.array(numbers), fps_of(scene), start_frame=scene.frame_start)


@contextlib.contextmanager
def keeping_frame() -> Iterator[None]:
    """Puts the scene back to its frame afterwards."""
    scene = bpy().context.scene
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        if (scene.frame_current, scene.frame_subframe) != (frame, subframe):
            scene.frame_set(frame, subframe=subframe)


def go_to(frame: Number | None) -> None:
    """Sets the scene's frame and subframe. None leaves them as they are."""
    if frame is not None:
        exact = arguments.real("frame", frame)
        whole = arguments.whole("frame", math.floor(exact), -1_048_574, 1_048_574)
        bpy().context.scene.frame_set(whole, subframe=exact - whole)


def find_object(given: BlenderObject | str) -> BlenderObject:
    """The object that was given, or that has the given name."""
    objects = bpy().data.objects
    if isinstance(given, str):
        if given not in objects:
            raise ValueError(f"there is no object called {given!r}")
        return objects[given]
    if not isinstance(given, bpy().types.Object):
        raise TypeError(f"object must be a Blender object or its name, not {given!r}")
    return given


def is_local(block: Any) -> bool:
    """Whether a data-block belongs to this file, and neither is nor overrides a linked one."""
    return block is not None and block.library is None and block.override_library is None


def scenes_that_show(shown: BlenderObject) -> set[BlenderScene]:
    """The scenes that have the object, or an instance of a collection with it, at any depth."""
    instancers = [each for each in bpy().data.objects if each.instance_collection]
    holders, scenes = [shown], set()
    for holder in holders:  # which grows
        scenes.update(holder.users_scene)
        holders += [
            each
            for each in instancers
            if each not in holders and holder in each.instance_collection.all_objects.values()
        ]
    return scenes


def evaluated(original: BlenderObject) -> BlenderObject:
    """The object with its animation, constraints and modifiers applied."""
    result = original.evaluated_get(bpy().context.evaluated_depsgraph_get())
    if not result.is_evaluated:
        raise ValueError(
            f"Blender does not evaluate {original.name!r}: it is not in this scene, or is disabled "
            "in viewports"
        )
    return result
