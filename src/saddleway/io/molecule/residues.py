"""Find the residues of a topology, and recognise protein and nucleic acid by their atoms, whatever their names."""

from dataclasses import dataclass

import numpy as np

from saddleway.io.molecule.atoms import CALCIUM, AtomTable
from saddleway.io.molecule.molecule import AMINO_ACIDS, plain_name
from saddleway.store import Array

CAPS = {"ACE", "NME", "NMA", "NHE", "NH2", "FOR"}
REPRESENTATIVES = {
    "CA": "protein",
    "BB": "protein",  # Martini
    "BAS": "protein",  # ElNeDyn
    "GC": "protein",  # SIRAH
    "C4'": "nucleic",
    "C1'": "nucleic",
    "BB2": "nucleic",  # Martini
    "DS": "nucleic",  # three sites per nucleotide
}
"""The atoms that mark a polymer residue. The first that a residue has is its representative atom."""


@dataclass
class Residue:
    """One residue of the topology. Atoms are indices into the file's atoms."""

    atoms: Array
    by_name: dict[str, int]
    name: str
    number: int
    insertion: str
    chain: str
    kind: str
    """"protein", "nucleic", "cap" or "other"."""
    representative: int
    position: int = 0
    """As in `Molecule.sequence`."""
    closes_ring_at: int | None = None
    """If this is the last residue of a cyclic chain, the position of the first."""

    @property
    def label(self) -> tuple[str, int, str, str]:
        return self.name, self.number, self.insertion, self.chain

    @property
    def is_polymer(self) -> bool:
        return self.kind in ("protein", "nucleic")


def find_residues(table: AtomTable, wanted: Array) -> list[Residue]:
    """The polymer's residues, and any others that hold an atom of the mask `wanted`, with one copy of each atom."""
    bounds = table.residue_bounds
    marked = np.isin(table.names, list(REPRESENTATIVES))
    relevant = wanted | (table.names == "P") | np.isin(table.resnames, [*CAPS, *AMINO_ACIDS])
    relevant |= np.isin(table.resnames, np.unique(table.resnames[marked]))
    residues = []
    for index in np.flatnonzero(np.logical_or.reduceat(relevant, bounds[:-1])):
        atoms = np.arange(bounds[index], bounds[index + 1])
        atoms = _most_occupied(table, atoms[~table.martini_sites[atoms]])
        residues += [_recognise(table, part) for part in _split_repeats(table, atoms) if len(part)]
    return _merge_appended(residues)


def _merge_appended(residues: list[Residue]) -> list[Residue]:
    """Return to their residue the atoms that some programs append to the end of the file."""
    homes: dict[tuple[str, int, str, str], list[Residue]] = {}
    for residue in residues:
        if residue.is_polymer:
            homes.setdefault(residue.label, []).append(residue)
    kept = []
    for residue in residues:
        if residue.kind == "other" and len(home := homes.get(residue.label, [])) == 1:
            home[0].atoms = np.r_[home[0].atoms, residue.atoms]
            home[0].by_name = residue.by_name | home[0].by_name
        else:
            kept.append(residue)
    return kept


def _most_occupied(table: AtomTable, atoms: Array) -> Array:
    """A residue's atoms without its less occupied alternate locations."""
    locations = table.locations[atoms]
    choices = sorted(set(locations) - {""})
    if len(choices) < 2:
        return atoms
    best = max(choices, key=lambda choice: table.occupancies[atoms[locations == choice]].mean())
    return atoms[np.isin(locations, ["", best])]


def _split_repeats(table: AtomTable, atoms: Array) -> list[Array]:
    """Split like residues that share a number, at each repeat of the first atom's name."""
    names = table.names[atoms].tolist()
    if max(map(names.count, REPRESENTATIVES)) < 2:
        return [atoms]
    return np.split(atoms, np.flatnonzero(table.names[atoms] == names[0])[1:])


def _recognise(table: AtomTable, atoms: Array) -> Residue:
    by_name: dict[str, int] = dict(zip(table.names[atoms].tolist(), atoms.tolist(), strict=True))
    mark = next((name for name in REPRESENTATIVES if name in by_name), "")
    atom = by_name.get(mark, int(atoms[0]))
    name, kind = str(table.resnames[atom]), REPRESENTATIVES.get(mark, "other")
    if name in CAPS:
        kind = "cap"
    elif name.upper() in CALCIUM and mark == "CA":
        kind = "other"
    elif not mark and len(atoms) == 1 and plain_name(name) in AMINO_ACIDS and table.one_bead_per_residue:
        kind = "protein"
    elif set(by_name) == {"P"}:
        kind = "nucleic"
    number, insertion, chain = int(table.numbers[atom]), str(table.insertions[atom]), str(table.chains[atom])
    return Residue(atoms, by_name, name, number, insertion, chain, kind, atom)
