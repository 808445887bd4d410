"""Amber's NetCDF 3 trajectories and restarts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import netcdf_file

from saddleway.errors import require
from saddleway.io.formats.cells import box_vectors
from saddleway.io.formats.sources import InMemory, Source, as_slice, cut_short
from saddleway.io.formats.units import in_angstroms, in_picoseconds
from saddleway.store import Array


class _Records(netcdf_file):
    """SciPy's reader, told how many records to map, since the header of an interrupted file claims too many."""

    def __init__(self, path: str, n_records: int) -> None:
        self.__dict__["n_records"] = n_records
        super().__init__(path, mmap=True)

    def _read_numrecs(self) -> None:
        self.__dict__["claimed"] = int(self._unpack_int())
        self.__dict__["_recs"] = self.n_records

    def copy_of(self, name: str, rows: Any, atoms: Any = slice(None)) -> tuple[Array, Any]:
        """Some rows of a variable, and the name of their unit."""
        variable = self.variables[name]
        values = variable[rows] if len(variable.shape) < 3 else variable[rows][:, atoms]
        values = np.array(values, float if name == "time" else np.float32, order="C")
        if hasattr(variable, "scale_factor"):
            values *= variable.scale_factor
        return values, getattr(variable, "units", None)

    def frames(self, rows: Any, atoms: Any = slice(None)) -> tuple[Array, Array]:
        """Coordinates and box vectors in Å, as `Source.read` gives them."""
        xyz = in_angstroms(*self.copy_of("coordinates", rows, atoms), self.filename)
        if "cell_lengths" not in self.variables:
            return xyz, np.zeros((len(xyz), 3, 3), np.float32)
        lengths = in_angstroms(*self.copy_of("cell_lengths", rows), self.filename)
        return xyz, box_vectors(np.hstack([lengths, self.copy_of("cell_angles", rows)[0]]))


@dataclass(frozen=True)
class NetcdfFile(Source):
    """An Amber NetCDF trajectory."""

    def read(self, atoms: Array) -> tuple[Array, Array]:
        with _Records(self.name, int(self.frames.max()) + 1) as file:
            return file.frames(as_slice(self.frames), as_slice(atoms))


def open_netcdf(path: Path) -> Source:
    with path.open("rb") as raw:
        version = raw.read(4)
    require(version.startswith(b"CDF"), f"{path} does not start like a NetCDF file.")
    require(version != b"CDF\x05", f"{path} is NetCDF with 64-bit data (CDF-5). Convert it with: nccopy -k nc6")
    with _Records(str(path), 0) as file:
        require("coordinates" in file.variables, f"{path} holds no coordinates.")
        if not file.variables["coordinates"].isrec:  # a restart
            xyz, boxes = file.frames(np.newaxis)
            return InMemory(str(path), xyz.shape[1:], np.arange(1), values=xyz, boxes=boxes)
        claimed, n_atoms = file.claimed, file.dimensions["atom"]
        fixed = sum(-(-item.data.nbytes // 4) * 4 for item in file.variables.values() if not item.isrec)
        n = (path.stat().st_size - file.fp.tell() - fixed) // file._recsize
    n = min(n, claimed) if claimed > 0 else n
    require(n > 0, f"{path} holds no complete frame.")
    times = None
    with _Records(str(path), n) as file:
        if "time" in file.variables:
            stored, unit = file.copy_of("time", slice(None))
            times = in_picoseconds(stored, unit, getattr(file, "program", ""))
    return NetcdfFile(str(path), (n_atoms, 3), np.arange(n), times, cut_short(path, n) if claimed > n else None)
