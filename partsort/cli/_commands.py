"""The subcommands, each a shell over one function of the library."""

from __future__ import annotations

import contextlib
import json
import math
import sys
import tempfile
import uuid
from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import io
from ..base.arrays import Array
from ..base.atomic import remove_partials
from ..io._bake import STEADY_IS_SERIAL
from ..io._ordering import Ordering
from ..io.sequence import Pattern, frame_list
from ..order.camera import Camera
from . import _check, _demo
from ._workers import workers


def _camera(options: Namespace, up: tuple[int, int, int] = (0, 1, 0)) -> Any:
    if not (options.eye or options.target):
        return options.camera
    if options.camera or not (options.eye and options.target):
        raise ValueError("give both --eye and --target, or --camera")
    return Camera.look_at(options.eye, options.target, up=up)


def _reading(options: Namespace) -> dict[str, Any]:
    """The arguments that sort and audit share."""
    return {
        "camera": _camera(options),
        "camera_prim": options.camera_prim,
        "prim": options.prim,
        "frames": options.frames,
        "metric": options.metric or "view",
        "progress": True,
    }


def _report_written(paths: list[Path]) -> int:
    print(
        f"wrote {paths[0]}"
        if len(paths) == 1
        else f"wrote {len(paths)} files" + (f", {paths[0]} to {paths[-1]}" if paths else "")
    )
    return 0


def sort(options: Namespace) -> int:
    names = (*Ordering._fields, "quarantine", "add_ids", "fps", "up_axis", "meters_per_unit")
    chosen = {name: getattr(options, name) for name in names}
    return _report_written(
        io.sort_files(options.source, options.output, **chosen, **_reading(options))
    )


def bake(options: Namespace) -> int:
    scene = io.read_scene(options.scene)
    asked = Ordering(*(getattr(options, name) for name in Ordering._fields))
    if asked.over(scene._ordering()).steady is not None and options.scheduler:
        raise ValueError(STEADY_IS_SERIAL)  # before waiting on a connection
    chosen = {
        name: getattr(options, name) for name in (*Ordering._fields, "frames", "metric", "resume")
    }
    try:
        with workers(options.jobs, options.scheduler) as executor:
            written = io.bake(scene, options.output, executor=executor, progress=True, **chosen)
    except BaseException:
        if options.jobs:  # they were killed, so they could not tidy up
            with contextlib.suppress(ValueError, OSError):
                frames = frame_list(options.frames or scene.frames)
                remove_partials(map(Pattern(options.output).at, frames))
        raise
    return _report_written(written)


def _failures(report: Array, options: Namespace) -> list[str]:
    if not report["count"].any():
        return ["no frame has any particles, so nothing was audited"]
    failures = []
    for column, flag, limit in (
        ("flickers", "--max-flickers", options.max_flickers),
        ("worst_inversion", "--max-inversion", options.max_inversion),
        ("worst", "--max-pop", options.max_pop),
    ):
        if limit is not None:
            worst = report[report[column].argmax()]
            if math.isnan(worst[column]):
                raise ValueError(
                    f"{flag} needs depths: a view_depth column, --eye and --target, or --camera"
                )
            if worst[column] > limit:
                what = "a pop of" if column == "worst" else column
                found = f"frame {worst['frame']} has {what} {worst[column]:.10g}"
                failures.append(f"{found}, past {flag} {limit:g}")
    return failures


def _shown(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.6g}"


def audit(options: Namespace) -> int:
    report = io.audit_files(
        options.source, pixels=options.pixels or options.max_pop is not None, **_reading(options)
    )
    failures = _failures(report, options)
    names = report.dtype.names or ()
    rows = [[None if math.isnan(value) else value for value in row] for row in report.tolist()]
    if options.json:
        frames = [dict(zip(names, row, strict=True)) for row in rows]
        print(
            json.dumps({"passed": not failures, "failures": failures, "frames": frames}, indent=1)
        )
    else:
        widths = [8, 12, 16, 16, 16, 9, 9, 9]
        for cells in [names, *([str(frame), *map(_shown, rest)] for frame, *rest in rows)]:
            print(*map(str.rjust, cells, widths))
    for failure in failures:
        print(f"partsort: failed: {failure}", file=sys.stderr)
    return int(bool(failures))


def _picturing(options: Namespace) -> tuple[Any, dict[str, Any]]:
    """The shot and the orders' keywords, for render and view."""
    from ..viz._shot import HOW, open_shot

    shot = open_shot(options.source, options.frames, prim=options.prim)
    seen = shot.seen_from(_camera(options, shot.up), options.camera_prim)
    return seen, {name: getattr(options, name) for name in HOW}


def render(options: Namespace) -> int:
    from .. import viz

    shot, how = _picturing(options)
    chosen = {name: getattr(options, name) for name in ("output", "order", "size", "sheet")}
    return _report_written(viz.render_frames(shot, **how, **chosen, progress=True))


def view(options: Namespace) -> int:
    import webbrowser

    from ..viz._feed import pane_orders
    from ..viz._page import save_page

    shot, how = _picturing(options)
    path = options.output or Path(tempfile.gettempdir(), f"partsort-{uuid.uuid4().hex[:8]}.html")
    _report_written(
        [page := save_page(path, shot, pane_orders(options.orders), how, progress=True)]
    )
    if not options.no_open and not webbrowser.open(page.resolve().as_uri()):
        print("partsort: no browser was found, so open the page yourself", file=sys.stderr)
    return 0


def check(options: Namespace) -> int:
    report = _check.grade_program(options)
    print(json.dumps(report.to_dict(), indent=1) if options.json else report)
    return int(not report.ok)


def demo(options: Namespace) -> int:
    _demo.run(Path(options.output))
    return 0
