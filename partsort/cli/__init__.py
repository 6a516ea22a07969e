"""The partsort command. Private: scripts use partsort.io."""

from __future__ import annotations

import errno
import os
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from io import TextIOWrapper

from . import commands
from .notes import show_notes
from .parser import parse_options
from .stopping import interruptible


def _reader_has_left(error: OSError) -> bool:
    """As `head` does. Windows reports a closed pipe as an invalid argument."""
    closed = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
    return error.errno in closed and not error.filename


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 if an audit or a check fails, or 2 on an error."""
    if isinstance(sys.stdout, TextIOWrapper):
        # A pipe on Windows has a narrow encoding, and a file's name may not fit it.
        sys.stdout.reconfigure(errors="backslashreplace")
    options = parse_options(sys.argv[1:] if argv is None else argv)
    try:
        with interruptible(), show_notes():
            code = int(getattr(commands, options.command)(options))
            sys.stdout.flush()
            return code
    except KeyboardInterrupt as stop:
        print("partsort: interrupted", file=sys.stderr)
        return 128 + int(stop.args[0] if stop.args else signal.SIGINT)
    except OSError as error:
        if _reader_has_left(error):
            # Or Python would complain when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 2
        message = (
            f"{error.filename2 or error.filename}: {error.strerror}"
            if error.filename
            else str(error)
        )
    except (ValueError, OverflowError, ImportError, BrokenExecutor) as error:
        message = str(error)
    except MemoryError as error:
        message = f"out of memory: {error}"
    print(f"partsort: error: {' '.join(message.splitlines())}", file=sys.stderr)
    return 2
