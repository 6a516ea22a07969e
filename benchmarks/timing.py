"""Interleaved timing, and tables of the results."""

from __future__ import annotations

import gc
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import partsort

ROOT = Path(__file__).parents[1]

Call: TypeAlias = Callable[[], object]
#: Whether two calls' results are the same. It is given whatever those calls return.
Agreement: TypeAlias = Callable[[Any, Any], bool]
Row: TypeAlias = Sequence[str | float]
Rows: TypeAlias = Iterator[Row]

ROUNDS = 9
TURN_SECONDS = 0.04


def on_one_thread(call: Call) -> Call:
    """`call`, with partsort held to one thread while it lasts."""
    threads = partsort.get_num_threads()

    def limited() -> object:
        partsort._core.set_threads(1)
        result = call()
        partsort._core.set_threads(threads)
        return result

    return limited


def same(first: object, second: object) -> bool:
    return bool(np.array_equal(np.asarray(first), np.asarray(second)))


def _check_results(calls: Mapping[str, Call], agree: Agreement | None) -> None:
    """Makes each call once, which also warms it up, and compares its result with the first."""
    first_result = None
    for name, call in calls.items():
        result = call()
        if first_result is None:
            first_result = result
        if agree and not agree(first_result, result):
            raise AssertionError(f"{name} gives a different result")


def race(
    calls: Mapping[str, Call], agree: Agreement | None = same, rounds: int = ROUNDS
) -> dict[str, float]:
    """The median seconds of each call. They take turns, so a noisy moment falls on all alike."""
    _check_results(calls, agree)
    repeats = {}
    for name, call in calls.items():
        seconds = min(_seconds(call, 1), _seconds(call, 1))
        repeats[name] = max(1, int(TURN_SECONDS / seconds))
    turns: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            # Untimed, to win back the caches and memory pages that the last contestant took.
            _seconds(call, min(repeats[name], 3))
            turns[name].append(_seconds(call, repeats[name]))
    return {name: statistics.median(seconds) for name, seconds in turns.items()}


def _seconds(call: Call, repeats: int) -> float:
    """The mean seconds of `repeats` calls, with no garbage collection among them."""
    gc.disable()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    elapsed = time.perf_counter() - start
    gc.enable()
    return elapsed / repeats


def size(count: int) -> str:
    """A count as the tables write it, such as 200k or 1M."""
    if count >= 10**6:
        return f"{count // 10**6}M"
    if count >= 1000:
        return f"{count // 1000}k"
    return str(count)


def ratio(value: float) -> str:
    return f"{value:.2f}x" if value < 2 else f"{value:.1f}x"


def _cell_text(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell < 999:
        return f"{cell:.3g}"
    return f"{cell:,.0f}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Row]) -> None:
    """In Markdown, a row at a time, as the docs hold it."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell_text, row))} |", flush=True)
