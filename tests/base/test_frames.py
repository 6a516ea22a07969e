import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partsort import frame_time_us


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1),
    st.fractions(1, 1000, max_denominator=10**6),
    st.integers(0, 2000),
)
def test_rounds_up_exactly(frames, fps, start):
    expected = [math.ceil((frame - start) * 10**6 / fps) for frame in frames]
    assert frame_time_us(frames, fps, start_frame=start).tolist() == expected
    assert frame_time_us(frames[0], fps, start_frame=start) == expected[0]


@pytest.mark.parametrize(
    ("fps", "meant"),
    [
        (23.976, 24),
        ("23.976", 24),
        ("24000/1001", 24),
        (29.97, 30),
        (np.float32(29.97), 30),
        (30000 / 1001, 30),
        (59.94, 60),
    ],
)
def test_broadcast_rates_mean_the_1001_fractions(fps, meant):
    assert frame_time_us(meant * 1000, fps) == 1001 * 10**6


def test_other_rates_mean_themselves():
    assert frame_time_us(25, 12.5) == 2_000_000
    assert frame_time_us(2997, Fraction(2997, 100)) == 100_000_000


def test_subframes_are_not_a_microsecond_late():
    assert frame_time_us(1001.1, 25, start_frame=1001) == 4000
    assert frame_time_us(np.arange(10) * 0.1, 25).tolist() == list(range(0, 40_000, 4000))
    assert frame_time_us([[Fraction(1, 3)]], 24).tolist() == [[13_889]]


def test_scalars_give_ints_and_arrays_int64():
    assert type(frame_time_us(np.int32(1), 24)) is int
    assert frame_time_us([], 24).dtype == frame_time_us(np.uint8([1]), 24).dtype == np.int64


@pytest.mark.parametrize("fps", [0, -24, math.inf, "fast", "1/0"])
def test_a_bad_fps_is_refused(fps):
    with pytest.raises(ValueError, match="fps"):
        frame_time_us(1, fps)


@pytest.mark.parametrize("frame", [2**60, [2**60]])
def test_a_time_past_int64_is_refused(frame):
    with pytest.raises(OverflowError):
        frame_time_us(frame, 24)
