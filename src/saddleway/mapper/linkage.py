"""Single-linkage clusters from a minimum spanning tree (Yao et al., section 2.2.3)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from saddleway.metrics import as_points, distances_from, is_packed
from saddleway.metrics.lanes import WIDTH, at_most, least, load, lowest_bit, smallest, splat
from saddleway.parallel import kernel
from saddleway.store import Array


def spanning_tree(points: ArrayLike) -> tuple[Array, Array]:
    """The edges, of shape (n − 1, 2), and the lengths of a minimum spanning tree. Memory is linear in n."""
    points = as_points(points)
    edges, lengths = _prim(points.T.copy())
    return edges, lengths if is_packed(points) else np.sqrt(lengths)


@kernel
def _prim(columns: Array) -> tuple[Array, Array]:
    """Points not yet in the tree are kept at the front of `columns`, so every loop is over contiguous memory."""
    n = columns.shape[1]
    edges, lengths = np.empty((n - 1, 2), np.int32), np.empty(n - 1, np.float32)
    names, nearest = np.arange(n).astype(np.int32), np.zeros(n, np.int32)
    reach, row = np.full(n + WIDTH, np.inf, np.float32), np.empty(n, np.float32)
    point, joined = columns[:, 0].copy(), 0
    for left in range(n - 1, 0, -1):
        newest = names[joined]
        for axis in range(len(columns)):
            point[axis], columns[axis, joined] = columns[axis, joined], columns[axis, left]
        names[joined], nearest[joined], reach[joined] = names[left], nearest[left], reach[left]
        reach[left] = np.inf
        distances_from(point, columns, row[:left])
        for j in range(left):
            closer = row[j] < reach[j]
            nearest[j] = newest if closer else nearest[j]
            reach[j] = row[j] if closer else reach[j]
        joined = _first_smallest(reach, left)
        edges[left - 1, 0], edges[left - 1, 1], lengths[left - 1] = nearest[joined], names[joined], reach[joined]
    return edges, lengths


@kernel
def _first_smallest(values: Array, n: int) -> int:
    """`values[:n].argmin()`, vectorised. The 16 values after those must be infinite."""
    lanes = splat(np.inf)
    for start in range(0, n, WIDTH):
        lanes = least(lanes, load(values, start))
    low, start = splat(smallest(lanes)), 0
    while not at_most(load(values, start), low):
        start += WIDTH
    return start + lowest_bit(at_most(load(values, start), low))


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
