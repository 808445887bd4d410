"""Cut the kinetic model's cells until one Gaussian describes each."""

from dataclasses import dataclass

import numpy as np

from saddleway.parallel import thread_map
from saddleway.runs import sampled
from saddleway.store import Array


@dataclass(frozen=True, kw_only=True)
class CellSplitting:
    """A kinetic cell sees only the slow coordinates, so it can hold two parallel channels and the void between them.

    A cell is cut across its longest axis if two Gaussians along that axis are likelier than one.

    Parameters
    ----------
    least_gain
        In log-likelihood per frame. Cutting a Gaussian gives −0.19, a uniform distribution 0, and two equal wells
        four widths apart 0.2.
    fewest_frames
        In each part. Fewer would not give its spread.
    most_rounds
        Of cutting. A cell has at most 2 to this power parts.
    sample
        The most frames of a cell that are used to place the cut.
    """

    least_gain: float = 0.1
    fewest_frames: int = 8
    most_rounds: int = 3
    sample: int = 600

    def fit(self, points: Array, cells: Array) -> tuple[Array, Array]:
        """The part that each of `points`, of shape (frames, d), is in; and the one of `cells` that each part is of."""
        found = thread_map(lambda rows: self._parts(points, rows, self.most_rounds), members(cells, cells.max() + 1))
        labels = np.empty(len(points), np.int16)
        for number, rows in enumerate(rows for parts in found for rows in parts):
            labels[rows] = number
        return labels, np.repeat(np.arange(len(found)), list(map(len, found)))

    def _parts(self, points: Array, rows: Array, rounds: int) -> list[Array]:
        if not rounds or len(rows) < 2 * self.fewest_frames:
            return [rows]
        sample = points[sampled(rows, self.sample)].astype(float)
        axis = np.linalg.eigh(np.atleast_2d(np.cov(sample, rowvar=False)))[1][:, -1]
        gain, cut = self._best_cut(np.sort(sample @ axis))
        if not gain > self.least_gain:
            return [rows]
        above = points[rows] @ axis > cut
        return [part for side in (~above, above) for part in self._parts(points, rows[side], rounds - 1)]

    def _best_cut(self, values: Array) -> tuple[float, float]:
        """The gain and the place of the best cut through ascending `values`."""
        n, spread = len(values), values.std()
        if spread < 1e-4:
            return 0.0, 0.0
        scores, below = (values - values.mean()) / spread, np.arange(self.fewest_frames, n - self.fewest_frames + 1)
        gain = np.zeros(len(below))
        for ordered, size in ((scores, below), (scores[::-1], n - below)):
            variance = np.cumsum(ordered**2)[size - 1] / size - (np.cumsum(ordered)[size - 1] / size) ** 2
            # As if one more frame had the whole cell's variance, so that a few frames that lie close gain nothing.
            gain += size / n * (np.log(size / n) - np.log(variance + 1 / size) / 2)
        gain[values[below] - values[below - 1] < 1e-6 * spread] = -np.inf  # equal values stay together
        best = below[gain.argmax()]
        return gain.max(), (values[best - 1] + values[best]) / 2


def members(labels: Array, n: int) -> list[Array]:
    """The indices that have each of the `n` labels."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=n))[:-1])
