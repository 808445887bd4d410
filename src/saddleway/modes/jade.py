"""JADE (Cardoso and Souloumiac 1993): the rotation that best diagonalises all fourth-order cumulant matrices."""

import numpy as np

from saddleway.parallel import current, kernel, spread, summing_kernel
from saddleway.store import Array

BLOCK = 2048
"""Frames whose products are formed at a time, so that they stay in the cache."""
TASK = 4 * BLOCK


def cumulant_matrices(y: Array, later: Array | None = None) -> Array:
    """The cumulants κ_ijkl of white, centred rows `y`, as a square array with a row for each i ≤ j.

    Column k ≤ l is one matrix, weighted by √2 if k ≠ l. With `later`, indices k and l refer to those rows instead.
    """
    n, m = y.shape
    if current().device == "cuda" and later is None:
        from saddleway.metrics import cuda

        moments = cuda.fourth_moments(y)
    else:
        tasks = [(y[at : at + TASK], later if later is None else later[at : at + TASK]) for at in range(0, n, TASK)]
        moments = sum(spread(_fourth_moments, tasks, "Cumulants"), np.zeros(1))
    lagged = np.eye(m) if later is None else y.T.astype(float) @ later / n
    i, j = np.triu_indices(m)
    gaussian = np.outer(i == j, i == j) + lagged[i][:, i] * lagged[j][:, j] + lagged[i][:, j] * lagged[j][:, i]
    return (moments / n - gaussian) * np.where(i == j, 1, np.sqrt(2))


def _fourth_moments(task: tuple[Array, Array | None]) -> Array:
    """ZᵀZ, where Z holds every product y_i y_j of a frame."""
    y, later = task
    total = np.zeros((y.shape[1] * (y.shape[1] + 1) // 2,) * 2)
    for start in range(0, len(y), BLOCK):
        now = _products(y[start : start + BLOCK].T.astype(np.float32, "C"))
        then = now if later is None else _products(later[start : start + BLOCK].T.astype(np.float32, "C"))
        total += now @ then.T
    return total


@kernel
def _products(columns: Array) -> Array:
    m, n = columns.shape
    products, row = np.empty((m * (m + 1) // 2, n), np.float32), 0
    for i in range(m):
        for j in range(i, m):
            for t in range(n):
                products[row, t] = columns[i, t] * columns[j, t]
            row += 1
    return products


def joint_diagonaliser(matrices: Array, tolerance: float = 1e-4, max_sweeps: int = 200) -> tuple[Array, bool]:
    """The rotation that best diagonalises symmetric matrices, given as from `cumulant_matrices`, by Jacobi sweeps.

    Also says whether a sweep turned by less than `tolerance` radians. Among nearly Gaussian directions that can take
    hundreds of sweeps, and the rotation there means nothing.
    """
    m = int(np.sqrt(2 * len(matrices)))
    place = np.zeros((m, m), np.int64)
    place[np.triu_indices(m)] = np.arange(len(matrices))
    rotation = np.eye(m)
    converged = _sweep(
        np.array(matrices, np.float32, order="C"), np.maximum(place, place.T), rotation, tolerance, max_sweeps
    )
    return rotation, converged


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
