"""A prim's attributes, from its own space to the world's."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array
from ...base.matrices import quaternion_product, quaternions_of, to_world
from ...base.schema import RADII, SPLAT_SCALES, VELOCITY, VELOCITY_VECTORS
from ..files import listed, log
from .attributes import VECTORS, Declared, needs_float64
from .stage import Prim, motion_codes_of, world_matrix_of

_VELOCITIES = ("velocities", *VELOCITY_VECTORS)
#: By the name of an attribute or a primvar that partsort uses, what it is to `to_world`, or
#: "turns"; and the shape of its rows.
_MEANINGS = {
    **{name: (name, (3,)) for name in ("points", *VECTORS)},
    **dict.fromkeys(_VELOCITIES, ("vectors", (3,))),
    **dict.fromkeys(("widths", "size", *RADII), ("widths", ())),
    "scales": ("widths", (3,)),
    **dict.fromkeys(("orientations", "orientationsf", "orient"), ("turns", (4,))),
}
_SPATIAL_TYPES = ("point", "vector", "normal", "quat")
_MOMENT_CODES = 2**-6  # the time over which the motion of a transform is measured


def _moved(meaning: str, values: Array, matrix: Array) -> Array:
    if meaning != "turns":
        return to_world(meaning, values, matrix)
    if np.array_equal(matrix[:3, :3], np.eye(3)) or not np.linalg.det(matrix):
        return values
    (turn,) = quaternions_of("the prim's transform", matrix.T[None])
    return quaternion_product(turn / np.sqrt(np.square(turn).sum()), values)


def _carrying_velocities(prim: Prim, points: Array, code: float) -> Array | None:
    """The velocities that an animated transform gives the points; at its last key, on arrival."""
    keys = motion_codes_of(prim)
    if len(keys) < 2:
        return None
    step = -_MOMENT_CODES if code == keys[-1] else _MOMENT_CODES
    here, near, far = (
        to_world("points", points.astype(np.float64), world_matrix_of(prim, code + steps * step))
        for steps in range(3)
    )
    change = 2 * (near - here) - (far - here) / 2  # the slope of a parabola through the three
    return np.asarray(change * (prim.GetStage().GetTimeCodesPerSecond() / step))


def _report_local(declared: dict[str, Declared], matrix: Array) -> None:
    """Warns of primvars that stay local. Only a file's maker knows if they are meant to move."""
    is_turned_or_scaled = not np.array_equal(matrix[:3, :3], np.eye(3))
    local = [
        name
        for name, declaration in declared.items()
        if declaration.type_name.startswith(_SPATIAL_TYPES)
        or (is_turned_or_scaled and name.removeprefix("primvars:") in (*VELOCITY, *SPLAT_SCALES))
    ]
    if local and not np.array_equal(matrix, np.eye(4)):
        log.warning("the points are in world space, but these stay local: %s", listed(local))


def _unstated_poses(arrays: dict[str, Array], matrix: Array) -> dict[str, Array]:
    """The turns and scales that an instancer leaves out, where its transform changes them."""
    poses = {}
    for name, neutral in (("orientations", (0, 0, 0, 1)), ("scales", (1, 1, 1))):
        row = np.array([neutral], np.float32)
        is_stated = any(stated.startswith(name) for stated in arrays)
        if not is_stated and not np.allclose(_moved(_MEANINGS[name][0], row, matrix), row):
            poses[name] = row.repeat(len(arrays["points"]), axis=0)
    return poses


def moved_to_world(
    arrays: dict[str, Array], declared: dict[str, Declared], prim: Prim, code: float
) -> dict[str, Array]:
    """The arrays, with the positions, sizes, directions and turns in world space."""
    matrix, in_world = world_matrix_of(prim, code), {}
    if prim.GetTypeName() == "PointInstancer" and "points" in arrays:
        arrays = arrays | _unstated_poses(arrays, matrix)
    for name, values in arrays.items():
        plain_name = name.removeprefix("primvars:")
        meaning, shape = _MEANINGS.get(plain_name, ("", None))
        if values.shape[1:] != shape or values.dtype.kind not in "fiu" or name == "primvars:points":
            continue
        with np.errstate(all="ignore"):
            world = _moved(meaning, values, matrix)
            if plain_name in _VELOCITIES:
                carrying = _carrying_velocities(prim, arrays["points"], code)
                world = world if carrying is None else world + carrying
            dtype = np.dtype(np.float32) if name == "points" else values.dtype
            stays_wide = name == "points" and world.dtype != dtype and needs_float64(world)
            narrows = dtype.kind == "f" and not stays_wide
            in_world[name] = world.astype(dtype, copy=False) if narrows else world
    _report_local({name: declared[name] for name in declared if name not in in_world}, matrix)
    return arrays | in_world
