"""What each order looks like in motion, in pixels."""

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

from .timing import ROOT, Rows, print_table

FRAMES, SHOT_FPS, SIZE = 60, 24, (640, 480)


class Shot(NamedTuple):
    name: str
    at: Callable[[float], TableLike]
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


def _still(table: TableLike) -> Callable[[float], TableLike]:
    """The same table at every frame."""
    return lambda frame: table


def _shots() -> Iterator[Shot]:
    yield Shot(
        "300 puffs",
        _still(_smoke(300, alpha=0.5)),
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


def _camera(shot: Shot, motion: str, frame: float) -> Camera:
    turn = np.radians(0.5 * frame if motion == "orbit" else 0)
    forward = -np.array([np.sin(turn), 0, np.cos(turn)])
    eye = shot.centre - forward * shot.distance
    if motion == "tremble":
        rng = np.random.default_rng(int(frame))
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


def _sorts(shot: Shot) -> dict[str, Callable[..., Array]]:
    return {
        "buckets": partial(partsort.sort_particles, depth_step=shot.step),
        "exact": partsort.sort_particles,
        "steady": partsort.SteadySorter(shot.tolerance).sort,
        "cross-fade": partial(partsort.crossfade, depth_step=shot.step, pivot=shot.centre),
    }


def _audit(
    shot: Shot, sort: Callable[..., Array], tables: list[TableLike], cameras: list[Camera]
) -> Array:
    frames = [
        (table, sort(table, camera=camera)) for table, camera in zip(tables, cameras, strict=True)
    ]
    return partsort.audit_pixels(
        frames, camera=cameras, size=SIZE, look=shot.style.look, display=shot.style.display
    )


def _pop_rows() -> Rows:
    for shot, motion in itertools.product(_shots(), ("tremble", "orbit")):
        tables = [shot.at(frame + 1) for frame in range(FRAMES)]
        cameras = [_camera(shot, motion, frame) for frame in range(FRAMES)]
        reports = [_audit(shot, sort, tables, cameras) for sort in _sorts(shot).values()]
        cells = [
            f"{report['worst'].max():.1f} ({report['error'].mean():.1f})" for report in reports
        ]
        peer = ""
        if not shot.style.is_srgb:  # a weighted average has no place for the scenes' additive light
            errors = map(partial(_weighted_blend_error, shot.style), tables[::10], cameras[::10])
            peer = f"0 ({np.mean(list(errors)):.1f})"
        yield f"{shot.name}, {motion}", *cells, peer


def pops() -> None:
    header = ["scene", "buckets", "exact", "steady", "cross-fade", "weighted OIT"]
    print_table("The worst pop, and the mean error", header, _pop_rows())


def frame_rates() -> None:
    """The same second of the same orbit, at each rate."""
    rates = (30, 60, 120, 240)

    def rows() -> Rows:
        for shot in itertools.islice(_shots(), 3):
            for name in ("exact", "cross-fade"):
                pops = []
                for rate in rates:
                    frames = np.arange(rate) * SHOT_FPS / rate
                    tables = [shot.at(float(frame) + 1) for frame in frames]
                    cameras = [_camera(shot, "orbit", frame) for frame in frames]
                    pops.append(_audit(shot, _sorts(shot)[name], tables, cameras)["worst"].max())
                yield f"{shot.name}, {name}", *(f"{pop:.1f}" for pop in pops)

    print_table("The worst pop by frames a second", ["scene", *map(str, rates)], rows())
