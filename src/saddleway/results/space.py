"""The map between a molecule's coordinates and its modes."""

from functools import cached_property

import numpy as np

from saddleway.errors import require
from saddleway.features import superpose, torsion_features
from saddleway.modes import Modes
from saddleway.store import Array, Record
from saddleway.synthesis.geometry import Bonds, fixed_directions


def flat_features(reference: Array | None, torsions: Array | None, values: Array) -> Array:
    """What modes are fitted on: torsions, coordinates superposed on `reference`, or features as they are."""
    if torsions is not None:
        return torsion_features(values, torsions)
    return (values if reference is None else superpose(values, reference)).reshape(len(values), -1)


class Space(Record):
    """Modes of Cartesian coordinates, of backbone `torsions`, or (without a `reference`) of a user's features."""

    modes: Modes
    reference: Array | None = None
    """The structure that frames are superposed on."""
    torsions: Array | None = None
    mean_structure: Array | None = None
    motions: Array | None = None
    """Each mode as displacements of shape (3 atoms, n_modes). For torsions, the best linear fit."""
    bonds: Bonds | None = None
    largest_residual: float = np.inf
    """Well beyond what `place` leaves of any real frame."""

    @property
    def is_cartesian(self) -> bool:
        return self.reference is not None and self.torsions is None

    def project(self, values: Array) -> Array:
        """The mode coordinates of frames of shape (n, atoms, 3), or of features."""
        return self.place(values)[0]

    def place(self, values: Array) -> tuple[Array, Array]:
        """Mode coordinates, and the distance that remains between each frame and what they rebuild."""
        features = flat_features(self.reference, self.torsions, values)
        w = self.modes.transform(features)
        return w, np.linalg.norm(features - self.modes.reconstruct(w), axis=1)

    def structures(self, w: Array, *, repair: bool = True) -> Array:
        """Coordinates of shape (n, atoms, 3) for mode coordinates `w`, with bonds mended unless `repair` is off."""
        require(self.motions is not None, "This needs atoms, and the result was made from bare features.")
        assert self.motions is not None and self.mean_structure is not None and self.bonds is not None
        xyz = (np.asarray(w, np.float32) @ self.motions.T.astype(np.float32)).reshape(len(w), -1, 3)
        xyz += self.mean_structure.astype(np.float32)
        return self.bonds.repair(xyz, self._fixed) if repair else xyz

    @cached_property
    def _fixed(self) -> Array:
        assert self.motions is not None and self.mean_structure is not None
        return fixed_directions(self.motions, self.mean_structure)
