"""Pictures ask for their orders as every job does, and `compare_orders` weighs them."""

import pickle

import numpy as np
import pytest
from support import assert_same

import partsort
from partsort import Camera, Effect, Order, io

viz = pytest.importorskip("partsort.viz")
Image = pytest.importorskip("PIL.Image")

CAMERA, SIZE = Camera.look_at((0, 1, 5), (0, 1, 0)), (64, 48)
COLORS = [(0, (1, 0, 0, 0.7)), (1, (0, 0, 1, 0.7))]
SMOKE = Effect(40, lifetime_us=10**6, velocity=(0, 1, 0), velocity_spread=1, size=1, color=COLORS)
SCENE = io.Scene(SMOKE, camera=CAMERA, frames="24-30")
FADE = Order("crossfade", depth_step=0.3)


def test_it_is_the_audit_of_pixels_for_each_order():
    report = viz.compare_orders(SCENE, ["exact", FADE, partsort.sort_particles], size=SIZE)
    assert report.dtype.names == ("order", "worst", "changed", "error", "draws", "ms")
    assert report["order"].tolist() == ["exact", "crossfade", "sort_particles"]
    for row, order in zip(report, [Order("exact"), FADE, Order("exact")], strict=True):
        frames = [(table, order.start()(table, CAMERA)) for table in map(SCENE.at, SCENE.frames)]
        audit = partsort.audit_pixels(frames, camera=CAMERA, size=SIZE)
        draws = np.mean([len(draws) for _, draws in frames])
        expected = audit["worst"].max(), audit["changed"].mean(), audit["error"].mean(), draws
        assert row[["worst", "changed", "error", "draws"]].tolist() == pytest.approx(expected)
    assert report["worst"][1] < report["worst"][0] / 2
    assert (report["ms"] > 0).all()


def test_a_still_cloud_is_orbited_by_half_a_degree_a_frame():
    seen = []

    def spy(table, camera):
        seen.append(camera.forward)
        return partsort.sort_particles(table, camera=camera)

    assert viz.compare_orders(SCENE.at(24), [spy], size=SIZE)["worst"] > 2
    x, y, z = np.transpose(seen)
    np.testing.assert_allclose(np.diff(np.degrees(np.arctan2(-x, -z))), [0.5] * 23)
    np.testing.assert_allclose(y, y[0])
    report = viz.compare_orders(SCENE.at(24), frames="1-3", size=SIZE)
    assert report["order"].tolist() == ["buckets", "exact", "steady", "crossfade"]


def test_two_orders_of_one_kind_are_told_apart():
    orders = [FADE, Order("crossfade", depth_step=1)]
    assert viz.compare_orders(SCENE, orders, size=SIZE)["order"].tolist() == list(map(repr, orders))


def test_a_shot_that_shows_nothing_is_refused():
    with pytest.raises(ValueError, match="the camera sees no particle"):
        viz.compare_orders(SCENE, camera=Camera((0, 0, 9), (0, 0, 1)), size=SIZE)


def picture(source, **options):
    (path,) = viz.render_frames(source, "a.png", frames=24, size=SIZE, **options)
    with Image.open(path) as image:
        return np.asarray(image)


def test_a_picture_takes_its_scenes_order(folder):
    faded, table = SCENE.replace(order=FADE), SCENE.at(24)
    expected = viz.render(table, CAMERA, size=SIZE, order=FADE.start()(table, CAMERA))
    assert_same(picture(faded), expected)
    assert (picture(faded) != picture(SCENE)).any()
    assert_same(picture(faded, order="steady"), picture(SCENE))
    assert_same(
        picture(faded, depth_step=1), picture(SCENE, order=Order("crossfade", depth_step=1))
    )
    assert repr(viz.view(faded)).endswith(": crossfade>")


def test_a_setting_is_checked_whether_or_not_it_is_used(folder):
    with pytest.raises(ValueError, match="depth_step must"):
        picture(SCENE, order="steady", depth_step=-5, band=99)
    with pytest.raises(ValueError, match="depth_step is for the order buckets or crossfade, not"):
        picture(SCENE, order="steady", depth_step=5)


def test_beside_an_order_by_name_an_order_keeps_its_own_settings():
    def draws(orders, **settings):
        return viz.compare_orders(SCENE, orders, size=SIZE, **settings)["draws"].tolist()

    narrow = Order("crossfade", depth_step=0.3, band=0.1)
    assert (
        draws([FADE, "crossfade"], depth_step=0.3, band=0.1, pivot=CAMERA.eye)[0] == draws(FADE)[0]
    )
    assert draws([FADE, "exact"], band=0.1)[0] == draws(narrow)[0] != draws(FADE)[0]


def test_the_viewer_takes_the_librarys_own_functions(folder):
    orders = [partsort.sort_particles, partsort.SteadySorter(0.1).sort]
    assert viz.view(SCENE, orders=orders).save("a.html").stat().st_size > 10_000


def test_the_result_prints_as_a_table_and_is_still_an_array():
    cloud = np.random.default_rng(0).normal(size=(50, 3))
    report = viz.compare_orders(cloud, ["exact", "crossfade"], frames="1-3", size=(32, 32))
    headings, *rows = (line.split() for line in repr(report).splitlines())
    assert headings == ["order", "worst", "changed", "error", "draws", "ms"]
    assert [row[0] for row in rows] == ["exact", "crossfade"]
    assert [float(row[1]) for row in rows] == pytest.approx(report["worst"], abs=0.05)
    assert str(report[::-1]).splitlines()[1].startswith("crossfade")
    assert report[0]["draws"] == 50
    assert type(report["worst"]) is type(pickle.loads(pickle.dumps(report))) is np.ndarray


def test_rows_stand_for_ids_only_while_none_is_lost():
    cloud = np.random.default_rng(0).normal(size=(20, 3))
    assert len(viz.compare_orders([cloud[:10], cloud], "exact", camera=CAMERA, size=SIZE)) == 1
    with pytest.raises(ValueError, match=r"frame 1 has fewer rows .* no column 'id'"):
        viz.compare_orders([cloud, cloud[10:]], "exact", camera=CAMERA, size=SIZE)


@pytest.mark.filterwarnings("error")
def test_a_rate_that_is_not_used_gets_a_warning():
    viz.compare_orders(SCENE, "exact", size=SIZE, fps=24)
    viz.compare_orders(SMOKE, "exact", frames="24-25", size=SIZE, fps="30000/1001")
    with pytest.warns(UserWarning, match="fps is not used.* 24;"):
        viz.compare_orders(SCENE, "exact", size=SIZE, fps=60)


@pytest.mark.parametrize("order", ["exact", FADE, partsort.sort_particles])
def test_render_says_that_it_does_not_sort(order):
    with pytest.raises(TypeError, match="render does not sort"):
        viz.render(SCENE.at(24), CAMERA, order=order)
