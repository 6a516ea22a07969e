import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, assert_same_table

import partsort
from partsort import DRAW, Camera, crossfade, io, sort_particles
from partsort.base.table import Table
from partsort.draw.raster import Canvas, Sprites
from partsort.order.draws import as_draws
from partsort.testing import reference

CAMERA = Camera((0, 0, 8), (0, 0, -1), ortho_height=3)
VIEW = "--eye 0 0 8 --target 0 0 0"


@pytest.mark.parametrize(
    ("depths", "band", "draws"),
    [
        (
            [1.25, 1, 1.75, 3],
            1,
            [(3, 0, 1), (0, 0.75, 1), (2, 0.25, 1), (0, 0, 0.75), (1, 0, 1), (2, 0, 0.25)],
        ),
        (
            [1.125, 1.5, 1.625],
            0.5,
            [(1, 0.5, 1), (2, 0.25, 1), (0, 0, 1), (1, 0, 0.5), (2, 0, 0.25)],
        ),
        ([], 1, []),
    ],
)
def test_known_answers(depths, band, draws):
    table = {"id": np.arange(1, len(depths) + 1), "view_depth": depths}
    assert crossfade(table, 1, band=band).tolist() == draws


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 2), st.integers(-9, 9) | st.integers(-(2**63), 2**63 - 1)),
        st.floats(-99, 99, width=32) | st.integers(-9, 9).map(lambda n: n / 4),
    ),
    st.sampled_from([1e-5, 0.1, 0.5, 64]),
    st.sampled_from([1, 0.3, 1e-30]),
)
def test_it_equals_its_twin(depth_of, step, band):
    records = [(*who, depth) for who, depth in depth_of.items()]
    table = np.array(records, [("emitter_id", "u4"), ("id", "i8"), ("view_depth", "f4")])
    assert crossfade(table, step, band=band).tolist() == reference.crossfade(table, step, band=band)


@pytest.mark.parametrize(
    ("step", "band", "shuffled"), [(0.05, 1, True), (0.002, 0.4, False), (1e-6, 0.7, True)]
)
def test_many_particles_follow_the_formula(every_runtime, step, band, shuffled):
    rng = np.random.default_rng(0)
    table = {
        "id": rng.permutation(140_000) if shuffled else np.arange(140_000),
        "position": rng.normal(size=(140_000, 3)),
    }
    depth, pivot = (CAMERA.depth(p, metric="radial").astype("f8") for p in (table, [(0.3, 0, 1)]))
    u = (depth - pivot) / float(np.float32(step))
    k = np.floor(u)
    w = np.float32(np.clip((0.5 - (u - k)) / float(np.float32(band)) + 0.5, 0, 1))
    rows = np.tile(np.arange(len(w)), 2)
    expected = np.rec.fromarrays([rows, np.r_[0 * w, w], np.r_[w, 0 * w + 1]], DRAW)
    expected = expected[np.lexsort((table["id"][rows], -np.r_[k, k + 1]))]
    draws = crossfade(table, step, camera=CAMERA, metric="radial", pivot=(0.3, 0, 1), band=band)
    assert_same_table(draws, expected[expected["start"] != expected["end"]])


def sprites(rng, z):
    colors = dict(zip(("red", "green", "blue"), rng.random((3, len(z))), strict=True))
    place = {"x": rng.normal(0, 0.3, len(z)), "y": rng.normal(0, 0.3, len(z)), "z": z}
    return (
        {"id": rng.permutation(len(z)), "size": 2.5, "alpha": rng.choice([0.3, 0.8, 1], len(z))}
        | place
        | colors
    )


def picture(table, order, additive=False):
    """In levels, before rounding."""
    table = Table("", table)
    return (
        255
        * Canvas(CAMERA, (32, 32))
        .draw(Sprites.of(table, CAMERA), as_draws(table, order), additive=additive)
        .planes
    )


def assert_looks_like(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-3)


@pytest.mark.parametrize("additive", [False, True])
def test_promise_1_a_particle_by_itself_looks_as_if_drawn_once(additive):
    for rng in map(np.random.default_rng, range(40)):
        table = sprites(rng, rng.normal(size=1))
        draws = crossfade(table, 0.3, camera=CAMERA)
        assert len(draws) == 2
        assert_looks_like(picture(table, draws, additive), picture(table, [0], additive))


def test_promise_2_a_sprite_between_the_draws_gives_the_mix_of_both_orders():
    for rng in map(np.random.default_rng, range(40)):
        # The second is on a slice, and after the first's farther draw by its id.
        table = sprites(rng, [rng.uniform(0, 1), 0]) | {"id": [1, 2]}
        draws = crossfade(table, 1, camera=CAMERA)
        assert draws["row"].tolist() == [0, 1, 0]
        w = draws["end"][2]
        in_front, behind = picture(table, [1, 0]), picture(table, [0, 1])
        assert np.abs(in_front - behind).max() > 1
        assert_looks_like(picture(table, draws), w * in_front + (1 - w) * behind)


@pytest.mark.parametrize("band", [1, 0.25])
def test_promise_3_particles_far_enough_apart_are_in_true_order(band):
    for rng in map(np.random.default_rng, range(40)):
        table = sprites(rng, rng.permutation(rng.normal() + np.arange(9) * (1 + band) * 0.2001))
        draws = crossfade(table, 0.2, camera=CAMERA, band=band)
        assert_looks_like(
            picture(table, draws), picture(table, sort_particles(table, camera=CAMERA))
        )


def test_two_sprites_cross_without_a_pop():
    pair = {"id": [1, 2], "x": 0, "y": 0, "size": 2, "red": [0.0, 1], "alpha": 0.9}
    tables = [pair | {"z": [z, -z]} for z in np.linspace(-0.3, 0.3, 200)]
    exact, faded = (
        partsort.audit_pixels(
            [(t, sort(t, step, camera=CAMERA)) for t in tables], camera=CAMERA, size=(32, 32)
        )["worst"].max()
        for sort, step in ((sort_particles, None), (crossfade, 0.2))
    )
    assert exact > 140
    assert faded < 7


def test_with_a_pivot_the_draws_hold_under_a_dolly():
    table = sprites(np.random.default_rng(0), np.arange(9) / 16)
    near, far = (
        crossfade(table, 0.3, camera=Camera((0, 0, z), (0, 0, -1)), pivot=(0, 0, 0)) for z in (4, 5)
    )
    assert_same_table(near, far)


@pytest.mark.parametrize(
    ("columns", "options", "error", "message"),
    [
        ({"view_depth": [1, np.nan]}, {}, ValueError, "not finite.*row 1"),
        ({"id": [4, 4], "view_depth": [1, 1e30]}, {}, ValueError, "'id' repeats"),
        ({"id": [1, 2**63]}, {}, ValueError, "'id', row 1"),
        ({"view_depth": [1, 2.0**31]}, {}, OverflowError, "int32 at row 1"),
        ({"view_depth": [-(2.0**31), -(2.0**31) - 256]}, {}, OverflowError, "int32 at row 1;"),
        *(
            ({}, {"depth_step": step}, ValueError, "depth_step")
            for step in (None, 0, -1, np.inf, 1e-50)
        ),
        *(({}, {"band": band}, ValueError, "band") for band in (0, 1.01, np.nan, 1e-50)),
        ({}, {"pivot": (0, 0, 0)}, ValueError, "pivot.*needs a camera"),
        ({}, {"pivot": (0, 0), "camera": CAMERA}, ValueError, "pivot must be 3"),
        ({}, {"pivot": (0, 0, 1e39), "camera": CAMERA}, ValueError, "pivot.*not finite"),
    ],
)
def test_bad_input_is_refused_by_name(columns, options, error, message):
    with pytest.raises(error, match=message):
        crossfade({"id": [1, 2], "view_depth": 1} | columns, **{"depth_step": 1} | options)


# ---- Files ----


@pytest.mark.parametrize("extension", ["ply", "csv", "npy", "usda"])
def test_the_command_writes_a_row_for_each_draw(command, extension):
    if extension == "usda":
        pytest.importorskip("pxr.Usd")
    rng = np.random.default_rng(0)
    table = {name: np.float32(column) for name, column in sprites(rng, rng.normal(size=30)).items()}
    io.write_points("a.npy", table)
    points, output = io.read_points("a.npy"), f"b.{extension}"
    order = "--order crossfade --depth-step 0.3 --band 0.5 --pivot 0 0 0.1"
    assert command(f"sort a.npy -o {output} {VIEW} {order}")[0] == 0
    draws, drawn = (
        crossfade(points, 0.3, camera=CAMERA, band=0.5, pivot=(0, 0, 0.1)),
        io.read_points(output),
    )
    assert 30 < len(draws) < 60
    assert_same(drawn["id"], points["id"][draws["row"]])
    assert_same(picture(drawn, None), picture(points, draws))

    report = io.audit_files(output, camera=CAMERA, pixels=True)
    assert report["count"].tolist() == [30]
    assert 0 < report["worst_inversion"][0] < 0.3
    assert report["error"] == pytest.approx(
        partsort.audit_pixels([(points, draws)], camera=CAMERA)["error"]
    )

    command(f"sort {output} -o again.npy {VIEW}")
    again = io.read_points("again.npy")
    assert_same_table(again[list(table)], points[sort_particles(points, camera=CAMERA)])
    assert len(again.dtype.names) == len(table)
    if extension == "usda":
        stage = pytest.importorskip("pxr.Usd").Stage.Open(output)
        assert len(set(stage.GetDefaultPrim().GetAttribute("ids").Get())) == len(draws)


def test_rows_that_are_left_out_and_added_ids_keep_their_numbers(command):
    io.write_points("a.npy", {"x": [np.nan, 0, 0], "y": 0, "z": [0, 0.75, 0]})
    command(f"sort a.npy -o b.npy {VIEW} --order crossfade --depth-step 1 --quarantine --add-ids")
    drawn = io.read_points("b.npy")[["id", "fade_start", "fade_end"]]
    assert drawn.tolist() == [(1, 0.75, 1), (2, 0, 1), (1, 0, 0.75)]


SCENE = """fps = 24
frames = "24-35"
camera = { eye = [0, 0, 8], target = [0, 0, 0], ortho_height = 3 }
[[effect]]
rate = 40
lifetime = 1
origin_radius = 0.3
velocity_spread = 0.1
size = 2
color = [[0, [1, 0, 0, 0.7]], [1, [0, 0, 1, 0.7]]]
"""


def test_a_bake_fades_on_workers_and_passes_an_audit_that_the_exact_order_fails(folder, command):
    (folder / "a.toml").write_text(SCENE + "[sort]\ncrossfade = 0.2\nband = 0.9\n")
    (folder / "b.toml").write_text(SCENE)
    command("bake a.toml -o faded.#.ply --order crossfade --jobs 2")
    command("bake b.toml -o flag.#.ply --order crossfade --depth-step 0.2 --band 0.9")
    command("bake b.toml -o exact.#.ply")
    assert (folder / "faded.30.ply").read_bytes() == (folder / "flag.30.ply").read_bytes()
    code, table, _ = command(f"audit faded.#.ply {VIEW} --max-pop 5")
    assert (code, table.split()[5:8]) == (0, ["worst", "changed", "error"])
    code, _, error = command(f"audit exact.#.ply {VIEW} --max-pop 5")
    assert (code, "has a pop of" in error) == (1, True)
    next(folder.glob("exact*.cache.toml")).unlink()  # which holds the camera
    for line, message in [
        ("bake a.toml -o a.#.splat --order crossfade", "show twice"),
        ("bake b.toml -o a.#.ply --band 0.5", "--order crossfade"),
        ("bake b.toml -o a.#.ply --order crossfade --depth-step 0", "depth_step must be"),
        ("audit exact.#.ply --pixels", "needs a camera"),
        ("audit exact.#.ply --max-pop 5 --eye 0 0 8 --target 0 0 9", "sees no particle"),
    ]:
        code, _, error = command(line)
        assert (code, message in error) == (2, True)
    assert command("bake a.toml -o a.#.ply --order steady")[0] == 0
