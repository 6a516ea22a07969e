"""Ctrl-C, and a farm's request to end."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)
]


def _stop(number: int, _: object) -> None:
    # For good: a second Ctrl-C would cut short the tidying up after the first.
    for each in _STOPS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt(number)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C, and a farm's request to end, both unwind the command."""
    is_main = threading.current_thread() is threading.main_thread()
    heard = [n for n in _STOPS if is_main and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, _stop) for number in heard}
    try:
        yield
    finally:
        for number, handler in before.items():
            if signal.getsignal(number) is _stop:
                signal.signal(number, handler)
