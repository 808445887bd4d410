"""DCD files, as CHARMM, NAMD, OpenMM, LAMMPS and converters write them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.lib.formats.libdcd import DCDFile

from saddleway.errors import require
from saddleway.io.formats.byte_ranges import read_reals, read_words
from saddleway.io.formats.cells import box_vectors
from saddleway.io.formats.sources import Source, cut_short, damaged
from saddleway.io.formats.units import AKMA_PS, is_placeholder
from saddleway.store import Array

FIRST_RECORD = 84
"""The size of the header's first record, with which the file starts."""
CELL_WORDS = 14
"""A cell's record is six doubles between two sizes."""
SHORTEST_LAMMPS_FS = 0.1
"""LAMMPS stores its step without a unit. From this on it is in fs; a smaller one may be in ps or in reduced units."""


@dataclass(frozen=True)
class DcdFile(Source):
    """A DCD file: a header, then for each frame Fortran records of the cell, and of all x, all y and all z."""

    header_size: int = 0
    """In bytes, like the sizes of frames."""
    first_frame_size: int = 0
    frame_size: int = 0
    has_cell: bool = False
    byte_order: str = "<"
    free_atoms: Array | None = None
    """If some atoms are fixed, the others, in rising order. Frames after the first hold only these."""

    needs_process = False

    def read(self, atoms: Array) -> tuple[Array, Array]:
        frames = self.frames.astype(np.int64)
        later = self.header_size + self.first_frame_size + (frames - 1) * self.frame_size
        offsets = np.where(frames > 0, later, self.header_size)
        boxes = self.blank(atoms[:0])[1]
        if self.has_cell:
            boxes[:] = _boxes(read_reals(self, offsets + 4, np.arange(6), f"{self.byte_order}f8"))
        if self.free_atoms is None:
            return self._coordinates(offsets, atoms, self.shape[0]), boxes
        first = replace(self, frames=np.zeros(1, int))._coordinates(np.array([self.header_size]), atoms, self.shape[0])
        xyz, rows = first.repeat(len(self), axis=0), np.flatnonzero(frames)
        is_free = np.isin(atoms, self.free_atoms)
        if len(rows):
            places = np.searchsorted(self.free_atoms, atoms[is_free])
            xyz[np.ix_(rows, is_free)] = self.take(rows)._coordinates(offsets[rows], places, len(self.free_atoms))
        return xyz, boxes

    def _coordinates(self, offsets: Array, atoms: Array, n_stored: int) -> Array:
        """Some of the `n_stored` atoms of the frames that start at these bytes."""
        records = self.has_cell * CELL_WORDS + (n_stored + 2) * np.arange(3)  # a record starts and ends with its size
        words = read_words(self, offsets, np.r_[records, (records + 1 + atoms[:, None]).ravel()])
        is_shifted = (words[:, :3].view(f"{self.byte_order}u4") != 4 * n_stored).any(axis=1)
        if is_shifted.any():
            raise damaged(self.name, self.frames[is_shifted.argmax()], "a record of coordinates has the wrong size")
        return words[:, 3:].view(f"{self.byte_order}f4").astype(np.float32).reshape(len(self), len(atoms), 3)


def _boxes(cells: Array) -> Array:
    """Programs store the cell as lengths with angles, lengths with cosines, or a symmetric matrix."""
    matrices = cells[:, [[0, 1, 3], [1, 2, 4], [3, 4, 5]]]
    cells = cells[:, [0, 2, 5, 4, 3, 1]].astype(float)
    cosines: Array = abs(cells[:, 3:]).max(axis=1) <= 1
    symmetric = ~cosines & (abs(cells[:, 3:] - 100).max(axis=1) > 80)
    cells[cosines, 3:] = np.degrees(np.arccos(cells[cosines, 3:]))
    return np.where(symmetric[:, None, None], matrices, box_vectors(cells))


def open_dcd(path: Path) -> Source:
    with DCDFile(str(path)) as file:
        header, n = file.header, file.n_frames
        header_size, first_size, size = file._header_size, file._firstframesize, file._framesize
    leftover = path.stat().st_size - header_size - first_size - (n - 1) * size
    require(n > 0 and leftover >= 0, f"{path} holds no complete frame.")
    order = "<" if np.fromfile(path, "<i4", 1)[0] == FIRST_RECORD else ">"
    words = np.fromfile(path, f"{order}i4", header_size // 4)
    claimed, n_fixed = abs(int(words[2])), int(words[10])
    free = words[-1 - (header["natoms"] - n_fixed) : -1] - 1 if n_fixed else None  # the header's last record
    step = _integration_step(header)
    times = None if step is None else (header["istart"] + header["nsavc"] * np.arange(n)) * step
    warning = cut_short(path, n) if leftover or claimed > n else None
    layout = header_size, first_size, size, bool(header["is_periodic"]), order, free
    return DcdFile(str(path), (header["natoms"], 3), np.arange(n), times, warning, *layout)


def _integration_step(header: dict[str, Any]) -> float | None:
    """The length in ps of the steps that the header counts, or None if it is a placeholder or its unit is unknown."""
    delta, every = header["delta"], header["nsavc"]
    if every <= 0 or delta <= 0:
        return None
    if "Written by LAMMPS" in header["remarks"]:
        return float(f"{delta / 1000:.5g}") if delta >= SHORTEST_LAMMPS_FS else None
    step = float(f"{delta * AKMA_PS:.5g}")
    is_default_of_mdanalysis = step == every == 1
    is_converted = "cpptraj" in header["remarks"].lower() or is_placeholder(delta * AKMA_PS)
    return None if is_default_of_mdanalysis or is_converted else step
