"""The viewer's own JavaScript and styles."""

from __future__ import annotations

import base64
import re
from importlib import resources

_IMPORTED_FILE = re.compile(r'(?<= from ")\./([\w-]+\.js)(?=";$)', re.MULTILINE)


def web_file(name: str) -> str:
    return (resources.files(__package__) / "web" / name).read_text("utf-8")


def script(name: str) -> str:
    """A module that carries all that it imports, since neither a widget nor a saved page has a
    folder to import from.

    Each imported file becomes a data: URL. A file always gives the same URL, so the browser runs
    it once, in a scope of its own. Imports must not form a cycle.
    """
    source = _IMPORTED_FILE.sub(lambda match: _data_url(match[1]), web_file(name))
    return f"{source}//# sourceURL=partsort/{name}\n"  # its name in a stack trace


def _data_url(name: str) -> str:
    return "data:text/javascript;base64," + base64.b64encode(script(name).encode()).decode()
