"""Minimum spanning trees, by Prim's algorithm: over all pairs or, in few dimensions, through nested boxes."""

import heapq

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from saddleway.metrics import as_points, distances_to_columns, is_packed
from saddleway.metrics.lanes import WIDTH, at_most, lane, least, load, lowest_bit, smallest, splat
from saddleway.parallel import kernel
from saddleway.store import Array

BOXES_FROM = 14_000
"""Boxes pay from about this many points, and half as many again for each dimension."""
FARTHEST = np.finfo(np.float32).max


def spanning_tree(points: ArrayLike) -> tuple[Array, Array]:
    """The edges, of shape (n − 1, 2), and the lengths of a minimum spanning tree. Memory is linear in n."""
    points = as_points(points)
    if is_packed(points) or len(points) < BOXES_FROM * 1.5 ** min(points.shape[1], 30):
        edges, lengths = _prim(points.T.copy(), len(points))
        return edges, lengths if is_packed(points) else np.sqrt(lengths)
    names, low, high = _nested_boxes(points)
    edges, lengths = _prim_in_boxes(low, high, len(names), len(points))
    return names[edges], np.sqrt(lengths)


@kernel
def _prim(columns: Array, n: int) -> tuple[Array, Array]:
    """Points not yet in the tree are kept in the first columns, each with the one of the tree that is `nearest`."""
    edges, lengths = np.empty((n - 1, 2), np.int32), np.empty(n - 1, np.float32)
    names, nearest = np.arange(n), np.zeros(n, np.int32)
    reach, new = np.full(n, np.inf, np.float32), np.empty(n, np.float32)
    point, joined = np.empty(len(columns), columns.dtype), 0
    reach_bits = reach.view(np.int32)  # floats that are not negative sort as their bits do
    for left in range(n - 1, 0, -1):
        newest = np.int32(names[joined])
        for axis in range(len(point)):
            point[axis], columns[axis, joined] = columns[axis, joined], columns[axis, left]
        names[joined], nearest[joined], reach[joined] = names[left], nearest[left], reach[left]
        distances_to_columns(point, columns, left, new)
        for j in range(left):
            is_nearer = new[j] <= reach[j]
            nearest[j], reach[j] = newest if is_nearer else nearest[j], new[j] if is_nearer else reach[j]
        best = 2**63 - 1
        for j in range(left):  # a minimum of integers is vectorised, and `argmin` is not
            best = min(best, int(np.int64(reach_bits[j])) << 32 | j)
        joined = best & 0xFFFFFFFF
        edges[left - 1, 0], edges[left - 1, 1], lengths[left - 1] = nearest[joined], names[joined], reach[joined]
    return edges, lengths


def _nested_boxes(points: Array) -> tuple[Array, Array, Array]:
    """The point in each slot (−1 if none), and the two corners of every box as columns.

    The first boxes are the slots themselves. Box `len(slots) + k` encloses group k, where groups are `WIDTH` boxes in a
    row. The last group holds everything. An empty box has its low corner at infinity.
    """
    bounds = np.array([0, len(points)])
    while np.diff(bounds).max() > WIDTH:  # where the k-d tree has cut
        bounds = np.sort(np.r_[bounds, (bounds[:-1] + bounds[1:]) // 2])
    places, order = bounds[:-1, None] + np.arange(WIDTH), KDTree(points, WIDTH, compact_nodes=False).indices
    names = np.where(places < bounds[1:, None], order.take(places, mode="clip"), -1).ravel().astype(np.int32)
    corners = []
    for empty, enclose in ((np.inf, np.minimum), (-np.inf, np.maximum)):
        levels = [np.where(names < 0, np.float32(empty), points.T[:, names])]
        while (size := levels[-1].shape[1]) > WIDTH:
            level = enclose.reduceat(levels[-1], np.arange(0, size, WIDTH), axis=1)
            levels.append(np.pad(level, ((0, 0), (0, -level.shape[1] % WIDTH)), constant_values=empty))
        corners.append(np.ascontiguousarray(np.hstack(levels)))
    return names, corners[0], corners[1]


@kernel
def _prim_in_boxes(low: Array, high: Array, n_slots: int, n: int) -> tuple[Array, Array]:
    """Each point of the tree waits in a heap with its nearest point outside, and looks again if that one has joined.

    A point that joins is emptied from `low`, and stays in `high`. (Bentley and Friedman 1978)
    """
    edges, lengths = np.empty((n - 1, 2), np.int32), np.empty(n - 1, np.float32)
    groups, gaps = np.empty(16 * WIDTH, np.int64), np.empty(16 * WIDTH, np.float32)
    waiting, newest = [(np.float32(np.inf), 0, 0)], 0
    for edge in range(n - 1):
        box, low[0, newest] = newest, np.inf
        while not at_most(load(low, box - box % WIDTH), splat(FARTHEST)):  # its whole group is empty
            box = n_slots + box // WIDTH
            low[0, box] = np.inf
        length, other = _nearest_outside(newest, low, high, n_slots, groups, gaps)
        heapq.heappush(waiting, (length, newest, other))
        while low[0, waiting[0][2]] == np.inf:
            length, other = _nearest_outside(waiting[0][1], low, high, n_slots, groups, gaps)
            heapq.heapreplace(waiting, (length, waiting[0][1], other))
        lengths[edge], edges[edge, 0], newest = waiting[0]
        edges[edge, 1] = newest
    return edges, lengths


@kernel
def _nearest_outside(
    slot: int, low: Array, high: Array, n_slots: int, groups: Array, gaps: Array
) -> tuple[np.float32, int]:
    """Depth first, nearest box first. `groups` and their squared `gaps` are the stack."""
    n_boxes, best, found, top = low.shape[1], FARTHEST, slot, 1
    groups[0], gaps[0] = n_boxes // WIDTH - 1, 0
    while top:
        top -= 1
        if gaps[top] >= best:
            continue
        first, squared = WIDTH * groups[top], splat(0)
        for axis in range(len(low)):
            x, at = splat(high[axis, slot]), axis * n_boxes + first
            gap = least(least(x - load(low, at), load(high, at) - x), splat(0))
            squared = squared + gap * gap
        closest = smallest(squared)
        if closest >= best:
            continue
        nearest = lowest_bit(at_most(squared, splat(closest)))
        if first < n_slots:
            best, found = closest, first + nearest
            continue
        others = at_most(squared, splat(best)) ^ (1 << nearest)
        while others:
            groups[top], gaps[top] = first + lowest_bit(others) - n_slots, lane(squared, lowest_bit(others))
            top, others = top + 1, others & (others - 1)
        groups[top], gaps[top] = first + nearest - n_slots, closest
        top += 1
    return best, found
