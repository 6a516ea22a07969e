"""`partsort view --watch` in Chromium, against viz.render_frames."""

import http.client
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from hosts.viewing import drag, panes, scrub
from PIL import Image
from playwright.sync_api import expect

from partsort import viz

CAMERA = "camera = { eye = [0, 1, 4], target = [0, 0.5, 0] }"
SCENE = f"""
fps = 24
frames = "1-30"
{CAMERA}
sort.order = "exact"
[[effect]]
rate = 24
lifetime = 2
velocity_spread = 1
size = 0.5
look = "a.png"
"""


def save(name, text):
    """As an editor does that saves by renaming."""
    Path("new").write_text(text)
    Path("new").replace(name)


def paint(name, color):
    Image.new("RGB", (4, 4), color).save(name)


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 400, "height": 500})
    return page


@pytest.fixture
def watcher(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paint("a.png", "red")
    save("a.toml", SCENE)
    line = [sys.executable, "-m", "partsort", "view", "a.toml", "--watch", "--no-open"]
    with subprocess.Popen(
        line,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        finally:
            process.kill()


def shown(page):
    return panes(page, 1)[0]


def wait_to_see(page, is_expected):
    assert any(is_expected(shown(page)) for _ in range(100))


def wait_for_the_file(page, frame):
    viz.render_frames("a.toml", "true.png", frames=frame, size=shown(page).shape[1::-1])
    true = np.asarray(Image.open("true.png").convert("RGB"))
    assert true.std() > 5
    wait_to_see(page, lambda pane: np.percentile(np.abs(pane - true), 99.5) <= 2)


def test_the_page_follows_the_files_and_keeps_its_frame_and_camera(page, watcher):
    process, url = watcher
    page.goto(url)
    mistake = page.get_by_role("alert", include_hidden=True)
    scrub(page, 19)
    save("a.toml", SCENE.replace("[0, 1, 4]", "[1, 1, 3]"))
    wait_for_the_file(page, 20)
    paint("a.png", "lime")
    wait_for_the_file(page, 20)

    drag(page, 120, steps=1)
    turned = shown(page)
    save("a.toml", SCENE + '"<b>rat</b>" = 1')
    expect(mistake).to_contain_text("unknown key '<b>rat</b>'")
    expect(mistake).to_be_visible()
    assert np.array_equal(shown(page), turned)

    save("a.toml", SCENE.replace("a.png", "b.png").replace("1-30", "11-40"))
    expect(mistake).to_contain_text("b.png: there is no such texture")
    paint("b.png", "red")
    expect(mistake).to_be_hidden()
    is_lit = turned[..., 1] > 200
    wait_to_see(page, lambda pane: np.mean((pane[..., 0] > 200) == is_lit) > 0.995)
    expect(page.locator(".label")).to_have_text("frame 20")

    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 130
    assert "Traceback" not in process.stderr.read()
    expect(mistake).to_contain_text("partsort has stopped")


def test_a_scene_with_no_camera_is_not_framed_anew(page, watcher):
    scene = SCENE.replace(CAMERA, "")
    save("a.toml", scene.replace("1-30", "1-28"))
    page.goto(watcher[1])
    expect(page.get_by_label("frame")).to_have_attribute("max", "27")
    scrub(page, 19)
    before = shown(page)
    assert before.std() > 5
    far_away = "[[effect]]\nrate = 24\nlifetime = 2\norigin = [90, 0, 0]"
    save("a.toml", scene.replace("1-30", "1-25") + far_away)
    expect(page.get_by_label("frame")).to_have_attribute("max", "24")
    assert np.abs(shown(page) - before).max() <= 2
    save("a.toml", SCENE.replace("1-30", "1-15"))
    wait_for_the_file(page, 15)


def test_only_the_page_is_served_and_only_under_its_own_name(watcher):
    port = urlsplit(watcher[1]).port

    def status(path, host):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers={"Host": f"{host}:{port}"})
        with connection.getresponse() as response:
            return response.status

    for path in ("/", "/state", "/messages"):
        assert [status(path, host) for host in ("localhost", "other.invalid")] == [200, 403]
    for path in ("/a.toml", "/a.png", "/../a.toml"):
        assert status(path, "127.0.0.1") == 404
