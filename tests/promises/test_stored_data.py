"""Stored data keeps opening. The files in data/stored are never written again."""

import pickle
import shutil
import zlib
from fractions import Fraction

import numpy as np
import pytest
from support import DATA, assert_same_table

import partsort
from partsort import io

STORED = DATA / "stored" / "v1"
NEAR_TIE = {"id": [1, 2], "emitter_id": 7, "view_depth": [5.0, 5.002]}
# What the samples in v2 were written from.
POSITION = {"x": [1.5, -2, 0.25], "y": [2, 0.5, -8], "z": [3, -4, 0.75]}
BYTES = {"red": [200, 0, 255], "green": [20, 128, 255], "blue": [30, 64, 0]}
ID_AND_SIZE = {"id": [7, 9, 8], "size": [0.75, 1.5, 3]}
POINTS = POSITION | BYTES | ID_AND_SIZE
USD_POINTS = POINTS | {name: np.float32(BYTES[name]) / np.float32(255) for name in BYTES}
RGBA = np.array([[1, 0.5, 0.25, 1], [0, 0.25, 1, 0.5], [0.75, 0, 0, 0.25]])
SIGMAS = [0.125, 0.25, 0.5]
SPLATS = (
    POSITION
    | BYTES
    | dict.fromkeys(("scale_x", "scale_y", "scale_z"), SIGMAS)
    | dict.fromkeys(("alpha", "rot_w"), [255] * 3)
    | dict.fromkeys(("rot_x", "rot_y", "rot_z"), [128] * 3)
)


@pytest.fixture(params=["v1", "v2"])
def load(request):
    return lambda name: pickle.loads(
        (STORED.parent / request.param / f"{name}.pickle").read_bytes()
    )


@pytest.mark.parametrize("path", sorted(STORED.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_newer_pickle_is_refused(path):
    value = pickle.loads(path.read_bytes())
    with pytest.raises(ValueError, match="newer partsort"):
        value.__setstate__(value.__getstate__() | {"version": 99})


def test_a_version_1_scene_with_a_usd_camera(folder):
    pytest.importorskip("pxr.Usd")
    (folder / "a.usda").write_text('#usda 1.0\ndef Camera "eye" {}\n')
    camera = pickle.loads(b"cpartsort.io._usd\nUsdCamera\n(Va.usda\nV/eye\ntR.")
    assert camera.at(1).forward == (0, 0, -1)


def test_sorters(load):
    plain, steady = load("TransparentParticleSorter"), load("SteadySorter")
    assert (plain.active["id"].tolist(), plain.buckets.tolist(), plain.bad_rows.tolist()) == (
        [2, 1],
        [500, 100],
        [0, 1],
    )
    assert (steady.tolerance, steady.sort(NEAR_TIE).tolist()) == (0.01, [0, 1])


def test_emitter(load):
    emitter = load("Emitter")
    assert (emitter.clock_us, emitter.dropped, emitter.max_births) == (250_000, 2, 99)
    assert emitter.step(300_000).tolist() == [(13, 275_000, 25_000)]
    emitter.reset()
    assert emitter.step(100_000).tolist() == [(1, 100_000, 0)]


def test_values(load):
    assert load("Camera") == partsort.Camera((1, 2, 3), (0, 1, -1), up=(0, 0, 1), fov_y_deg=30)
    assert load("KeyLayout") == partsort.BLEND_SAFE_LAYOUT
    assert load("Schedule") == partsort.Schedule(
        [(0, Fraction(1, 3)), (9, 0)], interpolation="linear", bursts=[(1, 2)], loop_us=10
    )
    assert load("Trajectory").position_at([5, 19, 20])[:, 0].tolist() == [0.5, 1, 9]
    assert load("Effect").at(250_000)[["id", "x", "size", "emitter_id"]].tolist() == [
        (1, 12, 0.75, 4),
        (2, 10, 0.25, 4),
    ]
    assert load("Scene").at(12).tobytes() == io.read_scene(STORED / "scene.toml").at(12).tobytes()


@pytest.mark.parametrize("extension", ["ply", "csv", "npy", "usdc"])
def test_the_scene_still_bakes_to_the_written_cache(folder, extension):
    if extension == "usdc":
        pytest.importorskip("pxr.Usd")
    io.bake(STORED / "scene.toml", "fresh.npy", frames=12)
    fresh, stored = io.read_points("fresh.npy"), io.read_points(STORED / f"cache.0012.{extension}")
    assert len(stored.dtype.names) == 15
    assert len(stored) > 10
    assert_same_table(stored[list(fresh.dtype.names)], fresh)


def test_a_usd_cache_with_additions_for_hosts():
    pytest.importorskip("pxr.Usd")
    path = STORED.parent / "v2" / "cache.usda"
    assert io.audit_files(path)["frame"].tolist() == [1, 2]
    points = io.read_points(path, frame=1.5)
    names = ["x", "y", "z", "id", "emitter_id", "R", "G", "B"]
    assert sorted(points.dtype.names) == sorted(names)
    assert points[names].tolist() == [(-9, 0, 0.5, 7, 0, 65535, 0, 0), (9, 0, 0.5, 7, 1, 0, 0, 0)]
    assert points["R"].dtype == "u2"


def test_a_point_cache_for_unity():
    points = io.read_points(STORED.parent / "v2" / "cache.pcache")
    assert points[["x", "y", "z", "id", "age"]].tolist() == [(1.5, 2, 3, 7, 0.25)]


def read_v2(name, **options):
    if ".usd" in name:
        pytest.importorskip("pxr.Usd")
    return io.read_points(STORED.parent / "v2" / name, **options)


def assert_has_just(points, expected):
    assert sorted(points.dtype.names) == sorted(expected)
    assert_same_table(points[list(expected)], expected)


WRITTEN_FROM = {
    "ascii.ply": POINTS,
    "big_endian.ply": POINTS,
    "ascii.pcache": POINTS,
    "shuffled.pcache": POINTS,
    "points.tsv": POINTS,
    "points.txt": POINTS,
    "points.xyz": POINTS,
    "bare.xyz": POSITION,
    "points.pts": POSITION | BYTES | {"intensity": [0, 0, 0]},
    "points.splat": SPLATS,
    "points.usd": USD_POINTS,
    "far.usda": {"x": [1e7 + 0.25, 1e7 + 1.5], "y": [0, 1], "z": [2, 3]},
    "text.csv": POSITION | {"name": ["=1+1", 'a, "b"', "007"]},
    "color_vector.csv": POSITION | {"color": RGBA},
    "color_vector.pcache": POSITION | dict(zip([*BYTES, "alpha"], RGBA.T, strict=True)),
    "color_vector.ply": POSITION | {f"color_{i}": RGBA[:, i] for i in range(4)},
}


@pytest.mark.parametrize("name", WRITTEN_FROM)
def test_every_format_and_encoding_opens_whole(name):
    assert_has_just(read_v2(name), WRITTEN_FROM[name])


def test_a_splat_written_as_ply():
    points = read_v2("splat.ply")
    trained = {
        **{
            f"f_dc_{i}": (np.array(levels) / 255 - 0.5) * 2 * np.sqrt(np.pi)
            for i, levels in enumerate(BYTES.values())
        },
        **{f"scale_{i}": np.log(SIGMAS) for i in range(3)},
        **{f"rot_{i}": part for i, part in enumerate([127 / 128, 0, 0, 0])},
        "opacity": np.log(254.75 / 0.25),
    }
    assert sorted(points.dtype.names) == sorted(SPLATS | trained)
    assert_same_table(points[list(SPLATS)], SPLATS)
    for name, expected in trained.items():
        np.testing.assert_allclose(points[name], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "particles"), [("crossfade.ply", POINTS), ("crossfade.usda", USD_POINTS)]
)
def test_a_cross_faded_cache(name, particles):
    draws = {column: np.take(values, [1, 2, 1, 0, 2, 0]) for column, values in particles.items()}
    draws["fade_start"] = [0.5, 0.6875, 0, 0.25, 0, 0]
    draws["fade_end"] = [1, 1, 0.5, 1, 0.6875, 0.25]
    assert_has_just(read_v2(name), draws)


@pytest.mark.parametrize("name", ["animated.usda", "animated.usdc"])
def test_an_animated_usd_file_with_in_between_samples(name):
    for frame in (1, 2, 3, 4):
        z = (-1) ** frame
        rows = [(frame, 0, z, 7), (-frame, 1, -z, 9)]
        assert read_v2(name, frame=frame).tolist() == sorted(rows, key=lambda row: row[2])
    assert read_v2(name, frame=1.5).tolist() == [(1.5, 0, 0, 7), (-1.5, 1, 0, 9)]
    camera = partsort.Camera((0, 0, 10), (0, 0, -1))
    audit = io.audit_files(STORED.parent / "v2" / name, camera=camera)
    assert audit["frame"].tolist() == [1, 2, 3, 4]


V3 = STORED.parent / "v3"
EYE = partsort.Camera((0, 1, 8), (0, 0, -1))


pickled_by_numpy_2 = pytest.mark.skipif(
    np.__version__.startswith("1."), reason="NumPy 1 cannot load these arrays, as the manual says"
)


@pickled_by_numpy_2
def test_a_version_3_scene_as_a_file_a_pickle_and_a_cache():
    scene, cache = pickle.loads((V3 / "Scene.pickle").read_bytes()), V3 / "cache.0030.ply"
    from_file = io.read_scene(
        V3 / "scene.toml"
    )  # whose effects have names, as pickles then had not
    unnamed = [effect.replace(name=None) for effect in from_file.effects]
    assert scene.pack() == from_file.replace(effects=unnamed).pack()
    assert scene.order == partsort.Order(
        "crossfade", depth_step=0.25, band=0.5, pivot=(0, 1, 0), metric="radial"
    )
    live, stored = scene.at(30), io.read_points(cache)
    rows = scene.order.start()(live, scene.camera_at(30))["row"]
    assert len(rows) == 88
    names = [name for name in live.dtype.names if not name.startswith("orient_")]
    assert_same_table(stored[names], live[rows][names])


def test_frames_from_before_the_corrections_are_baked_again(folder):
    shutil.copytree(V3, "copy")
    for written in (2, 0):
        paths = io.bake("copy/scene.toml", "copy/cache.####.ply", frames="30-31", resume=True)
        assert len(paths) == written


@pytest.mark.parametrize("name", ["instances.usdc", "instances.pcache"])
def test_version_4_caches_give_back_the_ids_of_instances(name):
    if ".usd" in name:
        pytest.importorskip("pxr.Usd")
    points = io.read_points(STORED.parent / "v4" / name)
    assert points[["id", "instance", "x"]].tolist() == [(5 * 2**32 + 3, 5, 1.5), (9, 0, -2)]


@pickled_by_numpy_2
def test_a_pickled_player_goes_on_from_its_history():
    stored = pickle.loads((V3 / "Player.pickle").read_bytes())
    scene = io.read_scene(V3 / "scene.toml")
    player = scene.player(partsort.Order("steady", tolerance=1))
    player.frame(1_000_000, scene.camera_at(0))
    assert stored.frame(1_100_000, EYE)[1].tobytes() == player.frame(1_100_000, EYE)[1].tobytes()


def test_a_version_1_pscene_plays_with_the_same_bits():
    """tests/c/stored_scene.c checks the same sum on other CPUs."""
    core = partsort._core
    player = core.make_player(core.load_scene((V3 / "scene.pscene").read_bytes()))
    types = partsort.SPRITE, partsort.DRAW
    _, sprites, draws, count = core.play_frame(
        player, 1_250_000, EYE.eye, EYE.forward, None, *types
    )
    assert zlib.crc32(sprites.tobytes() + draws[:count].tobytes()) == 0x56858894


def test_every_machine_packs_the_same_bytes():
    """The sample is a version 2 .pscene, which is the version that goes with version 4 pickles."""
    scene = io.read_scene(V3 / "scene.toml").override({"swirl.look.soft": 0.5})
    assert scene.pack() == (DATA / "stored" / "v4" / "scene.pscene").read_bytes()


def test_stored_ribbons_axes_tumbles_and_bounces_play_as_their_scene_file_does():
    stored, camera = DATA / "stored" / "v4", partsort.Camera((0, 1, 5), (0, 0, -1))
    scene = io.read_scene(stored / "ribbons.toml")
    sprites = partsort.Player(stored / "ribbons.pscene").frame(1_900_000, camera)[0]
    assert set(sprites["look"]) == {0, 1, 2}
    assert sprites.tobytes() == scene.player().frame(1_900_000, camera)[0].tobytes()
