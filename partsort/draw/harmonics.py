"""The spherical harmonics by which a Gaussian splat's colour changes with the side it is seen from.

The basis is the real one with the Condon-Shortley phase, as trainers use it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..base import arguments, schema
from ..base.arrays import Array
from ..base.table import Table
from ..order.camera import Camera

_MAX_DEGREE = 4
_ROWS_AT_ONCE = 4096  # few enough that a table's rows stay in the cache for all of their columns


def _band(degree: int, x: Array, y: Array, z: Array) -> Iterator[tuple[int, Array]]:
    """Each function of one degree at these unit directions, with its order."""
    # The real and imaginary parts of (x + iy) to the power of the order.
    cosine, sine = np.ones_like(x), np.zeros_like(x)
    for order in range(degree + 1):
        # The associated Legendre polynomial, without the factor that `cosine` and `sine` hold.
        first = (-1) ** order * math.prod(range(1, 2 * order, 2))
        before, legendre = np.zeros_like(z), np.full_like(z, first)
        for step in range(order + 1, degree + 1):
            after = ((2 * step - 1) * z * legendre - (step + order - 1) * before) / (step - order)
            before, legendre = legendre, after
        share = math.factorial(degree - order) / math.factorial(degree + order)
        legendre *= math.sqrt((2 * degree + 1) * share / (2 * math.pi if order else 4 * math.pi))
        yield order, legendre * cosine
        if order:
            yield -order, legendre * sine
        cosine, sine = cosine * x - sine * y, cosine * y + sine * x


def _basis(degree: int, x: Array, y: Array, z: Array) -> list[Array]:
    """The functions from degree 1 on, in the order of a channel's coefficients."""
    functions = []
    for band in range(1, degree + 1):
        by_order = dict(_band(band, x, y, z))
        functions += [by_order[order] for order in range(-band, band + 1)]
    return functions


def _degree(table: Table) -> int:
    """The degree of the harmonics that colour a table, or 0 if it has none past the first."""
    has_plain_colors = any(channel in schema.color_columns(table.names) for channel in schema.RGB)
    names = {name for name in table.names if name.startswith("f_rest_")}
    if not names or has_plain_colors or not all(name in table for name in schema.HARMONICS):
        return 0
    are_numbers = all(schema.is_one_number_a_row(table.cargo(name)) for name in names)
    for degree in range(1, _MAX_DEGREE + 1):
        if are_numbers and names == set(schema.higher_harmonics(degree)):
            return degree
    arguments.warn(
        "the columns from 'f_rest_0' on are not the 9, 24, 45 or 72 numbers of a splat's "
        "harmonics, so each splat is drawn in its base colour"
    )
    return 0


def _directions(position: list[Array], camera: Camera) -> list[Array]:
    """The x, y and z of the unit vectors along which the camera sees these points."""
    if camera.ortho_height:
        return [np.full(len(position[0]), part, np.float32) for part in camera.forward]
    x, y, z = (
        axis.astype(np.float64) - eye for axis, eye in zip(position, camera.eye, strict=True)
    )
    distance = np.sqrt(x * x + y * y + z * z)
    return [(offset / distance).astype(np.float32) for offset in (x, y, z)]


def add_harmonics(colors: Array, table: Table, camera: Camera) -> None:
    """Changes the base `colors` of a table's splats to the colours that the camera sees."""
    degree = _degree(table)
    if not degree:
        return
    position = table.position()
    columns = [table.numbers(name) for name in schema.higher_harmonics(degree)]
    per_channel = len(columns) // 3
    with np.errstate(all="ignore"):  # a splat that is at the eye, or not finite, is not drawn
        for start in range(0, table.count, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            basis = _basis(degree, *_directions([axis[rows] for axis in position], camera))
            for channel in range(3):
                coefficients = columns[channel * per_channel : (channel + 1) * per_channel]
                colors[rows, channel] += sum(
                    function * column[rows]
                    for function, column in zip(basis, coefficients, strict=True)
                )
