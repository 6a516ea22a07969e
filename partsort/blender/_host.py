"""Blender itself: its module, its clock, and its attributes as arrays."""

from __future__ import annotations

import contextlib
import importlib
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..base import arguments
from ..base.arguments import Number
from ..base.arrays import Array
from ..base.frames import exact_fps


class Kind(NamedTuple):
    field: str
    dtype: str
    shape: tuple[int, ...] = ()


#: By Blender's name for the type of an attribute. Each is read in the type that Blender copies
#: whole, since any other goes a number at a time.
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


def bpy() -> Any:
    try:
        return importlib.import_module("bpy")
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "partsort.blender needs Blender: run it in Blender's Python, or pip install bpy",
            name="bpy",
        ) from None


def recycled(shape: tuple[int, ...], dtype: Any) -> Array:
    """Fresh pages would cost ten times as much as Blender's copy into them."""
    return _core.empty(math.prod(shape), np.dtype(dtype)).reshape(shape)


def fetch(items: Any, kind: Kind) -> Array:
    values = recycled((len(items), *kind.shape), kind.dtype)
    items.foreach_get(kind.field, values.reshape(-1))
    return values


def fps_of(scene: Any) -> Fraction:
    # The base is a float32, which stands for the few digits that were typed.
    return exact_fps(scene.render.fps / float(str(np.float32(scene.render.fps_base))))


@contextlib.contextmanager
def keeping_frame() -> Iterator[None]:
    scene = bpy().context.scene
    before = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        if (scene.frame_current, scene.frame_subframe) != before:
            scene.frame_set(before[0], subframe=before[1])


def go_to(frame: Number | None) -> None:
    if frame is not None:
        exact = arguments.real("frame", frame)
        whole = arguments.whole("frame", math.floor(exact), -1_048_574, 1_048_574)
        bpy().context.scene.frame_set(whole, subframe=exact - whole)


def find_object(given: Any) -> Any:
    """An object, or its name."""
    objects = bpy().data.objects
    if isinstance(given, str):
        if given not in objects:
            raise ValueError(f"there is no object called {given!r}")
        return objects[given]
    if not isinstance(given, bpy().types.Object):
        raise TypeError(f"object must be a Blender object or its name, not {given!r}")
    return given


def evaluated(original: Any) -> Any:
    """With its animation, constraints and modifiers."""
    result = original.evaluated_get(bpy().context.evaluated_depsgraph_get())
    if not result.is_evaluated:
        raise ValueError(
            f"Blender does not evaluate {original.name!r}: it is not in this scene, or is disabled "
            "in viewports"
        )
    return result
