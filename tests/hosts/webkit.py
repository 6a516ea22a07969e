"""Saved pages in WebKit, which is Safari's engine."""

import base64
import json
import os
import subprocess
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

import partsort
from partsort import io, viz

CAMPFIRE = Path(partsort.__file__).parent / "scenes" / "campfire.toml"
WEBKIT = Path(os.environ["PARTSORT_WEBKIT"])


def shown_in_webkit(page, wait_ms=500):
    """The picture, and the index of its frame."""
    driver = Path(__file__).with_name("webkit_driver.py")
    done = subprocess.run(
        [WEBKIT / "bin" / "python", driver, page.as_uri(), str(wait_ms)],
        env=os.environ | {"LD_LIBRARY_PATH": str(WEBKIT / "lib")},
        stdout=subprocess.PIPE,
        timeout=120,
        check=True,
    )
    state = json.loads(done.stdout)
    assert not state["message"]
    picture = Image.open(BytesIO(base64.b64decode(state["picture"].partition(",")[2])))
    return picture.convert("RGB"), int(state["frame"])


def test_a_saved_page_draws_the_campfire_as_render_does(folder):
    scene = io.read_scene(CAMPFIRE)
    picture, index = shown_in_webkit(viz.view(scene).save(folder / "fire.html"))
    viz.render_frames(scene, "fire.png", frames=scene.frames[index], size=picture.size)
    expected = np.asarray(Image.open("fire.png"), int)
    assert expected.std() > 20
    assert np.abs(np.asarray(picture) - expected).mean() < 1


def test_an_exported_page_plays(folder, command):
    assert command(f"export {CAMPFIRE} --web site")[0] == 0
    page = folder / "site" / "index.html"
    assert any(shown_in_webkit(page, wait_ms)[1] for wait_ms in (3000, 3700, 4400))
