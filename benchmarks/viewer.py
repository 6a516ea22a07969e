"""The kernel's share of a camera move in the viewer, inside a real kernel."""

from __future__ import annotations

import itertools
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from ipykernel.kernelapp import IPKernelApp
from jupyter_client.manager import run_kernel

import partsort
from partsort import viz
from partsort.viz._feed import camera_to_json

from .released import ROOT
from .sorts import RNG
from .timing import Row, print_table, ratio, size

_DRAWING_SECONDS = 0.04  # for which a browser leaves the kernel idle


def _orbit() -> Iterator[partsort.Camera]:
    turns = np.radians(np.arange(360))
    eyes = 5 * np.c_[np.sin(turns), 0 * turns, np.cos(turns)]
    return itertools.cycle([partsort.Camera.look_at(eye, (0, 0, 0)) for eye in eyes])


def _row(count: int, order: str, sort: Callable[..., object]) -> Row:
    table = dict(zip("xyz", RNG.normal(size=(3, count)).astype("f4"), strict=True))
    table["id"] = np.arange(count, dtype="u4")
    shown = viz.view(table, orders=order, depth_step=0.01, tolerance=0.001, pivot=(0, 0, 0))
    viewer_cameras, sort_cameras = _orbit(), _orbit()
    cloud = shown._feed.answer(0, next(viewer_cameras), None).header["cloud"]
    request = {"view": "", "epoch": 0, "index": 0, "tremble": False, "has": cloud}
    sender: Any = IPKernelApp.instance().iopub_thread

    def turn() -> tuple[float, float, float]:
        moved_request = request | {"camera": camera_to_json(next(viewer_cameras))}
        camera = next(sort_cameras)
        sent = threading.Event()
        time.sleep(_DRAWING_SECONDS)
        sorting = timeit.timeit(lambda: sort(table, camera=camera), number=1)
        time.sleep(_DRAWING_SECONDS)
        answering = timeit.timeit(lambda: shown._answer(None, moved_request, None), number=1)
        sender.schedule(sent.set)
        return sorting, answering, timeit.timeit(sent.wait, number=1)

    sorting, answering, sending = (1e3 * np.median([turn() for _ in range(41)], axis=0)).tolist()
    shown.close()
    return f"{size(count)}, {order}", sorting, answering, ratio(answering / sorting), sending


def in_kernel() -> None:
    sorts: dict[str, Callable[..., object]] = {
        "exact": partsort.sort_particles,
        "steady": partsort.SteadySorter(0.001, snapshot=False).sort,
        "crossfade": partial(partsort.crossfade, depth_step=0.01, pivot=(0, 0, 0)),
    }
    rows = [_row(count, name, sort) for count in (10**5, 10**6) for name, sort in sorts.items()]
    header = ["points", "the sort alone", "the whole answer", "ratio", "then in Jupyter's sender"]
    print_table("A camera move in the viewer, ms", header, rows)


def viewer() -> None:
    def show(message: dict[str, Any]) -> None:
        print(message["content"].get("text") or message["content"].get("evalue", ""), end="")

    kernel: Any
    with run_kernel(cwd=ROOT) as kernel:
        code = "from benchmarks.viewer import in_kernel; in_kernel()"
        kernel.execute_interactive(code, output_hook=show)
