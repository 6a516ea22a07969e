"""The shapes from which an effect emits, and the turbulence that it moves in. All are immutable."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base import arguments, arrays
from ..base.arguments import Vector
from ..base.arrays import read_only
from ..base.pickling import Versioned


class _Value(Versioned):
    """Compared, shown and pickled as the arguments that made it."""

    _state: dict[str, Any]

    def _save(self) -> dict[str, Any]:
        return dict(self._state)

    def _load(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **state)

    def _identity(self) -> tuple[Any, ...]:
        return type(self), *(
            np.asarray(value).tobytes() if isinstance(value, np.ndarray) else value
            for value in self._state.values()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Value) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{n}={v!r}' for n, v in self._state.items())})"


class Box(_Value):
    """A box around the origin with these three edge lengths, filled by volume."""

    def __init__(self, size: ArrayLike) -> None:
        edges = arguments.vector("size", size)
        self._state = {"size": tuple(arguments.real("size", edge, 0) for edge in edges)}

    @property
    def size(self) -> Vector:
        """Its edges along x, y and z."""
        x, y, z = self._state["size"]
        return x, y, z


class _Round(_Value):
    def __init__(self, radius: float) -> None:
        self._state = {"radius": arguments.real("radius", radius, 0)}

    @property
    def radius(self) -> float:
        """Its radius."""
        return float(self._state["radius"])


class Disc(_Round):
    """A disc across the effect's `direction`, filled by area."""


class Sphere(_Round):
    """A sphere's surface. Births are aimed outward."""


class Mesh(_Value):
    """Triangles, filled by area. Births are aimed along each one's normal.

    Parameters
    ----------
    vertices
        (n, 3), about the effect's origin.
    triangles
        (m, 3) indices of vertices, counter-clockwise as seen from outside.
    """

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike) -> None:
        points = arrays.numbers("vertices", vertices).astype(np.float64)
        corners = arrays.integers("triangles", triangles, 0, len(np.atleast_1d(points)) - 1)
        if not corners.size:
            raise ValueError("triangles is empty, so the mesh has no area")
        for name, array in (("vertices", points), ("triangles", corners)):
            if array.ndim != 2 or array.shape[1] != 3:
                raise ValueError(f"{name} must have shape (n, 3), not {array.shape}")
        arrays.refuse_rows("vertices", points, ~(np.abs(points) < 1e38), "does not fit float32")
        arrays.check_range("triangles", corners, 0, len(points) - 1)
        corners = corners.astype(np.uint32)
        a, b, c = points[corners.T]
        x, y, z = np.cross(b - a, c - a).T
        areas = np.cumsum(np.sqrt(x * x + y * y + z * z))
        if not areas[-1] > 0:
            raise ValueError("the triangles of the mesh have no area")
        self._state = {"vertices": read_only(points), "triangles": read_only(corners)}
        self._compiled = points.tobytes(), corners.tobytes(), areas.tobytes()

    @property
    def vertices(self) -> NDArray[np.float64]:
        """Its vertices."""
        return np.asarray(self._state["vertices"])

    @property
    def triangles(self) -> NDArray[np.uint32]:
        """Its triangles."""
        return np.asarray(self._state["triangles"])

    def __repr__(self) -> str:
        return f"<Mesh of {len(self.triangles):,} triangles on {len(self.vertices):,} vertices>"


class Turbulence(_Value):
    """A smooth swirl that displaces each path. It has no divergence, so nothing bunches up.

    The field depends on the effect's `seed` alone, so effects with one seed move together.

    Parameters
    ----------
    amplitude
        The root mean square length of the displacement. Past a fifth of the wavelength, paths fold.
    wavelength
        About the size of one swirl, in world units.
    period_us
        The time after which the field is as it was. None holds it still.
    ramp_us
        The age by which the displacement has grown from nothing to its full.
    """

    def __init__(
        self,
        amplitude: float,
        wavelength: float,
        *,
        period_us: int | None = None,
        ramp_us: int = 500_000,
    ) -> None:
        self._state = {
            "amplitude": arguments.float32("amplitude", amplitude, positive=False),
            "wavelength": arguments.float32("wavelength", wavelength, positive=True),
            "period_us": None
            if period_us is None
            else arguments.microseconds("period_us", period_us, 1),
            "ramp_us": arguments.microseconds("ramp_us", ramp_us, 0),
        }

    @property
    def amplitude(self) -> float:
        """The root mean square length of the displacement."""
        return float(self._state["amplitude"])

    @property
    def wavelength(self) -> float:
        """About the size of one swirl."""
        return float(self._state["wavelength"])

    @property
    def period_us(self) -> int | None:
        """The time after which the field is as it was, or None."""
        return None if self._state["period_us"] is None else int(self._state["period_us"])

    @property
    def ramp_us(self) -> int:
        """The age by which the displacement is full."""
        return int(self._state["ramp_us"])


Shape = Box | Disc | Sphere | Mesh
