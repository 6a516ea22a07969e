"""Every job takes every source, and asks for its order in the same words."""

import inspect
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, assert_same_table

import partsort
from partsort import Camera, Effect, Order, io

CAMERA = Camera.look_at((0, 1, 9), (0, 1, 0))
SMOKE = Effect(40, lifetime_us=10**6, velocity=(0, 1, 0), velocity_spread=1, size=1)
SCENE = io.Scene(SMOKE, camera=CAMERA, frames="0-3", start_frame=-24)
TABLES = [SCENE.at(frame) for frame in range(4)]
FADE = Order("crossfade", depth_step=0.3, band=0.5)
SCENE_FILE = """
fps = 24
start_frame = -24
frames = "0-3"
camera = { eye = [0, 1, 9], target = [0, 1, 0] }
[[effect]]
name = "smoke"
rate = 40
lifetime = 1
velocity = [0, 1, 0]
velocity_spread = 1
size = 1
"""


def write_scene(sort=""):
    Path("a.toml").write_text(f"{SCENE_FILE}[sort]\n{sort}")
    return "a.toml"


def baked(source, **options):
    return [io.read_points(path).tobytes() for path in io.bake(source, "out/a.#.npy", **options)]


@pytest.fixture(params=["scene", "scene file", "list", "dicts", "function", "sequence", "usd"])
def source(request, folder):
    if request.param in ("sequence", "usd"):
        name = "in.#.npy" if request.param == "sequence" else "in.usdc"
        if request.param == "usd":
            pytest.importorskip("pxr.Usd")
        io.bake(TABLES, name)
        return name
    return {
        "scene": SCENE,
        "scene file": write_scene(),
        "list": TABLES,
        "dicts": tuple({name: table[name] for name in table.dtype.names} for table in TABLES),
        "function": SCENE.at,
    }[request.param]


def test_every_job_takes_every_source(source):
    viz = pytest.importorskip("partsort.viz")
    job = {"frames": "0-3", "camera": CAMERA}
    expected = [table[partsort.sort_particles(table, camera=CAMERA)] for table in TABLES]
    for path, table in zip(io.sort_files(source, "a.#.npy", **job), expected, strict=True):
        assert_same_table(io.read_points(path)[list(table.dtype.names)], table)
    for path, table in zip(io.bake(source, "b.#.npy", frames="0-3"), TABLES, strict=True):
        assert_same(np.sort(io.read_points(path)["x"]), np.sort(table["x"]))
    assert io.audit_files(source, **job)["count"].tolist() == list(map(len, TABLES))
    pictures = viz.render_frames(source, "a.#.png", order="exact", size=(32, 24), **job)
    image = pytest.importorskip("PIL.Image")
    assert_same(image.open(pictures[3]), viz.render(expected[3], CAMERA, size=(32, 24)))
    assert viz.view(source, **job).frame == 0


def test_a_simulation_is_saved_in_one_line(folder):
    pytest.importorskip("pxr.Usd")
    steps = np.random.default_rng(0).normal(size=(5, 3, 3)).astype("f4")
    for source in (steps, list(steps), steps.tolist()):
        assert io.bake(source, "a.usdc") == [Path("a.usdc")]
        assert_same(partsort.positions(io.read_points("a.usdc", frame=4)), steps[4])


def test_a_stepped_function_is_called_once_a_frame_in_order_even_with_workers(folder):
    state = {"id": np.arange(2), "x": np.zeros(2), "y": 0.0, "z": 0.0}

    def step(frame):
        state["x"] += frame
        return state

    with ThreadPoolExecutor(2) as pool:
        paths = io.bake(step, "a.#.npy", frames="1-4", executor=pool)
    assert [io.read_points(path)["x"][0] for path in paths] == [1, 3, 6, 10]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (7, {}, "the source must be a table, .* not int"),
        (iter(TABLES), {}, "not list_iterator"),
        (SCENE.at, {}, "say which frames of the function"),
        (SMOKE, {}, "say which frames of the effect"),
        (lambda frame: None, {"frames": 1}, "the function, frame 1: its result must be a table"),
        (TABLES, {"frames": "2-9"}, "frames of this list are 0 to 3"),
        (TABLES, {"order": "exact"}, "a camera is needed"),
        (SCENE, {"order": 7}, "order must be an Order, a kind's name, or"),
        (SCENE, {"order": "crossfade"}, "needs a depth_step"),
        (SCENE, {"order": "exact", "band": 99}, "band must"),
        (SCENE, {"steady": 1}, "unexpected keyword"),
    ],
)
def test_a_bad_source_or_order_is_refused_in_a_line_and_nothing_is_written(
    folder, source, options, message
):
    with pytest.raises((ValueError, TypeError), match=message) as caught:
        io.bake(source, "a.#.ply", **options)
    assert len(str(caught.value)) < 200
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("order", "keys"),
    [
        (Order("buckets", depth_step=2), "depth_step = 2"),
        (Order("steady", tolerance=3), "steady = 3"),
        (FADE, "crossfade = 0.3\nband = 0.5"),
    ],
)
def test_every_spelling_of_an_order_gives_the_same_frames(command, order, keys):
    settings = {name: value for name, value in order.__getstate__().items() if name != "version"}
    kind = settings.pop("kind")
    expected = baked(SCENE, order=order)
    assert expected != baked(SCENE)
    assert expected == baked(SCENE, order=kind, **settings)
    assert expected == baked(SCENE, order=order.start())
    assert baked(SCENE.replace(order=order)) == (baked(SCENE) if kind == "crossfade" else expected)
    new_keys = "\n".join([f'order = "{kind}"', *(f"{k} = {v}" for k, v in settings.items())])
    assert io.read_scene(write_scene(keys)).order == order
    assert io.read_scene(write_scene(new_keys)).order == order
    flags = " ".join(f"--{k.replace('_', '-')} {v}" for k, v in settings.items())
    assert command(f"bake {write_scene()} -o b.#.npy --order {kind} {flags}")[::2] == (0, "")
    assert io.read_points("b.3.npy").tobytes() == expected[3]


def test_loose_settings_amend_the_order_in_use(folder):
    faded = SCENE.replace(order=FADE)
    narrow = Order("crossfade", depth_step=0.3, band=0.1)
    assert baked(faded, band=0.1) == baked(faded, order=narrow) != baked(faded, order=FADE)
    assert baked(faded, order="crossfade") == baked(faded, order=FADE)
    assert baked(faded) == baked(SCENE, order="exact")
    assert baked(faded, depth_step=1) == baked(SCENE, order="crossfade", depth_step=1, band=0.5)
    assert baked(SCENE, order=FADE, band=0.1) == baked(SCENE, order=narrow)


@pytest.mark.parametrize("order", [None, "exact", Order("exact"), partsort.sort_particles])
def test_every_job_refuses_a_setting_that_its_order_does_not_take(folder, order):
    viz = pytest.importorskip("partsort.viz")
    for job in (
        partial(io.bake, SCENE, "a.#.npy", order=order),
        partial(io.sort_files, SCENE, "a.#.npy", order=order),
        partial(viz.render_frames, SCENE, "a.#.png", order=order),
        partial(viz.view, SCENE, orders=order),
        partial(viz.compare_orders, SCENE, order),
    ):
        with pytest.raises(ValueError, match=r'depth_step is for .* give order="buckets"'):
            job(depth_step=0.5)
    assert os.listdir() == []


def test_an_audit_has_its_own_use_for_a_metric():
    unsorted = SCENE.replace(order="rows")
    by_view, radial = (io.audit_files(unsorted, metric=metric) for metric in ("view", "radial"))
    assert (by_view["worst_inversion"] != radial["worst_inversion"]).any()


def test_a_metric_alone_chooses_no_kind(folder):
    scene = io.read_scene(write_scene('metric = "radial"'))
    assert scene.order is None
    assert baked(scene) == baked(SCENE, metric="radial") != baked(SCENE)
    steady = {"order": "steady", "tolerance": 0}
    assert baked(scene, **steady) == baked(SCENE, **steady, metric="radial")
    assert baked(scene, metric="view") == baked(SCENE)


def test_a_function_gets_the_camera_as_it_asks(folder):
    by_position = lambda table, eye: partsort.sort_particles(table, camera=eye).tolist()  # noqa: E731
    sorter = partsort.TransparentParticleSorter(None)
    for order in (by_position, partsort.sort_particles, sorter.sort):
        assert baked(SCENE, order=order) == baked(SCENE)
    with pytest.raises(ValueError, match="no place for fade_start"):
        io.bake(SCENE, "a.#.splat", order=FADE.start())
    for order in (partsort.SteadySorter(1).sort, Order("steady").start()):
        with pytest.raises(ValueError, match="frames in sequence"), ThreadPoolExecutor(1) as pool:
            baked(SCENE, order=order, executor=pool)


def test_a_scene_is_a_value_whose_replace_keeps_the_rest(folder):
    scene = io.read_scene(write_scene("steady = 2"))
    changed = scene.replace(fps=48, up_axis="Z", meters_per_unit=0.5)
    assert (changed.fps, changed.up_axis, changed.meters_per_unit) == (48, "Z", 0.5)
    assert (changed.order, changed.frames) == (Order("steady", tolerance=2), (0, 1, 2, 3))
    assert (changed.camera_at(0), scene.fps, scene.replace(order=None).order) == (CAMERA, 24, None)
    with pytest.raises(AttributeError):
        scene.order = None
    assert baked(scene.replace(order=FADE.start())) == baked(scene, order=FADE)


CRANE = """#usda 1.0
(timeCodesPerSecond = 30)
def Camera "eye" {
    double3 xformOp:translate.timeSamples = { 24: (0, 1, 9), 30: (50, 1, 9) }
    uniform token[] xformOpOrder = ["xformOp:translate"]
}"""


@pytest.mark.parametrize(("fps", "code"), [(None, 24), (24, 30)])
def test_every_job_reads_a_usd_camera_at_the_same_time(folder, fps, code):
    pytest.importorskip("pxr.Usd")
    viz = pytest.importorskip("partsort.viz")
    Path("eye.usda").write_text(CRANE)
    io.write_points("a.24.ply", TABLES[0])
    seen = []

    def spy(table, camera):
        seen.append(camera)
        return np.arange(len(table))

    io.sort_files("a.##.ply", "b.##.ply", camera="eye.usda", order=spy, fps=fps)
    viz.render_frames("a.##.ply", "a.png", camera="eye.usda", order=spy, fps=fps, size=(8, 8))
    seen.append(viz.view("a.##.ply", camera="eye.usda", fps=fps).camera)
    assert seen == [io.read_camera("eye.usda", frame=code)] * 3


def test_bake_and_sort_files_are_one_job(command):
    pytest.importorskip("pxr.Usd")
    bake, sort_files = (
        list(inspect.signature(job).parameters.values())[1:] for job in (io.bake, io.sort_files)
    )
    assert bake == sort_files
    for frame, table in enumerate(TABLES):
        x = np.where(np.arange(len(table)) == 2, np.nan, table["x"])
        io.write_points(f"in.{frame}.npy", {"x": x, "y": table["y"], "z": table["z"]})
    flags = "--eye 0 1 9 --target 0 1 0 --quarantine --add-ids --fps 30 --up-axis Z --resume"
    for line in ("bake in.#.npy -o bake.usda", "sort in.#.npy -o sort.usda --jobs 2"):
        assert command(f"{line} {flags}")[0] == 0
    assert Path("bake.usda").read_bytes() == Path("sort.usda").read_bytes()
    assert sorted(io.read_points("bake.usda", frame=3)["id"])[:3] == [0, 1, 3]


def test_a_rate_that_only_marks_a_scenes_cache_is_warned_of(folder, caplog):
    assert baked(SCENE, fps=24) == baked(SCENE)
    assert not caplog.messages
    assert baked(SCENE, fps=30) == baked(SCENE)
    assert "--set fps=30" in caplog.text


def test_with_no_camera_bake_goes_by_id_and_sort_files_by_view_depth(folder):
    table = {"x": 0.0, "y": 0.0, "z": 0.0, "id": [2, 3, 1], "view_depth": [1.0, 3, 2]}
    for job, expected in ((io.bake, [1, 2, 3]), (io.sort_files, [3, 1, 2])):
        assert io.read_points(*job(table, "a.npy"))["id"].tolist() == expected


# ---- Overrides ----


def test_overrides_stand_in_for_a_files_keys(command):
    overrides = {"fps": 30, "smoke.rate": 450, "camera.eye": (0, 0, 5), "sort.band": 0.2}
    overrides |= {"effect.1.shape.disc": 2, "smoke.velocity": np.ones(3)}
    scene = io.read_scene(write_scene("crossfade = 0.3"), overrides=overrides)
    (smoke,) = scene.effects
    assert (scene.fps, scene.camera_at(0).eye, scene.order.band) == (30, (0, 0, 5), 0.2)
    assert (smoke.rate, smoke.shape) == (partsort.Schedule(450), partsort.Disc(2))
    assert io.read_scene("a.toml", overrides={"sort.order": "exact"}).order == Order("exact")
    flags = "--set smoke.rate=3 --set frames=1-2 --set sort.order=steady"
    assert command(f"bake a.toml -o a.#.npy {flags}")[1].startswith("wrote 2 files")
    assert len(io.read_points("a.2.npy")) == 3
    assert command(f"audit a.toml {flags}")[1].split()[-4] == "3"
    assert command(f"sort a.toml -o b.#.npy {flags}")[1].startswith("wrote 2 files")
    pytest.importorskip("partsort.viz")
    assert command(f"render a.toml -o a.#.png {flags}")[1].startswith("wrote 2 files")
    assert command(f"view a.toml -o a.html --no-open {flags}")[0] == 0


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("smok.rate=1", "'smok.rate': no effect has the name 'smok'; did you mean 'smoke'?"),
        ("smoke.rat=1", "unknown key 'rat'; did you mean 'rate'?"),
        ("smoke.rate=lots", "smoke.rate set: [[effect]] 1 (smoke): rate must be a number"),
        ("smoke.rate.x=1", "rate is not a table"),
        ("sort.band=1", 'band needs an order that uses it: order = "crossfade"'),
        ("effect.2.rate=1", "numbered from 1 to 1"),
        ("rate=1", "as in effect.1.rate"),
        ("smoke.velocity=0,1,0", "as in [0,1,0]"),
        ("fsp=1", "unknown key 'fsp'"),
        ("fps", "--set takes KEY=VALUE"),
        ("'fps=1\nframes=3'", "fps must be a number"),
    ],
)
def test_a_bad_override_is_refused_in_a_line_that_names_it(command, assignment, message):
    code, _, error = command(f"bake {write_scene()} -o a.#.ply --set {assignment}")
    assert (code, error.count("\n"), os.listdir()) == (2, 1, ["a.toml"])
    assert message in error


def test_a_cache_has_no_keys_to_set(command):
    assert "a.ply is not" in command("audit a.ply --set fps=1")[2]


# ---- Resuming ----


def resumed(source="a.toml", output="out/a.#.npy", **options):
    paths = io.bake(source, output, resume=True, **{"frames": "1-6"} | options)
    return [int(path.name.split(".")[1]) for path in paths]


@pytest.mark.parametrize(
    "change",
    [{"smoke.rate": 41}, {"fps": 25}, {"camera.eye": [1, 1, 9]}, {"sort.metric": "radial"}],
    ids=str,
)
def test_resuming_a_changed_scene_is_refused(folder, change):
    io.bake(write_scene(), "out/a.#.npy", frames="1-4")
    before = sorted(os.listdir("out"))
    with pytest.raises(ValueError, match="another scene, order or input"):
        resumed(io.read_scene("a.toml", overrides=change))
    assert sorted(os.listdir("out")) == before
    assert resumed() == [5, 6]


def test_a_sort_resumes_unless_an_option_has_changed(folder):
    sort = partial(io.sort_files, TABLES, "a.#.npy", camera=CAMERA, resume=True)
    sort(frames="0-1")
    for change in (
        {"add_ids": True},
        {"quarantine": True},
        {"camera": Camera((1, 1, 1), (1, 0, 0))},
    ):
        with pytest.raises(ValueError, match="would mix two versions"):
            sort(**change)
    assert sort() == [Path("a.2.npy"), Path("a.3.npy")]


def test_a_sort_over_a_bake_takes_its_stamp_away(folder):
    io.bake(SCENE, "out/a.#.npy", frames="1-2")
    io.sort_files(SCENE, "out/a.#.npy", frames="1", order="rows")
    assert resumed(SCENE, frames="1-2") == [1, 2]


def test_the_stamp_ignores_what_decides_no_frame(folder):
    io.bake(write_scene(), "out/a.#.npy", frames="1-4")
    Path("b.toml").write_text("# A note.\n" + SCENE_FILE.replace("0-3", "9").replace("smoke", "s"))
    assert resumed("b.toml", "out/a.%d.npy", frames="1-5") == [5]
    assert resumed(SCENE.replace(effects=SMOKE.replace(max_particles=999)), order="exact") == [6]


def test_frames_that_are_left_from_another_scene_or_are_empty_are_baked_again(folder):
    io.bake(SCENE.replace(fps=30), "out/a.#.npy", frames="1-5")
    io.bake(SCENE, "out/a.#.npy", frames="1-3")
    Path("out/a.2.npy").write_bytes(b"")
    assert resumed(SCENE) == [2, 4, 5, 6]
    assert resumed(SCENE) == []


def test_frames_with_no_stamp_are_baked_again(folder):
    for frame in (2, 5):
        io.write_points(f"out/a.{frame}.npy", TABLES[0])
    assert resumed(SCENE, frames="1-3") == [1, 2, 3]
    assert resumed(SCENE) == [4, 5, 6]


def test_one_usd_file_with_no_stamp_is_baked_again_with_all_its_frames(folder):
    pytest.importorskip("pxr.Usd")
    io.bake(SCENE.replace(fps=30).at, "a.usdc", frames="1-4")
    assert io.bake(SCENE, "a.usdc", frames="2-3", resume=True)
    assert len(io.read_points("a.usdc", frame=4)) == len(SCENE.at(4))


def test_two_frames_in_a_tuple_are_refused_but_a_scenes_own_are_not(folder):
    for refused in (SCENE.replace, partial(io.bake, SCENE, "a.#.npy")):
        with pytest.raises(ValueError, match='"1-48"'):
            refused(frames=(1, 48))
    pair = pickle.loads(pickle.dumps(SCENE.replace(frames=[1, 48]))).replace(fps=30)
    assert pair.frames == (1, 48)
    assert len(io.bake(SCENE, "a.#.npy", frames=pair.frames)) == 2
    assert len(io.bake(SCENE.replace(frames="3"), "b.#.npy", frames=io.Scene(SMOKE).frames)) == 1


def test_a_job_gives_each_note_once_and_none_for_bright_light(folder, caplog):
    pytest.importorskip("pxr.Usd")
    bright = SCENE.replace(effects=SMOKE.replace(color=(4, 2, 1)))
    io.bake(bright, "a.usdc", frames="1-9")
    assert not caplog.messages
    io.bake(bright, "a.#.pcache", frames="1-9")
    assert len(caplog.messages) == len(set(caplog.messages)) > 0


def test_a_bake_over_a_cache_with_no_stamp_vouches_only_for_its_own_frames(folder):
    io.bake(SCENE.at, "out/a.#.npy", frames="1-4")
    io.bake(SCENE, "out/a.#.npy", frames="1-2")
    assert resumed(SCENE) == [3, 4, 5, 6]


def test_a_bake_that_fails_before_it_writes_leaves_the_stamp(folder):
    io.bake(SCENE, "out/a.#.npy", frames="1-4")
    with pytest.raises(ZeroDivisionError):
        io.bake(lambda frame: 1 / 0, "out/a.#.npy", frames="1-4")
    with pytest.raises(ValueError, match="would mix two versions"):
        resumed(SCENE.replace(fps=30))
    assert resumed(SCENE) == [5, 6]


def test_a_stepped_simulation_is_replayed_when_it_is_resumed(folder):
    def simulation():
        steps = iter(range(99))
        return lambda frame: {"x": [next(steps)], "y": 0, "z": 0}

    io.bake(simulation(), "out/a.#.npy", frames="1-3")
    assert resumed(simulation()) == [1, 2, 3, 4, 5, 6]
    assert io.read_points("out/a.6.npy")["x"] == 5


def test_the_stamp_covers_tables_and_input_files(folder):
    io.bake(TABLES, "in.#.npy")
    for source, output in ((TABLES, "a.#.npy"), ("in.#.npy", "b.#.npy")):
        io.bake(source, output, frames="0-1")
        assert resumed(source, output, frames="0-2") == [2]
    io.write_points("in.1.npy", TABLES[0])
    for source, output in ((TABLES[::-1], "a.#.npy"), ("in.#.npy", "b.#.npy")):
        with pytest.raises(ValueError, match="would mix two versions"):
            resumed(source, output, frames="0-3")


def test_one_usd_file_is_resumed_only_for_its_own_scene(folder):
    pytest.importorskip("pxr.Usd")
    io.bake(SCENE, "a.usdc", frames="1-2")
    with pytest.raises(ValueError, match="would mix two versions"):
        io.bake(SCENE.replace(up_axis="Z"), "a.usdc", frames="3-4", resume=True)
    io.bake(SCENE, "a.usdc", frames="3-4", resume=True)
    assert io.audit_files("a.usdc")["frame"].tolist() == [1, 2, 3, 4]
