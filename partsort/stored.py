"""Every old name and upgrade that stored data needs. No other module knows of earlier releases.

This module imports nothing of partsort's until old data is opened, so any layer may call it.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import io
import sys
from collections.abc import Callable, Mapping
from fractions import Fraction
from types import ModuleType
from typing import Any

# ---- The names that old pickles hold ----

#: By a public module, the inner modules under which old pickles name its classes and functions.
_OLD_MODULES = {
    "partsort": (
        *("birth_audit", "camera", "effect", "emitter", "items", "layout", "schedule", "shapes"),
        *("sorter", "trajectory", "base.frames", "base.runtime", "base.table", "draw.pixel_audit"),
        *("emit.birth_audit", "emit.effect", "emit.emitter", "emit.motions", "emit.schedule"),
        *("emit.shapes", "emit.trajectory", "order.audit", "order.camera", "order.fades"),
        *("order.kinds", "order.particles", "order.sorter", "sort.items", "sort.keys"),
        *("sort.layout", "sort.radix", "io.player", "particles"),
    ),
    "partsort.io": (
        *("io._audit", "io._bake", "io._points", "io._scene", "io._scene_file"),
        *("io._scene_file.reader", "io._sort", "io._usd"),
    ),
    "partsort.viz": ("viz._animation", "viz._compare", "viz._frames", "viz._plots", "viz._render"),
    "partsort.testing": (
        *("testing._checks", "testing._process", "testing._program", "testing._report"),
    ),
}
_PUBLIC_MODULE_OF = {
    f"partsort.{old}": public for public, modules in _OLD_MODULES.items() for old in modules
}
#: The private names that old pickles hold, each with the module and name that stand for it today.
_PRIVATE_NAMES = {
    "Grade": ("partsort.testing.report", "Grade"),
    "StageInfo": ("partsort.formats.record", "StageInfo"),
    "UsdCamera": ("partsort.formats.usd.tracks", "UsdCamera"),
    "_Report": ("partsort.emit.birth_audit", "BirthFaults"),
    "_rows_as_they_come": ("partsort.order.kinds", "_rows_as_they_come"),
    "StartedOrder": ("partsort.order.kinds", "StartedOrder"),
}


def _serve_old_names(module: ModuleType) -> None:
    def find(name: str) -> object:
        public = importlib.import_module(_PUBLIC_MODULE_OF[module.__name__])
        if name in _PRIVATE_NAMES:
            home, present_name = _PRIVATE_NAMES[name]
            return getattr(importlib.import_module(home), present_name)
        if name in public.__all__:
            return getattr(public, name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find


class _OldModuleFinder:
    """Python asks this finder last, so it makes only the modules that no longer have a file."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in _PUBLIC_MODULE_OF:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _serve_old_names(module)


def serve_old_modules() -> None:
    """`partsort` calls this when it has imported its own modules, some of which have lost names."""
    sys.meta_path.append(_OldModuleFinder())
    for name in _PUBLIC_MODULE_OF.keys() & sys.modules.keys():
        _serve_old_names(sys.modules[name])


# ---- The keys of old scene files ----

#: Each short key of [sort] is the name of a kind of order, and holds this setting of that kind.
SHORT_SORT_KEYS = {"steady": "tolerance", "crossfade": "depth_step"}


def full_sort_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a [sort] table, with any short form written out as an order and its settings."""
    full = {name: value for name, value in keys.items() if value is not None}
    if "order" not in full and "depth_step" in full:
        full["order"] = "buckets"
    for kind, setting in SHORT_SORT_KEYS.items():
        if kind not in full:
            continue
        if full.setdefault("order", kind) != kind:
            other = f"order = {full['order']!r}" if "order" in keys else full["order"]
            raise ValueError(
                f"{'depth_step' if other == 'buckets' else other} and {kind} are two different "
                "orders, and one is not allowed with the other"
            )
        if setting in full:
            raise ValueError(f"{kind} and {setting} are the same setting; give one of them")
        full[setting] = full.pop(kind)
    return full


# ---- The states of old pickles ----

_State = dict[str, Any]


def _upgraded_scene(state: _State) -> _State:
    if "_info" in state:  # version 1 holds private attributes
        stage = state.pop("_info")
        state = {name.lstrip("_"): value for name, value in state.items()}
        state |= {"up_axis": stage.up_axis, "meters_per_unit": stage.meters_per_unit}
    if "sort" in state:  # versions 1 and 2 hold the keys of [sort] in place of an order
        settings = full_sort_keys(state.pop("sort"))
        kind = settings.pop("order", None)
        state["order"] = kind and importlib.import_module("partsort").Order(kind, **settings)
        state["metric"] = "view" if kind else settings.get("metric", "view")
    return {"instances": None, "display": "raw"} | state


def _upgraded_started_order(state: _State) -> _State:
    return {name.lstrip("_"): value for name, value in state.items()}


def _upgraded_animation(state: _State) -> _State:
    """Up to version 3 it is a GIF alone, in which a run of equal frames is one frame."""
    if "pngs" in state:
        return state
    from PIL import Image, ImageSequence

    runs = []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(state["gif"]))):
        frame.convert("RGB").save(png := io.BytesIO(), "PNG")
        runs.append((png.getvalue(), frame.info["duration"]))
    rate = Fraction(1000 * state["frames"], sum(ms for _, ms in runs))
    pngs = tuple(png for png, ms in runs for _ in range(round(ms * rate / 1000)))
    return {"pngs": pngs, "rate": rate, "gif": state["gif"]}


def _upgraded_effect(state: _State) -> _State:
    return {"emitter_id": 0} | state  # up to version 3, an id of 0 was left out


def _upgraded_viewer(state: _State) -> _State:
    return {"default_display": "raw"} | state  # up to version 3, for all but a scene's own looks


def _upgraded_player(state: _State) -> _State:
    if "packed" in state:
        return state
    instances, pscene = (
        importlib.import_module(f"partsort.{name}") for name in ("emit.instances", "scene.pscene")
    )
    rows = None if state["instances"] is None else instances.restored_instances(state["instances"])
    contents = pscene.SceneContents(state["effects"], state["looks"], rows, state["display"])
    packed = pscene.pack_scene(contents, importlib.import_module("partsort").Order("rows"))
    return {"packed": [packed], "order": state["order"], "histories": {0: state["history"]}}


def _upgraded_sorter(state: _State) -> _State:
    return {"snapshot": True} | state


_UPGRADES: dict[str, Callable[[_State], _State]] = {
    "Animation": _upgraded_animation,
    "Effect": _upgraded_effect,
    "Player": _upgraded_player,
    "Scene": _upgraded_scene,
    "StartedOrder": _upgraded_started_order,
    "SteadySorter": _upgraded_sorter,
    "TransparentParticleSorter": _upgraded_sorter,
    "Viewer": _upgraded_viewer,
}


def upgraded_state(kind: type, state: _State) -> _State:
    """A pickle's state of any version, in the form that its class saves today."""
    names = [base.__name__ for base in kind.__mro__ if base.__name__ in _UPGRADES]
    return _UPGRADES[names[0]](state) if names else state
