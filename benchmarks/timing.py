"""Interleaved timing, and tables of the results."""

from __future__ import annotations

import gc
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import partsort

Call = Callable[[], Any]

ROUNDS = 9
TURN_SECONDS = 0.04


def on_one_thread(call: Call) -> Call:
    threads = partsort.get_num_threads()

    def limited() -> Any:
        partsort._core.set_threads(1)
        result = call()
        partsort._core.set_threads(threads)
        return result

    return limited


def same(a: Any, b: Any) -> bool:
    return bool(np.array_equal(np.asarray(a), np.asarray(b)))


def race(
    calls: Mapping[str, Call], agree: Callable[[Any, Any], bool] | None = same, rounds: int = ROUNDS
) -> dict[str, float]:
    """The median seconds of each call. They take turns, so a noisy moment falls on all alike."""
    repeats, first = {}, None
    for name, call in calls.items():
        result = call()
        first = result if first is None else first
        if agree and not agree(first, result):
            raise AssertionError(f"{name} gives a different result")
    del first, result
    for name, call in calls.items():
        repeats[name] = max(1, int(TURN_SECONDS / min(_seconds(call, 1), _seconds(call, 1))))
    turns: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            # Untimed, to win back the caches and memory pages that the last contestant took.
            _seconds(call, min(repeats[name], 3))
            turns[name].append(_seconds(call, repeats[name]))
    return {name: statistics.median(seconds) for name, seconds in turns.items()}


def _seconds(call: Call, repeats: int) -> float:
    gc.disable()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    elapsed = time.perf_counter() - start
    gc.enable()
    return elapsed / repeats


def race_threads(ours: Call, peers: Mapping[str, Call], **options: Any) -> dict[str, float]:
    """As `race`, with partsort as "all" threads and as "one"."""
    return race({"all": ours, "one": on_one_thread(ours), **peers}, **options)


def size(count: int) -> str:
    return (
        f"{count // 10**6}M"
        if count >= 10**6
        else f"{count // 1000}k"
        if count >= 1000
        else str(count)
    )


def ratio(value: float) -> str:
    return f"{value:.1f}x"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """In Markdown, a row at a time, as the docs hold it."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (
            f"{cell:.3g}"
            if isinstance(cell, float) and cell < 999
            else f"{cell:,.0f}"
            if isinstance(cell, int | float)
            else cell
            for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)
