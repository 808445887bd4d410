"""Single-linkage clusters from a minimum spanning tree (Yao et al., section 2.2.3)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from saddleway.mapper.trees import spanning_tree
from saddleway.metrics import as_points, is_packed
from saddleway.store import Array


@dataclass(frozen=True, kw_only=True)
class SingleLinkage:
    """Cut the spanning tree at a gap in the histogram of its edges, and drop small components.

    Parameters
    ----------
    n_bins
        The paper's k.
    longest
        The paper's p: the gap is looked for among this share of the edges.
    prune
        The paper's q: components of at most this share of the weight are labelled −1.
    """

    n_bins: int = 5
    longest: float = 0.2
    prune: float = 0.02

    def __call__(self, points: Array, weights: Array) -> Array:
        """A label for each of the distinct `points`."""
        points = as_points(points)
        edges, lengths = spanning_tree(points)
        kept = edges[lengths <= self.threshold(lengths, integers=is_packed(points))]
        _, labels = connected_components(coo_array((np.ones(len(kept)), kept.T), (len(points),) * 2), directed=False)
        return np.where(np.bincount(labels, weights)[labels] > self.prune * weights.sum(), labels, -1)

    def threshold(self, lengths: Array, integers: bool = False) -> float:
        """The centre of the first empty bin among those of the longest edges; infinity if there is none."""
        lengths = lengths.astype(float)
        if not len(lengths) or np.ptp(lengths) <= 1e-5 * lengths.max():
            return np.inf
        counts, bounds = np.histogram(lengths, self.n_bins)
        gaps = (counts == 0) & (bounds[1:] > np.quantile(lengths, 1 - self.longest, method="lower"))
        if integers:  # a bin that no integer can fall in is no gap
            gaps &= np.ceil(bounds[:-1]) < bounds[1:]
        return float(bounds[gaps.argmax() :][:2].mean()) if gaps.any() else np.inf
