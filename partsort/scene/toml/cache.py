"""A cache's record as TOML, in the keys and units of a scene file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...base import arguments, wording
from ...base.arguments import UINT32_MAX, Vector
from ...draw.style import Display
from ...formats.files import in_file
from ...formats.record import StageInfo, Up, stated_stage
from ...formats.sequence import frame_list, show_frames
from ...look import built_in
from ...look.look import Look
from ...order.camera import Camera
from ...order.order import Order
from ..scene import Scene
from .keys import checked_table, read_value
from .objects import SceneContext, read_look
from .reader import parsed_file, read_order
from .tables import Tables, look_table, order_table, value_table
from .writer import FilesBeside, toml_text, with_texture_file

_VERSION = 1
_HEADING = "# partsort wrote this record of a cache. Copy it with the frames and the textures.\n"
_KEYS = ("version", "up", "display", "stage", "sort", "look", "camera", "bulk", "bake")
_BULK_KEYS = ("centre", "radius", "width")
#: Stands for the one table of a file that belongs to no frame.
_STILL = "still"


class Bulk(NamedTuple):
    """Where most of a source's particles are, and how wide a usual particle is."""

    centre: Vector
    radius: float
    width: float
    has_splats: bool = False
    #: The index of the frame at which the viewer opens: an early one, with many particles.
    opening_index: int = 0


class Picture(NamedTuple):
    """How a scene is drawn."""

    #: By emitter_id. Any other emitter has the soft dot.
    looks: Mapping[int, Look]
    display: Display
    order: Order | None
    #: For a cache of a scene with no camera, the bulk of the whole scene, which places one.
    bulk: Bulk | None = None


class CacheRecord(NamedTuple):
    #: The cache's own frames, each with the camera that it was sorted for.
    cameras: Mapping[Any, Camera | None]
    #: None for plain points, which came from no scene.
    picture: Picture | None
    #: None if the source stated no rate, up axis or unit.
    stage: StageInfo | None
    up: Up
    #: A hash of what decides the frames, or None if that is not known.
    stamp: str | None
    #: Tells which of partsort's corrections the frames have had.
    results: int


# ---- Writing ----


def _frames_value(frames: Sequence[Any]) -> object:
    if None in frames:
        return _STILL
    is_range = frames and all(frame == int(frame) for frame in frames)
    return show_frames(sorted(map(int, frames))) if is_range else sorted(frames)


def _camera_tables(cameras: Mapping[Any, Camera | None]) -> list[Tables]:
    frames_of: dict[Camera, list[Any]] = {}
    for frame in sorted(cameras):
        if camera := cameras[frame]:
            frames_of.setdefault(camera, []).append(frame)
    return [
        {"frames": _frames_value(frames)} | value_table(camera)
        for camera, frames in frames_of.items()
    ]


def record_files(record: CacheRecord, path: Path, stem: str) -> dict[Path, bytes]:
    """The contents of the textures, whose names begin with `stem`, and last of the record."""
    beside, picture = FilesBeside(stem), record.picture

    def keep(_: str, extension: str, content: bytes) -> str:
        return beside.keep("texture", extension, content)  # equal scenes give equal names

    top: Tables = {"version": _VERSION, "up": list(record.up)}
    if picture:
        top["display"] = picture.display
        top["sort"] = picture.order and order_table(picture.order)
        top["look"] = [
            {"emitter_id": emitter_id} | with_texture_file(look_table(look), keep)
            for emitter_id, look in sorted(picture.looks.items())
        ]
        if bulk := picture.bulk:
            top["bulk"] = {"centre": list(bulk.centre), "radius": bulk.radius, "width": bulk.width}
    top["stage"] = record.stage and _stated(record.stage._asdict())
    top["camera"] = _camera_tables(record.cameras)
    # These keys are required and come last, so that a file that is cut short is refused.
    frames = _frames_value(list(record.cameras))
    top["bake"] = _stated({"stamp": record.stamp, "results": record.results, "frames": frames})
    text = _HEADING + toml_text({key: value for key, value in top.items() if value})
    textures = {path.with_name(name): content for name, content in beside.contents.items()}
    return textures | {path: text.encode()}


def _stated(keys: Tables) -> Tables:
    return {key: value for key, value in keys.items() if value is not None}


# ---- Reading ----


def _frames(value: Any) -> list[Any]:
    if isinstance(value, list):
        for frame in value:
            arguments.real("a frame", frame)
        return value
    return [None] if value == _STILL else [*frame_list(arguments.instance("frames", value, str))]


def _listed_tables(top: Tables, key: str) -> list[Tables]:
    tables = arguments.instance(key, top.get(key, []), list)
    return [dict(arguments.instance(f"each {key}", table, dict)) for table in tables]


def _cameras(top: Tables, own_frames: Sequence[Any]) -> dict[Any, Camera | None]:
    cameras: dict[Any, Camera | None] = dict.fromkeys(own_frames)
    for table in _listed_tables(top, "camera"):
        with in_file("[[camera]]"):
            frames = _frames(table.pop("frames", None))
            camera = read_value(Camera, table)
            for frame in frames:
                if frame not in cameras or cameras[frame]:
                    raise ValueError(f"frame {frame} is not in [bake], or has two cameras")
                cameras[frame] = camera
    return cameras


def _look(context: SceneContext, table: Tables) -> Look:
    texture = arguments.instance("texture", table.get("texture", built_in.NAMES[0]), str)
    if texture not in built_in.NAMES:
        path = context.path_of("texture", texture)
        if path.name != texture or not path.is_file():
            raise ValueError(f"the texture {arguments.brief(texture)} is not a file in its folder")
    return read_look(context, table)


def _bulk(table: Any) -> Bulk:
    keys = checked_table(table, _BULK_KEYS, _BULK_KEYS)
    radius, width = (arguments.real(key, keys[key], 0) for key in ("radius", "width"))
    return Bulk(arguments.vector("centre", keys["centre"]), radius, width)


def _picture(top: Tables, context: SceneContext) -> Picture:
    looks = {}
    for table in _listed_tables(top, "look"):
        with in_file("[[look]]"):
            emitter_id = arguments.whole("emitter_id", table.pop("emitter_id", None), 0, UINT32_MAX)
            looks[emitter_id] = _look(context, table)
    with in_file("[sort]"):
        order, _ = read_order(top.get("sort", {}), {})
    with in_file("[bulk]"):
        bulk = _bulk(top["bulk"]) if "bulk" in top else None
    return Picture(looks, Scene.display.type.check("display", top.get("display")), order, bulk)


def _stage(table: Any) -> StageInfo:
    keys = checked_table(table, StageInfo._fields, ("fps", "up_axis", "meters_per_unit"))
    stated = stated_stage(keys["fps"], keys["up_axis"], keys["meters_per_unit"])
    if "playback_fps" in keys:
        stated["playback_fps"] = stated_stage(keys["playback_fps"], None, None)["fps"]
    return StageInfo(**stated)


@wording.in_seconds()
def read_record(path: Path) -> CacheRecord:
    top = parsed_file(path)
    if arguments.whole("version", top.get("version", _VERSION), 1) > _VERSION:
        raise ValueError("a newer partsort wrote it")
    checked_table(top, _KEYS, ("version", "up", "bake"))
    with in_file("[bake]"):
        bake = checked_table(top["bake"], ("stamp", "results", "frames"), ("results", "frames"))
        frames, results = _frames(bake["frames"]), arguments.whole("results", bake["results"], 0)
    with in_file("[stage]"):
        stage = _stage(top["stage"]) if "stage" in top else None
    x, y, z = up = arguments.vector("up", top["up"])
    if sorted(map(abs, up)) != [0, 0, 1]:
        raise ValueError(f"up must be along one axis, such as [0, 1, 0], not {list(up)}")
    has_picture = top.keys() & {"display", "sort", "look"}
    picture = _picture(top, SceneContext(path, [path])) if has_picture else None
    cameras = _cameras(top, frames)
    return CacheRecord(
        cameras, picture, stage, (int(x), int(y), int(z)), bake.get("stamp"), results
    )
