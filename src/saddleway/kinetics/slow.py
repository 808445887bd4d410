"""Slow coordinates: the linear combinations of the features that keep their value longest."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import ndtri

from saddleway.errors import require
from saddleway.features.base import Features, Featurizer
from saddleway.parallel import row_blocks, thread_map
from saddleway.runs import Runs, sampled
from saddleway.store import Array, Record

BLOCK_VALUES = 2**20
FEWEST_STEPS = 50
"""Fewer steps do not show whether frames follow one another."""


class SlowCoordinates(Record):
    """z = (embed(x) − mean) @ projection, slowest first."""

    featurizer: Featurizer
    mean: Array
    projection: Array
    """Shape (embedded features, coordinates)."""
    autocorrelations: Array
    """Of each coordinate, averaged over the lags."""
    window: int = 1
    """The frames that the coordinates are averaged over before they are put in cells."""

    def transform(self, frames: Array) -> Array:
        """The slow coordinates of a block of frames, of shape (frames, coordinates)."""
        return (self.featurizer.embed(frames) - self.mean) @ self.projection

    def are_consecutive(self, coordinates: Array, runs: Runs) -> bool:
        """Whether new frames follow one another, as those of the fit did, so that they may be averaged in time."""
        rows, slowest = runs.lagged(1, 100_000), coordinates[:, 0]
        if len(rows) < FEWEST_STEPS:
            return False
        return bool(
            np.mean(slowest[rows] * slowest[rows + 1]) > np.mean(slowest[rows] ** 2) * self.autocorrelations[0] / 2
        )


@dataclass(frozen=True, kw_only=True)
class TICA:
    """Time-lagged independent component analysis, with the correlations averaged over many lags.

    Averaging (Lorpaiboon et al. 2020) leaves no lag to choose. The lags double from one frame on, so a coordinate's
    mean autocorrelation grows as the logarithm of its timescale, and a brief state stays visible beside a very slow
    one. The result does not depend on the features' units or origins.

    Parameters
    ----------
    n_coordinates
        At most so many are kept. Cells could not resolve more.
    least_autocorrelation
        A coordinate with less than this share of the slowest one's autocorrelation is fast noise, and is dropped.
    structured, gaussian_weight
        A coordinate is scaled by its autocorrelation, as in a kinetic map, and by how far it is from Gaussian: in full
        from a negentropy of `structured` on (two wells six widths apart have 0.4), and by `gaussian_weight` at least.
        Cells are then spent where there are barriers.
    longest_lag
        As a share of a typical run's length. Longer lags have few independent pairs.
    pairs_per_feature
        Nor is a lag used that leaves fewer pairs than this, end to end, for each feature. It would fit noise.
    most_features
        Of more features, only so many of the slowest are combined. This bounds the covariance matrix.
    frames_per_feature
        With fewer frames than this for each feature, some combination is slow by chance; so fewer features are used.
    sample
        The pairs of frames that are used, times the number of features.
    """

    n_coordinates: int = 10
    least_autocorrelation: float = 0.1
    structured: float = 0.2
    gaussian_weight: float = 0.15
    longest_lag: float = 1 / 8
    pairs_per_feature: float = 5.0
    most_features: int = 300
    frames_per_feature: int = 50
    sample: int = 12_000_000

    def fit(self, features: Features) -> SlowCoordinates:
        """Slow coordinates of unit variance, from features with at least one pair of consecutive frames."""
        limit = int(np.clip(features.runs.n_frames // self.frames_per_feature, 2, self.most_features))
        if len(features.featurizer.periods) > limit:
            features = features.select(self._slowest_features(features, limit))
        mean, covariance, change = self._moments(features, self.sample, full=True)
        scales = np.sqrt(np.maximum(np.diag(covariance), 0))
        # What varies by less than the rounding of its own value is constant.
        scales[scales <= 4 * np.spacing(abs(mean))] = np.inf
        variances, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
        independent = variances > 1e-6 * max(variances[-1], 1)
        require(independent.any(), "Nothing moves: every frame is the same.")
        whitening = axes[:, independent] / np.sqrt(variances[independent]) / scales[:, None]
        losses, rotation = np.linalg.eigh(whitening.T @ change @ whitening)
        autocorrelations = 1 - losses[: self.n_coordinates]
        slow = autocorrelations >= self.least_autocorrelation * autocorrelations[:1]
        slow[:1] = True
        projection = whitening @ rotation[:, np.flatnonzero(slow)]
        largest = abs(projection * np.nan_to_num(scales, posinf=0)[:, None]).argmax(axis=0)
        projection *= np.sign(projection[largest, np.arange(len(largest))])
        return SlowCoordinates(features.featurizer, mean, projection.astype(np.float32), autocorrelations[slow])

    def kinetic_map(self, coordinates: Array, autocorrelations: Array) -> Array:
        """A scale for each coordinate, after which the widest has a spread of 1.

        `coordinates` are those of `fit`, or a moving average of them. Averaging takes away variance that had no
        autocorrelation.
        """
        sample = sampled(coordinates, 5000)
        spreads = np.maximum(sample.std(axis=0, dtype=float), 1e-6)
        slowness = np.clip(autocorrelations / np.minimum(spreads, 1) ** 2, 1e-3, 1)
        weights = slowness * np.clip(negentropy(sample / spreads) / self.structured, self.gaussian_weight, 1)
        return (weights / weights.max() / np.clip(spreads, 0.1, None)).astype(np.float32)

    def _slowest_features(self, features: Features, n: int) -> Array:
        """The `n` columns that have the highest autocorrelation by themselves, in ascending order."""
        _, variance, change = self._moments(features, self.sample // 2, full=False)
        columns = features.featurizer.embedded_columns
        variance, change = np.bincount(columns, variance), np.bincount(columns, change)
        losses = np.divide(change, variance, out=np.full(len(change), np.inf), where=variance > 0)
        return np.sort(np.argsort(losses, kind="stable")[:n])

    def _moments(self, features: Features, budget: int, *, full: bool) -> tuple[Array, Array, Array]:
        """The mean, the covariance, and half the covariance of the change across a lag; or only their diagonals."""
        width = len(features.featurizer.embedded_columns)
        starts, stops = self._pairs(features.runs, width, int(np.clip(budget // width, 2000, 300_000)))
        rows, places = np.unique(np.r_[starts, stops], return_inverse=True)
        points = features.points(rows)
        origin = sampled(points, 200).mean(axis=0, dtype=float).astype(np.float32)

        def sums(pairs: Array) -> list[Array]:
            now, later = (points.take(ends[pairs], axis=0) - origin for ends in places.reshape(2, -1))
            # The covariance of both ends together is that of the middles plus a quarter of that of the steps.
            middles, steps = (now + later) / 2, later - now
            squares = [(part.T @ part if full else np.einsum("ij,ij->j", part, part)) for part in (middles, steps)]
            return [part.astype(float) for part in (middles.sum(axis=0), *squares)]

        blocks = np.array_split(np.arange(len(starts)), len(starts) * width // BLOCK_VALUES + 1)
        shift, middles, steps = (
            np.sum(parts, axis=0) / len(starts) for parts in zip(*thread_map(sums, blocks), strict=True)
        )
        covariance = middles + steps / 4 - (np.outer(shift, shift) if full else shift**2)
        return (origin + shift).astype(np.float32), covariance, steps / 2

    def _pairs(self, runs: Runs, width: int, at_most: int) -> tuple[Array, Array]:
        """Rows that are a lag apart in one run, spread over the runs and shared equally among the lags."""
        supported = runs.n_frames / (self.pairs_per_feature * min(width, self.most_features))
        lags = doubling_lags(min(self.longest_lag * runs.typical_length, max(supported, 4)))
        rows = [runs.lagged(lag, at_most)[place :: len(lags)] for place, lag in enumerate(lags)]
        if at_most > runs.n_frames:  # then each lag can have more than its turn
            rows = [runs.lagged(lag, at_most // len(lags)) for lag in lags]
        starts, stops = np.concatenate(rows), np.concatenate([own + lag for own, lag in zip(rows, lags, strict=True)])
        order = np.argsort(starts, kind="stable")
        return starts[order], stops[order]


def moving_average(values: Array, runs: Runs, window: int, out: Array | None = None) -> Array:
    """Each row's mean with its neighbours in the run, over an odd number of rows; in a new array, or in `out`."""
    averaged = np.empty_like(values) if out is None else out
    if window == 1:
        for rows in row_blocks(len(values)):
            averaged[rows] = values[rows]
        return averaged
    for run in runs.slices():
        for rows in row_blocks(run.stop, run.start):
            low, high = max(rows.start - window, run.start), min(rows.stop + window, run.stop)
            around = uniform_filter1d(values[low:high], window, axis=0, mode="reflect")
            averaged[rows] = around[rows.start - low : rows.stop - low]
    return averaged


def negentropy(values: Array, n_quantiles: int = 50) -> Array:
    """How much less entropy each column of unit variance has than a Gaussian, from the gaps between its quantiles."""
    levels = (np.arange(n_quantiles) + 0.5) / n_quantiles
    gaps = np.diff(np.quantile(values, levels, axis=0), axis=0)
    return np.log(np.diff(ndtri(levels))[:, None] / np.maximum(gaps, 1e-4)).mean(axis=0)


def doubling_lags(longest: float) -> list[int]:
    """1, 2, 4, … frames, up to `longest`."""
    return [2**power for power in range(int(np.log2(max(longest, 1))) + 1)]
