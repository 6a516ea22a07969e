"""A source as one page that needs nothing else, and a scene as files for a site."""

from __future__ import annotations

import hashlib
import html
import itertools
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..base.atomic import atomic
from ..base.packing import FILE_MARK
from ..formats.files import PathLike, log, protect_inputs
from ..formats.sequence import with_progress
from ..jobs.export import refuse_foreign, write_pscene
from ..jobs.source import Source
from ..order.camera import Camera
from ..order.choice import ChosenOrder
from ..order.order import Order
from .feed import Feed, camera_to_json
from .preview import Preview
from .scripts import Message, script, source_url, split_buffers, web_file, zipped

MAX_PAGE_BYTES = 250_000_000
_SIDES_BYTES = 50_000_000
#: The bytes to the pixel on the left, and to the pixel above, in a built-in texture.
_SCENE_STRIDES = (4, 4 * 512)
_MODULES = ("partsort.js", "partsort-three.js", "partsort.d.ts", "partsort-three.d.ts")
_PACKAGE = {
    "name": "partsort-effects",
    "version": "0.0.0",
    "private": True,
    "type": "module",
    "main": "partsort.js",
    "types": "partsort.d.ts",
    "peerDependencies": {"three": ">=0.168.0"},
    "peerDependenciesMeta": {"three": {"optional": True}},
}
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' data:;
               worker-src data:; style-src 'unsafe-inline'{more_policy}">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ margin: min(24px, 3vw); font-family: system-ui }}
main .partsort .stage {{ max-height: calc(100vh - 150px) }}
{style}</style>
<h3>{title}</h3>
<main class="{state}"></main>
<p class="without-scripts">This viewer needs JavaScript, WebAssembly and WebGL2. If this sentence
stays, the browser or the site that shows the page does not allow its scripts: download the page,
and open it in a browser.</p>
"""
#: The last line of a page has the hash of all earlier lines, so that any change by hand shows.
_SEAL = b"<!-- Written by partsort, with the SHA-256 %s -->\n"


def _element(message: Message, level: int = 1) -> str:
    header, parts = split_buffers(message)
    text = ",".join(zipped(part, level) for part in parts)
    attribute = html.escape(json.dumps(header))
    return f'<script type="text/plain" class="message" data-header="{attribute}">{text}</script>\n'


def _opening_element(feed: Feed, index: int, camera: Camera | None, is_served: bool) -> str:
    """As in a PNG, the scene's bytes are stored as differences, which compress far better."""
    setup = feed.setup()
    scene = setup["scene"] = np.frombuffer(setup["scene"], np.uint8).copy()
    for stride in _SCENE_STRIDES:
        scene[stride:] -= scene[:-stride].copy()
    message = {
        "setup": setup,
        "sceneStrides": _SCENE_STRIDES,
        "frame": float(feed.frame_numbers[index]),
        "camera": camera_to_json(camera),
        "hasCamera": feed.preview.source.has_camera,
    }
    return _element(message, level=1 if is_served or len(scene) >= 5_000_000 else 9)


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


def _answer(feed: Feed, index: int, camera: Camera | None) -> Message:
    """Only the first frame of a source that stands still brings its cloud."""
    preview = feed.preview
    seen_from = camera or preview.camera_at(preview.frames[index])
    return feed.answer(index, seen_from, with_cloud=index == 0 or not preview.source.is_still)


def _answer_count(feed: Feed) -> int:
    if feed.has_functions or (feed.has_clouds and not feed.preview.source.is_still):
        return len(feed.preview.frames)
    return int(feed.has_clouds)


def _check_size(feed: Feed, camera: Camera | None) -> None:
    """Refuses a page that would be too large. The size is estimated from a few frames."""
    count = _answer_count(feed)
    if count < 2:
        return
    indices = sorted({1, *np.linspace(0, count - 1, 5).round().astype(int).tolist()})
    sizes = [len(_element(_answer(feed, index, camera))) for index in indices]
    totals = np.cumsum(np.interp(np.arange(count), indices, sizes))
    fitting = int(np.searchsorted(totals, 0.9 * MAX_PAGE_BYTES))
    _refuse_past_limit(totals[-1], feed.preview, fitting)


def _sides(preview: Preview, camera: Camera) -> Iterator[Camera]:
    """Cameras that see the particles from the faces, edges and corners of a cube."""
    centre = np.array(preview.bulk.centre)
    distance = np.linalg.norm(centre - camera.eye)
    for way in filter(any, itertools.product((0, 1, -1), repeat=3)):
        eye = centre - distance * np.divide(way, np.linalg.norm(way))
        yield camera.replace(eye=eye, forward=way)


def _answer_elements(feed: Feed, camera: Camera | None, progress: bool) -> Iterator[str]:
    preview, count = feed.preview, _answer_count(feed)
    for index in with_progress(range(count), count, progress):
        yield _element(_answer(feed, index, camera))
    # A page cannot run a user's function, so a single frame gets its order from each side.
    if feed.has_functions and len(preview.frames) == 1:
        sides = _sides(preview, camera or preview.camera_at(preview.frames[0]))
        elements = (_element(feed.answer(0, side, with_cloud=False)) for side in sides)
        first = next(elements)
        if 26 * len(first) <= _SIDES_BYTES:
            yield from itertools.chain([first], elements)


def message_elements(
    feed: Feed,
    index: int,
    camera: Camera | None = None,
    *,
    progress: bool = False,
    is_served: bool = False,
) -> Iterator[str]:
    """The elements that saved.js reads: the setup, and then each answer.

    If the page `is_served`, they are made quickly and not as small as they could be.
    """
    _check_size(feed, camera)
    opening = _opening_element(feed, index, camera, is_served)
    yield opening
    size = len(opening)
    for done, element in enumerate(_answer_elements(feed, camera, progress)):
        size += len(element)
        _refuse_past_limit(size, feed.preview, done)
        yield element


def page_head(title: str, *, plays: bool = False, is_served: bool = False) -> str:
    """Only a page that `is_served` may make requests, and only of its own server."""
    return _HEAD.format(
        title=html.escape(title),
        style=web_file("viewer.css") + (web_file("watch.css") if is_served else ""),
        state="plays" if plays else "paused",
        more_policy="; connect-src 'self'" if is_served else "",
    )


def script_element(name: str) -> str:
    return f'<script type="module">\n{script(name)}</script>\n'


def save_page(
    path: PathLike,
    feed: Feed,
    *,
    index: int,
    camera: Camera | None = None,
    progress: bool = False,
    plays: bool = False,
    together: ExitStack | None = None,
) -> Path:
    """`camera` stands in for the source's own, and `index` is the frame that is shown first."""
    target, preview = Path(path), feed.preview
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{target}: the page is written as .html")
    protect_inputs([*preview.source.paths(), *feed.style.texture_paths()], [target])
    elements = message_elements(feed, index, camera, progress=progress)
    opening = next(elements)
    is_unnamed = not any(preview.source.paths())
    head = page_head(target.stem if is_unnamed else preview.source.name, plays=plays)
    hashed = hashlib.sha256()
    with atomic(target, together) as partial, partial.open("wb") as page:

        def write(text: str) -> None:
            content = text.encode(errors="replace")
            hashed.update(content)
            page.write(content)

        write(head + opening)
        for element in elements:
            write(element)
        write(script_element("page.js"))
        page.write(_SEAL % hashed.hexdigest().encode())
    return target


def keeps_users_page(path: Path) -> bool:
    """Whether the path holds a page that the user wrote or edited. If so, warns that it is kept."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    sealed = content[: content.rfind(b"<!--")]
    if content == sealed + _SEAL % hashlib.sha256(sealed).hexdigest().encode():
        return False
    log.warning("%s is kept, since it may hold your own work; delete it to get a new page", path)
    return True


def export_for_web(source: Source, order: ChosenOrder, folder: Path) -> list[Path]:
    """Writes the packed scene, a package that plays it, and a page. An error writes none."""
    packed, page = folder / "scene.pscene", folder / "index.html"
    refuse_foreign(packed, FILE_MARK)
    with ExitStack() as together:
        paths = [write_pscene(source, order, packed, together)]
        for name in _MODULES:
            refuse_foreign(folder / name, source_url(name).encode())
            with atomic(folder / name, together) as partial:
                partial.write_text(script(name), "utf-8")
            paths.append(folder / name)
        package = folder / "package.json"
        if not os.path.lexists(package):  # npm edits the one that is there, whoever wrote it
            with atomic(package, together) as partial:
                partial.write_text(json.dumps(_PACKAGE, indent=2) + "\n", "utf-8")
            paths.append(package)
        if not keeps_users_page(page):
            assert isinstance(order, Order)  # a .pscene holds no other
            feed = Feed(Preview(source), order, {})
            paths.append(save_page(page, feed, index=0, plays=True, together=together))
    return paths
