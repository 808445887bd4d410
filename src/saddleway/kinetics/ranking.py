"""Rank states by the mean of a value of their frames, and find the likeliest path from each to the best."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.special import stdtrit

from saddleway.kinetics.resampling import CONFIDENCE, Resampling
from saddleway.store import Array

FEWEST_BLOCKS = 2.0
"""A group whose frames are in effectively fewer blocks of time than this has no interval."""


class GroupMeans(NamedTuple):
    """The mean of each group with its 95% interval. A limit is NaN where the group was visited too briefly for one."""

    mean: Array
    low: Array
    high: Array
    below_best: Array
    """Whether each group is shown to be below the one with the highest `low`, allowing for the number compared."""


def group_means(
    values: Array, groups: Array, n: int, resampling: Resampling, weights: Array | None = None
) -> GroupMeans:
    """The mean of a value of each row in `n` groups of rows, with the rows' `weights` if they are not equal.

    A rare group lies in few blocks of the `resampling`. Its standard error and degrees of freedom are those of its
    effective number of blocks (Kish 1965), and two groups are compared by Welch's test with Bonferroni's correction.
    """
    rows, blocks = np.arange(len(groups)), resampling.blocks
    weights = np.ones(len(rows)) if weights is None else weights
    sizes = np.bincount(blocks.locate(rows)[0] * n + groups, weights, len(blocks) * n).reshape(-1, n)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.bincount(groups, weights * values, n) / sizes.sum(axis=0)
        replicas = resampling.totals(rows, groups, n, weights * values) / (resampling.weights @ sizes)
        n_blocks = np.square(sizes.sum(axis=0)) / np.square(sizes).sum(axis=0)
        freedom = np.where(n_blocks >= FEWEST_BLOCKS, n_blocks - 1, np.nan)
        variance = replicas.var(axis=0, ddof=1) * (n_blocks + 1) / freedom
        margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(variance)
        best = np.argmax(np.nan_to_num(mean - margin, nan=-np.inf))
        together = variance + variance[best]
        freedom = together**2 / (variance**2 / freedom + variance[best] ** 2 / freedom[best])
        needed = stdtrit(freedom, 1 - (1 - CONFIDENCE) / 2 / max(n - 1, 1)) * np.sqrt(together)
    return GroupMeans(mean, mean - margin, mean + margin, mean[best] - mean > needed)


def likeliest_paths(rates: Array, target: int) -> list[tuple[list[int], float]]:
    """From each state, the path to `target` that carries most of the net reactive flux, and its share of that flux.

    `rates[i, j]` is the rate from state i to state j, and need not obey detailed balance. Loops are not part of a path.
    The path is empty, and its share NaN, where no chain of rates leads to the target.

    Examples
    --------
    >>> rates = np.array([[0, 9, 1], [1, 0, 1], [1, 1, 0]])
    >>> path, share = likeliest_paths(rates, 2)[0]
    >>> path, round(share, 2)
    ([0, 1, 2], 0.82)
    """
    n = len(rates)
    jumps = np.maximum(rates, 0) * ~np.eye(n, dtype=bool)
    jumps = jumps / np.maximum(jumps.sum(axis=1, keepdims=True), 1e-300)
    reaches = np.isfinite(dijkstra(csr_array(jumps.T), indices=target))
    paths = [([target], 1.0) if source == target else ([], np.nan) for source in range(n)]
    for source in np.setdiff1d(np.flatnonzero(reaches), target).tolist():
        free = reaches & ~np.isin(np.arange(n), [source, target])
        green = np.linalg.inv(np.eye(free.sum()) - jumps[np.ix_(free, free)])
        committor, visits = np.eye(n)[target], np.eye(n)[source]
        committor[free], visits[free] = green @ jumps[free, target], jumps[source, free] @ green
        flux = visits[:, None] * jumps * committor
        net = np.maximum(flux - flux.T, 0)
        steps = np.nonzero(net)
        costs = 1e-12 - np.log(net[steps] / net.sum(axis=1)[steps[0]])  # a zero would read as no link
        lengths, before = dijkstra(csr_array((costs, steps), (n, n)), indices=source, return_predecessors=True)
        path = [target]
        while before[path[0]] >= 0:
            path.insert(0, int(before[path[0]]))
        if path[0] == source:
            paths[source] = path, float(np.exp(-lengths[target]))
    return paths
