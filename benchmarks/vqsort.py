"""radix_argsort against Highway's vqsort, from conda-forge, at each SIMD level."""

from __future__ import annotations

import ctypes
import itertools
import subprocess
from functools import partial

import numpy as np

import partsort
from partsort.base.arrays import Array
from partsort.base.runtime import SIMD_LEVELS

from .sorts import depth_keys, random_keys
from .timing import ROOT, Rows, print_table, race_threads, ratio, size


def _library() -> ctypes.CDLL:
    prefix = ROOT / ".hosts" / "highway"
    if not prefix.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels"]
        subprocess.run([*create, "-c", "conda-forge", "--prefix", prefix, "libhwy"], check=True)
    flags = (
        f"-O3 -march=native -shared -fPIC -I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib"
    )
    files = [ROOT / "benchmarks" / "vqsort.cpp", "-lhwy_contrib", "-lhwy", "-o", prefix / "peer.so"]
    subprocess.run(["c++", *flags.split(), *map(str, files)], check=True)
    return ctypes.CDLL(str(prefix / "peer.so"))


def _packed(library: ctypes.CDLL, keys: Array, words: Array, order: Array) -> Array:
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (keys, words, order)]
    library.argsort(pointers[0], ctypes.c_size_t(len(keys)), *pointers[1:])
    return order


def _rows() -> Rows:
    library = _library()
    _, highest = partsort._core.settings()
    for level, dtype, count in itertools.product(
        range(highest, 0, -1), ("uint32", "float32"), (20_000, 200_000, 10**6, 10**7)
    ):
        partsort._core.set_simd(level)
        library.use_avx512(SIMD_LEVELS[level] == "avx512")
        keys = random_keys(count) if dtype == "uint32" else depth_keys(count)
        peer = partial(_packed, library, keys, np.empty(count, "u8"), np.empty(count, "u4"))
        times = race_threads(partial(partsort.radix_argsort, keys), {"peer": peer}, rounds=5)
        yield (
            f"{SIMD_LEVELS[level]}, {dtype}, {size(count)}",
            *(seconds / count * 1e9 for seconds in times.values()),
            ratio(times["peer"] / times["all"]),
            ratio(times["peer"] / times["one"]),
        )
    partsort._core.set_simd(highest)


def vqsort() -> None:
    header = ["keys", "partsort", "1 thread", "vqsort", "ratio", "on 1 thread"]
    print_table("Against packed vqsort, ns a key", header, _rows())
