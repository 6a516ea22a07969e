"""A source as one page that needs nothing else."""

from __future__ import annotations

import base64
import html
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..base.arguments import naming
from ..base.atomic import atomic
from ..io.files import PathLike, protect_inputs
from ..io.sequence import with_progress
from ..io.source import Source
from ..order.camera import Camera
from ..order.choice import ChosenOrder, Settings
from ._feed import Answer, Feed, moved, pane_orders
from ._preview import Preview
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
    parts = b",".join(base64.b64encode(part.data) for part in answer.buffers.values()).decode()
    return f'<script type="text/plain" class="answer" data-header="{header}">{parts}</script>\n'


def _bytes_of(answer: Answer, prefix: str = "") -> int:
    size = sum(len(part) for name, part in answer.buffers.items() if name.startswith(prefix))
    return size * 4 // 3 + 1000


def _refuse_past_limit(size: float, preview: Preview, fitting: int) -> None:
    if size <= MAX_PAGE_BYTES:
        return
    advice = "one frame is too much, so show fewer particles or panes"
    if fitting and len(preview.frames) > 1:
        span = (
            f"{preview.frames[0]:.10g}-{preview.frames[min(fitting, len(preview.frames)) - 1]:.10g}"
        )
        advice = f'show fewer frames, such as --frames {span} or frames="{span}"'
    raise ValueError(
        f"the page would be about {size / 1e6:,.0f} MB, and the most is "
        f"{MAX_PAGE_BYTES / 1e6:.0f}; {advice}"
    )


def _check_size(feed: Feed, camera: Camera | None) -> None:
    """From a few frames, so that a refusal is quick."""
    preview, count = feed.preview, len(feed.preview.frames)
    indices = preview.sample(5)
    samples = (
        feed.answer(i, camera or preview.camera_at(preview.frames[i]), None) for i in indices
    )
    whole, orders = np.transpose(
        [(_bytes_of(sample), _bytes_of(sample, "order")) for sample in samples]
    )
    # A tenth more, for where the rows of each frame go.
    each = np.interp(np.arange(count), indices, orders if preview.source.is_still else whole * 1.1)
    totals = np.cumsum(each) + (whole[0] - orders[0]) * preview.source.is_still
    _refuse_past_limit(totals[-1], preview, int(np.searchsorted(totals, 0.9 * MAX_PAGE_BYTES)))


def _sides(preview: Preview, camera: Camera) -> Iterator[Camera]:
    """From the faces, edges and corners of a cube."""
    centre = np.array(preview.bulk.centre)
    distance = np.linalg.norm(centre - camera.eye)
    for way in filter(any, itertools.product((0, 1, -1), repeat=3)):
        yield moved(camera, centre - distance * np.divide(way, np.linalg.norm(way)), way)


def _answers(feed: Feed, camera: Camera | None, progress: bool) -> Iterator[Answer]:
    preview, cloud = feed.preview, None
    for index, frame in enumerate(with_progress(preview.frames, len(preview.frames), progress)):
        seen_from = camera or preview.camera_at(frame)
        with naming(f"frame {frame or 0}"):
            answer = feed.answer(index, seen_from, cloud)
        cloud = answer.header["cloud"]
        yield answer
    # The page cannot sort, so a still cloud gets orders to be turned with.
    if len(preview.frames) == 1 and 26 * _bytes_of(answer, "order") <= _SIDES_BYTES:
        yield from (feed.answer(0, side, cloud) for side in _sides(preview, seen_from))


def save_page(
    path: PathLike,
    preview: Preview,
    orders: list[ChosenOrder],
    *,
    index: int = 0,
    camera: Camera | None = None,
    progress: bool = False,
) -> Path:
    """`camera` stands in for the source's own, and `index` is the frame that is shown first."""
    target = Path(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{target}: the page is written as .html")
    protect_inputs(preview.source.paths(), [target])
    _check_size(Feed(preview, orders), camera)
    feed, size = Feed(preview, orders), 0
    setup = json.dumps(feed.setup(0, index, None)).replace("<", "\\u003c")
    head = _HEAD.format(
        title=html.escape(preview.source.name), style=web_file("viewer.css"), setup=setup
    )
    with atomic(target) as partial, partial.open("w", encoding="utf-8", errors="replace") as page:
        page.write(head)
        for done, answer in enumerate(_answers(feed, camera, progress)):
            size += page.write(_element(answer))
            _refuse_past_limit(size, preview, done)
        page.write(f'<script type="module">\n{script("page.js")}</script>\n')
    return target


def save_source(
    path: PathLike, source: Source, orders: list[str] | None, settings: Settings
) -> Path:
    """For the command, which has no viewer to save."""
    preview = Preview(source)
    return save_page(path, preview, pane_orders(preview, orders, settings), progress=True)
