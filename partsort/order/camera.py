"""Cameras, and depth as seen from one."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import arguments
from ..base.arguments import Number, Vector
from ..base.arrays import Array
from ..base.field_types import DIRECTION, NUMBER, POSITIVE, VECTOR, list_of, number, optional
from ..base.matrices import Vectors, affine
from ..base.table import TableLike, point_table
from ..base.value import Field, Value

Metric: TypeAlias = Literal["view", "radial"]
METRICS: tuple[Metric, ...] = ("view", "radial")
Axis: TypeAlias = Literal["+x", "-x", "+y", "-y", "+z", "-z"]
_AXES = ("+x", "-x", "+y", "-y", "+z", "-z")
_LEAST_SHEAR = 1e-4  # in radians; less than this is the rounding of a matrix with no shear


def _direction(name: str, value: object) -> Vector:
    """The vector `value` at length 1."""
    vector = DIRECTION.check(name, value)
    largest = max(map(abs, vector))
    # A power of two changes no bit of the result, and keeps the squares in range.
    _, exponent = math.frexp(largest)
    x, y, z = (math.ldexp(part, -exponent) for part in vector)
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


def _depth_direction(matrix: Array, forward: Array, forward_index: int) -> Array:
    """The way in which depth grows, given a camera-to-world matrix and its forward column.

    Depth is constant on the plane of the other two columns. Under shear, which an uneven scale
    of a turned camera gives, that plane is not at right angles to the forward column.
    """
    first, second = (matrix[:3, index] for index in range(3) if index != forward_index)
    if not (forward.any() and first.any() and second.any()):
        return forward
    normal = np.cross(_direction("m", first), _direction("m", second))
    ahead = np.array(_direction("m", forward))
    along = (normal * ahead).sum()
    across = np.abs(np.cross(normal, ahead)).max()
    if along == 0 or across <= _LEAST_SHEAR * abs(along):
        return forward
    return np.asarray(normal * np.sign(along) + 0.0)  # adding 0 turns -0 into 0


def _column_index(axis: Axis) -> int:
    return "xyz".index(axis[1])


def _along_axis(matrix: Array, axis: Axis) -> Array:
    """The column of `matrix` that `axis` names, negated for an axis such as "-z"."""
    sign = -1 if axis.startswith("-") else 1
    column = matrix[:3, _column_index(axis)]
    return np.asarray(column * sign + 0.0)  # adding 0 turns -0 into 0


def _local_axes(matrix: Array, forward_axis: Axis, up_axis: Axis) -> tuple[Array, Array]:
    """The columns of `matrix` that the two axes name."""
    arguments.choice("forward_axis", forward_axis, _AXES)
    arguments.choice("up_axis", up_axis, _AXES)
    if _column_index(forward_axis) == _column_index(up_axis):
        raise ValueError(f"forward_axis {forward_axis!r} and up_axis {up_axis!r} are the same axis")
    return _along_axis(matrix, forward_axis), _along_axis(matrix, up_axis)


def _shift(name: str, given: object) -> tuple[float, float]:
    right, above = arguments.reals(name, given, 2)
    return right, above


class Camera(Value):
    """A point of view. Orders depend only on `eye` and `forward`; the rest is for pictures.

    Examples
    --------
    >>> Camera.look_at((0, 0, 5), (0, 0, 0)).depth([(0, 0, 0), (3, 0, 1)]).tolist()
    [5.0, 4.0]
    """

    eye = Field(VECTOR, "Where the camera is.")
    # The vector is kept as it was given, since normalising twice can change the last bit.
    forward = Field(
        DIRECTION,
        "The way that the camera looks, of any length.",
        attribute=lambda self: self._forward,
    )
    up = Field(DIRECTION, "The way that is up in a picture.")
    fov_y_deg = Field(
        number(above=0, below=180), "A picture's vertical field of view.", unit="degrees"
    )
    ortho_height = Field(
        optional(POSITIVE), "Makes the picture orthographic, and this many units high."
    )
    shift = Field(
        list_of("`[x, y]`", NUMBER, 2, 2).checked_by(_shift),
        "Moves the picture's frame right and up, as a shift lens does.",
        unit="heights of the picture",
    )

    def __init__(
        self,
        eye: ArrayLike,
        forward: ArrayLike,
        *,
        up: ArrayLike = (0, 1, 0),
        fov_y_deg: Number = 50.0,
        ortho_height: Number | None = None,
        shift: ArrayLike = (0, 0),
    ) -> None:
        self._take(locals())

    def _settle(self) -> None:
        self._forward = _direction("forward", self._kept["forward"])

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        *,
        up: ArrayLike = (0, 1, 0),
        fov_y_deg: Number = 50.0,
        ortho_height: Number | None = None,
        shift: ArrayLike = (0, 0),
    ) -> Camera:
        """A camera at `eye` that looks at `target`."""
        start, end = arguments.vector("eye", eye), arguments.vector("target", target)
        if start == end:
            raise ValueError(f"eye and target are both {start}, so the camera looks nowhere")
        return cls(
            start,
            np.subtract(end, start),
            up=up,
            fov_y_deg=fov_y_deg,
            ortho_height=ortho_height,
            shift=shift,
        )

    @classmethod
    def from_transform(
        cls,
        m: ArrayLike,
        *,
        forward_axis: Axis,
        vectors: Vectors,
        up_axis: Axis = "+y",
        fov_y_deg: Number = 50.0,
        ortho_height: Number | None = None,
        shift: ArrayLike = (0, 0),
    ) -> Camera:
        """A camera from its 4x4 camera-to-world matrix.

        Parameters
        ----------
        forward_axis, up_axis
            The camera's own axes, such as ``"-z"`` and ``"+y"``.
        vectors
            ``"column"`` where points are ``m @ p`` and the translation is the last column, and
            ``"row"`` where they are ``p @ m``.
        """
        matrix = affine("m", m, vectors)
        forward, up = _local_axes(matrix, forward_axis, up_axis)
        return cls(
            matrix[:3, 3],
            forward,
            up=up,
            fov_y_deg=fov_y_deg,
            ortho_height=ortho_height,
            shift=shift,
        )

    @classmethod
    def from_view_matrix(
        cls,
        m: ArrayLike,
        *,
        forward_axis: Axis,
        vectors: Vectors,
        up_axis: Axis = "+y",
        fov_y_deg: Number = 50.0,
        ortho_height: Number | None = None,
        shift: ArrayLike = (0, 0),
    ) -> Camera:
        """A camera from its 4x4 world-to-camera matrix. See `from_transform` for the rest.

        With any scale or shear, depths are in the order that the matrix's depth row gives.
        """
        matrix = affine("m", m, vectors)
        # Cross products, not LAPACK, whose last bits differ between machines.
        rows = matrix[:3, :3]
        adjugate = np.cross(rows[[1, 2, 0]], rows[[2, 0, 1]]).T
        determinant = (rows[0] * adjugate[:, 0]).sum()
        if determinant == 0:
            raise ValueError("m cannot be inverted, so it is not a view matrix")
        inverse = adjugate / determinant
        forward, up = _local_axes(inverse, forward_axis, up_axis)
        return cls(
            0.0 - (inverse * matrix[:3, 3]).sum(axis=1),
            _depth_direction(inverse, forward, _column_index(forward_axis)),
            up=up,
            fov_y_deg=fov_y_deg,
            ortho_height=ortho_height,
            shift=shift,
        )

    def depth(
        self, points: ArrayLike | TableLike, *, metric: Metric = "view"
    ) -> NDArray[np.float32]:
        """The float32 depth of each point: positive in front, and growing with distance.

        Parameters
        ----------
        points
            An (n, 3) array, or a table with a position.
        metric
            ``"view"`` measures along `forward`. ``"radial"`` is the distance to the eye, which
            does not change as the camera turns.
        """
        return depth_of(self, point_table("points", points).position(), metric)


def depth_of(
    camera: Camera, position: tuple[Array, ...], metric: Metric, *identities: Array | None
) -> NDArray[np.float32]:
    """The depth of each point, given the x, y and z columns.

    `identities` is empty, or holds the numbers, the emitters, and an array for a copy of each. The
    kernel makes those copies in the same pass, so that wide rows are read only once.
    """
    radial = arguments.choice("metric", metric, METRICS) == "radial"
    depths = _core.empty(len(position[0]), np.float32)
    _core.camera_depth(camera.eye, camera.forward, radial, position, depths, *identities)
    return depths
