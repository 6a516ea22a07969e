"""What `partsort export --web` writes: under node, and as its own page."""

import base64
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from support import ROOT

import partsort
from partsort import Camera, Order, io

GALLERY = sorted(path.stem for path in (ROOT / "partsort" / "scenes").glob("*.toml"))
GUIDE = (ROOT / "docs" / "web.md").read_text("utf-8")
ORDERS = [
    Order("exact", metric="radial"),
    Order("buckets", depth_step=0.1),
    Order("steady", tolerance=0.2),
    Order("crossfade", depth_step=0.1, pivot=(0, 1, 0)),
]
PLAY = """
import { readFileSync } from "node:fs";
import { loadScene } from "./partsort.js";
const scene = await loadScene(readFileSync("scene.pscene"));
for (const [time, camera, instances] of JSON.parse(readFileSync(0))) {
  try {
    const { sprites, draws } = scene.frame(time, camera, instances);
    console.log([sprites, draws].map((bytes) => Buffer.from(bytes).toString("base64")).join());
  } catch (error) {
    console.log(error.message);
  }
}"""


@pytest.fixture
def export(command):
    def export(name, flags=""):
        assert command(f"new {name}")[0] == command(f"export {name}.toml --web . {flags}")[0] == 0
        return io.read_scene(f"{name}.toml")

    return export


def node(code, calls=()):
    Path("main.js").write_text(code)
    given = json.dumps(calls)
    return subprocess.run(["node", "main.js"], input=given, capture_output=True, text=True)


def as_printed(frame):
    return ",".join(base64.b64encode(rows.tobytes()).decode() for rows in frame)


# ---- Under node ----


@pytest.mark.parametrize("name", GALLERY)
def test_the_module_gives_pythons_bytes(export, name):
    scene, rng = export(name), np.random.default_rng(0)
    for order in ORDERS:
        Path("scene.pscene").write_bytes(scene.replace(order=order).pack())
        player, calls, expected = scene.player(order), [], []
        for frame in scene.frames[:: len(scene.frames) // 5]:
            eye, forward = rng.normal(size=(2, 3)).tolist()
            calls.append([scene.time_us(frame), {"eye": eye, "forward": forward}, None])
            expected.append(as_printed(player.frame(scene.time_us(frame), Camera(eye, forward))))
        assert max(map(len, expected)) > 1000
        assert node(PLAY, calls).stdout.splitlines() == expected


def test_instances_give_pythons_bytes(export):
    player, camera = export("explosion").player(), {"eye": [0, 1, 9], "forward": [0, 0, -2]}
    instances = {
        "id": [7, 2],
        "start_us": [0, 300_000],
        "stop_us": [50_000, 10**7],
        "position": [[1, 2, 3], [0, 0, 0]],
        "rotation": [[1, 2, 3, 4], [0, 0, 0, 1]],
        "scale": [0.5, 2],
        "seed": [0, 99],
    }
    rows = [{key: column[row] for key, column in instances.items()} for row in (0, 1)]
    pairs = [(rows, instances), ([{"id": 3}], {"id": [3]}), ([], {"id": np.empty(0, int)})]
    printed = node(PLAY, [[500_000, camera, listed] for listed, _ in pairs]).stdout
    frames = [player.frame(500_000, Camera(**camera), instances=table) for _, table in pairs]
    assert printed.splitlines() == list(map(as_printed, frames))


def test_bad_input_gets_a_sentence(export):
    export("sparks")
    camera = {"eye": [0, 0, 5], "forward": [0, 0, -1]}
    cases = {
        "timeUs must be microseconds": ["1", camera, None],
        "eye must be 3 finite numbers": [0, {"eye": [0, 0]}, None],
        "must have a direction": [0, camera | {"forward": [0, 0, 0]}, None],
        'has a key "start"': [0, camera, [{"id": 0, "start": 1}]],
        "needs an id": [0, camera, [{}]],
        "instances[0].position must be 3": [0, camera, [{"id": 0, "position": [1, 2, 3, 4]}]],
        "must be an array": [0, camera, {"id": 0}],
        "the same id": [0, camera, [{"id": 1}, {"id": 1}]],
    }
    for words, line in zip(
        cases, node(PLAY, list(cases.values())).stdout.splitlines(), strict=True
    ):
        assert words in line
    Path("scene.pscene").write_bytes(Path("scene.pscene").read_bytes()[:-9])
    assert re.search("Error: .*(cut|short)", node(PLAY).stderr)


def test_the_guides_module_runs(export):
    scene = export("campfire")
    (code,) = re.findall(r"```js\n(.*?)```", GUIDE, re.DOTALL)
    sprites, _ = scene.player().frame(2_000_000, Camera((0, 1, 5), (0, 0, -1)))
    assert node(code).stdout.split()[0] == str(len(sprites))


# ---- In Chromium ----


def test_the_exported_page_plays(page, export):
    export("campfire")
    page.goto(Path("index.html").resolve().as_uri())
    first = partsort.io.read_scene("campfire.toml").frames[0]
    expect(page.locator(".label")).to_have_text(re.compile(rf"frame (?!{first}$)"), timeout=60_000)
