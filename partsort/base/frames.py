"""From frame numbers to microseconds."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import arguments, arrays
from .arguments import INT64_MAX, Number


def exact_fps(fps: Number | str) -> Fraction:
    """A frame rate as a fraction, in which 23.976, 29.97 and their kin are the 1001 fractions."""
    if isinstance(fps, str):
        try:
            fps = Fraction(fps) if "/" in fps else float(fps)
        except (ValueError, ZeroDivisionError):
            raise ValueError(
                f'fps must be a number or a fraction such as "24000/1001", not {fps!r}'
            ) from None
    rate = arguments.as_meant("fps", fps)
    if rate <= 0:
        raise ValueError(f"fps must be positive, not {fps}")
    if rate.denominator > 1 and not isinstance(fps, Fraction):
        broadcast = Fraction(1000 * round(rate * Fraction(1001, 1000)), 1001)
        if abs(rate - broadcast) < rate / 500_000:
            return broadcast
    return rate


@overload
def frame_time_us(frame: Number, fps: Number | str, *, start_frame: Number = 0) -> int: ...
@overload
def frame_time_us(
    frame: ArrayLike, fps: Number | str, *, start_frame: Number = 0
) -> NDArray[np.int64]: ...
def frame_time_us(
    frame: Number | ArrayLike, fps: Number | str, *, start_frame: Number = 0
) -> int | NDArray[np.int64]:
    """The time of a frame, ``(frame - start_frame) / fps``, rounded up to a whole microsecond.

    Rounding up means that a birth at a frame's true time belongs to that frame.

    Parameters
    ----------
    frame
        A frame or subframe number, or an array of them.
    fps
        A number, a Fraction or a string such as ``"24000/1001"``. 23.976, 29.97, 59.94 and floats
        such as ``30000 / 1001`` mean the 1001 fractions.
    start_frame
        The frame that is time 0.

    Examples
    --------
    >>> frame_time_us(1, 30), frame_time_us(1025, 24, start_frame=1001)
    (33334, 1000000)
    """
    period = 1_000_000 / exact_fps(fps)
    start = arguments.as_meant("start_frame", start_frame)

    def time_of(number: object) -> int:
        time = math.ceil((arguments.as_meant("frame", number) - start) * period)
        return arguments.microseconds(f"the time of frame {number}", time)

    frames = arrays.as_array("frame", frame)
    if frames.ndim == 0:
        return time_of(frames[()])
    if frames.size and frames.dtype.kind in "iu" and start.denominator == 1:
        # Whole frames are worked out all at once, if no product can overflow.
        farthest = max(abs(int(frames.min())), int(frames.max())) + abs(int(start)) + 1
        if max(farthest * period.numerator, period.denominator) <= INT64_MAX:
            # Floor division of the negated time rounds the time itself up.
            negated = (int(start) - frames.astype(np.int64)) * period.numerator
            return -(negated // period.denominator)
    return np.array([time_of(number) for number in frames.flat], np.int64).reshape(frames.shape)
