"""The map between a molecule's coordinates and its modes."""

from functools import cached_property

import numpy as np

from saddleway.errors import require
from saddleway.features import superpose, torsion_features
from saddleway.modes import Modes
from saddleway.store import Array, Record
from saddleway.synthesis.geometry import Bonds, fixed_directions


def flat_features(reference: Array | None, torsions: Array | None, values: Array, fitted: Array | None = None) -> Array:
    """What modes are fitted on, of shape (frames, features).

    For `values` of shape (frames, atoms, 3) in Å: the cosines and sines of the `torsions`, or else the coordinates
    superposed on `reference`, by the `fitted` atoms or all. With neither, `values` are features already.
    """
    if torsions is not None:
        return torsion_features(values, torsions)
    if reference is not None:
        values = superpose(values, reference if fitted is None else reference[fitted], fitted)
    return values.reshape(len(values), -1)


class Space(Record):
    """Modes of Cartesian coordinates, of backbone `torsions`, or (without a `reference`) of a user's features."""

    modes: Modes
    reference: Array | None = None
    """The structure that frames are superposed on, of shape (atoms, 3) in Å."""
    torsions: Array | None = None
    """The four atoms of each torsion, of shape (torsions, 4)."""
    mean_structure: Array | None = None
    """The mean of the superposed frames, of shape (atoms, 3) in Å."""
    motions: Array | None = None
    """Each mode as displacements in Å, of shape (3 atoms, modes). For torsions, the best linear fit."""
    bonds: Bonds | None = None
    largest_residual: float = np.inf
    """A frame is novel if its residual from `place` exceeds this: about 1.5 times the largest of real frames."""
    fitted: Array | None = None
    """The atoms that frames are superposed by, if not all: a ligand is carried along."""

    @property
    def is_cartesian(self) -> bool:
        """Whether the modes are of coordinates, and not of torsions or of features."""
        return self.reference is not None and self.torsions is None

    def project(self, values: Array) -> Array:
        """Mode coordinates of shape (n, modes), for frames of shape (n, atoms, 3) in Å or (n, features)."""
        return self.place(values)[0]

    def place(self, values: Array) -> tuple[Array, Array]:
        """As `project`, and also each frame's residual: its distance from its reconstruction from the modes.

        Residuals have shape (n,) and the unit of the features, which is Å for coordinates.
        """
        features = flat_features(self.reference, self.torsions, values, self.fitted)
        w = self.modes.transform(features)
        return w, np.linalg.norm(features - self.modes.reconstruct(w), axis=1)

    def structures(self, w: Array, *, repair: bool = True) -> Array:
        """Coordinates of shape (n, atoms, 3) in Å for `w` of shape (n, modes); `repair` restores bond lengths."""
        require(self.motions is not None, "This needs atoms, and the result was made from bare features.")
        assert self.motions is not None and self.mean_structure is not None and self.bonds is not None
        xyz = (np.asarray(w, np.float32) @ self.motions.T.astype(np.float32)).reshape(len(w), -1, 3)
        xyz += self.mean_structure.astype(np.float32)
        return self.bonds.repair(xyz, self._fixed) if repair else xyz

    @cached_property
    def _fixed(self) -> Array:
        assert self.motions is not None and self.mean_structure is not None
        return fixed_directions(self.motions, self.mean_structure)
