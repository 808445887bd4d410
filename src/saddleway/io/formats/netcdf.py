"""Amber's NetCDF 3 trajectories and restarts. SciPy parses the header, which says where each variable lies."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io import netcdf_file

from saddleway.errors import require
from saddleway.io.formats.byte_ranges import read_reals, xyz_columns
from saddleway.io.formats.cells import box_vectors
from saddleway.io.formats.sources import Source, cut_short
from saddleway.io.formats.units import in_angstroms, in_picoseconds
from saddleway.store import Array

USED = ("coordinates", "cell_lengths", "cell_angles", "time")


class _Variable(NamedTuple):
    offset: int
    """The byte at which its first value starts."""
    per_frame: bool
    dtype: str
    scale: float | None
    unit: bytes | None


class _Header(netcdf_file):
    """SciPy's reader, kept from the frames, since the header of an interrupted file claims too many."""

    def __init__(self, path: Path) -> None:
        self.__dict__["layout"] = {}
        super().__init__(path, mmap=False)

    def _read_numrecs(self) -> None:
        self.__dict__["claimed"] = int(self._unpack_int())
        self.__dict__["_recs"] = 0

    def _read_var(self) -> Any:
        name, _, shape, attributes, _, _, dtype, offset, _ = parsed = super()._read_var()
        scale, unit = attributes.get("scale_factor"), attributes.get("units")
        self.layout[name] = _Variable(int(offset), shape[:1] == (None,), dtype, scale, unit)
        return parsed


@dataclass(frozen=True)
class NetcdfFile(Source):
    """An Amber NetCDF file."""

    variables: dict[str, _Variable] = field(default_factory=dict)
    frame_size: int = 0
    """In bytes."""

    needs_process = False

    def read(self, atoms: Array) -> tuple[Array, Array]:
        xyz = self._lengths("coordinates", xyz_columns(atoms)).reshape(len(self), len(atoms), 3)
        if "cell_lengths" not in self.variables:
            return xyz, self.blank(atoms[:0])[1]
        lengths, angles = self._lengths("cell_lengths", np.arange(3)), self.values("cell_angles", np.arange(3))
        return xyz, box_vectors(np.hstack([lengths, angles]))

    def values(self, name: str, columns: Array, dtype: type = np.float32) -> Array:
        """Some of a variable's values in each frame, of shape (frames, columns), in the file's unit."""
        variable = self.variables[name]
        offsets = variable.offset + self.frames.astype(np.int64) * (self.frame_size * variable.per_frame)
        values: Array = read_reals(self, offsets, columns, variable.dtype).astype(dtype)
        if variable.scale is not None:
            values *= variable.scale
        return values

    def _lengths(self, name: str, columns: Array) -> Array:
        return in_angstroms(self.values(name, columns), self.variables[name].unit, self.name)


def open_netcdf(path: Path) -> Source:
    """Read the header and the times of a trajectory or a restart."""
    with path.open("rb") as raw:
        version = raw.read(4)
    require(version.startswith(b"CDF"), f"{path} does not start like a NetCDF file.")
    require(version != b"CDF\x05", f"{path} is NetCDF with 64-bit data (CDF-5). Convert it with: nccopy -k nc6")
    with _Header(path) as header:
        layout, frame_size, claimed = header.layout, int(header._recsize), header.claimed
        require("coordinates" in layout, f"{path} holds no coordinates.")
        n_atoms, program = int(header.dimensions["atom"]), getattr(header, "program", "")
    variables = {name: layout[name] for name in USED if name in layout}
    for name, variable in variables.items():
        require(np.dtype(variable.dtype).itemsize >= 4, f"{path} stores {name} as short integers, and not as floats.")
    source = NetcdfFile(str(path), (n_atoms, 3), np.arange(1), variables=variables, frame_size=frame_size)
    if not variables["coordinates"].per_frame:  # a restart
        return source
    n = (path.stat().st_size - min(variable.offset for variable in layout.values() if variable.per_frame)) // frame_size
    n = min(n, claimed) if claimed > 0 else n
    require(n > 0, f"{path} holds no complete frame.")
    source = replace(source, frames=np.arange(n), warning=cut_short(path, n) if claimed > n else None)
    if "time" not in variables:
        return source
    stored = source.values("time", np.arange(1), float)[:, 0]
    return replace(source, times=in_picoseconds(stored, variables["time"].unit, program))
