"""The viewer's own JavaScript and styles."""

from __future__ import annotations

from importlib import resources


def web_file(name: str) -> str:
    return (resources.files(__package__) / "web" / name).read_text("utf-8")


def script(link: str) -> str:
    """One module, since neither a widget nor a page on its own can import another."""
    return "\n".join(map(web_file, ("camera.js", "shaders.js", "painter.js", "player.js", link)))
