"""Threads and SIMD. No result depends on either."""

from __future__ import annotations

import gc
import os
import platform
from pathlib import Path
from typing import TypedDict

import numpy as np

from .. import _core
from . import arguments
from .arguments import Integer
from .cpus import usable_cpus

__version__ = "0.4.0"

SIMD_LEVELS = ("portable", "avx2", "avx512")  # as PS_SIMD_NONE and the rest


def set_num_threads(n: Integer) -> None:
    """Sets how many threads a large call may use, for the whole process.

    The default is ``PARTSORT_NUM_THREADS``, or else the number of CPUs that the process may use,
    within its container's quota. More than 64 is taken as 64.
    """
    _core.set_threads(min(arguments.whole("n", n, 1), 2**31 - 1))


def get_num_threads() -> int:
    """How many threads a large call may use."""
    threads, _ = _core.settings()
    return threads


class _BuildInfo(TypedDict):
    version: str
    simd: str
    threads: int
    compiler: str
    machine: str
    numpy: str


def build_info() -> _BuildInfo:
    """What is in use: the version, SIMD level (portable, avx2 or avx512), threads and so on."""
    threads, simd = _core.settings()
    return {
        "version": __version__,
        "simd": SIMD_LEVELS[simd],
        "threads": threads,
        "compiler": _core.COMPILER.strip(),
        "machine": platform.machine(),
        "numpy": np.__version__,
    }


def get_include() -> str:
    """The folder of ``partsort.h``, ``partsort.c`` and ``sprites.glsl``, for an engine's build."""
    package = Path(__file__).parents[1]
    in_wheel, in_clone = package / "include", package.parent / "csrc" / "core"
    return str(in_wheel if in_wheel.is_dir() else in_clone)


def _read_environment() -> None:
    """Applies PARTSORT_NUM_THREADS and PARTSORT_SIMD."""
    threads = os.environ.get("PARTSORT_NUM_THREADS", "").strip()
    if threads and not (threads.isdecimal() and int(threads) > 0):
        raise ValueError(
            f"PARTSORT_NUM_THREADS must be a whole number of at least 1, not {threads!r}"
        )
    set_num_threads(int(threads) if threads else usable_cpus())
    simd = os.environ.get("PARTSORT_SIMD", "").strip().lower() or SIMD_LEVELS[-1]
    _core.set_simd(SIMD_LEVELS.index(arguments.choice("PARTSORT_SIMD", simd, SIMD_LEVELS)))


_read_environment()
gc.callbacks.append(_core.on_collection)
