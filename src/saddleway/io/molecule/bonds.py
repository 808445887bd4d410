"""Refuse coordinates whose bond lengths show that they are not in Å, or not in the order of the topology."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from saddleway.errors import SaddlewayError, require
from saddleway.io.formats.trajectories import open_file
from saddleway.io.molecule.atoms import AtomTable
from saddleway.io.molecule.geometry import SampledFrames
from saddleway.io.molecule.molecule import AMINO_ACIDS, plain_name
from saddleway.io.molecule.residues import Residue
from saddleway.store import Array


class Limits(NamedTuple):
    """Lengths in Å. The limits are loose, since morphs, averages and synthetic frames have distorted bonds."""

    usual: float
    shortest: float
    longest: float


COVALENT = Limits(1.5, 0.7, 2.2)
"""Heavy atoms that are two bonds apart are over 2.2 Å apart."""
BEADS = {"protein": Limits(3.8, 1.5, 5.5), "nucleic": Limits(6.0, 1.5, 10.0)}
"""Between the representative atoms of neighbouring residues."""
MOST_WRONG = 0.1
"""The share of wrong bonds that missing loops and badly built residues may account for."""
FEWEST_WRONG = 4
"""Fewer wrong bonds than this may be the ends of unlabelled chains."""

_AMINO_ACID = (
    "N-CA CA-C C-O CA-CB CB-CG CB-CG1 CB-CG2 CB-OG CB-OG1 CB-SG CG-CD CG-CD1 CG-CD2 CG-SD CG-OD1 CG-ND1 CG1-CD CG1-CD1 "
    "CD-CE CD-NE CD-OE1 CD1-CE1 CD2-CE2 CE-NZ NE-CZ"
)
_ANY_RESIDUE = "CA-C C-O P-O5' O5'-C5' C5'-C4' C4'-C3' C3'-O3' C3'-C2' C2'-C1' N1-C2 N3-C4 C5-C6"
BONDS = {
    standard: [tuple(bond.split("-")) for bond in bonds.split()]
    for standard, bonds in ((True, _AMINO_ACID), (False, _ANY_RESIDUE))
}
"""The atoms that are bonded within a standard amino acid, and within any other polymer residue."""


class Bonds:
    """The bonds that the names in a topology imply: within residues or, in a bead model, between them."""

    def __init__(self, table: AtomTable, residues: list[Residue], topology: str) -> None:
        polymer = [residue for residue in residues if residue.is_polymer]
        bonds = list(_within_residues(polymer)) or list(_between_beads(table, polymer))
        self.table, self.topology = table, topology
        self.pairs = np.array([pair for pair, _ in bonds], int).reshape(-1, 2)
        self.usual, self.shortest, self.longest = np.array([limits for _, limits in bonds]).reshape(-1, 3).T
        self.atomic = COVALENT.usual in self.usual

    def check(self, frames: SampledFrames) -> None:
        """Raise an error if the bonds are wrong in the first frame, and stay so in most frames."""
        first = frames.first_lengths(self.pairs)
        if not (self._too_many(self._is_wrong(first)) or self._breaks_chain(first)):
            return
        sampled = frames.spread_lengths(self.pairs)
        wrong, lengths = self._is_wrong(sampled).mean(axis=0) >= 0.75, np.median(sampled, axis=0)
        unexplained = self._too_many(wrong) and (self.atomic or not _is_another_bead_model(lengths, wrong))
        if unexplained or self._breaks_chain(sampled.min(axis=0)):
            raise SaddlewayError(self._explain(frames.source.name, lengths, wrong))

    def _breaks_chain(self, lengths: Array) -> bool:
        """Whether beads that are bonded in the topology's own coordinates are far apart, as when chains are swapped."""
        far = lengths > 2 * self.longest
        return bool(not self.atomic and far.any() and (far & self._bonded_in_topology).any())

    @cached_property
    def _bonded_in_topology(self) -> Array:
        try:
            lengths = SampledFrames(open_file(Path(self.topology), len(self.table.names))).first_lengths(self.pairs)
        except SaddlewayError:  # it holds no coordinates, or is no file
            return np.zeros(len(self.pairs), bool)
        return abs(lengths - self.usual) < 0.1 * self.usual

    def _is_wrong(self, lengths: Array) -> Array:
        return (lengths < self.shortest) | (lengths > self.longest)

    def _too_many(self, wrong: Array) -> bool:
        if wrong.sum() < FEWEST_WRONG:
            return bool(len(wrong) and wrong.all())
        return bool(wrong.mean() > MOST_WRONG) or (self.atomic and self._wrong_in_every_copy(wrong))

    def _wrong_in_every_copy(self, wrong: Array) -> bool:
        """Whether some bond is wrong in all residues of one name, as when force fields order a side chain otherwise."""
        kinds = [(self.table.resnames[a], self.table.names[a], self.table.names[b]) for a, b in self.pairs]
        copies, faults = Counter(kinds), Counter(kinds[k] for k in np.flatnonzero(wrong))
        return any(count == copies[kind] > 2 for kind, count in faults.items())

    def _explain(self, name: str, lengths: Array, wrong: Array) -> str:
        def atom(index: int) -> str:
            return f"{self.table.resnames[index]}{self.table.numbers[index]} {self.table.names[index]}"

        examples = ", ".join(
            f"{atom(self.pairs[k, 0])} to {atom(self.pairs[k, 1])} is {lengths[k]:.2f} Å"
            for k in np.flatnonzero(wrong)[:3]
        )
        scale = np.median(lengths / self.usual)
        if 0.05 < scale < 0.2:
            cause = "The coordinates are probably in nm: multiply them by 10."
        elif 7 < scale < 13 and np.std(lengths / self.usual) < 0.2 * scale:
            cause = "The coordinates are ten times too large, probably Å saved as nm: divide them by 10."
        else:
            cause = (
                f"The atoms are probably in another order than in {self.topology}, or split without the box that "
                "split them. Give the topology that the run was written with."
            )
        return (
            f"In {name}, {wrong.sum():,} of {len(wrong):,} bond lengths are impossible: {examples}, where about "
            f"{self.usual[np.argmax(wrong)]:g} Å is expected. {cause}"
        )


def check_bare_coordinates(frames: SampledFrames) -> None:
    """Refuse nameless atoms that lie closer together than any bond in Å allows."""
    atoms = np.arange(len(frames.first))
    spacing = np.median(frames.first_lengths(np.column_stack([atoms[:-1], atoms[1:]]))) if len(atoms) > 3 else 0
    require(
        not 0.09 < spacing < COVALENT.shortest,
        f"In {frames.source.name}, consecutive atoms are {spacing:.2f} Å apart, which is shorter than any bond length. "
        "The coordinates are probably in nm: multiply them by 10.",
    )


def _within_residues(polymer: list[Residue]) -> Iterator[tuple[tuple[int, int], Limits]]:
    for residue in polymer:
        atoms = residue.by_name
        if {"N", "C"} <= atoms.keys() or {"C3'", "C4'"} <= atoms.keys():  # else a name such as CB is a bead's
            for first, second in BONDS[plain_name(residue.name) in AMINO_ACIDS]:
                if first in atoms and second in atoms:
                    yield (atoms[first], atoms[second]), COVALENT


def _between_beads(table: AtomTable, polymer: list[Residue]) -> Iterator[tuple[tuple[int, int], Limits]]:
    for first, second in pairwise(polymer):
        pair = first.representative, second.representative
        together = all(labels[pair[0]] == labels[pair[1]] for labels in (table.chains, table.segments, table.molecules))
        if together and first.kind == second.kind and second.number - first.number == 1:
            yield pair, BEADS[first.kind]


def _is_another_bead_model(lengths: Array, wrong: Array) -> bool:
    """Whether the long links are a model's own even spacing, or the ends of like chains that are numbered as one."""
    low, middle, high = np.quantile(lengths, [0.1, 0.5, 0.9])
    if 1.5 < middle < 8 and high - low < 0.1 * middle and wrong.mean() > 0.5:
        return True
    chain_sizes = np.diff(np.flatnonzero(np.r_[True, wrong, True]))
    size = np.bincount(chain_sizes).argmax()
    return bool(size > 2 and not (chain_sizes % size).any())
