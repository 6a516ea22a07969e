"""Highway's vqsort, from conda-forge, as a stable argsort of 32-bit keys."""

from __future__ import annotations

import ctypes
import functools
import subprocess

import numpy as np

from partsort.base.arrays import Array

from .timing import ROOT, Call


@functools.cache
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


def packed_vqsort(keys: Array, *, uses_avx512: bool) -> Call:
    """Sorts key << 32 | row, in buffers that each call reuses."""
    library = _library()
    library.use_avx512(uses_avx512)
    words, order = np.empty(len(keys), np.uint64), np.empty(len(keys), np.uint32)
    count, are_floats = ctypes.c_size_t(len(keys)), keys.dtype.kind == "f"

    def sort() -> Array:
        library.argsort(keys.ctypes, count, are_floats, words.ctypes, order.ctypes)
        return order

    return sort
