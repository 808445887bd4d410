"""DCD files, as CHARMM, NAMD, OpenMM, LAMMPS and converters write them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.lib.formats.libdcd import DCDFile

from saddleway.errors import require
from saddleway.io.formats.cells import box_vectors
from saddleway.io.formats.sources import Source, as_slice, cut_short
from saddleway.io.formats.units import AKMA_PS, is_placeholder
from saddleway.store import Array

SHORTEST_LAMMPS_FS = 0.1
"""LAMMPS stores its step without a unit. From this on it is in fs; a smaller one may be in ps or in reduced units."""


@dataclass(frozen=True)
class DcdFile(Source):
    """A DCD file."""

    def read(self, atoms: Array) -> tuple[Array, Array]:
        columns, cells = np.empty((3, len(self), len(atoms)), np.float32), np.zeros((len(self), 6))
        frames, picked = self.frames.tolist(), as_slice(atoms)
        with self.decoding() as rows, DCDFile(self.name) as file:
            for row in rows:
                if file.tell() != frames[row]:
                    file.seek(frames[row])
                xyz, cells[row] = file.read()
                columns[:, row] = xyz.T[:, picked]  # the file has all x, then all y, then all z
            cells = cells if file.header["is_periodic"] else np.zeros_like(cells)
        # Programs store the cell as lengths with angles, lengths with cosines, or a symmetric matrix.
        matrices = cells[:, [[0, 1, 3], [1, 2, 4], [3, 4, 5]]]
        cells = cells[:, [0, 2, 5, 4, 3, 1]]
        cosines: Array = abs(cells[:, 3:]).max(axis=1) <= 1
        symmetric = ~cosines & (abs(cells[:, 3:] - 100).max(axis=1) > 80)
        cells[cosines, 3:] = np.degrees(np.arccos(cells[cosines, 3:]))
        boxes = np.where(symmetric[:, None, None], matrices, box_vectors(cells))
        return np.stack(list(columns), axis=2), boxes.astype(np.float32)


def open_dcd(path: Path) -> Source:
    with DCDFile(str(path)) as file:
        header, n = file.header, file.n_frames
        leftover = path.stat().st_size - file._header_size - file._firstframesize - (n - 1) * file._framesize
    require(n > 0 and leftover >= 0, f"{path} holds no complete frame.")
    claimed = min(abs(int(np.fromfile(path, order, 3)[2])) for order in ("<i4", ">i4"))
    step = _integration_step(header)
    times = None if step is None else (header["istart"] + header["nsavc"] * np.arange(n)) * step
    warning = cut_short(path, n) if leftover or claimed > n else None
    return DcdFile(str(path), (header["natoms"], 3), np.arange(n), times, warning)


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
