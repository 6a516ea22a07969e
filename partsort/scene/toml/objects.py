"""The inline tables that stand for objects, some of which come from other files."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...base import arguments
from ...base.arguments import Vector
from ...emit.shapes import Box, Cylinder, Disc, Mesh, Shape, Sphere
from ...emit.trajectory import Trajectory, keep_unit_rotations
from ...formats.files import in_file
from ...formats.meshes import read_mesh
from ...formats.record import Playback
from ...formats.usd.stage import UsdPrim
from ...formats.usd.tracks import UsdCamera, moving_prim, trajectory_of
from ...look import built_in
from ...look.look import Look
from ...order.camera import Camera
from . import schema
from .keys import arguments_in, checked_table, read_value

_Made = TypeVar("_Made")
_MOST_ARRAY_BYTES = 2**30


@dataclass
class SceneContext:
    """What the tables of one file share."""

    #: Paths are relative to this file, and warnings name it.
    file: Path
    #: The file itself, and then each other file that it has drawn on so far.
    paths: list[Path]
    fps: Fraction = Fraction(24)
    start_frame: float = 0

    def path_of(self, key: str, name: Any) -> Path:
        return self.file.parent / arguments.instance(key, name, str)


def read_camera(context: SceneContext, value: Any, up_axis: Any) -> Camera | UsdCamera:
    keys = checked_table(value, schema.CAMERA)
    if "usd" in keys:
        if others := keys.keys() - {"usd", "prim"}:
            raise ValueError(f"{min(others)} does not go with usd, which gives the whole camera")
        camera = UsdCamera(context.path_of("usd", keys["usd"]), keys.get("prim"))
        context.paths += camera.paths
        return camera
    if "eye" not in keys or ("target" in keys) == ("forward" in keys) or "prim" in keys:
        raise ValueError("give either eye with one of target and forward, or usd")
    keys = {"up": (0, 0, 1) if up_axis == "Z" else (0, 1, 0)} | keys
    return Camera.look_at(**keys) if "target" in keys else Camera(**keys)


def _read_arrays(context: SceneContext, kind: type[_Made], keys: dict[str, Any]) -> _Made:
    """A path or a mesh from an .npz file, which has an array for each argument."""
    path = context.path_of("arrays", checked_table(keys, ["arrays"])["arrays"])
    context.paths.append(path)
    with in_file(path.name):
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                assert arrays.zip
                if sum(entry.file_size for entry in arrays.zip.infolist()) > _MOST_ARRAY_BYTES:
                    raise ValueError(f"its arrays are over {_MOST_ARRAY_BYTES:,} bytes")
                given = dict(arrays)
        except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError) as error:
            raise ValueError(f"it is damaged: {error}") from None
        made = kind(**given)
        if isinstance(made, Trajectory) and "rotations" in given:
            keep_unit_rotations(made, given["rotations"])
        return made


def read_origin(context: SceneContext, value: Any) -> tuple[Vector | Trajectory, UsdPrim | None]:
    """The origin, and the prim that it follows."""
    if isinstance(value, Trajectory):
        return value, None
    if not isinstance(value, dict):
        return arguments.vector("origin", value), None
    with in_file("origin"):
        keys = dict(checked_table(value, schema.ORIGIN))
        if "arrays" in keys:
            return _read_arrays(context, Trajectory, keys), None
        if "usd" not in keys:
            return read_value(Trajectory, keys), None
        checked_table(keys, ("usd", "prim", "substeps", "teleports"))
        source = moving_prim(context.path_of("usd", keys.pop("usd")), keys.pop("prim", None))
        context.paths += source.paths
        return trajectory_of(source, context.fps, context.start_frame, **keys), source


def _cylinder(size: Any, **options: Any) -> Cylinder:
    if not isinstance(size, list) or len(size) != 2:
        raise ValueError(f"cylinder must be [radius, height], not {arguments.brief(size)}")
    return Cylinder(size[0], size[1], **options)


#: The shapes whose key holds their size.
_SIZED_SHAPES: dict[str, Callable[..., Shape]] = {
    "box": Box,
    "disc": Disc,
    "sphere": Sphere,
    "cylinder": _cylinder,
}
#: By the key that names a kind of shape, the other keys that may stand beside it.
_SHAPE_KEYS = {
    "box": (),
    "disc": ("inner",),
    "sphere": ("inner",),
    "cylinder": ("inner",),
    "mesh": ("prim",),
    "vertices": ("triangles", "times"),
}


def read_shape(context: SceneContext, value: Any, origin_prim: UsdPrim | None) -> Shape:
    if isinstance(value, Mesh):
        return value
    keys = dict(checked_table(value, schema.SHAPE))
    if "arrays" in keys:
        return _read_arrays(context, Mesh, keys)
    kinds = [key for key in keys if key in _SHAPE_KEYS]
    if len(kinds) != 1:
        raise ValueError(
            "give one of box, disc, sphere, cylinder and mesh, or vertices with triangles"
        )
    (kind,) = kinds
    for key in keys:
        if key not in (kind, *_SHAPE_KEYS[kind]):
            raise ValueError(f"{key} does not go with {kind}")
    if kind in _SIZED_SHAPES:
        return _SIZED_SHAPES[kind](keys.pop(kind), **keys)
    if kind == "vertices":
        return read_value(Mesh, keys)
    path, carrier_path = context.path_of("mesh", keys["mesh"]), None
    if origin_prim and path.samefile(origin_prim.path):
        carrier_path = str(origin_prim.prim.GetPath())
    playback = Playback(context.fps, context.start_frame, carrier_path)
    mesh, paths = read_mesh(path, keys.get("prim"), playback)
    context.paths += paths
    return mesh


def read_look(context: SceneContext, value: Any) -> Look:
    """Makes a look from a table of its arguments, or from a texture alone."""
    keys: Any = {"texture": value} if isinstance(value, str | list) else value
    given = arguments_in(Look, checked_table(keys, schema.keys_of(Look)))
    if isinstance(given.get("texture"), list):
        given["texture"] = [context.path_of("each texture", name) for name in given["texture"]]
    elif "texture" in given and given["texture"] not in built_in.NAMES:
        given["texture"] = context.path_of("texture", given["texture"])
    return Look(**given)


def read_plane(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    keys = checked_table(value, schema.PLANE, schema.PLANE)
    return keys["point"], keys["normal"]
