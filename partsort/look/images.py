"""A user's texture, from a file or an array, as checked pixels."""

from __future__ import annotations

import errno
import importlib.util
import sys
import warnings
from pathlib import Path

import numpy as np

from .. import _core
from ..base import arrays
from ..base.arrays import Array
from ..base.extras import needs_extra
from . import built_in


def _check_sides(name: str, width: int, height: int) -> None:
    if min(width, height) < 1 or max(width, height) > _core.PS_MAX_TEXTURE_SIDE:
        raise ValueError(
            f"{name} is {width:,} by {height:,} pixels, but a side must be from 1 to "
            f"{_core.PS_MAX_TEXTURE_SIDE:,}"
        )


def checked_pixels(texture: object) -> Array:
    """A read-only copy."""
    pixels = arrays.as_array("texture", texture)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 4:
        raise ValueError(
            "texture must be a path, a built-in name or an (h, w, 4) array of uint8, not "
            f"{pixels.dtype} of shape {pixels.shape}"
        )
    _check_sides("texture", pixels.shape[1], pixels.shape[0])
    return np.frombuffer(pixels.tobytes(), np.uint8).reshape(pixels.shape)


def read_image(path: Path) -> Array:
    """Read-only pixels. An image with no alpha is opaque."""
    if not path.exists():
        advice = "" if path.suffix else f" (the built-in ones are {', '.join(built_in.NAMES)})"
        raise FileNotFoundError(errno.ENOENT, f"there is no such texture{advice}", str(path))
    name = f"the texture {path}"
    if "bpy" in sys.modules and importlib.util.find_spec("PIL") is None:  # Blender comes without it
        return _read_with_blender(name, path)
    return _read_with_pillow(name, path)


def _read_with_blender(name: str, path: Path) -> Array:
    images = sys.modules["bpy"].data.images
    try:
        image = images.load(str(path.absolute()))
    except RuntimeError as error:
        raise ValueError(f"{name} cannot be read as an image: {str(error).strip()}") from None
    try:
        # Or Blender would decode and premultiply an image of 16 bits.
        image.colorspace_settings.is_data, image.alpha_mode = True, "CHANNEL_PACKED"
        width, height = image.size
        if not width:
            raise ValueError(f"{name} cannot be read as an image")
        _check_sides(name, width, height)
        if image.is_float and image.file_format != "PNG":
            raise ValueError(f"{name} has more than 8 bits a channel; for Blender, save it as PNG")
        levels = np.empty((height, width, 4), np.float32)
        image.pixels.foreach_get(levels.reshape(-1))
    finally:
        images.remove(image)
    levels *= 255
    return checked_pixels(np.rint(levels, out=levels).astype(np.uint8)[::-1])


def _read_with_pillow(name: str, path: Path) -> Array:
    with needs_extra("viz", "a texture from a file"):
        from PIL import Image
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is stricter
            image = Image.open(path)
        with image:
            _check_sides(name, *image.size)
            if image.mode == "F":
                raise ValueError(f"{name} holds floats; save it with 8 or 16 bits a channel")
            if image.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip to 8
                levels = np.rint(np.clip(np.asarray(image), 0, 65535) / 257).astype(np.uint8)
                return checked_pixels(np.asarray(Image.fromarray(levels).convert("RGBA")))
            return checked_pixels(np.asarray(image.convert("RGBA")))
    except Image.DecompressionBombError:
        raise ValueError(f"{name} is past {_core.PS_MAX_TEXTURE_SIDE:,} pixels a side") from None
    except (OSError, SyntaxError) as error:
        raise ValueError(f"{name} cannot be read as an image: {error}") from None
