"""The viewer in real JupyterLab, against viz.render."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import pytest
from hosts.viewing import (
    CAMERA,
    HOW,
    SMOKE,
    assert_drawn,
    at,
    drag,
    orders_of,
    panes,
    pops,
    scrub,
    settle,
    splats,
)
from playwright.sync_api import expect
from support import ROOT

import partsort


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
    page.locator(".jp-Cell", has_text="viz.tune(").scroll_into_view_if_needed()
    before = panes(page, 1)[0]
    page.get_by_role("slider", name="smoke.size").press("End")
    for _ in range(50):
        if np.abs(panes(page, 1)[0] - before).max() > 50:
            break
    else:
        pytest.fail("the picture did not change")
    page.locator(".jp-RenderedMarkdown a[href*='emission.md']").first.click()
    expect(page.locator(".lm-TabBar-tab", has_text="emission.md")).to_be_visible()


def test_sliders_tune_a_scene_with_no_queue(lab, page):
    code = """
scene = Scene(SMOKE.replace(name='smoke', look=Look('smoke')), camera=CAMERA)
viewer, shown = viz.tune(scene, 'smoke.size', 'smoke.lifetime'), []
viewer.frame = 20
viewer.observe(lambda _: shown.append(viewer.scene.effects[0].size), '_opening')"""
    lab.show("f.ipynb", code)
    size = page.get_by_role("slider", name="smoke.size")
    lab.start("time.sleep(1)")
    size.evaluate("""slider => {
        for (let hundredths = 99; hundredths >= 50; hundredths--) {
            slider.value = hundredths / 100
            slider.dispatchEvent(new Event("input"))
        }
    }""")
    while (sizes := lab.get("shown"))[-1] != 0.5:
        assert len(sizes) == 1
    assert sizes == [0.99, 0.5]
    smaller = SMOKE.replace(size=0.5).at(partsort.frame_time_us(20, 24))
    order = partsort.sort_particles(smaller, camera=CAMERA)
    assert_drawn(page, smaller, CAMERA, [order], percentile=99, look=partsort.Look("smoke"))

    before, note = panes(page, 1)[0], page.locator(".sliders .foot span")
    page.get_by_role("slider", name="smoke.lifetime least").press("End")
    expect(note).to_contain_text("lifetime must be")
    assert (panes(page, 1)[0] == before).all()
    page.get_by_role("button", name="Save scene").click()
    expect(note).to_contain_text("scene-tuned-1.toml")
    assert partsort.io.read_scene(lab.root / "scene-tuned-1.toml") == lab.get("viewer.scene")
    expect(page.get_by_label("value of smoke.lifetime least")).to_have_value("0.6")
    size.dblclick()
    expect(page.get_by_label("value of smoke.size")).to_have_value("1")


def test_a_new_source_brings_its_own_textures(lab, page):
    lab.show("g.ipynb", "viewer = viz.view(SMOKE, camera=CAMERA, orders='exact', frames='20')")
    order = partsort.sort_particles(at(20), camera=CAMERA)
    for texture in ("smoke", "ring", None):
        lab.run(f"viewer.source = SMOKE.replace(look=Look({texture!r}))")
        assert_drawn(page, at(20), CAMERA, [order], percentile=99, look=partsort.Look(texture))
