"""A source is some frames of one file or array. It can be cut down, sent to a worker, and read there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from saddleway.errors import SaddlewayError
from saddleway.notices import Notice
from saddleway.store import Array


@dataclass(frozen=True)
class Source:
    """Frames in Å. Subclasses are the formats."""

    name: str
    """The path, or a description of something in memory."""
    shape: tuple[int, ...]
    """The shape of one frame: (atoms, 3), or (columns,) for an array of contacts or features."""
    frames: Array
    """The number of each frame in the file."""
    times: Array | None = None
    """In ps, if the file stores them."""
    warning: Notice | None = None

    needs_process: ClassVar[bool] = True
    """Whether its reader holds Python's lock, or may crash on a damaged file."""

    def __len__(self) -> int:
        return len(self.frames)

    def take(self, rows: Array) -> Self:
        """Only these frames."""
        return replace(self, frames=self.frames[as_slice(rows)], times=None)

    def anywhere(self) -> Self:
        """The same, by a path that holds in any working folder."""
        return replace(self, name=str(Path(self.name).absolute()))

    def read(self, atoms: Array) -> tuple[Array, Array]:
        """Coordinates of shape (frames, atoms, 3), and box vectors of shape (frames, 3, 3) or zeros."""
        raise NotImplementedError

    def is_slow_to_read(self, atoms: Array) -> bool:
        """Whether a scratch copy of these atoms would clearly speed up further passes."""
        return self.needs_process

    def blank(self, atoms: Array) -> tuple[Array, Array]:
        """Arrays for `read` to fill."""
        return np.empty((len(self), len(atoms), 3), np.float32), np.zeros((len(self), 3, 3), np.float32)

    @contextmanager
    def decoding(self) -> Iterator[Iterator[int]]:
        """Yield the row numbers to loop over; a decoder's failure in the loop names the file and frame."""
        rows = iter(range(len(self)))
        try:
            yield rows
        except (OSError, EOFError, StopIteration, ValueError, IndexError) as error:
            row = max(next(rows, len(self)) - 1, 0)
            raise damaged(self.name, self.frames[row], str(error) or "it ends early") from error


def damaged(name: str, frame: int, reason: str, can_stop: bool = True) -> SaddlewayError:
    """The error for a frame that cannot be used. `can_stop` says whether the frames before it can be read."""
    reason = " ".join(reason.split())[:200]
    salvage = f", or give it alone with --stop {frame} to use what comes before" if frame and can_stop else ""
    return SaddlewayError(f"{name} is damaged at frame {frame}: {reason}. Leave the file out{salvage}.")


def cut_short(path: Path, n_frames: int) -> Notice:
    """The warning for a file that ends in mid-frame."""
    return Notice("reading.cut_short", {"file": path.name, "n_frames": int(n_frames)})


@dataclass(frozen=True)
class InMemory(Source):
    """Frames that the caller holds."""

    values: Array | None = None
    boxes: Array | None = None
    scale: float = 1.0

    needs_process = False

    def take(self, rows: Array) -> Self:
        assert self.values is not None
        picked = as_slice(rows)
        boxes = None if self.boxes is None else self.boxes[picked]
        return replace(self, frames=self.frames[picked], times=None, values=self.values[picked], boxes=boxes)

    def read(self, atoms: Array) -> tuple[Array, Array]:
        assert self.values is not None
        boxes = np.zeros((len(self), 3, 3), np.float32) if self.boxes is None else self.boxes
        if self.values.ndim == 2:
            return self.values, boxes
        return np.multiply(self.values.take(atoms, axis=1), self.scale, dtype=np.float32), boxes * self.scale


@dataclass(frozen=True)
class NumpyFile(Source):
    """A `.npy` file, mapped only while it is read."""

    run: int | None = None
    """Which run, if the file holds several."""

    needs_process = False

    def rows(self) -> Array:
        """The frames as they are stored."""
        values = np.asarray(np.load(self.name, mmap_mode="r"))
        return (values if self.run is None else values[self.run])[as_slice(self.frames)].reshape(-1, *self.shape)

    def read(self, atoms: Array) -> tuple[Array, Array]:
        return InMemory(self.name, self.shape, self.frames, values=self.rows()).read(atoms)


def as_slice(rows: Array) -> Array | slice:
    """Evenly spaced rows as a slice, which indexes without copying."""
    step = int(rows[1] - rows[0]) if len(rows) > 1 else 1
    is_even = step > 0 and not np.count_nonzero(rows[1:] - rows[:-1] != step)
    return slice(int(rows[0]), int(rows[-1]) + 1, step) if is_even else rows
