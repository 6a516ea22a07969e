"""A scene as TOML that a person would have written, with its long parts in files beside it."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ...base import arguments
from ...base.atomic import atomic
from ...base.field_types import as_hex
from ...base.value import stated_fields
from ...emit.effect import Effect
from ...emit.shapes import Mesh
from ...emit.trajectory import Trajectory
from ...formats.files import PathLike, in_file
from ...look import plain_png
from ...look.look import Look, pixels_of, texture_path
from ..scene import Scene
from .reader import scene_of_tables
from .tables import Tables, tables_of

#: From a word for what a file holds, its extension and its bytes, to the name that it is given.
_Keep = Callable[[str, str, bytes], str]
_LONGEST_LINE = 100


class FilesBeside:
    """The files that a TOML file names, each of which begins with `stem`."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self.contents: dict[str, bytes] = {}

    def keep(self, word: str, extension: str, content: bytes) -> str:
        # The name comes from the content, so that no other file is ever overwritten.
        mark = hashlib.sha256(content).hexdigest()[:8]
        word = re.sub(rf"^{re.escape(self._stem)}\.|-[0-9a-f]{{8}}$", "", word)
        name = f"{self._stem}.{word}-{mark}{extension}"
        self.contents[name] = content
        return name


def _bytes_of(save: Callable[[io.BytesIO], object]) -> bytes:
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def _arrays_file(value: Trajectory | Mesh) -> bytes:
    return _bytes_of(lambda file: np.savez(file, **stated_fields(value)))


def _as_typed(colors: Any) -> Any:
    """Each colour in some lists as it was probably typed: in hex, or with no alpha of 1."""
    if not isinstance(colors, list):
        return colors
    if len(colors) != 4 or isinstance(colors[0], list):
        return list(map(_as_typed, colors))
    has_many_digits = any(round(part, 4) != part for part in colors)
    return (has_many_digits and as_hex(colors)) or (colors[:3] if colors[3] == 1 else colors)


def with_texture_file(look: Tables, keep: _Keep) -> Tables:
    """A look's table, with the name of a PNG for a texture that is not built in."""
    if not isinstance(textured := look.get("texture"), Look):
        return look
    source = texture_path(textured)
    word = source.stem if source else "texture"
    pixels = pixels_of(textured)
    assert pixels is not None
    return look | {"texture": keep(word, ".png", plain_png.encoded(pixels))}


def _effect_with_files(table: Tables, keep: _Keep) -> Tables:
    table = table | {key: _as_typed(table[key]) for key in ("color", "tint") if key in table}
    if isinstance(table.get("parent"), Effect):
        raise ValueError("its parent is not in the scene, and a file cannot hide a parent")
    for key in ("origin", "shape"):
        if isinstance(table.get(key), Trajectory | Mesh):
            table[key] = {"arrays": keep(key, ".npz", _arrays_file(table[key]))}
    if "look" in table:
        look = with_texture_file(table["look"], keep)
        table["look"] = look["texture"] if list(look) == ["texture"] else look
    return table


def _item(value: Any) -> Any:
    """Tables are inline, and a list that is too long for a line has a line for each item."""
    import tomlkit

    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    item = tomlkit.item(value)
    is_long = isinstance(value, list) and len(item.as_string()) > _LONGEST_LINE - 16
    return item.multiline(True) if is_long else item


def toml_text(top: Tables) -> str:
    import tomlkit  # only a writer needs it, and it is slow to import

    def section(keys: Tables) -> Any:
        table = tomlkit.table()
        table.update({key: _item(value) for key, value in keys.items()})
        return table

    document = tomlkit.document()
    for key, value in top.items():
        if isinstance(value, dict):
            document[key] = section(value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            document[key] = tomlkit.aot()
            document[key].extend(map(section, value))
        else:
            document[key] = value
    return re.sub(r"\n+(?=\[)", "\n\n", tomlkit.dumps(document))  # one blank line before a table


def _text(scene: Scene, keep: _Keep, folder: Path) -> str:
    top = tables_of(arguments.instance("scene", scene, Scene))
    if callable(top.get("sort")):
        raise ValueError("the scene's order is a function, which a file cannot hold")
    effects = []
    for place, table in enumerate(top["effect"]):
        with in_file(f"effects[{place}]"):
            effects.append(_effect_with_files(table, keep))
    if scene_of_tables(tables_of(scene), {}, scene) != scene:
        raise ValueError("the scene has a time or a rate with more digits than a file can hold")
    if "instances" in top:
        rows = top["instances"]
        top["instances"] = keep("instances", ".npy", _bytes_of(lambda file: np.save(file, rows)))
    camera = top.get("camera", {})
    if "usd" in camera and Path(camera["usd"]).is_relative_to(folder):
        camera["usd"] = Path(camera["usd"]).relative_to(folder).as_posix()
    return toml_text(top | {"effect": effects})


def write_scene(path: PathLike, scene: Scene | Effect) -> None:
    """Writes a TOML file from which `read_scene` gives an equal scene.

    The file has names, seconds and no defaults. Textures, meshes, and long paths or tables of
    instances go into files beside it, so the folder can be moved. Either every file is written, or
    none is. An order that is a function is refused, and so is a parent that is not in the scene.
    """
    if isinstance(path, Scene | Effect):
        raise TypeError("write_scene takes the path first, and then the scene")
    target = Path(path)
    if target.suffix.lower() != ".toml":
        raise ValueError(f"{target}: a scene is written as .toml; for a .pscene, use scene.pack()")
    beside = FilesBeside(target.stem)
    with in_file(target):
        whole = Scene(scene) if isinstance(scene, Effect) else scene
        text = _text(whole, beside.keep, target.absolute().parent)
    with ExitStack() as together:
        for name, content in ({target.name: text.encode()} | beside.contents).items():
            with atomic(target.with_name(name), together) as partial:
                partial.write_bytes(content)
