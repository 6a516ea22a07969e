"""Notes about files, on standard error."""

from __future__ import annotations

import contextlib
import logging
import sys
import warnings
from collections.abc import Iterator

from tqdm import tqdm


class _NoteHandler(logging.Handler):
    """Shows each note once. A sequence would otherwise repeat it for every frame."""

    def __init__(self, *, at_once: bool) -> None:
        super().__init__()
        self._notes: dict[str, bool] = {}  # whether each has been shown
        self._at_once = at_once

    def emit(self, record: logging.LogRecord) -> None:
        self._notes.setdefault(record.getMessage(), False)
        if self._at_once:
            self.show()

    def show(self) -> None:
        """Prints the notes that are still waiting."""
        for note in [note for note, shown in self._notes.items() if not shown]:
            self._notes[note] = True
            tqdm.write(f"partsort: note: {note}", sys.stderr)


@contextlib.contextmanager
def show_notes(*, at_once: bool = False) -> Iterator[None]:
    """Shows partsort's notes and warnings on standard error.

    Unless `at_once`, they wait for the end of the job, so that one which fails prints only its
    error.
    """
    logger, handler = logging.getLogger("partsort"), _NoteHandler(at_once=at_once)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            yield
        handler.show()
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
