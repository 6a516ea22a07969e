"""What a column means: its name, its aliases in files and hosts, its type and its scale.

Readers rename only what `standard_names` renames. Any other alias keeps its name in the table, and
is understood by `colors`, `diameters`, `velocities` and `sigmas`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from .arrays import Array
from .table import Table

AXES = ("x", "y", "z")
VELOCITY = ("vx", "vy", "vz")
RGB = ("red", "green", "blue")
RGBA = (*RGB, "alpha")
#: Whole numbers, however a file writes them.
IDENTITIES = ("id", "emitter_id", "emission_order")
#: Real numbers that an order depends on.
COORDINATES = (*AXES, "view_depth")
#: In a table with a row for each draw of a cross-fade, the draw's start and end.
FADE = ("fade_start", "fade_end")
#: The quaternion that turns a flat quad.
ORIENTATION = ("orient_x", "orient_y", "orient_z", "orient_w")
#: People type the header of a text file, so there these names may have any letter case.
TYPED_BY_HAND = (*RGBA, "size", *VELOCITY, "age_us", "lifetime_us")

#: A Gaussian splat as .splat holds it. Each byte of the rotation is 128 + 128 * its part.
SPLAT_SCALES = ("scale_x", "scale_y", "scale_z")
SPLAT_ROTATION = ("rot_w", "rot_x", "rot_y", "rot_z")
#: A trainer's splat: colour as spherical harmonics, scale as a log, `opacity` as a logit.
HARMONICS = ("f_dc_0", "f_dc_1", "f_dc_2")
LOG_SCALES = ("scale_0", "scale_1", "scale_2")
QUATERNION = ("rot_0", "rot_1", "rot_2", "rot_3")
FIRST_HARMONIC = 0.28209479177387814  # 1 / (2 sqrt(pi))

#: A sprite's diameter in standard deviations of its Gaussian, so that sprites and splats match.
SIGMAS_ACROSS = 6

#: One column of three or four channels, as Blender and Houdini name them, in any letter case.
COLOR_VECTORS = ("color", "displaycolor", "col", "cd")
_ANY_COLOR_VECTORS = (*COLOR_VECTORS, "colors", "colour", "colours", "rgba", "rgb")
_RGB_ALIASES = (RGB, ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
#: How a format with one number a column names a part of a vector, as `Cd.r` or `v[0]`. The
#: last form is what USD makes of brackets.
_PART_FORMS = ("{}_{}", "{}.{}", "{}[{}]", "{}_{}_")


def _split_names(vectors: Iterable[str], parts: str, forms: Iterable[str]) -> list[tuple[str, ...]]:
    """For each vector and each form, the names of the vector's parts."""
    return [
        tuple(form.format(vector, part) for part in parts) for vector in vectors for form in forms
    ]


#: CloudCompare's floats, and a vector as formats with one number a column split it. A fourth
#: name is alpha only beside its own three, and a fifth shows that the columns are no colour.
_CHANNEL_SETS = (
    ("rf", "gf", "bf", "af"),
    *_split_names(_ANY_COLOR_VECTORS, "01234", _PART_FORMS),
    *_split_names(_ANY_COLOR_VECTORS, "xyzw", ["{}.{}"]),  # col_x may well be a collision's
    *_split_names(_ANY_COLOR_VECTORS, "rgba", _PART_FORMS),
    *_split_names(["cd"], "xyzw", [*_PART_FORMS, "{}{}"]),
    *_split_names(["cd"], "rgba", ["{}{}"]),
)
_ALPHA_ALIASES = ("alpha", "diffuse_alpha")
#: These columns stand for alpha in a table that has no other alpha, and is not a trainer's.
_OPACITY_ALIASES = ("opacity", "displayopacity")
#: Whole floats that reach this level are bytes. Lower floats may be light brighter than white.
_LEAST_FLOAT_BYTE = 32

#: The names of a velocity and of a radius: Blender's, and then Houdini's.
VELOCITY_VECTORS = ("velocity", "v")
RADII = ("radius", "pscale")
#: The ways in which a file that has no vectors splits a velocity into columns.
_SPLIT_VELOCITIES = [
    *_split_names(VELOCITY_VECTORS, "012", _PART_FORMS),
    *_split_names(VELOCITY_VECTORS, "xyz", _PART_FORMS),
]

#: Blender's attributes, and the columns that each gives. A radius is half a size.
BLENDER_NAMES = {"id": ("id",), "position": AXES, "velocity": VELOCITY, "radius": ("size",)}

# P, pos, Position, Points, and shader names such as in_POSITION0, SV_Position and aPos.
_PLAIN = r"p|pos|position|points?"
_VECTOR = re.compile(rf"{_PLAIN}|(?:\w*[._]|in|a)pos(?:ition)?\d?|position\d")
_COMPONENT = re.compile(rf"({_VECTOR.pattern})(?:[._ :\[(]*([xyz])|[._ :\[(]+([012]))[\])]?")
_IDENTITY = re.compile(r"ids|(?:particle|point)[ _.-]?id")


# ---- Names ----


def _only(what: str, found: Sequence[str]) -> str:
    """The one name that was found for `what`. Several are refused."""
    if len(found) > 1:
        raise ValueError(f"{' and '.join(map(repr, found))} could each be the {what}; rename one")
    return found[0]


def names_a_whole_position(name: str) -> bool:
    """Whether a column of this name would hold x, y and z together."""
    return bool(_VECTOR.fullmatch(name.lower()))


def _stem_and_part(name: str) -> tuple[str, str] | None:
    """Which vector a column belongs to, and which part of it the column holds.

    "Pos.x" gives ("pos", "x"), "X" gives ("", "x"), and "P" gives ("p", "position"). A name that
    is no position's gives None.
    """
    folded = name.lower()
    if folded in AXES:
        return "", folded
    match = _COMPONENT.fullmatch(folded)
    if match:
        stem, letter, digit = match.groups()
        return stem, AXES[int(digit)] if letter is None else letter
    if names_a_whole_position(name):
        return folded, "position"
    return None


def _position_renames(names: Sequence[str]) -> dict[str, str]:
    """The standard name of each column that holds the position."""
    # For each vector's stem, and each part of that vector, the columns that could hold it.
    vectors: dict[str, dict[str, list[str]]] = {}
    for name in names:
        stem_and_part = _stem_and_part(name)
        if stem_and_part is not None:
            stem, part = stem_and_part
            vectors.setdefault(stem, {}).setdefault(part, []).append(name)
    complete = [stem for stem, parts in vectors.items() if "position" in parts or len(parts) == 3]
    if not complete:
        return {}
    plainly_named = [stem for stem in complete if re.fullmatch(_PLAIN, stem)]
    if "" in complete:
        chosen = vectors[""]
    elif plainly_named:
        chosen = vectors[_only("position", plainly_named)]
    else:
        chosen = vectors[_only("position", complete)]
    targets = AXES if set(AXES) <= set(chosen) else ("position",)
    return {_only(target, chosen[target]): target for target in targets}


def standard_names(names: Sequence[str], any_case: Iterable[str] = ()) -> list[str]:
    """`names`, with those of the position, the identity and the depth replaced by partsort's own.

    A position in one column becomes ``position``. Names in `any_case` lose their capitals too.
    """
    renames = {} if set(AXES) <= set(names) else _position_renames(names)
    folded = [name.lower().replace(" ", "_").replace("-", "_") for name in names]
    for known in (*IDENTITIES, "view_depth", *any_case):
        if known not in names:
            found = [
                name for name, spelling in zip(names, folded, strict=True) if spelling == known
            ]
            if known == "id" and not found:
                found = [name for name in names if _IDENTITY.fullmatch(name.lower())]
            if found:
                renames[_only(known, found)] = known
    return unique([renames.get(name, name) for name in names])


def unique(names: list[str]) -> list[str]:
    """`names`, of which none may repeat."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"more than one column is called {name!r}")
    return names


# ---- Colour ----


def higher_harmonics(degree: int) -> tuple[str, ...]:
    """A splat's columns for degrees 1 to `degree`: all of red's, then green's, then blue's."""
    return tuple(f"f_rest_{index}" for index in range(3 * ((degree + 1) ** 2 - 1)))


def _color_columns_by_alias(names: list[str], spellings: dict[str, str]) -> dict[str, str]:
    """The channels of the first set of aliases whose red, green and blue are all there."""
    for aliases in _RGB_ALIASES:
        if all(alias in spellings for alias in aliases):
            return {channel: spellings[alias] for channel, alias in zip(RGB, aliases, strict=True)}
    if HARMONICS[0] in names:
        return {}
    for parts in _CHANNEL_SETS:
        if all(part in spellings for part in parts[:3]) and spellings.keys().isdisjoint(parts[4:]):
            return {
                channel: spellings[part]
                for channel, part in zip(RGBA, parts, strict=False)
                if part in spellings
            }
    return {}


def color_columns(names: Iterable[str]) -> dict[str, str]:
    """For each of red, green, blue and alpha that a table has, the column that holds it."""
    names = list(names)
    # A name that is in lower case already wins over one that only folds to it.
    spellings = {name.lower(): name for name in names} | {name: name for name in names}
    found = {channel: channel for channel in RGB if channel in names}
    if not found:
        found = _color_columns_by_alias(names, spellings)
    for alias in _ALPHA_ALIASES:
        if alias in spellings:
            found["alpha"] = spellings[alias]
            break
    return found


def color_groups(names: Iterable[str]) -> list[list[str]]:
    """The columns that share one scale: red, green and blue, and alpha by itself."""
    found = color_columns(names)
    rgb = [found[channel] for channel in RGB if channel in found]
    groups = [rgb] if rgb else []
    if "alpha" in found:
        groups.append([found["alpha"]])
    return groups


def full_scale(dtype: np.dtype[np.generic]) -> int:
    """The value of a channel at its full: 1 in floats, 65535 in uint16, else 255."""
    if dtype.kind == "f":
        return 1
    is_uint16 = dtype.kind == "u" and dtype.itemsize == 2
    return 65535 if is_uint16 else 255


def unit_color(column: Array, floats_are_bytes: bool = False) -> Array:
    """A channel as floats in which 1 is full."""
    if column.dtype.kind == "f":
        return np.asarray(column / np.float32(255)) if floats_are_bytes else column
    return np.asarray(column / np.float32(full_scale(column.dtype)))


def untyped_color(channels: Sequence[Array]) -> np.dtype[np.generic]:
    """The type that channels of one colour stand for, in a file that declares no types.

    A spreadsheet shortens 1.0 to 1, so whole numbers are integers only if one is above 1.
    """
    if any(channel.dtype.kind == "f" for channel in channels):
        return np.dtype(np.float64)
    least = min(int(channel.min(initial=0)) for channel in channels)
    most = max(int(channel.max(initial=0)) for channel in channels)
    if most <= 1:
        return np.dtype(np.float64)
    return np.dtype(np.uint16 if least == 0 and 255 < most <= 65535 else np.int64)


def _are_shares(channels: Iterable[Array]) -> bool:
    """Whether the integers of one colour are only 0 and 1, so that 1 is meant as full.

    uint8 and uint16 have ranges of their own.
    """
    integers = [channel for channel in channels if channel.dtype.kind in "iu"]
    if any(channel.dtype.str[1:] in ("u1", "u2") for channel in integers):
        return False
    return max((channel.max(initial=0) for channel in integers), default=0) == 1


def with_shares_as_floats(table: Table) -> dict[str, Array]:
    """In float32, each column of a colour that has plain integers from 0 to 1, as ``alpha=1``."""
    vector = color_vector(table)
    floats: dict[str, Array] = {}
    for group in [*color_groups(table.names), *([[vector]] if vector else [])]:
        columns = {name: table.cargo(name) for name in group}
        if _are_shares(columns.values()):
            whole = [name for name in group if columns[name].dtype.kind in "iu"]
            floats |= {name: columns[name].astype(np.float32) for name in whole}
    return floats


def _columns_called(table: Table, aliases: Iterable[str]) -> list[str]:
    """The table's own spelling of each of `aliases` that it has, in any letter case."""
    spellings = {name.lower(): name for name in table.names}
    return [spellings[alias] for alias in aliases if alias in spellings]


def is_one_number_a_row(column: Array) -> bool:
    return column.ndim == 1 and column.dtype.kind in "fiu"


def _vector_column(table: Table, aliases: Iterable[str], widths: Sequence[int]) -> str | None:
    """The name of the first column that is among `aliases`, and has vectors of one of `widths`."""
    for name in _columns_called(table, aliases):
        column = table.cargo(name)
        if column.ndim == 2 and column.shape[1] in widths and column.dtype.kind in "fiu":
            return name
    return None


def color_vector(table: Table) -> str | None:
    """The one column that holds the colour, if no others do."""
    if "red" in color_columns(table.names):
        return None
    aliases = COLOR_VECTORS if HARMONICS[0] in table else _ANY_COLOR_VECTORS
    return _vector_column(table, aliases, widths=(3, 4))


def has_numeric_colors(table: Table) -> bool:
    """False where a column has a colour's name but holds text or vectors, so `colors` raises."""
    names = list(color_columns(table.names).values())
    if _is_trained(table):
        names += [name for name in (*HARMONICS, "opacity") if name in table]
    return all(is_one_number_a_row(table.cargo(name)) for name in names)


def _given_channels(table: Table) -> dict[str, Array]:
    """By channel, the numbers of the colour's columns or vector, on their own scale."""
    vector, floats = color_vector(table), with_shares_as_floats(table)
    channels = {}
    if vector:
        channels = dict(zip(RGBA, floats.get(vector, table.raw(vector)).T, strict=False))
    for channel, name in color_columns(table.names).items():
        channels[channel] = floats.get(name, table.numbers(name))
    return channels


def _are_bytes_in_floats(channels: dict[str, Array]) -> bool:
    """Whether floats run to 255, as some scanners write them. An alpha within 0 to 1 says no."""
    if not all(name in channels and channels[name].dtype.kind == "f" for name in RGB):
        return False
    alpha = channels.get("alpha")
    if alpha is not None and alpha.dtype.kind == "f" and not alpha.max(initial=0) > 1:
        return False
    rgb = [channels[name] for name in RGB]
    reaches_bytes = max(channel.max(initial=0) for channel in rgb) >= _LEAST_FLOAT_BYTE
    return reaches_bytes and all(
        np.array_equal(channel, np.rint(channel).clip(0, 255)) for channel in rgb
    )


def has_bytes_in_floats(table: Table) -> bool:
    """Whether the colour is in floats that run to 255."""
    return has_numeric_colors(table) and _are_bytes_in_floats(_given_channels(table))


def is_srgb(table: Table) -> bool:
    """Whether the colour is sRGB, as bytes and harmonics are. Floats up to 1 are linear."""
    channels = _given_channels(table)
    if "red" not in channels:
        return HARMONICS[0] in table
    return channels["red"].dtype.kind != "f" or _are_bytes_in_floats(channels)


def opacity_column(table: Table) -> str | None:
    """The column that stands for alpha in plain points that have none."""
    vector = color_vector(table)
    if "alpha" in color_columns(table.names) or (vector and table.raw(vector).shape[1] == 4):
        return None
    for name in _columns_called(table, _OPACITY_ALIASES):
        if is_one_number_a_row(table.cargo(name)) and not _is_trained(table):
            return name
    return None


def unit_opacity(column: Array) -> Array:
    """Opacities as floats in which 1 is opaque. The integer in ``opacity=1`` is opaque too."""
    return column.astype(np.float32) if _are_shares([column]) else unit_color(column)


def unit_channels(table: Table) -> dict[str, Array]:
    """Each of red, green, blue and alpha that a table has under any name, with 1 as full."""
    given, found = _given_channels(table), color_columns(table.names)
    are_bytes = _are_bytes_in_floats(given)
    channels = {channel: unit_color(values, are_bytes) for channel, values in given.items()}
    with np.errstate(over="ignore"):
        for channel, harmonic in zip(RGB, HARMONICS, strict=True):
            if channel not in found and harmonic in table:
                channels[channel] = 0.5 + FIRST_HARMONIC * table.numbers(harmonic)
        if "alpha" not in found and "opacity" in table and _is_trained(table):
            channels["alpha"] = 0.5 + 0.5 * np.tanh(table.numbers("opacity") / 2)
        else:
            opacity = opacity_column(table)
            if opacity:
                channels["alpha"] = unit_opacity(table.numbers(opacity))
    return channels


def colors(table: Table) -> Array:
    """(n, 4) float32 red, green, blue and alpha. White and opaque where the table does not say."""
    rgba = np.ones((table.count, 4), np.float32)
    with np.errstate(over="ignore"):
        for channel, values in unit_channels(table).items():
            rgba[:, RGBA.index(channel)] = values
    return rgba


def color_sources(table: Table) -> set[str]:
    """The columns that `colors` reads, apart from a trainer's."""
    names = (*color_columns(table.names).values(), color_vector(table), opacity_column(table))
    return {name for name in names if name}


# ---- Motion and shape ----


def velocities(table: Table) -> tuple[Array, ...] | None:
    """The velocity as a column for each axis, or None if the table has no velocity."""
    if all(name in table for name in VELOCITY):
        return tuple(map(table.numbers, VELOCITY))
    if vector := _vector_column(table, VELOCITY_VECTORS, widths=[3]):
        return tuple(table.raw(vector).T)
    for names in _SPLIT_VELOCITIES:
        if all(name in table and is_one_number_a_row(table.cargo(name)) for name in names):
            return tuple(map(table.numbers, names))
    return None


def diameters(table: Table) -> Array | None:
    """The diameters of round sprites. None for splats, and for a table with no size."""
    if "size" in table:
        return table.numbers("size")
    is_splat = SPLAT_SCALES[0] in table or _is_trained(table)
    for name in () if is_splat else RADII:
        if name in table and is_one_number_a_row(table.cargo(name)):
            return 2.0 * table.cargo(name)
    return None


def ids_in_32_bits(ids: Array) -> Array:
    """Ids as Blender's int32. The ids that fit stay as they are, and the others are hashed."""
    if np.can_cast(ids.dtype, np.int32):
        return ids.astype(np.int32, copy=False)
    if not len(ids) or -(2**31) <= ids.min() <= ids.max() < 2**31:
        return ids.astype(np.int32)
    bits = ids.astype(np.uint64)
    # The high word is 0 for each id that fits int32, so such ids do not change.
    high_word = (bits + np.uint64(2**31)) >> np.uint64(32)
    scrambled = (high_word * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return np.asarray(bits + scrambled).astype(np.int32)


def _is_trained(table: Table) -> bool:
    """Whether the table holds Gaussian splats as a trainer writes them."""
    if HARMONICS[0] in table:
        return True
    # Some trainers write plain colours, and then these three columns tell.
    return all(name in table for name in ("opacity", "scale_0", "rot_0"))


def sigmas(table: Table) -> Array | None:
    """(n, 3) standard deviations along each point's own axes, or None if the table has no size."""
    across = diameters(table)
    if across is not None:
        return np.repeat(across[:, None] / SIGMAS_ACROSS, 3, axis=1)
    if all(name in table for name in SPLAT_SCALES):
        return np.stack([table.numbers(name) for name in SPLAT_SCALES], axis=1)
    if "f_anchor_feat_0" in table:
        raise ValueError(
            "these are the anchors of Scaffold-GS, whose splats only its own network can decode"
        )
    if not (_is_trained(table) and LOG_SCALES[0] in table):
        return None
    with np.errstate(over="ignore"):
        scales = [np.exp(table.numbers(name)) for name in LOG_SCALES if name in table]
    if len(scales) == 2:  # the flat splats of 2DGS
        scales.append(np.zeros_like(scales[0]))
    elif len(scales) == 1:  # round splats
        scales *= 3
    return np.stack(scales, axis=1)


def rotations(table: Table) -> Array:
    """(n, 4) float32 quaternions x, y, z, w of any length. Zeros where the table has none."""
    for names, zero in ((SPLAT_ROTATION, 128), (QUATERNION, 0)):
        if all(name in table for name in names):
            w, *xyz = (table.numbers(name).astype(np.float32) - zero for name in names)
            return np.stack([*xyz, w], axis=1)
    return np.zeros((table.count, 4), np.float32)
