"""The subcommands, each a shell over one function of the library."""

from __future__ import annotations

import contextlib
import json
import math
import sys
import tempfile
import uuid
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import io
from ..base.arrays import Array
from ..base.atomic import remove_partials
from ..formats.record import stated_stage
from ..formats.sequence import Pattern
from ..jobs.export import write_pscene, write_scene_schema
from ..jobs.source import Source, SourceLike, for_bake, with_overrides
from ..jobs.writing import check_can_split
from ..order.camera import Camera
from ..order.order import SETTINGS
from . import gallery
from .check import grade_program
from .demo import run as run_demo
from .workers import workers


def _camera(options: Namespace, up: tuple[int, int, int] = (0, 1, 0)) -> Camera | str | None:
    if not (options.eye or options.target):
        path: str | None = options.camera
        return path
    if options.camera or not (options.eye and options.target):
        raise ValueError("give both --eye and --target, or --camera")
    return Camera.look_at(options.eye, options.target, up=up)


def _source(options: Namespace) -> SourceLike:
    return with_overrides(options.source, options.set)


def _with_camera(source: Source, options: Namespace) -> Source:
    """Gives the source the command's camera. One from --eye and --target has the source's up."""
    # To find a sequence's up, its first frame is read.
    camera = _camera(options, source.up) if options.eye else _camera(options)
    if camera is not None or options.camera_prim is not None:
        source.set_camera(camera, options.camera_prim)
    return source


def _opened_source(options: Namespace) -> Source:
    source = Source(_source(options), frames=options.frames, prim=options.prim)
    return _with_camera(source, options)


def _chosen(options: Namespace, *names: str) -> dict[str, Any]:
    """The options of these names, as keywords."""
    return {name: getattr(options, name) for name in names}


def _report_written(paths: list[Path]) -> int:
    print(
        f"wrote {paths[0]}"
        if len(paths) == 1
        else f"wrote {len(paths)} files" + (f", {paths[0]} to {paths[-1]}" if paths else "")
    )
    return 0


def new(options: Namespace) -> int:
    if options.name is None:
        if options.output:
            raise ValueError(f"say which scene to copy: {', '.join(gallery.names())}")
        if options.schema:
            return _report_written([write_scene_schema(Path())])
        print(gallery.listing())
        return 0
    path = Path(options.output or f"{options.name}.toml")
    return _report_written(gallery.copy_scene(options.name, path, with_schema=options.schema))


def _write(job: Callable[..., list[Path]], given: SourceLike, options: Namespace) -> int:
    """Runs `bake` or `sort_files`, which take the same options."""
    marks = stated_stage(**_chosen(options, "fps", "up_axis", "meters_per_unit"))
    source = Source(given, marks=marks, **_chosen(options, "frames", "prim", "fps"))
    _with_camera(source, options)
    settings = _chosen(options, *SETTINGS)
    if options.scheduler:  # before waiting on a connection
        check_can_split(*source.choose_orders([options.order], settings))
    keywords = settings | _chosen(options, "order", "quarantine", "add_ids", "resume")
    try:
        with workers(options.jobs, options.scheduler) as executor:
            written = job(source, options.output, executor=executor, progress=True, **keywords)
    except BaseException:
        if options.jobs:  # the workers were killed, so they could not tidy up
            with contextlib.suppress(ValueError, OSError):
                remove_partials(map(Pattern(options.output).at, source.frames))
        raise
    return _report_written(written)


def sort(options: Namespace) -> int:
    return _write(io.sort_files, _source(options), options)


def bake(options: Namespace) -> int:
    return _write(io.bake, for_bake(_source(options)), options)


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
    pixels = options.pixels or options.max_pop is not None
    source = _opened_source(options)
    report = io.audit_files(source, metric=options.metric, pixels=pixels, progress=True)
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


def render(options: Namespace) -> int:
    from .. import viz

    if options.background and options.premultiplied:
        raise ValueError("--premultiplied writes alpha, so it does not go with --background")
    keywords = _chosen(options, "output", "size", "sheet", "order", *SETTINGS)
    keywords |= _chosen(options, "display", "premultiplied", "up")
    keywords["background"] = None if options.alpha else options.background or "auto"
    return _report_written(viz.render_frames(_opened_source(options), progress=True, **keywords))


def _open_in_browser(url: str, options: Namespace) -> None:
    import webbrowser

    if not options.no_open and not webbrowser.open(url):
        print("partsort: no browser was found, so open the page yourself", file=sys.stderr)


def view(options: Namespace) -> int:
    from ..viz.feed import Feed
    from ..viz.page import save_page
    from ..viz.preview import Preview
    from .watch import watch

    def open_feed() -> Feed:
        preview = Preview(_opened_source(options), up=options.up)
        return Feed(preview, options.orders, _chosen(options, *SETTINGS), color=options.color)

    if options.watch:
        watch(Path(options.source), open_feed, lambda url: _open_in_browser(url, options))
    path = options.output or Path(tempfile.gettempdir(), f"partsort-{uuid.uuid4().hex[:8]}.html")
    feed = open_feed()
    page = save_page(path, feed, index=feed.preview.bulk.opening_index, progress=True)
    _report_written([page])
    _open_in_browser(page.resolve().as_uri(), options)
    return 0


def export(options: Namespace) -> int:
    source = Source(for_bake(_source(options)))
    (order,) = source.choose_orders([options.order], _chosen(options, *SETTINGS))
    if options.web is not None:
        from ..viz.page import export_for_web

        return _report_written(export_for_web(source, order, Path(options.web)))
    return _report_written([write_pscene(source, order, Path(options.output))])


def check(options: Namespace) -> int:
    report = grade_program(options)
    print(json.dumps(report.to_dict(), indent=1) if options.json else report)
    return int(not report.ok)


def demo(options: Namespace) -> int:
    run_demo(Path(options.output))
    return 0
