"""The C example's known answers are the Python package's, which the vectors pin in turn."""

import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import partsort
from partsort.emit.effect import particles_at
from partsort.emit.instances import checked_instances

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
        emitter_id=0,
        trigger="death",
    )


def whirl_answers():
    whirl = partsort.Effect(
        400,
        lifetime_us=(300_000, 600_000),
        velocity=(0, 2, 0),
        shape=partsort.Cylinder(1, 0.25, inner=0.5),
        radial_speed=(-0.5, 1),
        orbit=partsort.Orbit((90, 400), radius=[(0, 1), (1, 0.25)]),
        size_scale=(0.5, 2),
        tint=[(1, 0.25, 0, 1), (0, 0.5, 1, 0.75)],
        repeat_us=500_000,
    )
    shared = {
        "bounce": partsort.Bounce((0, 0, 0), (0, 1, 0), friction=0.25),
        "inherit": ("tint", "size_scale"),
    }
    sparks = partsort.Effect(
        partsort.Schedule(bursts=[(0, 3)]),
        lifetime_us=(800_000, 1_400_000),
        shape=partsort.Sphere(0.25, inner=0.125),
        speed=(1, 3),
        cone_deg=20,
        acceleration=(0, -20, 0),
        drag=0.75,
        wind=(1, 0, 0),
        parent=whirl,
        trigger="death",
        emitter_id=1,
        **shared,
    )
    vertices = [[(0, 0, 0), (0, 0, 1), (1, 0, 0)], [(0, 0.5, 0), (0, 1, 2), (1, 0.25, 0)]]
    dust = partsort.Effect(
        5,
        lifetime_us=(400_000, 900_000),
        inherit_velocity=0.5,
        shape=partsort.Mesh(vertices, [(0, 1, 2)], times_us=[0, 4 * 10**6]),
        speed=(0.5, 1),
        cone_deg=10,
        acceleration=(0, -30, 0),
        opacity=[(0, 1), (1, 0)],
        rotation_deg=(0, 360),
        parent=sparks,
        emitter_id=2,
        **shared,
    )
    streaks = partsort.Effect(
        5,
        lifetime_us=200_000,
        speed=(1, 2),
        cone_deg=5,
        inherit=["heading"],
        parent=whirl,
        emitter_id=3,
    )
    instances = {
        "id": [0, 7],
        "start_us": [0, 700_000],
        "stop_us": [2**63 - 1, 2 * 10**6],
        "position": [(0, 0, 0), (5, 0, 0)],
        "rotation": [(0, 0, 0, 1), (0.5, 0.5, 0.5, 0.5)],
        "scale": [1, 1.5],
    }
    # A scene would hold the ancestors too, and number the rows among theirs.
    placed = particles_at([dust], checked_instances(instances), 3 * 10**6)
    return [rows.view(np.uint8) for rows in (streaks.at(3 * 10**6), dust.at(3 * 10**6), placed)]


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
    faint = partsort.Effect(
        ramps,
        lifetime_us=3 * 10**6,
        velocity_spread=0.001,
        drag=40,
        opacity=[(0, 2**-10), (1, 0)],
        look=partsort.Look(stretch_us=50_000),
    )
    return [
        partsort.io.Scene(faint).player().frame(3 * 10**6, cameras[0])[0],
        keys,
        partsort.radix_argsort(keys),
        partsort.Schedule(7).births(TEN_YEARS, TEN_YEARS + 400_000),
        ramps.births(TEN_YEARS, TEN_YEARS + 2 * 10**6),
        live,
        family(ramps).at(2 * 10**6).view(np.uint8),
        *whirl_answers(),
        cameras[0].depth(live),
        partsort.sort_particles(live, 0.01, camera=cameras[0]),
        partsort.crossfade(live, 0.05, camera=cameras[0], band=0.75, pivot=(0, 0, 0)),
        [steady.sort(live, camera=camera, metric="radial") for camera in cameras][-1],
    ]


def test_the_header_and_the_package_have_one_version():
    major, minor, patch = map(int, re.findall(r"\d+", partsort.__version__)[:3])
    assert major * 10000 + minor * 100 + patch == partsort._core.PS_VERSION


def test_each_folder_of_the_core_includes_only_those_before_it():
    core = Path(partsort.get_include())
    included = re.findall(r'#include "(\w+)/(\w+\.c)"', (core / "partsort.c").read_text())
    assert sorted(core / folder / name for folder, name in included) == sorted(core.glob("*/*.c"))
    folders = list(dict.fromkeys(folder for folder, _ in included))
    for path in core.glob("*/*.[ch]"):
        used = set(re.findall(r'#include "\.\./(\w+)/', path.read_text()))
        assert used <= set(folders[: folders.index(path.parent.name)]), path


@pytest.mark.filterwarnings("ignore:.*same random numbers")
def test_the_example_checks_for_the_packages_answers():
    written = re.findall(r"\b0x([0-9a-f]{16})\)+;", (ROOT / "examples" / "embed.c").read_text())
    assert sorted(written) == sorted(f"{fnv1a(answer):016x}" for answer in answers())
