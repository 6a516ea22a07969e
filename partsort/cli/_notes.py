"""Notes about files, on standard error."""

from __future__ import annotations

import contextlib
import logging
import sys
import warnings
from collections.abc import Iterator

from tqdm import tqdm


class _Once(logging.Handler):
    """A sequence would otherwise repeat a note for every frame."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := record.getMessage()) not in self._shown:
            self._shown.add(note)
            tqdm.write(f"partsort: note: {note}", sys.stderr)


@contextlib.contextmanager
def show_notes() -> Iterator[None]:
    logger, handler = logging.getLogger("partsort"), _Once()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
