"""Write structures and trajectories. Callers make the writing atomic."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any

import MDAnalysis
import numpy as np
from MDAnalysis.lib.formats.libdcd import DCDFile
from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile
from MDAnalysis.lib.util import guess_format
from scipy.io import netcdf_file

from saddleway.errors import SaddlewayError, explained, require
from saddleway.io.formats.cells import box_cells
from saddleway.io.formats.sources import Source
from saddleway.io.formats.text_writers import CHAIN_LETTERS, PDB_TITLE, ModelWriter, name_chains, write_gro
from saddleway.io.formats.topology import hushed, posed
from saddleway.io.formats.xtc import is_xtc, xtc_bytes
from saddleway.io.molecule.molecule import Molecule
from saddleway.parallel import progress
from saddleway.runs import Runs
from saddleway.store import Array
from saddleway.version import __version__

Block = tuple[Array, Array, Array]
"""Coordinates in Å, box vectors (or zeros) and times of some frames."""

TRAJECTORY_FORMATS = ("XTC", "TRR", "DCD", "NC", "NCDF", "TRZ", "PDB", "ENT", "GRO", "XYZ")
STRUCTURE_FORMATS = ("CRD", "PQR", "PDBQT", "MOL2", "DATA", "LAMMPS", "COOR", "NAMDBIN", "IN", "FHIAIMS")
"""Formats that hold one frame, or no times."""


def write_xtc(path: Path, blocks: Iterable[Array], dt: float) -> None:
    """Stream blocks of shape (frames, atoms, 3), in Å, to an XTC file without a box."""
    box, frame = np.zeros((3, 3), np.float32), 0
    with _writing(path), XTCFile(str(path), "w") as file:
        for block in blocks:
            for xyz in np.multiply(block, 0.1, dtype=np.float32):
                file.write(xyz, box, frame % 2**31, frame * dt)
                frame += 1
    _check_complete(path, frame)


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
    chains = molecule.chain_residues()
    if len(chains) > len(CHAIN_LETTERS):  # the letters repeat, so leave the naming to `name_chains`
        numbers = np.repeat(np.arange(len(chains)), list(map(len, chains)))
        universe.add_TopologyAttr("chainIDs", [f"chain {number}" for number in numbers[molecule.residue_of]])
    write_atoms(path, universe, [(models, np.zeros((len(models), 3, 3)), np.arange(len(models)))])


def copy_frames(path: Path, universe: Any, sources: list[Source], times: Array) -> None:
    """Write every atom of some sources' frames as they are, with new `times`."""
    timed = zip(sources, Runs.of(map(len, sources)).split(times), strict=True)
    parts = progress(timed, len(sources), "Exporting")
    if path.suffix.lower() == ".xtc" and all(map(is_xtc, sources)):
        with path.open("wb") as file:
            file.writelines(frame for part in parts for frame in xtc_bytes(*part))
    else:
        write_atoms(path, universe, ((*source.read(universe.atoms.ix), own) for source, own in parts), times)


def write_atoms(path: Path, universe: Any, blocks: Iterable[Block], times: Array | None = None) -> None:
    """Write frames of every atom of a topology, in the format of `path`'s suffix.

    `times`, in ps, are those of all the blocks. A DCD file needs them in advance, for its header.
    """
    file_format = format_of(path)
    if file_format in ("NC", "NCDF"):
        return _write_netcdf(path, blocks)
    if file_format == "GRO":
        return write_gro(path, universe, blocks)
    scene, n_frames = posed(universe, np.zeros((len(universe.atoms), 3))), 0
    with hushed(), _writing(path):
        if file_format in ("PDB", "ENT"):
            name_chains(scene)
            writer = ModelWriter(str(path), multiframe=True, bonds=None, remarks=PDB_TITLE)
            writer.timed = times is not None
        else:
            options = _dcd_clock(times) if file_format == "DCD" and times is not None else {}
            writer = MDAnalysis.Writer(str(path), len(scene.atoms), **options)
        with writer:
            step = scene.trajectory.ts
            for xyz, cell, time in _frames(blocks):
                step.positions, step.dimensions, step.time = xyz, cell if cell[0] else None, time
                step.data["step"] = n_frames
                if file_format == "XYZ":
                    writer.remark = f"t= {time:.5f}"
                writer.write(scene.atoms)
                n_frames += 1
    _check_complete(path, n_frames)


def format_of(path: Path, n_frames: int = 1) -> str:
    """MDAnalysis's name for the format of `path`'s suffix, which must be able to hold `n_frames` with their times."""
    remedy = "End -o in .xtc, .trr, .dcd, .nc, .pdb, .gro or .xyz."
    require(path.suffix, f"Cannot write {path.name}: its format follows the suffix, and it has none. {remedy}")
    with explained(f"Cannot write {path.name}"):
        file_format = guess_format(path.name)
    require(
        file_format in (*TRAJECTORY_FORMATS, *STRUCTURE_FORMATS),
        f"Cannot write {path.name}: {path.suffix} is not a format that Saddleway writes. {remedy}",
    )
    require(
        path.suffix[1:].upper() == file_format or file_format in ("PDB", "ENT", "GRO", "XYZ"),
        f"Cannot write {path.name}: only PDB, GRO and XYZ files can be compressed.",
    )
    require(
        n_frames == 1 or file_format in TRAJECTORY_FORMATS,
        f"Cannot write {n_frames:,} frames and their times to a {path.suffix} file. {remedy}",
    )
    return file_format


def evenly_spaced(times: Array) -> bool:
    """Whether times rise in equal steps, which is all that a DCD file can express."""
    steps = np.diff(times)
    return bool((steps > 0).all() and np.allclose(steps, steps[:1], rtol=1e-6, atol=0))


def _frames(blocks: Iterable[Block]) -> Iterator[tuple[Array, Array, float]]:
    """Each frame's coordinates, cell (three lengths and three angles) and time."""
    for xyz, boxes, times in blocks:
        yield from zip(xyz, box_cells(boxes), times.tolist(), strict=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Explain a writer's errors, but let the system's own, such as a full disk, through."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        hint = " (is the disk full?)" if isinstance(error, OSError) else ""
        with explained(f"Cannot write {path.name}{hint}"):
            raise


def _check_complete(path: Path, n_frames: int) -> None:
    """Read a file's last frame back. Compiled writers can miss a full disk or a limit on file size."""
    reader = {"XTC": XTCFile, "TRR": TRRFile, "DCD": DCDFile}.get(format_of(path))
    if reader is None:
        return
    cut_short = f"{path.name} was cut short, so it was not kept. The disk is full, or files are limited in size."
    try:
        with reader(str(path)) as file:
            complete = len(file) == n_frames
            file.seek(n_frames - 1)
            file.read()
            # The XDR readers do not need the padding that ends a frame.
            complete &= reader is DCDFile or file._bytes_tell() == path.stat().st_size
    except (OSError, EOFError, StopIteration, ValueError) as error:
        raise SaddlewayError(cut_short) from error
    require(complete and path.stat().st_size % 4 == 0, cut_short)


def _dcd_clock(times: Array) -> dict[str, Any]:
    """A DCD header puts frame k at (k + istart / nsavc) dt. Uneven times get their commonest step."""
    steps, counts = np.unique(np.diff(times)[np.diff(times) > 0].round(9), return_counts=True)
    dt = float(steps[counts.argmax()]) if len(steps) else abs(float(times[0])) or 1.0
    start = float(times[0]) / dt
    offset = Fraction(start).limit_denominator(int(np.clip(2**30 / (abs(start) + len(times)), 1, 10_000)))
    return {"dt": dt, "istart": offset.numerator, "nsavc": offset.denominator}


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
