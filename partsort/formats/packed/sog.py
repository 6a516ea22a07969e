"""PlayCanvas's SOG: images with a pixel for each splat, and a meta.json that says what they mean.

Version 1 has a range for each attribute where version 2 has a codebook. Both become tables here.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from ...base.arrays import Array
from ..files import listed, log
from ..record import Header, read_only
from ..splat import TRAINERS_UP
from .sog_files import Archive, Files, Folder, Texture
from .table import (
    OPACITY_LOGITS,
    SMALL_PART_LIMIT,
    Splats,
    between,
    check_count,
    from_smallest_three,
    splat_table,
)

META_NAME = "meta.json"
MAX_META_BYTES = 1 << 22

_KNOWN_KEYS = ("version", "asset", "count", "means", "scales", "quats", "sh0", "shN")
_FIRST_MODE = 252  # the alpha of a rotation whose largest part is w
_ENTRIES_A_ROW = 64  # of the palette of higher harmonics
_DEGREE_BY_PALETTE_WIDTH = {_ENTRIES_A_ROW * ((d + 1) ** 2 - 1): d for d in (1, 2, 3)}
_LARGEST_LOG_POSITION = 88  # the exponential of more does not fit float32
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class _Meta:
    """The keys of meta.json, such as "means.mins", each checked as it is taken."""

    def __init__(self, text: bytes) -> None:
        try:
            self._root = json.loads(text)
        except json.JSONDecodeError as error:
            raise ValueError(f"{META_NAME} is truncated, or is not JSON: {error}") from None
        if not isinstance(self._root, dict) or "means" not in self._root:
            raise ValueError(f"{META_NAME} is not a SOG's: it has no key 'means'")
        self.version = self._root.get("version", 1)
        if self.version not in (1, 2):
            raise ValueError(f"it claims version {self.version!r:.40}; SOG is read in 1 and 2")

    def get(self, key: str) -> Any:
        """The value of a key, or None if the key is absent."""
        value = self._root
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return value

    def wrong(self, key: str, expected: str) -> ValueError:
        return ValueError(f"{key} in {META_NAME} must be {expected}, not {self.get(key)!r:.60}")

    def count(self) -> int:
        key = "count" if self.version == 2 else "means.shape"
        count = self.get(key)
        if self.version == 1 and isinstance(count, list) and count:
            count = count[0]
        if type(count) is not int or count < 0:
            raise self.wrong(key, "the number of splats")
        check_count(count)
        return count

    def numbers(self, key: str, length: int, largest: float = _LARGEST_FLOAT) -> Array:
        values = self.get(key)
        if length == 1 and not isinstance(values, list):
            values = [values]
        if not (
            isinstance(values, list)
            and len(values) == length
            and all(type(value) in (int, float) and abs(value) <= largest for value in values)
        ):
            raise self.wrong(key, f"{length} numbers from {-largest:g} to {largest:g}")
        return np.array(values, np.float64)

    def file_names(self, attribute: str, length: int) -> list[str]:
        names = self.get(f"{attribute}.files")
        if not (isinstance(names, list) and list(map(type, names)) == [str] * length):
            raise self.wrong(f"{attribute}.files", f"the names of {length} images")
        return names

    def _codebook(self, key: str) -> Array:
        """The 256 values of a codebook. A null first entry is put a step below the second."""
        entries = self.get(key)
        if not (isinstance(entries, list) and entries[:1] == [None]):
            return self.numbers(key, 256)
        entries[0] = 0
        values = self.numbers(key, 256, _LARGEST_FLOAT / 2)
        values[0] = values[1] - (values[255] - values[1]) / 255
        log.warning("%s in %s begins with null, which is read as %g", key, META_NAME, values[0])
        return values

    def values_of_bytes(self, attribute: str, ranges: int) -> Array:
        """What each byte stands for: 256 rows, with a column for each channel or one for all."""
        if self.version == 2:
            return self._codebook(f"{attribute}.codebook")[:, None]
        least, most = (self.numbers(f"{attribute}.{end}", ranges) for end in ("mins", "maxs"))
        return between(least, most, np.arange(256)[:, None] / 255)

    def report_losses(self) -> None:
        others = [
            repr(key) for key, value in self._root.items() if value and key not in _KNOWN_KEYS
        ]
        if others:
            log.warning("these keys of %s are not kept: %s", META_NAME, listed(others))


def _look_up(values_of_bytes: Array, pixels: Array) -> Array:
    """The values of the red, green and blue of `pixels`."""
    return np.asarray(np.take_along_axis(values_of_bytes[:, :3], pixels[:, :3], axis=0))


def _exp_minus_one(values: Array) -> Array:
    """exp(x) - 1 for 0 to 88, to float32's precision. libm's last bit differs between systems."""
    halvings = 12
    small = values / (1 << halvings)
    result = np.zeros_like(small)
    for term in range(7, 0, -1):
        result = small / term * (1 + result)
    for _ in range(halvings):
        result = result * (result + 2)
    return result


class _Palette:
    """The higher harmonics that the splats share, and each splat's label among them."""

    def __init__(self, meta: _Meta, files: Files, count: int) -> None:
        self._values_of_bytes = meta.values_of_bytes("shN", ranges=1).astype(np.float32)
        entries_name, labels_name = meta.file_names("shN", 2)
        self._entries = Texture(files, entries_name, least_pixels=1)
        self.labels = Texture(files, labels_name, count)
        # The first writers state neither the degree nor the size, which the image shows.
        self.degree = _DEGREE_BY_PALETTE_WIDTH.get(self._entries.width, 0)
        if not self.degree:
            raise ValueError(
                f"{entries_name!r} is {self._entries.width:,} pixels wide, not 192, 512 or 960"
            )
        if meta.get("shN.bands") not in (None, self.degree):
            raise meta.wrong("shN.bands", f"{self.degree}, for the width of {entries_name!r}")
        room = _ENTRIES_A_ROW * self._entries.height
        self._size = room if meta.get("shN.count") is None else meta.get("shN.count")
        if type(self._size) is not int or not 0 <= self._size <= room:
            raise meta.wrong("shN.count", f"at most the {room:,} that {entries_name!r} holds")

    def decode(self, count: int) -> tuple[Array, Array]:
        """The harmonics of each entry, by channel; and the entry of each splat."""
        labels = self.labels.decode().view("<u2")[:count, 0]  # red and green
        if count and int(labels.max()) >= self._size:
            raise ValueError(
                f"{self.labels.name!r} gives splat {labels.argmax():,} the entry {labels.max():,} "
                f"of a palette of {self._size:,}"
            )
        coefficients = self._entries.width // _ENTRIES_A_ROW
        values = _look_up(self._values_of_bytes, self._entries.decode())
        by_channel = values.reshape(-1, coefficients, 3).transpose(0, 2, 1)
        return by_channel.reshape(-1, 3 * coefficients), labels


def _check_rotations(pixels: Array, name: str) -> None:
    is_reserved = pixels[:, 3] < _FIRST_MODE
    if is_reserved.any():
        row = is_reserved.argmax()
        raise ValueError(f"{name!r} gives splat {row:,} the alpha {pixels[row, 3]}, not 252 to 255")


def _table(files: Files) -> Array:
    meta = _Meta(files.read(META_NAME, MAX_META_BYTES))
    count = meta.count()
    least, most = (meta.numbers(f"means.{e}", 3, _LARGEST_LOG_POSITION) for e in ("mins", "maxs"))
    scale_values = meta.values_of_bytes("scales", ranges=3)
    color_values = meta.values_of_bytes("sh0", ranges=4)
    opacity_logits = OPACITY_LOGITS if meta.version == 2 else color_values[:, 3]
    if meta.get("quats.encoding") not in (None, "quaternion_packed"):
        raise meta.wrong("quats.encoding", "'quaternion_packed'")

    # Every image's size is checked before any is decoded.
    textures = [
        Texture(files, name, count)
        for attribute, images in (("means", 2), ("quats", 1), ("scales", 1), ("sh0", 1))
        for name in meta.file_names(attribute, images)
    ]
    palette = None if meta.get("shN") is None else _Palette(meta, files, count)
    for texture in [*textures, *([palette.labels] if palette else [])]:
        if texture.width != textures[0].width:
            raise ValueError(f"{texture.name!r} and {textures[0].name!r} differ in width")

    low_bytes, high_bytes, rotations, scales, colors = (t.decode()[:count] for t in textures)
    _check_rotations(rotations, textures[2].name)
    if palette:
        entries, labels = palette.decode(count)
    else:
        entries, labels = np.empty((1, 0), np.float32), np.zeros(count, np.uint8)
    meta.report_losses()

    def decode(rows: slice) -> Splats:
        steps = high_bytes[rows, :3].astype(np.float64) * 256 + low_bytes[rows, :3]
        log_positions = between(least, most, steps / 65535)
        smallest_three = (rotations[rows, :3] / 255 * 2 - 1) * SMALL_PART_LIMIT
        return Splats(
            positions=np.sign(log_positions) * _exp_minus_one(np.abs(log_positions)),
            base_harmonics=_look_up(color_values, colors[rows]),
            higher_harmonics=entries[labels[rows]],
            opacity_logits=opacity_logits[colors[rows, 3]],
            log_scales=_look_up(scale_values, scales[rows]),
            quaternions=from_smallest_three(smallest_three, rotations[rows, 3] - _FIRST_MODE),
        )

    return splat_table(count, palette.degree if palette else 0, decode)


def _read(path: Path) -> tuple[Array, Header, list[Path]]:
    with path.open("rb") as file:
        files: Files = Folder(path.parent) if path.name == META_NAME else Archive(file)
        return _table(files), Header(up=TRAINERS_UP), files.paths


FORMAT = read_only("SOG", (".sog", META_NAME), _read)
