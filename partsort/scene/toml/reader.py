"""The top of a scene file, and its [sort]."""

from __future__ import annotations

import math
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
from ..families import settled_effects
from ..scene import FileDetails, Scene, file_details, scene_from_file
from . import schema
from .families import read_effects
from .instances import instances_of
from .keys import arguments_in, as_argument, checked_table
from .objects import SceneContext, read_camera
from .overrides import apply_overrides
from .tables import Tables, tables_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_order(table: Any, changes: dict[str, Any]) -> tuple[Order | None, Metric]:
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


def parsed_file(path: Path) -> Tables:
    return tomllib.loads(path.read_text("utf-8-sig"))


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
    overrides = _checked_overrides({} if overrides is None else overrides)
    with in_file(f"{path} with {listed(overrides, 5)} set" if overrides else path):
        return scene_of_tables(parsed_file(Path(path)), overrides, Path(path).absolute())


def overridden(scene: Scene, changes: Mapping[str, Any]) -> Scene:
    changes = _checked_overrides(changes)
    names_an_instance = any(str(key).startswith("instance.") for key in changes)
    top = tables_of(scene, most_instances=math.inf) if names_an_instance else tables_of(scene)
    with in_file(f"with {listed(changes, 5)} set"):
        return scene_of_tables(top, changes, scene)


def _checked_overrides(overrides: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(overrides, Mapping):
        raise TypeError(f"overrides must be a dict, not {type(overrides).__name__}")
    return overrides


@wording.in_seconds()
def scene_of_tables(top: Tables, overrides: Mapping[str, Any], origin: Path | Scene) -> Scene:
    """`origin` is the file that the tables were read from, or the scene that they were made of."""
    sort_changes = apply_overrides(top, overrides)
    for key in overrides:
        if key in schema.SORT or key in schema.EFFECT:
            table = "sort" if key in schema.SORT else "effect.1"
            raise ValueError(f"{key} needs its table's name in front, as in {table}.{key}")
    checked_table(top, schema.TOP, schema.required(schema.TOP))
    if isinstance(top.get("frames"), list):
        raise ValueError('frames must be a string such as "1-240" or "1,5,9", not a list')
    given = arguments_in(Scene, {key: top[key] for key in schema.PLAIN_AT_TOP if key in top})
    start_frame = top.get("start_frame", 0)
    arguments.real("start_frame", start_frame)
    paths = [origin] if isinstance(origin, Path) else list(file_details(origin).paths)
    has_file = isinstance(origin, Path) or (paths and paths[0].suffix.lower() == ".toml")
    file = paths[0] if has_file else Path("the scene")
    context = SceneContext(file, paths, exact_fps(top["fps"]), start_frame)
    if "camera" in top:
        with in_file("[camera]"):
            given["camera"] = read_camera(context, top["camera"], given.get("up_axis"))
    sort = top.get("sort", {})
    with in_file("[sort]"):
        order, metric = read_order({} if callable(sort) else sort, sort_changes)
    given["order"] = sort if callable(sort) and not sort_changes else order
    given["effects"] = read_effects(context, top["effect"])
    if isinstance(origin, Scene):  # a hidden parent may have a listed ancestor that has changed
        given["effects"] = settled_effects(given["effects"], origin.effects, refuses_stale=False)
    given["instances"] = instances_of(context, top)
    return scene_from_file(FileDetails(list(dict.fromkeys(context.paths)), metric), given)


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
