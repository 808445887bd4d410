"""Shares, rates and populations by direct counts, with 95% intervals that count events and blocks, never frames."""

import numpy as np
from scipy.special import chdtrc, gammaincinv

from saddleway.kinetics import Resampling
from saddleway.parallel import row_blocks
from saddleway.store import Array

Z = 1.96


def effective_count(weights: Array) -> float:
    """How many equal events the weighted ones are worth (Kish)."""
    return float(weights.sum() ** 2 / max(np.square(weights).sum(), 1e-300))


def wilson(share: Array, n: float, variance: Array) -> tuple[Array, Array]:
    """Wilson's interval of shares seen in `n` events, or in as many fewer as a larger `variance` implies."""
    worth = np.where(share * (1 - share) > 0, np.minimum(n, share * (1 - share) / np.maximum(variance, 1e-300)), n)
    middle = share + Z**2 / (2 * worth)
    half = Z * np.sqrt(share * (1 - share) / worth + Z**2 / (4 * worth**2))
    scale = 1 + Z**2 / worth
    return np.clip((middle - half) / scale, 0, share), np.clip((middle + half) / scale, share, 1)


def route_shares(
    routes: Array, weights: Array, rows: Array, resampling: Resampling, variance: Array, families: Array | None = None
) -> Array:
    """Each route's share of some events, and its interval; shape (3, routes).

    Parameters
    ----------
    routes, weights, rows
        The route, the weight and the first row of each event.
    variance
        For each route, what its uncertain boundaries add to the variance that the events or the blocks give.
    families
        Of each event, if some share ancestors. The events of a family are worth one.
    """
    share = np.bincount(routes, weights, len(variance)) / weights.sum()
    n = effective_count(weights if families is None else np.bincount(families, weights))
    totals = resampling.totals(rows, routes, len(variance), weights)
    sampling = np.maximum(share * (1 - share) / n, np.var(totals / totals.sum(axis=1, keepdims=True), axis=0))
    return np.array([share, *wilson(share, n, sampling + variance)])


def directions_agree(routes: Array, direction: Array, weights: Array, significance: float = 0.01) -> bool:
    """Whether events there and back share out among the routes alike, as they must at equilibrium (a χ² test)."""
    table = np.array([np.bincount(routes, weights * (direction == way), routes.max() + 1) for way in (0, 1)])
    table = table[:, table.any(axis=0)] * effective_count(weights) / weights.sum()
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    if table.shape[1] < 2 or not expected.all():
        return True
    return bool(chdtrc(table.shape[1] - 1, np.sum((table - expected) ** 2 / expected)) > significance)


def share_shift(first: Array, second: Array) -> Array:
    """`second` minus `first`, each as from `route_shares`, with Newcombe's interval."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    return np.array([b - a, b - a - np.hypot(b - b_low, a_high - a), b - a + np.hypot(b_high - b, a - a_low)])


def counted_rate(rows: Array, waiting: Array, resampling: Resampling) -> tuple[float, float, float]:
    """Events per frame of waiting, and its interval: Poisson's, widened where blocks disagree.

    `rows` has the first row of each event. `waiting` is a mask of the rows whose run was last in the state they leave.
    """
    waited = np.array([np.count_nonzero(waiting[block]) for block in resampling.blocks.slices()], float)
    if not waited.any():
        return np.nan, np.nan, np.nan
    if not len(rows):
        return 0.0, 0.0, float(gammaincinv(1, 0.975) / waited.sum())
    rate = len(rows) / waited.sum()
    replicas = resampling.totals(rows, np.zeros(len(rows), int), 1)[:, 0] / (resampling.weights @ waited)
    n = min(len(rows), rate**2 / max(replicas.var(), 1e-300))
    return rate, rate * gammaincinv(n, 0.025) / n, rate * gammaincinv(n + 1, 0.975) / n


def populations(labels: Array, n: int, weights: Array | None, resampling: Resampling) -> Array:
    """The share of the frames, or of their `weights`, that has each of `n` labels, with its interval; shape (3, n)."""
    blocks = resampling.blocks.slices()
    sums = np.array(
        [np.bincount(labels[rows], None if weights is None else weights[rows], n) for rows in blocks], float
    )
    share, replicas = sums.sum(axis=0) / sums.sum(), resampling.weights @ sums
    return np.array([share, *resampling.interval(share, replicas / replicas.sum(axis=1, keepdims=True), "logit")])


def free_energy(progress: Array, weights: Array | None, edges: Array, resampling: Resampling) -> Array:
    """−ln of the population between each two `edges`, in kT above its lowest, with its interval; shape (3, bins)."""
    first, width, bins = np.float32(edges[0]), np.float32(edges[1] - edges[0]), np.empty(len(progress), np.int8)
    for rows in row_blocks(len(progress)):
        bins[rows] = np.clip((progress[rows] - first) / width, 0, len(edges) - 2)
    share, low, high = populations(bins, len(edges) - 1, weights, resampling)
    shares = np.array([share, high, low]) / share.max()
    return np.log(1 / np.where(shares > 0, shares, np.nan))
