"""Write structures and trajectories. Callers make the writing atomic."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import MDAnalysis
import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from scipy.io import netcdf_file

from saddleway.errors import explained
from saddleway.io.formats.gromacs import is_xtc, xtc_bytes
from saddleway.io.formats.sources import Source
from saddleway.io.formats.topology import hushed, posed
from saddleway.io.formats.trajectories import box_cells
from saddleway.io.molecule.molecule import Molecule
from saddleway.parallel import progress
from saddleway.runs import Runs
from saddleway.store import Array
from saddleway.version import __version__

Block = tuple[Array, Array, Array]
"""Coordinates in Å, box vectors (or zeros) and times of some frames."""


def write_xtc(path: Path, blocks: Iterable[Array], dt: float) -> None:
    """Stream blocks of shape (frames, atoms, 3), in Å, to an XTC file without a box."""
    box, frame = np.zeros((3, 3), np.float32), 0
    with XTCFile(str(path), "w") as file:
        for block in blocks:
            for xyz in np.multiply(block, 0.1, dtype=np.float32):
                file.write(xyz, box, frame % 2**31, frame * dt)
                frame += 1


def write_pdb(path: Path, molecule: Molecule, models: Array) -> None:
    """Write models of shape (n, atoms, 3) of the analysed atoms."""
    universe = MDAnalysis.Universe.empty(molecule.n_atoms, molecule.n_residues, atom_resindex=molecule.residue_of)
    for name, values in {
        "names": molecule.atom_names,
        "elements": molecule.elements,
        "chainIDs": molecule.chain_letters()[molecule.residue_of],
        "resnames": np.where(molecule.names == "", "UNK", molecule.names),
        "resids": molecule.numbers,
        "icodes": molecule.insertions,
    }.items():
        universe.add_TopologyAttr(name, values)
    write_atoms(path, universe, [(models, np.zeros((len(models), 3, 3)), np.arange(len(models)))])


def copy_frames(path: Path, universe: Any, sources: list[Source], times: Array) -> None:
    """Write every atom of some sources' frames as they are, with new `times`."""
    timed = zip(sources, Runs.of(map(len, sources)).split(times), strict=True)
    parts = progress(timed, len(sources), "Exporting")
    if path.suffix.lower() == ".xtc" and all(map(is_xtc, sources)):
        with path.open("wb") as file:
            file.writelines(frame for part in parts for frame in xtc_bytes(*part))
    else:
        write_atoms(path, universe, ((*source.read(universe.atoms.ix), own) for source, own in parts))


def write_atoms(path: Path, universe: Any, blocks: Iterable[Block]) -> None:
    """Write frames of every atom of a topology, in the format of `path`'s suffix."""
    if path.suffix.lower() in (".nc", ".ncdf"):
        return _write_netcdf(path, blocks)
    scene = posed(universe, np.zeros((len(universe.atoms), 3)))
    with explained(f"Cannot write a {path.suffix} file"), hushed():
        options = {"multiframe": True, "bonds": None} if path.suffix.lower() == ".pdb" else {}
        writer = MDAnalysis.Writer(str(path), len(scene.atoms), **options)
    with hushed(), writer:
        step = scene.trajectory.ts
        for frames, boxes, times in blocks:
            for xyz, cell, time in zip(frames, box_cells(boxes), times, strict=True):
                step.positions, step.dimensions, step.time = xyz, cell if cell[0] else None, time
                writer.write(scene.atoms)


def _write_netcdf(path: Path, blocks: Iterable[Block]) -> None:
    """MDAnalysis rewrites the whole file for each frame. Here each block is encoded alone, and its records added."""
    n_frames, periodic = 0, False
    with path.open("wb") as file:
        for block in blocks:
            periodic = periodic if n_frames else bool(block[1].any())
            encoded, record_size = _netcdf(block, periodic)
            file.write(encoded[-record_size * len(block[0]) :] if n_frames else encoded)
            n_frames += len(block[0])
        file.seek(4)  # where the header counts the records
        file.write(n_frames.to_bytes(4, "big"))


def _netcdf(block: Block, periodic: bool) -> tuple[bytes, int]:
    """A whole file in Amber's convention, and the size of one frame's record."""
    xyz, cells, times = block[0], box_cells(block[1]), block[2]
    records = [("time", times, "f", (), "picosecond"), ("coordinates", xyz, "f", ("atom", "spatial"), "angstrom")]
    if periodic:
        records.append(("cell_lengths", cells[:, :3], "d", ("cell_spatial",), "angstrom"))
        records.append(("cell_angles", cells[:, 3:], "d", ("cell_angular",), "degree"))
    with netcdf_file(buffer := BytesIO(), "w", version=2) as file:
        file.Conventions, file.ConventionVersion = "AMBER", "1.0"
        file.program, file.programVersion = "Saddleway", __version__
        sizes = {"frame": None, "atom": xyz.shape[1], "spatial": 3, "cell_spatial": 3, "cell_angular": 3, "label": 5}
        for name, size in sizes.items():
            file.createDimension(name, size)
        file.createVariable("spatial", "c", ("spatial",))[:] = list("xyz")
        file.createVariable("cell_spatial", "c", ("cell_spatial",))[:] = list("abc")
        file.createVariable("cell_angular", "c", ("cell_angular", "label")).data.flat = list("alphabeta gamma")
        for name, values, kind, dimensions, unit in records:
            variable = file.createVariable(name, kind, ("frame", *dimensions))
            variable[:], variable.units = values, unit
        file.flush()
        encoded = buffer.getvalue()
    return encoded, sum(values[0].size * np.dtype(kind).itemsize for _, values, kind, _, _ in records)
