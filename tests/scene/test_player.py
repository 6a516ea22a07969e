"""The player against the same scene as tables, and each order on those."""

import copy
import pickle
import struct
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import DATA, SECOND, assert_same, burst

import partsort
from partsort import Camera, Effect, Look, Order, _core, io, viz
from partsort.base.table import Table
from partsort.draw.raster import Sprites
from partsort.draw.style import Style
from partsort.testing import strategies

CAMERA = Camera.look_at((3, 2, 9), (0, 1, 0))
ORDERS = [
    Order("rows"),
    Order("exact"),
    Order("exact", metric="radial"),
    Order("buckets", depth_step=0.5),
    Order("steady", tolerance=0.3),
    Order("crossfade", depth_step=0.4, band=0.5, pivot=(0, 1, 0)),
]
GALLERY = sorted((Path(partsort.__file__).parent / "scenes").glob("*.toml"))
STORED = DATA / "stored" / "v3" / "scene.toml"
SMOKE = Effect(900, lifetime_us=(SECOND // 2, SECOND), origin_radius=1, velocity_spread=1)


def as_draws(order):
    if order.dtype == partsort.DRAW:
        return order
    return np.array([(row, 0, 1) for row in order.tolist()], partsort.DRAW)


def sprites_of_table(scene, table):
    looks = {effect.emitter_id: effect.look or Look() for effect in scene.effects}
    if not len(table):
        return np.empty(0, partsort.SPRITE)
    sprites = Sprites.of(Table("", table), CAMERA, style=Style(looks, scene.display)).quads.rows
    sprites["look"] = 0
    return sprites


def assert_plays_as_tables(scene, order, frames):
    player, sort = scene.player(order), order.start()
    for frame in frames:
        table = scene.at(frame)
        sprites, draws = player.frame(scene.time_us(frame), CAMERA)
        for axis in "xyz":
            assert sprites[axis].tobytes() == table[axis].tobytes()
        assert draws.tobytes() == as_draws(sort(table, CAMERA)).tobytes()
        sprites["look"] = 0  # the two number their looks differently
        assert sprites.tobytes() == sprites_of_table(scene, table).tobytes()


@settings(max_examples=60)
@given(strategies.scenes(max_rate=30), st.sampled_from(ORDERS))
def test_any_scene_plays_as_its_tables(scene, order):
    assert_plays_as_tables(scene, order, [20, 21, 23, 70, 5])


@pytest.mark.parametrize("path", [*GALLERY, STORED], ids=lambda path: path.stem)
def test_the_gallery_plays_as_its_tables(path):
    scene = io.read_scene(path)
    for order in (scene.order, Order("steady")):
        assert_plays_as_tables(scene, order, [9, 10, 40])


@pytest.mark.parametrize("order", ORDERS, ids=repr)
def test_large_frames_are_the_same_on_any_threads(every_runtime, order):
    effects = [SMOKE.replace(rate=rate, emitter_id=9 - rate // 10_000) for rate in (80_000, 20_000)]
    player, sort = io.Scene(effects).player(order), order.start()
    for frame in (20, 21):
        table = io.Scene(effects).at(frame)
        sprites, draws = player.frame(partsort.frame_time_us(frame, 24), CAMERA)
        assert_same(sprites["z"], table["z"])
        assert_same(draws["row"] if order.kind != "crossfade" else draws, sort(table, CAMERA))


def test_the_default_order_is_the_scenes_or_else_the_exact_one():
    scene, table = io.Scene(SMOKE), SMOKE.at(SECOND)
    exact = partsort.sort_particles(table, camera=CAMERA)
    assert_same(scene.player().frame(SECOND, CAMERA)[1]["row"], exact)
    faded = scene.replace(order=Order("crossfade", depth_step=0.2))
    for player in (faded.player(), faded.player("crossfade")):
        assert_same(player.frame(SECOND, CAMERA)[1], partsort.crossfade(table, 0.2, camera=CAMERA))
    assert repr(faded.player("steady")) == "<Player of a scene, by Order('steady')>"


def test_a_function_orders_a_player_but_cannot_be_packed():
    def youngest_first(table, camera):
        return np.argsort(table["age_us"])

    scene = io.Scene(SMOKE, order=youngest_first)
    sprites, draws = scene.player().frame(SECOND, CAMERA)
    assert_same(draws["row"], np.arange(len(sprites))[::-1])
    with pytest.raises(ValueError, match=r"\(youngest_first\) runs only in Python"):
        scene.pack()


@pytest.mark.parametrize("order", ORDERS, ids=repr)
def test_given_instances_stand_in_for_the_scenes_and_may_move(order):
    scene = io.Scene([SMOKE, SMOKE.replace(emitter_id=1)], instances={"x": [50]})
    player, sort = scene.player(order), order.start()
    for frame, ids in enumerate([[3], [9, 3], [], [9, 2**21 - 1, 0]], 20):
        instances = {"id": np.int64(ids), "x": np.int64(ids) % 5 + frame / 50}
        table = scene.replace(instances=instances).at(frame)
        sprites, draws = player.frame(scene.time_us(frame), CAMERA, instances=instances)
        assert_same(sprites["x"], table["x"])
        assert_same(draws, as_draws(sort(table, CAMERA)))
    with pytest.raises(ValueError, match="column 'id'"):
        player.frame(0, CAMERA, instances={"x": [1]})


def test_an_instance_may_outlive_32_bit_ids():
    effect = SMOKE.replace(rate=1000)
    scene = io.Scene(effect, instances={"id": [0, 5], "seed": 0, "z": [0, 0.5]})
    player, sort = scene.player("steady"), Order("steady").start()
    for time_us in range(2**32 * 1000 - 50_000, 2**32 * 1000 + 90_000, 30_000):
        near = effect.at(time_us)
        sprites, draws = player.frame(time_us, CAMERA)
        table = {axis: sprites[axis] for axis in "xyz"}
        table |= {"id": np.tile(near["id"], 2), "emitter_id": np.repeat([0, 5], len(near))}
        assert_same(sprites["x"], np.tile(near["x"], 2))
        assert_same(draws["row"], sort(table, CAMERA))
    with pytest.raises(OverflowError, match=r"2\*\*32"):
        scene.at(time_us * 24 // SECOND)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_a_player_copies_with_its_history(clone):
    scene = io.Scene([SMOKE, SMOKE.replace(emitter_id=1)], instances={"x": [0, 1]})
    player, fresh = (scene.player(Order("steady", tolerance=1)) for _ in range(2))
    player.frame(SECOND, CAMERA)
    twin = clone(player)
    draws = player.frame(SECOND + 50_000, CAMERA)[1]
    assert_same(twin.frame(SECOND + 50_000, CAMERA)[1], draws)
    assert not np.array_equal(fresh.frame(SECOND + 50_000, CAMERA)[1], draws)


@pytest.mark.parametrize(
    ("effect", "order", "error", "message"),
    [
        (SMOKE.replace(max_particles=500), "steady", ValueError, "max_particles=500"),
        (
            SMOKE.replace(acceleration=(3e38,) * 3, lifetime_us=9 * SECOND),
            "steady",
            OverflowError,
            "does not fit float32",
        ),
        (
            SMOKE.replace(velocity=(0, 0, 1e3)),
            Order("buckets", depth_step=1e-7),
            OverflowError,
            "outside int32",
        ),
        (
            SMOKE.replace(velocity=(0, 0, 1e3)),
            Order("crossfade", depth_step=1e-7),
            OverflowError,
            "outside int32",
        ),
    ],
)
def test_a_frame_that_fails_says_why_and_changes_nothing(effect, order, error, message):
    player, untroubled = (io.Scene(effect).player(order) for _ in range(2))
    for each in (player, untroubled):
        each.frame(50_000, CAMERA)
    with pytest.raises(error, match=message):
        player.frame(5 * SECOND, CAMERA)
    assert_same(player.frame(60_000, CAMERA)[1], untroubled.frame(60_000, CAMERA)[1])


def test_bad_arguments_are_named():
    player = io.Scene(SMOKE).player()
    with pytest.raises(TypeError, match="camera"):
        player.frame(0, (0, 0, 1))
    with pytest.raises((TypeError, ValueError), match="time_us"):
        player.frame(0.5, CAMERA)
    with pytest.raises(ValueError, match="needs a depth_step"):
        io.Scene(SMOKE).player("crossfade")
    with pytest.raises(ValueError, match="at most 2,048 effects"):
        io.Scene([burst(1, emitter_id=number) for number in range(2049)]).player()


def test_concurrency_of_one_player():
    player = io.Scene(SMOKE.replace(rate=30_000)).player()
    expected, results = player.frame(SECOND, CAMERA)[1].tobytes(), []

    def play():
        for time_us in (SECOND, SECOND // 2, SECOND):
            draws = player.frame(time_us, CAMERA)[1]
        results.append(draws.tobytes())

    threads = [threading.Thread(target=play) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [expected] * 4


def test_render_frames_draws_what_the_table_would_give(folder):
    scene = io.read_scene(STORED)
    viz.render_frames(scene, "played.png", frames=30, size=(160, 120))
    table, camera = scene.at(30), scene.camera_at(30)
    looks = {effect.emitter_id: effect.look for effect in scene.effects}
    order = scene.order.start()(table, camera)
    expected = viz.render(table, camera, size=(160, 120), order=order, look=looks, display="srgb")
    assert_same(np.asarray(Image.open("played.png")), np.asarray(expected))


# ---- The file ----


def test_a_shared_parent_and_a_shared_texture_are_packed_once():
    pixels = np.full((64, 64, 4), 200, np.uint8)
    children = [
        burst(1, parent=SMOKE.replace(), emitter_id=number, look=Look(pixels, aspect=number))
        for number in (1, 2)
    ]
    packed = io.Scene([SMOKE, *children]).pack()
    assert struct.unpack_from("<8s3q16sq", packed) == (
        *(b"partsort", 2, len(packed) - 32, zlib.adler32(packed[32:])),
        *(b"effects".ljust(16, b"\0"), 3),
    )
    assert packed.count(pixels.tobytes()) == 1


def test_a_file_that_is_cut_damaged_or_newer_gets_a_sentence():
    packed = io.read_scene(STORED).pack()
    for size in range(0, len(packed), 7):
        with pytest.raises(ValueError, match="cut short"):
            _core.load_scene(packed[:size])
    for place in range(32, len(packed), 7):
        with pytest.raises(ValueError, match="damaged"):
            _core.load_scene(packed[:place] + bytes([packed[place] ^ 4]) + packed[place + 1 :])
    with pytest.raises(ValueError, match="newer release"):
        _core.load_scene(packed[:8] + b"\3" + packed[9:])
    with pytest.raises(ValueError, match="not a .pscene"):
        _core.load_scene(STORED.read_bytes())


def test_export_writes_the_packed_scene(command):
    scene, path = io.read_scene(STORED), STORED.as_posix()
    assert command(f"export {path} -o out/a.pscene")[0] == 0
    assert Path("out/a.pscene").read_bytes() == scene.pack()
    assert command(f"export {path} -o b.PSCENE --order steady --set swirl.seed=3")[0] == 0
    changed = io.read_scene(STORED, overrides={"swirl.seed": 3})
    assert (
        Path("b.PSCENE").read_bytes()
        == changed.replace(order=Order("steady", metric="radial")).pack()
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("{scene} -o a.ply", "is a .pscene file"),
        ("{scene} -o a.pscene --order buckets", "needs a depth_step"),
        ("{cache} -o a.pscene", "is a cache"),
        ("missing.toml -o a.pscene", "missing.toml"),
    ],
)
def test_export_refuses_in_a_line_and_writes_nothing(command, folder, words, message):
    cache = DATA / "stored" / "v1" / "cache.0012.ply"
    code, _, error = command(
        "export " + words.format(scene=STORED.as_posix(), cache=cache.as_posix())
    )
    assert (code, error.count("\n"), list(folder.iterdir())) == (2, 1, [])
    assert message in error


def test_get_include_has_what_an_engine_builds_from():
    names = {path.name for path in Path(partsort.get_include()).iterdir()}
    assert names >= {"partsort.h", "partsort.c", "sprites.glsl", "CMakeLists.txt", "scene"}
