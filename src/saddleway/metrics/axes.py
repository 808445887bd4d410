"""The directions in which rows vary most, without forming their covariance."""

import numpy as np

from saddleway.store import Array


def leading_span(rows: Array, n: int, turns: int = 3) -> Array:
    """`n` orthonormal columns that nearly span the leading right singular vectors, by randomised power iteration."""
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], n)).astype(rows.dtype)
    for _ in range(turns):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    return axes


def leading_axes(points: Array, n: int = 32) -> Array:
    """Approximately the first `n` principal axes, as columns, of `points` of shape (rows, d); the identity if d ≤ n."""
    if points.shape[1] <= n:
        return np.eye(points.shape[1], dtype=points.dtype)
    centred = points - points.mean(axis=0)
    axes = leading_span(centred, n + 8)
    projected = centred @ axes
    return axes @ np.linalg.eigh(projected.T @ projected)[1][:, : -n - 1 : -1]
