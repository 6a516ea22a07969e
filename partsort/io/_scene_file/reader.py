"""Scene files: effects and a camera, in TOML."""

from __future__ import annotations

import difflib
import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...base import arguments
from ...base.arguments import INT64_MAX, Vector
from ...base.frames import exact_fps
from ...emit.effect import Effect
from ...emit.schedule import Schedule, held_rate
from ...emit.settings import SETTINGS
from ...emit.shapes import Box, Disc, Mesh, Sphere, Turbulence
from ...emit.trajectory import Trajectory
from ...order import kinds
from ...order.camera import Camera, Metric
from ...order.choice import checked_settings
from ...order.kinds import Order, kinds_that_use
from .._formats.usd.stage import UsdPrim
from .._meshes import read_mesh
from .._scene import FileDetails, Scene, scene_from_file
from .._usd import UsdCamera, moving_prim, trajectory_of
from ..files import PathLike, in_file, listed
from ..released_spellings import SPELLINGS, translated
from .overrides import apply_overrides

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TOP = ("fps", "start_frame", "frames", "up_axis", "meters_per_unit", "camera", "sort", "effect")
_SORT_KEYS = ("order", *kinds.SETTINGS, *SPELLINGS)
_EMISSION = ("rate", "interpolation", "bursts", "loop", "per_unit")
_AS_IN_EFFECT = tuple(
    name
    for name in SETTINGS
    if name
    not in (
        "rate",
        "lifetime_us",
        "origin",
        "shape",
        "turbulence",
        "kill_plane",
        "parent",
        "orbit",
        "bounce",
        "repeat_us",
    )
)
_READ_HERE = ("name", "lifetime", "origin", "shape", "turbulence", "kill_plane", "parent")
_CLOSE_SPELLING = 0.75  # difflib's ratio; one slip in four letters
_MOST_KEYS_LISTED = 9
_MAX_GENERATIONS = 8
#: What other tools call things, and the keys that could be meant.
_OTHER_WORDS = {
    "gravity": ["acceleration"],
    "force": ["acceleration"],
    "spread": ["cone_deg", "velocity_spread"],
    "angle": ["cone_deg", "rotation_deg"],
    "radius": ["size", "origin_radius", "disc", "sphere"],
    "scale": ["size", "size_scale"],
    "position": ["origin", "eye", "point"],
    "life": ["lifetime"],
    "duration": ["lifetime", "frames"],
    "count": ["bursts"],
    "amount": ["rate", "bursts"],
    "damping": ["drag"],
    "noise": ["turbulence"],
    "alpha": ["color"],
    "fov": ["fov_y_deg"],
    "look_at": ["target"],
}


def _hint(key: str, known: Collection[str]) -> str:
    word = key.lower()
    meant = [name for name in _OTHER_WORDS.get(word, ()) if name in known]
    meant = meant or [name for name in known if name == f"{word}_deg"]
    meant = meant or difflib.get_close_matches(word, known, 1, _CLOSE_SPELLING)
    if meant:
        return f"did you mean {' or '.join(map(repr, meant))}?"
    if len(known) > _MOST_KEYS_LISTED:
        return "the manual's page on files lists the keys"
    return f"the keys are {', '.join(known)}"


def _table(value: Any, known: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"must be a table with keys such as {', '.join(list(known)[:3])}")
    for key in value:
        if key not in known:
            unit = " Times are in seconds." if key.endswith("_us") else ""
            raise ValueError(f"unknown key {arguments.brief(key)}; {_hint(key, known)}{unit}")
    for key in required:
        if key not in value:
            raise ValueError(f"the key {key!r} is missing")
    return value


def _folded(word: Any) -> Any:
    return word.lower() if isinstance(word, str) else word


def _microseconds(name: str, seconds: Any) -> int:
    """Rounded up, as a frame's time is."""
    time_us = math.ceil(arguments.as_meant(f"{name} (in seconds)", seconds) * 10**6)
    if abs(time_us) > INT64_MAX:
        raise ValueError(f"{name} must be under 9.2e12 seconds, not {arguments.brief(seconds)}")
    return time_us


def _duration(name: str, seconds: Any, least_us: int = 1) -> int:
    if (time_us := _microseconds(name, seconds)) < least_us:
        wanted = "a positive number of seconds" if least_us else "at least 0 seconds"
        raise ValueError(f"{name} must be {wanted}, not {seconds}")
    return time_us


def _rising_times(name: str, seconds: list[Any], *, may_repeat: bool = False) -> list[int]:
    times_us = [_microseconds(f"a time in {name}", time) for time in seconds]
    for index in range(1, len(times_us)):
        gap_us = times_us[index] - times_us[index - 1]
        if gap_us < 0 or (gap_us == 0 and not may_repeat):
            raise ValueError(
                f"the times in {name} must rise, but {seconds[index]} s comes after "
                f"{seconds[index - 1]} s"
            )
    return times_us


def _events(name: str, events: Any, loop: float | None) -> list[tuple[int, Any]]:
    """The keys of `rate`, or `bursts`. Their times are checked here, where they are in seconds."""
    pairs, are_bursts = arguments.pairs(name, events, "[seconds, value]"), name == "bursts"
    seconds = [time for time, _ in pairs]
    times_us = _rising_times(name, seconds, may_repeat=are_bursts)
    if times_us and times_us[0] < 0:
        raise ValueError(f"the times in {name} start from 0, not {seconds[0]} s")
    if times_us and loop is not None:
        loop_us = _duration("loop", loop)
        if are_bursts and times_us[-1] >= loop_us:
            raise ValueError(
                f"bursts has one at {seconds[-1]} s, which is not before loop = {loop}; a burst at "
                "the seam goes at 0"
            )
        if times_us[-1] > loop_us:
            raise ValueError(f"{name} has a key at {seconds[-1]} s, which is past loop = {loop}")
    return [(time_us, value) for time_us, (_, value) in zip(times_us, pairs, strict=True)]


def _place_of(index: int, table: Any) -> str:
    """An effect's table, for messages."""
    name = f" ({str(table['name'])[:60]})" if isinstance(table, dict) and "name" in table else ""
    return f"[[effect]] {index + 1}{name}"


def _parents(tables: list[Any]) -> dict[int, int]:
    """From the index of each effect that has a parent, to the parent's."""
    indices_by_name = defaultdict(list)
    for index, table in enumerate(tables):
        if isinstance(table, dict) and "name" in table:
            indices_by_name[repr(table["name"])].append(index)
    parents = {}
    for index, table in enumerate(tables):
        if isinstance(table, dict) and "parent" in table:
            found = indices_by_name[repr(table["parent"])]
            if len(found) != 1:
                raise ValueError(
                    f"{_place_of(index, table)}: parent: one effect must have the name "
                    f"{arguments.brief(table['parent'])}, but {len(found)} have"
                )
            parents[index] = found[0]
    return parents


def _generation(index: int, parents: dict[int, int]) -> int:
    """1 for an effect with no parent, 2 for its children, and so on."""
    line = [index]
    while line[-1] in parents:
        if parents[line[-1]] in line:
            raise ValueError("parent: an effect cannot be its own ancestor")
        if len(line) == _MAX_GENERATIONS:
            raise ValueError(f"parent: a family has at most {_MAX_GENERATIONS} generations")
        line.append(parents[line[-1]])
    return len(line)


class _Reader:
    def __init__(self, path: Path, fps: Fraction, start_frame: float) -> None:
        self.paths, self.fps, self.start_frame = [path.absolute()], fps, start_frame

    def _path(self, key: str, name: Any) -> Path:
        return self.paths[0].parent / arguments.instance(key, name, str)

    def camera(self, value: Any, up_axis: Any) -> Camera | UsdCamera:
        keys = _table(
            value,
            ("eye", "target", "forward", "up", "fov_y_deg", "ortho_height", "shift", "usd", "prim"),
        )
        if "usd" in keys and not keys.keys() - {"usd", "prim"}:
            camera = UsdCamera(self._path("usd", keys["usd"]), keys.get("prim"))
            self.paths += camera.paths
            return camera
        if (
            "eye" not in keys
            or ("target" in keys) == ("forward" in keys)
            or keys.keys() & {"usd", "prim"}
        ):
            raise ValueError("give either eye with one of target and forward, or usd")
        keys = {"up": (0, 0, 1) if _folded(up_axis) == "z" else (0, 1, 0)} | keys
        return Camera.look_at(**keys) if "target" in keys else Camera(**keys)

    def origin(self, value: Any) -> tuple[Vector | Trajectory, UsdPrim | None]:
        """The origin, and the prim that it follows."""
        if not isinstance(value, dict):
            return arguments.vector("origin", value), None
        with in_file("origin"):
            from_usd, from_keys = (
                ("usd", "prim", "substeps", "teleports"),
                ("times", "positions", "rotations", "teleports"),
            )
            keys = dict(_table(value, dict.fromkeys(from_usd + from_keys)))
            if "usd" in keys:
                _table(keys, from_usd)
                source = moving_prim(self._path("usd", keys.pop("usd")), keys.pop("prim", None))
                self.paths += source.paths
                return trajectory_of(source, self.fps, self.start_frame, **keys), source
            _table(keys, from_keys, ("times", "positions"))
            times = arguments.instance("times", keys.pop("times"), list)
            return Trajectory(_rising_times("times", times), **keys), None

    def shape(self, value: Any, origin_prim: UsdPrim | None) -> Box | Disc | Sphere | Mesh:
        keys = _table(value, ("box", "disc", "sphere", "mesh", "prim", "vertices", "triangles"))
        if keys.keys() == {"vertices", "triangles"}:
            return Mesh(**keys)
        if "mesh" in keys and keys.keys() <= {"mesh", "prim"}:
            path, carrier = self._path("mesh", keys["mesh"]), None
            if origin_prim and path.samefile(origin_prim.path):
                carrier = str(origin_prim.prim.GetPath())
            mesh, paths = read_mesh(path, keys.get("prim"), carrier)
            self.paths += paths
            return mesh
        makers: dict[str, Any] = {"box": Box, "disc": Disc, "sphere": Sphere}
        if len(keys) != 1 or not keys.keys() <= makers.keys():
            raise ValueError("give one of box, disc, sphere and mesh, or vertices with triangles")
        ((kind, size),) = keys.items()
        shape: Box | Disc | Sphere = makers[kind](size)
        return shape

    def turbulence(self, value: Any) -> Turbulence:
        keys = dict(
            _table(
                value, ("amplitude", "wavelength", "period", "ramp"), ("amplitude", "wavelength")
            )
        )
        if "period" in keys:
            keys["period_us"] = _duration("period", keys.pop("period"))
        if "ramp" in keys:
            keys["ramp_us"] = _duration("ramp", keys.pop("ramp"), least_us=0)
        return Turbulence(**keys)

    def kill_plane(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        keys = _table(value, ("point", "normal"), ("point", "normal"))
        return keys["point"], keys["normal"]

    def schedule(self, keys: dict[str, Any], origin: Any) -> Schedule:
        if not keys.keys() & {"rate", "bursts", "per_unit"}:
            raise ValueError("it emits nothing: give rate, bursts or per_unit")
        rate, loop = keys.get("rate", 0), keys.get("loop")
        bursts = _events("bursts", keys.get("bursts", []), loop)
        if not isinstance(rate, list):
            held_rate("rate", rate)  # Schedule would call it by its own name, rates
        if "per_unit" in keys:
            if (
                not isinstance(origin, Trajectory)
                or isinstance(rate, list)
                or keys.keys() & {"loop", "interpolation"}
            ):
                raise ValueError(
                    "per_unit needs a moving origin, and goes only with one steady rate and bursts"
                )
            return Schedule.from_distance(origin, keys["per_unit"], rate=rate, bursts=bursts)
        return Schedule(
            _events("rate", rate, loop) if isinstance(rate, list) else rate,
            interpolation=_folded(keys.get("interpolation", "step")),
            bursts=bursts,
            loop_us=_duration("loop", keys["loop"]) if "loop" in keys else None,
        )

    def effect(self, value: Any, index: int, parent: Effect | None) -> Effect:
        keys = _table(value, (*_EMISSION, *_READ_HERE, *_AS_IN_EFFECT), ["lifetime"])
        origin, origin_prim = self.origin(keys.get("origin", (0, 0, 0)))
        lifetime = (
            keys["lifetime"] if isinstance(keys["lifetime"], list) else [keys["lifetime"]] * 2
        )
        lifetimes = [_duration("lifetime", seconds) for seconds in lifetime]
        if len(lifetimes) != 2 or lifetimes[0] > lifetimes[1]:
            raise ValueError(f"lifetime must be a number or [least, most], not {lifetime}")
        options: dict[str, Any] = {"emitter_id": index} | {
            key: keys[key] for key in _AS_IN_EFFECT if key in keys
        }
        options |= {key: _folded(options[key]) for key in ("space", "trigger") if key in options}
        readers: dict[str, Callable[[Any], object]] = {
            "shape": lambda table: self.shape(table, origin_prim),
            "turbulence": self.turbulence,
            "kill_plane": self.kill_plane,
        }
        for key, read in readers.items():
            if key in keys:
                with in_file(key):
                    options[key] = read(keys[key])
        return Effect(
            self.schedule(keys, origin),
            lifetime_us=(lifetimes[0], lifetimes[1]),
            origin=origin,
            parent=parent,
            **options,
        )

    def effects(self, tables: Any) -> tuple[Effect, ...]:
        if not isinstance(tables, list) or not tables:
            raise ValueError("each effect needs a table headed [[effect]], with two brackets")
        parents, generations = _parents(tables), {}
        for index, table in enumerate(tables):
            with in_file(_place_of(index, table)):
                generations[index] = _generation(index, parents)
        made: dict[int, Effect] = {}
        for index in sorted(generations, key=generations.__getitem__):
            parent = made[parents[index]] if index in parents else None
            place = _place_of(index, tables[index])
            with in_file(place), arguments.naming_warnings(f"{self.paths[0].name}: {place}"):
                made[index] = self.effect(tables[index], index, parent)
        return tuple(made[index] for index in range(len(tables)))


def _order(table: Any, changes: dict[str, Any]) -> tuple[Order | None, Metric]:
    """The order that [sort] gives, and the metric if that is all that it gives.

    `changes` are overrides. One that names another kind starts afresh, but for the metric.
    """
    kind: Any = None
    settings: dict[str, Any] = {}
    for keys in (table, changes):
        keys = {key: _folded(value) for key, value in _table(keys, _SORT_KEYS).items()}
        amends = kind is not None and not keys.keys() & {"order", *SPELLINGS}
        new_kind, new_settings = translated(keys.pop("order", kind if amends else None), keys)
        if kind is not None and new_kind != kind:
            settings = {name: settings[name] for name in settings.keys() & {"metric"}}
        kind, settings = new_kind, settings | checked_settings(new_settings)
    if kind is not None:
        return Order(kind, **settings), "view"
    for name in settings.keys() - {"metric"}:
        raise ValueError(f'{name} needs an order that uses it: order = "{kinds_that_use(name)[0]}"')
    return None, settings.get("metric", "view")


def read_scene(path: PathLike, *, overrides: Mapping[str, Any] | None = None) -> Scene:
    """Reads a TOML scene: ``fps``, ``start_frame``, ``[camera]``, ``[sort]`` and ``[[effect]]``.

    An effect's keys mirror `Effect` and `Schedule`, with times in seconds. A mistake raises
    ValueError, naming the table and the key.

    Parameters
    ----------
    overrides
        Values that stand in for the file's, such as ``{"fps": 30, "smoke.rate": 450}``. A key
        begins with ``camera``, ``sort`` or an effect's name, unless it is at the top of the file.
    """
    if not isinstance(overrides, Mapping | None):
        raise TypeError(f"overrides must be a dict, not {type(overrides).__name__}")
    with in_file(f"{path} with {listed(overrides, 5)} set" if overrides else path):
        top = tomllib.loads(Path(path).read_text("utf-8-sig"))
        sort_changes = apply_overrides(top, overrides or {})
        for key in overrides or ():
            if key in _SORT_KEYS or key in (*_EMISSION, *_READ_HERE, *_AS_IN_EFFECT):
                table = "sort" if key in _SORT_KEYS else "effect.1"
                raise ValueError(f"{key} needs its table's name in front, as in {table}.{key}")
        _table(top, _TOP, ("fps", "effect"))
        fps, start_frame = exact_fps(top["fps"]), top.get("start_frame", 0)
        arguments.real("start_frame", start_frame)
        reader = _Reader(Path(path), fps, start_frame)
        with in_file("[camera]"):
            camera = reader.camera(top["camera"], top.get("up_axis")) if "camera" in top else None
        with in_file("[sort]"):
            order, metric = _order(top.get("sort", {}), sort_changes)
        if isinstance(top.get("frames"), list):
            raise ValueError('frames must be a string such as "1-240" or "1,5,9", not a list')
        plain = {key: top[key] for key in ("frames", "up_axis", "meters_per_unit") if key in top}
        effects = reader.effects(top["effect"])
        return scene_from_file(
            FileDetails(reader.paths, metric),
            effects,
            fps=fps,
            start_frame=start_frame,
            camera=camera,
            order=order,
            **plain,
        )


def parse_override(text: str) -> tuple[str, Any]:
    """From ``KEY=VALUE``. The value is as in a scene file, but text needs no quotes."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise ValueError(f"--set takes KEY=VALUE, such as smoke.rate=450, not {text[:60]!r}")
    try:
        (parsed,) = tomllib.loads(f"value = {value}").values()
    except (ValueError, RecursionError):
        parsed = value
        if re.fullmatch(r"-?\.\d+", value):
            parsed = float(value)
        elif re.fullmatch(r"[-\d. ]+(,[-\d. ]+)+", value) and key.strip() != "frames":
            raise ValueError(f"--set {key}: a list needs its brackets, as in [{value}]") from None
    return key.strip(), parsed
