"""The file formats. Each has one `Format` record, and the jobs know nothing else of a format."""

from __future__ import annotations

from pathlib import Path

from . import csv, npy, pcache, ply, splat, usd, xyz
from .packed import sog, spz
from .record import Format

FORMATS = (
    ply.FORMAT,
    splat.FORMAT,
    sog.FORMAT,
    spz.FORMAT,
    npy.FORMAT,
    csv.FORMAT,
    *xyz.FORMATS,
    usd.FORMAT,
    pcache.FORMAT,
)
_BY_EXTENSION = {extension: form for form in FORMATS for extension in form.extensions}


def _extension(path: Path) -> str:
    return path.name if path.name == sog.META_NAME else path.suffix.lower()


def is_cache_name(path: Path) -> bool:
    return _extension(path) in _BY_EXTENSION


def format_of(path: Path) -> Format:
    if path.is_dir() and (path / sog.META_NAME).is_file():
        raise ValueError(f"{path} is a folder; if it holds a SOG, name {path / sog.META_NAME}")
    if path.is_dir():
        raise ValueError(
            f"{path} is a folder; name a file, or a sequence such as {path / 'name.####.ply'}"
        )
    if not is_cache_name(path):
        raise ValueError(
            f"{path}: the extension {path.suffix!r} is not supported; use "
            + ", ".join(_BY_EXTENSION)
        )
    return _BY_EXTENSION[_extension(path)]


def format_to_write(path: Path) -> Format:
    form = format_of(path)
    if form.write is None:
        raise ValueError(f"{path}: {form.name} is read but not written; write splats as .ply")
    return form
