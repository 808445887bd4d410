"""What MDAnalysis's writers of PDB and GRO files leave out: distinct chains, and each frame's time and cell."""

from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

import numpy as np
from MDAnalysis.coordinates.PDB import PDBWriter
from MDAnalysis.lib.util import anyopen

from saddleway.errors import require
from saddleway.store import Array

PDB_TITLE = "Written by Saddleway"
CHAIN_LETTERS = tuple(ascii_uppercase + ascii_lowercase + digits)
SEGMENT_WIDTH = 4


class ModelWriter(PDBWriter):
    """Gives every model its own cell and, if `timed`, its time in ps."""

    timed = False

    def MODEL(self, modelnumber: int) -> None:
        if modelnumber > 1 and self.ts.dimensions is not None:
            self.CRYST1(self.ts.dimensions)
        if self.timed:
            self.pdbfile.write(f"TITLE     t= {self.ts.time:.5f}\n")
        super().MODEL(modelnumber)


def name_chains(universe: Any) -> None:
    """Give each chain a one-character name for a PDB file, in place. Names that already fit are kept.

    Past 62 chains the characters repeat, and numbered segments tell the chains apart.
    """
    atoms = universe.atoms
    names, segments = (getattr(atoms, key, np.full(len(atoms), "")).tolist() for key in ("chainIDs", "segids"))
    molecules = np.zeros(len(atoms), int)
    if hasattr(atoms, "molnums"):  # in a TPR file, the copies of one polymer share a name
        is_polymer = np.bincount(universe.residues.molnums)[atoms.molnums] > 1
        molecules = np.where(is_polymer, atoms.molnums, -1)
    chain_of_atom = list(zip(names, segments, molecules.tolist(), strict=True))
    chains = list(dict.fromkeys(chain_of_atom))

    letters: dict[tuple[str, str, int], str] = {}
    first_molecule: dict[str, int] = {}
    for name, segment, molecule in chains:
        if name in CHAIN_LETTERS and first_molecule.setdefault(name, molecule) == molecule:
            letters[name, segment, molecule] = name
    free = [letter for letter in CHAIN_LETTERS if letter not in first_molecule]
    unnamed = [chain for chain in chains if chain not in letters]
    letters.update(zip(unnamed, cycle(free or CHAIN_LETTERS)))
    universe.add_TopologyAttr("chainIDs", [letters[chain] for chain in chain_of_atom])

    if len(unnamed) > len(free) or max(map(len, segments)) > SEGMENT_WIDTH:
        if not hasattr(atoms, "segids"):
            universe.add_TopologyAttr("segids")
        numbered = {chain: universe.add_Segment(segid=str(number)) for number, chain in enumerate(chains, 1)}
        first_atoms = np.unique(atoms.resindices, return_index=True)[1]
        universe.residues.segments = [numbered[chain_of_atom[atom]] for atom in first_atoms]


def write_gro(path: Path, universe: Any, blocks: Iterable[tuple[Array, Array, Array]]) -> None:
    """Write blocks of coordinates and box vectors in Å and times in ps, with each frame's time in its title."""
    atoms = universe.atoms
    labels = [
        f"{number % 100_000 if number >= 0 else number:5d}{residue[:5]:<5}{name[:5]:>5}{(index + 1) % 100_000:5d}"
        for index, (number, residue, name) in enumerate(zip(atoms.resids, atoms.resnames, atoms.names, strict=True))
    ]
    with anyopen(str(path), "wt") as file:
        for frames, boxes, times in blocks:
            for xyz, box, time in zip(frames / 10, boxes / 10, times, strict=True):
                require(-999.9995 < xyz.min() <= xyz.max() < 9999.9995, "These coordinates are too large for GRO.")
                file.write(f"{PDB_TITLE} t= {time:.5f}\n{len(labels)}\n")
                rows = zip(labels, xyz.tolist(), strict=True)
                file.writelines(f"{label}{x:8.3f}{y:8.3f}{z:8.3f}\n" for label, (x, y, z) in rows)
                skew = box[~np.eye(3, dtype=bool)]
                vectors = [*box.diagonal(), *skew] if skew.any() else box.diagonal()
                file.write("".join(f" {value:9.5f}" for value in vectors) + "\n")
