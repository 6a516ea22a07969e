"""The path of a moving emitter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import Integer
from ..base.arrays import Array, read_only
from ..base.matrices import Vectors, affine, quaternions_of, unit_rows
from ..base.pickling import SavedState, Versioned


def rising_times(times_us: object) -> Array:
    """The times of the samples as int64, checked to be whole and rising."""
    given = arrays.numbers("times_us", arrays.one_dimensional("times_us", times_us))
    if not len(given):
        raise ValueError("times_us must hold at least one time")
    if given.dtype.kind == "f":
        arguments.refuse_seconds("times_us", np.abs(given).max())
    times = arrays.whole_times("times_us", given)
    fails_to_rise = np.zeros(len(times), bool)
    fails_to_rise[1:] = times[1:] <= times[:-1]
    problem = "is not after the time before; times must rise"
    arrays.refuse_rows("times_us", times, fails_to_rise, problem)
    if len(times) > 1:
        arguments.doubt_unit("times_us", max(-int(times[0]), int(times[-1])))
    return times


def _samples(name: str, values: object, count: int, width: int) -> Array:
    """A checked float64 array with `width` numbers for each of `count` times."""
    array = arrays.numbers(name, values).astype(np.float64)
    if array.shape != (count, width):
        raise ValueError(
            f"{name} must have shape ({count}, {width}), a row for each time, not {array.shape}"
        )
    arrays.refuse_rows(name, array, ~(np.abs(array) < 1e150), "is not a finite number below 1e150")
    return array


def _float64_bytes(array: Array) -> bytes:
    return np.asarray(array, np.float64).tobytes()


class Trajectory(Versioned):
    """Samples of where an emitter is and which way it points. Immutable.

    Parameters
    ----------
    times_us
        Rising whole microseconds.
    positions
        (n, 3). Motion between samples is linear, and the ends hold.
    rotations
        (n, 4) quaternions x, y, z, w, of any length. They turn the shorter way, at a steady speed.
    teleports
        The indices of the samples that are reached by a jump: the emitter waits at the sample
        before, then is there at once.

    Examples
    --------
    >>> Trajectory([0, 1_000_000], [(0, 0, 0), (8, 0, 0)]).position_at(250_000).tolist()
    [2.0, 0.0, 0.0]
    """

    def __init__(
        self,
        times_us: ArrayLike,
        positions: ArrayLike,
        *,
        rotations: ArrayLike | None = None,
        teleports: Iterable[Integer] = (),
    ) -> None:
        times = rising_times(times_us)
        count = len(times)
        if rotations is not None:
            quaternions = _samples("rotations", rotations, count, 4)
            rotations = unit_rows("rotations", quaternions, "is a zero quaternion")
        jumps = {
            arguments.whole(f"teleports[{place}]", sample, 1, count - 1)
            for place, sample in enumerate(teleports)
        }
        self._load(
            {
                "times_us": times,
                "positions": _samples("positions", positions, count, 3),
                "rotations": rotations,
                "teleports": tuple(sorted(jumps)),
            }
        )

    @classmethod
    def from_transforms(
        cls,
        times_us: ArrayLike,
        matrices: ArrayLike,
        *,
        vectors: Vectors,
        teleports: Iterable[Integer] = (),
    ) -> Trajectory:
        """The trajectory of an animated object, from its (n, 4, 4) world matrices.

        `vectors` is ``"column"`` or ``"row"``, as in `Camera.from_transform`. Scale is dropped:
        the rotation keeps the direction of the object's y axis, and is never a mirror.
        """
        stack = affine("matrices", matrices, vectors, stacked=True)
        count = len(arrays.one_dimensional("times_us", times_us))
        if len(stack) != count:
            raise ValueError(f"matrices holds {len(stack)}, but times_us holds {count}")
        return cls(
            times_us,
            stack[:, :3, 3],
            rotations=quaternions_of("matrices", stack),
            teleports=teleports,
        )

    def _load(self, state: SavedState) -> None:
        self._times_us = read_only(state["times_us"])
        self._positions = read_only(state["positions"])
        self._rotations = None if state["rotations"] is None else read_only(state["rotations"])
        self._teleports: tuple[int, ...] = tuple(state["teleports"])
        is_teleport = np.zeros(len(self._times_us), np.uint8)
        is_teleport[list(self._teleports)] = 1
        self._compiled = (
            _float64_bytes(self._times_us),
            _float64_bytes(self._positions),
            b"" if self._rotations is None else _float64_bytes(self._rotations),
            is_teleport.tobytes(),
        )

    def _save(self) -> SavedState:
        return {
            "times_us": self._times_us,
            "positions": self._positions,
            "rotations": self._rotations,
            "teleports": self._teleports,
        }

    @property
    def times_us(self) -> NDArray[np.int64]:
        """The times of the samples."""
        return self._times_us

    @property
    def positions(self) -> NDArray[np.float64]:
        """The positions of the samples."""
        return self._positions

    @property
    def rotations(self) -> NDArray[np.float64] | None:
        """The unit quaternions of the samples, or None."""
        return self._rotations

    @property
    def teleports(self) -> tuple[int, ...]:
        """The samples that are reached by a jump."""
        return self._teleports

    def _interpolate(self, times_us: ArrayLike, *, rotations: bool) -> NDArray[np.float64]:
        """The position at each time, or with `rotations` the quaternion."""
        times = arrays.numbers("times_us", times_us)
        arrays.check_rows("times_us", times.size)
        arrays.refuse_rows("times_us", times, np.isnan(times), "is not a time")
        width = 4 if rotations else 3
        values = np.empty((*times.shape, width))
        if rotations and self.rotations is None:
            values[...] = (0, 0, 0, 1)
        else:
            _core.read_trajectory(self._compiled, times.reshape(-1), rotations, values)
        return values

    def position_at(self, times_us: ArrayLike) -> NDArray[np.float64]:
        """The x, y, z at each time, which may have a fraction."""
        return self._interpolate(times_us, rotations=False)

    def rotation_at(self, times_us: ArrayLike) -> NDArray[np.float64]:
        """The unit quaternion x, y, z, w at each time, which may have a fraction."""
        return self._interpolate(times_us, rotations=True)

    def _legs(self) -> Iterator[tuple[int, int, Fraction]]:
        """The start, end and length of each stretch that is travelled."""
        jumps = set(self.teleports)
        times_us, positions = self.times_us.tolist(), self.positions.tolist()
        for end in range(1, len(times_us)):
            start = end - 1
            x, y, z = (positions[end][axis] - positions[start][axis] for axis in range(3))
            if end not in jumps and (x, y, z) != (0, 0, 0):
                yield times_us[start], times_us[end], Fraction(math.sqrt(x * x + y * y + z * z))

    def __repr__(self) -> str:
        notes = "" if self.rotations is None else ", with rotations"
        notes += f", {len(self.teleports)} teleports" if self.teleports else ""
        times = self.times_us
        return f"<Trajectory of {len(times):,} samples from {times[0]} to {times[-1]} us{notes}>"
