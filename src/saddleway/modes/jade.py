"""JADE (Cardoso and Souloumiac 1993): the rotation that best diagonalises all fourth-order cumulant matrices."""

import numpy as np

from saddleway.metrics import leading_span
from saddleway.modes.cumulants import cumulant_matrices
from saddleway.parallel import summing_kernel
from saddleway.store import Array

EIGENMATRICES = 465
"""All that 30 modes have. From twice as many on, only these most significant ones are diagonalised, as Cardoso and
Souloumiac do; the rest are nearly zero, and a sweep over them all would grow as the fifth power of the modes."""


def joint_diagonaliser(matrices: Array, tolerance: float = 1e-4, max_sweeps: int = 200) -> tuple[Array, bool]:
    """The rotation that best diagonalises symmetric matrices, given as from `cumulant_matrices`, by Jacobi sweeps.

    Also says whether a sweep turned by less than `tolerance` radians. Among nearly Gaussian directions that can take
    hundreds of sweeps, and the rotation there means nothing.
    """
    m = int(np.sqrt(2 * len(matrices)))
    (i, j), entries = np.triu_indices(m), np.array(matrices, np.float32, order="C")
    if entries.shape[1] > 2 * EIGENMATRICES:
        entries = entries @ leading_span(entries * np.where(i == j, 1, 2**0.5).astype("f4")[:, None], EIGENMATRICES, 2)
    place, rotation = np.zeros((m, m), np.int64), np.eye(m)
    place[i, j] = place[j, i] = np.arange(len(entries))
    return rotation, _sweep(entries, place, rotation, tolerance, max_sweeps)


@summing_kernel
def _sweep(entries: Array, place: Array, rotation: Array, tolerance: float, max_sweeps: int) -> bool:
    """Row `place[i, j]` of `entries` holds entry (i, j) of every matrix, so each update runs along memory."""
    m, n = len(place), entries.shape[1]
    for _ in range(max_sweeps):
        turned = False
        for p in range(m - 1):
            for q in range(p + 1, m):
                pp, qq, pq = entries[place[p, p]], entries[place[q, q]], entries[place[p, q]]
                on = off = np.float32(0)
                for k in range(n):
                    gap, twice = pp[k] - qq[k], pq[k] + pq[k]
                    on += gap * gap - twice * twice
                    off += gap * twice
                angle = np.arctan2(2.0 * off, 1.0 * on) / 4
                if abs(angle) < tolerance:
                    continue
                turned = True
                c, s = np.cos(angle), np.sin(angle)
                for i in range(m):
                    rotation[i, p], rotation[i, q] = (
                        c * rotation[i, p] + s * rotation[i, q],
                        c * rotation[i, q] - s * rotation[i, p],
                    )
                c, s = np.float32(c), np.float32(s)
                for i in range(m):
                    if i != p and i != q:
                        first, second = entries[place[i, p]], entries[place[i, q]]
                        for k in range(n):
                            first[k], second[k] = c * first[k] + s * second[k], c * second[k] - s * first[k]
                for k in range(n):
                    a, b, mixed = pp[k], qq[k], (c * s + c * s) * pq[k]
                    pp[k], qq[k] = c * c * a + mixed + s * s * b, s * s * a - mixed + c * c * b
                    pq[k] = (c * c - s * s) * pq[k] + c * s * (b - a)
        if not turned:
            return True
    return False


def jade(y: Array, max_sweeps: int = 200) -> tuple[Array, bool]:
    """The rotation J for which the columns of `y @ J` are most independent, and whether the sweeps converged."""
    return joint_diagonaliser(cumulant_matrices(y), max_sweeps=max_sweeps)
