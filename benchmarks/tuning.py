"""The time from a slider's move to the page, in JupyterLab and Chromium, for each gallery scene.

It needs what tests/hosts/jupyter_lab.py needs, and borrows its fixtures, so pytest runs it:

    python -m pytest -q -s -p hosts.chromium benchmarks/tuning.py
"""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import statistics
from pathlib import Path
from typing import Any

from hosts.jupyter_lab import lab, server  # noqa: F401
from hosts.viewing import settle

import partsort

from .timing import Row, print_table

_MOVES = 11
# The viewer makes its captions anew once its worker has loaded a scene, and is busy until it has
# drawn that scene.
_TIME_A_MOVE = """async (slider, move) => {
    const root = slider.closest(".partsort")
    const change = (element, options) => new Promise((resolve) => {
        const observer = new MutationObserver(() => resolve(observer.disconnect()))
        observer.observe(element, options)
    })
    await new Promise((resolve) => setTimeout(resolve, 150))
    const start = performance.now()
    slider.stepUp(move % 2 ? 1 : -2)
    slider.dispatchEvent(new Event("input"))
    await change(root.querySelector(".captions"), {childList: true})
    const loaded = performance.now() - start
    while (root.ariaBusy == "true") await change(root, {attributes: true})
    return [loaded, performance.now() - start]
}"""


def _row(notebook: Any, path: Path) -> Row:
    notebook.run(f"viewer.source = {str(path)!r}")
    notebook.page.wait_for_timeout(1000)
    settle(notebook.page)
    sliders = notebook.page.locator(".sliders [type=range]")
    slider = sliders.and_(notebook.page.locator("[aria-label*='.size']")).first
    loaded, drawn = zip(
        *(slider.evaluate(_TIME_A_MOVE, move) for move in range(_MOVES)), strict=True
    )
    median = statistics.median
    return path.stem, str(sliders.count()), median(loaded), max(loaded), median(drawn)


def test_latency(lab: Any) -> None:  # noqa: F811
    paths = sorted(Path(partsort.__file__).with_name("scenes").glob("*.toml"))
    header = ["scene", "sliders", "loaded, median", "loaded, worst", "drawn, median"]
    lab.show("tuning.ipynb", f"viewer = viz.tune({str(paths[0])!r})")
    print_table("From a slider's move, ms", header, (_row(lab, path) for path in paths))
