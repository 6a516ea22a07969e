"""The viewer in real JupyterLab, and the saved page, against viz.render and audit_pixels."""

import base64
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import time
from io import BytesIO
from pathlib import Path

import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import partsort
from partsort import Camera, Look, Order, io, viz

ROOT = Path(__file__).parents[2]
CAMERA = Camera.look_at((0, 1, 4), (0, 0.5, 0))
HOW = {"depth_step": 0.2, "pivot": (0, 0, 0)}
SMOKE = partsort.Effect(
    90,
    lifetime_us=(600_000, 10**6),
    velocity=(0, 1, 0),
    velocity_spread=1,
    size=1,
    color=[(0, (2, 0.8, 0, 0.9)), (1, (0, 0.2, 1, 0.6))],
)
expect.set_options(timeout=60_000)


def at(frame):
    return SMOKE.at(partsort.frame_time_us(frame, 24))


def orders_of(table, camera):
    exact = partsort.sort_particles(table, camera=camera)
    return [exact, partsort.crossfade(table, camera=camera, **HOW)]


def splats(count=300):
    rng = np.random.default_rng(1)
    names = "x y z scale_x scale_y scale_z rot_w rot_x rot_y rot_z red green blue alpha".split()  # noqa: SIM905
    ranges = [(-1, 1)] * 3 + [(0.005, 0.12)] * 3 + [(-1, 1)] * 4 + [(0, 1)] * 4
    columns = {name: rng.uniform(*own, count) for name, own in zip(names, ranges, strict=True)}
    return columns | {"id": np.arange(count)}


def settle(page):
    page.wait_for_timeout(100)
    expect(page.locator(".partsort").last).to_have_attribute("aria-busy", "false")


def panes(page, count):
    settle(page)
    url = page.locator(".partsort canvas").last.evaluate("canvas => canvas.toDataURL()")
    picture = Image.open(BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")
    return np.split(np.asarray(picture, int), count, axis=1)


def assert_drawn(page, table, camera, orders, levels=2, percentile=100, **style):
    for pane, order in zip(panes(page, len(orders)), orders, strict=True):
        expected = np.asarray(
            viz.render(table, camera, order=order, size=pane.shape[1::-1], **style)
        )
        assert expected.std() > 5
        assert np.percentile(np.abs(pane - expected), percentile) <= levels


def drag(page, across, down=0, steps=4, button="left"):
    canvas = page.locator(".partsort canvas").last
    canvas.hover(position={"x": 100, "y": 100})
    box = canvas.bounding_box()
    page.mouse.down(button=button)
    page.mouse.move(box["x"] + 100 + across, box["y"] + 100 + down, steps=steps)
    page.mouse.up(button=button)


def scrub(page, index):
    page.locator(".partsort input[type=range]").last.fill(str(index))
    settle(page)


def pops(page):
    return list(map(int, re.findall(r"pop (\d+)", page.locator(".captions").last.inner_text())))


def message(page):
    return expect(page.locator(".partsort .message").last)


# ---- The saved page ----


def open_saved(page, folder, source, frame=None, **options):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    viewer = viz.view(source, **options)
    if frame is not None:
        viewer.frame = frame
    page.goto(viewer.save(folder / "shot.html").as_uri())
    settle(page)
    assert len([url for url in requests if not url.startswith("data:")]) == 1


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
    centre = viz.view(source, frames="20-25")._feed.preview.bulk.centre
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
    assert_drawn(page, table, CAMERA, orders_of(table, CAMERA), percentile=percentile, **style)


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


# ---- JupyterLab ----


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home, root = tmp_path_factory.mktemp("jupyter"), tmp_path_factory.mktemp("root")
    for name in ("notebooks", "docs"):
        shutil.copytree(ROOT / name, root / name)
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("RUNTIME", "CONFIG", "DATA")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    flags = "--allow-root --no-browser --ip=127.0.0.1 --LabApp.expose_app_in_browser=True"
    offline = "--LabApp.news_url=None --LabApp.extension_manager=readonly"
    no_updates = "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *f"{flags} {offline} {no_updates}".split()],
        cwd=root,
        env=os.environ | folders | {"PATH": path},
    ) as process:
        try:
            while not list(home.glob("jpserver-*-open.html")):
                assert process.poll() is None
                time.sleep(0.2)
            yield root, json.loads(next(home.glob("jpserver-*.json")).read_text())
        finally:
            process.terminate()


class Lab:
    PANEL = "jupyterapp.shell.currentWidget"

    def __init__(self, page, root, info):
        self.page, self.root, self.info = page, root, info

    def open(self, name):
        self.page.set_viewport_size({"width": 1200, "height": 1000})
        self.page.goto(f"{self.info['url']}lab/tree/{name}?reset&token={self.info['token']}")
        kernel = f"window.jupyterapp && {self.PANEL}?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"() => ({kernel})?.status == 'idle'", timeout=120_000)

    def run_all(self):
        self.page.evaluate(
            "async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }"
        )

    def show(self, name, code):
        """Runs a cell that makes `viewer`."""
        (self.root / "given").write_bytes(pickle.dumps((SMOKE, CAMERA, HOW, splats())))
        start = "import pickle, time\nfrom partsort import *\nfrom partsort import viz\n"
        start += "SMOKE, CAMERA, HOW, SPLATS = pickle.load(open('given', 'rb'))\n"
        cell = nbformat.v4.new_code_cell(f"{start}{code}\nviewer")
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), self.root / name)
        self.open(name)
        self.run_all()
        settle(self.page)

    def run(self, code):
        kernel = f"{self.PANEL}.sessionContext.session.kernel"
        reply = f"async code => (await {kernel}.requestExecute({{code}}).done).content"
        assert (content := self.page.evaluate(reply, code))["status"] == "ok", content

    def start(self, code):
        """Does not wait for it."""
        kernel = f"{self.PANEL}.sessionContext.session.kernel"
        self.page.evaluate(f"code => void {kernel}.requestExecute({{code}})", code)

    def get(self, expression):
        settle(self.page)
        self.run(f"with open('taken', 'wb') as file: pickle.dump(({expression}), file)")
        return pickle.loads((self.root / "taken").read_bytes())


@pytest.fixture
def lab(page, server):
    yield Lab(page, *server)
    page.evaluate("() => jupyterapp.serviceManager.sessions.shutdownAll()")


def test_drag_zoom_and_scrub_in_jupyterlab(lab, page):
    orders = "orders=['exact', 'crossfade'], **HOW"
    lab.show("a.ipynb", f"viewer = viz.view(SMOKE, camera=CAMERA, frames='20-30', {orders})")
    assert_drawn(page, at(20), CAMERA, orders_of(at(20), CAMERA))
    drag(page, 150, 40)
    page.mouse.wheel(0, -150)
    scrub(page, 5)
    frame, camera = lab.get("viewer.frame, viewer.camera")
    assert frame == 25
    assert camera.eye[0] < -1
    assert camera.eye[1] > CAMERA.eye[1]
    assert np.linalg.norm(camera.eye) < 0.95 * np.linalg.norm(CAMERA.eye)
    assert_drawn(page, at(25), camera, orders_of(at(25), camera))

    drag(page, 60, button="right")
    panned = lab.get("viewer.camera")
    assert panned.forward == pytest.approx(camera.forward)
    assert panned.eye != camera.eye
    expect(page.locator(".lm-Menu")).to_have_count(0)

    lab.run("viewer.frame, viewer.camera = 29, CAMERA")
    expect(page.locator(".partsort .label")).to_have_text("frame 29")
    assert_drawn(page, at(29), CAMERA, orders_of(at(29), CAMERA))
    lab.run("viewer.source = SMOKE.replace(size=0.5); viewer.frame = 28")
    expect(page.locator(".partsort .label")).to_have_text("frame 28")
    smaller = SMOKE.replace(size=0.5).at(partsort.frame_time_us(28, 24))
    assert_drawn(page, smaller, CAMERA, orders_of(smaller, CAMERA))

    context = page.locator(".partsort canvas").evaluate_handle("own => own.getContext('webgl2')")
    lab.run("viewer.close()")
    expect(page.locator(".partsort")).to_have_count(0)
    assert context.evaluate("gl => gl.isContextLost()")


def test_a_loop_of_sources_shows_each_and_needs_no_kernel_to_turn(lab, page):
    start = "SPLATS, camera=CAMERA, orders='steady', tolerance=100"
    lab.show("d.ipynb", f"viewer = viz.view({start})")
    page.evaluate("""() => {
        window.counts = new Set()
        const captions = document.querySelector(".captions")
        const note = () => counts.add(parseInt(captions.querySelector("span").textContent))
        new MutationObserver(note).observe(captions, {childList: true, subtree: true})
    }""")
    lab.start("""
for count in range(299, 259, -1):
    viewer.source = {name: column[:count] for name, column in SPLATS.items()}
time.sleep(600)""")
    expect(page.locator(".captions span")).to_contain_text("260 particles")
    assert set(range(260, 300)) <= set(page.evaluate("[...counts]"))
    before = panes(page, 1)[0]
    drag(page, 150)
    assert np.abs(panes(page, 1)[0] - before).max() > 50
    assert pops(page) == [0]  # with no history, the order would have followed the camera


def test_a_cell_that_is_run_again_lets_go_of_its_old_viewer(lab, page):
    lab.show("e.ipynb", "viewer = viz.view(SPLATS, camera=CAMERA)")
    context = page.locator(".partsort canvas").evaluate_handle("own => own.getContext('webgl2')")
    lab.run("old = viewer")
    lab.run_all()
    settle(page)
    assert context.evaluate("gl => gl.isContextLost()")
    assert lab.get("old.comm is None and viewer.comm is not None")
    assert "application/vnd.jupyter.widget-view+json" in lab.get("old._repr_mimebundle_()[0]")


def test_a_tremble_pops_buckets_and_not_the_steady_order(lab, page):
    how = "orders=['buckets', 'steady'], depth_step=0.05, tolerance=0.05"
    lab.show("b.ipynb", f"viewer = viz.view(SPLATS, camera=CAMERA, {how})")
    page.get_by_label("tremble").check()
    captions = page.locator(".captions span")
    expect(captions.first).to_contain_text(re.compile(r"lately [1-9]\d"))
    expect(captions.last).to_contain_text("pop 0, lately 0")


def test_a_slow_function_gets_no_queue_and_its_errors_are_shown(lab, page):
    code = """
calls, fails = [], False
def slow(table, camera):
    calls.append(camera)
    time.sleep(1)
    return 1 / 0 if fails else sort_particles(table, camera=camera)
viewer = viz.view(SPLATS, camera=CAMERA, orders=slow)"""
    lab.show("c.ipynb", code)
    lab.run("calls.clear()")
    start = time.monotonic()
    drag(page, 200, steps=40)
    seconds = time.monotonic() - start
    calls, camera = lab.get("calls, viewer.camera")
    assert len(calls) <= seconds + 2
    assert calls[-1] == camera
    assert_drawn(page, splats(), camera, [partsort.sort_particles(splats(), camera=camera)])
    lab.run("fails = True")
    drag(page, 9, steps=1)
    expect(page.locator(".captions .error")).to_have_text("ZeroDivisionError: division by zero")


def test_a_notebooks_sliders_move_its_effect_and_its_links_open(lab, page):
    lab.open("notebooks/5-build-an-effect.ipynb")
    lab.run_all()
    page.locator(".jp-Cell", has_text="def tune").scroll_into_view_if_needed()
    before = panes(page, 1)[0]
    page.locator(".noUi-handle").first.press("End")
    for _ in range(50):
        if np.abs(panes(page, 1)[0] - before).max() > 50:
            break
    else:
        pytest.fail("the picture did not change")
    page.locator(".jp-RenderedMarkdown a[href*='emission.md']").first.click()
    expect(page.locator(".lm-TabBar-tab", has_text="emission.md")).to_be_visible()
