"""4x4 transforms, in either convention."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from . import arguments, arrays
from .arrays import Array

Vectors: TypeAlias = Literal["column", "row"]


def affine(name: str, matrices: object, vectors: Vectors, *, stacked: bool = False) -> Array:
    """A 4x4 matrix, or a stack of them, in float64 and for column vectors."""
    arguments.choice("vectors", vectors, ("column", "row"))
    array = arrays.numbers(name, matrices).astype(np.float64)
    dimensions = 3 if stacked else 2
    if array.shape[-2:] != (4, 4) or array.ndim != dimensions:
        wanted = "(n, 4, 4)" if stacked else "(4, 4)"
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")
    arrays.refuse_rows(name, array, ~np.isfinite(array), "is not finite")
    if vectors == "row":
        array = array.swapaxes(-1, -2)
    if not np.allclose(array[..., 3, :], (0, 0, 0, 1), rtol=0, atol=1e-5):
        other = "row" if vectors == "column" else "column"
        raise ValueError(
            f"the last {other} of {name} is not (0, 0, 0, 1): it holds a projection, or needs "
            f"vectors={other!r}"
        )
    return array


def unit_rows(name: str, rows: Array, problem: str) -> Array:
    """Each row at length 1. `problem` says what a row of zeros means."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    if not largest.all():
        raise ValueError(f"{name}, row {largest.argmin()} {problem}")
    # A power of two changes no bit of the result, and keeps the squares in range.
    _, exponents = np.frexp(largest)
    scaled = np.ldexp(rows, -exponents)
    lengths = np.sqrt(sum(column * column for column in scaled.T))
    return np.asarray(scaled / lengths[:, None])


def rotated_axes(name: str, matrices: Array) -> tuple[Array, Array, Array]:
    """Where the rotation of each matrix, without its scale or mirror, takes x, y and z."""
    problem = "flattens the object, so it has no rotation"
    y = unit_rows(name, matrices[:, :3, 1], problem)
    x = unit_rows(name, np.cross(y, matrices[:, :3, 2]), problem)
    return x, y, np.cross(x, y)


def quaternions_of(name: str, matrices: Array) -> Array:
    """The rotation x, y, z, w of each matrix, not yet at length 1."""
    x, y, z = rotated_axes(name, matrices)
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = x.T, y.T, z.T
    # Each row is the quaternion times one of its own parts. The largest part loses least.
    multiples = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, yz - zy],
            [xy + yx, 1 - xx + yy - zz, yz + zy, zx - xz],
            [xz + zx, yz + zy, 1 - xx - yy + zz, xy - yx],
            [yz - zy, zx - xz, xy - yx, 1 + xx + yy + zz],
        ]
    )
    largest_part = multiples.diagonal().argmax(axis=1)
    return np.asarray(multiples[largest_part, :, np.arange(len(matrices))])


def quaternion_product(later: Array, earlier: Array) -> Array:
    """Each of the (n, 4) turns x, y, z, w in `earlier`, followed by the one turn `later`."""
    axes, reals = earlier[:, :3].astype(np.float64), earlier[:, 3:].astype(np.float64)
    axis = later[3] * axes + reals * later[:3] + np.cross(later[:3], axes)
    return np.hstack([axis, later[3] * reals - (axes * later[:3]).sum(axis=1, keepdims=True)])


def to_world(name: str, values: Array, matrix: Array) -> Array:
    """Points, widths, normals or other vectors, through a matrix for row vectors.

    In float64, unless there is nothing to do.
    """
    linear = matrix[:3, :3]
    if np.array_equal(matrix, np.eye(4)):
        return values
    cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]])
    determinant = (linear[0] * cofactors[0]).sum()
    if name == "widths":
        return np.asarray(values * np.cbrt(abs(determinant)))
    if name == "normals":
        linear = cofactors / determinant * np.cbrt(abs(determinant))
    # Summed by hand, since a matrix product's last bits depend on the BLAS.
    world = sum(values[:, axis, None] * linear[axis] for axis in range(3))
    return np.asarray(world + matrix[3, :3] if name == "points" else world)
