import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partsort import Camera, audit_order
from partsort.testing import reference

TABLE = np.dtype([("emitter_id", "u4"), ("id", "i8"), ("view_depth", "f4")])
identities = st.tuples(st.integers(0, 1), st.integers(0, 5) | st.just(2**62))
frames = st.dictionaries(identities, st.floats(-9, 9, width=32)).map(
    lambda frame: np.array([(*who, depth) for who, depth in frame.items()], TABLE)
)


@given(st.lists(frames, max_size=6))
def test_equals_a_count_of_all_pairs(frames):
    assert audit_order(iter(frames)).tolist() == reference.audit_order(
        list(map(reference.rows, frames))
    )


def test_hundreds_of_particles_equal_a_count_of_all_pairs():
    rng = np.random.default_rng(0)
    frames = [
        np.array([(0, i, rng.random()) for i in rng.permutation(400)[:n]], TABLE)
        for n in (300, 129, 400, 256)
    ]
    assert audit_order(frames).tolist() == reference.audit_order(list(map(reference.rows, frames)))


def test_counts_past_32_bits(every_runtime):
    ids = np.arange(100_000)
    pairs, turned = 100_000 * 99_999 // 2, 30_000 * 70_000
    report = audit_order({"id": order} for order in (ids, ids[::-1], ids, np.roll(ids, 30_000)))
    assert report[["swaps", "flickers"]].tolist() == [
        (0, 0),
        (pairs, 0),
        (pairs, pairs),
        (turned, turned),
    ]
    assert np.isnan(report["worst_inversion"]).all()


FRAME = {"id": [1, 2], "x": [0, 4], "y": 0, "z": 3}
FRONT, SIDE = Camera((0, 0, 0), (0, 0, 1)), Camera((0, 0, 0), (1, 0, 0))


def test_one_camera_or_one_a_frame():
    assert audit_order([FRAME] * 2, camera=[FRONT, SIDE])["worst_inversion"].tolist() == [0, 4]
    assert audit_order([FRAME] * 2, camera=FRONT, metric="radial")["worst_inversion"].tolist() == [
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("frames", "camera", "error", "message"),
    [
        ([FRAME] * 2, [FRONT], ValueError, "cameras end after 1"),
        ([FRAME], [FRONT] * 2, ValueError, "frames end after 1"),
        ([FRAME, FRAME | {"id": [3, 3]}], None, ValueError, r"frames\[1\].*repeats"),
        ([FRAME | {"y": np.nan}], FRONT, ValueError, r"frames\[0\].*not finite"),
        (FRAME, None, TypeError, "not one table"),
    ],
)
def test_bad_input_is_named(frames, camera, error, message):
    with pytest.raises(error, match=message):
        audit_order(frames, camera=camera)
