"""The top of a scene file, and its [sort]."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...base import arguments, wording
from ...base.frames import exact_fps
from ...formats.files import PathLike, in_file, listed
from ...order.camera import Metric
from ...order.kinds import kinds_that_use
from ...order.order import Order
from ...stored import SHORT_SORT_KEYS, full_sort_keys
from ..scene import FileDetails, Scene, scene_from_file
from . import schema
from .families import read_effects
from .instances import instances_of
from .keys import arguments_in, as_argument, checked_table
from .objects import SceneContext, read_camera
from .overrides import apply_overrides

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def _order(table: Any, changes: dict[str, Any]) -> tuple[Order | None, Metric]:
    """The order that [sort] gives, and the metric if that is all that it gives.

    `changes` are overrides. An override that names another kind starts afresh, but for the metric.
    """
    kind: Any = None
    settings: dict[str, Any] = {}
    for keys in (table, changes):
        keys = checked_table(keys, schema.SORT) | arguments_in(Order, keys)
        if "order" in keys:
            keys["order"] = as_argument(Order.kind, keys["order"])
        for key in keys.keys() & SHORT_SORT_KEYS.keys():
            schema.SORT[key].type.check(key, keys[key])
        amends = kind is not None and not keys.keys() & {"order", *SHORT_SORT_KEYS}
        new_settings = full_sort_keys(keys | {"order": kind} if amends else keys)
        new_kind = new_settings.pop("order", None)
        if kind is not None and new_kind != kind:
            settings = {name: settings[name] for name in settings.keys() & {"metric"}}
        kind, settings = new_kind, settings | new_settings
    if kind is not None:
        return Order(kind, **settings), "view"
    for name in settings.keys() - {"metric"}:
        raise ValueError(f'{name} needs an order that uses it: order = "{kinds_that_use(name)[0]}"')
    return None, Order.metric.type.check("metric", settings.get("metric", "view"))


def read_scene(path: PathLike, *, overrides: Mapping[str, Any] | None = None) -> Scene:
    """Reads a TOML scene: ``fps``, ``[camera]``, ``[sort]``, ``[[effect]]`` and ``[[instance]]``.

    An effect's keys mirror `Effect` and `Schedule`, with times in seconds. A mistake raises
    ValueError, naming the table and the key.

    Parameters
    ----------
    overrides
        Values that stand in for the file's, such as ``{"fps": 30, "smoke.rate": 450}``. A key
        begins with ``camera``, ``sort``, an effect's name or such as ``instance.2``, unless it is
        at the top of the file.
    """
    if not isinstance(overrides, Mapping | None):
        raise TypeError(f"overrides must be a dict, not {type(overrides).__name__}")
    place = f"{path} with {listed(overrides, 5)} set" if overrides else path
    with in_file(place), wording.in_seconds():
        top = tomllib.loads(Path(path).read_text("utf-8-sig"))
        sort_changes = apply_overrides(top, overrides or {})
        for key in overrides or ():
            if key in schema.SORT or key in schema.EFFECT:
                table = "sort" if key in schema.SORT else "effect.1"
                raise ValueError(f"{key} needs its table's name in front, as in {table}.{key}")
        checked_table(top, schema.TOP, schema.required(schema.TOP))
        if isinstance(top.get("frames"), list):
            raise ValueError('frames must be a string such as "1-240" or "1,5,9", not a list')
        given = arguments_in(Scene, {key: top[key] for key in schema.PLAIN_AT_TOP if key in top})
        start_frame = top.get("start_frame", 0)
        arguments.real("start_frame", start_frame)
        context = SceneContext([Path(path).absolute()], exact_fps(top["fps"]), start_frame)
        if "camera" in top:
            with in_file("[camera]"):
                given["camera"] = read_camera(context, top["camera"], given.get("up_axis"))
        with in_file("[sort]"):
            given["order"], metric = _order(top.get("sort", {}), sort_changes)
        given["effects"] = read_effects(context, top["effect"])
        given["instances"] = instances_of(context, top)
        return scene_from_file(FileDetails(context.paths, metric), given)


def parse_override(text: str) -> tuple[str, Any]:
    """Parses ``KEY=VALUE``. The value is as in a scene file, but text needs no quotes."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise ValueError(f"--set takes KEY=VALUE, such as smoke.rate=450, not {text[:60]!r}")
    try:
        (parsed,) = tomllib.loads(f"value = {value}").values()
    except (ValueError, RecursionError):
        parsed = value
        if re.fullmatch(r"-?\.\d+", value):
            parsed = float(value)
        elif re.fullmatch(r"[-\d. ]+(,[-\d. ]+)+", value) and key.strip() != "frames":
            raise ValueError(f"--set {key}: a list needs its brackets, as in [{value}]") from None
    return key.strip(), parsed
