"""Particles and their looks as SPRITE rows, which the core makes, and the atlas that they name."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .. import _core
from ..base import arrays, schema
from ..base.arguments import UINT32_MAX, Vector
from ..base.arrays import Array, Records
from ..base.packing import pack_file
from ..base.table import Table
from ..emit.effect import id_random
from ..look.look import Look, has_cells, is_oriented, needs_variant
from ..look.packing import pack_looks
from .ribbons import STRAND_COLUMNS, links_of
from .style import SOFT, Style

#: What a renderer needs of one particle with a look, with the layout of ps_sprite. For a look with
#: a normal or an axis, the three fields of the streak hold the orientation. For a ribbon they hold
#: the rows on to the newer and the older neighbour, and the fraction of life.
SPRITE = np.dtype(
    [
        *[(name, "f4") for name in ("x", "y", "z", "size", "streak_x", "streak_y", "streak_z")],
        ("rotation_deg", "f4"),
        *[(name, "f2") for name in schema.RGBA],
        *[("look", "u2"), ("cell", "u2"), ("next_cell", "u2"), ("mix", "u1"), ("cover", "u1")],
    ],
    align=True,
)
#: The columns that a look may read, beside a position, a size and a colour.
LOOK_COLUMNS = (
    *STRAND_COLUMNS,
    *("id", "age_us", "lifetime_us", "rotation_deg", "variant"),
    *schema.VELOCITY,
    *schema.ORIENTATION,
)


class Quads(NamedTuple):
    rows: Records
    #: A scene that the core has loaded, for its looks and their textures.
    atlas: object
    #: The point from which the rows' positions count.
    origin: Vector
    #: The rows that are drawn, or None for all. A ribbon needs its rows to stay where they are.
    picked: Array | None = None

    def drawn_rows(self) -> Array:
        return np.arange(len(self.rows), dtype=np.uint32) if self.picked is None else self.picked

    def take(self, rows: Array | slice) -> Quads:
        return self._replace(picked=self.drawn_rows()[rows])


@functools.lru_cache(maxsize=2)  # frame after frame asks for the same one, which may be large
def _atlas(looks: tuple[Look, ...], is_srgb: bool) -> object:
    return _core.load_scene(pack_file(pack_looks(looks, is_srgb)))


def listed_looks(look: Look | Mapping[int, Look]) -> list[Look]:
    """The looks, as sprites number them. A dict gains a last look, for the other emitters."""
    return [look] if isinstance(look, Look) else [*(look[key] for key in sorted(look)), SOFT]


def _looks_of_rows(
    table: Table, look: Look | Mapping[int, Look]
) -> tuple[list[Look], Array | None]:
    """All the looks, and each row's index among them; or None if there is only one."""
    if isinstance(look, Look):
        return [look], None
    if "emitter_id" not in table:
        raise table.missing("column 'emitter_id', which a dict of looks needs")
    emitter_ids = sorted(look)
    emitters = table.integers("emitter_id", 0, UINT32_MAX)
    arrays.check_range("column 'emitter_id'", emitters, 0, UINT32_MAX)
    indices = np.searchsorted(emitter_ids, emitters)
    indices[np.take(emitter_ids, indices, mode="clip") != emitters] = len(emitter_ids)
    return listed_looks(look), indices


def _variants(table: Table, is_read: Array | bool) -> Array:
    """Each row's variant. Only rows in `is_read`, whose look picks a cell, are checked."""
    if "variant" in table:
        variants = table.numbers("variant")
        # 1 passes, since rounding to float32 or to a file's digits can reach it.
        is_outside = ~((variants >= 0) & (variants <= 1)) & is_read
        arrays.refuse_rows("column 'variant'", variants, is_outside, "is not from 0 to 1")
        return variants
    if "id" not in table:
        raise table.missing("column 'variant' or 'id', by which the look picks each row's cell")
    return np.asarray(id_random(table.raw("id")))


def times_read_by(looks: list[Look]) -> dict[str, str]:
    """For each column of times that the looks read, a look's argument that reads that column."""
    readers: dict[str, str] = {}
    for look in looks:
        if look.ribbon and look.texture is not None:
            readers |= dict.fromkeys(("age_us", "lifetime_us"), "texture along a ribbon")
        if isinstance(look.additive, list):
            readers |= dict.fromkeys(("age_us", "lifetime_us"), "curve for additive")
        if has_cells(look) and look.play == "life":
            readers |= dict.fromkeys(("age_us", "lifetime_us"), "play='life'")
        elif has_cells(look) and look.play != "random":
            readers["age_us"] = f"play={look.play:g}"
    return readers


def _columns_read_by(looks: list[Look], table: Table) -> tuple[Array | None, ...]:
    """The velocity, rotation, age and lifetime, with None for each that no look reads."""
    velocity: list[Array | None] = [None] * 3
    has_streaks = any(look.stretch_us for look in looks)
    if has_streaks:
        axes = schema.velocities(table)
        if axes is None:
            raise table.missing("columns 'vx', 'vy' and 'vz', which the look's stretch_us needs")
        velocity = [arrays.numbers("the velocity", axis) for axis in axes]

    readers = times_read_by(looks)
    for name, reader in readers.items():
        if name not in table:
            advice = "; play='random' needs no age" if reader.startswith("play") else ""
            raise table.missing(f"column {name!r}, which the look's {reader} needs", advice)

    rotation = table.numbers("rotation_deg") if "rotation_deg" in table else None
    has_ribbons = any(look.ribbon for look in looks)
    reads_age = "age_us" in readers or ((has_streaks or has_ribbons) and "age_us" in table)
    age = table.numbers("age_us") if reads_age else None
    reads_lifetime = "lifetime_us" in readers or (has_ribbons and "lifetime_us" in table)
    lifetime = table.numbers("lifetime_us") if reads_lifetime else None
    return (*velocity, rotation, age, lifetime)


def _orientation_if_read(looks: list[Look], table: Table) -> list[Array | None]:
    if any(map(is_oriented, looks)) and any(name in table for name in schema.ORIENTATION):
        return [table.numbers(name) for name in schema.ORIENTATION]
    return [None] * len(schema.ORIENTATION)


def _used(looks: list[Look], indices: Array | None) -> list[Look]:
    return looks if indices is None else [looks[i] for i in np.flatnonzero(np.bincount(indices))]


def _variants_if_read(table: Table, looks: list[Look], indices: Array | None) -> Array | None:
    if not any(map(needs_variant, _used(looks, indices))):
        return None
    picks_cell = np.array(list(map(needs_variant, looks)))
    return _variants(table, True if indices is None else picks_cell[indices])


def variants_for(table: Table, look: Look | Mapping[int, Look]) -> Array | None:
    """Each row's variant, if a look reads it. Refuses any table that a picture would."""
    looks, indices = _looks_of_rows(table, look)
    _columns_read_by(_used(looks, indices), table)
    return _variants_if_read(table, looks, indices)


def make_quads(table: Table, sizes: Array, colors: Array, style: Style, eye: Vector) -> Quads:
    """The quads of a table that has some rows, in a style that has a look."""
    assert style.look is not None
    looks, indices = _looks_of_rows(table, style.look)
    used = _used(looks, indices)
    position, origin = table.position(), (0.0, 0.0, 0.0)
    if any(axis.dtype != np.float32 for axis in position):
        # A sprite holds float32, which would blur a cloud that is far from the origin.
        position = tuple(
            axis.astype(np.float64) - at for axis, at in zip(position, eye, strict=True)
        )
        origin = eye
    variants = _variants_if_read(table, looks, indices)
    atlas, rows = _atlas(tuple(looks), style.is_srgb), np.empty(table.count, SPRITE)
    columns = (*position, sizes, *colors.T, indices, *_columns_read_by(used, table), variants)
    _core.make_sprites(atlas, (*columns, *_orientation_if_read(used, table)), rows)
    if any(look.ribbon for look in used):
        is_ribbon = np.array([look.ribbon for look in looks])[rows["look"]]
        joined, to_newer, to_older = links_of(table, is_ribbon)
        rows["streak_x"][joined], rows["streak_y"][joined] = to_newer, to_older
    return Quads(rows, atlas, origin)
