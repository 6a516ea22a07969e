"""Scene files: effects and a camera, in TOML."""

from __future__ import annotations

import difflib
import math
import sys
from collections.abc import Collection
from fractions import Fraction
from pathlib import Path
from typing import Any

from .. import _arguments
from .._effect_settings import SETTINGS
from ..camera import METRICS, Camera
from ..effect import Effect
from ..frames import exact_fps
from ..schedule import Schedule
from ..shapes import Box, Disc, Mesh, Sphere, Turbulence
from ..trajectory import Trajectory
from ._files import PathLike, in_file
from ._meshes import read_mesh
from ._ordering import Ordering
from ._scene import Scene
from ._usd import UsdCamera, moving_prim, trajectory_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TOP = ("fps", "start_frame", "frames", "up_axis", "meters_per_unit", "camera", "sort", "effect")
_EMISSION = ("rate", "interpolation", "bursts", "loop", "per_unit")
_AS_IN_EFFECT = tuple(name for name, setting in SETTINGS.items() if setting.is_scene_key)
_READ_HERE = ("shape", "turbulence", "kill_plane", "parent")  # each by the method of its name
_CLOSE_SPELLING = 0.75  # difflib's ratio; one slip in four letters


def _table(value: Any, known: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"must be a table with keys such as {', '.join(list(known)[:3])}")
    for key in value:
        if key not in known:
            nearest = difflib.get_close_matches(key.lower(), known, 1, _CLOSE_SPELLING)
            hint = (
                f"did you mean {nearest[0]!r}?" if nearest else f"the keys are {', '.join(known)}"
            )
            unit = " Times are in seconds." if key.endswith("_us") else ""
            raise ValueError(f"unknown key {key!r}; {hint}{unit}")
    for key in required:
        if key not in value:
            raise ValueError(f"the key {key!r} is missing")
    return value


def _folded(word: Any) -> Any:
    return word.lower() if isinstance(word, str) else word


def _microseconds(name: str, seconds: Any) -> int:
    """Rounded up, as a frame's time is."""
    return math.ceil(_arguments.as_meant(f"{name} (in seconds)", seconds) * 10**6)


def _duration(name: str, seconds: Any) -> int:
    if _microseconds(name, seconds) <= 0:
        raise ValueError(f"{name} must be a positive number of seconds, not {seconds}")
    return _microseconds(name, seconds)


def _timed(name: str, events: Any) -> list[tuple[int, Any]]:
    pairs = _arguments.pairs(name, events, "[seconds, value]")
    return [(_microseconds(f"a time in {name}", seconds), value) for seconds, value in pairs]


class _Reader:
    def __init__(self, path: Path, fps: Fraction, start_frame: float) -> None:
        self.paths, self.fps, self.start_frame = [path.absolute()], fps, start_frame
        self._tables: list[Any] = []
        self._made: dict[int, Effect | None] = {}

    def _path(self, key: str, name: Any) -> Path:
        return self.paths[0].parent / _arguments.instance(key, name, str)

    def camera(self, value: Any) -> Camera | UsdCamera:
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
        return Camera.look_at(**keys) if "target" in keys else Camera(**keys)

    def origin(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return _arguments.vector("origin", value)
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
                return trajectory_of(source, self.fps, self.start_frame, **keys)
            _table(keys, from_keys, ("times", "positions"))
            times = _arguments.instance("times", keys.pop("times"), list)
            return Trajectory([_microseconds("times", time) for time in times], **keys)

    def shape(self, value: Any) -> Box | Disc | Sphere | Mesh:
        keys = _table(value, ("box", "disc", "sphere", "mesh", "prim", "vertices", "triangles"))
        if keys.keys() == {"vertices", "triangles"}:
            return Mesh(**keys)
        if "mesh" in keys and keys.keys() <= {"mesh", "prim"}:
            mesh, paths = read_mesh(self._path("mesh", keys["mesh"]), keys.get("prim"))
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
        for name in keys.keys() & {"period", "ramp"}:
            keys[f"{name}_us"] = _microseconds(name, keys.pop(name))
        return Turbulence(**keys)

    def kill_plane(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        keys = _table(value, ("point", "normal"), ("point", "normal"))
        return keys["point"], keys["normal"]

    def parent(self, name: Any) -> Effect:
        found = [
            i
            for i, table in enumerate(self._tables)
            if isinstance(table, dict) and table.get("name") == name
        ]
        if len(found) != 1:
            raise ValueError(f"one effect must have the name {name!r}, but {len(found)} have")
        return self._effect_at(found[0])

    def _effect_at(self, index: int) -> Effect:
        """Made once, and only after its parent."""
        if index not in self._made:
            self._made[index], table = None, self._tables[index]
            name = f" ({table['name']})" if isinstance(table, dict) and "name" in table else ""
            with in_file(f"[[effect]] {index + 1}{name}"):
                self._made[index] = self.effect(table, index)
        if (effect := self._made[index]) is None:
            raise ValueError("an effect cannot be its own ancestor")
        return effect

    def schedule(self, keys: dict[str, Any], origin: Any) -> Schedule:
        if not keys.keys() & {"rate", "bursts", "per_unit"}:
            raise ValueError("it emits nothing: give rate, bursts or per_unit")
        rate, bursts = keys.get("rate", 0), _timed("bursts", keys.get("bursts", []))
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
            _timed("rate", rate) if isinstance(rate, list) else rate,
            interpolation=_folded(keys.get("interpolation", "step")),
            bursts=bursts,
            loop_us=_duration("loop", keys["loop"]) if "loop" in keys else None,
        )

    def effect(self, value: Any, index: int) -> Effect:
        keys = _table(
            value,
            ("name", *_EMISSION, "lifetime", "origin", *_READ_HERE, *_AS_IN_EFFECT),
            ["lifetime"],
        )
        origin = self.origin(keys.get("origin", (0, 0, 0)))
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
        for key in filter(keys.__contains__, _READ_HERE):
            with in_file(key):
                options[key] = getattr(self, key)(keys[key])
        return Effect(
            self.schedule(keys, origin),
            lifetime_us=(lifetimes[0], lifetimes[1]),
            origin=origin,
            **options,
        )

    def effects(self, tables: Any) -> tuple[Effect, ...]:
        if not isinstance(tables, list) or not tables:
            raise ValueError("each effect needs a table headed [[effect]], with two brackets")
        self._tables = tables
        return tuple(map(self._effect_at, range(len(tables))))


def read_scene(path: PathLike) -> Scene:
    """Reads a TOML scene: ``fps``, ``start_frame``, a ``[camera]`` and ``[[effect]]`` tables.

    An effect's keys mirror `Effect` and `Schedule`, with times in seconds. A mistake raises
    ValueError, naming the table and the key.
    """
    with in_file(path):
        top = _table(tomllib.loads(Path(path).read_text("utf-8-sig")), _TOP, ("fps", "effect"))
        fps, start_frame = exact_fps(top["fps"]), top.get("start_frame", 0)
        _arguments.real("start_frame", start_frame)
        reader = _Reader(Path(path), fps, start_frame)
        with in_file("[camera]"):
            camera: Any = reader.camera(top["camera"]) if "camera" in top else None
        with in_file("[sort]"):
            sort = _table(top.get("sort", {}), (*Ordering._fields, "metric"))
            Ordering(*map(sort.get, Ordering._fields)).start()
            sort["metric"] = _arguments.choice(
                "metric", _folded(sort.get("metric", "view")), METRICS
            )
        if isinstance(top.get("frames"), list):
            raise ValueError('frames must be a string such as "1-240" or "1,5,9", not a list')
        plain = {key: top[key] for key in ("frames", "up_axis", "meters_per_unit") if key in top}
        scene = Scene(
            reader.effects(top["effect"]), fps=fps, start_frame=start_frame, camera=camera, **plain
        )
        vars(scene).update(_sort=sort, _paths=reader.paths)
        return scene
