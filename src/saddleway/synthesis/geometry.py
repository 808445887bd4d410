"""Restore bond lengths in frames rebuilt from modes, which are linear and so stretch bonds wherever a chain turns."""

import numpy as np
from scipy.spatial import KDTree

from saddleway.parallel import for_blocks, summing_kernel
from saddleway.store import Array, Record

TOLERANCE = 0.25
"""How far a bond may be from its mean length, in Å. With an XTC file's rounding it stays within 0.3 Å."""
COVALENT = 1.95
"""Atoms nearer than this, in Å, are bonded."""
CONSTRAINED_ROUNDS = 4
"""For this many rounds of repair, the mode coordinates are held fixed."""


class Bonds(Record):
    """Pairs of atoms that keep their distance: covalent bonds, and neighbouring Cα atoms."""

    pairs: Array
    """Indices of atoms, of shape (bonds, 2)."""
    lengths: Array
    """Each pair's mean distance in the real frames, in Å."""
    tolerances: Array
    """How far each pair may be from that distance, in Å."""

    @classmethod
    def measure(cls, xyz: Array, neighbours: Array) -> "Bonds":
        """Find the bonds in real frames `xyz`, of shape (frames, atoms, 3) in Å.

        `neighbours`, of shape (n, 2), adds the Cα (or C4′) atoms of successive residues.
        """
        close = KDTree(xyz[0]).query_pairs(COVALENT, output_type="ndarray")
        pairs = np.unique(np.vstack([neighbours, close]), axis=0).astype(int)
        lengths = np.linalg.norm(xyz[:, pairs[:, 0]] - xyz[:, pairs[:, 1]], axis=2)
        spread = lengths.std(axis=0)
        # The sugars of neighbouring nucleotides are not at a fixed distance, and may range as they really do.
        return cls(pairs, lengths.mean(axis=0), np.where(spread < 0.3, TOLERANCE, 3 * spread).astype(np.float32))

    def errors(self, xyz: Array) -> Array:
        """Distances less their real means, of shape (frames, bonds) in Å, for `xyz` (frames, atoms, 3)."""
        return np.linalg.norm(xyz[:, self.pairs[:, 0]] - xyz[:, self.pairs[:, 1]], axis=2) - self.lengths

    def repair(self, xyz: Array, fixed: Array) -> Array:
        """A copy of `xyz`, of shape (frames, atoms, 3) in Å, with bonds moved to within tolerance.

        Pairs are corrected in turn, as in SHAKE. At first, atoms move at right angles to the orthonormal columns of
        `fixed`, of shape (3 atoms, k), so that the mode coordinates stay. Errors that remain are then corrected freely,
        since a small molecule or a floppy end may have no other direction left.
        """
        flat, fixed = xyz.reshape(len(xyz), -1), fixed.astype(np.float32)
        repaired = np.empty(flat.shape, np.float32)
        limits = (self.pairs.astype(np.int64), self.lengths.astype(np.float32), self.tolerances.astype(np.float32))

        def repair_block(rows: slice) -> None:
            # One frame per column, so that each sweep is vectorised across frames.
            frames, columns = np.arange(rows.start, rows.stop), np.array(flat[rows].T, np.float32, order="C")
            wanted = fixed.T @ columns
            for round_ in range(200):
                for _ in range(4):
                    _sweep(columns, *limits, np.float32(1.6))
                    if round_ < CONSTRAINED_ROUNDS and fixed.shape[1] < len(fixed):
                        columns -= fixed @ (fixed.T @ columns - wanted)
                repaired[frames] = columns.T
                if not (left := _sweep(columns, *limits, np.float32(0)) > 0).any():
                    break
                frames, columns, wanted = frames[left], np.ascontiguousarray(columns[:, left]), wanted[:, left]

        for_blocks(repair_block, len(flat), 256)
        return repaired.reshape(xyz.shape)


def fixed_directions(vectors: Array, mean: Array) -> Array:
    """An orthonormal basis of the modes and the rigid motions, of shape (3 atoms, at most modes + 6).

    `vectors` are the modes, of shape (3 atoms, modes), and `mean` is the structure that rotates, of shape (atoms, 3).
    """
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
