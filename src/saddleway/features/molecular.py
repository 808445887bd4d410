"""Featurizers of coordinates, and the choice of them that suits a molecule."""

import numpy as np

from saddleway.features.base import Featurizer
from saddleway.features.dihedrals import backbone_torsions, torsion_features
from saddleway.features.side_chains import side_chain_torsions
from saddleway.io import Molecule
from saddleway.parallel import kernel
from saddleway.store import Array, read_only

MOST_SITES = 22
"""Distances are taken between at most so many atoms: 231 pairs. Torsions see what happens between them."""
FEWEST_RESIDUES = 4
"""With fewer, the representative atoms have no shape to speak of, and heavy atoms are used."""


class Torsions(Featurizer):
    """Dihedral angles in degrees, from −180 to 180."""

    quadruples: Array
    """The atoms of each, of shape (torsions, 4)."""
    kinds: Array
    """Such as "φ"."""
    residues: Array
    """The label of each one's residue."""
    folds: Array | None = None
    """2 where half a turn swaps equivalent atoms, so that the angle is from −90 to 90; 1 elsewhere, and by default."""

    @classmethod
    def of_backbone(cls, molecule: Molecule) -> "Torsions":
        """φ and ψ of proteins and α to ζ of nucleic acids; with only Cα atoms, the torsions along their trace."""
        found = backbone_torsions(molecule.atom_names, molecule.residue_of, molecule.sequence, molecule.rings)
        return cls(found[0], np.array(found[2], str), np.array(molecule.labels)[found[1]])

    @classmethod
    def of_side_chains(cls, molecule: Molecule) -> "Torsions":
        """χ1 to χ4 of amino acids, and χ of nucleotides."""
        quadruples, residues, kinds, folds = side_chain_torsions(molecule)
        return cls(quadruples, np.array(kinds, str), np.array(molecule.labels)[residues], folds)

    @property
    def names(self) -> list[str]:
        return [f"{kind} of {residue}" for kind, residue in zip(self.kinds, self.residues, strict=True)]

    @property
    def units(self) -> list[str]:
        return ["°"] * len(self.kinds)

    @property
    def periods(self) -> Array:
        return np.full(len(self.kinds), 360.0) / (1 if self.folds is None else self.folds)

    def __call__(self, frames: Array) -> Array:
        points = self.embed(frames)
        return np.arctan2(points[:, 1::2], points[:, ::2]) * (self.periods / (2 * np.pi)).astype(np.float32)

    def embed(self, frames: Array) -> Array:
        points = torsion_features(frames, self.quadruples)
        if self.folds is not None:
            points.view(np.complex64)[:, self.folds == 2] **= 2  # which doubles the angle
        return points

    def select(self, columns: Array) -> "Torsions":
        folds = None if self.folds is None else self.folds[columns]
        return Torsions(self.quadruples[columns], self.kinds[columns], self.residues[columns], folds)


class Distances(Featurizer):
    """Distances between pairs of atoms, in Å. They are compared by their inverses, which tell near from far."""

    pairs: Array
    """Shape (distances, 2)."""
    labels: Array
    """The names of the two atoms or residues, of the same shape."""

    @classmethod
    def between(cls, molecule: Molecule, atoms: Array, most: int = MOST_SITES) -> "Distances":
        """Of every two of some atoms or, if there are over `most`, of so many evenly spread ones."""
        if len(atoms) > most:
            atoms = atoms[np.linspace(0, len(atoms) - 1, most).round().astype(int)]
        pairs = np.column_stack(np.triu_indices(len(atoms), 1))
        return cls(atoms[pairs], molecule.atom_labels(atoms)[pairs])

    @property
    def names(self) -> list[str]:
        return [f"distance from {first} to {second}" for first, second in self.labels]

    @property
    def units(self) -> list[str]:
        return ["Å"] * len(self.pairs)

    @property
    def periods(self) -> Array:
        return np.zeros(len(self.pairs))

    def __call__(self, frames: Array) -> Array:
        return np.sqrt(self._squares(frames))

    def embed(self, frames: Array) -> Array:
        distances = self(frames)
        return np.reciprocal(np.maximum(distances, 0.5, out=distances), out=distances)

    def select(self, columns: Array) -> "Distances":
        return Distances(self.pairs[columns], self.labels[columns])

    def _squares(self, frames: Array) -> Array:
        return _squared_distances(read_only(np.ascontiguousarray(frames, np.float32)), self.pairs.astype(np.uint64))


@kernel
def _squared_distances(xyz: Array, pairs: Array) -> Array:
    squares = np.empty((len(xyz), len(pairs)), np.float32)
    for frame in range(len(xyz)):
        for k in range(len(pairs)):
            first, second = pairs[k, 0], pairs[k, 1]
            x = xyz[frame, first, 0] - xyz[frame, second, 0]
            y = xyz[frame, first, 1] - xyz[frame, second, 1]
            z = xyz[frame, first, 2] - xyz[frame, second, 2]
            squares[frame, k] = x * x + y * y + z * z
    return squares


class Joined(Featurizer):
    """The columns of several featurizers, side by side."""

    parts: tuple[Featurizer, ...]

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names]

    @property
    def units(self) -> list[str]:
        return [unit for part in self.parts for unit in part.units]

    @property
    def periods(self) -> Array:
        return np.concatenate([part.periods for part in self.parts])

    def __call__(self, frames: Array) -> Array:
        return np.hstack([part(frames) for part in self.parts])

    def embed(self, frames: Array) -> Array:
        return np.hstack([part.embed(frames) for part in self.parts])

    def select(self, columns: Array) -> "Joined":
        starts = np.cumsum([0, *(len(part.periods) for part in self.parts)])[:-1]
        pieces = np.split(columns, np.searchsorted(columns, starts[1:]))
        return Joined(
            tuple(part.select(own - start) for part, own, start in zip(self.parts, pieces, starts, strict=True))
        )


def kinetic_featurizer(molecule: Molecule) -> Joined:
    """Backbone torsions and distances, as far as the molecule's atoms allow.

    Neither is enough alone. A peptide's slowest motions are flips of one torsion, which hardly move a distance, whereas
    folding and the motion of domains show only in distances.
    """
    large = molecule.n_residues >= FEWEST_RESIDUES
    sites = molecule.representatives if large else np.flatnonzero(~np.isin(molecule.elements, ["H", "D"]))
    return Joined((Torsions.of_backbone(molecule), Distances.between(molecule, sites)))
