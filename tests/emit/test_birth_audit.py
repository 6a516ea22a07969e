import itertools

import numpy as np
import pytest

from partsort import Emitter, Schedule, audit_births

ENDS = [250_000, 300_000, 450_000, 700_000]


def right(rate=10):
    emitter = Emitter(rate)
    return [(end, emitter.step(end).tolist()) for end in ENDS]


def summary(frames, **options):
    return [fault[:4] for fault in audit_births(frames, 10, **options)]


@pytest.mark.parametrize(
    "rate", [10, 7.3, Schedule([(0, 0), (10**6, 99)], interpolation="linear", bursts=[(0, 4)])]
)
def test_right_births_have_no_faults(rate):
    emitter = Emitter(rate)
    assert audit_births(((end, emitter.step(end)) for end in ENDS), rate) == []
    assert str(audit_births(right(rate), rate)) == str(audit_births([], rate)) == "no faults"


def test_births_clumped_at_the_frames_end():
    frames = [(end, [(k, end, 0) for k, _, _ in births]) for end, births in right()]
    assert summary(frames)[:2] == [("mistimed", 0, 2, 1), ("wrong_age", 0, 2, 1)]
    assert "clumped at the frame's end" in str(audit_births(frames, 10))


def test_births_aged_by_the_whole_frame():
    report = audit_births([(250_000, {"id": [1, 2], "age_us": 250_000})], 10)
    assert "aged by the whole frame" in str(report)


@pytest.mark.parametrize("step", [33_333, 150_000])
def test_a_lost_fraction(step):
    ids = itertools.count(1)
    frames = [
        (end, {"id": [next(ids) for _ in range(10 * step // 10**6)]})
        for end in range(step, 10**6, step)
    ]
    assert "loses its fraction" in str(audit_births(frames, 10))


@pytest.mark.parametrize(("second_id", "kind"), [(3, "repeated"), (4, "wrong_frame")])
def test_a_boundary_birth_claimed_twice(second_id, kind):
    frames = [*right()[:2], (350_000, [(second_id, 300_000, 50_000)])]
    assert summary(frames) == [(kind, 2, 1, second_id)]
    assert "boundary is claimed twice" in str(audit_births(frames, 10))


def test_missing_late_and_impossible_births():
    frames = right()
    del frames[0][1][0]
    frames[2][1].append(frames[1][1].pop())
    frames[3][1].append((0, 0, 0))
    assert summary(frames) == [
        ("missing", 0, 1, 1),
        ("wrong_frame", 2, 1, 3),
        ("wrong_frame", 3, 1, 0),
    ]
    assert "fraction" not in str(audit_births(frames, 10))


def test_the_tolerance_covers_small_errors_and_never_nan():
    frames = [(100_000, [(1, 100_000.4, np.nan)])]
    assert summary(frames) == [("mistimed", 0, 1, 1), ("wrong_age", 0, 1, 1)]
    assert summary(frames, tolerance_us=0.5) == [("wrong_age", 0, 1, 1)]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([(5, []), (4, [])], r"frames\[1\].*at least 5"),
        ([5], "pairs"),
        ([(5, [{"id": 1, "time_us": 1, "age_us": 1}])], "list of"),
        ([(5, [(1, 2)])], "list of"),
        ([(5, {"age_us": [1]})], "'id'"),
    ],
)
def test_bad_input_is_named(frames, message):
    with pytest.raises(ValueError, match=message):
        audit_births(frames, 10)
