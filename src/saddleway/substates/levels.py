"""Which level of the hierarchy to work at."""

import numpy as np

from saddleway.metrics import group_means, group_sums, nearest
from saddleway.parallel import thread_map
from saddleway.runs import Runs, spaced
from saddleway.store import Array
from saddleway.substates.hierarchy import Hierarchy

MOST_SUBSTATES = 150
"""No level with more substates is chosen by default."""
MOST_MODELLED = 1500
"""No level with more substates can be used, since each gets its own dynamical model."""
TIME_BLOCKS = 40
"""The points are cut into this many consecutive blocks for cross-validation."""


def held_out_scores(points: Array, hierarchy: Hierarchy) -> tuple[Array, Array]:
    """Cross-validate each level of a hierarchy as a Gaussian mixture.

    Alternate blocks of time are scored under one Gaussian per substate, fitted on the blocks between.

    Parameters
    ----------
    points
        What the hierarchy was built on, in order of time; shape (n, modes).

    Returns
    -------
    scores, errors
        For each level, the mean log-likelihood per point in nats, and the standard error of its difference from the
        best level's. Both are NaN for levels too fine to use.
    """
    rows = spaced(len(points), 20_000)
    block = np.arange(len(rows)) * min(TIME_BLOCKS, len(rows)) // len(rows)
    usable = [size <= min(MOST_SUBSTATES, max(len(points) / 15, 2)) for size in hierarchy.sizes]

    def score(level: int) -> Array:
        own, labels, values = points[rows], hierarchy.labels(level)[rows], np.zeros(len(rows))
        for tested in (block % 2 == 0, block % 2 == 1):
            values[tested] = _log_likelihood(own[~tested], labels[~tested], own[tested])
        return np.bincount(block, values) / np.bincount(block)

    by_block = np.full((len(usable), block.max() + 1), np.nan)
    by_block[usable] = thread_map(score, np.flatnonzero(usable).tolist())
    scores = by_block.mean(axis=1)
    return scores, (by_block - by_block[np.nanargmax(scores)]).std(axis=1) / np.sqrt(block.max() + 1)


def _log_likelihood(train: Array, labels: Array, test: Array) -> Array:
    """The log-likelihood of each row of `test` under a Gaussian mixture fitted on `train` and its `labels`.

    The components share the shape of their covariance, and each has its own centre and scale.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    d, centres = train.shape[1], group_means(train, labels, len(sizes))
    residuals = train - centres[labels]
    variances, axes = np.linalg.eigh((residuals.T @ residuals + np.eye(d)) / (len(train) - len(sizes) + 1))
    white = axes / np.sqrt(variances)
    scales = (np.bincount(labels, np.square(residuals @ white).mean(axis=1)) + 10) / (sizes + 9) * (1 + 1 / sizes)
    test, centres = (test @ white).astype(np.float32), (centres @ white).astype(np.float32)
    squared = np.square(test).sum(axis=1)[:, None] - 2 * test @ centres.T + np.square(centres).sum(axis=1)
    terms = (np.log(sizes / len(train)) - d / 2 * np.log(scales)).astype("f4") - squared / (2 * scales).astype("f4")
    top = terms.max(axis=1)
    return top + np.log(np.exp(terms - top[:, None]).sum(axis=1)) - np.log(2 * np.pi * variances).sum() / 2


def best_level(scores: Array, errors: Array) -> int:
    """The coarsest level within one standard error of the best, given the two arrays from `held_out_scores`."""
    return int(np.flatnonzero(scores >= np.nanmax(scores) - errors - 0.01)[-1])


def central_points(points: Array, labels: Array) -> Array:
    """For each label, the index of its point nearest to its mean. `points` has shape (n, d) and `labels` (n,)."""
    sums, sizes = group_sums(points, labels, labels.max() + 1)
    distances = np.square(points - (sums / np.maximum(sizes, 1)[:, None])[labels]).sum(axis=1)
    order = np.lexsort((distances, labels))
    return order[np.minimum(np.searchsorted(labels[order], np.arange(len(sizes))), len(order) - 1)]


def reach_scores(points: Array, hierarchy: Hierarchy, w: Array, runs: Runs) -> Array:
    """The paper's measure for each level: the share of `points` within one step of the nearest substate's centre.

    One step is the mean plus three standard deviations of the distance between successive rows of `w` within `runs`.
    """
    rows = runs.lagged(1, 100_000)
    steps = np.linalg.norm(w[rows + 1] - w[rows], axis=1) if len(rows) else np.zeros(1)
    centres = (points[central_points(points, hierarchy.labels(level))] for level in range(len(hierarchy.levels)))
    return np.array([np.mean(nearest(points, own)[1] <= steps.mean() + 3 * steps.std()) for own in centres])


def papers_level(reach: Array) -> int:
    """The coarsest level that has 99.7% of its points within reach; the finest if none has."""
    return int(max(np.flatnonzero(reach >= 0.997), default=0))


def finest_usable(hierarchy: Hierarchy) -> int:
    """The first level with few enough substates to give each its own model."""
    return int(np.argmax(np.array(hierarchy.sizes) <= MOST_MODELLED))
