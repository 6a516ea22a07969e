"""The C example's known answers are the Python package's, which the vectors pin in turn."""

import re
from fractions import Fraction

import numpy as np
import pytest
from support import ROOT

import partsort

TEN_YEARS = 315_576_000 * 10**6


def fnv1a(array):
    value = 0xCBF29CE484222325
    for byte in np.ascontiguousarray(array).tobytes():
        value = (value ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return value


def family(schedule):
    turns = [(0, 0, 0, 1), (0.5, 0.5, 0.5, 0.5)]
    flame = partsort.Effect(
        schedule,
        lifetime_us=(300_000, 900_000),
        origin=partsort.Trajectory([0, 3 * 10**6], [(0, 1, 0), (3, 2, 0)], rotations=turns),
        acceleration=(0, -9.8, 0),
        size=1,
        shape=partsort.Sphere(0.5),
        cone_deg=40,
        speed=(1, 3),
        drag=1.5,
        turbulence=partsort.Turbulence(0.25, 2, period_us=700_000),
        kill_plane=((0, 0, 0), (0, 1, 0)),
    )
    return flame.replace(
        rate=partsort.Schedule(bursts=[(0, 2)]),
        origin=(0, 0, 0),
        inherit_velocity=0.5,
        spin_deg=(-90, 90),
        parent=flame,
        trigger="death",
    )


def answers():
    keys = partsort.pack_key(partsort.make_items(200_000, 11))
    ramps = partsort.Schedule(
        [(0, 0), (300_001, 100_000), (900_000, Fraction(1, 3))],
        interpolation="linear",
        bursts=[(700_000, 500)],
        loop_us=10**6,
    )
    motion = {"velocity": (0, 3, 0), "velocity_spread": 1.1, "acceleration": (0, -9.8, 0)}
    live = partsort.Effect(
        ramps, lifetime_us=(10**6, 3 * 10**6), size=[(0, 0.1), (1, 0.7)], **motion
    ).at(60 * 10**6)
    cameras = [partsort.Camera((3, frame / 8, 4), (-3, 0, -4)) for frame in range(3)]
    steady = partsort.SteadySorter(0.01)
    return [
        keys,
        partsort.radix_argsort(keys),
        partsort.Schedule(7).births(TEN_YEARS, TEN_YEARS + 400_000),
        ramps.births(TEN_YEARS, TEN_YEARS + 2 * 10**6),
        live,
        family(ramps).at(2 * 10**6).view(np.uint8),
        cameras[0].depth(live),
        partsort.sort_particles(live, 0.01, camera=cameras[0]),
        partsort.crossfade(live, 0.05, camera=cameras[0], band=0.75, pivot=(0, 0, 0)),
        [steady.sort(live, camera=camera, metric="radial") for camera in cameras][-1],
    ]


def test_the_header_and_the_package_have_one_version():
    major, minor, patch = map(int, re.findall(r"\d+", partsort.__version__)[:3])
    assert major * 10000 + minor * 100 + patch == partsort._core.PS_VERSION


def test_each_folder_of_the_core_includes_only_those_before_it():
    core = ROOT / "csrc" / "core"
    included = re.findall(r'#include "(\w+)/(\w+\.c)"', (core / "partsort.c").read_text())
    assert sorted(core / folder / name for folder, name in included) == sorted(core.glob("*/*.c"))
    folders = list(dict.fromkeys(folder for folder, _ in included))
    for path in core.glob("*/*.[ch]"):
        used = set(re.findall(r'#include "\.\./(\w+)/', path.read_text()))
        assert used <= set(folders[: folders.index(path.parent.name)]), path


@pytest.mark.filterwarnings("ignore:.*same random numbers")
def test_the_example_checks_for_the_packages_answers():
    written = re.findall(r"\b0x([0-9a-f]{16})\);", (ROOT / "examples" / "embed.c").read_text())
    assert sorted(written) == sorted(f"{fnv1a(answer):016x}" for answer in answers())
