import itertools

import numpy as np
import pytest
from support import RELEASED_SCENES, assert_same, without_clear_colors

import partsort
from partsort import Camera, io

viz = pytest.importorskip("partsort.viz")
Image = pytest.importorskip("PIL.Image")

SIZE = (48, 32)
CAMERA = Camera.look_at((0, 1, 4), (0, 0.5, 0))
SMOKE = partsort.Effect(
    60,
    lifetime_us=10**6,
    velocity=(0, 1, 0),
    velocity_spread=0.6,
    size=0.9,
    color=[(0, (1, 0.8, 0, 0.9)), (1, (0, 0.2, 1, 0.6))],
)


def at(frame):
    return SMOKE.at(partsort.frame_time_us(frame, 24))


@pytest.mark.parametrize(
    ("order", "sort"),
    [
        ("rows", lambda table: None),
        ("exact", lambda table: partsort.sort_particles(table, camera=CAMERA)),
        ("buckets", lambda table: partsort.sort_particles(table, 0.5, camera=CAMERA)),
        ("crossfade", lambda table: partsort.crossfade(table, 0.5, camera=CAMERA, pivot=(0, 0, 0))),
        (lambda table, camera: np.argsort(table["x"]), lambda table: np.argsort(table["x"])),
    ],
)
def test_each_frame_is_the_picture_of_its_order(folder, order, sort):
    settings = {
        "buckets": {"depth_step": 0.5},
        "crossfade": {"depth_step": 0.5, "pivot": (0, 0, 0)},
    }
    how = {"camera": CAMERA, "size": SIZE, **settings.get(order, {})}
    paths = viz.render_frames(SMOKE, "a.##.png", order=order, frames="20-21", **how)
    assert [path.name for path in paths] == ["a.20.png", "a.21.png"]
    for frame, path in enumerate(paths, 20):
        assert_same(
            Image.open(path), viz.render(at(frame), CAMERA, size=SIZE, order=sort(at(frame)))
        )


def test_a_steady_order_keeps_its_history(folder):
    viz.render_frames(SMOKE, "a.#.png", camera=CAMERA, frames="5-9", size=SIZE, tolerance=9)
    sorter = partsort.SteadySorter(9)
    for frame in range(5, 10):
        sorter.sort(at(frame), camera=CAMERA)
    assert_same(Image.open("a.9.png"), viz.render(sorter.active, CAMERA, size=SIZE))


def test_a_sheet_has_alpha_and_runs_across_from_the_top_left(folder):
    tables = [at(frame) for frame in (6, 12, 18)]
    viz.render_frames(tables, "a.png", camera=CAMERA, order="rows", size=SIZE, sheet=(2, 2))
    cells = without_clear_colors(Image.open("a.png")).reshape(2, 32, 2, 48, 4).swapaxes(1, 2)
    for cell, table in zip([cells[0, 0], cells[0, 1], cells[1, 0]], tables, strict=True):
        assert_same(
            cell, without_clear_colors(viz.render(table, CAMERA, size=SIZE, background=None))
        )
    assert not cells[1, 1].any()


def test_the_clear_pixels_of_a_sheet_take_the_nearest_colour(folder):
    dot = {"x": [0.0], "y": 0.0, "z": 0.0, "size": 0.5, "red": 0.0, "green": 0.0, "blue": 0.0}
    dots = [dot | {"red": 1.0}, dot | {"x": [0.8], "green": 1.0}, dot | {"y": 1.0, "blue": 1.0}]
    viz.render_frames(dots, "a.png", camera=CAMERA, size=SIZE, sheet=(2, 2), display="raw")
    sheet = np.asarray(Image.open("a.png"))
    drawn = np.argwhere(sheet[..., 3])
    assert len({tuple(sheet[y, x, :3]) for y, x in drawn}) == 3
    for place in np.argwhere(sheet[..., 3] == 0)[::7]:
        steps = np.abs(drawn - place).sum(axis=1)
        nearest = [sheet[y, x].tolist()[:3] for y, x in drawn[steps == steps.min()]]
        assert sheet[place[0], place[1]].tolist()[:3] in nearest


def test_up_turns_the_picture_over(command):
    io.write_points("a.npy", {"x": 0.0, "y": [1.0, -1], "z": 0.0, "size": [1, 0.2]})
    for up, large_is_on_top in (("y", True), ("-y", False)):
        assert command(f"render a.npy -o a.png --size 48 48 --up {up}")[0] == 0
        top, bottom = np.split(np.asarray(Image.open("a.png"), int), 2)
        assert (top.sum() > bottom.sum()) == large_is_on_top


def test_a_scene_and_its_caches_give_the_same_gif(command):
    scene, view = (RELEASED_SCENES / "campfire.toml").as_posix(), "--eye 0 1 5 --target 0 1 0"
    command(f"bake {scene} --frames 20-30x2 -o a.##.ply")
    for source, output in ((scene, "scene.gif"), ("a.##.ply", "cache.gif")):
        line = f"render {source} -o {output} --frames 20-30x2 --size 48 32 --order exact {view}"
        assert command(line)[0] == 0
    with Image.open("scene.gif") as first, Image.open("cache.gif") as second:
        assert first.n_frames == second.n_frames == 6
        assert first.info["duration"] in (80, 90)
        assert_same(first.convert("RGB"), second.convert("RGB"))


def test_a_cloud_with_no_ids_and_no_camera_is_seen(folder, caplog):
    cloud = np.random.default_rng(0).normal(500, 30, (400, 3))
    viz.render_frames(cloud, "a.png", size=SIZE)
    lit = np.asarray(Image.open("a.png")).max(axis=2) > 128
    assert lit[12:20, 20:28].all()
    assert not lit[:, [0, -1]].any()
    viz.render_frames(cloud, "a.png", size=SIZE, camera=CAMERA)
    assert "every picture is blank" in caplog.text


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("a.jpg", {}, "as .png, .gif, .webp or .mp4"),
        ("a.png", {}, r"one frame, not 48; write a.####.png"),
        ("a.png", {"sheet": (2, 2), "frames": "1-48"}, "48 frames do not fit"),
        (None, {"sheet": (2, 2)}, "give an output"),
        ("a.#.mp4", {}, "an MP4 is one file"),
        ("a.mp4", {"background": None}, "an MP4 has no partial alpha"),
        ("a.webp", {"premultiplied": True}, "only a PNG"),
        ("a.webp", {"fps": 120}, "a WebP plays at"),
        ("a.gif", {"sheet": (8, 8)}, "a sheet is one .png"),
        ("a.png", {"sheet": (100, 1)}, "16,384 a side"),
        ("a.gif", {"frames": "1-5000"}, "at most 3,495 frames"),
        ("a.gif", {"order": "best"}, "order must be"),
        ("a.gif", {"order": lambda table, camera: None}, "returned None"),
        ("a.gif", {"fps": 90}, "a GIF plays at"),
        ("a.gif", {"step": 1}, "no keyword 'step'"),
        ("a.gif", {"camera": [CAMERA]}, "1 cameras for 48 frames"),
    ],
)
def test_refusals_write_nothing(folder, output, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        viz.render_frames(SMOKE, output, **options)
    assert not list(folder.iterdir())


def test_blenders_names_are_drawn():
    place = {"x": [0, 0.5], "y": 0.5, "z": 0}
    theirs = place | {"radius": 0.5, "Color": [[1, 0.5, 0, 0.5]] * 2}
    ours = place | {"size": 1, "red": 1.0, "green": 0.5, "blue": 0.0, "alpha": 0.5}
    assert_same(viz.render(theirs, CAMERA, size=SIZE), viz.render(ours, CAMERA, size=SIZE))


def test_a_cross_faded_cache_is_drawn_as_it_is_or_sorted_again(folder):
    io.bake(io.Scene(SMOKE, camera=CAMERA), "a.npy", frames=20, order="crossfade", depth_step=0.5)
    for order, own in (
        ("rows", partsort.crossfade(at(20), 0.5, camera=CAMERA)),
        ("exact", partsort.sort_particles(at(20), camera=CAMERA)),
    ):
        viz.render_frames("a.npy", "a.png", camera=CAMERA, order=order, size=SIZE)
        assert_same(Image.open("a.png"), viz.render(at(20), CAMERA, size=SIZE, order=own))


def test_a_sheet_over_black_has_the_colours_of_a_sprite_that_is_brighter_than_white(folder):
    sprite = {"position": [(0, 0.5, 0)], "size": 3, "color": [(6.0, 3, 1, 1)]}
    viz.render_frames(sprite, "a.png", camera=CAMERA, size=SIZE, sheet=(1, 1), display="raw")
    with Image.open("a.png") as sheet:
        over_black = Image.alpha_composite(Image.new("RGBA", SIZE, "black"), sheet)
    frame = np.asarray(
        viz.render(sprite, CAMERA, size=SIZE, background=(0, 0, 0), display="raw"), int
    )
    assert np.ptp(frame, axis=2).max() > 200
    assert np.abs(np.asarray(over_black)[..., :3] - frame).max() <= 1


SPLAT = {"x": [0], "y": 0, "z": 0, "scale_x": 0.002, "scale_y": 0.002, "scale_z": 0.002}


@pytest.mark.parametrize(
    ("table", "depth", "lens", "is_seen"),
    [
        (SPLAT, 0.05, {}, False),
        (SPLAT, 0.2, {}, False),
        (SPLAT, 0.201, {}, True),
        (SPLAT, 0.05, {"ortho_height": 0.1}, True),
        (SPLAT | {"size": 0.01}, 0.05, {}, True),
    ],
)
def test_near_splats_are_culled_as_their_trainer_culls_them(table, depth, lens, is_seen):
    camera = Camera((0, 0, depth), (0, 0, -1), **lens)
    assert np.asarray(viz.render(table, camera, size=SIZE, background=None)).any() == is_seen


def test_the_default_camera_shows_a_tiny_capture_as_it_shows_a_large_one(folder):
    large = SPLAT | {"scale_x": 1, "scale_y": 1, "scale_z": 1}
    pictures = []
    for table in (SPLAT, large):
        with Image.open(viz.render_frames(table, "a.png", size=SIZE)[0]) as picture:
            pictures.append(np.asarray(picture, int))
    assert pictures[0].max() > 200
    assert np.abs(pictures[0] - pictures[1]).max() <= 1


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (io.Scene(SMOKE, fps=10**6), {}),
        (SMOKE, {"fps": 1e300}),
        (SMOKE, {"frames": "1-9999999"}),
        (SMOKE, {"frames": range(10**30)}),
        (SMOKE, {"frames": itertools.cycle([1, 2])}),
        (SPLAT, {"camera": itertools.repeat(CAMERA)}),
    ],
)
def test_millions_of_frames_are_refused(folder, source, options):
    with pytest.raises(ValueError, match="more than 1,000,000 frames"):
        viz.render_frames(source, "a.#.png", **options)
    with pytest.raises(ValueError, match="more than 1,000,000 frames"):
        viz.view(source, **options)
    assert not list(folder.iterdir())


def test_a_few_frames_of_a_very_fast_scene_are_drawn(folder):
    assert len(viz.render_frames(io.Scene(SMOKE, fps=10**6), "a.#.png", frames="1-2")) == 2
