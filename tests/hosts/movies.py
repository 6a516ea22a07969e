"""MP4s and animations in Chromium, against the colours that were drawn."""

import io

import numpy as np
import pytest
from PIL import Image

from partsort import viz

COLORS = [(255, 0, 0), (0, 200, 0), (30, 60, 255), (13, 15, 23), (128, 128, 128), (250, 160, 40)]
SEEK = """async time => {
  const video = document.querySelector("video");
  await video.play();
  video.pause();
  await new Promise(done => { video.onseeked = done; video.currentTime = time; });
  await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
  return [video.videoWidth, video.videoHeight, video.duration];
}"""


def shown(page, selector):
    return np.asarray(Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB"))


@pytest.mark.parametrize("size", [(320, 240), (161, 121), (1281, 721), (3, 1)])
def test_an_mp4_plays_with_its_colours_at_any_size(page, tmp_path, size):
    viz.animate([Image.new("RGB", size, color) for color in COLORS], fps=2).save(tmp_path / "a.mp4")
    (tmp_path / "a.html").write_text('<video src="a.mp4" muted style="width: 200px"></video>')
    page.goto((tmp_path / "a.html").as_uri())
    for index, color in enumerate(COLORS):
        assert page.evaluate(SEEK, index / 2 + 0.25) == [*size, 3]
        assert np.abs(shown(page, "video")[20, 100].astype(int) - color).max() <= 3


def test_an_animation_plays(page):
    images = [Image.new("RGB", (33, 21), color) for color in COLORS[:2]]
    page.set_content(viz.animate(images, fps=5)._repr_html_())
    seen = set()
    for _ in range(50):
        seen.add(tuple(shown(page, "img")[10, 10].tolist()))
        if len(seen) == 2:
            break
    assert seen == set(COLORS[:2])
