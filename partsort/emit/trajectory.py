"""The path of a moving emitter."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import arguments, arrays
from ..base.arguments import INT64_MAX, INT64_MIN
from ..base.arrays import Array, read_only
from ..base.matrices import Vectors, affine, quaternions_of, unit_rows
from ..base.pickling import Versioned


def _times(times_us: Any) -> Array:
    given = arrays.numbers("times_us", arrays.one_dimensional("times_us", times_us))
    if not len(given):
        raise ValueError("times_us must hold at least one time")
    if given.dtype.kind == "f":
        problem = "is not whole microseconds; frame_time_us(frames, fps) gives the times of frames"
        arrays.refuse_rows("times_us", given, given != np.floor(given), problem)
        arguments.doubt_unit("times_us", np.abs(given).max())
    times = arrays.checked_integers("times_us", given, INT64_MIN, INT64_MAX).astype(np.int64)
    arrays.refuse_rows(
        "times_us",
        times,
        np.r_[False, times[1:] <= times[:-1]],
        "is not after the time before; times must rise",
    )
    return times


def _samples(name: str, values: Any, count: int, width: int) -> Array:
    array = arrays.numbers(name, values).astype(np.float64)
    if array.shape != (count, width):
        raise ValueError(
            f"{name} must have shape ({count}, {width}), a row for each time, not {array.shape}"
        )
    arrays.refuse_rows(name, array, ~(np.abs(array) < 1e150), "is not a finite number below 1e150")
    return array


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
        teleports: Iterable[int] = (),
    ) -> None:
        times = _times(times_us)
        count = len(times)
        if rotations is not None:
            rotations = unit_rows(
                "rotations", _samples("rotations", rotations, count, 4), "is a zero quaternion"
            )
        jumps = {
            arguments.whole(f"teleports[{i}]", index, 1, count - 1)
            for i, index in enumerate(teleports)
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
        teleports: Iterable[int] = (),
    ) -> Trajectory:
        """The trajectory of an animated object, from its (n, 4, 4) world matrices.

        `vectors` is ``"column"`` or ``"row"``, as in `Camera.from_transform`. Scale is dropped:
        the rotation keeps the direction of the object's y axis, and is never a mirror.
        """
        stack = affine("matrices", matrices, vectors, stacked=True)
        if len(stack) != len(_times(times_us)):
            raise ValueError(
                f"matrices holds {len(stack)}, but times_us holds {len(_times(times_us))}"
            )
        return cls(
            times_us,
            stack[:, :3, 3],
            rotations=quaternions_of("matrices", stack),
            teleports=teleports,
        )

    def _load(self, state: dict[str, Any]) -> None:
        self._state = {
            name: read_only(v) if isinstance(v, np.ndarray) else v for name, v in state.items()
        }
        jumps = np.zeros(len(self.times_us), np.uint8)
        jumps[list(self.teleports)] = 1
        rotations = () if self.rotations is None else self.rotations
        times, positions, turns = (
            np.asarray(a, np.float64).tobytes() for a in (self.times_us, self.positions, rotations)
        )
        self._compiled = times, positions, turns, jumps.tobytes()

    def _save(self) -> dict[str, Any]:
        return dict(self._state)

    @property
    def times_us(self) -> NDArray[np.int64]:
        """The times of the samples."""
        return np.asarray(self._state["times_us"])

    @property
    def positions(self) -> NDArray[np.float64]:
        """The positions of the samples."""
        return np.asarray(self._state["positions"])

    @property
    def rotations(self) -> NDArray[np.float64] | None:
        """The unit quaternions of the samples, or None."""
        return None if self._state["rotations"] is None else np.asarray(self._state["rotations"])

    @property
    def teleports(self) -> tuple[int, ...]:
        """The samples that are reached by a jump."""
        return tuple(self._state["teleports"])

    def _read(self, times_us: ArrayLike, width: int) -> NDArray[np.float64]:
        times = arrays.numbers("times_us", times_us)
        arrays.check_rows("times_us", times.size)
        arrays.refuse_rows("times_us", times, np.isnan(times), "is not a time")
        values = np.empty((*times.shape, width))
        if width == 4 and self.rotations is None:
            values[...] = (0, 0, 0, 1)
        else:
            _core.read_trajectory(self._compiled, times.reshape(-1), width == 4, values)
        return values

    def position_at(self, times_us: ArrayLike) -> NDArray[np.float64]:
        """The x, y, z at each time, which may have a fraction."""
        return self._read(times_us, 3)

    def rotation_at(self, times_us: ArrayLike) -> NDArray[np.float64]:
        """The unit quaternion x, y, z, w at each time, which may have a fraction."""
        return self._read(times_us, 4)

    def _legs(self) -> Iterator[tuple[int, int, Fraction]]:
        """The start, end and length of each stretch that is travelled."""
        jumps = set(self.teleports)
        samples = zip(self.times_us.tolist(), self.positions.tolist(), strict=True)
        for index, ((start_us, a), (end_us, b)) in enumerate(itertools.pairwise(samples), 1):
            x, y, z = (q - p for p, q in zip(a, b, strict=True))
            if index not in jumps and (x or y or z):
                yield start_us, end_us, Fraction(math.sqrt(x * x + y * y + z * z))

    def __repr__(self) -> str:
        notes = "" if self.rotations is None else ", with rotations"
        notes += f", {len(self.teleports)} teleports" if self.teleports else ""
        times = self.times_us
        return f"<Trajectory of {len(times):,} samples from {times[0]} to {times[-1]} us{notes}>"
