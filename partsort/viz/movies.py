"""Pictures as one file that plays: a GIF, a WebP or an MP4."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..base.arrays import Array
from ..base.atomic import atomic, errors_naming, partial_folder
from ..base.extras import needs_extra
from .gif import gif_of


class Movie(NamedTuple):
    name: str
    #: Browsers slow down a GIF or a WebP whose frames last 10 ms or less.
    max_fps: int
    has_alpha: bool


MOVIES = {
    ".gif": Movie("a GIF", 50, has_alpha=False),
    ".webp": Movie("a WebP", 90, has_alpha=True),
    ".mp4": Movie("an MP4", 1000, has_alpha=False),
}


def check_movie(suffix: str, rate: Fraction, has_alpha: bool) -> None:
    movie = MOVIES[suffix]
    if has_alpha and not movie.has_alpha:
        raise ValueError(f"{movie.name} has no partial alpha, so write a .webp or PNG frames")
    if not 0.01 <= rate <= movie.max_fps:
        raise ValueError(
            f"{movie.name} plays at an fps from 0.01 to {movie.max_fps}, not {float(rate):g}; "
            "frames such as 1-99x2 halve the rate"
        )


class _Reel:
    """Stands in for an image of many frames. Pillow would turn an iterator into a list."""

    def __init__(self, pictures: Iterator[Image.Image], count: int) -> None:
        self._pictures, self.n_frames = pictures, count

    def seek(self, frame: int) -> None:
        self._picture = next(self._pictures)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_picture"), name)


def webp_of(pictures: Iterator[Image.Image], count: int, rate: Fraction) -> bytes:
    """It is lossless, since WebP's lossy form turns a faint glow into blocks."""
    times_ms = [round(1000 * index / rate) for index in range(count + 1)]
    file = io.BytesIO()
    next(pictures).save(
        file,
        "WEBP",
        save_all=True,
        append_images=[_Reel(pictures, count - 1)],
        duration=np.diff(times_ms).tolist(),
        lossless=True,
        quality=25,  # when lossless, this is the effort
        method=1,
        kmax=0,  # no key frames, each of which is encoded twice
    )
    next(pictures, None)  # lets a generator finish
    return file.getvalue()


def _write_mp4(path: Path, pictures: Iterator[Image.Image], rate: Fraction) -> None:
    """VP9, which unlike H.264 holds an odd size in the 4:2:0 form that browsers play."""
    with needs_extra("video", "an .mp4"):
        import av
    first = next(pictures)
    # The pictures are drawn outside `atomic`, which would blame a source's errors on the output.
    with partial_folder(path) as folder:
        draft = folder / "draft.mp4"
        with av.open(str(draft), "w", options={"movflags": "+faststart"}) as file:
            options = {"crf": "15", "b": "0", "cpu-used": "5", "row-mt": "1", "g": "120"}
            stream = file.add_stream("libvpx-vp9", rate.limit_denominator(65535), options)
            assert isinstance(stream, av.VideoStream)
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = *first.size, "yuv420p"
            # The codes of H.273: BT.709's matrix and primaries, and sRGB's curve. In limited range.
            codec.colorspace, codec.color_primaries, codec.color_trc = 1, 1, 13
            codec.color_range = 1
            for picture in itertools.chain([first], pictures):
                frame = av.VideoFrame.from_ndarray(_yuv_of(picture), format="yuv444p")
                with errors_naming(path):
                    file.mux(stream.encode(frame))
            with errors_naming(path):
                file.mux(stream.encode(None))
        with atomic(path) as partial:
            draft.replace(partial)


def _yuv_of(picture: Image.Image) -> Array:
    """Three planes of BT.709 in limited range, each rounded to the nearest level."""
    matrix = (
        *(0.182586, 0.614231, 0.062007, 16),
        *(-0.100644, -0.338572, 0.439216, 128),
        *(0.439216, -0.398942, -0.040274, 128),
    )
    return np.stack([np.asarray(plane) for plane in picture.convert("RGB", matrix).split()])


def write_movie(path: Path, pictures: Iterator[Image.Image], count: int, rate: Fraction) -> None:
    """Takes one picture at a time. Only a GIF holds them all, to find its palette."""
    suffix = path.suffix.lower()
    if suffix == ".mp4":
        _write_mp4(path, pictures, rate)
        return
    if suffix == ".webp":
        data = webp_of(pictures, count, rate)
    else:
        data = gif_of(list(map(np.asarray, pictures)), rate)
    with atomic(path) as partial:
        partial.write_bytes(data)
