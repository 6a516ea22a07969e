"""Optional dependencies."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator


def _remedy(extra: str) -> str:
    """How to get an extra's modules in the Python that is running."""
    command = f'pip install "partsort[{extra}]"'
    if "bpy" not in sys.modules:
        return command
    if extra == "usd":
        # A second USD, from pip, would be loaded beside the one that Blender is linked to.
        return "Blender has its own but hides it, so call bpy.utils.expose_bundled_modules() first"
    return f"{command} with Blender's own Python, {sys.executable}"


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around imports: if one fails, says how to get the module."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the module {error.name}: {_remedy(extra)}", name=error.name
        ) from None
