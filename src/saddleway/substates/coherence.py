"""Whether substates are energetically coherent (Savol et al., section 5.1), beside three controls."""

import numpy as np
from pandas import DataFrame

from saddleway.metrics import nearest
from saddleway.runs import Runs, sampled
from saddleway.store import Array
from saddleway.substates.hierarchy import MarkovDiffusion


def variance_explained(labels: Array, values: Array) -> float:
    """The adjusted R² of `values` on the clusters `labels`, both of shape (n,).

    It is about 0 for random clusters, and NaN if the values are constant or no more than the clusters.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    residuals = values - (np.bincount(labels, values) / np.bincount(labels))[labels]
    freedom = len(values) - labels.max() - 1
    return float(1 - residuals @ residuals / freedom / values.var(ddof=1)) if freedom > 0 and values.var() else np.nan


def energy_coherence(energy: Array, labels: Array, w: Array, vectors: Array, runs: Runs, seed: int) -> DataFrame:
    """The energy variance that the substates explain, and that three controls do.

    Frames near in time are near in energy whatever the clusters. The time-shifted control keeps the substates, but
    rolls the energies along each run, so it shows how much that alone, and the differences between runs, explain.

    Parameters
    ----------
    energy, labels
        Each frame's energy in kJ/mol, NaN if unknown, and its substate.
    w, vectors
        The mode coordinates, of shape (frames, modes), and the modes, of shape (features, modes).

    Returns
    -------
    DataFrame
        `partition`, `clusters` and `variance_explained`, with a row each for the substates, the same clustering on
        unwhitened principal components, k-means, and the time-shifted control.
    """
    from sklearn.cluster import KMeans

    known = np.flatnonzero(np.isfinite(energy))
    rows, n = sampled(known, 50_000), labels.max() + 1
    sample = sampled(w, 10_000)
    stretch = np.linalg.cholesky(vectors.T @ vectors).astype(np.float32)  # undoes the whitening
    plain = MarkovDiffusion().fit(sample @ stretch)
    level = int(abs(np.log(np.divide(plain.sizes, n))).argmin())
    centres = KMeans(min(n, len(sample)), n_init=1, max_iter=50, random_state=seed).fit(sample).cluster_centers_
    partitions = {
        "substates": labels[rows],
        "same clustering on unwhitened PCA": plain.labels(level)[nearest(w[rows] @ stretch, sample @ stretch)[0][:, 0]],
        "k-means": nearest(w[rows], centres)[0][:, 0],
    }
    table = {name: (own, variance_explained(own, energy[rows])) for name, own in partitions.items()}
    by_run = np.split(energy[rows], np.searchsorted(rows, runs.bounds[1:-1]))
    shifted = [
        np.concatenate([np.roll(own, int(share * len(own))) for own in by_run]) for share in (0.3, 0.4, 0.5, 0.6, 0.7)
    ]
    table["time-shifted control"] = (
        labels[rows],
        float(np.mean([variance_explained(labels[rows], own) for own in shifted])),
    )
    return DataFrame(
        {
            "partition": list(table),
            "clusters": [len(np.unique(own)) for own, _ in table.values()],
            "variance_explained": [share for _, share in table.values()],
        }
    )
