"""From a generator's coordinates to frames like the real ones, and back to metastable states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.results import Landscape, Space
from saddleway.store import Array
from saddleway.synthesis.backmapping import Backmapping
from saddleway.synthesis.geometry import fixed_directions
from saddleway.synthesis.readout import Readout


@dataclass(frozen=True)
class SyntheticFrames:
    """Each method takes generated coordinates `y`, of shape (frames, d), whose first columns are the modes."""

    space: Space
    readout: Readout | None
    molecule: io.Molecule | None
    """The atoms of `structures`: those of the modes, or with the backbone if it takes that to show the states."""
    backmapping: Backmapping | None = None
    """If given, it adds the solute's other atoms, and `molecule` has them all."""

    @classmethod
    def of(cls, landscape: Landscape, readout: Readout | None) -> "SyntheticFrames":
        """With the `readout` of the landscape's generator, or with the modes alone."""
        states = landscape.metastable
        molecule = states.molecule if readout and states else landscape.reading.molecule
        return cls(landscape.space, readout.replace(extra=readout.extra[:0]) if readout else None, molecule)

    @property
    def has_features(self) -> bool:
        """Whether the modes are of torsions or of an array's columns, and not of coordinates."""
        return not self.space.is_cartesian

    def features(self, y: Array) -> Array:
        """An array's columns, or the cosine and sine of each torsion; shape (frames, features)."""
        if self.readout and not self.molecule:
            return self.readout.columns(y)
        values = self.space.modes.reconstruct(y[:, : self.space.modes.n_modes])
        if self.space.torsions is not None:
            values /= np.repeat(np.hypot(values[:, ::2], values[:, 1::2]), 2, axis=1)
        return values

    def structures(self, y: Array, *, repair: bool = True) -> Array:
        """Coordinates of shape (frames, atoms, 3) in Å; `repair` restores bond lengths that linear maps stretch."""
        xyz = self.guides(y, repair=repair)
        return self.backmapping(xyz) if self.backmapping else xyz

    def guides(self, y: Array, *, repair: bool = True) -> Array:
        """`structures` with only the atoms that the generator moves."""
        require(self.molecule, "This needs atoms, and the result was made from bare features.")
        if self.readout is None:
            return self.space.structures(y, repair=repair)
        xyz, bonds = self.readout.structures(y), self.space.bonds
        return bonds.repair(xyz, self._fixed) if repair and bonds and not self.readout.zmatrix else xyz

    def like_input(self, y: Array) -> Array:
        """Frames of the kind that was read: structures, or an array's columns."""
        return self.structures(y) if self.molecule else self.features(y)

    @cached_property
    def _fixed(self) -> Array:
        assert self.readout and self.space.mean_structure is not None
        return fixed_directions(self.readout.values.slopes.T, self.space.mean_structure)
