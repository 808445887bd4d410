"""Sparse graphs that stay sparse and connected."""

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from saddleway.metrics import nearest
from saddleway.parallel import for_blocks, kernel
from saddleway.runs import sampled
from saddleway.store import Array


def neighbour_graph(points: Array, n_neighbours: int) -> csr_array:
    """The connected nearest-neighbour graph of distinct `points`, of shape (n, d), as a symmetric (n, n) matrix.

    C_ij is 1 if either point is among the other's `n_neighbours` nearest, or if i = j. Separate components are joined
    by links of weight 0.01 or less.
    """
    n = len(points)
    found, reach = nearest(points, points, min(n_neighbours + 1, n))
    links = csr_array((np.ones(found.size), found.ravel(), np.arange(n + 1) * found.shape[1]), (n, n))
    links = ((links + links.T + diags_array(np.ones(n))) > 0).astype(float)
    n_parts, part = connected_components(links, directed=False)
    if n_parts == 1:
        return links
    # Join the parts by a spanning tree of their centres, each link between the two parts' nearest points. The wider
    # the gap the weaker the link, so that parts merge last, and the most distant ones last of all.
    members = np.split(np.argsort(part, kind="stable"), np.cumsum(np.bincount(part))[:-1])
    centres = np.array([points[own].mean(axis=0) for own in members])
    pairs, gaps = [], []
    for a, b in zip(*_tree(centres), strict=True):
        ours, theirs = (sampled(own, 2000) for own in (members[a], members[b]))
        indices, distances = nearest(points[ours], points[theirs])
        pairs.append((ours[distances.argmin()], theirs[indices[distances.argmin(), 0]]))
        gaps.append(distances.min())
    weights = 0.01 * np.clip(np.median(reach[:, -1]) / np.array(gaps, float), 1e-3, 1) ** 2
    bridges = coo_array((weights, np.transpose(pairs)), (n, n))
    return csr_array(links + bridges + bridges.T)


def _tree(centres: Array) -> tuple[Array, Array]:
    n = len(centres)
    found, distances = nearest(centres, centres, min(n, 16))
    graph = csr_array((distances.ravel() + 1e-9, found.ravel(), np.arange(n + 1) * found.shape[1]), (n, n))
    # Should near centres not join up, link the first of each group to the next.
    firsts = np.unique(connected_components(graph, directed=False)[1], return_index=True)[1]
    chain = coo_array((np.ones(len(firsts) - 1), (firsts[:-1], firsts[1:])), (n, n))
    return _spanning_tree(graph + chain).nonzero()


def _spanning_tree(graph: csr_array) -> csr_array:
    """The minimum spanning tree. Before 1.17.1, SciPy takes only 32-bit indices."""
    narrow = csr_array((graph.data, graph.indices.astype(np.int32), graph.indptr.astype(np.int32)), graph.shape)
    return csr_array(minimum_spanning_tree(narrow))


def normalised(matrix: csr_array) -> csr_array:
    """Rows scaled to sum to one."""
    scales = np.repeat(1 / np.maximum(matrix.sum(axis=1, dtype=float), 1e-300), np.diff(matrix.indptr))
    return csr_array((matrix.data * scales, matrix.indices.copy(), matrix.indptr), matrix.shape)


def pruned_product(first: csr_array, second: csr_array, keep: int) -> csr_array:
    """`first @ second` with only the `keep` largest entries of each row, never holding the others."""
    n, keep = first.shape[0], min(keep, second.shape[1])
    columns, values = np.zeros((n, keep), np.int32), np.zeros((n, keep), np.float32)
    a, b = (
        (one.indptr.astype(np.int64), one.indices.astype(np.uint32), one.data.astype(np.float32))
        for one in (first, second)
    )
    size = max(256, n // 64)
    for_blocks(lambda rows: _multiply(*a, *b, second.shape[1], rows.start, columns[rows], values[rows]), n, size)
    filled = values > 0
    return csr_array((values[filled], columns[filled], np.r_[0, np.cumsum(filled.sum(axis=1))]), (n, second.shape[1]))


def largest_entries(matrix: csr_array, keep: int) -> csr_array:
    """Only the `keep` largest entries of each row."""
    return pruned_product(matrix, csr_array(diags_array(np.ones(matrix.shape[1]))), keep)


@kernel
def _multiply(
    a_rows: Array,
    a_columns: Array,
    a_values: Array,
    b_rows: Array,
    b_columns: Array,
    b_values: Array,
    width: int,
    start: int,
    columns: Array,
    values: Array,
) -> None:
    sums, touched, sizes = np.zeros(width, np.float32), np.empty(width + 1, np.uint32), np.empty(width, np.float32)
    keep = columns.shape[1]
    for row in range(len(columns)):
        n = 0
        for a in range(a_rows[start + row], a_rows[start + row + 1]):
            middle, factor = a_columns[a], a_values[a]
            for b in range(np.uint64(b_rows[middle]), np.uint64(b_rows[middle + 1])):
                touched[np.uint64(n)] = column = b_columns[b]
                n += sums[column] == 0
                sums[column] += factor * b_values[b] + np.float32(1e-30)
        high = np.float32(0)
        for k in range(n):
            sizes[k], sums[touched[k]] = sums[touched[k]], 0
            high = max(high, sizes[k])
        # Bisect, on a logarithmic scale, for a threshold that at most `keep` entries pass.
        low = high * np.float32(1e-12)
        for _ in range(14 if n > keep else 0):
            middle_size, count = np.sqrt(low) * np.sqrt(high), 0
            for k in range(n):
                count += sizes[k] >= middle_size
            low, high = (middle_size, high) if count > keep else (low, middle_size)
        count = 0
        for ties in range(2):  # then fill up with entries at the threshold
            for k in range(n):
                if count < keep and (
                    (sizes[k] < high and (n <= keep or sizes[k] >= low)) if ties else sizes[k] >= high
                ):
                    columns[row, count], values[row, count] = touched[k], sizes[k]
                    count += 1


def thinned(affinity: csr_array, keep: int) -> csr_array:
    """Each node's `keep` strongest links, still connected; what is dropped goes to the diagonal, so degrees stay."""
    if np.diff(affinity.indptr).max() <= keep:
        return affinity
    kept = largest_entries(normalised(affinity), keep)
    if connected_components(kept, directed=False)[0] > 1:
        kept = kept + _spanning_tree(affinity.power(-1))
    thin = csr_array(affinity * ((kept + kept.T) > 0))
    return csr_array(thin + diags_array(np.maximum(affinity.sum(axis=1) - thin.sum(axis=1), 0)))
