"""The path of a moving emitter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import arguments, arrays, wording
from ..base.arguments import Integer
from ..base.arrays import Array, read_only
from ..base.field_types import NUMBER, POINTS, QUATERNION, is_number, list_of, optional, whole
from ..base.matrices import Vectors, affine, quaternions_of, unit_rows
from ..base.pickling import SavedState
from ..base.value import Field, Value


def _rising_times(name: str, times_us: object) -> NDArray[np.int64]:
    given = arrays.numbers(name, arrays.one_dimensional(name, times_us))
    if not len(given):
        raise ValueError(f"{name} must hold at least one time")
    if given.dtype.kind == "f":
        arguments.refuse_seconds(name, np.abs(given).max())
    times = arrays.whole_times(name, given)
    for row in np.flatnonzero(times[1:] <= times[:-1])[:1] + 1:
        raise ValueError(
            f"{name}, row {row}: {wording.time(times[row])} is not after the time before, "
            f"{wording.time(times[row - 1])}; times must rise"
        )
    if len(times) > 1:
        arguments.doubt_unit(name, max(-int(times[0]), int(times[-1])))
    return read_only(times)


SAMPLE_TIMES = list_of("list of times", NUMBER, 1).checked_by(_rising_times)


def _samples(name: str, given: object, width: int) -> NDArray[np.float64]:
    array = arrays.numbers(name, given).astype(np.float64)
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(
            f"{name} must have shape (n, {width}), a row for each time, not {array.shape}"
        )
    arrays.refuse_rows(name, array, ~(np.abs(array) < 1e150), "is not a finite number below 1e150")
    return read_only(array)


def _unit_quaternions(name: str, given: object) -> NDArray[np.float64]:
    return read_only(unit_rows(name, _samples(name, given, 4), "is a zero quaternion"))


def _teleports(name: str, given: Iterable[object]) -> tuple[int, ...]:
    if is_number(given):
        raise TypeError(f"{name} must be a list of samples, not {arguments.brief(given)}")
    jumps = (arguments.whole(f"{name}[{place}]", sample, 1) for place, sample in enumerate(given))
    return tuple(sorted(set(jumps)))


def _float64_bytes(array: Array) -> bytes:
    return np.asarray(array, np.float64).tobytes()


class Trajectory(Value):
    """Samples of where an emitter is and which way it points.

    Examples
    --------
    >>> Trajectory([0, 1_000_000], [(0, 0, 0), (8, 0, 0)]).position_at(250_000).tolist()
    [2.0, 0.0, 0.0]
    """

    times_us = Field(SAMPLE_TIMES, "The rising times of the samples.")
    positions = Field(
        POINTS.checked_by(lambda name, given: _samples(name, given, 3)),
        "The position at each time. Motion between samples is linear, and the ends hold.",
    )
    rotations = Field(
        optional(list_of("list of `[x, y, z, w]`", QUATERNION).checked_by(_unit_quaternions)),
        "A quaternion for each time, of any length. Turns go the shorter way, at a steady speed.",
    )
    teleports = Field(
        list_of("list of whole numbers", whole(1)).checked_by(_teleports),
        "The indices of the samples that are reached by a jump. The emitter waits at the sample "
        "before, and then is there at once.",
    )

    def __init__(
        self,
        times_us: ArrayLike,
        positions: ArrayLike,
        *,
        rotations: ArrayLike | None = None,
        teleports: Iterable[Integer] = (),
    ) -> None:
        self._take(locals())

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

    def _settle(self) -> None:
        count = len(self.times_us)
        for name, samples in (("positions", self.positions), ("rotations", self.rotations)):
            if samples is not None and len(samples) != count:
                raise ValueError(
                    f"{name} must have shape ({count}, {samples.shape[1]}), a row for each time, "
                    f"not {samples.shape}"
                )
        for place, sample in enumerate(self.teleports):
            arguments.whole(f"teleports[{place}]", sample, 1, count - 1)
        is_teleport = np.zeros(count, np.uint8)
        is_teleport[list(self.teleports)] = 1
        self._compiled = (
            _float64_bytes(self.times_us),
            _float64_bytes(self.positions),
            b"" if self.rotations is None else _float64_bytes(self.rotations),
            is_teleport.tobytes(),
        )

    def _save(self) -> SavedState:
        return dict(self._kept)

    def _load(self, state: SavedState) -> None:
        """Loads with no checks, since normalising a rotation again can change its last bit."""
        samples = {name: kept for name, kept in state.items() if isinstance(kept, np.ndarray)}
        self._take({}, state | {name: read_only(kept) for name, kept in samples.items()})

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


def keep_unit_rotations(new_path: Trajectory, given: Array) -> None:
    """Gives a path that was just read its stored rotations to the bit, if they have length 1."""
    assert new_path.rotations is not None
    if np.abs(given - new_path.rotations).max() < 1e-15:
        new_path._take({}, new_path._kept | {"rotations": read_only(given.astype(np.float64))})


def compiled(path: Trajectory) -> object:
    """The path as the core reads it."""
    return path._compiled
