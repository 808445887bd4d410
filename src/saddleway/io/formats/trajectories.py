"""Open a trajectory file of any format as a source."""

import os
import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.coordinates.core import get_reader_for
from MDAnalysis.lib.mdamath import triclinic_vectors

from saddleway.errors import SaddlewayError, explained, require
from saddleway.io.formats.cells import box_vectors
from saddleway.io.formats.dcd import open_dcd
from saddleway.io.formats.detection import BINARY_FORMATS, format_of, is_compressed
from saddleway.io.formats.hdf5 import is_h5md, open_hdf5
from saddleway.io.formats.netcdf import open_netcdf
from saddleway.io.formats.sources import InMemory, Source, cut_short
from saddleway.io.formats.text import open_amber_text, open_gro, open_lammps_dump, pdb_titles, times_in_titles
from saddleway.io.formats.topology import check_file, hushed
from saddleway.io.formats.trr import open_trr
from saddleway.io.formats.xtc import open_xtc
from saddleway.store import Array


def open_file(path: Path, n_atoms: int) -> Source:
    """Index the frames of a file. `n_atoms` is the topology's, for the formats that do not store it."""
    check_file(path)
    openers = {"XTC": open_xtc, "TRR": open_trr, "DCD": open_dcd, "NC": open_netcdf, "HDF5": open_hdf5}
    openers |= {"GRO": open_gro, "LAMMPSDUMP": open_lammps_dump, "CIF": _open_mmcif, "MMCIF": _open_mmcif}
    with explained(f"Cannot read {path}"), hushed():
        kind = format_of(path)
        require(
            not (kind in BINARY_FORMATS and is_compressed(path)),
            f"{path} is a compressed {kind} file. Unpack it first.",
        )
        kind = "H5MD" if kind == "HDF5" and is_h5md(path) else kind
        if kind == "TRJ":
            return open_amber_text(path, n_atoms)
        return openers[kind](path) if kind in openers else _open_other(path, kind, n_atoms)


def _open_mmcif(path: Path) -> Source:
    """MDAnalysis reads only the first model of an mmCIF file, and NMR ensembles have many."""
    import gemmi
    from MDAnalysis.lib.util import openany

    with openany(str(path)) as file:
        structure = gemmi.make_structure_from_block(gemmi.cif.read_string(file.read())[0])
    sizes = {model.count_atom_sites() for model in structure}
    require(len(sizes) == 1, f"The models of {path} do not all have the same atoms.")
    xyz = np.array(gemmi.FlatStructure(structure).pos, np.float32).reshape(len(structure), -1, 3)
    boxes = box_vectors(np.tile(structure.cell.parameters, (len(xyz), 1)))
    return InMemory(str(path), xyz.shape[1:], np.arange(len(xyz)), values=xyz, boxes=boxes)


@dataclass(frozen=True)
class OtherFile(Source):
    """Anything else that MDAnalysis reads, multi-model PDB included."""

    kind: str = "PDB"
    """MDAnalysis's name for the format."""

    def read(self, atoms: Array) -> tuple[Array, Array]:
        with hushed():
            return read_frames(self, _reader(Path(self.name), self.kind, self.shape[0]), atoms)


def read_frames(source: Source, reader: Any, atoms: Array) -> tuple[Array, Array]:
    """`Source.read` from an open MDAnalysis reader."""
    xyz, boxes = source.blank(atoms)
    with source.decoding() as rows:
        for row in rows:
            step = reader[int(source.frames[row])]
            xyz[row] = step.positions[atoms]
            if step.dimensions is not None:
                boxes[row] = triclinic_vectors(step.dimensions)
    return xyz, boxes


def _reader(path: Path, kind: str, n_atoms: int) -> Any:
    """Opening a text format scans the whole file, so each process and thread keeps its last readers."""
    status = path.stat()
    key = (status.st_mtime_ns, status.st_size, os.getpid(), threading.get_ident())
    return _kept_reader(str(path), kind, n_atoms, key)


@lru_cache(maxsize=4)
def _kept_reader(path: str, kind: str, n_atoms: int, key: tuple[int, ...]) -> Any:
    try:
        reader = get_reader_for(path, format=kind or "?")
    except ValueError:
        raise SaddlewayError(
            f"{path} is not in a format that holds coordinates, as far as its content and suffix tell. "
            "Runs are XTC, TRR, DCD, NetCDF, HDF5, PDB, GRO, Amber text, LAMMPS dumps, …"
        ) from None
    return reader(path) if reader.__name__ == "PDBReader" else reader(path, n_atoms=n_atoms)


def _open_other(path: Path, kind: str, n_atoms: int) -> Source:
    reader = _reader(path, kind, n_atoms)
    n, warning = len(reader), None
    try:
        reader[n - 1]
    except (OSError, EOFError, StopIteration, ValueError, IndexError):
        require(n > 1, f"{path} holds no complete frame.")
        n, warning = n - 1, cut_short(path, n - 1)
    source = OtherFile(str(path), (reader.n_atoms, 3), np.arange(n), None, warning, kind)
    if kind == "PDB" and n > 1:
        titles = list(pdb_titles(path))[:n]
        return replace(source, times=times_in_titles(titles) if len(titles) == n else None)
    if not reader.units.get("time") or "time" not in reader[0].data or n == 1:
        return source
    with source.decoding() as rows:
        return replace(source, times=np.array([reader[row].time for row in rows], float))
