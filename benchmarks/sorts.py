"""radix_argsort against the other sorts that a Python user can install."""

from __future__ import annotations

import ctypes
import itertools
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars
import pyarrow
import pyarrow.compute
from matplotlib.figure import Figure

import partsort
from partsort.base.arrays import Array

from .timing import Call, Row, Rows, on_one_thread, print_table, race, race_threads, ratio, size

HERE = Path(__file__).parent
RNG = np.random.default_rng(0)


def random_keys(count: int) -> Array:
    return RNG.integers(0, 2**32, count, dtype=np.uint32)


def depth_keys(count: int) -> Array:
    return RNG.uniform(1, 100, count).astype(np.float32)


def scene_keys(count: int) -> Array:
    return np.asarray(partsort.pack_key(partsort.make_items(count, 11)))


def stable(keys: Array) -> Array:
    return np.argsort(keys, kind="stable")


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


def _against_peers() -> Rows:
    for (name, make), count in itertools.product(
        {"random": random_keys, "scene": scene_keys}.items(), (20_000, 200_000, 10**6, 10**7)
    ):
        keys = make(count)
        peers: dict[str, Call] = {
            "stable": partial(stable, keys),
            "packed": packed_sort(keys),
            "polars": polars.Series(keys).arg_sort,
            "arrow": partial(pyarrow.compute.sort_indices, pyarrow.array(keys)),
        }
        times = race_threads(
            partial(partsort.radix_argsort, keys), peers, rounds=5 if count > 10**6 else 9
        )
        fastest = min(times["packed"], times["polars"], times["arrow"])
        yield (
            f"{name} {size(count)}",
            *(seconds / count * 1e9 for seconds in times.values()),
            ratio(times["stable"] / times["all"]),
            ratio(fastest / times["all"]),
        )


def peers() -> None:
    header = [
        "uint32 keys",
        "partsort",
        "1 thread",
        "NumPy stable",
        "NumPy packed",
        "Polars",
        "PyArrow",
    ]
    print_table(
        "Stable sorts, ns a key",
        [*header, "against stable", "against the fastest"],
        _against_peers(),
    )


def _in_turn(sort: Callable[[Array], Array], inputs: list[Array]) -> Call:
    """A new input each call, or the CPU would learn a small comparison sort's branches by heart."""
    cycle = itertools.cycle(inputs)
    return lambda: sort(next(cycle))


def _race_stable(make: Callable[[int], Array], count: int) -> dict[str, float]:
    inputs = [make(count) for _ in range(max(1, 100_000 // count))]
    return race(
        {
            "ours": _in_turn(partsort.radix_argsort, inputs),
            "stable": _in_turn(lambda keys: np.argsort(keys, kind="stable"), inputs),
        },
        rounds=5,
    )


def _with_outlier(count: int) -> Array:
    keys = RNG.integers(0, count, count, dtype=np.uint32)
    keys[RNG.integers(count)] = 2**32 - 1
    return keys


def _with_changes(count: int, share: float) -> Array:
    """Sorted keys, of which a share is then replaced at random."""
    keys, changes = np.sort(random_keys(count)), max(1, round(count * share))
    keys[RNG.choice(count, changes)] = random_keys(changes)
    return keys


SHAPES: dict[str, Callable[[int], Array]] = {
    "random": random_keys,
    "sorted": lambda count: np.sort(random_keys(count)),
    "reversed": lambda count: np.arange(count, dtype=np.uint32)[::-1].copy(),
    "all equal": lambda count: np.full(count, 7, np.uint32),
    "16 distinct values": lambda count: RNG.choice(random_keys(16), count),
    "shuffled arange": lambda count: RNG.permutation(count).astype(np.uint32),
    "each value about 5 times": lambda count: RNG.choice(random_keys(count // 5), count),
    "one far outlier": _with_outlier,
    "sorted, then one key appended": lambda count: np.append(
        np.sort(random_keys(count - 1)), random_keys(1)
    ),
    "sorted, then 0.2% changed": partial(_with_changes, share=0.002),
    "sorted, then 1% changed": partial(_with_changes, share=0.01),
    "two sorted runs": lambda count: np.sort(random_keys(count).reshape(2, -1)).ravel(),
}


def shapes() -> None:
    counts = (100, 1000, 10_000, 100_000, 10**6)

    def rows() -> Rows:
        for name, make in SHAPES.items():
            races = [_race_stable(make, count) for count in counts]
            yield name, *(ratio(times["stable"] / times["ours"]) for times in races)

    print_table(
        "Shapes of input, against stable `np.argsort`", ["uint32 keys", *map(size, counts)], rows()
    )


def types() -> None:
    count = 10**6
    items = partsort.make_items(count, 11)
    particles = {"id": RNG.permutation(count), "view_depth": RNG.uniform(1, 100, count)}
    cases: dict[str, Array] = {
        "float32 depths": depth_keys(count),
        "uint64, random": RNG.integers(0, 2**64, count, dtype=np.uint64),
        "uint64, `BLEND_SAFE_LAYOUT`": partsort.pack_key(items, layout=partsort.BLEND_SAFE_LAYOUT),
        "uint64, `particle_keys`": partsort.particle_keys(particles, 0.01),
        "float64, normal": RNG.normal(size=count),
    }

    def rows() -> Rows:
        for name, keys in cases.items():
            times = race_threads(
                partial(partsort.radix_argsort, keys), {"stable": partial(stable, keys)}
            )
            yield (
                name,
                *(seconds / count * 1e9 for seconds in times.values()),
                ratio(times["stable"] / times["all"]),
            )

    print_table(
        "Other key types at 1M, ns a key",
        ["keys", "partsort", "1 thread", "NumPy stable", "ratio"],
        rows(),
    )


def packing() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, include = HERE / "comparators.c", HERE.parent / "csrc" / "core"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-I", include, source, "-o", f"{folder}/c.so"],
            check=True,
        )
        library = ctypes.CDLL(f"{folder}/c.so")

    def qsort(function: Callable[..., object], array: Array) -> Array:
        rows = np.arange(len(array), dtype=np.uint32)
        function(
            ctypes.c_void_p(array.ctypes.data),
            ctypes.c_void_p(rows.ctypes.data),
            ctypes.c_size_t(len(rows)),
        )
        return rows

    def nanoseconds_an_item(count: int) -> dict[str, float]:
        items = partsort.make_items(count, 11)
        keys = partsort.pack_key(items)
        calls: dict[str, Call] = {
            "C `qsort`, field by field": partial(qsort, library.sort_by_fields, items),
            "C `qsort`, one key": partial(qsort, library.sort_by_key, keys),
            "`np.argsort`, stable": partial(stable, keys),
            "`np.argsort`, default (not stable)": partial(np.argsort, keys),
            "`np.sort` of packed words": packed_sort(keys),
            "`radix_argsort`": partial(partsort.radix_argsort, keys),
            "`pack_key` and `radix_argsort`": lambda: partsort.radix_argsort(
                partsort.pack_key(items)
            ),
        }
        times = race(calls, lambda first, other: np.array_equal(keys[first], keys[other]), rounds=5)
        return {name: seconds / count * 1e9 for name, seconds in times.items()}

    small, large = nanoseconds_an_item(200_000), nanoseconds_an_item(10**6)
    rows = ((name, small[name], large[name]) for name in small)
    print_table(
        "What packing and radix each earn, ns an item",
        ["sort of the test scene", "200k", "1M"],
        rows,
    )


def growth() -> None:
    counts = (500_000, 10**6, 2 * 10**6, 3 * 10**6, 5 * 10**6, 10**7, 2 * 10**7)

    def row(dtype: str) -> Row:
        keys = np.frombuffer(RNG.bytes(counts[-1] * np.dtype(dtype).itemsize), dtype)
        assert partsort.is_sorted(keys, partsort.radix_argsort(keys))
        calls = {str(count): partial(partsort.radix_argsort, keys[:count]) for count in counts}
        times = race(calls, agree=None, rounds=5)
        return dtype, *(times[str(count)] / count * 1e9 for count in counts)

    print_table(
        "Growth, ns a key", ["random keys", *map(size, counts)], map(row, ("uint32", "uint64"))
    )


def several() -> None:
    count = 10**6
    columns: dict[str, Array] = {
        "id": RNG.permutation(count),
        "depth": RNG.uniform(1, 100, count).astype(np.float32),
        "material": RNG.integers(0, 300, count, dtype=np.int32),
        "layer": RNG.integers(0, 4, count, dtype=np.uint8),
    }
    keys: list[Array] = list(columns.values())
    frame = polars.DataFrame(columns)
    by_polars = polars.arg_sort_by(list(columns)[::-1], maintain_order=True)

    def rows() -> Rows:
        calls: dict[str, Call] = {
            "ours": partial(partsort.radix_lexsort, keys),
            "numpy": partial(np.lexsort, keys),
            "polars": lambda: frame.select(by_polars).to_series(),
        }
        times = race(calls, rounds=3)
        yield (
            "`radix_lexsort` of uint8, int32, float32 and int64, 1M",
            times["ours"] * 1e3,
            ratio(times["numpy"] / times["ours"]),
            ratio(times["polars"] / times["ours"]),
        )
        for shape in ((100_000, 8), (10_000, 100), (100, 10_000)):
            lists = RNG.random(shape, np.float32)
            times = race(
                {"ours": partial(partsort.radix_argsort, lists), "numpy": partial(stable, lists)}
            )
            yield (
                "`axis=-1` of float32, {:,} x {:,}".format(*shape),
                times["ours"] * 1e3,
                ratio(times["numpy"] / times["ours"]),
                "",
            )

    print_table(
        "Several keys, and several lists, ms",
        ["work", "partsort", "against NumPy", "against Polars"],
        rows(),
    )


def plot() -> None:
    counts = np.geomspace(100, 10**7, 16).astype(int).tolist()
    curves: dict[str, list[float]] = {}
    for count in counts:
        inputs = [random_keys(count) for _ in range(max(1, 100_000 // count))]
        packed = itertools.cycle([packed_sort(keys) for keys in inputs])
        calls: dict[str, Call] = {
            "partsort": _in_turn(partsort.radix_argsort, inputs),
            "partsort, 1 thread": on_one_thread(_in_turn(partsort.radix_argsort, inputs)),
            "NumPy stable": _in_turn(stable, inputs),
            "NumPy packed": partial(lambda sorts: next(sorts)(), packed),
            "Polars": _in_turn(lambda keys: polars.Series(keys).arg_sort().to_numpy(), inputs),
        }
        for name, seconds in race(calls, rounds=3).items():
            curves.setdefault(name, []).append(seconds / count * 1e9)
    figure = Figure(figsize=(7, 4), layout="constrained")
    ax = figure.subplots()
    for name, curve in curves.items():
        ax.loglog(
            counts,
            curve,
            marker=".",
            label=name,
        )
    ax.set(xlabel="random uint32 keys", ylabel="ns a key", title="Stable argsort (lower is better)")
    ax.grid(alpha=0.3)
    ax.legend(ncols=2, fontsize="small")
    path = Path("out/sort-speed.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
    print(f"\nDrew {path}")
