"""The scenes that ship in the package, for a user to copy and change."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

from ..base.atomic import atomic
from ..jobs.export import write_scene_schema

_FOLDER = Path(__file__).parent.parent / "scenes"


def names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def path_of(name: str) -> Path:
    return _FOLDER / f"{name}.toml"


def _text(name: str) -> str:
    return path_of(name).read_text("utf-8")


def listing() -> str:
    """Each scene's name, and the first sentence of its opening comment."""
    sentences = {name: _text(name).removeprefix("# ").partition(".")[0] for name in names()}
    return "\n".join(f"{name:<11}{sentence}." for name, sentence in sentences.items())


def copy_scene(name: str, path: Path, *, with_schema: bool) -> list[Path]:
    if path.exists():
        raise ValueError(f"{path} exists already; give the copy another name with -o")
    if path.suffix.lower() != ".toml":
        raise ValueError(f"a scene is a .toml file, not {path}")
    with ExitStack() as together:
        schemas = [write_scene_schema(path.parent, together)] if with_schema else []
        heading = "".join(f"#:schema ./{schema.name}\n" for schema in schemas)  # as Taplo reads it
        with atomic(path, together) as partial:
            partial.write_text(heading + _text(name), "utf-8")
    return [path, *schemas]
