"""GROMACS's compressed trajectories."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from saddleway.errors import require
from saddleway.io.formats import xtc_decoder as xtc
from saddleway.io.formats.byte_ranges import float_at, read_ranges, read_reals, word_at, xyz_columns
from saddleway.io.formats.gromacs import GromacsFile, index_frames
from saddleway.io.formats.sources import Source, damaged
from saddleway.io.formats.xtc_decoder import frame_layout
from saddleway.parallel import kernel
from saddleway.store import Array

SOLUTE_COST = 1.5
"""A solute's atom is expected to take at most so many times the bits of the average atom, since water packs better."""
_REASONS = {
    xtc.NEEDS_MORE: "it ends early",
    xtc.BAD_HEADER: "its header is impossible",
    xtc.BAD_STREAM: "its coordinates cannot be decompressed",
}


@dataclass(frozen=True)
class XtcFile(GromacsFile):
    """An XTC file."""

    def read(self, atoms: Array) -> tuple[Array, Array]:
        n_atoms, atoms = self.shape[0], atoms.astype(np.int64)
        if n_atoms <= xtc.MOST_PLAIN_ATOMS:
            return self._read_plain(atoms)
        xyz, boxes = self.blank(atoms)
        next_wanted = _next_wanted(atoms.tobytes())
        share = SOLUTE_COST * (len(next_wanted) + xtc.LARGEST_GROUP) / n_atoms
        length = xtc.LARGE_HEADER + int(min(share, 1) * self.largest_frame)
        done = 0
        while done < len(self):
            xyz_left, boxes_left = xyz[done:], boxes[done:].reshape(-1, 9)
            for rows, data, starts, stops in read_ranges(self.name, self.offsets[done:], length, xtc.MARGIN):
                status, n_decoded = xtc.decode_frames(
                    data, starts, stops, n_atoms, atoms, next_wanted, xyz_left[rows], boxes_left[rows]
                )
                done += n_decoded
                if status == xtc.NEEDS_MORE and length < self.largest_frame:
                    length *= 2
                    break
                if status != xtc.SOUND:
                    raise damaged(self.name, self.frames[done], _REASONS[status])
        return xyz, boxes

    def is_slow_to_read(self, atoms: Array) -> bool:
        """So it is if most of the atoms that the decoder must pass are not wanted."""
        return bool(atoms.max() >= 2 * len(atoms))

    def _read_plain(self, atoms: Array) -> tuple[Array, Array]:
        columns = np.r_[xtc.BOX // 4 + np.arange(9), xtc.PLAIN_HEADER // 4 + xyz_columns(atoms)]
        vectors = 10 * read_reals(self, self.offsets, columns, ">f4").reshape(len(self), -1, 3)
        return vectors[:, 3:], vectors[:, :3].copy()


@lru_cache(maxsize=4)
def _next_wanted(atoms: bytes) -> Array:
    """For each atom up to the last of these 64-bit indices, the first of them that does not precede it."""
    wanted = np.sort(np.frombuffer(atoms, np.int64))
    return np.repeat(wanted, np.diff(wanted, prepend=-1))


def open_xtc(path: Path) -> XtcFile:
    """Index an XTC file by its frame headers."""
    with path.open("rb", buffering=0) as file:
        magic, n_atoms = struct.unpack(">2i", file.read(8).ljust(8, b"\0"))
    require(magic in (xtc.MAGIC, xtc.LARGE_MAGIC) and n_atoms > 0, f"{path} does not start like an XTC file.")
    return index_frames(XtcFile, path, n_atoms, _walk)


@kernel
def _walk(data: Array, n_read: int, n_left: int, n_atoms: int) -> tuple[Array, Array, Array, int, int]:
    """See `gromacs.Walk`."""
    most = n_read // xtc.PLAIN_HEADER
    starts, steps, times = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.float64)
    n = place = largest = 0
    while place < n_read:
        header, length = frame_layout(data, place, n_atoms)
        size = header + (length + 3) // 4 * 4
        if not header or place + header > n_read or place + size > n_left:
            break
        starts[n], steps[n], times[n] = place, word_at(data, place + xtc.STEP), float_at(data, place + xtc.TIME)
        n, place, largest = n + 1, place + size, max(largest, size)
    return starts[:n], steps[:n], times[:n], largest, place


def is_xtc(source: Source) -> bool:
    return isinstance(source, XtcFile)


def xtc_bytes(source: Source, times: Array) -> Iterator[bytearray]:
    """Each frame of an XTC source as it is stored, but for its time. Copying loses nothing, and needs no decoding."""
    assert isinstance(source, XtcFile)
    for rows, data, starts, stops in read_ranges(source.name, source.offsets, source.largest_frame, xtc.LARGE_HEADER):
        for number, time, start, stop in zip(source.frames[rows], times[rows], starts, stops, strict=True):
            header, length = frame_layout(data, start, source.shape[0])
            end = start + header + (length + 3) // 4 * 4
            if not header or end > stop:
                raise damaged(source.name, number, _REASONS[xtc.NEEDS_MORE])
            frame = bytearray(data[start:end])
            struct.pack_into(">f", frame, xtc.TIME, time)
            yield frame
