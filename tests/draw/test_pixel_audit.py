import numpy as np
import pytest

from partsort import DRAW, Camera, audit_order, audit_pixels, crossfade, sort_particles
from partsort.draw.raster import BACKGROUND

CAMERA = Camera((0, 0, 5), (0, 0, -1), ortho_height=4)
SIZE = (24, 20)
PAIR = {"id": [1, 2], "x": 0, "y": 0, "z": [0, 1], "size": 2, "red": [0.0, 1], "alpha": 0.5}


def paint(table, draws):
    """Levels and coverage, a sprite at a time."""
    v, u = np.mgrid[:20, :24] + 0.5
    picture, clear = np.ones((20, 24, 3)) * BACKGROUND, np.ones((20, 24))
    for row, start, end in draws:
        p = table[row]
        own_area = (2.5 * p["size"]) ** 2
        drawn_area = max(own_area + 0.9, 1.2**2)
        inside = 1 - ((u - 12 - 5 * p["x"]) ** 2 + (v - 10 + 5 * p["y"]) ** 2) / drawn_area
        a = p["alpha"] * inside.clip(0) ** 3 * own_area / drawn_area
        a = a * (end - start) / (1 - a * start)
        picture += ((p["red"], 1, 1) - picture) * a[..., None]
        clear *= 1 - a
    return 255 * picture, 1 - clear


def frames(rng):
    names = ["x", "y", "z", "size", "red", "alpha"]
    everyone = np.zeros(30, [("id", "i8"), ("emitter_id", "u4")] + [(name, "f8") for name in names])
    everyone["id"], everyone["emitter_id"] = np.divmod(np.arange(30) - 9, 2)
    for index in range(8):
        for name in names:
            everyone[name] = rng.uniform(-1 if name in "xyz" else 0.2, 1, 30)
        table = everyone[rng.permutation(30)[: 0 if index == 5 else 22]]
        rows = [(row, 0, 1) for row in rng.permutation(len(table))]
        yield table, crossfade(table, 0.5, camera=CAMERA) if index % 3 else np.array(rows, DRAW)


def as_rows(table, draws):
    columns = {name: table[name][draws["row"]] for name in table.dtype.names}
    return columns | {"fade_start": draws["start"], "fade_end": draws["end"]}


@pytest.mark.parametrize("form", [lambda *pair: pair, as_rows], ids=["pairs", "rows of draws"])
def test_it_equals_painting_by_the_definition(form):
    given, expected, last = list(frames(np.random.default_rng(0))), [], []
    for table, draws in given:
        who = table[["id", "emitter_id"]].tolist()
        now = [(who[row], start, end) for row, start, end in draws.tolist()]
        shared = {w for w, *_ in last} & set(who)
        a, b = (
            paint(table, [(who.index(w), *share) for w, *share in own if w in shared])[0]
            for own in (now, last)
        )
        exact, coverage = paint(
            table, [(row, 0, 1) for row in sort_particles(table, camera=CAMERA)]
        )
        errors = np.abs(paint(table, draws.tolist())[0] - exact)[coverage >= 0.05]
        pops = np.abs(a - b).max(axis=2)
        expected.append((pops.max(), (pops >= 3).sum(), errors.mean() if errors.size else 0))
        last = now
    report = audit_pixels(
        (form(*pair) for pair in given), camera=[CAMERA] * 8, size=SIZE, threshold=3, display="raw"
    )
    assert report["worst"].max() > 8
    np.testing.assert_allclose(report.tolist(), expected, atol=1e-3)


def test_motion_births_and_the_order_of_a_bare_clouds_rows_are_no_pops():
    rng = np.random.default_rng(1)
    cloud = np.zeros(9000, [("id", "i8"), ("position", "f4", 3)])
    cloud["id"], cloud["position"] = np.arange(9000), rng.normal(size=(9000, 3))
    moved = cloud.copy()
    moved["position"] += 0.3
    tables = [cloud[:8000], moved, rng.permutation(moved)]
    report = audit_pixels(
        [(t, sort_particles(t, camera=CAMERA)) for t in tables], camera=CAMERA, size=SIZE
    )
    assert report.tolist() == [(0, 0, 0)] * 3


@pytest.mark.parametrize("kept", [[0], [1], []])
def test_a_particle_that_the_order_drops_or_brings_back_is_a_pop_and_an_error(kept):
    rows = [{"x": 0, "y": 0, "size": 2, "red": red, "alpha": 0.5} for red in PAIR["red"]]
    whole, coverage = paint(rows, [(0, 0, 1), (1, 0, 1)])
    change = np.abs(paint(rows, [(row, 0, 1) for row in kept])[0] - whole)
    pop = change.max(), (change.max(axis=2) >= 2).sum()
    how = {"camera": CAMERA, "size": SIZE, "display": "raw"}
    report = audit_pixels([(PAIR, o) for o in ([0, 1], kept, [0, 1])], **how)
    expected = [(0, 0, 0), (*pop, change[coverage >= 0.05].mean()), (*pop, 0)]
    np.testing.assert_allclose(report.tolist(), expected, atol=1e-3)
    faded = PAIR | {"fade_start": 0.0, "fade_end": 1.0}
    same = audit_pixels([(faded, o) for o in ([0, 1], kept, [0, 1])], **how)
    assert same.tolist() == report.tolist()


@pytest.mark.parametrize("z", [9, np.nan])
def test_an_order_may_leave_out_what_cannot_be_seen(z):
    table = PAIR | {"z": [0, z]}
    assert audit_pixels([(table, [0])] * 2, camera=CAMERA).tolist() == [(0, 0, 0)] * 2


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ((PAIR, [0, 2]), "order, row 1: 2 is outside 0 to 1"),
        ((PAIR, [0, 0]), "drawn 2 times over"),
        ((PAIR, np.array([(0, 0, 1), (1, 0, 0.5)], DRAW)), "row 1 is drawn 0.5 times"),
        ((PAIR, np.array([(0, 0.5, 0.5)], DRAW)), "0 <= start < end <= 1"),
        (PAIR | {"id": [1, 1]}, "repeats"),
        (PAIR | {"z": [0, np.nan]}, "not finite"),
        (PAIR | {"fade_start": 0, "fade_end": 2}, "fade_end is 2"),
    ],
)
def test_a_bad_frame_is_named(frame, message):
    with pytest.raises(ValueError, match=rf"frames\[1\]: .*{message}"):
        audit_pixels([PAIR, frame], camera=CAMERA)


def test_the_audit_of_pairs_leaves_other_fade_columns_alone():
    tables = [{"id": ids, "fade_start": [0, 0.9], "fade_end": 1} for ids in ([1, 2], [2, 1])]
    assert audit_order(tables)[["count", "swaps"]].tolist() == [(2, 0), (2, 1)]
