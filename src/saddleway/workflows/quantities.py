"""What rules and structures measure on every frame: an RMSD, a distance between selections, or a torsion."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.features import backbone_torsions, superpose, torsion_features
from saddleway.features.side_chains import side_chain_torsions
from saddleway.metrics.lattice import minimum_image
from saddleway.store import Array
from saddleway.table import listed

TORSION_SYMBOLS = {
    "phi": "φ",
    "psi": "ψ",
    "tau": "τ",
    "chi": "χ",
    **{f"chi{k}": f"χ{k}" for k in range(1, 5)},
    "alpha": "α",
    "beta": "β",
    "gamma": "γ",
    "delta": "δ",
    "epsilon": "ε",
    "zeta": "ζ",
}
FEWEST_SITES = 4
"""An RMSD is over one atom of each residue; with fewer residues than this, over all heavy atoms."""


@dataclass(frozen=True)
class Reference:
    """A structure, matched to the atoms of some runs."""

    name: str
    atoms: Array
    """Those of the runs that it has too, ascending."""
    xyz: Array
    """Its positions of them, of shape (atoms, 3)."""

    def rmsd(self, frames: Array) -> Array:
        """Of each frame after superposition, in Å."""
        return np.sqrt(np.square(superpose(frames[:, self.atoms], self.xyz) - self.xyz).sum(axis=2).mean(axis=1))

    def rmsd_of(self, other: "Reference") -> float:
        """Of another structure on the same atoms, in Å."""
        return float(Reference(self.name, np.arange(len(self.atoms)), self.xyz).rmsd(other.xyz[None])[0])

    def on(self, atoms: Array) -> "Reference":
        """With only those of its atoms that are among `atoms`."""
        kept = np.isin(self.atoms, atoms)
        return Reference(self.name, self.atoms[kept], self.xyz[kept])


@dataclass(frozen=True)
class _CentreDistance:
    """The distance between the geometric centres of two groups of atoms."""

    first: Array
    second: Array
    uses_boxes: bool
    """Whether to take the minimum image, as for groups in different molecules."""

    def __call__(self, frames: Array, boxes: Array | None = None) -> Array:
        vectors = (frames[:, self.second].mean(axis=1) - frames[:, self.first].mean(axis=1))[:, None]
        return np.linalg.norm(vectors if boxes is None else minimum_image(vectors, boxes), axis=2)[:, 0]


@dataclass(frozen=True)
class Quantities:
    """Measures the analysed frames. Atoms that were not analysed are read from the runs again."""

    reading: io.Reading
    dataset: io.Dataset | None = None
    """The analysed atoms, if they are still open."""
    runs: Any = None
    """As the user gave them; None to open the files that `reading` names."""
    topology: Any = None
    measured: dict[str, Array] = field(default_factory=dict)
    """The values of the quantities that rules have named, by their text."""

    def references(self, structures: list[Any], select: str | None = None) -> tuple[list[Reference], Array]:
        """Some structures on the atoms that all share, and each frame's RMSD from each, of shape (frames, structures).

        The atoms are the representative ones (Cα or C4′) of the analysed polymer, or else the heavy ones of `select`.
        """
        dataset = self._open(select) if select else self._analysed
        molecule = dataset.reading.molecule
        assert molecule
        atoms = np.flatnonzero(~np.isin(molecule.elements, ["H", "D"]))
        sites = np.intersect1d(molecule.representatives, molecule.polymer_atoms)
        atoms = atoms if select or len(sites) < FEWEST_SITES else sites
        found = [self._reference(structure, molecule) for structure in structures]
        for reference in found:
            atoms = np.intersect1d(atoms, reference.atoms)
        names = " and ".join(reference.name for reference in found)
        require(len(atoms) >= 3, f"An RMSD needs three atoms, and the runs share {len(atoms)} with {names}.")
        found = [reference.on(atoms) for reference in found]
        return found, dataset.collect(partial(_rmsds, found), "RMSD")

    def distance(self, first: str, second: str) -> Array:
        """Between the geometric centres of two selections, in Å; by minimum image if they are in different chains."""
        both = self._open(f"({first}) or ({second})")
        molecule = both.reading.molecule
        assert molecule
        own = [self._open(select).reading.molecule for select in (first, second)]
        groups = [np.flatnonzero(np.isin(_atom_keys(molecule), _atom_keys(one))) for one in own if one]
        chains = [np.searchsorted(molecule.chain_bounds, molecule.residue_of[group], "right") for group in groups]
        return both.collect(_CentreDistance(groups[0], groups[1], not np.isin(chains[0], chains[1]).any()), "Distance")

    def torsion(self, name: str, residue: str) -> Array:
        """One of `TORSION_SYMBOLS` of a residue, in degrees from −180 to 180."""
        molecule = self._polymer.reading.molecule
        assert molecule
        index = molecule.find(residue)
        backbone = backbone_torsions(molecule.atom_names, molecule.residue_of, molecule.sequence, molecule.rings)
        own = {
            symbol: atoms
            for torsions in (backbone, side_chain_torsions(molecule))
            for atoms, owner, symbol in zip(*torsions[:3], strict=True)
            if owner == index
        }
        present = [word for word, symbol in TORSION_SYMBOLS.items() if symbol in own]
        others = f"only {', '.join(present)}" if present else "nor any other torsion"
        require(name in present, f"In these runs {molecule.labels[index]} has no {name}, {others}.")
        points = self._polymer.collect(partial(torsion_features, quadruples=own[TORSION_SYMBOLS[name]][None]), name)
        return np.degrees(np.arctan2(points[:, 1], points[:, 0]))

    @cached_property
    def _analysed(self) -> io.Dataset:
        return self.dataset if self.dataset and self.reading.kind == "coordinates" else self._open(analysed=True)

    @cached_property
    def _polymer(self) -> io.Dataset:
        return self._open()

    def _open(self, select: str | None = None, *, analysed: bool = False) -> io.Dataset:
        require(
            self.reading.kind == "coordinates",
            f"Structures, rmsd(), distance() and torsions need atoms, and these runs are bare {self.reading.kind}.",
        )
        rows = np.arange(self.reading.n_frames)
        dataset = io.reopen(self.reading, rows, self.runs, self.topology, analysed=analysed, select=select)
        assert dataset.selection
        reading = dataset.reading.replace(molecule=dataset.selection.molecule)
        return io.Dataset(reading, dataset.sources, dataset.selection)

    def _reference(self, structure: Any, ours: io.Molecule) -> Reference:
        """The first model of a structure, on those of our atoms that have a namesake in the matching residue."""
        is_path = isinstance(structure, str | PathLike)
        name = Path(structure).name if is_path else "the structure given"
        require(not is_path or Path(structure).is_file(), f"There is no structure file {structure}.")
        theirs, xyz = io.read_structure(structure, "all", self.topology, also=ours)
        if not (ours.names.any() and theirs.names.any()):
            return Reference(name, np.arange(ours.n_atoms), xyz[0, io.atoms_among(ours, theirs)])
        # A part of a chain may fit the sequence in several places, so try the same labels first.
        labelled = np.flatnonzero(np.isin(theirs.full_labels(), ours.full_labels()))
        among = labelled if len(labelled) == ours.n_residues else None
        require(
            ours.match(theirs, among)[2] >= 0.5 * min(ours.n_residues, theirs.n_residues),
            f"{name} ({listed(theirs.labels, 3)}) is not the runs' molecule ({listed(ours.labels, 3)}).",
        )
        atoms, namesakes = ours.match_atoms(theirs, among)
        return Reference(name, atoms, xyz[0, namesakes])


def _rmsds(references: list[Reference], frames: Array) -> Array:
    return np.column_stack([reference.rmsd(frames) for reference in references])


def _atom_keys(molecule: io.Molecule) -> Array:
    """A name for each atom that does not depend on which others were selected."""
    return np.strings.add(
        np.array(molecule.full_labels())[molecule.residue_of], np.strings.add(" ", molecule.atom_names)
    )
