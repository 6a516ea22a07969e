"""The file formats. Each has one `Format` record, and the jobs know nothing else of it."""

from __future__ import annotations

from pathlib import Path

from . import csv, npy, pcache, ply, splat, usd, xyz
from .record import Format

FORMATS = (
    ply.FORMAT,
    splat.FORMAT,
    npy.FORMAT,
    csv.FORMAT,
    *xyz.FORMATS,
    usd.FORMAT,
    pcache.FORMAT,
)
_BY_EXTENSION = {extension: form for form in FORMATS for extension in form.extensions}


def is_cache_name(path: Path) -> bool:
    return path.suffix.lower() in _BY_EXTENSION


def format_of(path: Path) -> Format:
    if path.is_dir():
        raise ValueError(
            f"{path} is a folder; name a file, or a sequence such as {path / 'name.####.ply'}"
        )
    if path.suffix.lower() not in _BY_EXTENSION:
        raise ValueError(
            f"{path}: the extension {path.suffix!r} is not supported; use "
            + ", ".join(_BY_EXTENSION)
        )
    return _BY_EXTENSION[path.suffix.lower()]
