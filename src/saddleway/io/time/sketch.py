"""A few numbers per frame that follow its motion, and are the same whichever command reads the runs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from saddleway.io.molecule.molecule import Molecule
from saddleway.io.molecule.residues import CAPS
from saddleway.io.time.repeats import frame_hashes
from saddleway.metrics.lattice import minimum_image
from saddleway.parallel import kernel
from saddleway.runs import sampled, spaced
from saddleway.store import Array

N_DISTANCES = 48
N_BETWEEN_CHAINS = 6
N_POSE_ATOMS = 12
N_HASHED = 32
"""Numbers that identify a frame. They include its last, so that a ligand beside a frozen protein counts."""
MOST_CONTACT_BYTES = 256
GOLDEN_RATIO = 0.618034
"""Its multiples, modulo 1, spread evenly over any range."""


@dataclass(frozen=True)
class Sketcher:
    """The atoms whose distances and orientation are followed in a molecule."""

    pairs: Array
    """Shape (2, n_distances). Both atoms are in one chain, so that a chain's crossing of the box changes nothing."""
    between: Array
    """Shape (2, n). Pairs of an atom in the longest chain and one in another chain or a ligand."""
    pose_atoms: Array
    """Atoms spread along the longest chain."""

    @classmethod
    def of(cls, molecule: Molecule) -> Self:
        chains = _followed_atoms(molecule)
        sizes = np.array([len(chain) for chain in chains])
        chain_of = np.repeat(np.arange(len(chains)), sizes)
        first = np.arange(N_DISTANCES) * sizes.sum() // N_DISTANCES
        start, size = (np.cumsum(sizes) - sizes)[chain_of[first]], sizes[chain_of[first]]
        separation = 1 + (np.arange(1, N_DISTANCES + 1) * GOLDEN_RATIO % 1 * (size - 1)).astype(int)
        second = start + (first - start + separation) % size
        pairs = np.unique(np.sort([first, second], axis=0), axis=1)
        unbonded = pairs[1] - pairs[0] > 1
        pairs = pairs[:, unbonded] if unbonded.any() else pairs
        longest = max(chains, key=len)
        chain_of_atom = np.searchsorted(molecule.chain_bounds, molecule.residue_of, "right")
        others = molecule.representatives[~np.isin(chain_of_atom[molecule.representatives], chain_of_atom[longest])]
        places = np.arange(N_BETWEEN_CHAINS if len(others) else 0)
        between = np.array([atoms[places * len(atoms) // N_BETWEEN_CHAINS] for atoms in (longest, others)])
        return cls(
            np.concatenate(chains)[pairs].astype(np.uint64), between, sampled(longest, N_POSE_ATOMS).astype(np.uint64)
        )

    def distances(self, xyz: Array, boxes: Array | None = None) -> Array:
        """The distances of `pairs`, then of `between`, in Å, from coordinates of shape (frames, atoms, 3).

        With `boxes` of shape (frames, 3, 3), those between chains are to the nearest image.
        """
        within = np.sqrt(_squared_distances(xyz, self.pairs[0], self.pairs[1]))
        if not self.between.size:
            return within
        vectors = xyz[:, self.between[1]] - xyz[:, self.between[0]]
        vectors = vectors if boxes is None else minimum_image(vectors, boxes)
        return np.hstack([within, np.linalg.norm(vectors, axis=2)], dtype=np.float32)

    def pose(self, xyz: Array) -> Array:
        """The centred positions of `pose_atoms`, with shape (frames, 3 × atoms), in Å."""
        return _centred(xyz, self.pose_atoms)


def _followed_atoms(molecule: Molecule) -> list[Array]:
    """For each chain, atoms that every command reads: Cα or C4′, or all atoms of a molecule too small for that."""
    residues = np.flatnonzero(~np.isin(molecule.names, list(CAPS)))
    chains = np.split(residues, np.flatnonzero(np.diff(molecule.sequence[residues]) != 1) + 1)
    longest = max(chains, key=len)
    if len(longest) > 3:
        return [molecule.representatives[chain] for chain in chains if len(chain) > 3]
    if len(longest) == 3:
        return [np.flatnonzero(np.isin(molecule.residue_of, longest))]
    return [np.arange(molecule.n_atoms)]


def sketch_columns(values: Array) -> Array:
    """Rows of features as they are, and rows of boolean contacts as the number formed in some groups of eight."""
    if values.dtype != bool:
        return values
    formed = np.bitwise_count(np.packbits(values, axis=1))
    return formed.take(spaced(formed.shape[1], MOST_CONTACT_BYTES), axis=1).astype(np.float32)


def identify(values: Array) -> Array:
    """A 64-bit hash of each frame of coordinates, or of each row of `sketch_columns`."""
    words = np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint32)
    columns = np.linspace(0, words.shape[1] - 1, min(words.shape[1], N_HASHED)).astype(np.uint64)
    return frame_hashes(words, columns)


@kernel
def _squared_distances(xyz: Array, first: Array, second: Array) -> Array:
    distances = np.empty((len(xyz), len(first)), np.float32)
    for frame in range(len(xyz)):
        for k in range(len(first)):
            x = xyz[frame, first[k], 0] - xyz[frame, second[k], 0]
            y = xyz[frame, first[k], 1] - xyz[frame, second[k], 1]
            z = xyz[frame, first[k], 2] - xyz[frame, second[k], 2]
            distances[frame, k] = x * x + y * y + z * z
    return distances


@kernel
def _centred(xyz: Array, atoms: Array) -> Array:
    centred = np.empty((len(xyz), 3 * len(atoms)), np.float32)
    for frame in range(len(xyz)):
        for axis in range(3):
            centre = np.float32(0)
            for atom in atoms:
                centre += xyz[frame, atom, axis]
            centre /= np.float32(len(atoms))
            for k in range(len(atoms)):
                centred[frame, 3 * k + axis] = xyz[frame, atoms[k], axis] - centre
    return centred
