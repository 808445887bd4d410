"""Open a trajectory file of any format as a source."""

import os
import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.coordinates.core import get_reader_for
from MDAnalysis.lib.formats.libdcd import DCDFile
from MDAnalysis.lib.mdamath import triclinic_vectors
from MDAnalysis.lib.util import guess_format
from scipy.io import netcdf_file

from saddleway.errors import explained, require
from saddleway.io.formats.gromacs import open_trr, open_xtc
from saddleway.io.formats.sources import InMemory, Source, as_slice, cut_short
from saddleway.io.formats.topology import check_file, hushed
from saddleway.store import Array

AKMA_PS = 0.04888821
"""CHARMM's unit of time."""


def open_file(path: Path, n_atoms: int) -> Source:
    """`n_atoms` is the topology's, for the formats that do not store it."""
    check_file(path)
    with explained(f"Cannot read {path}"), hushed():
        kind = _format(path)
        binary = {"XTC": open_xtc, "TRR": open_trr, "DCD": _open_dcd, "NC": _open_netcdf}
        if kind in binary:
            require(path.suffix.lower() not in (".gz", ".bz2"), f"{path} is a compressed {kind} file. Unpack it first.")
            return binary[kind](path)
        if kind in ("CIF", "MMCIF"):
            return _open_mmcif(path)
        try:
            get_reader_for(str(path), format=kind)
        except ValueError:
            require(False, f"{path} is not in a format that holds coordinates. Runs are XTC, TRR, DCD, NetCDF, PDB, …")
        return _open_other(path, n_atoms)


def _format(path: Path) -> str:
    kind = guess_format(str(path))
    return {"NCDF": "NC", "NETCDF": "NC", "RST7": "RESTRT", "RST": "RESTRT"}.get(kind, kind)


def box_vectors(cells: Array) -> Array:
    """Rows of three lengths and three angles, in degrees, as box vectors; zeros where they describe no cell."""
    a, b, c = cells[:, :3].T
    cos_a, cos_b, cos_c = np.cos(np.radians(cells[:, 3:], dtype=float)).round(12).T
    boxes = np.zeros((len(cells), 3, 3), np.float32)
    with np.errstate(all="ignore"):
        sin_c = np.sqrt(1 - cos_c**2)
        tilt = (cos_a - cos_b * cos_c) / sin_c
        boxes[:, 0, 0], boxes[:, 1, 0], boxes[:, 1, 1] = a, b * cos_c, b * sin_c
        boxes[:, 2] = (c * [cos_b, tilt, np.sqrt(1 - cos_b**2 - tilt**2)]).T
    boxes[~np.isfinite(boxes).all(axis=(1, 2))] = 0
    return boxes


def box_cells(boxes: Array) -> Array:
    """The inverse of `box_vectors`; the lengths are zero where there is no box."""
    lengths = np.linalg.norm(boxes, axis=2).astype(float)
    units = boxes / np.maximum(lengths, 1e-30)[:, :, None]
    cosines = np.sum(units[:, [1, 0, 0]] * units[:, [2, 2, 1]], axis=2)
    return np.hstack([lengths * lengths.all(axis=1, keepdims=True), np.degrees(np.arccos(cosines.clip(-1, 1)))])


@dataclass(frozen=True)
class DcdFile(Source):
    """A CHARMM, NAMD or OpenMM DCD file."""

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


def _open_dcd(path: Path) -> Source:
    with DCDFile(str(path)) as file:
        header, n = file.header, file.n_frames
        leftover = path.stat().st_size - file._header_size - file._firstframesize - (n - 1) * file._framesize
    require(n > 0 and leftover >= 0, f"{path} holds no complete frame.")
    claimed = min(abs(int(np.fromfile(path, order, 3)[2])) for order in ("<i4", ">i4"))
    placeholder = header["nsavc"] <= 0 or header["delta"] in (0, 1)  # 1 is what converters write
    steps = header["istart"] + header["nsavc"] * np.arange(n)
    times = None if placeholder else steps * float(f"{header['delta'] * AKMA_PS:.5g}")
    warning = cut_short(path, n) if leftover or claimed > n else None
    return DcdFile(str(path), (header["natoms"], 3), np.arange(n), times, warning)


class _Records(netcdf_file):
    """SciPy's reader, told how many records to map, since the header of an interrupted file claims too many."""

    def __init__(self, path: str, n_records: int) -> None:
        self.__dict__["n_records"] = n_records
        super().__init__(path, mmap=True)

    def _read_numrecs(self) -> None:
        self.__dict__["claimed"] = int(self._unpack_int())
        self.__dict__["_recs"] = self.n_records

    def copy_of(self, name: str, rows: Any, atoms: Any = slice(None)) -> Array:
        variable = self.variables[name]
        values = variable[rows] if len(variable.shape) < 3 else variable[rows][:, atoms]
        values = np.array(values, float if name == "time" else np.float32, order="C")
        return values * variable.scale_factor if hasattr(variable, "scale_factor") else values


@dataclass(frozen=True)
class NetcdfFile(Source):
    """An Amber NetCDF trajectory."""

    def read(self, atoms: Array) -> tuple[Array, Array]:
        rows = as_slice(self.frames)
        with _Records(self.name, int(self.frames.max()) + 1) as file:
            xyz = file.copy_of("coordinates", rows, as_slice(atoms))
            if "cell_lengths" not in file.variables:
                return xyz, self.blank(atoms[:0])[1]
            return xyz, box_vectors(np.hstack([file.copy_of("cell_lengths", rows), file.copy_of("cell_angles", rows)]))


def _open_netcdf(path: Path) -> Source:
    with path.open("rb") as raw:
        require(raw.read(3) == b"CDF", f"{path} is not NetCDF 3, as Amber's convention asks. Convert it with cpptraj.")
    with _Records(str(path), 0) as file:
        require("coordinates" in file.variables, f"{path} holds no coordinates.")
        require(file.variables["coordinates"].isrec, f"{path} is a restart file, not a trajectory.")
        claimed, n_atoms = file.claimed, file.dimensions["atom"]
        fixed = sum(-(-item.data.nbytes // 4) * 4 for item in file.variables.values() if not item.isrec)
        n = (path.stat().st_size - file.fp.tell() - fixed) // file._recsize
    n = min(n, claimed) if claimed > 0 else n
    require(n > 0, f"{path} holds no complete frame.")
    times = None

    with _Records(str(path), n) as file:
        if "time" in file.variables:
            times = file.copy_of("time", slice(None))
    return NetcdfFile(str(path), (n_atoms, 3), np.arange(n), times, cut_short(path, n) if claimed > n else None)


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

    def read(self, atoms: Array) -> tuple[Array, Array]:
        with hushed():
            return read_frames(self, _reader(Path(self.name), self.shape[0]), atoms)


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


def _reader(path: Path, n_atoms: int) -> Any:
    """Opening a text format scans the whole file, so each process and thread keeps its last readers."""
    status = path.stat()
    return _kept_reader(str(path), n_atoms, (status.st_mtime_ns, status.st_size, os.getpid(), threading.get_ident()))


@lru_cache(maxsize=4)
def _kept_reader(path: str, n_atoms: int, key: tuple[int, ...]) -> Any:
    reader = get_reader_for(path, format=_format(Path(path)))
    return reader(path) if reader.__name__ == "PDBReader" else reader(path, n_atoms=n_atoms)


def _open_other(path: Path, n_atoms: int) -> Source:
    reader = _reader(path, n_atoms)
    n, warning = len(reader), None
    try:
        reader[n - 1]
    except (OSError, EOFError, StopIteration, ValueError, IndexError):
        require(n > 1, f"{path} holds no complete frame.")
        n, warning = n - 1, cut_short(path, n - 1)
    source = OtherFile(str(path), (reader.n_atoms, 3), np.arange(n), None, warning)
    if not reader.units.get("time") or "time" not in reader[0].data or n == 1:
        return source
    with source.decoding() as rows:
        return replace(source, times=np.array([reader[row].time for row in rows], float))
