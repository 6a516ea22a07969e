"""The record beside a cache: finding it, and keeping it true while jobs write the frames.

A frame is the cache's own if the record lists it and its file exists. So a job lists the frames
that have no file before it writes any, and can be resumed after a kill. It lists a frame that
replaces another source's only afterwards.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..base.atomic import atomic, remove_partials, taking_turns
from ..formats.files import in_file
from ..formats.sequence import Pattern, sequences_holding
from ..order.camera import Camera
from ..scene.toml.cache import CacheRecord, read_record, record_files
from .stamp import stamp_of

_LONGEST_NAME = 200  # bytes; most file systems allow 255
_LONGEST_STEM = 24  # characters


def _version_of(path: Path) -> tuple[int, int] | None:
    """Something that changes when the file is replaced."""
    status = path.stat() if path.is_file() else None
    return status and (status.st_ino, status.st_mtime_ns)


def _are_of_one_source(held: CacheRecord, new: CacheRecord) -> bool:
    if new.stamp is None:
        return held.stamp is None and held.picture == new.picture
    return (held.stamp, held.results) == (new.stamp, new.results)


def _viewpoint(camera: Camera | None) -> object:
    return camera and (camera.eye, camera.forward)  # the lens decides no depth


class RecordFile:
    """The record of one sequence or file, which several jobs may share."""

    def __init__(self, pattern: Pattern) -> None:
        self._pattern, name = pattern, pattern.usual_name
        if len(name.encode(errors="replace")) > _LONGEST_NAME:
            name = stamp_of(name)[:16]
        self.path = pattern.path.with_name(f"{name}.cache.toml")
        self._stem = re.split(r"[^\w-]", name)[0][:_LONGEST_STEM] or "cache"

    def read(self) -> CacheRecord | None:
        if not self.path.is_file():
            return None
        try:
            with in_file(self.path):
                return read_record(self.path)
        except ValueError as error:
            raise ValueError(
                f"{error}; so the cache's record cannot be used. Bake again without --resume, or "
                "delete the record to open the frames as plain points"
            ) from None

    def _read_if_sound(self) -> CacheRecord | None:
        with contextlib.suppress(ValueError):
            return self.read()
        return None

    def _sequence_records(self) -> Iterator[tuple[RecordFile, int]]:
        """For one file, the record of each sequence that it could be a frame of, and the frame."""
        for pattern, frame in sequences_holding(self._pattern):
            if (record_file := RecordFile(pattern)).path.is_file():
                yield record_file, frame

    def find(self) -> tuple[CacheRecord, Path] | None:
        """The record that holds, and its path. One frame of a sequence has the sequence's."""
        for record_file, frame in self._sequence_records():
            if (record := record_file.read()) and frame in record.cameras:
                return record._replace(cameras={frame: record.cameras[frame]}), record_file.path
        record = self.read()
        return (record, self.path) if record and record.cameras else None

    def resumed_frames(self, new: CacheRecord) -> Mapping[Any, Camera | None]:
        """The frames that the record vouches for, with their cameras. Refuses another source's."""
        held, _ = self.find() or (None, None)
        if held is None or held.stamp is None or held.results != new.results:
            return {}
        existing = [frame for frame in held.cameras if self._pattern.at(frame).is_file()]
        has_moved = any(
            _viewpoint(held.cameras[frame]) != _viewpoint(new.cameras[frame])
            for frame in new.cameras.keys() & existing
        )
        if existing and (held.stamp != new.stamp or has_moved):
            raise ValueError(
                f"{self._pattern.path} was baked from another scene, order or input, so resuming "
                "would mix two versions; bake without --resume, or to another name"
            )
        return held.cameras if held.stamp == new.stamp else {}

    def _write(self, files: Mapping[Path, bytes | None]) -> dict[Path, bytes | None]:
        """Returns what the files that changed held before. None stands for no file."""
        before = {path: path.read_bytes() if path.is_file() else None for path in files}
        changed = {path: content for path, content in files.items() if content != before[path]}
        remove_partials(files)
        with contextlib.ExitStack() as together:
            for path, content in reversed(changed.items()):  # the stack ends in reverse
                if content is None:
                    together.callback(path.unlink, missing_ok=True)
                    continue
                with atomic(path, together) as partial:
                    partial.write_bytes(content)
        return {path: before[path] for path in changed}

    def _save(self, record: CacheRecord) -> dict[Path, bytes | None]:
        return self._write(record_files(record, self.path, self._stem))

    def _list(
        self, new: CacheRecord, is_there: Callable[[Any], bool], wanted: Collection[Any]
    ) -> dict[Path, bytes | None]:
        """Lists the frames that `is_there` picks, beside those of the same source's other jobs."""
        held = self._read_if_sound()
        cameras = dict(held.cameras) if held and _are_of_one_source(held, new) else {}
        for frame, camera in new.cameras.items():
            if frame not in wanted or is_there(frame):
                cameras[frame] = camera
            elif _viewpoint(cameras.get(frame)) != _viewpoint(camera):
                cameras.pop(frame, None)
        if not self._pattern.is_sequence and wanted:  # one file is replaced as a whole
            cameras = {frame: cameras[frame] for frame in cameras.keys() & new.cameras.keys()}
        listed = new._replace(cameras=cameras)
        return {} if listed == held else self._save(listed)

    def leave_sequences(self, new: CacheRecord) -> None:
        """Takes one file, which has been replaced, off the records of other sources' sequences."""
        for record_file, frame in self._sequence_records():
            with taking_turns(record_file.path):
                held = record_file._read_if_sound()
                if held is None or frame not in held.cameras:
                    continue
                cameras = {other: held.cameras[other] for other in held.cameras if other != frame}
                if _are_of_one_source(held, new) and list(new.cameras) == [frame]:
                    cameras |= new.cameras
                record_file._save(held._replace(cameras=cameras))

    @contextlib.contextmanager
    def writing(self, new: CacheRecord, wanted: Collection[Any]) -> Iterator[None]:
        """Around a job that writes the frames `wanted`, and keeps the other frames of `new`."""
        before = {frame: _version_of(self._pattern.at(frame)) for frame in wanted}

        def is_written(frame: Any) -> bool:
            return _version_of(self._pattern.at(frame)) != before[frame]

        with taking_turns(self.path):
            undoing = self._list(new, lambda frame: before[frame] is None, wanted)
            own_version = _version_of(self.path)
        try:
            yield
        except BaseException:
            # The job's own error says more than a second one from the same full disk.
            with contextlib.suppress(OSError), taking_turns(self.path):
                if any(map(is_written, wanted)):
                    self._list(new, is_written, wanted)
                elif _version_of(self.path) == own_version:
                    self._write(undoing)  # a call that fails changes nothing
            raise
        with taking_turns(self.path):
            self._list(new, lambda frame: True, wanted)
