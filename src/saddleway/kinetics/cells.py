"""Cells: a Voronoi partition of the frames that is fine enough for a Markov model."""

from dataclasses import dataclass

import numpy as np

from saddleway.metrics import group_sums, nearest
from saddleway.parallel import row_blocks, summing_kernel
from saddleway.runs import Runs, sampled
from saddleway.store import Array


@dataclass(frozen=True, kw_only=True)
class Cells:
    """k-means cells, fine enough that a run moves from one to another within a short lag.

    Parameters
    ----------
    most_cells
        There are √frames of them up to this, which balances their width against the counts in each.
    mixed
        The mixing lag is the shortest at which no more than this share of the frames are still in their cell.
    sticky
        A cell that keeps more than this share of its frames over the mixing lag is halved, up to `n_halvings` times. A
        rare state needs several cells for its barrier to be seen.
    dither
        Noise of this width, beside the slowest coordinate's spread of 1, lets identical frames fall in different cells.
    """

    most_cells: int = 160
    mixed: float = 0.3
    sticky: float = 0.6
    n_halvings: int = 2
    dither: float = 0.02

    def fit(self, points: Array, runs: Runs, seed: int) -> tuple[Array, Array, int]:
        """The centres, the cell of each row and the mixing lag, for slow coordinates of shape (frames, d).

        The dither is added in place to `points`, which may be a `working_array`.
        """
        rng = np.random.default_rng(seed)
        for own in row_blocks(len(points)):
            points[own] += self.dither * (rng.random((own.stop - own.start, points.shape[1]), np.float32) - 0.5)
        centres = kmeans(points, min(int(np.sqrt(len(points))), self.most_cells), seed)
        lag = 1
        for halving in range(self.n_halvings + 1):
            while True:
                rows = runs.lagged(lag, 100_000)
                now, later = assign_cells(points[rows], centres), assign_cells(points[rows + lag], centres)
                if halving or np.mean(now == later) <= self.mixed or 6 * lag > runs.typical_length:
                    break
                lag *= 2
            staying = np.bincount(now[now == later], minlength=len(centres)) / (
                np.bincount(now, minlength=len(centres)) + 1
            )
            stickiest = np.argsort(-staying, kind="stable")[: min(np.sum(staying > self.sticky), len(centres) // 8)]
            if halving == self.n_halvings or not len(stickiest):
                break
            halves = [kmeans(points[rows[now == cell]], 2, seed) for cell in stickiest]
            centres = np.vstack([np.delete(centres, stickiest, axis=0), *halves])
        cells = assign_cells(points, centres)
        used = np.zeros(len(centres), bool)
        used[cells] = True
        return centres[used], (np.cumsum(used) - 1).astype(np.int16)[cells], lag


def kmeans(points: Array, n_cells: int, seed: int = 0, *, sample: int = 40_000, iterations: int = 4) -> Array:
    """Centres of at most `n_cells` cells, of shape (cells, d), for real `points` of shape (n, d).

    Parameters
    ----------
    sample
        The evenly spaced rows that are used. A state of 0.1% still has 40 of them.
    iterations
        Of Lloyd's algorithm, after k-means++ seeding (Arthur and Vassilvitskii 2007). A few make the cells compact.
        More would draw the centres away from rare states and barriers, where they are needed.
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
    cells = np.empty(len(points), np.int16)
    for rows in row_blocks(len(points)):
        cells[rows] = nearest(points[rows], centres)[0][:, 0]
    return cells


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
