"""Shares, rates and free energies, with 95% intervals that count events and runs, never frames."""

import numpy as np
from scipy.special import gammaincinv

from saddleway.metrics import bootstrap
from saddleway.runs import Runs
from saddleway.store import Array

Z = 1.96
ENOUGH_RUNS = 8
"""With fewer runs than this their spread says little, and events are resampled instead."""


def effective_count(weights: Array) -> float:
    """How many equal events the weighted ones are worth (Kish)."""
    return float(weights.sum() ** 2 / max(np.square(weights).sum(), 1e-300))


def wilson(share: Array, n: Array) -> tuple[Array, Array]:
    """The 95% interval of a share seen in `n` independent events."""
    middle = share + Z**2 / (2 * n)
    half = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    return np.clip((middle - half) / (1 + Z**2 / n), 0, share), np.clip((middle + half) / (1 + Z**2 / n), share, 1)


def route_shares(
    routes: Array, n_routes: int, weights: Array, run: Array, doubt: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Each route's share of the events, and its interval.

    The interval is Wilson's, widened where runs disagree more than independent events would, and by `doubt`, the
    variance that comes from where the boundaries between routes were drawn.
    """
    run = np.unique(run, return_inverse=True)[1]
    sums = np.zeros((run.max() + 1, n_routes))
    np.add.at(sums, (run, routes), weights)
    share, n = sums.sum(axis=0) / max(sums.sum(), 1e-300), max(effective_count(weights), 1e-9)
    variance = binomial = share * (1 - share) / n
    if len(sums) >= ENOUGH_RUNS:
        draws = bootstrap(sums, rng)
        draws /= np.maximum(draws.sum(axis=1, keepdims=True), 1e-300)
        variance = np.maximum(binomial, draws.var(axis=0) * len(sums) / (len(sums) - 1))
    worth = np.where(binomial > 0, n * binomial / np.maximum(variance + doubt, 1e-300), n)
    return share, *wilson(share, worth)


def share_shift(first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    """`second` minus `first`, each as from `route_shares`, with Newcombe's interval."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    return b - a, b - a - np.hypot(b - b_low, a_high - a), b - a + np.hypot(b_high - b, a - a_low)


def rate(weights: Array, run: Array, waiting: Array, rng: np.random.Generator) -> tuple[float, float, float]:
    """Events per unit of waiting time, and its interval: Poisson's, widened where runs disagree.

    `weights` and `run` describe the events; `waiting` is each run's time since it was last in the starting state.
    """
    if not waiting.sum():
        return np.nan, np.nan, np.nan
    if not weights.sum():
        return 0.0, 0.0, float(gammaincinv(1, 0.975) / waiting.sum())
    value, n = weights.sum() / waiting.sum(), effective_count(weights)
    if np.count_nonzero(waiting) >= ENOUGH_RUNS:
        draws = bootstrap(np.column_stack([np.bincount(run, weights, len(waiting)), waiting])[waiting > 0], rng)
        n = min(n, value**2 / max(np.var(draws[:, 0] / draws[:, 1]), 1e-300))
    return value, value * gammaincinv(n, 0.025) / n, value * gammaincinv(n + 1, 0.975) / n


def free_energy(progress: Array, weights: Array | None, runs: Runs, edges: Array, rng: np.random.Generator) -> Array:
    """−ln of the population between each two `edges`, in kT above its lowest, with an interval; shape (3, bins)."""

    def histogram(rows: slice) -> Array:
        bins = np.clip((progress[rows] - edges[0]) / (edges[1] - edges[0]), 0, len(edges) - 2).astype(np.intp)
        return np.bincount(bins, weights if weights is None else weights[rows], len(edges) - 1)

    sums = np.array([histogram(rows) for rows in runs.blocks(16).slices()], float)
    total, draws = sums.sum(axis=0), bootstrap(sums, rng)
    draws *= total.sum() / np.maximum(draws.sum(axis=1, keepdims=True), 1e-300)
    populations = np.array([total, *np.quantile(draws, [0.975, 0.025], axis=0)]) / total.max()
    return np.log(1 / np.where(populations > 0, populations, np.nan))
