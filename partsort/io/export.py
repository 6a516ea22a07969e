"""A scene, written for others to play; and the keys of its file, for editors."""

from __future__ import annotations

import json
from pathlib import Path

from ..base.atomic import atomic
from ..order.choice import ChosenOrder
from ._scene import contents_of, input_paths
from ._scene_file.schema import json_schema
from .files import protect_inputs
from .pscene import pack_scene
from .source import Source


def write_pscene(source: Source, order: ChosenOrder, path: Path) -> Path:
    if source.scene is None:
        raise ValueError(f"{source.name} is a cache, and only a scene's .toml can be exported")
    if path.suffix.lower() != ".pscene":
        raise ValueError(f"a packed scene is a .pscene file, not {path}")
    protect_inputs(input_paths(source.scene), [path])
    packed = pack_scene(contents_of(source.scene), order)
    with atomic(path) as partial:
        partial.write_bytes(packed)
    return path


def write_scene_schema(folder: Path) -> Path:
    path = folder / "scene.schema.json"
    with atomic(path) as partial:
        partial.write_text(json.dumps(json_schema(), indent=1) + "\n", "utf-8")
    return path
