"""A user's texture, from a file or an array, as checked pixels."""

from __future__ import annotations

import errno
import hashlib
import importlib.util
import struct
import sys
import warnings
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..base import arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from . import blender_images, built_in

#: The pixels that looks hold, by their own hash and by the hash of any file that they came from.
_IN_USE: weakref.WeakValueDictionary[object, Array] = weakref.WeakValueDictionary()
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
    """Read-only pixels, from an array or an image of Pillow's."""
    if "PIL.Image" in sys.modules and isinstance(texture, sys.modules["PIL.Image"].Image):
        return _pixels_as_shown("the texture", texture)
    pixels = arrays.as_array("texture", texture)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 4:
        raise ValueError(
            "texture must be a path, a built-in name, an image of Pillow's or an (h, w, 4) array "
            f"of uint8, not {pixels.dtype} of shape {pixels.shape}"
        )
    _check_sides("texture", pixels.shape[1], pixels.shape[0])
    return _shared(pixels)


def read_image(path: Path) -> Array:
    """Read-only pixels, as an image viewer shows them. An image with no alpha is opaque."""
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
    pixels = _IN_USE.get(key)
    if pixels is None:
        lacks_pillow = "bpy" in sys.modules and importlib.util.find_spec("PIL") is None
        if lacks_pillow:
            stored = blender_images.read_with_blender(name, path, partial(_check_sides, name))
            pixels = _shared(blender_images.upright(stored, content))
        else:
            pixels = _read_with_pillow(name, path)
        _IN_USE[key] = pixels
    return pixels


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


def _read_with_pillow(name: str, path: Path) -> Array:
    with needs_extra("viz", "a texture from a file"):
        from PIL import Image
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our limit is lower
            image = Image.open(path)
        with image:
            return _pixels_as_shown(name, image)
    except Image.DecompressionBombError:
        raise ValueError(f"{name} is past {_core.PS_MAX_TEXTURE_SIDE:,} pixels a side") from None
    except (OSError, SyntaxError) as error:
        raise ValueError(f"{name} cannot be read as an image: {error}") from None
