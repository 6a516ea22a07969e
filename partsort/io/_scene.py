"""Scene files: effects and a camera, in TOML."""

from __future__ import annotations

import difflib
import math
import sys
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .. import _arguments
from .._arguments import INT64_MAX, Number
from .._arrays import Array
from .._effect_settings import SETTINGS
from .._pickling import Versioned
from ..camera import METRICS, Camera
from ..effect import Effect
from ..frames import exact_fps, frame_time_us
from ..schedule import Schedule
from ..trajectory import Trajectory
from ._files import PathLike, in_file
from ._formats.record import StageInfo
from ._ordering import Ordering
from ._sequence import frame_list
from ._usd import UsdCamera, moving_prim, trajectory_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_TOP = ("fps", "start_frame", "frames", "up_axis", "meters_per_unit", "camera", "sort", "effect")
_EMISSION = ("rate", "interpolation", "bursts", "loop", "per_unit")
_AS_IN_EFFECT = tuple(name for name, setting in SETTINGS.items() if setting.is_scene_key)
_CLOSE_SPELLING = 0.75  # difflib's ratio; one slip in four letters


def particles_at(effects: tuple[Effect, ...], time_us: int) -> Array:
    """All effects as one table, with their ids interleaved: hosts match particles by id alone."""
    parts = [effect.at(time_us) for effect in effects]
    for index, part in enumerate(parts):
        if len(part) and int(part["id"][-1]) * len(parts) > INT64_MAX:
            raise OverflowError(
                f"by {time_us} microseconds the ids of the scene would pass 2**63 - 1"
            )
        part["id"] = (part["id"] - 1) * len(parts) + index + 1
    return np.concatenate(parts)


def _ordering_of(sort: dict[str, Any]) -> Ordering:
    return Ordering(*map(sort.get, Ordering._fields))


@dataclass(frozen=True, eq=False, repr=False)
class Scene(Versioned):
    """Effects and a camera over frames. `read_scene` makes one."""

    __module__ = "partsort.io"  # the name that pickles hold

    effects: tuple[Effect, ...]
    fps: Fraction
    start_frame: float
    frames: tuple[int, ...]  #: the scene's own range, which may be empty
    _camera: Camera | UsdCamera
    _sort: dict[str, Any]
    _info: StageInfo
    _paths: list[Path]

    def time_us(self, frame: Number) -> int:
        """The time of a frame."""
        return frame_time_us(frame, self.fps, start_frame=self.start_frame)

    def at(self, frame: Number) -> Array:
        """The live particles of all effects, unsorted, with ids that are unique across them."""
        return particles_at(self.effects, self.time_us(frame))

    def camera_at(self, frame: Number) -> Camera:
        """The camera at a frame."""
        if isinstance(self._camera, Camera):
            return self._camera
        return self._camera.at(
            _arguments.exact("frame", frame) * self._camera.codes_per_frame(self.fps)
        )

    def _ordering(self) -> Ordering:
        return _ordering_of(self._sort)

    def _save(self) -> dict[str, Any]:
        camera = self._camera
        return {
            "effects": self.effects,
            "fps": self.fps,
            "start_frame": self.start_frame,
            "frames": self.frames,
            "camera": camera if isinstance(camera, Camera) else camera.address(),
            "sort": self._sort,
            "up_axis": self._info.up_axis,
            "meters_per_unit": self._info.meters_per_unit,
            "paths": list(map(str, self._paths)),
        }

    def _load(self, state: dict[str, Any]) -> None:
        if "_info" not in state:  # version 1 holds the fields themselves
            camera = state.pop("camera")
            state["_camera"] = camera if isinstance(camera, Camera) else UsdCamera(*camera)
            state["_info"] = StageInfo(
                float(state["fps"]), state.pop("up_axis"), state.pop("meters_per_unit")
            )
            state["_sort"], state["_paths"] = state.pop("sort"), state.pop("paths")
        vars(self).update(state, _paths=list(map(Path, state["_paths"])))

    def __repr__(self) -> str:
        return f"<Scene {self._paths[0].name}: {len(self.effects)} effects at {self.fps} fps>"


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

    def _usd_path(self, name: Any) -> Path:
        return self.paths[0].parent / _arguments.instance("usd", name, str)

    def camera(self, value: Any) -> Camera | UsdCamera:
        keys = _table(
            value,
            ("eye", "target", "forward", "up", "fov_y_deg", "ortho_height", "shift", "usd", "prim"),
        )
        if "usd" in keys and not keys.keys() - {"usd", "prim"}:
            camera = UsdCamera(self._usd_path(keys["usd"]), keys.get("prim"))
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
                source = moving_prim(self._usd_path(keys.pop("usd")), keys.pop("prim", None))
                self.paths += source.paths
                return trajectory_of(source, self.fps, self.start_frame, **keys)
            _table(keys, from_keys, ("times", "positions"))
            times = _arguments.instance("times", keys.pop("times"), list)
            return Trajectory([_microseconds("times", time) for time in times], **keys)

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
            value, ("name", *_EMISSION, "lifetime", "origin", *_AS_IN_EFFECT), ["lifetime"]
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
        return Effect(
            self.schedule(keys, origin),
            lifetime_us=(lifetimes[0], lifetimes[1]),
            origin=origin,
            **options,
        )

    def effects(self, tables: Any) -> tuple[Effect, ...]:
        if not isinstance(tables, list) or not tables:
            raise ValueError("each effect needs a table headed [[effect]], with two brackets")
        effects: dict[int, Effect] = {}
        for index, table in enumerate(tables):
            name = f" ({table['name']})" if isinstance(table, dict) and "name" in table else ""
            with in_file(f"[[effect]] {index + 1}{name}"):
                effect = self.effect(table, index)
                if effects.setdefault(effect.emitter_id, effect) is not effect:
                    raise ValueError(
                        f"emitter_id {effect.emitter_id} is taken; leave it out, and effects are "
                        "numbered in order"
                    )
        return tuple(effects.values())


def read_scene(path: PathLike) -> Scene:
    """Reads a TOML scene: ``fps``, ``start_frame``, a ``[camera]`` and ``[[effect]]`` tables.

    An effect's keys mirror `Effect` and `Schedule`, with times in seconds. A mistake raises
    ValueError, naming the table and the key.
    """
    with in_file(path):
        top = _table(
            tomllib.loads(Path(path).read_text("utf-8-sig")), _TOP, ("fps", "camera", "effect")
        )
        fps, start_frame = exact_fps(top["fps"]), top.get("start_frame", 0)
        _arguments.real("start_frame", start_frame)
        up_axis = _arguments.choice("up_axis", str(top.get("up_axis", "Y")).upper(), ("Y", "Z"))
        info = StageInfo(
            float(fps),
            up_axis,
            _arguments.float32("meters_per_unit", top.get("meters_per_unit", 1), positive=True),
        )
        reader = _Reader(Path(path), fps, start_frame)
        with in_file("[camera]"):
            camera = reader.camera(top["camera"])
        with in_file("[sort]"):
            sort = _table(top.get("sort", {}), (*Ordering._fields, "metric"))
            _ordering_of(sort).start()
            sort["metric"] = _arguments.choice(
                "metric", _folded(sort.get("metric", "view")), METRICS
            )
        if isinstance(top.get("frames"), list):
            raise ValueError('frames must be a string such as "1-240" or "1,5,9", not a list')
        frames = tuple(frame_list(top["frames"])) if "frames" in top else ()
        return Scene(
            reader.effects(top["effect"]),
            fps,
            start_frame,
            frames,
            camera,
            sort,
            info,
            reader.paths,
        )
