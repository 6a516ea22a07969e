import numpy as np
import pytest
from support import KNOWN_CAPTURES, sha256

import partsort

SPLAT = [("position", "<f4", 3), ("scale", "<f4", 3), ("color", "u1", 4), ("rotation", "u1", 4)]
SCAN = [("position", "<f4", 3), ("color", "u1", 3)]


@pytest.mark.parametrize("name", KNOWN_CAPTURES)
def test_real_captures_sort_to_their_known_hashes(samples, name, every_runtime):
    eye_z, first_rows, expected = KNOWN_CAPTURES[name]
    data = (samples / name).read_bytes()
    if name.endswith(".ply"):
        points = np.frombuffer(data.partition(b"end_header\n")[2], SCAN)
    else:
        points = np.frombuffer(data, SPLAT)
    table = {"id": np.arange(len(points)), "position": points["position"]}
    order = partsort.sort_particles(table, 0.01, camera=partsort.Camera((0, 0, eye_z), (0, 0, -1)))
    assert order[:3].tolist() == first_rows
    assert sha256(order) == expected
