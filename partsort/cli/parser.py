"""The command's options and help."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..base.field_types import VECTOR
from ..base.runtime import __version__
from ..draw.style import DISPLAYS
from ..order.kinds import KINDS
from ..order.order import SETTINGS
from . import check, gallery

_SEQUENCES = """\
A sequence is written name.####.ply (one # a digit), name.%04d.ply or 'name.$F4.ply'.
Formats: .ply .splat .npy .csv .tsv .xyz .pts .txt .pcache, and .usd .usda .usdc
with partsort[usd]. Compressed splats are read but not written: .compressed.ply,
and .spz, .sog or a SOG's meta.json with partsort[splats]."""

_EXAMPLES = {
    "new": """\
  partsort new explosion
  partsort new campfire -o torch.toml""",
    "sort": """\
  partsort sort scan.ply -o sorted.ply --eye 0 0 5 --target 0 0 0
  partsort sort sim.####.usd -o drawn.####.ply --camera shot.usd --order steady""",
    "bake": """\
  partsort bake campfire.toml --frames 1-240 -o out/fire.####.ply --jobs 4
  partsort bake fireworks.toml -o out/fireworks.usd --set rockets.seed=2""",
    "audit": """\
  partsort audit capture.####.csv --max-flickers 0
  partsort audit drawn.####.ply --camera shot.usd --pixels --max-pop 4 --json""",
    "render": """\
  partsort render campfire.toml -o out/fire.gif --order crossfade
  partsort render smoke.usd -o out/sheet.png --frames 1-64 --sheet 8 8 --size 256 256""",
    "view": """\
  partsort view campfire.toml --orders exact crossfade
  partsort view campfire.toml --watch
  partsort view smoke.####.ply --frames 1-48 -o out/smoke.html --no-open""",
    "export": """\
  partsort export campfire.toml -o out/fire.pscene
  partsort export campfire.toml --web out/site
  partsort export smoke.toml -o out/smoke.pscene --order crossfade --depth-step 0.1""",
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

    def error(self, message: str) -> NoReturn:
        if re.match(r"unrecognized arguments: [^-]\S*\d\.\w+", message):
            message = "give a sequence as one pattern such as name.####.ply, not as many files"
        self.exit(2, f"partsort: error: {message} (see {self.prog} --help)\n")


def parse_options(words: Sequence[str]) -> argparse.Namespace:
    """A word such as -1e3, -10-10 or the axis -y is a value, though argparse sees an option.

    So it gets a space in front while it is parsed, which a number ignores.
    """
    spaced = {f" {word}": word for word in words if re.match(r"-\.?\d|-[xyzXYZ]$", word)}
    options = make_parser().parse_args([f" {w}" if f" {w}" in spaced else w for w in words])

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(restored, value))
        return spaced.get(value, value) if isinstance(value, str) else value

    return argparse.Namespace(**{name: restored(value) for name, value in vars(options).items()})


def _at_least(least: int, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not kind(text) >= least:
            raise argparse.ArgumentTypeError(f"must be at least {least}, not {text}")
        return kind(text)

    return number


def _add_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--up", metavar="AXIS", help="the axis that is up, such as z or -y")


def _add_overrides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a key of the scene, such as fps=30 or smoke.rate=450; may be repeated",
    )


def _add_reading(parser: argparse.ArgumentParser, without_camera: str) -> None:
    parser.add_argument(
        "source", metavar="IN", help="a scene's .toml, a file, a sequence or an animated USD file"
    )
    parser.add_argument("--frames", metavar="RANGE", help="the frames, such as 1-240 or 1-99x2,120")
    _add_overrides(parser)
    parser.add_argument(
        "--prim", help="the USD prim that holds the points, where there are several"
    )
    camera = parser.add_argument_group(f"camera (by default the scene's, or else {without_camera})")
    for name, meaning in (("--eye", "where the camera is"), ("--target", "what it looks at")):
        camera.add_argument(name, nargs=3, type=float, metavar=("X", "Y", "Z"), help=meaning)
    camera.add_argument("--camera", metavar="FILE.usd", help="a USD camera, read at each frame")
    camera.add_argument("--camera-prim", metavar="PRIM", help="the camera, where there are several")


def _add_setting(group: Any, name: str) -> None:
    """The flag for a field of `Order`."""
    field = SETTINGS[name]
    form: dict[str, Any] = {"choices": field.type.words} if field.type.words else {"type": float}
    if field.type.schema == VECTOR.schema:
        form |= {"nargs": 3, "metavar": ("X", "Y", "Z")}
    meaning = field.meaning[0].lower() + field.meaning[1:].removesuffix(".")
    group.add_argument(f"--{name.replace('_', '-')}", help=meaning, **form)


def _add_order(parser: argparse.ArgumentParser, default: str, *flags: str, **options: Any) -> None:
    """The same flags for every command, with the same words as `Order`."""
    group = parser.add_argument_group(f"order (by default the scene's, or else {default})")
    group.add_argument(*flags, "--order", choices=list(KINDS), **options)
    for name in SETTINGS:
        _add_setting(group, name)


def _add_writing(parser: argparse.ArgumentParser, without_camera: str) -> None:
    """The flags of both `sort` and `bake`."""
    _add_reading(parser, without_camera)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a file, a sequence, or one USD file for all frames",
    )
    _add_order(parser, "exact")
    parser.add_argument(
        "--quarantine", action="store_true", help="leave out rows that are not finite"
    )
    parser.add_argument(
        "--add-ids", action="store_true", help="write row numbers as ids, if there are none"
    )

    stage = parser.add_argument_group(
        "what the input is in, to mark USD output; nothing is converted"
    )
    stage.add_argument("--fps", help="the input's frame rate, such as 24 or 24000/1001")
    stage.add_argument(
        "--up-axis", type=str.upper, choices=("Y", "Z"), help="the input's up axis; Blender's is Z"
    )
    stage.add_argument(
        "--meters-per-unit", type=float, metavar="METRES", help="the length of a unit"
    )

    parser.add_argument(
        "--resume",
        action="store_true",
        help="keep the frames that exist, if the input and the order are unchanged",
    )
    farm = parser.add_mutually_exclusive_group()
    farm.add_argument("--jobs", type=_at_least(1, int), metavar="N", help="use N local processes")
    farm.add_argument("--scheduler", metavar="ADDRESS", help="use a Dask cluster")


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
        epilog = f"examples:\n{_EXAMPLES[name]}"
        if name not in ("new", "export", "check", "demo"):
            epilog += f"\n\n{_SEQUENCES}"
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog)

    new = command("new", "copy a scene from the gallery, to start from")
    new.add_argument(
        "name", nargs="?", type=str.lower, choices=gallery.names(), help="leave out for a list"
    )
    new.add_argument("-o", "--output", metavar="OUT.toml", help="default: NAME.toml")
    new.add_argument(
        "--schema",
        action="store_true",
        help="write scene.schema.json too, by which an editor completes and checks the keys",
    )

    sort = command("sort", "write the same rows in draw order, far to near")
    _add_writing(sort, "the column view_depth")
    bake = command("bake", "evaluate a scene's effects, sort them and write each frame")
    _add_writing(bake, "none, and the rows go by id")

    audit = command("audit", "report flicker and wrong order in frames that are in drawn order")
    _add_reading(audit, "the column view_depth")
    _add_setting(audit, "metric")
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

    render = command("render", "draw a scene or a cache to PNG frames, a movie or a flipbook sheet")
    _add_reading(render, "one that sees it all")
    _add_order(render, "steady, with settings that suit the sprites")
    render.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="name.####.png, or one .png, .gif, .webp or .mp4",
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
        help="put all frames, or one repeat of a loop, in one PNG with alpha",
    )
    _add_up(render)
    behind = render.add_mutually_exclusive_group()
    behind.add_argument(
        "--background", nargs=3, type=float, metavar=("R", "G", "B"), help="each from 0 to 1"
    )
    behind.add_argument("--alpha", action="store_true", help="no background, but straight alpha")
    render.add_argument(
        "--premultiplied",
        action="store_true",
        help="no background, but premultiplied alpha, which keeps additive light",
    )
    render.add_argument(
        "--display",
        type=str.lower,
        choices=DISPLAYS,
        help="blend colours as stored, or in linear light (by default as the source says, or srgb)",
    )

    view = command("view", "write a page that plays a scene or a cache, and open it")
    _add_reading(view, "one that sees it all")
    _add_order(view, "steady", "--orders", nargs="+", help="a pane for each")
    page = view.add_mutually_exclusive_group()
    page.add_argument("-o", "--output", metavar="OUT.html", help="default: in a temporary folder")
    page.add_argument(
        "--watch", action="store_true", help="show each change to a scene's files, until Ctrl-C"
    )
    _add_up(view)
    view.add_argument("--color", metavar="COLUMN", help="colour the particles by this column")
    view.add_argument("--no-open", action="store_true", help="do not start a browser")

    export = command("export", "pack a scene for an engine or a web page to play")
    export.add_argument("source", metavar="SCENE.toml", help="the scene")
    _add_overrides(export)
    target = export.add_mutually_exclusive_group(required=True)
    target.add_argument("-o", "--output", metavar="OUT.pscene", help="the packed scene alone")
    target.add_argument(
        "--web", metavar="FOLDER", help="write it with the modules that play it, and an index.html"
    )
    _add_order(export, "exact")

    check.add_subjects(command("check", "grade a program's emitter, sorter or keys, rule by rule"))

    demo = command("demo", "run and check the whole pipeline, and write a picture and a page of it")
    demo.add_argument(
        "-o", "--output", metavar="OUT.png", default="out/demo.png", help="default: %(default)s"
    )
    return parser
