"""A scene, written for others to play; and the keys of its file, for editors."""

from __future__ import annotations

import json
from contextlib import ExitStack
from pathlib import Path

from ..base.atomic import atomic
from ..formats.files import protect_inputs
from ..order.choice import ChosenOrder
from ..scene.pscene import pack_scene
from ..scene.scene import contents_of, input_paths
from ..scene.toml.schema import json_schema
from .source import Source


def refuse_foreign(path: Path, mark: bytes) -> None:
    """For a file whose name partsort chose. It replaces one only if that has its `mark`."""
    if path.is_file() and path.stat().st_size and mark not in path.read_bytes():
        raise ValueError(f"{path} was not written by partsort, so it is not replaced; move it away")


def write_pscene(
    source: Source, order: ChosenOrder, path: Path, together: ExitStack | None = None
) -> Path:
    if source.scene is None:
        raise ValueError(f"{source.name} is a cache, and only a scene's .toml can be exported")
    if path.suffix.lower() != ".pscene":
        raise ValueError(f"a packed scene is a .pscene file, not {path}")
    protect_inputs(input_paths(source.scene), [path])
    packed = pack_scene(contents_of(source.scene), order, is_for_export=True)
    with atomic(path, together) as partial:
        partial.write_bytes(packed)
    return path


def write_scene_schema(folder: Path, together: ExitStack | None = None) -> Path:
    path, schema = folder / "scene.schema.json", json_schema()
    refuse_foreign(path, json.dumps(schema["title"]).encode())
    with atomic(path, together) as partial:
        partial.write_text(json.dumps(schema, indent=1) + "\n", "utf-8")
    return path
