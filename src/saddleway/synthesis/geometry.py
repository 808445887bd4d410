"""Mend the chain in frames rebuilt from modes, which is linear and so stretches bonds wherever the chain turns."""

import numpy as np
from scipy.spatial import KDTree

from saddleway.parallel import for_blocks, summing_kernel
from saddleway.store import Array, Record

TOLERANCE = 0.25
"""In Å. It leaves room for the rounding of an XTC file within 0.3 Å."""
COVALENT = 1.95
FAITHFUL_ROUNDS = 4


class Bonds(Record):
    """Pairs of atoms that keep their distance: covalent bonds, and neighbouring Cα atoms."""

    pairs: Array
    lengths: Array
    tolerances: Array

    @classmethod
    def measure(cls, xyz: Array, neighbours: Array) -> "Bonds":
        """From a sample of real frames, and the anchors of neighbouring residues."""
        close = KDTree(xyz[0]).query_pairs(COVALENT, output_type="ndarray")
        pairs = np.unique(np.vstack([neighbours, close]), axis=0).astype(int)
        lengths = np.linalg.norm(xyz[:, pairs[:, 0]] - xyz[:, pairs[:, 1]], axis=2)
        spread = lengths.std(axis=0)
        # The sugars of neighbouring nucleotides are not at a fixed distance, and may range as they really do.
        return cls(pairs, lengths.mean(axis=0), np.where(spread < 0.3, TOLERANCE, 3 * spread).astype(np.float32))

    def errors(self, xyz: Array) -> Array:
        """Each frame's distances less their real means, in Å."""
        return np.linalg.norm(xyz[:, self.pairs[:, 0]] - xyz[:, self.pairs[:, 1]], axis=2) - self.lengths

    def repair(self, xyz: Array, fixed: Array) -> Array:
        """Frames with every distance within tolerance.

        Atoms move at right angles to the orthonormal columns of `fixed`, so that the mode coordinates stay. Only what
        that cannot mend is then mended freely: a small molecule, or a floppy end, may have no other direction left.
        """
        flat, fixed = xyz.reshape(len(xyz), -1), fixed.astype(np.float32)
        mended = np.empty(flat.shape, np.float32)
        limits = (self.pairs.astype(np.int64), self.lengths.astype(np.float32), self.tolerances.astype(np.float32))

        def mend(rows: slice) -> None:
            # One frame per column, so that each sweep is vectorised across frames.
            frames, columns = np.arange(rows.start, rows.stop), np.array(flat[rows].T, np.float32, order="C")
            wanted = fixed.T @ columns
            for round_ in range(200):
                for _ in range(4):
                    _sweep(columns, *limits, np.float32(1.6))
                    if round_ < FAITHFUL_ROUNDS and fixed.shape[1] < len(fixed):
                        columns -= fixed @ (fixed.T @ columns - wanted)
                mended[frames] = columns.T
                if not (left := _sweep(columns, *limits, np.float32(0)) > 0).any():
                    break
                frames, columns, wanted = frames[left], np.ascontiguousarray(columns[:, left]), wanted[:, left]

        for_blocks(mend, len(flat), 256)
        return mended.reshape(xyz.shape)


def fixed_directions(vectors: Array, mean: Array) -> Array:
    """Orthonormal columns that span the modes, and the translations and rotations of the `mean` structure."""
    rigid = [np.broadcast_to(axis, mean.shape) for axis in np.eye(3)] + [np.cross(axis, mean) for axis in np.eye(3)]
    return np.linalg.qr(np.column_stack([vectors, *(motion.ravel() for motion in rigid)]))[0]


@summing_kernel
def _sweep(columns: Array, pairs: Array, lengths: Array, tolerances: Array, push: float) -> Array:
    """Move each pair `push` times the way to within half its tolerance. Returns each frame's worst excess."""
    n = columns.shape[1]
    worst, steps = np.full(n, -1, np.float32), np.empty(n, np.float32)
    for bond in range(len(pairs)):
        i, j, length, tolerance = 3 * pairs[bond, 0], 3 * pairs[bond, 1], lengths[bond], tolerances[bond]
        ax, ay, az, bx, by, bz = columns[i], columns[i + 1], columns[i + 2], columns[j], columns[j + 1], columns[j + 2]
        band = np.float32(0.5) * tolerance
        for t in range(n):
            distance = np.sqrt((ax[t] - bx[t]) ** 2 + (ay[t] - by[t]) ** 2 + (az[t] - bz[t]) ** 2) + np.float32(1e-6)
            error = distance - length
            excess = abs(error) - tolerance
            worst[t] = excess if excess > worst[t] else worst[t]
            inside = band if error > band else -band if error < -band else error
            steps[t] = np.float32(0.5) * push * (error - inside) / distance
        for axis in range(3):
            a, b = columns[i + axis], columns[j + axis]
            for t in range(n):
                move = steps[t] * (a[t] - b[t])
                a[t] -= move
                b[t] += move
    return worst
