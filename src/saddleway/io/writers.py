"""Write structures and trajectories. Callers make the writing atomic."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import MDAnalysis
import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from MDAnalysis.lib.mdamath import triclinic_box

from saddleway.errors import explained
from saddleway.io.molecule import Molecule
from saddleway.io.topology import hushed, posed
from saddleway.store import Array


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


def write_atoms(path: Path, universe: Any, blocks: Iterable[tuple[Array, Array, Array]], atoms: Any = None) -> None:
    """Write blocks of (coordinates, box vectors, times) of a topology's `atoms`, in the format of `path`'s suffix."""
    scene = posed(universe, np.zeros((len(universe.atoms), 3)))
    group = scene.atoms if atoms is None else scene.atoms[atoms]
    with explained(f"Cannot write a {path.suffix} file"), hushed():
        options = {"multiframe": True, "bonds": None} if path.suffix.lower() == ".pdb" else {}
        writer = MDAnalysis.Writer(str(path), len(group), **options)
    with hushed(), writer:
        step = scene.trajectory.ts
        for block in blocks:
            for xyz, box, time in zip(*block, strict=True):
                group.positions = xyz
                step.dimensions, step.time = triclinic_box(*box) if box.any() else None, time
                writer.write(group)
