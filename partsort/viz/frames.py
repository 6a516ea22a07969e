"""A source as PNG frames, a movie, a flipbook sheet or an animation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
from PIL import Image

from ..base import arguments
from ..base.arguments import Number, naming
from ..base.atomic import atomic
from ..draw.raster import BACKGROUND, picture_size
from ..draw.style import Display, LookLike
from ..formats.files import PathLike, log, noting_once, protect_inputs
from ..formats.sequence import MAX_FRAMES, Frames, Pattern, with_progress
from ..jobs.drawing import Drawing
from ..jobs.source import CameraLike, SourceLike, opened
from ..order.choice import OrderLike
from .animation import Animation, animation_of
from .movies import MOVIES, check_movie, write_movie
from .picture import checked_finish, picture_of
from .preview import Preview

_MAX_SHEET_SIDE = 16384  # the largest texture of most GPUs
_MAX_GIF_PIXELS = 2**30  # all its frames are held, to find one palette
_FAINTEST_LEVEL = 8  # of 255; a cut through anything fainter goes unseen


def _with_clear_pixels_colored(image: Image.Image) -> Image.Image:
    """Gives each clear pixel the nearest colour, which an engine's filter mixes into an edge."""
    is_clear = np.asarray(image.getchannel("A")) == 0
    colors = np.array(image).view(np.uint32)[..., 0]
    # In steps along the two axes, so that one sweep in each direction finds the nearest.
    distances = np.where(is_clear, np.uint16(2 * _MAX_SHEET_SIDE), np.uint16(0))
    for _ in range(2):
        for lines, steps in ((colors, distances), (colors[::-1], distances[::-1])):
            for line in range(1, len(lines)):
                onward = steps[line - 1] + np.uint16(1)
                np.copyto(lines[line], lines[line - 1], where=onward < steps[line])
                np.minimum(steps[line], onward, out=steps[line])
        colors, distances = colors.T.copy(), distances.T.copy()
    colored = Image.fromarray(colors[..., None].view(np.uint8))
    colored.putalpha(image.getchannel("A"))
    return colored


def _save(image: Image.Image, path: Path) -> None:
    with atomic(path) as partial:
        image.save(partial, "PNG")


def _grid(sheet: Any, size: tuple[int, int]) -> tuple[int, int]:
    columns, rows = (arguments.whole("sheet", n, 1) for n in arguments.reals("sheet", sheet, 2))
    if max(columns * size[0], rows * size[1]) > _MAX_SHEET_SIDE:
        raise ValueError(
            f"the sheet would be {columns * size[0]:,} by {rows * size[1]:,} pixels, and the "
            f"most is {_MAX_SHEET_SIDE:,} a side; size is that of one frame"
        )
    if columns * rows > MAX_FRAMES:
        raise ValueError(f"a sheet has at most {MAX_FRAMES:,} cells, not {columns * rows:,}")
    return columns, rows


def _sheet_of(
    pictures: Iterable[Image.Image],
    grid: tuple[int, int],
    size: tuple[int, int],
    premultiplied: bool,
) -> Image.Image:
    (columns, rows), (width, height) = grid, size
    whole, cut_cells = Image.new("RGBA", (columns * width, rows * height)), 0
    for index, picture in enumerate(pictures):
        # An engine that filters at a cell's edge reads the outer pixels of the next cell too.
        margin = int(picture.mode == "RGBA" and columns * rows > 1 and min(size) > 2)
        inner = picture.crop((margin, margin, width - margin, height - margin))
        whole.paste(inner, (index % columns * width + margin, index // columns * height + margin))
        if margin:
            cut_cells += _count_visible(inner, premultiplied) < _count_visible(
                picture, premultiplied
            )
    if cut_cells:
        log.warning(
            "particles reach the edge in %d of the sheet's cells, which will show as a straight "
            "cut; move the camera back",
            cut_cells,
        )
    return whole if premultiplied else _with_clear_pixels_colored(whole)


def _count_visible(picture: Image.Image, premultiplied: bool) -> int:
    """The pixels that would show over black or over white."""
    pixels = np.asarray(picture)
    levels = pixels.max(axis=2) if premultiplied else pixels[..., 3]
    return int(np.count_nonzero(levels > _FAINTEST_LEVEL))


def _check_output(pattern: Pattern, count: int, size: tuple[int, int], is_sheet: bool) -> None:
    path, suffix = pattern.path, pattern.path.suffix.lower()
    if suffix not in (".png", *MOVIES):
        raise ValueError(f"{path}: pictures are written as .png, .gif, .webp or .mp4")
    if is_sheet and (suffix != ".png" or pattern.is_sequence):
        raise ValueError(f"a sheet is one .png file, not {path}")
    if suffix in MOVIES and pattern.is_sequence:
        raise ValueError(f"{MOVIES[suffix].name} is one file, not the sequence {path}")
    if suffix == ".gif" and count * size[0] * size[1] > _MAX_GIF_PIXELS:
        raise ValueError(
            f"a GIF holds at most {_MAX_GIF_PIXELS // (size[0] * size[1]):,} frames of this size, "
            f"not {count:,}; choose fewer frames, or write an .mp4"
        )
    if suffix == ".png" and count > 1 and not (is_sheet or pattern.is_sequence):
        raise ValueError(
            f"{path} can hold one frame, not {count}; write {path.with_suffix('.####.png')}, a "
            "GIF, a WebP, an MP4 or a sheet"
        )


@overload
def render_frames(
    source: SourceLike,
    output: PathLike,
    *,
    camera: CameraLike | None = ...,
    order: OrderLike | None = ...,
    frames: Frames | None = ...,
    size: tuple[int, int] = ...,
    sheet: tuple[int, int] | None = ...,
    fps: Number | str | None = ...,
    progress: bool = ...,
    look: LookLike | None = ...,
    display: Display | None = ...,
    background: Sequence[float] | Literal["auto"] | None = ...,
    premultiplied: bool = ...,
    up: str | None = ...,
    **how: Any,
) -> list[Path]: ...
@overload
def render_frames(
    source: SourceLike,
    output: None = None,
    *,
    camera: CameraLike | None = ...,
    order: OrderLike | None = ...,
    frames: Frames | None = ...,
    size: tuple[int, int] = ...,
    sheet: tuple[int, int] | None = ...,
    fps: Number | str | None = ...,
    progress: bool = ...,
    look: LookLike | None = ...,
    display: Display | None = ...,
    background: Sequence[float] | Literal["auto"] | None = ...,
    premultiplied: bool = ...,
    up: str | None = ...,
    **how: Any,
) -> Animation: ...
@noting_once()
def render_frames(
    source: SourceLike,
    output: PathLike | None = None,
    *,
    camera: CameraLike | None = None,
    order: OrderLike | None = None,
    frames: Frames | None = None,
    size: tuple[int, int] = (640, 480),
    sheet: tuple[int, int] | None = None,
    fps: Number | str | None = None,
    progress: bool = False,
    look: LookLike | None = None,
    display: Display | None = None,
    background: Sequence[float] | Literal["auto"] | None = "auto",
    premultiplied: bool = False,
    up: str | None = None,
    **how: Any,
) -> list[Path] | Animation:
    """Draws each frame as `render` does. Returns the files that it wrote, or an `Animation`.

    Parameters
    ----------
    source
        A table; a list of tables, or a (frames, n, 3) array; a function from a frame to a table,
        with `frames`; an `Effect`; an `io.Scene`; or the path of a scene or a cache.
    output
        PNG frames such as ``smoke.####.png``, one ``.png``, a ``.gif``, a ``.webp``, or an
        ``.mp4``, which needs ``partsort[video]``. None gives an animation that a notebook plays.
    camera
        A `Camera`, a list with one for each frame, or a USD file. The default is the scene's, or
        else one that sees the particles.
    order
        An `Order`, a kind's name, or a function from a table and a camera to row numbers or DRAW
        rows. The default is the scene's, or else the steady order.
    frames
        Such as ``"1-64"``. The default is the source's own. A scene that states none is shown to
        its end, or if it has no end, until it has played once and for two lifetimes at least.
    size
        The width and height of a frame.
    sheet
        (columns, rows) puts the frames in one PNG, across from the top left. With alpha, the
        outermost pixels of each cell are cleared, so that none bleeds into its neighbour.
        With straight alpha, each clear pixel takes the nearest colour, so filters add no fringe.
        With no `frames`, effects that all repeat are sampled evenly over one filled repeat,
        and any other source that has more frames than cells is sampled evenly over its frames.
    fps
        For a source that has no rate of its own. The default is a USD camera's, or else 24.
    progress
        Show a bar if standard error is a terminal.
    look, display
        As in `render`. The defaults are the scene's, whose looks a dict changes one by one.
    background, premultiplied
        As in `render`. By default a sheet or a premultiplied picture has alpha, and the rest have
        `render`'s background.
    up
        The axis that is up in the picture, such as ``"z"`` or ``"-y"``. The default is the
        camera's, or else the source's.
    **how
        ``depth_step``, ``tolerance``, ``band``, ``pivot`` and ``metric``, which change the order
        in use, as in `io.bake`. The defaults suit the size of the sprites.
    """
    sides, pattern = picture_size(size), None if output is None else Pattern(output)
    suffix = pattern.path.suffix.lower() if pattern else ""
    if pattern is None and sheet is not None:
        raise ValueError("a sheet is one .png file, so give an output")
    columns, rows = (0, 0) if sheet is None else _grid(sheet, sides)
    if isinstance(background, str) and background == "auto":
        background = None if columns or premultiplied else BACKGROUND
    shown = opened(source, frames=frames, fps=fps)
    style = shown.style(look, display)
    finish = checked_finish(background, premultiplied, style)
    if columns:
        shown.choose_frames_of_a_loop(columns * rows)
    if camera is not None:  # only now, since a list of cameras must match the frames
        shown.set_camera(camera)
    preview = Preview(shown, up=up)
    if columns:
        shown.thin_frames(columns * rows)
    numbers = preview.frames
    if columns and len(numbers) > columns * rows:
        raise ValueError(
            f"{len(numbers)} frames do not fit a sheet of {columns} by {rows}; choose "
            f"{columns * rows} or fewer with frames, such as 1-{columns * rows}"
        )
    step = np.median(np.diff(numbers)) if len(numbers) > 1 and suffix != ".png" else None
    rate = Fraction(1) if step is None else shown.fps / arguments.as_meant("frames", step)
    paths = []
    if pattern:
        _check_output(pattern, len(numbers), sides, bool(columns))
        paths = list(dict.fromkeys(pattern.at(frame or 0) for frame in numbers))
    if suffix in MOVIES:
        with naming(str(output)):
            check_movie(suffix, rate, has_alpha=background is None)
    if premultiplied and suffix != ".png":
        raise ValueError("only a PNG holds premultiplied alpha, so write PNG frames or a sheet")
    protect_inputs([*shown.paths(), *style.texture_paths()], paths)
    drawing = Drawing(shown, preview.choose_orders([order], how)[0], style)

    def pictures() -> Iterator[Image.Image]:
        has_drawn = False
        for frame in with_progress(numbers, len(numbers), progress):
            seen_from = preview.camera_at(frame)
            sprites, draws = drawing.sprites_and_draws(frame, seen_from)
            picture = picture_of(sprites, draws, seen_from, sides, finish)
            has_drawn = has_drawn or picture.getcolors(1) is None
            yield picture
        if not has_drawn:
            log.warning("every picture is blank: the camera sees no particle in these frames")

    if pattern is None:
        return animation_of(pictures(), rate)
    if columns:
        _save(_sheet_of(pictures(), (columns, rows), sides, premultiplied), paths[0])
    elif suffix in MOVIES:
        write_movie(paths[0], pictures(), len(numbers), rate)
    else:
        for picture, path in zip(pictures(), paths, strict=True):
            _save(picture, path)
    return paths
