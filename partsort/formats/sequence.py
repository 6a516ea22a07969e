"""Numbered files: name.####.ext, name.%04d.ext or name.$F4.ext."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias, TypeVar

import fileseq
from tqdm import tqdm

from ..base import arguments
from .files import PathLike

#: A range such as "1-240" or "1-99x2,120", one frame, or any frame numbers.
Frames: TypeAlias = "str | int | Iterable[int]"

MAX_FRAMES = 1_000_000
_PADDING = re.compile(r"#+|%(?:0\d)?d|\$F\d?")
_PART = re.compile(r"(-?\d{1,18})(?:-(-?\d{1,18})(?:[xy]-?\d{1,18})?)?", re.ASCII)
_NUMBER = re.compile(r"-?[0-9]{1,9}(?![0-9])")
_Item = TypeVar("_Item")


class Pattern:
    """A path, which stands for a sequence if its last part has padding in it."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        pads = [] if self.path.exists() else _PADDING.findall(self.path.name)
        if len(pads) > 1:
            raise ValueError(f"{path} has more than one place for a frame number")
        self.is_sequence = bool(pads)
        if pads:
            self._head, self._tail = self.path.name.split(pads[0])
            self._digits = fileseq.FileSequence.getPaddingNum(
                pads[0], pad_style=fileseq.PAD_STYLE_HASH1
            )

    @property
    def usual_name(self) -> str:
        """The name with # for each digit, so that ####, %04d and $F4 are alike."""
        return self._head + "#" * self._digits + self._tail if self.is_sequence else self.path.name

    def at(self, frame: object) -> Path:
        """The file of a frame, which must be a whole number if this is a sequence."""
        if not self.is_sequence:
            return self.path
        if frame is None:
            raise ValueError(f"{self.path} is a sequence; say which frame")
        number = arguments.whole(f"a frame of {self.path}", frame, -(2**31), 2**31 - 1)
        return self.path.with_name(f"{self._head}{number:0{self._digits}d}{self._tail}")

    def on_disk(self) -> list[int]:
        """The frames that have a file, in rising order."""
        numbered = re.compile(rf"{re.escape(self._head)}(-?[0-9]{{1,9}}){re.escape(self._tail)}")
        frames = []
        for path in self.path.parent.iterdir():
            match = numbered.fullmatch(path.name)
            if match and self.at(int(match[1])).name == path.name:  # so with the right padding
                frames.append(int(match[1]))
        frames.sort()
        if not frames:
            raise ValueError(f"no file matches {self.path}; each # stands for one digit")
        return frames


def sequences_holding(file: Pattern) -> Iterator[tuple[Pattern, int]]:
    """Each sequence that one file could be a frame of, with the number of that frame."""
    name = file.path.name
    if _PADDING.search(name):
        return
    for number in filter(None, (_NUMBER.match(name, start) for start in range(len(name)))):
        head, frame, tail = name[: number.start()], int(number[0]), name[number.end() :]
        for digits in range(1, len(number[0]) + 1):
            pattern = Pattern(file.path.with_name(head + "#" * digits + tail))
            if pattern.at(frame) == file.path:
                yield pattern, frame


def _span(part: re.Match[str]) -> int:
    """How many frames there are from the first of a part of a range to its last."""
    first, last = part.groups()
    return 1 if last is None else abs(int(last) - int(first)) + 1


def _parse_range(text: str) -> list[int]:
    # fileseq drops spaces, so that "1 2 3" would be frame 123.
    tidy = re.sub(r"(?<=\d)\s+(?=\d|-\d)", ",", text.strip())
    # A stagger only changes the order, which is not kept, and takes as long as its number.
    tidy = re.sub(r"\.0+(?!\d)|\s+", "", tidy)
    tidy = re.sub(r"(?<=\d)(--?\d{1,18}):0*[1-9]\d*", r"\1", tidy)
    parts = [_PART.fullmatch(part) for part in tidy.split(",") if part]
    # fileseq spells out a range before it can be measured.
    if sum(_span(part) for part in parts if part) > MAX_FRAMES:
        raise ValueError(f"frames {text[:60]!r} spans more than {MAX_FRAMES:,} frames")
    with contextlib.suppress(fileseq.FileSeqException):
        if all(parts):
            return list(map(int, fileseq.FrameSet(tidy)))
    raise ValueError(
        f"frames must be whole, and a range such as 1-240 or 1-99x2,120, not {text[:60]!r}"
    )


class FrameNumbers(tuple[int, ...]):
    """Frames that partsort has listed, so that two of them are not taken for a first and a last."""


def refuse_pair(frames: object) -> None:
    """Refuses (first, last), which hosts give as a range but would be taken for two frames."""
    if type(frames) is tuple and len(frames) == 2:
        first, last = (arguments.real("a frame", frame) for frame in frames)
        if abs(last - first) > 1:
            raise ValueError(
                f'frames={arguments.brief(frames)} is ambiguous: give "{first:.10g}-{last:.10g}" '
                f"for the range, or [{first:.10g}, {last:.10g}] for those two frames"
            )


def frame_list(frames: Frames) -> list[int]:
    """The frames in rising order, each once."""
    refuse_pair(frames)
    if isinstance(frames, str):
        frames = _parse_range(frames)
    too_many = f"frames holds more than {MAX_FRAMES:,} frames"
    if isinstance(frames, Iterator):  # which may never end
        frames = list(itertools.islice(frames, MAX_FRAMES + 1))
        if len(frames) > MAX_FRAMES:
            raise ValueError(too_many)
    if isinstance(frames, range) and frames[MAX_FRAMES:]:
        raise ValueError(too_many)
    if not isinstance(frames, Iterable):
        frames = [frames]
    numbers = set()
    for frame in frames:
        numbers.add(arguments.whole("a frame", frame, -(2**31), 2**31 - 1))
        if len(numbers) > MAX_FRAMES:
            raise ValueError(too_many)
    if not numbers:
        raise ValueError("frames is empty")
    return sorted(numbers)


def chosen_frames(frames: Frames | None) -> FrameNumbers:
    """The checked frames, or empty for None and for the `frames` of a scene that has none."""
    if frames is None or isinstance(frames, FrameNumbers):
        return frames or FrameNumbers()
    return FrameNumbers(frame_list(frames))


def show_frames(frames: Iterable[int]) -> str:
    """The frames as a range, such as 1-240."""
    return str(fileseq.FrameSet(list(frames)))


def with_progress(items: Iterable[_Item], total: int, shown: bool) -> Iterator[_Item]:
    """Yields the items, with a progress bar if `shown` and standard error is a terminal."""
    disable = None if shown and total > 1 else True  # tqdm takes None for "unless on a terminal"
    yield from tqdm(items, total=total, unit="frame", leave=False, disable=disable)
