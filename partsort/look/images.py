"""A user's texture, from files, arrays or the frames of an animation, as checked pixels."""

from __future__ import annotations

import errno
import hashlib
import importlib.util
import itertools
import os
import struct
import sys
import warnings
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..base import arguments, arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from . import blender_images, built_in, plain_png, sheets


@dataclass(frozen=True, eq=False)
class Picture:
    """Read-only pixels. Those of a list or an animation have its frames as the first cells."""

    pixels: Array
    sheet: tuple[int, int] = (1, 1)
    frame_count: int = 1


#: The pixels that looks hold, by their hash; and their pictures, by the hash of a file.
_IN_USE: weakref.WeakValueDictionary[object, Array] = weakref.WeakValueDictionary()
_READ: weakref.WeakValueDictionary[bytes, Picture] = weakref.WeakValueDictionary()
#: In other formats, further images are pages, layers or thumbnails.
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_MOST_FILE_BYTES = 17 * _core.PS_MAX_TEXTURE_SIDE**2  # four 32-bit channels, and some to spare


def _check_sides(name: str, width: int, height: int) -> None:
    if min(width, height) < 1 or max(width, height) > _core.PS_MAX_TEXTURE_SIDE:
        raise ValueError(
            f"{name} is {width:,} by {height:,} pixels, but a side must be from 1 to "
            f"{_core.PS_MAX_TEXTURE_SIDE:,}"
        )


def _shared(pixels: Array) -> Array:
    """A read-only copy, of which there is one for all the looks that have these pixels."""
    content = pixels.tobytes()
    key = pixels.shape, hashlib.sha256(content).digest()
    return _IN_USE.setdefault(key, np.frombuffer(content, np.uint8).reshape(pixels.shape))


def checked_pixels(texture: object) -> Array:
    """Read-only pixels, from an array."""
    pixels = arrays.as_array("texture", texture)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 4:
        raise ValueError(
            "texture must be a path, a built-in name, an image of Pillow's, a list of images or an "
            f"(h, w, 4) array of uint8, not {pixels.dtype} of shape {pixels.shape}"
        )
    _check_sides("texture", pixels.shape[1], pixels.shape[0])
    return _shared(pixels)


def _sheet_of(name: str, frames: Iterator[Array], count: int) -> Picture:
    """Takes the frames one at a time, since together they may be far larger than their sheet."""
    if not 1 <= count <= _core.PS_MAX_CELLS:
        raise ValueError(f"{name} must have 1 to {_core.PS_MAX_CELLS:,} images, not {count:,}")
    first = next(frames)
    height, width = first.shape[:2]
    grid = sheets.grid_for(count, width, height, is_full=False)
    if (grid.width, grid.height) != (width, height):
        arguments.warn(
            f"{name} has {count:,} images of {width} by {height} pixels, which are scaled down to "
            f"{grid.width} by {grid.height} to fit a sheet"
        )

    def cells() -> Iterator[Array]:
        for number, frame in enumerate(itertools.chain([first], frames), 1):
            if frame.shape != first.shape:
                raise ValueError(
                    f"the images of {name} must have one size, but the first is {width} by "
                    f"{height} pixels, and image {number} is {frame.shape[1]} by {frame.shape[0]}"
                )
            yield sheets.cell_of(frame, (1, 1), 0, grid)

    return Picture(_shared(sheets.laid_out(cells(), grid)), grid.sheet, count)


def picture_of(image: object) -> Picture:
    """From a path, an image of Pillow's or an array."""
    if isinstance(image, str | os.PathLike):
        return _read_image(Path(image))
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        return _picture_as_shown("the texture", image)
    return Picture(checked_pixels(image))


def picture_of_list(images: Sequence[object]) -> Picture:
    def frames() -> Iterator[Array]:
        for number, image in enumerate(images, 1):
            with arguments.naming(f"image {number} of the texture"):
                is_built_in = isinstance(image, str) and image in built_in.NAMES
                if is_built_in or (picture := picture_of(image)).frame_count > 1:
                    raise ValueError("it has cells of its own, so give it alone, and not in a list")
            yield picture.pixels

    return _sheet_of("the texture", frames(), len(images))


def _read_image(path: Path) -> Picture:
    """A file as an image viewer shows it. An image with no alpha is opaque."""
    if not path.exists():
        advice = "" if path.suffix else f" (the built-in ones are {', '.join(built_in.NAMES)})"
        raise FileNotFoundError(errno.ENOENT, f"there is no such texture{advice}", str(path))
    name = f"the texture {path}"
    if not path.is_file():
        raise ValueError(f"{name} cannot be read as an image: it is not a file")
    if path.stat().st_size > _MOST_FILE_BYTES:
        raise ValueError(f"{name} is past {_core.PS_MAX_TEXTURE_SIDE:,} pixels a side")
    content = path.read_bytes()
    key = hashlib.sha256(content).digest()
    picture = _READ.get(key)
    if picture is None:
        lacks_pillow = "bpy" in sys.modules and importlib.util.find_spec("PIL") is None
        if (pixels := plain_png.decoded(content)) is not None:
            picture = Picture(_shared(pixels))
        elif lacks_pillow:
            stored = blender_images.read_with_blender(name, path, partial(_check_sides, name))
            blender_images.warn_if_animated(name, content)
            picture = Picture(_shared(blender_images.upright(stored, content)))
        else:
            picture = _read_with_pillow(name, path)
        _READ[key] = picture
    return picture


def _picture_as_shown(name: str, image: Any) -> Picture:
    """All the frames of an animated image of Pillow's, which is left at the frame it was at."""
    if image.format not in _ANIMATED_FORMATS:
        return Picture(_pixels_as_shown(name, image))
    start, still = image.tell(), Picture(_pixels_as_shown(name, image))

    def frame_at(index: int) -> Array:
        image.seek(index)
        return _pixels_as_shown(name, image)

    try:
        # A PNG may begin with a stand-in, for programs that cannot play it.
        indices = range(bool(image.info.get("default_image")), getattr(image, "n_frames", 1))
        if len(indices) < 2:
            return still
        if start:
            frame_at(indices[-1])  # Pillow can rewind a PNG only from its last frame
        picture = _sheet_of(name, map(frame_at, indices), len(indices))
        image.seek(start)
    except (OSError, EOFError, SyntaxError, IndexError, ValueError, struct.error) as error:
        arguments.warn(f"{name} gives only one frame, since the others cannot be read: {error}")
        return still
    return picture


def _pixels_as_shown(name: str, image: Any) -> Array:
    """Read-only RGBA pixels from a Pillow image, as an image viewer shows them."""
    from PIL import ImageOps

    _check_sides(name, *image.size)
    if image.mode == "F":
        raise ValueError(f"{name} holds floats; save it with 8 or 16 bits a channel")
    if image.mode == "I" and image.format not in ("PNG", "PPM"):  # those formats have only 16 bits
        raise ValueError(f"{name} holds signed or 32-bit integers; save it with 8 or 16 bits")
    clear = image.info.get("transparency")
    has_16_bit_rgb = any(tile[3] == "RGB;16B" for tile in getattr(image, "tile", None) or ())
    image.load()
    try:
        upright = ImageOps.exif_transpose(image)
    except (SyntaxError, struct.error):  # an image viewer ignores EXIF that it cannot read
        upright = image.copy()
    if image.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip to 8
        levels = np.asarray(upright)
        grey, alpha = np.rint(levels / 257), np.where(levels == clear, 0, 255)
        return _shared(np.stack([part.astype(np.uint8) for part in (grey, grey, grey, alpha)], 2))
    if has_16_bit_rgb and clear:  # Pillow keeps the high bytes of the pixels, but not of `clear`
        upright.info["transparency"] = tuple(level >> 8 for level in clear)
    return _shared(np.asarray(upright.convert("RGBA")))


def _read_with_pillow(name: str, path: Path) -> Picture:
    with needs_extra("viz", "a texture from a file"):
        from PIL import Image
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our limit is lower
            image = Image.open(path)
        with image:
            return _picture_as_shown(name, image)
    except Image.DecompressionBombError:
        raise ValueError(f"{name} is past {_core.PS_MAX_TEXTURE_SIDE:,} pixels a side") from None
    except (OSError, SyntaxError) as error:
        raise ValueError(f"{name} cannot be read as an image: {error}") from None
