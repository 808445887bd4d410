"""What XTC and TRR files share: frames of varying size, which are found by following their headers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from saddleway.errors import require
from saddleway.io.formats.byte_ranges import NEAR
from saddleway.io.formats.sources import Source, as_slice, cut_short, damaged
from saddleway.store import Array, read_only

LONGEST_HEADER = 96
"""Bytes, in either format."""
WINDOW = 2**18
"""Bytes that are read at a time while a file of small frames is indexed."""
LOOK_AHEAD = 2**24
"""Bytes after the last sound frame that are searched for another."""

Walk = Callable[[Array, int, int, int], tuple[Array, Array, Array, int, int]]
"""Follows the headers in `data[:n_read]`, given (data, n_read, bytes left in the file, atoms).

It returns the start, step and time of each frame with coordinates, the size of the largest frame, and the byte after
the last sound frame. It may look `LONGEST_HEADER` bytes past `n_read`.
"""


@dataclass(frozen=True)
class GromacsFile(Source):
    """An XTC or TRR file."""

    offsets: Array = field(default_factory=lambda: np.zeros(0, int))
    """The byte at which each frame starts."""
    largest_frame: int = 0
    """In bytes."""
    damage: int | None = None
    """The first frame that cannot be found, if the file goes on after it."""
    step_resets: tuple[int, ...] = ()
    """Frames at which the count of steps goes back, as it does where `gmx trjcat` joined runs."""

    needs_process = False

    def take(self, rows: Array) -> Self:
        picked = as_slice(rows)
        return replace(self, frames=self.frames[picked], times=None, offsets=self.offsets[picked], step_resets=())


G = TypeVar("G", bound=GromacsFile)


def index_frames(kind: type[G], path: Path, n_atoms: int, walk: Walk) -> G:
    """Find the frames of a file. MDAnalysis's index trusts their stated sizes, and takes damage for the file's end."""
    size = path.stat().st_size
    data, found = np.zeros(min(WINDOW, size) + LONGEST_HEADER, np.uint8), []
    place = largest = 0
    with path.open("rb", buffering=0) as file:
        while place < size:
            file.seek(place)
            n_read = file.readinto(data.data[: LONGEST_HEADER if largest > NEAR else WINDOW])
            starts, steps, times, widest, end = walk(data, n_read, size - place, n_atoms)
            if not end:
                break
            found.append((starts + place, steps, times))
            place, largest = place + end, max(largest, widest)
    require(any(len(starts) for starts, _, _ in found), f"{path} holds no complete frame of coordinates.")
    offsets, steps, times = map(np.concatenate, zip(*found, strict=True))
    resets = tuple((np.flatnonzero(steps[1:] < steps[:-1]) + 1).tolist())
    source = kind(
        str(path),
        (n_atoms, 3),
        _numbers(len(offsets)),
        times,
        offsets=offsets.astype(np.uint32) if size < 2**32 else offsets,
        largest_frame=largest,
        step_resets=resets,
    )
    return source if place == size else _judge_rest(source, path, place, size)


def _judge_rest(source: G, path: Path, end: int, size: int) -> G:
    """Judge what follows the last sound frame: more frames mean damage, anything else a file cut short."""
    n, last_start = len(source), int(source.offsets[-1])
    with path.open("rb") as file:
        file.seek(last_start)
        opening = file.read(8)
        file.seek(max(end - 8, last_start + 8))
        last, rest = file.read(min(8, end - last_start - 8)), file.read(LOOK_AHEAD)
    if opening in rest[1:] or size - end > len(rest) or (rest[:4] == opening[:4] and rest[:8] != opening[: len(rest)]):
        return replace(source, damage=n)
    # A crash can leave the file padded with zeros, which then also fill the end of the last frame.
    if n > 1 and not any(last + rest):
        assert source.times is not None
        source = replace(source.take(np.arange(n - 1)), times=source.times[:-1], step_resets=source.step_resets)
    return replace(source, warning=cut_short(path, len(source)))


@lru_cache(maxsize=4)
def _numbers(n: int) -> Array:
    """Files of one length share their frame numbers."""
    return read_only(np.arange(n, dtype=np.int32))


def check_reaches(source: Source, stop: float) -> None:
    """Refuse to take a damaged file for a short one, unless only frames before the damage were asked for."""
    if isinstance(source, GromacsFile) and source.damage is not None and stop > source.damage:
        raise damaged(source.name, source.damage, "no sound frame starts there, yet the file goes on")
