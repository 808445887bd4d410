"""Contacts and superposed coordinates as featurizers."""

import numpy as np

from saddleway.features.base import Featurizer
from saddleway.features.contacts import ContactMaps, contact_pairs
from saddleway.features.superposition import mean_structure, superpose
from saddleway.io import Molecule
from saddleway.metrics import take_columns
from saddleway.store import Array


class Contacts(Featurizer):
    """1 where two residues touch, and 0 where they do not."""

    maps: ContactMaps
    columns: Array
    """The place of each contact in the maps."""
    labels: Array
    """The two residues of each, of shape (contacts, 2)."""

    @classmethod
    def varying(cls, molecule: Molecule, maps: ContactMaps, xyz: Array) -> "Contacts":
        """The contacts that some of the frames `xyz` have and others lack."""
        packed, pairs = maps(xyz), contact_pairs(molecule.sequence, molecule.rings)
        changing = np.bitwise_or.reduce(packed) & ~np.bitwise_and.reduce(packed)
        columns = np.flatnonzero(np.unpackbits(changing.view(np.uint8), bitorder="little"))
        return cls(maps, columns, np.array(molecule.labels)[pairs[columns]])

    @property
    def names(self) -> list[str]:
        return [f"contact of {first} with {second}" for first, second in self.labels]

    @property
    def periods(self) -> Array:
        return np.zeros(len(self.columns))

    def __call__(self, frames: Array) -> Array:
        return take_columns(self.maps(frames), self.columns).astype(np.float32, copy=False)

    def select(self, columns: Array) -> "Contacts":
        return Contacts(self.maps, self.columns[columns], self.labels[columns])


class Coordinates(Featurizer):
    """Cartesian coordinates in Å, after superposition."""

    fitted: Array
    """The atoms that are superposed."""
    reference: Array
    """Their positions, of shape (fitted atoms, 3)."""
    columns: Array
    """3 × atom + axis, for each feature."""
    labels: Array

    @classmethod
    def of(cls, molecule: Molecule, atoms: Array, xyz: Array) -> "Coordinates":
        """Of some atoms, superposed by those of the polymer on their mean structure in the frames `xyz`."""
        fitted = np.intersect1d(atoms, molecule.polymer_atoms)
        labels = [f"{axis} of {label}" for label in molecule.atom_labels(atoms) for axis in "xyz"]
        columns = (3 * atoms[:, None] + np.arange(3)).ravel()
        return cls(fitted, mean_structure(xyz[:, fitted]), columns, np.array(labels))

    @property
    def names(self) -> list[str]:
        return self.labels.tolist()

    @property
    def units(self) -> list[str]:
        return ["Å"] * len(self.columns)

    def __call__(self, frames: Array) -> Array:
        return superpose(frames, self.reference, self.fitted).reshape(len(frames), -1).take(self.columns, axis=1)

    def select(self, columns: Array) -> "Coordinates":
        return self.replace(columns=self.columns[columns], labels=self.labels[columns])
