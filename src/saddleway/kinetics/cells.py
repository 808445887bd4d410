"""Cells: a Voronoi partition of the frames that is fine enough for a Markov model."""

import numpy as np

from saddleway.metrics import group_sums, nearest
from saddleway.parallel import summing_kernel
from saddleway.runs import sampled
from saddleway.store import Array


def kmeans(points: Array, n_cells: int, seed: int = 0, *, sample: int = 40_000, iterations: int = 4) -> Array:
    """Centres of at most `n_cells` cells, of shape (cells, d), for real `points` of shape (n, d).

    Parameters
    ----------
    sample
        The evenly spaced rows that are used. A state of 0.1% still has 40 of them.
    iterations
        Of Lloyd's algorithm, after k-means++ seeding (Arthur and Vassilvitskii 2007). A few make the cells compact. More
        would draw the centres away from rare states and barriers, where they are needed.
    """
    points = np.array(sampled(points, sample), np.float32)
    draws = np.random.default_rng(seed).random(min(n_cells, len(points)))
    centres = points[np.unique(_seed_centres(np.ascontiguousarray(points.T), draws))]
    for _ in range(iterations):
        sums, sizes = group_sums(points, assign_cells(points, centres), len(centres))
        centres = (sums[sizes > 0] / sizes[sizes > 0, None]).astype(np.float32)
    return centres


def assign_cells(points: Array, centres: Array) -> Array:
    """The index of the centre nearest to each point."""
    return nearest(points, centres)[0][:, 0].astype(np.int16)


@summing_kernel
def _seed_centres(columns: Array, draws: Array) -> Array:
    """Each next centre is a point drawn in proportion to its squared distance from those before. Points are columns."""
    n = columns.shape[1]
    chosen, closest = np.zeros(len(draws), np.int64), np.full(n, np.inf, np.float32)
    squared, point = np.empty(n, np.float32), int(draws[0] * n)
    for centre in range(len(draws)):
        chosen[centre] = point
        squared[:] = 0
        for axis in range(len(columns)):
            origin = columns[axis, point]
            for row in range(n):
                squared[row] += (columns[axis, row] - origin) ** 2
        total = 0.0
        for row in range(n):
            closest[row] = min(closest[row], squared[row])
            total += closest[row]
        remaining = total * draws[(centre + 1) % len(draws)]
        for row in range(n):
            remaining -= closest[row]
            if remaining < 0:
                point = row
                break
    return chosen
