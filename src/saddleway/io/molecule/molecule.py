"""The analysed atoms, with the file's own residue labels."""

import re
from collections import Counter
from dataclasses import field
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Self

import numpy as np

from saddleway.errors import require
from saddleway.io.molecule.alignment import Chain, align_chains
from saddleway.store import Array, Record
from saddleway.table import listed

NEXT_CHAIN = 1000
"""The step in `Molecule.sequence` between residues that are not in one chain."""

RESIDUE = r"(?:[^\s:,]+:)?-?\d+[A-Za-z]?(?:#\d+)?"
"""How users name a residue: `12`, `52A` with an insertion code, `B:12` with a chain, `12#2` for a repeated number."""

AMINO_ACIDS = frozenset(
    {"ALA", "ARG", "ASN", "ASP", "CYS", "GLN", "GLU", "GLY", "HIS", "ILE"}
    | {"LEU", "LYS", "MET", "PHE", "PRO", "SER", "THR", "TRP", "TYR", "VAL"}
)

_LETTERS = ascii_uppercase + ascii_lowercase + digits
_SYNONYMS = {
    **dict.fromkeys(["HID", "HIE", "HIP", "HSD", "HSE", "HSP"], "HIS"),
    "CYX": "CYS",
    "CYM": "CYS",
    "ASH": "ASP",
    "GLH": "GLU",
    "LYN": "LYS",
    "LSN": "LYS",
    "MSE": "MET",
    "ADE": "A",
    "CYT": "C",
    "GUA": "G",
    "THY": "T",
    "URA": "U",
}


class Molecule(Record):
    """Atoms grouped in residues. The first three arrays have one entry per atom, the rest one per residue."""

    atom_names: Array
    elements: Array
    residue_of: Array
    names: Array
    numbers: Array
    insertions: Array
    chains: Array
    sequence: Array
    """Position along the polymer: neighbours differ by 1, the two sides of a gap by more, chains by `NEXT_CHAIN`."""
    representatives: Array
    """Each residue's representative atom: Cα, C4′ or a backbone bead, or else its first."""
    rings: Array = field(default_factory=lambda: np.zeros((0, 2), int))
    """The first and the last residue of each cyclic chain, of shape (rings, 2)."""

    @classmethod
    def beads(cls, n: int) -> Self:
        """One chain of `n` nameless residues, numbered from 1."""
        index, blank = np.arange(n), np.full(n, "")
        return cls(np.full(n, "CA"), np.full(n, "C"), index, blank, index + 1, blank, blank, index, index)

    @property
    def n_atoms(self) -> int:
        return len(self.atom_names)

    @property
    def n_residues(self) -> int:
        return len(self.names)

    @cached_property
    def tags(self) -> list[str]:
        """The shortest name of each residue that is unique: `12`, or `B:52A`."""
        return self._unique([""] * self.n_residues)

    @cached_property
    def labels(self) -> list[str]:
        """Each residue with its name: `GLY12`, or `B:SER52A`."""
        return self._unique(self.names.tolist())

    def full_labels(self) -> list[str]:
        """Labels that always name the chain."""
        return [f"{chain}:{label.rpartition(':')[2]}" for chain, label in zip(self.chains, self.labels, strict=True)]

    def atom_labels(self, atoms: Array) -> Array:
        """Such as `LYS11 NZ`. An atom that represents its residue goes by the residue's label."""
        residues = np.array(self.labels)[self.residue_of[atoms]]
        full_names = np.strings.add(np.strings.add(residues, " "), self.atom_names[atoms])
        return np.where(np.isin(atoms, self.representatives), residues, full_names)

    def _unique(self, names: list[str]) -> list[str]:
        several = len(set(self.chains.tolist())) > 1
        seen: Counter[str] = Counter()
        labels = []
        for name, number, insertion, chain in zip(names, self.numbers, self.insertions, self.chains, strict=True):
            name += "_" * name[-1:].isdigit()  # RC5_1, not RC51
            label = f"{chain + ':' if several and chain else ''}{name}{number}{insertion}"
            seen[label] += 1
            labels.append(label if seen[label] == 1 else f"{label}#{seen[label]}")
        return labels

    def find(self, tag: str) -> int:
        """The index of the residue that a user calls `tag`."""
        tag = tag.strip()
        local = [own.rpartition(":")[2] for own in self.tags]
        found = [k for k, own in enumerate(self.tags) if tag in (own, self.labels[k], f"{self.chains[k]}:{local[k]}")]
        found = found or [k for k, own in enumerate(local) if own == tag]
        require(
            found,
            f"Residue {tag} is not among those analysed, which run from {self.tags[0]} to {self.tags[-1]}. "
            "Use the topology's own numbers.",
        )
        require(len(found) == 1, f"Residue {tag} could be {listed([self.tags[k] for k in found])}. Name its chain.")
        return found[0]

    def find_pairs(self, text: str) -> Array:
        """Residue indices, of shape (n, 2) and each pair ascending, from text such as `1-12,2-11`."""
        pairs = []
        for item in filter(None, re.split(r"[,\s]+", text)):
            match = re.fullmatch(f"({RESIDUE})-({RESIDUE})", item)
            require(match, f"{item!r} is not a pair of residues. Write pairs as 1-12,2-11 or, with chains, A:1-B:12.")
            assert match
            pairs.append(sorted(map(self.find, match.groups())))
        require(pairs, "No residue pair was given. Write pairs as 1-12,2-11.")
        return np.array(pairs)

    def match(self, other: "Molecule", among: Array | None = None) -> tuple[Array, Array, int]:
        """Align sequences, allowing mutations, insertions, deletions and another order of chains.

        Returns our matched residues, their partners in `other` (within `among`), and how many have the same name.
        """
        kinds = np.unique([plain_name(name) for name in (*self.names, *other.names)], return_inverse=True)[1]
        our_kinds, their_kinds = np.split(kinds, [self.n_residues])
        ours, theirs = align_chains(self._chains(our_kinds, None), other._chains(their_kinds, among)).T
        return ours, theirs, int(np.sum(our_kinds[ours] == their_kinds[theirs]))

    def _chains(self, kinds: Array, among: Array | None) -> list[Chain]:
        kept = [own if among is None else own[np.isin(own, among)] for own in self.chain_residues()]
        return [
            Chain(own, kinds[own], self.numbers[own], self.sequence[own], self.chains[own[0]])
            for own in filter(len, kept)
        ]

    def match_atoms(self, other: "Molecule", among: Array | None = None) -> tuple[Array, Array]:
        """Our atoms that have a namesake in the matching residue of `other`, and those namesakes."""
        partner = dict(zip(*self.match(other, among)[:2], strict=True))
        theirs = {key: atom for atom, key in enumerate(zip(other.residue_of, other.atom_names, strict=True))}
        keys = [(partner.get(residue), name) for residue, name in zip(self.residue_of, self.atom_names, strict=True)]
        found = np.array([theirs.get(key, -1) for key in keys])
        return np.flatnonzero(found >= 0), found[found >= 0]

    @property
    def chain_bounds(self) -> Array:
        """The first residue of each chain, and then the number of residues."""
        return np.flatnonzero(np.r_[True, np.diff(self.sequence) >= NEXT_CHAIN, True])

    @property
    def polymer_atoms(self) -> Array:
        """The atoms outside ligands, which are chains of one residue; or all, if under three would be left."""
        sizes = np.diff(self.chain_bounds)
        atoms = np.flatnonzero(np.repeat(sizes > 1, sizes)[self.residue_of])
        return atoms if len(atoms) >= 3 else np.arange(self.n_atoms)

    def separations(self, pairs: Array) -> Array:
        """The distance along the chain, in residues, of ascending pairs (n, 2). In a ring it is the shorter way."""
        apart = self.sequence[pairs[:, 1]] - self.sequence[pairs[:, 0]]
        for first, last in self.rings:
            inside = (pairs[:, 0] >= first) & (pairs[:, 1] <= last)
            size = self.sequence[last] - self.sequence[first] + 1
            apart[inside] = np.minimum(apart[inside], size - apart[inside])
        return apart

    def chain_residues(self) -> list[Array]:
        """The residues of each chain. One with a gap is still one chain."""
        return np.split(np.arange(self.n_residues), self.chain_bounds[1:-1])

    def chain_letters(self) -> Array:
        """One character for each residue's chain, as PDB files need: the file's own, if all are like that."""
        if all(len(chain) == 1 and chain in _LETTERS for chain in self.chains.tolist()):
            return self.chains
        sizes = list(map(len, self.chain_residues()))
        return np.repeat(np.resize(list(_LETTERS), len(sizes)), sizes)

    def neighbours(self) -> Array:
        """The representative atoms of each two residues that are bonded along a chain or ring, of shape (n, 2)."""
        first = np.flatnonzero(np.diff(self.sequence) == 1)
        return self.representatives[np.vstack([np.column_stack([first, first + 1]), self.rings])]


def plain_name(name: str) -> str:
    """A residue's name without the marks that force fields add for ends and protonation."""
    if base := re.fullmatch(r"[RD]?([ACGTU])[35N]?", name):
        return base[1]
    name = name[1:] if len(name) == 4 and name[0] in "NC" and not name.startswith("CYS") else name[:3]
    return _SYNONYMS.get(name, name)
