"""radix_argsort against the other sorts that a Python user can install, and against vqsort."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars
import pyarrow
import pyarrow.compute

import partsort
from partsort.base.arrays import Array
from partsort.base.runtime import SIMD_LEVELS
from tests.key_shapes import SHAPES, make_keys

from .timing import Call, Row, Rows, on_one_thread, print_table, race, ratio, size
from .vqsort import packed_vqsort

#: Gives the call that sorts these keys, with any buffers made beforehand.
Sort = Callable[[Array], Call]


def our_sort(keys: Array) -> Call:
    return partial(partsort.radix_argsort, keys)


def stable_sort(keys: Array) -> Call:
    return partial(np.argsort, keys, kind="stable")


def default_sort(keys: Array) -> Call:
    return partial(np.argsort, keys)


def packed_sort(keys: Array) -> Call:
    """NumPy's best: sort key << 32 | index with its SIMD quicksort, in reused buffers."""
    words = np.empty(len(keys), np.uint64)
    index = np.arange(len(keys), dtype=np.uint64)
    order = np.empty_like(keys)

    def sort() -> Array:
        np.left_shift(keys, np.uint64(32), out=words, dtype=np.uint64)
        np.bitwise_or(words, index, out=words)
        words.sort()
        np.copyto(order, words, casting="unsafe")
        return order

    return sort


def _race(shape: str, count: int, bits: int, peers: Sequence[Sort], rounds: int) -> list[float]:
    """The seconds of partsort on all threads, of partsort on one, and of each peer."""
    # Small inputs take turns, or the CPU would learn a comparison sort's branches by heart.
    inputs = [make_keys(shape, count, bits, seed) for seed in range(max(1, 100_000 // count))]

    def in_turn(sort: Sort) -> Call:
        calls = itertools.cycle([sort(keys) for keys in inputs])
        return lambda: next(calls)()

    def agree(ours: Array, theirs: Array) -> bool:
        if default_sort in peers:  # It is not stable, so only the keys' order can be compared.
            return np.array_equal(inputs[0][ours], inputs[0][theirs])
        return np.array_equal(ours, theirs)

    others = {"one": on_one_thread(in_turn(our_sort))}
    others |= {f"peer {number}": in_turn(peer) for number, peer in enumerate(peers, 1)}
    return list(race({"all": in_turn(our_sort), **others}, agree, rounds).values())


def peers() -> None:
    sorts: dict[str, Sort] = {
        "NumPy stable": stable_sort,
        "NumPy packed": packed_sort,
        "Polars": lambda keys: polars.Series(keys).arg_sort,
        "PyArrow": lambda keys: partial(pyarrow.compute.sort_indices, pyarrow.array(keys)),
    }

    def rows() -> Rows:
        for count in (100, 1000, 20_000, 10**6, 10**7):
            times = _race("random", count, 32, list(sorts.values()), rounds=5)
            yield (
                size(count),
                *(seconds / count * 1e9 for seconds in times),
                ratio(min(times[2:]) / times[0]),
            )

    header = ["keys", "partsort", "1 thread", *sorts, "lead"]
    print_table("Random uint32 keys, ns a key", header, rows())


def _every_shape(label: str, count: int, bits: int, peer: Sort) -> Row:
    rounds = 3 if count > 10**6 else 5
    times = {shape: _race(shape, count, bits, [peer], rounds) for shape in SHAPES}
    leads = {shape: theirs / one for shape, (_, one, theirs) in times.items()}
    worst = min(leads, key=leads.__getitem__)
    threaded, _, theirs = times["random"]
    return (
        f"{label}, {size(count)}",
        ratio(statistics.geometric_mean(leads.values())),
        f"{ratio(leads['random'])}, {ratio(theirs / threaded)}",
        f"{ratio(leads[worst])}, {worst}",
        sum(lead < 1 for lead in leads.values()),
    )


def shapes() -> None:
    def rows() -> Rows:
        _, highest = partsort._core.settings()
        for level, count in itertools.product(range(highest, 0, -1), (100_000, 10**6, 10**7)):
            partsort._core.set_simd(level)
            peer = partial(packed_vqsort, uses_avx512=SIMD_LEVELS[level] == "avx512")
            yield _every_shape(f"vqsort, {SIMD_LEVELS[level]}", count, 32, peer)
        partsort._core.set_simd(highest)
        for count in (1000, 10**6):
            yield _every_shape("stable `argsort`", count, 32, stable_sort)
        for count in (100_000, 10**6):
            yield _every_shape("default `argsort`, 64 bits", count, 64, default_sort)

    header = ["against", "mean", "random: 1 thread, all", "worst", "losses"]
    print_table(f"{len(SHAPES)} shapes of keys, on one thread", header, rows())
