"""partsort.blender against the bare calls under it. Run it with Blender's Python."""

from __future__ import annotations

import ctypes
from functools import partial

import numpy as np

import partsort
from partsort import blender
from partsort.base.arrays import Array
from partsort.blender.host import KINDS, bpy
from partsort.blender.playback import _attributes

from .timing import print_table, race

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def main() -> None:
    # glibc then keeps what is freed. Otherwise page faults, which take longer than the calls, fall
    # on one contestant or the other by chance.
    for option, size in ((_M_TRIM_THRESHOLD, 2**30), (_M_MMAP_THRESHOLD, 2**25)):
        ctypes.CDLL(None).mallopt(option, size)
    table = partsort.Effect(10**6, lifetime_us=10**6, velocity_spread=1).at(10**6)
    cloud = blender.show(table)
    mesh = cloud["partsort_vertices"].data
    ready = {
        name: (kind, np.ascontiguousarray(values, KINDS[kind].dtype).ravel())
        for name, (kind, values) in _attributes(table).items()
    }

    def bare_set() -> None:
        mesh.clear_geometry()
        mesh.vertices.add(len(table))
        for name, (kind, values) in ready.items():
            attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
            attribute.data.foreach_set(KINDS[kind].field, values)
        mesh.update()

    def bare_get() -> list[Array]:
        data = cloud.evaluated_get(bpy().context.evaluated_depsgraph_get()).data
        arrays = [np.empty_like(values) for _, values in ready.values()]
        for (name, (kind, _)), array in zip(ready.items(), arrays, strict=True):
            data.attributes[name].data.foreach_get(KINDS[kind].field, array)
        return arrays

    races = {
        "`read_points`": race(
            {"ours": partial(blender.read_points, cloud), "bare": bare_get}, agree=None
        ),
        "`show`": race({"ours": partial(blender.show, table), "bare": bare_set}, agree=None),
    }
    assert np.array_equal(blender.read_points(cloud)["vz"], table["vz"])
    print_table(
        f"A million particles in Blender {bpy().app.version_string}, ms",
        ["call", "partsort", "bare `foreach` calls", "ratio"],
        (
            (name, times["ours"] * 1e3, times["bare"] * 1e3, times["ours"] / times["bare"])
            for name, times in races.items()
        ),
    )


if __name__ == "__main__":
    main()
