"""An effect to view, and the ways to work the viewer in a browser and to read what it shows."""

import base64
import re
from io import BytesIO

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import partsort
from partsort import Camera, viz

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
        differences = np.abs(pane - expected)
        assert np.percentile(differences, percentile) <= levels, np.bincount(differences.ravel())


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
