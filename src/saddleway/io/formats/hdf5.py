"""MDTraj's HDF5 format and Amber's convention in NetCDF 4, which is HDF5 with the same names for its arrays."""

import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from saddleway.errors import SaddlewayError, require
from saddleway.io.formats.cells import box_vectors
from saddleway.io.formats.sources import Source, as_slice
from saddleway.io.formats.topology import from_mdtraj
from saddleway.io.formats.units import in_angstroms, in_picoseconds
from saddleway.store import Array


def opened(path: Path | str) -> Any:
    """An HDF5 file, open for reading."""
    try:
        import h5py
    except ImportError:
        raise SaddlewayError(f"{path} is an HDF5 file. Reading it needs: pip install 'saddleway[hdf5]'") from None
    return h5py.File(path, "r")


def _scaled(array: Any, rows: Any) -> tuple[Array, Any]:
    """Some rows of a stored array, and the name of their unit."""
    return array[rows] * array.attrs.get("scale_factor", 1), array.attrs.get("units")


@dataclass(frozen=True)
class Hdf5File(Source):
    """A file with the array `coordinates`, and maybe `time`, `cell_lengths` and `cell_angles`."""

    def read(self, atoms: Array) -> tuple[Array, Array]:
        frames, order = np.unique(self.frames, return_inverse=True)  # h5py takes only rising indices
        rows = as_slice(frames)
        with self.decoding(), opened(self.name) as file:
            xyz, unit = _scaled(file["coordinates"], rows)
            xyz = in_angstroms(xyz[:, atoms][order], unit, self.name)
            if "cell_lengths" not in file:
                return xyz, self.blank(atoms[:0])[1]
            lengths = in_angstroms(*_scaled(file["cell_lengths"], rows), self.name)
            return xyz, box_vectors(np.hstack([lengths, file["cell_angles"][rows]]))[order]


def is_h5md(path: Path) -> bool:
    """Whether an HDF5 file follows the H5MD convention, which MDAnalysis reads."""
    with opened(path) as file:
        return "h5md" in file


def open_hdf5(path: Path) -> Source:
    with opened(path) as file:
        is_trajectory = getattr(file.get("coordinates"), "ndim", 0) == 3
        require(is_trajectory, f"{path} is an HDF5 file, but no trajectory in MDTraj's, Amber's or the H5MD format.")
        n_frames, n_atoms, _ = file["coordinates"].shape
        times = None
        if "time" in file and len(file["time"]) == n_frames:
            times = in_picoseconds(*_scaled(file["time"], slice(None)), program=file.attrs.get("program", ""))
    return Hdf5File(str(path), (n_atoms, 3), np.arange(n_frames), times)


def embedded_topology(path: Path) -> Any:
    """The atoms that an MDTraj HDF5 file names, as an MDAnalysis universe, or None if it names none."""
    with opened(path) as file:
        if "topology" not in file:
            return None
        stored = json.loads(file["topology"][0], object_hook=lambda fields: SimpleNamespace(**fields))
    residues, atoms = [], []
    for chain in stored.chains:
        chain.chain_id = getattr(chain, "chain_id", None)
        for residue in chain.residues:
            residue.chain, residue.resSeq = chain, getattr(residue, "resSeq", residue.index + 1)
            residues.append(residue)
            for atom in residue.atoms:
                atom.residue, atom.element = residue, SimpleNamespace(symbol=atom.element)
                atoms.append(atom)
    atoms.sort(key=lambda atom: atom.index)
    residues.sort(key=lambda residue: residue.index)
    return from_mdtraj(SimpleNamespace(chains=stored.chains, residues=residues, atoms=atoms))
