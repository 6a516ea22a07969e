"""Blender's own reader of images, since Blender's Python has no Pillow."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..base import arguments
from ..base.arrays import Array

#: EXIF's tag 274, which is one 16-bit number, in either byte order.
_ORIENTATION_ENTRY = re.compile(
    rb"\x01\x12\0\x03\0\0\0\x01\0([\x01-\x08])|\x12\x01\x03\0\x01\0\0\0([\x01-\x08])\0"
)
#: The start of a GIF that loops, of an animated PNG, or of an animated WebP.
_ANIMATION = re.compile(
    rb"GIF89a.{,999}NETSCAPE|\x89PNG.{,9999}\0\0\0\x08acTL|RIFF.{4}WEBPVP8X.{,9999}ANIM", re.DOTALL
)


def warn_if_animated(name: str, content: bytes) -> None:
    if _ANIMATION.match(content):
        arguments.warn(
            f"{name} is animated, but Blender reads only its first frame; install Pillow in "
            "Blender's Python, or give the frames as a list of images"
        )


def upright(pixels: Array, content: bytes) -> Array:
    """The pixels, turned as the file's EXIF says. Blender does not read EXIF."""
    entry = _ORIENTATION_ENTRY.search(content)
    orientation = ord(entry[1] or entry[2]) if entry else 1
    pixels = pixels.swapaxes(0, 1) if orientation > 4 else pixels
    pixels = pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def read_with_blender(name: str, path: Path, check_sides: Callable[[int, int], None]) -> Array:
    images = sys.modules["bpy"].data.images
    try:
        image = images.load(str(path.absolute()))
    except RuntimeError as error:
        raise ValueError(f"{name} cannot be read as an image: {str(error).strip()}") from None
    try:
        # Otherwise Blender would decode and premultiply an image of 16 bits.
        image.colorspace_settings.is_data, image.alpha_mode = True, "CHANNEL_PACKED"
        width, height = image.size
        if not width:
            raise ValueError(f"{name} cannot be read as an image")
        check_sides(width, height)
        if image.is_float and image.file_format != "PNG":
            raise ValueError(f"{name} has more than 8 bits a channel; for Blender, save it as PNG")
        levels = np.empty((height, width, 4), np.float32)
        image.pixels.foreach_get(levels.reshape(-1))
    finally:
        images.remove(image)
    levels *= 255
    return np.asarray(np.rint(levels, out=levels).astype(np.uint8)[::-1])
