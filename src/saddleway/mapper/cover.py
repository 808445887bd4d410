"""Overlapping levels of a filter (Yao et al., section 2.2.2)."""

import numpy as np

from saddleway.errors import require
from saddleway.store import Array


def equal_width_edges(low: float, high: float, n_levels: int, overlap: float) -> Array:
    """Intervals of shape (n_levels, 2) that cover `low` to `high`, each sharing `overlap` of itself with the next."""
    require(n_levels >= 1, f"--levels must be at least 1, not {n_levels}.")
    require(0 <= overlap <= 0.5, f"--overlap is a share from 0 to 0.5, not {overlap}.")
    width = (high - low) / (n_levels - (n_levels - 1) * overlap)
    starts = low + width * (1 - overlap) * np.arange(n_levels)
    return np.column_stack([starts, np.r_[starts[:-1] + width, high]])


def equal_width_levels(values: Array, weights: Array, n_levels: int = 8, overlap: float = 0.25) -> list[Array]:
    """The points in each of `n_levels` equally wide intervals of the filter."""
    edges = equal_width_edges(values.min(), values.max(), n_levels, overlap)
    return [np.flatnonzero((low <= values) & (values <= high)) for low, high in edges]


def equal_size_levels(values: Array, weights: Array, n_levels: int = 8, overlap: float = 0.25) -> list[Array]:
    """The points in each of `n_levels` equally heavy runs of consecutive ranks, lowest filter values first.

    A point of weight w takes up w ranks and is never split: it joins every level that one of its ranks falls in.

    Examples
    --------
    >>> equal_size_levels(np.arange(7.0), np.ones(7), n_levels=2, overlap=0.25)
    [array([0, 1, 2, 3]), array([3, 4, 5, 6])]
    """
    order = np.argsort(values, kind="stable")
    ends = np.cumsum(weights[order])
    starts, slack = ends - weights[order], 1e-9 * ends[-1]
    edges = equal_width_edges(0, ends[-1], n_levels, overlap)
    return [np.sort(order[(ends > low + slack) & (starts < high - slack)]) for low, high in edges]
