"""What moves a particle beside its forces: turbulence, an orbit and a bounce. All are immutable."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import ArrayLike

from ..base import arguments, quantities
from ..base.arguments import Integer, Vector
from ..base.quantities import Curve, Range
from ..base.value import Value

_MOST_IMPACTS = 32


class Turbulence(Value):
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

    amplitude: float
    wavelength: float
    period_us: int | None
    ramp_us: int

    def __init__(
        self,
        amplitude: float,
        wavelength: float,
        *,
        period_us: Integer | None = None,
        ramp_us: Integer = 500_000,
    ) -> None:
        if period_us is not None:
            period_us = arguments.microseconds("period_us", period_us, 1)
        self._arguments = {
            "amplitude": arguments.float32("amplitude", amplitude, positive=False),
            "wavelength": arguments.float32("wavelength", wavelength, positive=True),
            "period_us": period_us,
            "ramp_us": arguments.microseconds("ramp_us", ramp_us, 0),
        }


class Orbit(Value):
    """Turns each path about a line through the point that was the particle's origin at its birth.

    The drift that `acceleration` and `wind` cause is added afterwards, and is not turned or scaled.

    Parameters
    ----------
    speed_deg
        In degrees a second, right-handed about `axis`: a number, or a range ``(least, most)``.
    axis
        The line's direction, in the frame of the forces.
    radius
        Multiplies the distance from the line: a number, or ``[(fraction of life, value), ...]``.
    """

    speed_deg: Range
    axis: Vector
    radius: Curve

    def __init__(
        self,
        speed_deg: Range,
        *,
        axis: ArrayLike = (0, 1, 0),
        radius: float | Sequence[tuple[float, float]] = 1.0,
    ) -> None:
        self._arguments = {
            "speed_deg": quantities.number_or_range("speed_deg", speed_deg),
            "axis": quantities.direction("axis", axis),
            "radius": quantities.number_or_curve("radius", radius, quantities.length),
        }


class Bounce(Value):
    """A plane from which a path rebounds when it reaches it from in front.

    A particle passes through from behind. One that is born on the plane, to rounding, is in front.
    After its last impact, a particle stops spinning, and slides under the forces along the plane.

    Parameters
    ----------
    point, normal
        A point on the plane, and the direction of its front.
    restitution
        The share of the speed along the normal that is given back, from 0 to 1.
    friction
        The share of the velocity along the plane, from 0 to 1, that is lost at each impact, and in
        each tenth of a second of sliding.
    most
        The number of the last impact, from 1 to 32. An impact with no rebound, and no pull away
        from the plane, is the last too.
    """

    point: Vector
    normal: Vector
    restitution: float
    friction: float
    most: int

    def __init__(
        self,
        point: ArrayLike,
        normal: ArrayLike,
        *,
        restitution: float = 0.5,
        friction: float = 0.0,
        most: Integer = 8,
    ) -> None:
        self._arguments = {
            "point": arguments.vector("point", point),
            "normal": quantities.direction("normal", normal),
            "restitution": quantities.share("restitution", restitution),
            "friction": quantities.share("friction", friction),
            "most": arguments.whole("most", most, 1, _MOST_IMPACTS),
        }
