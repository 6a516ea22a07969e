"""The command's options and help."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from ..base.runtime import __version__
from ..io._ordering import ORDERS
from ..order.camera import METRICS
from . import _check

_SEQUENCES = """\
A sequence is written name.####.ply (one # a digit), name.%04d.ply or 'name.$F4.ply'.
Formats: .ply .splat .npy .csv .tsv .xyz .pts .txt .pcache, and .usd .usda .usdc
with partsort[usd]."""

_EXAMPLES = {
    "sort": """\
  partsort sort scan.ply -o sorted.ply --eye 0 0 5 --target 0 0 0
  partsort sort sim.####.usd -o drawn.####.ply --camera shot.usd --steady 0.01""",
    "bake": """\
  partsort bake scenes/campfire.toml --frames 1-240 -o out/fire.####.ply --jobs 4
  partsort bake scenes/fireworks.toml -o out/fireworks.usd""",
    "audit": """\
  partsort audit capture.####.csv --max-flickers 0
  partsort audit drawn.####.ply --camera shot.usd --pixels --max-pop 4 --json""",
    "render": """\
  partsort render scenes/campfire.toml -o out/fire.gif --order crossfade
  partsort render smoke.usd -o out/sheet.png --frames 1-64 --sheet 8 8 --size 256 256""",
    "view": """\
  partsort view scenes/campfire.toml --orders exact crossfade
  partsort view smoke.####.ply --frames 1-48 -o out/smoke.html --no-open""",
    "check": """\
  partsort check emitter --tolerance-us 50 --max-time-us 4000000 -- love examples/engines/love
  partsort check sorter --depth-step 0.01 --json -- ./my_engine --headless""",
    "demo": "  partsort demo -o out/demo.png",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options
        )
        # So that -1e3 and the range -10-10 are values, not options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        if re.match(r"unrecognized arguments: [^-]\S*\d\.\w+", message):
            message = "give a sequence as one pattern such as name.####.ply, not as many files"
        self.exit(2, f"partsort: error: {message} (see {self.prog} --help)\n")


def _at_least(least: int, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not kind(text) >= least:
            raise argparse.ArgumentTypeError(f"must be at least {least}, not {text}")
        return kind(text)

    return number


def _add_frames(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--frames", metavar="RANGE", help="such as 1-240 or 1-99x2,120")
    parser.add_argument(
        "--metric", choices=METRICS, help="depth along the view (default), or distance"
    )


def _add_reading(
    parser: argparse.ArgumentParser,
    source: str = "a file, a sequence or a time-sampled USD file",
    without_camera: str = "depth is the column view_depth",
) -> None:
    parser.add_argument("source", metavar="IN", help=source)
    parser.add_argument(
        "--prim", help="the USD prim that holds the points, where there are several"
    )
    _add_frames(parser)
    camera = parser.add_argument_group(f"camera (without one, {without_camera})")
    for name in ("--eye", "--target"):
        camera.add_argument(name, nargs=3, type=float, metavar=("X", "Y", "Z"))
    camera.add_argument("--camera", metavar="FILE.usd", help="a USD camera, read at each frame")
    camera.add_argument("--camera-prim", metavar="PRIM", help="the camera, where there are several")


def _add_writing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a file, a sequence, or one USD file for all frames",
    )
    order = parser.add_argument_group("order (exact by default)").add_mutually_exclusive_group()
    order.add_argument(
        "--depth-step", type=float, metavar="STEP", help="sort by buckets of this depth, then by id"
    )
    order.add_argument(
        "--steady",
        type=float,
        nargs="?",
        const=0.01,
        metavar="TOLERANCE",
        help="keep the last order until it is wrong by this much (0.01 if not given)",
    )
    order.add_argument(
        "--crossfade",
        type=float,
        metavar="STEP",
        help="draw each point in two slices of this depth, so that none pops",
    )
    _add_fading(parser.add_argument_group("with --crossfade"))


def _add_fading(fade: Any) -> None:
    fade.add_argument(
        "--band", type=float, help="the share of a slice in which a point is drawn twice (1)"
    )
    fade.add_argument(
        "--pivot",
        nargs=3,
        type=float,
        metavar=("X", "Y", "Z"),
        help="count slices from this point, if the camera moves",
    )


def _add_picturing(parser: argparse.ArgumentParser) -> Any:
    """Returns the group of the orders' options."""
    _add_reading(
        parser, "a scene's .toml, or a cache", "it is the scene's, or one that sees it all"
    )
    order = parser.add_argument_group("order (the defaults suit the size of the sprites)")
    order.add_argument("--depth-step", type=float, metavar="STEP", help="of buckets or crossfade")
    order.add_argument("--tolerance", type=float, help="of steady")
    _add_fading(order)
    return order


def make_parser() -> argparse.ArgumentParser:
    examples = "\n".join(text.splitlines()[0] for text in _EXAMPLES.values())
    parser = _Parser(
        prog="partsort",
        description="Exact particle births and stable draw orders.",
        epilog=f"examples:\n{examples}",
    )
    parser.add_argument("--version", action="version", version=f"partsort {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        epilog = f"examples:\n{_EXAMPLES[name]}" + f"\n\n{_SEQUENCES}" * (
            name not in ("check", "demo")
        )
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog)

    sort = command("sort", "write the same rows in draw order, far to near")
    _add_reading(sort)
    _add_writing(sort)
    sort.add_argument(
        "--quarantine", action="store_true", help="leave out rows that are not finite"
    )
    sort.add_argument(
        "--add-ids", action="store_true", help="write row numbers as ids, if there are none"
    )

    stage = sort.add_argument_group(
        "what the input is in, to mark USD output; nothing is converted"
    )
    stage.add_argument("--fps", help="such as 24, 23.976 or 24000/1001")
    stage.add_argument("--up-axis", type=str.upper, choices=("Y", "Z"), help="Blender's is Z")
    stage.add_argument("--meters-per-unit", type=float, metavar="METRES")

    bake = command("bake", "evaluate a scene's effects, sort them and write each frame")
    bake.add_argument("scene", metavar="SCENE.toml")
    _add_frames(bake)
    _add_writing(bake)
    bake.add_argument("--resume", action="store_true", help="keep the frames that exist")
    farm = bake.add_mutually_exclusive_group()
    farm.add_argument("--jobs", type=_at_least(1, int), metavar="N", help="use N local processes")
    farm.add_argument("--scheduler", metavar="ADDRESS", help="use a Dask cluster")

    audit = command("audit", "report flicker and wrong order in frames that are in drawn order")
    _add_reading(audit)
    audit.add_argument("--json", action="store_true", help="print JSON, not a table")
    audit.add_argument(
        "--max-flickers",
        type=_at_least(0, int),
        metavar="PAIRS",
        help="exit with 1 if any frame has more",
    )
    audit.add_argument(
        "--max-inversion",
        type=_at_least(0, float),
        metavar="DEPTH",
        help="exit with 1 if any frame is more out of order",
    )

    audit.add_argument(
        "--pixels", action="store_true", help="also draw each frame, and measure its pops"
    )
    audit.add_argument(
        "--max-pop",
        type=_at_least(0, float),
        metavar="LEVELS",
        help="exit with 1 if any pixel pops by more, of 255; implies --pixels",
    )

    render = command("render", "draw a scene or a cache to PNG frames, a GIF or a flipbook sheet")
    _add_picturing(render).add_argument(
        "--order", choices=ORDERS, default="steady", help="default: %(default)s"
    )
    render.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="name.####.png, name.gif or name.png"
    )
    render.add_argument(
        "--size",
        nargs=2,
        type=int,
        default=(640, 480),
        metavar=("WIDTH", "HEIGHT"),
        help="of a frame (640 480)",
    )
    render.add_argument(
        "--sheet",
        nargs=2,
        type=int,
        metavar=("COLUMNS", "ROWS"),
        help="put all frames in one PNG with alpha",
    )

    view = command("view", "write a page that plays a scene or a cache, and open it")
    _add_picturing(view).add_argument(
        "--orders", nargs="+", choices=ORDERS, default=["steady"], help="a pane for each (steady)"
    )
    view.add_argument("-o", "--output", metavar="OUT.html", help="default: in a temporary folder")
    view.add_argument("--no-open", action="store_true", help="do not start a browser")

    _check.add_subjects(command("check", "grade a program's emitter, sorter or keys, rule by rule"))

    demo = command("demo", "run and check the whole pipeline, and draw a picture of it")
    demo.add_argument(
        "-o", "--output", metavar="OUT.png", default="out/demo.png", help="default: %(default)s"
    )
    return parser
