"""GROMACS's trajectories at full precision.

A frame is a header with the sizes of its parts, then those that it has of: box, virial, pressure, coordinates,
velocities and forces. All numbers are big-endian, and real ones are all single or all double.
"""

import struct
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from saddleway.errors import require
from saddleway.io.formats.byte_ranges import double_at, float_at, read_reals, word_at, xyz_columns
from saddleway.io.formats.gromacs import GromacsFile, index_frames
from saddleway.parallel import kernel
from saddleway.store import Array

MAGIC = 1993
SIZES, BOX_SIZE, X_SIZE, ATOMS, STEP, TIME = 24, 32, 52, 64, 68, 76
"""The byte of the header at which each field starts. The header ends with two reals, the time and lambda."""


@dataclass(frozen=True)
class TrrFile(GromacsFile):
    """The frames of a TRR file that hold coordinates."""

    def read(self, atoms: Array) -> tuple[Array, Array]:
        xyz, boxes = self.blank(atoms)
        sizes = read_reals(self, self.offsets, np.arange(BOX_SIZE // 4, X_SIZE // 4 + 1), ">i4")
        changes = np.flatnonzero((sizes[1:] != sizes[:-1]).any(axis=1)) + 1
        for first, last in pairwise([0, *changes, len(self)]):
            box_size, virial_size, pressure_size, _, _, x_size = sizes[first].tolist()
            real = 8 if x_size == 24 * self.shape[0] else 4
            n_box, n_before = 9 * bool(box_size), (box_size + virial_size + pressure_size) // real
            part = self.take(np.arange(first, last))
            columns = np.r_[np.arange(n_box), n_before + xyz_columns(atoms)]
            values = read_reals(part, part.offsets.astype(np.int64) + TIME + 2 * real, columns, f">f{real}")
            vectors = values.reshape(len(part), -1, 3)
            np.multiply(vectors[:, n_box // 3 :], 10, out=xyz[first:last], dtype=np.float32)
            if n_box:
                np.multiply(vectors[:, :3], 10, out=boxes[first:last], dtype=np.float32)
        return xyz, boxes


def open_trr(path: Path) -> TrrFile:
    """Index a TRR file by its frame headers."""
    with path.open("rb", buffering=0) as file:
        magic, n_atoms = struct.unpack(f">i{ATOMS - 4}xi", file.read(STEP).ljust(STEP, b"\0"))
    require(magic == MAGIC and n_atoms > 0, f"{path} does not start like a TRR file.")
    return index_frames(TrrFile, path, n_atoms, _walk)


@kernel
def _layout(data: Array, start: int, n_atoms: int) -> tuple[int, int]:
    """The bytes in a real and in the whole frame at `start`; zeros if no frame of `n_atoms` starts there."""
    if word_at(data, start) != MAGIC or word_at(data, start + ATOMS) != n_atoms:
        return 0, 0
    for real in (4, 8):
        size, fits = TIME + 2 * real, True
        for field in range(SIZES, ATOMS, 4):
            n_reals = 3 * n_atoms if field >= X_SIZE else 9 if BOX_SIZE <= field < BOX_SIZE + 12 else 0
            stated = word_at(data, start + field)
            size, fits = size + stated, fits and (stated == 0 or stated == real * n_reals)
        if fits:
            return real, size
    return 0, 0


@kernel
def _walk(data: Array, n_read: int, n_left: int, n_atoms: int) -> tuple[Array, Array, Array, int, int]:
    """See `gromacs.Walk`."""
    most = n_read // TIME
    starts, steps, times = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.float64)
    n = place = largest = 0
    while place < n_read:
        real, size = _layout(data, place, n_atoms)
        if not real or place + TIME + real > n_read or place + size > n_left:
            break
        if word_at(data, place + X_SIZE):
            starts[n], steps[n] = place, word_at(data, place + STEP)
            times[n] = double_at(data, place + TIME) if real == 8 else float_at(data, place + TIME)
            n += 1
        place, largest = place + size, max(largest, size)
    return starts[:n], steps[:n], times[:n], largest, place
