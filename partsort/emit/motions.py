"""What moves a particle beside its forces: turbulence, an orbit and a bounce. All are immutable."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike

from ..base.arguments import Integer
from ..base.field_types import (
    DIRECTION,
    DURATION,
    LENGTH,
    POSITIVE,
    RANGE,
    SHARE,
    TIME,
    VECTOR,
    Curve,
    Range,
    curve_of,
    optional,
    whole,
)
from ..base.value import Field, Value


class Turbulence(Value):
    """A smooth swirl that displaces each path. With no divergence, nothing bunches up.

    The swirl depends on the effect's `seed` alone, so effects with one seed move together.
    """

    amplitude = Field(
        LENGTH,
        "The root mean square length of the displacement. Past a fifth of the wavelength, paths "
        "fold.",
    )
    wavelength = Field(POSITIVE, "About the size of one swirl.")
    period_us = Field(
        optional(DURATION), "The time after which the swirls repeat. Without it they stand still."
    )
    ramp_us = Field(TIME, "The age by which the displacement has grown to its full strength.")

    def __init__(
        self,
        amplitude: float,
        wavelength: float,
        *,
        period_us: Integer | None = None,
        ramp_us: Integer = 500_000,
    ) -> None:
        self._take(locals())


class Orbit(Value):
    """Turns each path about a line through the point that was the particle's origin at its birth.

    The drift that `acceleration` and `wind` cause is added afterwards, and is not turned or scaled.
    """

    speed_deg = Field(RANGE, "The turn, right-handed about `axis`.", unit="degrees a second")
    axis = Field(DIRECTION, "The direction of the line, in the frame of the forces.")
    radius: Field[Curve] = Field(curve_of(LENGTH), "Multiplies the distance from the line.")

    def __init__(
        self,
        speed_deg: Range,
        *,
        axis: ArrayLike = (0, 1, 0),
        radius: float | Sequence[tuple[float, float]] = 1.0,
    ) -> None:
        self._take(locals())


class Bounce(Value):
    """A plane from which a path rebounds on reaching the plane from in front.

    A particle passes through from behind. A particle born on the plane, to rounding, is in front.
    After its last impact, a particle stops spinning, and slides under the forces along the plane.
    """

    point = Field(VECTOR, "Any point on the plane.")
    normal = Field(DIRECTION, "The way that the plane's front faces.")
    restitution = Field(SHARE, "The share of the speed along the normal that is given back.")
    friction = Field(
        SHARE,
        "The share of the velocity along the plane that is lost at each impact, and in each tenth "
        "of a second of sliding.",
    )
    most = Field(
        whole(1, 32),
        "The number of the last impact. An impact with no rebound, and no pull away from the "
        "plane, is the last too.",
    )

    def __init__(
        self,
        point: ArrayLike,
        normal: ArrayLike,
        *,
        restitution: float = 0.5,
        friction: float = 0.0,
        most: Integer = 8,
    ) -> None:
        self._take(locals())
