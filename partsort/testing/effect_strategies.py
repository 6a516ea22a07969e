"""The parts from which `strategies.effects` and `strategies.scenes` are drawn."""

from __future__ import annotations

from typing import Any, TypeAlias, TypeVar

import numpy as np
from hypothesis import strategies as st

from ..base.arguments import INT64_MAX, UINT32_MAX, UINT64_MAX, Vector
from ..base.arrays import Records
from ..base.field_types import Range
from ..emit.effect import Effect
from ..emit.instances import INSTANCE, MAX_ID
from ..emit.motions import Bounce, Orbit, Turbulence
from ..emit.schedule import Schedule
from ..emit.shapes import Box, Cylinder, Disc, Mesh, Shape, Sphere
from ..emit.trajectory import Trajectory
from ..look.look import Look

#: Keyword arguments of `Effect`.
_Settings: TypeAlias = dict[str, Any]
_Value = TypeVar("_Value")

_SECOND = 10**6


def _numbers(least: int, most: int) -> st.SearchStrategy[float]:
    """Thousandths, and often whole numbers, which make things meet exactly."""
    thousandths = st.integers(1000 * least, 1000 * most).map(lambda count: count / 1000)
    return st.integers(least, most).map(float) | thousandths


def _vectors(most: int) -> st.SearchStrategy[Vector]:
    part = _numbers(-most, most)
    return st.tuples(part, part, part)


def _ranges(numbers: st.SearchStrategy[float]) -> st.SearchStrategy[Range]:
    return numbers | st.tuples(numbers, numbers).map(lambda ends: (min(ends), max(ends)))


def _curves(
    values: st.SearchStrategy[_Value],
) -> st.SearchStrategy[_Value | list[tuple[float, _Value]]]:
    fractions = st.integers(0, 20).map(lambda twentieths: twentieths / 20)
    keys = st.dictionaries(fractions, values, min_size=1, max_size=3)
    return values | keys.map(lambda by_fraction: sorted(by_fraction.items()))


_SHARES = _numbers(0, 1)
_LENGTHS = _numbers(0, 3)
_POINTS = _vectors(3)
_AXES: list[Vector] = [(0, 1, 0), (0, 0, 1), (0, 0, -1), (-1, 0, 0)]
_DIRECTIONS = st.sampled_from(_AXES) | _POINTS.filter(any)
_QUATERNIONS = st.tuples(*[_numbers(-1, 1)] * 4).map(
    lambda xyzw: xyzw if any(xyzw) else (0, 0, 0, 1)
)
_COLORS = st.tuples(_LENGTHS, _LENGTHS, _LENGTHS, _SHARES)
_SEEDS = st.integers(0, 3) | st.just(UINT64_MAX) | st.integers(0, UINT64_MAX)
_TIMES_US = st.integers(-2, 12).map(lambda quarters: quarters * _SECOND // 4)
_SAMPLE_TIMES_US = st.sets(_TIMES_US, min_size=1, max_size=3).map(sorted)
_LIFETIMES_US = st.sampled_from([_SECOND, 2 * _SECOND]) | st.integers(1, 20).map(
    lambda tenths: tenths * 100_003
)

#: The settings that go with any others.
_FREE_SETTINGS: dict[str, st.SearchStrategy[object]] = {
    "origin_radius": _SHARES,
    "velocity": _vectors(5),
    "velocity_spread": _LENGTHS,
    "acceleration": _vectors(10),
    "drag": _numbers(0, 4) | st.sampled_from([1e-9, 50.0]),
    "speed": _ranges(_numbers(-5, 5)),
    "size": _curves(_LENGTHS),
    "size_scale": _ranges(_LENGTHS),
    "color": _curves(_COLORS),
    "tint": st.lists(_COLORS, min_size=1, max_size=3),
    "opacity": _curves(_SHARES),
    "rotation_deg": _ranges(_numbers(-360, 360)),
    "spin_deg": _ranges(_numbers(-720, 720)),
    "seed": _SEEDS,
    "chance": _SHARES,
}

EMITTER_IDS = st.integers(0, 30) | st.just(UINT32_MAX) | st.integers(0, UINT32_MAX)


@st.composite
def _meshes(draw: st.DrawFn) -> Mesh:
    """Faces of a tetrahedron, which moves too little to flatten any. One may have no area."""
    corners = 3 * np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 2)])
    faces = draw(
        st.lists(st.sampled_from([(0, 2, 1), (0, 1, 3), (1, 2, 3)]), min_size=1, max_size=3)
    )
    if draw(st.booleans()):
        faces.insert(0, (1, 1, 2))
    samples = st.tuples(*[_vectors(1)] * 4).map(lambda moves: corners + np.array(moves) / 2)
    times_us = draw(st.none() | _SAMPLE_TIMES_US)
    if times_us is None:
        return Mesh(draw(samples), faces)
    return Mesh([draw(samples) for _ in times_us], faces, times_us=times_us)


@st.composite
def _shapes(draw: st.DrawFn) -> Shape:
    radius = draw(_LENGTHS)
    inners = _SHARES.map(lambda share: share * radius)
    shapes: list[st.SearchStrategy[Shape]] = [
        st.builds(Disc, st.just(radius), inner=inners),
        st.builds(Cylinder, st.just(radius), _LENGTHS, inner=inners),
        st.builds(Sphere, st.just(radius), inner=st.none() | inners),
        st.builds(Box, st.tuples(_LENGTHS, _LENGTHS, _LENGTHS)),
        _meshes(),
    ]
    return draw(st.one_of(shapes))


@st.composite
def _trajectories(draw: st.DrawFn) -> Trajectory:
    times_us = draw(_SAMPLE_TIMES_US)
    return Trajectory(
        times_us,
        [draw(_POINTS) for _ in times_us],
        rotations=[draw(_QUATERNIONS) for _ in times_us] if draw(st.booleans()) else None,
        teleports=[sample for sample in range(1, len(times_us)) if draw(st.integers(0, 4)) == 4],
    )


@st.composite
def _repeating_emission(draw: st.DrawFn, max_rate: int) -> _Settings:
    """A schedule with a whole number of births in every second, and a repeat that fits it."""
    rates = st.integers(1, max_rate)
    schedule = Schedule(draw(rates))
    if draw(st.booleans()):
        first = draw(rates)
        second = draw(st.sampled_from(range(first % 2, max_rate + 1, 2)))  # so the mean is whole
        schedule = Schedule(
            [(0, first), (_SECOND // 2, second), (_SECOND, first)],
            interpolation=draw(st.sampled_from(["linear", "step"])),
            bursts=draw(st.sampled_from([[], [(0, 2)], [(_SECOND // 2, 1)]])),
            loop_us=_SECOND,
        )
    return {"rate": schedule, "repeat_us": _SECOND * draw(st.integers(1, 2))}


@st.composite
def _child_emission(draw: st.DrawFn, parent: Effect) -> _Settings:
    """A few children for each parent."""
    trigger = draw(st.sampled_from(["life", "death", *["bounce"] * (2 if parent.bounce else 0)]))
    bursts = [(draw(st.sampled_from([0, 90_001])), draw(st.integers(1, 2)))]
    ending = Schedule([(0, 7), (700_000, 0)], interpolation="linear")
    choices = [Schedule(bursts=bursts), ending]
    if parent.bounce and parent.bounce.most > 4 and trigger == "bounce":
        choices.remove(ending)  # with so many impacts, a family would grow too large
    if trigger == "life":
        choices += [Schedule(1.7), Schedule(bursts=bursts, loop_us=900_001)]
    return {"rate": draw(st.sampled_from(choices)), "parent": parent, "trigger": trigger}


def _draw_launch(draw: st.DrawFn, settings: _Settings) -> None:
    """Adds the settings of a launch, each only where it has an effect."""
    parent, shape = settings.get("parent"), draw(st.none() | _shapes() | _shapes())
    may_move = "repeat_us" not in settings  # motion would give the loop a seam
    if isinstance(shape, Mesh) and shape.times_us is not None and not may_move:
        shape = Mesh(shape.vertices[0], shape.triangles)
    has_speed = settings.get("speed", 0) not in (0, (0, 0))
    has_direction = isinstance(shape, Disc | Cylinder) or (
        has_speed and not isinstance(shape, Sphere | Mesh)
    )
    settings["shape"] = shape
    if shape and draw(st.booleans()):
        settings["radial_speed"] = draw(_ranges(_numbers(-5, 5)))
    if has_speed:
        settings["cone_deg"] = draw(st.sampled_from([0.0, 180.0]) | _numbers(0, 180))
    if has_direction:
        settings["direction"] = draw(_DIRECTIONS)
    if parent:
        can_inherit = {
            "tint": parent.tint or "tint" in parent.inherit,
            "size_scale": parent.size_scale not in (1, (1, 1)) or "size_scale" in parent.inherit,
            "heading": has_direction,
        }
        names = [name for name, is_possible in can_inherit.items() if is_possible]
        settings["inherit"] = [name for name in names if draw(st.booleans())]
        settings["origin"] = draw(st.just((0, 0, 0)) | _POINTS)
    else:
        paths = _trajectories() if may_move else st.nothing()
        settings["origin"] = draw(st.just((0, 0, 0)) | _POINTS | paths)
        settings["space"] = draw(st.sampled_from(["world", "world", "local"]))
    deforms = isinstance(shape, Mesh) and shape.times_us is not None
    moves = parent or deforms or isinstance(settings["origin"], Trajectory)
    if moves and settings.get("space") != "local":
        settings["inherit_velocity"] = draw(_numbers(-1, 2))


def _draw_motion(draw: st.DrawFn, settings: _Settings, repeats: bool) -> None:
    """Adds a bounce, or else any of the things that do not go with one."""
    if settings.get("drag"):
        settings["wind"] = draw(_POINTS)
    normal = draw(_DIRECTIONS)
    # Most planes have (0, 0, 0) in front of them or on them, so that particles reach them.
    point = draw(_LENGTHS.map(lambda depth: tuple(-depth * part for part in normal)) | _POINTS)
    if draw(st.integers(0, 2)) == 2:
        most = st.integers(1, 4) | st.just(32) | st.integers(1, 32)
        settings["bounce"] = Bounce(
            point, normal, restitution=draw(_SHARES), friction=draw(_SHARES), most=draw(most)
        )
        return
    if draw(st.booleans()):
        settings["kill_plane"] = point, normal
    if draw(st.booleans()):
        speed_deg, radius = draw(_ranges(_numbers(-720, 720))), draw(_curves(_LENGTHS))
        settings["orbit"] = Orbit(speed_deg, axis=normal, radius=radius)
    if draw(st.booleans()):
        periods_us = [None, _SECOND, _SECOND // 2] + ([] if repeats else [1_700_003])
        settings["turbulence"] = Turbulence(
            draw(_SHARES) / 2,
            draw(_numbers(1, 5)),
            period_us=draw(st.sampled_from(periods_us)),
            ramp_us=draw(st.sampled_from([500_000, 0, 90_001])),
        )


def _draw_look(draw: st.DrawFn, settings: _Settings) -> None:
    """Adds one of the looks that change an effect's rows or its columns, or none."""
    facing = draw(st.sampled_from([None, "ribbon", "normal", "axis", "ribbon"]))
    if facing == "ribbon":
        settings["look"] = Look(ribbon=True)
        settings["lifetime_us"] = settings["lifetime_us"][-1]
    elif facing == "axis":
        settings["look"] = Look(axis=draw(_DIRECTIONS))
    elif facing == "normal":
        settings["look"] = Look(normal=draw(_DIRECTIONS))
        settings["tumble_deg"] = draw(st.none() | _ranges(_numbers(-720, 720)))


@st.composite
def families(
    draw: st.DrawFn,
    emitter_ids: list[int],
    schedules: st.SearchStrategy[Schedule],
    max_rate: int,
    repeats: bool | None,
) -> list[Effect]:
    """A generation for each emitter_id, the eldest first."""
    if repeats is None:
        repeats = draw(st.integers(0, 3)) == 3
    family: list[Effect] = []
    for emitter_id in emitter_ids:
        if family:
            settings = draw(_child_emission(family[-1]))
        elif repeats:
            settings = draw(_repeating_emission(max_rate))
        else:
            settings = {"rate": draw(st.just(max_rate) | st.integers(1, max_rate) | schedules)}
        lifetimes_us = sorted(draw(st.lists(_LIFETIMES_US, min_size=1, max_size=2)))
        settings["lifetime_us"] = lifetimes_us[0], lifetimes_us[-1]
        for name, values in _FREE_SETTINGS.items():
            if draw(st.booleans()):
                settings[name] = draw(values)
        _draw_launch(draw, settings)
        _draw_motion(draw, settings, repeats)
        _draw_look(draw, settings)
        family.append(Effect(**settings, emitter_id=emitter_id))
    return family


def instance_tables(max_size: int) -> st.SearchStrategy[Records]:
    """With every column, in no order of id."""
    columns = {
        "start_us": _TIMES_US.map(lambda time_us: time_us // 2) | st.integers(-_SECOND, _SECOND),
        "stop_us": st.just(INT64_MAX) | _TIMES_US,
        "position": _POINTS,
        "rotation": _QUATERNIONS,
        "scale": st.just(1.0) | _LENGTHS,
        "seed": _SEEDS,
        "id": st.integers(0, 9) | st.just(MAX_ID) | st.integers(0, MAX_ID),
        "tint": st.just((1, 1, 1, 1)) | _COLORS,
        "density": st.just(1.0) | _SHARES,
    }
    id_place = (INSTANCE.names or ()).index("id")
    row = st.tuples(*(columns[name] for name in INSTANCE.names or ()))
    rows = st.lists(row, max_size=max_size, unique_by=lambda values: values[id_place])

    def table_of(values: list[tuple[Any, ...]]) -> Records:
        table = np.array(values, INSTANCE)
        table["stop_us"] = np.maximum(table["stop_us"], table["start_us"])
        return table

    return rows.map(table_of)
