"""The JavaScript in the folder ``web``, made ready to run, and messages in the form it reads."""

from __future__ import annotations

import base64
import functools
import gzip
import json
import re
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote

import numpy as np

from ..base.runtime import get_include

#: Plain values for JSON, with arrays and bytes anywhere among them.
Message: TypeAlias = dict[str, Any]

_FOLDER = Path(__file__).parent / "web"
_IMPORT = re.compile(r'^import (.+) from "\./([\w.?-]+)";$', re.MULTILINE)
#: Nobody reads these in a string or a data: URL, and each saved page would carry them.
#: Line numbers stay.
_COMMENT_OR_INDENT = re.compile(r"^ *// .*|^ +", re.MULTILINE)
_PLAIN_IN_URL = " !$&'()*+,/:;=>?@[]^`{|}"  # none of which can end a string or a script element


def web_file(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8")


def zipped(content: bytes | memoryview, level: int) -> str:
    """As gzip in base64, which a browser undoes by itself."""
    return base64.b64encode(gzip.compress(content, level, mtime=0)).decode()


@functools.cache
def script(name: str) -> str:
    """A module that carries all that it imports, since neither a widget nor a saved page has a
    folder to import from. Imports must not form a cycle.

    Another module becomes a data: URL. A file always gives the same URL, so the browser runs it
    once. The shader, the wasm and ``name.js?url`` become constant strings. A module named
    ``three-*.js`` or ``core-*.js`` is written out in its one importer, since a user's bundler or
    site may not take a data: URL.
    """
    text = web_file(name) if name.endswith(".d.ts") else _with_imports(name)
    return f"{text}{source_url(name)}\n"


def _with_imports(name: str) -> str:
    return _IMPORT.sub(lambda match: _carried_import(*match.groups()), web_file(name))


def source_url(name: str) -> str:
    """The comment that gives a module its name in a stack trace."""
    return f"//# sourceURL=partsort/{name}"


def _carried_import(names: str, file: str) -> str:
    if file.startswith(("three-", "core-")):
        body = re.sub(r'^(export |import .* from "three";\n)', "", _with_imports(file), flags=re.M)
        return f"const {names} = (() => {{\n{body}return {names};\n}})();"
    if file.endswith(".glsl"):
        text = _COMMENT_OR_INDENT.sub("", Path(get_include(), file).read_text("utf-8"))
    elif file.endswith(".wasm"):
        text = zipped((_FOLDER / file).read_bytes(), 9)
    else:
        code = _COMMENT_OR_INDENT.sub("", script(file.removesuffix("?url")))
        text = "data:text/javascript," + quote(code, _PLAIN_IN_URL)
    if file.endswith(".js"):
        return f"import {names} from {json.dumps(text)};"
    return f"const {names} = {json.dumps(text)};"


def split_buffers(message: Message) -> tuple[Message, list[memoryview]]:
    """A header for JSON, in which each array or bytes is {"buffer": its place among the parts}."""
    parts: list[memoryview] = []

    def without_buffers(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_buffers(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(without_buffers, value))
        if isinstance(value, np.ndarray):
            value = np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
        if isinstance(value, bytes | memoryview):
            parts.append(memoryview(value))
            return {"buffer": len(parts) - 1}
        return value

    return without_buffers(message), parts
