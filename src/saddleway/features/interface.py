"""Contacts, clashes and the fit of conformers with a fixed binding partner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from saddleway.features.superposition import superpose
from saddleway.parallel import for_blocks, kernel, summing_kernel
from saddleway.store import Array, read_only


@dataclass(frozen=True)
class InterfaceScore:
    """How well conformers make the interface of a known complex: 1 for the bound structure itself, and at least 0.

    The score is the mean of exp(−(d − d₀)² / 2 width²) over the complex's contacts, so further contacts earn nothing,
    and a pair that is too near loses as much as one too far. Any pair that overlaps by x multiplies it by
    exp(−x² / 2 width²).

    Parameters
    ----------
    bound, partner
        The Cα (or C4′) atoms of the two sides of the complex, of shape (residues, 3) in Å.
    cutoff
        Nearer pairs of the complex are its contacts, in Å.
    closest
        A pair overlaps by as much as it is nearer than this, in Å, and than it is in the complex.
    width
        In Å: about the thermal spread of a contact's Cα distance.
    margin, fewest_fitted
        Conformers are superposed on the residues within `cutoff` + `margin` Å of the partner, so that a tail or a
        domain elsewhere cannot tilt them; but on at least so many of the nearest, which fix an orientation.

    Examples
    --------
    >>> bound = np.array([[0.0, 0, 0], [3.8, 0, 0], [3.8, 3.8, 0], [3.8, 3.8, -3.8]])
    >>> InterfaceScore(bound, np.array([[2.0, 2, 5]]), cutoff=7.3, closest=5.5)(bound[None] + 10).round(3)
    array([1.], dtype=float32)
    """

    bound: Array
    partner: Array
    cutoff: float
    closest: float
    width: float = 1.0
    margin: float = 3.0
    fewest_fitted: int = 12

    @cached_property
    def _distances(self) -> Array:
        return cdist(self.bound, self.partner)

    def __call__(self, xyz: Array) -> Array:
        """The score of conformers of shape (frames, residues, 3) in Å, whose residues are those of `bound`."""
        native, reach = self._distances, self._distances.min(axis=1)
        n_fitted = max(np.sum(reach < self.cutoff + self.margin), self.fewest_fitted)
        fitted = np.argsort(reach, kind="stable")[:n_fitted]
        posed = superpose(xyz, self.bound[fitted], fitted)
        ours, theirs = np.nonzero(native < self.cutoff)
        errors = np.linalg.norm(posed[:, ours] - self.partner[theirs], axis=2) - native[ours, theirs]
        made = np.exp(-0.5 * np.square(errors / self.width)).sum(axis=1) / max(len(ours), 1)
        columns, limits = np.array(self.partner.T, np.float32, order="C"), np.minimum(native, self.closest)
        overlaps = _squared_overlaps(read_only(posed), columns, limits.astype(np.float32))
        return (made * np.exp(-0.5 * overlaps / self.width**2)).astype(np.float32)


@summing_kernel
def _squared_overlaps(xyz: Array, partner: Array, limits: Array) -> Array:
    sums = np.zeros(len(xyz), np.float32)
    for frame in range(len(xyz)):
        total = np.float32(0)
        for atom in range(xyz.shape[1]):
            x, y, z = xyz[frame, atom, 0], xyz[frame, atom, 1], xyz[frame, atom, 2]
            for j in range(partner.shape[1]):
                distance = np.sqrt((partner[0, j] - x) ** 2 + (partner[1, j] - y) ** 2 + (partner[2, j] - z) ** 2)
                overlap = max(limits[atom, j] - distance, np.float32(0))
                total += overlap * overlap
        sums[frame] = total
    return sums


def count_contacts(xyz: Array, partner: Array, cutoff: float, clash: float) -> tuple[Array, Array]:
    """For each frame, the atom pairs with `partner` from `clash` up to `cutoff` Å apart, and those nearer still."""
    xyz, columns = read_only(np.ascontiguousarray(xyz, np.float32)), np.array(partner.T, np.float32, order="C")
    counts = np.zeros((len(xyz), 2), np.int32)
    limits = np.float32(cutoff**2), np.float32(clash**2)
    for_blocks(lambda rows: _count_within(xyz[rows], columns, *limits, counts[rows]), len(xyz), 1024)
    return counts[:, 0] - counts[:, 1], counts[:, 1]


@kernel
def _count_within(xyz: Array, partner: Array, outer: float, inner: float, counts: Array) -> None:
    for frame in range(len(xyz)):
        near = overlapping = 0
        for atom in range(xyz.shape[1]):
            x, y, z = xyz[frame, atom, 0], xyz[frame, atom, 1], xyz[frame, atom, 2]
            for j in range(partner.shape[1]):
                squared = (partner[0, j] - x) ** 2 + (partner[1, j] - y) ** 2 + (partner[2, j] - z) ** 2
                near += squared < outer
                overlapping += squared < inner
        counts[frame, 0], counts[frame, 1] = near, overlapping
