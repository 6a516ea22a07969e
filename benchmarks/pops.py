"""What each order looks like in motion, in pixels; and what a cross-fade costs."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import partsort
from partsort import Camera, Look, io
from partsort.base.arrays import Array
from partsort.base.table import Table, TableLike
from partsort.draw.quads import make_quads
from partsort.draw.raster import BACKGROUND, Canvas, Sprites
from partsort.draw.style import PLAIN, Style
from partsort.jobs.source import Source
from partsort.look.look import pixels_of
from partsort.order.draws import as_draws

from .kernels import shuffled_particles
from .timing import ROOT, Rows, print_table, race, size

FRAMES, SIZE = 60, (640, 480)


class Shot(NamedTuple):
    name: str
    at: Callable[[int], TableLike]
    centre: tuple[float, float, float]
    distance: float
    step: float  # of the buckets and the cross-fade
    tolerance: float
    up: tuple[int, int, int] = (0, 1, 0)
    style: Style = PLAIN


def _smoke(count: int, alpha: float) -> dict[str, object]:
    rng = np.random.default_rng(count)
    cube = rng.uniform(-1, 1, (4 * count, 3))
    ball, grey = cube[(cube**2).sum(axis=1) < 1][:count], rng.uniform(0.15, 0.95, count)
    colors = {"red": grey, "green": grey, "blue": grey, "alpha": alpha}
    turns = rng.uniform(0, 360, count)
    return {"id": np.arange(count), "position": ball, "size": 1.2, "rotation_deg": turns} | colors


def _still(table: TableLike) -> Callable[[int], TableLike]:
    """The same table at every frame."""
    return lambda frame: table


def _shots() -> Iterator[Shot]:
    for count, alpha in ((60, 0.8), (300, 0.5)):
        smoke = _smoke(count, alpha)
        yield Shot(
            f"{count} large sprites",
            _still(smoke),
            centre=(0, 0, 0),
            distance=4,
            step=0.1,
            tolerance=0.01,
            style=Style(Look("smoke", play="random"), "raw"),
        )
    for name, height, distance in (("campfire", 1, 3.9), ("explosion", 2.4, 12.5)):
        scene = io.read_scene(ROOT / "partsort" / "scenes" / f"{name}.toml")
        assert isinstance(scene.order, partsort.Order)
        assert scene.order.depth_step
        step, style = scene.order.depth_step, Source(scene).style()
        yield Shot(name, scene.at, (0, height, 0), distance, step, tolerance=0.01, style=style)
    folder = os.environ.get("PARTSORT_SAMPLE_DATA")
    if folder:
        splats = io.read_points(Path(folder) / "plant.splat")
        plant = {name: splats[name] for name in splats.dtype.names or ()}
        plant["id"] = np.arange(len(splats))
        yield Shot(
            "`plant.splat`",
            _still(plant),
            centre=(0, 0, 0),
            distance=1.6,
            step=0.006,
            tolerance=0.001,
            up=(0, -1, 0),
        )


def _camera(shot: Shot, motion: str, frame: int) -> Camera:
    turn = np.radians(0.5 * frame if motion == "orbit" else 0)
    forward = -np.array([np.sin(turn), 0, np.cos(turn)])
    eye = shot.centre - forward * shot.distance * (1 - 0.003 * frame if motion == "dolly" else 1)
    if motion == "tremble":
        rng = np.random.default_rng(frame)
        eye, forward = rng.normal(eye, 0.001), rng.normal(forward, np.radians(0.02))
    return Camera(eye, forward, up=shot.up)


def _weighted_blend_error(style: Style, table: TableLike, camera: Camera) -> float:
    """Weighted blended OIT, with the weight of equation 7 in McGuire and Bavoil (2013)."""
    particles = Table("the frame", table)
    sprites = Sprites.of(particles, camera, style=style)
    draws = as_draws(particles, partsort.sort_particles(table, camera=camera))
    exact = Canvas(camera, SIZE, covers=True).draw(sprites, draws)
    assert exact.coverage is not None
    depth = camera.depth(table).astype(np.float64)
    weight = np.clip(10 / (1e-5 + (depth / 5) ** 2 + (depth / 200) ** 6), 1e-2, 3e3)[:, None]

    def total(rgb: Array, look: Look | None) -> Array:
        # The weight has a factor of the fragment's alpha too, which a sum cannot give: the sprite's
        # own alpha stands in for it.
        alpha = sprites.colors[:, 3:]
        colors = np.c_[rgb * weight * alpha, alpha].astype(np.float32)
        weighted = sprites._replace(colors=colors)
        if look:
            quads = make_quads(particles, sprites.diameters, colors, Style(look, "raw"), camera.eye)
            weighted = weighted._replace(quads=quads)
        return Canvas(camera, SIZE, (0, 0, 0)).draw(weighted, draws, additive=True).planes

    added, white = _additive_looks(style)
    weights = total(np.ones((particles.count, 3)), white)
    average = total(sprites.colors[:, :3], added) / np.maximum(weights, 1e-12)
    picture = average * exact.coverage + np.reshape(BACKGROUND, (3, 1, 1)) * (1 - exact.coverage)
    return float(255 * np.abs(picture - exact.planes)[:, exact.coverage >= 0.05].mean())


def _additive_looks(style: Style) -> tuple[Look | None, Look | None]:
    """The style's one look as additive light, with its own texture and with that in white."""
    if not isinstance(style.look, Look):
        return None, None
    white = np.array(pixels_of(style.look))
    white[..., :3] = 255
    added = partial(Look, sheet=style.look.sheet, play=style.look.play, additive=1)
    return added(style.look.texture), added(white)


def _pop_rows() -> Rows:
    for shot, motion in itertools.product(_shots(), ("tremble", "orbit", "dolly")):
        tables = [shot.at(frame + 1) for frame in range(FRAMES)]
        cameras = [_camera(shot, motion, frame) for frame in range(FRAMES)]
        sorts: list[Callable[..., Array]] = [
            partial(partsort.sort_particles, depth_step=shot.step),
            partsort.sort_particles,
            partsort.SteadySorter(shot.tolerance).sort,
            partial(partsort.crossfade, depth_step=shot.step, pivot=shot.centre),
        ]
        cells = []
        for sort in sorts:
            frames = [
                (table, sort(table, camera=camera))
                for table, camera in zip(tables, cameras, strict=True)
            ]
            report = partsort.audit_pixels(
                frames, camera=cameras, size=SIZE, look=shot.style.look, display=shot.style.display
            )
            changed, error = report["changed"][1:].mean(), report["error"].mean()
            cells.append(f"{report['worst'].max():.1f} / {changed:,.0f} / {error:.1f}")
        # The last of the sorts is the cross-fade, so `frames` holds its draws.
        particles = sum(Table("the frame", table).count for table in tables)
        draws = sum(len(order) for _, order in frames) / particles
        peer = ""
        if not shot.style.is_srgb:  # a weighted average has no place for the scenes' additive light
            errors = map(partial(_weighted_blend_error, shot.style), tables[::10], cameras[::10])
            peer = f"0 / 0 / {np.mean(list(errors)):.1f}"
        yield f"{shot.name}, {motion}", *cells, f"{draws:.2f}", peer


def pops() -> None:
    header = [
        "scene",
        "buckets",
        "exact",
        "steady",
        "cross-fade",
        "its draws a particle",
        "weighted OIT",
    ]
    print_table("Worst pop / changed pixels a frame / error", header, _pop_rows())


def fading() -> None:
    def rows() -> Rows:
        for count, ids, slices in itertools.product(
            (200_000, 10**6), ("rising", "shuffled"), (100, 10_000, 10**6)
        ):
            particles = shuffled_particles(count)
            if ids == "rising":
                particles = particles[np.argsort(particles["emission_order"])]
            step = float(np.ptp(particles["view_depth"])) / slices
            calls = {
                sort.__name__: partial(sort, particles, step)
                for sort in (partsort.sort_particles, partsort.crossfade)
            }
            plain, faded = race(calls, agree=None).values()
            draws = partsort.crossfade(particles, step)
            if np.abs(np.bincount(draws["row"], draws["end"] - draws["start"]) - 1).max() > 1e-6:
                raise AssertionError("a particle's shares do not add up to 1")
            yield (
                f"{size(count)}, {ids} ids",
                size(slices),
                plain * 1e3,
                faded * 1e3,
                f"{faded / plain:.2f}",
            )

    print_table(
        "A cross-fade, ms",
        ["particles", "slices", "`sort_particles`", "`crossfade`", "ratio"],
        rows(),
    )
