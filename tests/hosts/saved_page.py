"""The saved page in Chromium, against viz.render and audit_pixels."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hosts.viewing import (
    CAMERA,
    HOW,
    SMOKE,
    assert_drawn,
    at,
    drag,
    message,
    orders_of,
    panes,
    pops,
    scrub,
    settle,
    splats,
)
from one_picture import FRAMES, gallery_scene, mean_difference, reference
from playwright.sync_api import expect

import partsort
from partsort import Camera, Look, Order, io, viz
from partsort.draw.raster import BACKGROUND


def open_saved(page, folder, source, frame=None, **options):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    viewer = viz.view(source, **options)
    if frame is not None:
        viewer.frame = frame
    page.goto(viewer.save(folder / "shot.html").as_uri())
    settle(page)
    assert len([url for url in requests if not url.startswith("data:")]) == 1


def test_a_page_whose_scripts_are_forbidden_says_so(page, tmp_path):
    open_saved(page, tmp_path, SMOKE)
    assert "does not allow its scripts" not in page.inner_text("body")
    page.route(
        "http://127.0.0.1/strict.html",
        lambda route: route.fulfill(
            path=tmp_path / "shot.html", headers={"Content-Security-Policy": "script-src 'none'"}
        ),
    )
    page.goto("http://127.0.0.1/strict.html")
    expect(page.get_by_text("does not allow its scripts")).to_be_visible()


def test_a_page_scrubs_and_measures_pops_as_the_audit_does(page, tmp_path):
    options = {"camera": CAMERA, "frames": "20-30", "orders": ["exact", "crossfade"], **HOW}
    open_saved(page, tmp_path, SMOKE, **options)
    scrub(page, 6)
    scrub(page, 7)
    assert_drawn(page, at(27), CAMERA, orders_of(at(27), CAMERA))
    shown = pops(page)
    page.get_by_label("show pops").check()
    for index, pane in enumerate(panes(page, 2)):
        frames = [(at(frame), orders_of(at(frame), CAMERA)[index]) for frame in (26, 27)]
        audit = partsort.audit_pixels(frames, camera=CAMERA, size=pane.shape[1::-1], threshold=1.5)
        assert shown[index] == pytest.approx(audit["worst"][1], abs=1)
        hot = np.count_nonzero(pane[..., 0] > 100)
        assert hot == pytest.approx(audit["changed"][1], rel=0.02, abs=5)
    assert shown[0] > 2 * shown[1] > 0


@pytest.mark.parametrize("source", [SMOKE, at])
def test_a_page_sorts_for_any_side_and_keeps_its_pop_when_paused(page, tmp_path, source):
    open_saved(
        page, tmp_path, source, camera=CAMERA, frames="20-25", orders=["exact", "crossfade"], **HOW
    )
    drag(page, 120)
    # A drag of the picture's height is two radians, about the particles' centre.
    angle = 2 * 120 / page.locator("canvas").evaluate("canvas => canvas.clientHeight")
    turn = np.array(
        [[np.cos(angle), 0, -np.sin(angle)], [0, 1, 0], [np.sin(angle), 0, np.cos(angle)]]
    )
    centre = viz.view(source, camera=CAMERA, frames="20-25")._feed.preview.bulk.centre
    distance = np.dot(np.subtract(centre, CAMERA.eye), CAMERA.forward)
    forward = turn @ CAMERA.forward
    turned = Camera(CAMERA.eye + distance * (CAMERA.forward - forward), forward)
    assert_drawn(page, at(20), turned, orders_of(at(20), turned))
    page.locator("canvas").dblclick()
    assert_drawn(page, at(20), CAMERA, orders_of(at(20), CAMERA))
    page.get_by_label("Play").click()
    page.wait_for_function("() => document.querySelector('.label').textContent == 'frame 24'")
    page.get_by_label("Pause").click()
    settle(page)
    assert pops(page)[0] > 0


def test_a_page_holds_a_functions_order_and_says_for_which_side(page, tmp_path):
    open_saved(page, tmp_path, SMOKE, camera=CAMERA, frames="20-25", orders=partsort.sort_particles)
    assert_drawn(page, at(20), CAMERA, orders_of(at(20), CAMERA)[:1])
    drag(page, 120)
    message(page).to_contain_text("saved for a view")


LOOKS = {
    "cells": Look("smoke"),
    "first cells": Look("flame", cells=7, play=9),
    "additive": Look("flame", additive=1),
    "streaks": Look("spark", stretch_us=300_000, aspect=0.5),
    "lying": Look("ring", normal=(0, 1, 0.3)),
}


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize(("as_cloud", "display"), [(False, "srgb"), (True, "raw")])
def test_looks_are_drawn_as_in_a_picture(page, tmp_path, look, as_cloud, display):
    effect = SMOKE.replace(look=LOOKS[look], rotation_deg=(0, 360))
    table, style = (
        effect.at(partsort.frame_time_us(20, 24)),
        {"look": LOOKS[look], "display": display},
    )
    source, frames = (table, None) if as_cloud else (effect, "20")
    open_saved(
        page,
        tmp_path,
        source,
        frames=frames,
        camera=CAMERA,
        orders=["exact", "crossfade"],
        **HOW,
        **style,
    )
    # A few pixels of a quad that is seen at a slant are filtered otherwise on a GPU.
    percentile = 99.9 if look == "lying" else 100
    assert_drawn(page, table, CAMERA, orders_of(table, CAMERA), 4, percentile, **style)


def test_a_cross_faded_cache_is_drawn_as_it_was_written(page, tmp_path):
    (path,) = io.bake(
        io.Scene(SMOKE, camera=CAMERA),
        tmp_path / "a.#.ply",
        frames="20",
        order=Order("crossfade", **HOW),
    )
    faded = io.read_points(path)
    nameless = {
        name: faded[name] for name in faded.dtype.names if name not in ("id", "emission_order")
    }
    for table in (faded, nameless):
        open_saved(page, tmp_path, table, camera=CAMERA, orders="rows")
        assert_drawn(page, faded, CAMERA, [None])


def test_more_draws_than_one_call_takes_are_all_drawn(page, tmp_path):
    table = splats()
    hidden = 2**20  # before them, and behind the camera
    table = {
        name: np.pad(column.astype("f4"), (hidden, 0))
        for name, column in table.items()
        if name != "id"
    }
    table["z"][:hidden] = 9
    open_saved(page, tmp_path, table, camera=CAMERA, orders="rows")
    assert_drawn(page, splats(), CAMERA, [None])


def test_no_pops_are_given_where_floats_cannot_be_blended(page, tmp_path):
    page.add_init_script("""{
        const { prototype } = WebGL2RenderingContext, { getExtension } = prototype
        prototype.getExtension = function (name) {
            return name == "EXT_float_blend" ? null : getExtension.call(this, name)
        }
    }""")
    open_saved(page, tmp_path, SMOKE, camera=CAMERA, frames="20-25", orders="exact")
    scrub(page, 1)
    assert_drawn(page, at(21), CAMERA, orders_of(at(21), CAMERA)[:1], levels=4)
    assert pops(page) == []
    expect(page.get_by_label("show pops")).to_be_hidden()


def test_panes_fill_any_width_and_the_screen(page, tmp_path):
    open_saved(page, tmp_path, SMOKE, frames="20-25", color="age_us")
    for width in (480, 1500):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.locator("canvas").bounding_box()["width"] > width - 60
        assert page.get_by_label("frame").bounding_box()["width"] > 100
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.get_by_label("Full screen").click()
    page.wait_for_function("() => document.querySelector('canvas').height > 640")


@pytest.mark.parametrize(
    "lens", [{}, {"fov_y_deg": 100, "shift": (0.3, -0.2)}, {"ortho_height": 3, "up": (1, 1, 0)}]
)
@pytest.mark.parametrize("far", [0, 1e7])
def test_splats_under_each_lens_and_far_from_zero(page, tmp_path, lens, far):
    table, camera = splats(), Camera.look_at((far + 1, 1, 2), (far, 0, 0), **lens)
    table["x"] += far
    open_saved(page, tmp_path, table, camera=camera, orders="exact")
    assert_drawn(page, table, camera, [partsort.sort_particles(table, camera=camera)])


@pytest.mark.parametrize("lens", [{}, {"ortho_height": 1}])
def test_a_splat_near_the_eye_is_culled_as_in_a_picture(page, tmp_path, lens):
    table, camera = splats(), Camera((0, 0, 1), (0, 0, -1), **lens)
    table["x"][0], table["y"][0], table["z"][0], table["alpha"][0] = 0, 0, 0.95, 1
    open_saved(page, tmp_path, table, camera=camera, orders="exact")
    assert_drawn(page, table, camera, [partsort.sort_particles(table, camera=camera)])


def test_a_page_measures_dropped_particles_as_the_audit_does(page, tmp_path):
    def half_at_times(table, camera):
        order = partsort.sort_particles(table, camera=camera)
        return order[::2] if np.array_equal(table, at(21)) else order

    open_saved(page, tmp_path, SMOKE, camera=CAMERA, frames="20-22", orders=half_at_times)
    frames = [(at(frame), half_at_times(at(frame), CAMERA)) for frame in (20, 21, 22)]
    audit = partsort.audit_pixels(frames, camera=CAMERA, size=panes(page, 1)[0].shape[1::-1])
    for index in (1, 2):
        scrub(page, index)
        assert audit["worst"][index] > 50
        assert pops(page) == [pytest.approx(audit["worst"][index], abs=1)]


def test_a_real_capture(page, tmp_path):
    if "PARTSORT_SAMPLE_DATA" not in os.environ:
        pytest.skip("PARTSORT_SAMPLE_DATA does not name the folder of real captures")
    path = Path(os.environ["PARTSORT_SAMPLE_DATA"], "plant.splat")
    open_saved(page, tmp_path, path, orders="rows")
    camera = viz.view(path).camera
    assert camera.up == (0, -1, 0)
    assert_drawn(page, io.read_points(path), camera, [None], levels=3)


def test_names_stay_text(page, tmp_path):
    def order(table, camera):
        return np.arange(len(table))

    name, order.__name__ = "<img src=x onerror=alert(1)>&amp;.ply", "</script><i>x"
    io.write_points(tmp_path / name, at(20))
    open_saved(page, tmp_path, tmp_path / name, orders=order)
    assert page.title() == page.locator("h3").inner_text() == name
    assert page.locator(".captions b").inner_text() == order.__name__
    assert page.locator("img, i").count() == 0


def test_an_empty_frame_and_a_lost_context_are_said(page, tmp_path):
    open_saved(page, tmp_path, [at(0), at(20)], frame=0, camera=CAMERA, orders="rows")
    message(page).to_contain_text("no particles")
    scrub(page, 1)
    message(page).to_be_empty()
    context = "document.querySelector('canvas').getContext('webgl2')"
    page.evaluate(f"(window.loser = {context}.getExtension('WEBGL_lose_context')).loseContext()")
    message(page).to_contain_text("context")
    page.evaluate("loser.restoreContext()")
    message(page).to_be_empty()
    assert_drawn(page, at(20), CAMERA, [None])


def test_no_wasm_is_said(page, tmp_path):
    page.add_init_script("delete globalThis.WebAssembly")
    page.goto(viz.view(at(20)).save(tmp_path / "shot.html").as_uri())
    message(page).to_contain_text("no WebAssembly")


def test_no_webgl_is_said(browser, tmp_path):
    plain = browser.browser_type.launch(
        executable_path=shutil.which("chromium"), args=["--disable-3d-apis"]
    )
    page = plain.new_page()
    page.goto(viz.view(at(20)).save(tmp_path / "shot.html").as_uri())
    message(page).to_contain_text("no WebGL2")
    plain.close()


@pytest.mark.parametrize("name", FRAMES)
def test_the_gallery_is_one_picture(page, tmp_path, name):
    scene, frame = gallery_scene(name), FRAMES[name]
    open_saved(page, tmp_path, scene, frames=[frame])
    (pane,) = panes(page, 1)
    expected = reference(scene, frame, pane.shape[1::-1], BACKGROUND)
    assert mean_difference(pane, expected, BACKGROUND) < 1


def test_a_pscene_plays_in_the_viewer(page, tmp_path):
    scene = gallery_scene("campfire").replace(start_frame=0, fps=24)
    (tmp_path / "a.pscene").write_bytes(scene.pack())
    open_saved(page, tmp_path, tmp_path / "a.pscene", frames=[50], camera=scene.camera)
    (pane,) = panes(page, 1)
    assert (
        mean_difference(pane, reference(scene, 50, pane.shape[1::-1], BACKGROUND), BACKGROUND) < 1
    )
