"""Populations of substates, and the times that a reversible Markov chain between them gives."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from saddleway.metrics import bootstrap, size_ranks
from saddleway.runs import Runs
from saddleway.store import Array


def populations(labels: Array, n: int, runs: Runs, seed: int) -> Array:
    """Each substate's share of the frames and its 95% interval, from resampling runs or long blocks; shape (3, n)."""
    counts = np.array([np.bincount(own, minlength=n) for own in runs.blocks(6).split(labels)], float)
    share, draws = counts.sum(axis=0) / len(labels), bootstrap(counts, np.random.default_rng(seed))
    low, high = np.quantile(draws / draws.sum(axis=1, keepdims=True), [0.025, 0.975], axis=0)
    # So few units make the bootstrap too narrow, by about this much.
    widen = 1 + 2.5 / len(counts)
    return np.clip(
        [share, share - widen * np.maximum(share - low, 0), share + widen * np.maximum(high - share, 0)], 0, 1
    )


def exchanging_groups(transitions: Array, shares: Array) -> Array:
    """A label for each state, shared by all that it can reach; the most populated group is 0."""
    labels = connected_components(transitions > 0, directed=False)[1]
    return size_ranks(np.bincount(labels, shares))[labels]


def first_passage_steps(transitions: Array, groups: Array) -> Array:
    """The mean number of steps from each state to each other; infinite between groups."""
    steps = np.full(transitions.shape, np.inf)
    for group in range(groups.max() + 1):
        own = np.ix_(*[np.flatnonzero(groups == group)] * 2)
        n = len(own[0])
        stationary = np.linalg.solve((np.eye(n) - transitions[own] + 1).T, np.ones(n))
        fundamental = np.linalg.inv(np.eye(n) - transitions[own] + stationary)
        steps[own] = (np.diag(fundamental) - fundamental) / stationary
    return steps
