"""The Markov diffusion hierarchy (Savol et al., section 6.1)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array

from saddleway.errors import require
from saddleway.metrics import as_points, distinct
from saddleway.parallel import kernel
from saddleway.store import Array, Record
from saddleway.substates.graphs import largest_entries, neighbour_graph, normalised, pruned_product, thinned

ENTRIES = 48
"""Entries kept in each row of a diffused matrix."""
OWNERS = 8
"""Substates that may share one point."""
CORE = 0.55
"""The core of a diffused row is its entries above this share of the largest."""


class Level(Record):
    """Which substates own each point, as a sparse matrix. Substates are numbered by falling size."""

    starts: Array
    """The row pointers of the (points, substates) matrix in CSR form."""
    owners: Array
    """Its column indices."""
    shares: Array
    """Its values: probabilities that sum to one in each row."""
    labels: Array
    """The largest owner of each point."""

    @property
    def n_substates(self) -> int:
        return int(self.labels.max()) + 1


class Hierarchy(Record):
    """Ever coarser soft partitions of some points. Level 0 is the finest, and the last has at most two substates."""

    levels: tuple[Level, ...]
    connectivity: Array
    """The neighbour graph C₀, as the number of links between each two of up to 120 consecutive sets of points."""

    @property
    def sizes(self) -> list[int]:
        """The number of substates at each level."""
        return [level.n_substates for level in self.levels]

    def labels(self, level: int) -> Array:
        """The substate of each point."""
        require(0 <= level < len(self.levels), f"There is no level {level}. Levels from 0 have {self.sizes} substates.")
        return self.levels[level].labels

    def ownership(self, level: int) -> csr_array:
        """The probability that each point belongs to each substate; rows sum to one."""
        own = self.levels[level]
        return csr_array((own.shares, own.owners, own.starts), (len(self.labels(level)), own.n_substates), copy=True)

    def parents(self, level: int) -> Array:
        """For each substate, the one of the next level that holds most of its points; 0 at the top."""
        labels = self.labels(level)
        coarser = self.labels(level + 1) if level + 1 < len(self.levels) else 0 * labels
        return csr_array((np.ones(len(labels)), (labels, coarser))).argmax(axis=1).ravel()


@dataclass(frozen=True, kw_only=True)
class MarkovDiffusion:
    """Cluster points by letting a random walk spread over their neighbour graph.

    The paper diffuses for four steps at every level, which stalls once substates are metastable. Here the time is
    doubled until the number of substates has halved, or has stopped falling at a real gap; and no level has under a
    quarter of the nodes of the one before.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> wells = np.concatenate([rng.normal(centre, 1, (300, 2)) for centre in (0, 20, 40)])
    >>> 3 in MarkovDiffusion().fit(wells).sizes
    True
    """

    n_neighbours: int = 6

    def fit(self, points: ArrayLike) -> Hierarchy:
        """The hierarchy of points of shape (n, d). Identical points count as one, so twins cannot cut the graph."""
        points = as_points(points)
        first, kind = distinct(points)
        affinity = neighbour_graph(points[first], self.n_neighbours)
        bins = min(120, len(first))
        links = (first[ends] * bins // len(points) for ends in affinity.nonzero())
        connectivity = np.bincount(next(links) * bins + next(links), minlength=bins**2).reshape(bins, bins)
        ownership = csr_array(diags_array(np.ones(len(first))))
        levels: list[Level] = []
        while not levels or levels[-1].n_substates > 2:
            stationary = affinity.sum(axis=1) / affinity.sum()
            step = _coarsen(normalised(affinity), stationary)
            affinity = thinned(_next_affinity(affinity / affinity.sum(), stationary, step), ENTRIES)
            ownership = normalised(pruned_product(ownership, step, OWNERS))
            level = _level(ownership[kind])
            if not levels or level.n_substates < levels[-1].n_substates:
                levels.append(level)
        return Hierarchy(tuple(levels), connectivity)


def _coarsen(walk: csr_array, stationary: Array) -> csr_array:
    """The ownership of each node by fewer nodes, of shape (n, fewer)."""
    chosen, kernels = _kernels(walk, stationary)
    # O_ij ∝ K_ij q_j with q ∝ Kᵀπ. Updating K and q from this O gives Kq = π exactly, so one step of EM is all.
    ownership = csr_array(kernels.T @ diags_array(kernels @ stationary))
    while (unowned := ownership.sum(axis=1) == 0).any():  # every node needs some kernel: take the neighbours'
        from_neighbours = diags_array(unowned.astype(float)) @ walk @ ownership
        assert from_neighbours.count_nonzero(), "the graph has come apart"
        ownership = normalised(ownership + from_neighbours)
    # A chosen node keeps at least half of itself, or a few hubs would soon be everyone's largest owner.
    selves = csr_array((np.ones(len(chosen)), (chosen, np.arange(len(chosen)))), ownership.shape)
    return normalised(largest_entries(normalised(ownership) + selves, OWNERS))


def _next_affinity(affinity: csr_array, stationary: Array, ownership: csr_array) -> csr_array:
    """Oᵀ diag(π) O, and any link that pruning has lost from it, so that the graph stays connected."""
    shared = csr_array(ownership.T @ diags_array(stationary) @ ownership)
    owner, links = _largest(ownership), affinity.tocoo()
    direct = csr_array((links.data, (owner[links.row], owner[links.col])), shared.shape)
    return csr_array(shared + (direct - direct * (shared > 0)))


def _largest(matrix: csr_array) -> Array:
    """The column of each row's largest entry."""
    largest = np.maximum.reduceat(matrix.data, matrix.indptr[:-1])
    at_peak = np.flatnonzero(matrix.data == np.repeat(largest, np.diff(matrix.indptr)))
    return matrix.indices[at_peak[np.searchsorted(at_peak, matrix.indptr[:-1])]]


def _kernels(walk: csr_array, stationary: Array) -> tuple[Array, csr_array]:
    """Between a quarter and a half of the nodes, and their rows of the diffused walk."""
    n, order = len(stationary), np.argsort(-stationary.round(14), kind="stable")
    shorter, longer, counts = walk, walk, []
    for doublings in range(1, 40):
        shorter, longer = longer, normalised(pruned_product(longer, longer, ENTRIES))
        if doublings == 1 and n > 1000:  # the paper's four steps are the least that thins a fine graph
            continue
        chosen = _choose(longer.indptr.astype(int), longer.indices.astype(int), longer.data.astype(float), order)
        counts.append(len(chosen))
        at_gap = len(counts) >= 4 and counts[-4] == counts[-1] < (n if n < 30 else 0.8 * n)
        if len(chosen) <= max(n * (0.5 if n > 20 else 0.7), 1) or at_gap:
            break
    else:  # pruning has shut the walkers in
        chosen, shorter = order[: max(n // 2, 1)], walk
    fewest = max(n // 4, min(n - 1, 2))
    if len(chosen) < fewest:  # the walk mixed all at once: keep also the nodes that hold their walkers best
        hold = stationary * walk.diagonal() / (1.01 - walk.diagonal())
        hold[chosen] = np.inf
        chosen = np.argsort(-hold, kind="stable")[:fewest]
    return chosen, shorter[chosen]


@kernel
def _choose(starts: Array, columns: Array, values: Array, order: Array) -> Array:
    """Accept a row if little of its core is covered yet; then visit the nodes still uncovered, more leniently."""
    covered, chosen, n = np.zeros(len(order), np.bool_), np.empty(len(order), np.int64), 0
    taken = np.zeros(len(order), np.bool_)
    for allowed in (0.4, 0.75):
        for node in order:
            if taken[node] or (allowed > 0.5 and covered[node]):
                continue
            peak = size = overlap = 0.0
            for k in range(starts[node], starts[node + 1]):
                peak = max(peak, values[k])
            for k in range(starts[node], starts[node + 1]):
                size += values[k] > CORE * peak
                overlap += values[k] > CORE * peak and covered[columns[k]]
            if overlap < allowed * size:
                taken[node], chosen[n], n = True, node, n + 1
                for k in range(starts[node], starts[node + 1]):
                    covered[columns[k]] |= values[k] > CORE * peak
    return chosen[:n]


def _level(ownership: csr_array) -> Level:
    """Keep the substates that are some point's largest owner."""
    labels = _largest(ownership)
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")
    kept = normalised(ownership[:, order[: np.count_nonzero(sizes)]])
    return Level(kept.indptr, kept.indices, kept.data.astype(np.float32), np.argsort(order).astype(np.int32)[labels])
