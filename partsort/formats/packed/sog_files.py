"""The files of a SOG, from a folder or a zip archive, and the pixels of its images."""

from __future__ import annotations

import contextlib
import io
import os
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ...base.arrays import Array
from ...base.extras import needs_extra
from ..files import log

if TYPE_CHECKING:
    from PIL.Image import Image

#: An image may have twice the pixels that it needs, and this many more.
SPARE_PIXELS = 1 << 22
_MOST_BYTES_A_PIXEL = 5  # a pixel that does not compress takes a little over 4
#: What zipfile raises for a damaged archive. A false offset is an OSError or an OverflowError.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, OverflowError)


class Files(Protocol):
    #: The files on disk that have been read so far.
    paths: list[Path]

    def read(self, name: str, most_bytes: int) -> bytes: ...


def _check_size(name: str, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise ValueError(f"{name!r} has {size:,} bytes, and at most {most_bytes:,} are read")


class Folder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.paths: list[Path] = []

    def read(self, name: str, most_bytes: int) -> bytes:
        as_on_windows = PureWindowsPath(name)  # which knows both slashes, and drives
        if as_on_windows.anchor or ".." in as_on_windows.parts:
            raise ValueError(f"it names {name!r}, which is outside its folder")
        path = self._folder / name
        if not os.path.isfile(path):
            raise ValueError(f"it needs the file {name!r} beside it")
        _check_size(name, path.stat().st_size, most_bytes)
        self.paths.append(path)
        return path.read_bytes()


@contextlib.contextmanager
def _in_archive() -> Iterator[None]:
    try:
        yield
    except (*_ZIP_ERRORS, UnicodeDecodeError) as error:
        raise ValueError(f"the file is truncated, or is not a sound zip archive: {error}") from None


class Archive:
    def __init__(self, file: io.BufferedReader) -> None:
        self.paths = [Path(file.name)]
        with _in_archive():
            self._zip = zipfile.ZipFile(file)

    def read(self, name: str, most_bytes: int) -> bytes:
        try:
            member = self._zip.getinfo(str(PurePosixPath(name)))
        except KeyError:
            raise ValueError(f"the archive has no {name!r} at its root") from None
        _check_size(name, member.file_size, most_bytes)
        # Under any other method, zipfile unpacks all that a block holds, whatever size it claims.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name!r} is neither stored nor deflated; zip the files again")
        with _in_archive(), self._zip.open(member) as file:
            return file.read(member.file_size + 1)  # to its end, which tests the checksum


def _is_lossy_webp(data: bytes) -> bool:
    offset = 12  # past the RIFF header
    while data.startswith(b"RIFF") and offset + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, offset)
        if kind in (b"VP8 ", b"VP8L"):
            return bool(kind == b"VP8 ")
        offset += 8 + size + size % 2
    return False


@contextlib.contextmanager
def _in_image(name: str) -> Iterator[None]:
    from PIL import UnidentifiedImageError
    from PIL.Image import DecompressionBombError, DecompressionBombWarning

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DecompressionBombWarning)  # our limit is stricter
            yield
    except DecompressionBombError:
        raise ValueError(f"{name!r} has far more pixels than its splats need") from None
    except UnidentifiedImageError:
        raise ValueError(f"{name!r} is damaged, or is neither WebP nor PNG") from None
    except (OSError, SyntaxError, EOFError, struct.error) as error:
        raise ValueError(f"{name!r} is truncated or damaged: {error}") from None


class Texture:
    """An image whose size has been read and checked, but whose pixels are not yet decoded."""

    def __init__(self, files: Files, name: str, least_pixels: int) -> None:
        with needs_extra("splats", "a SOG"):
            import PIL.Image
        most_pixels = 2 * least_pixels + SPARE_PIXELS
        data = files.read(name, _MOST_BYTES_A_PIXEL * most_pixels)
        with _in_image(name):
            self._image: Image = PIL.Image.open(io.BytesIO(data), formats=("WEBP", "PNG"))
        self.name = name
        self.width, self.height = self._image.size
        if not least_pixels <= self.width * self.height <= most_pixels:
            raise ValueError(
                f"{name!r} is {self.width:,} by {self.height:,} pixels, but should have from "
                f"{least_pixels:,} to {most_pixels:,}"
            )
        if self._image.mode.startswith("I"):
            raise ValueError(f"{name!r} has more than 8 bits a channel")
        if _is_lossy_webp(data):
            log.warning("%r is a lossy image, so the splats are not as they were written", name)

    def decode(self) -> Array:
        """A row of red, green, blue and alpha for each pixel. Call this method only once."""
        with _in_image(self.name):
            pixels = np.asarray(self._image.convert("RGBA"))
        del self._image  # its decoder holds several copies of the pixels
        return pixels.reshape(-1, 4)
