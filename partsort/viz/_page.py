"""A shot as one page that needs nothing else."""

from __future__ import annotations

import base64
import html
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arguments import naming
from ..base.atomic import atomic
from ..io.files import PathLike, protect_inputs
from ..io.sequence import with_progress
from ..order.camera import Camera
from ._feed import Answer, Feed, moved
from ._shot import OrderLike, Shot
from ._web import script, web_file

MAX_PAGE_BYTES = 250_000_000
_SIDES_BYTES = 50_000_000
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>:root {{ color-scheme: dark }} body {{ margin: 24px; font-family: system-ui }}
{style}</style>
<h3>{title}</h3>
<main></main>
<script type="application/json" id="setup">{setup}</script>
"""


def _element(answer: Answer) -> str:
    header = html.escape(json.dumps(answer.header))
    parts = b",".join(base64.b64encode(own.data) for own in answer.buffers.values()).decode()
    return f'<script type="text/plain" class="answer" data-header="{header}">{parts}</script>\n'


def _bytes_of(answer: Answer, prefix: str = "") -> int:
    own = sum(len(part) for name, part in answer.buffers.items() if name.startswith(prefix))
    return own * 4 // 3 + 1000


def _refuse_past_limit(size: float, shot: Shot, fitting: int) -> None:
    if size <= MAX_PAGE_BYTES:
        return
    advice = "one frame is too much, so show fewer particles or panes"
    if fitting and len(shot.frames) > 1:
        span = f"{shot.frames[0]:.10g}-{shot.frames[min(fitting, len(shot.frames)) - 1]:.10g}"
        advice = f'show fewer frames, such as --frames {span} or frames="{span}"'
    raise ValueError(
        f"the page would be about {size / 1e6:,.0f} MB, and the most is "
        f"{MAX_PAGE_BYTES / 1e6:.0f}; {advice}"
    )


def _check_size(feed: Feed, camera: Camera | None) -> None:
    """From a few frames, so that a refusal is quick."""
    shot, count = feed.shot, len(feed.shot.frames)
    indices = shot.sample(5)
    samples = (feed.answer(i, camera or shot.camera(shot.frames[i]), None) for i in indices)
    whole, orders = np.transpose([(_bytes_of(own), _bytes_of(own, "order")) for own in samples])
    # A tenth more, for where the rows of each frame go.
    each = np.interp(np.arange(count), indices, orders if shot.is_still else whole * 1.1)
    totals = np.cumsum(each) + (whole[0] - orders[0]) * shot.is_still
    _refuse_past_limit(totals[-1], shot, int(np.searchsorted(totals, 0.9 * MAX_PAGE_BYTES)))


def _sides(shot: Shot, camera: Camera) -> Iterator[Camera]:
    """From the faces, edges and corners of a cube."""
    centre = np.array(shot.bulk.centre)
    distance = np.linalg.norm(centre - camera.eye)
    for way in filter(any, itertools.product((0, 1, -1), repeat=3)):
        yield moved(camera, centre - distance * np.divide(way, np.linalg.norm(way)), way)


def _answers(feed: Feed, camera: Camera | None, progress: bool) -> Iterator[Answer]:
    shot, cloud = feed.shot, None
    for index, frame in enumerate(with_progress(shot.frames, len(shot.frames), progress)):
        seen_from = camera or shot.camera(frame)
        with naming(f"frame {frame or 0}"):
            answer = feed.answer(index, seen_from, cloud)
        cloud = answer.header["cloud"]
        yield answer
    # The page cannot sort, so a still cloud gets orders to be turned with.
    if len(shot.frames) == 1 and 26 * _bytes_of(answer, "order") <= _SIDES_BYTES:
        yield from (feed.answer(0, side, cloud) for side in _sides(shot, seen_from))


def save_page(
    path: PathLike,
    shot: Shot,
    orders: list[OrderLike],
    how: dict[str, Any],
    *,
    index: int = 0,
    camera: Camera | None = None,
    progress: bool = False,
) -> Path:
    """`camera` stands in for the shot's own, and `index` is the frame that is shown first."""
    target = Path(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{target}: the page is written as .html")
    protect_inputs(shot.paths, [target])
    _check_size(Feed(shot, orders, how), camera)
    feed, size = Feed(shot, orders, how), 0
    setup = json.dumps(feed.setup(0, index, None)).replace("<", "\\u003c")
    head = _HEAD.format(title=html.escape(shot.name), style=web_file("viewer.css"), setup=setup)
    with atomic(target) as partial, partial.open("w", encoding="utf-8", errors="replace") as page:
        page.write(head)
        for done, answer in enumerate(_answers(feed, camera, progress)):
            size += page.write(_element(answer))
            _refuse_past_limit(size, shot, done)
        page.write(f'<script type="module">\n{script("page.js")}</script>\n')
    return target
