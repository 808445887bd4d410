"""Runs with different topologies, read as the atoms that all of them have."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from saddleway.errors import require
from saddleway.io.dataset import Piece
from saddleway.io.formats.sources import Source
from saddleway.io.molecule.molecule import Molecule, plain_name
from saddleway.io.molecule.selection import BACKBONE, Selection
from saddleway.notices import Notice
from saddleway.store import Array

KEPT_IN_MUTATIONS = [*BACKBONE, "O", "CB", "OP1", "OP2", "O4'", "C2'", "C1'", "BB1", "BB2", "BB3"]
"""Atoms further out in a side chain or base are no counterparts, even if their names agree."""
LEAST_SHARED = 0.5
"""Two molecules are versions of one if this share of the smaller one's residues are matched and have equal names."""


@dataclass(frozen=True)
class SharedAtoms(Source):
    """A source whose frames are made whole by their own topology, and cut down to the shared atoms."""

    source: Source | None = None
    selection: Selection | None = None

    @classmethod
    def of(cls, source: Source, selection: Selection) -> Self:
        return cls(source.name, source.shape, source.frames, source=replace(source, times=None), selection=selection)

    @property
    def needs_process(self) -> bool:  # type: ignore[override]
        return bool(self.source and self.source.needs_process)

    @property
    def step_resets(self) -> Array:
        return getattr(self.source, "step_resets", ())  # type: ignore[arg-type]

    def take(self, rows: Array) -> Self:
        assert self.source
        return replace(super().take(rows), source=self.source.take(rows))

    def anywhere(self) -> Self:
        assert self.source
        return replace(self, source=self.source.anywhere())

    def read(self, atoms: Array) -> tuple[Array, Array]:
        assert self.source
        block = Piece([self.source], "coordinates", self.selection).load()
        boxes = np.zeros((len(self), 3, 3), np.float32)
        if block.boxes is not None and block.stale_box is not None:
            boxes[~block.stale_box] = block.boxes[~block.stale_box]
        return block.values.take(atoms, axis=1), boxes


def share_atoms(selections: list[Selection], names: list[str]) -> tuple[Selection, list[Selection]]:
    """The atoms of the first selection that all others have too. Residues keep the first's names and numbers.

    Parameters
    ----------
    selections, names
        For each topology, its atoms and its file.

    Returns
    -------
    shared
        The selection to read `SharedAtoms` with.
    own
        For each topology, the same atoms in its own files.
    """
    first, notes = selections[0].molecule, list(selections[0].notes)
    partners = np.full((len(selections), first.n_atoms), -1)
    partners[0] = np.arange(first.n_atoms)
    for own, selection, name in zip(partners[1:], selections[1:], names[1:], strict=True):
        other = selection.molecule
        ours, theirs, same = first.match(other)
        require(
            same >= LEAST_SHARED * min(first.n_residues, other.n_residues),
            f"{names[0]} and {name} are not versions of one molecule: aligned by sequence, only {same} of their "
            f"{first.n_residues} and {other.n_residues} residues agree. Analyse them apart.",
        )
        changed = np.array(
            [plain_name(first.names[a]) != plain_name(other.names[b]) for a, b in zip(ours, theirs, strict=True)]
        )
        atoms, namesakes = first.match_atoms(other)
        own[atoms] = namesakes
        own[np.isin(first.residue_of, ours[changed]) & ~np.isin(first.atom_names, KEPT_IN_MUTATIONS)] = -1
        bonded = np.flatnonzero(np.diff(first.sequence[ours]) == 1)
        added = [other.labels[k] for before in bonded for k in range(theirs[before] + 1, theirs[before + 1])]
        differences = {
            "mutated": [
                (first.labels[a], str(other.names[b])) for a, b in zip(ours[changed], theirs[changed], strict=True)
            ],
            "lacking": np.delete(first.labels, first.residue_of[own >= 0]).tolist(),
            "added": added,
        }
        notes.append(Notice("conditions.differences", {"file": Path(name).name, **differences}))
    is_shared = partners.min(axis=0) >= 0
    require(is_shared.any(), f"{' and '.join(names)} have no analysed atom in common: their atoms' names differ.")
    molecule = _subset(first, is_shared, selections, partners)
    counts = {"n_residues": molecule.n_residues, "n_atoms": molecule.n_atoms, "file": Path(names[0]).name}
    notes.append(Notice("conditions.shared", counts))

    part = None
    if selections[0].representative_part:
        in_part = is_shared & np.isin(partners[0], selections[0].representative_part[1])
        part = _subset(first, in_part, selections, partners), np.flatnonzero(in_part[is_shared])
    atoms = np.arange(molecule.n_atoms)
    narrowed = [one.narrowed(molecule, own[is_shared]) for one, own in zip(selections, partners, strict=True)]
    return Selection(molecule, atoms, atoms, None, tuple(notes), part), narrowed


def _subset(first: Molecule, kept: Array, selections: list[Selection], partners: Array) -> Molecule:
    """The atoms of `first` in the mask `kept`. Two residues are neighbours only if they are in every topology."""
    residues, starts, residue_of = np.unique(first.residue_of[kept], return_index=True, return_inverse=True)
    steps, rings = np.diff(first.sequence[residues]), first.rings[np.isin(first.rings, residues).all(axis=1)]
    for selection, own in zip(selections, partners, strict=True):
        other = selection.molecule
        theirs = other.residue_of[own[kept][starts]]
        steps = np.where(np.diff(other.sequence[theirs]) == 1, steps, np.maximum(steps, 2))
        rings = rings[[ends in other.rings.tolist() for ends in theirs[np.searchsorted(residues, rings)].tolist()]]
    representatives = first.representatives[residues]
    return Molecule(
        atom_names=first.atom_names[kept],
        elements=first.elements[kept],
        residue_of=residue_of,
        names=first.names[residues],
        numbers=first.numbers[residues],
        insertions=first.insertions[residues],
        chains=first.chains[residues],
        sequence=np.cumsum([0, *steps]),
        representatives=np.where(kept[representatives], np.cumsum(kept)[representatives] - 1, starts),
        rings=np.searchsorted(residues, rings),
    )
